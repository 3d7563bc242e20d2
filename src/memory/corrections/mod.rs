//! What a person says of facts outright, which outranks any model.

pub(super) mod reports;

use annals_facts::Vocabulary;
use annals_schemas::limits::MAX_NAME_BYTES;
use annals_schemas::{Assertion, Fact, FactId, Origin, Pin, Stance, Statement, Time, UserId};

use super::UserMemory;
use super::facts::{entity, no_such_fact};
use super::new_fact::{Correction, NewFact};
use crate::error::{Error, ErrorKind, Result};
use crate::projection::graph::IndexedTimeline;
use crate::redact::{private, redact, redact_object};
use crate::store::{IfForgotten, Store, Write};

impl UserMemory {
    /// States a fact, and gives it as it then stands. Stating one that already holds adds to its evidence.
    pub async fn add_fact(&self, new: NewFact) -> Result<Fact> {
        self.blocking(move |store, user| {
            let (timeline, until) = (store.indexes.timeline(user)?, new.until.map(|time| store.clock.local(time)));
            let assertion = assertion(store, &timeline, new)?;
            until.map_or(Ok(()), |until| check_end(&timeline, &assertion, until))?;
            let ending = until.map(|time| Assertion { time, stance: Stance::Ended, ..assertion.clone() });
            drop(timeline);
            state(store, user, [assertion.clone()].into_iter().chain(ending))?;
            as_stated(store, user, &assertion)
        })
        .await
    }

    /// Says that a fact is right, and gives it as it then stands. A project's instruction or decision is then in the
    /// standing part of that project's contexts.
    pub async fn confirm_fact(&self, id: FactId) -> Result<Fact> {
        self.blocking(move |store, user| {
            let timeline = store.indexes.timeline(user)?;
            let fact = timeline.fact(id).ok_or_else(|| no_such_fact(user, id))?;
            if let Some(end) = fact.valid_to.filter(|&end| end <= timeline.present(store.clock.now())) {
                let message = format!("fact {id} cannot be confirmed, since it ended at {end}");
                return Err(Error::new(ErrorKind::Invalid, message).with_hint("state it again if it holds again"));
            }
            let last_said = fact.evidence.iter().map(|evidence| evidence.said).fold(fact.valid_from, Time::max);
            let confirmation = Assertion { lapses: fact.valid_to, ..fact.assertion(Stance::Holds, last_said) };
            let confirms = timeline.links_replacing(id).map(|link| link.claim).collect();
            let statement = Statement { confirms, ..Statement::new(user.clone(), confirmation, Origin::Stated) };
            drop(timeline);
            store.writer.write(vec![Write::Statement(statement, IfForgotten::Write)])?;
            store.indexes.timeline(user)?.fact(id).cloned().ok_or_else(|| no_such_fact(user, id))
        })
        .await
    }

    /// Says that a fact stopped holding at `time`, or now, and gives it as it then stands.
    ///
    /// Nothing said before this call brings it back, however often that is read again.
    pub async fn end_fact(&self, id: FactId, time: Option<Time>) -> Result<Fact> {
        self.blocking(move |store, user| {
            let timeline = store.indexes.timeline(user)?;
            let fact = timeline.fact(id).ok_or_else(|| no_such_fact(user, id))?;
            let ending = with_attributes(&timeline, fact, ending(store, &timeline, fact, time)?, "");
            drop(timeline);
            state(store, user, ending.clone())?;
            let timeline = store.indexes.timeline(user)?;
            timeline.fact(id).or_else(|| timeline.fact_for(&ending[0])).cloned().ok_or_else(|| no_such_fact(user, id))
        })
        .await
    }

    /// Says that a fact was never true, and gives it as it stood. Whatever it had replaced holds again.
    ///
    /// Nothing said before this call brings it back, however often that is read again.
    pub async fn retract_fact(&self, id: FactId) -> Result<Fact> {
        self.blocking(move |store, user| {
            let timeline = store.indexes.timeline(user)?;
            let fact = timeline.fact(id).ok_or_else(|| no_such_fact(user, id))?;
            state(store, user, with_attributes(&timeline, fact, retraction(&timeline, fact), "")).map(|()| fact.clone())
        })
        .await
    }

