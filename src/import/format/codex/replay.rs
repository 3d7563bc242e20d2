//! Finds where a fork's copy of its parent ends, and when the copied turns were first taken.
//!
//! The copy follows the parent's header, and is written in one burst, stamped with the time of the fork.

use annals_schemas::Time;
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use crate::import::format::Thread;

/// The longest pause within the copy, in microseconds. It serves only where turns have no ids.
const MAX_PAUSE: i64 = 500_000;

/// Moves on to `record`, and ends the thread's replay if that is the fork's own.
pub(super) fn follow(record: &Value, thread: &mut Thread) {
    let Some(replay) = &mut thread.replay else { return };
    let is_over = match time_of(record["payload"]["turn_id"].as_str()).zip(time_of(thread.session.as_deref())) {
        Some((turn, fork)) => {
            replay.is_dated = true;
            replay.original.iter_mut().for_each(|original| original.time = Some(turn));
            turn.unix_micros() >= fork.unix_micros()
        }
        None if replay.is_dated => false,
        None => match (Time::deserialize(&record["timestamp"]), thread.time) {
            (Ok(now), Some(before)) => now.unix_micros() - before.unix_micros() > MAX_PAUSE,
            _ => true,
        },
    };
    thread.replay.take_if(|_| is_over);
}

/// When an id was made, if it is a UUID that tells.
fn time_of(id: Option<&str>) -> Option<Time> {
    let id = Uuid::try_parse(id?).ok().filter(|id| id.get_version_num() == 7)?;
    Time::from_unix_micros(i64::try_from(id.as_u128() >> 80).ok()? * 1000, 0).ok()
}
