//! What was probably meant by a setting or a variable that does not exist.

use std::env;
use std::sync::Once;

use figment::Figment;
use figment::error::Kind;

use super::{Override, PREFIX, Settings};
use crate::error::Error;
use crate::spelling::nearest;

/// The variables that are read though they are not settings, without the prefix.
const CREDENTIALS: &[&str] = &[
    "llm_api_key",
    "anthropic_api_key",
    "anthropic_url",
    "cohere_api_key",
    "cohere_url",
    "embedding_api_key",
    "sync_key",
    "postgres_url",
    "chroma_url",
    "chroma_api_key",
    "chroma_tenant",
    "chroma_database",
    "pinecone_url",
    "pinecone_api_key",
    "qdrant_url",
    "qdrant_api_key",
    "weaviate_url",
    "weaviate_api_key",
];

/// Gives `error` a hint, if its cause is an unknown setting or choice that is close to a real one.
pub(super) fn with_suggestion(error: Error, cause: Option<figment::Error>) -> Error {
    match cause.and_then(|cause| suggestion(&cause.kind)) {
        Some(name) => error.with_hint(format!("did you mean `{name}`?")),
        None => error,
    }
}

fn suggestion(cause: &Kind) -> Option<String> {
    let (typed, neighbours) = match cause {
        Kind::UnknownVariant(typed, choices) => return nearest(typed, choices.iter().copied()).map(str::to_owned),
        Kind::UnknownField(typed, fields) => (typed, fields.iter().copied()),
        _ => return None,
    };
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
    let known = variables();
    let meant = nearest(typed, known.iter().map(|name| &name[PREFIX.len()..]))?;
    Some(format!("{PREFIX}{meant}")).filter(|meant| meant != variable)
}

/// Every variable that holds a setting or a credential.
pub(crate) fn variables() -> Vec<String> {
    let names = setting_names().into_iter().chain(CREDENTIALS.iter().map(|&name| name.to_owned()));
    names.map(|name| format!("{PREFIX}{}", name.replace('.', "_").to_uppercase())).collect()
}

/// Every setting, as `offline` or `snapshots.keep`. Serde lists a table's fields when it is given one that it lacks.
fn setting_names() -> Vec<String> {
    let fields = |path: &str| -> Option<Vec<String>> {
        let refusal = Figment::from((format!("{path}?"), 0)).extract::<Settings>().err()?;
        let Kind::UnknownField(_, fields) = refusal.kind else { return None };
        Some(fields.iter().map(|field| format!("{path}{field}")).collect())
    };
    let top = fields("").into_iter().flatten();
    top.flat_map(|name| fields(&format!("{name}.")).unwrap_or_else(|| vec![name])).collect()
}
