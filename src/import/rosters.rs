//! Finds the lists of members and channels that stand beside a Slack export's folders of messages.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::format::{Roster, Slack};
use super::{input, json};

const NAMES: [&str; 6] = ["users.json", "org_users.json", "channels.json", "groups.json", "dms.json", "mpims.json"];

pub(super) fn is_roster(file: &Path) -> bool {
    NAMES.iter().any(|name| file.ends_with(name))
}

/// Each export's, by its folder: on disk, or as one in an archive is shown.
#[derive(Default)]
pub(super) struct Rosters(HashMap<PathBuf, Rc<Roster>>);

impl Rosters {
    /// Learns the names in one list. What is wrong with it is reported when it is imported itself.
    pub fn learn(&mut self, file: &Path, bytes: io::Result<impl Read>) {
        let roster = Rc::make_mut(self.0.entry(file.parent().unwrap_or(file).to_owned()).or_default());
        let take = |record: json::Record| {
            record.value.iter().for_each(|it| roster.add(it));
            ControlFlow::Continue(())
        };
        if let Err(error) = bytes.and_then(input::decode).and_then(|text| json::read_values(text.into_reader(), take)) {
            tracing::debug!("no names were read from {}: {error}", file.display());
        }
    }

    /// A reader for a day's messages. An archive's lists must have been learned.
    pub fn reader(&mut self, day: &Path, is_on_disk: bool) -> Slack {
        let channel = day.parent().unwrap_or(day);
        let export = channel.parent().unwrap_or(channel);
        if is_on_disk && !self.0.contains_key(export) {
            for file in NAMES.map(|name| export.join(name)).iter().filter(|file| file.is_file()) {
                self.learn(file, File::open(file));
            }
        }
        let roster = self.0.entry(export.to_owned()).or_default().clone();
        Slack::new(roster, &channel.file_name().unwrap_or_default().to_string_lossy())
    }
}
