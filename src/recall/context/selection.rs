//! Filling a budget with whatever is worth most for its cost: a fact, an exchange, or one more sentence of a turn.

use foldhash::{HashMap, HashSet};

use super::excerpt::Excerpt;
use super::facts::FactLine;
use super::layout::{EPISODES, FACTS, sitting};
use super::quoting::{self, Said, cost};
use super::sentence::Sentence;
use super::turn::Turn;
use crate::projection::catalog::RowId;

/// What a fact's line is worth, beside a whole turn that is as relevant.
const FACT_WORTH: f32 = 0.4;
/// What the rest of a turn is worth, beside one that needs it.
const NEEDED_WORTH: f32 = 0.3;
/// A turn is shown whole up to this cost, if there is room. Beyond it, each sentence must be worth this much.
const WHOLE_COST: usize = 400;
const SENTENCE_WORTH: f32 = 0.015;
/// One step in so many is taken before all are weighed again, so that a large budget is not filled one by one.
const TAKEN_ONE_IN: usize = 64;

pub(super) struct Selection<'a> {
    turns: &'a [Turn],
    facts: &'a [FactLine],
    /// For each turn, the cost of its line without a passage: with a date, and without.
    frames: Vec<[usize; 2]>,
    /// For each turn, the first of those in its sitting.
    sittings: Vec<usize>,
    /// For each turn, its weight once it is shown.
    weights: Vec<f32>,
    /// The sittings that have a line, and what the shown sentences tell.
    dated: HashSet<usize>,
    told: HashSet<u32>,
    /// For each turn, which sentences are shown, if any is.
    shown: Vec<Option<Vec<bool>>>,
    /// For each fact, whether it is.
    has_fact: Vec<bool>,
}

#[derive(Clone, Copy)]
enum Step {
    Fact(usize),
    /// A turn's core, with those of the turns that it needs.
    Exchange(usize),
    Sentence(usize, usize),
}

impl<'a> Selection<'a> {
    pub fn within(mut room: usize, turns: &'a [Turn], facts: &'a [FactLine]) -> Self {
        let mut selection = Self::empty(turns, facts);
        loop {
            let value = |(step, worth): (Step, f32)| {
                let cost = selection.cost_of(step);
                (cost <= room).then_some((step, worth / cost.max(1) as f32))
            };
            let mut steps: Vec<_> = selection.steps().filter_map(value).collect();
            if steps.is_empty() {
                return selection;
            }
            steps.sort_by(|a, b| b.1.total_cmp(&a.1));
            for &(step, _) in &steps[..=steps.len() / TAKEN_ONE_IN] {
                if let Some(left) = room.checked_sub(selection.cost_of(step)) {
                    room = left;
                    selection.take(step);
                }
            }
        }
    }

    /// The facts and the turns that are shown, in their own order.
    pub fn chosen(self) -> (Vec<&'a FactLine>, Vec<(RowId, Excerpt)>) {
        let facts = self.facts.iter().zip(self.has_fact).filter_map(|(line, is_shown)| is_shown.then_some(line));
        let turns =
            self.turns.iter().zip(self.shown).filter_map(|(turn, shown)| Some((turn.row, turn.showing(&shown?))));
        (facts.collect(), turns.collect())
    }

    fn empty(turns: &'a [Turn], facts: &'a [FactLine]) -> Self {
        let frame = |turn: &Turn| [Said::Apart, Said::Later].map(|said| cost(&quoting::episode(&turn.excerpt, said)));
        let mut firsts = HashMap::default();
        let sittings = turns.iter().enumerate().map(|(at, turn)| *firsts.entry(sitting(&turn.excerpt)).or_insert(at));
        let mut weights: Vec<_> = turns.iter().map(|turn| turn.weight).collect();
        for turn in turns {
            turn.needs.iter().for_each(|&it| weights[it] = weights[it].max(NEEDED_WORTH * turn.weight));
        }
        Self {
            turns,
            facts,
            frames: turns.iter().map(frame).collect(),
            sittings: sittings.collect(),
            weights,
            dated: HashSet::default(),
            told: HashSet::default(),
            shown: vec![None; turns.len()],
            has_fact: vec![false; facts.len()],
        }
    }

