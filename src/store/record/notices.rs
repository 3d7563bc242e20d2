//! Writing the notice that tells other stores what is forgotten, taking in theirs, and writing what a notice has named.

use std::collections::{BTreeMap, BTreeSet};

use annals_facts::timeline::statement_key;
use annals_schemas::{Change, EpisodeId, ErasedKeys, Erasure, ItemName, Noted, Notice, Reason, Seq, UserId};

use super::Recorder;
use super::draft::Draft;
use super::recorder::Way;
use crate::error::Result;
use crate::items::{Names, chain, wing_hash};
use crate::log::{Key, Owner};
use crate::store::write::{Effect, IfForgotten, NewTombstone};

/// What a notice needs to know of an episode.
#[derive(Default)]
struct Subject {
    key: String,
    life: u32,
    ids: Vec<EpisodeId>,
    /// The hash of each wing that it was ever in.
    wings: BTreeSet<String>,
}

/// Names by wing. What is another member's is filed under none, since no member may erase it for the rest.
#[derive(Default)]
struct Filing(BTreeMap<String, BTreeSet<ItemName>>);

impl Filing {
    fn add<'a>(&mut self, of: Names, wings: impl IntoIterator<Item = &'a String>, name: ItemName) {
        let mut wings = Vec::from_iter(wings.into_iter().filter(|_| of.member.is_none()).cloned());
        wings.extend(wings.is_empty().then(String::new));
        wings.into_iter().for_each(|wing| _ = self.0.entry(wing).or_default().insert(name.clone()));
    }
}

