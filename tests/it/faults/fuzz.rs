//! The parsers, on sound input that has been mutated. `PROPTEST_CASES` says how many times.

use std::cell::Cell;
use std::fs;
use std::io::{self, Cursor};
use std::path::Path;
use std::sync::LazyLock;

use annals::{ImportOptions, ImportSource, Query, Skip, Time};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::{Scratch, files_under, runtime, without_models};

/// What parsers trip over: their own marks, extreme numbers, and characters that change length with their case.
const SPLINTERS: &[&str] = &[
    "\"",
    "\\",
    "\\ud83d",
    "[",
    "]",
    "{",
    "}",
    ",",
    ":",
    "\n",
    "\r\n",
    "\0",
    "\u{feff}",
    " ",
    "-",
    "+",
    ".",
    "/",
    "<",
    ">",
    "`",
    "```",
    "'",
    "’",
    "0",
    "-1",
    "1e999",
    "9999",
    "99999999999999999999",
    "null",
    "İ",
    "ß",
    "ǅ",
    "\u{301}",
    "ﷺ",
    "数",
    "😀",
    "٣",
    "<system-reminder>",
    " last ",
    " ago",
    " May ",
    "T",
    "Z",
];

static TRANSCRIPTS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let files = files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/import")).into_iter();
    let is_json = |file: &Path| file.extension().is_some_and(|it| it == "json" || it == "jsonl");
    files.filter(|file| is_json(file)).map(|file| fs::read(file).unwrap()).collect()
});

/// One of `samples`, with a few stretches replaced by splinters, stray bytes or other stretches.
fn mutated(samples: Vec<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let splinter = prop_oneof![
        6 => select(SPLINTERS).prop_map(|it| Some(it.as_bytes().to_vec())),
        1 => prop::collection::vec(any::<u8>(), 0..2).prop_map(Some),
        2 => Just(None),
    ];
    let edits = prop::collection::vec((any::<[Index; 2]>(), 0..4_usize, splinter), 1..6);
    (select(samples), edits).prop_map(|(mut bytes, edits)| {
        for ([at, from], length, splinter) in edits {
            let [at, from] = [at, from].map(|place| place.index(bytes.len() + 1));
            let splinter = splinter.unwrap_or_else(|| bytes[from..bytes.len().min(from + 20)].to_vec());
            bytes.splice(at..bytes.len().min(at + length), splinter);
        }
        bytes
    })
}

