//! Input that is made to exhaust the machine, and text that is made to drive a terminal.

use std::io::{self, Cursor, Read};

use memchr::memmem;
use serde_json::json;

use super::{assert_refused, limited};
use crate::support::Scratch;

/// 400 MB of data, in the shell's units.
const MEMORY_CAP: &str = "-d 400000";

/// A zip of one entry that unpacks to more than the cap.
fn bomb() -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("conversations.json", zip::write::SimpleFileOptions::default()).unwrap();
    io::copy(&mut b"[\"".chain(io::repeat(b'a').take(500 << 20)), &mut archive).unwrap();
    archive.finish().unwrap().into_inner()
}

/// The same zip, with its entry said to unpack to `size`.
fn understated(mut archive: Vec<u8>, size: u32) -> Vec<u8> {
    for at in [22, memmem::rfind(&archive, b"PK\x01\x02").unwrap() + 24] {
        archive[at..at + 4].copy_from_slice(&size.to_le_bytes());
    }
    archive
}

#[test]
fn input_past_the_limits_is_refused_under_a_memory_cap() {
    let (scratch, bomb) = (Scratch::new(), bomb());
    let nested = |levels| format!("{}{}", "[".repeat(levels), "]".repeat(levels));
    let episode = |metadata: String| format!("{{\"text\": \"a\", \"metadata\": {{\"a\": {metadata}}}}}\n").into_bytes();
    for (name, contents, cause) in [
        ("bomb.zip", bomb.clone(), "times its packed size"),
        ("small liar.zip", understated(bomb.clone(), 1000), "small liar.zip"),
        ("large liar.zip", understated(bomb, 100 << 20), "large liar.zip"),
        ("deep.json", nested(1_000_000).into_bytes(), "nests deeper"),
        ("deep.jsonl", episode(nested(100)), "nests deeper"),
        ("wide.jsonl", episode(format!("[{}0]", "0,".repeat(20_000_000))), "more than 2000000 values"),
        ("long.jsonl", episode(format!("\"{}\"", "a".repeat(70 << 20))), "longer than the limit of 64 MiB"),
        ("long.txt", "a ".repeat(9 << 20).into_bytes(), "16 MiB"),
    ] {
        assert_refused(&limited(&scratch, MEMORY_CAP, &["import", "--no-wait", &scratch.file(name, contents)]), cause);
    }

    scratch.file("snapshot/manifest.json", format!(r#"{{"version": 1, "tables": {}}}"#, nested(100_000)));
    let restore = limited(&scratch, MEMORY_CAP, &["restore", scratch.path("snapshot").to_str().unwrap()]);
    assert_refused(&restore, "manifest.json is damaged");
    assert_eq!(scratch.text(&["export"]), "");
    scratch.file("store/annals.toml", format!("offline = {}", nested(100_000)));
    assert_refused(&limited(&scratch, MEMORY_CAP, &["status"]), "annals.toml");
}

#[test]
fn no_stored_text_reaches_a_terminal_as_a_control_code() {
    let scratch = Scratch::new();
    let (codes, reordering) = ("\x1b]0;title\x07\x1b[2J\u{9b}2J\u{9d}\r\x08", "\u{202e}");
    let (text, name) = (format!("ferry {codes}{reordering} ferry"), format!("Teo{reordering}"));
    let lines = [
        json!({ "text": text, "metadata": { &text: text }, "session": name, "speaker": name, "wing": name, "room": name }),
        json!({ "text": "a", "role": text }),
        json!({ "text": "a", "wing": text }),
        json!({ &text: "a" }),
    ];
    let file = scratch.file(&format!("{codes}.jsonl"), lines.map(|line| format!("{line}\n")).concat());
    let fact = scratch.json(&["fact", "add", &name, "takes", &format!("ferry {name}"), "--wing", &name]);

    let our_styles = regex::Regex::new("\x1b\\[[0-9;]*m").unwrap();
    for (args, shows_text) in [
        (&["import", &file][..], true),
        (&["log"], true),
        (&["search", "ferry", "--explain"], true),
        (&["context", "ferry"], true),
        (&["export"], true),
        (&["wings"], false),
        (&["alias", "add", "T", &name], false),
        (&["facts"], false),
        (&["graph", "--dot"], false),
        (&["why", fact["id"].as_str().unwrap()], false),
        (&["forget", "--all", "--dry-run"], false),
    ] {
        for format in [&[][..], &["--json"]] {
            // Without this, codes are stripped from what goes to a pipe, which would prove nothing of a terminal.
            let output = scratch.command(&[format, args].concat()).env("CLICOLOR_FORCE", "1").output().unwrap();
            let shown = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert!(output.status.code() != Some(2) && (!shows_text || shown.contains("title")), "{args:?}: {shown}");
            let shown = our_styles.replace_all(&shown, "");
            let is_live = |c: char| (c.is_control() && !"\n\t".contains(c)) || reordering.contains(c);
            assert!(!shown.contains(is_live), "{format:?} {args:?}: {shown:?}");
        }
    }
    let exported: serde_json::Value = serde_json::from_str(&scratch.text(&["export"])).unwrap();
    assert_eq!(exported["text"], text, "JSON loses nothing by it");
}
