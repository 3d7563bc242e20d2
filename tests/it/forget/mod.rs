//! Forgetting: what goes, what stays, and that no file keeps a trace.

mod facts;
mod pseudonyms;
mod retention;
mod wings;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

use annals::{
    ExtractError, Extractor, Fact, FactId, FactQuery, Memory, Message, NewEpisode, NewFact, Options, Proposal,
};
use annals::{Selection, Time, UserMemory};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::{Value, json};

use crate::support::{Scratch, column, files_under};

const CANARY: &str = "zq7canary";

/// The top folders of the store in which some file holds `needle`, as it lies or once decoded.
pub fn traces(store: &Path, needle: impl AsRef<[u8]>) -> BTreeSet<String> {
    let holds = |file: &Path| decoded(file).iter().any(|bytes| memchr::memmem::find(bytes, needle.as_ref()).is_some());
    let top = |file: &Path| file.strip_prefix(store).unwrap().iter().next().unwrap().to_string_lossy().into_owned();
    files_under(store).iter().filter(|file| holds(file)).map(|file| top(file)).collect()
}

/// A file's bytes, and what it holds compressed: a Parquet file's columns, or a tantivy index's terms.
fn decoded(file: &Path) -> Vec<Vec<u8>> {
    let mut contents = vec![fs::read(file).unwrap()];
    if contents[0].starts_with(b"PAR1") {
        for batch in ParquetRecordBatchReaderBuilder::try_new(File::open(file).unwrap()).unwrap().build().unwrap() {
            batch.unwrap().columns().iter().for_each(|column| buffers(column, &mut contents));
        }
    } else if file.ends_with("meta.json") {
        let index = tantivy::Index::open_in_dir(file.parent().unwrap()).unwrap();
        let segments = index.searchable_segments().unwrap();
        let dictionaries = files_under(file.parent().unwrap());
        let dictionaries = dictionaries.iter().filter(|it| it.extension().is_some_and(|it| it == "term"));
        assert_eq!(dictionaries.count(), segments.len(), "a retired segment is still there");
        for segment in segments.iter().map(|segment| tantivy::SegmentReader::open(segment).unwrap()) {
            for (field, _) in index.schema().fields().filter(|(_, entry)| entry.is_indexed()) {
                let postings = segment.inverted_index(field).unwrap();
                let mut terms = postings.terms().stream().unwrap();
                contents.extend(std::iter::from_fn(|| terms.next().map(|(term, _)| term.to_vec())));
            }
        }
    }
    contents
}

fn buffers(column: &ArrayRef, contents: &mut Vec<Vec<u8>>) {
    contents.extend(column.to_data().buffers().iter().map(|buffer| buffer.to_vec()));
    column.as_list_opt::<i32>().into_iter().for_each(|list| buffers(list.values(), contents));
    column.as_struct_opt().into_iter().flat_map(|it| it.columns()).for_each(|field| buffers(field, contents));
}

fn lines(episodes: &[Value]) -> String {
    episodes.iter().map(|episode| format!("{episode}\n")).collect()
}

fn texts(scratch: &Scratch, user: &str) -> Vec<String> {
    column(&scratch.json(&["log", "--user", user])["episodes"], "text").into_iter().map(Into::into).collect()
}

fn objects(scratch: &Scratch, flags: &[&str]) -> Vec<String> {
    column(&scratch.json(&[&["facts"], flags].concat())["facts"], "object").into_iter().map(Into::into).collect()
}

