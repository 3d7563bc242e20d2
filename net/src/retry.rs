//! When to try again.

use std::time::{Duration, Instant};
use std::{mem, thread};

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use ureq::http::HeaderMap;

/// The longest pause that a server can ask for.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
/// A pause as long as this is announced.
const NOTICEABLE: Duration = Duration::from_secs(5);

/// The pause after a failure that follows `failures` others: from a quarter of a second, doubling, to five minutes.
pub fn backoff(failures: u32) -> Duration {
    Duration::from_millis(250).saturating_mul(2_u32.saturating_pow(failures)).min(Duration::from_secs(300))
}

/// Asks `is_done` until it says so or `limit` has passed, and at least once. It asks less often as time goes by, so
/// that neither a short wait is drawn out nor a long one comes near a rate limit.
pub fn wait_until<E>(limit: Duration, mut is_done: impl FnMut() -> Result<bool, E>) -> Result<bool, E> {
    let (started, mut has_warned) = (Instant::now(), false);
    while !is_done()? {
        let elapsed = started.elapsed();
        if elapsed >= limit {
            return Ok(false);
        }
        if elapsed >= NOTICEABLE && !mem::replace(&mut has_warned, true) {
            tracing::warn!("waiting up to {} s for a server to catch up with its writes", limit.as_secs());
        }
        thread::sleep((elapsed / 4).clamp(Duration::from_millis(25), Duration::from_secs(1)));
    }
    Ok(true)
}

/// For how long after the first attempt another may begin.
#[derive(Debug, Clone, Copy)]
pub struct Patience {
    /// When the server does not say how long to wait.
    pub untold: Duration,
    /// When it does.
    pub told: Duration,
}

impl Patience {
    /// One attempt.
    pub const NONE: Self = Self::of(Duration::ZERO);
    /// For work that nobody waits on. It outlasts a rate limit by the minute.
    pub const LONG: Self = Self { untold: Duration::from_secs(8), told: Duration::from_secs(90) };

    /// The same, whatever the server says.
    pub const fn of(limit: Duration) -> Self {
        Self { untold: limit, told: limit }
    }

    /// Repeats `attempt` after ever longer pauses. `least_pause` gives none for a failure that would only recur, and
    /// otherwise the pause that the server asked for, or zero.
    pub fn retry<T, E>(
        self,
        mut attempt: impl FnMut() -> Result<T, E>,
        mut least_pause: impl FnMut(&E) -> Option<Duration>,
    ) -> Result<T, E> {
        let (started, mut failures) = (Instant::now(), 0);
        loop {
            let outcome = attempt();
            let asked = outcome.as_ref().err().and_then(&mut least_pause);
            let Some(pause) = asked.and_then(|asked| self.pause(started.elapsed(), failures, asked)) else {
                return outcome;
            };
            if pause >= NOTICEABLE {
                tracing::warn!("a server is busy or away, and will be asked again in {:.0} s", pause.as_secs_f32());
            }
            thread::sleep(pause);
            failures += 1;
        }
    }

    fn pause(self, elapsed: Duration, failures: u32, asked: Duration) -> Option<Duration> {
        let left = if asked.is_zero() { self.untold } else { self.told }.saturating_sub(elapsed);
        (asked < left).then(|| backoff(failures).clamp(asked, left))
    }
}

/// The pause that a refusal asks for, or zero: in OpenAI's `Retry-After-Ms`, in `Retry-After` as seconds or a date, or
/// in the `RateLimit` of the Hugging Face hub.
pub(crate) fn pause_asked(headers: &HeaderMap, now: Timestamp) -> Duration {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |text: &str| text.parse::<f64>().ok();
    let until = |date| Some(DateTimeParser::new().parse_timestamp(date).ok()?.duration_since(now).as_secs_f64());
    let reset = |limit: &str| {
        let mut fields = limit.split([';', ',']).map(str::trim).skip_while(|&field| field != "r=0");
        fields.find_map(|field| number(field.strip_prefix("t=")?))
    };
    let seconds = (header("retry-after-ms").and_then(number).map(|milliseconds| milliseconds / 1e3))
        .or_else(|| header("retry-after").and_then(|value| number(value).or_else(|| until(value))))
        .or_else(|| header("ratelimit").and_then(reset));
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or_default().min(LONGEST_PAUSE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_and_are_never_shorter_than_asked() {
        let pause = |elapsed, failures, asked| {
            let [elapsed, asked] = [elapsed, asked].map(Duration::from_secs);
            Patience::LONG.pause(elapsed, failures, asked).map(|pause| pause.as_millis())
        };
        let untold = [pause(0, 0, 0), pause(1, 3, 0), pause(7, 5, 0), pause(8, 6, 0)];
        assert_eq!(untold, [Some(250), Some(2000), Some(1000), None]);
        let told = [pause(0, 0, 60), pause(20, 4, 1), pause(60, 1, 60)];
        assert_eq!(told, [Some(60_000), Some(4000), None]);
        assert_eq!(Patience::NONE.pause(Duration::ZERO, 0, Duration::ZERO), None);
    }

    #[test]
    fn every_way_to_ask_for_a_pause_is_understood() {
        for (name, value, milliseconds) in [
            ("retry-after", "20", 20_000),
            ("retry-after", "1.5", 1500),
            ("retry-after", "Wed, 21 Oct 2015 07:28:30 GMT", 30_000),
            ("retry-after", "Wed, 21 Oct 2015 07:27:00 GMT", 0),
            ("retry-after", "99999999999", 3_600_000),
            ("retry-after", "NaN", 0),
            ("retry-after", "soon", 0),
            ("retry-after-ms", "750", 750),
            ("ratelimit", r#""resolvers";r=0;t=55"#, 55_000),
            ("ratelimit", r#""resolvers";r=9;t=55"#, 0),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            let pause = pause_asked(&headers, "2015-10-21T07:28:00Z".parse().unwrap());
            assert_eq!(pause.as_millis(), milliseconds, "{name}: {value}");
        }
    }
}
