use annals_schemas::Seq;

use super::{Key, Log, batches_after, damaged_log};
use crate::error::Result;

/// Checks every event's checksum, that none is missing, and that each is found under its keys.
pub(crate) fn verify(log: &dyn Log) -> Result<()> {
    let view = log.read()?;
    let mut previous = Seq::default();
    for batch in batches_after(&*view, previous) {
        for record in batch?.records {
            let seq = record.seq;
            if seq.0 != previous.0 + 1 {
                return Err(damaged_log(format!("event {seq} follows event {previous}")));
            }
            for key in Key::all_of(&record.event.change) {
                if view.seq_of(&key)?.is_none_or(|latest| latest < seq) {
                    return Err(damaged_log(format!("event {seq} is not filed under its key")));
                }
            }
            previous = seq;
        }
    }
    Ok(())
}
