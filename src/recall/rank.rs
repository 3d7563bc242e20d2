//! One search, from start to end.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use annals_schemas::{Role, Seq, UserId};

use super::filter::RowFilter;
use super::findings::Findings;
use super::hit::{Basis, Hit, Results};
use super::intent::{Intent, Side};
use super::keyword::Matches;
use super::meaning::Cosines;
use super::passage::Sought;
use super::query::{Mode, Query};
use super::signals::{Contribution, Scorer};
use super::{pool, relevance, rerank, shortlist, threads};
use crate::error::{Error, ErrorKind, Result};
use crate::projection::catalog::RowId;
use crate::projection::vector::{Quantized, Vectors};
use crate::recall::Recall;
use crate::store::Space;
use crate::store::remote::Shortlist;

pub(crate) fn search(parts: &Recall, user: &UserId, query: &Query) -> Result<Results> {
    let started = Instant::now();
    query.validate()?;
    let mut search = Search { parts, user, query, notices: Vec::new() };
    let hits =
        if query.mode == Mode::Keyword { search.run() } else { parts.embeddings.while_loading(|| search.run()) }?;
    Ok(Results { hits, notices: search.notices, took_ms: milliseconds_since(started) })
}

pub(super) fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_micros() as f64 / 1e3
}

struct Search<'a> {
    parts: &'a Recall<'a>,
    user: &'a UserId,
    query: &'a Query,
    notices: Vec<String>,
}

/// A query as a vector.
struct Probe {
    space: Space,
    vector: Quantized,
    /// What the vector index found for it, if that is on a server.
    shortlist: Option<Shortlist>,
}

/// A hit whose episode is yet to be read.
struct Ranked {
    seq: Seq,
    score: f32,
    signals: Vec<Contribution>,
    basis: Basis,
    /// The turn before, if this one replies to it.
    question: Option<Seq>,
}

impl Search<'_> {
    fn run(&mut self) -> Result<Vec<Hit>> {
        let Self { parts, user, query, .. } = *self;
        let Some(intent) = self.intent()? else { return Ok(Vec::new()) };
        let probe = self.probe(if query.mode == Mode::Vector { query.wording() } else { &intent.wording })?;
        let depth = if query.rerank { query.limit.max(rerank::DEPTH) } else { query.limit };
        let ranked = self.rank(&intent, probe.as_ref(), depth)?;
        // A change of model that ends during a search takes the old vectors away, which looks like a backlog.
        let is_retired =
            |Probe { space, .. }: &Probe| !parts.models.space().is_ok_and(|current| current.file == space.file);
        if !self.notices.is_empty() && probe.as_ref().is_some_and(is_retired) {
            self.notices.clear();
            return self.run();
        }

        let mut episodes = parts.indexes.episodes(user, ranked.iter().map(|it| it.seq))?.into_iter().peekable();
        let read = ranked.into_iter().filter_map(|Ranked { seq, score, signals, basis, question }| {
            let (_, episode) = episodes.next_if(|&(found, _)| found == seq)?;
            Some((Hit { episode, score, signals, basis }, question))
        });
        let (mut hits, questions): (Vec<_>, Vec<_>) = read.unzip();
        if query.rerank && !hits.is_empty() {
            let text =
                |&seq: &Option<Seq>| Ok(parts.indexes.episodes(user, seq)?.pop().map(|(_, episode)| episode.text));
            let questions = questions.iter().take(rerank::DEPTH).map(text).collect::<Result<Vec<_>>>()?;
            match parts.models.reranker() {
                Ok(model) => rerank::rerank(&model, query.wording(), &mut hits, &questions)?,
                Err(error) => self.notices.push(format!("did not rerank: {}", error.explain())),
            }
        }
        hits.truncate(query.limit);
        Ok(hits)
    }

    /// None if the user has no episodes, so that no model is loaded for nothing.
    fn intent(&mut self) -> Result<Option<Intent>> {
        let Self { parts, user, query, .. } = *self;
        if query.text.trim().len() > Query::MAX_BYTES {
            self.notices.push(format!("only the first {} bytes of the query were read", Query::MAX_BYTES));
        }
        let catalog = parts.indexes.catalog()?;
        let catalog = catalog.of_user(user);
        let now = query.now.map_or_else(|| parts.clock.now(), |now| parts.clock.local(now));
        Ok((catalog.episodes > 0).then(|| Intent::of(query.wording(), now, |name| catalog.has_speaker(name))))
    }

    /// None if the search goes by keyword alone.
    fn probe(&mut self, wording: &str) -> Result<Option<Probe>> {
        let Self { parts, user, query, .. } = *self;
        let embed = || {
            let space = parts.models.space()?;
            let vector = Quantized::new(&space.embedder().embed_query(wording)?);
            parts.embeddings.embed_for_search(&space, Some(user))?;
            let ask = |remote: Arc<_>| parts.remote.shortlist(&remote, &space, &vector, &query.filter.for_remote(user));
            let shortlist = parts.remote.current()?.map(ask).transpose()?;
            Ok(Some(Probe { space, vector, shortlist }))
        };
        match self.query.mode {
            Mode::Keyword => Ok(None),
            Mode::Vector => embed(),
            Mode::Hybrid => embed().or_else(|error: Error| match error.kind() {
                ErrorKind::Model | ErrorKind::ModelMismatch | ErrorKind::Unavailable => {
                    self.notices.push(format!("searched by keyword only: {}", error.explain()));
                    Ok(None)
                }
                _ => Err(error),
            }),
        }
    }

    fn rank(&mut self, intent: &Intent, probe: Option<&Probe>, depth: usize) -> Result<Vec<Ranked>> {
        let Self { parts, user, query, .. } = *self;
        let unrelated = probe.filter(|_| query.only_relevant).map(|it| it.space.unrelated_cosine()).transpose()?;
        let leads = parts.indexes.timeline(user)?.leads(query.wording());
        let catalog = parts.indexes.catalog()?;
        let catalog = catalog.of_user(user);
        let keywords = parts.indexes.keywords()?;
        let mut row_filter = query.filter.for_rows(catalog);
        for (key, value) in &query.filter.metadata {
            row_filter.require_metadata(&keywords, user, key, value)?;
        }
        let vectors = probe.map(|it| parts.embeddings.vectors(&it.space.file)).transpose()?;
        let scan = vectors.as_deref().zip(probe.map(|it| &it.vector));
        let find = || Matches::find(&keywords, user, catalog, &intent.terms);
        let shortlist =
            probe.and_then(|it| it.shortlist.as_ref()).filter(|it| shortlist::is_enough(it, &row_filter, depth));
        let compare = || match (scan, shortlist) {
            (Some((vectors, vector)), Some(it)) => Cosines::of_shortlist(it, vectors.comparer(user, vector), catalog),
            (Some((vectors, vector)), None) => Cosines::scan(vectors, user, catalog, vector),
            (None, _) => Cosines::default(),
        };
        let (matches, cosines) = threads::install(|| rayon::join(find, compare));
        let matches = matches?;
        drop(keywords);
        if let Some(pending @ 1..) = vectors.as_ref().map(|vectors| vectors.pending(Some(user))) {
            let all = catalog.episodes;
            self.notices.push(format!("indexing is under way: {pending} of {all} episodes are found only by keyword"));
        }

        let leads = leads.iter().filter_map(|lead| Some((catalog.row_ever_of(lead.source)?, lead.hops))).collect();
        let findings = Findings { catalog, intent, matches: &matches, cosines: &cosines, leads };
        let (ranker, mut ranking) = threads::install(|| {
            let ranker = Ranker::new(&findings, &row_filter, query.mode, parts.settings.search_candidates);
            let ranking = ranker.ranking(&row_filter);
            (ranker, ranking)
        });
        if query.only_relevant {
            ranking = relevance::relevant(&findings, &row_filter, unrelated.unwrap_or_default(), ranking);
        }

        let terms = intent.terms.iter().map(|term| term.text.clone());
        let sought = Arc::new(Sought::new(terms.zip(matches.rarities.iter().copied())));
        let wants_agent = intent.side == Some(Side::Agent);
        let ranked = ranking.into_iter().take(depth).map(|(row, score)| {
            let seq = catalog.rows[row as usize].seq;
            let signals = if query.explain { ranker.signals(row, score) } else { Vec::new() };
            let focus = scan.and_then(|(vectors, vector)| nearest_chunk(vectors, user, seq, vector));
            let basis = Basis { sought: sought.clone(), focus: focus.unwrap_or_default() };
            let previous = catalog.around(row).0.last().map(|&row| &catalog.rows[row as usize]);
            let question = previous.filter(|it| it.cues.asks() || (wants_agent && it.role == Role::User));
            Ranked { seq, score, signals, basis, question: question.map(|it| it.seq) }
        });
        Ok(ranked.collect())
    }
}

