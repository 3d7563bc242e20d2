//! Takes one user's assertions through the rules, and makes a fact of each span.

use std::mem::take;

use annals_schemas::{Ending, EventId, Fact, FactId, Stance, UserId};
use foldhash::{HashMap, HashSet};

use super::claims::{Claim, Topic, id_begun_by};
use super::graph::{Edge, Grounds, Occasion, Serial, Timeline};
use super::links;
use super::live::LiveAssertions;
use super::rules::{self, Span};

type Topics<'a> = HashMap<&'a Topic, Vec<&'a Claim<'a>>>;

impl Timeline {
    /// What the rules make of a user's assertions. It can be [amended](Self::amend) as `live` takes in more.
    pub fn of(user: &UserId, live: &mut LiveAssertions) -> Self {
        let missed = take(&mut live.changes);
        live.ties.take_if(|_| missed.are_of_names || !missed.added.is_empty() || !missed.removed.is_empty());
        let mut timeline = Self::new(live.aliases());
        live.groups.values().for_each(|group| timeline.note_saying(group));
        let claims = live.groups.values().flat_map(|group| group.claims(&timeline.aliases)).collect();
        timeline.add_facts(user, live, claims);
        timeline
    }

    /// Adds what comes of `claims`.
    ///
    /// A rule by which one claim bears on another needs a tie in [`super::ties`], so that they always come together.
    pub(super) fn add_facts(&mut self, user: &UserId, live: &LiveAssertions, mut claims: Vec<Claim>) {
        claims.sort_by_key(|claim| claim.group.id);
        let links = links::links(&claims);
        links::merge_repeats(&mut claims, &links);
        let by_id: HashMap<_, _> = claims.iter().map(|claim| (claim.id(), claim)).collect();

        let mut topics = Topics::default();
        claims.iter().for_each(|claim| topics.entry(&claim.topic).or_default().push(claim));
        topics.values_mut().for_each(|own| *own = rules::survivors(take(own)));
        let mut standing: HashSet<_> = topics.values().flatten().map(|claim| claim.id()).collect();
        let overruled: Vec<_> = claims.iter().filter(|claim| !standing.contains(&claim.id())).collect();
        for sentence in overruled.iter().flat_map(|attribute| links::restatements(attribute, &by_id)) {
            standing.remove(&sentence.id());
        }
        topics.values_mut().for_each(|own| own.retain(|claim| standing.contains(&claim.id())));

        // Attributes come first, since a sentence ends with any that it restates.
        let replacements = links::replacements(&claims, &links, &standing);
        let mut topics = with(topics, &replacements);
        let attributes = topics.extract_if(|topic, _| !topic.is_a_sentence());
        let mut spans: Vec<_> = attributes.flat_map(|(_, own)| rules::spans(&own)).collect();
        let restated = links::ended_with_attributes(&spans, &by_id);
        spans.extend(with(topics, &restated).values().flat_map(|own| rules::spans(own)));
        spans.sort_unstable_by_key(|span| span.first().order());

        let ended_by_hand = spans
            .iter()
            .filter(|span| span.ended_by.is_some_and(|it| it.is_a_persons() && it.assertion.stance == Stance::Ended));
        let retractions = claims.iter().filter(|claim| claim.stance == Stance::Retracted);
        let retracted: HashSet<_> = retractions.map(|claim| (&claim.topic, claim.aim())).collect();
        for claim in ended_by_hand.flat_map(|span| &span.support) {
            self.note_correction(&live.groups[&claim.group.event], claim.index, false);
        }
        for claim in overruled {
            let is_retracted = retracted.contains(&(&claim.topic, claim.aim()));
            self.note_correction(&live.groups[&claim.group.event], claim.index, is_retracted);
        }
        self.add_spans(user, &spans, &live.pins);
    }

