use annals_facts::timeline::{Difference, to_dot};
use annals_schemas::{
    Alias, Assertion, EpisodeId, ErasedKeys, Event, Extraction, Fact, FactId, Origin, Stance, Statement, Tombstone,
    Withdrawal,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::leads::Lead;
use super::*;
use crate::digest::Digest;
use crate::projection::Projection;

/// The day on which the tests' events are recorded, unless they say otherwise.
const TODAY: i64 = 100;

fn day(number: i64) -> Time {
    Time::from_unix_micros(number * 86_400_000_000, 0).unwrap()
}

/// Reads `subject predicate/qualifier object`, where `=` in front is an exclusive value, `+` a further one, `-` an
/// ending and `!` a retraction.
fn assertion(line: &str, time: Time) -> Assertion {
    let (sign, claim) = line.split_at(1);
    let [subject, slot, object] = claim.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
    let (predicate, qualifier) = slot.split_once('/').map_or((slot, None), |(a, b)| (a, Some(b.to_owned())));
    let stance = match sign {
        "-" => Stance::Ended,
        "!" => Stance::Retracted,
        _ => Stance::Holds,
    };
    let (quote, exclusive) = (Some(claim.to_owned()), sign == "=");
    Assertion {
        qualifier,
        stance,
        exclusive,
        quote,
        confidence: 0.9,
        ..Assertion::new(subject, predicate, object, time)
    }
}

/// A log of one user, and the graph that follows from it.
#[derive(Default)]
struct Story {
    graph: Graph,
    last: u64,
    days_passed: i64,
}

#[derive(Clone, Copy)]
struct Said {
    episode: EpisodeId,
    source: Seq,
    written: Time,
    time: Time,
}

impl Story {
    fn next(&mut self) -> Seq {
        self.last += 1;
        Seq(self.last)
    }

    fn log(&mut self, change: Change) {
        let record = Record { seq: self.next(), event: Event::new(day(TODAY + self.days_passed), change) };
        self.graph.apply(&record).unwrap();
    }

    fn episode(&mut self, on: i64) -> Said {
        Said {
            episode: EpisodeId::generate(),
            source: self.next(),
            written: day(TODAY + self.days_passed),
            time: day(on),
        }
    }

    fn extract(&mut self, Said { episode, source, written, time: said }: Said, assertions: Vec<Assertion>) {
        let (user, extractor, rejected) = (UserId::default(), "model".into(), Default::default());
        self.log(Change::Extraction(Extraction {
            user,
            episode,
            source,
            source_id: Some(annals_schemas::EventId::new(written.unix_micros(), source, 0)),
            first_read: None,
            said,
            extractor,
            assertions,
            rejected,
            passed_over: Default::default(),
            is_kept: false,
            is_pseudonymised: false,
        }));
    }

    fn read(&mut self, said: Said, lines: &[&str]) -> Said {
        self.extract(said, lines.iter().map(|line| assertion(line, said.time)).collect());
        said
    }

    fn say(&mut self, on: i64, line: &str) -> Said {
        let said = self.episode(on);
        self.read(said, &[line])
    }

    fn state(&mut self, on: i64, line: &str) {
        let assertion = assertion(line, day(on));
        self.log(Change::Statement(Statement::new(UserId::default(), assertion, Origin::Stated)));
    }

    fn withdraw(&mut self, Said { episode, source, .. }: Said) {
        self.log(Change::Withdrawal(Withdrawal {
            user: UserId::default(),
            episode,
            key: "k".into(),
            replaces: source,
        }));
    }

    fn alias(&mut self, name: &str, entity: Option<&str>) {
        self.log(Change::Alias(Alias { user: UserId::default(), name: name.into(), entity: entity.map(Into::into) }));
    }

    fn timeline(&self) -> Arc<IndexedTimeline> {
        self.graph.timeline().unwrap()
    }

    fn spans(&self) -> Vec<String> {
        self.timeline().facts().map(span).collect()
    }

    fn ids(&self) -> Vec<FactId> {
        self.timeline().facts().map(|fact| fact.id).collect()
    }
}

/// `Oslo 1..3`, with `x2` after it if it has two pieces of evidence.
fn span(fact: &Fact) -> String {
    let number = |time: Time| (time.unix_micros() / day(1).unix_micros()).to_string();
    let repeats = if fact.evidence.len() > 1 { format!(" x{}", fact.evidence.len()) } else { String::new() };
    format!("{} {}..{}{repeats}", fact.object, number(fact.valid_from), fact.valid_to.map(number).unwrap_or_default())
}

/// One episode a day, from day 1.
fn told(lines: &[&str]) -> Story {
    let mut story = Story::default();
    for (on, line) in (1..).zip(lines) {
        story.say(on, line);
    }
    story
}

fn objects<'a>(facts: impl IntoIterator<Item = &'a Fact>) -> Vec<&'a str> {
    facts.into_iter().map(|fact| &*fact.object).collect()
}

