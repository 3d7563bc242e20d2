//! Anthropic's and Cohere's models as extractors, against stand-ins that are made of those providers' SDKs.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use serde_json::{Value, json};

use crate::consolidation::{phrases, write};
use crate::mock::answering;
use crate::support::{Scratch, column, files_under};

const KEY: &str = "open-sesame";

#[derive(Clone, Copy)]
struct Provider {
    name: &'static str,
    url_variable: &'static str,
    key_variable: &'static str,
}

const ANTHROPIC: Provider =
    Provider { name: "anthropic", url_variable: "ANNALS_ANTHROPIC_URL", key_variable: "ANNALS_ANTHROPIC_API_KEY" };
const COHERE: Provider =
    Provider { name: "cohere", url_variable: "ANNALS_COHERE_URL", key_variable: "ANNALS_COHERE_API_KEY" };

impl Provider {
    /// A store that has chosen this provider, at `url`.
    fn store(self, url: &str) -> Scratch {
        let scratch = Scratch::with_variables(vec![(self.url_variable, url.into()), (self.key_variable, KEY.into())]);
        scratch.file("store/annals.toml", format!("[consolidation]\nextractor = '{}'\nmodel = 'm'", self.name));
        scratch
    }
}

struct StandIn {
    provider: Provider,
    process: Child,
    url: String,
}

