//! One user's projects: where a folder's memories are filed, and whether they are captured.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use annals_schemas::{NewEpisode, Tie, Time, UserId};
use serde::Serialize;

use super::carry_over::carry_over;
use super::git_output::GitOutput;
use super::marks;
use super::pauses::{NO_CAPTURE_FILE, Pauses, Switches, carried, scopes};
use super::place::{Kind, Place, resolved};
use super::ties::Ties;
use super::workplace::Workplace;
use crate::disk;
use crate::error::{Error, ErrorKind, IoContext, Result};
use crate::import::ImportTarget;

const NO_CAPTURE_TEXT: &str =
    "While this file is here, Annals stores nothing that is said in this folder or below it.\n";

/// The project that a folder belongs to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Project {
    /// The wing that its memories are filed under.
    pub wing: String,
    /// Whether what is said in the folder is stored.
    pub is_captured: bool,
    /// The git branch that is checked out there.
    pub branch: Option<String>,
}

/// What to turn capture on or off for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum CaptureScope {
    /// The project that this folder belongs to, with all its clones and worktrees and all that is below it.
    Project(PathBuf),
    /// The same for everyone, by a [`NO_CAPTURE_FILE`] at the top of the working tree, which is to be committed.
    Team(PathBuf),
    /// A conversation, with its subagents.
    Session(String),
}

/// What becomes of things that are said in one folder.
#[derive(Clone)]
pub(crate) struct Filing {
    pub wing: Option<String>,
    pub pauses: Pauses,
    kind: Kind,
    branch: Option<String>,
    /// That of another repository which was at this path, with the microsecond at which this one was made.
    former: Option<(i64, Rc<Filing>)>,
}

impl Filing {
    /// The filing of what was said at `time`, if the folder held another repository then.
    pub fn former_at(&self, time: Time) -> Option<Rc<Self>> {
        let (made, former) = self.former.as_ref()?;
        (time.assuming_utc().unix_micros() < *made).then(|| former.clone())
    }

    pub fn project(&self) -> Option<Project> {
        Some(Project { wing: self.wing.clone()?, is_captured: !self.pauses.is_off(), branch: self.branch.clone() })
    }
}

/// How much may be written to the log.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Noting {
    Nothing,
    /// As when the caller names the wing.
    Pauses,
    Everything,
}

/// It remembers its answers, so it is made for one job.
pub(crate) struct Projects<'a> {
    ties: Ties<'a>,
    switches: Switches<'a>,
    noting: Noting,
    of_sessions: HashMap<Workplace, Rc<Filing>>,
    of_documents: HashMap<Workplace, Rc<Filing>>,
    git: GitOutput,
}

impl<'a> Projects<'a> {
    pub fn new(target: &'a ImportTarget<'a>, user: &'a UserId, noting: Noting) -> Self {
        let (of_sessions, of_documents, git) = Default::default();
        let (ties, switches) = (Ties { target, user }, Switches { target, user });
        Self { ties, switches, noting, of_sessions, of_documents, git }
    }

    /// The answer that [`filing`](Self::filing) has given for `workplace`, if it still holds.
    pub fn remembered(&self, workplace: &Workplace) -> Option<Rc<Filing>> {
        self.of_sessions.get(workplace).cloned()
    }

    /// The filing of what `session` says in `workplace`. What that reveals may move earlier episodes to another wing.
    pub fn filing(&mut self, workplace: &Workplace, session: Option<&str>) -> Result<Rc<Filing>> {
        let place = Place::of(workplace);
        let filing = self.look_up(workplace, &place, session, self.noting == Noting::Everything)?;
        if place.remote.is_some() {
            self.of_sessions.clear();
        }
        self.of_sessions.insert(workplace.clone(), filing.clone());
        Ok(filing)
    }

    /// The workplace with its remote, if its folder is gone and `turn` shows that remote.
    pub fn revealed(&mut self, workplace: &Workplace, filing: &Filing, turn: &NewEpisode) -> Option<Workplace> {
        let is_unknown = filing.kind == Kind::Gone && workplace.remote.is_none();
        let remote = is_unknown.then(|| self.git.remote_in(turn))??;
        Some(Workplace { remote: Some(remote), ..workplace.clone() })
    }

