use std::io::{self, Write};

use annals::{Evidence, Explanation, Fact, FactId, FactQuery, Origin, Time};
use anyhow::Result;
use serde_json::json;

use crate::app::App;
use crate::diagnostics::note_unknown_wing;
use crate::output::{self, FAINT, Inert, STRONG};

/// The flags that say which facts count.
#[derive(clap::Args)]
struct Scope {
    /// Only this project's facts
    #[arg(long)]
    wing: Option<String>,
    /// What was true then; a plain date means its end
    #[arg(long, value_name = "TIME", value_parser = Time::parse_inclusive_end)]
    as_of: Option<Time>,
    /// What was believed then, leaving out what was learned later
    #[arg(long, value_name = "TIME", value_parser = Time::parse_inclusive_end)]
    known_at: Option<Time>,
    /// Facts that have ended, too
    #[arg(long)]
    history: bool,
}

impl Scope {
    fn about(&self, entity: Option<String>) -> FactQuery {
        let mut query = FactQuery::default();
        (query.about, query.wing, query.history) = (entity, self.wing.clone(), self.history);
        (query.as_of, query.known_at) = (self.as_of, self.known_at);
        query
    }
}

/// List what is true now, or was then
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  annals facts\n  annals facts --about Teo --as-of 2024-06-01")]
pub struct Facts {
    /// Only facts that name this person, place or thing
    #[arg(long, value_name = "ENTITY")]
    about: Option<String>,
    #[command(flatten)]
    scope: Scope,
}

impl Facts {
    pub async fn run(self, app: &App) -> Result<()> {
        let user = app.user().await?;
        let facts = user.facts(self.scope.about(self.about)).await?;
        if facts.is_empty() {
            note_unknown_wing(&user, self.scope.wing.as_deref()).await?;
        }
        app.print(&json!({ "facts": facts }), |out| list(out, &facts, "No facts."))
    }
}

/// Show an entity's neighbourhood, or the path from one to another
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  annals graph Teo --hops 3\n  annals graph me --to Lyon\n  annals graph --dot | dot -Tsvg > facts.svg"
)]
pub struct Graph {
    /// Where to start [default: the whole graph]
    entity: Option<String>,
    /// How many facts away to go
    #[arg(long, value_name = "N", default_value_t = 2, requires = "entity")]
    hops: usize,
    /// Find a shortest path to this entity
    #[arg(long, value_name = "ENTITY", requires = "entity", conflicts_with = "hops")]
    to: Option<String>,
    /// Write it in Graphviz's DOT language
    #[arg(long)]
    dot: bool,
    #[command(flatten)]
    scope: Scope,
}

impl Graph {
    pub async fn run(self, app: &App) -> Result<()> {
        let user = app.user().await?;
        let (facts, if_none) = match (self.entity, self.to) {
            (Some(from), Some(to)) => match user.path(from, to, self.scope.about(None)).await? {
                Some(path) => (path, "They are one entity."),
                None => (Vec::new(), "No path."),
            },
            (entity, _) => (user.facts(self.scope.about(entity).hops(self.hops)).await?, "No facts."),
        };
        if facts.is_empty() {
            note_unknown_wing(&user, self.scope.wing.as_deref()).await?;
        }
        if self.dot {
            let dot = annals::to_dot(&facts);
            return app.print(&json!({ "facts": facts, "dot": dot }), |out| write!(out, "{}", Inert(&dot)));
        }
        app.print(&json!({ "facts": facts }), |out| list(out, &facts, if_none))
    }
}

/// Show why a fact is believed, and what ended it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals why 5f1c09e2a47b3d88")]
pub struct Why {
    /// The fact's id, as `annals facts` shows it
    id: FactId,
}

impl Why {
    pub async fn run(self, app: &App) -> Result<()> {
        let explanation = app.user().await?.why(self.id).await?;
        app.print(&explanation, |out| explain(out, &explanation))
    }
}

fn explain(out: &mut dyn Write, explanation: &Explanation) -> io::Result<()> {
    let Explanation { fact, replaced, replaced_by, episodes, .. } = explanation;
    let cite = |out: &mut dyn Write, evidence: &Evidence| {
        if let Some(episode) = episodes.iter().find(|episode| Some(episode.id) == evidence.episode) {
            output::heading(out, episode)?;
        }
        evidence.quote.iter().try_for_each(|quote| writeln!(out, "  “{}”", Inert(quote)))?;
        let origin = match &evidence.origin {
            Origin::Extracted { by } => format!("read by {by} with confidence {:.2}", evidence.confidence),
            Origin::Kept => "kept when retention erased its episode".to_owned(),
            Origin::Imported { from } => format!("imported from {from}"),
            _ => "stated by a person".to_owned(),
        };
        writeln!(out, "  {FAINT}{}, recorded {}{FAINT:#}", Inert(&origin), evidence.recorded.date())
    };

    line(out, fact)?;
    writeln!(out, "\nBecause:")?;
    fact.evidence.iter().try_for_each(|evidence| cite(out, evidence))?;
    if !replaced.is_empty() {
        writeln!(out, "\nIt replaced:")?;
        replaced.iter().try_for_each(|fact| line(out, fact))?;
    }
    let Some(ending) = &fact.ended_by else { return Ok(()) };
    match replaced_by {
        Some(successor) => {
            writeln!(out, "\nIts slot takes one value, so it was ended by:").and_then(|()| line(out, successor))?
        }
        None => writeln!(out, "\nIt was said to have ended:")?,
    }
    cite(out, &ending.evidence)
}

fn list(out: &mut dyn Write, facts: &[Fact], if_none: &str) -> io::Result<()> {
    if facts.is_empty() {
        writeln!(out, "{if_none}")?;
    }
    facts.iter().try_for_each(|fact| line(out, fact))
}

/// Writes a fact with its id and dates.
pub fn line(out: &mut dyn Write, fact: &Fact) -> io::Result<()> {
    let until = fact.valid_to.map_or("now".to_owned(), |end| end.date().to_string());
    write!(out, "{FAINT}{}{FAINT:#}  {} to {until:10}  ", fact.id, fact.valid_from.date())?;
    write!(out, "{STRONG}{}{STRONG:#}", Inert(&fact.to_string()))?;
    fact.wing.iter().try_for_each(|wing| write!(out, "  {FAINT}in {}{FAINT:#}", Inert(wing)))?;
    writeln!(out)
}
