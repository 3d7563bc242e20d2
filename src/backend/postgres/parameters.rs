//! Connection parameters as libpq reads them: from a URL or `keyword=value` pairs, and then from its variables.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use regex::Regex;

/// The variable that gives each parameter, unless the URL does.
const VARIABLES: [(&str, &str); 27] = [
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("gssencmode", "PGGSSENCMODE"),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("options", "PGOPTIONS"),
    ("passfile", "PGPASSFILE"),
    ("password", "PGPASSWORD"),
    ("port", "PGPORT"),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("requiressl", "PGREQUIRESSL"),
    ("service", "PGSERVICE"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("sslcert", "PGSSLCERT"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("user", "PGUSER"),
];

/// Values by keyword. None is empty.
pub(super) type Parameters = BTreeMap<String, String>;

/// None if `text` is malformed.
pub(super) fn read(text: &str, variable: impl Fn(&str) -> Option<String>) -> Option<Parameters> {
    let url = text.strip_prefix("postgres://").or_else(|| text.strip_prefix("postgresql://"));
    let mut parameters = url.map_or_else(|| of_pairs(text), of_url)?;
    for (keyword, name) in VARIABLES {
        parameters.entry(keyword.to_owned()).or_insert_with(|| variable(name).unwrap_or_default());
    }
    parameters.retain(|_, value| !value.is_empty());
    Some(parameters)
}

/// A parameter's keyword and variable, for an error. None if it is not known, and so may be a mistyped password.
pub(super) fn describe(keyword: &str) -> Option<String> {
    VARIABLES.iter().find(|(known, _)| *known == keyword).map(|(_, variable)| format!("{keyword} ({variable})"))
}

/// `user:password@host:port,host:port/database?keyword=value&keyword=value`, where every part is optional.
fn of_url(url: &str) -> Option<Parameters> {
    let reaches_query = |start: &str| start.split_once('/').is_some_and(|(_, it)| it.contains('?') && it.contains('='));
    let (login, rest) = url.split_once('@').filter(|(login, _)| !reaches_query(login)).unwrap_or(("", url));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, database) = rest.split_once('/').unwrap_or((rest, ""));
    let servers = servers.split(',').map(|server| {
        let (host, port) = server.rsplit_once(':').filter(|_| !server.ends_with(']')).unwrap_or((server, ""));
        (host.trim_matches(['[', ']']), port)
    });
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));

    let parts = [("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)];
    let options = query.split('&').filter(|option| !option.is_empty()).map(|option| option.split_once('='));
    let decode = |text| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
    let pairs = parts.into_iter().filter(|(_, value)| !value.is_empty()).map(Some).chain(options);
    pairs.map(|pair| pair.and_then(|(keyword, value)| decode(keyword).zip(decode(value)))).collect()
}

/// `keyword=value keyword='a value'`, where a backslash escapes.
fn of_pairs(mut text: &str) -> Option<Parameters> {
    let pair = Regex::new(r"^\s*(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|((?:[^\s'\\]|\\.)(?:[^\s\\]|\\.)*))").ok()?;
    let (escape, mut parameters) = (Regex::new(r"\\(.)").ok()?, Parameters::new());
    while !text.trim().is_empty() {
        let (whole, [keyword, value]) = pair.captures(text)?.extract();
        parameters.insert(keyword.to_owned(), escape.replace_all(value, "$1").into_owned());
        text = &text[whole.len()..];
    }
    Some(parameters)
}

/// The password on the first line of a password file whose host, port, database and user are `sought`, or `*`.
pub(super) fn password_in(file: &str, sought: [&str; 4]) -> Option<String> {
    file.lines().find_map(|line| {
        let (mut fields, mut characters) = (vec![String::new()], line.chars());
        while let Some(character) = characters.next() {
            match character {
                ':' => fields.push(String::new()),
                '\\' => fields.last_mut()?.extend(characters.next()),
                _ => fields.last_mut()?.push(character),
            }
        }
        let is_match = fields.iter().zip(sought).all(|(field, sought)| field == "*" || field == sought);
        fields.into_iter().nth(4).filter(|_| is_match)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_and_pairs_say_the_same() {
        let url = read("postgres://ana:it's%20me@[::1],b:6/memory?application_name=a@b&sslmode=", |_| None).unwrap();
        let pairs = r"user=ana password = 'it\'s me' host=::1,b port=,6 dbname=memory application_name=a@b";
        assert_eq!(Some(url), read(pairs, |_| None));
        assert_eq!(read("postgres://db/memory?user=ana@corp", |_| None).unwrap()["user"], "ana@corp");
        assert_eq!(read("password='open", |_| None), None);
    }

    #[test]
    fn the_first_line_that_fits_gives_the_password() {
        let file = "# db:*:*:*:no\nother:*:*:*:no\r\ndb:5432:*:ana:a\\:b\r\n*:*:*:*:last";
        assert_eq!(password_in(file, ["db", "5432", "memory", "ana"]).unwrap(), "a:b");
        assert_eq!(password_in(file, ["db", "5432", "memory", "ben"]).unwrap(), "last");
    }
}
