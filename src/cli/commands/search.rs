use std::io::{self, BufRead, Read, Write};

use annals::{Hit, Memory, UserId, UserMemory};
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::cli::app::App;
use crate::cli::diagnostics::{describe, note};
use crate::cli::output::{self, FAINT, Inert, InertJson, count};
use crate::cli::requests::{self, Answer, Piece};

const MATCH: Style = AnsiColor::Yellow.on_default().bold();
const PASSAGE_BYTES: usize = 400;
const MAX_LINE_BYTES: usize = 16 << 20;

/// Find the episodes that best answer a query
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  annals search \"why did we drop Redis last month?\" --wing billing\n  \
                        annals search E0502 --role tool --since 2024-03-01")]
pub struct Search {
    /// Any text; it has no syntax. `annals log` lists by filters alone
    #[arg(required_unless_present = "batch")]
    query: Vec<String>,
    /// Answer each line of stdin, {"query", "user", "limit", "now"}, with a line of JSON
    #[arg(long, conflicts_with = "query")]
    batch: bool,
    #[command(flatten)]
    flags: requests::Search,
}

impl Search {
    pub async fn run(mut self, app: &App) -> Result<()> {
        if self.batch {
            return self.run_batch(app).await;
        }
        let user = app.user().await?;
        self.flags.query = self.query.join(" ");
        let results = user.search(self.flags.query()).await?;
        results.notices.iter().for_each(note);
        app.print(&results, |out| {
            if results.hits.is_empty() {
                writeln!(out, "No hits.")?;
            }
            results.hits.iter().try_for_each(|hit| show(out, &user, hit))
        })
    }

    /// A request that fails is answered with `{"error"}`, so that replies stay in step, and fails the command at the end.
    async fn run_batch(&self, app: &App) -> Result<()> {
        let (memory, mut failures) = (app.memory().await?, 0_usize);
        for number in 1_u64.. {
            let Some(line) = read_line().with_context(|| format!("cannot read line {number} of stdin"))? else { break };
            let (line, _) = encoding_rs::UTF_8.decode_with_bom_removal(&line);
            if line.trim().is_empty() {
                continue;
            }
            let reply = match self.answer(&memory, app.user_id(), &line).await {
                Ok(results) => serde_json::to_string(&results)?,
                Err(error) => {
                    let error = format!("line {number} of stdin: {}", describe(&error));
                    note(&error);
                    failures += 1;
                    json!({ "error": error }).to_string()
                }
            };
            writeln!(io::stdout(), "{}", InertJson(&reply))?;
        }
        ensure!(failures == 0, "{} failed", count(failures, "request"));
        Ok(())
    }

    /// What a line leaves out is as the flags say.
    async fn answer(&self, memory: &Memory, default_user: UserId, line: &str) -> Result<Answer> {
        let request = serde_json::from_str::<requests::Search>(line)?.or(&self.flags);
        Ok(request.answer(memory.user(request.user.as_ref().unwrap_or(&default_user))?.search(request.query()).await?))
    }
}

fn read_line() -> Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    io::stdin().lock().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
    ensure!(line.len() <= MAX_LINE_BYTES, "it is over the limit of {MAX_LINE_BYTES} bytes");
    Ok(Some(line).filter(|line| !line.is_empty()))
}

fn show(out: &mut dyn Write, user: &UserMemory, hit: &Hit) -> io::Result<()> {
    output::heading(out, user, &hit.episode)?;
    highlighted(hit).lines().try_for_each(|line| writeln!(out, "  {line}"))?;
    if !hit.signals.is_empty() {
        let counted = hit.signals.iter().filter(|signal| signal.points().abs() >= 0.005);
        let parts: Vec<_> = counted.map(|it| format!("{} {:+.2}", it.signal, it.points())).collect();
        writeln!(
            out,
            "  {FAINT}relevance {:.2}, score {:.2}: {}{FAINT:#}",
            hit.relevance,
            hit.score,
            parts.join(", ")
        )?;
    }
    writeln!(out)
}

fn highlighted(hit: &Hit) -> String {
    let shown = |Piece { text, is_match }| {
        let style = if is_match { MATCH } else { Style::new() };
        format!("{style}{}{style:#}", Inert(&text))
    };
    Piece::passage(hit, PASSAGE_BYTES).into_iter().map(shown).collect()
}