/// What orders the rows, in each [`Mode`].
enum Ranker<'a> {
    Keyword(&'a Matches),
    Vector(&'a Cosines<'a>),
    Hybrid(Scorer<'a>),
}

impl<'a> Ranker<'a> {
    fn new(findings: &'a Findings, row_filter: &RowFilter, mode: Mode, candidates: usize) -> Self {
        match mode {
            Mode::Keyword => Self::Keyword(findings.matches),
            Mode::Vector => Self::Vector(findings.cosines),
            Mode::Hybrid => Self::Hybrid(Scorer::new(
                findings,
                pool::gather(findings, row_filter, candidates.max(Query::MAX_LIMIT)),
            )),
        }
    }

    fn ranking(&self, row_filter: &RowFilter) -> Vec<(RowId, f32)> {
        let count = Query::MAX_LIMIT;
        match self {
            Self::Keyword(matches) => pool::best_of_shelf(row_filter, count, |first, scores| {
                let bm25 = (first as RowId..).map(|row| matches.bm25(row));
                scores.iter_mut().zip(bm25).for_each(|(score, it)| *score = if it > 0.0 { it } else { f32::NAN });
            }),
            Self::Vector(cosines) => pool::best_of_shelf(row_filter, count, |first, scores| {
                scores.fill(f32::NAN);
                scores.iter_mut().zip(cosines.from(first)).for_each(|(score, &cosine)| *score = cosine);
            }),
            Self::Hybrid(scorer) => pool::best(scorer.scores(), row_filter, count),
        }
    }

    fn signals(&self, row: RowId, score: f32) -> Vec<Contribution> {
        match self {
            Self::Keyword(_) => vec![Contribution::new("bm25", 1.0, score)],
            Self::Vector(_) => vec![Contribution::new("cosine", 1.0, score)],
            Self::Hybrid(scorer) => scorer.explain(row),
        }
    }
}

fn nearest_chunk(vectors: &Vectors, user: &UserId, seq: Seq, query: &Quantized) -> Option<Range<usize>> {
    let cosine = |vector: &Quantized| query.cosine(vector.values(), vector.scale());
    let chunks = vectors.chunks(user, seq).into_iter().map(|chunk| (cosine(&chunk.vector), chunk.span));
    chunks.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, span)| span)
}
