use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use annals::{
    Episode, EpisodeId, ErrorKind, FactId, FactQuery, Forgotten, ForgottenFact, Id, Mentions, Origin, Selection, Time,
    UserMemory,
};
use anyhow::{Result, ensure};
use clap::ArgGroup;

use super::facts::line;
use super::sync::note_unsent_erasure;
use crate::cli::app::App;
use crate::cli::diagnostics::{note, note_confined, note_no_store, note_unknown_wing};
use crate::cli::output::{self, Inert, count};

/// How many episodes are shown before the question, and how much of each.
const SAMPLES: usize = 5;
const SAMPLE_CHARS: usize = 100;

/// Erase episodes with the facts that rest on them alone, or one fact, from every file of the store
#[derive(clap::Args)]
#[command(
    group(ArgGroup::new("which").required(true)),
    after_help = "Examples:\n  annals forget --session standup-12\n  annals forget --fact 5f1c09e2a47b3d88\n  annals forget --user ana --all --yes"
)]
pub struct Forget {
    /// An episode or a fact, by its whole id or the short one that a context shows
    #[arg(group = "which")]
    id: Option<Id>,
    /// One episode; may be repeated
    #[arg(long, group = "which", value_name = "ID")]
    episode: Vec<Id>,
    /// A conversation
    #[arg(long, group = "which")]
    session: Option<String>,
    /// A wing, with its project's facts
    #[arg(long, group = "which")]
    wing: Option<String>,
    /// All of an agent's
    #[arg(long, group = "which")]
    agent: Option<String>,
    /// All of a run's, whichever agent's it is
    #[arg(long, group = "which")]
    run: Option<String>,
    /// All that was imported from a file or folder, which need not exist any more
    #[arg(long, group = "which", value_name = "PATH")]
    import: Option<PathBuf>,
    /// All that was said before a time
    #[arg(long, group = "which", value_name = "TIME")]
    before: Option<Time>,
    /// A fact, even a retracted one
    #[arg(long, group = "which", value_name = "ID")]
    fact: Option<Id>,
    /// With --fact, the episodes that hold its words too
    #[arg(long, conflicts_with_all = ["episode", "session", "wing", "agent", "run", "import", "before", "all", "expired"])]
    with_episodes: bool,
    /// Everything of the user's, and their tokens
    #[arg(long, group = "which")]
    all: bool,
    /// What has expired, or the [retention] settings no longer keep, of every user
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
    pub async fn run(mut self, app: &App) -> Result<()> {
        if self.expired {
            return self.forget_expired(app).await;
        }
        let memory = app.memory().await?;
        note_no_store(&memory).await?;
        let user = memory.user(app.user_id())?;
        if let Some(id) = self.id {
            match user.resolve(id).await? {
                id @ Id::Fact(_) => self.fact = Some(id),
                id => self.episode.push(id),
            }
        }
        if let Some(id) = self.fact {
            self.forget_fact(app, &user, user.fact_id(id).await?).await?;
        } else {
            self.forget_episodes(app, &user).await?;
        }
        if !self.dry_run {
            note_unsent_erasure(&memory).await;
        }
        Ok(())
    }

    async fn forget_episodes(&self, app: &App, user: &UserMemory) -> Result<()> {
        let selection = self.selection(user.episode_ids(self.episode.iter().copied()).await?);
        note_kept_facts(user, &selection).await;
        let report = async |verb, forgotten| {
            if forgotten == Forgotten::default() {
                note_unknown_wing(user, self.wing.as_deref()).await?;
                note_unknown(user, &selection);
            }
            report(app, verb, forgotten)
        };
        if self.dry_run || !self.yes {
            let plan = user.preview_forget(selection.clone()).await?;
            if !app.globals.json || !self.dry_run {
                show_samples(user, &selection).await?;
            }
            if self.dry_run {
                return report("Would forget", plan).await;
            }
            // A user may have aliases or corrections and nothing else, which the counts do not show.
            if plan != Forgotten::default() || self.all {
                confirm(&format!("{} of user {}", amount(plan), user.id()))?;
            }
        }
        report("Forgot", user.forget(selection.clone()).await?).await
    }

    async fn forget_fact(&self, app: &App, user: &UserMemory, id: FactId) -> Result<()> {
        let mut mentions = if self.with_episodes { Mentions::Forget } else { Mentions::Keep };
        if self.dry_run || !self.yes {
            let alone = user.preview_forget_fact(id, Mentions::Keep).await?;
            let whole = user.preview_forget_fact(id, Mentions::Forget).await?;
            if !app.globals.json || !self.dry_run {
                show_fact(user, id, &alone.still_in).await?;
            }
            let plan = if self.with_episodes { &whole } else { &alone };
            if self.dry_run {
                return report_fact(app, "Would forget", plan);
            }
            confirm(&format!("{} of user {}", amount(plan.forgotten), user.id()))?;
            let offer = format!("Forget the episodes that hold its words too, for {} in all?", amount(whole.forgotten));
            if !plan.still_in.is_empty() && agrees(&offer)? {
                mentions = Mentions::Forget;
            }
        }
        report_fact(app, "Forgot", &user.forget_fact(id, mentions).await?)
    }

