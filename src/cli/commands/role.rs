use anyhow::{Context, Result};
use serde_json::json;

use crate::cli::app::App;
use crate::cli::output::Inert;

/// Confine a PostgreSQL role to one user's memories, by row-level security, or release it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  annals role confine ana_agent --user ana\n  annals role list\n  \
                        annals role release ana_agent")]
pub struct Role {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Let a role reach the memories of --user, and no others
    #[command(after_help = "Example:\n  annals role confine ana_agent --user ana")]
    Confine {
        /// A role that exists, and logs in under this name
        role: String,
    },
    /// List the confined roles
    #[command(after_help = "Example:\n  annals role list")]
    List,
    /// Take away all of a confined role's rights on the store; the memories stay
    #[command(after_help = "Example:\n  annals role release ana_agent")]
    Release {
        /// Its name
        role: String,
    },
}

impl Role {
    pub async fn run(self, app: &App) -> Result<()> {
        let memory = app.memory().await?;
        match self.action {
            Action::Confine { role } => {
                let user = app.globals.user.clone().context("name the role's user with --user")?;
                let it = memory.confine_role(role, user).await?;
                app.print(&it, |out| writeln!(out, "Confined {} to user {}.", Inert(&it.role), Inert(it.user.as_str())))
            }
            Action::List => {
                let roles = memory.confined_roles().await?;
                app.print(&json!({ "roles": roles }), |out| {
                    if roles.is_empty() {
                        return writeln!(out, "No role is confined.");
                    }
                    roles
                        .iter()
                        .try_for_each(|it| writeln!(out, "{}  user {}", Inert(&it.role), Inert(it.user.as_str())))
                })
            }
            Action::Release { role } => {
                memory.release_role(&role).await?;
                app.print(&json!({ "role": role }), |out| {
                    writeln!(out, "Released {}, which now has no rights on the store.", Inert(&role))
                })
            }
        }
    }
}
