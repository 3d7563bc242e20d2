use annals::PseudonymKind;
use anyhow::Result;
use serde_json::json;

use super::forget::confirm;
use crate::cli::app::App;

/// Look up a pseudonym, or make or destroy the key that pseudonyms are made with
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  annals pseudonyms of \"Priya Nair\"\n  annals pseudonyms destroy-key")]
pub struct Pseudonyms {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print what stands for a name or a detail in the facts of --user
    #[command(
        after_help = "Examples:\n  annals pseudonyms of \"Priya Nair\"\n  annals pseudonyms of billing --kind wing"
    )]
    Of {
        /// As it was written, though letter case and spacing do not matter
        value: String,
        /// person, address, email, link, number, id, user or wing [default: by its shape]
        #[arg(long)]
        kind: Option<PseudonymKind>,
    },
    /// Make the key, as a store needs after destroy-key, with pseudonyms.key_file, or in PostgreSQL
    #[command(after_help = "Example:\n  annals pseudonyms new-key")]
    NewKey,
    /// Delete the key, so that no name can be matched to its pseudonyms any more
    #[command(after_help = "Example:\n  annals pseudonyms destroy-key --yes")]
    DestroyKey {
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

impl Pseudonyms {
    pub async fn run(self, app: &App) -> Result<()> {
        match self.action {
            Action::Of { value, kind } => {
                let pseudonym = app.user().await?.pseudonym(value, kind).await?;
                app.print(&json!({ "pseudonym": pseudonym }), |out| writeln!(out, "{pseudonym}"))
            }
            Action::NewKey => {
                let file = app.memory().await?.create_pseudonym_key().await?.display().to_string();
                app.print(&json!({ "key_file": file }), |out| writeln!(out, "Wrote a new key to {file}."))
            }
            Action::DestroyKey { yes } => {
                if !yes {
                    confirm("the key of every user's pseudonyms")?;
                }
                let file = app.memory().await?.destroy_pseudonym_key().await?.display().to_string();
                app.print(&json!({ "key_file": file }), |out| {
                    writeln!(out, "Deleted {file}. Destroy any copy of it too, on other hosts and in backups.")?;
                    writeln!(out, "If retention is to go on keeping facts, run `annals pseudonyms new-key`.")
                })
            }
        }
    }
}
