use annals::{Hit, Mode, Query, Results, Time, UserId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::filters::Filters;

#[derive(clap::Args, Deserialize, JsonSchema)]
#[group(skip)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// Any text; it has no syntax
    #[arg(skip)]
    #[schemars(length(min = 1))]
    pub query: String,
    #[arg(skip)]
    pub user: Option<UserId>,
    /// How many hits [default: 10]
    #[arg(long, value_name = "N")]
    #[schemars(range(max = Query::MAX_LIMIT))]
    limit: Option<usize>,
    /// hybrid, keyword or vector [default: hybrid]
    #[arg(long)]
    mode: Option<Mode>,
    /// Have a cross-encoder read the best hits again
    #[arg(long, action = clap::ArgAction::SetTrue)]
    rerank: Option<bool>,
    /// Show the signals behind each score
    #[arg(long, action = clap::ArgAction::SetTrue)]
    explain: Option<bool>,
    /// Give each hit a `passage`: the part of its text that matches best, in at most this many bytes
    #[arg(skip)]
    passage_bytes: Option<usize>,
    /// When the query is asked: it anchors "last week", and never filters [default: now]
    #[arg(long, value_name = "TIME")]
    now: Option<Time>,
    /// Only hits that are at least this likely to be needed, from 0 to 1
    #[arg(long, value_name = "P")]
    #[schemars(range(min = 0, max = 1))]
    min_relevance: Option<f32>,
    /// Only this conversation
    #[arg(long, help_heading = "Filters")]
    #[serde(default, deserialize_with = "super::unless_blank")]
    session: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    filters: Filters,
}

impl Search {
    /// Takes from `defaults` what this request leaves out.
    pub fn or(self, defaults: &Self) -> Self {
        Self {
            limit: self.limit.or(defaults.limit),
            mode: self.mode.or(defaults.mode),
            rerank: self.rerank.or(defaults.rerank),
            explain: self.explain.or(defaults.explain),
            now: self.now.or(defaults.now),
            min_relevance: self.min_relevance.or(defaults.min_relevance),
            session: self.session.or_else(|| defaults.session.clone()),
            filters: self.filters.or(&defaults.filters),
            ..self
        }
    }

    pub fn query(&self) -> Query {
        let mut query = Query::new(&self.query).filter(self.filters.with(self.session.as_ref()));
        query = self.limit.into_iter().fold(query, Query::limit);
        query = self.mode.into_iter().fold(query, Query::mode);
        query = self.rerank.into_iter().fold(query, Query::rerank);
        query = self.explain.into_iter().fold(query, Query::explain);
        query = self.now.into_iter().fold(query, Query::now);
        self.min_relevance.into_iter().fold(query, Query::min_relevance)
    }

    pub fn answer(&self, Results { hits, notices, took_ms, .. }: Results) -> Answer {
        let found = |hit| Found { passage: self.passage_bytes.map(|bytes| Piece::passage(&hit, bytes)), hit };
        Answer { hits: hits.into_iter().map(found).collect(), notices, took_ms }
    }
}

/// The answer to a search.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Results")]
pub struct Answer {
    /// The best first.
    hits: Vec<Found>,
    /// Each reason why the hits may be worse than they could be, such as a backlog to embed.
    notices: Vec<String>,
    /// How long the search took, with the embedding of its query.
    took_ms: f64,
}

/// An episode that a search found.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Hit")]
struct Found {
    #[serde(flatten)]
    hit: Hit,
    /// The part of the text that matches best, if `passage_bytes` asked for it. An ellipsis marks each cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    passage: Option<Vec<Piece>>,
}

/// A stretch of a passage.
#[derive(Serialize, JsonSchema)]
pub struct Piece {
    pub text: String,
    /// Whether it is a term of the query.
    pub is_match: bool,
}

impl Piece {
    /// The part of a hit that matches best, with an ellipsis wherever it was cut.
    pub fn passage(hit: &Hit, max_bytes: usize) -> Vec<Self> {
        let passage = hit.passage(max_bytes);
        let ellipsis = |is_cut| (if is_cut { "…" } else { "" }, false);
        let (mut pieces, mut at) = (vec![ellipsis(passage.is_cut_before)], 0);
        for span in passage.highlights {
            pieces.extend([(&passage.text[at..span.start], false), (&passage.text[span.clone()], true)]);
            at = span.end;
        }
        pieces.extend([(&passage.text[at..], false), ellipsis(passage.is_cut_after)]);
        pieces.retain(|(text, _)| !text.is_empty());
        pieces.into_iter().map(|(text, is_match)| Self { text: text.to_owned(), is_match }).collect()
    }
}
