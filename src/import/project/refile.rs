//! Moving episodes to the wing of the project that they turn out to belong to.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use annals_schemas::{Episode, Metadata, Revision, Role, Seq, UserId, name};
use serde_json::Value;

use super::origin;
use super::place::{Kind, Place};
use super::workplace::{Workplace, former_wing};
use crate::digest::Digest;
use crate::error::Result;
use crate::import::{Format, ImportTarget};
use crate::log;
use crate::store::traces::whereabouts;
use crate::store::{Selection, Write};

/// The field of an episode's metadata that lists the wings which Annals has moved it out of, or would once have given
/// it. Retention keeps it for as long as any of them would.
pub(crate) const FORMER_WINGS: &str = "former_wings";
/// Few enough that a hook, which may be cut off, gets some committed.
const BATCH: usize = 512;

/// Which of a wing's episodes are to move.
#[derive(Clone, Copy)]
pub(super) enum Moving<'a> {
    Everything,
    /// What was said in the place with this root.
    Folder(&'a Path),
    Session(&'a str),
}

/// Episodes of one wing that come from one place: a session's turns, or the passages of a folder's files.
pub(super) struct Lot {
    pub wing: String,
    pub place: Place,
    pub seqs: Vec<Seq>,
    /// When the session went on, in microseconds.
    pub span: Option<RangeInclusive<i64>>,
}

/// Episodes that Annals filed by where they come from.
#[derive(Default)]
pub(super) struct Filed {
    pub lots: Vec<Lot>,
    /// What agents saved through MCP, each with its wing and time. Nothing says where, but the sessions of that time.
    saved: Vec<(Seq, Digest, i64)>,
}

pub(super) fn between(target: &ImportTarget, user: &UserId, from: &str, to: &str, moving: Moving) -> Result<()> {
    let select = |selection| target.indexes.select(user, &selection);
    let seqs = match moving {
        Moving::Everything => select(Selection::Wing(from.to_owned()))?,
        Moving::Session(session) => select(Selection::Session(session.to_owned()))?,
        Moving::Folder(root) => {
            let is_there = |workplace: &Workplace| Place::of(workplace).root == root;
            let filed = Filed::find(target, user, Some(from), |_, workplace| is_there(workplace))?;
            let moves = filed.lots.iter().map(|_| to.to_owned()).collect::<Vec<_>>();
            return filed.move_to(target, user, &moves, false);
        }
    };
    relabel(target, user, &seqs, from, to)
}

impl Filed {
    /// Those of one wing, or of all, for which `counts` takes the wing and a folder that they come from.
    pub fn find(
        target: &ImportTarget,
        user: &UserId,
        wing: Option<&str>,
        counts: impl Fn(&str, &Workplace) -> bool,
    ) -> Result<Self> {
        let (wing, mut sessions, mut loose) = (wing.map(Digest::of_name), BTreeMap::new(), Vec::new());
        for row in target.indexes.of(user).catalog()?.live_rows() {
            match row.session {
                _ if row.wing == Digest::NONE || wing.is_some_and(|wing| wing != row.wing) => {}
                Some(session) => sessions.entry((session, row.wing)).or_insert(Vec::new()).push((row.seq, row.time)),
                None if matches!(row.role, Role::Tool | Role::System) => {}
                None => loose.push(row.seq),
            }
        }
        let (view, mut filed) = (target.log.read()?, Self::default());
        view.expect_events(&mut sessions.values().map(|turns| turns[0].0))?;
        for turns in sessions.into_values() {
            let Some(Revision { episode, source: Some(file), .. }) = view.revision(turns[0].0)? else { continue };
            let is_agents = source_of(&episode).parse().is_ok_and(Format::is_an_agents);
            if let (true, Some(wing), Some(session)) = (is_agents, episode.wing, episode.session)
                && let Some(workplace) = origin::of_session(Path::new(&*file), &session).find(|it| counts(&wing, it))
            {
                let (seqs, times): (Vec<_>, Vec<_>) = turns.into_iter().unzip();
                let span = times.iter().min().zip(times.iter().max()).map(|(&first, &last)| first..=last);
                filed.lots.push(Lot { wing, place: Place::of(&workplace), seqs, span });
            }
        }
        let mut folders = BTreeMap::new();
        for read in log::revisions(&*view, &loose) {
            let (seq, revision) = read?;
            let (episode, wing) = (&revision.episode, revision.episode.wing.clone().unwrap_or_default());
            if let Some((file, root)) = whereabouts(&revision) {
                let folder = (wing, root.to_owned(), file.parent().unwrap_or(root).to_owned());
                folders.entry(folder).or_insert_with(|| (file.to_owned(), Vec::new())).1.push(seq);
            } else if source_of(episode) == "mcp" {
                filed.saved.push((seq, Digest::of_name(wing), episode.time.unix_micros()));
            }
        }
        for ((wing, root, folder), (file, seqs)) in folders {
            let place = match origin::of_note(&file) {
                Some(workplace) => counts(&wing, &workplace).then(|| Place::of(&workplace)),
                None => counts(&wing, &Workplace::at(root.to_string_lossy()))
                    .then(|| Place::of(&Workplace::at(folder.to_string_lossy())))
                    .filter(|place| place.kind == Kind::Repository),
            };
            filed.lots.extend(place.map(|place| Lot { wing, place, seqs, span: None }));
        }
        Ok(filed)
    }

    /// Moves each lot to its own of `wings`. A saved note goes with the sessions that went on when it was saved or,
    /// if `is_all` says that the lots are all that was filed, with those of its wing, provided that they agree.
    pub fn move_to(&self, target: &ImportTarget, user: &UserId, wings: &[String], is_all: bool) -> Result<()> {
        let mut sessions = BTreeMap::<_, Vec<_>>::new();
        for (lot, to) in self.lots.iter().zip(wings) {
            sessions.entry(Digest::of_name(&lot.wing)).or_default().extend(lot.span.as_ref().map(|it| (lot, it, to)));
        }
        let mut moves = BTreeMap::<_, Vec<Seq>>::new();
        for (seq, wing, time) in &self.saved {
            let all = sessions.get(wing).map_or(&[][..], Vec::as_slice);
            let then: Vec<_> = all.iter().copied().filter(|(_, span, _)| span.contains(time)).collect();
            if let [(lot, _, to), others @ ..] = if then.is_empty() && is_all { all } else { &then }
                && others.iter().all(|(.., other)| other == to)
            {
                moves.entry((&lot.wing, *to)).or_default().push(*seq);
            }
        }
        // The notes go first, since it is the sessions that show where they belong.
        let saved = moves.iter().map(|(&(from, to), seqs)| (from, to, seqs));
        let lots = self.lots.iter().zip(wings).map(|(lot, to)| (&lot.wing, to, &lot.seqs));
        saved.chain(lots).try_for_each(|(from, to, seqs)| relabel(target, user, seqs, from, to))
    }
}

/// Whether format 1 would have filed work in `workplace` under `wing`. If not, someone chose that wing.
pub(super) fn was_inferred(wing: &str, workplace: &Workplace) -> bool {
    // A path that was read back from a folder's name has lost its punctuation, and the slashes in a worktree's name.
    let dashed = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    former_wing(&workplace.folder).is_some_and(|name| {
        name == wing
            || workplace.folder.contains("/.worktrees/") && format!("-{name}").ends_with(&dashed(&format!("-{wing}")))
    })
}

/// Adds `wing` to the [`FORMER_WINGS`] of some metadata.
pub(crate) fn note_former_wing(metadata: &mut Metadata, wing: &str) {
    if let Value::Array(wings) = metadata.entry(FORMER_WINGS).or_insert(Value::Array(Vec::new()))
        && !wings.iter().any(|it| it == wing)
    {
        wings.push(wing.into());
    }
}

/// Moves those of `seqs` that are in the wing `from`.
fn relabel(target: &ImportTarget, user: &UserId, seqs: &[Seq], from: &str, to: &str) -> Result<()> {
    for seqs in seqs.chunks(BATCH).filter(|_| !name::same(from, to)) {
        let moved = |(seq, mut episode): (Seq, Episode)| {
            let old = episode.wing.replace(to.to_owned()).filter(|old| name::same(old, from))?;
            note_former_wing(&mut episode.metadata, &old);
            Some(Write::Relabel { seq, episode })
        };
        let episodes = target.indexes.episodes(user, seqs.iter().copied())?;
        target.writer.write(episodes.into_iter().filter_map(moved).collect())?;
    }
    Ok(())
}

fn source_of(episode: &Episode) -> &str {
    episode.metadata.get("source").and_then(Value::as_str).unwrap_or_default()
}
