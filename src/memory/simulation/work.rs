//! The kinds of work: how one is chosen, what it should do to the model, and doing it to the store.

use std::fs;
use std::io::Cursor;

use serde_json::json;

use super::disk::Fault;
use super::model::{AUTHOR, Model, Note, TOPICS, USERS};
use super::{World, files};
use crate::memory::parts;
use crate::snapshot::schedule;
use crate::store::Write;
use crate::{ImportOptions, ImportSource, NewEpisode, Result, Selection, SnapshotOptions, Time, UserId};

const SESSIONS: [&str; 3] = ["home", "work", "trip"];
const DAY_MICROS: i64 = 86_400_000_000;

#[derive(Debug, Clone)]
pub(super) enum Work {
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
    /// Retention erases what was said before this time, and keeps its facts.
    Expire(Time),
    /// The file is given sections with these marks, and imported.
    EditFile(Vec<String>),
    ForgetPassage(String),
    /// The schedule takes a snapshot, and keeps two.
    Schedule,
    /// The schedule's target goes out of reach, or comes back.
    ToggleTarget,
    BackUp,
    /// The backup is copied over the store: all of it, or only its log.
    RollBack(bool),
    Move,
    /// Everything is forgotten in a copy of the store.
    ForgetInCopy,
}

impl World {
    pub(super) fn choose(&mut self) -> Work {
        let (user, session) = (self.random.choice(USERS).unwrap(), self.random.choice(SESSIONS));
        self.last_work = match self.random.usize(..135) {
            0..30 => Work::Add(self.note(0)),
            30..42 => Work::Import((0..self.random.usize(1..6)).map(|number| self.note(number)).collect()),
            42..54 => Work::Consolidate,
            54..62 => Work::Forget(user, session.filter(|_| self.random.usize(..5) > 0)),
            62..66 => Work::Index,
            66..69 => Work::Rebuild,
            69..77 => Work::Snapshot,
            77..80 if !self.snapshots.0.is_empty() => Work::Restore,
            80..90 => Work::Restart(self.random.choice([None, Some(Fault::Kill), Some(Fault::PowerCut)]).unwrap()),
            90..94 => Work::Expire(Time::from_unix_micros(self.random.i64(0..50_000_000) * 1_000_000, 0).unwrap()),
            94..101 => Work::EditFile(self.edited_file()),
            101..105 if let Some(mark) = self.random.choice(&self.model.passages) => Work::ForgetPassage(mark.clone()),
            105..113 => Work::Schedule,
            113..116 => Work::ToggleTarget,
            116..120 => Work::BackUp,
            120..123 => Work::RollBack(self.random.bool()),
            123..125 => Work::Move,
            125..127 => Work::ForgetInCopy,
            // As a caller does who was not sure of the answer.
            _ => self.last_work.clone(),
        };
        self.last_work.clone()
    }

    fn edited_file(&mut self) -> Vec<String> {
        self.sections.retain(|_| self.random.usize(..5) > 0);
        for number in 0..self.random.usize(1..3) {
            let place = self.random.usize(..=self.sections.len());
            self.sections.insert(place, format!("mark{}q", self.story.len() * 10 + number));
        }
        self.sections.clone()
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
    pub(super) fn prepare(&mut self, work: &Work) -> Model {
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
                (self.target, self.backup) = (self.store.with_extension("snapshots"), None);
                self.processes.clear();
                self.start_processes();
                (self.snapshots.1, after) = (false, self.snapshots.2.clone());
            }
            Work::Expire(cutoff) => {
                after.expire(*cutoff);
                self.snapshots.1 = false;
            }
            Work::EditFile(marks) => after.import_file(marks),
            Work::ForgetPassage(mark) => {
                after.forget_passage(mark);
                self.snapshots.1 = false;
            }
            Work::BackUp if self.store.join("store.json").exists() => {
                let backup = self.new_path();
                self.while_stopped(|store| files::copy(store, &backup));
                self.backup = Some((backup, self.model.clone()));
            }
            Work::RollBack(is_whole) if let Some((backup, then)) = self.backup.clone() => {
                self.while_stopped(|store| match is_whole {
                    true => files::copy(&backup, store),
                    false => {
                        fs::copy(backup.join("log.redb"), store.join("log.redb")).unwrap();
                        files::copy(&backup.join("log.archive"), &store.join("log.archive"));
                    }
                });
                (self.snapshots.1, after) = (false, then);
            }
            Work::Move if self.store.join("store.json").exists() => {
                let (moved, stale) = (self.new_path(), self.memory());
                fs::rename(&self.store, &moved).unwrap();
                assert!(
                    stale
                        .store
                        .writer
                        .write(vec![Write::Withdraw { user: UserId::default(), key: "any".into() }])
                        .is_err()
                );
                assert!(!std::mem::replace(&mut self.store, moved).exists());
                drop(stale);
                self.while_stopped(|_| ());
            }
            _ => {}
        }
        after
    }

    pub(super) async fn perform(&mut self, work: &Work) -> Result<()> {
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
            Work::Expire(cutoff) => {
                let now = Time::from_unix_micros(cutoff.unix_micros() + DAY_MICROS, 0)?;
                let options = self.options().set("retention.days", 1).set("retention.keep_facts", true);
                self.open(options.clock(move || now)).forget_expired().await.map(drop)
            }
            Work::EditFile(marks) => {
                // Long enough that no two share a passage.
                let sections = marks.iter().map(|mark| format!("# Section\n\n{mark}{}\n\n", " and so on".repeat(100)));
                let project = self.scratch.path().join("project");
                fs::create_dir_all(&project).unwrap();
                fs::write(project.join("notes.md"), String::from_iter(sections)).unwrap();
                let options = ImportOptions::default().user(AUTHOR.parse()?);
                memory.import([ImportSource::Path(project)], options).await.map(|report| assert_eq!(report.failed, 0))
            }
            Work::ForgetPassage(mark) => {
                let passages = memory.user(AUTHOR)?.log(Selection::All, usize::MAX).await?;
                let ids = passages.iter().filter(|it| it.text.contains(mark)).map(|it| it.id).collect();
                memory.user(AUTHOR)?.forget(Selection::Episodes(ids)).await.map(drop)
            }
            Work::Schedule if !self.target_elsewhere().exists() => {
                let store = &parts::snapshots(&memory.store);
                schedule::add(store, schedule::list(store)?.last())?;
                schedule::list(store)?.iter().rev().skip(2).try_for_each(|old| schedule::remove(store, &old.name))
            }
            Work::ToggleTarget if self.target.exists() => {
                fs::rename(&self.target, self.target_elsewhere()).unwrap();
                Ok(())
            }
            Work::ToggleTarget if self.target_elsewhere().exists() => {
                fs::rename(self.target_elsewhere(), &self.target).unwrap();
                schedule::catch_up(&parts::snapshots(&memory.store))
            }
            Work::ForgetInCopy if self.target.exists() => {
                let (copy, originals) = (self.new_path(), files::contents(&self.target));
                files::copy(&self.store, &copy);
                let copy = self.options().open(copy).await?;
                for user in USERS {
                    copy.user(user)?.forget(Selection::All).await?;
                }
                assert!(files::contents(&self.target) == originals);
                Ok(())
            }
            Work::Schedule
            | Work::ToggleTarget
            | Work::ForgetInCopy
            | Work::BackUp
            | Work::RollBack(_)
            | Work::Move => Ok(()),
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
}