#[test]
fn expiry_follows_the_rules() {
    let cases: &[(&[&str], &[&str])] = &[
        (&["=I in Oslo", "=I in Bergen", "=I in Oslo"], &["Oslo 1..2", "Bergen 2..3", "Oslo 3.."]),
        (&["=I at Acme", "+I runs Acme's GitHub", "=Teo at Hooli"], &["Acme 1..", "Acme's GitHub 2..", "Hooli 3.."]),
        (&["=I at Acme", "=I at Acme’s GitHub", "=I at Hooli"], &["Acme 1..3", "Acme’s GitHub 2..3", "Hooli 3.."]),
        (&["+I likes tea", "+I likes coffee"], &["tea 1..", "coffee 2.."]),
        (&["=I at Acme", "=i at the  ACME"], &["Acme 1.. x2"]),
        (&["=I in Room 101", "-I in Room 102"], &["Room 101 1.."]),
        (&["+I owns Honda Civic", "+I likes Civic", "-I owns the Civic"], &["Honda Civic 1..3", "Civic 2.."]),
        (&["=we use/db MySQL", "=we use/web Axum", "=we use/db SQLite"], &["MySQL 1..3", "Axum 2..", "SQLite 3.."]),
        (&["=we use/db Redis", "=we use/queue Redis", "-we use/queue Redis"], &["Redis 1..", "Redis 2..3"]),
        (&["=we use/db Redis", "=we use/queue Redis", "-we use Redis"], &["Redis 1..3", "Redis 2..3"]),
        (&["-I owns Civic", "+I owns Civic"], &["Civic 2.."]),
    ];
    for (lines, expected) in cases {
        assert_eq!(told(lines).spans(), *expected, "{lines:?}");
    }
}

#[test]
fn each_wing_has_its_own_slots() {
    let mut story = Story::default();
    for (on, line, wing) in
        [(1, "=I use/db MySQL", "shop"), (2, "=I use/db Redis", "blog"), (3, "=I use/db SQLite", "Shop")]
    {
        let said = story.episode(on);
        story.extract(said, vec![Assertion { wing: Some(wing.into()), ..assertion(line, said.time) }]);
    }
    assert_eq!(story.spans(), ["MySQL 1..3", "Redis 2..", "SQLite 3.."]);
}

#[test]
fn within_one_time_what_was_said_last_wins_and_a_person_speaks_last() {
    let mut story = Story::default();
    let (first, second) = (story.episode(1), story.episode(1));
    story.read(second, &["=I in Bergen", "=I in Tromsø"]);
    story.read(first, &["=I in Oslo"]);
    assert_eq!(story.spans(), ["Oslo 1..1", "Bergen 1..1", "Tromsø 1.."]);

    story.state(1, "=I in Oslo");
    story.say(1, "=I in Bergen");
    assert_eq!(story.spans(), ["Oslo 1.. x2", "Bergen 1..1 x2", "Tromsø 1..1"]);
}

#[test]
fn a_fact_reopens_when_what_ended_it_goes() {
    let undoings: [fn(&mut Story, Said); 3] =
        [Story::withdraw, |story, said| _ = story.read(said, &[]), |story, _| story.state(2, "!I in Chicago")];
    for undo in undoings {
        let mut story = told(&["=I in New York"]);
        let before = story.timeline();
        let moved = story.say(2, "=I in Chicago");
        assert_eq!(story.timeline().since(&before), Difference { new: 1, expired: 1 });
        undo(&mut story, moved);
        assert!(story.timeline().facts().eq(before.facts()));
    }
}

