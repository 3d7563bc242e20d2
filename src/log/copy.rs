//! Copying one log into another, so that every position in the one is a position in the other.

use annals_schemas::Seq;

use super::{Entry, Log, StoreView, Verdict, View, Writers, codec};
use crate::error::{Error, Result};

/// Bytes of events in one commit, and so the most that a kill wastes.
const COMMIT_BYTES: usize = 4 << 20;

/// A log that is being filled from another, and that nobody else uses until it is published.
pub(crate) trait Destination {
    fn log(&self) -> &dyn Log;

    /// Makes the log a beginning of `source`, with its generations. What it already holds is kept if it is one, and is otherwise discarded
    /// only if it was never published.
    fn begin(&self, source: &dyn StoreView) -> Result<()>;

    fn publish(&self) -> Result<()>;
}

/// Appends what `source` has beyond `target`, which is a beginning of it, and tells `reached` of each commit.
pub(crate) fn copy(source: &dyn View, target: &dyn Log, mut reached: impl FnMut(Seq)) -> Result<()> {
    let mut last = target.read()?.last()?;
    while last < source.last()? {
        target.write(Writers::All, &mut |transaction| {
            let mut bytes = 0;
            last = transaction.last()?;
            source.scan(last.next(), &mut |seq, event| {
                transaction.store(seq, event, &Entry::of(&codec::decode(seq, event)?.event))?;
                (last, bytes) = (seq, bytes + event.len());
                Ok(bytes < COMMIT_BYTES)
            })?;
            Ok(Verdict::Commit)
        })?;
        reached(last);
    }
    Ok(())
}

/// Reads both logs after `seq`, checks that they hold the same events, and gives how many.
pub(crate) fn compare(source: &dyn View, target: &dyn View, seq: Seq) -> Result<u64> {
    let tally = |view: &dyn View| {
        let (mut count, mut hasher) = (0, blake3::Hasher::new());
        view.scan(seq.next(), &mut |seq, event| {
            count += 1;
            hasher.update(&codec::linked(seq, event, Seq(seq.0 - 1))?);
            Ok(true)
        })?;
        Ok::<_, Error>((count, hasher.finalize()))
    };
    match (tally(source)?, tally(target)?) {
        (ours, theirs) if ours == theirs => Ok(ours.0),
        ((ours, _), (theirs, _)) => {
            Err(Error::damaged(format!("the {theirs} events of the copy differ from the {ours} of the log")))
        }
    }
}
