//! An event as bytes: a header, then its JSON. Each event can be checked, and even found, without the file around it.

use std::borrow::Cow;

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
    /// In a file, how many numbers before this event's hold no event, on purpose. Any other gap is a loss.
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

/// The event as it would be after the one whose number is just before its own.
pub(crate) fn encode(record: &Record) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(1024);
    bytes.extend(bytemuck::bytes_of(&Header { checksum: 0, skipped: 0, seq: record.seq.0 }));
    serde_json::to_writer(&mut bytes, &record.event).map_err(|cause| Error::caused_by(ErrorKind::Invalid, cause))?;
    Ok(signed(bytes))
}

/// An event's `bytes` as they must be when the event before it is `previous`. Damage never gets a new checksum.
pub(crate) fn linked(seq: Seq, bytes: &[u8], previous: Seq) -> Result<Cow<'_, [u8]>> {
    let skipped = seq.0.checked_sub(previous.0 + 1).and_then(|skipped| skipped.try_into().ok());
    let skipped = skipped.ok_or_else(|| Error::damaged(format!("event {seq} cannot follow {previous}")))?;
    if Header::of(bytes).skipped == skipped {
        return Ok(bytes.into());
    }
    let header = Header { checksum: 0, skipped, seq: seq.0 };
    Ok(signed([bytemuck::bytes_of(&header), intact_json(seq, bytes)?].concat()).into())
}

/// The checksum that an event has as it is [encoded](encode). Erasing the one before it does not change that.
pub(crate) fn unlinked_checksum(bytes: &[u8]) -> u32 {
    let header = Header::of(bytes);
    if header.skipped == 0 {
        return header.checksum;
    }
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&bytemuck::bytes_of(&Header { skipped: 0, ..header })[size_of::<u32>()..]);
    hasher.update(&bytes[size_of::<Header>()..]);
    hasher.finalize()
}

/// Checks that the first event found from `sought` on was not written after one that should have been found.
pub(super) fn check_nothing_lost(sought: Seq, found: Seq, bytes: &[u8]) -> Result<()> {
    match Header::of(bytes).previous() {
        previous if previous < sought.max(Seq(1)) => Ok(()),
        previous => intact_json(found, bytes).and(Err(damaged_log(format!("event {previous} is missing")))),
    }
}

fn signed(mut bytes: Vec<u8>) -> Vec<u8> {
    let (checksum, rest) = bytes.split_at_mut(size_of::<u32>());
    checksum.copy_from_slice(&crc32fast::hash(rest).to_ne_bytes());
    bytes
}

fn intact_json(seq: Seq, bytes: &[u8]) -> Result<&[u8]> {
    let header = Header::of(bytes);
    let is_intact = |_: &&[u8]| header.seq() == seq && header.checksum == crc32fast::hash(&bytes[size_of::<u32>()..]);
    let json = bytes.get(size_of::<Header>()..).filter(is_intact);
    json.ok_or_else(|| damaged_log(format!("event {seq} fails its checksum")))
}

pub(crate) fn decode(seq: Seq, bytes: &[u8]) -> Result<Record> {
    let event = serde_json::from_slice(intact_json(seq, bytes)?).map_err(|cause| {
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
                0 => Change::Episode(Revision { replaces: Some(Seq(seq - 1)), ..Revision::new(episode, embedding, Some(name.into())) }),
                1 => Change::Extraction(Extraction {
                    passed_over: [(name.clone(), 2)].into(),
                    rejected: [(name.clone(), 1)].into(),
                    is_kept: seq % 2 == 0,
                    ..Extraction::new(Seq(seq - 1), &episode, name, vec![assertion])
                }),
                2 => Change::Statement(Statement::new(user, assertion, Origin::Imported { from: name })),
                _ => Change::Alias(Alias { user, name, entity: None }),
            };
            Record { seq: Seq(seq), event: Event::new(recorded, change) }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_record_survives_encoding(record in records()) {
            prop_assert_eq!(decode(record.seq, &encode(&record).unwrap()).unwrap(), record);
        }

        #[test]
        fn a_link_changes_neither_an_event_nor_its_position(record in records(), gap in 1..1000u64) {
            let (bytes, previous) = (encode(&record).unwrap(), Seq(record.seq.0.saturating_sub(gap)));
            let linked = linked(record.seq, &bytes, previous).unwrap();
            prop_assert_eq!(Header::of(&linked).previous(), previous);
            prop_assert_eq!(unlinked_checksum(&linked), Header::of(&bytes).checksum);
            prop_assert_eq!(decode(record.seq, &linked).unwrap(), record);
        }

        #[test]
        fn stray_bytes_are_damage(bytes: Vec<u8>) {
            prop_assert_eq!(decode(Header::of(&bytes).seq(), &bytes).unwrap_err().kind(), ErrorKind::Damaged);
        }

        #[test]
        fn an_event_is_salvaged_from_among_any_bytes(record in records(), noise: [Vec<u8>; 2], cut: proptest::sample::Index) {
            let bytes = encode(&record).unwrap();
            let torn = &bytes[..cut.index(bytes.len())];
            let file = [torn, &noise[0], &bytes, &noise[1], torn].concat();
            prop_assert_eq!(crate::log::salvage([&file[..]]).records().collect::<Result<Vec<_>>>().unwrap(), [record]);
        }

        #[test]
        fn a_flipped_bit_or_a_moved_event_is_caught(record in records(), bit in any::<proptest::sample::Index>()) {
            let mut bytes = encode(&record).unwrap();
            prop_assert_eq!(decode(Seq(record.seq.0 - 1), &bytes).unwrap_err().kind(), ErrorKind::Damaged);
            let bit = bit.index(bytes.len() * 8);
            bytes[bit / 8] ^= 1 << (bit % 8);
            prop_assert_eq!(decode(record.seq, &bytes).unwrap_err().kind(), ErrorKind::Damaged);
        }
    }
}
