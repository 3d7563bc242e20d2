//! The kinds of work, each done to one machine and to the model.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use super::World;
use super::model::Key;
use crate::memory::simulation::disk::{Disk, Fault};
use crate::memory::simulation::files;
use crate::memory::simulation::model::{Note, TOPICS, USERS};
use crate::{
    Correction, Episode, FactQuery, ImportOptions, ImportSource, Labels, Mentions, NewEpisode, NewFact, Selection,
    Time, Update, UserMemory, disk,
};

const CITIES: [&str; 3] = ["Oslo", "Lyon", "Leeds"];
/// Turns in the transcript that every machine has.
const TURNS: usize = 4;

impl World {
    pub(super) async fn step(&mut self) {
        let (at, name) = (self.random.usize(..self.machines.len()), self.random.choice(USERS).unwrap());
        let (user, roll) = (self.memory(at).user(name).unwrap(), self.random.usize(..100));
        self.story.push(format!("{at}, {name}, roll {roll}"));
        let episodes = user.log(Selection::All, usize::MAX).await.unwrap();
        for episode in &episodes {
            self.model.note_id(&(name, episode.key.clone()), self.life_of(episode), episode.id);
        }
        let any = self.random.choice(&episodes);
        match roll {
            0..20 => self.write(at, name, &user, &episodes).await,
            20..26 => self.import(at, name, &episodes).await,
            26..30 if let Some(episode) = any => {
                let labels = Labels::default().wing(self.random.choice(["attic", "cellar"]).unwrap());
                user.update(episode.id, Update::default().labels(labels)).await.unwrap();
            }
            30..38 => drop(user.memory.consolidate().await.unwrap()),
            38..46 if let Some(episode) = any => {
                let going = if self.random.usize(..5) == 0 { &episodes[..] } else { std::slice::from_ref(episode) };
                let selection = if going.len() > 1 { Selection::All } else { Selection::Episodes(vec![episode.id]) };
                self.story.push(format!("  forgets {:?}", Vec::from_iter(going.iter().map(|it| &it.text))));
                user.forget(selection).await.unwrap();
                for episode in going {
                    let (key, lives) = ((name, episode.key.clone()), self.life_of(episode) + 1);
                    for ended in [&mut self.model.ended, &mut self.machines[at].ended] {
                        ended.entry(key.clone()).and_modify(|it| *it = lives.max(*it)).or_insert(lives);
                    }
                }
            }
            46..60 => self.correct(&user.memory.user(USERS[1]).unwrap()).await,
            60..63 => {
                drop(user);
                let backup = self.scratch.path().join(self.story.len().to_string());
                let machine = &mut self.machines[at];
                (machine.memory, machine.disk) = (None, Disk::default());
                files::copy(&machine.store, &backup);
                machine.backup = Some((backup, machine.ended.clone()));
            }
            63..66 if let Some((backup, ended)) = self.machines[at].backup.clone() => {
                // What it had not yet sent would be lost with its disk.
                drop(user);
                self.sync(at, None).await;
                let machine = &mut self.machines[at];
                (machine.memory, machine.disk, machine.ended) = (None, Disk::default(), ended);
                disk::remove(&machine.store).unwrap();
                files::copy(&backup, &machine.store);
            }
            _ => {
                drop(user);
                self.carrier.deliver(at, Some(&mut self.random));
                let fault = self.random.choice([Fault::Error, Fault::Kill, Fault::PowerCut]).filter(|_| roll % 3 == 0);
                let fault = fault.map(|fault| (fault, self.random.usize(..120)));
                self.story.push(format!("  syncs with {fault:?}"));
                self.sync(at, fault).await;
            }
        }
    }

    fn life_of(&self, episode: &Episode) -> usize {
        self.model.life_of(&files::marks_in(episode.text.as_bytes()).pop_first().unwrap())
    }

    /// The life that a key would have if it were written on a machine that lacks it, unless the model cannot tell.
    fn next_life(&self, at: usize, key: &Key) -> Option<usize> {
        let [known, all] =
            [&self.machines[at].ended, &self.model.ended].map(|it| it.get(key).copied().unwrap_or_default());
        Some(known).filter(|&known| known == all)
    }

