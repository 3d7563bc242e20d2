//! Moving what was stated in one wing to another. A statement is never edited, so each is written anew and the old one erased.

use annals_facts::timeline::{AssertionId, id_begun_by};
use annals_schemas::{Assertion, Pin, Reason, Stance, Statement, UserId, name};
use foldhash::{HashMap, HashSet};

use super::survey::{Source, Survey};
use crate::error::Result;
use crate::log::{self, Log, UserView};
use crate::store::{IfForgotten, NewTombstone, Selection, Write};

/// The writes that move a wing's statements, and the pins of its facts.
pub(crate) fn restate_wing(log: &dyn Log, user: &UserId, from: &str, to: &str) -> Result<Vec<Write>> {
    let nothing = Selection::Episodes(Vec::new());
    let survey = log::across_erasures(|| Survey::of(&UserView::of(log.read()?, user)?, user, &nothing))?;
    let (mut grounds, mut pins, mut current) =
        (HashSet::<&AssertionId>::default(), HashMap::default(), HashSet::default());
    for (fact, its) in survey.timeline.facts_with_grounds().filter(|(fact, _)| fact.is_in_wing(from)) {
        grounds.extend(its.support.iter().chain(&its.ending));
        pins.extend(its.support.first().zip(fact.pinned));
        current.extend(fact.ended_by.is_none().then(|| name::normal(&fact.text)));
    }
    let (mut events, mut writes) = (Vec::new(), Vec::new());
    for entry in survey.entries().filter(|it| it.assertion.wing.as_deref().is_some_and(|wing| name::same(wing, from))) {
        let (old, new) = (entry.assertion, moved(entry.assertion, from, to));
        let pin = |&is_pinned| Write::Pin(Pin { user: user.clone(), fact: id_begun_by(user, &new), is_pinned });
        writes.extend(pins.get(&entry.id).map(pin));
        let Source::Statement(statement) = entry.source else { continue };
        events.push(entry.id.0);
        // Written today, a correction would overrule even what was said after it.
        let is_outlived = old.stance != Stance::Holds && current.contains(&name::normal(&old.sentence()));
        if (grounds.contains(&entry.id) || old.stance == Stance::Retracted) && !is_outlived {
            let statement = Statement { assertion: new, key: None, life: 0, ..statement.clone() };
            writes.push(Write::Statement(statement, IfForgotten::Write));
        }
    }
    let tombstone =
        NewTombstone { user: user.clone(), events, reason: Some(Reason::Request), ..NewTombstone::default() };
    writes.extend((!tombstone.events.is_empty()).then_some(Write::Tombstone(tombstone)));
    Ok(writes)
}

/// As it would be read in the new wing, whose name stands for "we".
fn moved(old: &Assertion, from: &str, to: &str) -> Assertion {
    let mut new = Assertion { wing: Some(to.to_owned()), keeps_id: None, keeps_key: None, ..old.clone() };
    if name::same(&old.subject, from) {
        let rest = old
            .text
            .as_ref()
            .and_then(|text| text.strip_prefix(&old.subject))
            .filter(|it| !it.starts_with(char::is_alphanumeric));
        (new.subject, new.text) = (to.to_owned(), rest.map(|rest| format!("{to}{rest}")).or(new.text));
    }
    new
}
