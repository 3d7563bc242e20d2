//! BM25, of each episode and of each session as a whole, from the user's live episodes alone.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::intent::Term;
use super::row_map::RowMap;
use crate::error::Result;
use crate::projection::catalog::{Catalog, RowId, RowRef, Session};
use crate::projection::keyword::Keywords;
use crate::projection::keyword::analysis::Kind;

/// For the occurrences in a text, and for the turns of a coding session's talk, which returns to its subject many times.
const OF_TEXT: Bm25 = Bm25 { saturation: 0.9, length_penalty: 0.5 };
const OF_TALK: Bm25 = Bm25 { saturation: 4.0, length_penalty: 0.8 };
/// No text counts as longer than this many usual ones, so that one rare code in a long log is still worth something.
const LONGEST: f32 = 4.0;

const IMAGINED_SESSIONS: usize = 8;
/// The fewest postings that are worth handing to another thread.
const SHARE: usize = 1 << 13;

/// Where a query's terms occur.
#[derive(Default)]
pub(super) struct Matches {
    /// How much each term says, in the order of the query's terms: its inverse document frequency.
    pub rarities: Vec<f32>,
    /// The same among the talk of coding sessions, from 0 to 1.
    pub rarities_in_talk: Vec<f32>,
    kinds: Vec<Kind>,
    rows: RowMap<Matched>,
    occurrences: Vec<Occurrence>,
    best: f32,
    session_shares: Vec<f32>,
    talk_shares: Vec<f32>,
}

#[derive(Clone, Copy, Default)]
struct Matched {
    score: f32,
    /// The rarities of the terms that it is the first in its session to hold.
    introduced: f32,
    /// One more than the index of the row's last occurrence, from which the others are linked.
    last: u32,
}

#[derive(Clone, Copy)]
struct Occurrence {
    term: u32,
    score: f32,
    previous: u32,
}

impl Matches {
    pub fn find(keywords: &Keywords, catalog: &Catalog, terms: &[Term]) -> Result<Self> {
        let (postings, [mut sessions, mut talk]) = rayon::join(
            || terms.par_iter().map(|term| live_postings(keywords, catalog, term)).collect::<Result<Vec<_>>>(),
            || {
                let of_text = Sessions::new(catalog, OF_TEXT, |session| session.bytes);
                [of_text, Sessions::new(catalog, OF_TALK, |session| session.coding_talk.into())]
            },
        );
        let postings = postings?;
        let mut matches = Self {
            kinds: terms.iter().map(|term| term.kind).collect(),
            rows: RowMap::of(postings.iter().flatten().map(|(place, _)| place.row), catalog.rows.len()),
            occurrences: Vec::with_capacity(postings.iter().map(Vec::len).sum()),
            ..Self::default()
        };
        let usual_length = catalog.bytes as f32 / catalog.episodes as f32;
        for (index, postings) in (0..).zip(postings) {
            let rarity = rarity(postings.len(), catalog.episodes);
            for (place, count) in postings {
                matches.add(place.row, index, rarity * OF_TEXT.weigh(count, place.bytes as f32 / usual_length));
                match place.session() {
                    Some(session) => {
                        sessions.count(session, place.row, count);
                        if talk.has(session) && catalog.rows[place.row as usize].is_coding_talk() {
                            talk.count(session, place.row, 1);
                        }
                    }
                    None => matches.introduce(place.row, rarity),
                }
            }
            sessions.first_rows().for_each(|row| matches.introduce(row, rarity));
            sessions.score_term();
            matches.rarities_in_talk.push(talk.rarity_of_term());
            talk.score_term();
            matches.rarities.push(rarity);
        }
        Ok(Self { session_shares: sessions.shares(), talk_shares: talk.shares(), ..matches })
    }

