//! Working out what goes with some episodes.

use annals_schemas::name::normal;
use annals_schemas::{Assertion, Origin, Stance, Statement, UserId};
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::survey::Survey;
use crate::error::Result;
use crate::log;
use crate::store::{Burial, IfForgotten, Selection, Store, Write, no_episode};

/// Episodes in one tombstone, which keeps each event small.
const EPISODES_A_TOMBSTONE: usize = 1024;

/// What was forgotten, or would be.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Forgotten {
    /// How many episodes, counting the passages of deleted files that the log still held.
    pub episodes: usize,
    /// How many facts rested on nothing else.
    pub facts: usize,
}

/// What becomes of the facts that rest on forgotten episodes alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Facts {
    Forget,
    KeepWithoutQuotes,
}

/// All that is to go, as the writes that hide it.
#[derive(Default)]
pub(crate) struct Plan {
    writes: Vec<Write>,
    pub forgotten: Forgotten,
}

impl Plan {
    /// Reads the log once, however many users there are.
    pub fn make(store: &Store, selections: &HashMap<UserId, Selection>, facts: Facts) -> Result<Self> {
        let mut plan = Self::default();
        for (user, survey) in log::across_erasures(|| Survey::of(&*store.log.read()?, selections))? {
            plan.include(store, user, &survey, facts)?;
        }
        Ok(plan)
    }

    /// Hides it all, durably and at once. It stays in the files until the next scrub.
    pub fn bury(self, store: &Store) -> Result<Forgotten> {
        store.write(self.writes).map(|_| self.forgotten)
    }

    fn include(&mut self, store: &Store, user: &UserId, survey: &Survey, facts: Facts) -> Result<()> {
        let selection = survey.selection;
        if let Selection::Episodes(ids) = selection
            && let Some(&missing) = ids.iter().find(|id| !survey.selected.contains(id))
        {
            return Err(no_episode(user, missing));
        }

        let (mut going, mut staying, mut kept) = (Vec::new(), Vec::new(), Vec::new());
        for (extraction, is_latest) in survey.extractions() {
            match (survey.selected.contains(&extraction.episode), facts) {
                (true, Facts::KeepWithoutQuotes) if is_latest => kept.extend(&extraction.assertions),
                (true, _) => going.extend(&extraction.assertions),
                (false, _) if is_latest => staying.extend(&extraction.assertions),
                (false, _) => {}
            }
        }
        staying.extend(&kept);
        for (_, statement) in &survey.statements {
            if selection.covers_statement(statement) { &mut going } else { &mut staying }.push(&statement.assertion);
        }
        for assertions in [&mut going, &mut staying] {
            assertions.retain(|assertion| assertion.stance == Stance::Holds);
        }

        // A correction or an alias repeats words of the facts that it concerns, and must not outlive them all.
        let values = only_in(&going, &staying, |it| [value_of(it)]);
        let names = only_in(&going, &staying, |it| [normal(&it.subject), normal(&it.object)]);
        let is_whole_user = *selection == Selection::All;
        let statements = survey.statements.iter().filter(|(_, it)| {
            selection.covers_statement(it) || (it.origin == Origin::Stated && values.contains(&value_of(&it.assertion)))
        });
        let aliases = survey.aliases.iter().filter(|(_, it)| {
            is_whole_user || it.entity.iter().chain([&it.name]).any(|name| names.contains(&normal(name)))
        });
        let events: Vec<_> = statements.map(|&(seq, _)| seq).chain(aliases.map(|&(seq, _)| seq)).collect();

        let timeline = store.timeline(user)?;
        self.forgotten.facts += only_in(&going, &staying, |it| timeline.fact_for(it).map(|fact| fact.id)).len();
        self.forgotten.episodes += survey.selected.len();

        let bury = |episodes, events| Write::Bury(Burial { user: user.clone(), is_whole_user, episodes, events });
        let episodes: Vec<_> = survey.selected.iter().copied().collect();
        self.writes.extend(episodes.chunks(EPISODES_A_TOMBSTONE).map(|chunk| bury(chunk.to_vec(), Vec::new())));
        if !events.is_empty() || (is_whole_user && survey.has_events) {
            self.writes.push(bury(Vec::new(), events));
        }
        self.writes.extend(kept.into_iter().map(|assertion| {
            let (user, assertion) = (user.clone(), Assertion { quote: None, ..assertion.clone() });
            let statement = Statement { user, assertion, origin: Origin::Kept, key: None, source: None };
            Write::Statement(statement, IfForgotten::Write)
        }));
        Ok(())
    }
}

fn value_of(assertion: &Assertion) -> (String, String) {
    (Assertion::predicate_named(&assertion.predicate), normal(&assertion.object))
}

/// What `traits` gives for some of `going`, and for none of `staying`.
fn only_in<T: IntoIterator<Item: Eq + std::hash::Hash>>(
    going: &[&Assertion],
    staying: &[&Assertion],
    traits: impl Fn(&Assertion) -> T,
) -> HashSet<T::Item> {
    let mut only: HashSet<_> = going.iter().flat_map(|it| traits(it)).collect();
    for shared in staying.iter().flat_map(|it| traits(it)) {
        only.remove(&shared);
    }
    only
}
