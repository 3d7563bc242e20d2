//! The generative extractor: against a real Ollama, and against a mock for its faults.

use std::net::TcpListener;
use std::process::Stdio;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::consolidation::{phrases, write};
use crate::mock::{read_request, respond, respond_with};
use crate::support::{Scratch, succeeded};

enum Reply {
    /// One fact of `lives_in`, as its object and its quote.
    Home(String, String),
    /// A status and a body.
    Raw(u16, String),
    /// A 429 that asks for a pause of so many seconds.
    Wait(u64),
    Hang,
}

/// Takes the last word of what was said for the speaker's home.
fn honestly(said: &str) -> Reply {
    Reply::Home(said.rsplit(' ').next().unwrap().into(), said.into())
}

type Script = Box<dyn FnMut(&Value) -> Reply + Send>;

/// An OpenAI-compatible server on loopback, which answers by a script that a test can change.
struct Mock(Arc<Mutex<Script>>);

impl Mock {
    /// Starts it, and makes it the store's extractor.
    fn serving(scratch: &Scratch) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        scratch
            .file("store/annals.toml", format!("[consolidation]\nextractor = 'openai'\nmodel = 'mock'\nurl = '{url}'"));
        let script: Arc<Mutex<Script>> = Arc::new(Mutex::new(Box::new(|request| honestly(last_message(request)))));
        let mock = Self(script.clone());
        thread::spawn(move || {
            let mut hanging = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let request = read_request(&stream).1;
                let reply = script.lock()(&request);
                match reply {
                    Reply::Home(object, quote) => respond(&mut stream, 200, &completion(&object, &quote)),
                    Reply::Raw(status, body) => respond(&mut stream, status, &body),
                    Reply::Wait(seconds) => respond_with(&mut stream, 429, &format!("retry-after: {seconds}\r\n"), ""),
                    Reply::Hang => hanging.push(stream),
                }
            }
        });
        mock
    }

    fn answers(&self, mut script: impl FnMut(&str) -> Reply + Send + 'static) {
        self.answers_requests(move |request| script(last_message(request)));
    }

    fn answers_requests(&self, script: impl FnMut(&Value) -> Reply + Send + 'static) {
        *self.0.lock() = Box::new(script);
    }
}

/// The last message of a chat request.
fn last_message(request: &Value) -> &str {
    request["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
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
        "that helps" => Reply::Home("Tartu".into(), "I have settled in Tartu".into()),
        _ => Reply::Home("Paris".into(), said.into()),
    });
    say(&scratch, &["that helps", "I live in Ghent"]);
    let done = scratch.json(&["consolidate"]);
    assert_eq!([&done["new_facts"], &done["rejected"]], [0, 2]);
    let counted = json!({ "object_not_in_quote": 1, "quote_not_in_source": 1 });
    assert_eq!(scratch.json(&["status"])["consolidation"]["rejections"], counted);
}

#[test]
fn the_turn_before_and_plans_are_sent_only_where_context_is_allowed_and_tool_output_never() {
    for is_allowed in [true, false] {
        let (scratch, (sent, requests)) = (Scratch::new(), mpsc::channel());
        Mock::serving(&scratch).answers_requests(move |request| {
            sent.send(request.to_string()).unwrap();
            honestly("I live in Ghent")
        });
        let turns = [
            ("assistant", "Tell me about Narnia."),
            ("tool", "Mordor"),
            ("user", "I live in Ghent. I will visit Lille."),
        ];
        write(&scratch, turns.map(|(role, text)| json!({ "role": role, "text": text, "session": "s" })));
        scratch.text(&["consolidate", &format!("--setting=consolidation.send_context={is_allowed}")]);
        let sent: String = requests.try_iter().collect();
        assert_eq!(
            ["Ghent", "Narnia", "Lille", "Mordor"].map(|word| sent.contains(word)),
            [true, is_allowed, is_allowed, false]
        );
    }
}

#[test]
fn a_failing_server_loses_nothing_and_one_episode_blocks_no_other() {
    let scratch = Scratch::new();
    let mock = Mock::serving(&scratch);
    say(&scratch, &["I live in Ghent"]);
    type Misbehaviour = fn(&str) -> Reply;
    let faults: [(Misbehaviour, &str); 5] = [
        (|said| Reply::Raw(400, said.into()), "answered 400"),
        (|said| Reply::Raw(404, said.into()), "answered 404"),
        (|_| Reply::Raw(200, "{\"choices\": [".into()), "not the JSON"),
        (|_| Reply::Hang, "gave no answer within 2 s"),
        (|_| Reply::Wait(600), "answered 429"),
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
fn a_reasoning_model_gets_the_parameters_that_it_takes_and_room_to_reason() {
    // OpenAI's refuse two parameters, one at a time. Other servers' take them, and spend the limit on reasoning.
    for (refused, requests) in [(&["max_tokens", "temperature"][..], 4), (&[], 3)] {
        let (scratch, (asked, count)) = (Scratch::new(), mpsc::channel());
        Mock::serving(&scratch).answers_requests(move |request| {
            asked.send(()).unwrap();
            let limit = request["max_tokens"].as_u64().or(request["max_completion_tokens"].as_u64()).unwrap();
            if let Some(name) = refused.iter().find(|name| request.get(name).is_some()) {
                let error = json!({ "message": format!("Unsupported parameter: '{name}'"), "param": name });
                Reply::Raw(400, json!({ "error": error }).to_string())
            } else if limit < 4000 {
                let choice = json!({ "message": { "content": "" }, "finish_reason": "length" });
                Reply::Raw(200, json!({ "choices": [choice] }).to_string())
            } else {
                honestly(last_message(request))
            }
        });
        say(&scratch, &["I live in Ghent", "I live in Lille"]);
        assert_eq!(scratch.json(&["consolidate"])["episodes"], 2);
        assert_eq!(phrases(&scratch, "default"), ["user lives_in Lille"]);
        assert_eq!(count.try_iter().count(), requests, "what was learned is used for the next message");
    }
}

#[test]
fn a_server_that_asks_for_a_pause_gets_it() {
    let (scratch, mut asked_at) = (Scratch::new(), None);
    Mock::serving(&scratch).answers(move |said| match asked_at.replace(Instant::now()) {
        None => Reply::Wait(1),
        Some(then) if then.elapsed() < Duration::from_secs(1) => Reply::Raw(403, String::new()),
        Some(_) => honestly(said),
    });
    say(&scratch, &["I live in Ghent"]);
    assert_eq!(scratch.json(&["consolidate"])["new_facts"], 1);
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
