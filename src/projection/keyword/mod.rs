//! The keyword index: for each user and term, the revisions that hold the term and how often.
//!
//! tantivy keeps the postings, but does not score them. Its statistics are global and count deleted documents, while a
//! user's ranking must depend on that user's live episodes alone. So terms are prefixed by user, nothing is ever
//! deleted, and recall computes BM25 from the postings that the catalog calls live.

pub(crate) mod analysis;
pub(crate) mod english;
pub(crate) mod foreign;
pub(crate) mod labels;
mod segments;

use std::ops::Range;
use std::path::Path;

use annals_schemas::{Change, Episode, Record, Seq, UserId};
use foldhash::HashMap;

use super::{Batches, Projection};
use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::log::Position;
pub(crate) use labels::Measure;
use segments::Segments;

#[derive(Default)]
pub(crate) struct Keywords {
    committed: Segments,
    /// The postings of the events after the checkpoint.
    tail: HashMap<String, Vec<(Seq, u32)>>,
}

impl Keywords {
    /// Visits each of the user's revisions, live or not, that holds `term`, with the number of times it does.
    pub fn postings(&self, user: &UserId, term: &str, mut visit: impl FnMut(Seq, u32)) -> Result<()> {
        let term = prefix(user) + term;
        self.committed.postings(&term, &mut visit)?;
        self.tail.get(&term).into_iter().flatten().for_each(|&(seq, frequency)| visit(seq, frequency));
        Ok(())
    }

    /// As [`postings`](Self::postings), for each term in a range.
    pub fn postings_within(&self, user: &UserId, terms: Range<String>, mut visit: impl FnMut(Seq, u32)) -> Result<()> {
        let terms = prefix(user) + &terms.start..prefix(user) + &terms.end;
        self.committed.postings_within(&terms, |_, seq, frequency| visit(seq, frequency))?;
        let in_tail = self.tail.iter().filter(|(term, _)| terms.contains(*term));
        in_tail.flat_map(|(_, postings)| postings).for_each(|&(seq, frequency)| visit(seq, frequency));
        Ok(())
    }
}

impl Projection for Keywords {
    const NAME: &str = "keyword";
    const VERSION: u32 = 3;

    fn checkpoint(folder: &Path) -> Result<Position> {
        segments::checkpoint(folder)
    }

    fn extend(folder: &Path, batches: &mut Batches) -> Result<()> {
        let mut writer = segments::Writer::open(folder)?;
        let mut end = None;
        for batch in batches {
            let batch = batch?;
            episodes(&batch.records).try_for_each(|(seq, episode)| writer.add(seq, document(episode)))?;
            end = Some(batch.end);
        }
        end.map_or(Ok(()), |end| writer.commit(end))
    }

    /// Compares a sum over all postings, which does not depend on how they are split into segments.
    fn audit(folder: &Path, batches: &mut Batches) -> Result<()> {
        let weight = |term: &[u8], seq: Seq| u64::from(crc32fast::hash(term)).wrapping_mul(2 * seq.0 + 1);
        let (mut balance, every_term) = (0u64, String::new()..char::MAX.into());
        Segments::default().reopen(folder)?.postings_within(&every_term, |term, seq, frequency| {
            balance = balance.wrapping_add(weight(term, seq).wrapping_mul(frequency.into()));
        })?;
        for batch in batches {
            for (seq, episode) in episodes(&batch?.records) {
                let document = document(episode);
                let terms = document.split_ascii_whitespace();
                balance = terms.fold(balance, |sum, term| sum.wrapping_sub(weight(term.as_bytes(), seq)));
            }
        }
        if balance == 0 { Ok(()) } else { Err(Error::damaged("its postings differ from the log")) }
    }

    fn load(&mut self, folder: &Path, _: Seq) -> Result<()> {
        *self = Self { committed: self.committed.reopen(folder)?, tail: HashMap::default() };
        Ok(())
    }

    fn apply(&mut self, record: &Record) -> Result<()> {
        for (seq, episode) in episodes(std::slice::from_ref(record)) {
            for term in document(episode).split_ascii_whitespace() {
                let postings = self.tail.entry(term.to_owned()).or_default();
                match postings.last_mut() {
                    Some((last, frequency)) if *last == seq => *frequency += 1,
                    _ => postings.push((seq, 1)),
                }
            }
        }
        Ok(())
    }
}

fn episodes(records: &[Record]) -> impl Iterator<Item = (Seq, &Episode)> {
    records.iter().filter_map(|record| match &record.event.change {
        Change::Episode(revision) => Some((record.seq, &revision.episode)),
        _ => None,
    })
}

/// An episode's terms, each prefixed by its user and followed by a space.
fn document(episode: &Episode) -> String {
    let (prefix, mut document) = (prefix(&episode.user), String::new());
    let emit = &mut |term: &str| document.extend([prefix.as_str(), term, " "]);
    episode.speaker.iter().chain([&episode.text]).for_each(|text| analysis::terms(text, emit));
    labels::of_episode(episode, emit);
    document
}

fn prefix(user: &UserId) -> String {
    Digest::of(user).to_string()
}
