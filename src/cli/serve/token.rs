//! `annals token`.

use std::io::{self, Write};
use std::num::NonZeroU32;

use annals::{ErrorKind, Grant, Invalid, NewToken, Time};
use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use crate::cli::app::App;
use crate::cli::diagnostics::note;
use crate::cli::output::{FAINT, Inert, STRONG};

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
    Create(Create),
    /// List all tokens, or with --user one user's
    #[command(after_help = "Examples:\n  annals token list --user ana")]
    List,
    /// Make a token useless at once, on a running server too
    #[command(after_help = "Examples:\n  annals token revoke 3f9a1c07b2d4")]
    Revoke {
        /// Its id, as `annals token list` shows it, or the token itself
        id: String,
    },
}

/// Make a token for --user, and print it this once
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  annals token create --user ana --name laptop\n  \
                        annals token create --user ana --read-only --expires-in 30d\n  \
                        annals token create --service --name web")]
struct Create {
    /// What it is for, to tell it from others in the list
    #[arg(long)]
    name: Option<String>,
    /// Make one that acts for any user, and manages their tokens
    #[arg(long)]
    service: bool,
    /// Make one that can change nothing
    #[arg(long)]
    read_only: bool,
    /// When it stops working [default: never]
    #[arg(long, value_name = "TIME")]
    expires: Option<Time>,
    /// The same, from now: 90s, 15m, 12h, 30d or 2w
    #[arg(long, value_name = "SPAN", value_parser = seconds, conflicts_with = "expires")]
    expires_in: Option<NonZeroU32>,
}

/// A new token.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CreatedToken")]
pub struct Created {
    /// The token itself, which cannot be had again.
    pub token: String,
    #[serde(flatten)]
    pub grant: Grant,
}

impl Token {
    pub async fn run(self, app: &App) -> Result<()> {
        let tokens = app.open().await?.tokens();
        match self.action {
            Action::Create(create) => {
                let (token, grant) = tokens.create(create.described(app)?).await?;
                note(format!("this is token {} of {}; it cannot be shown again", grant.id, holder(&grant)));
                let created = Created { token, grant };
                app.print(&created, |out| writeln!(out, "{}", created.token))
            }
            Action::List => {
                let grants = tokens.list(app.globals.user.clone()).await?;
                app.print(&json!({ "tokens": grants }), |out| {
                    if grants.is_empty() {
                        writeln!(out, "No tokens.")?;
                    }
                    grants.iter().try_for_each(|grant| show(out, grant))
                })
            }
            Action::Revoke { id } => match tokens.revoke(id, None).await {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    bail!("{error}; `annals token list` shows their ids")
                }
                revoked => {
                    let grant = revoked?;
                    app.print(&grant, |out| writeln!(out, "Revoked {} of {}.", grant.id, Inert(&holder(&grant))))
                }
            },
        }
    }
}

impl Create {
    fn described(self, app: &App) -> Result<NewToken> {
        let mut new = match (self.service, &app.globals.user) {
            (true, Some(user)) => {
                bail!("a service token acts for any user, not only {user}; leave out --user and ANNALS_USER")
            }
            (true, None) => NewToken::for_service(),
            (false, _) => NewToken::for_user(app.user_id()),
        };
        new.expires = self.expires_in.map(seconds_from_now).transpose()?.or(self.expires);
        (new.name, new.read_only) = (self.name, self.read_only);
        Ok(new)
    }
}

pub fn seconds_from_now(seconds: NonZeroU32) -> Result<Time, Invalid> {
    Time::from_unix_micros(Time::now().unix_micros() + i64::from(seconds.get()) * 1_000_000, 0)
}

fn seconds(span: &str) -> Result<NonZeroU32, &'static str> {
    let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 7 * 86_400)];
    let read = |(unit, seconds)| NonZeroU32::new(span.strip_suffix(unit)?.parse::<u32>().ok()?.checked_mul(seconds)?);
    units.into_iter().find_map(read).ok_or("give a number above 0 and a unit, such as 90s, 15m, 12h, 30d or 2w")
}

fn holder(grant: &Grant) -> String {
    grant.user.as_ref().map_or_else(|| "a service".to_owned(), |user| format!("the user {user}"))
}

fn show(out: &mut dyn Write, grant: &Grant) -> io::Result<()> {
    let Grant { id, user, name, created, expires, read_only, .. } = grant;
    write!(out, "{FAINT}{id}{FAINT:#}  {} UTC  {STRONG}", created.date())?;
    write!(out, "{}{STRONG:#}", Inert(user.as_ref().map_or("any user (service)", |user| user.as_str())))?;
    let verb = if grant.has_expired(Time::now()) { "expired" } else { "expires" };
    let notes = [name.clone(), read_only.then(|| "read-only".to_owned()), expires.map(|time| format!("{verb} {time}"))];
    notes.iter().flatten().try_for_each(|note| write!(out, "  {}", Inert(note)))?;
    writeln!(out)
}