    /// Few keys and few times, so that writes meet and facts tie.
    fn note(&mut self, user: &'static str, key: String, serial: usize) -> Note {
        let time = Time::from_unix_micros(self.random.i64(1..5) * 86_400_000_000, 0).unwrap();
        let (topic, city) = (self.random.choice(TOPICS).unwrap(), self.random.choice(CITIES));
        Note { user, key, session: "chat", time, mark: format!("mark{serial}q"), topic, city, padding: 0 }
    }

    async fn write(&mut self, at: usize, name: &'static str, user: &UserMemory, episodes: &[Episode]) {
        let key = (name, format!("key{}", self.random.usize(..5)));
        let (note, shown) =
            (self.note(name, key.1.clone(), 100 + self.story.len()), episodes.iter().find(|it| it.key == key.1));
        let Some(life) = shown.map(|it| self.life_of(it)).or_else(|| self.next_life(at, &key)) else { return };
        self.story.push(format!("  writes {key:?} in life {life}: {}", note.text()));
        match shown {
            Some(episode) if self.random.bool() => drop(user.update(episode.id, &*note.text()).await.unwrap()),
            _ => drop(
                user.add(NewEpisode::new(note.text()).key(&note.key).session(note.session).time(note.time))
                    .await
                    .unwrap(),
            ),
        }
        let saw = shown.into_iter().flat_map(|episode| files::marks_in(episode.text.as_bytes()));
        self.model.write(&key, life, &note.mark, saw.collect());
    }

    /// Imports the start of the transcript. It never brings back a turn that any machine has forgotten.
    async fn import(&mut self, at: usize, name: &'static str, episodes: &[Episode]) {
        let mut lines = String::new();
        for turn in 0..self.random.usize(1..=TURNS) {
            let (key, mark) =
                ((name, format!("turn{turn}")), format!("mark{}q", turn + TURNS * usize::from(name == USERS[0])));
            let text = format!("I live in {} near {mark}, with some tea.", CITIES[turn % 2]);
            lines +=
                &format!("{}\n", json!({"text": text, "key": key.1, "session": "transcript", "time": "1970-01-03"}));
            if !episodes.iter().any(|it| it.key == key.1) {
                self.model.write(&key, 0, &mark, BTreeSet::new());
            }
        }
        let file = self.scratch.path().join(format!("transcript-{at}.jsonl"));
        fs::write(&file, lines).unwrap();
        let options = ImportOptions::default().user(name.parse().unwrap());
        let report = self.memory(at).import([ImportSource::Path(file)], options).await.unwrap();
        self.story.push(format!("  imports {} of {}", report.added, report.added + report.duplicates));
    }

    /// Says something of a fact. It may be refused, as when the fact has ended.
    async fn correct(&mut self, user: &UserMemory) {
        let facts = user.facts(FactQuery::default().history()).await.unwrap();
        let [one, other] = [(); 2].map(|()| self.random.choice(CITIES).unwrap());
        let (fact, roll) = (self.random.choice(&facts).map(|fact| fact.id), self.random.usize(..9));
        let outcome = match (roll, fact) {
            (0, Some(id)) => user.retract_fact(id).await.map(drop),
            (1, Some(id)) => user.end_fact(id, None).await.map(drop),
            (2, Some(id)) => user.correct_fact(id, Correction::new(one)).await.map(drop),
            (3, Some(id)) => user.pin_fact(id, self.random.bool()).await.map(drop),
            (4, Some(id)) => user.forget_fact(id, Mentions::Keep).await.map(drop),
            (5, _) => user.add_alias(one, other).await,
            (6, _) => user.remove_alias(one).await,
            _ => user.add_fact(NewFact::new("I", "lives_in", one)).await.map(drop),
        };
        self.story.push(format!(
            "  corrects {fact:?} by {roll}, {one}, {other}: {:?}",
            outcome.as_ref().err().map(|it| it.kind())
        ));
        assert!(
            outcome.err().is_none_or(|it| matches!(it.kind(), crate::ErrorKind::Invalid | crate::ErrorKind::NotFound))
        );
    }
}
