//! What is kept out of the store.

use std::fs;

use super::*;

#[test]
fn a_repository_that_is_off_gives_nothing_and_what_was_said_then_never_arrives() {
    let scratch = Scratch::new();
    repository(&scratch, "secret", Some("git@example.com:acme/secret"));
    repository(&scratch, "clone", Some("https://example.com/acme/secret"));
    repository(&scratch, "open", None);
    git(&scratch, "secret", "worktree add ../trees/1");
    scratch.file("secret/plan.md", "a document");
    let session = work(&scratch, "before", "secret");
    session.stops(&scratch);

    assert_eq!(capture(&scratch, "off", "trees/1", &[])["is_captured"], false);
    session.says("off-canary").subagent().replies("off-canary");
    session.long_result("off-canary");
    session.stops(&scratch);
    Session::new(&scratch, "cloned", "clone").says("off-canary");
    work(&scratch, "elsewhere", "open");
    assert_eq!(import(&scratch, "claude", &[])["skipped"]["private"], 4);
    assert_eq!(import(&scratch, "secret", &["--wing", "any"])["added"], 0);
    scratch.text(&["forget", "--wing", "secret", "--yes"]);
    assert_eq!(capture(&scratch, "status", "clone", &[])["is_captured"], false);

    assert_eq!(capture(&scratch, "on", "clone", &[])["is_captured"], true);
    session.says("after").stops(&scratch);
    import(&scratch, "claude", &["--force"]);
    import(&scratch, "secret", &["--wing", "any"]);
    assert_eq!(texts(&scratch), ["a document", "after", "before", "elsewhere"]);
    assert_nowhere(&scratch, "off-canary");
}

#[test]
fn a_folder_that_is_off_covers_the_repositories_in_it() {
    let scratch = Scratch::new();
    repository(&scratch, "clients/acme", None);
    capture(&scratch, "off", "clients", &[]);
    work(&scratch, "inside", "clients/acme").stops(&scratch);
    work(&scratch, "gone", "clients/deleted").stops(&scratch);
    assert_eq!(texts(&scratch), [""; 0]);
    let refusal = scratch.failure(1, &["capture", "on", scratch.path("clients/acme").to_str().unwrap()]);
    assert!(refusal.contains("something else keeps it off"), "{refusal}");
    assert!(scratch.failure(1, &["capture", "off", "no/such"]).contains("there is no folder no/such"));
}

#[test]
fn a_committed_file_turns_it_off_for_a_team() {
    let (scratch, colleague) = (Scratch::new(), Scratch::new());
    repository(&scratch, "shop", None);
    capture(&scratch, "off", "shop", &["--team"]);
    git(&scratch, "shop", "add .");
    git(&scratch, "shop", "commit -m Off");
    git(&colleague, "", &format!("clone {}", scratch.path("shop").display()));

    let session = work(&colleague, "while off", "shop/src");
    session.stops(&colleague);
    assert_eq!(capture(&scratch, "on", "shop", &["--team"])["is_captured"], true);
    git(&scratch, "shop", "commit -am On");
    git(&colleague, "shop", "pull");
    assert_eq!(capture(&colleague, "status", "shop", &[])["is_captured"], true);
    session.says("after");
    import(&colleague, "claude", &["--force"]);
    assert_eq!(texts(&colleague), ["after"]);
}

#[test]
fn a_session_is_turned_off_from_outside_or_from_inside() {
    let scratch = Scratch::new();
    assert_eq!(scratch.json(&["capture", "off", "--session", "outside"])["is_captured"], false);
    work(&scratch, "outside", "/gone/shop").stops(&scratch);

    let session = work(&scratch, "before", "/gone/shop");
    session.says("What does `<capture off>` do?").says("<Capture Off> off-canary").replies("off-canary");
    session.subagent().replies("off-canary");
    session.stops(&scratch);
    session.says("off-canary").stops(&scratch);
    session.says("after <capture on>").replies("<capture off>").stops(&scratch);
    let expected = ["<capture off>", "What does `<capture off>` do?", "after <capture on>", "before"];
    assert_eq!(texts(&scratch), expected);
    import(&scratch, "claude", &["--force"]);
    assert_eq!(texts(&scratch), expected);

    // The transcript alone is enough.
    let other = Scratch::new();
    fs::remove_file(session.transcript.with_file_name("outside.jsonl")).unwrap();
    import(&other, scratch.path("claude"), &[]);
    assert_eq!(texts(&other), expected);
}

