//! A snapshot for analysis: the facts alone, under pseudonyms.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use annals_facts::pseudonyms::PseudonymKind;
use annals_schemas::table::FactRow;
use annals_schemas::{Assertion, Change, Ending, Evidence, Fact, Manifest, Role, Seq, Stance, UserId};

use super::table::TableWriter;
use super::{SnapshotOptions, Snapshots, location, manifest};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{self, StoreView};
use crate::projection::Projection;
use crate::projection::graph::Graph;
use crate::pseudonyms::{Pseudonymiser, PseudonymiserParts};

/// What one user's facts are made and masked from.
#[derive(Default)]
struct Gathered {
    graph: Graph,
    /// Who spoke, and who was introduced.
    people: BTreeSet<String>,
}

pub(crate) fn take_pseudonymised(
    store: &Snapshots,
    pseudonymiser: &PseudonymiserParts,
    target: &Path,
    options: &SnapshotOptions,
) -> Result<Manifest> {
    store.log.check_unconfined("take a snapshot")?;
    if options.base.is_some() {
        return Err(Error::new(ErrorKind::Invalid, "a pseudonymised snapshot has all the facts, and takes no base"));
    }
    let mut draft = location::named(target, Path::new(""))?.draft()?;
    let pseudonymiser = Pseudonymiser::load(pseudonymiser)?;
    store.log.settle()?;
    let (mut manifest, users) = log::across_erasures(|| {
        let view = store.log.read()?;
        let mut manifest = Manifest::new(store.clock.stamp(), view.head()?.into());
        (manifest.erased_through, manifest.is_pseudonymised) = (view.last_erasure()?.map(Into::into), true);
        Ok((manifest, gather(&*view, options.user.as_ref())?))
    })?;
    manifest.user = options.user.as_ref().map(|user| pseudonym_of(user, &pseudonymiser)).transpose()?;

    // In the order of their pseudonyms, since that of their names would tell of the names.
    let under_pseudonyms = users.into_iter().map(|it| Ok((pseudonym_of(&it.0, &pseudonymiser)?, it)));
    let mut table = TableWriter::create(&mut *draft)?;
    for (pseudonym, (user, gathered)) in under_pseudonyms.collect::<Result<BTreeMap<_, _>>>()? {
        let facts = masked_facts(&user, &gathered, &pseudonymiser)?.into_iter();
        table.append(&Vec::from_iter(facts.map(|fact| FactRow { user: pseudonym.clone(), fact })))?;
    }
    table.finish(&mut manifest)?;
    manifest::write(&mut *draft, &manifest)?;
    draft.publish().map(|()| manifest)
}

fn gather(view: &dyn StoreView, only: Option<&UserId>) -> Result<BTreeMap<UserId, Gathered>> {
    let (mut edits, mut users) = (log::edits(view)?, BTreeMap::<_, Gathered>::new());
    for batch in log::batches_after(view, Seq::default()) {
        let records = batch?.records.into_iter().filter_map(|record| log::edited(record, &mut edits));
        for record in records.filter(|record| only.is_none_or(|user| user == record.event.change.user())) {
            let own = users.entry(record.event.change.user().clone()).or_default();
            own.graph.apply(&record)?;
            match record.event.change {
                Change::Episode(it) => own.people.extend(it.episode.speaker.filter(|_| it.episode.role == Role::User)),
                Change::Extraction(it) => {
                    own.people.extend(it.assertions.into_iter().flat_map(|it| it.introduces.into_values()))
                }
                _ => {}
            }
        }
    }
    Ok(users)
}

fn pseudonym_of(user: &UserId, pseudonymiser: &Pseudonymiser) -> Result<UserId> {
    Ok(pseudonymiser.pseudonyms(user).of(PseudonymKind::User, user.as_str()).parse()?)
}

fn masked_facts(user: &UserId, gathered: &Gathered, pseudonymiser: &Pseudonymiser) -> Result<Vec<Fact>> {
    let (timeline, pseudonyms) = (gathered.graph.timeline()?, pseudonymiser.pseudonyms(user));
    let assertion =
        |fact: &Fact| Assertion { entities: fact.entities.clone(), ..fact.assertion(Stance::Holds, fact.valid_from) };
    let assertions = Vec::from_iter(timeline.facts().map(assertion));
    let people = gathered.people.iter().map(String::as_str);
    let mask = pseudonymiser.mask(user, &timeline, people, &Vec::from_iter(&assertions))?;
    let masked = |(fact, assertion): (&Fact, &Assertion)| {
        let said = fact.evidence.first().map_or(fact.valid_from, |it| it.said);
        let mut masked = Fact::begun_by(pseudonyms.of_fact(fact.id), &mask.assertion(assertion, said));
        // One that was dated by a birth may have been ended by another.
        let end = fact.valid_to.map(|end| end.max(masked.valid_from));
        masked.wing = fact.wing.as_ref().map(|wing| pseudonyms.of(PseudonymKind::Wing, wing));
        (masked.valid_to, masked.evidence) = (end, fact.evidence.iter().map(bare).collect());
        let ending = |it: &Ending| Ending::new(it.replaced_by.map(|id| pseudonyms.of_fact(id)), bare(&it.evidence));
        masked.ended_by = fact.ended_by.as_ref().map(ending);
        masked
    };
    Ok(timeline.facts().zip(&assertions).map(masked).collect())
}

/// Evidence without its words, or anything that leads to them.
fn bare(evidence: &Evidence) -> Evidence {
    let mut bare = Evidence::new(evidence.origin.clone(), evidence.said, evidence.recorded);
    bare.confidence = evidence.confidence;
    bare
}
