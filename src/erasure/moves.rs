//! Finding the withdrawn passages of a project that has moved. No import tells them of its new folder or wing.

use std::path::PathBuf;

use annals_schemas::{Change, EpisodeId, Record, Revision, Seq};
use foldhash::{HashMap, HashSet};

use crate::error::Result;
use crate::log::{self, UserView};
use crate::store::Selection;
use crate::store::traces::whereabouts;

/// A project's change of folder, as one of its live passages shows it.
#[derive(PartialEq)]
struct Move {
    from: Home,
    to: Home,
}

#[derive(PartialEq)]
struct Home {
    root: PathBuf,
    wing: Option<String>,
}

impl Move {
    fn between(old: &Revision, new: &Revision) -> Option<Self> {
        let home = |it: &Revision| Some(Home { root: whereabouts(it)?.1.to_owned(), wing: it.episode.wing.clone() });
        let is_same_file = old.episode.metadata.get("path") == new.episode.metadata.get("path");
        Some(Self { from: home(old)?, to: home(new)? }).filter(|it| is_same_file && it.from.root != it.to.root)
    }

    /// Takes `passage` along, if it is of this project.
    fn carry(&self, passage: &mut Revision) -> Option<()> {
        let (file, root) = whereabouts(passage).filter(|&(_, root)| root == self.from.root)?;
        passage.source = Some(self.to.root.join(file.strip_prefix(root).ok()?).to_string_lossy().into());
        if passage.episode.wing == self.from.wing {
            passage.episode.wing.clone_from(&self.to.wing);
        }
        Some(())
    }
}

/// The withdrawn passages that `selection` would cover, had they moved with their project.
pub(super) fn left_behind(view: &UserView, selection: &Selection) -> Result<Vec<EpisodeId>> {
    if !matches!(selection, Selection::Wing(_) | Selection::Import(_)) {
        return Ok(Vec::new());
    }
    let (mut passages, mut withdrawn) = (HashMap::<_, (Seq, Revision)>::default(), HashSet::default());
    let mut moves = Vec::<(Seq, Move)>::new();
    log::for_each(view, |Record { seq, event }| match event.change {
        Change::Episode(mut new) if whereabouts(&new).is_some() => {
            let id = new.episode.id;
            new.descent.former_ids.iter().for_each(|id| drop(passages.remove(id)));
            let moved = passages.get(&id).and_then(|(_, old)| Move::between(old, &new));
            let moved = moved.filter(|it| moves.last().is_none_or(|(_, last)| last != it));
            moves.extend(moved.map(|it| (seq, it)));
            new.episode.text = String::new();
            passages.insert(id, (seq, new));
            withdrawn.remove(&id);
        }
        Change::Withdrawal(it) => drop(withdrawn.insert(it.episode)),
        Change::Tombstone(it) => it.episodes.iter().for_each(|(id, _)| drop(passages.remove(id))),
        _ => {}
    })?;
    let covers = selection.matcher();
    passages.retain(|id, (written, passage)| {
        let mut later = moves.iter().filter(|(seq, _)| seq > written);
        withdrawn.contains(id) && later.any(|(_, it)| it.carry(passage).is_some() && covers(passage))
    });
    Ok(passages.into_keys().collect())
}
