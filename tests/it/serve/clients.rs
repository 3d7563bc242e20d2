//! Other people's clients, against the real server.

use std::env;
use std::process::Command;

use serde_json::json;

use super::server::{Client, Server};
use crate::support::{Scratch, column, feed, succeeded};

fn variable(name: &str) -> String {
    env::var(name).expect(name)
}

fn python(arguments: &[&str]) -> Command {
    let mut python = Command::new(variable("ANNALS_TEST_PYTHON"));
    python.current_dir(env!("CARGO_MANIFEST_DIR")).arg("-B").args(arguments);
    python
}

fn example(server: &Server, client: &Client, arguments: &[&str]) -> Command {
    let mut example = python(arguments);
    example.env("ANNALS_URL", &server.link).env("ANNALS_TOKEN", &client.token).env("LANGSMITH_TRACING", "false");
    example
}

#[track_caller]
fn passes(command: &mut Command) {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{stdout}{stderr}");
}

#[test]
#[ignore = "needs Ollama and Python: source .ci/python.sh and .ci/ollama.sh"]
fn the_example_agent_remembers_and_the_example_retriever_finds_it() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    let ana = server.client(&annals, "ana");
    let [ollama, model] = ["ANNALS_TEST_OLLAMA_URL", "ANNALS_TEST_OLLAMA_MODEL"].map(variable);
    let agent = ["examples/python/agent.py", "--ollama", &ollama, "--model", &model, "--max-tokens", "24", "--verbose"];
    let first = succeeded(feed(&mut example(&server, &ana, &agent), "My cat is called Miso.\n"));
    let second = feed(&mut example(&server, &ana, &agent), "What is my cat called?\n");
    let recalled = String::from_utf8_lossy(&second.stderr).into_owned();
    let second = succeeded(second);
    assert!(recalled.contains("My cat is called Miso."), "{recalled}");

    let turns = ana.call("log", json!({}))["episodes"].take();
    assert_eq!(
        column(&turns, "text"),
        ["My cat is called Miso.", first.trim(), "What is my cat called?", second.trim()]
    );
    assert_ne!(turns[0]["session"], turns[2]["session"]);

    let retriever = ["examples/python/retriever.py", "my pet's name"];
    assert!(succeeded(example(&server, &ana, &retriever).output().unwrap()).contains("user: My cat is called Miso."));
    assert_eq!(succeeded(example(&server, &server.client(&annals, "ben"), &retriever).output().unwrap()), "");
}

#[test]
#[ignore = "needs a Python with `mcp`: source .ci/python.sh"]
fn the_official_python_client_uses_every_tool_over_http() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    let ana = server.client(&annals, "ana");
    passes(&mut python(&["tests/mcp_client.py", &format!("{}/mcp", server.link), &ana.token]));
    assert!(ana.attempt("export", json!({})).text.contains("Kept through the Python client"));
}

#[test]
#[ignore = "needs a Python with schemathesis: source .ci/python.sh"]
fn schemathesis_finds_the_server_true_to_its_document() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    let ana = server.token(&annals, &["--service"]).acting_for("ana");
    ana.call("add", json!({"text": "I just moved to Chicago.", "session": "move", "wing": "home"}));
    let fact = ana.call("fact/add", json!({"subject": "me", "predicate": "likes", "object": "tea"}))["id"].take();
    let settings = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/schemathesis.toml");
    let mut run = python(&["-m", "schemathesis.cli", "--config-file", settings, "run"]);
    run.env("FACT", fact.as_str().unwrap());
    passes(
        run.arg(format!("{}/openapi.json", server.link)).env("ANNALS_TOKEN", &ana.token).current_dir(annals.path("")),
    );
    assert!(annals.json(&["verify"])["ok"] == true && !server.log().contains("panicked"), "{}", server.log());
}

#[test]
#[ignore = "needs Chromium, and a Python with Playwright: source .ci/python.sh and .ci/chromium.sh"]
fn the_inspector_works_in_chromium() {
    passes(python(&["tests/inspector.py"]).env("ANNALS_TEST_BINARY", env!("CARGO_BIN_EXE_annals")));
}
