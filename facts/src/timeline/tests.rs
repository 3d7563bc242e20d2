//! An amended timeline against one that is made anew from the same events.

use annals_schemas::{
    Alias, Assertion, Change, EpisodeId, Event, EventId, Extraction, FactId, FactKind, Link, Origin, Pin, Relation,
    Seq, Stance, Statement, Time, UserId,
};

use super::*;

fn day(number: usize) -> Time {
    Time::from_unix_micros(number as i64 * 86_400_000_000, 0).unwrap()
}

fn statement(assertion: Assertion, origin: Origin, key: Option<String>) -> Change {
    Change::Statement(Statement { key, ..Statement::new(UserId::default(), assertion, origin) })
}

/// Seeded events that collide often: few days, names, slots and values.
struct Teller {
    state: u64,
    episodes: Vec<EpisodeId>,
}

impl Teller {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % limit
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    fn edge<'a>(&mut self, timeline: &'a Timeline) -> Option<&'a Edge> {
        (!timeline.is_empty()).then(|| timeline.at(self.below(timeline.len())))
    }

    fn assertion(&mut self, timeline: &Timeline) -> Assertion {
        let subject = self.pick(&["user", "Teo", "TEO", "user's brother"]);
        let object = self.pick(&["Oslo", "oslo", "Old Oslo", "Lyon", "the Lyon", "Teo", "Acme", "Acme's lab"]);
        let mut it = Assertion::new(subject, self.pick(&["in", "likes", "uses"]), object, day(self.below(9)));
        it.qualifier = self.one_in(5).then(|| "db".to_owned());
        it.wing = self.one_in(9).then(|| "shop".to_owned());
        it.exclusive = self.one_in(6);
        it.quote = Some(object.to_owned());
        it.stance = if self.one_in(7) { Stance::Ended } else { Stance::Holds };
        if self.one_in(40) {
            it.introduces.extend([("user's brother".to_owned(), self.pick(&["Teo", "Mia"]).to_owned())]);
        }
        if self.one_in(15) {
            it.keeps_id = self.edge(timeline).map(|edge| edge.fact.id);
        }
        if self.one_in(3) {
            it = self.sentence_on(&it, timeline);
        }
        it
    }

    fn sentence_on(&mut self, attribute: &Assertion, timeline: &Timeline) -> Assertion {
        let mut it = Assertion { qualifier: None, keeps_id: None, ..attribute.clone() };
        it.kind = self.pick(&[FactKind::State, FactKind::Event, FactKind::Plan]);
        it.text = Some(format!("{} {} {}", it.subject, self.pick(&["saw", "has seen"]), it.object));
        it.entities = vec![it.object.clone()];
        it.lapses = self.one_in(8).then(|| day(9 + self.below(3)));
        while self.one_in(3)
            && let Some(other) = self.edge(timeline)
        {
            let relation = self.pick(&[Relation::Repeats, Relation::Replaces, Relation::ReplacedBy]);
            it.links.push(Link { relation, claim: self.pick(&other.occasions).key });
        }
        it
    }

    /// An event, or else the episode that now asserts nothing.
    fn next(&mut self, timeline: &Timeline) -> Result<Change, EpisodeId> {
        let (user, number) = (UserId::default(), self.below(self.episodes.len()));
        let (episode, fact) = (self.episodes[number], self.edge(timeline).map(|edge| &edge.fact));
        Ok(match (self.below(40), fact) {
            (0, _) => {
                let (name, entity) = self.pick(&[("Lyon", Some("Oslo")), ("Lyon", None), ("acme", Some("ACME Corp"))]);
                Change::Alias(Alias { user, name: name.into(), entity: entity.map(Into::into) })
            }
            (1..=2, Some(fact)) => Change::Pin(Pin { user, fact: fact.id, is_pinned: self.one_in(2) }),
            (3..=5, _) => return Err(episode),
            (6..=11, Some(fact)) => {
                let (stance, time) = match self.one_in(2) {
                    true => (Stance::Retracted, fact.evidence[0].said),
                    false => (Stance::Ended, day(self.below(9)).max(fact.valid_from)),
                };
                statement(self.pick(&timeline.overruling(fact, stance, time)), Origin::Stated, None)
            }
            (12..=20, _) => {
                let key = self.one_in(3).then(|| self.below(3).to_string());
                statement(self.assertion(timeline), self.pick(&[Origin::Stated, Origin::Stated, Origin::Kept]), key)
            }
            _ => {
                let mut assertions: Vec<_> = (0..self.below(3)).map(|_| self.assertion(timeline)).collect();
                if let Some(first) = assertions.first().filter(|_| self.one_in(2)) {
                    assertions.push(self.sentence_on(first, timeline));
                }
                let (source, said, is_kept) = (Seq(number as u64 + 1), day(number % 11), self.one_in(10));
                let (extractor, rejected, passed_over) = Default::default();
                let it = Extraction {
                    user,
                    episode,
                    source,
                    source_id: Some(EventId::new(0, source, 0)),
                    first_read: None,
                    said,
                    extractor,
                    assertions,
                    rejected,
                    passed_over,
                    is_kept,
                    is_pseudonymised: false,
                };
                Change::Extraction(it)
            }
        })
    }
}

