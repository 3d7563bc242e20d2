//! Three stores with wrong clocks do random work, and sync through a [carrier] while they are killed and rolled back.
//!
//! Whenever they have exchanged everything they must be alike, and match a plain [model]. `ANNALS_TEST_SEEDS=FIRST..END`
//! chooses the seeds. Ids and keys are random, so a seed repeats its work, but not always its ties.

mod carrier;
mod model;
mod work;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::{env, thread};

use fastrand::Rng;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::disk::{Disk, Fault};
use super::model::{TOPICS, USERS};
use super::{Scripted, files};
use crate::log::Sizes;
use crate::store::CheckedLog;
use crate::{
    ErrorKind, FactQuery, Memory, Mode, Options, Origin, Query, Selection, SyncKey, SyncOptions, Synced, Time,
};
use carrier::Carrier;
use model::{Ended, Model};

const STEPS: usize = 70;
/// How far each machine's clock is out, in seconds.
const SKEWS: [i64; 3] = [0, 400 * 86_400, -86_400];

#[tokio::test]
async fn stores_that_sync_end_up_alike_and_match_their_model() {
    let seeds = env::var("ANNALS_TEST_SEEDS").unwrap_or("0..4".into());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut world = World::new(seed);
        for at in 0..SKEWS.len() {
            world.sync(at, None).await;
        }
        for step in 1..=STEPS {
            world.step().await;
            if step % (STEPS / 2) == 0 {
                world.check().await;
            }
        }
    }
}

struct World {
    seed: u64,
    random: Rng,
    key: SyncKey,
    machines: Vec<Machine>,
    carrier: Carrier,
    model: Model,
    story: Vec<String>,
    scratch: TempDir,
}

struct Machine {
    store: PathBuf,
    target: PathBuf,
    disk: Disk,
    memory: Option<Memory>,
    /// What it is sure to know. It may have heard of more.
    ended: Ended,
    /// A copy of its store, and what that knows.
    backup: Option<(PathBuf, Ended)>,
}

impl Drop for World {
    fn drop(&mut self) {
        if thread::panicking() {
            writeln!(io::stderr(), "seed {} went:\n{}", self.seed, self.story.join("\n")).ok();
        }
    }
}

