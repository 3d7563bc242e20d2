//! Whether an episode may be stored, how much of it, and in which project's wing.

use std::path::Path;
use std::rc::Rc;

use annals_schemas::{NewEpisode, Time, name};

use super::Sink;
use crate::error::Result;
use crate::import::found::Found;
use crate::import::privacy::{self, Conversation};
use crate::import::project::{Filing, Workplace, former_wing, note_former_wing};
use crate::import::report::{Skip, Tally};
use crate::log::Key;

impl Sink<'_> {
    /// Files an episode under its project and takes out what is private, and says whether the rest is to be written.
    pub(super) fn admit(&mut self, found: &mut Found, tally: &mut Tally) -> Result<bool> {
        let filing = self.filing_of(found)?;
        let mut conversation = self.conversation_of(found)?;
        let Found { episode, workplace, .. } = found;
        let time = episode.time.map_or_else(|| self.target.clock.now(), Time::assuming_utc);
        let is_withheld = conversation.withholds(episode, time, &self.projects)?
            || filing.as_ref().is_some_and(|filing| filing.pauses.withhold(time));
        // A span's echoes may come after capture is on again.
        let has_private = conversation.hide_private(episode);
        tally.secrets += conversation.hide_echoed_secrets(episode) as u64;
        let is_forgotten = conversation.is_forgotten;
        self.conversations.put(conversation);

        self.has_withheld |= is_withheld || is_forgotten;
        tally.skip(Skip::Private, (is_withheld || has_private).into());
        if is_withheld || has_private && privacy::is_all_hidden(&episode.text) {
            return Ok(false);
        }
        if is_forgotten {
            tally.episodes += 1;
            self.skip_forgotten(self.source.clone(), 1);
        } else if let Some((workplace, filing)) = workplace.as_ref().zip(filing) {
            self.file(episode, &workplace.folder, &filing);
        }
        Ok(!is_forgotten)
    }

    fn conversation_of(&mut self, found: &Found) -> Result<Conversation> {
        let user = found.user.as_ref().unwrap_or(&self.options.user);
        if let Some(conversation) = self.conversations.take(user, &found.episode) {
            return Ok(conversation);
        }
        let mut conversation = Conversation::of(&found.episode, user, self.target)?;
        if let Some(file) = self.source.as_deref().filter(|_| found.workplace.is_some()).map(Path::new) {
            let earlier = self.ledger.get(file, &*self.target.log.read()?)?;
            let had_private =
                earlier.is_some_and(|it| it.tally.secrets > 0 || it.tally.skipped.contains_key(&Skip::Private));
            conversation.look_back(file, found.line.filter(|_| had_private).unwrap_or_default());
            self.conversations.follow_fork(&mut conversation, (&found.episode, file), self.target, &self.projects)?;
        }
        if self.options.is_forced && std::mem::take(&mut conversation.is_forgotten) {
            self.erase(Vec::from_iter(found.episode.session.as_ref().map(|it| Key::revived_session(user, it))))?;
        }
        Ok(conversation)
    }

    fn filing_of(&mut self, found: &Found) -> Result<Option<Rc<Filing>>> {
        let (Some(workplace), session) = (&found.workplace, found.episode.session.as_deref()) else { return Ok(None) };
        let filing = self.filing(workplace, session)?;
        match self.projects.revealed(workplace, &filing, &found.episode).filter(|_| !found.has_strayed) {
            Some(revealed) => self.filing(&revealed, session).map(Some),
            None => Ok(Some(found.episode.time.and_then(|time| filing.former_at(time)).unwrap_or(filing))),
        }
    }

    /// What becomes of things that are said in `workplace`.
    pub fn filing(&mut self, workplace: &Workplace, session: Option<&str>) -> Result<Rc<Filing>> {
        if let Some(filing) = self.projects.remembered(workplace) {
            return Ok(filing);
        }
        // Only what is in the log can be moved to another wing.
        self.commit()?;
        self.projects.filing(workplace, session)
    }

    /// Gives an episode from `folder` its project's wing, unless the options give one.
    pub fn file(&self, episode: &mut NewEpisode, folder: &str, filing: &Filing) {
        if self.options.wing.is_some() {
            return;
        }
        episode.wing.clone_from(&filing.wing);
        // A rule of retention that names the folder goes on keeping what is said there.
        let (retention, user) = (self.target.retention, &self.options.user);
        if let Some(former) = former_wing(folder).filter(|_| retention.is_on())
            && filing.wing.as_deref().is_some_and(|wing| !name::same(wing, former))
            && let now = self.target.clock.stamp()
            && retention.term(user, |it| name::same(it, former), now) != retention.term(user, |_| false, now)
        {
            note_former_wing(&mut episode.metadata, former);
        }
    }
}
