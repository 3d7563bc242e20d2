use anyhow::Result;

use crate::cli::app::App;
use crate::cli::diagnostics::note;
use crate::cli::requests;

/// Gather what a prompt should be told, or with no query the opening brief
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  annals context \"where should I book dinner?\" --session tuesday --budget 800\n  \
                        annals wake-up --wing billing"
)]
pub struct Context {
    /// The prompt, or any text; it has no syntax
    query: Vec<String>,
    #[command(flatten)]
    flags: requests::Context,
}

impl Context {
    pub async fn run(mut self, app: &App) -> Result<()> {
        self.flags.query = Some(self.query.join(" "));
        let context = app.user().await?.context(self.flags).await?;
        context.notices.iter().for_each(note);
        app.print(&context, |out| {
            // The output may be piped into a prompt, so it holds the block or nothing.
            if context.text.is_empty() {
                note("nothing relevant is remembered, or nothing fits the budget");
                return Ok(());
            }
            writeln!(out, "{}", context.text)
        })
    }
}