impl World {
    fn new(seed: u64) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let machine = |at| {
            let [store, target] = ["store", "target"].map(|name| scratch.path().join(format!("{name}-{at}")));
            Machine { store, target, disk: Disk::default(), memory: None, ended: Ended::new(), backup: None }
        };
        let machines = Vec::from_iter((0..SKEWS.len()).map(machine));
        let carrier = Carrier::between(machines.iter().map(|machine| machine.target.clone()));
        let (random, key) = (Rng::with_seed(seed), SyncKey::generate());
        Self { seed, random, key, machines, carrier, model: Model::default(), story: Vec::new(), scratch }
    }

    fn memory(&mut self, at: usize) -> Memory {
        let Machine { store, disk, memory, .. } = &mut self.machines[at];
        let open = || {
            let now = move || Time::from_unix_micros(Time::now().unix_micros() + SKEWS[at] * 1_000_000, 0).unwrap();
            let options = Options::default().set("offline", true).set("embedding_model", "no/model").clock(now);
            let sizes = Sizes { file: if self.seed % 4 == 1 { 0 } else { u64::MAX }, volume: 20_000 };
            let (log, settings) =
                (Box::new(disk.log(&store.join("log.redb"), sizes)), options.settings(store).unwrap());
            let store =
                options.open_store(store, settings, |folder, _, _| CheckedLog::around(log, folder, Default::default()));
            Memory { sync_keys: [self.key.clone()].into(), ..Memory::of(store.unwrap(), Some(Arc::new(Scripted))) }
        };
        memory.get_or_insert_with(open).clone()
    }

    /// None if the fault struck.
    async fn sync(&mut self, at: usize, fault: Option<(Fault, usize)>) -> Option<Synced> {
        let (memory, machine) = (self.memory(at), &mut self.machines[at]);
        machine.disk.arm(fault);
        let outcome = memory.sync(&machine.target, SyncOptions::default()).await;
        self.story.push(format!("  {at}: {outcome:?}"));
        let has_struck = machine.disk.struck().is_some();
        assert!(outcome.as_ref().err().is_none_or(|error| has_struck && error.kind() != ErrorKind::Damaged));
        drop(memory);
        machine.memory.take_if(|_| has_struck);
        machine.disk.revive(&mut self.random);
        outcome.ok().filter(|_| !has_struck)
    }

    /// Delivers and syncs until nobody has anything to say.
    async fn exchange_everything(&mut self) {
        for _ in 0..8 {
            let mut is_quiet = true;
            for at in 0..self.machines.len() {
                self.carrier.deliver(at, None);
                let Synced { files_read, files_written, files_rewritten, problems, .. } =
                    self.sync(at, None).await.unwrap();
                is_quiet &= files_read + files_written + files_rewritten == 0 && problems.is_empty();
            }
            if is_quiet {
                return self.machines.iter_mut().for_each(|machine| machine.ended.clone_from(&self.model.ended));
            }
        }
        panic!("the stores never come to rest");
    }

    async fn check(&mut self) {
        self.story.push("check".into());
        self.exchange_everything().await;
        self.assert_alike().await;
        // One store reads what is still unread, and the others are spared it.
        let reader = self.random.usize(..self.machines.len());
        self.memory(reader).consolidate().await.unwrap();
        self.exchange_everything().await;
        self.assert_alike().await;

        let forgotten = self.model.forgotten_marks();
        for at in 0..self.machines.len() {
            let memory = self.memory(at);
            assert_eq!(memory.status().await.unwrap().consolidation.backlog, 0);
            assert!(memory.verify().await.unwrap().ok);
            self.assert_matches_model(&memory).await;
            files::assert_none_holds(&self.machines[at].store, &forgotten);
        }
        let identity: age::pq::Identity = self.key.reveal().parse().unwrap();
        for (name, sealed) in self.carrier.contents() {
            assert_eq!(files::marks_in(sealed).len(), 0, "{name}");
            let text = zstd::decode_all(&age::decrypt(&identity, sealed).unwrap()[..]).unwrap();
            assert_eq!(files::marks_in(&text).into_iter().find(|mark| forgotten.contains(mark)), None, "{name}");
        }
    }

    async fn assert_alike(&mut self) {
        let first = sight(&self.memory(0)).await;
        for at in 1..self.machines.len() {
            first
                .iter()
                .zip(sight(&self.memory(at)).await)
                .for_each(|(ours, theirs)| assert_eq!(*ours, theirs, "0 and {at}"));
        }
    }

    async fn assert_matches_model(&self, memory: &Memory) {
        let mut expected = self.model.episodes();
        for name in USERS {
            let (user, mut homes) = (memory.user(name).unwrap(), BTreeSet::new());
            for episode in user.log(Selection::All, usize::MAX).await.unwrap() {
                let (key, mark) =
                    ((name, episode.key.clone()), files::marks_in(episode.text.as_bytes()).pop_first().unwrap());
                assert!(expected.remove(&key).is_some_and(|marks| marks.contains(&*mark)), "{key:?} has {mark}");
                homes.extend(
                    episode
                        .text
                        .strip_prefix("I live in ")
                        .and_then(|it| Some((episode.id, it.split_once(' ')?.0.to_owned()))),
                );
            }
            // Only the other user's facts are ever corrected.
            if name == USERS[0] {
                let facts = user.facts(FactQuery::default().history()).await.unwrap();
                let evidence = facts.iter().flat_map(|fact| fact.evidence.iter().map(move |it| (it, &fact.object)));
                let read = evidence
                    .filter(|(it, _)| it.origin != Origin::Stated)
                    .map(|(it, city)| (it.episode.unwrap(), city.clone()));
                assert_eq!(BTreeSet::from_iter(read), homes);
            }
        }
        assert_eq!(expected, BTreeMap::new());
        for ((name, key), id) in self.model.ids() {
            assert_eq!(memory.user(name).unwrap().episode(id).await.unwrap().key, *key);
        }
    }
}

/// All that the users can see.
async fn sight(memory: &Memory) -> Vec<Value> {
    let mut sight = Vec::new();
    for user in USERS.map(|name| memory.user(name).unwrap()) {
        sight.push(json!(user.log(Selection::All, usize::MAX).await.unwrap()));
        sight.push(json!(user.facts(FactQuery::default().history()).await.unwrap()));
        sight.push(json!(user.aliases().await.unwrap()));
        for query in TOPICS.map(|topic| Query::new(topic).mode(Mode::Keyword).limit(100)) {
            let hits = user.search(query).await.unwrap().hits.into_iter();
            sight.push(json!(Vec::from_iter(hits.map(|hit| (hit.episode.id, hit.score, hit.relevance)))));
        }
    }
    sight
}
