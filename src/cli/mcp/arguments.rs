//! What each tool takes. The doc comments are read by the model, and every byte of them is in each of its prompts.
//!
//! `wing` means the same to all, and the server's instructions say what.

use annals::{Filter, Time};
use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::cli::requests::EndTime;

#[derive(Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Id(String);

impl Id {
    pub fn parse(&self) -> annals::Result<annals::Id> {
        Ok(self.0.parse()?)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Remember {
    /// Self-contained: it will be read without this conversation
    pub text: String,
    /// note (default); diary: what a session did and left open; quote: the user's exact words
    #[serde(default)]
    pub kind: Kind,
    pub wing: Option<String>,
    /// Topic within the wing
    pub room: Option<String>,
    /// Date after which to erase it, if the user wants it kept only so long
    pub expires: Option<EndTime>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Kind {
    #[default]
    Note,
    Diary,
    Quote,
}

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    /// A question, keywords or an error message; "last week" is understood. Omit it to list by the filters
    pub query: Option<String>,
    /// Default 8, at most 25
    pub limit: Option<usize>,
    pub wing: Option<String>,
    /// Only this topic, such as diary
    pub room: Option<String>,
    /// Only this conversation
    pub session: Option<String>,
    /// Only user, assistant, tool or document
    pub role: Option<String>,
    /// From this date or time
    #[schemars(with = "Option<String>")]
    pub since: Option<Time>,
    /// Up to this date or time
    #[schemars(with = "Option<String>")]
    pub until: Option<EndTime>,
    /// MongoDB-style, on wing, room, session, role, speaker, time or metadata keys
    #[schemars(with = "Option<JsonObject>")]
    pub filter: Option<Filter>,
    /// With no query: the last page's cursor
    pub cursor: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Context {
    /// The task or question; omit it for a brief of where things stand
    pub query: Option<String>,
    pub wing: Option<String>,
    /// Tokens; default 1500, at most 6000
    pub budget: Option<usize>,
    /// As for search
    #[schemars(with = "Option<JsonObject>")]
    pub filter: Option<Filter>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Read {
    /// An episode's id, or a fact's
    pub id: Id,
    /// Turns on either side; default 3, at most 10
    pub turns: Option<usize>,
    /// To read on in a long episode: its next_offset
    pub offset: Option<usize>,
    pub wing: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Sessions {
    /// Only work on this git branch
    pub branch: Option<String>,
    /// Only work that edited this file
    pub file: Option<String>,
    /// From this date or time
    #[schemars(with = "Option<String>")]
    pub since: Option<Time>,
    /// Up to this date or time
    #[schemars(with = "Option<String>")]
    pub until: Option<EndTime>,
    /// Only this one, in more detail
    pub session: Option<String>,
    /// Default 5, at most 10
    pub limit: Option<usize>,
    pub cursor: Option<String>,
    pub wing: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Status {
    pub wing: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Facts {
    /// A person, project or thing; "me" is the user
    pub about: Option<String>,
    pub wing: Option<String>,
    /// Only attribute, state, event, plan, instruction or decision
    pub kind: Option<String>,
    /// What was true at this date or time
    #[schemars(with = "Option<String>")]
    pub as_of: Option<EndTime>,
    /// Include facts that have ended
    pub history: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Why {
    /// A fact's id, or an episode's
    pub id: Id,
    pub wing: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct AddRule {
    /// One sentence that stands alone
    text: String,
    /// Why, if known
    reason: Option<String>,
    /// The user's exact words, which are checked
    pub quote: Option<String>,
    /// instruction (default): how to work; decision: a design choice; lesson: your own finding
    #[serde(default)]
    pub kind: RuleKind,
    /// The id of a rule that this one ends
    pub reverses: Option<Id>,
}

impl AddRule {
    /// The rule with its reason, on one line.
    pub fn sentence(&self) -> String {
        let line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ").trim_end_matches('.').to_owned();
        match (line(&self.text), self.reason.as_deref().map(line)) {
            (text, Some(reason)) if !text.is_empty() => format!("{text}. Reason: {reason}"),
            (text, _) => text,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum RuleKind {
    #[default]
    #[serde(alias = "rule", alias = "preference")]
    Instruction,
    Decision,
    Lesson,
}

#[derive(Deserialize, JsonSchema)]
pub struct AddFact {
    /// "me" for the user, or a name
    pub subject: String,
    /// Such as lives_in, works_at, likes, uses, prefers, decided
    pub predicate: String,
    pub object: String,
    /// Narrows the predicate, such as database for uses
    pub qualifier: Option<String>,
    pub wing: Option<String>,
    /// Since when; default now
    #[schemars(with = "Option<String>")]
    pub since: Option<Time>,
    /// When it ended or will, if known
    #[schemars(with = "Option<String>")]
    pub until: Option<EndTime>,
    /// Whether it ends the other values; by default it does where only one can hold
    pub replaces: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub struct CorrectFact {
    /// A fact's id
    pub id: Id,
    /// end: it no longer holds; retract: it never did; pin or unpin: it is, or is not, in every project's context
    pub action: Correction,
    /// The right value or sentence, if there is one
    pub value: Option<String>,
    /// When it ended; default now
    #[schemars(with = "Option<String>")]
    pub time: Option<Time>,
    pub wing: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Correction {
    Confirm,
    #[serde(alias = "ended")]
    End,
    #[serde(alias = "retracted")]
    Retract,
    Pin,
    Unpin,
}

#[derive(Deserialize, JsonSchema)]
pub struct Forget {
    /// Episodes' ids
    pub episodes: Option<Vec<Id>>,
    /// Or a whole conversation
    pub session: Option<String>,
    /// Or a fact's id
    pub fact: Option<Id>,
    /// Only count what would go
    pub dry_run: Option<bool>,
    pub wing: Option<String>,
}

/// Reduces a tool's schema to the subset that every model's API accepts: one type for each field, and no formats.
pub fn simplify(schema: &mut JsonObject) {
    schema.shift_remove("$schema");
    let fields = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flat_map(|it| it.values_mut());
    for field in fields.filter_map(Value::as_object_mut) {
        field.retain(|keyword, _| !["format", "minimum", "default"].contains(&keyword.as_str()));
        if let Some(kind) = field.get("type").and_then(|kinds| kinds.get(0)).cloned() {
            field.insert("type".to_owned(), kind);
        }
    }
}