/// All that a timeline can be asked.
fn described(timeline: &Timeline, episodes: &[EpisodeId]) -> Vec<String> {
    let mut lines = vec![format!("{:?} {:?}", timeline.present(day(0)), timeline.aliases())];
    for (place, edge) in timeline.edges().enumerate() {
        let Edge { fact, grounds, other_wordings, named_in, sources, ended_in, .. } = edge;
        assert_eq!(timeline.place_of_serial(edge.serial), Some(place));
        let keys = Vec::from_iter(edge.occasions.iter().map(|it| &it.key));
        let (found, latest) = (timeline.place_of(fact.id), timeline.latest_stay(edge).id);
        let naming = Vec::from_iter(edge.entities.iter().map(|&entity| Vec::from_iter(timeline.naming(entity))));
        let grounds = (&grounds.support, grounds.ending, named_in, sources, ended_in, keys);
        lines.push(format!("{fact:?} {grounds:?} {other_wordings:?} {found:?} {latest} {naming:?}"));
    }
    for corrected in episodes.iter().map(|episode| timeline.corrected.get(episode)) {
        lines.push(format!("{:?}", corrected.map(|it| (Vec::from_iter(it.assertions()), it.all_that_was_read()))));
    }
    lines
}

#[test]
fn an_amended_timeline_is_the_one_that_all_the_events_give() {
    let (user, mut amendments) = (UserId::default(), 0);
    for seed in 0..120 {
        let episodes: Vec<_> = (1..=30).map(|number| EpisodeId::from_bytes([number; 16])).collect();
        let mut teller = Teller { state: seed, episodes: episodes.clone() };
        let ([mut live, mut reference], mut timeline) = (<[LiveAssertions; 2]>::default(), Timeline::default());
        for step in 0..if seed == 0 { 400 } else { 60 } {
            // Two events at a time share a commit.
            let (next, recorded) = (teller.next(&timeline), day(4 + step / 2));
            for live in [&mut live, &mut reference] {
                match next.clone() {
                    Ok(change) => live.take_in(Seq(100 + step as u64), Event::new(recorded, change)),
                    Err(episode) => live.drop_episode(episode),
                }
            }
            if teller.one_in(4) {
                continue;
            }
            match timeline.amend(&user, &mut live) {
                true => amendments += 1,
                false => timeline = Timeline::of(&user, &mut live),
            }
            let whole = Timeline::of(&user, &mut reference);
            let [actual, expected] = [&timeline, &whole].map(|it| described(it, &episodes));
            assert_eq!(actual.len(), expected.len(), "seed {seed}, step {step}");
            actual.iter().zip(&expected).for_each(|(a, b)| assert_eq!(a, b, "seed {seed}, step {step}"));
        }
    }
    assert!(amendments > 4000, "{amendments}");
}

#[test]
fn a_new_fact_remakes_only_those_that_it_bears_on() {
    let (user, mut live, mut seq) = (UserId::default(), LiveAssertions::default(), 0);
    let mut state = |live: &mut LiveAssertions, predicate: &str, object: &str, on: usize| {
        let assertion =
            Assertion { exclusive: predicate == "in", ..Assertion::new("user", predicate, object, day(on)) };
        seq += 1;
        live.take_in(Seq(seq), Event::new(day(9), statement(assertion, Origin::Stated, None)));
    };
    (0..1000).for_each(|number| state(&mut live, "likes", &format!("thing {number}"), 5));
    state(&mut live, "in", "Oslo", 5);
    let mut timeline = Timeline::of(&user, &mut live);
    let ids: Vec<FactId> = timeline.facts().map(|fact| fact.id).collect();

    for (predicate, object, on, remade) in
        [("likes", "tea", 1, &["tea"][..]), ("likes", "thing 7", 6, &["thing 7"]), ("in", "Lyon", 6, &["Oslo", "Lyon"])]
    {
        let first = timeline.serials().end;
        state(&mut live, predicate, object, on);
        assert!(timeline.amend(&user, &mut live));
        assert_eq!(Vec::from_iter(timeline.edges_from(first).map(|edge| &edge.fact.object)), remade);
    }
    assert!(timeline.facts().skip(1).take(ids.len()).map(|fact| fact.id).eq(ids));
}
