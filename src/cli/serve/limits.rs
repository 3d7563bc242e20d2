//! The limits that whoever runs a server can set.

use std::time::Duration;

#[derive(clap::Args, Clone, Copy)]
pub struct Limits {
    /// The most reads in hand at once, and the most writes; more are refused with 503
    #[arg(long, default_value_t = Self::default().max_requests, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    pub max_requests: u16,
    /// How long to wait for a slow or idle client, and for the requests in hand when stopping
    #[arg(long, default_value_t = Self::default().timeout, value_name = "SECONDS")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    timeout: u16,
    /// The most requests a second from one user, or 0 for no limit; more are refused with 429
    #[arg(long, env = "ANNALS_USER_RATE", default_value_t = Self::default().user_rate, value_name = "N")]
    pub user_rate: u32,
    /// How many requests a user may make at any rate, after a pause
    #[arg(long, env = "ANNALS_USER_BURST", default_value_t = Self::default().user_burst, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub user_burst: u32,
    /// The most reads in hand at once from one user, and the most writes; more are refused with 429
    #[arg(long, env = "ANNALS_USER_REQUESTS", default_value_t = Self::default().user_requests, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    pub user_requests: u16,
    /// The most that one user may store, such as 500MiB, or 0 for no limit
    #[arg(long, env = "ANNALS_USER_SIZE", default_value = DEFAULT_USER_SIZE, value_name = "BYTES", value_parser = bytes)]
    pub user_size: u64,
}

const DEFAULT_USER_SIZE: &str = "8GiB";

impl Default for Limits {
    fn default() -> Self {
        let user_size = bytes(DEFAULT_USER_SIZE).expect("it is a size");
        Self { max_requests: 256, timeout: 30, user_rate: 5000, user_burst: 10_000, user_requests: 128, user_size }
    }
}

impl Limits {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }
}

fn bytes(text: &str) -> Result<u64, &'static str> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let power = |units: [&str; 5]| units.iter().position(|it| it.eq_ignore_ascii_case(unit.trim()));
    let binary = power(["", "KiB", "MiB", "GiB", "TiB"]).map(|power| 1024_u64.pow(power as u32));
    let unit = binary.or_else(|| power(["B", "kB", "MB", "GB", "TB"]).map(|power| 1000_u64.pow(power as u32)));
    let size = number.parse::<u64>().ok().zip(unit).and_then(|(number, unit)| number.checked_mul(unit));
    size.ok_or("give a whole number of bytes, or of kB, MB, GB, TB, KiB, MiB, GiB or TiB")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_in_either_kind_of_unit() {
        assert_eq!(["0", "12B", "2 kb", "3MiB", "1TB"].map(bytes), [0, 12, 2000, 3 << 20, 1_000_000_000_000].map(Ok));
        assert!(["", "GB", "-1", "1.5GB", "5G", "99999999999TiB"].map(bytes).iter().all(Result::is_err));
    }
}
