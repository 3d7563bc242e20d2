//! What only a large store does: it keeps a census for `status`, and shares a search among threads.

use std::fs;

use annals::{DEFAULT_EMBEDDING_MODEL, Embedding, NewEpisode, Query};
use serde_json::Value;

use crate::support::{Scratch, column};

const EPISODES: usize = 50_000;
const NEEDLES: [usize; 3] = [3, 25_001, EPISODES - 1];

/// Ana's episodes share one text and its vector, except for the needles, and Ben has one.
async fn large_store() -> Scratch {
    let scratch = Scratch::new();
    let memory = scratch.memory().await;
    let episodes = (0..EPISODES).map(|number| {
        let text = if NEEDLES.contains(&number) { "The cat is asleep." } else { "Tax is due." };
        NewEpisode::new(text).key(number.to_string())
    });
    memory.user("ana").unwrap().add_all(episodes).await.unwrap();
    let vector = Embedding::new(DEFAULT_EMBEDDING_MODEL, vec![1.0; 384]).unwrap();
    memory.user("ben").unwrap().add(NewEpisode::new("Hello.").embedding(vector)).await.unwrap();
    memory.index().await.unwrap();
    scratch
}

fn counts(scratch: &Scratch) -> Value {
    let mut status = scratch.json(&["status"]);
    status["bytes"] = Value::Null;
    status
}

#[tokio::test]
async fn a_large_store_is_searched_whole_and_counted_truly() {
    let scratch = large_store().await;
    let ana = scratch.memory().await.user("ana").unwrap();
    for mode in ["hybrid", "vector", "keyword"] {
        let hits = ana.search(Query::new("sleeping cat").mode(mode.parse().unwrap()).limit(3)).await.unwrap().hits;
        let keys: Vec<usize> = hits.iter().rev().map(|hit| hit.episode.key.parse().unwrap()).collect();
        assert_eq!(keys, NEEDLES, "{mode}");
    }

    let census = scratch.store().join("checkpoints/census");
    let changes: [&[&str]; 5] = [
        &["add", "The kettle is new.", "--user", "cy", "--key", "kettle"],
        &["search", "kettle", "--user", "cy"],
        &["fact", "add", "me", "likes", "tea"],
        &["add", "The kettle is old.", "--user", "cy", "--key", "kettle"],
        &["search", "kettle", "--user", "cy"],
    ];
    for change in changes {
        scratch.text(change);
        let updated = counts(&scratch);
        let next = fs::read(&census).unwrap();
        fs::remove_file(&census).unwrap();
        assert_eq!(updated, counts(&scratch), "{change:?}");
        fs::write(&census, next).unwrap();
    }

    let sound = counts(&scratch);
    assert_eq!((&sound["users"], &sound["episodes"]), (&3.into(), &(EPISODES + 2).into()));
    fs::write(&census, fs::read(&census).unwrap().iter().map(|byte| byte ^ 1).collect::<Vec<_>>()).unwrap();
    assert!(scratch.failure(1, &["verify"]).contains("census"));
    assert_eq!(counts(&scratch), sound);
    assert!(!column(&scratch.json(&["verify"])["checks"], "part").contains(&"census"));

    scratch.text(&["forget", "--all", "--yes", "--user", "ben"]);
    assert_eq!(counts(&scratch)["users"], 2);
}

#[tokio::test]
async fn the_workers_bring_every_projection_level() {
    let scratch = Scratch::new();
    let memory = crate::support::without_models().open(scratch.store()).await.unwrap();
    let long = |number| annals::NewEpisode::new(format!("{number}{}", " ".repeat(1 << 20))).role(annals::Role::Tool);
    memory.user("ana").unwrap().add_all((0..5).map(long)).await.unwrap();
    assert!(!memory.is_nearly_indexed().await.unwrap());
    memory.start_workers().drain().await.expect_err("there is no embedding model");
    assert!(memory.is_nearly_indexed().await.unwrap());
}
