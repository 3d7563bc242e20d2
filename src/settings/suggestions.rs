//! What was probably meant by a setting or a variable that does not exist.

use std::env;
use std::sync::Once;

use super::{Override, PREFIX, Settings};
use crate::error::Error;
use crate::spelling::nearest;

/// The variables that are read though they are not settings, without the prefix.
const CREDENTIALS: &[&str] = &[
    "llm_api_key",
    "embedding_api_key",
    "postgres_url",
    "chroma_url",
    "chroma_api_key",
    "chroma_tenant",
    "chroma_database",
    "qdrant_url",
    "qdrant_api_key",
];

/// Gives `error` a hint, if its cause is an unknown setting or choice that is close to a real one.
pub(super) fn with_suggestion(error: Error, cause: &toml::de::Error) -> Error {
    match suggestion(cause.message()) {
        Some(name) => error.with_hint(format!("did you mean `{name}`?")),
        None => error,
    }
}

fn suggestion(complaint: &str) -> Option<String> {
    if let Some((typed, choices)) = unknown("variant", complaint) {
        return nearest(typed, choices).map(str::to_owned);
    }
    let (typed, neighbours) = unknown("field", complaint)?;
    // It may be spelled well enough, and be in the wrong table.
    let elsewhere = || {
        let is_meant = |name: &String| nearest(typed, [name.as_str()].into_iter().chain(name.split('.'))).is_some();
        setting_names().into_iter().find(is_meant)
    };
    nearest(typed, neighbours).map(str::to_owned).or_else(elsewhere)
}

/// Warns, once in a process, of each variable that nothing reads and that is close to one that something does.
pub(crate) fn warn_of_variables() {
    static WARNED: Once = Once::new();
    WARNED.call_once(|| {
        for variable in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
            if let Some(meant) = variable_meant_by(&variable) {
                tracing::warn!("the variable {} is ignored; did you mean {meant}?", variable.escape_debug());
            }
        }
    });
}

fn variable_meant_by(variable: &str) -> Option<String> {
    let typed = variable.strip_prefix(PREFIX)?;
    if Override::from_variable(variable, "set").is_some() {
        return None;
    }
    let settings: Vec<_> = setting_names().iter().map(|name| name.replace('.', "_")).collect();
    let meant = nearest(typed, settings.iter().map(String::as_str).chain(CREDENTIALS.iter().copied()))?;
    Some(format!("{PREFIX}{}", meant.to_uppercase())).filter(|meant| meant != variable)
}

/// Every setting, as `offline` or `snapshots.keep`. Serde lists a table's fields when it is given one that it lacks.
fn setting_names() -> Vec<String> {
    let fields = |path: &str| -> Option<Vec<String>> {
        let refusal = toml::from_str::<Settings>(&format!("{path}'?' = 0")).err()?;
        Some(unknown("field", refusal.message())?.1.map(|field| format!("{path}{field}")).collect())
    };
    let top = fields("").into_iter().flatten();
    top.flat_map(|name| fields(&format!("{name}.")).unwrap_or_else(|| vec![name])).collect()
}

/// Reads serde's "unknown field `a`, expected one of `b`, `c`" as the name given and the names expected.
fn unknown<'a>(kind: &str, complaint: &'a str) -> Option<(&'a str, impl Iterator<Item = &'a str> + use<'a>)> {
    let (typed, expected) = complaint.strip_prefix(&format!("unknown {kind} `"))?.rsplit_once("`, expected ")?;
    Some((typed, expected.split('`').skip(1).step_by(2)))
}
