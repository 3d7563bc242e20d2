use std::collections::BTreeMap;

use annals::{Hit, Mode, Query, Results, Role, Time, UserId};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use super::EndTime;
use crate::app::key_value;

const FILTERS: &str = "Filters";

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
    /// Only this project or person
    #[arg(long, help_heading = FILTERS)]
    #[serde(default, deserialize_with = "super::unless_blank")]
    wing: Option<String>,
    /// Only this topic
    #[arg(long, help_heading = FILTERS)]
    #[serde(default, deserialize_with = "super::unless_blank")]
    room: Option<String>,
    /// Only this conversation
    #[arg(long, help_heading = FILTERS)]
    #[serde(default, deserialize_with = "super::unless_blank")]
    session: Option<String>,
    /// Only these roles: user, assistant, tool, system, document
    #[arg(long, value_delimiter = ',', help_heading = FILTERS)]
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "Option<Roles>", !default)]
    role: Option<Vec<Role>>,
    /// Only episodes with this metadata, at every key given
    #[arg(long = "where", value_name = "KEY=VALUE", value_parser = key_value, help_heading = FILTERS)]
    #[serde(default, rename = "where", deserialize_with = "pairs")]
    #[schemars(with = "Option<BTreeMap<String, Value>>", !default)]
    metadata: Option<Vec<(String, String)>>,
    /// Only what was said from this time on
    #[arg(long, value_name = "TIME", help_heading = FILTERS)]
    since: Option<Time>,
    /// Only what was said up to this time, or to the end of this day
    #[arg(long, value_name = "TIME", help_heading = FILTERS)]
    until: Option<EndTime>,
}

impl Search {
    /// Adds to `query` all that this request states, other than its text.
    pub fn refine(&self, mut query: Query) -> Query {
        query = self.limit.into_iter().fold(query, Query::limit);
        query = self.mode.into_iter().fold(query, Query::mode);
        query = self.rerank.into_iter().fold(query, Query::rerank);
        query = self.explain.into_iter().fold(query, Query::explain);
        query = self.now.into_iter().fold(query, Query::now);
        query = self.wing.iter().fold(query, Query::wing);
        query = self.room.iter().fold(query, Query::room);
        query = self.session.iter().fold(query, Query::session);
        query = self.role.iter().flatten().copied().fold(query, Query::role);
        query = self.since.into_iter().fold(query, Query::since);
        query = self.until.into_iter().fold(query, |query, end| query.until(end.0));
        self.metadata.iter().flatten().fold(query, |query, (key, value)| query.metadata(key, value))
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

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "it is not user, assistant, tool, system or document, or a list of those")]
enum Roles {
    One(Role),
    Many(Vec<Role>),
}

fn one_or_many<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Vec<Role>>, D::Error> {
    Ok(Option::deserialize(json)?.map(|roles| match roles {
        Roles::One(role) => vec![role],
        Roles::Many(roles) => roles,
    }))
}

/// Reads `{"KEY": VALUE}` as `--where KEY=VALUE`.
fn pairs<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Vec<(String, String)>>, D::Error> {
    let pair = |(key, value)| match value {
        Value::String(text) => Ok((key, text)),
        Value::Array(_) | Value::Object(_) => {
            Err(de::Error::custom("give one plain value; dots in a key reach deeper"))
        }
        value => Ok((key, value.to_string())),
    };
    Option::<BTreeMap<String, Value>>::deserialize(json)?
        .map(|fields| fields.into_iter().map(pair).collect())
        .transpose()
}
