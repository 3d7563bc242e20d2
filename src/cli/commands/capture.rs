//! `annals capture`.

use std::path::PathBuf;

use annals::{CaptureScope, NO_CAPTURE_FILE, UserMemory};
use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::cli::app::App;
use crate::cli::output::Inert;

/// Show a folder's project, or turn capture off or on for a project or a session
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  annals capture\n  annals capture off ~/clients/acme\n  annals capture off --team\n\n\
    Inside a session, begin a prompt with <capture off> or <capture on>, or put a part of it in <private>…</private>."
)]
pub struct Capture {
    /// What to do
    #[arg(value_enum, ignore_case = true, default_value_t = Action::Status)]
    action: Action,
    /// A folder of the project
    #[arg(default_value = ".", conflicts_with = "session")]
    folder: PathBuf,
    /// For this conversation, instead of a project
    #[arg(long)]
    session: Option<String>,
    /// For everyone, by a file that you commit
    #[arg(long, conflicts_with = "session")]
    team: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Action {
    /// Say whether it is captured
    Status,
    /// Store nothing more of it
    Off,
    /// Store what is said from now on
    On,
}

impl Capture {
    pub async fn run(self, app: &App) -> Result<()> {
        let scope = match self.session.clone() {
            Some(session) => CaptureScope::Session(session),
            None if self.team => CaptureScope::Team(self.folder.clone()),
            None => CaptureScope::Project(self.folder.clone()),
        };
        // A slip of the hand must not leave someone thinking that capture is off.
        ensure!(self.folder.is_dir(), "there is no folder {}", self.folder.display());
        let user = app.user().await?;
        if self.action != Action::Status {
            user.set_capture(scope, self.action == Action::On).await?;
        }
        let Some(session) = &self.session else { return self.show_project(app, &user).await };
        let is_captured = user.is_session_captured(session).await?;
        app.print(&json!({"session": session, "is_captured": is_captured}), |out| {
            writeln!(out, "Capture is {} for the session {}.", state(is_captured), Inert(session))
        })
    }

    async fn show_project(&self, app: &App, user: &UserMemory) -> Result<()> {
        let project = user.project(&self.folder).await?.context("this folder has no name, so it is no project")?;
        app.print(&project, |out| {
            writeln!(out, "Capture is {} for the project {}.", state(project.is_captured), Inert(&project.wing))?;
            match self.action {
                Action::Off if self.team => writeln!(out, "Commit {NO_CAPTURE_FILE} to turn it off for everyone."),
                Action::Off => writeln!(out, "What is stored already stays, until `annals forget --wing` takes it."),
                _ => Ok(()),
            }
        })?;
        ensure!(
            project.is_captured || self.action != Action::On,
            "something else keeps it off: a {NO_CAPTURE_FILE} file (`annals capture on --team`), your own switch \
            (`annals capture on`), or either for a folder above"
        );
        Ok(())
    }
}

fn state(is_on: bool) -> &'static str {
    if is_on { "on" } else { "off" }
}
