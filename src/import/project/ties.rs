//! Which project a place belongs to, and what that project's wing is called.
//!
//! A remote outweighs what the file system calls a folder, and that outweighs a path. A name alone counts for nothing.

use annals_schemas::limits::check_name;
use annals_schemas::{Mark, Noted, Tie, UserId};

use super::marks;
use super::notes::{self, Notes};
use super::place::{Kind, Place};
use super::refile::{self, Moving};
use super::workplace::folder_name;
use crate::digest::Digest;
use crate::error::Result;
use crate::import::ImportTarget;

#[derive(Clone, Copy)]
pub(super) struct Ties<'a> {
    pub target: &'a ImportTarget<'a>,
    pub user: &'a UserId,
}

/// What the log knows of a place.
struct Known {
    /// The project that it belongs to, unless that is a new one.
    project: Option<Tie>,
    /// A project that it was taken for until now, and what is to leave that one's wing.
    mistaken: Option<(Tie, Leaving)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Leaving {
    Everything,
    Folder,
    Session,
    Nothing,
}

impl Ties<'_> {
    /// The project of `place`, unless it is a new one.
    pub fn known(self, place: &Place) -> Result<Option<Tie>> {
        Ok(Known::of(&Notes::of(self.target, self.user)?, place)?.project)
    }

    /// What [`settle`](Self::settle) would answer. It writes nothing.
    pub fn preview(self, place: &Place) -> Result<Option<Tie>> {
        self.known(place)?.map_or_else(|| self.found(place), |tie| Ok(Some(tie)))
    }

    /// The project of another repository that was seen at the path of `place` before it.
    pub fn former(self, place: &Place) -> Result<Option<Tie>> {
        Notes::of(self.target, self.user)?.first_tie(before(place))
    }

    /// The project of `place`, after noting all that is new about it. None if it has no name.
    ///
    /// `session` is the one whose transcript told of the place.
    pub fn settle(self, place: &Place, session: Option<&str>) -> Result<Option<Tie>> {
        loop {
            let notes = Notes::of(self.target, self.user)?;
            let Known { project, mistaken } = Known::of(&notes, place)?;
            let mut new_marks = Vec::new();
            for mark in marks_of(place) {
                new_marks.extend((project.is_none() || notes.tie(&mark)? != project).then_some(mark));
            }
            new_marks.extend(cloned_again(&notes, place)?);
            let ousted = ousted(&notes, place)?.filter(|(_, old)| mistaken.is_none() && project.as_ref() != Some(old));
            let (remote, basis) = (remote_of(place), notes.close()?);
            if let Some((mark, old)) = ousted {
                notes::write(self.target, self.user, basis, vec![mark], Noted::Tie(old))?;
                continue;
            }
            let Some(mut tie) = project.map_or_else(|| self.found(place), |tie| Ok(Some(tie)))? else {
                return Ok(None);
            };
            if new_marks.is_empty() {
                return Ok(Some(tie));
            }
            tie.remote = remote.filter(|remote| new_marks.contains(remote)).or(tie.remote);
            // Episodes move first: a process that is killed between the two leaves the move to be finished.
            if let Some((old, leaving)) = mistaken {
                let moving = match leaving {
                    Leaving::Everything => Some(Moving::Everything),
                    Leaving::Folder => Some(Moving::Folder(&place.root)),
                    Leaving::Session => session.map(Moving::Session),
                    Leaving::Nothing => None,
                };
                moving.map_or(Ok(()), |it| refile::between(self.target, self.user, &old.wing, &tie.wing, it))?;
                new_marks.extend((leaving == Leaving::Everything).then(|| marks::wing(&old.wing)));
            }
            if notes::write(self.target, self.user, basis, new_marks, Noted::Tie(tie.clone()))? {
                return Ok(Some(tie));
            }
        }
    }

    /// Makes `marks` stand for the project that has `wing`, if one has, and says whether one has.
    pub fn join(self, marks: &[Mark], wing: &str) -> Result<bool> {
        self.retie(marks, |notes| notes.tie(&marks::wing(wing)))
    }

    /// Has the project of the wing `from`, if it is a project's, filed under `to` from now on.
    pub fn rename(self, from: &str, to: &str) -> Result<()> {
        let is_in = |wing| move |tie: &Tie| marks::wing(&tie.wing) == marks::wing(wing);
        let renamed = |notes: &Notes| {
            let Some(project) = notes.tie(&marks::wing(from))?.filter(is_in(from)) else { return Ok(None) };
            let other = notes.tie(&marks::wing(to))?.filter(is_in(to));
            let remote = other.as_ref().and_then(|it| it.remote.clone()).or(project.remote.clone());
            Ok(Some(Tie { wing: to.to_owned(), remote, ..other.unwrap_or(project) }))
        };
        self.retie(&[marks::wing(from)], renamed).map(drop)
    }

    fn retie(self, marks: &[Mark], project: impl Fn(&Notes) -> Result<Option<Tie>>) -> Result<bool> {
        loop {
            let notes = Notes::of(self.target, self.user)?;
            let Some(tie) = project(&notes)? else { return Ok(false) };
            if notes::write(self.target, self.user, notes.close()?, marks.to_vec(), Noted::Tie(tie))? {
                return Ok(true);
            }
        }
    }

    /// A new project, under the first of its names that no other has.
    fn found(self, place: &Place) -> Result<Option<Tie>> {
        let names = self.names(place)?;
        let Some(plainest) = names.first().cloned() else { return Ok(None) };
        let notes = Notes::of(self.target, self.user)?;
        let numbered = (2..).map(|number| format!("{plainest:.40}-{number}"));
        for wing in names.into_iter().chain(numbered) {
            if notes.get(&marks::wing(&wing))?.is_none() {
                let first = marks_of(place).into_iter().next();
                return Ok(first.map(|first| Tie { wing, first, remote: None }));
            }
        }
        Ok(None)
    }

