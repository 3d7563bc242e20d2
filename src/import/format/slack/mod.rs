//! Slack's export: a folder for each channel or direct message, with a file of messages for each day.

mod markup;
mod roster;

use std::collections::BTreeMap;
use std::rc::Rc;

use annals_schemas::{Invalid, Role, Time};
use serde_json::Value;

use super::backlog::TurnName;
use super::transcript::Turn;
use super::{Format, Reader, Transcript, content, episodes, fields, messages};
use crate::import::report::Skip;
use crate::store::{Given, Revises};
pub(in crate::import) use roster::Roster;
use roster::is_a_name;

/// How much of a day waits for its edits and deletions.
const MAX_HELD_BYTES: usize = 16 << 20;
/// About what a message takes in memory beside its text.
const MESSAGE_BYTES: usize = 1024;

pub(super) fn recognises(record: &Value) -> bool {
    let is_a_stamp = |ts: &str| ts.split_once('.').is_some_and(|(seconds, _)| seconds.parse::<u64>().is_ok());
    let is_message = record["type"] == "message" && record["ts"].as_str().is_some_and(is_a_stamp);
    (is_message || roster::recognises(record) && !episodes::recognises(record)) && !messages::recognises(record)
}

/// Slack's id for a message within its channel, which is also its time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stamp(Time);

impl Stamp {
    fn of(value: &Value) -> Result<Option<Self>, Invalid> {
        Ok(if value.is_null() { None } else { fields::time(value)?.map(Self) })
    }
}

impl std::fmt::Display for Stamp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{:06}", self.0.unix_micros() / 1_000_000, self.0.unix_micros() % 1_000_000)
    }
}

struct Message {
    line: u64,
    role: Role,
    speaker: String,
    text: String,
    /// The message that began its thread, which may be itself.
    thread: Option<Stamp>,
    edited: Option<Stamp>,
}

#[derive(Default)]
pub(in crate::import) struct Slack {
    roster: Rc<Roster>,
    /// The channel's id, which outlasts its name; or, if no list has it, its folder's name.
    channel: String,
    /// The messages that a later record may still change. One that was deleted is none.
    held: BTreeMap<Stamp, Option<Message>>,
    held_bytes: usize,
}

impl Reader for Slack {
    fn read(&mut self, record: Value, out: &mut Transcript) -> Result<(), Invalid> {
        if roster::recognises(&record) {
            out.skip(Skip::Bookkeeping);
            return Ok(());
        }
        let stamp = Stamp::of(&record["ts"])?.ok_or_else(|| Invalid::new("ts", "it is missing"))?;
        let subtype = record["subtype"].as_str().unwrap_or_default();
        // Exports and the events API name the message that was changed in different ways.
        let names = ["/original_ts", "/deleted_ts", "/message/ts", "/original/ts", "/previous_message/ts"];
        let changed = || Stamp::of(names.iter().find_map(|name| record.pointer(name)).unwrap_or(&record["ts"]));
        let new = record.get("message").unwrap_or(&record);
        match subtype {
            "" | "bot_message" | "slackbot_response" | "me_message" | "thread_broadcast" | "reply_broadcast"
            | "file_share" | "file_comment" | "channel_topic" | "channel_purpose" | "group_topic" | "group_purpose" => {
                let message = self.message(&record, out)?;
                self.hold(stamp, Some(message), out);
            }
            "message_changed" if new["subtype"] == "tombstone" => self.hold(changed()?.unwrap_or(stamp), None, out),
            // A record without a text tells of some other change, such as a link's preview.
            "message_changed" if new["text"].is_string() => {
                let message = self.message(new, out)?;
                self.hold(changed()?.unwrap_or(stamp), Some(Message { edited: Some(stamp), ..message }), out);
            }
            "message_deleted" => self.hold(changed()?.unwrap_or(stamp), None, out),
            "tombstone" => self.hold(stamp, None, out),
            _ => out.skip(Skip::Bookkeeping),
        }
        if self.held_bytes > MAX_HELD_BYTES {
            self.finish(out);
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Transcript) {
        self.held_bytes = 0;
        for (stamp, message) in std::mem::take(&mut self.held) {
            let key = format!("{}:{}:{stamp}", Format::Slack, self.channel);
            match message {
                Some(message) => self.tell(key, stamp, message, out),
                None => {
                    out.skip(Skip::Abandoned);
                    out.take_back_elsewhere(vec![TurnName { key, session: None }]);
                }
            }
        }
    }
}

impl Slack {
    pub fn new(roster: Rc<Roster>, folder: &str) -> Self {
        Self { channel: roster.channel_in(folder).unwrap_or(folder).to_owned(), roster, ..Self::default() }
    }

