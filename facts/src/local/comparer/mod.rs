//! Whether a later fact repeats an earlier one, or puts it out of date.

pub(super) mod features;
mod parts;
mod reversal;

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;

use annals_infer::{Result, T5};
use annals_schemas::{Assertion, FactKind};

pub(super) use self::parts::Parts;
use super::linear::{Linear, probability};
use crate::english::{Tag, Word, mentions, stem};
use crate::remark::is_revocation;
use crate::{Pair, Verdict};

/// Without FLAN-T5's answers, and with them.
static WEIGHTS: LazyLock<Linear<2>> = LazyLock::new(|| Linear::parse(include_str!("../weights/comparer.tsv")));

/// Facts whose vectors have a lower cosine are of different matters.
pub(super) const RELATED: f32 = 0.45;
/// With this cosine, a fact whose words, figures and denials are all in another is the same.
const SAME: f32 = 0.88;
/// A fact ends if it is this likely to be out of date. Ending a true one is worse than missing a change.
const REPLACES: f32 = 0.72;
/// The cases that were fitted to are made to mislead. In real talk, a new figure for the same thing seldom does, and
/// a count that has grown or a change that is announced least of all.
const BY_A_FIGURE: f32 = 0.5;
const BY_A_TALLY: f32 = 0.2;
const IF_ANNOUNCED: f32 = 0.15;
/// Little changes within one conversation, where people rather go on about one thing.
const AT_ONCE: f32 = 0.8;
/// Without a figure to go by, two facts must have this cosine for one to end the other.
const CLOSELY_RELATED: f32 = 0.6;
const CHANGES: &str = "now anymore longer instead switched switching moved changed changing stopped quit cancelled \
    canceled dropped scrapped sold replaced reversed reverted postponed rescheduled currently upgraded downgraded";
const ONE_CONVERSATION: Duration = Duration::from_mins(20);
/// FLAN-T5 is asked only about pairs that its answers could bring that far.
const WITHIN_REACH: f32 = 0.5;

/// The verdict on each pair, given the cosine of its two vectors.
pub(super) fn compare(t5: &T5, pairs: &[(&Pair, f32)]) -> Result<Vec<Verdict>> {
    let (mut verdicts, mut open, mut places) = (vec![Verdict::Both; pairs.len()], Vec::new(), Vec::new());
    for (place, &(pair, cosine)) in pairs.iter().enumerate() {
        let are_rules = pair.kinds.iter().all(|kind| matches!(kind, FactKind::Instruction | FactKind::Decision));
        if are_rules && (is_revocation(&pair.texts) || cosine >= RELATED && reversal::is_reversal(&pair.texts)) {
            verdicts[place] = Verdict::Replaces;
            continue;
        }
        if cosine < RELATED {
            continue;
        }
        let parts = Parts::of_pair(pair);
        let features = features::of_words(pair, &parts, cosine);
        let is_announced = is_announced(pair, &parts);
        let may_have_changed = is_announced
            || features.has("figure changed")
            || cosine >= CLOSELY_RELATED && tells_of_a_change(pair, &parts);
        let needed = if pair.apart < ONE_CONVERSATION {
            AT_ONCE
        } else if is_announced {
            IF_ANNOUNCED
        } else if features.has("tally grew") {
            BY_A_TALLY
        } else if features.has("figure changed") {
            BY_A_FIGURE
        } else {
            REPLACES
        };
        if cosine >= SAME && says_the_same(&parts) {
            verdicts[place] = Verdict::Same;
        } else if pair.can_end() && may_have_changed && probability(WEIGHTS.odds(&features)[0]) >= WITHIN_REACH * needed
        {
            open.push((pair, features));
            places.push((place, needed));
        }
    }
    features::add_answers(t5, &mut open)?;
    for ((place, needed), (pair, features)) in places.into_iter().zip(open) {
        let likelihood = probability(WEIGHTS.odds(&features)[1]);
        tracing::trace!(?pair, likelihood, needed);
        if likelihood >= needed {
            verdicts[place] = Verdict::Replaces;
        }
    }
    Ok(verdicts)
}

/// Whether the later plainly says that the matter has changed: a plan is off, nothing differs but a figure, or the same
/// thing is the subject, as in "standup is at ten now".
fn is_announced(pair: &Pair, [earlier, later]: &[Parts; 2]) -> bool {
    let is_called_off =
        pair.kinds[0] == FactKind::Plan && later.words.iter().any(|word| word.is("cancelled canceled scrapped"));
    if is_called_off && !later.is_denied() && !earlier.names.is_disjoint(&later.names) {
        return true;
    }
    if earlier.stems == later.stems && earlier.has_subject_of(later) && earlier.figures.len() == later.figures.len() {
        // Rooms 101 and 102 are two rooms.
        return earlier.quantities() != later.quantities() && later.figures.iter().all(|it| it.is_a_measure);
    }
    let is_a_thing = |word: &Word| matches!(word.tag, Tag::Noun | Tag::Plural) && !word.is(Assertion::USER);
    earlier.subject().zip(later.subject()).is_some_and(|(a, b)| a.lower == b.lower && is_a_thing(b))
        && earlier
            .phrases()
            .symmetric_difference(&later.phrases())
            .filter(|(noun, _)| later.subject().is_some_and(|it| stem(&it.lower) == *noun))
            .count()
            < 2
        && later.words.iter().any(|word| word.is(CHANGES))
        && mentions(&later.words, "'s").is_empty()
}

/// People say many things on one subject, and the weights alone take some for changes. So there must be a sign of one.
fn tells_of_a_change(pair: &Pair, [earlier, later]: &[Parts; 2]) -> bool {
    let differ = |a: &BTreeSet<String>, b: &BTreeSet<String>| !a.is_subset(b) && !b.is_subset(a);
    let is_of_one_thing = earlier.first_noun().is_some_and(|noun| later.stems.contains(&noun))
        || later.first_noun().is_some_and(|noun| earlier.stems.contains(&noun));
    let has_another_value = differ(&earlier.names, &later.names)
        || differ(&earlier.dates, &later.dates)
        || differ(&earlier.quantities(), &later.quantities());
    match pair.kinds {
        [FactKind::Instruction, FactKind::Instruction] | [FactKind::Decision, FactKind::Decision] => true,
        [FactKind::Plan, FactKind::Event] if earlier.verb() == later.verb() => is_of_one_thing,
        _ => {
            is_of_one_thing
                && (has_another_value
                    || earlier.is_denied() != later.is_denied()
                    || later.words.iter().any(|word| word.is(CHANGES)))
        }
    }
}

fn says_the_same([a, b]: &[Parts; 2]) -> bool {
    let tense = |parts: &Parts| parts.words.iter().find(|word| word.tag.is_finite()).map(|verb| verb.tag);
    (a.quantities(), &a.dates, a.is_denied(), tense(a)) == (b.quantities(), &b.dates, b.is_denied(), tense(b))
        && (a.stems.is_subset(&b.stems) || b.stems.is_subset(&a.stems))
}
