//! Forgetting one fact.

use std::collections::BTreeSet;
use std::fs::{self, File};

use annals::{Labels, Mentions, NewFact, Selection};
use serde_json::json;

use super::{CANARY, fact_id, history, objects, open, said, texts, traces};
use crate::support::{Scratch, without_models};

#[test]
fn a_retracted_fact_goes_from_every_file_and_the_episodes_with_its_words_are_offered() {
    let scratch = Scratch::new();
    let fact = scratch.json(&["fact", "add", "me", "passport", CANARY])["id"].take();
    let fact = fact.as_str().unwrap();
    scratch.text(&["alias", "add", "my passport", CANARY]);
    scratch.text(&["fact", "retract", fact]);
    scratch.text(&["fact", "add", "me", "likes", "tea"]);
    assert!(scratch.failure(1, &["forget", "--fact", fact]).contains("--yes"));
    assert!(scratch.failure(1, &["forget", "--fact", fact, "--yes", "--user", "ben"]).contains("has no fact"));
    scratch.failure(2, &["forget", "--all", "--with-episodes", "--yes"]);

    assert_eq!(scratch.json(&["forget", "--fact", fact, "--yes"]), json!({"episodes": 0, "facts": 1, "still_in": []}));
    assert_eq!((traces(&scratch.store(), CANARY), objects(&scratch, &[])), (BTreeSet::new(), vec!["tea".into()]));

    let fact = scratch.json(&["fact", "add", "me", "passport", CANARY])["id"].take();
    let forget = ["forget", "--fact", fact.as_str().unwrap()];
    let episode = scratch.json(&["add", &format!("The visa is in {}.", CANARY.to_uppercase())])["id"].take();
    scratch.text(&["add", "The boiler was serviced."]);
    let offer = scratch.text(&[&forget[..], &["--dry-run"]].concat());
    assert!(offer.contains(&format!("--episode {}", episode.as_str().unwrap())), "{offer}");
    assert_eq!(scratch.json(&[&forget[..], &["--with-episodes", "--yes"]].concat())["episodes"], 1);
    assert_eq!(texts(&scratch, "default"), ["The boiler was serviced."]);
    assert_eq!(traces(&scratch.store(), CANARY), BTreeSet::new());
}

#[tokio::test]
async fn an_extracted_fact_goes_alone_and_is_never_read_again() {
    let scratch = Scratch::new();
    let (memory, user) = open(&scratch, without_models()).await;
    let story = [said("I live in Oslo.", 2018), said("I live in Bergen. I like tea.", 2019).key("move")];
    let moved = user.add_all(story).await.unwrap()[1].id;
    memory.consolidate().await.unwrap();
    let unread = user.add(said("I live in BERGEN.", 2020)).await.unwrap().id;

    let forgotten = user.forget_fact(fact_id(&user, "Bergen").await, Mentions::Keep).await.unwrap();
    assert_eq!((forgotten.forgotten.facts, forgotten.still_in), (1, vec![moved, unread]));
    assert_eq!(traces(&scratch.store(), r#""object":"Bergen""#), BTreeSet::new());
    let expected = ["Oslo 2018..", "tea 2019.."];
    assert_eq!(history(&user).await, expected);

    memory.reconsolidate().await.unwrap();
    user.add(said("I like tea. I live in Bergen.", 2019).key("move")).await.unwrap();
    user.relabel(Selection::All, Labels::default().wing("home")).await.unwrap();
    memory.consolidate().await.unwrap();
    assert_eq!(history(&user).await, expected);
    assert!(memory.verify().await.unwrap().ok);

    user.add(said("I live in Bergen.", 2024)).await.unwrap();
    memory.consolidate().await.unwrap();
    assert_eq!(history(&user).await, ["Oslo 2018..2024", "tea 2019..", "Bergen 2024.."], "what is said later is news");
}

#[tokio::test]
async fn another_stay_of_the_value_and_another_facts_corrections_are_left() {
    let scratch = Scratch::new();
    let (memory, user) = open(&scratch, without_models()).await;
    let story = [("I live in Oslo.", 2018), ("I live in Bergen.", 2019), ("I live in Oslo.", 2020)];
    user.add_all(story.map(|(text, year)| said(text, year))).await.unwrap();
    memory.consolidate().await.unwrap();
    let mistake = user.add_fact(NewFact::new("I", "likes", "Oslo")).await.unwrap();
    user.retract_fact(mistake.id).await.unwrap();

    user.forget_fact(fact_id(&user, "Oslo").await, Mentions::Keep).await.unwrap();
    memory.reconsolidate().await.unwrap();
    assert_eq!(history(&user).await, ["Bergen 2019..2020", "Oslo 2020.."]);
}

#[tokio::test]
async fn a_forgotten_fact_is_hidden_before_the_scrub() {
    let scratch = Scratch::new();
    let (memory, user) = open(&scratch, without_models()).await;
    user.add(said("I live in Bergen. I like tea.", 2019)).await.unwrap();
    memory.consolidate().await.unwrap();
    let (bergen, tea) = (fact_id(&user, "Bergen").await.to_string(), fact_id(&user, "tea").await.to_string());
    // Holding the scrub's lock stops the command after its tombstone.
    let lock = File::create(scratch.store().join("locks/scrub")).unwrap();
    lock.lock().unwrap();
    for (id, left) in [(bergen, &["tea 2019.."][..]), (tea, &[])] {
        let mut forget = scratch.command(&["forget", "--fact", &id, "--yes"]).spawn().unwrap();
        while history(&user).await != left {
            assert!(forget.try_wait().unwrap().is_none(), "it ended without hiding anything");
        }
        forget.kill().and_then(|()| forget.wait()).unwrap();
    }
    // Closing it would not do: a process that another test is starting has a copy of every open file.
    lock.unlock().unwrap();
    memory.finish_forgetting().await.unwrap();
    assert_eq!(traces(&scratch.store(), r#""object""#), BTreeSet::new());
}

#[test]
fn an_imported_fact_is_not_imported_again() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("palace")).unwrap();
    for (file, script) in [("chroma.sqlite3", "chroma.sql"), ("knowledge_graph.sqlite3", "knowledge_graph.sql")] {
        let script = fs::read_to_string(format!("{}/fixtures/import/palace/{script}", env!("CARGO_MANIFEST_DIR")));
        let database = rusqlite::Connection::open(scratch.path("palace").join(file)).unwrap();
        database.execute_batch(&script.unwrap()).unwrap();
    }
    let import = || scratch.text(&["import", "--no-wait", scratch.path("palace").to_str().unwrap()]);
    let facts = || scratch.json(&["facts", "--history"])["facts"].as_array().unwrap().clone();
    import();
    let mut expected = facts();
    let ended = expected.remove(expected.iter().position(|fact| !fact["valid_to"].is_null()).unwrap());

    scratch.text(&["forget", "--fact", ended["id"].as_str().unwrap(), "--yes"]);
    import();
    assert_eq!(facts(), expected);
    assert_eq!(traces(&scratch.store(), r#""stance":"ended""#), BTreeSet::new());
}
