//! Tells a tool's output from what a harness writes in its place: acknowledgements, refusals and the user's answers.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::content;

/// What stands for the output of a command that printed nothing.
pub(super) const NO_OUTPUT: &str = "(no output)";

/// Whole results that only say that a call was carried out. An edit's may go on to repeat what the call wrote.
const ACKNOWLEDGEMENTS: &[&str] = &[
    r"\((?:\w+ completed with )?no (?:output|content)\)|\{\}|Tool ran without output or errors",
    // Claude Code
    r"The file .+ has been (?:updated|overwritten)(?s:.*)",
    r"File created successfully at: .+",
    r"Applied \d+ edits? to .+:(?s:.*)",
    r"(?:Updated|Inserted|Deleted) cell \S+(?: with (?s:.*))?",
    r"Todos have been modified successfully.*",
    r"Task #\d+ created successfully.*|Updated task #\d+.*|Successfully (?:stopped task|killed shell).*",
    r"Launching skill: .+",
    r"(?:Async agent launched successfully|Entered plan mode)\.(?s:.*)",
    r"Command running in background with ID: .+",
    r"Shell cwd was reset to .+",
    // Codex
    r"Success\. Updated the following files:(?:\n[AMD] .+)*",
    r"Plan updated",
    // Gemini CLI
    r"Successfully (?:modified file|overwrote file|created and wrote to new file): (?s:.+)",
    r"Created new file: .+ with provided content\.(?s:.*)",
    r"Successfully (?:updated|cleared) the todo list(?s:.*)",
    r"Output: \(empty\)",
];

/// How the result of a call begins that the user turned down or cut short.
const REFUSALS: [&str; 5] = [
    "The user doesn't want to proceed with this tool use",
    "The user doesn't want to take this action right now",
    "Permission for this tool use was denied",
    "[Request interrupted by user",
    "[Operation Cancelled]",
];

pub(super) fn is_acknowledgement(result: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"\A(?:{})\z", ACKNOWLEDGEMENTS.join("|"))).expect("the pattern is valid")
    });
    PATTERN.is_match(result.trim())
}

/// If a failed call was refused, what the user typed to say why, which may be nothing.
pub(super) fn refusal(result: &str) -> Option<&str> {
    let result = result.trim_start_matches("error: ");
    REFUSALS.iter().any(|opening| result.starts_with(opening)).then(|| {
        let words = result.split_once("the user said:").unwrap_or_default().1;
        before(words, "\n\nNote: The user's next message").trim()
    })
}

/// Whether a tool puts a question to the user, so that its result may be their words.
pub(super) fn asks_the_user(tool: &str) -> bool {
    matches!(tool, "AskUserQuestion" | "request_user_input" | "ask_user" | "exit_plan_mode")
}

/// The answers in such a result. A question is the agent's, so where the result repeats one it is quoted.
pub(super) fn answers(result: &str) -> Option<String> {
    let listed = ["User has answered your questions: \"", "Your questions have been answered: \""];
    let answers = match listed.iter().find_map(|opening| result.strip_prefix(opening)) {
        Some(list) => with_questions(list.rsplit_once(". You can now continue").map_or(list, |(list, _)| list)),
        None if let Some(feedback) = result.strip_prefix("Plan rejected. User feedback: ") => feedback.to_owned(),
        None => {
            let reply = content::unquote(&result.into());
            let answers = reply["answers"].as_object()?.values().map(|it| it.get("answers").unwrap_or(it));
            answers.flat_map(content::items).filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
        }
    };
    Some(answers).filter(|answers| !answers.trim().is_empty())
}

/// Reads `Tea?"="Yes", "Milk?"="No"`, in which nothing is escaped.
fn with_questions(list: &str) -> String {
    let mut pieces = list.split("\"=\"").peekable();
    let (mut question, mut pairs) = (pieces.next().unwrap_or_default(), Vec::new());
    while let Some(piece) = pieces.next() {
        let split = pieces.peek().and_then(|_| piece.rsplit_once("\", \"").or_else(|| piece.rsplit_once(", \"")));
        let (answer, next) = split.unwrap_or_else(|| (piece.strip_suffix('"').unwrap_or(piece), ""));
        let (choice, notes) = answer
            .split_once(" user notes: ")
            .map_or((answer, ""), |(choice, notes)| (choice.trim_end_matches('"'), notes));
        let choice = before(choice, "\" selected preview:").trim_end_matches(" (Recommended)");
        pairs.push(format!("> {}\n{choice}\n{notes}", question.replace('\n', "\n> ")).trim_end().to_owned());
        question = next;
    }
    pairs.join("\n\n")
}

fn before<'a>(text: &'a str, end: &str) -> &'a str {
    text.split_once(end).map_or(text, |(start, _)| start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_acknowledgement_is_one() {
        let acknowledgements = [
            "The file /barn/scale.rs has been updated successfully.",
            "The file /barn/scale.rs has been updated. Here's the result of running `cat -n`:\n  1→fn main() {}",
            "Success. Updated the following files:\nM scale.rs\nA tare.rs\n",
            "Successfully modified file: /barn/scale.rs (1 replacements).",
        ];
        let outputs = [
            "2 passed\nShell cwd was reset to /barn",
            "Success. Updated the following files:\nM scale.rs\nerror: mismatched types",
            "log: The file a.txt has been updated",
            "No matches found",
        ];
        assert!(acknowledgements.into_iter().all(is_acknowledgement));
        assert!(!outputs.into_iter().any(is_acknowledgement));
    }

    #[test]
    fn answers_are_read_as_each_agent_gives_them() {
        let listed = r#"User has answered your questions: "Is it "kg", then?"="Grams (Recommended)", "Round?"="No" user notes: we sell by weight. You can now continue with the user's answers in mind."#;
        assert_eq!(answers(listed).unwrap(), "> Is it \"kg\", then?\nGrams\n\n> Round?\nNo\nwe sell by weight");
        assert_eq!(
            answers(r#"{"answers": {"unit": {"answers": ["Grams", "Never ounces"]}}}"#).unwrap(),
            "Grams\nNever ounces"
        );
        assert_eq!(answers(r#"{"answers": {"0": "Grams"}}"#).unwrap(), "Grams");
        assert_eq!(answers("User dismissed ask_user dialog without answering."), None);
    }
}