    /// Puts a fact in the standing part of every context for as long as it holds, or keeps it out, and gives it.
    pub async fn pin_fact(&self, id: FactId, is_pinned: bool) -> Result<Fact> {
        self.blocking(move |store, user| {
            let timeline = store.indexes.timeline(user)?;
            let mut fact = timeline.fact(id).ok_or_else(|| no_such_fact(user, id))?.clone();
            if let Some(end) = fact.valid_to.filter(|&end| is_pinned && end <= timeline.present(store.clock.now())) {
                return Err(Error::new(
                    ErrorKind::Invalid,
                    format!("fact {id} cannot be pinned, since it ended at {end}"),
                ));
            }
            fact.pinned = Some(is_pinned);
            store.writer.write(vec![Write::Pin(Pin { user: user.clone(), fact: id, is_pinned })]).map(|_| fact)
        })
        .await
    }

    /// Ends or retracts a fact and states the right value, in one commit, and gives the new fact.
    ///
    /// Nothing said before this call brings the old one back, however often that is read again.
    pub async fn correct_fact(&self, id: FactId, Correction { value, time, never_true }: Correction) -> Result<Fact> {
        self.blocking(move |store, user| {
            let timeline = store.indexes.timeline(user)?;
            let explanation = timeline.explain(id).ok_or_else(|| no_such_fact(user, id))?;
            let old = &explanation.fact;
            let overruling = if never_true { retraction(&timeline, old) } else { ending(store, &timeline, old, time)? };
            let overruling = with_attributes(&timeline, old, overruling, &value);
            let new = NewFact {
                qualifier: old.qualifier.clone(),
                wing: old.wing.clone(),
                time: Some(if never_true { time.unwrap_or(old.valid_from) } else { overruling[0].time }),
                ..if old.kind.is_attribute() {
                    NewFact::new(&old.subject, &old.predicate, value)
                } else {
                    // "user's GP is Dr. Haverfield" is no longer about Dr. Okonkwo.
                    let is_the_users = value.starts_with(Assertion::USER) && !value.contains(&old.subject);
                    NewFact::sentence(old.kind, if is_the_users { Assertion::USER } else { &old.subject }, value)
                }
            };
            let mut new = assertion(store, &timeline, new)?;
            if new.sentence() == old.text {
                return Err(Error::new(ErrorKind::Invalid, format!("fact {id} says that already")));
            }
            new.entities = old.entities.iter().filter(|name| new.sentence().contains(*name)).cloned().collect();
            let mut end = None;
            if never_true {
                let replaced =
                    explanation.replaced.iter().filter(|it| !it.kind.is_attribute() || !old.kind.is_attribute());
                new.links = replaced.flat_map(|it| timeline.links_replacing(it.id)).collect();
                let until = old.valid_to.filter(|&until| until > new.time && old.ended_by.is_some());
                end = until.filter(|&until| check_end(&timeline, &new, until).is_ok());
            }
            let end = end.map(|time| Assertion { time, stance: Stance::Ended, links: Vec::new(), ..new.clone() });
            drop(timeline);
            state(store, user, overruling.into_iter().chain([new.clone()]).chain(end))?;
            as_stated(store, user, &new)
        })
        .await
    }
}

fn assertion(store: &Store, timeline: &IndexedTimeline, mut new: NewFact) -> Result<Assertion> {
    // The fact is looked up afterwards by the names that the log has.
    [&mut new.subject, &mut new.object].into_iter().chain(&mut new.qualifier).for_each(|text| _ = private::hide(text));
    if store.settings.redact {
        redact_object(&mut new.object, &new.predicate, new.qualifier.as_deref());
        for name in [&mut new.subject].into_iter().chain(&mut new.qualifier) {
            redact(name);
        }
    }
    let (subject, predicate) = (entity(&new.subject), Assertion::predicate_named(&new.predicate));
    let now = store.clock.now();
    let is_any_ahead = timeline.present(now) > now;
    let rivals = timeline
        .facts_of(subject)
        .take_while(|_| is_any_ahead)
        .filter(|fact| fact.kind == new.kind && (fact.predicate == predicate || !fact.kind.is_attribute()));
    let time = new.time.map_or_else(|| now_after(store, rivals), |time| store.clock.local(time));
    let vocabulary = Vocabulary::new(&store.settings.consolidation.predicates);
    let is_personal = new.kind.is_attribute() && vocabulary.is_personal(subject, &predicate, Assertion::USER);
    let wing = new.wing.or(new.learned_in.filter(|_| !is_personal));
    let mut assertion =
        Assertion { kind: new.kind, wing, ..Assertion::new(subject, predicate, entity(&new.object), time) };
    if new.kind.is_attribute() {
        let takes_one =
            vocabulary.get(&assertion.predicate).is_some_and(|it| it.takes_one_value(new.qualifier.is_some()));
        (assertion.qualifier, assertion.exclusive) = (new.qualifier, new.replaces.unwrap_or(takes_one));
    } else {
        assertion.text = Some(assertion.object.clone());
        assertion.object.truncate(assertion.object.floor_char_boundary(MAX_NAME_BYTES));
    }
    Ok(assertion.validate().map(|()| assertion)?)
}

