use anyhow::Result;

use crate::cli::app::App;
use crate::cli::output::{Inert, count};

/// Move the store to the backends that --backend and --vectors name, reusing its embeddings
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    ANNALS_POSTGRES_URL=postgres://db.example/memory annals migrate --backend postgres --vectors pgvector\n  \
    annals migrate --backend embedded --vectors embedded\n\n\
    The store stays in use until the copy is checked. If it is interrupted, run it again: it resumes.")]
pub struct Migrate {}

impl Migrate {
    pub async fn run(self, app: &App) -> Result<()> {
        let done = app.options().migrate(app.folder()?).await?;
        app.print(&done, |out| {
            writeln!(
                out,
                "The store's backend is {}, and its vector index is {}.",
                done.backend,
                Inert(&done.vectors)
            )?;
            let counts = [(done.events, "event", "copied and compared"), (done.points, "vector", "in the index")];
            let counts = counts.into_iter().chain([(done.embedded as u64, "episode", "embedded for the first time")]);
            for (number, noun, what) in counts.filter(|&(number, ..)| number > 0) {
                writeln!(out, "  {} {what}", count(number, noun))?;
            }
            done.left_behind.iter().try_for_each(|it| writeln!(out, "Left for you to delete: {}.", Inert(it)))
        })
    }
}