    /// The filing of a file that is imported with the folder `root`: that of its repository, or else of that folder.
    pub fn filing_of_document(&mut self, file: &Path, root: &Path) -> Result<Rc<Filing>> {
        let own = self.of_document_folder(file.parent().unwrap_or(root))?;
        if own.kind == Kind::Repository {
            return Ok(own);
        }
        Ok(Rc::new(Filing { wing: self.of_document_folder(root)?.wing.clone(), ..Filing::clone(&own) }))
    }

    /// Importing a plain folder makes no project of it: its passages follow it wherever it is copied or moved.
    fn of_document_folder(&mut self, folder: &Path) -> Result<Rc<Filing>> {
        let workplace = Workplace::at(folder.to_string_lossy());
        if let Some(filing) = self.of_documents.get(&workplace) {
            return Ok(filing.clone());
        }
        let place = Place::of(&workplace);
        let may_tie = self.noting == Noting::Everything && place.kind == Kind::Repository;
        let filing = self.look_up(&workplace, &place, None, may_tie)?;
        self.of_documents.insert(workplace, filing.clone());
        Ok(filing)
    }

    fn look_up(
        &self,
        workplace: &Workplace,
        place: &Place,
        session: Option<&str>,
        may_tie: bool,
    ) -> Result<Rc<Filing>> {
        let tie = match may_tie {
            true => carry_over(self.ties).and_then(|()| self.ties.settle(place, session))?,
            false => self.ties.preview(place)?,
        };
        let may_write = self.noting != Noting::Nothing;
        let filing = |tie: Option<Tie>, former| -> Result<_> {
            let pauses = self.switches.of_folder(&resolved(&workplace.folder), place, tie.as_ref(), may_write)?;
            let (wing, branch) = (tie.map(|tie| tie.wing), place.branch.clone());
            Ok(Rc::new(Filing { wing, pauses, kind: place.kind, branch, former }))
        };
        let former = match (place.made, self.ties.former(place)?) {
            (Some(made), Some(old)) if workplace.remote.is_none() => Some((made, filing(Some(old), None)?)),
            _ => None,
        };
        filing(tie, former)
    }

    /// Gives a session the `pauses` of the one that it was forked from.
    pub fn adopt(&self, session: &str, pauses: &Pauses) -> Result<()> {
        match self.noting {
            Noting::Nothing => Ok(()),
            _ => self.switches.change(&[marks::session_pauses(session)], |own| own.adopt(pauses)),
        }
    }

    /// Has the project whose wing is `from`, if there is one, filed under `to` from now on.
    pub fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.ties.rename(from, to)
    }

    /// Turns capture on or off as of `time`.
    pub fn switch(&self, scope: &CaptureScope, is_on: bool, time: Time) -> Result<()> {
        match scope {
            _ if self.noting == Noting::Nothing => Ok(()),
            CaptureScope::Session(session) => self.switches.switch(&[marks::session_pauses(session)], is_on, time),
            CaptureScope::Project(folder) => {
                let place = Place::of(&Workplace::at(folder.to_string_lossy()));
                carry_over(self.ties)?;
                if let Some(mark) = carried(&place).filter(|_| is_on) {
                    self.switches.switch(&[mark], true, time)?;
                }
                self.switches.switch(&scopes(&place, self.ties.settle(&place, None)?.as_ref()), is_on, time)
            }
            CaptureScope::Team(folder) if !folder.is_dir() => {
                Err(Error::new(ErrorKind::NotFound, format!("there is no folder {}", folder.display())))
            }
            CaptureScope::Team(folder) => {
                let workplace = Workplace::at(folder.to_string_lossy());
                let place = Place::of(&workplace);
                let file = place.worktree.as_ref().unwrap_or(&place.root).join(NO_CAPTURE_FILE);
                // Before, so that a file which was never seen still leaves a pause; and after, for the change.
                let note = || self.look_up(&workplace, &place, None, false).map(drop);
                note()?;
                match (is_on, file.symlink_metadata().is_ok()) {
                    (true, true) => disk::remove(&file)?,
                    (false, false) => fs::write(&file, NO_CAPTURE_TEXT).at("write", &file)?,
                    _ => {}
                }
                note()
            }
        }
    }
}
