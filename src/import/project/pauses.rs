//! When capture is, and was, off.

use std::collections::BTreeSet;
use std::path::Path;

use annals_schemas::{Mark, Noted, Pause, ProjectNote, Tie, Time, UserId};

use super::marks;
use super::notes::{self, Notes};
use super::place::{Kind, Place};
use crate::error::Result;
use crate::import::ImportTarget;

/// A file that turns capture off in its folder and all below, for everyone who has it.
pub const NO_CAPTURE_FILE: &str = ".annals-no-capture";

/// All the pauses that bear on a folder or a session.
#[derive(Clone, Default)]
pub(crate) struct Pauses(Vec<Pause>);

impl Pauses {
    pub fn of_session(target: &ImportTarget, user: &UserId, session: &str) -> Result<Self> {
        Ok(Self::in_notes(&Notes::of(target, user)?.all(&[marks::session_pauses(session)])?))
    }

    /// Those of `sessions` that have any, each with its own.
    pub fn of_sessions<'a>(
        target: &ImportTarget,
        user: &UserId,
        sessions: &'a [String],
    ) -> Result<Vec<(&'a str, Self)>> {
        let marks: Vec<_> = sessions.iter().map(|session| marks::session_pauses(session)).collect();
        let notes = Notes::of(target, user)?.all(&marks)?;
        let own = |mark: &Mark| notes.iter().find(|note| note.marks.contains(mark)).map(std::slice::from_ref);
        Ok(sessions.iter().zip(&marks).filter_map(|(it, mark)| Some((&**it, Self::in_notes(own(mark)?)))).collect())
    }

    fn in_notes(notes: &[ProjectNote]) -> Self {
        let mut pauses = Vec::new();
        for note in notes {
            if let Noted::Pauses(own) = &note.says {
                pauses.extend(Vec::from_iter(own.iter().filter(|it| !pauses.contains(*it)).copied()));
            }
        }
        Self(pauses)
    }

    pub fn is_off(&self) -> bool {
        self.0.iter().any(|pause| pause.until.is_none())
    }

    /// Whether what was said at `time` is left out. While capture is off everything is, however old.
    pub fn withhold(&self, time: Time) -> bool {
        self.0.iter().any(|pause| pause.until.is_none_or(|until| (pause.from..until).contains(&time)))
    }

    pub fn begun_by(&self, time: Time) -> Self {
        Self(self.0.iter().filter(|pause| pause.from <= time).copied().collect())
    }

    /// Without those that `others` have too, however they end there.
    pub fn besides(mut self, others: &Self) -> Self {
        self.0.retain(|pause| others.0.iter().all(|other| other.from != pause.from));
        self
    }

    /// Takes over `others` as they now stand, and says whether that is news.
    pub fn adopt(&mut self, others: &Self) -> bool {
        let is_news = others.0.iter().any(|other| !self.0.contains(other));
        *self = std::mem::take(self).besides(others);
        self.0.extend(&others.0);
        is_news
    }

    /// Turns capture on or off as of `time`, and says whether that is news. A transcript may tell of it again.
    pub fn switch(&mut self, is_on: bool, time: Time) -> bool {
        if is_on {
            let open = self.0.iter_mut().filter(|pause| pause.until.is_none() && pause.from <= time);
            return open.map(|pause| pause.until = Some(time)).count() > 0;
        }
        let is_news = !self.withhold(time);
        self.0.extend(is_news.then_some(Pause { from: time, until: None }));
        is_news
    }
}

/// The switches of one user's capture.
#[derive(Clone, Copy)]
pub(super) struct Switches<'a> {
    pub target: &'a ImportTarget<'a>,
    pub user: &'a UserId,
}

