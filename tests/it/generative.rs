//! The generative extractor: against a real Ollama, and against a mock for its faults.

use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::{Arc, mpsc};
use std::{env, fs, thread};

use parking_lot::Mutex;
use serde_json::json;

use crate::consolidation::{phrases, write};
use crate::mock::{read_request, respond};
use crate::support::{Scratch, succeeded};

enum Reply {
    /// One fact of `lives_in`, as its object and its quote.
    Home(String, String),
    /// A status and a body.
    Raw(u16, String),
    Hang,
}

/// Takes the last word of what was said for the speaker's home.
fn honestly(said: &str) -> Reply {
    Reply::Home(said.rsplit(' ').next().unwrap().into(), said.into())
}

type Script = Box<dyn FnMut(&str) -> Reply + Send>;

/// An OpenAI-compatible server on loopback, which answers by a script that a test can change.
struct Mock(Arc<Mutex<Script>>);

impl Mock {
    /// Starts it, and makes it the store's extractor.
    fn serving(scratch: &Scratch) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        scratch
            .file("store/annals.toml", format!("[consolidation]\nextractor = 'openai'\nmodel = 'mock'\nurl = '{url}'"));
        let script: Arc<Mutex<Script>> = Arc::new(Mutex::new(Box::new(honestly)));
        let mock = Self(script.clone());
        thread::spawn(move || {
            let mut hanging = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let said = last_message(&stream);
                let reply = script.lock()(&said);
                match reply {
                    Reply::Home(object, quote) => respond(&mut stream, 200, &completion(&object, &quote)),
                    Reply::Raw(status, body) => respond(&mut stream, status, &body),
                    Reply::Hang => hanging.push(stream),
                }
            }
        });
        mock
    }

    fn answers(&self, script: impl FnMut(&str) -> Reply + Send + 'static) {
        *self.0.lock() = Box::new(script);
    }
}

