use annals_schemas::{FactKind, NewEpisode, Role, UserId};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::Message;

/// The last of these turns, on a Tuesday. One that begins with `A: ` is the assistant's.
fn message(turns: &[&str]) -> Message {
    let episode = |text: &&str| {
        let new =
            text.strip_prefix("A: ").map_or(NewEpisode::new(*text), |it| NewEpisode::new(it).role(Role::Assistant));
        new.complete(UserId::default(), "2026-03-10T12:00:00Z".parse().unwrap()).unwrap().0
    };
    let mut latest_first: Vec<_> = turns.iter().rev().map(episode).collect();
    let last = latest_first.remove(0);
    Message::after(latest_first, last)
}

/// The last claim as a sentence, with what it leans on.
fn told(kind: FactKind, turns: &[&str]) -> Option<String> {
    let message = message(turns);
    let last =
        message.candidates.iter().rfind(|it| it.clause.is_a_claim() && it.clause.joint != Joint::Introduction)?;
    let group = match last.footing {
        Footing::Alone => vec![last],
        Footing::LeansOn(index) => vec![&message.candidates[index], last],
        Footing::Unclear => return None,
    };
    Some(Sentence::of(&group, kind, message.episode()).text)
}

fn check(kind: FactKind, cases: &[(&[&str], &str)]) {
    for (turns, text) in cases {
        assert_eq!(told(kind, turns).as_deref(), Some(*text), "{turns:?}");
    }
}

#[test]
fn the_speaker_is_named_and_verbs_agree() {
    check(
        FactKind::State,
        &[
            (&["I've tried four Korean restaurants"], "user has tried four Korean restaurants"),
            (&["i dont really study on my days off"], "user doesn't really study on their days off"),
            (&["I hum when I'm nervous"], "user hums when they're nervous"),
            (&["My sister and I share a flat"], "user's sister and user share a flat"),
            (&["I reread \"Me Before You\" in the US"], "user reread \"Me Before You\" in the US"),
        ],
    );
}

#[test]
fn dates_are_spelled_out_in_the_direction_of_the_kind() {
    check(
        FactKind::Event,
        &[
            (&["I ran the Leeds marathon on Sunday"], "user ran the Leeds marathon on 2026-03-08"),
            (&["I got married on 5 May 96"], "user got married on 5 May 96"),
            (&["I saw Hamlet in June"], "user saw Hamlet in June 2025"),
            (&["I fixed the fence three weeks ago"], "user fixed the fence around 2026-02-17"),
            (&["I read Dune in two weeks"], "user read Dune in two weeks"),
        ],
    );
    check(
        FactKind::Plan,
        &[
            (&["My wife Jo and I are off to Rome in June"], "user's wife Jo and user are off to Rome in June 2026"),
            (&["I'm seeing the dentist tomorrow"], "user is seeing the dentist on 2026-03-11"),
        ],
    );
    check(FactKind::State, &[(&["My birthday is in June"], "user's birthday is in June")]);
}

#[test]
fn a_short_reply_takes_its_question() {
    check(
        FactKind::State,
        &[
            (&["A: Do you prefer window or aisle?", "Aisle, always"], "user prefers Aisle, always"),
            (&["A: Sorry about that. What's your order number?", "ORD-55213"], "user's order number is ORD-55213"),
            (&["A: Do you have any pets?", "nope"], "user does not have any pets"),
            (&["A: Are you still on the Pro plan?", "Yes"], "user is still on the Pro plan"),
            (
                &["A: How many seats should I quote for?", "about 40"],
                "Asked “How many seats should I quote for?”, user said: about 40",
            ),
        ],
    );
    let reply = message(&["A: Window or aisle?", "Aisle"]);
    assert_eq!(reply.candidates[0].draws_on, [reply.before()[0].id]);
}

#[test]
fn a_pronoun_is_replaced_only_if_it_is_plain() {
    check(
        FactKind::State,
        &[
            (&["My sister Amara is visiting. She's vegan."], "Amara is vegan"),
            (&["my sister amara is visiting. she's vegan."], "amara is vegan"),
            (&["My sister is visiting", "A: How nice!", "She keeps bees"], "user's sister keeps bees"),
            (&["A: How is your new job?", "It's stressful"], "user's new job is stressful"),
            (&["I bought a kayak. It weighs 20 kilos."], "user bought a kayak; it weighs 20 kilos"),
            (&["My mum met my aunt. She keeps bees."], "user's mum met user's aunt; she keeps bees"),
        ],
    );
    assert_eq!(told(FactKind::State, &["She keeps bees"]), None);
}

#[test]
fn another_language_is_kept_as_it_is() {
    check(FactKind::State, &[(&["Tengo dos gatos y vivo en Sevilla."], "user: Tengo dos gatos y vivo en Sevilla")]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 500, ..ProptestConfig::default() })]

    #[test]
    fn any_turns_make_a_sentence(turns in ["(A: )?((I|my|your|do you|what is|sister|she|it|that|'s|İ|Zoë|which|is|took|really|yes|or|since|May|ago|two days|today) |[,.?\"]){1,14}x"; 3]) {
        let message = message(&turns.each_ref().map(String::as_str));
        for candidate in &message.candidates {
            let sentence = Sentence::of(&[candidate], FactKind::Event, message.episode());
            prop_assert!(!sentence.text.is_empty() && message.episode().text.get(candidate.quote.clone()).is_some());
        }
    }
}
