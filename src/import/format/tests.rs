use std::ops::ControlFlow;

use annals_schemas::Invalid;
use annals_schemas::{NewEpisode, Time};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::import::found::Found;
use crate::import::json::{self, LineOffset, Record};
use crate::import::report::Tally;

const SAMPLES: [(&str, Format); 10] = [
    ("claude-code/session.jsonl", Format::ClaudeCode),
    ("codex/session.jsonl", Format::Codex),
    ("gemini/session.json", Format::Gemini),
    ("gemini/session.jsonl", Format::Gemini),
    ("chatgpt.json", Format::ChatGpt),
    ("claude-ai.json", Format::ClaudeAi),
    ("messages.jsonl", Format::Messages),
    ("episodes.jsonl", Format::Episodes),
    ("slack/orchard/2026-03-02.json", Format::Slack),
    ("open-webui.json", Format::OpenWebUi),
];

fn sample(name: &str) -> Vec<Value> {
    let bytes = std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/import").join(name)).unwrap();
    let mut records = Vec::new();
    let take = |record: Record| {
        records.push(record.value.unwrap());
        ControlFlow::Continue(())
    };
    let read = match json::is_lines(&bytes) {
        true => json::read_lines(&bytes[..], LineOffset::default(), take),
        false => json::read_values(&bytes[..], take),
    };
    read.map(|()| records).unwrap()
}

fn read(format: Format, records: Vec<Value>) -> (Vec<NewEpisode>, Tally, Vec<Invalid>) {
    let modified: Time = "2020-01-01".parse().unwrap();
    let mut out = Transcript::new(format, modified, Thread::default(), Tally::default());
    let (mut reader, mut found, mut faults) = (format.reader(Path::new("")).unwrap(), Vec::new(), Vec::new());
    for record in records {
        faults.extend(reader.read(record, &mut out).err());
        found.extend(out.release(reader.held_back()));
    }
    reader.finish(&mut out);
    reader.take_back(&mut out);
    found.extend(out.finish());
    let placed = |mut found: Found| {
        found.episode.wing = found.workplace.and_then(|it| Some(it.folder.rsplit(['/', '\\']).next()?.to_owned()));
        found.episode
    };
    (found.into_iter().flatten().map(placed).collect(), out.tally, faults)
}

/// Checks a sample's episodes, as `time role: text`, their session and wing, and what was skipped.
#[track_caller]
fn assert_reads(name: &str, place: (&str, Option<&str>), turns: &[&str], skipped: Value) {
    let records = sample(name);
    let (episodes, tally, faults) = read(Format::of(&records[0], false).unwrap(), records);
    assert_eq!(faults, []);
    let shown =
        episodes.iter().map(|it| format!("{} {}: {}", &it.time.unwrap().to_string()[5..19], it.role.unwrap(), it.text));
    assert_eq!(shown.collect::<Vec<_>>(), turns);
    for episode in &episodes {
        assert_eq!((episode.session.as_deref().unwrap(), episode.wing.as_deref()), place);
    }
    assert_eq!(json!(tally.skipped), skipped);
}

fn keys(format: Format, records: Vec<Value>) -> Vec<String> {
    read(format, records).0.into_iter().map(|episode| episode.key.unwrap()).collect()
}

#[test]
fn claude_code() {
    let turns = [
        "03-01T09:00:03 user: Why do the tests hang?",
        "03-01T09:00:05 assistant: I will run them.\n\nIt may take a minute.",
        "03-01T09:00:08 tool: Bash\ncommand: cd api\ncargo test",
        "03-01T09:00:10 tool: FATAL 53300: too many connections",
        "03-01T09:00:11 system: Find where the pool is sized.",
        "03-01T09:00:11 user: yes",
        "03-01T09:00:12 user: /fix the pool",
        "03-01T09:00:14 assistant: The pool now holds 20.",
    ];
    let skipped = json!({"bookkeeping": 2, "injected": 5, "recalled": 3, "reasoning": 1});
    assert_reads("claude-code/session.jsonl", ("pool-fix", Some("orchard")), &turns, skipped);
}

#[test]
fn codex() {
    let turns = [
        "03-05T10:00:05 user: yes",
        "03-05T10:00:08 tool: shell\ncommand: cat scale.log",
        "03-05T10:00:09 tool: drift: 2 kg\n",
        "03-05T10:00:12 assistant: The scale drifts in the cold.",
        "03-05T10:00:15 user: yes",
    ];
    let skipped = json!({"bookkeeping": 2, "injected": 3, "recalled": 2, "reasoning": 1, "repeated": 2});
    assert_reads("codex/session.jsonl", ("scale-drift", Some("barn")), &turns, skipped);
}

#[test]
fn gemini_in_both_layouts() {
    let turns = [
        "03-09T08:00:00 user: Any frost last night?",
        "03-09T08:00:05 tool: read_file\npath: frost.csv",
        "03-09T08:00:05 tool: north,-3",
        "03-09T08:00:09 assistant: Yes, on the north slope.",
    ];
    assert_reads("gemini/session.json", ("frost", None), &turns, json!({"bookkeeping": 1, "reasoning": 1}));
    let mut appended = keys(Format::Gemini, sample("gemini/session.jsonl"));
    appended.dedup();
    assert_eq!(appended, keys(Format::Gemini, sample("gemini/session.json")));
}

#[test]
fn chatgpt() {
    let turns = [
        "02-25T06:13:20 user: A day trip from Lisbon?",
        "02-25T06:13:50 tool: browser\nsearch(\"day trips\")",
        "02-25T06:13:50 tool: Sintra is 40 minutes away.",
        "02-25T06:14:20 assistant: Go to Sintra early.",
    ];
    assert_reads("chatgpt.json", ("lisbon", None), &turns, json!({"injected": 1, "media": 1, "abandoned": 1}));
}

