//! Takes a command's output out of what Codex wraps it in, which has changed from version to version.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::import::format::{content, results};
use crate::import::report::Skip;

/// The lines of times, counts and codes that come before the output.
static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    let code = r"(?:Exit code:|Process exited with code) (-?\d+)|(Script failed).*";
    let other = "(?:Chunk ID|Wall time|Process running|Original token count|Total output lines|Script ).*";
    Regex::new(&format!(r"\A(?:(?:{code}|{other})\n)+Output:(?:\n|\z)")).expect("the pattern is valid")
});

/// The text of a call's output, and whether it tells of a failure. `skip` hears of each block that is not text.
pub(super) fn unwrap(output: &Value, mut skip: impl FnMut(Skip)) -> (String, bool) {
    let (mut texts, mut failure) = (Vec::new(), None);
    for block in content::items(output) {
        let whole = content::text_of(block, &mut skip);
        let (mut text, mut code) = (whole.as_str(), None);
        while let Some(heading) = HEADING.captures(text) {
            code = heading.get(1).and_then(|it| it.as_str().parse().ok()).or(heading.get(2).map(|_| 1)).or(code);
            text = &text[heading[0].len()..];
        }
        let json = content::unquote(&text.into());
        let stated = json["metadata"]["exit_code"].as_i64().or(json["exit_code"].as_i64());
        if let Some(inner) = json["output"].as_str().filter(|_| stated.is_some() || json["chunk_id"].is_string()) {
            (text, code) = (inner, stated.or(code));
        }
        failure = failure.or(code.filter(|&code| code != 0));
        texts.extend(Some(text.to_owned()).filter(|text| !text.trim().is_empty()));
    }
    let silence = || failure.map_or_else(|| results::NO_OUTPUT.to_owned(), |code| format!("Exit code {code}"));
    (if texts.is_empty() { silence() } else { texts.join("\n\n") }, failure.is_some())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_wrapping_gives_the_same_output() {
        let script = "Script completed\nWall time 0.1 seconds\nOutput:\n";
        let wrappings = [
            json!(json!({"output": "no scale\n", "metadata": {"exit_code": 3}}).to_string()),
            json!("Exit code: 3\nWall time: 0 seconds\nOutput:\nno scale\n"),
            json!(
                "Chunk ID: 8d\nWall time: 0.1 seconds\nProcess exited with code 3\nOriginal token count: 2\nOutput:\nno scale\n"
            ),
            json!([{"text": script}, {"text": json!({"exit_code": 3, "output": "no scale\n"}).to_string()}]),
        ];
        for output in wrappings {
            assert_eq!(unwrap(&output, drop), ("no scale\n".to_owned(), true), "{output}");
        }
        assert_eq!(unwrap(&json!("Exit code: 1\nOutput:\n"), drop), ("Exit code 1".to_owned(), true));
        assert_eq!(unwrap(&json!(r#"{"output": "a"}"#), drop), (r#"{"output": "a"}"#.to_owned(), false));
    }
}
