use std::io::{self, Read, Write};

use annals::limits::MAX_TEXT_BYTES;
use annals::{Added, Embedding, Learned, Metadata, NewEpisode, Role, Time};
use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::facts::line;
use crate::cli::app::App;
use crate::cli::diagnostics::note;
use crate::cli::output::count;
use crate::cli::requests::{EndTime, for_agent};

/// Remember one episode
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals add \"We chose Postgres for the job queue.\" --wing billing")]
pub struct Add {
    /// What was said, or `-` to read it from stdin
    text: String,
    /// The source's own id: the same key again applies what is given, and keeps the rest
    #[arg(long)]
    key: Option<String>,
    /// The conversation it belongs to
    #[arg(long)]
    session: Option<String>,
    /// user, assistant, tool, system or document [default: user]
    #[arg(long)]
    role: Option<Role>,
    /// Who said it, where several people talk
    #[arg(long)]
    speaker: Option<String>,
    /// When it was said [default: now]
    #[arg(long)]
    time: Option<Time>,
    /// The project or person it is about
    #[arg(long)]
    wing: Option<String>,
    /// The topic within the wing
    #[arg(long)]
    room: Option<String>,
    /// The agent that it belongs to
    #[arg(long)]
    agent: Option<String>,
    /// The run of that agent, which is its conversation too unless --session names another
    #[arg(long)]
    run: Option<String>,
    /// When to forget it; a plain date means its end
    #[arg(long, value_name = "TIME")]
    expires: Option<EndTime>,
    /// Read it for facts now, and show what it has taught
    #[arg(long)]
    wait: bool,
    /// A JSON object to keep with it
    #[arg(long, value_name = "JSON", value_parser = |json: &str| serde_json::from_str::<Metadata>(json))]
    metadata: Option<Metadata>,
    /// A ready vector, as a JSON array
    #[arg(long, value_name = "JSON", value_parser = |json: &str| serde_json::from_str::<Box<[f32]>>(json))]
    embedding: Option<Box<[f32]>>,
    /// The model that made the vector
    #[arg(long, value_name = "MODEL", requires = "embedding", default_value = annals::DEFAULT_EMBEDDING_MODEL)]
    embedding_model: String,
}

impl Add {
    pub async fn run(self, app: &App) -> Result<()> {
        let mut new = NewEpisode::new(if self.text == "-" { read_stdin()? } else { self.text });
        (new.key, new.session, new.speaker, new.time) = (self.key, self.session, self.speaker, self.time);
        (new.wing, new.room, new.metadata) = (self.wing, self.room, self.metadata.unwrap_or_default());
        (new.role, new.expires) = (self.role, self.expires.map(|end| end.0));
        new.embedding = self.embedding.map(|vector| Embedding::new(self.embedding_model, vector.into())).transpose()?;

        let user = app.user().await?;
        let added = user.add(for_agent(new, self.agent, self.run)?).await?;
        if added.redacted > 0 {
            note(format!("redacted {}", count(added.redacted, "secret")));
        }
        let verb = match (added.duplicate, added.updated) {
            (true, _) => "Already had",
            (_, true) => "Updated",
            _ => "Added",
        };
        let unread = || format!("{} is stored, and was not read for facts", added.id);
        let learned = if self.wait { Some(user.learn([added.id]).await.with_context(unread)?) } else { None };
        app.print(&Outcome { added, learned: learned.as_ref() }, |out| {
            writeln!(out, "{verb} {}", added.id)?;
            learned.iter().try_for_each(|learned| show(out, learned))
        })
    }
}

#[derive(Serialize)]
struct Outcome<'a> {
    #[serde(flatten)]
    added: Added,
    #[serde(skip_serializing_if = "Option::is_none")]
    learned: Option<&'a Learned>,
}

fn show(out: &mut dyn Write, learned: &Learned) -> io::Result<()> {
    if *learned == Learned::default() {
        return writeln!(out, "It holds no fact.");
    }
    for (label, facts) in [("new", &learned.new), ("confirmed", &learned.confirmed), ("ended", &learned.ended)] {
        facts.iter().try_for_each(|fact| write!(out, "{label:11}").and_then(|()| line(out, fact)))?;
    }
    Ok(())
}

fn read_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes).context("cannot read stdin")?;
    ensure!(bytes.len() <= MAX_TEXT_BYTES, "invalid text: it is over the limit of {MAX_TEXT_BYTES} bytes");
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "invalid text: stdin is not UTF-8");
    Ok(text.into_owned())
}
