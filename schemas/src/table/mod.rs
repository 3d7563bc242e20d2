//! The Arrow forms of a snapshot's four tables.
//!
//! `events` is the log itself, and `embeddings` is what would be dear to compute again; a restore reads those two.
//! `episodes` and `facts` are for analysis.

mod columns;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int8Type, Int32Type, UInt32Type, UInt64Type};
use arrow_array::{Int8Array, ListArray, RecordBatch, StringArray, StructArray, UInt32Array, UInt64Array};
use arrow_schema::ArrowError;

use crate::{Change, Episode, EpisodeId, Evidence, Fact, Origin, Record, Seq, UserId};
use columns::{list, number, optional_text, optional_time, read, text, time};

/// One row of a table.
pub trait Row: Sized {
    /// The table's name.
    const TABLE: &str;

    /// Rows as columns. The schema is the same for any rows, or none.
    fn to_batch(rows: &[Self]) -> Result<RecordBatch, ArrowError>;
}

/// A row that loses nothing in its table.
pub trait Lossless: Row {
    /// The rows that [`Row::to_batch`] was given.
    fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>, ArrowError>;
}

impl Row for Record {
    const TABLE: &str = "events";

    fn to_batch(rows: &[Self]) -> Result<RecordBatch, ArrowError> {
        let events = rows.iter().map(|row| serde_json::to_string(&row.event));
        let events = events.collect::<Result<Vec<_>, _>>().map_err(json_error)?;
        RecordBatch::try_from_iter_with_nullable([
            number::<UInt64Type>("seq", rows.iter().map(|row| row.seq.0)),
            time("recorded", rows, |row| row.event.recorded),
            text("user", rows, |row| row.event.change.user()),
            text("kind", rows, |row| match row.event.change {
                Change::Episode(_) => "episode",
                Change::Withdrawal(_) => "withdrawal",
                Change::Extraction(_) => "extraction",
                Change::Statement(_) => "statement",
                Change::Alias(_) => "alias",
                Change::Pin(_) => "pin",
                Change::Project(_) => "project",
                Change::Tombstone(_) => "tombstone",
                Change::Erasure(_) => "erasure",
            }),
            text("event", &events, String::as_str),
            text("id", rows, |row| row.id().to_string()),
        ])
    }
}

impl Lossless for Record {
    fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>, ArrowError> {
        let (seqs, events) = (read::<UInt64Array>(batch, "seq")?, read::<StringArray>(batch, "event")?);
        let record = |row| Ok(Self { seq: Seq(seqs.value(row)), event: serde_json::from_str(events.value(row))? });
        (0..batch.num_rows()).map(record).collect::<Result<_, _>>().map_err(json_error)
    }
}

/// An episode as of its latest revision.
#[derive(Debug, Clone, PartialEq)]
pub struct EpisodeRow {
    /// That revision.
    pub seq: Seq,
    /// The episode.
    pub episode: Episode,
}

impl Row for EpisodeRow {
    const TABLE: &str = "episodes";

    fn to_batch(rows: &[Self]) -> Result<RecordBatch, ArrowError> {
        let metadata = rows.iter().map(|row| serde_json::to_string(&row.episode.metadata));
        let metadata = metadata.collect::<Result<Vec<_>, _>>().map_err(json_error)?;
        RecordBatch::try_from_iter_with_nullable([
            text("id", rows, |row| row.episode.id.to_string()),
            number::<UInt64Type>("seq", rows.iter().map(|row| row.seq.0)),
            text("user", rows, |row| &row.episode.user),
            text("key", rows, |row| &row.episode.key),
            optional_text("session", rows, |row| row.episode.session.as_ref()),
            text("role", rows, |row| row.episode.role.as_str()),
            optional_text("speaker", rows, |row| row.episode.speaker.as_ref()),
            time("time", rows, |row| row.episode.time),
            number::<Int32Type>("utc_offset", rows.iter().map(|row| row.episode.time.offset_seconds())),
            optional_text("wing", rows, |row| row.episode.wing.as_ref()),
            optional_text("room", rows, |row| row.episode.room.as_ref()),
            text("metadata", &metadata, String::as_str),
            text("text", rows, |row| &row.episode.text),
            optional_time("expires", rows, |row| row.episode.expires),
        ])
    }
}

/// A fact, current or not.
#[derive(Debug, Clone, PartialEq)]
pub struct FactRow {
    /// Whose it is.
    pub user: UserId,
    /// The fact.
    pub fact: Fact,
}

impl Row for FactRow {
    const TABLE: &str = "facts";

