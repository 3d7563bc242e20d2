//! A palace's drawers, as episodes.

use std::collections::BTreeMap;

use annals_schemas::{Metadata, NewEpisode, Role, Time};
use rusqlite::Connection;
use serde::Deserialize;

use crate::import::Format;
use crate::import::fingerprint::Fingerprint;
use crate::import::input::{InputFile, Refusal};
use crate::import::report::{Skip, Tally};
use crate::import::sink::Sink;

/// Each row of the drawers' collection, with its text and labels as one JSON object. Other collections are derived from
/// this one, and Chroma's queue still holds what was deleted.
const DRAWERS: &str = "
    SELECT e.embedding_id, json_group_object(m.key, coalesce(m.string_value, m.int_value, m.float_value, m.bool_value))
    FROM embeddings e JOIN embedding_metadata m ON m.id = e.id
    WHERE e.segment_id IN (
        SELECT s.id FROM segments s JOIN collections c ON c.id = s.collection WHERE c.name = 'mempalace_drawers')
    GROUP BY e.id ORDER BY e.id";

#[derive(Deserialize)]
struct Drawer {
    #[serde(rename = "chroma:document", default)]
    text: String,
    wing: Option<String>,
    room: Option<String>,
    parent_drawer_id: Option<String>,
    #[serde(default)]
    chunk_index: u64,
    #[serde(flatten)]
    rest: Metadata,
}

pub(super) fn read(
    database: &Connection,
    source: &InputFile,
    sink: &mut Sink,
    tally: &mut Tally,
) -> Result<(), Refusal> {
    let mut chunked = BTreeMap::<String, Vec<Drawer>>::new();
    let write = |id: &str, drawer: Drawer, sink: &mut Sink, tally: &mut Tally| {
        let place = format!("{}, drawer {id:?}", source.shown.display());
        let mut episodes = drawer.into_episodes(id, source.modified).into_iter();
        episodes.try_for_each(|episode| sink.episode(episode.into(), place.as_ref(), tally))
    };
    let mut statement = database.prepare(DRAWERS)?;
    for row in statement.query_map([], |row| <(String, String)>::try_from(row))? {
        let (id, json) = row?;
        sink.advance(json.len() as u64);
        match serde_json::from_str::<Drawer>(&json) {
            Err(error) => sink.problem(&source.shown, None, format!("drawer {id:?}: {error}"), tally),
            Ok(drawer) if drawer.room.as_deref() == Some("_registry") => tally.skip(Skip::Bookkeeping, 1),
            Ok(drawer) => match drawer.parent_drawer_id.clone().filter(|parent| !parent.is_empty()) {
                Some(parent) => chunked.entry(parent).or_default().push(drawer),
                None if drawer.text.trim().is_empty() => tally.skip(Skip::Empty, 1),
                None => write(&id, drawer, sink, tally)?,
            },
        }
    }
    for (id, mut chunks) in chunked {
        chunks.sort_by_key(|chunk| chunk.chunk_index);
        let whole = chunks.into_iter().reduce(|whole, next| Drawer { text: whole.text + &next.text, ..whole });
        whole.map_or(Ok(()), |whole| write(&id, whole, sink, tally))?;
    }
    Ok(())
}

impl Drawer {
    /// One episode, or two for an exchange, in which the user's lines come first and begin with `> `.
    fn into_episodes(mut self, id: &str, modified: Time) -> Vec<NewEpisode> {
        self.rest.retain(|_, value| !value.is_null() && *value != "");
        let field = |name| self.rest.get(name).and_then(|value| value.as_str());
        let mut episode = NewEpisode::default().time(self.time().unwrap_or(modified));
        let mut parts = Vec::new();
        if field("ingest_mode") == Some("convos") {
            episode.session =
                field("source_file").map(|file| format!("palace-{:.12}", Fingerprint::of([file]).to_string()));
            let quoted = self.text.split_inclusive('\n').take_while(|line| line.starts_with("> "));
            let (question, answer) = self.text.split_at(quoted.map(str::len).sum());
            let question = question.lines().map(|line| &line[2..]).collect::<Vec<_>>().join("\n");
            parts.extend([(Role::User, "", question), (Role::Assistant, "#1", answer.trim().to_owned())]);
        } else if field("type") == Some("diary_entry") {
            episode.speaker = field("agent").map(str::to_owned);
            parts.push((Role::Assistant, "", self.text));
        } else {
            let is_mined = self.rest.contains_key("source_mtime");
            parts.push((if is_mined { Role::Document } else { Role::User }, "", self.text));
        }
        (episode.wing, episode.room, episode.metadata) = (self.wing, self.room, self.rest);
        let episode = episode.metadata("source", Format::MemPalace.as_str());
        let parts = parts.into_iter().filter(|(.., text)| !text.trim().is_empty());
        parts
            .map(|(role, suffix, text)| {
                let mut episode = episode.clone().role(role).key(format!("{}:{id}{suffix}", Format::MemPalace));
                episode.text = text;
                episode
            })
            .collect()
    }

    /// When it was said, or its file written, or else when it was filed, which MemPalace notes in local time.
    fn time(&self) -> Option<Time> {
        let given = |name| Time::deserialize(self.rest.get(name)?).ok();
        let filed = || {
            let local: jiff::civil::DateTime = self.rest.get("filed_at")?.as_str()?.parse().ok()?;
            let zoned = local.to_zoned_datetime(jiff::tz::TimeZone::system()).ok()?;
            Time::from_unix_micros(zoned.timestamp().as_microsecond(), zoned.offset().seconds()).ok()
        };
        given("authored_at").or_else(|| given("source_mtime")).or_else(filed).or_else(|| given("filed_at"))
    }
}
