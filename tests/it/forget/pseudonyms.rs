//! Facts that outlive their episodes under pseudonyms, and snapshots that are written so.

use std::collections::BTreeSet;
use std::fs;

use annals::{
    ExtractError, Extractor, FactKind, FactQuery, Memory, Mentions, Message, NewEpisode, NewFact, Options, Proposal,
    PseudonymKind, SnapshotOptions, UserMemory,
};
use regex::Regex;
use serde_json::json;

use super::{fact_id, history, open, said, texts, traces};
use crate::support::{Scratch, column, options};

fn pseudonymising() -> Options {
    options().set("retention.days", 30).set("retention.pseudonymise", true)
}

fn by(speaker: &str, text: &str, year: u32) -> NewEpisode {
    said(text, year).speaker(speaker)
}

/// Every fact's text, with each pseudonym cut to its kind.
async fn sentences(user: &UserMemory) -> Vec<String> {
    let (facts, digits) =
        (user.facts(FactQuery::default().history()).await.unwrap(), Regex::new("_[0-9a-f]{10}").unwrap());
    facts.iter().map(|fact| digits.replace_all(&fact.text, "#").into_owned()).collect()
}

#[track_caller]
fn assert_no_trace(folder: &std::path::Path, words: &[&str]) {
    for word in words.iter().flat_map(|word| [word.to_string(), word.to_lowercase()]) {
        assert_eq!(traces(folder, &word), BTreeSet::new(), "{word}");
    }
}

/// Takes each clause for an event, as it stands.
struct Diary;

#[async_trait::async_trait]
impl Extractor for Diary {
    fn name(&self) -> String {
        "diary-1".into()
    }

    async fn extract(&self, message: &Message) -> Result<Vec<Proposal>, ExtractError> {
        Ok(message.clauses().map(|clause| Proposal::sentence(FactKind::Event, clause)).collect())
    }
}

async fn diary(scratch: &Scratch) -> (Memory, UserMemory) {
    let options = pseudonymising().set("retention.keep_kinds", "['event']").extractor(Diary);
    let memory = options.open(scratch.store()).await.unwrap();
    (memory.clone(), memory.user("default").unwrap())
}

#[test]
fn what_the_extractor_read_outlives_its_episodes_with_no_name_in_any_file() {
    let scratch = Scratch::new();
    scratch.file("store/annals.toml", "[retention]\ndays = 30\npseudonymize = true");
    for text in ["My sister Amarachi lives in Leeds.", "My email is zq7canary@example.org.", "I'm allergic to peanuts."]
    {
        scratch.text(&["add", text, "--speaker=Wilhelmina", "--time=2020-01-01"]);
    }
    scratch.text(&["add", "Recent."]);
    scratch.text(&["consolidate"]);
    scratch.text(&["search", "sister"]);
    scratch.text(&["snapshot", scratch.store().join("snapshots/first").to_str().unwrap()]);
    let preview = scratch.json(&["forget", "--expired", "--dry-run"]);
    assert!(!scratch.store().join("pseudonyms.key").exists());

    assert_eq!(scratch.json(&["forget", "--expired", "--yes"]), preview);
    assert_eq!(texts(&scratch, "default"), ["Recent."]);
    let of = |value| scratch.text(&["pseudonyms", "of", value]).trim().to_owned();
    let (me, sister, email) = (of("wilhelmina"), of("Amarachi"), of("ZQ7canary@example.org"));
    let facts = scratch.json(&["facts"])["facts"].take();
    for expected in [
        format!("{me}'s sister is {sister}"),
        format!("{sister} lives in Leeds"),
        format!("{me}'s email is {email}"),
        format!("{me} is allergic to peanuts"),
    ] {
        assert!(column(&facts, "text").contains(&&*expected), "{expected}: {facts:#}");
    }
    assert_no_trace(&scratch.store(), &["Wilhelmina", "Amarachi", "zq7canary"]);
    assert_eq!(scratch.json(&["forget", "--expired", "--yes"]), json!({"episodes": 0, "facts": 0}));

    let restored = Scratch::new();
    restored.text(&["restore", scratch.store().join("snapshots/first").to_str().unwrap()]);
    assert_eq!(restored.json(&["facts"])["facts"], facts);
    scratch.text(&["verify"]);
}

