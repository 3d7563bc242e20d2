use std::io::BufReader;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

fn records(head: &[u8], rest: impl Read) -> Vec<(u64, Result<Value, String>)> {
    let mut records = Vec::new();
    let take = |record: Record| {
        records.push((record.line, record.value.map_err(|malformed| malformed.cause)));
        ControlFlow::Continue(())
    };
    let input = BufReader::new(head.chain(rest));
    if is_lines(head) { read_lines(input, LineOffset::default(), take) } else { read_values(input, take) }.unwrap();
    records
}

fn read(text: &str) -> Vec<(u64, Result<Value, String>)> {
    records(text.as_bytes(), io::empty())
}

#[test]
fn a_bad_line_costs_only_itself() {
    let cut = Err("invalid JSON: it ends in the middle of a value".to_owned());
    assert_eq!(read("{\"a\":\r\n\r\n  \r\n{\"b\":2}"), [(1, cut), (4, Ok(json!({"b": 2})))]);
}

#[test]
fn an_array_is_read_up_to_its_fault() {
    let fault = Err("invalid JSON at column 6: expected value; the file was read no further".to_owned());
    assert_eq!(read("\n[\n{\n\"a\": 1},\n{\"b\":x}]"), [(3, Ok(json!({"a": 1}))), (5, fault)]);
}

#[test]
fn half_an_emoji_is_mended_and_nothing_else() {
    let mended = json!(["a\u{fffd}", "\u{fffd}😀", "\u{fffd}", r"\ud83d"]);
    assert_eq!(parse(r#"["a\ud83d", "\ud83d\ud83d\ude00", "\ude00", "\\ud83d"]"#), Ok(mended));
}

#[test]
fn records_past_the_limits_are_refused() {
    let long = || io::repeat(b'a').take(MAX_RECORD_BYTES);
    let lines = records(b"{\"a\":\"", long().chain(&b"\"}\n{}\n"[..]));
    assert_eq!(lines, [(1, Err(too_long())), (2, Ok(json!({})))]);
    // The string never ends, so only the limit can stop the reader.
    assert!(records(b"[\"", io::repeat(b'a'))[0].1.as_ref().unwrap_err().starts_with(&too_long()));

    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    assert!(parse(&deep).unwrap_err().contains("nests deeper"));
    assert!(parse(&format!("[{}0]", "0,".repeat(MAX_RECORD_VALUES))).unwrap_err().contains("more than 2000000 values"));
    assert!(parse(&format!("\"\\\"{}\"", "0,".repeat(MAX_RECORD_VALUES + 1))).is_ok());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_layout_gives_the_same_records(texts in prop::collection::vec(r#"[\[\]{}",\\\n\ré😀a]{0,8}"#, 1..5)) {
        let values: Vec<_> = texts.iter().map(|text| json!({"text": text, "list": [{"a": text}]})).collect();
        let layouts = [
            values.iter().map(|value| format!("{value}\r\n")).collect(),
            values.iter().map(|value| format!("{value:#}\n")).collect(),
            json!(values).to_string(),
            format!("{:#}", json!(values)),
        ];
        for layout in layouts {
            let read: Vec<_> = read(&layout).into_iter().map(|(_, value)| value.unwrap()).collect();
            prop_assert_eq!(&read, &values);
        }
    }

    #[test]
    fn any_text_gives_records_on_its_own_lines(text in r#"([\[\]{}",:\n 1é]|\\ud83d|\\|"a"){0,30}"#) {
        let lines: Vec<_> = read(&text).into_iter().map(|(line, _)| line).collect();
        prop_assert!(lines.is_sorted());
        prop_assert!(lines.iter().all(|line| (1..=text.split('\n').count() as u64).contains(line)));
    }
}
