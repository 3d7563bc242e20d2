use annals::{ContextQuery, Time};
use anyhow::Result;

use crate::app::App;
use crate::diagnostics::note;

/// Gather what a prompt should be told, or with no query the opening brief
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  annals context \"where should I book dinner?\" --session tuesday --budget 800\n  \
                        annals wake-up --wing billing"
)]
pub struct Context {
    /// The prompt, or any text; it has no syntax
    query: Vec<String>,
    /// Add this conversation's latest turns
    #[arg(long)]
    session: Option<String>,
    /// The most tokens
    #[arg(long, default_value_t = ContextQuery::DEFAULT_BUDGET, value_name = "TOKENS")]
    budget: usize,
    /// Only this project or person
    #[arg(long)]
    wing: Option<String>,
    /// Recall nothing from this conversation
    #[arg(long, value_name = "SESSION")]
    without_session: Option<String>,
    /// When the query is asked: it anchors "last week", and never filters [default: now]
    #[arg(long, value_name = "TIME")]
    now: Option<Time>,
}

impl Context {
    pub async fn run(self, app: &App) -> Result<()> {
        let mut query = ContextQuery::new(self.query.join(" ")).budget(self.budget);
        query = self.session.into_iter().fold(query, ContextQuery::session);
        query = self.wing.into_iter().fold(query, ContextQuery::wing);
        query = self.without_session.into_iter().fold(query, ContextQuery::without_session);
        query = self.now.into_iter().fold(query, ContextQuery::now);
        let context = app.user().await?.context(query).await?;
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
