//! What the operations do.

use std::thread;

use serde_json::{Value, json};

use super::server::{Server, eventually};
use crate::support::{Scratch, column, succeeded};

#[test]
fn episodes_are_written_read_relabelled_and_forgotten() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    let ana = server.client(&annals, "ana");
    assert!(server.log().contains(&format!("http://{}", server.address)));
    assert_eq!(server.get("/healthz").json(), json!({"status": "ok"}));

    let ferry = json!({"text": "The ferry leaves at noon.", "key": "k", "session": "trip", "metadata": {"day": 3}});
    let id = ana.call("add", ferry.clone())["id"].take();
    let both = ana.call("add_all", json!({"episodes": [ferry, {"text": "Bring a coat.", "session": "trip"}]}));
    assert_eq!([&both["episodes"][0]["id"], &both["episodes"][0]["duplicate"]], [&id, &json!(true)]);
    assert_eq!(column(&ana.call("log", json!({"around": id}))["episodes"], "text")[1], "Bring a coat.");
    assert!(ana.call("context", json!({"session": "trip"}))["text"].as_str().unwrap().contains("coat"));

    assert_eq!(ana.call("relabel", json!({"episodes": [id], "wing": "travel"})), json!({"episodes": 1}));
    assert_eq!(ana.call("episode", json!({"id": id}))["wing"], "travel");
    assert_eq!(ana.call("wings", json!({})), annals.json(&["wings", "--user", "ana"]));
    let digests = ana.call("sessions", json!({"session": "trip", "branch": ""}));
    assert_eq!(digests["sessions"][0]["request"], json!({"text": "The ferry leaves at noon.", "episode": id}));
    assert_eq!(digests, annals.json(&["sessions", "--user", "ana"]));
    assert!(
        ana.attempt("sessions", json!({"day": "2024-03-05", "since": "2024-03-05"})).refusal(400).contains("`day`")
    );
    assert_eq!(ana.attempt("export", json!({})).text, annals.text(&["export", "--user", "ana"]));

    let search = json!({"query": "ferry coat", "mode": "keyword", "where": {"day": 3}, "passage_bytes": 99});
    let hits = ana.call("search", search)["hits"].take();
    assert_eq!(column(&hits, "key"), ["k"]);
    assert_eq!(hits[0]["passage"][1], json!({"text": "ferry", "is_match": true}));

    assert_eq!(ana.call("forget", json!({"session": "trip", "dry_run": true}))["episodes"], 2);
    assert_eq!(ana.call("forget", json!({"episodes": [id]})), json!({"episodes": 1, "facts": 0}));
    ana.attempt("episode", json!({"id": id})).refusal(404);
    assert_eq!(ana.call("status", json!({}))["episodes"], 1);
}

#[test]
fn a_fact_is_forgotten_alone_or_with_the_episodes_that_hold_its_words() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    let ana = server.client(&annals, "ana");
    let episode = ana.call("add", json!({"text": "The visa is in X1234567."}))["id"].take();
    let fact =
        ana.call("fact/add", json!({"subject": "me", "predicate": "passport", "object": "X1234567"}))["id"].take();
    assert_eq!(ana.call("facts", json!({"about": "", "wing": ""}))["facts"][0]["id"], fact, "a blank filter is none");

    let alone = ana.call("forget", json!({"fact": fact, "dry_run": true}));
    assert_eq!(alone, json!({"episodes": 0, "facts": 1, "still_in": [episode]}));
    assert!(ana.attempt("forget", json!({"fact": fact, "all": true})).refusal(400).contains("exactly one"));
    let whole = ana.call("forget", json!({"fact": fact, "with_episodes": true}));
    assert_eq!(whole, json!({"episodes": 1, "facts": 1, "still_in": []}));
    ana.attempt("forget", json!({"fact": fact})).refusal(404);
}

#[test]
fn the_workers_embed_and_a_search_answers_as_a_batch_does() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    let ana = server.client(&annals, "ana");
    ana.call("add", json!({"text": "We had shakshuka last night."}));
    annals.text(&["add", "--user", "ana", "The deploy failed."]);
    eventually(|| ana.call("status", json!({}))["pending_embeddings"] == 0);

    let request = json!({"query": "what was for dinner?", "user": "ana", "limit": 2, "now": "2025-01-01"});
    let batch = succeeded(annals.run_with_input(&["search", "--batch"], request.to_string()));
    let (mut batch, mut served) = (serde_json::from_str::<Value>(&batch).unwrap(), ana.call("search", request));
    assert!(served["took_ms"].take().is_number() && batch["took_ms"].take().is_number());
    assert_eq!(served, batch);
    assert_eq!(served["hits"][0]["text"], "We had shakshuka last night.");
}

