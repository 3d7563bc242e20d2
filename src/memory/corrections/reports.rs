//! What an agent records, which counts as the user's word only once a turn of theirs bears it out.
//!
//! The turn may be captured before the report or after it. So a report looks at the turns before it, and consolidation
//! looks at the reports that wait.

use annals_facts::{citation, cited};
use annals_schemas::name::normal;
use annals_schemas::{Assertion, Episode, Evidence, Fact, FactId, Origin, Role, Seq, Stance, Statement, UserId};

use super::{as_stated, assertion, state};
use crate::digest::Digest;
use crate::error::Result;
use crate::memory::UserMemory;
use crate::memory::facts::{citations, no_such_fact};
use crate::memory::new_fact::NewFact;
use crate::store::{IfForgotten, Store, Write};

/// The user's words are looked for in this many of their latest turns, of the day before a report.
const LATEST_TURNS: usize = 200;
const MICROS_A_DAY: u64 = 86_400_000_000;

impl UserMemory {
    /// Records a fact on an agent's word, such as a rule that it was just given, and gives it as it then stands.
    ///
    /// `words` are the user's, as the agent quotes them. They are not stored. If the user said them in the fact's wing
    /// within a day of this call, the fact counts as stated, and [`why`](Self::why) shows them from that turn. A turn
    /// that is added later is looked at when it is consolidated. The fact ends the one that it `reverses`.
    pub async fn report_fact(&self, new: NewFact, words: Option<String>, reverses: Option<FactId>) -> Result<Fact> {
        self.blocking(move |store, user| {
            let timeline = store.indexes.timeline(user)?;
            let mut assertion = assertion(store, &timeline, new)?;
            if let Some(id) = reverses {
                timeline.fact(id).ok_or_else(|| no_such_fact(user, id))?;
                assertion.links = timeline.links_replacing(id).collect();
            }
            drop(timeline);
            let origin = Origin::Reported { citing: words.as_deref().and_then(citation) };
            let report = Statement::new(user.clone(), assertion.clone(), origin);
            store.writer.write(vec![Write::Statement(report, IfForgotten::Write)])?;
            bear_out(store, user, latest_turns(store, user, assertion.wing.as_deref())?)?;
            as_stated(store, user, &assertion)
        })
        .await
    }
}

fn latest_turns(store: &Store, user: &UserId, wing: Option<&str>) -> Result<Vec<Seq>> {
    let indexes = store.indexes.of(user);
    let (catalog, wing) = (indexes.catalog()?, wing.map_or(Digest::NONE, Digest::of_name));
    let turns = catalog.live_rows().rev().filter(|row| row.role == Role::User && row.wing == wing);
    Ok(turns.take(LATEST_TURNS).map(|row| row.seq).collect())
}

/// States each reported fact whose words are in one of these revisions. The statement goes when that turn is forgotten.
pub(in crate::memory) fn bear_out(store: &Store, user: &UserId, turns: Vec<Seq>) -> Result<()> {
    let timeline = store.indexes.timeline(user)?;
    let waits = |fact: &&Fact| fact.ended_by.is_none() && fact.evidence.iter().all(|it| it.origin != Origin::Stated);
    let waiting: Vec<_> = timeline.facts().filter(waits).flat_map(|it| citations(it).map(move |c| (it, c))).collect();
    if waiting.is_empty() {
        return Ok(());
    }
    let turns = store.indexes.episodes(user, turns)?;
    let statement = |(fact, (report, citation)): (&Fact, (&Evidence, &str))| {
        let (_, turn) =
            turns.iter().find(|(_, it)| may_bear_out(it, fact, report) && cited(citation, &it.text).is_some())?;
        Some(Assertion { draws_on: vec![turn.id], ..fact.assertion(Stance::Holds, report.said) })
    };
    let statements: Vec<_> = waiting.into_iter().filter_map(statement).collect();
    if statements.is_empty() { Ok(()) } else { state(store, user, statements) }
}

/// What an agent itself saved as the user's words proves nothing.
fn may_bear_out(turn: &Episode, fact: &Fact, report: &Evidence) -> bool {
    turn.role == Role::User
        && turn.metadata.get("source").is_none_or(|source| source != "mcp")
        && turn.wing.as_deref().map(normal) == fact.wing.as_deref().map(normal)
        && turn.time.unix_micros().abs_diff(report.recorded.unix_micros()) <= MICROS_A_DAY
}
