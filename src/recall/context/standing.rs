//! The facts that stand in every context: the user's lasting instructions, what is dangerous to forget, and pins.
//!
//! Much that sounds like a rule in a coding session is only that day's order, so there a rule must prove itself.

use annals_facts::english::content_stems;
use annals_facts::timeline::Edge;
use annals_schemas::{Assertion, Evidence, Fact, FactKind, Origin, Role, UserId, name};
use foldhash::HashSet;

use super::layout::{Budget, STANDING, keep_within};
use super::query::ContextQuery;
use super::quoting;
use super::scope::Scope;
use crate::digest::Digest;
use crate::projection::catalog::Row;
use crate::projection::cues::{Cues, given_name};
use crate::projection::graph::FactVectors;
use crate::projection::keyword::foreign::is_foreign;
use crate::projection::vector::Quantized;
use crate::recall::associations::{Associations, probability};

/// How sure the model must be, so that nine in ten deserve their place: of a danger, and of an instruction. Less will do
/// where a fact's form agrees.
pub(super) const VITAL: f32 = 0.6;
const INSTRUCTION: f32 = 0.96;
const WITH_ITS_FORM: f32 = 0.25;
/// The first words of an order that forbids.
const FORBIDS: [&str; 5] = ["don't ", "dont ", "do not ", "no ", "stop "];
/// Words by which a wish is for every answer, and not the next.
const ANSWERS: [&str; 4] = ["answers", "responses", "replies", "every answer"];
const VITAL_PREDICATES: [&str; 4] = ["allergic_to", "takes_medication", "has_condition", "restricts_diet"];
/// Facts with a greater cosine say the same.
const SAME: f32 = 0.85;
/// Instructions with a greater cosine, and this many telling words in common, are one correction.
const REPEATED: f32 = 0.58;
const SHARED_STEMS: usize = 2;
/// Words that correct. Two orders that lack them may only be about the same thing, unless most of one is in the other.
const CORRECTS: [&str; 9] = ["instead", "rather", "again", "not", "don't", "dont", "no", "stop", "avoid"];
/// Words that give an order only for the time being.
const FOR_NOW: [&str; 9] = [
    "today",
    "tonight",
    "for now",
    "right now",
    "for the moment",
    "this time",
    "this once",
    "this week",
    "this session",
];
/// A prompt that is sent again at once, to a new session, repeats nothing.
const APART_MICROS: u64 = 3_600_000_000;
/// Only so many of a project's latest instructions are compared.
const COMPARED: usize = 300;
/// No budget has room for more.
const MOST: usize = 200;

pub(super) struct Standing {
    /// Among the timeline's facts.
    pub places: Vec<usize>,
    pub cost: usize,
    /// Of any that were crowded out.
    pub notice: Option<String>,
}

/// What the prompt already holds still takes its room, so that a session is not given the rest by instalments.
pub(super) fn within(
    budget: Budget,
    scope: &Scope,
    user: &UserId,
    model: Option<(&Associations, &FactVectors)>,
) -> Standing {
    let mut places = if scope.query.has_standing { choose(scope, user, model) } else { Vec::new() };
    let (deserving, line) = (places.len(), |&place: &usize| quoting::standing(&scope.timeline.at(place).fact));
    keep_within(budget.for_standing(), STANDING, &mut places, line);
    let crowded_out = deserving - places.len();
    let notice = (crowded_out > 0)
        .then(|| format!("{crowded_out} of the standing facts did not fit in a quarter of the budget"));
    places.retain(|&place| !scope.query.without_facts.contains(&scope.timeline.at(place).fact.id));
    Standing { cost: keep_within(budget.for_standing(), STANDING, &mut places, line), places, notice }
}