#[test]
fn a_relation_stands_for_its_name_beside_a_pseudonym_and_a_correction_drops_the_old_subject() {
    let scratch = Scratch::new();
    scratch.file("store/annals.toml", "[retention]\ndays = 30\npseudonymise = true");
    scratch.text(&["add", "My sister Amarachi lives in Leeds.", "--time=2020-01-01"]);
    scratch.text(&["add", "My sister Amarachi keeps bees.", "--wait"]);
    scratch.text(&["forget", "--expired", "--yes"]);
    assert!(scratch.text(&["alias"]).contains("user's sister stands for Amarachi"));

    let old = scratch.json(&["fact", "say", "user's GP is Dr. Okonkwo", "--about=Dr. Okonkwo"]);
    let new = scratch.json(&["fact", "correct", old["id"].as_str().unwrap(), "user's GP is Dr. Haverfield"]);
    assert_eq!(new["subject"], "user");
}

#[test]
fn a_patients_record_loses_its_births_and_replies_and_keeps_its_medicines() {
    let scratch = Scratch::new();
    scratch.file("store/annals.toml", "[retention]\ndays = 30\npseudonymise = true\nkeep_kinds = ['state', 'event']");
    let turns = [
        ("user", "I was born on 3 June 1979."),
        ("user", "My son was born on 2 May 2019."),
        ("assistant", "What's your date of birth?"),
        ("user", "14/03/1987"),
        ("assistant", "And your customer number?"),
        ("user", "It's 88213"),
        ("user", "I take Humira."),
    ];
    for (role, text) in turns {
        scratch.text(&["add", text, "--role", role, "--session=intake", "--time=2023-02-01"]);
    }
    scratch.text(&["consolidate"]);
    let details = ["1979", "2019", "1987", "88213"];
    assert_eq!(details.map(|it| scratch.text(&["facts", "--history"]).contains(it)), [true; 4]);

    scratch.text(&["forget", "--expired", "--yes"]);
    let facts = scratch.text(&["facts", "--history"]);
    let words = Regex::new("[0-9a-f]{10,}").unwrap().replace_all(&facts, "#");
    assert!(!details.iter().any(|it| words.contains(it)) && words.contains("takes_medication Humira"), "{facts}");
}

#[test]
fn a_snapshot_knows_who_was_introduced() {
    let scratch = Scratch::new();
    scratch.text(&["add", "my girlfriend destiny works at target", "--time=2022-06-20"]);
    scratch.text(&["add", "me and destiny broke up in may", "--time=2023-07-11"]);
    scratch.text(&["consolidate"]);
    scratch.text(&["snapshot", scratch.path("analysis").to_str().unwrap(), "--pseudonymise"]);
    assert!(!traces(&scratch.path("analysis"), "broke up").is_empty());
    assert_no_trace(&scratch.path("analysis"), &["destiny"]);
}

#[test]
fn an_ending_that_no_fact_shows_keeps_no_address() {
    let scratch = Scratch::new();
    scratch.file("store/annals.toml", "[retention]\ndays = 30\npseudonymise = true");
    for text in ["i used to live at 52 brudenell grove", "i don't live in zq7canary house any more"] {
        scratch.text(&["add", text, "--time=2020-01-01"]);
    }
    scratch.text(&["consolidate"]);
    assert!(!scratch.text(&["facts", "--history"]).contains("lives_in zq7canary"));
    scratch.text(&["forget", "--expired", "--yes"]);
    assert_no_trace(&scratch.store(), &["brudenell", "zq7canary"]);
}

#[tokio::test]
async fn a_confirmation_follows_its_fact_and_the_users_own_allergy_still_stands() {
    let scratch = Scratch::new();
    let (memory, _) = open(&scratch, pseudonymising()).await;
    let user = memory.user("mei").unwrap();
    user.add_all([by("Dolores", "I live in Hull.", 2015), by("Mei", "I live in Oslo.", 2016)]).await.unwrap();
    memory.consolidate().await.unwrap();
    user.confirm_fact(fact_id(&user, "Hull").await).await.unwrap();
    memory.forget_expired().await.unwrap();
    let facts = user.facts(FactQuery::default().history()).await.unwrap();
    assert_eq!(Vec::from_iter(facts.iter().map(|it| (&*it.object, it.evidence.len()))), [("Hull", 2), ("Oslo", 1)]);
    assert_no_trace(&scratch.store(), &["Dolores"]);

    scratch.text(&["add", "I'm allergic to shellfish.", "--user=mei", "--speaker=Mei", "--time=2017-01-01"]);
    scratch.text(&[
        "forget",
        "--expired",
        "--yes",
        "--setting=retention.days=30",
        "--setting=retention.pseudonymise=on",
    ]);
    assert!(user.context("Fix the printer").await.unwrap().text.contains("shellfish"));
}

