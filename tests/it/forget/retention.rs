//! Retention, and the facts that outlive their episodes.

use std::collections::BTreeSet;

use annals::{
    ExtractError, Extractor, FactQuery, Mentions, Message, NewEpisode, NewFact, Options, Proposal, Selection,
};
use serde_json::{Value, json};

use super::{CANARY, fact_id, history, objects, open, said, texts, traces};
use crate::support::{Scratch, without_models};

fn keeping_facts() -> Options {
    without_models().set("retention.days", 30).set("retention.keep_facts", true)
}

#[test]
fn retention_purges_by_age_and_can_keep_facts_without_their_quotes() {
    let scratch = Scratch::new();
    let rules =
        "[retention]\ndays = 30\nrules = [{ wing = 'legal' }, { user = 'default', days = 30, keep_facts = true }]";
    scratch.file("store/annals.toml", rules);
    for user in ["default", "ben"] {
        scratch.text(&["add", &format!("I live in Lisbon. {CANARY}"), "--time", "2020-01-01", "--user", user]);
        scratch.text(&["add", "Signed.", "--time", "2020-01-01", "--wing", "legal", "--user", user]);
        scratch.text(&["add", "Recent.", "--user", user]);
    }
    scratch.text(&["consolidate"]);
    let before = scratch.json(&["facts"])["facts"][0].clone();

    assert_eq!(scratch.json(&["forget", "--expired", "--yes"]), json!({"episodes": 2, "facts": 1}));
    assert_eq!([texts(&scratch, "default"), texts(&scratch, "ben")], [["Signed.", "Recent."]; 2]);
    assert_eq!(objects(&scratch, &["--user", "ben"]), [""; 0]);
    let kept = scratch.json(&["facts"])["facts"][0].clone();
    assert_eq!([&kept["object"], &kept["valid_from"]], [&json!("Lisbon"), &before["valid_from"]]);
    assert_eq!([&kept["evidence"][0]["quote"], &kept["evidence"][0]["episode"]], [&Value::Null; 2]);
    assert_eq!(traces(&scratch.store(), "live in Lisbon"), BTreeSet::new());
}

#[tokio::test]
async fn the_workers_purge_only_when_retention_is_on() {
    let scratch = Scratch::new();
    let old = NewEpisode::new("Old.").role(annals::Role::Tool).time("2020-01-01".parse().unwrap());
    for (options, left) in [(crate::support::options(), 1), (crate::support::options().set("retention.days", 30), 0)] {
        let memory = options.open(scratch.store()).await.unwrap();
        memory.user("ana").unwrap().add(old.clone().key("k")).await.unwrap();
        memory.start_workers().drain().await.unwrap();
        assert_eq!(memory.status().await.unwrap().episodes, left);
    }
}

#[tokio::test]
async fn kept_facts_keep_their_ids_endings_retractions_and_aliases() {
    let scratch = Scratch::new();
    let (memory, user) = open(&scratch, keeping_facts()).await;
    let story = [
        said("I own a Honda Civic.", 2019),
        said("I sold the Civic.", 2020),
        said("I live in NYC.", 2015),
        said("I live in New York.", 2016),
        said("I live in Denver.", 2017),
        said("I like tea.", 2018),
    ];
    user.add_all(story).await.unwrap();
    memory.consolidate().await.unwrap();
    user.add_alias("NYC", "New York").await.unwrap();
    user.retract_fact(fact_id(&user, "Denver").await).await.unwrap();
    user.end_fact(fact_id(&user, "tea").await, Some("2022-01-01".parse().unwrap())).await.unwrap();
    memory.reconsolidate().await.unwrap();
    let expected = ["New York 2015..", "tea 2018..2022", "Honda Civic 2019..2020"];
    assert_eq!(history(&user).await, expected);
    let civic = fact_id(&user, "Honda Civic").await;

    let forgotten = memory.forget_expired().await.unwrap();
    assert_eq!((forgotten.episodes, forgotten.facts), (6, 0));
    assert_eq!((history(&user).await, fact_id(&user, "Honda Civic").await), (expected.map(Into::into).into(), civic));
    assert_eq!(traces(&scratch.store(), "I sold"), BTreeSet::new());
    assert!(memory.verify().await.unwrap().ok);

    user.forget_fact(civic, Mentions::Keep).await.unwrap();
    assert_eq!(traces(&scratch.store(), "Civic"), BTreeSet::new());
    assert_eq!(user.forget(Selection::Before("2018-01-01".parse().unwrap())).await.unwrap().facts, 1);
    assert_eq!(
        [traces(&scratch.store(), "Denver"), traces(&scratch.store(), "NYC")],
        [BTreeSet::new(), BTreeSet::new()]
    );
    assert_eq!(history(&user).await, ["tea 2018..2022"]);
    user.forget(Selection::All).await.unwrap();
    assert_eq!(traces(&scratch.store(), "likes"), BTreeSet::new());
}

