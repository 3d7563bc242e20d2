//! What `/healthz` says when something is wrong, and who is still served.

use std::fs;
use std::io::Write;

use serde_json::json;

use super::server::{Server, eventually};
use crate::support::{Scratch, with_the_log_held};

#[test]
fn stuck_writes_are_reported_and_abandoned_ones_hold_up_no_read() {
    let annals = Scratch::new();
    annals.text(&["add", "The certificate expired.", "--user", "ben"]);
    let server = Server::start(&annals, &["--timeout", "3", "--max-requests", "8", "--user-requests", "4"]);
    let service = server.token(&annals, &["--service"]);
    let ben = service.acting_for("ben");
    with_the_log_held(&annals, || {
        // Nobody has asked for a write yet.
        eventually(|| server.failing().contains(&"writes".to_owned()));

        let body = br#"{"text": "Abandoned."}"#;
        for number in 0..60 {
            let mut stream = service.begin_add(body.len(), &format!("Annals-User: user{}\r\n", number % 3));
            stream.write_all(body).unwrap();
            server.get("/healthz");
        }
        for reader in [&ben, &service.acting_for("user0")] {
            reader.call("search", json!({"query": "certificate", "mode": "keyword"}));
        }
        assert!(ben.tool("search", json!({})).unwrap().contains("certificate"));
        assert_eq!(server.get("/healthz/reads").status, 200);
        assert!(server.get("/healthz").refusal(503).starts_with("writes "));
    });
    eventually(|| ben.attempt("add", json!({"text": "Renewed."})).status == 200 && server.failing().is_empty());
}

#[test]
fn reads_go_on_while_a_writer_has_the_header_locked() {
    use std::ops::Bound::{Excluded, Included};

    use redb::StorageBackend;

    let annals = Scratch::new();
    annals.text(&["add", "The certificate expired.", "--user", "ben"]);
    let server = Server::start(&annals, &[]);
    let ben = server.client(&annals, "ben");
    with_the_log_held(&annals, || {
        let file = fs::File::options().read(true).write(true).open(annals.store().join("log.redb")).unwrap();
        let file = redb::backends::FileBackend::new(file);
        file.lock_range(Included(0), Excluded(320)).unwrap();
        assert!(ben.attempt("search", json!({"query": "certificate", "mode": "keyword"})).text.contains("expired"));
        assert!(annals.text(&["export", "--user", "ben"]).contains("expired"));
    });
}

#[test]
fn a_missing_log_is_reported_without_its_path() {
    let annals = Scratch::new();
    annals.text(&["add", "Hello."]);
    let server = Server::start(&annals, &[]);
    let ([log, away], ana) = ([annals.store().join("log.redb"), annals.path("away")], server.client(&annals, "ana"));
    fs::rename(&log, &away).unwrap();
    let refusal = ana.tool("search", json!({"query": "hello"})).unwrap_err();
    assert!(refusal.starts_with("the store is damaged") && !refusal.contains("log.redb"), "{refusal}");
    for path in ["/healthz", "/healthz/reads"] {
        let reply = server.get(path);
        assert!(reply.status == 503 && !reply.text.contains("log.redb"), "{}", reply.text);
        assert_eq!(reply.json()["failing"]["log"], "the log is missing or damaged");
    }
    fs::rename(&away, &log).unwrap();
    eventually(|| server.failing().is_empty());
}

#[test]
fn a_worker_that_keeps_failing_is_named() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &["--setting", "offline=true", "--setting", "embedding_model=no/model"]);
    assert!(server.failing().is_empty());
    server.client(&annals, "ana").call("add", json!({"text": "It cannot be embedded."}));
    eventually(|| server.failing() == ["workers"]);
    assert_eq!(server.get("/healthz").refusal(503), "background work keeps failing: indexing");
    assert_eq!(server.get("/healthz/reads").status, 200);
}

#[test]
fn forgetting_that_fails_is_reported_until_it_is_finished() {
    let annals = Scratch::new();
    annals.text(&["add", "Gone.", "--session", "s"]);
    let target = format!("snapshots.target={}", annals.path("backups").display());
    let server = Server::start(&annals, &["--setting", &target, "--setting", "snapshots.interval_minutes=600"]);
    eventually(|| fs::read_to_string(annals.store().join("store.json")).unwrap().contains("backups"));
    fs::rename(annals.path("backups"), annals.path("away")).unwrap();
    assert_ne!(server.client(&annals, "default").attempt("forget", json!({"session": "s"})).status, 200);
    let reply = server.get("/healthz");
    assert!(reply.refusal(503).contains("a step of forgetting has failed") && !reply.text.contains("backups"));
    assert_eq!(server.get("/healthz/reads").json(), json!({"status": "forgetting"}));

    fs::rename(annals.path("away"), annals.path("backups")).unwrap();
    eventually(|| server.failing().is_empty());
}

#[test]
fn a_purge_that_waits_for_a_missing_key_is_reported() {
    let annals = Scratch::new();
    annals
        .file("store/annals.toml", "[retention]\ndays = 30\npseudonymise = true\n[pseudonyms]\nkey_file = 'vault/key'");
    annals.text(&["add", "I live in Oslo.", "--time=2020-01-01"]);
    let server = Server::start(&annals, &[]);
    eventually(|| server.failing() == ["workers"]);
}
