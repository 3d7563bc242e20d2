//! What is left of kept facts once they are pseudonymised.
//!
//! A pseudonym and its name are two entities, so whatever tied a fact to others by its words is written out anew: its
//! ending, pin, confirmations and aliases. No hash of the old words stays beside the new, since a guess could be tested against it.

use annals_facts::pseudonyms::{Mask, pseudonyms_in};
use annals_facts::timeline::{AssertionId, claim_key, id_begun_by};
use annals_schemas::name::{self, normal};
use annals_schemas::{Alias, Assertion, Extraction, Origin, Pin, Rewording, Seq, Stance, Statement};
use foldhash::{HashMap, HashSet};

use super::survey::{Entry, Source, Survey, names_in};
use crate::store::{IfForgotten, Write};
use crate::tombstone::rewording_key;

#[derive(Default)]
pub(super) struct Remains {
    pub rewordings: Vec<Rewording>,
    /// The assertions whose words change.
    pub replaced: HashSet<AssertionId>,
    /// The aliases that those still need as they are.
    pub spared_aliases: HashSet<Seq>,
    /// Their endings, pins, confirmations and other aliases, in the new words.
    pub writes: Vec<Write>,
}

/// The assertions that outlive their episodes, or are about to, in the order of the log.
pub(super) struct Kept<'a> {
    survey: &'a Survey,
    entries: Vec<(&'a Extraction, Entry<'a>)>,
}

/// The new wording of each assertion that has one.
type Replacements = HashMap<AssertionId, Assertion>;
/// What links are to call each claim, by what they call it now.
type Keys = HashMap<String, String>;

