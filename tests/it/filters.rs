//! Filters, which mean the same to search, context and listing.

use annals::{Filter, Listing, NewEpisode, Selection};
use serde_json::json;

use crate::support::{Scratch, column, without_models};

fn filled() -> Scratch {
    let annals = Scratch::new();
    let lines = [
        json!({"key": "a", "time": "2024-03-01", "wing": "home", "room": "kitchen", "session": "one", "metadata": {"cups": -1.5}}),
        json!({"key": "b", "time": "2024-03-05T18:00:00Z", "wing": "Home", "role": "assistant", "metadata": {"cups": "10"}}),
        json!({"key": "c", "time": "2024-03-09", "speaker": "Ana Ruiz", "metadata": {"tags": ["hot", "green"], "cups": 2}}),
        json!({"key": "d", "time": "2024-03-10", "wing": "work", "metadata": {"due": "2024-04-02T09:00:00Z", "wing": "east"}}),
        json!({"key": "e", "user": "ben", "wing": "home"}),
    ];
    let line = |mut line: serde_json::Value| {
        line["text"] = format!("Oolong tea, batch {}.", line["key"].as_str().unwrap().repeat(3)).into();
        format!("{line}\n")
    };
    annals.json(&["import", &annals.file("notes.jsonl", lines.map(line).concat())]);
    annals
}

#[test]
fn filters_are_exact_and_alike_in_search_context_and_log() {
    let annals = filled();
    for (flags, expected) in [
        ("--wing home", "a b"),
        ("--wing home --room kitchen", "a"),
        ("--role assistant,tool", "b"),
        ("--where tags=green --where cups=2", "c"),
        ("--where tags=green --where cups=3", ""),
        ("--where cups>=2", "b c"),
        ("--where cups<2", "a"),
        ("--where cups!=2", "a b d"),
        ("--where wing=east", "d"),
        ("--since 2024-03-02 --until 2024-03-05", "b"),
        (r#"--filter {"session":"one"}"#, "a"),
        (r#"--filter {"session":["two"]}"#, ""),
        (r#"--filter {"wing":["HOME","work"],"role":{"$ne":"assistant"}}"#, "a d"),
        (r#"--filter {"$or":[{"tags":{"$in":["cold","hot"]}},{"time":"2024-03-05"}]}"#, "b c"),
        (r#"--filter {"$not":{"cups":{"$gt":-1.5,"$lte":10}}}"#, "a d"),
        (r#"--filter {"due":{"$lte":"2024-04-02"}}"#, "d"),
        (r#"--filter {"due":{"$gt":"2024-04-02"}}"#, ""),
        (r#"--filter {"time":{"$gt":"2024-03-05"},"cups":{"$exists":false}}"#, "d"),
        (r#"--filter {"wing":null}"#, "c"),
        (r#"--filter {"speaker":{"$exists":true}}"#, "c"),
        ("--user ben", "e"),
        ("--user nobody", ""),
    ] {
        for (command, list) in
            [(&["search", "oolong"][..], "hits"), (&["context", "oolong"], "episodes"), (&["log"], "episodes")]
        {
            let reply = annals.json(&[command, &Vec::from_iter(flags.split(' '))].concat());
            let mut keys = column(&reply[list], "key");
            keys.sort_unstable();
            assert_eq!(keys.join(" "), expected, "{command:?} {flags}");
        }
    }
    assert_eq!(column(&annals.json(&["log", "--filter", r#"{"speaker": "ana ruiz"}"#])["episodes"], "key"), ["c"]);
}

#[test]
fn a_bad_filter_is_refused_with_its_cause() {
    let annals = Scratch::new();
    for (filter, cause) in [
        ("wing=home", "not JSON"),
        (r#"{"cups": {"$around": 2}}"#, "is not $eq"),
        (r#"{"$xor": []}"#, "is not $and"),
        (r#"{"$or": {"wing": "a"}}"#, "takes a list"),
        (r#"{"cups": {"$gt": "many"}}"#, "a number or a time"),
        (r#"{"cups": {"$gt": 1, "$lt": "2024-01-01"}}"#, "two numbers or two times"),
        (r#"{"role": "boss"}"#, "role"),
    ] {
        let said = annals.failure(2, &["log", "--filter", filter]);
        assert!(said.contains(cause), "{said}");
    }
    let many = json!({"$or": vec![json!({"cups": 1}); 257]}).to_string();
    assert!(annals.failure(1, &["log", "--filter", &many]).contains("the most is 256"));
    assert!(annals.failure(1, &["search", "tea", "--since", "2025-01-01", "--until", "2024-01-01"]).contains("later"));
    assert!(annals.failure(1, &["search", "tea", "--limit", "1001"]).contains("the most is 1000"));
    assert!(annals.failure(1, &["search", "tea", "--min-relevance", "50"]).contains("from 0 to 1"));
}

#[tokio::test]
async fn pages_skip_and_repeat_nothing_though_each_is_forgotten_once_read() {
    for is_oldest_first in [false, true] {
        let annals = Scratch::new();
        let ana = without_models().open(annals.store()).await.unwrap().user("ana").unwrap();
        ana.add_all((0..14).map(|n| NewEpisode::new(n.to_string()).key(n.to_string()).metadata("n", n))).await.unwrap();
        ana.add(NewEpisode::new("5").key("5").room("revised")).await.unwrap();
        let first = Listing::new(Filter::metadata_in("n", 3.0..10.0)).limit(3);
        let first = if is_oldest_first { first.oldest_first() } else { first };
        let (mut pages, mut next) = (Vec::new(), Some(first.clone()));
        while let Some(listing) = next {
            let page = ana.list(listing).await.unwrap();
            pages.push(page.episodes.iter().map(|it| it.text.as_str()).collect::<String>());
            ana.forget(Selection::Episodes(page.episodes.iter().map(|it| it.id).collect())).await.unwrap();
            next = page.next.map(|cursor| first.clone().cursor(cursor));
        }
        assert_eq!(pages, if is_oldest_first { ["345", "678", "9"] } else { ["789", "456", "3"] });
    }
}