impl Switches<'_> {
    /// Those of `folder`: its project's, and those of every folder above it.
    ///
    /// If `may_write`, it notes each [`NO_CAPTURE_FILE`] that has come or gone, and has a repository carry the
    /// pauses of the folders above it, so that it keeps them when it is moved out.
    pub fn of_folder(self, folder: &Path, place: &Place, tie: Option<&Tie>, may_write: bool) -> Result<Pauses> {
        let above: BTreeSet<_> = folder.ancestors().chain(place.root.ancestors()).collect();
        let mut own = scopes(place, tie);
        own.extend(above.iter().copied().flat_map(folder_scopes));
        let shared: Vec<_> = above.iter().map(|folder| marks::shared_pauses(folder)).collect();
        let notes = Notes::of(self.target, self.user)?;
        let (mut pauses, of_files) = (Pauses::in_notes(&notes.all(&own)?), notes.all(&shared)?);
        if let Some(mark) = carried(place) {
            let outer: Vec<_> = place.root.ancestors().skip(1).flat_map(folder_scopes).collect();
            let outer = Pauses::in_notes(&notes.all(&outer)?);
            let mut carried = Pauses::in_notes(&notes.all(std::slice::from_ref(&mark))?);
            drop(notes);
            if carried.adopt(&outer) && may_write {
                self.change(&[mark], |pauses| pauses.adopt(&outer))?;
            }
            pauses.0.extend(carried.0);
        } else {
            drop(notes);
        }

        let now = self.target.clock.stamp();
        for (folder, mark) in above.into_iter().zip(shared) {
            let note = of_files.iter().find(|note| note.marks.contains(&mark));
            let mut of_file = Pauses::in_notes(note.map(std::slice::from_ref).unwrap_or_default());
            // What was said in a folder that is gone stays as private as it was.
            if folder.is_absolute() && folder.is_dir() {
                let came = came(&folder.join(NO_CAPTURE_FILE), now);
                // A file that is put back may be older than the end of the last pause.
                let ended = of_file.0.iter().filter_map(|pause| pause.until).max();
                let (is_on, time) = (came.is_none(), came.map_or(now, |came| ended.map_or(came, |it| it.max(came))));
                if of_file.switch(is_on, time) && may_write {
                    self.switch(&[mark], is_on, time)?;
                }
            }
            pauses.0.extend(of_file.0);
        }
        Ok(pauses)
    }

    /// Turns capture on or off, as of `time`, for all that has one of `scopes`.
    pub fn switch(self, scopes: &[Mark], is_on: bool, time: Time) -> Result<()> {
        self.change(scopes, |pauses| pauses.switch(is_on, time))
    }

    /// Has `change` edit the pauses of `scopes`, and say whether it did.
    pub fn change(self, scopes: &[Mark], change: impl Fn(&mut Pauses) -> bool) -> Result<()> {
        loop {
            let notes = Notes::of(self.target, self.user)?;
            let earlier = notes.all(scopes)?;
            let mut pauses = Pauses::in_notes(&earlier);
            if !change(&mut pauses) {
                return Ok(());
            }
            // It may have been turned off from another clone, whose own folder is among that note's marks.
            let mut marks = scopes.to_vec();
            for mark in earlier.into_iter().flat_map(|note| note.marks) {
                marks.extend((!marks.contains(&mark)).then_some(mark));
            }
            if notes::write(self.target, self.user, notes.close()?, marks, Noted::Pauses(pauses.0))? {
                return Ok(());
            }
        }
    }
}

/// What a project's pauses are filed under. The place's own marks are among them, so that they outlive its tie.
pub(super) fn scopes(place: &Place, tie: Option<&Tie>) -> Vec<Mark> {
    let of_place = [place.remote.as_deref().map(marks::remote), place.disk.clone(), place.source.clone()];
    let of_tie = tie.into_iter().flat_map(|tie| [Some(tie.first.clone()), tie.remote.clone()]);
    let all = of_place.into_iter().chain(of_tie).flatten().map(|mark| marks::pauses(&mark));
    all.chain(place.folders().flat_map(folder_scopes)).collect()
}

/// What a folder's pauses are filed under: its path, and what it keeps when it is renamed.
fn folder_scopes(folder: &Path) -> impl Iterator<Item = Mark> {
    let disk = marks::disk(folder, "").filter(|_| folder.is_absolute());
    [marks::folder(folder)].into_iter().chain(disk).map(|mark| marks::pauses(&mark))
}

/// What the pauses are filed under that a repository has from the folders above it.
pub(super) fn carried(place: &Place) -> Option<Mark> {
    place.disk.as_ref().filter(|_| place.kind == Kind::Repository).map(marks::carried_pauses)
}

/// When `file` was written, if it is there.
fn came(file: &Path, now: Time) -> Option<Time> {
    let age = file.symlink_metadata().ok()?.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
    Some(Time::from_unix_micros(now.unix_micros().saturating_sub(age.as_micros() as i64), 0).unwrap_or(now))
}
