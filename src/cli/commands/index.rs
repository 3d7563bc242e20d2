use anyhow::Result;
use serde_json::json;

use crate::cli::app::App;
use crate::cli::diagnostics::note_confined;
use crate::cli::output::count;

/// Build every projection anew from the log, reusing stored embeddings
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals rebuild")]
pub struct Rebuild {}

impl Rebuild {
    pub async fn run(self, app: &App) -> Result<()> {
        let memory = app.memory().await?;
        note_confined(&memory);
        let embedded = memory.rebuild().await?;
        app.print(&json!({ "embedded": embedded }), |out| {
            writeln!(out, "Rebuilt every projection, and embedded {}.", count(embedded, "episode"))
        })
    }
}

/// Change the store to another embedding model, while searches go on
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals reembed sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")]
pub struct Reembed {
    /// A BERT-family model's Hugging Face id or folder, or `remote:NAME` for one at embedding_url
    model: String,
}

impl Reembed {
    pub async fn run(self, app: &App) -> Result<()> {
        // Other processes must find a folder too, wherever they run.
        let folder = dunce::canonicalize(&self.model).ok().and_then(|path| path.into_os_string().into_string().ok());
        let model = folder.unwrap_or(self.model);
        let embedded = app.memory().await?.reembed(&model).await?;
        app.print(&json!({ "embedding_model": model, "embedded": embedded }), |out| {
            writeln!(out, "Embedded {} with {model}, which the store now uses.", count(embedded, "episode"))
        })
    }
}
