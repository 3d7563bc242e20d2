//! What every backend must do, as one story that is told to each.

use serde_json::{Value, json};

use super::servers::{Index, PINECONE, Postgres, QDRANT, Service, Variables, WEAVIATE};
use super::{PASSWORD, backends, counts, found, import, near, ready_episodes, search, some_file_holds};
use crate::support::{Scratch, column};

fn host(backend: &str, vectors: &str, mut variables: Variables) -> Scratch {
    variables.extend([("ANNALS_BACKEND", backend.into()), ("ANNALS_VECTORS", vectors.into())]);
    Scratch::with_variables(variables)
}

fn diary() -> Vec<Value> {
    let long = format!("{} In the end the ferry to the island was cancelled.", "The meeting dragged on. ".repeat(150));
    let rows = [
        ("cat", "home", "pets", "a", "user", "2024-01-05", "Our kitten sleeps on the radiator."),
        ("dog", "home", "pets", "a", "assistant", "2024-02-05", "A puppy needs a walk twice a day."),
        ("soup", "home", "food", "b", "user", "2024-03-05", "I cooked lentil soup with cumin."),
        ("bug", "work", "code", "c", "user", "2024-04-05", "The parser crashes on empty input."),
        ("long", "work", "talk", "c", "user", "2024-05-05", &long),
    ];
    let episode = |(key, wing, room, session, role, time, text)| json!({ "key": key, "wing": wing, "room": room, "session": session, "role": role, "time": time, "text": text });
    rows.map(episode)
        .into_iter()
        .chain([json!({ "user": "ben", "key": "bens", "text": "My cat is called Mog." })])
        .collect()
}

fn conforms(host: &Scratch) {
    assert_eq!(found(host, &["anything"]), [""; 0]);
    assert!(!host.store().exists());
    assert_eq!(import(host, &[], diary())["added"], 6);
    assert_eq!(import(host, &[], diary())["duplicates"], 6);

    assert_eq!(near(host, "a young cat", &[])[0], "cat");
    assert_eq!(near(host, "a young cat", &[]).len(), 5);
    assert_eq!(near(host, "a young cat", &["--user", "ben"]), ["bens"]);
    assert_eq!(near(host, "the boat trip was called off", &[])[0], "long");
    assert_eq!(near(host, "a young cat", &["--wing", "home", "--room", "pets"]), ["cat", "dog"]);
    assert_eq!(near(host, "a young cat", &["--session", "b"]), ["soup"]);
    assert_eq!(near(host, "a young cat", &["--role", "assistant"]), ["dog"]);
    assert_eq!(near(host, "a young cat", &["--since", "2024-04-05", "--until", "2024-04-06"]), ["bug"]);

    host.text(&["add", "We adopted a parrot.", "--key", "long", "--wing", "home"]);
    assert_eq!(near(host, "a talking bird", &["--wing", "home"])[0], "long");
    assert_eq!(near(host, "the boat trip was called off", &["--wing", "work"]), ["bug"]);
    host.text(&["relabel", "--session", "a", "--wing", "farm"]);
    assert_eq!(near(host, "a young cat", &["--wing", "farm"]), ["cat", "dog"]);
    assert_eq!(near(host, "lunch", &["--wing", "home"]), ["soup", "long"]);
    counts(host, 6);

    host.text(&["fact", "add", "I", "likes", "cumin"]);
    assert_eq!(host.json(&["forget", "--session", "a", "--yes"])["episodes"], 2);
    counts(host, 4);
    assert_eq!(near(host, "a young cat", &[]).len(), 3);
    assert_eq!(import(host, &[], diary().into_iter().take(2))["added"], 0);
    assert_eq!(column(&host.json(&["facts"])["facts"], "object"), ["cumin"]);

    let before = found(host, &["what did I cook?"]);
    assert_eq!(host.json(&["rebuild"])["embedded"], 0);
    assert_eq!(found(host, &["what did I cook?"]), before);
    assert_eq!(host.json(&["verify"])["ok"], true);
    assert!(backends(host).iter().all(|it| it["reachable"] == true && it["errors"] == 0));
    assert!(!some_file_holds(&host.store(), PASSWORD) && !some_file_holds(&host.store(), "kitten"));
}