impl<'a> Kept<'a> {
    pub fn of(survey: &'a Survey, is_kept: impl Fn(&Entry) -> bool) -> Self {
        let kept = |entry: Entry<'a>| match entry.source {
            Source::Extraction(it) if is_kept(&entry) => Some((it, entry)),
            _ => None,
        };
        Self { survey, entries: survey.entries().filter_map(kept).collect() }
    }

    /// Those that have yet to be pseudonymised.
    pub fn in_the_clear(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().filter(|(extraction, _)| !extraction.is_pseudonymised).map(|(_, entry)| entry)
    }

    /// How many facts those assert.
    pub fn facts_in_the_clear(&self) -> usize {
        let ids = HashSet::from_iter(self.in_the_clear().map(|entry| entry.id));
        self.survey.timeline.facts_with_grounds().filter(|(_, it)| it.support.iter().any(|id| ids.contains(id))).count()
    }

    pub fn under(&self, mask: &Mask) -> Remains {
        let replacement = |(extraction, entry): &(&Extraction, Entry)| {
            let new = mask.assertion(entry.assertion, extraction.said);
            (new != unquoted(entry.assertion))
                .then_some((entry.id, Assertion { keeps_id: None, keeps_key: None, ..new }))
        };
        let in_the_clear = self.entries.iter().filter(|(extraction, _)| !extraction.is_pseudonymised);
        let replacements: Replacements = in_the_clear.filter_map(replacement).collect();
        let keys = self.keys(&replacements);
        let (confirmations, confirmed): (Vec<_>, Vec<_>) = self.confirmations(&replacements, &keys).into_iter().unzip();
        let (spared_aliases, mut writes) = self.aliases(&replacements, mask);
        writes.extend(
            self.users_own_alias(&replacements)
                .into_iter()
                .chain(confirmed)
                .chain(self.endings_and_pins(&replacements)),
        );
        Remains {
            rewordings: self.rewordings(&replacements, &keys),
            replaced: replacements.into_keys().chain(confirmations).collect(),
            spared_aliases,
            writes,
        }
    }

    fn keys(&self, replacements: &Replacements) -> Keys {
        let mut keys = Keys::from_iter(self.survey.timeline.claim_keys().map(|key| (key.to_owned(), key.to_owned())));
        for (extraction, entry) in &self.entries {
            let key_of = |assertion| claim_key(extraction.episode, assertion);
            keys.insert(key_of(entry.assertion), key_of(replacements.get(&entry.id).unwrap_or(entry.assertion)));
        }
        keys
    }

    fn rewordings(&self, replacements: &Replacements, keys: &Keys) -> Vec<Rewording> {
        let timeline = &self.survey.timeline;
        // A retraction goes with the old words, and must not leave what it retracted.
        let believed = HashSet::from_iter(timeline.facts_with_grounds().flat_map(|(_, grounds)| &grounds.support));
        let endings = HashSet::from_iter(timeline.facts_with_grounds().filter_map(|(_, grounds)| grounds.ending));
        let reworded = |(extraction, entry): &(&Extraction, Entry)| {
            let mut new = match replacements.get(&entry.id) {
                // No fact shows it, so nobody could see a detail that was missed in it.
                None if entry.assertion.stance == Stance::Ended && !endings.contains(&entry.id) => return None,
                Some(new) if new.stance == Stance::Holds && !believed.contains(&entry.id) => return None,
                new => unquoted(new.unwrap_or(entry.assertion)),
            };
            new.links.retain_mut(|link| keys.get(&link.claim).map(|key| link.claim.clone_from(key)).is_some());
            Some((rewording_key(extraction.episode, entry.assertion), new))
        };
        let rewording = |own: &[(&Extraction, Entry)]| {
            let ((extraction, first), assertions) = (own[0], Vec::from_iter(own.iter().filter_map(reworded)));
            let is_done = extraction.is_pseudonymised && assertions.iter().map(|(_, it)| it).eq(&extraction.assertions);
            (!is_done).then_some(Rewording { extraction: first.id.0, assertions })
        };
        self.entries.chunk_by(|(_, a), (_, b)| a.id.0 == b.id.0).filter_map(rewording).collect()
    }

    /// Each confirmation of a fact that no episode says any more, with the one that is to take its place. Left beside
    /// the pseudonym, it would tell whose that is.
    fn confirmations(&self, replacements: &Replacements, keys: &Keys) -> Vec<(AssertionId, Write)> {
        let entries = HashMap::from_iter(self.survey.entries().map(|entry| (entry.id, entry)));
        let (kept, mut moved) = (HashSet::from_iter(self.entries.iter().map(|(_, entry)| entry.id)), Vec::new());
        for (_, grounds) in self.survey.timeline.facts_with_grounds() {
            let Some(new) = grounds.support.iter().find_map(|id| replacements.get(id)) else { continue };
            let reworded = |id: &AssertionId| match entries.get(id)?.source {
                Source::Statement(old) if !old.confirms.is_empty() => {
                    let (time, links) = (old.assertion.time.max(new.time), Vec::new());
                    let assertion = Assertion { time, links, confidence: old.assertion.confidence, ..new.clone() };
                    let confirms = old.confirms.iter().filter_map(|key| keys.get(key).cloned()).collect();
                    let statement = Statement { assertion, confirms, life: 0, ..old.clone() };
                    Some((*id, Write::Statement(statement, IfForgotten::Write)))
                }
                _ => None,
            };
            let others = grounds.support.iter().filter(|id| !kept.contains(id));
            moved.extend(others.map(reworded).collect::<Option<Vec<_>>>().unwrap_or_default());
        }
        moved
    }

    /// A speaker who has the user's name is the user, whose vital facts stand in every context. So is their pseudonym.
    fn users_own_alias(&self, replacements: &Replacements) -> Option<Write> {
        let Survey { user, timeline, .. } = self.survey;
        let mut own = self.in_the_clear().filter(|entry| name::same(&entry.assertion.subject, user.as_str()));
        let name = own.find_map(|entry| replacements.get(&entry.id))?.subject.clone();
        let is_new = pseudonyms_in(&name).next().is_some() && !timeline.stands_for(&name, Assertion::USER);
        is_new.then(|| Write::Alias(Alias { user: user.clone(), name, entity: Some(Assertion::USER.into()) }))
    }

    fn endings_and_pins(&self, replacements: &Replacements) -> Vec<Write> {
        let (user, mut writes) = (&self.survey.user, Vec::new());
        for (fact, grounds) in self.survey.timeline.facts_with_grounds() {
            let mut wordings = HashSet::default();
            for new in
                grounds.support.iter().filter_map(|id| replacements.get(id)).filter(|it| wordings.insert(it.sentence()))
            {
                let pin = |is_pinned| Write::Pin(Pin { user: user.clone(), fact: id_begun_by(user, new), is_pinned });
                writes.extend(fact.pinned.map(pin));
                if let Some(time) = fact.valid_to.filter(|_| fact.ended_by.is_some()).map(|end| end.max(new.time)) {
                    let (links, introduces, exclusive, lapses) = Default::default();
                    let ending =
                        Assertion { stance: Stance::Ended, time, links, introduces, exclusive, lapses, ..new.clone() };
                    writes
                        .push(Write::Statement(Statement::new(user.clone(), ending, Origin::Kept), IfForgotten::Write));
                }
            }
        }
        writes
    }

    /// Of the aliases that the replaced assertions use: those that stay as they are, and the others under pseudonyms.
    fn aliases(&self, replacements: &Replacements, mask: &Mask) -> (HashSet<Seq>, Vec<Write>) {
        let replaced = self.in_the_clear().filter(|entry| replacements.contains_key(&entry.id));
        let used = HashSet::from_iter(replaced.flat_map(|entry| names_in(entry.assertion)).map(|name| normal(name)));
        let (timeline, mut spared, mut writes) = (&self.survey.timeline, HashSet::default(), Vec::new());
        for (seq, alias @ Alias { user, name, entity }) in self.survey.aliases() {
            if !entity.iter().chain([name]).any(|it| used.contains(&normal(it))) {
                continue;
            }
            let masked =
                Alias { user: user.clone(), name: mask.name(name), entity: entity.as_deref().map(|it| mask.name(it)) };
            let holds = |it: &Alias| it.entity.as_ref().is_some_and(|entity| timeline.stands_for(&it.name, entity));
            if masked == *alias {
                spared.insert(seq);
            } else if holds(alias) && !holds(&masked) {
                writes.push(Write::Alias(masked));
            }
        }
        (spared, writes)
    }
}

fn unquoted(assertion: &Assertion) -> Assertion {
    Assertion { quote: None, draws_on: Vec::new(), ..assertion.clone() }
}
