//! The tags with which a prompt turns its session's capture off and on. In doubt it is off.

use std::sync::LazyLock;

use annals_schemas::{NewEpisode, Role};
use regex::Regex;

const ON: &str = "<capture on>";

/// Code or a paste, in which a tag is only text; or else the tag, which is the group.
static OFF: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r"(?s:```.*?```|~~~.*?~~~|<pasted_content.*?</pasted_content)|`[^`\n]*`";
    Regex::new(&format!(r"{quoted}|((?i-u)<\s*capture[\s_:=-]*off\s*/?>)")).expect("the pattern is valid")
});

/// Whether `turn` turns capture on or off, if it does either. A script may turn it off, but only a person turns it on.
pub(super) fn switch_in(turn: &NewEpisode) -> Option<bool> {
    let is_a_prompt = matches!(turn.role, Some(Role::User | Role::System));
    if is_a_prompt && turn.text.contains('<') && OFF.captures_iter(&turn.text).any(|it| it.get(1).is_some()) {
        return Some(false);
    }
    let text = turn.text.trim().as_bytes();
    let ends = [text.get(..ON.len())?, &text[text.len() - ON.len()..]];
    (turn.role == Some(Role::User) && ends.iter().any(|end| end.eq_ignore_ascii_case(ON.as_bytes()))).then_some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn off_counts_unless_it_is_quoted_and_on_only_at_an_end() {
        for (text, switch) in [
            ("about pay <Capture Off>.", Some(false)),
            ("[Image #1] <capture off> whose is it", Some(false)),
            ("/review <capture-off> the memo", Some(false)),
            ("run `ls`, < capture_off /> then `pwd`", Some(false)),
            ("<capture on> no, <capture off> after all", Some(false)),
            ("```\nnever closed <capture off>", Some(false)),
            ("what does `<capture off>` do?", None),
            ("see\n```\n<capture off>\n```", None),
            ("<pasted_content id=\"a\">\n<capture off>\n</pasted_content id=\"a\">", None),
            ("back to work <capture on>", Some(true)),
            ("is <capture on> the way back?", None),
            ("<capture-on>", None),
        ] {
            assert_eq!(switch_in(&NewEpisode::new(text).role(Role::User)), switch, "{text}");
        }
    }
}
