//! What an import leaves out of a conversation: all of one that was forgotten, the turns that were said while its
//! capture was off, private spans with their echoes, and the echoes of secrets.

mod echoes;
mod forks;
mod switch;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::sync::LazyLock;

use annals_schemas::{Metadata, NewEpisode, Role, Time, UserId};
use regex::bytes::Regex;

use super::project::{CaptureScope, Pauses, Projects};
use super::{Format, ImportTarget};
use crate::error::Result;
use crate::log::Key;
use crate::redact::{TypedSecrets, private};
use crate::store::traces::Erased;
use echoes::Echoes;
use forks::{Forks, Kin};
use switch::switch_in;

/// With so many in memory, those that the log can tell of again are dropped.
const MAX_CONVERSATIONS: usize = 10_000;

/// What shows in a transcript's line that it may have a private span, and that it may be a prompt.
static SPAN: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i-u)private[ \t]*(?:>|\\u003e)"));
static PROMPT: LazyLock<Regex> = LazyLock::new(|| regex(r#""type": ?"(?:user|user_message|queued_command)""#));
static RESULT: LazyLock<Regex> = LazyLock::new(|| regex(r#""type": ?"tool_result""#));

/// The conversations that an import has come to. A file's rows may take turns among them.
#[derive(Default)]
pub(super) struct Conversations {
    latest: Option<Conversation>,
    others: HashMap<(UserId, Option<String>), Conversation>,
    forks: Forks,
}

impl Conversations {
    /// Takes out the one that `turn` is part of.
    pub fn take(&mut self, user: &UserId, turn: &NewEpisode) -> Option<Conversation> {
        let latest = self.latest.take_if(|it| it.user == *user && it.session == turn.session);
        latest.or_else(|| self.others.remove(&(user.clone(), turn.session.clone())))
    }

    /// Has a Claude Code session that was forked while capture was off begin with it off.
    pub fn follow_fork(
        &mut self,
        conversation: &mut Conversation,
        (turn, file): (&NewEpisode, &Path),
        target: &ImportTarget,
        projects: &Projects,
    ) -> Result<()> {
        let Conversation { user, session: Some(session), pauses, kin, .. } = conversation else { return Ok(()) };
        let is_claudes = turn.metadata.get("source").is_some_and(|it| it == Format::ClaudeCode.as_str());
        if !is_claudes || turn.metadata.contains_key("subagent") || file.extension().is_none_or(|it| it != "jsonl") {
            return Ok(());
        }
        *kin = self.forks.kin_of(file, target, user)?;
        for other in kin {
            let new = other.pauses.begun_by(other.last).besides(pauses);
            if pauses.adopt(&new) {
                projects.adopt(session, &new)?;
            }
        }
        Ok(())
    }

    pub fn put(&mut self, conversation: Conversation) {
        if let Some(other) = self.latest.replace(conversation) {
            if self.others.len() == MAX_CONVERSATIONS {
                self.others.retain(|_, it| !it.echoes.is_empty() || !it.secrets.is_empty() || !it.kin.is_empty());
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
    kin: Vec<Kin>,
    echoes: Echoes,
    /// None are learned unless secrets are redacted.
    secrets: TypedSecrets,
    redacts: bool,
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
            kin: Vec::new(),
            echoes: Echoes::default(),
            secrets: TypedSecrets::default(),
            redacts: target.writer.redacts,
        })
    }

    /// Learns the private spans and secrets that are not going to be read: those in the first `lines` of `file`, and
    /// those of the transcript whose subagent or long result it is.
    pub fn look_back(&mut self, file: &Path, lines: u64) {
        let Some(session) = &self.session else { return };
        let own = file.ancestors().find(|folder| folder.ends_with(session)).map(Path::to_owned);
        let main = own.unwrap_or_else(|| file.with_file_name(session)).with_added_extension("jsonl");
        let of_main = (main != file && main.is_file()).then_some((&*main, u64::MAX));
        for (transcript, lines) in of_main.into_iter().chain((lines > 0).then_some((file, lines))) {
            if let Err(error) = self.learn_file(transcript, lines) {
                tracing::warn!("could not look for private spans in {}: {error}", transcript.display());
            }
        }
    }

    /// The transcript has a record on each line.
    fn learn_file(&mut self, transcript: &Path, lines: u64) -> io::Result<()> {
        for (_, line) in (0..lines).zip(BufReader::new(File::open(transcript)?).split(b'\n')) {
            let line = line?;
            let is_a_prompt = self.redacts && PROMPT.is_match(&line) && !RESULT.is_match(&line);
            if (is_a_prompt || SPAN.is_match(&line))
                && let Ok(mut record) =
                    serde_json::from_slice::<Metadata>(line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line))
            {
                private::edit_fields(&mut record, &mut |text| {
                    self.echoes.learn(text, true);
                    if is_a_prompt { self.secrets.learn(text) } else { 0 }
                });
            }
        }
        Ok(())
    }

    /// Whether capture was off for `turn`, which may itself turn it off or on.
    pub fn withholds(&mut self, turn: &NewEpisode, time: Time, projects: &Projects) -> Result<bool> {
        if let (Some(session), Some(is_on)) = (&self.session, switch_in(turn))
            && self.pauses.switch(is_on, time)
        {
            projects.switch(&CaptureScope::Session(session.clone()), is_on, time)?;
        }
        let is_anothers = self.kin.iter().any(|it| time <= it.last && it.pauses.withhold(time));
        Ok(is_anothers || self.pauses.withhold(time) || self.inherited.withhold(time))
    }

    /// Takes the echoes of typed secrets out of `turn`, and returns how many secrets were typed in it.
    pub fn hide_echoed_secrets(&mut self, turn: &mut NewEpisode) -> usize {
        let is_typed = self.redacts && self.session.is_some() && turn.role == Some(Role::User);
        let typed = if is_typed { self.secrets.learn(&turn.text) } else { 0 };
        self.secrets.hide(&mut turn.text);
        typed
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

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}
