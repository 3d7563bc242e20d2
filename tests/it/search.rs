//! Search, with the real models.

use annals::{ErrorKind, Mode, NewEpisode, NewFact, Query, Role, UserMemory};
use serde_json::{Value, json};

use crate::support::{Scratch, column, options, succeeded};

const E5: &str = "intfloat/e5-small-v2";
pub const MULTILINGUAL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

/// A few weeks of one user's conversations, some with a coding agent. Each episode's key is its session and place.
pub fn history() -> Vec<NewEpisode> {
    let (mut episodes, mut heading, mut place) = (Vec::new(), ("", ""), 0);
    for line in include_str!("../../fixtures/recall/history.txt").lines().filter(|line| !line.is_empty()) {
        if let Some(rest) = line.strip_prefix("# ") {
            (heading, place) = (rest.split_once(' ').unwrap(), 0);
            continue;
        }
        let ((session, time), (role, text)) = (heading, line.split_once(": ").unwrap());
        let turn = NewEpisode::new(text).role(role.parse().unwrap()).session(session).time(time.parse().unwrap());
        place += 1;
        episodes.push(turn.key(format!("{session} {place}")));
    }
    episodes
}

pub async fn ana_with(annals: &Scratch, episodes: impl IntoIterator<Item: Into<NewEpisode>>) -> UserMemory {
    let memory = annals.memory().await;
    let ana = memory.user("default").unwrap();
    ana.add_all(episodes).await.unwrap();
    memory.index().await.unwrap();
    ana
}

async fn scored(user: &UserMemory, query: impl Into<Query>) -> Vec<(String, f32)> {
    user.search(query).await.unwrap().hits.into_iter().map(|hit| (hit.episode.key, hit.score)).collect()
}

async fn keys(user: &UserMemory, query: impl Into<Query>) -> Vec<String> {
    scored(user, query).await.into_iter().map(|(key, _)| key).collect()
}

#[tokio::test]
async fn the_turn_that_answers_is_near_the_top_whoever_said_it() {
    let annals = Scratch::new();
    let ana = ana_with(&annals, history()).await;
    for (query, answer, within) in [
        ("What kind of pet do I have?", "dog 1", 1),
        ("What did you recommend for my knee?", "knee 2", 2),
        ("Which restaurant did you suggest?", "lisbon 4", 1),
        ("Remind me of the name of that book about bread", "baking 4", 2),
        ("I'm getting E0502 again, how do I fix it?", "borrow 8", 3),
        ("E0502", "borrow 8", 3),
        ("How did we fix the connection errors in production?", "pool 7", 3),
        ("My deploy fails with too many clients already", "pool 7", 3),
    ] {
        for rerank in [false, true] {
            let found = keys(&ana, Query::new(query).limit(within).rerank(rerank)).await;
            assert!(found.iter().any(|key| key == answer), "{query} (rerank: {rerank}) gave {found:?}");
        }
    }
}

#[tokio::test]
async fn a_date_in_the_query_is_read_against_now_and_filters_nothing() {
    let annals = Scratch::new();
    let run = |day: &str| NewEpisode::new("I went for a run by the river.").key(day).time(day.parse().unwrap());
    let ana = ana_with(&annals, ["2023-03-08", "2024-05-15", "2024-06-20", "2024-01-02"].map(run)).await;
    for (query, now, first) in [
        ("Where did I run last week?", "2024-05-24", "2024-05-15"),
        ("Where did I run last week?", "2024-01-10", "2024-01-02"),
        ("Where did I run in March 2023?", "2020-01-01", "2023-03-08"),
    ] {
        let found = keys(&ana, Query::new(query).now(now.parse().unwrap())).await;
        assert_eq!((found[0].as_str(), found.len()), (first, 4), "{query} on {now}");
    }
}