#[test]
fn a_private_span_and_its_echoes_stay_out_though_the_echoes_come_later() {
    let scratch = Scratch::new();
    let session = Session::new(&scratch, "s", "/gone/shop");
    session.says("Deploy for <PRIVATE>Zorblatt,\r\nroom 7731x</private> today").says("<private>only this-9z9z");
    session.stops(&scratch);
    session.replies("Deploying for zorblatt now.").runs("echo 7731x", "ok 7731x");
    session.stops(&scratch);
    session.subagent().replies("Found Zorblatt.");
    session.long_result("log of this-9z9z");
    session.stops(&scratch);
    let expected = [
        "Bash\ncommand: echo [private]",
        "Deploy for [private] today",
        "Deploying for [private] now.",
        "Found [private].",
        "log of [private]",
        "ok [private]",
    ];
    assert_eq!(texts(&scratch), expected);
    ["orblatt", "7731x", "9z9z"].iter().for_each(|word| assert_nowhere(&scratch, word));
    assert_eq!(import(&scratch, "claude", &["--force"])["updated"], 0);
}

#[test]
fn private_spans_stay_out_of_notes_facts_documents_and_titles() {
    let scratch = Scratch::new();
    scratch.text(&["--setting", "redact=false", "add", "Call <private>span-canary</private> back"]);
    scratch.text(&["fact", "add", "I", "works_at", "Acme <private>span-canary</private>"]);
    scratch.file("notes/a.md", "One.\n<private>\nspan-canary\n</private>\nTwo.");
    let message = json!({"uuid": "m", "sender": "human", "text": "Is <private>a mole</private> bad?"});
    let chat = json!([{"uuid": "c", "name": "About a span-canary", "chat_messages": [message]}]);
    scratch.file("notes/conversations.json", chat.to_string());
    assert_eq!(import(&scratch, "notes", &[])["skipped"]["private"], 2);
    assert_eq!(texts(&scratch), ["Call [private] back", "Is [private] bad?", "One.\n[private]\n\n\nTwo."]);
    assert_nowhere(&scratch, "span-canary");
}

#[test]
fn a_forgotten_session_stays_forgotten_as_it_goes_on() {
    let scratch = Scratch::new();
    let session = work(&scratch, "first", "/gone/shop");
    session.stops(&scratch);
    scratch.text(&["forget", "--session", "first", "--yes"]);
    session.says("later").subagent().replies("subagent");
    session.long_result("result");
    session.stops(&scratch);
    work(&scratch, "another", "/gone/shop");
    assert_eq!(import(&scratch, "claude", &[])["skipped"]["forgotten"], 4);
    assert_eq!(texts(&scratch), ["another"]);

    import(&scratch, "claude", &["--force"]);
    session.says("last").stops(&scratch);
    assert_eq!(texts(&scratch), ["another", "first", "last", "later", "result", "subagent"]);
    scratch.text(&["forget", "--session", "first", "--yes"]);
    session.says("again").stops(&scratch);
    assert_eq!(texts(&scratch), ["another"]);
}

