//! The remote embedder: against a real Ollama, and against a mock for its faults.

use std::collections::VecDeque;
use std::net::TcpListener;
use std::sync::Arc;
use std::{env, thread};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{PASSWORD, found, import, some_file_holds};
use crate::mock::{read_request, respond};
use crate::support::Scratch;

enum Fault {
    Status(u16),
    TooFew,
    Hang,
}

#[derive(Default)]
struct Mock {
    /// What the next requests meet.
    faults: VecDeque<Fault>,
    /// How many texts each request had.
    batches: Vec<usize>,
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
            match state.faults.pop_front() {
                None => respond(&mut stream, 200, &embeddings(texts).to_string()),
                Some(Fault::Status(status)) => respond(&mut stream, status, &format!("no, {PASSWORD}")),
                Some(Fault::TooFew) => respond(&mut stream, 200, &embeddings(&texts[1..]).to_string()),
                Some(Fault::Hang) => hanging.push(stream),
            }
        }
    });
    (host, mock)
}

#[test]
fn texts_go_in_batches_and_a_failing_server_costs_only_meaning() {
    let (host, mock) = mocked();
    mock.lock().faults.extend([Fault::Status(429), Fault::Status(503)]);
    let notes = (0..99).map(|number| json!({ "text": format!("Note {number}") }));
    import(&host, &[], notes.chain([json!({ "key": "fizz", "text": "fizz buzz jazz" })]));
    assert_eq!(mock.lock().batches, [1, 1, 1, 64, 36]);
    assert_eq!(found(&host, &["zzzzzz", "--mode", "vector"])[0], "fizz");

    let causes =
        [(Fault::Status(400), "answered 400"), (Fault::TooFew, "0 vectors for 1"), (Fault::Hang, "within 1 s")];
    for (fault, cause) in causes {
        mock.lock().faults.push_back(fault);
        let results = host.json(&["--setting", "server_timeout_seconds=1", "search", "jazz"]);
        let notice = results["notices"][0].as_str().unwrap();
        assert!(
            results["hits"][0]["key"] == "fizz" && notice.contains(cause) && !notice.contains(PASSWORD),
            "{notice}"
        );
    }
    assert!(!some_file_holds(&host.store(), PASSWORD));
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