/// The last message of a chat request.
fn last_message(stream: &TcpStream) -> String {
    read_request(stream).1["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().to_owned()
}

fn completion(object: &str, quote: &str) -> String {
    let fact =
        json!({ "quote": quote, "subject": "I", "predicate": "lives_in", "object": object, "status": "current" });
    json!({ "choices": [{ "message": { "content": json!({ "facts": [fact] }).to_string() } }] }).to_string()
}

fn say(scratch: &Scratch, texts: &[&str]) {
    write(scratch, texts.iter().map(|text| json!({ "text": text })));
}

#[test]
fn what_a_model_makes_up_is_rejected_and_counted() {
    let scratch = Scratch::new();
    Mock::serving(&scratch).answers(|said| match said {
        "ok, thanks" => Reply::Home("Tartu".into(), "I have settled in Tartu".into()),
        _ => Reply::Home("Paris".into(), said.into()),
    });
    say(&scratch, &["ok, thanks", "I live in Ghent"]);
    let done = scratch.json(&["consolidate"]);
    assert_eq!([&done["new_facts"], &done["rejected"]], [0, 2]);
    let counted = json!({ "object_not_in_quote": 1, "quote_not_in_source": 1 });
    assert_eq!(scratch.json(&["status"])["consolidation"]["rejections"], counted);
}

#[test]
fn a_failing_server_loses_nothing_and_one_episode_blocks_no_other() {
    let scratch = Scratch::new();
    let mock = Mock::serving(&scratch);
    say(&scratch, &["I live in Ghent"]);
    type Fault = fn(&str) -> Reply;
    let faults: [(Fault, &str); 4] = [
        (|said| Reply::Raw(400, said.into()), "answered 400"),
        (|said| Reply::Raw(404, said.into()), "answered 404"),
        (|_| Reply::Raw(200, "{\"choices\": [".into()), "not the JSON"),
        (|_| Reply::Hang, "did not answer in time"),
    ];
    for (fault, complaint) in faults {
        mock.answers(fault);
        let stderr = scratch.failure(1, &["consolidate", "--setting=consolidation.timeout_seconds=2"]);
        assert!(stderr.contains(complaint), "{stderr}");
        let status = &scratch.json(&["status"])["consolidation"];
        assert!(status["backlog"] == 1 && status["last_error"].as_str().unwrap().contains(complaint), "{status}");
        assert!(!fs::read_to_string(scratch.path("store/consolidation.json")).unwrap().contains("Ghent"));
    }

    scratch.text(&["add", "I live in Lille"]);
    mock.answers(|said| if said.contains("Lille") { Reply::Raw(400, String::new()) } else { honestly(said) });
    scratch.failure(1, &["consolidate"]);
    assert_eq!(phrases(&scratch, "default"), ["user lives_in Ghent"]);

    let mut is_busy = true;
    mock.answers(
        move |said| if std::mem::take(&mut is_busy) { Reply::Raw(429, String::new()) } else { honestly(said) },
    );
    assert_eq!(scratch.json(&["consolidate"])["episodes"], 1);
    assert_eq!(phrases(&scratch, "default"), ["user lives_in Lille"]);
    assert_eq!(scratch.json(&["status"])["events"], 4, "one extraction for each episode");
}

#[test]
fn unusable_server_settings_stop_only_consolidation() {
    for (settings, complaint) in [
        ("url = 'http://127.0.0.1:1'", "invalid consolidation.model"),
        ("model = 'mock'", "invalid consolidation.url"),
        ("model = 'mock'\nurl = 'localhost'", "must start with http://"),
    ] {
        let scratch = Scratch::new();
        scratch.file("store/annals.toml", format!("[consolidation]\nextractor = 'openai'\n{settings}"));
        scratch.text(&["add", "I live in Ghent"]);
        assert!(scratch.text(&["search", "Ghent", "--mode", "keyword"]).contains("I live in"));
        let stderr = scratch.failure(1, &["consolidate"]);
        assert!(stderr.contains(complaint), "{stderr}");
        assert_eq!(scratch.json(&["status"])["consolidation"]["backlog"], 1);
    }
}

#[test]
fn a_consolidator_that_dies_is_taken_over() {
    let scratch = Scratch::new();
    let mock = Mock::serving(&scratch);
    say(&scratch, &["I live in Ghent", "I live in Lille"]);
    let (asked, requests) = mpsc::channel();
    let mut is_first = true;
    mock.answers(move |said| {
        asked.send(said.to_owned()).unwrap();
        if std::mem::take(&mut is_first) { Reply::Hang } else { honestly(said) }
    });
    let start = || scratch.command(&["consolidate"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut first = start();
    assert_eq!(requests.recv().unwrap(), "I live in Lille");

    let heirs = [start(), start()];
    scratch.text(&["add", "Writes go on.", "--role", "assistant"]);
    assert_eq!(scratch.json(&["status"])["consolidation"]["backlog"], 2);
    assert!(requests.try_recv().is_err(), "only one consolidator reads at a time");
    first.kill().unwrap();
    first.wait().unwrap();

    heirs.into_iter().for_each(|heir| drop(succeeded(heir.wait_with_output().unwrap())));
    assert_eq!(requests.try_iter().collect::<Vec<_>>(), ["I live in Lille", "I live in Ghent"]);
    assert_eq!(phrases(&scratch, "default"), ["user lives_in Lille"]);
    assert_eq!(scratch.json(&["status"])["events"], 5, "three episodes and two extractions");
}

#[test]
#[ignore = "needs Ollama: source .ci/ollama.sh"]
fn a_real_ollama_answers_through_both_apis() {
    let [url, model] = ["ANNALS_TEST_OLLAMA_URL", "ANNALS_TEST_OLLAMA_MODEL"].map(|name| env::var(name).expect(name));
    for (api, url) in [("ollama", url.clone()), ("openai", format!("{url}/v1"))] {
        let scratch = Scratch::new();
        scratch.file(
            "store/annals.toml",
            format!("[consolidation]\nextractor = '{api}'\nurl = '{url}'\nmodel = '{model}'"),
        );
        scratch.text(&["fact", "add", "me", "lives_in", "Ghent", "--time", "2020-01-01"]);
        say(&scratch, &["I have settled in Ghent"]);
        let unknown = scratch.failure(1, &["consolidate", "--setting=consolidation.model=unknown"]);
        assert!(unknown.contains("404") && unknown.contains("not found"), "{unknown}");

        assert_eq!(scratch.json(&["consolidate"])["episodes"], 1);
        // So small a model may say that the fact holds or that it has ended. Either way it is cited.
        let history = scratch.json(&["facts", "--history"]).to_string();
        assert!(history.contains(&format!("{api}:{model}")) && history.contains("settled in Ghent"), "{history}");
    }
}
