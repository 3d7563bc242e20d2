//! What a person typed has the role `user`, wherever it is recorded, and nothing else has.

use serde_json::{Value, json};

use super::agents::{call, claude, codex, codex_exchange, codex_header, lines, objects, result, texts, with};
use super::{forget, import, table};
use crate::support::Scratch;

const REFUSAL: &str = "The user doesn't want to proceed with this tool use. The tool use was rejected.";

fn said(records: &[Value]) -> Value {
    let annals = Scratch::new();
    import(&annals, &[&annals.file("glaze.jsonl", lines(records))]);
    table(&annals, &["/role", "/text"])
}

#[test]
fn a_programs_prompt_is_not_the_users() {
    let plan = "Implement the following plan:\n\n# Move\nI live in Leeds.";
    let from_sdk = |id, text| with(claude(id, id - 1, "user", text), "entrypoint", "sdk-ts");
    let records = [
        claude(1, 0, "user", plan),
        claude(2, 1, "user", "Operation stopped by hook: another session is active"),
        from_sdk(3, "Summarise it."),
        with(from_sdk(4, "Typed in an app."), "origin", json!({"kind": "human"})),
    ];
    assert_eq!(said(&records), json!([["system", plan], ["system", "Summarise it."], ["user", "Typed in an app."]]));

    let mut header = codex_header(2, "glaze");
    header["payload"]["source"] = "exec".into();
    let resumed = codex(3, "event_msg", json!({"type": "task_started", "turn_attribution": {"turn_trigger": null}}));
    let records = [vec![header], codex_exchange(2, "Lint.", "Done."), vec![resumed], codex_exchange(3, "Why?", "So.")];
    let expected = json!([["system", "Lint."], ["assistant", "Done."], ["user", "Why?"], ["assistant", "So."]]);
    assert_eq!(said(&records.concat()), expected);
}

#[test]
fn codexs_own_blocks_go_by_their_tags_or_by_their_source() {
    let message = |texts: &[&str], sources: &[&str]| {
        let blocks: Vec<_> = texts.iter().map(|text| json!({"text": text})).collect();
        let sources: Vec<_> = sources.iter().map(|source| json!({"provenance": {"type": source}})).collect();
        let payload = json!({"type": "message", "role": "user", "content": blocks});
        let sources = json!({"content_item_metadata": sources});
        codex(2, "response_item", with(payload, "internal_chat_message_metadata_passthrough", sources))
    };
    let records = [
        codex_header(2, "glaze"),
        message(
            &["<recommended_plugins>\nSheets\n</recommended_plugins>", "# AGENTS.md instructions\nUse Redis."],
            &[],
        ),
        message(&["A notice of a new kind", "<kiln_log>Cone six</kiln_log>"], &["harness", "user"]),
    ];
    assert_eq!(said(&records), json!([["user", "<kiln_log>Cone six</kiln_log>"]]));
}

#[test]
fn facts_go_when_a_prompt_turns_out_to_be_a_programs() {
    let (annals, turn) = (Scratch::new(), claude(1, 0, "user", "I live in Leeds."));
    import(&annals, &[&annals.file("glaze.jsonl", lines(std::slice::from_ref(&turn)))]);
    assert_eq!(objects(&annals), ["Leeds"]);
    import(&annals, &[&annals.file("glaze.jsonl", lines(&[with(turn, "entrypoint", "sdk-py")]))]);
    assert_eq!((objects(&annals).len(), table(&annals, &["/role"])), (0, json!([["system"]])));
}

#[test]
fn a_refusal_and_an_answer_are_the_users_words() {
    let answered = "User has answered your questions: \"Which?\"=\"Cone six\". You can now continue.";
    let records = [
        claude(1, 0, "user", result("a", &format!("{REFUSAL} To go on, the user said:\nWe use pnpm."), true)),
        claude(2, 1, "user", result("b", &format!("{REFUSAL} STOP what you are doing."), true)),
        claude(3, 2, "assistant", call("c", "AskUserQuestion", json!({}))),
        claude(4, 3, "user", result("c", answered, false)),
        claude(5, 4, "user", result("a file that was read", answered, false)),
    ];
    let (refused, asked) = (["tool", "The user refused this call."], ["tool", "AskUserQuestion"]);
    let expected =
        [refused, ["user", "We use pnpm."], refused, asked, ["user", "> Which?\nCone six"], ["tool", answered]];
    assert_eq!(said(&records), json!(expected));
}

