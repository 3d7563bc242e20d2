use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::cli::app::App;
use crate::cli::output::{FAINT, STRONG};

/// Invented for the demo.
const CONVERSATION: &str = include_str!("conversation.jsonl");

/// What each step shows, and the command that shows it. Paths are in the scratch folder.
const STORY: &[(&str, &[&str])] = &[
    ("Import a year of conversation. The first run downloads a 90 MB embedding model.", &["import", "./chat.jsonl"]),
    ("Search by meaning,", &["search", "what did you suggest for dinner?", "--limit", "2"]),
    ("or by an exact token.", &["search", "53300", "--limit", "2"]),
    ("A local model reads it for facts. The first run downloads 1 GB.", &["consolidate"]),
    ("The move to Chicago ended New York, and the daydream about Tokyo is no fact.", &["facts"]),
    ("Nothing is lost when a fact ends.", &["facts", "--as-of", "2024-06-01"]),
    ("This is what an agent would put in its prompt.", &["context", "Where do I live?"]),
    ("Another user sees none of it.", &["facts", "--user", "ben"]),
    ("Every index is disposable, and comes back from the log.", &["rebuild"]),
    ("Take the store along as Parquet,", &["snapshot", "./backup"]),
    ("restore it elsewhere,", &["restore", "./backup", "--store", "./copy"]),
    ("and it believes the same.", &["facts", "--history", "--store", "./copy"]),
    ("Forget the move, from every file of the store,", &["forget", "--session", "move", "--yes"]),
    ("and what it had ended holds again.", &["facts"]),
    ("The log, and all that is derived from it, check out.", &["verify"]),
];

/// See the whole story on a bundled conversation, in a scratch store
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals demo")]
pub struct Demo {}

impl Demo {
    /// `run_line` runs one command line, with global flags of its own.
    pub async fn run(self, app: &App, run_line: impl AsyncFn(Vec<PathBuf>, App) -> Result<()>) -> Result<()> {
        let scratch =
            tempfile::Builder::new().prefix("annals-demo-").tempdir().context("cannot make a scratch folder")?;
        fs::write(scratch.path().join("chat.jsonl"), CONVERSATION)?;
        let mut narrator: Box<dyn Write> =
            if app.globals.json { Box::new(anstream::stderr()) } else { Box::new(anstream::stdout()) };
        for (caption, words) in STORY {
            writeln!(narrator, "{FAINT}# {caption}{FAINT:#}\n{STRONG}$ annals {}{STRONG:#}", as_typed(words))?;
            let arguments =
                words.iter().map(|word| word.strip_prefix("./").map_or(word.into(), |name| scratch.path().join(name)));
            run_line(arguments.collect(), confined(app, scratch.path(), words)).await?;
            writeln!(narrator)?;
        }
        writeln!(narrator, "The scratch store is deleted now. Start your own with `annals add` or `annals import`.")?;
        Ok(scratch.close()?)
    }
}

/// The program as one step sees it: in the scratch folder, whatever store, backends and user the environment names.
fn confined(app: &App, scratch: &Path, words: &[&str]) -> App {
    let value_of = |flag| words.iter().skip_while(|&&word| word != flag).nth(1);
    let mut globals = app.globals.clone();
    globals.store = Some(scratch.join(value_of("--store").map_or("store", |name| name.trim_start_matches("./"))));
    globals.user = value_of("--user").and_then(|name| name.parse().ok());
    (globals.backend, globals.vectors) = (Some("embedded".into()), Some("embedded".into()));
    App::new(globals)
}

fn as_typed(words: &[&str]) -> String {
    let quoted = words.iter().map(|word| if word.contains(' ') { format!("\"{word}\"") } else { (*word).to_owned() });
    quoted.collect::<Vec<_>>().join(" ")
}
