//! Many users in one store: what one of them does leaves the others' files alone, and nobody waits for a stopped process.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use annals::{DEFAULT_EMBEDDING_MODEL, Embedding, Mode, NewEpisode, NewFact, Query, Role, Selection, SnapshotOptions};
use serde_json::{Value, json};

use crate::forget::traces;
use crate::support::{Scratch, archive, column, files_under, options, owner, succeeded};

const CANARY: &str = "zq7canary";

/// An episode with a ready vector, which its number decides.
fn note(number: usize, text: &str) -> NewEpisode {
    let mut random = fastrand::Rng::with_seed(number as u64);
    let vector = Embedding::new(DEFAULT_EMBEDDING_MODEL, (0..384).map(|_| random.f32() - 0.5).collect()).unwrap();
    NewEpisode::new(format!("{text} {number}"))
        .key(number.to_string())
        .session(format!("s{}", number / 10))
        .embedding(vector)
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    files_under(folder).into_iter().map(|file| (file.clone(), fs::read(file).unwrap())).collect()
}

fn hits(scratch: &Scratch, user: &str) -> Value {
    scratch.json(&["search", "herons by the river", "--user", user, "--now", "2030-01-01"])["hits"].take()
}

#[tokio::test]
async fn small_users_have_no_projections_and_a_forget_touches_no_others_files() {
    let scratch = Scratch::new();
    let memory = scratch.memory().await;
    let secret = memory.user("u0").unwrap().add(format!("The safe's code is {CANARY}.")).await.unwrap().id;
    for number in 0..30 {
        let episodes = (0..if number == 1 { 300 } else { 3 }).map(|number| note(number, "Herons counted:"));
        memory.user(format!("u{number}")).unwrap().add_all(episodes).await.unwrap();
    }
    archive(&scratch);
    memory.index().await.unwrap();
    let with_files = fs::read_dir(scratch.store().join("projections")).unwrap().map(|it| it.unwrap().file_name());
    let mut expected = ["u1", "filler"].map(owner);
    expected.sort();
    assert_eq!(Vec::from_iter(BTreeSet::from_iter(with_files)), expected.map(OsString::from));

    let (before, answers) = (contents(&scratch.store()), ["u1", "u2"].map(|user| hits(&scratch, user)));
    memory.user("u0").unwrap().forget(Selection::Episodes(vec![secret])).await.unwrap();
    assert!(traces(&scratch.store(), CANARY).is_empty());
    let after = contents(&scratch.store());
    let changed = Vec::from_iter(before.keys().filter(|file| after.get(*file) != before.get(*file)));
    let within = |folder: &str| changed.iter().filter(|it| it.starts_with(scratch.store().join(folder))).count();
    assert_eq!([within("projections"), within("embeddings")], [0, 1], "{changed:?}");
    assert!(within("log.archive") <= 3 && files_under(&scratch.store().join("log.archive")).len() > 6, "{changed:?}");
    assert_eq!(["u1", "u2"].map(|user| hits(&scratch, user)), answers);
    assert_eq!(scratch.json(&["status"])["episodes"], 300 + 29 * 3 + 13);
    scratch.text(&["verify"]);

    let salvaged = Scratch::new();
    assert_eq!(scratch.json(&["salvage", salvaged.store().to_str().unwrap()])["lost"], json!([]));
    assert_eq!(hits(&salvaged, "u1"), answers[0]);
}

