//! One search, from start to end.

use std::sync::Arc;
use std::time::Instant;

use annals_schemas::Seq;

use super::hit::{Hit, Results};
use super::intent::Intent;
use super::probe::Probe;
use super::query::{Mode, Query};
use super::rank::{Asked, Coding, Purpose, Ranked, Ranking, rank};
use super::rerank;
use crate::error::{Error, ErrorKind, Result};
use crate::projection::graph::IndexedTimeline;
use crate::recall::Recall;

const FOREIGN_QUERY: &str = "searched by keyword only: the embedding model cannot read the query's language; \
    `annals status` names one that can";

/// What a search finds and, for a context, the relevance of the nearest facts and the nearest coding work.
#[derive(Default)]
pub(super) struct Found {
    pub results: Results,
    /// By their places in the timeline.
    pub facts: Vec<(usize, f32)>,
    pub coding: Coding,
    /// Whether no model judged them.
    pub is_by_words: bool,
}

pub(crate) fn search(parts: &Recall, query: &Query) -> Result<Results> {
    query.validate()?;
    Ok(find(parts, query, &*parts.indexes.timeline()?, Purpose::Search)?.results)
}

/// `query` must be valid.
pub(super) fn find(parts: &Recall, query: &Query, timeline: &IndexedTimeline, purpose: Purpose) -> Result<Found> {
    let started = Instant::now();
    let mut search = Search { parts, query, timeline, purpose, notices: Vec::new() };
    let mut found =
        if query.mode == Mode::Keyword { search.run() } else { parts.embeddings.while_loading(|| search.run()) }?;
    (found.results.notices, found.results.took_ms) = (search.notices, milliseconds_since(started));
    Ok(found)
}

pub(super) fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_micros() as f64 / 1e3
}

struct Search<'a> {
    parts: &'a Recall<'a>,
    query: &'a Query,
    timeline: &'a IndexedTimeline,
    purpose: Purpose,
    notices: Vec<String>,
}

impl Search<'_> {
    fn run(&mut self) -> Result<Found> {
        let Self { parts, query, timeline, .. } = *self;
        let Some(intent) = self.intent()? else { return Ok(Found::default()) };
        let depth = if query.rerank { query.limit.max(rerank::DEPTH) } else { query.limit };
        let mut asked = Asked {
            query,
            intent: &intent,
            timeline,
            depth,
            purpose: self.purpose,
            probe: None,
            fact_vectors: None,
            shortlist: None,
        };
        self.embed(&mut asked)?;
        let Ranking { ranked, facts, coding, notice } = rank(parts, &asked)?;
        // A change of model that ends during a search takes the old vectors away, which looks like a backlog.
        let is_retired = |Probe { space, .. }: &Probe| {
            !parts.models.space().is_ok_and(|current| current.record.digest() == space.record.digest())
        };
        if notice.is_some() && asked.probe.as_ref().is_some_and(is_retired) {
            self.notices.clear();
            return self.run();
        }
        self.notices.extend(notice);

        let mut episodes = parts.indexes.episodes(ranked.iter().map(|it| it.basis.seq))?.into_iter().peekable();
        let read = ranked.into_iter().filter_map(
            |Ranked { score, relevance, signals, relevance_signals, basis, question }| {
                let (_, episode) = episodes.next_if(|&(found, _)| found == basis.seq)?;
                Some((Hit { episode, score, relevance, signals, relevance_signals, basis }, question))
            },
        );
        let (mut hits, questions): (Vec<_>, Vec<_>) = read.unzip();
        if query.rerank && !hits.is_empty() {
            let text = |&seq: &Option<Seq>| Ok(parts.indexes.episodes(seq)?.pop().map(|(_, episode)| episode.text));
            let questions = questions.iter().take(rerank::DEPTH).map(text).collect::<Result<Vec<_>>>()?;
            match parts.models.reranker() {
                Ok(model) => rerank::rerank(&model, query.wording(), &mut hits, &questions)?,
                Err(error) => self.notices.push(format!("did not rerank: {}", error.explain())),
            }
        }
        if self.purpose == Purpose::Search {
            hits.truncate(query.limit);
        }
        Ok(Found { results: Results { hits, ..Results::default() }, facts, coding, is_by_words: asked.probe.is_none() })
    }

    /// None if the user has no memories, so that no model is loaded for nothing.
    fn intent(&mut self) -> Result<Option<Intent>> {
        let Self { parts, query, timeline, .. } = *self;
        if query.text.trim().len() > Query::MAX_BYTES {
            self.notices.push(format!("only the first {} bytes of the query were read", Query::MAX_BYTES));
        }
        let catalog = parts.indexes.catalog()?;
        let catalog = &*catalog;
        let now = query.now.map_or_else(|| parts.clock.now(), |now| parts.clock.local(now));
        let has_memories = catalog.episodes > 0 || timeline.facts().next().is_some();
        Ok(has_memories.then(|| Intent::of(query.wording(), now, |name| catalog.has_speaker(name))))
    }

    /// Adds what the embedding model makes of the query, unless the search is to go by keyword alone.
    fn embed(&mut self, asked: &mut Asked) -> Result<()> {
        let Self { parts, query, timeline, .. } = *self;
        let is_hybrid = query.mode == Mode::Hybrid;
        let mut embed = || {
            let wording = if is_hybrid { &asked.intent.wording } else { query.wording() };
            let probe = Probe::of(wording, parts.models.space()?)?;
            if is_hybrid && asked.intent.is_foreign && !probe.scale.is_multilingual {
                self.notices.push(FOREIGN_QUERY.to_owned());
                return Ok(());
            }
            let Probe { space, vector, .. } = &probe;
            parts.embeddings.embed_for_search(space)?;
            parts.embeddings.embed_facts_for_search(space)?;
            let ask =
                |remote: Arc<_>| parts.remote.shortlist(&remote, space, vector, &query.filter.for_remote(parts.user));
            asked.shortlist = parts.remote.current()?.map(ask).transpose()?;
            asked.fact_vectors = Some(parts.embeddings.of_facts(timeline, &space.record)?);
            asked.probe = Some(probe);
            Ok(())
        };
        let outcome: Result<(), Error> = if query.mode == Mode::Keyword { Ok(()) } else { embed() };
        outcome.or_else(|error| match error.kind() {
            ErrorKind::Model | ErrorKind::ModelMismatch | ErrorKind::Unavailable if is_hybrid => {
                self.notices.push(format!("searched by keyword only: {}", error.explain()));
                Ok(())
            }
            _ => Err(error),
        })
    }
}
