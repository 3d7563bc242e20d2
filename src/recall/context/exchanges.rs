//! From the episodes that were found to the turns that may be shown, each with those that it cannot do without.

use annals_schemas::{Episode, Role};
use foldhash::{HashMap, HashSet};

use super::excerpt::Excerpt;
use super::facts::latest_of;
use super::scope::Scope;
use super::sifting::{SIFTED_BYTES, lasting};
use super::turn::{Part, Turn};
use crate::digest::Digest;
use crate::error::Result;
use crate::projection::catalog::RowId;
use crate::recall::hit::Basis;
use crate::recall::{Recall, exchange};

/// What the agent's reply is worth, beside a turn that did not ask for one, and the least at which it is read.
const UNASKED_REPLY: f32 = 0.08;
const LEAST_REPLY: f32 = 0.02;
/// An answer this short is not shown without its question.
const LEANING_BYTES: u32 = 60;
/// The most that a passage of a past coding turn may cost.
const CODING_COST: usize = 400;

pub(super) struct Exchanges<'a> {
    parts: &'a Recall<'a>,
    pub scope: &'a Scope<'a>,
    /// The relevance of facts, by their places.
    facts: &'a HashMap<usize, f32>,
    /// The most that a passage may cost.
    most: usize,
    /// What is shown already, here or in the prompt.
    seen: HashSet<Digest>,
    shown: HashSet<RowId>,
    pub turns: Vec<Turn>,
}

impl<'a> Exchanges<'a> {
    pub fn new(parts: &'a Recall, scope: &'a Scope, facts: &'a HashMap<usize, f32>, most: usize) -> Self {
        Self { parts, scope, facts, most, seen: HashSet::default(), shown: HashSet::default(), turns: Vec::new() }
    }

    /// Rows' episodes, which no query has found.
    pub fn read(&self, rows: impl IntoIterator<Item = RowId>) -> Result<Vec<(Episode, Basis)>> {
        let seqs = rows.into_iter().map(|row| self.scope.catalog.rows[row as usize].seq);
        let episodes = self.parts.indexes.episodes(seqs)?.into_iter();
        Ok(episodes.map(|(seq, episode)| (episode, Basis { seq, ..Basis::default() })).collect())
    }

    /// An episode on its own, if it is still live and has anything to show.
    pub fn turn(&self, episode: Episode, basis: &Basis, part: Part) -> Option<Turn> {
        let Scope { timeline, catalog, .. } = self.scope;
        let row = catalog.row_of(basis.seq)?;
        // Working memory is of now, so nothing in it has passed.
        let is_past_work = catalog.rows[row as usize].is_coding && part != Part::Latest;
        let lasting = || match &episode.text {
            text if text.len() <= SIFTED_BYTES => lasting(episode.role, text),
            text => {
                let stretch = part.passage(text, &basis.sought, basis.focus.clone(), SIFTED_BYTES);
                lasting(episode.role, &stretch.to_string())
            }
        };
        let text = if is_past_work { Some(lasting()?) } else { None };
        let most = if is_past_work { self.most.min(CODING_COST) } else { self.most };
        let facts: Vec<_> =
            timeline.asserted_in(episode.id).map(|place| (place, self.facts.get(&place).copied())).collect();
        let nearest = facts.iter().filter_map(|&(_, relevance)| relevance).reduce(f32::max);
        let quote = |&(place, relevance): &(usize, Option<f32>)| {
            let evidence = timeline.at(place).fact.evidence.iter().find(|it| it.episode == Some(episode.id))?;
            Some((evidence.quote.as_deref()?, relevance.zip(nearest).map_or(0.0, |(own, best)| own / best.max(1e-6))))
        };
        let quotes: Vec<_> = facts.iter().filter_map(quote).collect();
        Some(Turn::new(row, (self.excerpt(episode, String::new()), text.as_deref()), (basis, part), &quotes, most))
    }

    /// With what has become of the episode's facts.
    pub fn excerpt(&self, mut episode: Episode, passage: String) -> Excerpt {
        let Scope { timeline, present, .. } = self.scope;
        // One that was recorded in UTC is still quoted under the user's date.
        episode.time = self.parts.clock.local(episode.time);
        let (outdated, retracted) =
            (timeline.outdated(episode.id, *present).cloned().collect(), timeline.retracted_in(episode.id));
        Excerpt { episode, passage, outdated, retracted }
    }

    /// Notes a turn that the context shows elsewhere.
    pub fn leave_out(&mut self, row: RowId, excerpt: &Excerpt) {
        self.seen.insert(gist(&excerpt.episode.text));
        self.shown.insert(row);
    }

    pub fn is_shown(&self, row: RowId) -> bool {
        self.shown.contains(&row)
    }

