//! Pinecone and Weaviate, whose stand-ins can be made to lag for as long as a test likes, and to refuse.

use std::process::Stdio;
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::servers::{Index, PINECONE, Service, WEAVIATE};
use super::{counts, import, near, ready_episodes, search};
use crate::support::{Scratch, succeeded};

/// More than a search asks an index for, so that the host cannot tell by their number that one is missing.
const CROWD: usize = 1010;

fn start(index: &Index) -> (Service, Scratch) {
    let (server, mut variables) = Service::stand_in(index);
    variables.push(("ANNALS_VECTORS", index.name.into()));
    (server, Scratch::with_variables(variables))
}

fn add(host: &Scratch, key: &str, text: &str) {
    import(host, &[], [json!({ "key": key, "session": key, "text": text })]);
}

/// Lets `import` fail to fill the index, and gives what it says.
fn import_warning(host: &Scratch, key: &str) -> String {
    let output = host.run_with_input(&["import", "-"], json!({ "key": key, "text": "The tide is out." }).to_string());
    assert!(output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

fn finds_what_the_index_has_yet_to_show(server: &Service, host: &Scratch, stall: &str, key: &str, text: &str) {
    server.control(json!({ stall: true }));
    add(host, key, text);
    // Enough for the position to show, if anything does.
    for _ in 0..3 {
        assert_eq!(search(host, text, &[]).0[0], key);
    }
    server.control(json!({ stall: false }));
    assert_eq!(near(host, text, &[])[0], key);
}

#[test]
#[ignore = "needs Pinecone's stand-in: source .ci/backends.sh"]
fn pinecone_hides_no_write_and_confirms_each_deletion() {
    let (server, host) = start(&PINECONE);
    add(&host, "cat", "We have no pets.");
    // The edit is sent while the crowd is still on its way.
    server.control(json!({ "busy_for": 2 }));
    let edit = json!({ "key": "cat", "session": "cat", "text": "We may get a pet." });
    import(&host, &[], ready_episodes(CROWD, "far").chain([edit]));
    finds_what_the_index_has_yet_to_show(&server, &host, "stalled", "cat", "Our kitten sleeps on the radiator.");
    finds_what_the_index_has_yet_to_show(&server, &host, "searches_stalled", "soup", "I cooked lentil soup.");

    let reads = || server.control(json!({}))["reads"].as_u64().unwrap();
    server.control(json!({ "stalled": true }));
    let before = reads();
    let mut forget = host.command(&["forget", "--wing", "far", "--yes"]).stdout(Stdio::piped()).spawn().unwrap();
    while reads() < before + 10 {
        assert!(forget.try_wait().unwrap().is_none(), "it did not wait");
        thread::sleep(Duration::from_millis(50));
    }
    assert_eq!(search(&host, "a young cat", &[]).0, ["cat", "soup"]);
    assert!(forget.try_wait().unwrap().is_none() && server.control(json!({}))["held"] == CROWD + 2);
    server.control(json!({ "stalled": false }));
    succeeded(forget.wait_with_output().unwrap());
    assert_eq!(server.control(json!({}))["held"], 2);

    // The point is still on its way when the deletion is due.
    add(&host, "boiler", "The boiler was serviced in May.");
    host.text(&["forget", "--session", "boiler", "--yes"]);
    assert_eq!(server.control(json!({}))["held"], 2);
    assert_eq!(host.json(&["verify"])["ok"], true);
}

#[test]
#[ignore = "needs Pinecone's stand-in: source .ci/backends.sh"]
fn pinecone_is_shared_by_stores_and_must_suit_the_model() {
    let (server, variables) = Service::stand_in(&PINECONE);
    let [host, other] = [(); 2].map(|()| Scratch::with_variables(variables.clone()));
    add(&host, "cat", "Our kitten sleeps on the radiator.");
    let migrate = ["migrate", "--vectors", "pinecone"];
    server.control(json!({ "dimension": 8 }));
    assert!(host.failure(1, &migrate).contains("has 8 dimensions, and the model needs 384"));
    server.control(json!({ "namespaces": {}, "dimension": 384, "metric": "euclidean" }));
    assert!(host.failure(1, &migrate).contains(r#"has the metric "euclidean""#));

    server.control(json!({ "metric": "dotproduct" }));
    import(&other, &[], ready_episodes(3, "far"));
    assert_eq!([&other, &host].map(|host| host.json(&migrate)["points"].take()), [3, 1]);
    host.text(&["forget", "--all", "--yes"]);
    assert_eq!(server.control(json!({}))["held"], 3);
}

#[cfg(feature = "serve")]
#[test]
#[ignore = "needs Pinecone's stand-in: source .ci/backends.sh"]
fn the_workers_fill_pinecone_and_refill_a_deleted_namespace() {
    use crate::serve::server::Server;

    let (server, host) = start(&PINECONE);
    host.text(&["add", "The tide is out."]);
    let _workers = Server::start(&host, &[]);
    let comes_to_hold = |points: u64| super::eventually(&host, || server.control(json!({}))["held"] == points);
    comes_to_hold(1);
    host.text(&["add", "Plums are ripe."]);
    comes_to_hold(2);
    counts(&host, 2);
    server.control(json!({ "namespaces": {} }));
    host.text(&["add", "The boiler was serviced in May."]);
    comes_to_hold(3);
    assert_eq!(super::backends(&host)[1]["errors"], 0);
}

#[test]
#[ignore = "needs Weaviate's stand-in: source .ci/backends.sh"]
fn weaviate_hides_no_write_and_its_partial_failures_are_seen() {
    let (server, host) = start(&WEAVIATE);
    import(&host, &[], ready_episodes(CROWD, "far"));
    finds_what_the_index_has_yet_to_show(&server, &host, "stalled", "cat", "Our kitten sleeps on the radiator.");

    server.control(json!({ "deletion_limit": 200 }));
    host.text(&["forget", "--wing", "far", "--yes"]);
    assert_eq!(server.control(json!({ "loses_collections": true }))["held"], 1);
    assert!(import_warning(&host, "first").contains("404"));
    assert_eq!(near(&host, "a young cat", &[]), ["cat", "first"]);
    counts(&host, 2);

    server.control(json!({ "read_only": true }));
    assert!(import_warning(&host, "second").contains("refused 1 vectors: store is read-only"));
    server.control(json!({ "read_only": false, "has_grpc_web": false }));
    assert!(import_warning(&host, "third").contains("1.38.3 or later"));
    server.control(json!({ "read_only": true, "has_grpc_web": true }));
    // The deletion fails, so the whole collection goes.
    host.text(&["forget", "--session", "cat", "--yes"]);
    assert_eq!(server.control(json!({ "read_only": false }))["held"], 0);
    assert_eq!(near(&host, "a young cat", &[]).len(), 3);
    assert_eq!(server.control(json!({}))["held"], 3);
}
