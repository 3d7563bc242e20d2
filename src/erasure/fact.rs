//! Forgetting one fact, whatever it rests on.

use std::collections::BTreeSet;

use annals_facts::timeline::{AssertionId, Timeline, id_begun_by, overlap, restates};
use annals_schemas::name::{normal, same};
use annals_schemas::{Assertion, Change, Episode, EpisodeId, FactId, Origin, Seq, Stance, Statement, UserId};
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::plan::{Forgotten, Plan, Target};
use super::survey::{Entry, Source, Survey};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{self, Log, UserView, View};
use crate::store::Selection;
use crate::tombstone::Reading;

/// What becomes of the episodes that hold a forgotten fact's words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mentions {
    /// They stay, and are named in [`ForgottenFact::still_in`].
    Keep,
    /// They go too, with any other facts that rest on them alone.
    Forget,
}

/// What was forgotten with a fact, or would be.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ForgottenFact {
    /// How much.
    #[serde(flatten)]
    pub forgotten: Forgotten,
    /// The episodes that stay and hold its words, oldest first: those it was read in, and any that mention its value.
    pub still_in: Vec<EpisodeId>,
}

/// The plan for a fact, which may have been retracted, and the episodes that will still hold its words.
pub(crate) fn plan_fact(
    log: &dyn Log,
    user: &UserId,
    id: FactId,
    mentions: Mentions,
) -> Result<(Plan, Vec<EpisodeId>)> {
    log::across_erasures(|| {
        let view = UserView::of(log.read()?, user)?;
        let survey = Survey::of(&view, user, &Selection::All)?;
        let found = Found::in_survey(&survey, id).ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("the user {user} has no fact {id}, current, ended or retracted"))
                .with_hint("`annals facts --history` lists them; with `--known-at`, as they were before a retraction")
        })?;
        let mut holders = episodes_that_hold(&view, &survey, &found.words())?;
        holders.extend(found.entries.iter().filter_map(Entry::episode).map(|id| survey.present_id(id)));

        let mut target = Target { assertions: found.all().map(|it| it.id).collect(), ..Target::default() };
        match mentions {
            Mentions::Keep => target.barred = [found.readings_in(&holders), found.words_read(&survey)].concat(),
            Mentions::Forget => target.episodes = std::mem::take(&mut holders),
        }
        let mut plan = Plan::default();
        plan.include(&survey, target);
        // A retracted fact is on no timeline, and so was not counted.
        plan.forgotten.facts += usize::from(!found.is_on_timeline);
        Ok((plan, Vec::from_iter(holders)))
    })
}

/// The least that can be erased: a statement, or a reading, which may be in several extractions of its episode.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Unit {
    Statement(Seq),
    Reading(Reading),
}

impl Unit {
    fn of(entry: &Entry) -> Self {
        entry.reading().map_or(Self::Statement(entry.id.0), Self::Reading)
    }
}

/// A fact's assertions, with every other one of its value that no surviving fact needs: those that were superseded or
/// overruled, and the corrections that overruled them.
struct Found<'a> {
    entries: Vec<Entry<'a>>,
    /// Whatever else was made of the same clauses.
    others: Vec<Entry<'a>>,
    /// What other facts rest on, or are ended by.
    needed: HashSet<Unit>,
    is_on_timeline: bool,
}

