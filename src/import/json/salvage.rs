//! Recovers whole records from a line that a crash or a second writer has damaged.

use serde::de::IgnoredAny;
use serde_json::Value;

/// The objects that stand at either end of `line`, or of its stretches between NULs, and whether they are all of it.
/// `parse` reads one record.
pub(super) fn records(line: &[u8], parse: impl Fn(&str) -> Option<Value>) -> (Vec<Value>, bool) {
    let parse = |bytes| std::str::from_utf8(bytes).ok().and_then(&parse).filter(Value::is_object);
    let (mut records, mut is_all) = (Vec::new(), true);
    for mut rest in line.split(|&byte| byte == 0) {
        while let Some((first, after)) = end_of_first(rest).map(|end| rest.split_at(end))
            && let Some(record) = parse(first)
        {
            records.push(record);
            rest = after;
        }
        let from_start = records.len();
        while let Some((before, last)) = start_of_last(rest).map(|start| rest.split_at(start))
            && let Some(record) = parse(last)
        {
            records.push(record);
            rest = before;
        }
        records[from_start..].reverse();
        is_all &= rest.trim_ascii().is_empty();
    }
    (records, is_all)
}

fn end_of_first(bytes: &[u8]) -> Option<usize> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    values.next()?.ok().map(|_| values.byte_offset())
}

/// Matches braces backwards, since what is torn may have ended inside a string.
fn start_of_last(bytes: &[u8]) -> Option<usize> {
    let bytes = Some(bytes.trim_ascii_end()).filter(|bytes| bytes.ends_with(b"}"))?;
    let is_escaped = |at: usize| bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
    let (mut depth, mut is_quoted) = (0_usize, false);
    (0..bytes.len()).rev().find(|&at| {
        match bytes[at] {
            b'"' if !is_escaped(at) => is_quoted = !is_quoted,
            b'}' if !is_quoted => depth += 1,
            b'{' if !is_quoted => depth -= 1,
            _ => {}
        }
        depth == 0
    })
}