#[test]
fn codex_obeys_the_same_tags_and_its_subagents_go_with_their_session() {
    let scratch = Scratch::new();
    let rollout = |id: &str, parent: Option<&str>, prompts: &[&str]| {
        let line =
            |kind, payload| json!({"type": kind, "timestamp": Time::now(), "payload": payload}).to_string() + "\n";
        let header = line("session_meta", json!({"id": id, "cwd": "/gone/shop", "parent_thread_id": parent}));
        let turns = prompts.iter().map(|text| line("event_msg", json!({"type": "user_message", "message": text})));
        scratch.file(&format!("codex/rollout-{id}.jsonl"), header + &turns.collect::<String>());
    };
    rollout("a", None, &["<private>canary-1</private> kept", "<capture off>", "canary-2"]);
    rollout("b", Some("a"), &["canary-3"]);
    rollout("c", None, &["parent"]);
    rollout("d", Some("c"), &["subagent"]);
    import(&scratch, "codex", &[]);
    assert_eq!(texts(&scratch), ["[private] kept", "parent", "subagent"]);

    scratch.text(&["forget", "--session", "c", "--yes"]);
    rollout("e", Some("c"), &["later subagent"]);
    import(&scratch, "codex", &[]);
    assert_eq!(texts(&scratch), ["[private] kept"]);
}

#[test]
fn a_fork_of_a_session_that_is_off_is_off_until_it_is_turned_on() {
    let scratch = Scratch::new();
    let fork = |original: &Session, id: &str| {
        let (fork, text) =
            (Session::new(&scratch, id, "/gone/shop"), fs::read_to_string(&original.transcript).unwrap());
        let [old, new] = [&*original.id, id].map(|id| format!(r#""sessionId":"{id}""#));
        fs::write(&fork.transcript, text.replace(&old, &new)).unwrap();
        fork
    };
    let original = work(&scratch, "before", "/gone/shop");
    original.stops(&scratch);
    // What is turned off in a fork is not off in its original.
    fork(&original, "aside").says("<capture off> off-canary").stops(&scratch);
    original.says("still on").stops(&scratch);

    scratch.text(&["capture", "off", "--session", "before"]);
    original.says("off-canary").replies("off-canary");
    let copy = fork(&original, "copy");
    copy.says("off-canary").stops(&scratch);
    copy.says("<capture on>").stops(&scratch);
    copy.says("after").stops(&scratch);
    fs::remove_file(&original.transcript).unwrap();
    import(&scratch, "claude", &["--force"]);
    assert_eq!(texts(&scratch), ["<capture on>", "after", "before", "still on"]);
}

#[test]
fn a_repository_stays_off_when_its_folder_is_renamed_or_it_is_moved_out() {
    let scratch = Scratch::new();
    ["nda/seen", "nda/stays", "nda/unseen"].iter().for_each(|folder| repository(&scratch, folder, None));
    let is_on = |folder| capture(&scratch, "status", folder, &[])["is_captured"] == true;
    capture(&scratch, "off", "nda", &[]);
    assert_eq!(["nda/seen", "nda/stays"].map(is_on), [false; 2]);
    fs::rename(scratch.path("nda/seen"), scratch.path("seen")).unwrap();
    fs::rename(scratch.path("nda"), scratch.path("renamed")).unwrap();
    assert_eq!(["seen", "renamed/stays", "renamed/unseen"].map(is_on), [false; 3]);
    capture(&scratch, "on", "seen", &[]);
    assert_eq!(["seen", "renamed/stays"].map(is_on), [true, false]);
    capture(&scratch, "on", "renamed", &[]);
    assert_eq!(["renamed/stays", "renamed/unseen"].map(is_on), [true; 2]);
}

#[test]
fn a_typed_secret_stays_out_of_the_turns_that_repeat_it() {
    let scratch = Scratch::new();
    let session = Session::new(&scratch, "s", "/gone/shop");
    session.says("The db password is Tr0ub4dor-horse. DB_PASSWORD=postgres").replies("Trying Tr0ub4dor-horse.");
    session.stops(&scratch);
    session.says("go on").stops(&scratch);
    session.replies("I reached postgres with Tr0ub4dor-horse.").subagent().replies("Used Tr0ub4dor-horse too.");
    session.stops(&scratch);
    assert!(texts(&scratch).contains(&"I reached postgres with [REDACTED].".to_owned()), "{:?}", texts(&scratch));
    assert_nowhere(&scratch, "Tr0ub4dor");
}
