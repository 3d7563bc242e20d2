//! An event as bytes: a little-endian CRC-32 of its sequence number and JSON, then the JSON.

use annals_schemas::{Record, Seq};

use super::damaged_log;
use crate::error::{Error, ErrorKind, Result};

const CHECKSUM_BYTES: usize = 4;

pub(super) fn encode(record: &Record) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(1024);
    bytes.extend([0; CHECKSUM_BYTES]);
    serde_json::to_writer(&mut bytes, &record.event).map_err(|cause| Error::new(ErrorKind::Invalid, cause))?;
    let (checksum, json) = bytes.split_at_mut(CHECKSUM_BYTES);
    checksum.copy_from_slice(&checksum_of(record.seq, json).to_le_bytes());
    Ok(bytes)
}

pub(super) fn decode(seq: Seq, bytes: &[u8]) -> Result<Record> {
    let json = bytes.get(CHECKSUM_BYTES..).filter(|json| checksum_of(seq, json) == stated_checksum(bytes));
    let json = json.ok_or_else(|| damaged_log(format!("event {seq} fails its checksum")))?;
    let event = serde_json::from_slice(json).map_err(|cause| {
        Error::new(ErrorKind::Incompatible, format!("event {seq} is intact, but this version cannot read it: {cause}"))
            .with_hint("upgrade Annals")
    })?;
    Ok(Record { seq, event })
}

pub(super) fn stated_checksum(bytes: &[u8]) -> u32 {
    bytes.first_chunk().map_or(0, |checksum| u32::from_le_bytes(*checksum))
}

fn checksum_of(seq: Seq, json: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&seq.0.to_le_bytes());
    hasher.update(json);
    hasher.finalize()
}

#[cfg(test)]
mod tests {
    use annals_schemas::{Change, Embedding, Event, NewEpisode, Revision, Time, UserId};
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
        ) -> Record {
            let recorded = Time::from_unix_micros(micros, offset).unwrap();
            let new = NewEpisode::new(&text).metadata(text, number).embedding(Embedding::new("m", vector).unwrap());
            let (episode, embedding) = new.complete(UserId::default(), recorded).unwrap();
            let change = Change::Episode(Revision { episode, replaces: None, embedding });
            Record { seq: Seq(seq), event: Event { recorded, change } }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_record_survives_encoding(record in records()) {
            prop_assert_eq!(decode(record.seq, &encode(&record).unwrap()).unwrap(), record);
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
