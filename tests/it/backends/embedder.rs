//! The remote embedder: against a real Ollama, and against a mock for its faults.

use std::collections::VecDeque;
use std::net::TcpListener;
use std::sync::Arc;
use std::{env, thread};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{PASSWORD, backends, found, import, some_file_holds};
use crate::mock::{read_request, respond};
use crate::support::Scratch;

enum Mishap {
    Status(u16),
    TooFew,
    Hang,
}

type Rule = fn(&[&str]) -> Option<u16>;

#[derive(Default)]
struct Mock {
    /// What the next requests meet.
    mishaps: VecDeque<Mishap>,
    /// How many texts each request had.
    batches: Vec<usize>,
    /// The status with which it refuses a request, if it does.
    rule: Option<Rule>,
}

fn host(url: String, model: &str) -> Scratch {
    let variables = [("ANNALS_EMBEDDING_URL", url), ("ANNALS_EMBEDDING_MODEL", format!("remote:{model}"))];
    Scratch::with_variables(variables.into_iter().chain([("ANNALS_EMBEDDING_API_KEY", PASSWORD.into())]).collect())
}

/// A text's vector counts its letters. The answers are in reverse, as their indexes allow.
fn embeddings(texts: &[Value]) -> Value {
    let counts = |text: &Value| Vec::from_iter(('a'..='z').map(|it| 1 + text.as_str().unwrap().matches(it).count()));
    let data = texts.iter().enumerate().rev().map(|(index, text)| json!({ "index": index, "embedding": counts(text) }));
    json!({ "data": Vec::from_iter(data) })
}

fn mocked() -> (Scratch, Arc<Mutex<Mock>>) {
    let (listener, mock) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Mock>>::default());
    let (host, state) = (host(format!("http://{}/v1", listener.local_addr().unwrap()), "letters"), mock.clone());
    thread::spawn(move || {
        let mut hanging = Vec::new();
        for mut stream in listener.incoming().flatten() {
            let (head, request) = read_request(&stream);
            assert!(head[0].starts_with("post /v1/embeddings ") && request["model"] == "letters");
            assert!(head.contains(&format!("authorization: bearer {PASSWORD}")));
            let (texts, mut state) = (request["input"].as_array().unwrap(), state.lock());
            state.batches.push(texts.len());
            let words: Vec<_> = texts.iter().filter_map(Value::as_str).collect();
            match state.mishaps.pop_front().or_else(|| state.rule?(&words).map(Mishap::Status)) {
                None => respond(&mut stream, 200, &embeddings(texts).to_string()),
                Some(Mishap::Status(status)) => respond(&mut stream, status, &format!("no, {PASSWORD}")),
                Some(Mishap::TooFew) => respond(&mut stream, 200, &embeddings(&texts[1..]).to_string()),
                Some(Mishap::Hang) => hanging.push(stream),
            }
        }
    });
    (host, mock)
}

#[test]
fn texts_go_in_batches_and_a_failing_server_costs_only_meaning() {
    let (host, mock) = mocked();
    mock.lock().mishaps.extend([Mishap::Status(429), Mishap::Status(503)]);
    import(&host, &[], notes(99).chain([json!({ "key": "fizz", "text": "fizz buzz jazz" })]));
    assert_eq!(mock.lock().batches, [1, 1, 1, 64, 36]);
    assert_eq!(found(&host, &["zzzzzz", "--mode", "vector"])[0], "fizz");

    let causes =
        [(Mishap::Status(400), "answered 400"), (Mishap::TooFew, "0 vectors for 1"), (Mishap::Hang, "within 1 s")];
    for (mishap, cause) in causes {
        mock.lock().mishaps.push_back(mishap);
        let results = host.json(&["--setting", "server_timeout_seconds=1", "search", "jazz"]);
        let notice = results["notices"][0].as_str().unwrap();
        assert!(
            results["hits"][0]["key"] == "fizz" && notice.contains(cause) && !notice.contains(PASSWORD),
            "{notice}"
        );
    }
    assert!(!some_file_holds(&host.store(), PASSWORD));
}

fn notes(count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(|number| json!({ "text": format!("Note {number}") }))
}

#[test]
fn requests_shrink_to_what_the_server_takes() {
    let (host, mock) = mocked();
    mock.lock().rule = Some(|texts| (texts.len() > 20 || texts.iter().any(|text| text.len() > 400)).then_some(413));
    import(&host, &[], notes(100));
    assert_eq!(mock.lock().batches, [1, 64, 32, 16, 16, 16, 16, 16, 16, 4]);

    import(&host, &[], [json!({ "key": "long", "wing": "long", "text": "A dull day. ".repeat(70) })]);
    assert_eq!(host.json(&["status"])["pending_embeddings"], 0);
    assert_eq!(found(&host, &["boredom", "--mode", "vector", "--wing", "long"]), ["long"]);
    assert_eq!(backends(&host)[1]["errors"], 0);
}

#[test]
fn a_refused_text_holds_up_no_other_and_is_counted() {
    let (host, mock) = mocked();
    mock.lock().rule = Some(|texts| texts.iter().any(|text| text.contains("buzz")).then_some(500));
    let odd = [("bad", "fizz buzz jazz"), ("good", "xylox")].map(|(key, text)| json!({ "key": key, "text": text }));
    import(&host, &[], notes(6).chain(odd));
    assert_eq!(host.json(&["status"])["pending_embeddings"], 0);
    let [_, vectors] = backends(&host);
    assert!(vectors["errors"] == 1 && vectors["last_error"].as_str().unwrap().contains("refused episode"), "{vectors}");

    mock.lock().batches.clear();
    assert_eq!(found(&host, &["xxxx", "--mode", "vector"])[0], "good");
    assert_eq!(mock.lock().batches, [1, 1, 1, 8], "only the query and the probes of the model are sent");
    assert!(!found(&host, &["zzzzzz", "--mode", "vector"]).contains(&"bad".into()));
    assert!(found(&host, &["jazz"])[0] == "bad" && host.json(&["verify"])["ok"] == true);

    mock.lock().rule = None;
    assert_eq!(host.json(&["rebuild"])["embedded"], 1);
    assert_eq!(found(&host, &["zzzzzz", "--mode", "vector"])[0], "bad");
}

#[test]
fn a_server_that_refuses_everything_has_no_text_blamed() {
    let (host, mock) = mocked();
    // The model is recognised first, by a text about a cellar.
    mock.lock().rule = Some(|texts| (!texts[0].contains("cellar")).then_some(400));
    import(&host, &[], notes(5));
    assert_eq!(host.json(&["status"])["pending_embeddings"], 5);
}

#[test]
#[ignore = "needs Ollama: source .ci/ollama.sh"]
fn ollama_embeds_short_texts_and_long_ones() {
    let [url, model] = ["URL", "EMBEDDER"].map(|name| env::var(format!("ANNALS_TEST_OLLAMA_{name}")).unwrap());
    let host = host(format!("{url}/v1"), &model);
    let long = format!("{}The ferry to the island was cancelled.", "The meeting dragged on. ".repeat(125));
    let notes = [("cat", "Our kitten sleeps on the radiator."), ("soup", "I cooked lentils."), ("long", &long)];
    import(&host, &[], notes.map(|(key, text)| json!({ "key": key, "text": text })));
    for (query, key) in [("a young cat", "cat"), ("dinner", "soup"), ("the boat trip was called off", "long")] {
        assert_eq!(found(&host, &[query, "--mode", "vector"])[0], key);
    }
}
