//! The variables that the MCP server reads, for a client that passes on only those that its settings name.
//!
//! Only names are written. The client takes each value from its own environment when it starts the server.

use std::collections::BTreeSet;
use std::env;

/// Those that are read besides the library's `ANNALS_*`.
const OTHERS: &str = "ANNALS_STORE ANNALS_USER ANNALS_LOG XDG_DATA_HOME XDG_CACHE_HOME SSL_CERT_FILE SSL_CERT_DIR \
    HF_HOME HF_HUB_CACHE HF_HUB_OFFLINE HF_ENDPOINT HF_TOKEN HF_TOKEN_PATH HF_HUB_DISABLE_IMPLICIT_TOKEN \
    https_proxy HTTPS_PROXY http_proxy all_proxy ALL_PROXY no_proxy NO_PROXY";
/// S3's and PostgreSQL's are many and seldom wanted, so they are named only if they are set now.
const FAMILIES: [&str; 3] = ["ANNALS_", "AWS_", "PG"];

/// All of them, for Codex. Most are named even if they are unset, so that the server and the hooks never differ.
pub fn all() -> Vec<String> {
    let set = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let set = set.filter(|name| FAMILIES.iter().any(|it| name.starts_with(it)) && !name.starts_with("ANNALS_HOOK_"));
    let names = annals::Options::variables().into_iter().chain(OTHERS.split(' ').map(str::to_owned)).chain(set);
    BTreeSet::from_iter(names).into_iter().collect()
}

/// Those that Gemini CLI would withhold, since by name or by value they may hold a secret.
///
/// It passes an unset variable as an empty one. Annals takes its own so, but an empty `SSL_CERT_FILE` trusts nobody.
pub fn secret() -> Vec<String> {
    let is_wanted = |name: &String| {
        let sounds_secret = ["KEY", "TOKEN", "SECRET", "PASSWORD", "CERT", "URL"].iter().any(|it| name.contains(it));
        match env::var(name) {
            Ok(value) => sounds_secret || value.contains('@'),
            Err(_) => sounds_secret && !name.starts_with("SSL_"),
        }
    };
    all().into_iter().filter(is_wanted).collect()
}
