//! A Slack message's text as its readers saw it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::roster::Roster;
use crate::import::format::content::items;

/// Apps often put all that they say into blocks and attachments. A person's attachments are previews of links and of
/// others' messages, and so are not their words.
pub(super) fn text_of(message: &Value, is_an_apps: bool, roster: &Roster) -> String {
    let mut parts = Vec::from_iter(message["text"].as_str().map(str::to_owned).filter(|it| !it.trim().is_empty()));
    let blocks = items(&message["blocks"]).iter();
    // Rich text is the same words again, unless there are no others.
    let has_text = !parts.is_empty();
    for block in blocks.filter(|block| !has_text || is_an_apps && block["type"] != "rich_text") {
        parts.push(spell_block(block));
    }
    for attachment in items(&message["attachments"]).iter().filter(|_| is_an_apps) {
        let own = ["pretext", "title", "text"].map(|field| attachment[field].as_str().unwrap_or_default().to_owned());
        let fields = items(&attachment["fields"]).iter();
        let fields = fields.filter_map(|it| Some(format!("{}: {}", it["title"].as_str()?, it["value"].as_str()?)));
        let all =
            Vec::from_iter(own.into_iter().chain(fields).chain(items(&attachment["blocks"]).iter().map(spell_block)));
        match all.iter().all(String::is_empty) {
            true => parts.extend(attachment["fallback"].as_str().map(str::to_owned)),
            false => parts.extend(all),
        }
    }
    parts.retain(|part| !part.trim().is_empty());
    parts.dedup();
    plain(&set_off_addressees(&parts.join("\n")), roster)
}

/// Slack shows a mention apart from the words after it. As plain text, "@Ben I live in Leeds" needs a comma for that,
/// or Ben becomes a part of the claim.
fn set_off_addressees(text: &str) -> Cow<'_, str> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\A((?:<@[^<>]+> +)*<@[^<>]+>)( +(?i:i|my|we|our)\b)").expect("the pattern is valid")
    });
    OPENING.replace(text, "$1,$2")
}

/// A block's words, in the markup of a message's `text`.
fn spell_block(block: &Value) -> String {
    let field = |name: &str| block[name].as_str().unwrap_or_default();
    let inner = |separator: &str| {
        let all = ["text", "fields", "elements"].into_iter().flat_map(|name| items(&block[name]));
        Vec::from_iter(all.filter(|it| it.is_object()).map(spell_block)).join(separator)
    };
    match field("type") {
        "text" => field("text").replace('&', "&amp;").replace('<', "&lt;"),
        "mrkdwn" | "plain_text" | "markdown" => field("text").to_owned(),
        "user" => format!("<@{}>", field("user_id")),
        "channel" => format!("<#{}>", field("channel_id")),
        "link" => format!("<{}|{}>", field("url"), field("text")),
        "rich_text_section" | "rich_text_preformatted" => inner(""),
        "rich_text_quote" => format!("&gt; {}", inner("").replace('\n', "\n&gt; ")),
        "actions" => String::new(),
        _ => inner("\n"),
    }
}

/// Spells out mentions, links and escapes. Emphasis, quotations and code stay as they were typed.
fn plain(text: &str, roster: &Roster) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"<([@#!][^<>|\n]+|[a-zA-Z][a-zA-Z0-9+.-]*:[^<>|\s]+)(?:\|([^<>]*))?>")
            .expect("the pattern is valid")
    });
    let spelled = MARKUP.replace_all(text, |found: &Captures| {
        let (target, label) = (&found[1], found.get(2).map(|it| it.as_str()).filter(|it| !it.is_empty()));
        match (target.split_at(1), label) {
            (("@", id), _) => {
                format!("@{}", Some(&*roster.member(id, None)).filter(|&name| name != id).or(label).unwrap_or(id))
            }
            (("#", id), _) => format!("#{}", roster.channel(id).as_deref().or(label).unwrap_or(id)),
            // A group, a date, or everyone.
            (("!", _), Some(label)) if target.contains('^') => label.to_owned(),
            (("!", whom), _) => format!("@{whom}"),
            // Slack makes a link of a bare address, and keeps what was typed as its label.
            (_, Some(label)) if target.trim_end_matches('/').ends_with(label) => label.to_owned(),
            (_, Some(label)) => format!("{label} ({target})"),
            (_, None) => target.to_owned(),
        }
    });
    spelled.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}
