//! Moving a store between backends, and refusing to use it anywhere else.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::servers::{PINECONE, Postgres, Service, WEAVIATE};
use super::{PASSWORD, backends, found, import, ready_episodes, some_file_holds};
use crate::support::Scratch;

fn fill(host: &Scratch) {
    let notes = [("a", "The bakery closes at noon."), ("b", "I lent Ines my tent."), ("c", "Leeks like rich soil.")];
    import(host, &[], notes.map(|(key, text)| json!({ "key": key, "session": key, "text": text })));
    host.text(&["fact", "add", "I", "owns", "a tent"]);
    host.text(&["forget", "--session", "a", "--yes"]);
}

fn answers(host: &Scratch) -> (String, Value, Vec<String>) {
    (host.text(&["export", "--embeddings"]), host.json(&["facts"]), found(host, &["camping gear"]))
}

fn migrate(host: &Scratch, backend: &str, vectors: &str) -> Value {
    let done = host.json(&["migrate", "--backend", backend, "--vectors", vectors]);
    assert_eq!(backends(host).map(|it| it["backend"].clone()), [backend, vectors]);
    assert_eq!(done["embedded"], 0);
    done
}

#[test]
fn another_backend_or_an_unreadable_record_points_to_migrate() {
    let host = Scratch::new();
    assert!(host.failure(1, &["add", "Where to?", "--backend", "postgres"]).contains("ANNALS_POSTGRES_URL is not set"));
    assert!(host.failure(1, &["add", "Where to?", "--vectors", "chroma"]).contains("ANNALS_CHROMA_URL is not set"));
    assert!(host.failure(1, &["add", "Where to?", "--setting", "backend=mysql"]).contains("embedded, postgres"));
    assert!(host.failure(1, &["migrate"]).contains("no memories") && !host.store().exists());

    host.text(&["add", "It stays here."]);
    for (flag, backend) in [("--backend", "postgres"), ("--vectors", "qdrant")] {
        for command in [["search", "here"], ["add", "more"]] {
            let refusal = host.failure(1, &[&command[..], &[flag, backend]].concat());
            assert!(refusal.contains(&format!("`annals migrate {flag} {backend}`")), "{refusal}");
        }
    }
    host.file("store/store.json", "{\"format\": 1, \"log\": ");
    assert!(host.failure(1, &["export"]).contains("`annals migrate`"));
    host.text(&["migrate", "--backend", "EMBEDDED"]);
    assert_eq!(host.text(&["export"]).lines().count(), 1);
}

#[test]
#[ignore = "needs PostgreSQL and Chroma: source .ci/backends.sh"]
fn a_store_goes_round_the_backends_unchanged() {
    let (postgres, (_chroma, variables)) = (Postgres::start(), Service::chroma());
    let [host, other] = [(); 2].map(|()| Scratch::with_variables([postgres.variables(), variables.clone()].concat()));
    fill(&host);
    let before = answers(&host);

    let mut open = host.command(&["search", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (open.stdin.take().unwrap(), BufReader::new(open.stdout.take().unwrap()).lines());
    let mut ask = || writeln!(input, r#"{{"query": "tent"}}"#).map(|()| output.next().unwrap().unwrap()).unwrap();
    assert!(ask().contains("Ines"));
    let done = migrate(&host, "postgres", "pgvector");
    assert_eq!([&done["events"], &done["points"]], [5, 2]);
    assert!(ask().contains("has been migrated"));
    drop(input);
    open.wait().unwrap();
    assert!(answers(&host) == before && !host.store().join("log.redb").exists());
    assert_eq!(other.json(&["--backend", "postgres", "rebuild"])["embedded"], 0);
    assert_eq!(answers(&other), before);

    assert_eq!(migrate(&host, "postgres", "chroma")["left_behind"], json!([]));
    assert!(answers(&other) == before && backends(&other)[1]["backend"] == "chroma");
    let moved = postgres.url().replace("127.0.0.1", "localhost");
    let at_new_address =
        |words| other.command(words).env("ANNALS_POSTGRES_URL", &moved).output().unwrap().status.success();
    assert_eq!([&["status"], &["migrate"], &["status"]].map(|words| at_new_address(words)), [false, true, true]);

    assert_eq!(migrate(&host, "embedded", "embedded")["left_behind"].as_array().unwrap().len(), 2);
    assert!(answers(&host) == before && host.json(&["verify"])["ok"] == true);
    host.text(&["add", "Written at home."]);
    assert_eq!(migrate(&host, "postgres", "embedded")["events"], 6);
    assert!(!some_file_holds(&host.store(), PASSWORD));

    let stranger = Scratch::with_variables(postgres.variables());
    stranger.text(&["add", "Another store."]);
    assert!(stranger.failure(1, &["migrate", "--backend", "postgres"]).contains("already holds other memories"));
}

#[test]
#[ignore = "needs the stand-ins for Pinecone and Weaviate: source .ci/backends.sh"]
fn a_store_goes_through_pinecone_and_weaviate_and_leaves_them_empty() {
    let [(pinecone, first), (weaviate, second)] = [PINECONE, WEAVIATE].map(|index| Service::stand_in(&index));
    let host = Scratch::with_variables([first, second].concat());
    fill(&host);
    let before = answers(&host);
    for (vectors, held) in [("pinecone", [2, 0]), ("weaviate", [0, 2]), ("embedded", [0, 0])] {
        let done = migrate(&host, "embedded", vectors);
        assert!(done["points"] == held[0] + held[1] && done["left_behind"] == json!([]), "{done}");
        assert_eq!([&pinecone, &weaviate].map(|server| server.control(json!({}))["held"].take()), held);
        assert!(answers(&host) == before && !some_file_holds(&host.store(), PASSWORD));
    }
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn a_migration_that_is_killed_changes_nothing_and_resumes() {
    let server = Postgres::start();
    let [host, other] = [(); 2].map(|()| Scratch::with_variables(server.variables()));
    import(&host, &[], ready_episodes(5000, "notes"));
    // The tables are made first, for a trigger that holds the copy up after its first commit.
    let stranger = Scratch::with_variables(server.variables());
    stranger.text(&["--backend", "postgres", "add", "To be cleared away."]);
    server.sql(
        "TRUNCATE annals_events, annals_keys, annals_outline, annals_owners;
        CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); RETURN NEW; END';
        CREATE TRIGGER hold BEFORE INSERT ON annals_events FOR EACH ROW WHEN (NEW.seq = 4900) EXECUTE FUNCTION hold()",
    );
    let mut migration = host.command(&["migrate", "--backend", "postgres"]).spawn().unwrap();
    while server.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == "0" {
        assert!(migration.try_wait().unwrap().is_none());
    }
    migration.kill().and_then(|()| migration.wait()).unwrap();
    server.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
    server.sql("DROP TRIGGER hold ON annals_events");

    let first_written_by = || server.sql("SELECT xmin FROM annals_events WHERE seq = 1");
    let transaction = first_written_by();
    assert!(other.failure(1, &["--backend", "postgres", "status"]).contains("has not finished"));
    assert_eq!(backends(&host)[0]["backend"], "embedded");
    host.text(&["add", "Written in between."]);
    assert_eq!(migrate(&host, "postgres", "embedded")["events"], 5001);
    assert!(!transaction.is_empty() && first_written_by() == transaction);
    assert_eq!(host.json(&["verify"])["ok"], true);
    assert!(
        fs::read_to_string(host.store().join("store.json")).unwrap().contains(&format!("127.0.0.1:{}", server.port))
    );
}