#[tokio::test]
async fn no_file_keeps_a_forgotten_episode_while_another_process_has_the_store_open() {
    let scratch = Scratch::new();
    let secret = json!({
        "text": format!("First draft: the safe's code is {CANARY}"), "key": format!("key-{CANARY}"), "session": "s",
        "wing": format!("wing-{CANARY}"), "speaker": format!("Dr {CANARY}"), "metadata": {"note": CANARY},
    });
    let mut revised = secret.clone();
    revised["text"] = format!("The safe's code is {CANARY}").into();
    let file = scratch.file("notes.jsonl", lines(&[secret, revised, json!({"text": "The boiler was serviced."})]));
    scratch.text(&["import", &file]);
    scratch.text(&["snapshot", scratch.store().join("snapshots/first").to_str().unwrap()]);
    let exported: Value =
        serde_json::from_str(scratch.text(&["export", "--embeddings"]).lines().next().unwrap()).unwrap();
    let vector: Vec<f32> = serde_json::from_value(exported["embedding"].clone()).unwrap();
    let largest = vector.iter().fold(0.0, |largest, x| x.abs().max(largest));
    let vector: Vec<u8> = vector.iter().map(|x| (x / largest * 127.0).round() as i8 as u8).collect();
    assert_eq!(traces(&scratch.store(), CANARY), ["log.redb", "projections", "snapshots"].map(Into::into).into());
    assert_eq!(traces(&scratch.store(), &vector), ["embeddings", "snapshots"].map(Into::into).into());
    let other = scratch.memory().await.user("default").unwrap();
    assert_eq!(other.log(Selection::All, 9).await.unwrap().len(), 2);

    assert_eq!(scratch.json(&["forget", "--session", "s", "--yes"]), json!({"episodes": 1, "facts": 0}));

    assert_eq!(traces(&scratch.store(), CANARY), BTreeSet::new());
    assert_eq!(traces(&scratch.store(), &vector), BTreeSet::new());
    assert_eq!(traces(&scratch.store(), "boiler").len(), 3, "the rest is still in the log, the index and a snapshot");
    other.add("Written through the handle that was open.").await.unwrap();
    assert_eq!(other.log(Selection::All, 9).await.unwrap().len(), 2);
    assert_eq!(texts(&scratch, "default"), ["The boiler was serviced.", "Written through the handle that was open."]);
    assert_eq!(scratch.json(&["status"])["pending_embeddings"], 1);
    scratch.text(&["verify"]);
}

#[test]
fn each_selector_takes_its_own_episodes_and_no_other_users() {
    let episode = |user, text, session, wing, time| json!({"user": user, "text": text, "key": text, "session": session, "wing": wing, "time": time});
    for (flags, left) in [
        (&["--session", "s1"][..], &["c", "d"][..]),
        (&["--wing", "work"], &["a", "d"]),
        (&["--before", "2024-03-01"], &["b", "c", "d"]),
        (&["--import", "old/first.jsonl"], &["d"]),
        (&["--import", "./new"], &["a", "b", "c"]),
        (&["--session", "unknown"], &["a", "b", "c", "d"]),
        (&["--all"], &[]),
    ] {
        let scratch = Scratch::new();
        let first = ["ana", "ben"].map(|user| {
            lines(&[
                episode(user, "a", "s1", "home", "2024-01-01"),
                episode(user, "b", "s1", "work", "2024-03-01"),
                episode(user, "c", "s2", "work", "2024-05-01"),
            ])
        });
        let second = lines(&[episode("ana", "d", "s3", "home", "2024-07-01")]);
        let files = [scratch.file("old/first.jsonl", first.concat()), scratch.file("new/second.jsonl", second)];
        scratch.text(&["import", "--no-wait", &files[0], &files[1]]);
        fs::remove_dir_all(scratch.path("old")).unwrap();

        let mut forget = scratch.command(&[&["forget", "--user", "ana", "--yes"], flags].concat());
        crate::support::succeeded(forget.current_dir(scratch.path("")).output().unwrap());
        assert_eq!(texts(&scratch, "ana"), left, "{flags:?}");
        assert_eq!(texts(&scratch, "ben"), ["a", "b", "c"], "{flags:?}");
        scratch.text(&["verify"]);
    }
}

#[test]
fn nothing_goes_without_consent() {
    let scratch = Scratch::new();
    let added = scratch.json(&["add", "Keep me."]);
    let id = added["id"].as_str().unwrap();
    assert_eq!(scratch.json(&["forget", "--episode", id, "--dry-run", "--yes"]), json!({"episodes": 1, "facts": 0}));
    let question = scratch.failure(1, &["forget", "--episode", id]);
    assert!(question.contains("Keep me.") && question.contains("--yes"), "{question}");
    assert!(scratch.failure(1, &["forget", "--episode", id, "--user", "ben", "--yes"]).contains("has no episode"));
    scratch.failure(2, &["forget", "--yes"]);
    assert_eq!(texts(&scratch, "default"), ["Keep me."]);
}