    #[inline]
    fn add(&mut self, row: RowId, term: u32, score: f32) {
        let Some(row) = self.rows.get_mut(row) else { return };
        self.occurrences.push(Occurrence { term, score, previous: row.last });
        (row.score, row.last) = (row.score + score, self.occurrences.len() as u32);
        self.best = self.best.max(row.score);
    }

    #[inline]
    fn introduce(&mut self, row: RowId, rarity: f32) {
        self.rows.get_mut(row).into_iter().for_each(|row| row.introduced += rarity);
    }

    #[inline]
    fn matched(&self, row: RowId) -> Matched {
        self.rows.get(row).copied().unwrap_or_default()
    }

    /// 0 unless the row holds a term.
    #[inline]
    pub fn bm25(&self, row: RowId) -> f32 {
        self.matched(row).score
    }

    /// A row's score as a share of the best.
    #[inline]
    pub fn relative(&self, row: RowId) -> f32 {
        share(self.bm25(row), self.best)
    }

    /// Writes the [`relative`](Self::relative) score of each row from `first` on.
    #[inline]
    pub fn relatives(&self, first: usize, scores: &mut [f32]) {
        let best = self.best.max(f32::MIN_POSITIVE);
        scores.fill(0.0);
        let matched = self.rows.within(first..first + scores.len());
        matched.for_each(|(row, it)| scores[row as usize - first] = it.score / best);
    }

    /// The share, by rarity, of the query's terms that a row is the first in its session to hold.
    pub fn introduced(&self, row: RowId) -> f32 {
        share(self.matched(row).introduced, self.rarities.iter().sum())
    }

    /// A session's score as a share of the best session's.
    pub fn of_session(&self, session: u32) -> f32 {
        self.session_shares[session as usize]
    }

    /// The same by what a coding agent and its user said, without the files and the output that they looked at.
    pub fn of_talk(&self, session: u32) -> f32 {
        self.talk_shares.get(session as usize).copied().unwrap_or_default()
    }

    /// The score of several weighted rows read as one text, as a share of the best single row's. Each term counts
    /// once, where it counts most, so a neighbour adds only what the others lack.
    pub fn together(&self, rows: impl Iterator<Item = (RowId, f32)>) -> f32 {
        let mut terms: Vec<(u32, f32)> = Vec::new();
        for (row, weight) in rows {
            for Occurrence { term, score, .. } in self.occurrences_in(row) {
                match terms.iter_mut().find(|(known, _)| *known == term) {
                    Some((_, best)) => *best = best.max(weight * score),
                    None => terms.push((term, weight * score)),
                }
            }
        }
        share(terms.iter().map(|(_, score)| score).sum(), self.best)
    }

    /// The share, by rarity, that a row holds of the query's terms of some kinds.
    pub fn coverage(&self, row: RowId, kinds: &[Kind]) -> f32 {
        let rarity = |term: usize| if kinds.contains(&self.kinds[term]) { self.rarities[term] } else { 0.0 };
        let held = self.occurrences_in(row).map(|occurrence| rarity(occurrence.term as usize)).sum();
        share(held, (0..self.kinds.len()).rev().map(rarity).sum())
    }

    fn occurrences_in(&self, row: RowId) -> impl Iterator<Item = Occurrence> {
        let at = |link: u32| link.checked_sub(1).map(|index| self.occurrences[index as usize]);
        std::iter::successors(at(self.matched(row).last), move |occurrence| at(occurrence.previous))
    }
}

/// Each live episode that holds a term, with how often.
fn live_postings(keywords: &Keywords, catalog: &Catalog, term: &Term) -> Result<Vec<(RowRef, u32)>> {
    let mut found = Vec::new();
    let note = |seq, count| found.push((seq, count));
    if term.is_a_stem {
        keywords.postings_within(term.text.clone()..format!("{}{}", term.text, char::MAX), note)?;
    } else {
        keywords.postings(&term.text, note)?;
    }
    // Each lookup misses the cache. In a loop that waits for none of them, the misses overlap.
    let placed = |&(seq, count): &_| (catalog.place_of(seq), count);
    let mut postings = Vec::from_par_iter(found.par_iter().with_min_len(SHARE).map(placed));
    postings.retain(|(place, _)| place.is_live());
    if term.is_a_stem {
        postings.sort_unstable_by_key(|&(place, count)| (place.row, Reverse(count)));
        postings.dedup_by_key(|(place, _)| place.row);
    }
    Ok(postings)
}