#[tokio::test]
async fn a_subject_that_its_sentence_does_not_name_is_replaced_too() {
    let scratch = Scratch::new();
    let (memory, user) = open(&scratch, options()).await;
    user.add_fact(NewFact::sentence(FactKind::State, "Dr. Okonkwo", "The GP retires in May")).await.unwrap();
    memory.snapshot(scratch.path("analysis"), SnapshotOptions::default().pseudonymise(true)).await.unwrap();
    assert_no_trace(&scratch.path("analysis"), &["Okonkwo"]);
    assert!(!traces(&scratch.path("analysis"), user.pseudonym("Dr. Okonkwo", None).await.unwrap()).is_empty());
}

#[tokio::test]
async fn endings_retractions_aliases_and_pins_hold_under_the_pseudonyms() {
    let scratch = Scratch::new();
    let (memory, user) = open(&scratch, pseudonymising()).await;
    let story = [
        by("Melisande", "I live in NYC.", 2015),
        by("Mellie", "I live in New York.", 2016),
        by("Melisande", "I live in Denver.", 2017),
        by("Melisande", "I like tea.", 2018),
        by("Melisande", "I own a Honda Civic.", 2019),
        by("Melisande", "I sold the Civic.", 2020),
        by("Bartholomew", "I live in Oslo.", 2021),
    ];
    user.add_all(story).await.unwrap();
    let recent = user.add(NewEpisode::new("I live in Bergen.").speaker("Bartholomew")).await.unwrap();
    memory.consolidate().await.unwrap();
    user.add_alias("NYC", "New York").await.unwrap();
    user.add_alias("Mellie", "Melisande").await.unwrap();
    user.retract_fact(fact_id(&user, "Denver").await).await.unwrap();
    user.end_fact(fact_id(&user, "tea").await, Some("2022-01-01".parse().unwrap())).await.unwrap();
    user.pin_fact(fact_id(&user, "New York").await, true).await.unwrap();
    let before = history(&user).await;

    let forgotten = memory.forget_expired().await.unwrap();
    assert_eq!((forgotten.episodes, forgotten.facts, forgotten.pseudonymised), (7, 0, 4));
    assert_eq!(history(&user).await, before);
    let facts = user.facts(FactQuery::default().history()).await.unwrap();
    let of = async |name| user.pseudonym(name, None).await.unwrap();
    let subjects = [of("Melisande").await, of("Melisande").await, of("Melisande").await, of("Bartholomew").await];
    assert_eq!(Vec::from_iter(facts.iter().map(|it| &*it.subject))[..4], subjects);
    assert_eq!((facts[0].pinned, facts[0].evidence.len(), &*facts[4].subject), (Some(true), 2, "Bartholomew"));
    assert_no_trace(&scratch.store(), &["Melisande", "Mellie", "Denver"]);

    user.forget_fact(facts[1].id, Mentions::Keep).await.unwrap();
    user.forget(annals::Selection::Episodes(vec![recent.id])).await.unwrap();
    assert_no_trace(&scratch.store(), &["\"tea\"", "Bartholomew"]);
}