impl<'a> Found<'a> {
    fn in_survey(survey: &'a Survey, id: FactId) -> Option<Self> {
        let all: HashMap<AssertionId, Entry> = survey.entries().map(|entry| (entry.id, entry)).collect();
        let gives_id =
            |it: &Entry| it.assertion.stance == Stance::Holds && id_begun_by(&survey.user, it.assertion) == id;
        let on_timeline = survey.timeline.facts_with_grounds().find(|(fact, _)| fact.id == id);
        let support =
            on_timeline.into_iter().flat_map(|(_, grounds)| &grounds.support).filter_map(|id| all.get(id).copied());
        let naming: Vec<_> = survey.entries().filter(gives_id).chain(support).collect();
        let (value, named): (_, HashSet<_>) = (naming.first()?.assertion, naming.iter().map(Unit::of).collect());

        let (mut own, mut needed) = (HashSet::default(), HashSet::default());
        for (_, grounds) in survey.timeline.facts_with_grounds() {
            let support: Vec<_> = grounds.support.iter().filter_map(|id| all.get(id)).map(Unit::of).collect();
            if support.iter().any(|unit| named.contains(unit)) {
                own.extend(support);
            } else {
                let ending = grounds.ending.and_then(|id| all.get(&id));
                needed.extend(ending.filter(|it| it.assertion.stance == Stance::Ended).map(Unit::of));
                needed.extend(support);
            }
        }
        // Without the latest statement of a key, an earlier one would count again.
        let keys: HashSet<_> = survey.entries().filter(|it| own.contains(&Unit::of(it))).filter_map(key_of).collect();
        let is_own = |entry: &Entry| own.contains(&Unit::of(entry));
        let values: Vec<_> = survey
            .entries()
            .filter(is_own)
            .map(|it| it.assertion)
            .filter(|it| it.text.is_some())
            .chain([value])
            .collect();
        let goes = |entry: &Entry| {
            let unit = Unit::of(entry);
            own.contains(&unit)
                || key_of(*entry).is_some_and(|key| keys.contains(key))
                || (values.iter().any(|value| concerns(&survey.timeline, entry, value)) && !needed.contains(&unit))
        };
        let (entries, rest): (Vec<_>, Vec<_>) = survey.entries().partition(goes);
        let is_another_reading = |other: &Entry| {
            entries.iter().filter(|it| it.assertion.stance == Stance::Holds && is_of_one_clause(it, other)).any(|it| {
                let (one, two) = (it.assertion, other.assertion);
                restates(one, two) || restates(two, one) || two.quote.is_some() && !needed.contains(&Unit::of(other))
            })
        };
        let others = rest.into_iter().filter(is_another_reading).collect();
        Some(Self { entries, others, is_on_timeline: !own.is_empty(), needed })
    }

    fn all(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().chain(&self.others)
    }

    /// In each episode that the fact was read in, the words that no other fact has. They bar it under any other kind.
    fn words_read(&self, survey: &Survey) -> Vec<Reading> {
        let going: HashSet<_> = self.all().map(|entry| entry.id).collect();
        let read_in: BTreeSet<_> = self.entries.iter().filter_map(Entry::episode).collect();
        let words =
            |entry: &Entry| entry.episode().map(|id| Reading::of_each_word(id, entry.assertion)).into_iter().flatten();
        let staying = survey
            .entries()
            .filter(|it| !going.contains(&it.id) && it.episode().is_some_and(|id| read_in.contains(&id)));
        let shared: HashSet<_> = staying.flat_map(|entry| words(&entry)).collect();
        let own = self.entries.iter().filter(|entry| entry.assertion.stance == Stance::Holds).flat_map(words);
        own.filter(|word| !shared.contains(word)).chain(read_in.into_iter().map(Reading::of_any_word)).collect()
    }

    fn values(&self) -> impl Iterator<Item = &'a Assertion> {
        self.entries.iter().map(|entry| entry.assertion).filter(|assertion| assertion.stance == Stance::Holds)
    }

    /// Each spelling of the value, or of a sentence's quote. Where the value is the user, it is the subject that tells.
    fn words(&self) -> BTreeSet<String> {
        let telling = |it: &'a Assertion| match &it.text {
            Some(text) => it.quote.as_ref().unwrap_or(text),
            None if same(&it.object, Assertion::USER) => &it.subject,
            None => &it.object,
        };
        self.values().map(|it| normal(telling(it))).collect()
    }

    /// The fact as a model might yet read it in these episodes.
    fn readings_in(&self, episodes: &BTreeSet<EpisodeId>) -> Vec<Reading> {
        let mut forms = HashSet::default();
        let any = EpisodeId::from_bytes([0; 16]);
        let values: Vec<_> = self.values().filter(|value| forms.insert(Reading::of(any, value))).collect();
        let readings = episodes.iter().flat_map(|&episode| values.iter().map(move |value| Reading::of(episode, value)));
        readings.filter(|reading| !self.needed.contains(&Unit::Reading(reading.clone()))).collect()
    }
}