#[test]
fn facts_are_extracted_explained_and_corrected() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    let ana = server.client(&annals, "ana");
    let objects = |query| column(&ana.call("facts", query)["facts"], "object").join(", ");
    ana.call("add", json!({"text": "I live in New York.", "time": "2023-01-10"}));
    assert_eq!(ana.call("consolidate", json!({}))["new_facts"], 1);

    let move_ = json!({"subject": "me", "predicate": "lives_in", "object": "Chicago", "time": "2024-06-01"});
    let id = json!({"id": ana.call("fact/add", move_)["id"]});
    assert_eq!([objects(json!({})), objects(json!({"as_of": "2024-05-31"}))], ["Chicago", "New York"]);
    assert_eq!(objects(json!({"as_of": "2024-06-01", "history": true})), "New York, Chicago");
    assert_eq!(ana.call("why", id.clone())["replaced"][0]["object"], "New York");

    assert_eq!(ana.call("alias/add", json!({"name": "Chi", "entity": "Chicago"})), ana.call("alias/list", json!({})));
    assert_eq!(ana.call("graph", json!({"entity": "me", "to": "Chi"}))["facts"][0]["id"], id["id"]);
    assert_eq!(ana.call("alias/remove", json!({"name": "Chi"})), json!({"aliases": {}}));
    ana.attempt("graph", json!({"entity": "me", "to": "Chi"})).refusal(404);

    ana.call("fact/end", id.clone());
    assert_eq!(objects(json!({})), "");
    ana.call("fact/retract", id);
    assert_eq!(objects(json!({})), "New York");
}

#[test]
fn a_bad_request_is_told_which_field_and_why() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    let ana = server.client(&annals, "ana");
    for (operation, body, cause) in [
        ("add", "{", "not a JSON object"),
        ("add", "[]", "not a JSON object"),
        ("add", "", "missing field `text`"),
        ("add", r#"{"text": " "}"#, "it is empty"),
        ("add", r#"{"text": "a", "wing": "../etc"}"#, "is a path"),
        ("add_all", r#"{"episodes": [{"text": "a"}, {"text": "b", "time": "soon"}]}"#, "episodes[1].time"),
        ("search", r#"{"query": "a", "limt": 3}"#, "unknown field `limt`"),
        ("search", r#"{"query": "a", "limit": 1001}"#, "the most is 1000"),
        ("facts", r#"{"asof": "2024-01-01"}"#, "unknown field `asof`"),
        ("forget", "{}", "exactly one"),
        ("forget", r#"{"all": true, "session": "s"}"#, "exactly one"),
        ("forget", r#"{"import": "notes"}"#, "unknown field `import`"),
    ] {
        let refusal = ana.send(&format!("/v1/{operation}"), &[], body).refusal(400);
        assert!(refusal.contains(cause), "{body}: {refusal}");
    }
    for operation in ["import", "snapshot", "restore"] {
        ana.attempt(operation, json!({})).refusal(404);
    }
    server.send("GET", "/v1/search", &[("Authorization", &format!("Bearer {}", ana.token))], "").refusal(405);
    assert_eq!(ana.call("status", json!({}))["episodes"], 0);

    ana.send("/v1/add", &[], r#"{"text": "\ud83d\ude00 \\ud83d \ud83d"}"#);
    assert_eq!(ana.call("log", json!({}))["episodes"][0]["text"], "😀 \\ud83d \u{fffd}");
}

#[test]
fn a_model_that_cannot_be_had_is_unavailable_only_where_it_is_needed() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &["--setting", "offline=true", "--setting", "embedding_model=no/model"]);
    let ana = server.client(&annals, "ana");
    ana.call("add", json!({"text": "The ferry leaves at noon."}));
    assert!(ana.attempt("search", json!({"query": "ferry", "mode": "vector"})).refusal(503).contains("no/model"));
    let found = ana.call("search", json!({"query": "ferry"}));
    assert!(found["hits"][0].is_object() && found["notices"][0].is_string(), "{found}");
}

#[test]
fn sixty_four_clients_lose_no_write_and_are_counted() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    let ana = server.client(&annals, "ana");
    let converse = |n| {
        let id = ana.call("add", json!({"text": format!("note{n}x")}))["id"].take();
        assert_eq!(ana.call("search", json!({"query": format!("note{n}x"), "mode": "keyword"}))["hits"][0]["id"], id);
    };
    thread::scope(|scope| (0..64).for_each(|n| drop(scope.spawn(move || converse(n)))));
    server.get("/private-words").refusal(404);

    let metrics = server.get("/metrics").text;
    for line in [
        r#"annals_http_requests_total{route="/v1/add",status="200"} 64"#,
        r#"annals_http_request_duration_seconds_count{route="/v1/search"} 64"#,
        "annals_episodes 64",
        "annals_store_up 1",
    ] {
        assert!(metrics.lines().any(|it| it == line), "{line} is not in {metrics}");
    }
    assert!(!metrics.contains("private-words") && !metrics.contains("ana"), "{metrics}");
}
