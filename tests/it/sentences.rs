//! Facts in people's own words: how they end, are corrected and are erased, whatever extractor chose them.

use annals::{
    Correction, ExtractError, Extractor, Fact, FactKind, FactQuery, Memory, Mentions, Message, NewEpisode, NewFact,
    Options, Pair, Proposal, Role, Selection, SnapshotOptions, UserMemory, Verdict,
};
use async_trait::async_trait;

use crate::support::{Scratch, files_under, options, without_models};

/// Keeps every claim as a fact of one kind, and with `slots` also takes "live in PLACE" for a home.
///
/// A pair is the same if it ends alike, and otherwise replaced if it begins alike.
#[derive(Clone, Copy)]
struct Keeper {
    name: &'static str,
    kind: Option<FactKind>,
    slots: bool,
}

const STATES: Keeper = Keeper { name: "keeper", kind: Some(FactKind::State), slots: false };
const BOTH: Keeper = Keeper { slots: true, ..STATES };

#[async_trait]
impl Extractor for Keeper {
    fn name(&self) -> String {
        self.name.into()
    }

    async fn extract(&self, message: &Message) -> Result<Vec<Proposal>, ExtractError> {
        let home = |clause: &str| {
            let place = clause.split_once("live in ").filter(|_| self.slots)?.1.split(' ').next()?;
            Some(Proposal::new("I", "lives_in", place, clause))
        };
        let sentences = message.claims().filter_map(|claim| Some(Proposal::sentence(self.kind?, claim)));
        Ok(sentences.chain(message.clauses().filter_map(home)).collect())
    }

    async fn compare(&self, pairs: &[Pair]) -> Result<Vec<Verdict>, ExtractError> {
        let verdict = |pair: &Pair| match pair.texts.each_ref().map(|text| Vec::from_iter(text.split(' '))) {
            [earlier, later] if earlier.iter().rev().take(2).eq(later.iter().rev().take(2)) => Verdict::Same,
            [earlier, later] if earlier[..2] == later[..2] && earlier.last() == later.last() => Verdict::Replaces,
            _ => Verdict::Both,
        };
        Ok(pairs.iter().map(verdict).collect())
    }
}

async fn open(scratch: &Scratch, options: Options, keeper: Keeper) -> (Memory, UserMemory) {
    let memory = options.extractor(keeper).open(scratch.store()).await.unwrap();
    let user = memory.user("default").unwrap();
    (memory, user)
}

/// A store that has read these turns, said on the first of successive months, each in a session named by its month.
async fn told(scratch: &Scratch, keeper: Keeper, texts: &[&str]) -> UserMemory {
    let user = open(scratch, without_models(), keeper).await.1;
    user.add_all((1..).zip(texts).map(|(month, text)| said(text, month))).await.unwrap();
    user.consolidate().await.unwrap();
    user
}

fn said(text: &str, month: u8) -> NewEpisode {
    NewEpisode::new(text).session(month.to_string()).time(format!("2024-{month:02}-01").parse().unwrap())
}

async fn texts(user: &UserMemory, query: FactQuery) -> Vec<String> {
    user.facts(query).await.unwrap().into_iter().map(|fact| fact.text).collect()
}

async fn current(user: &UserMemory) -> Vec<String> {
    texts(user, FactQuery::default()).await
}

async fn with(user: &UserMemory, words: &str) -> Fact {
    let facts = user.facts(FactQuery::default().history()).await.unwrap();
    facts.into_iter().find(|fact| fact.text.ends_with(words)).unwrap()
}

fn is_on_disk(scratch: &Scratch, words: &str) -> bool {
    let has = |file| memchr::memmem::find(&std::fs::read(file).unwrap(), words.as_bytes()).is_some();
    files_under(&scratch.store()).into_iter().any(has)
}

const COUNTS: [&str; 3] = ["I keep 3 hives", "I keep 4 hives", "I keep 6 hives"];

#[tokio::test]
async fn a_later_claim_replaces_an_earlier_in_whatever_order_they_arrive() {
    for order in [[0, 1, 2], [2, 1, 0], [2, 0, 1], [1, 2, 0]] {
        let scratch = Scratch::new();
        let user = open(&scratch, without_models(), STATES).await.1;
        for index in order {
            user.add(said(COUNTS[usize::from(index)], index + 1)).await.unwrap();
            user.consolidate().await.unwrap();
        }
        assert_eq!(current(&user).await, ["user keeps 6 hives"], "{order:?}");
        assert_eq!(
            texts(&user, FactQuery::default().as_of("2024-02-15".parse().unwrap())).await,
            ["user keeps 4 hives"]
        );
        let first = user.why(with(&user, "3 hives").await.id).await.unwrap();
        assert_eq!(first.replaced_by.unwrap().text, "user keeps 4 hives");

        user.forget(Selection::Session("2".into())).await.unwrap();
        assert_eq!(current(&user).await, ["user keeps 6 hives"], "{order:?}");
        user.forget(Selection::Session("3".into())).await.unwrap();
        assert_eq!(current(&user).await, ["user keeps 3 hives"], "{order:?}");
    }
}

