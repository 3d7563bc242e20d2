use annals_schemas::Seq;
use foldhash::HashMap;

use super::{Entry, Key, Log, Owner, StoreView, Tag, codec, damaged_log};
use crate::error::{Error, Result};

/// Keys that are looked up together.
const KEYS_AT_ONCE: usize = 4096;

/// Checks the storage, every event's checksum, that none is missing, and that each is found under its keys and owners.
pub(crate) fn verify(log: &dyn Log) -> Result<()> {
    log.check()?;
    let view = log.read()?;
    let (mut filed, mut outlines) = (Vec::new(), HashMap::<Owner, u64>::default());
    view.scan(Seq::default(), &mut |seq, bytes| {
        let Entry { keys, owners, tag } = Entry::of(&codec::decode(seq, bytes)?.event);
        for owner in owners {
            let hash = outlines.entry(owner).or_default();
            *hash = with_event(*hash, (seq, tag));
        }
        filed.extend(keys.into_iter().map(|key| (key, seq)));
        if filed.len() >= KEYS_AT_ONCE {
            check_filed(&*view, &std::mem::take(&mut filed))?;
        }
        Ok(true)
    })?;
    check_filed(&*view, &filed)?;
    for owner in view.owners()?.into_iter().chain([Owner::STORE]) {
        let outline = view.outline(owner, Seq::default()..=view.last()?, usize::MAX)?;
        if outline.into_iter().fold(0, with_event) != outlines.remove(&owner).unwrap_or_default() {
            return Err(fault(&*view, "a user's list of events is wrong".into()));
        }
    }
    if outlines.is_empty() { Ok(()) } else { Err(fault(&*view, "a user's list of events is missing".into())) }
}

/// A hash of an outline, with one more event.
fn with_event(hash: u64, (seq, tag): (Seq, Tag)) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytemuck::bytes_of(&[hash, seq.0, tag.0]))
}

fn check_filed(view: &dyn StoreView, filed: &[(Key, Seq)]) -> Result<()> {
    view.expect_keys(&mut filed.iter().map(|(key, _)| key.clone()))?;
    for (key, seq) in filed {
        if view.seq_of(key)?.is_none_or(|latest| latest < *seq) {
            return Err(fault(view, format!("event {seq} is not filed under its key")));
        }
    }
    Ok(())
}

/// It is damage, unless an erasure since explains it.
fn fault(view: &dyn StoreView, cause: String) -> Error {
    match view.is_outdated() {
        Ok(true) => Error::outdated(),
        Ok(false) => damaged_log(cause),
        Err(error) => error,
    }
}
