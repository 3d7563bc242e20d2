//! Which project a folder belongs to, and whether it is captured.

use std::path::{self, Path, PathBuf};

use annals_schemas::limits::check_name;

use super::{UserMemory, parts};
use crate::error::Result;
use crate::import::project::{CaptureScope, Noting, Pauses, Project, Projects, Workplace};

impl UserMemory {
    /// The project that `folder` belongs to, whose wing is the one that an import gives to that folder's transcripts.
    /// None only for a folder without a name, such as `/`.
    ///
    /// A project is a git repository, with its worktrees, clones and subfolders. Any other folder is one by itself.
    /// The first call for a project takes a wing for it, by a write to the log.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let ana = annals::Memory::open(&folder).await?.user("ana")?;
    /// assert_eq!(ana.project("/clients/acme/api").await?.unwrap().wing, "api");
    /// assert_eq!(ana.project("/clients/acme/api/.worktrees/2").await?.unwrap().wing, "api");
    /// assert_eq!(ana.project("/clients/globex/api").await?.unwrap().wing, "globex-api");
    /// # Ok(()) }
    /// ```
    pub async fn project(&self, folder: impl Into<PathBuf>) -> Result<Option<Project>> {
        self.find_project(folder.into(), Noting::Everything).await
    }

    /// What [`project`](Self::project) would give now. It writes nothing, and so waits for no writer.
    pub async fn preview_project(&self, folder: impl Into<PathBuf>) -> Result<Option<Project>> {
        self.find_project(folder.into(), Noting::Nothing).await
    }

    async fn find_project(&self, folder: PathBuf, noting: Noting) -> Result<Option<Project>> {
        self.blocking(move |store, user| {
            let (target, workplace) = (parts::import_target(store), Workplace::at(absolute(&folder).to_string_lossy()));
            Ok(Projects::new(&target, user, noting).filing(&workplace, None)?.project())
        })
        .await
    }

    /// Turns capture on or off, for hooks and imports alike. What is said while it is off is never imported, even by
    /// force, and what is stored already stays.
    pub async fn set_capture(&self, mut scope: CaptureScope, is_on: bool) -> Result<()> {
        self.blocking(move |store, user| {
            match &mut scope {
                CaptureScope::Project(folder) | CaptureScope::Team(folder) => *folder = absolute(folder),
                CaptureScope::Session(session) => check_name("session", session)?,
            }
            let target = parts::import_target(store);
            Projects::new(&target, user, Noting::Everything).switch(&scope, is_on, store.clock.stamp())
        })
        .await
    }

    /// Whether a session's own switch leaves capture on. Its [project](Self::project) has a switch too.
    pub async fn is_session_captured(&self, session: impl Into<String>) -> Result<bool> {
        let session = session.into();
        self.blocking(
            move |store, user| Ok(!Pauses::of_session(&parts::import_target(store), user, &session)?.is_off()),
        )
        .await
    }
}

/// A path that leads nowhere may be another system's, and stays as it is.
fn absolute(folder: &Path) -> PathBuf {
    path::absolute(folder).ok().filter(|path| path.exists()).unwrap_or_else(|| folder.to_owned())
}