#[tokio::test]
async fn a_ranking_depends_on_neither_the_limit_nor_other_users_nor_the_indexes_history() {
    let (alone, crowded) = (Scratch::new(), Scratch::new());
    let ana = ana_with(&alone, history()).await;
    let memory = crowded.memory().await;
    let (same, ben) = (memory.user("default").unwrap(), memory.user("ben").unwrap());
    for episode in history() {
        ben.add(format!("My knee, my dog and the deploy: {}", episode.key.as_ref().unwrap())).await.unwrap();
        let mut draft = episode.clone();
        draft.text = "A draft about a knee".into();
        same.add_all([draft, episode]).await.unwrap();
    }
    memory.index().await.unwrap();

    let modes = [(Mode::Hybrid, false), (Mode::Hybrid, true), (Mode::Keyword, false), (Mode::Vector, false)];
    for (mode, rerank) in modes {
        let query = Query::new("Why does my knee hurt after a run with the dog?").mode(mode).rerank(rerank);
        let hundred = scored(&ana, query.clone().limit(100)).await;
        assert_eq!(scored(&ana, query.clone().limit(3)).await, hundred[..3]);
        assert_eq!(scored(&same, query.clone().limit(100)).await, hundred);
        memory.rebuild().await.unwrap();
        assert_eq!(scored(&same, query.limit(100)).await, hundred);
    }
}

#[tokio::test]
async fn names_codes_and_any_script_are_found_by_keyword_and_any_query_is_text() {
    let long = format!("{}error[E0599]: no method\n{}", "Compiling a crate\n".repeat(149), "Finished\n".repeat(150));
    let cases = [
        ("数据库", "我们决定把数据库换成新的"),
        ("データベース", "新しいデータベースに移行しました"),
        ("데이터베이스", "데이터베이스를 바꿨습니다"),
        ("ฐานข้อมูล", "เราเปลี่ยนฐานข้อมูลใหม่"),
        ("caf\u{e9}", "Meet me at the cafe\u{301}"),
        ("parseConfig", "Renamed it to parse_config_v2"),
        ("9fceb02", "Reverts 9fceb02d0ae598e95dc970b74767f19372d61af8"),
        ("src/a.rs:12", "Panicked at crates/src/a.rs:12:5"),
        ("C++", "It is written in C++"),
        ("E0599", &long),
        ("ok", "ok"),
        ("title:\"(unclosed [x TO *] AND -~^\\", "An unclosed title"),
    ];
    let annals = Scratch::new();
    let notes = cases.map(|(query, text)| NewEpisode::new(text).key(query).role(Role::Tool));
    let ana = ana_with(&annals, history().into_iter().chain(notes).chain(["It is written in C".into()])).await;
    for (query, _) in cases {
        for mode in [Mode::Keyword, Mode::Hybrid] {
            assert_eq!(keys(&ana, Query::new(query).mode(mode).limit(1)).await, [query], "{mode}");
        }
    }
    let hits = ana.search("E0599").await.unwrap().hits;
    assert!(hits[0].passage(80).text.contains("error[E0599]: no method"));
    for query in ["\0", "???", "🙂", &"word ".repeat(100_000)] {
        ana.search(query).await.unwrap();
    }
    assert_eq!(ana.search(" ").await.unwrap_err().kind(), ErrorKind::Invalid);
}

#[tokio::test]
async fn facts_lead_from_a_name_to_an_episode_that_never_says_it() {
    let annals = Scratch::new();
    let said = [("Mia", "I work at Acme."), ("Noor", "I work at Globex.")];
    let ana = ana_with(&annals, said.map(|(who, text)| NewEpisode::new(text).speaker(who).key(who))).await;
    ana.consolidate().await.unwrap();
    let query = "Does Teo have colleagues?";
    let before = scored(&ana, query).await;
    ana.add_fact(NewFact::new("Teo", "works_at", "Globex")).await.unwrap();
    let gained: Vec<_> = scored(&ana, query).await.into_iter().filter(|hit| !before.contains(hit)).collect();
    assert!(matches!(&gained[..], [(key, score)] if before.iter().any(|it| it.0 == *key && it.1 < *score)));
    assert_eq!(gained[0].0, "Noor");
    assert!(ana.context(query).await.unwrap().text.contains("I work at Globex."));
}

#[test]
fn people_see_the_date_the_source_and_the_match_and_scores_are_explained() {
    let annals = Scratch::new();
    let text = format!("{}The boiler \x1b[2J was serviced.", "Nothing happened. ".repeat(100));
    annals.json(&["add", &text, "--time", "2024-03-05", "--wing", "home", "--speaker", "Ana"]);
    let shown = succeeded(
        annals.command(&["search", "boilers"]).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR").output().unwrap(),
    );
    assert!(shown.contains("2024-03-05 00:00  Ana") && shown.contains("home") && shown.len() < 700, "{shown}");
    assert!(shown.contains("The \x1b[1m\x1b[33mboiler\x1b[0m \\u{1b}[2J was serviced."), "{shown:?}");

    let hit = &annals.json(&["search", "boilers", "--explain", "--rerank"])["hits"][0];
    let points = |signal: &Value| signal["value"].as_f64().unwrap() * signal["weight"].as_f64().unwrap();
    let sum: f64 = hit["signals"].as_array().unwrap().iter().map(points).sum();
    assert!((sum - hit["score"].as_f64().unwrap()).abs() < 1e-4, "{hit}");
}

