//! `annals hook`: what Claude Code runs as a session starts, is prompted, stops, is compacted and ends.
//!
//! It must never be in the agent's way. Whatever happens, it exits with 0 within a second, prints either nothing or
//! one whole answer, and leaves any failure for `status`. It may be cut off at any point: a store survives that, and
//! the next capture goes on from where the last one was committed.

mod capture;
mod health;
mod input;
mod state;

use std::env;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::slice;
use std::time::Duration;

use annals::{ContextQuery, Memory};
use anyhow::{Context, Result, anyhow, ensure};
use serde_json::json;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, timeout_at};

use crate::app::App;
use crate::diagnostics::{describe, with_hint};
use crate::output::Inert;
pub use health::Health;
pub use input::Event;
use input::Input;
use state::{Held, Sessions};

/// Claude Code shows a model at most 10,000 characters from a hook, and a token is counted as at most four.
const MAX_BUDGET: i64 = 2500;

/// Capture and recall for Claude Code, which runs this with its JSON on stdin
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals hook --budget 500 < event.json\n\n\
    `annals setup claude-code` installs it. It always exits with 0; `annals status` shows failures.")]
pub struct Hook {
    /// The most tokens to add to a prompt; 0 only captures
    #[arg(long, env = "ANNALS_HOOK_BUDGET", default_value_t = 1000, value_name = "TOKENS")]
    #[arg(value_parser = clap::value_parser!(u16).range(..=MAX_BUDGET))]
    budget: u16,
    /// Recall only from the session's own project
    #[arg(long, env = "ANNALS_HOOK_PROJECT_ONLY", value_parser = clap::builder::BoolishValueParser::new())]
    project_only: bool,
    /// When to give up
    #[arg(long, env = "ANNALS_HOOK_DEADLINE_MS", default_value_t = 850, value_name = "MS")]
    deadline_ms: u32,
}

impl Hook {
    pub async fn run(self, app: App) -> Result<()> {
        let (limit, mut event, mut opened) = (self.deadline_ms, None, None);
        let (started, time) = (Instant::now(), Duration::from_millis(limit.into()));
        let work = async {
            let input = finish(spawn_blocking(Input::from_stdin)).await?;
            let (event, app) = (*event.insert(input.event()?), App::new(app.globals.clone()));
            let memory = opened.insert(app.options().hurried().open(app.folder()?).await?).clone();
            let run = Run { hook: self, app, event, input, capture_until: started + time / 3 };
            finish(tokio::spawn(run.handle(memory))).await
        };
        let outcome =
            timeout_at(started + time, work).await.unwrap_or_else(|_| Err(anyhow!("it gave up after {limit} ms")));
        // Hooks may be all that runs on this host. This comes after the answer, and what the deadline cuts off is left
        // for the next command or worker.
        let scrubbed = match opened {
            Some(memory) => timeout_at(started + time, memory.finish_forgetting()).await.unwrap_or(Ok(())),
            None => Ok(()),
        };
        report(app.folder(), event, outcome.and(scrubbed.context("could not finish forgetting")));
        Ok(())
    }
}

/// Fails a hook whose flags or variables are wrong. The usual status for that, 2, would block the user's prompt.
pub fn refuse_usage(error: &clap::Error) -> ExitCode {
    let mut words = env::args_os().skip_while(|word| word != "--store").skip(1);
    let named = words.next().or_else(|| env::var_os("ANNALS_STORE")).filter(|folder| !folder.is_empty());
    let cause = error.to_string();
    let cause = cause.lines().next().unwrap_or_default().trim_start_matches("error: ");
    report(App::folder_or_default(named.map(PathBuf::from)), None, Err(anyhow!("{cause}")));
    ExitCode::SUCCESS
}

