//! Who and what Slack's ids stand for.

use std::collections::HashMap;

use annals_schemas::limits::check_name;
use annals_schemas::name;
use serde_json::Value;

/// Speakers whose facts would be taken for the user's or the agent's.
const RESERVED: [&str; 5] = ["user", "me", "i", "myself", "assistant"];

/// Whether it is an item of `users.json`, `channels.json` or their like.
pub(super) fn recognises(record: &Value) -> bool {
    is_member(record) || is_channel(record)
}

fn is_member(record: &Value) -> bool {
    has_id(record, &['U', 'W']) && record["profile"].is_object()
}

fn is_channel(record: &Value) -> bool {
    has_id(record, &['C', 'G', 'D']) && (record["created"].is_number() || record["members"].is_array())
}

fn has_id(record: &Value, kinds: &[char]) -> bool {
    record["id"].as_str().is_some_and(|id| id.starts_with(kinds) && !id.contains(char::is_lowercase))
}

#[derive(Clone, Default)]
pub(in crate::import) struct Roster {
    members: HashMap<String, Member>,
    /// The ids of those who have each name, in its normal form.
    bearers: HashMap<String, Vec<String>>,
    channels: HashMap<String, Channel>,
    /// Channels' ids, by the names of their folders.
    folders: HashMap<String, String>,
}

#[derive(Clone)]
struct Member {
    name: String,
    /// Unlike the name, it is no one else's.
    handle: String,
    is_bot: bool,
}

#[derive(Clone)]
enum Channel {
    Named(String),
    /// A direct message, between these members.
    Between(Vec<String>),
}

impl Roster {
    pub fn add(&mut self, record: &Value) {
        let Some(id) = record["id"].as_str() else { return };
        let handle = record["name"].as_str().filter(|name| is_a_name(name));
        if id.starts_with(['U', 'W']) {
            let name = name_in(&record["profile"]).or(name_in(record)).unwrap_or(id);
            let bearers = self.bearers.entry(name::normal(name)).or_default();
            bearers.extend((bearers.len() < 2 && bearers.iter().all(|it| it != id)).then(|| id.to_owned()));
            let (name, handle) = (name.to_owned(), handle.unwrap_or(id).to_owned());
            self.members.insert(id.to_owned(), Member { name, handle, is_bot: record["is_bot"] == true });
        } else {
            let members = record["members"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let channel = match handle.filter(|name| !name.starts_with("mpdm-")) {
                Some(name) => Channel::Named(name.to_owned()),
                None => Channel::Between(members.map(str::to_owned).collect()),
            };
            self.folders.insert(name::fold(handle.unwrap_or(id)), id.to_owned());
            self.channels.insert(id.to_owned(), channel);
        }
    }

    /// The id of the channel whose messages are in a folder of this name.
    pub(super) fn channel_in(&self, folder: &str) -> Option<&str> {
        self.folders.get(&name::fold(folder)).map(String::as_str)
    }

    /// A channel's name, or the names of those whom a direct message is between.
    pub(super) fn channel(&self, id: &str) -> Option<String> {
        Some(match self.channels.get(id)? {
            Channel::Named(name) => name.clone(),
            Channel::Between(ids) => Vec::from_iter(ids.iter().map(|id| self.member(id, None))).join(", "),
        })
    }

    /// What to call a member, so that no two are called alike. A guest is in no list, but may have a `profile` in
    /// their messages.
    pub(super) fn member(&self, id: &str, profile: Option<&Value>) -> String {
        let listed = self.members.get(id);
        let Some(name) = listed.map(|it| &*it.name).or_else(|| name_in(profile?)) else { return id.to_owned() };
        let normal = name::normal(name);
        let is_anothers = self.bearers.get(&normal).is_some_and(|ids| ids.iter().any(|other| other != id));
        match is_anothers || RESERVED.contains(&&*normal) {
            true => format!("{name} ({})", listed.map_or(id, |it| &it.handle)),
            false => name.to_owned(),
        }
    }

    pub(super) fn is_bot(&self, id: &str) -> bool {
        id == "USLACKBOT" || self.members.get(id).is_some_and(|it| it.is_bot)
    }
}

fn name_in(profile: &Value) -> Option<&str> {
    let names = ["real_name", "display_name", "name"].into_iter().filter_map(|field| profile[field].as_str());
    names.map(str::trim).find(|name| is_a_name(name))
}

pub(super) fn is_a_name(name: &str) -> bool {
    !name.trim().is_empty() && check_name("speaker", name).is_ok()
}
