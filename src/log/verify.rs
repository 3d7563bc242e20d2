use annals_schemas::Seq;

use super::codec::{self, Header};
use super::{Key, Log, View, damaged_log};
use crate::error::Result;

/// Keys that are looked up together.
const KEYS_AT_ONCE: usize = 4096;

/// Checks the storage, every event's checksum, that none is missing, and that each is found under its keys.
pub(crate) fn verify(log: &dyn Log) -> Result<()> {
    log.check()?;
    let view = log.read()?;
    let (mut previous, mut filed) = (Seq::default(), Vec::new());
    view.scan(previous, &mut |seq, bytes| {
        let record = codec::decode(seq, bytes)?;
        if Header::of(bytes).previous() != previous {
            return Err(damaged_log(format!("events between {previous} and {seq} are missing")));
        }
        filed.extend(Key::all_of(&record.event.change).into_iter().map(|key| (key, seq)));
        if filed.len() >= KEYS_AT_ONCE {
            check_filed(&*view, &std::mem::take(&mut filed))?;
        }
        previous = seq;
        Ok(true)
    })?;
    check_filed(&*view, &filed)
}

fn check_filed(view: &dyn View, filed: &[(Key, Seq)]) -> Result<()> {
    view.expect_keys(&mut filed.iter().map(|(key, _)| key.clone()))?;
    for (key, seq) in filed {
        if view.seq_of(key)?.is_none_or(|latest| latest < *seq) {
            // An erasure since would explain it, and a scan would say so.
            view.scan(*seq, &mut |_, _| Ok(false))?;
            return Err(damaged_log(format!("event {seq} is not filed under its key")));
        }
    }
    Ok(())
}
