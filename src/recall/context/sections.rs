//! What a context shows, and its form as text and as data.

use std::cmp::Reverse;

use annals_schemas::{Fact, FactId};
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::excerpt::Excerpt;
use super::facts::FactLine;
use super::layout;
use super::quoting::{self, Said};
use super::recollection::Recollection;
use super::scope::Scope;
use crate::projection::catalog::RowId;

/// What to put before a prompt, as text and as the memories that the text shows.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Context {
    /// A `<memory>` block in which all stored text is quoted; empty if there is nothing to say.
    pub text: String,
    /// An estimate of the text's tokens, which errs on the high side for prose.
    pub tokens: usize,
    /// The session's latest turns, in the order said.
    pub working: Vec<Excerpt>,
    /// The current facts that the text shows, on lines of their own or in their episodes, the most relevant first.
    pub facts: Vec<Fact>,
    /// Those of them that are in the standing part.
    pub standing: Vec<FactId>,
    /// Earlier episodes, the best first, except that outdated ones come last.
    pub episodes: Vec<Excerpt>,
    /// Each reason why the episodes may be worse than they could be.
    pub notices: Vec<String>,
    /// How long it took, with the embedding of the query.
    pub took_ms: f64,
}

pub(super) struct Sections<'a> {
    /// The places of its facts.
    pub standing: Vec<usize>,
    pub working: Vec<Excerpt>,
    pub facts: Vec<&'a FactLine>,
    /// The best first, as are the turns.
    pub work: Vec<Recollection>,
    pub turns: Vec<(RowId, Excerpt)>,
}

impl Sections<'_> {
    /// `relevances` are those of facts, by their places.
    pub fn into_context(mut self, scope: &Scope, relevances: &HashMap<usize, f32>) -> Context {
        let fact = |place: usize| &scope.timeline.at(place).fact;
        let mut latest_first = Vec::from_iter(&self.work);
        latest_first.sort_by_key(|it| Reverse(it.time));
        let text = layout::block([
            (layout::STANDING, self.standing.iter().map(|&place| quoting::standing(fact(place))).collect()),
            (layout::WORKING, self.working.iter().map(|excerpt| quoting::episode(excerpt, Said::Apart)).collect()),
            (layout::FACTS, self.facts.iter().map(|it| it.line.clone()).collect()),
            (layout::WORK, latest_first.into_iter().map(Recollection::lines).collect()),
            (layout::EPISODES, layout::episode_lines(scope.catalog, self.turns.iter().map(|(row, it)| (*row, it)))),
        ]);
        self.turns.sort_by_key(|(_, excerpt)| excerpt.outdated.iter().map(|fact| Reverse(fact.valid_to)).min());
        let remarks = self.work.into_iter().flat_map(|it| it.remarks).map(|it| it.excerpt);
        let episodes: Vec<_> = remarks.chain(self.turns.into_iter().map(|(_, excerpt)| excerpt)).collect();

        let on_lines = self.facts.iter().map(|it| it.place).chain(self.standing.iter().copied());
        let (mut places, mut seen) = (Vec::from_iter(on_lines), HashSet::default());
        places.extend(episodes.iter().flat_map(|excerpt| facts_in(scope, excerpt)));
        places.retain(|&place| seen.insert(place));
        let relevance = |place: &usize| relevances.get(place).copied().unwrap_or(0.0);
        places.sort_by(|a, b| relevance(b).total_cmp(&relevance(a)));
        Context {
            tokens: quoting::cost(&text).div_ceil(quoting::TOKEN),
            text,
            working: self.working,
            facts: places.into_iter().map(|place| fact(place).clone()).collect(),
            standing: self.standing.into_iter().map(|place| fact(place).id).collect(),
            episodes,
            ..Context::default()
        }
    }
}

/// The places of the current facts whose words an excerpt shows.
fn facts_in(scope: &Scope, Excerpt { episode, passage, .. }: &Excerpt) -> impl Iterator<Item = usize> {
    scope.timeline.asserted_in(episode.id).filter(|&place| {
        let edge = scope.timeline.at(place);
        let mut quotes = edge.fact.evidence.iter().filter_map(|it| it.quote.as_deref());
        scope.admits(edge) && !scope.is_held(edge) && quotes.any(|quote| passage.contains(quote))
    })
}
