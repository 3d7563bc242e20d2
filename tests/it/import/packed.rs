//! Compressed files, archives within archives, and what a walk leaves out.

use serde_json::json;

use super::agents::texts;
use super::{counts, fixture, import, import_with_faults, zipped};
use crate::support::Scratch;

#[test]
fn a_session_that_codex_has_compressed_is_the_same_session() {
    let (annals, session) = (Scratch::new(), fixture("codex/session.jsonl"));
    annals.file("sessions/rollout.jsonl.zst", zstd::encode_all(session.as_bytes(), 3).unwrap());
    assert_eq!(counts(&import(&annals, &[annals.path("sessions").to_str().unwrap()])), [5, 0, 0]);
    assert_eq!(counts(&import(&annals, &[&annals.file("rollout.jsonl", &session)])), [0, 0, 5]);

    let bomb = zstd::encode_all(&*format!("{session}{}", " ".repeat(17 << 20)).into_bytes(), 1).unwrap();
    let (_, errors) = import_with_faults(&annals, &[&annals.file("bomb.jsonl.zst", bomb)]);
    assert!(errors.contains("250 times its packed size"), "{errors}");
}

#[test]
fn an_export_may_be_a_zip_of_zips() {
    let annals = Scratch::new();
    let inner = zipped(&[("conversations.json", fixture("claude-ai.json").as_bytes())]);
    let export = zipped(&[("pictures.zip", &zipped(&[("a.png", b"")])), ("part-1.zip", &inner)]);
    assert_eq!(counts(&import(&annals, &[&annals.file("export.zip", &export)])), [3, 0, 0]);

    let deep = zipped(&[("a.zip", &zipped(&[("b.zip", &export)]))]);
    let (_, errors) = import_with_faults(&annals, &[&annals.file("deep.zip", deep)]);
    assert!(errors.contains("deep.zip/a.zip/b.zip/part-1.zip: archives nest deeper"), "{errors}");
}

#[test]
fn dependencies_are_left_out_unless_they_are_named() {
    let annals = Scratch::new();
    let files =
        ["node_modules/pad/a.js", "env/pyvenv.cfg", "target/CACHEDIR.TAG", "vendor/modules.txt", "docs/vendor/a.md"];
    for name in files {
        annals.file(&format!("app/{name}"), name);
    }
    assert_eq!(import(&annals, &[annals.path("app").to_str().unwrap()])["skipped"], json!({"ignored": 4}));
    import(&annals, &[annals.path("app/node_modules").to_str().unwrap()]);
    import(&annals, &[annals.path("app").to_str().unwrap()]);
    assert_eq!(texts(&annals), ["docs/vendor/a.md", "node_modules/pad/a.js"]);
}

#[cfg(unix)]
#[test]
fn a_link_is_counted_as_one_and_followed_if_it_is_named() {
    let annals = Scratch::new();
    annals.file("stage/notes.md", "Notes");
    let link = annals.path("stage/link.jsonl");
    std::os::unix::fs::symlink(annals.file("rollout.jsonl", fixture("codex/session.jsonl")), &link).unwrap();
    assert_eq!(import(&annals, &[annals.path("stage").to_str().unwrap()])["skipped"], json!({"link": 1}));
    assert_eq!(counts(&import(&annals, &[link.to_str().unwrap()])), [5, 0, 0]);
}