#[test]
fn an_extraction_that_changes_nothing_keeps_the_timeline() {
    let mut story = told(&["=I in Oslo"]);
    let (before, said) = (story.timeline(), story.episode(2));
    story.read(said, &[]);
    assert!(Arc::ptr_eq(&before, &story.timeline()));
}

#[test]
fn a_retraction_takes_one_stay_and_outlives_reading_again_but_not_news() {
    let mut story = told(&["=I in Oslo", "=I in Bergen"]);
    let misread = story.say(5, "=I in Oslo");
    story.state(5, "!I in Oslo");
    assert_eq!(story.spans(), ["Oslo 1..2", "Bergen 2.."]);

    story.extract(misread, vec![assertion("=I in OSLO", day(4))]);
    story.say(3, "=I in Oslo");
    assert_eq!(story.spans(), ["Oslo 1..2", "Bergen 2.."]);

    story.say(TODAY + 1, "=I in Oslo");
    assert_eq!(story.spans(), ["Oslo 1..2", "Bergen 2..101", "Oslo 101.."]);
}

#[test]
fn a_persons_ending_is_exact_and_only_news_reopens_it() {
    let mut story = told(&["+I likes tea", "+I likes green tea"]);
    story.state(3, "-I likes tea");
    story.say(4, "+I likes tea");
    assert_eq!(story.spans(), ["tea 1..3", "green tea 2.."]);

    story.say(TODAY + 1, "+I likes tea");
    assert_eq!(story.spans(), ["tea 1..3", "green tea 2..", "tea 101.."]);
}

#[test]
fn an_ending_that_format_1_kept_as_a_statement_is_as_loose_as_it_was() {
    let mut story = Story::default();
    for (on, line) in [(1, "+I owns Honda Civic"), (2, "-I owns Civic")] {
        let (user, assertion) = (UserId::default(), assertion(line, day(on)));
        story.log(Change::Statement(Statement::new(user, assertion, Origin::Kept)));
    }
    assert_eq!(story.spans(), ["Honda Civic 1..2"]);
}

#[test]
fn an_id_survives_evidence_on_either_side_an_alias_and_reading_again() {
    let mut story = Story::default();
    let first = story.say(5, "=I in NYC");
    let [id] = story.ids()[..] else { panic!() };
    story.say(1, "=I in NYC");
    story.say(9, "=I in New York");
    story.alias("nyc", Some("New York"));
    story.read(first, &["=I in NYC"]);
    assert_eq!((story.spans(), story.ids()), (vec!["New York 1.. x3".into()], vec![id]));

    story.say(3, "=I in Boston");
    assert_eq!(span(story.timeline().fact(id).unwrap()), "New York 5.. x2");
    story.alias("NYC", None);
    assert_eq!(span(story.timeline().fact(id).unwrap()), "NYC 5..9");
}

#[test]
fn what_was_known_leaves_out_what_was_recorded_later() {
    let mut story = told(&["=I in Oslo"]);
    story.days_passed = 2;
    story.say(2, "=I in Bergen");
    let known = |on| story.graph.timeline_known_at(day(on)).unwrap().facts().map(span).collect();
    let known: [Vec<String>; 3] = [TODAY - 1, TODAY + 1, TODAY + 2].map(known);
    assert_eq!(known, [&[][..], &["Oslo 1.."], &["Oslo 1..2", "Bergen 2.."]]);
}

#[test]
fn walks_follow_facts_both_ways_at_one_time() {
    let story = told(&["+user sibling Teo", "=Teo at Acme", "=Mia at Acme", "=Mia in Lyon", "=Teo at Hooli"]);
    let timeline = story.timeline();
    let on = |number| move |fact: &Fact| fact.holds_at(day(number));
    assert_eq!(objects(timeline.around("teo", 1, on(4))), ["Teo", "Acme"]);
    assert_eq!(objects(timeline.around("teo", 2, on(4))), ["Teo", "Acme", "Acme"]);
    assert_eq!(objects(timeline.around("teo", usize::MAX, on(5))), ["Teo", "Hooli"]);
    assert_eq!(objects(timeline.path("Lyon", "user", on(4)).unwrap()), ["Lyon", "Acme", "Acme", "Teo"]);
    assert_eq!(timeline.path("Lyon", "user", on(5)), None);
}