#[tokio::test]
async fn a_fact_that_stays_stays_ended_when_what_ended_it_expires() {
    let scratch = Scratch::new();
    scratch.file("store/annals.toml", "[retention]\ndays = 30\nrules = [{ wing = 'legal' }]");
    let (memory, user) = open(&scratch, without_models()).await;
    user.add_fact(NewFact::new("I", "lives_in", "Leeds").time("2018-01-01".parse().unwrap())).await.unwrap();
    let bought = user.add(said("I own a Honda Civic.", 2019).wing("legal")).await.unwrap();
    user.add_all([said("I sold the Civic.", 2020), said("I live in Chicago.", 2021)]).await.unwrap();
    memory.consolidate().await.unwrap();

    assert_eq!(memory.forget_expired().await.unwrap().facts, 1);
    assert_eq!(history(&user).await, ["Leeds 2018..2021", "Honda Civic 2019..2020"]);
    assert_eq!(traces(&scratch.store(), "Chicago"), BTreeSet::new());
    user.forget(Selection::Episodes(vec![bought.id])).await.unwrap();
    assert_eq!(traces(&scratch.store(), "Civic"), BTreeSet::new());
}

#[tokio::test]
async fn an_episode_is_read_before_it_expires_whoever_purges() {
    for is_by_worker in [false, true] {
        let scratch = Scratch::new();
        let (memory, user) = open(&scratch, keeping_facts().set("consolidation.background", false)).await;
        user.add_all([said("I live in Oslo.", 2019), NewEpisode::new("I like tea.")]).await.unwrap();
        assert_eq!(memory.preview_forget_expired().await.unwrap().episodes, 1);
        assert_eq!(user.facts(FactQuery::default()).await.unwrap(), []);
        if is_by_worker {
            // Its indexing fails, for want of a model.
            memory.start_workers().drain().await.ok();
        } else {
            memory.forget_expired().await.unwrap();
        }
        assert_eq!(texts(&scratch, "default"), ["I like tea."]);
        assert_eq!(history(&user).await, ["Oslo 2019.."], "the rest of the backlog is left");
    }
}

struct Down;

#[async_trait::async_trait]
impl Extractor for Down {
    fn name(&self) -> String {
        "down".into()
    }

    async fn extract(&self, _: &Message) -> Result<Vec<Proposal>, ExtractError> {
        Err(ExtractError::Unavailable("it is down".into()))
    }
}

#[tokio::test]
async fn an_episode_that_cannot_be_read_waits_a_week() {
    let scratch = Scratch::new();
    for (today, postponed) in [("2024-06-01", 1), ("2024-06-07", 1), ("2024-06-08", 0)] {
        let options = keeping_facts().extractor(Down).clock(move || today.parse().unwrap());
        let memory = options.open(scratch.store()).await.unwrap();
        memory.user("ana").unwrap().add(said("I live in Oslo.", 2019).key("k")).await.unwrap();
        let forgotten = memory.forget_expired().await.unwrap();
        assert_eq!((forgotten.postponed, forgotten.episodes), (postponed, 1 - postponed), "{today}");
    }
}
