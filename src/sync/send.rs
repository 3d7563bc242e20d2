//! Sending what the log has gained.

use std::collections::BTreeSet;

use annals_schemas::item::Item;
use annals_schemas::{Change, Notice, Reason, Record, Seq};
use foldhash::HashSet;

use super::exchange::Exchange;
use super::file::{FULL_BYTES, Line, push_line};
use super::known::Marks;
use super::vectors::Unsent;
use crate::error::{Error, Result};
use crate::items::{chain, episode_item, single_item};
use crate::log::{self, Key, Owner, StoreView, View};
use crate::progress::Unit;

/// The file that is being filled, and what goes into it.
struct Outbox<'a> {
    lines: Vec<u8>,
    marks: Marks,
    items: u64,
    vectors: Unsent<'a>,
    /// The latest events of the episodes that have been looked at. One item says all that is new of each.
    episodes: HashSet<Seq>,
}

impl Exchange<'_> {
    /// Sends each item that an event has touched, unless that event came from this target.
    pub fn send(&mut self) -> Result<()> {
        log::across_erasures(|| {
            self.erase()?;
            let view = self.parts.store.log.read()?;
            // What a tombstone hides is still in the log.
            if view.seq_of(&Key::tombstone())?.is_some() { Err(Error::outdated()) } else { self.send_from(&*view) }
        })
    }

    fn send_from(&mut self, view: &dyn StoreView) -> Result<()> {
        let (store, progress) = (&self.parts.store, &self.membership.progress);
        let (first, last) = (progress.sent, view.last()?);
        if first >= last {
            return Ok(());
        }
        store.embeddings.divide()?;
        let model = self.parts.models.recorded()?;
        let vectors = Unsent::new(store.folder, model.clone(), progress.vectors.clone());
        let (lines, marks, items, episodes) = Default::default();
        let (mut outbox, mut owners) = (Outbox { lines, marks, items, vectors, episodes }, BTreeSet::new());
        for batch in log::batches_after(view, first) {
            for record in batch?.records {
                let (seq, event) = (record.seq, &record.event);
                owners.insert(Owner::from(event.change.user()));
                if event.arrival.as_ref().and_then(|it| it.via.as_ref()) != Some(&self.membership.machine) {
                    self.add(record, view, &mut outbox)?;
                }
                if outbox.lines.len() >= FULL_BYTES {
                    self.post(&mut outbox, seq)?;
                    self.parts.progress.report("sending", Unit::Events, seq.0 - first.0, last.0 - first.0);
                }
            }
        }
        for (owner, model) in owners.into_iter().filter_map(|owner| Some((owner, model.as_ref()?))) {
            let length = model.file(self.parts.store.folder, owner).length()?;
            // If the user has written since, the vectors of that may be among these.
            if length > 0 && self.parts.store.log.read()?.extent(owner)?.last <= last {
                self.membership.progress.vectors.insert(owner, length);
            }
        }
        self.post(&mut outbox, last)?;
        if self.report.files_written > 1 {
            self.parts.progress.report("sending", Unit::Events, last.0 - first.0, last.0 - first.0);
        }
        Ok(())
    }

    fn add(&self, record: Record, view: &dyn View, outbox: &mut Outbox) -> Result<()> {
        let (change, scope) = (&record.event.change, &self.membership.scope);
        if let Some(keys) = change.erased_keys() {
            return keys.notice.as_ref().map_or(Ok(()), |notice| self.add_notice(notice, view, outbox));
        }
        if !scope.has_user(change.user()) {
            return Ok(());
        }
        let key = match change {
            Change::Episode(it) => Some(it.episode.key.clone()),
            Change::Withdrawal(it) => Some(it.key.clone()),
            Change::Extraction(it) if !it.is_kept => view.revision(it.source)?.map(|read| read.episode.key),
            _ => return single_item(record).map_or(Ok(()), |item| self.add_item(item, false, outbox)),
        };
        let latest = key.map(|key| view.seq_of(&Key::episode(change.user(), &key))).transpose()?.flatten();
        let Some(latest) = latest.filter(|&latest| outbox.episodes.insert(latest)) else { return Ok(()) };
        let mut was_in_wing = false;
        if let Some(wing) = scope.wing() {
            for record in chain(view, latest) {
                was_in_wing |= matches!(record?.event.change, Change::Episode(it) if it.episode.is_in_wing(wing));
            }
        }
        episode_item(view, latest)?.map_or(Ok(()), |it| self.add_item(Item::Episode(it.into()), was_in_wing, outbox))
    }

    fn add_item(&self, item: Item, was_in_wing: bool, outbox: &mut Outbox) -> Result<()> {
        let owner = Owner::from(item.user());
        let Some(item) = self.membership.scope.outgoing(item, was_in_wing) else { return Ok(()) };
        let mut line = Line::Item(item, Default::default());
        let is_news = !self.seen.contains(&line.fingerprint());
        if let (Line::Item(item, vectors), true) = (&mut line, is_news) {
            *vectors = outbox.vectors.of(owner, item)?;
            outbox.marks.add(item);
            outbox.items += 1;
            push_line(&mut outbox.lines, &line)?;
        }
        Ok(())
    }

    /// What retention kept follows its notice, since the other stores keep nothing of their own accord.
    fn add_notice(&self, notice: &Notice, view: &dyn View, outbox: &mut Outbox) -> Result<()> {
        let is_wanted = notice.reason == Reason::Request || self.membership.shares_retention;
        let Some(line) = self.membership.scope.outgoing_notice(notice).filter(|_| is_wanted).map(Line::Notice) else {
            return Ok(());
        };
        if !self.seen.contains(&line.fingerprint()) {
            push_line(&mut outbox.lines, &line)?;
        }
        for &seq in &notice.kept {
            view.get(seq)?.and_then(single_item).map_or(Ok(()), |item| self.add_item(item, false, outbox))?;
        }
        Ok(())
    }

    /// Writes the file, unless it is empty, and notes that all has been sent up to the event at `seq`.
    fn post(&mut self, outbox: &mut Outbox, seq: Seq) -> Result<()> {
        if !outbox.lines.is_empty() {
            self.add_file(
                self.membership.last_number + 1,
                &std::mem::take(&mut outbox.lines),
                std::mem::take(&mut outbox.marks),
            )?;
            self.report.sent += std::mem::take(&mut outbox.items);
        }
        self.membership.progress.sent = seq;
        self.save()
    }

    /// Adds one of the store's own files.
    pub fn add_file(&mut self, number: u64, lines: &[u8], marks: Marks) -> Result<()> {
        self.report.bytes_written += self.write(self.header(number)?, lines, marks)?;
        self.report.files_written += 1;
        self.membership.last_number = self.membership.last_number.max(number);
        Ok(())
    }
}