fn mutated_text(samples: &[&str]) -> impl Strategy<Value = String> + use<> {
    let samples = samples.iter().map(|sample| sample.as_bytes().to_vec()).collect();
    mutated(samples).prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// A transcript that is still JSON, but with a few values replaced by others of its own or by odd ones.
fn reshaped() -> impl Strategy<Value = Vec<u8>> {
    fn pointers(value: &Value, pointer: String, found: &mut Vec<String>) {
        let fields = value.as_object().into_iter().flatten().map(|(name, field)| (name.clone(), field));
        let items = value.as_array().into_iter().flatten().enumerate().map(|(at, item)| (at.to_string(), item));
        fields.chain(items).for_each(|(name, inner)| pointers(inner, format!("{pointer}/{name}"), found));
        found.extend((!pointer.is_empty()).then_some(pointer));
    }
    let odd = json!([null, true, -1, 1e300, u64::MAX, "", "İ\0", "../x", "<system-reminder>", [], [[]], {}]);
    let edits =
        prop::collection::vec((any::<[Index; 2]>(), prop::option::of(select(odd.as_array().unwrap().clone()))), 1..6);
    (select(TRANSCRIPTS.clone()), edits).prop_map(|(bytes, edits)| {
        let text = String::from_utf8(bytes).unwrap();
        let values = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter::<Value>();
        let (mut records, mut places) = (Value::from_iter(values.map_while(Result::ok)), Vec::new());
        pointers(&records, String::new(), &mut places);
        for ([at, from], odd) in edits {
            let value = odd.or_else(|| records.pointer(from.get::<String>(&places)).cloned()).unwrap_or_default();
            records.pointer_mut(at.get::<String>(&places)).into_iter().for_each(|place| *place = value.clone());
        }
        records.as_array().unwrap().iter().flat_map(|record| format!("{record}\n").into_bytes()).collect()
    })
}

fn fuzz<S: Strategy>(inputs: S, check: impl Fn(S::Value)) {
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() };
    let outcome = TestRunner::new(config).run(&inputs, |input| {
        check(input);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn a_time_is_refused_or_reads_back() {
    let times = [
        "2024-03-05T09:30:00.123456+01:00",
        "9999-12-30",
        "0001-01-01T00:00:00-23:59",
        "March 25th, 2024 at 2:30 PM",
        "Mon, 25 Mar 2024 14:30:00 GMT",
        "25/03/2024 14:30 +0900",
        "1711377000.5",
    ];
    fuzz(mutated_text(&times), |text| {
        for time in [text.parse(), Time::parse_inclusive_end(&text)].into_iter().flatten() {
            assert_eq!(time.to_string().parse(), Ok(time));
        }
    });
}

#[test]
fn an_import_stores_what_it_reports_and_reports_its_faults() {
    let (runtime, scratch) = (runtime(), Scratch::new());
    let memory = runtime.block_on(without_models().open(scratch.store())).unwrap();
    let (cases, with_episodes) = (Cell::new(0), Cell::new(0));
    fuzz(prop_oneof![mutated(TRANSCRIPTS.clone()), reshaped()], |bytes| {
        // Each case has a user of its own, or most of its episodes would be known from the cases before.
        cases.update(|count| count + 1);
        let user = memory.user(format!("case-{}", cases.get())).unwrap();
        let import = || {
            let source = ImportSource::Stream(Box::new(Cursor::new(bytes.clone())));
            runtime.block_on(memory.import([source], ImportOptions::default().user(user.id().clone()))).unwrap()
        };
        let (first, again) = (import(), import());
        assert_eq!((again.added, again.failed), (0, first.failed));
        assert_eq!(first.failed, first.skipped.get(&Skip::Invalid).copied().unwrap_or(0));
        if first.users.iter().all(|named| named == user.id()) {
            assert_eq!(runtime.block_on(user.export(io::sink())).unwrap() as u64, first.added);
        }
        with_episodes.update(|count| count + u32::from(first.added > 0));
    });
    assert!(with_episodes.get() * 2 > cases.get(), "{with_episodes:?} of {cases:?} reached the log");
    scratch.text(&["verify"]);
}

const SENTENCES: &[&str] = &[
    "What did Teo's sister say about parse_config_v2 in src/a.rs:12 last Tuesday?",
    "I moved to Zürich 3 weeks ago, and I sold the Civic on 5 March 2024.",
    "我们决定把数据库换成新的 between May and the summer of 2023",
    "If I say \"I live in İzmir\" (not C++), use `E0502`; my key is sk-abcdefghijklmnopqrstuvwx.",
];

#[test]
fn any_query_is_answered_with_passages() {
    let (runtime, scratch) = (runtime(), Scratch::new());
    let user = runtime.block_on(without_models().open(scratch.store())).unwrap().user("ana").unwrap();
    runtime.block_on(user.add_all(SENTENCES.iter().copied())).unwrap();
    runtime.block_on(user.add_fact(annals::NewFact::new("Teo", "lives_in", "Zürich"))).unwrap();
    fuzz((mutated_text(SENTENCES), 0..60_usize), |(query, room)| {
        for hit in runtime.block_on(user.search(Query::new(query))).unwrap().hits {
            assert!(hit.passage(room).text.len() <= room);
        }
    });
}

#[test]
fn any_message_is_cut_into_clauses_of_its_own() {
    fuzz(mutated_text(SENTENCES), |text| {
        let (episode, _) = annals::NewEpisode::new(&text).complete(Default::default(), Time::now()).unwrap();
        assert!(annals_facts::Message::new(episode).clauses().all(|clause| text.contains(clause)));
    });
}
