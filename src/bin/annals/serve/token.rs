//! `annals token`.

use annals::limits::{MAX_NAME_BYTES, check_line};
use annals::{Grant, Tokens};
use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::app::App;
use crate::diagnostics::note;
use crate::output::{FAINT, Inert, STRONG};

/// Create, list or revoke the tokens with which clients of `annals serve` act for a user
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  annals token create --user ana --name laptop\n  annals token list\n  \
                        annals token revoke 3f9a1c07b2d4")]
pub struct Token {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token for --user, and print it this once
    #[command(after_help = "Examples:\n  annals token create --user ana --name laptop")]
    Create {
        /// What it is for, to tell it from others in the list
        #[arg(long)]
        name: Option<String>,
    },
    /// List every user's tokens, or with --user one user's
    #[command(after_help = "Examples:\n  annals token list --user ana")]
    List,
    /// Make a token useless at once, on a running server too
    #[command(after_help = "Examples:\n  annals token revoke 3f9a1c07b2d4")]
    Revoke {
        /// Its id, as `annals token list` shows it, or the token itself
        id: String,
    },
}

#[derive(Serialize)]
struct Created<'a> {
    token: &'a str,
    #[serde(flatten)]
    grant: &'a Grant,
}

impl Token {
    pub fn run(self, app: &App) -> Result<()> {
        let tokens = Tokens::of(&app.folder()?);
        match self.action {
            Action::Create { name } => {
                name.iter().try_for_each(|name| check_line("name", name, MAX_NAME_BYTES))?;
                let (token, grant) = tokens.create(app.user_id(), name)?;
                note(format!("this is token {} of the user {}; it cannot be shown again", grant.id, grant.user));
                app.print(&Created { token: &token, grant: &grant }, |out| writeln!(out, "{token}"))
            }
            Action::List => {
                let mut grants = tokens.list()?;
                grants.retain(|grant| app.globals.user.as_ref().is_none_or(|user| *user == grant.user));
                app.print(&json!({ "tokens": grants }), |out| {
                    if grants.is_empty() {
                        writeln!(out, "No tokens.")?;
                    }
                    grants.iter().try_for_each(|Grant { id, user, name, created, .. }| {
                        let [user, name] = [user.as_str(), name.as_deref().unwrap_or_default()].map(Inert);
                        writeln!(out, "{FAINT}{id}{FAINT:#}  {} UTC  {STRONG}{user}{STRONG:#}  {name}", created.date())
                    })
                })
            }
            Action::Revoke { id } => {
                let grant = tokens.revoke(id.trim())?;
                app.print(&grant, |out| {
                    writeln!(out, "Revoked {} of the user {}.", grant.id, Inert(grant.user.as_str()))
                })
            }
        }
    }
}
