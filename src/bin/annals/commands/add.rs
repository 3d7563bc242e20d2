use std::io::{self, Read};

use annals::limits::MAX_TEXT_BYTES;
use annals::{Embedding, Metadata, NewEpisode, Role, Time};
use anyhow::{Context, Result, ensure};

use crate::app::App;
use crate::diagnostics::note;
use crate::output::count;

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
        new.role = self.role;
        new.embedding = self.embedding.map(|vector| Embedding::new(self.embedding_model, vector.into())).transpose()?;

        let added = app.user().await?.add(new).await?;
        if added.redacted > 0 {
            note(format!("redacted {}", count(added.redacted, "secret")));
        }
        let verb = match (added.duplicate, added.updated) {
            (true, _) => "Already had",
            (_, true) => "Updated",
            _ => "Added",
        };
        app.print(&added, |out| writeln!(out, "{verb} {}", added.id))
    }
}

fn read_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes).context("cannot read stdin")?;
    ensure!(bytes.len() <= MAX_TEXT_BYTES, "invalid text: it is over the limit of {MAX_TEXT_BYTES} bytes");
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "invalid text: stdin is not UTF-8");
    Ok(text.into_owned())
}