/// A graph that is walked from the query meets only the wing that the filter rejects. Says whether the index
/// filled the search all the same, without help.
fn fills_a_filtered_search(host: &Scratch, admitted: usize) -> bool {
    let query = "Note 0.";
    import(
        host,
        &[],
        ready_episodes(admitted, "far").chain((0..1200).map(|key| json!({ "key": key.to_string(), "text": query }))),
    );
    let (keys, is_by_index) = search(host, query, &["--wing", "far", "--limit", "1000"]);
    assert_eq!(keys.len(), 1000);
    is_by_index
}

fn outlasts<S>(host: &Scratch, server: &mut S, crash: fn(&mut S), resume: fn(&mut S)) {
    crash(server);
    host.text(&["add", "The boiler was serviced in May.", "--key", "boiler"]);
    assert_eq!(import(host, &[], [json!({ "key": "roof", "text": "A tile fell off the roof." })])["added"], 1);
    let results = host.json(&["search", "boiler"]);
    assert_eq!(column(&results["hits"], "key")[0], "boiler");
    assert!(
        results["notices"][0].as_str().unwrap().starts_with("searched by keyword only: the vector index"),
        "{results}"
    );
    let [_, index] = backends(host);
    assert!(index["reachable"] == false && index["errors"].as_u64() > Some(1), "{index}");
    let refusal = host.failure(1, &["forget", "--session", "b", "--yes"]);
    assert!(refusal.contains("erased from the log") && !refusal.contains(PASSWORD), "{refusal}");
    assert!(!some_file_holds(&host.store(), PASSWORD) && !some_file_holds(&host.store(), "lentil"));

    resume(server);
    assert_eq!(near(host, "central heating", &[])[0], "boiler");
    counts(host, 5);
    assert_eq!(host.json(&["verify"])["ok"], true);
}

#[test]
fn embedded() {
    conforms(&host("embedded", "embedded", Vec::new()));
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn postgres() {
    let server = Postgres::start();
    conforms(&host("postgres", "embedded", server.variables()));
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn postgres_with_pgvector() {
    let server = Postgres::start();
    conforms(&host("postgres", "pgvector", server.variables()));
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn pgvector() {
    let mut server = Postgres::start();
    let [story, crowd] = [(); 2].map(|()| host("embedded", "pgvector", server.variables()));
    conforms(&story);
    outlasts(&story, &mut server, |server| server.crash(), |server| server.resume());
    // Fewer would be compared one by one.
    assert!(fills_a_filtered_search(&crowd, 10_100));
}

#[test]
#[ignore = "needs Chroma: source .ci/backends.sh"]
fn chroma() {
    let (mut server, variables) = Service::chroma();
    let [story, crowd] = [(); 2].map(|()| host("embedded", "chroma", variables.clone()));
    conforms(&story);
    outlasts(&story, &mut server, Service::crash, Service::resume);
    fills_a_filtered_search(&crowd, 1100);
}

fn conforms_or_its_stand_in_does(index: &Index) {
    let (stand_in, variables) = Service::real_or_stand_in(index);
    let [story, crowd] = [(); 2].map(|()| host("embedded", index.name, variables.clone()));
    conforms(&story);
    let refusal = story.command(&["rebuild"]).env(index.key, "wrong-zq7").output().unwrap().stderr;
    let refusal = String::from_utf8(refusal).unwrap();
    if let Some(mut server) = stand_in {
        assert!(refusal.contains("check the credentials") && !refusal.contains("zq7"), "{refusal}");
        server.control(json!({}));
        outlasts(&story, &mut server, Service::crash, Service::resume);
        server.control(json!({}));
    } else {
        fills_a_filtered_search(&crowd, 1100);
    }
}

#[test]
#[ignore = "needs Qdrant at ANNALS_TEST_QDRANT_URL, or its stand-in: source .ci/backends.sh"]
fn qdrant() {
    conforms_or_its_stand_in_does(&QDRANT);
}

#[test]
#[ignore = "needs Pinecone at ANNALS_TEST_PINECONE_URL, or its stand-in: source .ci/backends.sh"]
fn pinecone() {
    conforms_or_its_stand_in_does(&PINECONE);
}

#[test]
#[ignore = "needs Weaviate at ANNALS_TEST_WEAVIATE_URL, or its stand-in: source .ci/backends.sh"]
fn weaviate() {
    conforms_or_its_stand_in_does(&WEAVIATE);
}
