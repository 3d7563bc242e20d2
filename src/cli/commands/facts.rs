use std::io::{self, Write};

use annals::{Evidence, Explanation, Fact, FactQuery, Id, Origin, UserMemory};
use anyhow::Result;
use serde_json::json;

use crate::cli::app::App;
use crate::cli::diagnostics::note_unknown_wing;
use crate::cli::output::{self, FAINT, Inert, STRONG};
use crate::cli::requests::{self, FactList};

/// List what is true now, or was then
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  annals facts\n  annals facts --about Teo --as-of 2024-06-01")]
pub struct Facts {
    #[command(flatten)]
    flags: requests::Facts,
}

impl Facts {
    pub async fn run(self, app: &App) -> Result<()> {
        let (user, wing) = (app.user().await?, self.flags.scope.wing.clone());
        let found = self.flags.find(&user).await?;
        if found.facts.is_empty() {
            note_unknown_wing(&user, wing.as_deref()).await?;
        }
        app.print(&found, |out| list(out, &found.facts, "No facts."))
    }
}

/// Show an entity's neighbourhood, or the path from one to another
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  annals graph Teo --hops 3\n  annals graph me --to Lyon\n  annals graph --dot | dot -Tsvg > facts.svg"
)]
pub struct Graph {
    #[command(flatten)]
    flags: requests::Graph,
    /// Write it in Graphviz's DOT language
    #[arg(long)]
    dot: bool,
}

impl Graph {
    pub async fn run(self, app: &App) -> Result<()> {
        let (user, wing, is_path) = (app.user().await?, self.flags.scope.wing.clone(), self.flags.to.is_some());
        let (facts, if_none) = match self.flags.find(&user).await? {
            Some(facts) => (facts, if is_path { "They are one entity." } else { "No facts." }),
            None => (Vec::new(), "No path."),
        };
        if facts.is_empty() {
            note_unknown_wing(&user, wing.as_deref()).await?;
        }
        if self.dot {
            let dot = annals::to_dot(&facts);
            return app.print(&json!({ "facts": facts, "dot": dot }), |out| write!(out, "{}", Inert(&dot)));
        }
        let found = FactList { facts };
        app.print(&found, |out| list(out, &found.facts, if_none))
    }
}

/// Show why a fact is believed, and what ended it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals why 5f1c09e2a47b3d88")]
pub struct Why {
    /// The fact's id, as `annals facts` or a context shows it. For an episode's, the episode and its facts
    id: Id,
}

impl Why {
    pub async fn run(self, app: &App) -> Result<()> {
        let user = app.user().await?;
        let id = user.resolve(self.id).await?;
        if let Id::Episode(id) = id {
            let (episode, facts) =
                (user.episode(id).await?, user.facts(FactQuery::default().read_in(id).history()).await?);
            return app.print(&json!({ "episodes": [episode], "facts": facts }), |out| {
                output::episode(out, &user, &episode).and_then(|()| list(out, &facts, "No fact was read in it."))
            });
        }
        let explanation = user.why(user.fact_id(id).await?).await?;
        app.print(&explanation, |out| explain(out, &user, &explanation))
    }
}

fn explain(out: &mut dyn Write, user: &UserMemory, explanation: &Explanation) -> io::Result<()> {
    let Explanation { fact, replaced, replaced_by, episodes, .. } = explanation;
    let cite = |out: &mut dyn Write, evidence: &Evidence| {
        if let Some(episode) = episodes.iter().find(|episode| Some(episode.id) == evidence.episode) {
            output::heading(out, user, episode)?;
        }
        evidence.draws_on.iter().try_for_each(|id| writeln!(out, "  {FAINT}read together with {id}{FAINT:#}"))?;
        evidence.quote.iter().try_for_each(|quote| writeln!(out, "  “{}”", Inert(quote)))?;
        let origin = match &evidence.origin {
            Origin::Extracted { by } => format!("read by {by} with confidence {:.2}", evidence.confidence),
            Origin::Kept => "kept when retention erased its episode".to_owned(),
            Origin::Imported { from } => format!("imported from {from}"),
            Origin::Reported { .. } => "an agent's word".to_owned(),
            _ => format!("stated by {}", evidence.member.as_deref().unwrap_or("a person")),
        };
        writeln!(out, "  {FAINT}{}, recorded {}{FAINT:#}", Inert(&origin), user.local_time(evidence.recorded).date())
    };

    line(out, fact)?;
    writeln!(out, "\nBecause:")?;
    fact.evidence.iter().try_for_each(|evidence| cite(out, evidence))?;
    if !replaced.is_empty() {
        writeln!(out, "\nIt replaced:")?;
        replaced.iter().try_for_each(|fact| line(out, fact))?;
    }
    let Some(ending) = &fact.ended_by else {
        return fact.valid_to.map_or(Ok(()), |end| {
            writeln!(out, "\nIt is a plan, and lapses on {} when its date has passed.", end.date())
        });
    };
    let is_of_its_slot = |it: &Fact| fact.kind.is_attribute() && it.kind.is_attribute();
    let reason = match replaced_by {
        Some(_) if ending.evidence.origin == Origin::Stated => "A person gave another value, so it was ended by",
        Some(successor) if is_of_its_slot(successor) => "Its slot takes one value, so it was ended by",
        Some(_) => "A later claim on the same matter put it out of date",
        None => "It was said to have ended",
    };
    writeln!(out, "\n{reason}:")?;
    replaced_by.iter().try_for_each(|successor| line(out, successor))?;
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
    if !fact.kind.is_attribute() {
        write!(out, "  {FAINT}{}{FAINT:#}", fact.kind)?;
    }
    fact.pinned
        .iter()
        .try_for_each(|&it| write!(out, "  {FAINT}{}{FAINT:#}", if it { "pinned" } else { "unpinned" }))?;
    fact.member().iter().try_for_each(|member| write!(out, "  {FAINT}from {}{FAINT:#}", Inert(member)))?;
    fact.wing.iter().try_for_each(|wing| write!(out, "  {FAINT}in {}{FAINT:#}", Inert(wing)))?;
    writeln!(out)
}
