//! What an import leaves out of a conversation: all of one that was forgotten, the turns that were said while its
//! capture was off, and private spans with their echoes.

mod echoes;

use std::collections::HashMap;
use std::path::Path;

use annals_schemas::{NewEpisode, Role, Time, UserId};

use super::ImportTarget;
use super::project::{CaptureScope, Pauses, Projects};
use crate::error::Result;
use crate::log::Key;
use crate::redact::private;
use crate::store::traces::Erased;
use echoes::Echoes;

/// With so many in memory, those that the log can tell of again are dropped.
const MAX_CONVERSATIONS: usize = 10_000;
/// What a user types at the start or the end of a prompt, and whether it turns the session's capture on.
const SWITCHES: [(&str, bool); 2] = [("<capture off>", false), ("<capture on>", true)];

/// The conversations that an import has come to. A file's rows may take turns among them.
#[derive(Default)]
pub(super) struct Conversations {
    latest: Option<Conversation>,
    others: HashMap<(UserId, Option<String>), Conversation>,
}

impl Conversations {
    /// Takes out the one that `turn` is part of.
    pub fn take(&mut self, user: &UserId, turn: &NewEpisode) -> Option<Conversation> {
        let latest = self.latest.take_if(|it| it.user == *user && it.session == turn.session);
        latest.or_else(|| self.others.remove(&(user.clone(), turn.session.clone())))
    }

    pub fn put(&mut self, conversation: Conversation) {
        if let Some(other) = self.latest.replace(conversation) {
            if self.others.len() == MAX_CONVERSATIONS {
                self.others.retain(|_, it| !it.echoes.is_empty());
            }
            self.others.insert((other.user.clone(), other.session.clone()), other);
        }
    }
}

/// What is known of one conversation.
pub(super) struct Conversation {
    user: UserId,
    session: Option<String>,
    /// Whether it, or the session that started it, was forgotten and has not been brought back.
    pub is_forgotten: bool,
    pauses: Pauses,
    /// Those of the session that started it.
    inherited: Pauses,
    echoes: Echoes,
}

impl Conversation {
    /// The one that `turn` is part of.
    pub fn of(turn: &NewEpisode, user: &UserId, target: &ImportTarget) -> Result<Self> {
        let parent = turn.metadata.get("parent_session").and_then(|it| it.as_str());
        let sessions = [turn.session.as_deref(), parent];
        let [pauses, inherited] =
            sessions.map(|it| it.map(|session| Pauses::of_session(target, user, session)).transpose());
        let mut is_forgotten = false;
        for session in sessions.into_iter().flatten() {
            let log = target.log.read()?;
            let erased = Erased::of(&*log)?;
            let (forgotten, revived) = (Key::session(user, session), Key::revived_session(user, session));
            is_forgotten |= erased.at(&forgotten)?.is_some() && erased.at(&forgotten)? >= erased.at(&revived)?;
        }
        Ok(Self {
            user: user.clone(),
            session: turn.session.clone(),
            is_forgotten,
            pauses: pauses?.unwrap_or_default(),
            inherited: inherited?.unwrap_or_default(),
            echoes: Echoes::default(),
        })
    }

    /// Learns the private spans that are not going to be read: those in the first `lines` of `file`, and those of the
    /// transcript whose subagent or long result it is.
    pub fn look_back(&mut self, file: &Path, lines: u64) {
        let Some(session) = &self.session else { return };
        let own = file.ancestors().find(|folder| folder.ends_with(session)).map(Path::to_owned);
        let main = own.unwrap_or_else(|| file.with_file_name(session)).with_added_extension("jsonl");
        let of_main = (main != file && main.is_file()).then_some((&*main, u64::MAX));
        for (transcript, lines) in of_main.into_iter().chain((lines > 0).then_some((file, lines))) {
            if let Err(error) = self.echoes.learn_file(transcript, lines) {
                tracing::warn!("could not look for private spans in {}: {error}", transcript.display());
            }
        }
    }

    /// Whether capture was off for `turn`, which may itself turn it off or on.
    pub fn withholds(&mut self, turn: &NewEpisode, time: Time, projects: &Projects) -> Result<bool> {
        if let (Some(session), Some(is_on)) = (&self.session, switch_in(turn))
            && self.pauses.switch(is_on, time)
        {
            projects.switch(&CaptureScope::Session(session.clone()), is_on, time)?;
        }
        Ok(self.pauses.withhold(time) || self.inherited.withhold(time))
    }

    /// Takes private spans and their echoes out of `turn`, and says whether it had any.
    pub fn hide_private(&mut self, turn: &mut NewEpisode) -> bool {
        if self.session.is_some() {
            self.echoes.learn(&turn.text, turn.role == Some(Role::User));
        }
        let hidden = private::hide(&mut turn.text) + self.echoes.hide(&mut turn.text);
        // A model makes a title up from what was said, in other words.
        if !self.echoes.is_empty() {
            turn.metadata.shift_remove("title");
        }
        if let Some(files) = turn.metadata.get_mut("files") {
            private::edit_value(files, &mut |file| self.echoes.hide(file));
        }
        hidden > 0
    }
}

/// Whether nothing is left of a text but marks.
pub(super) fn is_all_hidden(text: &str) -> bool {
    text.split(private::MARK).all(|rest| rest.trim().is_empty())
}

fn switch_in(turn: &NewEpisode) -> Option<bool> {
    let text = turn.text.trim().as_bytes();
    let is_at_an_end = |tag: &str| {
        let Some(rest) = text.len().checked_sub(tag.len()) else { return false };
        [&text[..tag.len()], &text[rest..]].iter().any(|end| end.eq_ignore_ascii_case(tag.as_bytes()))
    };
    // A script may turn it off, but only a person turns it on.
    let may = |is_on: bool| turn.role == Some(Role::User) || !is_on && turn.role == Some(Role::System);
    SWITCHES.iter().find(|&&(tag, is_on)| may(is_on) && is_at_an_end(tag)).map(|&(_, is_on)| is_on)
}