#[test]
fn an_import_brings_nothing_back_unless_it_is_forced() {
    let scratch = Scratch::new();
    let file = scratch.file("a.jsonl", lines(&[json!({"text": "gone", "session": "s"}), json!({"text": "stays"})]));
    let import = |flags: &[&str]| {
        let report = scratch.json(&[&["import", "--no-wait", &file], flags].concat());
        json!([report["added"], report["duplicates"], report["skipped"]])
    };
    import(&[]);
    scratch.text(&["forget", "--session", "s", "--yes"]);
    for flags in [&["--dry-run"][..], &[], &[]] {
        assert_eq!(import(flags), json!([0, 1, {"forgotten": 1}]));
    }
    assert_eq!(import(&["--user", "ben"]), json!([2, 0, {}]));

    let (copy, backup) = (Scratch::new(), scratch.path("backup"));
    scratch.text(&["snapshot", backup.to_str().unwrap()]);
    copy.text(&["restore", backup.to_str().unwrap()]);
    assert_eq!(copy.json(&["import", "--no-wait", &file])["skipped"], json!({"forgotten": 1}));

    assert_eq!(import(&["--force"]), json!([1, 1, {}]));
    assert_eq!(import(&[]), json!([0, 2, {}]));
}

#[tokio::test]
async fn a_user_who_is_forgotten_leaves_no_name_and_can_start_again() {
    let scratch = Scratch::new();
    let user = scratch.memory().await.user(CANARY).unwrap();
    let first = user.add(NewEpisode::new("one").key("k")).await.unwrap();
    user.forget(Selection::Episodes(vec![first.id])).await.unwrap();
    user.add_fact(NewFact::new("I", "likes", CANARY)).await.unwrap();
    user.add_alias(format!("{CANARY} jr"), CANARY).await.unwrap();

    assert_eq!(user.forget(Selection::All).await.unwrap().facts, 1);
    assert_eq!(traces(&scratch.store(), CANARY), BTreeSet::new());
    assert_eq!(user.facts(FactQuery::default().history()).await.unwrap(), []);
    let again = user.add(NewEpisode::new("one").key("k")).await.unwrap();
    assert!(!again.duplicate && again.id != first.id);
}

#[test]
fn a_forget_that_is_killed_hides_at_once_and_is_finished_by_the_next_command() {
    let scratch = Scratch::new();
    scratch.text(&["add", CANARY, "--session", "s", "--key", "k"]);
    scratch.text(&["fact", "add", "I", "likes", "tea"]);
    scratch.text(&["rebuild"]);
    // Holding the scrub's lock stops the command after its tombstone.
    let lock = File::create(scratch.store().join("locks/scrub")).unwrap();
    lock.lock().unwrap();
    let mut forget = scratch.command(&["forget", "--all", "--yes"]).spawn().unwrap();
    while !texts(&scratch, "default").is_empty() {
        assert!(forget.try_wait().unwrap().is_none(), "it ended without hiding anything");
    }
    forget.kill().and_then(|()| forget.wait()).unwrap();

    assert_eq!(scratch.json(&["search", CANARY])["hits"], json!([]));
    assert_eq!(objects(&scratch, &["--history"]), [""; 0]);
    assert_eq!(scratch.json(&["add", "said later", "--key", "k"])["updated"], false);
    scratch.text(&["verify"]);
    assert!(traces(&scratch.store(), CANARY).contains("log.redb"));

    lock.unlock().unwrap();
    scratch.text(&["status"]);
    assert_eq!(traces(&scratch.store(), CANARY), BTreeSet::new());
    assert_eq!(texts(&scratch, "default"), ["said later"]);
}