    /// Adds what was found, but for repeats and what the prompt holds.
    pub fn add(&mut self, found: Vec<(Episode, Basis, f32)>) {
        let is_held = |episode: &Episode| self.scope.query.without_episodes.contains(&episode.id);
        let (held, fresh): (Vec<_>, Vec<_>) = found.into_iter().partition(|(episode, ..)| is_held(episode));
        self.seen.extend(held.iter().map(|(episode, ..)| gist(&episode.text)));
        for (episode, basis, weight) in fresh {
            if self.seen.insert(gist(&episode.text)) {
                self.turns.extend(self.turn(episode, &basis, Part::Match).map(|turn| Turn { weight, ..turn }));
            }
        }
    }

    /// Ties each short answer or verdict to what it replies to.
    pub fn add_questions(&mut self, basis: &Basis) -> Result<()> {
        for at in 0..self.turns.len() {
            self.tie(at, self.question_of(self.turns[at].row), basis, Part::Question)?;
        }
        Ok(())
    }

    /// Ties each turn to the rest of its exchange, and adds those that made it outdated.
    pub fn complete(&mut self, basis: &Basis) -> Result<()> {
        let Scope { catalog, timeline, .. } = *self.scope;
        for at in 0..self.turns.len() {
            let Turn { row, weight, ref excerpt, .. } = self.turns[at];
            let ended = excerpt.outdated.iter().filter_map(|fact| timeline.place_of(fact.id));
            let latest = ended.map(|place| timeline.at(latest_of(self.scope, place)));
            let news = latest.filter_map(|edge| catalog.row_ever_of(edge.ended_in.or(edge.sources.first().copied())?));
            let (news, ending) = (Vec::from_iter(news), exchange::conclusion(catalog, row));
            // How coding work ended is told by precedents.
            let ending = ending.filter(|_| !catalog.rows[row as usize].is_coding);
            let reply = ending.filter(|_| excerpt.episode.role == Role::User && UNASKED_REPLY * weight >= LEAST_REPLY);
            let end_of_work = ending.filter(|it| it.follows_work).map(|it| it.row);
            let answer = if self.turns[at].asks() { exchange::answer(catalog, row) } else { end_of_work };

            self.tie(at, self.question_of(row).or(exchange::request(catalog, row)), basis, Part::Question)?;
            self.tie(at, answer, basis, Part::Answer)?;
            self.tie(at, exchange::verdict(catalog, row), basis, Part::Answer)?;
            for row in news {
                self.offer(row, weight, basis)?;
            }
            if let Some(reply) =
                reply.map(|it| self.offer(it.row, UNASKED_REPLY * weight, basis)).transpose()?.flatten()
            {
                self.turns[reply].needs.push(at);
            }
        }
        Ok(())
    }

    fn question_of(&self, row: RowId) -> Option<RowId> {
        let turn = &self.scope.catalog.rows[row as usize];
        exchange::question(self.scope.catalog, row).filter(|_| turn.bytes <= LEANING_BYTES || turn.cues.is_a_verdict())
    }

    /// Has the turn `at` need that of `row`, if there is one.
    fn tie(&mut self, at: usize, row: Option<RowId>, basis: &Basis, part: Part) -> Result<()> {
        let other = row.map(|row| self.place_of(row, basis, part)).transpose()?.flatten();
        self.turns[at].needs.extend(other);
        Ok(())
    }

    /// Gives a row's turn at least this weight.
    fn offer(&mut self, row: RowId, weight: f32, basis: &Basis) -> Result<Option<usize>> {
        Ok(self
            .place_of(row, basis, Part::Match)?
            .inspect(|&at| self.turns[at].weight = self.turns[at].weight.max(weight)))
    }

    /// Where a row is among the turns, to which it is added unless it may not be shown.
    fn place_of(&mut self, row: RowId, basis: &Basis, part: Part) -> Result<Option<usize>> {
        let known = self.turns.iter().position(|turn| turn.row == row);
        if known.is_some() || self.shown.contains(&row) || !self.scope.episodes.admits(row) {
            return Ok(known);
        }
        let basis =
            Basis { seq: self.scope.catalog.rows[row as usize].seq, sought: basis.sought.clone(), ..Basis::default() };
        let episode = self.parts.indexes.episodes([basis.seq])?.pop().map(|(_, episode)| episode);
        let wanted = episode.filter(|episode| !self.scope.query.without_episodes.contains(&episode.id));
        let Some(turn) = wanted.and_then(|episode| self.turn(episode, &basis, part)) else { return Ok(None) };
        self.turns.push(turn);
        Ok(Some(self.turns.len() - 1))
    }
}

/// What texts share if they differ only in case and spacing, or if they are very long and the same.
fn gist(text: &str) -> Digest {
    if text.len() > SIFTED_BYTES {
        return Digest::of(text);
    }
    Digest::of(text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase())
}