impl Recorder<'_> {
    /// None for a tombstone that is this store's own affair.
    pub(super) fn notice_of(&mut self, tombstone: &NewTombstone) -> Result<Option<Notice>> {
        let NewTombstone { user, episodes, session, readings, claims, events, kept, .. } = tombstone;
        let (Some(reason), mut filing) = (tombstone.reason, Filing::default()) else { return Ok(None) };
        for &id in episodes {
            let Subject { key, life, ids, wings } = self.subject(user, id)?;
            for names in Names::of(&key, life).lives() {
                // What retention keeps of an episode names its id, and is not to go.
                let of_ids = ids.iter().filter(|_| reason == Reason::Request).map(|&id| names.id(id));
                let all = of_ids.chain(session.iter().map(|it| names.session(it))).chain([names.episode()]);
                all.for_each(|name| filing.add(names, &wings, name));
            }
        }
        for same in readings.chunk_by(|a, b| a.episode == b.episode) {
            let Subject { key, life, wings, .. } = self.subject(user, same[0].episode)?;
            let names = Names::of(&key, life);
            same.iter().for_each(|reading| filing.add(names, &wings, names.reading(reading)));
        }
        for claim in claims {
            let Subject { key, life, mut wings, .. } = self.subject(user, claim.episode)?;
            wings.insert(wing_hash(claim.wing.as_deref()));
            let names = Names::of(&key, life);
            filing.add(names, &wings, names.claim(&claim.key));
        }
        events.iter().try_for_each(|&seq| self.file_event(seq, &mut filing))?;
        if tombstone.is_whole_user {
            filing.add(Names::default(), [], Names::user());
        }
        let names = filing.0.into_iter().map(|(wing, names)| (wing, Vec::from_iter(names))).collect();
        Ok(Some(Notice { owner: Owner::from(user).to_string(), reason, names, kept: kept.clone() }))
    }

    /// An episode that retention has erased has only its id left, which then stands for its key.
    fn subject(&self, user: &UserId, id: EpisodeId) -> Result<Subject> {
        let mut subject = Subject { key: id.to_string(), ..Subject::default() };
        let latest = self.transaction.seq_of(&Key::id(user, id))?;
        for record in latest.into_iter().flat_map(|seq| chain(&*self.transaction, seq)) {
            let Change::Episode(revision) = record?.event.change else { continue };
            subject.wings.insert(wing_hash(revision.episode.wing.as_deref()));
            if subject.ids.is_empty() {
                (subject.key, subject.life) = (revision.episode.key, revision.descent.life);
                subject.ids = [revision.descent.former_ids, vec![revision.episode.id]].concat();
            }
        }
        Ok(subject)
    }

    fn file_event(&self, seq: Seq, filing: &mut Filing) -> Result<()> {
        let Some(record) = self.transaction.get(seq)? else { return Ok(()) };
        let mut names = Names::by(record.event.arrival.as_ref().and_then(|arrival| arrival.member.as_deref()));
        let wing = match &record.event.change {
            Change::Episode(it) => {
                names = Names::of(&it.episode.key, 0);
                it.episode.wing.as_deref()
            }
            Change::Statement(it) => it.assertion.wing.as_deref(),
            Change::Project(note) if let Noted::Tie(tie) = &note.says => Some(&*tie.wing),
            Change::Alias(_) | Change::Pin(_) => None,
            _ => return Ok(()),
        };
        let wing = [wing_hash(wing)];
        filing.add(names, &wing, names.event(record.id()));
        if let Change::Statement(it) = &record.event.change {
            filing.add(names, &wing, names.claim(&statement_key(record.event.first_recorded(), &it.assertion)));
            let lives = it.key.iter().flat_map(|key| Names::of(key, it.life).lives());
            lives.for_each(|names| filing.add(names, &wing, names.statement()));
        }
        Ok(())
    }

    /// Records another store's notice, unless it has no new name. It bars what it names, and erases nothing yet.
    pub(super) fn notice(&mut self, notice: &Notice, via: &str) -> Result<Effect> {
        let owner = Owner::parse(&notice.owner).unwrap_or(Owner::STORE);
        let mut keys = notice.names.values().flatten().map(|name| Key::noticed(&notice.owner, name));
        if keys
            .try_fold(true, |has_all, key| self.transaction.seq_for(&key, owner).map(|it| has_all && it.is_some()))?
        {
            return Ok(Effect::Unchanged);
        }
        let notice = Some(Notice { kept: Vec::new(), ..notice.clone() });
        let keys = ErasedKeys { salt: self.salt_to_erase()?, hashes: Vec::new(), notice };
        let way = Way { via: Some(via), ..Way::default() };
        self.push_arrived(Change::Erasure(Erasure { user: UserId::default(), keys }), None, way).map(|()| Effect::Added)
    }

    /// The first life of a key in which no notice has any of the names that `names_of` gives.
    pub(super) fn next_life(
        &mut self,
        user: &UserId,
        key: &str,
        names_of: impl Fn(Names) -> Vec<ItemName>,
    ) -> Result<u32> {
        let mut life = 0;
        if self.has_notices()? {
            let mut is_named = self.notices(user)?;
            while names_of(Names::of(key, life))
                .into_iter()
                .try_fold(false, |any, it| is_named(it).map(|it| any | it))?
            {
                life += 1;
            }
        }
        Ok(life)
    }

    /// The life of a new episode under `key`, unless it is to be skipped as forgotten, here or in another store.
    pub(super) fn life_for(&mut self, draft: &Draft, key: &str, rule: IfForgotten) -> Result<Option<u32>> {
        let user = &draft.episode.user;
        let session = draft.episode.session.as_deref().filter(|_| draft.source.is_some());
        let of_session = |names: Names| Vec::from_iter(session.map(|session| names.session(session)));
        let life = self.next_life(user, key, |names| [of_session(names), vec![names.episode()]].concat())?;
        if life == 0 || rule == IfForgotten::Write {
            return Ok(Some(life));
        }
        // What this store has erased itself, it has judged by the text too, and may have found to be another.
        let is_key_barred = self.next_life(user, key, |names| vec![names.episode()])? > 0
            && self.erased_at(&Key::episode(user, key))?.is_none();
        let is_session_barred = match session {
            Some(session) if self.next_life(user, key, of_session)? > 0 => {
                self.erased_at(&Key::revived_session(user, session))?.is_none()
            }
            _ => false,
        };
        Ok(Some(life).filter(|_| !is_key_barred && !is_session_barred))
    }
}