    /// The repository's name, and then that with its owner's or its parent folder's.
    fn names(self, place: &Place) -> Result<Vec<String>> {
        let folder = place.name();
        let mut names = Vec::new();
        if let Some(address) = &place.remote {
            let mut parts = address.rsplit('/');
            let (name, owner) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
            if folder.as_deref().is_some_and(|folder| marks::wing(folder) == marks::wing(name)) {
                names.extend(folder.clone());
            } else {
                // What is filed under its folder's name is its own. What is under its remote's may be anyone's.
                let indexes = self.target.indexes.of(self.user);
                let catalog = indexes.catalog()?;
                let is_in_use = |name: &str| {
                    let wing = Digest::of_name(name);
                    catalog.live_rows().any(|row| row.wing == wing)
                };
                names.extend(folder.clone().filter(|folder| place.kind != Kind::Replaced && is_in_use(folder)));
                names.extend((!is_in_use(name)).then(|| name.to_owned()));
            }
            names.push(format!("{owner}-{name}"));
        } else if let Some(name) = folder {
            let parent = place.root.parent().unwrap_or(&place.root).to_string_lossy();
            names.push(name.clone());
            names.extend(folder_name(&parent).map(|parent| format!("{parent}-{name}")));
        }
        names.retain(|name| check_name("wing", name).is_ok());
        Ok(names)
    }
}

impl Known {
    fn of(notes: &Notes, place: &Place) -> Result<Self> {
        let upstream = notes.first_tie(remote_of(place).into_iter().chain(place.source.clone()))?;
        let Some((earlier, leaving)) = taken_for(notes, place)? else {
            return Ok(Self { project: upstream, mistaken: None });
        };
        // Only the very same working copy takes its project from one remote to another.
        let goes_on = place.remote.is_none() || earlier.remote.is_none() || leaving == Leaving::Nothing;
        let project = upstream.or_else(|| goes_on.then(|| earlier.clone()));
        Ok(Self { mistaken: (project.as_ref() != Some(&earlier)).then_some((earlier, leaving)), project })
    }
}

/// The project that `place` has been so far, and what must leave it if its remote shows it to be another.
fn taken_for(notes: &Notes, place: &Place) -> Result<Option<(Tie, Leaving)>> {
    let was = |mark: Mark| notes.get(&mark).map(|note| note.is_some());
    if let Some(disk) = &place.disk
        && let Some(project) = notes.tie(disk)?
    {
        let Some(latest) = &project.remote else { return Ok(Some((project, Leaving::Everything))) };
        // A second clone of a template does not follow the first to its new remote. Nor does one of several
        // clones take their project along: it may be the start of another client's.
        let may_lead = remote_of(place).as_ref() == Some(latest) || !was(marks::cloned_again(latest))?;
        let is_level = place.remote.is_none() || may_lead && was(marks::copy(disk, latest))?;
        return Ok(is_level.then_some((project, Leaving::Nothing)));
    }
    let Some(project) = notes.first_tie(place.folders().map(marks::folder))? else {
        let above = place.root.ancestors().filter(|_| place.kind == Kind::Gone && place.remote.is_none());
        return Ok(notes.first_tie(above.map(marks::top))?.map(|project| (project, Leaving::Nothing)));
    };
    let is_attested = was(marks::attested(&place.root))?;
    // Another repository may have taken the path of one that was seen there.
    if place.kind == Kind::Repository && (is_attested || place.disk.is_some() && was(marks::top(&place.root))?) {
        return Ok(None);
    }
    Ok(Some((project, if is_attested { Leaving::Session } else { Leaving::Folder })))
}

/// The project that was last seen in a repository at the path of `place`, with the mark to remember it by, unless it is.
fn ousted(notes: &Notes, place: &Place) -> Result<Option<(Mark, Tie)>> {
    match before(place) {
        Some(mark) if notes.get(&mark)?.is_none() => Ok(notes.tie(&marks::top(&place.root))?.map(|tie| (mark, tie))),
        _ => Ok(None),
    }
}

fn before(place: &Place) -> Option<Mark> {
    place.disk.as_ref().filter(|_| place.kind == Kind::Repository).map(|disk| marks::before(disk, &place.root))
}

/// The mark that says so, if `place` is a new working copy of a remote that another has.
fn cloned_again(notes: &Notes, place: &Place) -> Result<Option<Mark>> {
    let Some((disk, remote)) = place.disk.as_ref().zip(remote_of(place)) else { return Ok(None) };
    let is_another = notes.get(&marks::copy(disk, &remote))?.is_none() && notes.get(&marks::cloned(&remote))?.is_some();
    Ok(is_another.then(|| marks::cloned_again(&remote)))
}

/// All that `place` is known by, the surest first.
pub(super) fn marks_of(place: &Place) -> Vec<Mark> {
    let remote = remote_of(place);
    let copy = place.disk.as_ref().zip(remote.as_ref()).map(|(disk, remote)| marks::copy(disk, remote));
    let cloned = remote.as_ref().filter(|_| copy.is_some()).map(marks::cloned);
    let surest = [remote, place.source.clone(), place.disk.clone(), copy, cloned].into_iter().flatten();
    let mut all: Vec<_> = surest.chain(place.folders().map(marks::folder)).collect();
    all.extend(place.folders().filter(|_| place.kind == Kind::Repository).map(marks::top));
    all.extend(place.folders().filter(|_| place.remote.is_some()).map(marks::attested));
    all
}

fn remote_of(place: &Place) -> Option<Mark> {
    place.remote.as_deref().map(marks::remote)
}