    /// All that could be added next, each with its worth.
    fn steps(&self) -> impl Iterator<Item = (Step, f32)> {
        let facts = (0..self.facts.len()).filter(|&at| !self.has_fact[at]);
        let facts = facts.map(|at| (Step::Fact(at), FACT_WORTH * self.facts[at].relevance));
        let core =
            |at: usize| self.turns[at].weight * self.turns[at].core.clone().map(|it| self.news(at, it)).sum::<f32>();
        let hidden = (0..self.turns.len()).filter(|&at| self.shown[at].is_none() && self.turns[at].weight > 0.0);
        let exchanges = hidden.map(move |at| (Step::Exchange(at), self.exchange(at).into_iter().map(core).sum()));
        let shown = self.shown.iter().enumerate().filter_map(|(at, shown)| Some((at, shown.as_deref()?)));
        let sentences = shown.flat_map(move |(at, shown)| {
            let (turn, cost) = (&self.turns[at], self.turns[at].cost(shown));
            (0..shown.len()).filter(|&it| !shown[it]).filter_map(move |it| {
                let worth = self.weights[at] * self.news(at, it);
                let is_wanted = worth >= SENTENCE_WORTH || cost + turn.sentences[it].cost <= WHOLE_COST;
                is_wanted.then_some((Step::Sentence(at, it), worth))
            })
        });
        facts.chain(exchanges).chain(sentences)
    }

    /// A turn and those that it needs, but for any that is shown.
    fn exchange(&self, at: usize) -> Vec<usize> {
        // A reply may need its question, and that its verdict; but a chain of questions is not one exchange.
        let needs = |&at: &usize| &self.turns[at].needs;
        let mut turns: Vec<_> =
            [at].iter().chain(needs(&at)).chain(needs(&at).iter().flat_map(needs)).copied().collect();
        turns.retain(|&it| self.shown[it].is_none());
        turns.sort_unstable();
        turns.dedup();
        turns
    }

    /// A sentence's share of its turn's worth, less what has been told already.
    fn news(&self, turn: usize, sentence: usize) -> f32 {
        let Sentence { worth, news, .. } = &self.turns[turn].sentences[sentence];
        let told = news.iter().filter(|term| self.told.contains(term)).count();
        worth * (1.0 - told as f32 / (news.len() as f32 + 1.0))
    }

    fn cost_of(&self, step: Step) -> usize {
        let heading = |heading, is_first: bool| if is_first { cost(heading) } else { 0 };
        match step {
            Step::Fact(at) => cost(&self.facts[at].line) + heading(FACTS, !self.has_fact.contains(&true)),
            Step::Exchange(at) => {
                let turns = self.exchange(at);
                let line = |(before, &at): (usize, &usize)| {
                    let is_of_its_sitting = |&other: &usize| self.sittings[other] == self.sittings[at];
                    let goes_on =
                        self.dated.contains(&self.sittings[at]) || turns[..before].iter().any(is_of_its_sitting);
                    self.frames[at][usize::from(goes_on)] + self.turns[at].cost(&self.turns[at].only_core())
                };
                turns.iter().enumerate().map(line).sum::<usize>() + heading(EPISODES, self.dated.is_empty())
            }
            Step::Sentence(at, it) => {
                self.shown[at].as_ref().map_or(0, |shown| self.turns[at].cost_of_adding(it, shown))
            }
        }
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Fact(at) => self.has_fact[at] = true,
            Step::Exchange(at) => {
                self.exchange(at)
                    .into_iter()
                    .for_each(|at| self.turns[at].core.clone().for_each(|it| self.show(at, it)));
            }
            Step::Sentence(at, it) => self.show(at, it),
        }
    }

    fn show(&mut self, turn: usize, sentence: usize) {
        let sentences = &self.turns[turn].sentences;
        self.told.extend(&sentences[sentence].news);
        self.dated.insert(self.sittings[turn]);
        self.shown[turn].get_or_insert_with(|| vec![false; sentences.len()])[sentence] = true;
    }
}
