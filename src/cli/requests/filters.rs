use annals::{Filter, Invalid, Role, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value, json};

use super::EndTime;

// Which episodes count.
#[derive(clap::Args, Deserialize, JsonSchema)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Only this project or person
    #[arg(long)]
    #[serde(default, deserialize_with = "super::unless_blank")]
    pub wing: Option<String>,
    /// Only this topic
    #[arg(long)]
    #[serde(default, deserialize_with = "super::unless_blank")]
    room: Option<String>,
    /// Only this agent's
    #[arg(long)]
    #[serde(default, deserialize_with = "super::unless_blank")]
    agent: Option<String>,
    /// Only this run's
    #[arg(long)]
    #[serde(default, deserialize_with = "super::unless_blank")]
    run: Option<String>,
    /// Only these roles: user, assistant, tool, system, document
    #[arg(long, value_delimiter = ',')]
    #[serde(default, deserialize_with = "one_or_many")]
    #[schemars(with = "Option<Roles>", !default)]
    role: Option<Vec<Role>>,
    /// Only episodes with this metadata, at every key given; on the command line, also with !=, <, <=, > or >=
    #[arg(long = "where", value_name = "KEY=VALUE", value_parser = comparison)]
    #[serde(default, rename = "where", deserialize_with = "of_metadata")]
    #[schemars(with = "Option<Map<String, Value>>", !default)]
    metadata: Vec<Filter>,
    /// Only what was said from this time on
    #[arg(long, value_name = "TIME")]
    since: Option<Time>,
    /// Only what was said up to this time, or to the end of this day
    #[arg(long, value_name = "TIME")]
    until: Option<EndTime>,
    /// Only what passes this, such as {"$or": [{"wing": ["shop", "web"]}, {"priority": {"$gte": 3}}]}
    #[arg(long, value_name = "JSON")]
    #[schemars(with = "Option<Map<String, Value>>")]
    filter: Option<Filter>,
}

impl Filters {
    /// These and a `session`, as one filter.
    pub fn with(&self, session: Option<&String>) -> Filter {
        let filters = [
            self.wing.as_ref().map(Filter::wing),
            self.room.as_ref().map(Filter::room),
            session.map(Filter::session),
            self.agent.as_ref().map(Filter::agent),
            self.run.as_ref().map(Filter::run),
            self.role.as_ref().filter(|roles| !roles.is_empty()).map(|roles| Filter::roles(roles.iter().copied())),
            self.since.map(Filter::since),
            self.until.map(|end| Filter::until(end.0)),
            self.filter.clone(),
        ];
        filters.into_iter().flatten().chain(self.metadata.iter().cloned()).fold(Filter::default(), Filter::and)
    }

    /// Takes from `defaults` what these leave out. Roles and conditions add up.
    pub fn or(self, defaults: &Self) -> Self {
        let roles = self.role.iter().chain(&defaults.role).flatten().copied();
        Self {
            role: Some(roles.collect()),
            wing: self.wing.or_else(|| defaults.wing.clone()),
            room: self.room.or_else(|| defaults.room.clone()),
            agent: self.agent.or_else(|| defaults.agent.clone()),
            run: self.run.or_else(|| defaults.run.clone()),
            metadata: [&self.metadata[..], &defaults.metadata, defaults.filter.as_slice()].concat(),
            since: self.since.or(defaults.since),
            until: self.until.or(defaults.until),
            filter: self.filter,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a role is user, assistant, tool, system or document, or a list of those")]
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

fn of_metadata<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<Filter>, D::Error> {
    Option::deserialize(json)?.iter().map(Filter::of_metadata).collect::<Result<_, _>>().map_err(de::Error::custom)
}

/// Parses `KEY=VALUE`, or the like with another sign.
fn comparison(text: &str) -> Result<Filter, Invalid> {
    let signs =
        [("==", "$eq"), ("!=", "$ne"), ("<=", "$lte"), (">=", "$gte"), ("=", "$eq"), ("<", "$lt"), (">", "$gt")];
    let found = signs.into_iter().filter_map(|(sign, operator)| Some((text.split_once(sign)?, operator)));
    match found.min_by_key(|((key, _), _)| key.len()) {
        Some(((key, value), operator)) if !key.is_empty() => {
            Filter::of_metadata(&json!({key.trim(): {operator: if key.ends_with(' ') { value.trim() } else { value }}}))
        }
        _ => Err(Invalid::new("filter", "write it as KEY=VALUE, or with !=, <, <=, > or >=")),
    }
}
