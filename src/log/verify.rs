use annals_schemas::Seq;

use super::codec::{self, Header};
use super::{Key, Log, damaged_log};
use crate::error::Result;

/// Checks the storage, every event's checksum, that none is missing, and that each is found under its keys.
pub(crate) fn verify(log: &dyn Log) -> Result<()> {
    log.check()?;
    let view = log.read()?;
    let mut previous = Seq::default();
    view.scan(previous, &mut |seq, bytes| {
        let record = codec::decode(seq, bytes)?;
        if Header::of(bytes).previous() != previous {
            return Err(damaged_log(format!("events between {previous} and {seq} are missing")));
        }
        for key in Key::all_of(&record.event.change) {
            if view.seq_of(&key)?.is_none_or(|latest| latest < seq) {
                return Err(damaged_log(format!("event {seq} is not filed under its key")));
            }
        }
        previous = seq;
        Ok(true)
    })
}
