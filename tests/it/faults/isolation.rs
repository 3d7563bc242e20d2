//! Whatever other users do, under the same keys, sessions and words, a user sees what they would see alone.

use annals::{FactQuery, Mode, NewEpisode, NewFact, Query, Selection, Time, UserMemory};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{Scratch, runtime, without_models};

/// Names that would meet if they were folded, trimmed, or run together with a key.
const USERS: [&str; 4] = ["ana", "Ana", "ana ", "anak"];

#[derive(Debug, Clone)]
enum Act {
    Add { key: String, session: String, text: String },
    State(String),
    Alias(String, String),
    Forget(String),
}

fn acts() -> impl Strategy<Value = Vec<(usize, Act)>> {
    let (word, session) = ("(tea|train|Oslo|Lyon)", "[st]");
    let act = prop_oneof![
        8 => ("k?[ab]", session, "(tea |train |Oslo |Lyon ){1,4}")
            .prop_map(|(key, session, text)| Act::Add { key, session, text }),
        3 => word.prop_map(Act::State),
        1 => (word, word).prop_map(|(name, entity)| Act::Alias(name, entity)),
        1 => session.prop_map(Act::Forget),
    ];
    prop::collection::vec((prop_oneof![Just(0), 1..USERS.len()], act), 4..24)
}

/// What the first user is answered, after each of their acts and at the end. Episodes' ids are random, and left out.
async fn answers(acts: impl Iterator<Item = &(usize, Act)>) -> Vec<String> {
    let (scratch, now) = (Scratch::new(), "2024-05-01".parse::<Time>().unwrap());
    let memory = without_models().clock(move || now).open(scratch.store()).await.unwrap();
    let mut answers = Vec::new();
    for (user, act) in acts {
        let answer = perform(&memory.user(USERS[*user]).unwrap(), act.clone()).await;
        answers.extend((*user == 0).then_some(answer));
    }
    let user = memory.user(USERS[0]).unwrap();
    for mode in [Mode::Keyword, Mode::Hybrid] {
        let hits = user.search(Query::new("tea on the train to Oslo").mode(mode)).await.unwrap().hits;
        answers.extend(hits.iter().map(|hit| format!("{} {} {}", hit.episode.key, hit.episode.text, hit.score)));
    }
    answers.push(format!("{:?}", user.facts(FactQuery::default().history()).await.unwrap()));
    answers.push(format!("{:?} {:?}", user.aliases().await.unwrap(), user.wings().await.unwrap()));
    answers
}

async fn perform(user: &UserMemory, act: Act) -> String {
    match act {
        Act::Add { key, session, text } => {
            let added = user.add(NewEpisode::new(text).key(key).wing(&session).session(session)).await;
            format!("{:?}", added.map(|added| (added.duplicate, added.updated)))
        }
        Act::State(city) => format!("{:?}", user.add_fact(NewFact::new("I", "lives_in", city)).await),
        Act::Alias(name, entity) => format!("{:?}", user.add_alias(name, entity).await),
        Act::Forget(session) => format!("{:?}", user.forget(Selection::Session(session)).await),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: ProptestConfig::default().cases / 8,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_user_cannot_tell_that_there_are_others(acts in acts()) {
        let runtime = runtime();
        let alone = runtime.block_on(answers(acts.iter().filter(|(user, _)| *user == 0)));
        prop_assert_eq!(runtime.block_on(answers(acts.iter())), alone);
    }
}
