//! The few turns and facts of coding sessions that are quoted by themselves. Most are orders, narration or raw output,
//! which mean little outside their session.

use annals_facts::timeline::Edge;
use annals_schemas::{FactKind, Role};

use super::asides;
use super::nearness::{is_near, is_plainly_near};
use super::scope::Scope;
use super::sifting::{SIFTED_BYTES, lasting};
use crate::projection::cues::Cues;
use crate::recall::Hit;
use crate::recall::rank::Coding;
use crate::sessions::{Task, is_a_polite_order, is_tentative, leans_back};

/// The most turns that are quoted.
const MOST: usize = 2;
/// How much of a turn is searched for the subject.
const READ_BYTES: usize = 4000;
/// A longer prompt is a brief or a paste, and no one statement.
const STATEMENT_BYTES: usize = 400;
/// The least relevance of a statement or a fact.
const LEAST_RELEVANCE: f32 = 0.12;
/// An instruction this close bears on a prompt whatever its words.
const CLOSE_RULE: f32 = 1.15;

/// Those of `hits`, all from coding sessions, that answer a look-up or bear on a task. Only the user's statements
/// are added to work that is told already, and a tool's output is the last resort.
pub(super) fn choose(coding: &Coding, scope: &Scope, hits: Vec<Hit>, work: &[Task], is_answered: bool) -> Vec<Hit> {
    let bears = |hit: &Hit| {
        let opening = &hit.episode.text[..hit.episode.text.floor_char_boundary(SIFTED_BYTES)];
        let Some(text) = lasting(hit.episode.role, opening) else { return false };
        let is_the_users = hit.episode.role == Role::User;
        let is_a_statement = is_the_users && text.len() <= STATEMENT_BYTES && !Cues::of(&text).asks();
        let is_doubtful = || is_tentative(&text) || asides::is_overtaken(&text, hit.episode.time, work);
        if is_the_users && is_a_polite_order(&text) || is_a_statement && is_doubtful() {
            return false;
        }
        let held = coding.subject.held_by([&text[..text.floor_char_boundary(READ_BYTES)]]);
        let closeness = hit.basis.closeness.unwrap_or(held.share);
        let has_a_rule = scope.timeline.asserted_in(hit.episode.id).any(|place| is_a_rule(scope.timeline.at(place)));
        let names_it = held.share >= 0.7 && held.weight >= 0.55 && (closeness >= 0.5 || held.weight >= 0.8);
        let leans = is_a_statement && leans_back(&text);
        let reaches = if leans { is_plainly_near } else { is_near };
        is_a_statement && !has_a_rule && hit.relevance >= LEAST_RELEVANCE && reaches(coding, held, closeness)
            || coding.is_a_lookup && !is_answered && names_it && !leans
    };
    let (outputs, talk): (Vec<_>, Vec<_>) =
        hits.into_iter().filter(bears).partition(|it| it.episode.role == Role::Tool);
    let outputs = outputs.into_iter().take(usize::from(talk.is_empty()));
    talk.into_iter().take(MOST).chain(outputs).collect()
}

/// Whether a fact that was learned while coding, or would be told to a coding agent, bears on the query.
pub(super) fn fact_bears(coding: &Coding, scope: &Scope, place: usize, relevance: f32) -> bool {
    let edge = scope.timeline.at(place);
    if !scope.is_from_coding(edge) && edge.fact.wing.is_none() {
        return relevance >= LEAST_RELEVANCE && !coding.is_routine;
    }
    let held = coding.subject.held_by([edge.fact.text.as_str()]);
    let closeness = coding.closeness_of_facts.get(&place).copied().unwrap_or(held.share);
    // What else is said in a coding session was mostly true only then.
    let lasts = is_a_rule(edge) || edge.fact.kind.is_attribute() || !scope.is_from_coding(edge);
    let bears = (lasts || coding.is_a_lookup) && relevance >= LEAST_RELEVANCE && is_near(coding, held, closeness);
    bears || edge.fact.kind == FactKind::Instruction && closeness >= CLOSE_RULE
}

fn is_a_rule(edge: &Edge) -> bool {
    matches!(edge.fact.kind, FactKind::Instruction | FactKind::Decision)
}
