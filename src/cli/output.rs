//! Text for people. Whatever came from a store goes through [`Inert`].

use std::fmt::{self, Write as _};
use std::io::{self, Write};

use annals::{Episode, Time, UserMemory};
use anstyle::{AnsiColor, Style};

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// Shows text with its control characters spelled out, so that it cannot drive or reorder a terminal.
pub struct Inert<'a>(pub &'a str);

impl fmt::Display for Inert<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.replace("\r\n", "\n").chars().try_for_each(|c| match c {
            '\n' | '\t' => f.write_char(c),
            c if is_live(c) => write!(f, "{}", c.escape_default()),
            c => f.write_char(c),
        })
    }
}

/// Shows JSON with the same characters escaped, which leaves its value as it is. JSON itself escapes only the first 32.
pub struct InertJson<'a>(pub &'a str);

impl fmt::Display for InertJson<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut start = 0;
        for (at, c) in self.0.char_indices().filter(|&(_, c)| c > '~' && is_live(c)) {
            write!(f, "{}\\u{:04x}", &self.0[start..at], u32::from(c))?;
            start = at + c.len_utf8();
        }
        f.write_str(&self.0[start..])
    }
}

fn is_live(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// "1 episode", "2 episodes".
pub fn count(number: impl TryInto<u64> + fmt::Display + Copy, noun: &str) -> String {
    format!("{number} {noun}{}", if number.try_into().is_ok_and(|number| number == 1) { "" } else { "s" })
}

/// A time's date, its hour and minute, and its offset, as RFC 3339 spells them.
pub fn parts_of(time: Time) -> [String; 3] {
    let text = time.to_string();
    let offset = text[16..].trim_start_matches(|c: char| c.is_ascii_digit() || c == ':' || c == '.');
    [&text[..10], &text[11..16], offset].map(str::to_owned)
}

/// Writes the line that says when an episode was said, by whom and where. A time outside the user's zone is marked.
pub fn heading(out: &mut dyn Write, user: &UserMemory, episode: &Episode) -> io::Result<()> {
    let time = user.local_time(episode.time);
    let [day, minute, offset] = parts_of(time);
    let mark = if user.is_local(time) { String::new() } else { format!(" {}", offset.replace('Z', "UTC")) };
    let speaker = episode.speaker.as_deref().unwrap_or(episode.role.as_str());
    write!(out, "{STRONG}{day} {minute}{mark}  {}{STRONG:#}", Inert(speaker))?;
    let place = [&episode.wing, &episode.room].into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("/");
    if !place.is_empty() {
        write!(out, "  {}", Inert(&place))?;
    }
    episode.place_in_file().iter().try_for_each(|place| write!(out, "  {}", Inert(place)))?;
    if let Some(session) = &episode.session {
        write!(out, "  {FAINT}session {}{FAINT:#}", Inert(session))?;
    }
    episode.expires.iter().try_for_each(|time| write!(out, "  {FAINT}expires {}{FAINT:#}", time.date()))?;
    writeln!(out, "  {FAINT}{}{FAINT:#}", episode.id)
}

/// Writes an episode whole, under its heading.
pub fn episode(out: &mut dyn Write, user: &UserMemory, episode: &Episode) -> io::Result<()> {
    heading(out, user, episode)?;
    episode.text.lines().try_for_each(|line| writeln!(out, "  {}", Inert(line)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_text_cannot_drive_a_terminal() {
        let shown = Inert("a\x1b[2J\u{9b}\rb\u{202e}\r\n\té").to_string();
        assert_eq!(shown, "a\\u{1b}[2J\\u{9b}\\rb\\u{202e}\n\té");
    }
}
