//! Logs and vector indexes on servers, the remote embedder, proxies, the hub, and migration between backends.

mod chroma_cloud;
mod conformance;
mod embedder;
mod migration;
mod network;
mod own_index;
mod postgres;
mod servers;
#[cfg(feature = "serve")]
mod tenants;
mod tokens;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, column, files_under, succeeded};

/// What the PostgreSQL and Qdrant of every test want.
const PASSWORD: &str = "hunter2-zq7";

/// Imports episodes, and gives the report.
fn import(host: &Scratch, flags: &[&str], episodes: impl IntoIterator<Item = Value>) -> Value {
    let lines: String = episodes.into_iter().map(|episode| format!("{episode}\n")).collect();
    serde_json::from_str(&succeeded(host.run_with_input(&[&["--json", "import", "-"], flags].concat(), lines))).unwrap()
}

/// Episodes with ready vectors of the default model, so that none is embedded.
fn ready_episodes(count: usize, wing: &str) -> impl Iterator<Item = Value> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(move |number| {
        let vector: Vec<_> = (0..384).map(|_| random.i8(-99..=99)).collect();
        json!({ "key": format!("{wing}{number}"), "wing": wing, "text": format!("Note {number}."), "embedding": vector })
    })
}

/// The keys of a search's hits. The search must have had all that it needs.
#[track_caller]
fn found(host: &Scratch, words: &[&str]) -> Vec<String> {
    let results = host.json(&[&["search"], words].concat());
    assert_eq!(results["notices"], json!([]));
    column(&results["hits"], "key").into_iter().map(str::to_owned).collect()
}

/// What `status` says of the log's backend and of the index's.
fn backends(host: &Scratch) -> [Value; 2] {
    serde_json::from_value(host.json(&["status"])["backends"].take()).unwrap()
}

fn some_file_holds(folder: &std::path::Path, needle: &str) -> bool {
    let holds = |bytes: Vec<u8>| memchr::memmem::find(&bytes, needle.as_bytes()).is_some();
    files_under(folder).iter().any(|file| fs::read(file).is_ok_and(holds))
}