    fn message(&self, record: &Value, out: &mut Transcript) -> Result<Message, Invalid> {
        let subtype = record["subtype"].as_str().unwrap_or_default();
        let author = record["user"].as_str().or(record["comment"]["user"].as_str());
        let is_an_apps =
            subtype == "bot_message" || record["bot_id"].is_string() || author.is_none_or(|id| self.roster.is_bot(id));
        let app = [&record["username"], &record["bot_profile"]["name"]].into_iter().filter_map(Value::as_str);
        let app = app.filter(|_| is_an_apps).find(|name| is_a_name(name)).map(str::to_owned);
        let member = author.map(|id| self.roster.member(id, record.get("user_profile")));
        let role = match subtype {
            _ if subtype.ends_with("_topic") || subtype.ends_with("_purpose") => Role::System,
            _ if is_an_apps => Role::Assistant,
            _ => Role::User,
        };
        content::items(&record["files"]).iter().for_each(|_| out.skip(Skip::Media));
        Ok(Message {
            line: out.line,
            role,
            speaker: app.or(member).unwrap_or_else(|| "app".to_owned()),
            text: markup::text_of(record, is_an_apps, &self.roster),
            thread: Stamp::of(&record["thread_ts"])?,
            edited: Stamp::of(&record["edited"]["ts"])?,
        })
    }

    /// Of a message's records, its deletion counts, and otherwise the text of its latest edit.
    fn hold(&mut self, stamp: Stamp, new: Option<Message>, out: &mut Transcript) {
        self.held_bytes += MESSAGE_BYTES + new.as_ref().map_or(0, |it| it.text.len());
        let Some(held) = self.held.get_mut(&stamp) else {
            self.held.insert(stamp, new);
            return;
        };
        out.skip(Skip::Repeated);
        *held = held.take().zip(new).map(|(old, new)| {
            let thread = old.thread.or(new.thread);
            let (earlier, later) = if old.edited > new.edited { (new, old) } else { (old, new) };
            Message { text: later.text, edited: later.edited, thread, ..earlier }
        });
    }

    /// A thread is a session of its own, so that a reply is read after what it answers.
    fn tell(&self, key: String, stamp: Stamp, message: Message, out: &mut Transcript) {
        let Message { line, role, speaker, text, thread, edited } = message;
        if text.trim().is_empty() {
            return out.skip(Skip::Empty);
        }
        let session =
            format!("{}-{}{}", Format::Slack, self.channel, thread.map(|it| format!("-{it}")).unwrap_or_default());
        out.line = line;
        out.begin(Some(&session), &stamp.0.to_string().into());
        let Some(found) = out.keep_found(Turn { key, role, text }) else { return };
        let channel = self.roster.channel(&self.channel).unwrap_or_else(|| self.channel.clone());
        found.episode.speaker = Some(speaker);
        found.episode.room = Some(channel).filter(|name| is_a_name(name));
        let room = found.episode.room.clone();
        found.episode.metadata.extend(room.map(|name| ("channel".to_owned(), name.into())));
        // An older export, or the first record of a message that changed on a later day, undoes no edit or deletion.
        let revises = if edited.is_some() { Revises::Always } else { Revises::IfLater };
        found.given = Given { revises, only_that_it_was_said: true, ..Given::default() };
    }
}