impl StandIn {
    fn start(provider: Provider) -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hosted_stand_in.py");
        let mut command = Command::new(env::var("ANNALS_TEST_PYTHON").unwrap());
        let mut process = command.args(["-B", script, provider.name, KEY]).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { provider, process, url }
    }

    /// A new store, whose user has said these things in this order.
    fn hears(&self, texts: &[&str]) -> Scratch {
        let scratch = self.provider.store(&self.url);
        write(&scratch, texts.iter().map(|text| json!({ "text": text })));
        scratch
    }

    fn ledger(&self) -> Value {
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        agent.get(&self.url).call().unwrap().body_mut().read_json().unwrap()
    }

    fn times_asked(&self, words: &str) -> usize {
        self.ledger()["asked"].as_array().unwrap().iter().filter(|it| it.as_str().unwrap().contains(words)).count()
    }

    /// Its bill must be for this store alone.
    fn wasted_answers_are_shown_and_not_bought_again(&self, given_up: Value, times_asked: [usize; 3]) {
        let places = ["Ghent", "Refusal", "Truncation", "Breach"].map(|place| format!("I live in {place}"));
        let scratch = self.hears(&places.each_ref().map(String::as_str));
        for _ in 0..3 {
            assert!(scratch.failure(1, &["consolidate"]).contains("could not be read"));
        }
        assert_eq!(scratch.json(&["consolidate"])["given_up"], given_up);
        assert_eq!(["Refusal", "Truncation", "Breach"].map(|word| self.times_asked(word)), times_asked);
        assert_eq!(phrases(&scratch, "default"), ["user lives_in Ghent"]);

        let (status, ledger) = (scratch.json(&["status"]), self.ledger());
        assert_eq!(status["events"], 5, "four episodes and one extraction");
        assert_eq!([&status["consolidation"]["backlog"], &status["consolidation"]["given_up"]], [&json!(3), &given_up]);
        let billed = json!({ "input": ledger["input"], "output": ledger["output"] });
        assert_eq!(status["consolidation"]["tokens_spent"], json!({ format!("{}:m", self.provider.name): billed }));

        let done = scratch.json(&["consolidate", "--setting=consolidation.model=willing"]);
        assert_eq!([&done["episodes"], &done["given_up"]], [&json!(3), &json!({})]);
    }

    fn facts_are_linked_only_if_context_is_allowed(&self) {
        let (nine, twelve) = ("I have knitted nine hats", "I have knitted twelve hats");
        for (flags, left) in [(&[][..], 2), (&["--setting=consolidation.send_context=true"], 1)] {
            assert_eq!(self.times_asked("earlier"), 0, "a provider behind loopback is still not local");
            let scratch = self.hears(&[nine, twelve]);
            scratch.text(&[&["consolidate"], flags].concat());
            let facts = scratch.json(&["facts"]);
            let texts = column(&facts["facts"], "text");
            assert!(texts.len() == left && texts.contains(&"user has knitted twelve hats"), "{texts:?}");
            assert!(facts.to_string().contains(&format!("{}:m", self.provider.name)));
        }
    }

    fn a_busy_provider_is_waited_for(&self) {
        let scratch = self.hears(&["I live in Overload", "I live in Limit", "I live in Thought"]);
        assert_eq!(scratch.json(&["consolidate"])["episodes"], 3);
        assert_eq!(["Overload", "Limit"].map(|word| self.times_asked(word)), [2, 2]);
        self.stops("Quota", "answered 429 Too Many Requests");
    }

    /// The fault that `word` plays stops consolidation after one request, and is not held against the episode.
    fn stops(&self, word: &str, complaint: &str) {
        let scratch = self.hears(&["I live in Lille", &format!("I live in {word}")]);
        let stderr = scratch.failure(1, &["consolidate"]);
        assert!(stderr.contains(complaint), "{stderr}");
        assert_eq!([word, "Lille"].map(|word| self.times_asked(word)), [1, 0]);
        let status = &scratch.json(&["status"])["consolidation"];
        assert_eq!(json!([status["backlog"], status["failures"], status["tokens_spent"]]), json!([2, 0, {}]));
    }

    fn a_wrong_key_is_named_and_never_shown(&self) {
        let (scratch, variable) = (self.hears(&["I live in Ghent"]), self.provider.key_variable);
        let mut command = scratch.command(&["consolidate"]);
        let output = command.env(variable, "open-barley").env("ANNALS_LOG", "annals=trace").output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(stderr.contains(variable) && stderr.contains("401") && !stderr.contains("barley"), "{stderr}");
        assert!(scratch.text(&["status"]).contains(&format!("wants a valid key in {variable}")));
        assert_eq!(scratch.json(&["consolidate"])["new_facts"], 1);
        for bytes in files_under(&scratch.store()).into_iter().map(|file| fs::read(file).unwrap()) {
            assert!(memchr::memmem::find(&bytes, b"open-").is_none());
        }
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

#[test]
#[ignore = "needs the providers' SDKs: source .ci/python.sh"]
fn anthropic_is_spoken_to_as_its_sdk_would() {
    let api = StandIn::start(ANTHROPIC);
    api.wasted_answers_are_shown_and_not_bought_again(json!({ "refused": 1, "cut_short": 1, "garbled": 1 }), [1, 1, 3]);
    api.facts_are_linked_only_if_context_is_allowed();
    api.a_busy_provider_is_waited_for();
    api.stops("Outage", "answered 529: ");
    api.stops("Debt", "has reached its spending limit");
    api.a_wrong_key_is_named_and_never_shown();
}

#[test]
#[ignore = "needs the providers' SDKs: source .ci/python.sh"]
fn cohere_is_spoken_to_as_its_sdk_would() {
    let api = StandIn::start(COHERE);
    api.wasted_answers_are_shown_and_not_bought_again(json!({ "cut_short": 1, "garbled": 2 }), [3, 1, 3]);
    api.facts_are_linked_only_if_context_is_allowed();
    api.a_busy_provider_is_waited_for();
    api.stops("Outage", "answered 503");
    api.a_wrong_key_is_named_and_never_shown();
}

#[test]
fn each_key_goes_only_to_the_server_that_it_is_for() {
    let [anthropic, cohere, other] = [401; 3].map(answering);
    let scratch = Scratch::with_variables(vec![
        (ANTHROPIC.url_variable, anthropic.0),
        (ANTHROPIC.key_variable, "for-anthropic".into()),
        (COHERE.url_variable, cohere.0),
        (COHERE.key_variable, "for-cohere".into()),
        ("ANNALS_LLM_API_KEY", "for-openai".into()),
    ]);
    scratch.file("store/annals.toml", format!("[consolidation]\nmodel = 'm'\nurl = '{}'", other.0));
    write(&scratch, [json!({ "text": "I live in Ghent" })]);
    let servers = [("anthropic", anthropic.1), ("cohere", cohere.1), ("openai", other.1)];
    for (chosen, _) in &servers {
        scratch.failure(1, &["consolidate", &format!("--setting=consolidation.extractor={chosen}")]);
        for (name, heads) in &servers {
            let keys = Vec::from_iter(heads.try_iter().flatten().filter(|line| line.contains("for-")));
            assert_eq!(keys, Vec::from_iter((name == chosen).then(|| format!("authorization: bearer for-{name}"))));
        }
    }
}

#[test]
fn an_answer_that_keeps_coming_too_late_is_given_up() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let scratch = ANTHROPIC.store(&format!("http://{}", silent.local_addr().unwrap()));
    write(&scratch, [json!({ "text": "I live in Ghent" })]);
    let consolidate = ["consolidate", "--setting=consolidation.timeout_seconds=1"];
    for _ in 0..3 {
        assert!(scratch.failure(1, &consolidate).contains("no answer within"));
    }
    assert_eq!(scratch.json(&consolidate)["given_up"], json!({ "timed_out": 1 }));
}

#[test]
fn nothing_is_sent_without_a_usable_key_or_without_being_chosen() {
    for provider in [ANTHROPIC, COHERE] {
        let (url, heads) = answering(401);
        let scratch = provider.store(&url);
        write(&scratch, [json!({ "text": "I live in Ghent" })]);
        for (key, complaint) in [(" ", "needs it to be set"), ("open\nsesame", "a line break")] {
            let mut command = scratch.command(&["consolidate"]);
            command.envs([(provider.key_variable, key), ("ANNALS_LLM_API_KEY", KEY), ("ANTHROPIC_API_KEY", KEY)]);
            let stderr = String::from_utf8(command.output().unwrap().stderr).unwrap();
            assert!(stderr.contains(provider.key_variable) && stderr.contains(complaint), "{stderr}");
            assert!(!stderr.contains("sesame"), "{stderr}");
        }
        // With a key at hand and no extractor chosen, the local one is used, and here it has no model.
        scratch.file("store/annals.toml", "offline = true\nconsolidation.model = 'no/model'");
        assert!(scratch.failure(1, &["consolidate"]).contains("no/model"));
        assert!(scratch.text(&["status"]).contains("1 to do") && heads.try_recv().is_err());
    }
}