/// Leaves a run's outcome for `status`.
fn report(store: Result<PathBuf>, event: Option<Event>, outcome: Result<()>) {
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

struct Run {
    hook: Hook,
    app: App,
    event: Event,
    input: Input,
    /// When to leave the rest of a long backlog, as of an old session that is resumed, for the next run.
    capture_until: Instant,
}

impl Run {
    async fn handle(self, memory: Memory) -> Result<()> {
        let sessions = Sessions::new(&memory, self.app.user_id());
        let held = self.input.session_id.as_deref().and_then(|session| sessions.get(session));
        match self.event {
            Event::SessionStart => self.start(&memory, &sessions, held).await,
            Event::UserPromptSubmit => match self.input.prompt.as_ref().filter(|prompt| has_a_subject(&prompt.0)) {
                Some(prompt) => {
                    let wing = self.wing().filter(|_| self.hook.project_only);
                    let query = wing.into_iter().fold(ContextQuery::new(&prompt.0), ContextQuery::wing);
                    self.inject(&memory, query, &sessions, held.unwrap_or_default()).await
                }
                None => Ok(()),
            },
            Event::Stop | Event::PreCompact | Event::SessionEnd => {
                let transcript = self.input.transcript_path.clone().context("the input has no transcript_path")?;
                // A session in which nothing was said has no transcript.
                if self.event == Event::SessionEnd && !transcript.exists() {
                    return Ok(());
                }
                let is_complete = self.capture(&memory, slice::from_ref(&transcript)).await?;
                let hint = "there was no time for all of it; `annals import` reads the rest of";
                ensure!(is_complete || self.event != Event::SessionEnd, "{hint} {}", transcript.display());
                Ok(())
            }
        }
    }

    async fn start(&self, memory: &Memory, sessions: &Sessions, held: Option<Held>) -> Result<()> {
        let held = match (self.input.source.as_deref(), held) {
            (Some("compact"), _) => Held::after_compaction(),
            // A resumed session still has its brief.
            (Some("resume"), Some(_)) => return Ok(()),
            _ => Held::default(),
        };
        sessions.prune();
        let earlier: Vec<_> =
            self.input.transcript_path.iter().flat_map(|path| capture::earlier(path, sessions)).collect();
        self.input.session_id.iter().try_for_each(|session| sessions.put(session, &held))?;
        let captured = self.capture(memory, &earlier).await.map(drop);
        let brief = self.wing().into_iter().fold(ContextQuery::brief(), ContextQuery::wing);
        self.inject(memory, brief, sessions, held).await.and(captured)
    }

    async fn capture(&self, memory: &Memory, transcripts: &[PathBuf]) -> Result<bool> {
        capture::capture(memory, self.app.user_id(), transcripts, self.capture_until).await
    }

    /// Hands the agent what `query` finds and the session does not hold.
    async fn inject(&self, memory: &Memory, query: ContextQuery, sessions: &Sessions, mut held: Held) -> Result<()> {
        if self.hook.budget == 0 {
            return Ok(());
        }
        ensure!(
            memory.is_nearly_indexed().await?,
            "the indexes are too far behind for a hook to wait; the MCP server or `annals rebuild` brings them level"
        );
        let mut query = held.leave_out_of(query.budget(self.hook.budget.into()));
        if let Some(session) = &self.input.session_id {
            query = match held.compacted() {
                Some(time) => query.without_session_since(session, time),
                None => query.without_session(session),
            };
        }
        let context = memory.user(self.app.user_id())?.context(query).await?;
        if !context.text.is_empty() {
            let answer =
                json!({"hookSpecificOutput": {"hookEventName": self.event, "additionalContext": context.text}});
            writeln!(io::stdout(), "{answer}").context("cannot write to stdout")?;
        }
        held.add(&context);
        self.input.session_id.iter().try_for_each(|session| sessions.put(session, &held))
    }

    fn wing(&self) -> Option<String> {
        Some(annals::project_wing(&project_folder().or_else(|| self.input.cwd.clone())?)?.to_owned())
    }
}

/// Whether a prompt is about anything. "Yes" or "go ahead" would only recall other times that it was said.
fn has_a_subject(prompt: &str) -> bool {
    let is_plain = |word: &str| word.trim_matches(['/', '.', ',', '!', '?']).bytes().all(|b| b.is_ascii_alphabetic());
    let is_a_nod = prompt.split_whitespace().nth(2).is_none() && prompt.split_whitespace().all(is_plain);
    !is_a_nod && !prompt.trim_start().starts_with("<task-notification>")
}