    fn add_spans(&mut self, user: &UserId, spans: &[Span], pins: &HashMap<FactId, (EventId, bool)>) {
        let mut ids: Vec<_> = spans.iter().map(|span| id_begun_by(user, first_to_arrive(span).assertion)).collect();
        // A person's ending may overrule the very claim that a fact was named after.
        let mut taken: HashSet<_> = ids.iter().copied().collect();
        for (span, id) in spans.iter().zip(&mut ids) {
            let ending = span
                .ended_by
                .filter(|claim| claim.is_a_persons() && claim.assertion.kind == span.first().assertion.kind);
            *id = ending.and_then(|claim| claim.assertion.keeps_id).filter(|&kept| taken.insert(kept)).unwrap_or(*id);
        }
        let (mut supported, mut latest) = (HashMap::default(), HashMap::default());
        let first_serial = self.serials().end;
        for (index, span) in spans.iter().enumerate() {
            supported.extend(span.support.iter().map(|claim| (claim.id(), ids[index])));
            latest.insert((&span.first().topic, span.first().aim()), first_serial + index);
        }
        // A person's correction ends one value and states another, in one commit and for one time.
        let commit = |claim: &Claim| claim.is_a_persons().then_some((claim.group.evidence.recorded, claim.time));
        let stated = spans
            .iter()
            .zip(&ids)
            .flat_map(|(span, &id)| span.support.iter().filter_map(move |it| Some((commit(it)?, id))));
        let stated: HashMap<_, _> = stated.collect();
        self.insert(spans.iter().zip(&ids).enumerate().map(|(index, (span, &id))| {
            let successor = |claim: &Claim| supported.get(&claim.id()).or_else(|| stated.get(&commit(claim)?)).copied();
            let replaced_by = span.ended_by.and_then(successor).filter(|&it| it != id);
            let serials = [first_serial + index, latest[&(&span.first().topic, span.first().aim())]];
            let mut edge = edge(span, id, replaced_by, serials);
            // Another store may have named the fact after another of its claims, and pinned it under that name.
            let names = span.support.iter().filter(|_| !pins.is_empty()).map(|it| id_begun_by(user, it.assertion));
            edge.fact.pinned = names.chain([id]).filter_map(|id| pins.get(&id)).max().map(|&(_, is_pinned)| is_pinned);
            edge
        }));
    }
}

/// `topics`, with `endings` among their claims, in order.
fn with<'a>(mut topics: Topics<'a>, endings: &'a [Claim<'a>]) -> Topics<'a> {
    for ending in endings {
        if let Some(own) = topics.get_mut(&ending.topic) {
            own.insert(own.partition_point(|claim| claim.order() <= ending.order()), ending);
        }
    }
    topics
}

fn edge(span: &Span, id: FactId, replaced_by: Option<FactId>, [serial, latest]: [Serial; 2]) -> Edge {
    // An episode may assert a value twice, and is still one piece of evidence.
    let mut support = span.support.clone();
    support.sort_by_key(|claim| (claim.group.evidence.said, claim.group.source_id));
    support.dedup_by_key(|claim| claim.group.event);

    // Of sentences that repeat one another, the fullest stands for all.
    let fullest = span.support.iter().rev().max_by_key(|claim| claim.assertion.text.as_ref().map(String::len));
    let mut fact = Fact::begun_by(id, fullest.unwrap_or(&span.first()).assertion);
    let lapses = span
        .support
        .iter()
        .map(|claim| claim.assertion.lapses)
        .reduce(|a, b| a.zip(b).map(|(a, b)| a.max(b)))
        .flatten();
    let ended_by = span.ended_by.filter(|claim| lapses.is_none_or(|lapses| claim.time <= lapses));
    fact.evidence = support.iter().map(|claim| claim.evidence()).collect();
    (fact.valid_from, fact.valid_to) = (span.first().time, ended_by.map(|claim| claim.time).or(lapses));
    fact.ended_by = ended_by.map(|claim| Ending::new(replaced_by, claim.evidence()));

    let revision = |claim: &Claim| claim.has_episode().then_some(claim.group.source);
    let occasion = |claim: &&Claim| {
        let group = claim.group;
        Occasion {
            said: group.evidence.said,
            source: group.source,
            episode: group.episode,
            key: group.key_of(claim.assertion),
        }
    };
    let wordings =
        span.support.iter().filter_map(|claim| claim.assertion.text.as_ref()).filter(|text| **text != fact.text);
    Edge {
        other_wordings: wordings.cloned().collect(),
        fact,
        grounds: Grounds { support: span.support.iter().map(|it| it.id()).collect(), ending: ended_by.map(Claim::id) },
        sources: support.iter().copied().filter_map(revision).collect(),
        occasions: support.iter().map(occasion).collect(),
        named_in: first_to_arrive(span).group.episode,
        ended_in: ended_by.and_then(revision),
        serial,
        latest,
        order: span.first().order(),
        entities: Vec::new(),
        respelled: Vec::new(),
    }
}

/// A fact is named after the claim that arrived first, so that no later arrival renames it, whichever end it adds to.
///
/// One value cannot be in two spans of one slot at one time, so no two facts get one name.
fn first_to_arrive<'a>(span: &Span<'a>) -> &'a Claim<'a> {
    span.support.iter().copied().min_by_key(|claim| (claim.group.arrived, claim.index)).unwrap_or(span.first())
}
