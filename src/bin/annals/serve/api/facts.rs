//! Facts, corrections and aliases.

use std::collections::BTreeMap;

use annals::{Consolidated, Correction, Explanation, Fact, FactKind, Id, NewFact, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::body::Nothing;
use crate::requests::{self, FactList};
use crate::serve::access::{Adder, Reader, Writer};
use crate::serve::failure::{Code, Failure, Result};

pub async fn list(reader: Reader, request: requests::Facts) -> Result<FactList> {
    Ok(reader.facts(request).await?)
}

pub async fn graph(reader: Reader, request: requests::Graph) -> Result<FactList> {
    let facts = reader.graph(request).await?;
    Ok(FactList { facts: facts.ok_or_else(|| Failure::new(Code::NotFound, "no chain of facts joins the two"))? })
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

pub async fn add(Adder { user, .. }: Adder, add: Add) -> Result<Fact> {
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

pub async fn say(Adder { user, .. }: Adder, Say { text, kind, about, time, wing }: Say) -> Result<Fact> {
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

pub async fn correct(Adder { user, .. }: Adder, Correct { id, value, time, never_true }: Correct) -> Result<Fact> {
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

pub async fn end(Writer { user, .. }: Writer, End { id, time }: End) -> Result<Fact> {
    Ok(user.end_fact(user.fact_id(id).await?, time).await?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Which {
    id: Id,
}

pub async fn retract(Writer { user, .. }: Writer, Which { id }: Which) -> Result<Fact> {
    Ok(user.retract_fact(user.fact_id(id).await?).await?)
}

pub async fn pin(Writer { user, .. }: Writer, Which { id }: Which) -> Result<Fact> {
    Ok(user.pin_fact(user.fact_id(id).await?, true).await?)
}

pub async fn unpin(Writer { user, .. }: Writer, Which { id }: Which) -> Result<Fact> {
    Ok(user.pin_fact(user.fact_id(id).await?, false).await?)
}

pub async fn why(reader: Reader, Which { id }: Which) -> Result<Explanation> {
    Ok(reader.why(id).await?)
}

#[derive(Serialize, JsonSchema)]
pub struct Aliases {
    /// Each alias, and the entity that it stands for.
    aliases: BTreeMap<String, String>,
}

pub async fn aliases(reader: Reader, _: Nothing) -> Result<Aliases> {
    Ok(Aliases { aliases: reader.aliases().await? })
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

pub async fn add_alias(Adder { user, .. }: Adder, AddAlias { name, entity }: AddAlias) -> Result<Aliases> {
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

pub async fn remove_alias(Writer { user, .. }: Writer, RemoveAlias { name }: RemoveAlias) -> Result<Aliases> {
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

pub async fn consolidate(Writer { user, .. }: Writer, Consolidate { redo }: Consolidate) -> Result<Consolidated> {
    Ok(if redo { user.reconsolidate().await } else { user.consolidate().await }?)
}