#[tokio::test]
async fn a_forget_rewrites_only_the_segments_and_row_groups_that_it_touches() {
    let scratch = Scratch::new();
    let memory = scratch.memory().await;
    let ana = memory.user("default").unwrap();
    let mut ids = Vec::new();
    for part in [0..2000, 2000..4000] {
        let text = |number| if number % 2000 == 7 { CANARY } else { "Herons counted:" };
        ids.extend(
            ana.add_all(part.map(|number| note(number, text(number)))).await.unwrap().into_iter().map(|it| it.id),
        );
        memory.index().await.unwrap();
    }
    let fact = ana.add_fact(NewFact::new("I", "has_code", CANARY)).await.unwrap();
    ana.add_fact(NewFact::new("I", "likes", "tea")).await.unwrap();
    let snapshot = scratch.store().join("snapshots/first");
    memory.snapshot(&snapshot, SnapshotOptions::default()).await.unwrap();
    let segments = || {
        let files = files_under(&scratch.store().join("projections")).into_iter();
        Vec::from_iter(files.filter(|file| file.extension().is_some_and(|it| it == "idx")))
    };
    let (before, events) = (segments(), fs::read(snapshot.join("events.parquet")).unwrap());

    ana.forget(Selection::Episodes(vec![ids[7]])).await.unwrap();
    assert_eq!((before.len(), segments().iter().filter(|it| before.contains(it)).count()), (2, 1));
    let now = fs::read(snapshot.join("events.parquet")).unwrap();
    let same = events.iter().zip(&now).filter(|(old, new)| old == new).count();
    assert!(same > events.len() / 2 && now != events, "{same} of {} bytes stayed", events.len());

    ana.forget(Selection::Episodes(vec![ids[2007]])).await.unwrap();
    ana.forget_fact(fact.id, annals::Mentions::Keep).await.unwrap();
    assert!(traces(&scratch.store(), CANARY).is_empty());
    scratch.text(&["verify"]);
    let restored = Scratch::new();
    assert_eq!(restored.json(&["restore", snapshot.to_str().unwrap()])["embedded"], 0);
    assert_eq!(hits(&restored, "default"), hits(&scratch, "default"));
    assert_eq!(restored.text(&["export"]), scratch.text(&["export"]));
    assert_eq!(column(&restored.json(&["facts"])["facts"], "object"), ["tea"]);
    let manifest: Value = serde_json::from_slice(&fs::read(snapshot.join("manifest.json")).unwrap()).unwrap();
    assert_eq!(["episodes", "embeddings", "facts"].map(|table| &manifest["tables"][table]["rows"]), [3998, 3998, 1]);
    let again = restored.file("again.jsonl", json!({"key": "7", "text": CANARY}).to_string());
    assert_eq!(restored.json(&["import", &again])["skipped"]["forgotten"], 1);
}

#[tokio::test]
async fn users_whose_indexes_are_closed_for_room_get_the_same_answers() {
    let scratch = Scratch::new();
    let memory = options().set("index_cache_mb", 0).open(scratch.store()).await.unwrap();
    for round in 0..3 {
        for name in ["ana", "ben", "cy", "di"] {
            let user = memory.user(name).unwrap();
            user.add(note(round, name)).await.unwrap();
            let hits = user.search(Query::new(name).mode(Mode::Keyword)).await.unwrap().hits;
            assert_eq!(hits.len(), round + 1);
        }
    }
}

#[test]
fn a_search_goes_on_past_a_stopped_process_that_holds_the_indexes() {
    let scratch = Scratch::new();
    succeeded(scratch.run_with_input(&["add", "-", "--role", "tool"], "=".repeat(1 << 19)));
    scratch.text(&["add", "Herons nest by the river."]);
    let _held = ["catalog", "keyword", "vector", "graph"].map(|name| {
        let lock = File::create(scratch.file(&format!("store/locks/{name}-{}", owner("default")), "")).unwrap();
        lock.lock().map(|()| lock).unwrap()
    });
    assert_eq!(hits(&scratch, "default")[0]["text"], "Herons nest by the river.");
    assert!(!scratch.store().join("projections").exists());
}

#[tokio::test]
async fn a_long_text_is_embedded_to_its_end_in_pieces() {
    let scratch = Scratch::new();
    let memory = options().set("consolidation.background", false).open(scratch.store()).await.unwrap();
    let [ana, ben] = ["ana", "ben"].map(|name| memory.user(name).unwrap());
    let long =
        format!("Tax is due.{}\n", " ".repeat(9000)).repeat(40) + &"My sister's wedding is in Lisbon. ".repeat(60);
    ana.add(NewEpisode::new(&long).role(Role::Document)).await.unwrap();
    ben.add("The ferry leaves at six.").await.unwrap();
    memory.start_workers().drain().await.unwrap();
    assert_eq!(memory.status().await.unwrap().pending_embeddings, 0);
    let hit = ana.search(Query::new("a marriage abroad").mode(Mode::Vector)).await.unwrap().hits.remove(0);
    assert!(hit.passage(200).text.contains("wedding"), "its last piece has a vector");
}

#[test]
fn a_snapshot_of_one_user_goes_with_that_user() {
    let scratch = Scratch::new();
    let snapshot = |user| scratch.store().join("snapshots").join(owner(user));
    for user in [CANARY, "ben"] {
        scratch.text(&["add", "Hello.", "--user", user]);
        scratch.text(&["snapshot", snapshot(user).to_str().unwrap(), "--user", user]);
    }
    scratch.text(&["forget", "--all", "--yes", "--user", CANARY]);
    assert_eq!([CANARY, "ben"].map(|user| snapshot(user).exists()), [false, true]);
    assert!(traces(&scratch.store(), CANARY).is_empty());
}
