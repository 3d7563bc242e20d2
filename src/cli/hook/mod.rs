//! `annals hook`: what an agent runs as a session starts, is prompted, meets an error, pauses and ends.
//!
//! It must never be in the agent's way. Whatever happens, it exits with 0 within a second, prints either nothing or
//! one whole answer, and leaves any failure for `status`. It may be cut off at any point: a store survives that, and
//! the next capture goes on from where the last one was committed.

mod capture;
mod client;
mod failure;
mod health;
mod input;
pub mod plugin;
mod state;
mod transcript;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use annals::{ContextQuery, ImportOptions, Memory, Time, UserId};
use anyhow::{Context, Result, anyhow, ensure};
use serde_json::json;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, timeout_at};

use crate::cli::app::App;
use crate::cli::diagnostics::{describe, with_hint};
use crate::cli::output::Inert;
pub use client::{Client, Moment, runs_the_hook};
pub use health::Health;
use input::Input;
use state::{Held, Sessions};

/// A new project's note is a write. Recall does without it, if another process holds the log for longer.
const TO_NOTE_A_PROJECT: Duration = Duration::from_millis(200);

/// Claude Code shows a model at most 10,000 characters from a hook, and a token is counted as at most four.
const MAX_BUDGET: i64 = 2500;

/// Capture and recall for Claude Code, Codex or Gemini CLI, which runs this with its JSON on stdin
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals hook --budget 500 < event.json\n\n\
    `annals setup` installs it. It always exits with 0; `annals status` shows failures.")]
pub struct Hook {
    /// The agent that runs it
    #[arg(long, default_value = "claude-code")]
    client: Client,
    /// The most tokens to add to a prompt; 0 only captures
    #[arg(long, env = "ANNALS_HOOK_BUDGET", default_value_t = 1000, value_name = "TOKENS")]
    #[arg(value_parser = clap::value_parser!(u16).range(..=MAX_BUDGET))]
    budget: u16,
    /// Recall only from the session's own project; 0 recalls from all
    #[arg(long, env = "ANNALS_HOOK_PROJECT_ONLY", value_parser = clap::builder::BoolishValueParser::new())]
    #[arg(action = clap::ArgAction::Set, num_args = 0..=1, default_value = "1", default_missing_value = "1")]
    #[arg(value_name = "0|1", hide_possible_values = true)]
    project_only: bool,
    /// When to give up
    #[arg(long, env = "ANNALS_HOOK_DEADLINE_MS", default_value_t = 850, value_name = "MS")]
    deadline_ms: u32,
    /// For a replay: the git branch that the session was on [default: the one checked out]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// For a replay: when the event happened [default: now]
    #[arg(long, value_name = "TIME")]
    now: Option<Time>,
    /// Run by the Claude Code plugin, which gives way to hooks in the user's settings
    #[arg(long, hide = true)]
    plugin: bool,
}

impl Hook {
    pub async fn run(self, app: App) -> Result<()> {
        let (limit, mut event, mut opened) = (self.deadline_ms, None, None);
        let (started, time) = (Instant::now(), Duration::from_millis(limit.into()));
        let work = async {
            let input = finish(spawn_blocking(Input::from_stdin)).await?;
            if input.cursor_version.is_some() || (self.plugin && plugin::user_has_hooks()) {
                return Ok(());
            }
            let (name, moment) = input.event(self.client)?;
            event = Some(name);
            // Most tool calls succeed, and must not wait for the store.
            let Some(job) = Job::of(moment, self.client, &input) else { return Ok(()) };
            let app = App::new(app.globals.clone());
            let memory = opened.insert(app.options().hurried().open(app.folder()?).await?).clone();
            let sessions = Sessions::new(&memory, app.user_id());
            let capture_until = started + time / 3;
            let run = Run { hook: self, user: app.user_id(), memory, sessions, event: name, input, capture_until };
            finish(tokio::spawn(run.handle(job))).await
        };
        let outcome =
            timeout_at(started + time, work).await.unwrap_or_else(|_| Err(anyhow!("it gave up after {limit} ms")));
        // Hooks may be all that runs on this host. This comes after the answer, and what the deadline cuts off is left
        // for the next command or worker.
        let scrubbed = match opened {
            Some(memory) => timeout_at(started + time, memory.finish_forgetting()).await.unwrap_or(Ok(())),
            None if outcome.is_ok() => return Ok(()),
            None => Ok(()),
        };
        report(app.folder(), event, outcome.and(scrubbed.context("could not finish forgetting")));
        Ok(())
    }
}

/// Fails a hook whose flags or variables are wrong. The usual status for that, 2, would block the user's prompt.
pub fn refuse_usage(words: &[OsString], error: &clap::Error) {
    let mut words = words.iter().skip_while(|&word| word != "--store").skip(1).cloned();
    let named = words.next().or_else(|| env::var_os("ANNALS_STORE")).filter(|folder| !folder.is_empty());
    let cause = error.to_string();
    let cause = cause.lines().next().unwrap_or_default().trim_start_matches("error: ");
    report(App::folder_or_default(named.map(PathBuf::from)), None, Err(anyhow!("{cause}")));
}

/// Leaves a run's outcome for `status`.
fn report(store: Result<PathBuf>, event: Option<&str>, outcome: Result<()>) {
    let outcome = outcome.map_err(|error| with_hint(&error));
    let recorded = store.and_then(|store| Health::record(&store, event, outcome.clone()));
    for cause in outcome.err().into_iter().chain(recorded.err().map(|error| describe(&error))) {
        // Even a closed stderr must not fail the hook.
        writeln!(io::stderr(), "annals hook: {}", Inert(&cause)).ok();
    }
}