#[tokio::test]
async fn an_event_never_ends_and_a_plan_lapses() {
    let (events, plans) = (Scratch::new(), Scratch::new());
    let user =
        told(&events, Keeper { kind: Some(FactKind::Event), ..STATES }, &["I paid 20 euros", "I paid 200 euros"]).await;
    assert_eq!(current(&user).await.len(), 2);

    let user = told(&plans, Keeper { kind: Some(FactKind::Plan), ..STATES }, &["I'm flying to Rome in June"]).await;
    let plan = with(&user, "Rome in June 2024").await;
    assert_eq!((plan.valid_to.unwrap().date().to_string(), plan.ended_by), ("2024-07-01".into(), None));
}

#[tokio::test]
async fn repeats_are_one_fact_and_a_correction_is_of_them_all() {
    let scratch = Scratch::new();
    let user = told(&scratch, STATES, &["I row on Sundays", "I go rowing on Sundays"]).await;
    let fact = with(&user, "Sundays").await;
    assert_eq!((&*fact.text, fact.evidence.len()), ("user goes rowing on Sundays", 2));
    user.retract_fact(fact.id).await.unwrap();
    user.forget(Selection::Session("2".into())).await.unwrap();
    user.reconsolidate().await.unwrap();
    assert_eq!(current(&user).await, [""; 0]);
}

#[tokio::test]
async fn a_sentence_ends_with_the_attribute_that_it_restates() {
    let scratch = Scratch::new();
    let user = told(&scratch, BOTH, &["I live in Ghent above a bakery", "I live in Lille"]).await;
    assert_eq!(current(&user).await, ["user lives in Lille"]);
    user.retract_fact(with(&user, "in Lille").await.id).await.unwrap();
    assert_eq!(current(&user).await.len(), 2);
    user.retract_fact(with(&user, "in Ghent").await.id).await.unwrap();
    assert_eq!(current(&user).await, [""; 0]);
}

#[tokio::test]
async fn correcting_a_sentence_reaches_its_attribute_unless_that_is_still_true() {
    for (text, expected) in [("user lives in Ghent above a bank", 2), ("user lives in Lille above a bakery", 1)] {
        let scratch = Scratch::new();
        let user = told(&scratch, BOTH, &["I live in Ghent above a bakery"]).await;
        user.correct_fact(with(&user, "bakery").await.id, Correction::new(text)).await.unwrap();
        assert_eq!(current(&user).await.len(), expected, "{text}");
    }
}

#[tokio::test]
async fn a_corrected_or_forgotten_clause_does_not_return_under_another_kind() {
    let attributes = Keeper { kind: None, ..BOTH };
    for (first, second) in
        [(attributes, STATES), (STATES, attributes), (BOTH, Keeper { kind: Some(FactKind::Event), ..STATES })]
    {
        for action in ["end", "retract", "forget"] {
            let scratch = Scratch::new();
            let user = told(&scratch, first, &["I live in Ghent. I keep bees."]).await;
            let id = with(&user, "Ghent").await.id;
            match action {
                "end" => drop(user.end_fact(id, None).await.unwrap()),
                "retract" => drop(user.retract_fact(id).await.unwrap()),
                _ => drop(user.forget_fact(id, Mentions::Keep).await.unwrap()),
            }
            let user = open(&scratch, without_models(), second).await.1;
            user.reconsolidate().await.unwrap();
            assert_eq!(current(&user).await, Vec::from_iter(second.kind.map(|_| "user keeps bees")), "{action}");
        }
    }
}

#[tokio::test]
async fn a_correction_is_one_commit_and_overrules_all_that_was_said() {
    let scratch = Scratch::new();
    let user =
        told(&scratch, BOTH, &["I live in Chicago", "I keep 3 hives", "I live in Chicago", "I keep 4 hives"]).await;
    let (chicago, between) = (with(&user, "Chicago").await.id, "2024-02-01".parse().unwrap());
    assert!(user.correct_fact(chicago, Correction::new("\n").time(between)).await.is_err());
    assert!(with(&user, "Chicago").await.valid_to.is_none());
    let denver = user.correct_fact(chicago, Correction::new("Denver").time(between)).await.unwrap();
    assert_eq!(user.why(chicago).await.unwrap().replaced_by, Some(denver));

    let four = with(&user, "4 hives").await;
    let five = user.correct_fact(four.id, Correction::new("user keeps 5 hives").never_true()).await.unwrap();
    assert_eq!((five.valid_from, five.kind), (four.valid_from, FactKind::State));
    user.reconsolidate().await.unwrap();
    assert_eq!(current(&user).await, ["user lives in Denver", "user keeps 5 hives"]);
}