#[test]
fn a_batch_answers_every_line_in_step() {
    let annals = Scratch::new();
    annals.json(&["add", "Green tea", "--user", "ben"]);
    let requests = "\u{feff}{\"query\": \"tea\", \"user\": \"ben\"}\r\n\r\n{\"limit\": 1}\n{\"query\": \"tea\"}";
    let output = annals.run_with_input(&["search", "--batch", "--mode", "keyword"], requests);
    let replies: Vec<Value> =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect();
    assert_eq!(column(&replies[0]["hits"], "text"), ["Green tea"]);
    assert!(replies[1]["error"].as_str().unwrap().starts_with("line 3 of stdin: missing field `query`"));
    assert_eq!((&replies[2]["hits"], replies.len(), output.status.code()), (&json!([]), 3, Some(1)));
}

#[tokio::test]
async fn without_its_model_search_goes_by_keyword_and_says_so() {
    let annals = Scratch::new();
    let missing = annals.path("no-model").display().to_string();
    let options = options().set("offline", true).set("embedding_model", &missing).set("rerank_model", &missing);
    let ana = options.open(annals.store()).await.unwrap().user("ana").unwrap();
    ana.add_all(history()).await.unwrap();

    let results = ana.search(Query::new("Which beagle?").rerank(true)).await.unwrap();
    assert_eq!(results.hits[0].episode.key, "dog 1");
    assert!(results.notices[0].starts_with("searched by keyword only") && results.notices[0].contains("no-model"));
    assert!(results.notices[1].starts_with("did not rerank"));
    assert_eq!(ana.context("Which beagle?").await.unwrap().episodes[0].episode.key, "dog 1");
    assert_eq!(ana.search(Query::new("beagle").mode(Mode::Vector)).await.unwrap_err().kind(), ErrorKind::Model);
}

#[tokio::test]
async fn another_model_is_a_named_mismatch_until_reembedding_which_searches_outlive() {
    let annals = Scratch::new();
    let ana = ana_with(&annals, history()).await;
    let mismatched = annals.json(&["search", "beagle", "--setting", &format!("embedding_model={E5}")]);
    assert_eq!(mismatched["hits"][0]["key"], "dog 1");
    assert!(mismatched["notices"][0].as_str().unwrap().contains(&format!("annals reembed {E5}")), "{mismatched}");

    let query = Query::new("What kind of pet do I have?").mode(Mode::Vector).limit(100);
    let (before, mut during) = (scored(&ana, query.clone()).await, Vec::new());
    let mut reembed = annals.command(&["reembed", E5]).stdout(std::process::Stdio::null()).spawn().unwrap();
    while reembed.try_wait().unwrap().is_none() {
        during.push(scored(&ana, query.clone()).await);
    }
    let after = scored(&ana, query).await;
    assert!(reembed.wait().unwrap().success() && after != before && after.len() == before.len());
    assert!(during.iter().all(|ranking| *ranking == before || *ranking == after));
    assert_eq!(keys(&ana, "What kind of pet do I have?").await[0], "dog 1");
    assert_eq!(ana.context("What kind of pet do I have?").await.unwrap().episodes[0].episode.key, "dog 1");
    assert_eq!(ana.context("Who won the chess olympiad?").await.unwrap().text, "");
}

#[tokio::test]
async fn a_multilingual_model_finds_across_languages() {
    let annals = Scratch::new();
    let memory = options().set("embedding_model", MULTILINGUAL).open(annals.store()).await.unwrap();
    let ana = memory.user("ana").unwrap();
    ana.add_all(history()).await.unwrap();
    for (query, session) in
        [("Mein Knie tut weh", "knee"), ("我养了什么狗？", "dog"), ("Mon pain au levain est trop dense", "baking")]
    {
        let found = keys(&ana, query).await;
        assert!(found[0].starts_with(session), "{query} gave {found:?}");
    }
}
