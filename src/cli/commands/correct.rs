use annals::{Correction, FactKind, Id, NewFact, Time};
use anyhow::Result;
use serde_json::json;

use super::facts::line;
use crate::cli::app::App;
use crate::cli::output::Inert;

/// State, confirm, correct, end, retract or pin a fact; your word outranks a model's
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  annals fact add me lives_in Lisbon --time 2024-06-01\n  annals fact retract 5f1c09e2a47b3d88"
)]
pub struct Fact {
    #[command(subcommand)]
    action: FactAction,
}

#[derive(clap::Subcommand)]
enum FactAction {
    /// State a fact
    #[command(
        after_help = "Examples:\n  annals fact add me lives_in Lisbon --time 2024-06-01\n  annals fact add shop uses Axum --wing shop"
    )]
    Add(Add),
    /// State a fact in a sentence of your own
    #[command(after_help = "Example:\n  annals fact say \"Answer without emojis\" --kind instruction")]
    Say {
        /// One sentence that stands alone
        text: String,
        /// state, event, plan, instruction or decision
        #[arg(long, default_value = "state")]
        kind: FactKind,
        /// Who or what it is about
        #[arg(long, value_name = "ENTITY", default_value = "me")]
        about: String,
        /// Since when it holds [default: now]
        #[arg(long)]
        time: Option<Time>,
        /// The project that it belongs to
        #[arg(long)]
        wing: Option<String>,
    },
    /// Give a fact its right value, all at once
    #[command(after_help = "Example:\n  annals fact correct 5f1c09e2a47b3d88 Denver --time 2025-02-01")]
    Correct {
        /// The fact's id, as `annals facts` or a context shows it
        id: Id,
        /// An attribute's new object, or any other kind's new sentence
        value: String,
        /// Since when that holds [default: now, or with --never-true as long as the old value]
        #[arg(long)]
        time: Option<Time>,
        /// The old value was a mistake, and leaves the history
        #[arg(long)]
        never_true: bool,
    },
    /// Say that a fact is right, after which a project's rule is in each of its briefs
    #[command(after_help = "Example:\n  annals fact confirm a47b3d88")]
    Confirm {
        /// The fact's id, as `annals facts` or a context shows it
        id: Id,
    },
    /// Say that a fact no longer holds
    #[command(after_help = "Example:\n  annals fact end 5f1c09e2a47b3d88 --time 2025-02-01")]
    End {
        /// The fact's id, as `annals facts` or a context shows it
        id: Id,
        /// When it stopped holding [default: now]
        #[arg(long)]
        time: Option<Time>,
    },
    /// Say that a fact was never true, which reopens what it had replaced
    #[command(after_help = "Example:\n  annals fact retract 5f1c09e2a47b3d88")]
    Retract {
        /// The fact's id, as `annals facts` or a context shows it
        id: Id,
    },
    /// Put a fact in the standing part of every context
    #[command(after_help = "Example:\n  annals fact pin a47b3d88")]
    Pin {
        /// The fact's id, as `annals facts` or a context shows it
        id: Id,
    },
    /// Keep a fact out of the standing part, so that it is recalled only when it is relevant
    #[command(after_help = "Example:\n  annals fact unpin a47b3d88")]
    Unpin {
        /// The fact's id, as `annals facts` or a context shows it
        id: Id,
    },
}

#[derive(clap::Args)]
struct Add {
    /// Who or what it is about; `me` is the user
    subject: String,
    /// The relation, such as lives_in
    predicate: String,
    /// The value
    object: String,
    /// Since when it holds [default: now]
    #[arg(long)]
    time: Option<Time>,
    /// What narrows its slot, such as `database` for `uses`
    #[arg(long)]
    qualifier: Option<String>,
    /// The project that it belongs to
    #[arg(long)]
    wing: Option<String>,
    /// End the slot's other values, whatever the vocabulary says
    #[arg(long, conflicts_with = "also")]
    replace: bool,
    /// Keep the slot's other values, whatever the vocabulary says
    #[arg(long)]
    also: bool,
}

impl From<Add> for NewFact {
    fn from(add: Add) -> Self {
        let mut new = Self::new(add.subject, add.predicate, add.object);
        (new.time, new.qualifier, new.wing) = (add.time, add.qualifier, add.wing);
        new.replaces = (add.replace || add.also).then_some(add.replace);
        new
    }
}

impl Fact {
    pub async fn run(self, app: &App) -> Result<()> {
        let user = app.user().await?;
        let (verb, fact) = match self.action {
            FactAction::Add(add) => ("Stated", user.add_fact(add.into()).await?),
            FactAction::Say { text, kind, about, time, wing } => {
                let mut new = NewFact::sentence(kind, about, text);
                (new.time, new.wing) = (time, wing);
                ("Stated", user.add_fact(new).await?)
            }
            FactAction::Correct { id, value, time, never_true } => {
                let mut correction = Correction::new(value);
                (correction.time, correction.never_true) = (time, never_true);
                ("Stated", user.correct_fact(user.fact_id(id).await?, correction).await?)
            }
            FactAction::Confirm { id } => ("Confirmed", user.confirm_fact(user.fact_id(id).await?).await?),
            FactAction::End { id, time } => ("Ended", user.end_fact(user.fact_id(id).await?, time).await?),
            FactAction::Retract { id } => ("Retracted", user.retract_fact(user.fact_id(id).await?).await?),
            FactAction::Pin { id } => ("Pinned", user.pin_fact(user.fact_id(id).await?, true).await?),
            FactAction::Unpin { id } => ("Unpinned", user.pin_fact(user.fact_id(id).await?, false).await?),
        };
        app.print(&fact, |out| write!(out, "{verb} ").and_then(|()| line(out, &fact)))
    }
}

/// List, add or remove other names for entities
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  annals alias add NYC \"New York\"\n  annals alias remove NYC")]
pub struct Alias {
    #[command(subcommand)]
    action: Option<AliasAction>,
}

#[derive(clap::Subcommand)]
enum AliasAction {
    /// List the aliases, which is the default
    #[command(after_help = "Example:\n  annals alias list --user ana")]
    List,
    /// Make a name stand for an entity, in every fact
    #[command(after_help = "Example:\n  annals alias add NYC \"New York\"")]
    Add {
        /// The other name
        name: String,
        /// The entity that it stands for
        entity: String,
    },
    /// Make a name an entity of its own again
    #[command(after_help = "Example:\n  annals alias remove NYC")]
    Remove {
        /// The other name
        name: String,
    },
}

impl Alias {
    pub async fn run(self, app: &App) -> Result<()> {
        let user = app.user().await?;
        match self.action {
            Some(AliasAction::Add { name, entity }) => user.add_alias(name, entity).await?,
            Some(AliasAction::Remove { name }) => user.remove_alias(name).await?,
            Some(AliasAction::List) | None => {}
        }
        let aliases = user.aliases().await?;
        app.print(&json!({ "aliases": aliases }), |out| {
            if aliases.is_empty() {
                writeln!(out, "No aliases.")?;
            }
            aliases.iter().try_for_each(|(name, entity)| writeln!(out, "{} stands for {}", Inert(name), Inert(entity)))
        })
    }
}
