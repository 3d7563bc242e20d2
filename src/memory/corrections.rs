//! What a person says of facts and entities outright, which outranks any model.

use std::collections::BTreeMap;

use annals_facts::Vocabulary;
use annals_schemas::limits::{MAX_NAME_BYTES, check_line};
use annals_schemas::name::normal;
use annals_schemas::{Alias, Assertion, Fact, FactId, Origin, Stance, Statement, Time, UserId};

use super::UserMemory;
use super::facts::{entity, no_such_fact};
use crate::error::{Error, ErrorKind, Result};
use crate::projection::graph::IndexedTimeline;
use crate::redact::{redact, redact_object};
use crate::store::{IfForgotten, Store, Write};

/// A fact to be stated. The fields mean what [`Fact`]'s do.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
#[expect(missing_docs, reason = "each field is described by the method that sets it")]
pub struct NewFact {
    pub subject: String,
    pub predicate: String,
    pub object: String,
    pub qualifier: Option<String>,
    pub wing: Option<String>,
    pub time: Option<Time>,
    pub until: Option<Time>,
    pub replaces: Option<bool>,
}

impl NewFact {
    /// A fact that holds from now. The subject "I" is the user, and the predicate is put in snake case.
    pub fn new(subject: impl Into<String>, predicate: impl Into<String>, object: impl Into<String>) -> Self {
        let (subject, predicate, object) = (subject.into(), predicate.into(), object.into());
        Self { subject, predicate, object, qualifier: None, wing: None, time: None, until: None, replaces: None }
    }

    /// Narrows its slot, as `database` does for `uses`.
    pub fn qualifier(self, qualifier: impl Into<String>) -> Self {
        Self { qualifier: Some(qualifier.into()), ..self }
    }

    /// Gives it to a project.
    pub fn wing(self, wing: impl Into<String>) -> Self {
        Self { wing: Some(wing.into()), ..self }
    }

    /// Says since when it holds.
    pub fn time(self, time: Time) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Says when it stopped holding, or will. That is refused if the same fact is known to begin again later.
    pub fn until(self, until: Time) -> Self {
        Self { until: Some(until), ..self }
    }

    /// Says whether it ends its slot's other values. Otherwise it does if the vocabulary gives the slot one value.
    pub fn replaces(self, replaces: bool) -> Self {
        Self { replaces: Some(replaces), ..self }
    }
}

impl UserMemory {
    /// States a fact, and gives it as it then stands. Stating one that already holds adds to its evidence.
    pub async fn add_fact(&self, mut new: NewFact) -> Result<Fact> {
        [new.time, new.until] = [new.time, new.until].map(|time| time.map(|time| self.local_time(time)));
        self.blocking(move |store, user| {
            // The fact is looked up afterwards by the names that the log has.
            if store.settings.redact {
                redact_object(&mut new.object, &new.predicate, new.qualifier.as_deref());
                for name in [&mut new.subject].into_iter().chain(&mut new.qualifier) {
                    redact(name);
                }
            }
            let (subject, predicate) = (entity(&new.subject), Assertion::predicate_named(&new.predicate));
            let vocabulary = Vocabulary::new(&store.settings.consolidation.predicates);
            let takes_one = vocabulary.get(&predicate).is_some_and(|it| it.takes_one_value(new.qualifier.is_some()));
            let timeline = store.indexes.timeline(user)?;
            let rivals = timeline.facts_of(subject).filter(|fact| fact.predicate == predicate);
            let assertion = Assertion {
                time: new.time.unwrap_or(now_after(store, rivals)),
                subject: subject.to_owned(),
                predicate,
                object: entity(&new.object).to_owned(),
                qualifier: new.qualifier,
                wing: new.wing,
                stance: Stance::Holds,
                exclusive: new.replaces.unwrap_or(takes_one),
                quote: None,
                confidence: 1.0,
            };
            assertion.validate()?;
            new.until.map_or(Ok(()), |until| check_end(&timeline, &assertion, until))?;
            let ending = new.until.map(|time| Assertion { time, stance: Stance::Ended, ..assertion.clone() });
            state(store, user, [assertion.clone()].into_iter().chain(ending))?;
            let overtaken = || Error::new(ErrorKind::NotFound, "the fact was stated, and has already been retracted");
            store.indexes.timeline(user)?.fact_for(&assertion).cloned().ok_or_else(overtaken)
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
            let now = now_after(store, [fact]).max(fact.valid_from);
            let time = time.map_or(now, |time| store.clock.local(time));
            if let Some(end) = fact.valid_to.filter(|&end| end <= now.max(time)) {
                return Err(Error::new(ErrorKind::Invalid, format!("fact {id} already ends at {end}")));
            }
            if time < fact.valid_from {
                let message = format!("fact {id} cannot end at {time}, since it began at {}", fact.valid_from);
                return Err(Error::new(ErrorKind::Invalid, message).with_hint("retract it if it was never true"));
            }
            let ending = fact.assertion(Stance::Ended, time);
            state(store, user, [ending.clone()])?;
            store.indexes.timeline(user)?.fact_for(&ending).cloned().ok_or_else(|| no_such_fact(user, id))
        })
        .await
    }

    /// Says that a fact was never true, and gives it as it stood. Whatever it had replaced holds again.
    ///
    /// Nothing said before this call brings it back, however often that is read again.
    pub async fn retract_fact(&self, id: FactId) -> Result<Fact> {
        self.blocking(move |store, user| {
            let fact = store.indexes.timeline(user)?.fact(id).cloned().ok_or_else(|| no_such_fact(user, id))?;
            let last_said = fact.evidence.last().map_or(fact.valid_from, |evidence| evidence.said);
            state(store, user, [fact.assertion(Stance::Retracted, last_said)]).map(|()| fact)
        })
        .await
    }

    /// Makes `name` stand for another entity, in every fact past and to come.
    pub async fn add_alias(&self, name: impl Into<String>, stands_for: impl Into<String>) -> Result<()> {
        let [name, target] = [name.into(), stands_for.into()].map(|name| entity(&name).to_owned());
        check_line("alias", &name, MAX_NAME_BYTES)?;
        check_line("entity", &target, MAX_NAME_BYTES)?;
        self.blocking(move |store, user| {
            if store.indexes.timeline(user)?.stands_for(&target, &name) {
                return Err(Error::new(ErrorKind::Invalid, format!("{target:?} already stands for {name:?}")));
            }
            store.writer.write(vec![Write::Alias(Alias { user: user.clone(), name, entity: Some(target) })]).map(drop)
        })
        .await
    }

    /// Undoes an alias, so that its name is an entity of its own again.
    pub async fn remove_alias(&self, name: impl Into<String>) -> Result<()> {
        let name = entity(&name.into()).to_owned();
        self.blocking(move |store, user| {
            if !store.indexes.timeline(user)?.aliases().keys().any(|alias| normal(alias) == normal(&name)) {
                return Err(Error::new(ErrorKind::NotFound, format!("the user {user} has no alias {name:?}")));
            }
            store.writer.write(vec![Write::Alias(Alias { user: user.clone(), name, entity: None })]).map(drop)
        })
        .await
    }

    /// Each alias, and what it stands for.
    pub async fn aliases(&self) -> Result<BTreeMap<String, String>> {
        self.blocking(|store, user| Ok(store.indexes.timeline(user)?.aliases())).await
    }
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
    let statement =
        |assertion| Statement { user: user.clone(), assertion, origin: Origin::Stated, key: None, source: None };
    let writes = assertions.into_iter().map(|it| Write::Statement(statement(it), IfForgotten::Write));
    store.writer.write(writes.collect()).map(drop)
}
