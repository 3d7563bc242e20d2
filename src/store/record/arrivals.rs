//! Recording an item from another store, as the events that would have brought this store to the same state.

use annals_schemas::item::{EpisodeItem, Item, Reading, Single, Version};
use annals_schemas::{
    Change, Descent, EpisodeId, EventId, Extraction, Notice, Reason, Revision, Role, Seq, UserId, Withdrawal,
};

use super::Recorder;
use super::recorder::Way;
use crate::error::Result;
use crate::items::{
    MEMBER, Names, Struck, chain, episode_item, is_same_state, member_of, merged, rename, strike, with_later_parts,
};
use crate::log::{Key, Owner};
use crate::store::write::{Carrier, Effect, IfForgotten, Outcome};

/// The episode that the log has under an item's key.
struct Stored {
    item: EpisodeItem,
    seq: Seq,
    is_remote: bool,
}

impl Recorder<'_> {
    pub(super) fn item(&mut self, item: &Item, carrier: &Carrier) -> Result<Outcome> {
        let (user, mut item) = (item.user(), item.clone());
        let is_forced = *carrier == Carrier::Import(IfForgotten::Write);
        if let (Item::Episode(episode), Carrier::Import(_)) = (&mut item, carrier) {
            episode.life = self.life_of_imported(episode, is_forced)?;
        }
        let struck = match self.has_notices()? {
            true => strike(&mut item, &mut self.notices(user)?)?,
            false => Struck::Nothing,
        };
        let (way, mut was_struck) = (Way { via: carrier.via(), ..Way::default() }, struck != Struck::Nothing);
        let effect = match item {
            Item::Statement(it) if is_forced && struck == Struck::All => self.statement(&it.change, IfForgotten::Write),
            Item::Alias(it) if is_forced && struck == Struck::All => self.push(Change::Alias(it.change), Effect::Added),
            Item::Pin(it) if is_forced && struck == Struck::All => self.push(Change::Pin(it.change), Effect::Added),
            _ if struck == Struck::All => Ok(Effect::Forgotten),
            Item::Episode(it) => {
                was_struck |= self.has_named_text(user, &it.version.episode.key)?;
                self.arrived_episode(*it, way, is_forced)
            }
            Item::Kept(it) => self.arrived_kept(it, way),
            Item::Statement(it) => {
                let key = it.change.key.as_ref().map(|key| Key::statement(user, key));
                match key.map(|key| self.erased_here(&key)).transpose()?.flatten() {
                    Some(erasure) if erasure > it.event.id && !is_forced => Ok(Effect::Forgotten),
                    _ => self.single(it, |it| Change::Statement(*it), way),
                }
            }
            Item::Alias(it) => self.single(it, Change::Alias, way),
            Item::Pin(it) => self.single(it, Change::Pin, way),
            // How a machine files a project that it knows is its own affair.
            Item::Project(it) if self.has_any(it.change.marks.iter().map(|mark| Key::mark(user, mark)))? => {
                Ok(Effect::Unchanged)
            }
            Item::Project(it) => self.single(it, Change::Project, way),
        };
        effect.map(|effect| Outcome { was_struck, ..Outcome::of(effect) })
    }

    /// Whether the text that is stored under `key` was forgotten elsewhere, and can go as soon as it is replaced here.
    fn has_named_text(&mut self, user: &UserId, key: &str) -> Result<bool> {
        let latest = if self.has_notices()? { self.transaction.find(&Key::episode(user, key))? } else { None };
        latest.map_or(Ok(false), |latest| self.notices(user)?(Names::of(key, 0).event(latest.id())))
    }

    fn has_any(&self, mut keys: impl Iterator<Item = Key>) -> Result<bool> {
        keys.try_fold(false, |found, key| Ok(found || self.transaction.seq_of(&key)?.is_some()))
    }

    fn single<T>(&mut self, item: Single<T>, change: impl FnOnce(T) -> Change, way: Way) -> Result<Effect> {
        let (change, id) = (change(item.change), item.event.id);
        // An id holds the number that the event has in the store that wrote it, which may be this one.
        let is_own = id.seq() <= self.transaction.last_of(change.user().into())?
            && self
                .transaction
                .get(id.seq())?
                .is_some_and(|it| it.id() == id && it.event.change.user() == change.user());
        if is_own || self.transaction.seq_of(&Key::arrived(change.user(), id))?.is_some() {
            return Ok(Effect::Unchanged);
        }
        self.push_arrived(change, Some(item.event), Way { member: item.member.as_deref(), ..way })
            .map(|()| Effect::Added)
    }

    /// A store that has the episode itself needs no remains of it.
    fn arrived_kept(&mut self, item: Single<Extraction>, way: Way) -> Result<Effect> {
        let Extraction { user, episode, .. } = &item.change;
        let latest = self.transaction.seq_of(&Key::id(user, *episode))?;
        match latest.map(|seq| episode_item(&*self.transaction, seq)).transpose()?.flatten() {
            Some(it) if self.notices(user)?(Names::of(&it.version.episode.key, it.life).episode())? => {
                Ok(Effect::Waits)
            }
            Some(_) => Ok(Effect::Unchanged),
            None => {
                let kept = |it| Change::Extraction(Extraction { source: Seq::default(), is_kept: true, ..it });
                self.single(item, kept, way)
            }
        }
    }

    /// An export is no machine's word that anything was forgotten, so it joins the life that the store is in.
    fn life_of_imported(&mut self, item: &EpisodeItem, is_forced: bool) -> Result<u32> {
        let Version { episode, .. } = &item.version;
        if let Some(stored) = self.stored(&episode.user, &episode.key)? {
            return Ok(if is_forced { stored.item.life } else { stored.item.life.min(item.life) });
        }
        let names_of =
            |names: Names| episode.session.iter().map(|it| names.session(it)).chain([names.episode()]).collect();
        let next = if is_forced { self.next_life(&episode.user, &episode.key, names_of)? } else { 0 };
        Ok(next.max(item.life))
    }

    fn stored(&mut self, user: &UserId, key: &str) -> Result<Option<Stored>> {
        let Some((seq, change)) = self.latest(&Key::episode(user, key))? else { return Ok(None) };
        let is_remote = !matches!(change, Change::Episode(it) if !it.descent.is_remote);
        Ok(episode_item(&*self.transaction, seq)?.map(|item| Stored { item, seq, is_remote }))
    }

    /// The id of the event that erased `key` in this store alone, as retention does.
    fn erased_here(&mut self, key: &Key) -> Result<Option<EventId>> {
        let erasure = self.erased_at(key)?.map(|seq| self.transaction.get(seq)).transpose()?.flatten();
        Ok(erasure
            .filter(|it| it.event.change.erased_keys().is_some_and(|keys| keys.notice.is_none()))
            .map(|it| it.id()))
    }

    fn arrived_episode(&mut self, mut theirs: EpisodeItem, way: Way, is_forced: bool) -> Result<Effect> {
        let (user, key) = (theirs.version.episode.user.clone(), theirs.version.episode.key.clone());
        let named = theirs.version.episode.metadata.get(MEMBER).and_then(|name| name.as_str()).map(str::to_owned);
        let way = Way { member: member_of(&key).map(|(member, _)| named.as_deref().unwrap_or(member)), ..way };
        self.avoid_taken_ids(&mut theirs)?;
        let Some(ours) = self.stored(&user, &key)? else {
            let is_a_copy = theirs.version.is_as_imported && theirs.life == 0;
            let erasure = self.erased_here(&Key::episode(&user, &key))?.filter(|_| !is_forced);
            if erasure.is_some_and(|erasure| is_a_copy || erasure > theirs.version.event.id) {
                return Ok(Effect::Forgotten);
            }
            return self.restate(&theirs, None, way).map(|()| Effect::Added);
        };
        if theirs.life < ours.item.life {
            return Ok(Effect::Forgotten);
        }
        if theirs.life > ours.item.life {
            // The notice of the life that ended has yet to come, or to be acted on.
            let names = Names::of(&key, ours.item.life).lives().map(Names::episode).collect();
            let (owner, names) = (Owner::from(&user).to_string(), [(String::new(), names)].into());
            let notice = Notice { owner, reason: Reason::Request, names, kept: Vec::new() };
            return self.notice(&notice, way.via.unwrap_or_default()).map(|_| Effect::Waits);
        }

        let mut merged = merged(&ours.item, &theirs);
        if !ours.is_remote && merged.version.episode.text == ours.item.version.episode.text {
            merged.version.source = ours.item.version.source.clone().or(merged.version.source);
        }
        let other = if merged.version.event == theirs.version.event { &ours.item } else { &theirs };
        let are_live = merged.withdrawn.is_none() && other.withdrawn.is_none();
        let both = are_live.then(|| with_later_parts(&merged.version, &other.version)).flatten();

        let mut effect = Effect::Updated;
        if self.is_new_to_history(&theirs, &merged, ours.seq)? {
            let mut lost = EpisodeItem { version: theirs.version, reading: None, withdrawn: None, ..merged.clone() };
            rename(&mut lost, merged.version.episode.id);
            self.restate(&lost, Some(&ours), way)?;
            self.restate(&merged, Some(&Stored { item: lost, seq: self.last, ..ours }), way)?;
        } else if is_same_state(&merged, &ours.item) {
            effect = Effect::Unchanged;
        } else {
            self.restate(&merged, Some(&ours), way)?;
        }
        both.map_or(Ok(effect), |both| self.combine(both))
    }

    /// Writes what two edits come to together. That is an edit of this store's own, which the others then take.
    fn combine(&mut self, Version { episode, embedding, changed, .. }: Version) -> Result<Effect> {
        let Some((seq, Change::Episode(old))) = self.find(&Key::id(&episode.user, episode.id))? else {
            return Ok(Effect::Unchanged);
        };
        let (is_rewritten, descent) = (episode.text != old.episode.text, Descent { changed, ..old.descent.clone() });
        self.replace(seq, &old, Revision { episode, embedding, descent, ..old.clone() }, is_rewritten)
    }

    /// Two keys share an id only where one store has another's episode by two ways, as an import and from a shared wing.
    fn avoid_taken_ids(&self, item: &mut EpisodeItem) -> Result<()> {
        let (user, key, id) = (&item.version.episode.user, &item.version.episode.key, item.version.episode.id);
        let is_taken = |id| -> Result<bool> {
            Ok(match self.find(&Key::id(user, id))? {
                Some((_, Change::Episode(it))) => it.episode.key != *key,
                Some((_, Change::Withdrawal(it))) => it.key != *key,
                _ => false,
            })
        };
        let mut free = Vec::new();
        for &former in &item.former_ids {
            free.extend((!is_taken(former)?).then_some(former));
        }
        let other = is_taken(id)?.then(|| blake3::hash(format!("{id}{key}").as_bytes()).as_bytes().as_chunks().0[0]);
        item.former_ids = free;
        other.into_iter().for_each(|bytes| rename(item, EpisodeId::from_bytes(bytes)));
        Ok(())
    }

    /// Whether `theirs` has words that lose to `merged`, and that `history` would not show.
    fn is_new_to_history(&self, theirs: &EpisodeItem, merged: &EpisodeItem, latest: Seq) -> Result<bool> {
        let Version { episode, event, .. } = &theirs.version;
        if episode.text == merged.version.episode.text || theirs.withdrawn.is_some() || episode.role == Role::Document {
            return Ok(false);
        }
        chain(&*self.transaction, latest).try_fold(true, |is_new, record| Ok(is_new && record?.id() != event.id))
    }

    /// Writes the events that take an episode from what is `stored` to `item`.
    fn restate(&mut self, item: &EpisodeItem, stored: Option<&Stored>, way: Way) -> Result<()> {
        let (episode, is_remote) = (&item.version.episode, stored.map_or(way.via.is_some(), |it| it.is_remote));
        let (born, former_ids) = (Some(item.born), item.former_ids.clone());
        let descent = Descent { life: item.life, born, former_ids, is_remote, changed: None };
        let mut latest = stored.map(|it| it.seq);
        let withdrawal = |id, replaces| {
            Change::Withdrawal(Withdrawal {
                user: episode.user.clone(),
                episode: id,
                key: episode.key.clone(),
                replaces,
            })
        };

        let mut live = stored.filter(|it| it.item.withdrawn.is_none());
        // Only a withdrawal drops an extraction that no other supersedes.
        let is_unread = |ours: &EpisodeItem| ours.reading.is_some() && item.reading.is_none();
        if let Some(old) = live.take_if(|it| it.item.version.episode.id != episode.id || is_unread(&it.item)) {
            self.push_arrived(withdrawal(old.item.version.episode.id, old.seq), None, way)?;
            latest = Some(self.last);
        }
        let live = live.map(|it| &it.item).filter(|it| (it.born, &it.former_ids) == (item.born, &item.former_ids));
        let has_reading = |reading: &&Reading| {
            live.and_then(|it| it.reading.as_ref()).is_some_and(|it| it.event.id == reading.event.id)
        };
        let mut written = live.map(|it| it.version.event.id);

        let reading = item.reading.as_ref().filter(|reading| !has_reading(reading));
        let read = reading.map(|reading| (reading.of.as_ref().unwrap_or(&item.version), Some(reading)));
        for (version, reading) in read.into_iter().chain([(&item.version, None)]) {
            if written.replace(version.event.id) != Some(version.event.id) {
                let Version { episode, source, embedding, is_as_imported, changed, event } = version.clone();
                let descent = Descent { changed, ..descent.clone() };
                let revision = Revision { episode, replaces: latest, embedding, source, descent };
                self.push_arrived(Change::Episode(revision), Some(event), Way { is_as_imported, ..way })?;
                latest = Some(self.last);
            }
            if let Some((reading, source)) = reading.zip(latest) {
                self.push_arrived(Change::Extraction(extraction(reading, version, source)), Some(reading.event), way)?;
            }
        }
        let Some((event, replaces)) = item.withdrawn.zip(latest) else { return Ok(()) };
        self.push_arrived(withdrawal(episode.id, replaces), Some(event), way)
    }
}

fn extraction(reading: &Reading, read: &Version, source: Seq) -> Extraction {
    let Reading { extractor, assertions, rejected, passed_over, source_id, first_read, .. } = reading;
    Extraction {
        source_id: Some(*source_id),
        first_read: *first_read,
        rejected: rejected.clone(),
        passed_over: passed_over.clone(),
        ..Extraction::new(source, &read.episode, extractor.clone(), assertions.clone())
    }
}
