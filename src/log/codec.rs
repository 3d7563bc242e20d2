//! An event as bytes: a header, then its JSON. Each event can be checked, and even found, without the file around it.

use annals_schemas::{Record, Seq};
use bytemuck::{Pod, Zeroable};

use crate::error::{Error, ErrorKind, Result};

/// How the JSON of every event begins.
pub(super) const OPENING: &str = r#"{"recorded":""#;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Header {
    /// The CRC-32 of all that follows it.
    pub checksum: u32,
    /// How many numbers before this event's hold no event, on purpose. Any other gap is a loss.
    skipped: u32,
    seq: u64,
}

impl Header {
    /// What the bytes say of themselves, unchecked.
    pub fn of(bytes: &[u8]) -> Self {
        bytes.get(..size_of::<Self>()).map(bytemuck::pod_read_unaligned).unwrap_or_default()
    }

    pub fn seq(&self) -> Seq {
        Seq(self.seq)
    }

    /// The event that this one was written after.
    pub fn previous(&self) -> Seq {
        Seq(self.seq.saturating_sub(u64::from(self.skipped) + 1))
    }
}

/// The error for a log that fails a check. Unlike a projection, it cannot be rebuilt.
pub(crate) fn damaged_log(cause: impl std::fmt::Display) -> Error {
    Error::damaged(format!("the log is damaged: {cause}"))
        .with_hint("`annals salvage NEW_STORE` copies what is readable, or restore a snapshot")
}

pub(crate) fn encode(record: &Record, previous: Seq) -> Result<Vec<u8>> {
    let skipped = record.seq.0.checked_sub(previous.0 + 1).and_then(|skipped| skipped.try_into().ok());
    let skipped = skipped.ok_or_else(|| Error::damaged(format!("event {} cannot follow {previous}", record.seq)))?;
    let mut bytes = Vec::with_capacity(1024);
    bytes.extend(bytemuck::bytes_of(&Header { checksum: 0, skipped, seq: record.seq.0 }));
    serde_json::to_writer(&mut bytes, &record.event).map_err(|cause| Error::caused_by(ErrorKind::Invalid, cause))?;
    let (checksum, rest) = bytes.split_at_mut(size_of::<u32>());
    checksum.copy_from_slice(&crc32fast::hash(rest).to_ne_bytes());
    Ok(bytes)
}

pub(super) fn decode(seq: Seq, bytes: &[u8]) -> Result<Record> {
    let header = Header::of(bytes);
    let is_intact = |_: &&[u8]| header.seq() == seq && header.checksum == crc32fast::hash(&bytes[size_of::<u32>()..]);
    let json = bytes.get(size_of::<Header>()..).filter(is_intact);
    let json = json.ok_or_else(|| damaged_log(format!("event {seq} fails its checksum")))?;
    let event = serde_json::from_slice(json).map_err(|cause| {
        Error::new(ErrorKind::Incompatible, format!("event {seq} is intact, but this version cannot read it: {cause}"))
            .with_hint("upgrade Annals")
    })?;
    Ok(Record { seq, event })
}

#[cfg(test)]
mod tests {
    use annals_schemas::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    prop_compose! {
        fn records()(
            seq in 1..u64::MAX,
            text in "(?s)x.{0,80}",
            number in proptest::num::f64::NORMAL,
            vector in proptest::collection::vec(proptest::num::f32::NORMAL, 1..8),
            micros in 0..4_000_000_000_000_000i64,
            offset in -43_200..50_400,
            kind in 0..4_usize,
        ) -> Record {
            let recorded = Time::from_unix_micros(micros, offset).unwrap();
            let new = NewEpisode::new(&text).metadata(text, number).embedding(Embedding::new("m", vector).unwrap());
            let (episode, embedding) = new.complete(UserId::default(), recorded).unwrap();
            let (user, name) = (episode.user.clone(), episode.text.clone());
            let assertion = Assertion {
                text: Some(name.clone()),
                qualifier: Some(name.clone()),
                stance: Stance::Ended,
                exclusive: true,
                quote: Some(name.clone()),
                confidence: embedding.as_ref().unwrap().vector()[0],
                ..Assertion::new(&name, &name, &name, recorded)
            };
            let change = match kind {
                0 => Change::Episode(Revision { episode, replaces: Some(Seq(seq - 1)), embedding, source: Some(name.into()) }),
                1 => Change::Extraction(Extraction {
                    user,
                    episode: episode.id,
                    source: Seq(seq - 1),
                    said: recorded,
                    extractor: name.clone(),
                    assertions: vec![assertion],
                    passed_over: [(name.clone(), 2)].into(),
                    rejected: [(name, 1)].into(),
                    is_kept: seq % 2 == 0,
                }),
                2 => Change::Statement(Statement { user, assertion, origin: Origin::Imported { from: name }, key: None, source: None }),
                _ => Change::Alias(Alias { user, name, entity: None }),
            };
            Record { seq: Seq(seq), event: Event { recorded, change } }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_record_survives_encoding(record in records()) {
            prop_assert_eq!(decode(record.seq, &encode(&record, Seq(record.seq.0 - 1)).unwrap()).unwrap(), record);
        }

        #[test]
        fn stray_bytes_are_damage(bytes: Vec<u8>) {
            prop_assert_eq!(decode(Header::of(&bytes).seq(), &bytes).unwrap_err().kind(), ErrorKind::Damaged);
        }

        #[test]
        fn an_event_is_salvaged_from_among_any_bytes(record in records(), noise: [Vec<u8>; 2], cut: proptest::sample::Index) {
            let bytes = encode(&record, Seq(record.seq.0 - 1)).unwrap();
            let torn = &bytes[..cut.index(bytes.len())];
            let file = [torn, &noise[0], &bytes, &noise[1], torn].concat();
            prop_assert_eq!(crate::log::salvage(&file).records().collect::<Result<Vec<_>>>().unwrap(), [record]);
        }

        #[test]
        fn a_flipped_bit_or_a_moved_event_is_caught(record in records(), bit in any::<proptest::sample::Index>()) {
            let mut bytes = encode(&record, Seq(record.seq.0 - 1)).unwrap();
            prop_assert_eq!(decode(Seq(record.seq.0 - 1), &bytes).unwrap_err().kind(), ErrorKind::Damaged);
            let bit = bit.index(bytes.len() * 8);
            bytes[bit / 8] ^= 1 << (bit % 8);
            prop_assert_eq!(decode(record.seq, &bytes).unwrap_err().kind(), ErrorKind::Damaged);
        }
    }
}
