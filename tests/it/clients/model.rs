//! A model on loopback that follows a script, in the streaming APIs of Anthropic, OpenAI and Google.

use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use serde_json::{Value, json};
use uuid::Uuid;

use crate::mock::{read_request, respond, respond_with};

/// One answer of the model's.
pub enum Step {
    Say(&'static str),
    Shell(&'static str),
    /// A call of the MCP server's `search`.
    Search(&'static str),
}

pub struct Model {
    pub url: String,
    script: Sender<Step>,
    requests: Receiver<Value>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let ((script, steps), (report, requests)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || listener.incoming().flatten().for_each(|stream| answer(stream, &steps, &report)));
        Self { url, script, requests }
    }

    /// Gives the request that each of `steps` answered during `session`.
    pub fn play(&self, steps: Vec<Step>, session: impl FnOnce()) -> Vec<String> {
        let count = steps.len();
        steps.into_iter().for_each(|step| self.script.send(step).unwrap());
        session();
        let requests: Vec<_> = self.requests.try_iter().map(|request| request.to_string()).collect();
        assert_eq!(requests.len(), count, "the client did not follow the script");
        requests
    }
}

fn answer(mut stream: TcpStream, steps: &Receiver<Step>, report: &Sender<Value>) {
    let (head, request) = read_request(&stream);
    let events: fn(Step, &Value) -> Vec<Value> = match head.first() {
        Some(line) if line.starts_with("post /v1/messages?") => anthropic,
        Some(line) if line.starts_with("post /v1/responses") => openai,
        Some(line) if line.contains(":streamgeneratecontent") => google,
        _ => return respond(&mut stream, 404, ""),
    };
    let Ok(step) = steps.try_recv() else { return respond(&mut stream, 400, "the script has ended") };
    let frame = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    let body: String = events(step, &request).iter().map(frame).collect();
    report.send(request).unwrap();
    respond_with(&mut stream, 200, "content-type: text/event-stream\r\n", &body);
}

fn new_id(prefix: &str) -> String {
    format!("{prefix}_{}", Uuid::new_v4().simple())
}

fn anthropic(step: Step, request: &Value) -> Vec<Value> {
    let call = |name: &str, input: Value| {
        let block = json!({"type": "tool_use", "id": new_id("toolu"), "name": name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}), "tool_use")
    };
    let (block, delta, reason) = match step {
        Step::Say(text) => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
        Step::Shell(command) => call("Bash", json!({"command": command})),
        Step::Search(query) if request.to_string().contains("mcp__plugin_annals") => {
            call("mcp__plugin_annals_annals__search", json!({"query": query}))
        }
        Step::Search(query) => call("mcp__annals__search", json!({"query": query})),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({"id": new_id("msg"), "type": "message", "role": "assistant", "model": request["model"], "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

/// Codex's default model calls tools from JavaScript.
fn openai(step: Step, _: &Value) -> Vec<Value> {
    let call = |tool: &str, input: Value| {
        let script = format!("text(await tools.{tool}({input}))");
        json!({"type": "custom_tool_call", "call_id": new_id("call"), "name": "exec", "input": script})
    };
    let item = match step {
        Step::Say(text) => {
            let content = json!([{"type": "output_text", "text": text}]);
            json!({"type": "message", "id": new_id("msg"), "role": "assistant", "content": content})
        }
        Step::Shell(command) => call("exec_command", json!({"cmd": command})),
        Step::Search(query) => call("mcp__annals__search", json!({"query": query})),
    };
    let response = json!({"id": new_id("resp")});
    vec![
        json!({"type": "response.created", "response": response}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": response}),
    ]
}

fn google(step: Step, _: &Value) -> Vec<Value> {
    let part = match step {
        Step::Say(text) => json!({"text": text}),
        Step::Shell(command) => json!({"functionCall": {"name": "run_shell_command", "args": {"command": command}}}),
        Step::Search(query) => json!({"functionCall": {"name": "mcp_annals_search", "args": {"query": query}}}),
    };
    vec![json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})]
}