fn ending(store: &Store, timeline: &IndexedTimeline, fact: &Fact, time: Option<Time>) -> Result<Vec<Assertion>> {
    let (id, now) = (fact.id, now_after(store, [fact]).max(fact.valid_from));
    let time = time.map_or(now, |time| store.clock.local(time));
    if let Some(end) = fact.valid_to.filter(|&end| end <= time || end <= now && fact.ended_by.is_some()) {
        return Err(Error::new(ErrorKind::Invalid, format!("fact {id} already ends at {end}")));
    }
    if time < fact.valid_from {
        let message = format!("fact {id} cannot end at {time}, since it began at {}", fact.valid_from);
        return Err(Error::new(ErrorKind::Invalid, message).with_hint("retract it if it was never true"));
    }
    Ok(timeline.overruling(fact, Stance::Ended, time))
}

fn retraction(timeline: &IndexedTimeline, fact: &Fact) -> Vec<Assertion> {
    timeline.overruling(fact, Stance::Retracted, fact.evidence.last().map_or(fact.valid_from, |evidence| evidence.said))
}

/// What overrules a sentence also overrules the attributes that were read in it, unless its `new_text` still has them.
fn with_attributes(
    timeline: &IndexedTimeline,
    fact: &Fact,
    mut overruling: Vec<Assertion>,
    new_text: &str,
) -> Vec<Assertion> {
    let Assertion { stance, time, .. } = overruling[0];
    for attribute in timeline.attributes_within(fact).filter(|it| !new_text.contains(&it.object)) {
        match stance {
            Stance::Retracted => overruling.extend(retraction(timeline, attribute)),
            _ if attribute.holds_at(time) => overruling.extend(timeline.overruling(attribute, stance, time)),
            _ => {}
        }
    }
    overruling
}

/// The caller should hold no timeline, since one that is held must be copied to be amended.
fn as_stated(store: &Store, user: &UserId, assertion: &Assertion) -> Result<Fact> {
    let overtaken = || Error::new(ErrorKind::NotFound, "the fact was stated, and has already been retracted");
    store.indexes.timeline(user)?.fact_for(assertion).cloned().ok_or_else(overtaken)
}

/// A person's ending overrules all that was said of later times, so it would wipe out a later stay of the same value.
fn check_end(timeline: &IndexedTimeline, assertion: &Assertion, until: Time) -> Result<()> {
    let refuse = |cause, hint| {
        Err(Error::new(ErrorKind::Invalid, format!("the fact cannot end at {until}, since {cause}")).with_hint(hint))
    };
    if until < assertion.time {
        return refuse(format!("it begins at {}", assertion.time), "say since when it held");
    }
    let is_same = |fact: &&Fact| {
        fact.predicate == assertion.predicate && timeline.key_of(&fact.object) == timeline.key_of(&assertion.object)
    };
    match timeline.facts_of(&assertion.subject).filter(is_same).find(|fact| fact.valid_from > until) {
        Some(later) => refuse(
            format!("that would undo fact {}, which says the same from {}", later.id, later.valid_from),
            "retract that one, and state the two in order of time",
        ),
        None => Ok(()),
    }
}

/// The present, or the time of the facts' last episode if its writer's clock was ahead: a correction must come last.
fn now_after<'a>(store: &Store, facts: impl IntoIterator<Item = &'a Fact>) -> Time {
    let episodes = facts.into_iter().flat_map(|fact| &fact.evidence).filter(|evidence| evidence.episode.is_some());
    episodes.map(|evidence| evidence.said).fold(store.clock.now(), Time::max)
}

fn state(store: &Store, user: &UserId, assertions: impl IntoIterator<Item = Assertion>) -> Result<()> {
    let statement = |assertion| Statement::new(user.clone(), assertion, Origin::Stated);
    let writes = assertions.into_iter().map(|it| Write::Statement(statement(it), IfForgotten::Write));
    store.writer.write(writes.collect()).map(drop)
}
