//! From a query to the order and the relevance of a user's episodes. It reads the indexes, and no text.

use std::ops::Range;
use std::sync::Arc;

use annals_schemas::{Role, Seq};
use foldhash::HashMap;

use super::contribution::Contribution;
use super::filter::RowFilter;
use super::findings::{Directions, Findings};
use super::first_pass::FirstPass;
use super::hit::Basis;
use super::intent::{Intent, Side};
use super::keyword::Matches;
use super::meaning::{Cosines, Legible};
use super::passage::Sought;
use super::pool::{self, Pool};
use super::probe::Probe;
use super::query::{Mode, Query};
use super::signals::Scorer;
use super::stints::{self, Stint};
use super::subject::Subject;
use super::{facts, shortlist};
use crate::error::{Error, Result};
use crate::projection::catalog::RowId;
use crate::projection::graph::{FactVectors, IndexedTimeline};
use crate::projection::vector::{Quantized, Vectors};
use crate::recall::Recall;
use crate::store::remote::Shortlist;
use crate::threads;

/// How many turns of coding sessions a context considers one by one.
const CODING_TURNS: usize = 24;

/// What a ranking is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Search,
    /// A context has rules of its own for coding sessions, whose turns so take no other's place.
    Context,
}

/// A query, with all that has been made of it.
pub(super) struct Asked<'a> {
    pub query: &'a Query,
    pub intent: &'a Intent,
    pub timeline: &'a IndexedTimeline,
    /// How many hits are wanted.
    pub depth: usize,
    pub purpose: Purpose,
    /// None for a search without a model, as are the facts' vectors.
    pub probe: Option<Probe>,
    pub fact_vectors: Option<Arc<FactVectors>>,
    /// What the vector index found, if that is on a server.
    pub shortlist: Option<Shortlist>,
}

#[derive(Default)]
pub(super) struct Ranking {
    pub ranked: Vec<Ranked>,
    /// For a context: the places of the nearest facts, with their relevance, and the nearest coding work.
    pub facts: Vec<(usize, f32)>,
    pub coding: Coding,
    /// Of a backlog to embed.
    pub notice: Option<String>,
}

/// What a context needs, beside their hits, to choose from coding sessions.
#[derive(Default)]
pub(super) struct Coding {
    pub stints: Vec<Stint>,
    pub subject: Subject,
    /// To the query, by the facts' places.
    pub closeness_of_facts: HashMap<usize, f32>,
    pub is_a_lookup: bool,
    pub is_routine: bool,
}

/// A hit whose episode is yet to be read.
pub(super) struct Ranked {
    pub score: f32,
    pub relevance: f32,
    pub signals: Vec<Contribution>,
    pub relevance_signals: Vec<Contribution>,
    pub basis: Basis,
    /// The turn before, if this one replies to it.
    pub question: Option<Seq>,
}

