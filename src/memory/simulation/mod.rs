//! Two processes do random work on one store, over a [disk](disk) that fails, beside a plain [model](model).
//!
//! After work that succeeded the store must match the model. After work that failed it must match the model from before
//! or from after, and stay so. `ANNALS_TEST_SEEDS=FIRST..END` chooses the seeds, each of which always runs the same way.

mod disk;
mod files;
mod model;
mod sync;
mod upgrade;
mod work;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, thread};

use annals_facts::{ExtractError, Extractor, Message, Proposal};
use fastrand::Rng;
use tempfile::TempDir;

use crate::log::{Sizes, Verdict, Writers};
use crate::store::CheckedLog;
use crate::{Error, ErrorKind, FactQuery, Memory, Mode, Options, Query, Result, Selection};
use disk::{Disk, Fault};
use model::{AUTHOR, Home, Model, Sight, Sights, TOPICS, USERS};
use work::Work;

const STEPS: usize = 80;

#[tokio::test]
async fn a_store_matches_its_model_through_any_faults() {
    let asked = env::var("ANNALS_TEST_SEEDS").ok();
    let (first, end) = asked.as_deref().unwrap_or("0..6").split_once("..").unwrap();
    let mut tally = BTreeMap::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut world = World::new(seed, tally);
        for _ in 0..STEPS {
            world.step().await;
        }
        tally = std::mem::take(&mut world.tally);
    }
    if asked.is_some() {
        writeln!(io::stdout(), "{tally:#?}").unwrap();
    }
}

struct World {
    seed: u64,
    random: Rng,
    scratch: TempDir,
    store: PathBuf,
    disk: Disk,
    processes: Vec<Memory>,
    model: Model,
    /// A full snapshot and its increments, whether another can follow, and what they hold.
    snapshots: (Vec<PathBuf>, bool, Model),
    /// Where the schedule's snapshots go.
    target: PathBuf,
    /// A copy of the store's folder, and what it holds.
    backup: Option<(PathBuf, Model)>,
    /// The marks in the file that is imported.
    sections: Vec<String>,
    last_work: Work,
    /// How many calls to the disk each kind of work last took, so that a fault can be aimed anywhere in it.
    calls: BTreeMap<String, usize>,
    story: Vec<String>,
    tally: BTreeMap<String, usize>,
}

impl Drop for World {
    fn drop(&mut self) {
        if thread::panicking() {
            writeln!(io::stderr(), "seed {} went:\n{}", self.seed, self.story.join("\n")).ok();
        }
    }
}