/// Scores sessions, by counting one term at a time in each.
#[derive(Default)]
struct Sessions {
    bm25: Bm25,
    /// Beside the usual length. None at all if every session's is 0.
    lengths: Vec<f32>,
    live: usize,
    /// For each session, how often it holds the term, and in which row first.
    counts: Vec<(u32, RowId)>,
    holding: Vec<u32>,
    scores: Vec<f32>,
}

impl Sessions {
    fn new(catalog: &Catalog, bm25: Bm25, length: impl Fn(&Session) -> u64) -> Self {
        let (mut live, mut total) = (0, 0);
        let lengths =
            catalog.sessions.iter().map(length).inspect(|&it| (live, total) = (live + usize::from(it > 0), total + it));
        let mut lengths = Vec::from_iter(lengths.map(|it| it as f32));
        if live == 0 {
            return Self::default();
        }
        let (usual, all) = (total as f32 / live as f32, lengths.len());
        lengths.iter_mut().for_each(|length| *length /= usual);
        Self { bm25, lengths, live, counts: vec![(0, 0); all], holding: Vec::new(), scores: vec![0.0; all] }
    }

    #[inline]
    fn has(&self, session: u32) -> bool {
        self.lengths.get(session as usize).is_some_and(|&length| length > 0.0)
    }

    #[inline]
    fn count(&mut self, session: u32, row: RowId, occurrences: u32) {
        let (count, first) = &mut self.counts[session as usize];
        if *count == 0 {
            self.holding.push(session);
            *first = row;
        }
        (*count, *first) = (count.saturating_add(occurrences), row.min(*first));
    }

    fn first_rows(&self) -> impl Iterator<Item = RowId> {
        self.holding.iter().map(|&session| self.counts[session as usize].1)
    }

    /// From 0 to 1. A few sessions cannot show that a word is common, so some are imagined that lack it.
    fn rarity_of_term(&self) -> f32 {
        let all = self.live + IMAGINED_SESSIONS;
        (rarity(self.holding.len(), all) / (all as f32).ln()).min(1.0)
    }

    /// Adds the counted term to the scores, and makes ready for the next.
    fn score_term(&mut self) {
        let rarity = rarity(self.holding.len(), self.live);
        for at in self.holding.drain(..).map(|session| session as usize) {
            self.scores[at] += rarity * self.bm25.weigh(std::mem::take(&mut self.counts[at].0), self.lengths[at]);
        }
    }

    /// Each score as a share of the best.
    fn shares(self) -> Vec<f32> {
        let best = self.scores.iter().copied().fold(0.0, f32::max);
        self.scores.into_iter().map(|score| share(score, best)).collect()
    }
}

#[derive(Clone, Copy, Default)]
struct Bm25 {
    /// How soon repeats of a term stop counting: k1.
    saturation: f32,
    /// How much a text's length counts against it: b.
    length_penalty: f32,
}

impl Bm25 {
    /// From 0 towards 1, for `count` occurrences in a text that is `length` times as long as is usual.
    #[inline]
    fn weigh(self, count: u32, length: f32) -> f32 {
        let discount = 1.0 - self.length_penalty + self.length_penalty * length.min(LONGEST);
        count as f32 / (count as f32 + self.saturation * discount)
    }
}

fn rarity(holding: usize, all: usize) -> f32 {
    ((all as f32 + 1.0) / (holding as f32 + 0.5)).ln()
}

fn share(part: f32, whole: f32) -> f32 {
    if part > 0.0 && whole > 0.0 { part / whole } else { 0.0 }
}
