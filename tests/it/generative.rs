//! The generative extractor: against a real Ollama, and against a mock for its faults.

use std::net::TcpListener;
use std::process::Stdio;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use annals::Selection;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::consolidation::{phrases, write};
use crate::mock::{read_request, respond, respond_with};
use crate::support::{Scratch, runtime, succeeded};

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

/// A reply that costs 1,000 tokens of input and 20 of output.
fn billed(message: Value, finish_reason: &str) -> Reply {
    let choice = json!({ "message": message, "finish_reason": finish_reason });
    let reply = json!({ "choices": [choice], "usage": { "prompt_tokens": 1000, "completion_tokens": 20 } });
    Reply::Raw(200, reply.to_string())
}

fn refusal() -> Reply {
    billed(json!({ "content": null, "refusal": "I cannot help with that." }), "stop")
}

/// How many [`billed`] replies `status` has counted.
fn replies_paid_for(scratch: &Scratch) -> u64 {
    let spent = scratch.json(&["status"])["consolidation"]["tokens_spent"]["openai:mock"].take();
    let replies = spent["input"].as_u64().unwrap() / 1000;
    assert_eq!(spent, json!({ "input": 1000 * replies, "output": 20 * replies }));
    replies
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
    let faults: [(Misbehaviour, &str); 6] = [
        (|said| Reply::Raw(400, said.into()), "answered 400"),
        (|said| Reply::Raw(404, said.into()), "answered 404"),
        (|_| Reply::Raw(200, "{\"choices\": [".into()), "not the JSON"),
        (|_| Reply::Raw(200, "{\"error\": \"try later\"}".into()), "holds no answer"),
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
fn what_was_paid_for_in_vain_is_given_up_until_someone_asks() {
    let scratch = Scratch::new();
    let mock = Mock::serving(&scratch);
    mock.answers(|said| match said.rsplit(' ').next().unwrap() {
        "Ghent" => honestly(said),
        "Lille" => billed(json!({ "content": "{\"facts\": [" }), "length"),
        "Bonn" => billed(json!({ "content": "{\"facts\": []}" }), "content_filter"),
        _ => refusal(),
    });
    let places = ["Ghent", "Lille", "Bonn", "Oslo", "Rome", "Bern", "Cork"].map(|place| format!("I live in {place}"));
    say(&scratch, &places.each_ref().map(String::as_str));
    let stderr = scratch.failure(1, &["consolidate"]);
    assert!(stderr.contains("6 episodes could not be read: the model's answer hit its token limit"), "{stderr}");
    assert_eq!(phrases(&scratch, "default"), ["user lives_in Ghent"], "five refusals in a row stop nothing");

    assert!(scratch.text(&["consolidate"]).contains("given up: 1 cut_short, 5 refused; `annals consolidate --retry`"));
    assert_eq!(scratch.json(&["consolidate", "--user=ben"])["given_up"], json!({}));
    let runtime = runtime();
    runtime.block_on(async { scratch.memory().await.start_workers().drain().await.unwrap() });
    let status = scratch.text(&["status"]);
    for line in ["6 to do", "given up     1 cut_short, 5 refused", "tokens       6,000 in, 120 out, by openai:mock"] {
        assert!(status.contains(line), "{status}");
    }

    let add = ["add", "I live in Lima", "--key=k", "--session=s", "--wait"];
    assert!(scratch.failure(1, &add).contains("the model refused to answer"));
    assert!(scratch.failure(1, &add).contains("it was given up (refused)"));
    runtime.block_on(async {
        scratch.memory().await.user("default").unwrap().forget(Selection::Session("s".into())).await.unwrap()
    });
    assert_eq!(scratch.json(&["status"])["consolidation"]["given_up"], json!({ "cut_short": 1, "refused": 5 }));
    assert_eq!(replies_paid_for(&scratch), 7);

    scratch.failure(1, &["consolidate", "--retry"]);
    assert_eq!(replies_paid_for(&scratch), 13);
    mock.answers(honestly);
    let done = scratch.json(&["consolidate", "--retry"]);
    assert_eq!([&done["episodes"], &done["given_up"]], [&json!(6), &json!({})]);
}

#[test]
fn a_comparison_that_is_refused_or_miscounted_is_not_taken_for_a_verdict() {
    type Fault = fn() -> Reply;
    let miscount: Fault = || billed(json!({ "content": "{\"verdicts\": []}" }), "stop");
    for (fault, reason, attempts) in [(refusal as Fault, "refused", 1), (miscount, "garbled", 3)] {
        let scratch = Scratch::new();
        Mock::serving(&scratch).answers(move |said| {
            let fact = json!({
                "quote": said, "kind": "state", "subject": "I", "predicate": "", "object": "", "status": "current",
            });
            let found = json!({ "content": json!({ "facts": [fact] }).to_string() });
            if said.contains("earlier") { fault() } else { billed(found, "stop") }
        });
        say(&scratch, &["I have knitted nine hats", "I have knitted twelve hats"]);
        (0..attempts).for_each(|_| drop(scratch.failure(1, &["consolidate"])));
        assert_eq!(scratch.json(&["consolidate"])["given_up"], json!({ reason: 1 }));
        assert_eq!(replies_paid_for(&scratch), 1 + 2 * attempts);
    }
}

#[test]
fn tokens_are_counted_for_an_explanation_and_for_the_answers_in_hand_at_a_failure() {
    let (scratch, mut is_first) = (Scratch::new(), true);
    Mock::serving(&scratch).answers(move |_| {
        if std::mem::take(&mut is_first) {
            return Reply::Raw(401, String::new());
        }
        thread::sleep(Duration::from_millis(200));
        billed(json!({ "content": "{\"facts\": []}" }), "stop")
    });
    say(&scratch, &["I live in Ghent", "I live in Lille"]);
    let id = scratch.json(&["add", "I live in Oslo"])["id"].take();
    assert!(scratch.failure(1, &["consolidate", "--setting=consolidation.threads=3"]).contains("ANNALS_LLM_API_KEY"));
    assert_eq!(replies_paid_for(&scratch), 2);
    scratch.text(&["consolidate", "--explain", id.as_str().unwrap()]);
    assert_eq!(replies_paid_for(&scratch), 3);
    assert_eq!(scratch.json(&["status"])["consolidation"]["backlog"], 1);
}

#[test]
#[cfg(all(unix, feature = "serve"))]
fn the_server_shows_what_was_spent_and_given_up() {
    let scratch = Scratch::new();
    Mock::serving(&scratch).answers(|_| refusal());
    say(&scratch, &["I live in Ghent"]);
    const JSON: &[(&str, &str)] = &[("Content-Type", "application/json")];
    let server = crate::serve::server::Server::start(&scratch, &[]);
    let client = server.client(&scratch, "default");
    assert_eq!(client.send("/v1/consolidate", JSON, "{}").json()["given_up"], json!({ "refused": 1 }));
    // The server's counts may be a little old, but a new server's are not.
    let server = crate::serve::server::Server::start(&scratch, &[]);
    let status = &server.bearer(&client.token).send("/v1/status", JSON, "{}").json()["consolidation"];
    assert_eq!(status["given_up"], json!({ "refused": 1 }));
    assert_eq!(status["tokens_spent"], json!({ "openai:mock": { "input": 1000, "output": 20 } }));
    let metrics = server.get("/metrics").text;
    for line in ["consolidation_given_up 1", r#"consolidation_tokens_total{model="openai:mock",direction="output"} 20"#]
    {
        assert!(metrics.contains(line), "{metrics}");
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
        let spent = &scratch.json(&["status"])["consolidation"]["tokens_spent"][format!("{api}:{model}")];
        assert!(spent["input"].as_u64() > Some(0) && spent["output"].as_u64() > Some(0), "{spent}");
    }
}