/// The places of the facts that should stand, the most deserving first.
fn choose(scope: &Scope, user: &UserId, model: Option<(&Associations, &FactVectors)>) -> Vec<usize> {
    let aliases = scope.timeline.aliases().into_keys().filter(|name| scope.timeline.stands_for(name, Assertion::USER));
    let names: Vec<_> = aliases.chain([user.to_string()]).map(|name| given_name(&name)).chain([Digest::NONE]).collect();
    let repeated = repeated(scope, model.map(|(_, vectors)| vectors));
    let deserving = |place| {
        let edge = scope.timeline.at(place);
        let judged = || {
            model.and_then(|(known, vectors)| {
                let is_legible = |text: &str| known.scale.is_multilingual || !is_foreign(text);
                vectors.standing(place, |text, vector| {
                    if is_legible(text) { known.standing(text, vector).map(probability) } else { [0.0; 2] }
                })
            })
        };
        let claim = match edge.fact.pinned {
            Some(is_pinned) => is_pinned.then_some(f32::MAX)?,
            None if is_for_now(&edge.fact) => return None,
            None if is_from_coding(scope, edge) => {
                proof(&edge.fact, repeated.contains(&place)).filter(|_| scope.query.only_wing().is_some())?
            }
            None => claim(&edge.fact, judged(), scope.query).filter(|_| is_the_users(scope, edge, user, &names))?,
        };
        scope.admits_standing(edge).then_some((place, claim))
    };
    let mut claims: Vec<_> = (0..scope.timeline.len()).rev().filter_map(deserving).collect();
    claims.sort_by(|a, b| b.1.total_cmp(&a.1));
    claims.truncate(MOST);

    let vector = |place| model.and_then(|(_, vectors)| vectors.get(place));
    let says_all_of = |fuller: usize, other: usize| {
        let [one, two] = [fuller, other].map(|place| &scope.timeline.at(place).fact);
        let is_near = || vector(fuller).zip(vector(other)).is_some_and(|(a, b)| a.cosine(b.values(), b.scale()) > SAME);
        let has_its_words = || two.object.split(' ').all(|word| one.text.contains(word));
        two.pinned.is_none()
            && (one.text.len(), fuller) > (two.text.len(), other)
            && has_its_words()
            && (scope.timeline.at(fuller).sources == scope.timeline.at(other).sources && one.subject == two.subject
                || is_near())
    };
    let places = || claims.iter().map(|&(place, _)| place);
    places().filter(|&place| !places().any(|fuller| says_all_of(fuller, place))).collect()
}

/// Whether an order was given for the time being, and nobody has confirmed it since.
fn is_for_now(fact: &Fact) -> bool {
    let says_so = || {
        let text = fact.text.to_lowercase();
        let own = ["(in reply to", "reason:", "because"].iter().filter_map(|it| text.find(it)).min();
        let words = text[..own.unwrap_or(text.len())].split_whitespace();
        let words: Vec<_> = words.map(|word| word.trim_matches(|c: char| c.is_ascii_punctuation())).collect();
        let words = format!(" {} ", words.join(" "));
        FOR_NOW.iter().any(|it| words.contains(&format!(" {it} "))) && !words.contains(" from today ")
    };
    let is_confirmed = || fact.evidence.iter().any(|it| it.origin == Origin::Stated && it.draws_on.is_empty());
    fact.kind == FactKind::Instruction && !is_confirmed() && says_so()
}

/// Whether a fact is a project's, and was learned or is now wanted while coding there.
fn is_from_coding(scope: &Scope, edge: &Edge) -> bool {
    let is_reported = || edge.fact.evidence.iter().any(|it| matches!(it.origin, Origin::Reported { .. }));
    edge.fact.wing.is_some() && (scope.query.is_for_coding || is_reported() || rows(scope, edge).any(|it| it.is_coding))
}

/// How strongly a project's rule claims a place, if it was stated or confirmed, said outright, or repeated.
fn proof(fact: &Fact, is_repeated: bool) -> Option<f32> {
    let mut statements = fact.evidence.iter().filter(|it| it.origin == Origin::Stated);
    let is_the_users = || fact.evidence.iter().any(|it| !matches!(it.origin, Origin::Reported { .. }));
    match fact.kind {
        FactKind::Instruction if statements.next().is_some() => Some(1.0),
        FactKind::Instruction if Cues::of(&fact.text).is_a_rule() && is_the_users() => Some(0.9),
        FactKind::Instruction => is_repeated.then_some(0.8),
        // Decisions are many, and most bear on one part of the code. So only one that was confirmed stands.
        FactKind::Decision => (fact.evidence.len() > 1 && statements.any(|it| it.draws_on.is_empty())).then_some(0.7),
        _ => None,
    }
}