#[tokio::test]
async fn a_sentence_loses_its_people_and_details_in_every_part_and_keeps_the_rest() {
    let scratch = Scratch::new();
    let (memory, user) = diary(&scratch).await;
    let days = [
        ("i had lunch with priya and tomasz in Leeds", "user had lunch with person# and person# in Leeds"),
        ("I met Siobhán O'Connor-Reyes at Starbucks", "user met person# at Starbucks"),
        ("I moved to 14 Martin Luther King Drive", "user moved to address#"),
        ("I gave Dr. Okonkwo my number, +44 7700 900123", "user gave Dr. person# their number, number#"),
        ("I renewed passport 533380006 at the embassy", "user renewed passport number# at the embassy"),
        ("I had dinner at Sarah's place", "user had dinner at person#'s place"),
        ("i left the keys at sarah", "user left the keys at person#"),
        ("I thanked my carer Blessing", "user thanked their carer person#"),
        ("I got Crohn's disease and Ehlers-Danlos syndrome", "user got Crohn's disease and Ehlers-Danlos syndrome"),
        ("Mein Mann Jürgen hat Diabetes", "user: Mein person# hat person#"),
        ("I paid Anouk van der Berg", "user paid person#"),
        ("I lost a wager that Tim still bets on", "user lost a wager that person# still bets on"),
        ("I'm Agnieszka Wiśniewska", "user is person#"),
        ("I'm Sri Lankan", "user is Sri Lankan"),
        ("i rang my landlord kowalczyk twice", "user rang their landlord person# twice"),
        ("Ate Grace lent me 3000 dirhams for the visa fee", "Ate person# lent user 3000 dirhams for the visa fee"),
        ("I paid T R Moyo", "user paid person#"),
        ("I fed the cat of my neighbours the Okafors", "user fed the cat of their neighbours the person#"),
        ("i drove kwame and ama to the airport", "user drove person# and person# to the airport"),
        ("I rented 7 Long Walk", "user rented address#"),
        ("i swept long walk", "user swept address#"),
        ("I showed 王伟 the Toyota", "user showed person# the Toyota"),
    ];
    user.add_all(days.iter().zip(2000..).map(|((text, _), year)| said(text, year))).await.unwrap();
    memory.forget_expired().await.unwrap();
    assert_eq!(sentences(&user).await, days.map(|(_, kept)| kept));
    assert_no_trace(
        &scratch.store(),
        &["Priya", "Siobhán", "Reyes", "Luther", "Okonkwo", "900123", "533380006", "王伟"],
    );
}

#[tokio::test]
async fn no_hash_is_left_against_which_a_name_could_be_guessed() {
    let scratch = Scratch::new();
    let (memory, user) = diary(&scratch).await;
    for year in [2019, 2020] {
        user.add(said("I visited Priya in Leeds.", year)).await.unwrap();
        user.add(by("Priya", "I live in Leeds.", year)).await.unwrap();
    }
    memory.consolidate().await.unwrap();
    let facts = user.facts(FactQuery::default()).await.unwrap();
    user.pin_fact(facts[0].id, true).await.unwrap();
    let mut hashes = Vec::from_iter(facts.iter().map(|fact| fact.id.to_string()));
    for fact in &facts {
        let assertion = fact.assertion(annals_schemas::Stance::Holds, fact.valid_from);
        hashes
            .extend(fact.evidence.iter().map(|it| annals_facts::timeline::claim_key(it.episode.unwrap(), &assertion)));
    }
    assert!(hashes.iter().any(|hash| !traces(&scratch.store(), hash).is_empty()));

    memory.forget_expired().await.unwrap();
    assert_eq!(user.facts(FactQuery::default()).await.unwrap().len(), facts.len());
    assert_no_trace(&scratch.store(), &Vec::from_iter(hashes.iter().map(String::as_str)));
}

#[tokio::test]
async fn pseudonyms_are_stable_until_the_key_is_destroyed_and_reach_what_was_kept_before() {
    let scratch = Scratch::new();
    let (plain, user) = open(&scratch, options().set("retention.days", 30).set("retention.keep_facts", true)).await;
    user.add_all([by("Melisande", "I live in Oslo.", 2015), by("Melisande", "I live in Hull.", 2016)]).await.unwrap();
    plain.forget_expired().await.unwrap();
    assert!(!traces(&scratch.store(), "Melisande").is_empty());

    let (memory, user) = open(&scratch, pseudonymising()).await;
    assert_eq!(memory.forget_expired().await.unwrap().pseudonymised, 2);
    assert_no_trace(&scratch.store(), &["Melisande"]);
    user.add(by("Melisande", "I live in York.", 2017)).await.unwrap();
    memory.forget_expired().await.unwrap();
    assert_eq!(history(&user).await, ["Oslo 2015..2016", "Hull 2016..2017", "York 2017.."]);

    let key = fs::read_to_string(scratch.store().join("pseudonyms.key")).unwrap();
    memory.destroy_pseudonym_key().await.unwrap();
    assert_no_trace(&scratch.store(), &[key.trim()]);
    assert!(user.pseudonym("Melisande", None).await.unwrap_err().to_string().contains("is not there"));
    user.add(by("Melisande", "I live in Bath.", 2018)).await.unwrap();
    assert_eq!(memory.forget_expired().await.unwrap().postponed, 1, "the key may only have been left behind");
    memory.create_pseudonym_key().await.unwrap();
    memory.forget_expired().await.unwrap();
    assert_eq!(history(&user).await[2..], ["York 2017..", "Bath 2018.."], "she is now someone else");
}