    async fn forget_expired(&self, app: &App) -> Result<()> {
        let memory = app.memory().await?;
        note_confined(&memory);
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

    /// None for `--fact`, and for `--expired`, which is not one user's.
    fn selection(&self, episodes: Vec<EpisodeId>) -> Selection {
        (self.all.then_some(Selection::All))
            .or(self.session.clone().map(Selection::Session))
            .or(self.wing.clone().map(Selection::Wing))
            .or(Selection::of_agent_and_run(self.agent.clone(), self.run.clone()))
            .or(self.import.clone().map(Selection::Import))
            .or(self.before.map(Selection::Before))
            .unwrap_or(Selection::Episodes(episodes))
    }
}

/// Says why a session or an import selected nothing.
fn note_unknown(user: &UserMemory, selection: &Selection) {
    let user = user.id();
    match selection {
        Selection::Session(name) => {
            note(format!("the user {user} has no session {name:?}; `annals log` shows the latest"))
        }
        Selection::Import(path) => {
            note(format!("the user {user} has nothing that was imported from {}", path.display()))
        }
        _ => {}
    }
}

/// A fact that outlives its episode no longer says in which wing, session or file it was said.
async fn note_kept_facts(user: &UserMemory, selection: &Selection) {
    if matches!(selection, Selection::Episodes(_) | Selection::Before(_) | Selection::All) {
        return;
    }
    // Forgetting needs no index, so one that cannot be read must not stop it.
    let mut facts = user.facts(FactQuery::default().history()).await.unwrap_or_default();
    let names_a_wing = matches!(selection, Selection::Wing(_));
    facts.retain(|fact| {
        !(names_a_wing && fact.wing.is_some()) && fact.evidence.iter().any(|it| it.origin == Origin::Kept)
    });
    if !facts.is_empty() {
        let hint = "find their ids with `annals facts --history`, and use `annals forget --fact ID`";
        note(format!("this does not reach {} kept from expired episodes; {hint}", count(facts.len(), "fact")));
    }
}

async fn show_samples(user: &UserMemory, selection: &Selection) -> Result<()> {
    // A deleted file's passage can be forgotten, though it cannot be read.
    if_found(user.log(selection.clone(), SAMPLES).await)?.iter().flatten().try_for_each(|it| show_sample(user, it))
}

async fn show_fact(user: &UserMemory, id: FactId, episodes: &[EpisodeId]) -> Result<()> {
    match if_found(user.why(id).await)? {
        Some(explanation) => line(&mut anstream::stderr(), &explanation.fact)?,
        None => eprintln!("{id}  no longer believed"),
    }
    for &episode in episodes.iter().take(SAMPLES) {
        if_found(user.episode(episode).await)?.iter().try_for_each(|it| show_sample(user, it))?;
    }
    Ok(())
}

fn show_sample(user: &UserMemory, episode: &Episode) -> Result<()> {
    let start: String =
        episode.text.split_whitespace().flat_map(|word| word.chars().chain([' '])).take(SAMPLE_CHARS).collect();
    output::heading(&mut anstream::stderr(), user, episode)?;
    eprintln!("  {}", Inert(&start));
    Ok(())
}

fn if_found<T>(result: annals::Result<T>) -> annals::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

pub(super) fn confirm(what: &str) -> Result<()> {
    ensure!(io::stdin().is_terminal(), "this would forget {what} for good; pass --yes to go ahead");
    ensure!(agrees(&format!("Forget {what}? This cannot be undone."))?, "nothing was forgotten");
    Ok(())
}

fn agrees(question: &str) -> io::Result<bool> {
    eprint!("{question} [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

fn amount(forgotten: Forgotten) -> String {
    let (episodes, facts) = (count(forgotten.episodes, "episode"), count(forgotten.facts, "fact"));
    let erased = match forgotten.earlier_texts {
        0 => format!("{episodes} and {facts}"),
        texts => format!("{episodes}, {facts} and {}", count(texts, "earlier text")),
    };
    match forgotten.pseudonymised {
        0 => erased,
        kept => format!("{erased}, and any names and details in {}", count(kept, "kept fact")),
    }
}

fn report(app: &App, verb: &str, forgotten: Forgotten) -> Result<()> {
    app.print(&forgotten, |out| {
        writeln!(out, "{verb} {}.", amount(forgotten))?;
        match forgotten.postponed {
            0 => Ok(()),
            waiting => writeln!(out, "Left {} until their facts can be kept.", count(waiting, "expired episode")),
        }
    })
}

fn report_fact(app: &App, verb: &str, fact: &ForgottenFact) -> Result<()> {
    app.print(fact, |out| {
        writeln!(out, "{verb} {}.", amount(fact.forgotten))?;
        offer_to_erase(out, &fact.still_in, app)
    })
}

fn offer_to_erase(out: &mut dyn Write, episodes: &[EpisodeId], app: &App) -> io::Result<()> {
    if episodes.is_empty() {
        return Ok(());
    }
    let holders = count(episodes.len(), "episode");
    writeln!(out, "Its words are still in {holders} of user {}. To erase those too:", Inert(app.user_id().as_str()))?;
    write!(out, "  annals forget")?;
    episodes.iter().try_for_each(|id| write!(out, " \\\n    --episode {id}"))?;
    writeln!(out)
}
