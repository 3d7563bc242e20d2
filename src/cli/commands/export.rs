use std::io::{self, Write};

use anyhow::Result;

use crate::cli::app::App;
use crate::cli::output::InertJson;

/// Print a user's episodes, or with --all their whole memory, as JSON lines, which `import` reads
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  annals export --user ana > ana.jsonl\n  annals export --all > memory.jsonl")]
pub struct Export {
    /// Include each episode's vector
    #[arg(long)]
    embeddings: bool,
    /// Facts, corrections, aliases and pins too
    #[arg(long, conflicts_with = "embeddings")]
    all: bool,
}

impl Export {
    pub async fn run(self, app: &App) -> Result<()> {
        let user = app.user().await?;
        if self.all {
            user.export_all(Pipe).await?
        } else if self.embeddings {
            user.export_with_embeddings(Pipe).await?
        } else {
            user.export(Pipe).await?
        };
        Ok(())
    }
}

/// Stdout, which ends the program quietly once a reader such as `head` has all that it wants.
struct Pipe;

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut out = io::stdout().lock();
        let written = bytes.utf8_chunks().try_for_each(|chunk| {
            out.write_all(InertJson(chunk.valid()).to_string().as_bytes()).and_then(|()| out.write_all(chunk.invalid()))
        });
        written.map(|()| bytes.len()).inspect_err(|error| {
            if error.kind() == io::ErrorKind::BrokenPipe {
                std::process::exit(0);
            }
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