impl World {
    fn new(seed: u64, tally: BTreeMap<String, usize>) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let mut world = Self {
            seed,
            random: Rng::with_seed(seed),
            store: scratch.path().join("store"),
            target: scratch.path().join("snapshots"),
            backup: None,
            sections: Vec::new(),
            scratch,
            disk: Disk::default(),
            processes: Vec::new(),
            model: Model::default(),
            snapshots: Default::default(),
            last_work: Work::Index,
            calls: BTreeMap::new(),
            story: Vec::new(),
            tally,
        };
        world.start_processes();
        world
    }

    async fn step(&mut self) {
        self.random.shuffle(&mut self.processes);
        let work = self.choose();
        let kind = format!("{work:?}").split('(').next().unwrap().to_owned();
        let fault =
            self.random.choice([Fault::Error, Fault::Kill, Fault::PowerCut]).filter(|_| self.random.f64() < 0.4);
        // A failed reading postpones an expiry, which the model does not know.
        let fault = fault.filter(|_| !matches!(work, Work::Expire(_)) || self.model.is_all_read());
        let fault = fault.map(|fault| (fault, self.random.usize(..=self.calls.get(&kind).copied().unwrap_or(40))));
        self.story.push(format!("{work:?} with {fault:?}"));
        *self.tally.entry(kind.clone()).or_default() += 1;

        let after = self.prepare(&work);
        let scheduled = crate::disk::names(&self.target).unwrap();
        self.disk.arm(fault);
        let mut outcome = self.perform(&work).await;
        if self.disk.struck().is_none() {
            self.calls.insert(kind, self.disk.calls());
        }
        match &outcome {
            // There is no embedding model, which these say once they have done all the rest.
            Err(error) if error.kind() == ErrorKind::Model && matches!(work, Work::Index | Work::Rebuild) => {}
            Err(error) if self.is_for_want_of_target(error) => outcome = Ok(()),
            Err(error) => {
                self.story.push(format!("  failed: {error}"));
                assert!(self.disk.struck().is_some() && error.kind() != ErrorKind::Damaged, "{error}");
            }
            Ok(()) if matches!(work, Work::Forget(..)) => {
                files::assert_none_holds(&self.store, &after.forgotten_marks);
                assert_eq!(crate::disk::names(&self.target).unwrap(), scheduled, "every snapshot survives");
            }
            Ok(()) => {}
        }
        self.recover().await;

        if outcome.is_err() {
            // A commit that failed at its very end is in doubt, and hidden, until the next writer begins.
            self.memory().store.log.write(Writers::All, &mut |_| Ok(Verdict::Discard)).unwrap();
            // A file is imported in several commits.
            if matches!(work, Work::EditFile(_)) {
                outcome = self.perform(&work).await;
            }
        }
        let seen = self.look().await;
        if outcome.is_ok() || seen == after.sights() {
            self.model = after;
        }
        assert_eq!(seen, self.model.sights());
        self.check_ids().await;
        // How far a failed consolidation came cannot be seen, so it is finished.
        if outcome.is_err() && matches!(work, Work::Consolidate) {
            self.memory().consolidate().await.unwrap();
            self.model.consolidate();
        }
        if outcome.is_err() || matches!(work, Work::RollBack(_) | Work::ToggleTarget) {
            self.memory()
                .finish_forgetting()
                .await
                .or_else(|it| if self.is_for_want_of_target(&it) { Ok(()) } else { Err(it) })
                .unwrap();
        }
        for folder in [&self.store, &self.target] {
            files::assert_none_holds(folder, &self.model.forgotten_marks);
        }
        if self.random.usize(..8) == 0 {
            let verification = self.memory().verify().await.unwrap();
            assert!(verification.ok, "{verification:?}");
        }
    }

    /// Replaces the processes that a fault has ended. The power may go again while they recover.
    async fn recover(&mut self) {
        while let Some(fault) = self.disk.struck() {
            self.story.push(format!("  struck: {fault:?}"));
            *self.tally.entry(format!("struck by {fault:?}")).or_default() += 1;
            match fault {
                Fault::Error => {}
                Fault::Kill => self.processes.truncate(1),
                Fault::PowerCut => self.processes.clear(),
            }
            self.disk.revive(&mut self.random);
            self.start_processes();
            if fault != Fault::Error && self.random.bool() {
                self.disk.arm(Some((Fault::PowerCut, self.random.usize(..40))));
                let outcome = self.memory().finish_forgetting().await;
                let is_explained = |error| self.disk.struck().is_some() || self.is_for_want_of_target(error);
                assert!(outcome.as_ref().err().is_none_or(is_explained), "{outcome:?}");
                *self.tally.entry("struck while recovering".into()).or_default() += self.disk.struck().iter().count();
            }
        }
        self.start_processes();
    }

    fn is_for_want_of_target(&self, error: &Error) -> bool {
        self.target_elsewhere().exists() && error.to_string().contains("which holds scheduled snapshots, is missing")
    }

    /// Where the schedule's target is while it is out of reach.
    fn target_elsewhere(&self) -> PathBuf {
        self.target.with_extension("elsewhere")
    }

    /// What each user sees, through either process.
    async fn look(&mut self) -> Sights {
        let mut sights = <[Sight; 2]>::default();
        for (name, sight) in USERS.iter().zip(&mut sights) {
            self.random.shuffle(&mut self.processes);
            let user = self.memory().user(name).unwrap();
            let episodes = user.log(Selection::All, usize::MAX).await.unwrap();
            sight.episodes = episodes.into_iter().map(|it| (it.key, it.text.trim_end().to_owned())).collect();
            for topic in TOPICS {
                let hits = user.search(Query::new(topic).mode(Mode::Keyword).limit(100)).await.unwrap().hits;
                sight.found.push(hits.into_iter().map(|hit| hit.episode.key).collect());
            }
            for fact in user.facts(FactQuery::default().history()).await.unwrap() {
                let (from, to, evidence) = (fact.valid_from, fact.valid_to, fact.evidence.len());
                sight.homes.push(Home { city: fact.object, from, to, evidence });
            }
        }
        let passages = self.memory().user(AUTHOR).unwrap().log(Selection::All, usize::MAX).await.unwrap();
        let episodes = sights.iter().map(|sight| sight.episodes.len()).sum::<usize>() + passages.len();
        assert_eq!(self.memory().status().await.unwrap().pending_embeddings, episodes);
        (sights, passages.iter().flat_map(|passage| files::marks_in(passage.text.as_bytes())).collect())
    }

    async fn check_ids(&mut self) {
        for name in USERS {
            let stored = self.memory().user(name).unwrap().log(Selection::All, usize::MAX).await.unwrap();
            for (known, stored) in self.model.episodes.iter_mut().filter(|it| it.note.user == name).zip(stored) {
                assert_eq!(*known.id.get_or_insert(stored.id), stored.id, "{}", stored.key);
            }
        }
    }

    /// The process that works next.
    fn memory(&self) -> Memory {
        self.processes[1].clone()
    }

    fn start_processes(&mut self) {
        while self.processes.len() < 2 {
            self.processes.push(self.open(self.options()));
        }
    }

    /// Lets an operator at the store's folder, with every process stopped and everything synced.
    fn while_stopped(&mut self, handle: impl FnOnce(&Path)) {
        self.processes.clear();
        self.disk = Disk::default();
        handle(&self.store);
        self.start_processes();
    }

    fn options(&self) -> Options {
        let options = Options::default().set("offline", true).set("embedding_model", "no/model");
        options.set("snapshots.target", self.target.display())
    }

    fn open(&self, options: Options) -> Memory {
        // With an odd seed every write is archived, in volumes of a few events. With an even one, none is.
        let sizes = Sizes { file: if self.seed % 2 == 1 { 0 } else { u64::MAX }, volume: 2000 };
        let (log, settings) =
            (Box::new(self.disk.log(&self.store.join("log.redb"), sizes)), options.settings(&self.store).unwrap());
        let store = options
            .open_store(&self.store, settings, |folder, _, _| CheckedLog::around(log, folder, Default::default()));
        Memory::of(store.unwrap(), Some(Arc::new(Scripted)))
    }

    fn new_path(&self) -> PathBuf {
        self.scratch.path().join(self.story.len().to_string())
    }
}

/// Reads "I live in CITY".
struct Scripted;

#[async_trait::async_trait]
impl Extractor for Scripted {
    fn name(&self) -> String {
        "scripted".into()
    }

    async fn extract(&self, message: &Message) -> Result<Vec<Proposal>, ExtractError> {
        let claim = |clause: &str| {
            let (city, _) = clause.strip_prefix("I live in ")?.split_once(' ')?;
            Some(Proposal::new("I", "lives_in", city, clause))
        };
        Ok(message.clauses().filter_map(claim).collect())
    }
}