#[tokio::test]
async fn never_true_stays_never_true() {
    let scratch = Scratch::new();
    let user = told(&scratch, BOTH, &["I live in Chicago", "I keep bees", "I live in Chicago"]).await;
    user.retract_fact(with(&user, "Chicago").await.id).await.unwrap();
    user.add_fact(NewFact::new("I", "lives_in", "Denver").time("2024-02-15".parse().unwrap())).await.unwrap();
    assert_eq!(texts(&user, FactQuery::default().history().kind(FactKind::Attribute)).await, ["user lives in Denver"]);
}

#[tokio::test]
async fn a_fact_that_draws_on_two_turns_goes_with_either() {
    let scratch = Scratch::new();
    let user = open(&scratch, without_models(), STATES).await.1;
    let question = said("Do you have a hovercraft?", 1).role(Role::Assistant);
    let added = user.add_all([question, said("Yes", 1)]).await.unwrap();
    user.consolidate().await.unwrap();
    assert_eq!(user.why(with(&user, "user has a hovercraft").await.id).await.unwrap().episodes.len(), 2);

    assert_eq!(user.forget(Selection::Episodes(vec![added[0].id])).await.unwrap().facts, 1);
    assert!(!is_on_disk(&scratch, "hovercraft"));
}

#[tokio::test]
async fn an_introduction_makes_two_names_one_and_the_graph_follows_what_is_named() {
    let scratch = Scratch::new();
    let said = ["My sister keeps bees", "I rang my sister Amara", "Amara met Teo in Vigo"];
    let user = told(&scratch, STATES, &said).await;
    assert_eq!(with(&user, "bees").await.subject, "Amara");
    assert_eq!(texts(&user, FactQuery::default().about("Vigo")).await, ["Amara met Teo in Vigo"]);
    assert_eq!(user.path("me", "Vigo", FactQuery::default()).await.unwrap().unwrap().len(), 2);
    user.remove_alias("user's sister").await.unwrap();
    assert_eq!(with(&user, "bees").await.subject, "user's sister");
}

#[tokio::test]
async fn only_attributes_outlive_their_episodes_unless_a_kind_is_asked_for() {
    for (kinds, expected) in [
        ("[]", &["user lives in Ghent"][..]),
        ("[\"state\"]", &["user lives in Ghent", "user lives in Ghent above a bakery"]),
    ] {
        let scratch = Scratch::new();
        let options = without_models().set("retention.days", 30).set("retention.keep_facts", true);
        let (memory, user) = open(&scratch, options.set("retention.keep_kinds", kinds), BOTH).await;
        user.add(said("I live in Ghent above a bakery", 1)).await.unwrap();
        memory.forget_expired().await.unwrap();
        assert_eq!(current(&user).await, expected);
        assert_eq!(is_on_disk(&scratch, "bakery"), expected.len() > 1);
    }
}

#[tokio::test]
async fn a_snapshot_restores_every_kind_and_ending_without_a_model() {
    let (scratch, restored) = (Scratch::new(), Scratch::new());
    let (memory, user) = open(&scratch, without_models(), STATES).await;
    user.add_all((1..).zip(COUNTS).map(|(month, text)| said(text, month))).await.unwrap();
    user.consolidate().await.unwrap();
    user.add_fact(NewFact::sentence(FactKind::Instruction, "me", "Answer without emojis")).await.unwrap();
    memory.snapshot(scratch.path("snapshot"), SnapshotOptions::default()).await.unwrap();
    restored.text(&["restore", scratch.path("snapshot").to_str().unwrap()]);
    assert_eq!(restored.json(&["facts", "--history"]), scratch.json(&["facts", "--history"]));
    assert_eq!(
        restored.json(&["facts", "--kind", "instruction", "--kind=plan"])["facts"][0]["text"],
        "Answer without emojis"
    );
}

#[tokio::test]
async fn only_what_the_first_local_extractor_read_is_read_again_and_ids_are_kept() {
    for (name, backlog) in [("local:google/flan-t5-base", 2), ("ollama:qwen3:8b", 0)] {
        let scratch = Scratch::new();
        let texts = ["I live in Ghent. I have tried four Korean restaurants so far.", "I live in Lille"];
        let user = told(&scratch, Keeper { name, kind: None, slots: true }, &texts).await;
        let ghent = with(&user, "Ghent").await.id;
        user.retract_fact(with(&user, "Lille").await.id).await.unwrap();

        let memory = options().open(scratch.store()).await.unwrap();
        assert_eq!(memory.status().await.unwrap().consolidation.backlog, backlog);
        assert_eq!(memory.consolidate().await.unwrap().episodes, backlog as u64);
        assert_eq!(memory.status().await.unwrap().consolidation.backlog, 0);
        let facts = user.facts(FactQuery::default().history()).await.unwrap();
        assert_eq!((facts[0].id, facts.len()), (ghent, 1 + backlog / 2), "{facts:?}");
    }
}
