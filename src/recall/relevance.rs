//! How likely a memory is to be needed for a query. A ranking cannot say: its scores are relative, and something is first.

use super::associations::probability;
use super::contribution::Contribution;

/// What is sure to bear on a query is at least this relevant: an episode with its identifier, or of the day that is
/// all it asks about.
const SURE: f32 = 0.6;
/// The best memory is at least this relevant if the graph leads to it, though nothing else may tie it to the query.
const NAMED: f32 = 0.1;
/// And a memory gains this much for its closeness to what a task needs, however far it is from the best match.
const NEEDED: f32 = 0.2;
/// In a small store even the best memory may be further off than this, in closeness and coverage together.
const NEAR: f32 = 0.5;
/// What a fact's [`strength`](Ties::strength) is worth in points of a score.
const POINTS_FOR_STRENGTH: f32 = 3.5;

/// What ties a memory to a query, in terms that mean the same in every store.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Ties {
    /// To the query and to what it needs, on the [model's scale](crate::store::CosineScale::closeness).
    pub closeness: Option<[f32; 2]>,
    /// The share of the query's terms, by rarity, that it holds.
    pub coverage: f32,
    /// Whether the fact graph ties it to someone or something that the query names.
    pub is_named: bool,
    /// How near it is to a time that the query names.
    pub timeliness: f32,
    /// Whether it is an agent's or a tool's, and their words are not what is asked for.
    pub is_second_hand: bool,
    /// From 0, for a turn long enough to say something, to about 3 for "ok".
    pub brevity: f32,
    /// Whether the query is not in English, so that fewer of its words can be matched.
    pub is_foreign: bool,
    /// Whether the query is a task, which may need it though it is on another topic.
    pub may_be_needed: bool,
    pub is_sure: bool,
}

impl Ties {
    /// One figure by which facts compare.
    pub fn strength(&self) -> f32 {
        self.closeness.unwrap_or_default().iter().sum::<f32>() / 2.0 + self.coverage + 0.2 * f32::from(self.is_named)
    }

    /// For an episode that scores `gap` below the best.
    pub fn relevance(&self, gap: f32, idleness: f32) -> f32 {
        let log_odds = self.signals(gap, idleness).iter().map(Contribution::points).sum();
        let need = self.closeness.filter(|_| self.may_be_needed && !self.is_second_hand).map(|[_, need]| need);
        let floors = [
            SURE * f32::from(self.is_sure),
            NAMED * f32::from(self.is_named) / (1.0 + gap),
            need.map_or(0.0, |need| (NEEDED * need - 0.01).min(NAMED) * (1.0 - idleness) * (-self.brevity).exp()),
        ];
        floors.into_iter().fold(probability(log_odds), f32::max)
    }

    /// For a fact, beside the `best` strength of any memory.
    pub fn relevance_of_fact(&self, best: f32, idleness: f32) -> f32 {
        self.relevance(POINTS_FOR_STRENGTH * (best - self.strength()).max(0.0), idleness)
    }

    /// The parts of the log odds. `benches/recall/calibrate.py` fits the weights, for a memory with a vector and for one
    /// without. That of `remote` is set by hand.
    pub fn signals(&self, gap: f32, idleness: f32) -> [Contribution; 11] {
        let [meaning, need] = self.closeness.unwrap_or_default();
        let signal = |name, [with, without]: [f32; 2], value| {
            Contribution::new(name, if self.closeness.is_some() { with } else { without }, value)
        };
        [
            signal("prior", [-2.57, -2.58], 1.0),
            signal("gap", [-0.45, -0.56], gap),
            signal("closeness", [1.66, 0.0], meaning),
            signal("need", [1.19, 0.0], need),
            signal(
                "remote",
                [-3.0, 0.0],
                self.closeness.map_or(0.0, |_| (NEAR - meaning.max(need) - self.coverage).max(0.0)),
            ),
            signal("coverage", [1.78, 3.64], self.coverage),
            signal("foreign", [0.0, 3.43], if self.is_foreign { self.coverage } else { 0.0 }),
            signal("second_hand", [-1.17, -1.6], f32::from(self.is_second_hand)),
            signal("brevity", [-0.82, -0.92], self.brevity),
            signal("timely", [0.98, 1.05], self.timeliness),
            signal("idle", [-2.54, 0.0], idleness),
        ]
    }
}