pub(super) fn rank(parts: &Recall, asked: &Asked) -> Result<Ranking> {
    let (&Asked { query, intent, timeline, depth, purpose, .. }, probe) = (asked, asked.probe.as_ref());
    let leads = timeline.leads(query.wording());
    let catalog = parts.indexes.catalog()?;
    let catalog = &*catalog;
    let keywords = parts.indexes.keywords()?;
    let row_filter = query.filter.for_rows(catalog, &keywords)?;
    let vectors = probe.map(|it| parts.embeddings.vectors(&it.space.record)).transpose()?;
    let scan = vectors.as_deref().zip(probe);
    let legible = Legible::new(catalog, query.mode == Mode::Vector || probe.is_some_and(|it| it.scale.is_multilingual));

    let find = || {
        let matches = Matches::find(&keywords, catalog, &intent.terms)?;
        let meanings = probe.zip(asked.fact_vectors.as_deref());
        let near = facts::nearest(timeline, (query.wording(), intent, &matches.rarities), meanings);
        Ok::<_, Error>((matches, near))
    };
    let shortlist = asked.shortlist.as_ref().filter(|it| shortlist::is_enough(it, &row_filter, depth));
    let first_pass = FirstPass::for_rows(&row_filter, parts.settings.search_candidates.max(Query::MAX_LIMIT));
    let ((matches, near), cosines) = threads::for_search(|| {
        let Some((vectors, Probe { vector, .. })) = scan else { return find().map(|it| (it, Cosines::default())) };
        let (found, cosines) = match (shortlist, first_pass) {
            (Some(it), _) => rayon::join(find, || Cosines::of_shortlist(it, vectors.comparer(vector), legible)),
            (None, None) => rayon::join(find, || Cosines::scan(vectors, legible, vector)),
            (None, Some(pass)) => {
                let compare = |seqs: Vec<_>| legible.cosines(vectors.comparer(vector), &seqs);
                let (found, mut compared) = rayon::join(find, || compare(pass.by_meaning(vectors, vector)));
                let hybrid = found.iter().filter(|_| query.mode == Mode::Hybrid);
                compared.extend(compare(hybrid.flat_map(|(matches, _)| pass.by_words(intent, matches)).collect()));
                (found, Cosines::of_candidates(&compared, vectors.comparer(vector), legible))
            }
        };
        found.map(|it| (it, cosines))
    })?;
    drop(keywords);
    let cosines = probe.iter().fold(cosines, |cosines, probe| cosines.on(probe.scale));
    let notice = vectors.as_ref().map(|vectors| vectors.backlog().len()).filter(|&it| it > 0).map(|pending| {
        format!("indexing is under way: {pending} of {} episodes are found only by keyword", catalog.episodes)
    });

    let findings = Findings {
        catalog,
        intent,
        matches: &matches,
        cosines: &cosines,
        leads: leads.iter().filter_map(|lead| Some((catalog.row_ever_of(lead.source)?, lead.hops))).collect(),
        facts: facts::by_row(&near, timeline, catalog),
        directions: scan.map(|(vectors, probe)| Directions {
            probe,
            legible,
            need: vectors.comparer(&probe.need),
            centre: vectors.comparer(vectors.centre()),
        }),
    };
    let (scorer, order) =
        threads::for_search(|| order(&findings, &row_filter, query.mode, parts.settings.search_candidates));

    let idleness = probe.map_or(0.0, |it| it.idleness);
    // "Thanks, go on" needs nothing, however often it has been said before.
    let heed = if intent.is_courtesy() { 0.0 } else { 1.0 };
    let best = order.iter().take(Query::DEFAULT_LIMIT).map(|&(row, _)| scorer.score(row)).fold(f32::MIN, f32::max);
    let is_apart = |row: RowId| purpose == Purpose::Context && catalog.rows[row as usize].is_coding;
    let others = order.iter().filter(|&&(row, _)| !is_apart(row));
    let apart = order.iter().filter(|&&(row, _)| is_apart(row) && findings.may_be_quoted(row));
    let weigh = |&(row, score)| {
        let (ties, gap) = (findings.ties(scorer.cause(row)), (best - scorer.score(row)).max(0.0));
        (row, score, heed * ties.relevance(gap, idleness), ties.signals(gap, idleness))
    };
    let sought = Arc::new(Sought::new(&intent.terms, &matches.rarities));
    let wanted = others.map(weigh).filter(|&(_, _, relevance, _)| relevance >= query.min_relevance).take(depth);
    let wanted = wanted.chain(apart.take(CODING_TURNS).map(weigh));
    let ranked = wanted.map(|(row, score, relevance, relevance_signals)| {
        let seq = catalog.rows[row as usize].seq;
        let signals = match query.mode {
            _ if !query.explain => Vec::new(),
            Mode::Keyword => vec![Contribution::new("bm25", 1.0, score)],
            Mode::Vector => vec![Contribution::new("cosine", 1.0, score)],
            Mode::Hybrid => scorer.explain(row),
        };
        let relevance_signals = if query.explain { relevance_signals.into() } else { Vec::new() };
        let focus = scan.and_then(|(vectors, probe)| nearest_chunk(vectors, seq, &probe.vector));
        let closeness = findings.closeness(row);
        let basis = Basis { sought: sought.clone(), focus: focus.unwrap_or_default(), seq, closeness };
        let previous = catalog.around(row).0.last().map(|&row| &catalog.rows[row as usize]);
        let question =
            previous.filter(|it| it.cues.asks() || (intent.side == Some(Side::Agent) && it.role == Role::User));
        Ranked { score, relevance, signals, relevance_signals, basis, question: question.map(|it| it.seq) }
    });

    let ranked = ranked.collect();
    if purpose == Purpose::Search {
        return Ok(Ranking { ranked, notice, ..Ranking::default() });
    }

    let firsts = order.first().map(|&(row, _)| findings.ties(row)).into_iter().chain(near.first().map(|it| it.ties));
    let strongest = firsts.map(|ties| ties.strength()).fold(0.0, f32::max);
    let facts = near.iter().map(|it| (it.place, heed * it.ties.relevance_of_fact(strongest, idleness))).collect();
    let coding = Coding {
        stints: if intent.is_routine() { Vec::new() } else { stints::nearest(&findings, &scorer.votes) },
        subject: Subject::of(intent, &matches),
        closeness_of_facts: near.iter().filter_map(|it| Some((it.place, it.ties.closeness?[0]))).collect(),
        is_a_lookup: intent.is_a_lookup,
        is_routine: intent.is_routine(),
    };
    Ok(Ranking { ranked, facts, coding, notice })
}

/// The best rows by `mode`, with their scores; and what gives their hybrid scores, on which relevance rests in any mode.
fn order<'a>(
    findings: &'a Findings,
    row_filter: &RowFilter,
    mode: Mode,
    candidates: usize,
) -> (Scorer<'a>, Vec<(RowId, f32)>) {
    let count = Query::MAX_LIMIT;
    let order = match mode {
        Mode::Hybrid => {
            let scorer = Scorer::new(findings, pool::gather(findings, row_filter, candidates.max(count)));
            let order = pool::best(scorer.scores(), row_filter, count);
            return (scorer, order);
        }
        Mode::Keyword => pool::best_of_shelf(row_filter, count, |first, scores| {
            let bm25 = (first as RowId..).map(|row| findings.matches.bm25(row));
            scores.iter_mut().zip(bm25).for_each(|(score, it)| *score = if it > 0.0 { it } else { f32::NAN });
        }),
        Mode::Vector => match findings.cosines.candidates() {
            Some(few) => pool::best(few, row_filter, count),
            None => pool::best_of_shelf(row_filter, count, |first, scores| {
                scores.fill(f32::NAN);
                scores.iter_mut().zip(findings.cosines.from(first)).for_each(|(score, &cosine)| *score = cosine);
            }),
        },
    };
    (Scorer::new(findings, Pool { rows: order.iter().map(|&(row, _)| row).collect(), outcomes: Vec::new() }), order)
}

fn nearest_chunk(vectors: &Vectors, seq: Seq, query: &Quantized) -> Option<Range<usize>> {
    let cosine = |vector: &Quantized| query.cosine(vector.values(), vector.scale());
    let chunks = vectors.chunks(seq).into_iter().map(|chunk| (cosine(&chunk.vector), chunk.span));
    chunks.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, span)| span)
}