/// The folder that Claude Code was started in, which it tells its hooks and MCP servers.
pub fn project_folder() -> Option<String> {
    env::var("CLAUDE_PROJECT_DIR").ok().filter(|folder| !folder.is_empty())
}

/// A task's result, in which a panic is one more failure. Its message may quote anything, so it is not kept.
async fn finish<T>(task: JoinHandle<Result<T>>) -> Result<T> {
    task.await.map_err(|_| anyhow!("it panicked, which is a bug in Annals"))?
}

/// What an event asks of the store.
enum Job {
    Brief,
    Recall(Box<ContextQuery>),
    Capture { is_last: bool },
}

impl Job {
    fn of(moment: Moment, client: Client, input: &Input) -> Option<Self> {
        Some(match moment {
            Moment::Start => Self::Brief,
            Moment::Prompt => Self::Recall(ContextQuery::new(annals::own_words(&input.prompt.as_ref()?.0)?).into()),
            Moment::Tool => Self::Recall(ContextQuery::error(failure::error_of(client, input)?).into()),
            Moment::Pause | Moment::End => Self::Capture { is_last: moment == Moment::End },
        })
    }
}

struct Run {
    hook: Hook,
    user: UserId,
    memory: Memory,
    sessions: Sessions,
    /// The client's name for the event, which the answer repeats.
    event: &'static str,
    input: Input,
    /// When to leave the rest of a long backlog, as of an old session that is resumed, for the next run.
    capture_until: Instant,
}

impl Run {
    async fn handle(self, job: Job) -> Result<()> {
        let held = self.input.window().and_then(|window| self.sessions.get(&window));
        match job {
            Job::Brief => self.start(held).await,
            Job::Recall(query) => {
                self.inject(self.placed(*query, self.hook.project_only).await?, held.unwrap_or_default()).await
            }
            Job::Capture { is_last } => {
                let is_complete = self.capture(self.input.transcript_path.as_slice()).await?;
                let transcript = self.input.transcript_path.unwrap_or_default();
                let hint = "there was no time for all of it; `annals import` reads the rest of";
                ensure!(is_complete || !is_last, "{hint} {}", transcript.display());
                Ok(())
            }
        }
    }

    async fn start(&self, held: Option<Held>) -> Result<()> {
        let held = match (self.input.source.as_deref(), held) {
            (Some("compact"), _) => Held::after_compaction(),
            (Some("resume"), Some(_)) if self.hook.client.resumes_whole() => return Ok(()),
            _ => Held::default(),
        };
        self.sessions.prune();
        self.remember(&held)?;
        // A session that was killed has left its last turn unread.
        let earlier = match &self.input.transcript_path {
            Some(path) => self.sessions.begin(self.hook.client, &self.folder().unwrap_or_default(), path)?,
            None => Vec::new(),
        };
        let captured = self.capture(&earlier).await.map(drop);
        self.inject(self.placed(ContextQuery::brief(), true).await?, held).await.and(captured)
    }

    async fn capture(&self, transcripts: &[PathBuf]) -> Result<bool> {
        let options = ImportOptions::default().user(self.user.clone()).format(self.hook.client.format());
        capture::capture(&self.memory, options, transcripts, self.capture_until).await
    }

    /// Hands the agent what `query` finds and the session does not hold.
    async fn inject(&self, query: ContextQuery, mut held: Held) -> Result<()> {
        if self.hook.budget == 0 {
            return Ok(());
        }
        ensure!(
            self.memory.user(self.user.clone())?.is_nearly_indexed().await?,
            "the indexes are too far behind for a hook to wait; the MCP server or `annals rebuild` brings them level"
        );
        let mut query = held.leave_out_of(query.for_coding().budget(self.hook.budget.into()));
        if let Some(session) = &self.input.session_id {
            query = match held.compacted() {
                Some(time) => query.without_session_since(session, time),
                None => query.without_session(session),
            };
        }
        let context = self.memory.user(self.user.clone())?.context(query).await?;
        if !context.text.is_empty() {
            let answer =
                json!({"hookSpecificOutput": {"hookEventName": self.event, "additionalContext": context.text}});
            writeln!(io::stdout(), "{answer}").context("cannot write to stdout")?;
        }
        held.add(&context);
        self.remember(&held)
    }

    fn remember(&self, held: &Held) -> Result<()> {
        self.input.window().iter().try_for_each(|window| self.sessions.put(window, held))
    }

    /// Tells `query` the branch and the time. If confined, it keeps to the project or, outside any, to what is no project's.
    async fn placed(&self, query: ContextQuery, is_confined: bool) -> Result<ContextQuery> {
        let project = match self.folder() {
            Some(folder) => {
                let user = self.memory.user(self.user.clone())?;
                match tokio::time::timeout(TO_NOTE_A_PROJECT, user.project(&folder)).await {
                    Ok(project) => project?,
                    Err(_) => user.preview_project(&folder).await?,
                }
            }
            None => None,
        };
        let checked_out = || project.as_ref()?.branch.clone();
        let recorded = || transcript::branch(self.input.transcript_path.as_ref()?);
        let branch = self.hook.branch.clone().or_else(checked_out).or_else(recorded);
        let query =
            self.hook.now.into_iter().fold(branch.into_iter().fold(query, ContextQuery::branch), ContextQuery::now);
        Ok(match project {
            _ if !is_confined => query,
            Some(project) => query.wing(project.wing),
            None => query.no_wing(),
        })
    }

    /// Where the session was started. Only Claude Code's `cwd` follows the agent from there.
    fn folder(&self) -> Option<String> {
        project_folder().filter(|_| self.hook.client == Client::ClaudeCode).or_else(|| self.input.cwd.clone())
    }
}
