//! Facts, corrections and aliases.

use std::collections::BTreeMap;

use annals::{Consolidated, Correction, Explanation, Fact, FactKind, Id, Learned, NewFact, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::body::Nothing;
use super::caller::Caller;
use super::error::{Error, Result};
use crate::cli::requests::{self, FactList};

pub async fn list(user: Caller, request: requests::Facts) -> Result<FactList> {
    Ok(request.find(&user).await?)
}

pub async fn graph(user: Caller, request: requests::Graph) -> Result<FactList> {
    Ok(FactList { facts: request.find(&user).await?.ok_or(Error::NoPath)? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"subject": "me", "predicate": "lives_in", "object": "Lisbon", "time": "2024-06-01"}))]
pub struct Add {
    /// Who or what it is about; `me` is the user
    subject: String,
    /// The relation, such as lives_in
    predicate: String,
    /// The value
    object: String,
    /// Since when it holds [default: now]
    time: Option<Time>,
    /// What narrows its slot, such as `database` for `uses`
    qualifier: Option<String>,
    /// The project that it belongs to
    wing: Option<String>,
    /// Whether it ends its slot's other values [default: as the vocabulary says]
    replaces: Option<bool>,
}

pub async fn add(user: Caller, add: Add) -> Result<Fact> {
    let mut new = NewFact::new(add.subject, add.predicate, add.object);
    (new.time, new.qualifier, new.wing, new.replaces) = (add.time, add.qualifier, add.wing, add.replaces);
    Ok(user.add_fact(new).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"text": "Answer without emojis", "kind": "instruction"}))]
pub struct Say {
    /// One sentence that stands alone
    text: String,
    /// What sort of thing it says [default: state]
    kind: Option<FactKind>,
    /// Who or what it is about [default: the user]
    about: Option<String>,
    /// Since when it holds [default: now]
    time: Option<Time>,
    /// The project that it belongs to
    wing: Option<String>,
}

pub async fn say(user: Caller, Say { text, kind, about, time, wing }: Say) -> Result<Fact> {
    let mut new = NewFact::sentence(kind.unwrap_or(FactKind::State), about.as_deref().unwrap_or("me"), text);
    (new.time, new.wing) = (time, wing);
    Ok(user.add_fact(new).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Correct {
    id: Id,
    /// An attribute's new object, or any other kind's new sentence
    value: String,
    /// Since when that holds [default: now, or with `never_true` as long as the old value]
    time: Option<Time>,
    /// Whether the old value was a mistake, and leaves the history
    #[serde(default)]
    never_true: bool,
}

pub async fn correct(user: Caller, Correct { id, value, time, never_true }: Correct) -> Result<Fact> {
    let mut correction = Correction::new(value);
    (correction.time, correction.never_true) = (time, never_true);
    Ok(user.correct_fact(user.fact_id(id).await?, correction).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct End {
    id: Id,
    /// When it stopped holding [default: now]
    time: Option<Time>,
}

pub async fn end(user: Caller, End { id, time }: End) -> Result<Fact> {
    Ok(user.end_fact(user.fact_id(id).await?, time).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Which {
    id: Id,
}

pub async fn retract(user: Caller, Which { id }: Which) -> Result<Fact> {
    Ok(user.retract_fact(user.fact_id(id).await?).await?)
}

pub async fn pin(user: Caller, Which { id }: Which) -> Result<Fact> {
    Ok(user.pin_fact(user.fact_id(id).await?, true).await?)
}

pub async fn unpin(user: Caller, Which { id }: Which) -> Result<Fact> {
    Ok(user.pin_fact(user.fact_id(id).await?, false).await?)
}

pub async fn why(user: Caller, Which { id }: Which) -> Result<Explanation> {
    Ok(user.why(user.fact_id(id).await?).await?)
}

#[derive(Serialize, JsonSchema)]
pub struct Aliases {
    /// Each alias, and the entity that it stands for.
    aliases: BTreeMap<String, String>,
}

pub async fn aliases(user: Caller, _: Nothing) -> Result<Aliases> {
    Ok(Aliases { aliases: user.aliases().await? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"name": "NYC", "entity": "New York"}))]
pub struct AddAlias {
    /// The other name
    name: String,
    /// The entity that it stands for
    entity: String,
}

pub async fn add_alias(user: Caller, AddAlias { name, entity }: AddAlias) -> Result<Aliases> {
    user.add_alias(name, entity).await?;
    Ok(Aliases { aliases: user.aliases().await? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"name": "NYC"}))]
pub struct RemoveAlias {
    /// The other name
    name: String,
}

pub async fn remove_alias(user: Caller, RemoveAlias { name }: RemoveAlias) -> Result<Aliases> {
    user.remove_alias(name).await?;
    Ok(Aliases { aliases: user.aliases().await? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Consolidate {
    /// Read every episode again; corrections stand
    #[serde(default)]
    redo: bool,
}

pub async fn consolidate(user: Caller, Consolidate { redo }: Consolidate) -> Result<Consolidated> {
    Ok(if redo { user.reconsolidate().await } else { user.consolidate().await }?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Learn {
    /// The episodes to read, if they have not been
    episodes: Vec<Id>,
}

pub async fn learn(user: Caller, Learn { episodes }: Learn) -> Result<Learned> {
    Ok(user.learn(user.episode_ids(episodes).await?).await?)
}
