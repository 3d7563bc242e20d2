//! What a store should hold, in the plainest terms.

use std::collections::BTreeSet;

use annals_schemas::{EpisodeId, Time};

pub(super) const USERS: [&str; 2] = ["ana", "ben"];
/// The user whose memories are the passages of one file.
pub(super) const AUTHOR: &str = "cy";
pub(super) const TOPICS: [&str; 3] = ["tea", "chess", "ferry"];

/// One write.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Note {
    pub user: &'static str,
    pub key: String,
    pub session: &'static str,
    /// No two notes have the same time, or the same mark.
    pub time: Time,
    pub mark: String,
    pub topic: &'static str,
    pub city: Option<&'static str>,
    pub padding: usize,
}

impl Note {
    pub fn text(&self) -> String {
        let Self { mark, topic, .. } = self;
        let claim = self.city.map_or("Nothing new".into(), |city| format!("I live in {city}"));
        format!("{claim} near {mark}, with some {topic}.{}", " ".repeat(self.padding))
    }
}

#[derive(Debug, Clone)]
pub(super) struct Episode {
    pub note: Note,
    /// Known from the first time that it is seen.
    pub id: Option<EpisodeId>,
    /// The note as consolidation last read it.
    read: Option<Note>,
    /// The marks of all its revisions.
    marks: Vec<String>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Model {
    pub episodes: Vec<Episode>,
    pub forgotten_marks: Vec<String>,
    forgotten_keys: BTreeSet<(&'static str, String)>,
    forgotten_sessions: BTreeSet<(&'static str, &'static str)>,
    /// The notes whose facts have outlived them.
    kept: Vec<Note>,
    /// The marks of the file's passages.
    pub passages: BTreeSet<String>,
}

/// What each user sees, and the marks of the file's passages.
pub(super) type Sights = ([Sight; 2], BTreeSet<String>);

/// All that one user can see.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Sight {
    /// Keys and texts, in the order written.
    pub episodes: Vec<(String, String)>,
    /// The keys that a search for each topic finds.
    pub found: Vec<BTreeSet<String>>,
    pub homes: Vec<Home>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Home {
    pub city: String,
    pub from: Time,
    pub to: Option<Time>,
    pub evidence: usize,
}

impl Model {
    pub fn add(&mut self, note: &Note) {
        match self.episodes.iter_mut().find(|it| (it.note.user, &it.note.key) == (note.user, &note.key)) {
            Some(episode) => {
                episode.note = note.clone();
                episode.marks.push(note.mark.clone());
            }
            None => {
                self.episodes.push(Episode { note: note.clone(), id: None, read: None, marks: vec![note.mark.clone()] })
            }
        }
        self.forgotten_keys.remove(&(note.user, note.key.clone()));
    }

    pub fn import(&mut self, note: &Note) {
        let is_forgotten = self.forgotten_keys.contains(&(note.user, note.key.clone()));
        if !is_forgotten && !self.forgotten_sessions.contains(&(note.user, note.session)) {
            self.add(note);
        }
    }

    pub fn consolidate(&mut self) {
        self.episodes.iter_mut().for_each(|episode| episode.read = Some(episode.note.clone()));
    }

    /// Forgets one session of a user's, or all of them.
    pub fn forget(&mut self, user: &str, session: Option<&str>) {
        let sessions = self.episodes.iter().map(|it| (it.note.user, it.note.session));
        self.forgotten_sessions.extend(sessions.filter(|&it| Some(it) == session.map(|session| (user, session))));
        self.kept.retain(|note| note.user != user || session.is_some());
        self.erase(|note| note.user == user && session.is_none_or(|session| note.session == session));
        // A replaced text goes with the session that it was in, and so does what was read in it.
        for Episode { note, read, .. } in &mut self.episodes {
            read.take_if(|it| it.user == user && Some(it.session) == session && it.mark != note.mark);
        }
    }

    /// Erases what was said before `cutoff`, and keeps its facts.
    pub fn expire(&mut self, cutoff: Time) {
        let is_expired = |note: &Note| note.time.unix_micros() < cutoff.unix_micros();
        self.kept.extend(self.episodes.iter().map(|it| it.note.clone()).filter(is_expired));
        self.erase(is_expired);
    }

    pub fn is_all_read(&self) -> bool {
        self.episodes.iter().all(|episode| episode.read.as_ref() == Some(&episode.note))
    }

    pub fn import_file(&mut self, marks: &[String]) {
        self.passages = marks.iter().filter(|mark| !self.forgotten_marks.contains(mark)).cloned().collect();
    }

    pub fn forget_passage(&mut self, mark: &str) {
        self.forgotten_marks.extend(self.passages.take(mark));
    }

    pub fn sights(&self) -> Sights {
        (USERS.map(|user| self.sight(user)), self.passages.clone())
    }

    fn erase(&mut self, goes: impl Fn(&Note) -> bool) {
        for Episode { note, marks, .. } in self.episodes.extract_if(.., |episode| goes(&episode.note)) {
            self.forgotten_marks.extend(marks);
            self.forgotten_keys.insert((note.user, note.key));
        }
    }

    fn sight(&self, user: &str) -> Sight {
        let episodes = || self.episodes.iter().filter(|episode| episode.note.user == user);
        let notes = || episodes().map(|episode| &episode.note);
        let found = TOPICS.map(|topic| notes().filter(|it| it.topic == topic).map(|it| it.key.clone()).collect());

        let read = episodes().filter_map(|episode| episode.read.as_ref());
        let read = read.chain(self.kept.iter().filter(|note| note.user == user));
        let claims: BTreeSet<_> = read.filter_map(|note| Some((note.time, note.city?))).collect();
        let mut homes: Vec<Home> = Vec::new();
        for (time, city) in claims {
            match homes.last_mut() {
                Some(home) if home.city == city => home.evidence += 1,
                last => {
                    last.into_iter().for_each(|home| home.to = Some(time));
                    homes.push(Home { city: city.into(), from: time, to: None, evidence: 1 });
                }
            }
        }
        let episodes = notes().map(|note| (note.key.clone(), note.text().trim_end().to_owned())).collect();
        Sight { episodes, found: found.into(), homes }
    }
}