#[test]
fn forgetting_the_move_reopens_the_old_home_and_takes_its_corrections() {
    let scratch = Scratch::new();
    scratch.text(&["add", "I live in New York.", "--time", "2023-01-10"]);
    scratch.text(&["add", "I just moved to Chicago.", "--time", "2024-06-01", "--session", "move"]);
    scratch.text(&["consolidate"]);
    let chicago = scratch.json(&["facts"])["facts"][0].clone();
    assert_eq!(chicago["object"], "Chicago");
    scratch.text(&["fact", "end", chicago["id"].as_str().unwrap()]);

    assert_eq!(scratch.json(&["forget", "--session", "move", "--yes"]), json!({"episodes": 1, "facts": 1}));
    assert_eq!(objects(&scratch, &[]), ["New York"]);
    assert_eq!(traces(&scratch.store(), "hicago"), BTreeSet::new());
}

#[test]
fn a_forgotten_users_tokens_are_revoked_and_their_name_is_in_no_file() {
    let scratch = Scratch::new();
    for user in [CANARY, "ben"] {
        scratch.text(&["token", "create", "--user", user]);
    }
    scratch.text(&["add", "Hello.", "--user", CANARY]);
    let torn = scratch.file(CANARY, "{\"type\n");
    let stop = json!({"hook_event_name": "Stop", "session_id": "s", "transcript_path": torn});
    scratch.run_with_input(&["hook", "--user", CANARY, "--deadline-ms", "60000"], stop.to_string());
    assert_eq!(traces(&scratch.store(), CANARY), ["hooks", "log.redb", "tokens"].map(Into::into).into());
    let tokens = files_under(&scratch.store().join("tokens"));
    let tokens: Vec<_> = tokens.iter().map(|file| (file, fs::read(file).unwrap())).collect();

    scratch.text(&["forget", "--all", "--yes", "--user", CANARY]);
    assert_eq!(traces(&scratch.store(), CANARY), BTreeSet::new());
    assert_eq!(column(&scratch.json(&["token", "list"])["tokens"], "user"), ["ben"]);

    // The next scrub takes what a killed command left, as it does on another host, and spares a later token.
    tokens.iter().for_each(|(file, contents)| fs::write(file, contents).unwrap());
    let later = scratch.json(&["token", "create", "--user", CANARY]);
    scratch.text(&["add", "Gone.", "--session", "s"]);
    scratch.text(&["forget", "--session", "s", "--yes"]);
    assert_eq!(column(&scratch.json(&["token", "list", "--user", CANARY])["tokens"], "id"), [&later["id"]]);
}

/// Reads clauses such as `I own a Honda Civic`, with no model.
struct Verbs;

#[async_trait::async_trait]
impl Extractor for Verbs {
    fn name(&self) -> String {
        "verbs-1".into()
    }

    async fn extract(&self, message: &Message) -> Result<Vec<Proposal>, ExtractError> {
        let verbs = [("I own ", "owns"), ("I sold ", "owns"), ("I live in ", "lives_in"), ("I like ", "likes")];
        let propose = |clause: &str, (verb, predicate): (&str, &str)| {
            let proposal = Proposal::new("I", predicate, clause.strip_prefix(verb)?, clause);
            Some(if verb == "I sold " { proposal.ended() } else { proposal })
        };
        Ok(message.clauses().flat_map(|clause| verbs.map(|verb| propose(clause, verb))).flatten().collect())
    }
}

/// The store with [`Verbs`] as its extractor, and its default user.
async fn open(scratch: &Scratch, options: Options) -> (Memory, UserMemory) {
    let memory = options.extractor(Verbs).open(scratch.store()).await.unwrap();
    (memory.clone(), memory.user("default").unwrap())
}

fn said(text: &str, year: u32) -> NewEpisode {
    NewEpisode::new(text).time(format!("{year}-01-01").parse().unwrap())
}

/// Every fact, as `Oslo 2019..2021`.
async fn history(user: &UserMemory) -> Vec<String> {
    let year = |time: Time| time.to_string()[..4].to_owned();
    let span =
        |it: &Fact| format!("{} {}..{}", it.object, year(it.valid_from), it.valid_to.map(year).unwrap_or_default());
    user.facts(FactQuery::default().history()).await.unwrap().iter().map(span).collect()
}

/// The earliest fact with this object.
async fn fact_id(user: &UserMemory, object: &str) -> FactId {
    user.facts(FactQuery::default().history()).await.unwrap().iter().find(|it| it.object == object).unwrap().id
}