#[test]
fn a_loop_in_a_chatgpt_tree_ends() {
    let mut records = sample("chatgpt.json");
    records[0]["mapping"]["a"]["parent"] = "g".into();
    assert_eq!(keys(Format::ChatGpt, records).len(), 4);
}

#[test]
fn claude_ai() {
    let turns = [
        "02-01T07:00:00 user: Is this enough salt?",
        "02-01T07:00:00 document: 500 g rye, 9 g salt",
        "02-01T07:00:04 assistant: Yes, just.",
    ];
    assert_reads("claude-ai.json", ("bread", None), &turns, json!({"reasoning": 1, "media": 1, "empty": 1}));
}

#[test]
fn message_lists() {
    let turns = [
        "03-05T00:00:00 system: Be kind.",
        "03-05T00:00:00 user: yes",
        "03-05T00:00:00 tool: weather\ncity: Oslo",
        "03-05T00:00:00 tool: Snow",
        "03-05T00:00:00 user: yes",
    ];
    assert_reads("messages.jsonl", ("chat-05d875508aa9", None), &turns, json!({}));
}

#[test]
fn conversations_with_one_prompt_are_two_sessions() {
    let chat =
        |question| json!({"messages": [{"role": "system", "content": "Help."}, {"role": "user", "content": question}]});
    let (episodes, ..) = read(Format::Messages, vec![chat("Tea?"), chat("Coffee?")]);
    assert_eq!(episodes[0].session, episodes[1].session);
    assert_ne!(episodes[1].session, episodes[3].session);
    assert_eq!(episodes[3].time.unwrap().to_string(), "2020-01-01T00:00:00Z", "the file's time");
}

#[test]
fn an_episodes_key_does_not_depend_on_its_line() {
    let notes = |texts: &[&str]| keys(Format::Episodes, texts.iter().map(|text| json!({"text": text})).collect());
    assert_eq!(notes(&["new", "a", "b", "a"])[1..], notes(&["a", "b", "a"]));
    assert_ne!(notes(&["a", "a"])[0], notes(&["a", "a"])[1]);

    let answer = |question| {
        keys(Format::Episodes, [question, "yes"].map(|text| json!({"text": text, "session": "s"})).into()).remove(1)
    };
    assert_ne!(answer("Tea?"), answer("Coffee?"));
}

/// A store knows what it has by these, so a change of recipe would import everything a second time.
#[test]
fn keys_are_stable() {
    let last_keys = SAMPLES.map(|(name, format)| keys(format, sample(name)).pop().unwrap());
    assert_eq!(
        last_keys,
        [
            "claude-code:00000000-0000-4000-8000-000000000014",
            "codex:b0abacb29edb3244df4a700fce5eb1c6",
            "gemini:frost:4",
            "gemini:frost:4",
            "chatgpt:lisbon:g",
            "claude-ai:bread:2",
            "messages:b72399f7870d70849edbe97a77148118",
            "episodes:f0d65ad9110782eac8da99d188a6b8e1#1",
            "slack::1772446080.000100",
            "open-webui:glaze:e"
        ]
    );
}

#[test]
fn other_json_is_no_format() {
    let others =
        [json!({"name": "app", "type": "module"}), json!({"mapping": {"a": 1}}), json!({"messages": ["Hi"]}), json!(7)];
    for record in others {
        assert_eq!(Format::of(&record, true), None, "{record}");
    }
    assert_eq!(Format::of(&json!({"id": "C1", "created": 1, "text": "No channel"}), true), Some(Format::Episodes));
    let labelled = json!({"text": "Great film", "label": 1});
    assert_eq!((Format::of(&labelled, true), Format::of(&labelled, false)), (Some(Format::Episodes), None));
}

/// The JSON pointers of a value and all that is in it.
fn pointers(value: &Value, at: String) -> Vec<String> {
    let inner: Vec<_> = match value {
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        Value::Object(fields) => fields.iter().map(|(name, item)| (name.clone(), item)).collect(),
        _ => Vec::new(),
    };
    inner.into_iter().flat_map(|(step, item)| pointers(item, format!("{at}/{step}"))).chain([at.clone()]).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 3000, ..ProptestConfig::default() })]

    /// Parts of a sample are replaced by others of its parts, or by odd values, and any reader gets the result.
    #[test]
    fn mangled_records_give_keyed_and_dated_episodes_or_errors(
        (name, own) in select(&SAMPLES[..]),
        other in prop::option::weighted(0.2, select(&SAMPLES[..])),
        edits: [(Index, Index); 6],
    ) {
        let mut records = Value::from(sample(name));
        for (target, source) in edits {
            let places = pointers(&records, String::new());
            let odd = [json!(null), json!(""), json!("é<memory>"), json!(-1e300), json!([]), json!({}), json!([[null]])];
            let parts: Vec<_> = places.iter().filter_map(|place| records.pointer(place)).chain(odd.iter().cycle().take(70)).collect();
            let part = (*source.get(&parts)).clone();
            *records.pointer_mut(target.get::<String>(&places)).unwrap() = part;
        }
        let format = other.map_or(own, |(_, format)| format);
        for episode in read(format, content::items(&records).to_vec()).0 {
            prop_assert!(episode.key.is_some());
            prop_assert!(format == Format::Episodes || episode.time.is_some() && !episode.text.trim().is_empty());
        }
    }
}
