//! Logs and vector indexes on servers, the remote embedder, proxies, the hub, and migration between backends.

mod chroma_cloud;
mod conformance;
mod embedder;
mod hosted;
mod migration;
mod network;
mod own_index;
mod postgres;
#[cfg(feature = "serve")]
mod row_security;
mod servers;
#[cfg(feature = "serve")]
mod tenants;
mod tokens;

use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::support::{Scratch, column, files_under, succeeded};

/// What the servers of every test want.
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

/// The keys that are found by meaning alone, and whether the index supplied them all.
#[track_caller]
fn search(host: &Scratch, query: &str, flags: &[&str]) -> (Vec<String>, bool) {
    let mut command = host.command(&[&["--json", "search", query, "--mode", "vector"], flags].concat());
    let output = command.env("ANNALS_LOG", "annals::recall=debug").output().unwrap();
    let is_by_index = output.stderr.is_empty() && backends(host)[1]["lag"] == 0;
    let results: Value = serde_json::from_str(&succeeded(output)).unwrap();
    (column(&results["hits"], "key").into_iter().map(str::to_owned).collect(), is_by_index)
}

/// Asks until `is_so`, if the host's index is one that lags, and otherwise once.
#[track_caller]
fn eventually(host: &Scratch, mut is_so: impl FnMut() -> bool) {
    let lags = || ["pinecone", "weaviate"].contains(&backends(host)[1]["backend"].as_str().unwrap());
    let mut attempts = 0;
    while !is_so() {
        assert!(attempts < 60 && (attempts > 0 || lags()));
        thread::sleep(Duration::from_millis(20) * attempts);
        attempts += 1;
    }
}

/// The keys that the index finds by meaning. They must be the same while it catches up.
#[track_caller]
fn near(host: &Scratch, query: &str, flags: &[&str]) -> Vec<String> {
    let mut answers = Vec::new();
    eventually(host, || {
        let (keys, is_by_index) = search(host, query, flags);
        answers.push(keys);
        is_by_index
    });
    answers.dedup();
    assert_eq!(answers.len(), 1, "{answers:?}");
    answers.remove(0)
}

#[track_caller]
fn counts(host: &Scratch, points: u64) {
    eventually(host, || backends(host)[1]["count"] == points);
}

fn some_file_holds(folder: &std::path::Path, needle: &str) -> bool {
    let holds = |bytes: Vec<u8>| memchr::memmem::find(&bytes, needle.as_bytes()).is_some();
    files_under(folder).iter().any(|file| fs::read(file).is_ok_and(holds))
}
