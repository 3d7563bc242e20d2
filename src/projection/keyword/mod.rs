//! The keyword index: for each term, the revisions that hold the term and how often.
//!
//! tantivy keeps the postings, but does not score them. Its statistics count deleted documents, while a ranking must
//! depend on live episodes alone. So only erasure deletes, and recall computes BM25 from the postings that the catalog
//! calls live.

pub(crate) mod analysis;
pub(crate) mod english;
pub(crate) mod foreign;
pub(crate) mod labels;
mod segments;

use std::ops::Range;
use std::path::Path;

use annals_schemas::{Change, Episode, Record, Seq};
use foldhash::HashMap;

use super::{Batches, Patch, Projection};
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
    /// Visits each revision, live or not, that holds `term`, with the number of times it does.
    pub fn postings(&self, term: &str, mut visit: impl FnMut(Seq, u32)) -> Result<()> {
        self.committed.postings(term, &mut visit)?;
        self.tail.get(term).into_iter().flatten().for_each(|&(seq, frequency)| visit(seq, frequency));
        Ok(())
    }

    /// As [`postings`](Self::postings), for each term in a range.
    pub fn postings_within(&self, terms: Range<String>, mut visit: impl FnMut(Seq, u32)) -> Result<()> {
        self.committed.postings_within(&terms, |_, seq, frequency| visit(seq, frequency))?;
        let in_tail = self.tail.iter().filter(|(term, _)| terms.contains(*term));
        in_tail.flat_map(|(_, postings)| postings).for_each(|&(seq, frequency)| visit(seq, frequency));
        Ok(())
    }
}

impl Projection for Keywords {
    const NAME: &str = "keyword";
    const VERSION: u32 = 4;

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
            if writer.is_full() {
                break;
            }
        }
        end.map_or(Ok(()), |end| writer.commit(end))
    }

    fn patch(from: &Path, to: &Path, Patch { edited, replacements, checkpoint }: &Patch) -> Result<()> {
        segments::link(from, to)?;
        let mut writer = segments::Writer::open(to)?;
        writer.erase(edited)?;
        episodes(replacements).try_for_each(|(seq, episode)| writer.add(seq, document(episode)))?;
        writer.commit(*checkpoint)
    }

    /// Compares a sum over all postings, which does not depend on how they are split into segments.
    fn audit(folder: &Path, batches: &mut Batches) -> Result<()> {
        let weight = |term: &[u8], seq: Seq| u64::from(crc32fast::hash(term)).wrapping_mul(2 * seq.0 + 1);
        let (mut balance, every_term) = (0u64, String::new()..char::MAX.into());
        Segments::default().reopen(folder)?.0.postings_within(&every_term, |term, seq, frequency| {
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

    fn load(&mut self, folder: &Path, _: Seq) -> Result<Position> {
        let (committed, checkpoint) = self.committed.reopen(folder)?;
        *self = Self { committed, ..Self::default() };
        Ok(checkpoint)
    }

    fn bytes(&self) -> usize {
        self.tail.len() * 160 + self.committed.len() * (16 << 10)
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

/// An episode's terms, each followed by a space.
fn document(episode: &Episode) -> String {
    let mut document = String::new();
    let emit = &mut |term: &str| document.extend([term, " "]);
    episode.speaker.iter().chain([&episode.text]).for_each(|text| analysis::terms(text, emit));
    labels::of_episode(episode, emit);
    document
}