/// Of each correction that came back in another session, the place of its briefest wording, which says least of the
/// task at hand.
fn repeated(scope: &Scope, vectors: Option<&FactVectors>) -> Vec<usize> {
    let is_an_order = |&place: &usize| {
        let edge = scope.timeline.at(place);
        edge.fact.kind == FactKind::Instruction && is_from_coding(scope, edge) && scope.admits_standing(edge)
    };
    let latest = (0..scope.timeline.len()).rev().filter(|_| scope.query.only_wing().is_some());
    let mut orders: Vec<_> = latest.filter(is_an_order).take(COMPARED).collect();
    orders.sort_by_key(|&place| scope.timeline.at(place).fact.text.len());

    let are_alike = |one: usize, other: usize| {
        let vector = |place| vectors?.get(place);
        let is_near = |(a, b): (&Quantized, &Quantized)| a.cosine(b.values(), b.scale()) > REPEATED;
        let stems = |place| {
            let stems = content_stems(&scope.timeline.at(place).fact.text).into_iter();
            stems.filter(|stem| ![Assertion::USER, "not", "use"].contains(&stem.as_str())).collect::<HashSet<_>>()
        };
        let corrects = |place| {
            let text = scope.timeline.at(place).fact.text.to_lowercase().replace('’', "'");
            text.split([' ', ',']).any(|word| CORRECTS.contains(&word))
        };
        let is_worded_alike = || {
            let [a, b] = [one, other].map(stems);
            let shared = a.intersection(&b).count();
            shared >= SHARED_STEMS && (2 * shared > a.len().min(b.len()) || corrects(one) || corrects(other))
        };
        one == other || vector(one).zip(vector(other)).is_some_and(is_near) && is_worded_alike()
    };
    let are_apart = |one: usize, other: usize| {
        let [one, other] = [one, other].map(|place| scope.timeline.at(place));
        let is_apart = |a: &Row, b: &Row| a.session != b.session && a.time.abs_diff(b.time) >= APART_MICROS;
        rows(scope, one).any(|a| rows(scope, other).any(|b| is_apart(a, b)))
    };
    let mut repeated = Vec::new();
    for &place in &orders {
        let came_back = orders.iter().any(|&other| are_apart(place, other) && are_alike(place, other));
        if came_back && !repeated.iter().any(|&briefer| are_alike(place, briefer)) {
            repeated.push(place);
        }
    }
    repeated
}

fn rows<'a>(scope: &'a Scope, edge: &'a Edge) -> impl Iterator<Item = &'a Row> {
    scope.rows_of(edge).map(|row| &scope.catalog.rows[row as usize])
}

/// How strongly a fact claims a place, if it does, given how likely a model finds it vital and an instruction.
fn claim(fact: &Fact, judged: Option<[f32; 2]>, query: &ContextQuery) -> Option<f32> {
    let is_stated = || fact.evidence.iter().any(|it| it.origin == Origin::Stated);
    let has_a_vital_form = fact.kind.is_attribute() && VITAL_PREDICATES.contains(&&*fact.predicate);
    let is_an_order = fact.kind == FactKind::Instruction;
    let has_a_rules_form = || {
        let text = fact.text.to_lowercase();
        let forbids = is_an_order && FORBIDS.iter().any(|start| text.starts_with(start));
        forbids || ANSWERS.iter().any(|words| text.contains(words)) || Cues::of(&fact.text).is_a_rule()
    };
    let [vital, instruction] = match judged {
        _ if (has_a_vital_form || is_an_order) && is_stated() => [has_a_vital_form, is_an_order].map(f32::from),
        Some(judged) => judged,
        None => [has_a_vital_form, is_an_order && has_a_rules_form()].map(f32::from),
    };
    let is_vital = !query.is_for_coding && vital >= if has_a_vital_form { WITH_ITS_FORM } else { VITAL };
    let is_a_rule = instruction >= INSTRUCTION || (instruction >= WITH_ITS_FORM && has_a_rules_form());
    // One project's rules are not another's.
    let may_rule = !matches!(fact.kind, FactKind::Attribute | FactKind::Event)
        && (query.only_wing().is_some() || fact.wing.is_none());
    is_vital.then_some(1.0 + vital).or((is_a_rule && may_rule).then_some(instruction))
}

/// Whether the user said or stated it. `names` are the speakers who are the user.
fn is_the_users(scope: &Scope, edge: &Edge, user: &UserId, names: &[Digest]) -> bool {
    let owner = edge.fact.subject.split(['\'', '’']).next().unwrap_or_default();
    let is_about_them = || scope.timeline.stands_for(owner, Assertion::USER) || name::same(owner, user.as_str());
    let vouches = |it: &Evidence| match it.origin {
        // Of a colleague's facts, only the project's rules stand.
        _ if it.member.is_some() => {
            it.origin == Origin::Stated && edge.fact.kind == FactKind::Instruction && scope.query.only_wing().is_some()
        }
        Origin::Stated => true,
        Origin::Reported { .. } => false,
        _ => it.episode.is_none() && is_about_them(),
    };
    let is_theirs = |row: &Row| row.role == Role::User && names.contains(&row.speaker);
    edge.fact.evidence.iter().any(vouches) || rows(scope, edge).any(is_theirs)
}