#[test]
fn dot_keeps_names_as_text() {
    let facts: Vec<_> = told(&[r#"=I in "R&D" \N"#, "=I in Oslo"]).timeline().facts().cloned().collect();
    let dot = to_dot(&facts);
    assert!(dot.contains(r#"1 [ label = "\"R&amp;D\" \\N" ]"#), "{dot}");
    assert!(dot.contains(r#"0 -> 1 [ label = "in" style = dashed ]"#) && dot.contains(r#"0 -> 2 [ label = "in" ]"#));
}

#[test]
fn names_in_a_query_lead_to_episodes_but_not_through_hubs() {
    let mut story = Story::default();
    let said = ["=Teo works_at Acme Corp", "=Acme based_in Lyon", "+user knows Teo", "=Mia lives_in Lyon"];
    let [job, seat, tie, _] = said.map(|line| story.say(1, line).source);
    story.alias("Acme Corp", Some("Acme"));
    story.alias("user's brother", Some("Teo"));
    for number in 0..100 {
        story.say(1, &format!("+user likes thing {number}"));
    }
    let leads = [(job, 1), (seat, 2), (tie, 1)].map(|(source, hops)| Lead { source, hops });
    for query in ["Where is Teo’s office?", "what do I know of my brother"] {
        assert_eq!(story.timeline().leads(query), leads, "{query}");
    }
    assert_eq!(story.timeline().leads("Teodora"), []);
}

#[test]
fn facts_are_found_by_their_terms_and_by_names_other_than_the_users() {
    let story = told(&["=user lives_in Oslo", "=Teo lives_in Lyon", "+user likes tea", "=Teo works_at Acme"]);
    let timeline = story.timeline();
    assert_eq!(Vec::from_iter(timeline.holding("live")), [0, 1]);
    assert_eq!(Vec::from_iter(timeline.naming_any_of("Do I live where Teo does?")), [1, 3]);
}

#[test]
fn indexes_follow_the_timeline_as_it_is_amended_and_a_reader_keeps_what_it_had() {
    let mut story = Story::default();
    let oslo = story.say(5, "=user lives_in Oslo");
    let wordings = |timeline: &IndexedTimeline| {
        Vec::from_iter(timeline.vectors(Digest::NONE, |_| None).missing().map(|it| it.text.clone()))
    };
    let before = story.timeline();
    assert_eq!((Vec::from_iter(before.holding("live")), wordings(&before).len()), (vec![0], 1));

    let acme = story.say(1, "=Teo works_at Acme");
    story.say(7, "=user lives_in Lyon");
    let (after, whole) = (story.timeline(), story.graph.timeline_known_at(day(TODAY)).unwrap());
    assert_eq!(Vec::from_iter(after.holding("live")), [1, 2]);
    assert_eq!(Vec::from_iter(after.asserted_in(oslo.episode)), [1]);
    assert_eq!(after.leads("Where is Acme?"), [Lead { source: acme.source, hops: 1 }]);
    assert_eq!(wordings(&after), wordings(&whole));
    assert_eq!((Vec::from_iter(before.facts().map(span)), wordings(&before).len()), (vec!["Oslo 5..".into()], 1));
}

#[test]
fn an_episode_is_outdated_while_its_value_is_gone() {
    let mut story = Story::default();
    let [oslo, bergen, back] =
        [(1, "Oslo"), (2, "Bergen"), (3, "Oslo")].map(|(on, it)| story.say(on, &format!("=I in {it}")));
    let timeline = story.timeline();
    let replacers = |said: Said, on| {
        timeline
            .outdated(said.episode, day(on))
            .map(|it| it.ended_by.as_ref().unwrap().evidence.episode)
            .collect::<Vec<_>>()
    };
    assert_eq!([1, 2, 3].map(|on| replacers(oslo, on)), [vec![], vec![Some(bergen.episode)], vec![]]);
    assert_eq!(replacers(bergen, 3), [Some(back.episode)]);
}

/// Episodes that collide often: few days, slots and values.
fn episodes() -> impl Strategy<Value = Vec<(i64, Vec<String>)>> {
    prop::collection::vec(
        (1..6_i64, prop::collection::vec("[-+=]I (in|use/db|use) (Oslo|oslo|Old Oslo|Lyon)", 0..3)),
        1..12,
    )
}

/// Writes the episodes in order, and then reads those of `order` in that order.
fn consolidated(episodes: &[(i64, Vec<String>)], order: &[usize]) -> (Story, Vec<Said>) {
    let mut story = Story::default();
    let said: Vec<_> = episodes.iter().map(|(on, _)| story.episode(*on)).collect();
    for &index in order {
        story.read(said[index], &episodes[index].1.iter().map(String::as_str).collect::<Vec<_>>());
    }
    (story, said)
}

fn in_any_order() -> impl Strategy<Value = (Vec<(i64, Vec<String>)>, Vec<usize>)> {
    episodes()
        .prop_flat_map(|episodes| (Just(episodes.clone()), Just(Vec::from_iter(0..episodes.len())).prop_shuffle()))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_order_of_reading_does_not_matter((episodes, order) in in_any_order()) {
        let in_order = consolidated(&episodes, &Vec::from_iter(0..episodes.len())).0;
        prop_assert_eq!(consolidated(&episodes, &order).0.spans(), in_order.spans());
    }

    #[test]
    fn the_order_of_writing_does_not_matter_if_times_differ((mut episodes, order) in in_any_order()) {
        episodes.iter_mut().zip(1..).for_each(|(episode, on)| episode.0 = on);
        let shuffled: Vec<_> = order.iter().map(|&index| episodes[index].clone()).collect();
        prop_assert_eq!(consolidated(&shuffled, &order).0.spans(), consolidated(&episodes, &order).0.spans());
    }

    #[test]
    fn a_withdrawn_episode_might_never_have_been_read((episodes, order) in in_any_order()) {
        let (mut story, said) = consolidated(&episodes, &order);
        story.withdraw(said[order[0]]);
        let without = consolidated(&episodes, &order[1..]).0;
        prop_assert_eq!((story.spans(), story.ids()), (without.spans(), without.ids()));
    }

    #[test]
    fn keeping_the_facts_of_expired_episodes_changes_nothing((episodes, order) in in_any_order()) {
        let (mut story, said) = consolidated(&episodes, &order);
        let extractions = (episodes.len() as u64 + 1..).map(Seq).zip(order).step_by(2);
        let (kept, episodes) = extractions.map(|(seq, index)| (seq, (said[index].episode, said[index].source))).unzip();
        story.state(3, "!I in Oslo");
        let before = (story.spans(), story.ids());

        let (user, keys) = (UserId::default(), ErasedKeys { salt: String::new(), hashes: Vec::new(), notice: None });
        let (events, kept_kinds, edited, shortened, reworded) = Default::default();
        story.log(Change::Tombstone(Tombstone { user, is_whole_user: false, episodes, events, kept, kept_kinds, edited, shortened, reworded, keys }));
        prop_assert_eq!((story.spans(), story.ids()), before);
    }

    #[test]
    fn reading_again_changes_nothing((episodes, order) in in_any_order()) {
        let twice = consolidated(&episodes, &[order.clone(), Vec::from_iter(0..episodes.len())].concat()).0;
        let once = consolidated(&episodes, &order).0;
        prop_assert_eq!((twice.spans(), twice.ids()), (once.spans(), once.ids()));
    }

    #[test]
    fn ids_are_distinct_and_stays_of_one_value_never_overlap((episodes, order) in in_any_order()) {
        let timeline = consolidated(&episodes, &order).0.timeline();
        let facts: Vec<_> = timeline.facts().collect();
        for (index, later) in facts.iter().enumerate() {
            prop_assert!(later.valid_to.is_none_or(|end| later.valid_from <= end));
            for earlier in &facts[..index] {
                prop_assert_ne!(earlier.id, later.id);
                let is_over = earlier.valid_to.is_some_and(|end| end < later.valid_from);
                prop_assert!(is_over || earlier.to_string() != later.to_string());
            }
        }
    }
}