#[test]
fn a_refusal_that_was_forgotten_as_a_tools_output_stays_forgotten() {
    let annals = Scratch::new();
    let text = format!("{REFUSAL} To go on, the user said:\nThe code is zebra.");
    let file = |is_error| annals.file("glaze.jsonl", lines(&[claude(1, 0, "user", result("a", &text, is_error))]));
    import(&annals, &[&file(false)]);
    forget(&annals, "zebra");
    import(&annals, &[&file(true)]);
    assert_eq!(texts(&annals), ["The user refused this call."]);
}

#[test]
fn what_is_typed_in_mid_turn_is_stored_once_however_it_is_recorded() {
    let typed = "Keep it in euros.";
    let queue = |operation, content: Option<&str>| json!({"type": "queue-operation", "operation": operation, "content": content});
    let attachment =
        with(claude(2, 1, "attachment", ""), "attachment", json!({"type": "queued_command", "prompt": typed}));
    let notice = queue("enqueue", Some("<task-notification>Built</task-notification>"));
    let endings = [
        (vec![queue("remove", None)], true),
        (vec![queue("remove", Some(typed)), attachment.clone()], true),
        (vec![attachment, queue("remove", Some(typed))], true),
        (vec![queue("dequeue", None), claude(2, 1, "user", typed)], true),
        (vec![queue("popAll", Some(typed)), queue("remove", None)], false),
    ];
    for (ending, is_sent) in endings {
        let annals = Scratch::new();
        let records =
            [vec![claude(1, 0, "user", "Bill."), notice.clone(), queue("enqueue", Some(typed))], ending].concat();
        for length in 3..=records.len() {
            import(&annals, &[&annals.file("glaze.jsonl", lines(&records[..length]))]);
        }
        let expected = [["user", "Bill."], ["user", typed]];
        assert_eq!(table(&annals, &["/role", "/text"]), json!(expected[..=usize::from(is_sent)]), "{records:?}");
    }
}

#[test]
fn acknowledgements_are_left_out_and_withdrawn_but_errors_and_output_stay() {
    let annals = Scratch::new();
    let file = |edit: &str| {
        let records = [
            claude(1, 0, "user", result("a", edit, false)),
            claude(2, 1, "user", result("b", "Todos have been modified successfully. Go on.", false)),
            claude(3, 2, "user", result("c", "The file a.rs has been updated since it was read.", true)),
            claude(4, 3, "assistant", "No response requested."),
        ];
        annals.file("glaze.jsonl", lines(&records))
    };
    import(&annals, &[&file("2 passed")]);
    assert_eq!(texts(&annals), ["2 passed", "The file a.rs has been updated since it was read."]);
    let report = import(&annals, &[&file("The file a.rs has been updated successfully.")]);
    assert_eq!((&report["skipped"], &report["withdrawn"]), (&json!({"acknowledgement": 3}), &json!(1)));
}

#[test]
fn a_failed_command_in_gemini_is_an_error_without_its_wrapping() {
    let annals = Scratch::new();
    let output = "<untrusted_context>\nOutput: no kiln\nExit Code: 3\nProcess Group PGID: 27\n</untrusted_context>";
    let result = json!([{"functionResponse": {"response": {"output": output}}}]);
    let call = json!({"id": "a", "name": "run_shell_command", "status": "success", "result": result});
    let records =
        [json!({"sessionId": "glaze", "projectHash": "0b"}), json!({"id": "1", "type": "gemini", "toolCalls": [call]})];
    import(&annals, &[&annals.file("glaze.jsonl", lines(&records))]);
    assert_eq!(table(&annals, &["/text", "/metadata/error"])[1], json!(["Output: no kiln\nExit Code: 3", true]));
}
