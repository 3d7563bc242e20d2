use std::io::{self, IsTerminal};
use std::path::PathBuf;

use annals::{EpisodeId, Forgotten, Selection, Time, UserMemory};
use anyhow::{Result, bail, ensure};
use clap::ArgGroup;

use crate::app::App;
use crate::diagnostics::note_unknown_wing;
use crate::output::{self, Inert, count};

/// How many episodes are shown before the question, and how much of each.
const SAMPLES: usize = 5;
const SAMPLE_CHARS: usize = 100;

/// Erase episodes, and the facts that rest on them alone, from every file of the store
#[derive(clap::Args)]
#[command(
    group(ArgGroup::new("which").required(true)),
    after_help = "Examples:\n  annals forget --session standup-12\n  annals forget --user ana --all --yes"
)]
pub struct Forget {
    /// One episode; may be repeated
    #[arg(long, group = "which", value_name = "ID")]
    episode: Vec<EpisodeId>,
    /// A conversation
    #[arg(long, group = "which")]
    session: Option<String>,
    /// A wing, with its project's facts
    #[arg(long, group = "which")]
    wing: Option<String>,
    /// All that was imported from a file or folder, which need not exist any more
    #[arg(long, group = "which", value_name = "PATH")]
    import: Option<PathBuf>,
    /// All that was said before a time
    #[arg(long, group = "which", value_name = "TIME")]
    before: Option<Time>,
    /// Everything of the user's
    #[arg(long, group = "which")]
    all: bool,
    /// What the [retention] settings no longer keep, of every user
    #[arg(long, group = "which")]
    expired: bool,
    /// Only show what would go
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Forget {
    pub async fn run(self, app: &App) -> Result<()> {
        let Some(selection) = self.selection() else {
            return self.forget_expired(app).await;
        };
        let user = app.user().await?;
        note_unknown_wing(&user, self.wing.as_deref()).await?;
        if self.dry_run || !self.yes {
            let plan = user.preview_forget(selection.clone()).await?;
            if !app.globals.json || !self.dry_run {
                show_samples(&user, &selection).await?;
            }
            if self.dry_run {
                return report(app, "Would forget", plan);
            }
            // A user may have aliases or corrections and nothing else, which the counts do not show.
            if plan != Forgotten::default() || self.all {
                confirm(&format!("{} of user {}", amount(plan), user.id()))?;
            }
        }
        report(app, "Forgot", user.forget(selection).await?)
    }

    async fn forget_expired(&self, app: &App) -> Result<()> {
        let memory = app.memory().await?;
        if self.dry_run || !self.yes {
            let plan = memory.preview_forget_expired().await?;
            if self.dry_run {
                return report(app, "Would forget", plan);
            }
            if plan != Forgotten::default() {
                confirm(&amount(plan))?;
            }
        }
        report(app, "Forgot", memory.forget_expired().await?)
    }

    /// None for `--expired`, which is not one user's.
    fn selection(&self) -> Option<Selection> {
        let episodes = (!self.episode.is_empty()).then(|| Selection::Episodes(self.episode.clone()));
        episodes
            .or(self.session.clone().map(Selection::Session))
            .or(self.wing.clone().map(Selection::Wing))
            .or(self.import.clone().map(Selection::Import))
            .or(self.before.map(Selection::Before))
            .or(self.all.then_some(Selection::All))
    }
}

async fn show_samples(user: &UserMemory, selection: &Selection) -> Result<()> {
    let samples = match user.log(selection.clone(), SAMPLES).await {
        // A deleted file's passage can be forgotten, though it cannot be read.
        Err(error) if error.kind() == annals::ErrorKind::NotFound => Vec::new(),
        samples => samples?,
    };
    for episode in samples {
        let start: String =
            episode.text.split_whitespace().flat_map(|word| word.chars().chain([' '])).take(SAMPLE_CHARS).collect();
        output::heading(&mut anstream::stderr(), &episode)?;
        eprintln!("  {}", Inert(&start));
    }
    Ok(())
}

fn confirm(what: &str) -> Result<()> {
    ensure!(io::stdin().is_terminal(), "this would forget {what} for good; pass --yes to go ahead");
    eprint!("Forget {what}? This cannot be undone. [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => bail!("nothing was forgotten"),
    }
}

fn amount(forgotten: Forgotten) -> String {
    format!("{} and {}", count(forgotten.episodes, "episode"), count(forgotten.facts, "fact"))
}

fn report(app: &App, verb: &str, forgotten: Forgotten) -> Result<()> {
    app.print(&forgotten, |out| writeln!(out, "{verb} {}.", amount(forgotten)))
}