    fn to_batch(rows: &[Self]) -> Result<RecordBatch, ArrowError> {
        let evidence: Vec<&Evidence> = rows.iter().flat_map(|row| &row.fact.evidence).collect();
        let evidence = RecordBatch::try_from_iter_with_nullable([
            optional_text("episode", &evidence, |it| it.episode.map(|id| id.to_string())),
            optional_text("quote", &evidence, |it| it.quote.as_ref()),
            time("said", &evidence, |it| it.said),
            text("origin", &evidence, |it| match it.origin {
                Origin::Extracted { .. } => "extracted",
                Origin::Stated => "stated",
                Origin::Imported { .. } => "imported",
                Origin::Kept => "kept",
                Origin::Reported { .. } => "reported",
            }),
            optional_text("source", &evidence, |it| match &it.origin {
                Origin::Extracted { by: source } | Origin::Imported { from: source } => Some(source),
                Origin::Stated | Origin::Kept | Origin::Reported { .. } => None,
            }),
            number::<Float32Type>("confidence", evidence.iter().map(|it| it.confidence)),
        ])?;
        let entities = StringArray::from_iter_values(rows.iter().flat_map(|row| &row.fact.entities));
        RecordBatch::try_from_iter_with_nullable([
            text("id", rows, |row| row.fact.id.to_string()),
            text("user", rows, |row| &row.user),
            text("subject", rows, |row| &row.fact.subject),
            text("predicate", rows, |row| &row.fact.predicate),
            text("object", rows, |row| &row.fact.object),
            optional_text("qualifier", rows, |row| row.fact.qualifier.as_ref()),
            optional_text("wing", rows, |row| row.fact.wing.as_ref()),
            time("valid_from", rows, |row| row.fact.valid_from),
            optional_time("valid_to", rows, |row| row.fact.valid_to),
            optional_text("replaced_by", rows, |row| Some(row.fact.ended_by.as_ref()?.replaced_by?.to_string())),
            text("kind", rows, |row| row.fact.kind.as_str()),
            text("text", rows, |row| &row.fact.text),
            list("entities", rows.iter().map(|row| row.fact.entities.len()), Arc::new(entities))?,
            list("evidence", rows.iter().map(|row| row.fact.evidence.len()), Arc::new(StructArray::from(evidence)))?,
        ])
    }
}

/// The vector of one part of an episode.
#[derive(Debug, Clone, PartialEq)]
pub struct EmbeddingRow {
    /// The episode.
    pub episode: EpisodeId,
    /// The revision that was embedded.
    pub seq: Seq,
    /// The part, in bytes of the episode's text.
    pub span: Range<u32>,
    /// A direction, as the store keeps it. Its length means nothing.
    pub vector: Vec<i8>,
}

impl Row for EmbeddingRow {
    const TABLE: &str = "embeddings";

    fn to_batch(rows: &[Self]) -> Result<RecordBatch, ArrowError> {
        let values = Int8Array::from_iter_values(rows.iter().flat_map(|row| row.vector.iter().copied()));
        RecordBatch::try_from_iter_with_nullable([
            text("episode", rows, |row| row.episode.to_string()),
            number::<UInt64Type>("seq", rows.iter().map(|row| row.seq.0)),
            number::<UInt32Type>("start_byte", rows.iter().map(|row| row.span.start)),
            number::<UInt32Type>("end_byte", rows.iter().map(|row| row.span.end)),
            list("vector", rows.iter().map(|row| row.vector.len()), Arc::new(values))?,
        ])
    }
}

impl Lossless for EmbeddingRow {
    fn from_batch(batch: &RecordBatch) -> Result<Vec<Self>, ArrowError> {
        let (episodes, seqs) = (read::<StringArray>(batch, "episode")?, read::<UInt64Array>(batch, "seq")?);
        let (starts, ends) = (read::<UInt32Array>(batch, "start_byte")?, read::<UInt32Array>(batch, "end_byte")?);
        let vectors = read::<ListArray>(batch, "vector")?;
        let embedding = |row| {
            let vector = vectors.value(row).as_primitive_opt::<Int8Type>().map(|vector| vector.values().to_vec());
            Ok(Self {
                episode: episodes.value(row).parse().map_err(|cause| ArrowError::ExternalError(Box::new(cause)))?,
                seq: Seq(seqs.value(row)),
                span: starts.value(row)..ends.value(row),
                vector: vector.ok_or_else(|| ArrowError::SchemaError("a vector is not of 8-bit integers".into()))?,
            })
        };
        (0..batch.num_rows()).map(embedding).collect()
    }
}

fn json_error(cause: serde_json::Error) -> ArrowError {
    ArrowError::JsonError(cause.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Embedding, Event, NewEpisode, Revision, Time};

    fn assert_lossless<R: Lossless + PartialEq + std::fmt::Debug>(rows: &[R]) {
        let batch = R::to_batch(rows).unwrap();
        assert_eq!(R::from_batch(&batch).unwrap(), rows);
        assert_eq!(batch.schema(), R::to_batch(&[]).unwrap().schema());
    }

    #[test]
    fn events_and_embeddings_come_back_as_they_were() {
        let recorded: Time = "2024-05-24T00:30:00.000001+09:00".parse().unwrap();
        let vector = Embedding::new("m", vec![0.1, f32::MIN_POSITIVE]).unwrap();
        let new = NewEpisode::new("a\0\r\n数").metadata("n", 0.1 + 0.2).embedding(vector);
        let (episode, embedding) = new.complete(UserId::default(), recorded).unwrap();
        let chunk = |span, vector| EmbeddingRow { episode: episode.id, seq: Seq(7), span, vector };
        assert_lossless(&[chunk(0..4, vec![-127, 0]), chunk(4..7, vec![127, 1])]);

        let change = Change::Episode(Revision {
            replaces: Some(Seq(2)),
            ..Revision::new(episode, embedding, Some("/a".into()))
        });
        assert_lossless(&[Record { seq: Seq(7), event: Event::new(recorded, change) }]);
    }

    #[test]
    fn another_table_is_refused_by_its_columns() {
        let error = Record::from_batch(&EpisodeRow::to_batch(&[]).unwrap()).unwrap_err();
        assert!(error.to_string().contains("the column event is missing"), "{error}");
    }
}
