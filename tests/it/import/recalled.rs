//! What Annals printed is not stored again, whatever carried it.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::{exported, import};
use crate::support::{Scratch, column, succeeded};

const CANARY: &str = "zebra";

/// All that the commands, the tools and the hook show of an episode and a fact that hold the canary.
fn outputs() -> Vec<String> {
    let annals = Scratch::with_variables(vec![("ANNALS_HOOK_DEADLINE_MS", "60000".into())]);
    let added = annals.json(&["add", "The gate code:\n\nzebra crossing", "--wing", "farm", "--session", "s"]);
    let fact = annals.json(&["fact", "add", "gate", "has_code", CANARY]);
    let (episode, fact) = (added["id"].as_str().unwrap(), fact["id"].as_str().unwrap());
    let commands: [&[&str]; 9] = [
        &["sessions"],
        &["sessions", "s"],
        &["search", "gate", "--mode", "keyword"],
        &["context", "what is the gate code?"],
        &["log"],
        &["export"],
        &["facts"],
        &["why", fact],
        &["graph", "gate"],
    ];
    let mut outputs: Vec<_> = commands.iter().map(|args| annals.text(args)).collect();
    for json in commands.map(|args| annals.json(args)) {
        outputs.extend([json.to_string(), format!("{json:#}")]);
    }
    outputs.push(succeeded(annals.command(&["log"]).env("CLICOLOR_FORCE", "1").output().unwrap()));
    let prompt = json!({"hook_event_name": "UserPromptSubmit", "prompt": "what is the gate code?"});
    outputs.push(succeeded(annals.run_with_input(&["hook"], prompt.to_string())));

    let mut server = annals.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut requests, mut replies) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut ask = |method: &str, params: Value| {
        writeln!(requests, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).unwrap();
        serde_json::from_str::<Value>(&replies.next().unwrap().unwrap()).unwrap()
    };
    let client = json!({"name": "test", "version": "1"});
    ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
    let calls = [("read", json!({"id": episode})), ("facts", json!({})), ("why", json!({"id": fact}))];
    for (name, arguments) in calls {
        let reply = ask("tools/call", json!({"name": name, "arguments": arguments}));
        outputs.push(reply["result"]["content"][0]["text"].as_str().unwrap().to_owned());
    }
    server.kill().and_then(|()| server.wait()).unwrap();
    outputs.iter().for_each(|output| assert!(output.contains(CANARY), "{output}"));
    outputs
}

#[test]
fn no_output_is_stored_again() {
    let carriers: [fn(&str) -> String; 4] = [
        |output| format!("Script completed\nOutput:\n{output}"),
        |output| json!([{"type": "text", "text": output}]).to_string(),
        |output| json!({"output": json!({"text": output}).to_string()}).to_string(),
        |output| output.lines().zip(1..).map(|(line, number)| format!("{number:>6}→{line}\n")).collect(),
    ];
    let annals = Scratch::new();
    let mut turns = vec![json!({"role": "user", "content": "Look it up"})];
    for (number, output) in outputs().iter().enumerate() {
        turns.push(json!({"role": "user", "content": format!("Is this right?\n{output}")}));
        annals.file(&format!("logs/notes-{number}.txt"), format!("Saved\n{output}"));
        for (carrier, carried) in carriers.iter().map(|carry| carry(output)).enumerate() {
            annals.file(&format!("logs/s/tool-results/{number}-{carrier}.txt"), &carried);
            turns.push(json!({"role": "tool", "content": carried}));
        }
    }
    annals.file("logs/s.jsonl", json!(turns).to_string());
    import(&annals, &[annals.path("logs").to_str().unwrap()]);

    let episodes = exported(&annals);
    let texts = column(&episodes, "text");
    texts.iter().for_each(|text| assert!(!text.contains(CANARY), "{text}"));
    assert!(["Look it up", "Is this right?", "Saved"].iter().all(|own| texts.contains(own)));
}