/// Whether both were read in one episode, and the quote of one holds the other's.
fn is_of_one_clause(one: &Entry, other: &Entry) -> bool {
    let (Source::Extraction(a), Source::Extraction(b)) = (one.source, other.source) else { return false };
    let [one, other] = [one, other].map(|entry| entry.assertion.quote.as_deref().unwrap_or_default());
    a.episode == b.episode && (one.contains(other) || other.contains(one))
}

fn key_of(entry: Entry<'_>) -> Option<&str> {
    match entry.source {
        Source::Statement(it) => it.key.as_deref(),
        Source::Extraction(_) => None,
    }
}

/// Whether `entry` asserts, ends or retracts what `value` asserts.
fn concerns(timeline: &Timeline, entry: &Entry, value: &Assertion) -> bool {
    let both = [entry.assertion, value];
    if both.iter().any(|it| it.text.is_some()) {
        let [one, other] = both.map(|it| [&it.text, &it.wing].map(|part| part.as_deref().map(normal)));
        return one == other;
    }
    let [subjects, objects] =
        [both.map(|it| &it.subject), both.map(|it| &it.object)].map(|it| it.map(|name| timeline.key_of(name)));
    let slots = both.map(|it| {
        (Assertion::predicate_named(&it.predicate), [&it.qualifier, &it.wing].map(|name| name.as_deref().map(normal)))
    });
    let is_a_models =
        matches!(entry.source, Source::Extraction(_) | Source::Statement(Statement { origin: Origin::Kept, .. }));
    // A model's ending names its value loosely, and brings endings of other predicates with it.
    let is_loose = is_a_models && entry.assertion.stance == Stance::Ended;
    subjects[0] == subjects[1]
        && if is_loose { overlap(&objects[0], &objects[1]) } else { objects[0] == objects[1] && slots[0] == slots[1] }
}

/// The user's episodes, withdrawn ones too, of which any revision has one of these normal `phrases`.
fn episodes_that_hold(view: &dyn View, survey: &Survey, phrases: &BTreeSet<String>) -> Result<BTreeSet<EpisodeId>> {
    let mut found = BTreeSet::new();
    log::for_each(view, |record| {
        let Change::Episode(revision) = record.event.change else { return };
        let Episode { id, user, text, metadata, .. } = revision.episode;
        if user == survey.user && survey.selected.contains(&id) {
            let texts = [text, serde_json::Value::Object(metadata).to_string()].map(|text| normal(&text));
            let holds = |phrase: &String| texts.iter().any(|text| has_phrase(text, phrase));
            found.extend(phrases.iter().any(holds).then_some(id));
        }
    })?;
    Ok(found)
}

/// Whether `phrase` is in `text` as whole words. Both are in lower case. Scripts that have no case may have no spaces
/// either, so there it counts wherever it is.
fn has_phrase(text: &str, phrase: &str) -> bool {
    let is_one_word =
        |ends: [Option<char>; 2]| ends.iter().all(|c| c.is_some_and(|c| c.is_lowercase() || c.is_numeric()));
    text.match_indices(phrase).any(|(at, _)| {
        !is_one_word([text[..at].chars().next_back(), phrase.chars().next()])
            && !is_one_word([phrase.chars().next_back(), text[at + phrase.len()..].chars().next()])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_is_found_as_whole_words() {
        for (text, phrase) in [("no. x123, it says", "x123"), ("steam and tea", "tea"), ("我住在北京市", "北京")]
        {
            assert!(has_phrase(text, phrase), "{text}");
        }
        for (text, phrase) in [("steam", "tea"), ("x1234", "x123"), ("été", "té")] {
            assert!(!has_phrase(text, phrase), "{text}");
        }
    }
}
