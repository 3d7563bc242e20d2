use std::io::{self, BufRead, Read, Write};

use annals::{Hit, Memory, Mode, Query, Results, Role, Time, UserId};
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;

use crate::app::{App, key_value};
use crate::diagnostics::note;
use crate::output::{self, FAINT, Inert, InertJson, count};

const MATCH: Style = AnsiColor::Yellow.on_default().bold();
const PASSAGE_BYTES: usize = 400;
const MAX_LINE_BYTES: usize = 16 << 20;

/// Find the episodes that best answer a query
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  annals search \"why did we drop Redis last month?\" --wing billing\n  \
                        annals search E0502 --role tool --since 2024-03-01")]
pub struct Search {
    /// Any text; it has no syntax
    #[arg(required_unless_present = "batch")]
    query: Vec<String>,
    /// Answer each line of stdin, {"query", "user", "limit", "now"}, with a line of JSON
    #[arg(long, conflicts_with = "query")]
    batch: bool,
    /// How many hits
    #[arg(long, default_value_t = Query::DEFAULT_LIMIT, value_name = "N")]
    limit: usize,
    /// hybrid, keyword or vector
    #[arg(long, default_value_t)]
    mode: Mode,
    /// Have a cross-encoder read the best hits again
    #[arg(long)]
    rerank: bool,
    /// Show the signals behind each score
    #[arg(long)]
    explain: bool,
    /// When the query is asked: it anchors "last week", and never filters [default: now]
    #[arg(long, value_name = "TIME")]
    now: Option<Time>,
    #[command(flatten)]
    filters: Filters,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
struct Filters {
    /// Only this project or person
    #[arg(long)]
    wing: Option<String>,
    /// Only this topic
    #[arg(long)]
    room: Option<String>,
    /// Only this conversation
    #[arg(long)]
    session: Option<String>,
    /// Only these roles: user, assistant, tool, system, document
    #[arg(long, value_delimiter = ',')]
    role: Vec<Role>,
    /// Only episodes with this metadata; may be repeated
    #[arg(long = "where", value_name = "KEY=VALUE", value_parser = key_value)]
    metadata: Vec<(String, String)>,
    /// Only what was said from this time on
    #[arg(long, value_name = "TIME")]
    since: Option<Time>,
    /// Only what was said up to this time, or to the end of this day
    #[arg(long, value_name = "TIME", value_parser = Time::parse_inclusive_end)]
    until: Option<Time>,
}

/// One line of a batch. What it leaves out is as the flags say.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    query: String,
    user: Option<UserId>,
    limit: Option<usize>,
    now: Option<Time>,
}

impl Search {
    pub async fn run(self, app: &App) -> Result<()> {
        if self.batch {
            return self.run_batch(app).await;
        }
        let results = app.user().await?.search(self.query(self.query.join(" "))).await?;
        results.notices.iter().for_each(note);
        app.print(&results, |out| {
            if results.hits.is_empty() {
                writeln!(out, "No hits.")?;
            }
            results.hits.iter().try_for_each(|hit| show(out, hit))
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
                    let error = format!("line {number} of stdin: {error:#}");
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

    async fn answer(&self, memory: &Memory, default_user: UserId, line: &str) -> Result<Results> {
        let Request { query, user, limit, now } = serde_json::from_str(line)?;
        let query = now.into_iter().fold(self.query(query).limit(limit.unwrap_or(self.limit)), Query::now);
        Ok(memory.user(user.unwrap_or(default_user))?.search(query).await?)
    }

    fn query(&self, text: String) -> Query {
        let Filters { wing, room, session, role, metadata, since, until } = &self.filters;
        let mut query = Query::new(text).limit(self.limit).mode(self.mode).rerank(self.rerank).explain(self.explain);
        query = self.now.into_iter().fold(query, Query::now);
        query = wing.iter().fold(query, Query::wing);
        query = room.iter().fold(query, Query::room);
        query = session.iter().fold(query, Query::session);
        query = role.iter().copied().fold(query, Query::role);
        query = since.iter().copied().fold(query, Query::since);
        query = until.iter().copied().fold(query, Query::until);
        metadata.iter().fold(query, |query, (key, value)| query.metadata(key, value))
    }
}

fn read_line() -> Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    io::stdin().lock().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
    ensure!(line.len() <= MAX_LINE_BYTES, "it is over the limit of {MAX_LINE_BYTES} bytes");
    Ok(Some(line).filter(|line| !line.is_empty()))
}

fn show(out: &mut dyn Write, hit: &Hit) -> io::Result<()> {
    output::heading(out, &hit.episode)?;
    highlighted(hit).lines().try_for_each(|line| writeln!(out, "  {line}"))?;
    if !hit.signals.is_empty() {
        let counted = hit.signals.iter().filter(|signal| signal.points().abs() >= 0.005);
        let parts: Vec<_> = counted.map(|it| format!("{} {:+.2}", it.signal, it.points())).collect();
        writeln!(out, "  {FAINT}score {:.2}: {}{FAINT:#}", hit.score, parts.join(", "))?;
    }
    writeln!(out)
}

fn highlighted(hit: &Hit) -> String {
    let passage = hit.passage(PASSAGE_BYTES);
    let ellipsis = |is_cut| if is_cut { "…" } else { "" };
    let (mut shown, mut at) = (ellipsis(passage.is_cut_before).to_owned(), 0);
    for span in passage.highlights {
        let (before, matched) = (&passage.text[at..span.start], &passage.text[span.clone()]);
        shown += &format!("{}{MATCH}{}{MATCH:#}", Inert(before), Inert(matched));
        at = span.end;
    }
    format!("{shown}{}{}", Inert(&passage.text[at..]), ellipsis(passage.is_cut_after))
}