#[tokio::test]
async fn without_its_key_an_episode_waits_and_then_goes_with_its_facts() {
    let scratch = Scratch::new();
    let options = || pseudonymising().set("pseudonyms.key_file", "vault/key");
    let (memory, user) = open(&scratch, options()).await;
    user.add(by("Melisande", "I live in Oslo.", 2015)).await.unwrap();
    let (preview, forgotten) = (memory.preview_forget_expired().await.unwrap(), memory.forget_expired().await.unwrap());
    assert_eq!((forgotten.episodes, forgotten.postponed, preview), (0, 1, forgotten));

    let (later, _) = open(&scratch, options().clock(|| "2999-01-01".parse().unwrap())).await;
    let forgotten = later.forget_expired().await.unwrap();
    assert_eq!((forgotten.episodes, forgotten.facts), (1, 1));
    assert_no_trace(&scratch.store(), &["Melisande"]);
}

#[test]
fn a_key_is_read_as_people_save_it_and_is_never_replaced_or_taken_for_another_file() {
    let scratch = Scratch::new();
    let file = scratch.json(&["pseudonyms", "new-key"])["key_file"].as_str().unwrap().to_owned();
    let (key, pseudonym) = (fs::read_to_string(&file).unwrap(), scratch.text(&["pseudonyms", "of", "Teo"]));
    assert!(scratch.failure(1, &["pseudonyms", "new-key"]).contains("already there"));
    assert!(scratch.failure(1, &["pseudonyms", "destroy-key"]).contains("--yes"));
    fs::write(&file, format!("\u{feff}\r\n {}\r\n", key.trim().to_uppercase())).unwrap();
    assert_eq!(scratch.text(&["pseudonyms", "of", "Teo"]), pseudonym);

    fs::write(&file, &key[..40]).unwrap();
    let refusal = scratch.failure(1, &["pseudonyms", "destroy-key", "--yes"]);
    assert!(refusal.contains("64 hexadecimal digits") && !refusal.contains(&key[..8]), "{refusal}");
}

#[tokio::test]
async fn a_pseudonymised_snapshot_has_only_facts_and_leaves_the_store_as_it_was() {
    let scratch = Scratch::new();
    let (memory, _) = open(&scratch, options()).await;
    let user = memory.user("mel@example.org").unwrap();
    user.add_all([by("Melisande", "I live in Oslo.", 2015), by("Melisande", "I live in Hull.", 2016)]).await.unwrap();
    memory.consolidate().await.unwrap();
    user.add_fact(NewFact::new("Bartholomew", "username", "zq7canary").wing("divorce")).await.unwrap();
    let before = user.facts(FactQuery::default().history()).await.unwrap();

    let (folder, options) = (scratch.store().join("analysis/first"), SnapshotOptions::default().pseudonymise(true));
    let manifest = memory.snapshot(&folder, options.user(user.id().clone())).await.unwrap();
    assert_eq!(Vec::from_iter(manifest.tables.iter().map(|(name, it)| (&**name, it.rows))), [("facts", 3)]);
    let (id, episode) = (before[0].id.to_string(), before[0].evidence[0].episode.unwrap().to_string());
    assert_no_trace(
        &folder,
        &["Melisande", "Bartholomew", "zq7canary", "example.org", "divorce", "I live", &id, &episode],
    );
    for (value, kind) in
        [("Melisande", None), ("Divorce", Some(PseudonymKind::Wing)), ("mel@example.org", Some(PseudonymKind::User))]
    {
        assert!(!traces(&folder, user.pseudonym(value, kind).await.unwrap()).is_empty(), "{value}");
    }
    assert!(!traces(&folder, "lives in Oslo").is_empty());
    assert_eq!(user.facts(FactQuery::default().history()).await.unwrap(), before);

    let name = folder.to_str().unwrap();
    assert!(Scratch::new().failure(1, &["restore", name]).contains("is pseudonymised"));
    assert!(
        scratch
            .failure(1, &["snapshot", scratch.path("next").to_str().unwrap(), "--base", name])
            .contains("is pseudonymised")
    );
    user.forget_fact(before[0].id, Mentions::Forget).await.unwrap();
    assert!(!folder.join("facts.parquet").exists(), "within the store, it must not keep what is forgotten");
}
