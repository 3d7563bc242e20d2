//! Two processes do random work on one store, over a [disk](disk) that fails, beside a plain [model](model).
//!
//! After work that succeeded the store must match the model. After work that failed it must match the model from before
//! or from after, and stay so. `ANNALS_TEST_SEEDS=FIRST..END` chooses the seeds, each of which always runs the same way.

mod disk;
mod model;

use std::collections::BTreeMap;
use std::io::{self, Cursor, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fs, thread};

use annals_facts::{ExtractError, Extractor, Message, Proposal};
use fastrand::Rng;
use serde_json::json;
use tempfile::TempDir;

use crate::log::Verdict;
use crate::{
    ErrorKind, FactQuery, ImportOptions, ImportSource, Memory, Mode, NewEpisode, Options, Query, Result, Selection,
    SnapshotOptions, Time,
};
use disk::{Disk, Fault};
use model::{Home, Model, Note, Sight, TOPICS, USERS};

const STEPS: usize = 60;
const SESSIONS: [&str; 3] = ["home", "work", "trip"];

#[tokio::test]
async fn a_store_matches_its_model_through_any_faults() {
    let asked = env::var("ANNALS_TEST_SEEDS").ok();
    let (first, end) = asked.as_deref().unwrap_or("0..12").split_once("..").unwrap();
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

#[derive(Debug, Clone)]
enum Work {
    Add(Note),
    Import(Vec<Note>),
    Consolidate,
    Forget(&'static str, Option<&'static str>),
    Index,
    Rebuild,
    Snapshot,
    /// Goes on in a new store, from the last snapshots.
    Restore,
    /// Ends the process, cleanly or not, and perhaps loses the projections.
    Restart(Option<Fault>),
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
        let fault = fault.map(|fault| (fault, self.random.usize(..=self.calls.get(&kind).copied().unwrap_or(40))));
        self.story.push(format!("{work:?} with {fault:?}"));
        *self.tally.entry(kind.clone()).or_default() += 1;

        let after = self.prepare(&work);
        self.disk.arm(fault);
        let outcome = self.perform(&work).await;
        if self.disk.struck().is_none() {
            self.calls.insert(kind, self.disk.calls());
        }
        match &outcome {
            // There is no embedding model, which these say once they have done all the rest.
            Err(error) if error.kind() == ErrorKind::Model && matches!(work, Work::Index | Work::Rebuild) => {}
            Err(error) => {
                self.story.push(format!("  failed: {error}"));
                assert!(self.disk.struck().is_some() && error.kind() != ErrorKind::Damaged, "{error}");
            }
            Ok(()) if matches!(work, Work::Forget(..)) => self.assert_no_file_holds(&after.forgotten_marks),
            Ok(()) => {}
        }
        self.recover().await;

        if outcome.is_err() {
            // A commit that failed at its very end is in doubt, and hidden, until the next writer begins.
            self.memory().store.log.write(&mut |_| Ok(Verdict::Discard)).unwrap();
        }
        let seen = self.look().await;
        if outcome.is_ok() || seen == USERS.map(|user| after.sight(user)) {
            self.model = after;
        }
        assert_eq!(seen, USERS.map(|user| self.model.sight(user)));
        self.check_ids().await;
        if outcome.is_err() {
            self.settle(&work).await;
        }
        if self.random.usize(..8) == 0 {
            let verification = self.memory().verify().await.unwrap();
            assert!(verification.ok, "{verification:?}");
        }
    }

    fn choose(&mut self) -> Work {
        let (user, session) = (self.random.choice(USERS).unwrap(), self.random.choice(SESSIONS));
        self.last_work = match self.random.usize(..100) {
            0..30 => Work::Add(self.note(0)),
            30..42 => Work::Import((0..self.random.usize(1..6)).map(|number| self.note(number)).collect()),
            42..54 => Work::Consolidate,
            54..62 => Work::Forget(user, session.filter(|_| self.random.usize(..5) > 0)),
            62..66 => Work::Index,
            66..69 => Work::Rebuild,
            69..77 => Work::Snapshot,
            77..80 if !self.snapshots.0.is_empty() => Work::Restore,
            80..90 => Work::Restart(self.random.choice([None, Some(Fault::Kill), Some(Fault::PowerCut)]).unwrap()),
            // As a caller does who was not sure of the answer.
            _ => self.last_work.clone(),
        };
        self.last_work.clone()
    }

    /// The notes of one step have different keys.
    fn note(&mut self, number: usize) -> Note {
        let (serial, random) = (self.story.len() * 10 + number, &mut self.random);
        Note {
            user: random.choice(USERS).unwrap(),
            key: format!("key{}", (number + serial / 10) % 5 + 5 * random.usize(..3)),
            session: random.choice(SESSIONS).unwrap(),
            time: Time::from_unix_micros((random.i64(0..10_000) * 10_000 + serial as i64) * 1_000_000, 0).unwrap(),
            mark: format!("mark{serial}q"),
            topic: random.choice(TOPICS).unwrap(),
            city: random.choice([Some("Oslo"), Some("Lyon"), Some("Leeds"), None]).unwrap(),
            padding: if random.usize(..20) == 0 { random.usize(..300_000) } else { 0 },
        }
    }

    /// Sets the stage for `work`, and gives the model as it will be once that is done.
    fn prepare(&mut self, work: &Work) -> Model {
        let mut after = self.model.clone();
        match work {
            Work::Add(note) => after.add(note),
            Work::Import(notes) => notes.iter().for_each(|note| after.import(note)),
            Work::Consolidate => after.consolidate(),
            Work::Forget(user, session) => {
                after.forget(user, *session);
                self.snapshots.1 = false;
            }
            Work::Restore => {
                (self.store, self.model) = (self.new_path(), Model::default());
                self.processes.clear();
                self.start_processes();
                (self.snapshots.1, after) = (false, self.snapshots.2.clone());
            }
            Work::Index | Work::Rebuild | Work::Snapshot | Work::Restart(_) => {}
        }
        after
    }

    async fn perform(&mut self, work: &Work) -> Result<()> {
        let memory = self.memory();
        match work {
            Work::Add(note) => {
                let episode = NewEpisode::new(note.text()).key(&note.key).session(note.session).time(note.time);
                memory.user(note.user)?.add(episode).await.map(drop)
            }
            Work::Import(notes) => {
                let line = |note @ Note { user, key, session, time, .. }: &Note| json!({ "text": note.text(), "user": user, "key": key, "session": session, "time": time });
                let lines: String = notes.iter().map(|note| format!("{}\n", line(note))).collect();
                let source = ImportSource::Stream(Box::new(Cursor::new(lines)));
                memory.import([source], ImportOptions::default()).await.map(|report| assert_eq!(report.failed, 0))
            }
            Work::Consolidate => memory.consolidate().await.map(drop),
            Work::Forget(user, session) => {
                let selection = session.map_or(Selection::All, |session| Selection::Session(session.into()));
                memory.user(user)?.forget(selection).await.map(drop)
            }
            Work::Index => memory.index().await.map(drop),
            Work::Rebuild => memory.rebuild().await.map(drop),
            Work::Snapshot => {
                let (target, mut chain) = (self.new_path(), self.snapshots.0.clone());
                chain.retain(|_| self.snapshots.1);
                let options = chain.last().into_iter().fold(SnapshotOptions::default(), SnapshotOptions::base);
                memory.snapshot(&target, options).await.inspect_err(|_| assert!(!target.exists()))?;
                chain.push(target);
                self.snapshots = (chain, true, self.model.clone());
                Ok(())
            }
            Work::Restore => memory.restore(&self.snapshots.0).await.map(drop),
            Work::Restart(fault) => {
                fault.inspect(|&fault| self.disk.strike(fault));
                drop(memory);
                self.processes.pop();
                if self.random.usize(..4) == 0 {
                    self.processes.clear();
                    crate::disk::remove(&self.store.join("projections"))?;
                    crate::disk::remove(&self.store.join("checkpoints"))?;
                }
                Ok(())
            }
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
                assert!(outcome.is_ok() || self.disk.struck().is_some(), "{outcome:?}");
                *self.tally.entry("struck while recovering".into()).or_default() += self.disk.struck().iter().count();
            }
        }
        self.start_processes();
    }

    /// Finishes the two kinds of failed work whose progress cannot be seen.
    async fn settle(&mut self, work: &Work) {
        match work {
            Work::Consolidate => {
                self.memory().consolidate().await.unwrap();
                self.model.consolidate();
            }
            Work::Forget(..) => {
                self.memory().finish_forgetting().await.unwrap();
                self.assert_no_file_holds(&self.model.forgotten_marks);
            }
            _ => {}
        }
    }

    /// What each user sees, through either process.
    async fn look(&mut self) -> [Sight; 2] {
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
        let episodes = sights.iter().map(|sight| sight.episodes.len()).sum::<usize>();
        assert_eq!(self.memory().status().await.unwrap().pending_embeddings, episodes);
        sights
    }

    async fn check_ids(&mut self) {
        for name in USERS {
            let stored = self.memory().user(name).unwrap().log(Selection::All, usize::MAX).await.unwrap();
            for (known, stored) in self.model.episodes.iter_mut().filter(|it| it.note.user == name).zip(stored) {
                assert_eq!(*known.id.get_or_insert(stored.id), stored.id, "{}", stored.key);
            }
        }
    }

    fn assert_no_file_holds(&self, marks: &[String]) {
        let any_mark = regex::bytes::Regex::new(r"mark[0-9]+q").unwrap();
        let entries = ignore::WalkBuilder::new(&self.store).standard_filters(false).build().flatten();
        for path in entries.map(ignore::DirEntry::into_path).filter(|path| path.is_file()) {
            for found in any_mark.find_iter(&fs::read(&path).unwrap()) {
                let forgotten = marks.iter().find(|mark| mark.as_bytes() == found.as_bytes());
                assert_eq!(forgotten, None, "{}", path.display());
            }
        }
    }

    /// The process that works next.
    fn memory(&self) -> Memory {
        self.processes[1].clone()
    }

    fn start_processes(&mut self) {
        while self.processes.len() < 2 {
            let options = Options::default().set("offline", true).set("embedding_model", "no/model");
            let mut store = options.extractor(Scripted).open_store(self.store.clone()).unwrap();
            store.replace_log(self.disk.log(&self.store.join("log.redb")));
            self.processes.push(Memory { store: Arc::new(store) });
        }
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
