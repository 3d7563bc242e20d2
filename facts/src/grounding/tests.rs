use annals_schemas::{FactKind, NewEpisode, UserId};

use super::*;

fn checked(episode: impl Into<NewEpisode>, proposal: Proposal) -> Checked {
    let (episode, _) = episode.into().complete(UserId::default(), "2025-03-10".parse().unwrap()).unwrap();
    check(&Message::new(episode), vec![proposal], &Vocabulary::new(&BTreeMap::new()))
}

fn kept(episode: impl Into<NewEpisode>, subject: &str, predicate: &str, object: &str) -> Assertion {
    let episode = episode.into();
    let proposal = Proposal::new(subject, predicate, object, &episode.text);
    checked(episode, proposal).assertions.remove(0)
}

#[test]
fn what_the_source_does_not_bear_out_is_refused_and_counted() {
    let text = "I started in Ghent. Do I live in Lille?";
    for (subject, object, quote, check) in [
        ("I", "Paris", "I live in Paris", "quote_not_in_source"),
        ("I", "Ghent", "", "quote_not_in_source"),
        ("I", "Paris", "I started in Ghent", "object_not_in_quote"),
        ("I", "art", "I started in Ghent", "object_not_in_quote"),
        ("I", "Lille", "I live in Lille", "not_asserted"),
        ("Maya", "Ghent", "I started in Ghent", "subject_not_in_source"),
        ("I", "I", "I started in Ghent", "malformed"),
    ] {
        let checked = checked(text, Proposal::new(subject, "lives_in", object, quote));
        assert_eq!((checked.assertions, checked.rejected), (vec![], BTreeMap::from([(check.to_owned(), 1)])));
    }
}

#[test]
fn the_words_kept_are_the_sources_own() {
    let proposal = Proposal::new("i", "Lives In", "são paulo", "i'm in são paulo.");
    let fact = checked("Well, I’m in São  Paulo!", proposal).assertions.remove(0);
    assert_eq!([fact.subject, fact.predicate, fact.object], ["user", "lives_in", "São Paulo"]);
    assert_eq!(fact.quote.unwrap(), "I’m in São  Paulo");
}

#[test]
fn subjects_are_the_speaker_their_project_or_someone_named() {
    let said = |text| NewEpisode::new(text).speaker("Ana").wing("shop");
    let owner = |fact: Assertion| (fact.subject, fact.wing);
    assert_eq!(owner(kept(said("We live in Ghent"), "we", "lives_in", "Ghent")), ("Ana".into(), None));
    assert_eq!(owner(kept(said("We use Axum"), "we", "uses", "Axum")), ("shop".into(), Some("shop".into())));
    assert_eq!(kept(said("My aunt likes jazz"), "my aunt", "likes", "jazz").subject, "Ana's aunt");
}

#[test]
fn only_the_vocabulary_lets_one_value_replace_another() {
    assert!(kept("I work at Acme", "I", "works_at", "Acme").exclusive);
    assert!(!kept("I also work at Hooli", "I", "works_at", "Hooli").exclusive);
    assert!(!kept("I run Acme's GitHub", "I", "runs", "Acme's GitHub").exclusive);
    assert!(!kept("I use Slack for work", "I", "uses", "Slack").exclusive);
    let fact = kept("We use Axum as the web framework and SQLite as the database", "we", "uses", "SQLite");
    assert_eq!((fact.qualifier.as_deref(), fact.exclusive), (Some("database"), true));
}

#[test]
fn a_recent_change_also_stands_when_it_is_told() {
    let dates = |text| {
        let assertions = checked(text, Proposal::new("I", "lives_in", "Ghent", text)).assertions;
        assertions.iter().map(|assertion| assertion.time.date().to_string()).collect::<Vec<_>>()
    };
    assert_eq!(dates("I moved to Ghent two months ago"), ["2025-01-10", "2025-03-10"]);
    assert_eq!(dates("I moved to Ghent in 2011"), ["2011-01-01"]);
}

/// The texts, and then the refusals, that come of keeping every claim of a message, beside these attributes.
fn sentences(text: &str, attributes: Vec<Proposal>) -> Vec<String> {
    let message =
        Message::new(NewEpisode::new(text).complete(UserId::default(), "2025-03-10".parse().unwrap()).unwrap().0);
    let proposals =
        message.claims().map(|claim| Proposal::sentence(FactKind::State, claim)).chain(attributes).collect();
    let Checked { assertions, rejected, .. } = check(&message, proposals, &Vocabulary::new(&BTreeMap::new()));
    assertions.iter().map(Assertion::sentence).chain(rejected.into_keys()).collect()
}

#[test]
fn one_claim_makes_one_fact() {
    let home = |text| sentences(text, vec![Proposal::new("I", "lives_in", "Ghent", text)]);
    assert_eq!(home("I live in Ghent"), ["user lives in Ghent"]);
    assert_eq!(home("I live in Ghent with two cats"), ["user lives in Ghent", "user lives in Ghent with two cats"]);
    assert_eq!(
        sentences("We chose Axum because it has no macros", vec![]),
        ["user chose Axum because it has no macros"]
    );
}

#[test]
fn a_date_belongs_to_its_own_verb() {
    let text = "I moved to Ghent in 2019 and joined Hooli in 2021";
    let dates = [("lives_in", "Ghent"), ("works_at", "Hooli")].map(|(slot, value)| kept(text, "I", slot, value).time);
    assert_eq!(dates.map(|time| time.civil().year()), [2019, 2021]);
    assert_eq!(kept("I live in Berlin in a house built in 1920", "I", "lives_in", "Berlin").time.civil().year(), 2025);
}

#[test]
fn a_models_own_wording_has_only_words_that_were_said() {
    let episode = |text| NewEpisode::new(text).complete(UserId::default(), "2025-03-10".parse().unwrap()).unwrap().0;
    let message = Message::after(vec![episode("Both the van and the boat need work")], episode("It has no brakes"));
    let outcome = |text| {
        let proposal = Proposal::sentence(FactKind::State, "It has no brakes").text(text);
        let Checked { assertions, rejected, .. } = check(&message, vec![proposal], &Vocabulary::new(&BTreeMap::new()));
        assertions
            .into_iter()
            .map(|it| format!("{} {}", it.sentence(), it.draws_on.len()))
            .chain(rejected.into_keys())
            .collect::<String>()
    };
    assert_eq!(outcome("The van has no brakes."), "The van has no brakes 1");
    assert_eq!([outcome("The lorry has no brakes"), outcome("The van has brakes")], ["text_not_in_source"; 2]);
}

#[test]
fn what_is_passed_over_is_named() {
    let text = "I keep bees. Do you? If I could, I'd fly. It broke.\n> quoted";
    let outcomes = checked(text, Proposal::sentence(FactKind::State, "I keep bees")).outcomes;
    let reasons: Vec<_> = outcomes.iter().map(|it| it.passed_over.unwrap_or("kept")).collect();
    assert_eq!(reasons, ["kept", "question", "hypothetical", "unclear", "other_voice"]);
}
