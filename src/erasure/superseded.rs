//! Finding forgotten text in revisions that no search shows, of episodes that stay.

use std::collections::{BTreeMap, BTreeSet};

use annals_schemas::{Change, EpisodeId, Record, Seq, UserId};
use foldhash::{HashMap, HashSet};

use crate::digest::Digest;
use crate::error::Result;
use crate::log::{self, Key, Tag, UserView, bare_words};
use crate::store::Selection;
use crate::store::traces::sentences;
use crate::tombstone::ERASED_TEXT;

/// Revisions whose text has been replaced or withdrawn, and is to be erased.
#[derive(Default)]
pub(super) struct Superseded {
    pub revisions: BTreeSet<Seq>,
    /// The episodes that they are of.
    pub episodes: BTreeSet<EpisodeId>,
    /// What keeps an import from writing those again that the selection itself covers.
    pub traces: Vec<Key>,
}

/// One episode's revisions, each with the digest of its text.
#[derive(Default)]
struct History {
    revisions: Vec<(Seq, Digest)>,
    live_text: Option<Digest>,
}

impl Superseded {
    /// Those that `selection` covers, and those that share a sentence or a line with any revision of the episodes that
    /// are `going`: an edit may have moved it from one episode to another.
    pub fn find(view: &UserView, user: &UserId, selection: &Selection, going: &BTreeSet<EpisodeId>) -> Result<Self> {
        let (mut forgotten, mut owners, mut found) = (Vec::new(), BTreeMap::new(), Self::default());
        if *selection == Selection::All {
            return Ok(found);
        }
        for (id, History { revisions, live_text }) in histories(view, going)? {
            if going.contains(&id) {
                forgotten.extend(revisions.iter().map(|&(seq, _)| seq));
            } else {
                owners
                    .extend(revisions.iter().filter(|&&(_, text)| Some(text) != live_text).map(|&(seq, _)| (seq, id)));
            }
        }
        let replaced = Vec::from_iter(owners.keys().copied());
        if replaced.is_empty() {
            return Ok(found);
        }
        let (mut forgotten_sentences, covers) = (HashSet::default(), selection.matcher());
        for read in log::revisions(view, &forgotten) {
            forgotten_sentences.extend(sentences(&read?.1.episode.text).map(|(_, it)| Digest::of(bare_words(it))));
        }
        for read in log::revisions(view, &replaced) {
            let (seq, revision) = read?;
            let (is_covered, text) = (covers(&revision), &revision.episode.text);
            found.traces.extend(is_covered.then(|| Key::wording(user, &revision.episode.key, text)));
            if is_covered || sentences(text).any(|(_, it)| forgotten_sentences.contains(&Digest::of(bare_words(it)))) {
                found.revisions.insert(seq);
                found.episodes.insert(owners[&seq]);
            }
        }
        Ok(found)
    }
}

/// Those of the episodes that are `going`, and of all that have more than one event.
fn histories(view: &UserView, going: &BTreeSet<EpisodeId>) -> Result<HashMap<EpisodeId, History>> {
    let (outline, mut histories) = (view.outline()?, HashMap::<_, History>::default());
    let replaced = outline.iter().filter(|(_, tag)| tag.is_replacement()).map(|(_, tag)| tag.mark());
    let marks: HashSet<_> = replaced.chain(going.iter().copied().map(Tag::mark_of)).collect();
    let matters =
        |tag: Tag| tag.is_tombstone() || tag.is_replacement() || tag.is_first_revision() && marks.contains(&tag.mark());
    let mut take_in = |Record { seq, event }| match event.change {
        Change::Episode(it) => {
            let former = Vec::from_iter(it.descent.former_ids.iter().filter_map(|id| histories.remove(id)));
            let (history, text) = (histories.entry(it.episode.id).or_default(), Digest::of(&it.episode.text));
            history.revisions.extend(former.into_iter().flat_map(|former| former.revisions));
            history.revisions.extend((it.episode.text != ERASED_TEXT).then_some((seq, text)));
            history.live_text = Some(text);
        }
        Change::Withdrawal(it) => histories.entry(it.episode).or_default().live_text = None,
        Change::Tombstone(it) => it.episodes.iter().for_each(|(id, _)| drop(histories.remove(id))),
        _ => {}
    };
    view.read(outline.iter().filter(|&&(_, tag)| matters(tag)).map(|&(seq, _)| seq), |record| {
        take_in(record);
        Ok(())
    })?;
    Ok(histories)
}
