//! Making room: finding the passages of imported files that an import has since replaced or withdrawn.
//!
//! They go as what is forgotten does, but leave no traces, so their text can be imported again.

use annals_schemas::{Change, EpisodeId, Record, Revision, Role, Seq, UserId};
use foldhash::HashMap;
use serde::Serialize;

use crate::digest::Digest;
use crate::error::Result;
use crate::log::{self, Log, UserView};
use crate::store::traces::PassageKey;
use crate::store::{NewTombstone, Write, Writer};
use crate::tombstone::ERASED_TEXT;

/// Passages or revisions in one tombstone, which keeps each event small.
const NAMED_BY_A_TOMBSTONE: usize = 1024;

/// What was reclaimed, or would be.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Reclaimed {
    /// How many earlier revisions, of passages that stay.
    pub superseded: usize,
    /// How many passages that had left their files, each with all its revisions.
    pub withdrawn: usize,
    /// The length of all those revisions' texts.
    pub bytes: u64,
}

/// All that one user has to reclaim.
pub(crate) struct Reclamation {
    user: UserId,
    superseded: Vec<Seq>,
    withdrawn: Vec<EpisodeId>,
    /// The passages that keep only their live revision, and their first, without its text, for their place in the order.
    shortened: Vec<(EpisodeId, Seq, Seq)>,
    bytes: u64,
}

impl Reclamation {
    pub fn of(log: &dyn Log, user: &UserId) -> Result<Self> {
        let passages = log::across_erasures(|| histories(&UserView::of(log.read()?, user)?))?;
        // A withdrawn passage that stays is known to have moved with its project only by the revisions of others.
        let needs_moves = passages.values().any(|history| history.is_withdrawn && history.was_spoken);

        let (superseded, withdrawn, shortened, bytes) = Default::default();
        let mut all = Self { user: user.clone(), superseded, withdrawn, shortened, bytes };
        for (id, History { mut texts, revisions, is_withdrawn, was_spoken }) in passages {
            if was_spoken || needs_moves && texts.windows(2).any(|pair| pair[0].source != pair[1].source) {
                continue;
            }
            if is_withdrawn {
                all.withdrawn.push(id);
            } else {
                texts.pop();
                if let [first, _, .., live] = revisions[..] {
                    all.shortened.push((id, first, live));
                }
                all.superseded.extend(texts.iter().map(|text| text.seq));
            }
            all.bytes += texts.iter().map(|text| text.bytes).sum::<u64>();
        }
        all.superseded.sort_unstable();
        all.withdrawn.sort_unstable();
        all.shortened.sort_unstable();
        Ok(all)
    }

    pub fn counts(&self) -> Reclaimed {
        Reclaimed { superseded: self.superseded.len(), withdrawn: self.withdrawn.len(), bytes: self.bytes }
    }

    /// Records the tombstones, by which the next scrub frees the room.
    pub fn record(&self, writer: &Writer) -> Result<Reclaimed> {
        let nothing = || NewTombstone { user: self.user.clone(), is_reclaiming: true, ..NewTombstone::default() };
        let of_revisions =
            self.superseded.chunks(NAMED_BY_A_TOMBSTONE).map(|it| NewTombstone { events: it.to_vec(), ..nothing() });
        let of_passages =
            self.withdrawn.chunks(NAMED_BY_A_TOMBSTONE).map(|it| NewTombstone { episodes: it.to_vec(), ..nothing() });
        let of_histories =
            self.shortened.chunks(NAMED_BY_A_TOMBSTONE).map(|it| NewTombstone { shortened: it.to_vec(), ..nothing() });
        writer
            .write(of_revisions.chain(of_passages).chain(of_histories).map(Write::Tombstone).collect())
            .map(|_| self.counts())
    }
}

/// What the log has of one passage.
#[derive(Default)]
struct History {
    revisions: Vec<Seq>,
    /// Those that still have their text, in order.
    texts: Vec<Text>,
    is_withdrawn: bool,
    /// Whether it was ever anything but a document. Facts may then rest on it, so it stays whole.
    was_spoken: bool,
}

struct Text {
    seq: Seq,
    bytes: u64,
    /// The file that it was read from.
    source: Digest,
}

fn histories(view: &UserView) -> Result<HashMap<EpisodeId, History>> {
    let mut passages = HashMap::<_, History>::default();
    log::for_each(view, |Record { seq, event }| match event.change {
        Change::Episode(Revision { episode, source, descent, .. }) if PassageKey::parse(&episode.key).is_some() => {
            descent.former_ids.iter().for_each(|id| drop(passages.remove(id)));
            let history = passages.entry(episode.id).or_default();
            // An erased text is dropped only now, since the latest revision must be last, whatever it says.
            history.texts.pop_if(|earlier| earlier.bytes == 0);
            let bytes = if episode.text == ERASED_TEXT { 0 } else { episode.text.len() as u64 };
            history.texts.push(Text { seq, bytes, source: Digest::of_optional(source.as_ref()) });
            history.revisions.push(seq);
            history.is_withdrawn = false;
            history.was_spoken |= episode.role != Role::Document;
        }
        Change::Withdrawal(it) => _ = passages.entry(it.episode).and_modify(|history| history.is_withdrawn = true),
        Change::Tombstone(it) => it.episodes.iter().for_each(|(id, _)| drop(passages.remove(id))),
        _ => {}
    })?;
    Ok(passages)
}
