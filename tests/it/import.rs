//! Importing, from files to the log. What each reader makes of its records is tested beside the readers.

mod agents;
mod documents;
mod open_webui;
mod packed;
mod passages;
mod recalled;
mod reclaiming;
mod rows;
mod slack;
mod subagents;
mod taken_back;
mod uploads;
mod voices;

use std::fs;
use std::io::{Cursor, Write};
use std::time::{Duration, SystemTime};

use annals::{ImportOptions, Skip};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::{Scratch, column, files_under, succeeded};

fn fixture(name: &str) -> String {
    fs::read_to_string(format!("{}/fixtures/import/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[track_caller]
fn import(annals: &Scratch, args: &[&str]) -> Value {
    annals.json(&[&["import", "--no-wait"], args].concat())
}

/// The report of an import that must exit with 1, and its stderr.
#[track_caller]
fn import_with_faults(annals: &Scratch, args: &[&str]) -> (Value, String) {
    let output = annals.run(&[&["--json", "import", "--no-wait"], args].concat());
    assert_eq!(output.status.code(), Some(1));
    (serde_json::from_slice(&output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// Added, updated, duplicates.
fn counts(report: &Value) -> [u64; 3] {
    ["added", "updated", "duplicates"].map(|count| report[count].as_u64().unwrap())
}

fn exported(annals: &Scratch) -> Value {
    annals.text(&["export"]).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

fn holding(annals: &Scratch, word: &str) -> Vec<Value> {
    let episodes = exported(annals).as_array().unwrap().clone();
    episodes.into_iter().filter(|episode| episode["text"].as_str().unwrap().contains(word)).collect()
}

fn forget(annals: &Scratch, word: &str) {
    for episode in holding(annals, word) {
        annals.text(&["forget", "--yes", "--episode", episode["id"].as_str().unwrap()]);
    }
}

#[track_caller]
fn assert_in_no_file(annals: &Scratch, word: &str) {
    for file in files_under(&annals.store()) {
        assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(word), "{}", file.display());
    }
}

/// Some fields of each exported episode.
fn table(annals: &Scratch, pointers: &[&str]) -> Value {
    let row = |episode: &Value| pointers.iter().map(|at| episode.pointer(at).cloned()).collect::<Vec<_>>();
    json!(exported(annals).as_array().unwrap().iter().map(row).collect::<Vec<_>>())
}

/// Writes a file that was last changed long ago, as a file that is not being worked on was.
fn settled_file(annals: &Scratch, name: &str, contents: impl AsRef<[u8]>) -> String {
    let path = annals.file(name, contents);
    let file = fs::File::options().write(true).open(&path).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_225_600)).unwrap();
    path
}

fn zipped(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in entries {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(contents).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn episodes_keep_their_own_labels_and_an_export_round_trips() {
    let annals = Scratch::new();
    let file = annals.file("episodes.jsonl", fixture("episodes.jsonl"));
    assert_eq!(counts(&import(&annals, &[&file, "--wing", "inbox"])), [3, 0, 0]);
    assert_eq!(counts(&import(&annals, &[&file])), [0, 0, 3]);
    let expected = json!([
        ["user", "2026-03-01T09:00:00+01:00", "personal", "home"],
        ["assistant", "2026-03-05T00:00:00Z", "inbox", null],
        ["user", "2026-03-09T14:30:00Z", "orchard", "decisions"],
    ]);
    assert_eq!(table(&annals, &["/role", "/time", "/wing", "/room"]), expected);

    let (export, other) = (annals.text(&["export"]), Scratch::new());
    succeeded(other.run_with_input(&["mine", "-", "--no-wait"], &export));
    assert_eq!(other.text(&["export"]), export);
}

#[test]
fn an_import_ends_fully_indexed_and_its_vectors_can_be_taken_along() {
    let (annals, other) = (Scratch::new(), Scratch::new());
    annals.text(&["import", &annals.file("notes.jsonl", r#"{"text": "The ferry leaves at noon."}"#)]);
    assert_eq!(annals.json(&["rebuild"])["embedded"], 0);

    let export = annals.text(&["export", "--embeddings"]);
    succeeded(other.run_with_input(&["import", "-", "--no-wait"], &export));
    let vector = |line: &str| serde_json::from_str::<Value>(line).unwrap()["embedding"].as_array().unwrap().clone();
    let (given, kept) = (vector(&export), vector(&other.text(&["export", "--embeddings"])));
    let cosine: f64 = given.iter().zip(&kept).map(|(a, b)| a.as_f64().unwrap() * b.as_f64().unwrap()).sum();
    assert!(cosine > 0.999, "{cosine}");
}

#[test]
fn bad_lines_are_named_and_mending_them_adds_only_them() {
    let annals = Scratch::new();
    let lines = [
        (r#"{"text": "one"}"#, ""),
        (r#"{"text": "two",}"#, "invalid JSON at column 16"),
        (r#"{"text": "three", "time": "03/05/2026"}"#, "ambiguous"),
        (r#"{"text": " "}"#, "invalid text: it is empty"),
        (r#"{"text": "five", "wing": "a\u0000b"}"#, "holds a NUL"),
        (r#"{"text": "six", "user": "../ben"}"#, "is a path"),
        (r#"{"text": "half an emoji: \ud83d"}"#, ""),
        (r#"{"text": "cut sho"#, "ends in the middle"),
    ];
    let file = annals.file("notes.jsonl", lines.map(|(line, _)| line).join("\n"));
    for counted in [[2, 0, 0], [0, 0, 2]] {
        let (report, stderr) = import_with_faults(&annals, &[&file]);
        assert_eq!((counts(&report), &report["skipped"]), (counted, &json!({"invalid": 6})));
        for ((_, cause), number) in lines.iter().zip(1..).filter(|((_, cause), _)| !cause.is_empty()) {
            let place = format!("notes.jsonl, line {number}: ");
            assert!(stderr.lines().any(|line| line.contains(&place) && line.contains(cause)), "{cause}: {stderr}");
        }
    }
    annals.file("notes.jsonl", [lines[0].0, r#"{"text": "two"}"#, lines[6].0].join("\n"));
    assert_eq!(counts(&import(&annals, &[&file])), [1, 0, 2]);
    assert_eq!(column(&exported(&annals), "text"), ["one", "half an emoji: \u{fffd}", "two"]);
}

#[test]
fn what_is_often_taken_for_json_is_named_and_padded_names_are_trimmed() {
    let annals = Scratch::new();
    let lines = [
        (r#"{"text": "one", "wing": " orchard "}"#, ""),
        (r#"{"text": "two", "score": NaN}"#, "no NaN"),
        (r#"{"text": "three", }"#, "the comma"),
        ("// exported in May", "no comments"),
        ("```", "Markdown fence"),
        ("{}\r{}", "not CR alone"),
    ];
    let (report, _) = import_with_faults(&annals, &[&annals.file("a.jsonl", lines.map(|(line, _)| line).join("\n"))]);
    let causes = column(&report["problems"], "cause");
    assert!(causes.len() == 5 && causes.iter().zip(&lines[1..]).all(|(said, (_, it))| said.contains(it)), "{causes:?}");
    assert_eq!(column(&exported(&annals), "wing"), ["orchard"]);
}

#[test]
fn a_file_as_windows_saves_it_is_the_same_file() {
    for name in ["episodes.jsonl", "claude-code/session.jsonl", "chatgpt.json"] {
        let annals = Scratch::new();
        let added = counts(&import(&annals, &[&annals.file("clean.txt", fixture(name))]))[0];
        let windows = format!("\u{feff}\r\n{}", fixture(name).replace('\n', "\r\n\r\n"));
        let wide: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for file in [annals.file("windows.txt", windows), annals.file("wide.txt", wide)] {
            assert_eq!(counts(&import(&annals, &[&file])), [0, 0, added], "{name} as {file}");
        }
    }
}

/// However a transcript's writing is interrupted by imports, the store ends as one import would leave it.
#[test]
fn a_transcript_read_in_instalments_is_the_transcript() {
    let fields = ["/key", "/session", "/role", "/time", "/wing", "/text"];
    for name in ["claude-code/session.jsonl", "codex/session.jsonl", "gemini/session.jsonl"] {
        let (text, whole, piecemeal) = (format!("\u{feff}{}", fixture(name)), Scratch::new(), Scratch::new());
        let expected = import(&whole, &[&whole.file("log", &text)]);
        let mut last = Value::Null;
        let first_line = text.find('\n').unwrap();
        for end in (first_line..text.len()).step_by(170).chain([text.len()]) {
            last = import(&piecemeal, &[&piecemeal.file("log", &text.as_bytes()[..end])]);
        }
        assert_eq!(table(&piecemeal, &fields), table(&whole, &fields), "{name}");
        assert_eq!(last["skipped"], expected["skipped"], "{name}");
        assert!(last["bytes_read"].as_u64().unwrap() < text.len() as u64 / 2, "{name}: {last}");
    }
}

#[test]
fn a_longer_copy_under_another_name_adds_only_its_new_messages() {
    let annals = Scratch::new();
    let turn = |n: usize| json!({"role": (["user", "assistant"][n % 2]), "content": "yes"});
    let chat = |length| json!((0..length).map(turn).collect::<Vec<_>>()).to_string();
    assert_eq!(counts(&import(&annals, &[&annals.file("a.json", chat(10))])), [10, 0, 0]);
    assert_eq!(counts(&import(&annals, &[&annals.file("b.json", chat(15))])), [5, 0, 10]);
}

#[test]
fn the_ledger_is_believed_only_of_the_same_file_and_the_same_log() {
    let annals = Scratch::new();
    let text = fixture("claude-code/session.jsonl");
    let file = settled_file(&annals, "session.jsonl", &text);
    import(&annals, &[&file]);
    let again = import(&annals, &[&file, "--format", "claude-code"]);
    assert_eq!((counts(&again), &again["bytes_read"]), ([0, 0, 8], &json!(0)));
    assert_eq!(counts(&import(&annals, &[&file, "--user", "ben"])), [8, 0, 0]);

    settled_file(&annals, "session.jsonl", text.replace("tests hang?", "tests fail?"));
    assert_eq!(counts(&import(&annals, &[&file])), [0, 1, 7], "the same size and time, but other text");

    let other = Scratch::new();
    other.text(&["add", "Another store"]);
    fs::rename(annals.store().join("imports"), other.store().join("imports")).unwrap();
    for entry in files_under(&other.store().join("imports")) {
        assert!(!String::from_utf8_lossy(&fs::read(&entry).unwrap()).contains("tests"));
    }
    assert_eq!(counts(&import(&other, &[&file])), [8, 0, 0]);
    files_under(&other.store().join("imports")).iter().for_each(|entry| fs::write(entry, "torn").unwrap());
    assert_eq!(counts(&import(&other, &[&file])), [0, 0, 8]);
}

#[test]
fn imports_that_race_add_each_episode_once() {
    let annals = Scratch::new();
    let file = annals.file("session.jsonl", fixture("claude-code/session.jsonl"));
    let added: u64 = std::thread::scope(|scope| {
        let racers = [(); 4].map(|()| scope.spawn(|| counts(&import(&annals, &[&file]))[0]));
        racers.into_iter().map(|racer| racer.join().unwrap()).sum()
    });
    assert_eq!((added, column(&exported(&annals), "text").len()), (8, 8));
}

#[test]
fn a_project_is_walked_and_its_passages_follow_its_files() {
    let annals = Scratch::new();
    let section = |title: &str| format!("# {title}\n\n{}\n\n", "Words about the orchard. ".repeat(40).trim());
    let files: [(&str, &[u8]); 8] = [
        (".gitignore", b"target/\n"),
        ("target/notes.md", b"built"),
        ("Cargo.lock", b"version = 4"),
        ("logo.png", b"\x89PNG\0\0"),
        ("old.txt", b"caf\xe9"),
        ("package.json", br#"{"name": "orchard"}"#),
        ("src/main.rs", b"fn main() {\r\n}\r\n"),
        ("src/pool.rs", b"const SIZE: u8 = 20;"),
    ];
    files.iter().for_each(|(name, contents)| drop(settled_file(&annals, &format!("orchard/{name}"), contents)));
    settled_file(&annals, "orchard/README.md", ["Use", "Build", "Test"].map(section).concat());
    let root = annals.path("orchard").display().to_string();

    let report = import(&annals, &[&root]);
    let skipped = json!({"ignored": 2, "generated": 1, "binary": 1, "unknown_encoding": 1, "unknown_format": 1});
    assert_eq!((counts(&report), &report["skipped"]), ([5, 0, 0], &skipped));
    assert_eq!(
        table(&annals, &["/role", "/wing", "/room", "/text"])[3],
        json!(["document", "orchard", "src", "fn main() {\n}"])
    );

    settled_file(&annals, "orchard/README.md", format!("\n{}", ["Usage", "Build"].map(section).concat()));
    fs::remove_file(annals.path("orchard/src/pool.rs")).unwrap();
    fs::remove_dir_all(annals.store().join("imports")).unwrap();
    let report = import(&annals, &[&root]);
    assert_eq!((counts(&report), &report["withdrawn"]), ([0, 2, 1], &json!(2)));
    let places = json!([["README.md", 2, 4], ["README.md", 6, 8], ["src/main.rs", 1, 2]]);
    assert_eq!(table(&annals, &["/metadata/path", "/metadata/line_start", "/metadata/line_end"]), places);

    fs::rename(annals.path("orchard/src"), annals.path("away")).unwrap();
    assert_eq!(import(&annals, &[&root])["withdrawn"], 1);
    fs::rename(annals.path("away"), annals.path("orchard/src")).unwrap();
    assert_eq!(counts(&import(&annals, &[&root])), [1, 0, 2]);
}

#[test]
fn a_named_file_that_cannot_be_imported_is_an_error_and_stops_no_other() {
    let annals = Scratch::new();
    let good = annals.file("good.jsonl", fixture("episodes.jsonl"));
    let cases = [
        (annals.file("settings.json", r#"{"theme": "dark"}"#), r#"unknown format: this JSON has the fields "theme""#),
        (annals.file("photo.jpg", b"\xff\xd8\0"), "it is not text"),
        (annals.file("old.txt", b"tea\ncaf\xe9"), "line 2: it is not UTF-8"),
        (annals.file("photos.zip", zipped(&[("a.jpg", b"")])), "holds no conversations"),
        (annals.file("cut.zip", &zipped(&[("a.json", b"[]")])[..40]), "cannot unzip"),
        (annals.file("bomb.zip", zipped(&[("a.json", &vec![b' '; 20 << 20])])), "250 times its packed size"),
        (annals.path("missing").display().to_string(), "cannot read it"),
    ];
    for (file, cause) in cases {
        let (report, stderr) = import_with_faults(&annals, &[&file, &good]);
        assert!(stderr.contains(&file) && stderr.contains(cause), "{stderr}");
        assert_eq!(counts(&report).iter().sum::<u64>(), 3);
    }
    let claude = annals.file("claude.jsonl", fixture("claude-code/session.jsonl"));
    assert!(import_with_faults(&annals, &[&claude, "--format", "codex"]).1.contains("is claude-code, not codex"));
}

#[test]
fn an_export_is_read_zipped_and_a_dry_run_says_the_same_and_writes_nothing() {
    let annals = Scratch::new();
    let chats = fixture("chatgpt.json");
    let entries: [(_, &[u8]); 4] = [
        ("user.json", br#"{"email": "ana@example.test"}"#),
        ("chat.html", b"<html>"),
        ("conversations-000.json", chats.as_bytes()),
        ("conversations-001.json", chats.as_bytes()),
    ];
    let file = annals.file("export.zip", zipped(&entries));
    let rehearsal = import(&annals, &[&file, "--dry-run"]);
    assert!(!annals.store().exists());
    assert_eq!((counts(&rehearsal), &rehearsal["skipped"]["unknown_format"]), ([4, 0, 4], &json!(2)));
    assert_eq!(import(&annals, &[&file]), rehearsal);
}

#[test]
fn a_palace_comes_with_its_wings_and_graph_and_is_left_untouched() {
    let annals = Scratch::new();
    fs::create_dir_all(annals.path("home/palace")).unwrap();
    let create = |file, sql| {
        let database = Connection::open(annals.path(file)).unwrap();
        database.execute_batch(&fixture(sql)).map(|()| database).unwrap()
    };
    create("home/palace/chroma.sqlite3", "palace/chroma.sql");
    let _graph = create("home/knowledge_graph.sqlite3", "palace/knowledge_graph.sql");
    let contents = || files_under(&annals.path("home")).iter().map(|file| fs::read(file).unwrap()).collect::<Vec<_>>();
    let (before, palace) = (contents(), annals.path("home/palace").display().to_string());

    let (first, second) = (import(&annals, &[&palace]), import(&annals, &[&palace]));
    assert_eq!((counts(&first), &first["facts"]), ([5, 0, 0], &json!(2)));
    assert_eq!((counts(&second), &second["facts"]), ([0, 0, 5], &json!(0)));
    assert!(contents() == before);
    let expected = json!([
        ["document", "bees", "siting", "Hives face south."],
        ["user", "bees", "general", "When do they swarm?"],
        ["assistant", "bees", "general", "In May."],
        ["assistant", "log", "diary", "Counted the frames."],
        ["user", "bees", "harvest", "I take the honey in August."],
    ]);
    assert_eq!(table(&annals, &["/role", "/wing", "/room", "/text"]), expected);
    assert_eq!(column(&exported(&annals), "time")[..2], ["2026-01-01T00:00:00Z", "2026-01-05T09:00:00Z"]);
}

#[test]
fn secrets_reach_no_file_of_the_store_by_any_path() {
    let annals = Scratch::new();
    let random = "q7Zt2LmX9vKp4RbN8sWc3YhD6fGj1AeU5oTi0MxB";
    let (key, body) = (format!("sk-{random}"), format!("{random}\n").repeat(100));
    let episode = json!({"text": format!("Use {key}"), "metadata": {"env": [{"value": key}]}});
    let pem = format!("-----BEGIN {0} KEY-----\n{body}-----END {0} KEY-----\nThe end", "PRIVATE");
    let files = [annals.file("a.jsonl", episode.to_string()), annals.file("deploy.md", pem)];

    assert_eq!(import(&annals, &[&files[0], &files[1], "--dry-run"])["redacted"], 3);
    assert_eq!(import(&annals, &[&files[0], &files[1]])["redacted"], 3);
    assert_eq!(counts(&import(&annals, &[&files[0], &files[1]])), [0, 0, 2]);
    assert_eq!(annals.json(&["add", &key, "--wing", "keys"])["redacted"], 1);
    annals.text(&["relabel", "--in-wing", "keys", "--set", &format!("note={key}")]);
    for file in files_under(&annals.store()) {
        assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(random), "{}", file.display());
    }
    assert_eq!(exported(&annals)[1]["metadata"]["line_end"], 103);

    annals.text(&["add", &key, "--setting", "redact=false"]);
    assert_eq!(column(&exported(&annals), "text").last(), Some(&&*key));
}

#[test]
fn what_claude_code_keeps_beside_its_transcripts_is_filed_with_them() {
    let annals = Scratch::new();
    annals.file("projects/-home-ana-orchard/pool-fix.jsonl", fixture("claude-code/session.jsonl"));
    let result = annals.file("projects/-home-ana-orchard/pool-fix/tool-results/t2.txt", "A long log");
    annals.file("projects/-home-ana-orchard/memory/MEMORY.md", "The pool holds 20.");
    let projects = annals.path("projects").display().to_string();
    assert_eq!(counts(&import(&annals, &[&projects])), [10, 0, 0]);
    let rows = table(&annals, &["/role", "/wing", "/room", "/session", "/text"]);
    assert_eq!(rows[0], json!(["document", "orchard", "memory", null, "The pool holds 20."]));
    assert_eq!(rows[9], json!(["tool", "orchard", null, "pool-fix", "A long log"]));

    fs::remove_file(result).unwrap();
    assert_eq!(import(&annals, &[&projects])["withdrawn"], 0, "it outlives Claude Code's own clean-up");
}

#[tokio::test]
async fn each_instalment_goes_on_from_the_last() {
    let (annals, whole) = (Scratch::new(), Scratch::new());
    let files = ["claude-code/session.jsonl", "codex/session.jsonl"].map(|it| settled_file(&annals, it, fixture(it)));
    let (memory, mut instalments) = (annals.memory().await, 1);
    let options = ImportOptions::default().instalment(500);
    while memory.import(&files, options.clone()).await.unwrap().skipped.contains_key(&Skip::Postponed) {
        instalments += 1;
        assert!(instalments < 32, "there are only so many lines");
    }
    assert!(instalments > 5);
    import(&whole, &[&files[0], &files[1]]);
    assert_eq!(table(&annals, &["/key", "/text"]), table(&whole, &["/key", "/text"]));
}

#[test]
fn messages_read_back_exactly_and_are_found_by_their_words_and_their_own_time() {
    let annals = Scratch::new();
    let lines =
        |odd: &str| (1..=300).map(|n| format!("{} {n}\n", if n == 150 { odd } else { "line" })).collect::<String>();
    let opening = "The same opening. ".repeat(30);
    let messages = [
        ("user", "2026-03-01", format!("{opening}Apricots")),
        ("user", "2026-03-01", format!("{opening}Quinces")),
        ("assistant", "2026-03-05", lines("Medlars")),
        ("tool", "2026-03-05", lines("error[E0502]")),
        ("user", "2026-03-09", "ok".to_owned()),
    ];
    let chat = messages.iter().map(|(role, time, text)| json!({"role": role, "time": time, "content": text}));
    import(&annals, &[&annals.file("chat.json", chat.collect::<Value>().to_string())]);
    let search = |args: &[&str]| annals.json(&[&["search", "--mode", "keyword"], args].concat())["hits"].take();
    for (word, (.., text)) in ["apricots", "quinces", "medlars", "E0502", "ok"].iter().zip(&messages) {
        assert_eq!(column(&search(&[word]), "text"), [text]);
    }
    let within = search(&["apricots medlars ok", "--since", "2026-03-02", "--until", "2026-03-05"]);
    assert_eq!(column(&within, "role"), ["assistant"]);
}
