//! Passwords that are known by their place in a command, a statement or a file's syntax.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::claim::Claim;
use super::values::{Setting, is_secret, quoted_at, unquoted_at};
use super::words::is_among;

/// The most bytes between a program's name and its password. A limit keeps the time linear.
const MAX_COMMAND_BYTES: usize = 1024;

/// Programs, and the flags that give them a password. After `mysql -p` and a space comes a database.
const FLAGS: [(&str, &[&str]); 6] = [
    ("mysql mysqladmin mysqldump mariadb", &[" -p"]),
    ("sshpass login mongo mongosh mongodump mongorestore", &[" -p ", " -p"]),
    ("redis-cli valkey-cli", &[" -a "]),
    ("sqlcmd zip unzip mosquitto_pub mosquitto_sub", &[" -P "]),
    ("ldapadd ldapmodify ldapsearch", &[" -w "]),
    ("curl", &[" -u ", " -u=", " --user ", " --user="]),
];

/// All that comes before a password in SQL, in Redis' settings and in `.netrc`.
const LEADS: [&str; 4] = [
    r#"(?i:\bidentified (?:with \w+ )?by|\b(?:with|encrypted|login|superuser|(?:user|role) \w+) password) ['"]"#,
    r"(?:(?m:^)[ \t]*|`|(?i:config set ))(?:requirepass|masterauth)[ \t]+",
    r"\b(?:machine[ \t]+\S+|default)\s+login[ \t]+\S+\s+password[ \t]+",
    r"\bmachine[ \t]+\w+\.[\w.-]+\s+password[ \t]+",
];

static PROGRAM: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!(r"\b(?:{}) ", FLAGS.map(|(programs, _)| programs.replace(' ', "|")).join("|"))));
static LEAD: LazyLock<Regex> = LazyLock::new(|| regex(&LEADS.join("|")));

fn regex(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the pattern is valid")
}

/// The places of the secrets.
pub(super) fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let flagged = PROGRAM.find_iter(text.as_bytes()).filter_map(|it| flagged(text, it.start()..it.end() - 1));
    let led = LEAD
        .find_iter(text.as_bytes())
        .map(|lead| text[..lead.end()].strip_suffix(['\'', '"']).map_or(lead.end(), str::len));
    let passwords = flagged.chain(led.map(|start| value_at(text, start)));
    passwords.filter(|place| is_secret(Claim::Password, Setting::Literal, &text[place.clone()]))
}

/// The password among the arguments of a program.
fn flagged(text: &str, program: Range<usize>) -> Option<Range<usize>> {
    let (name, rest) =
        (&text[program.clone()], &text[program.end..text.floor_char_boundary(program.end + MAX_COMMAND_BYTES)]);
    let (_, flags) = FLAGS.iter().find(|(programs, _)| is_among(programs, name))?;
    let (at, flag) = flags.iter().find_map(|flag| Some((rest.find(flag)?, flag)))?;
    let between = rest[..at].replace("\\\n", "");
    if ["\n", "`", "; ", " | ", " && "].iter().any(|end| between.contains(end)) {
        return None;
    }
    let place = value_at(text, program.end + at + flag.len());
    let value = &text[place.clone()];
    if name == "curl" {
        return Some(place.start + value.find(':')? + 1..place.end);
    }
    // `docker run --name mongo -p 27017:27017` and `find /var/lib/mysql -print` only mention a program.
    let is_port = value.split([':', '.']).all(|number| number.parse::<u16>().is_ok());
    (!is_port && !is_among("rint rint0 rune", value)).then_some(place)
}

fn value_at(text: &str, start: usize) -> Range<usize> {
    quoted_at(text, start).unwrap_or_else(|| unquoted_at(text, start, ""))
}
