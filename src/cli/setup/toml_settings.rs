//! The server in Codex's `config.toml`, whose other text stays as it was written.

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value, value};

use super::launcher::Invocation;
use crate::cli::mcp::SERVER_NAME;

const SERVERS: &str = "mcp_servers";
const NAMES_PER_LINE: usize = 4;

/// Puts our server's table in place, keeping what the user has added to it. Codex passes it only `variables`.
pub fn with_server(text: &str, server: &Invocation, variables: &[String]) -> Result<String> {
    let mut settings: DocumentMut = text.parse()?;
    let servers = table(settings.as_table_mut(), SERVERS).context("its mcp_servers is not a table")?;
    let entry = table(servers, SERVER_NAME).filter(|entry| !entry.contains_key("url"));
    let entry = entry.with_context(|| format!("it has another server named \"{SERVER_NAME}\"; remove that first"))?;
    if entry.get("command").and_then(Item::as_str) != Some(&server.command) {
        entry.insert("command", value(&server.command));
    }
    let args = entry.get("args").and_then(Item::as_array);
    if !args.is_some_and(|args| args.iter().map(Value::as_str).eq(server.args.iter().map(|it| Some(it.as_str())))) {
        entry.insert("args", value(Array::from_iter(&server.args)));
    }

    let passed = entry.entry("env_vars").or_insert(value(Array::new())).as_array_mut();
    let passed = passed.context("the server's env_vars is not a list")?;
    let missing = variables.iter().filter(|&name| !passed.iter().any(|it| it.as_str() == Some(name)));
    for (place, name) in missing.collect::<Vec<_>>().into_iter().enumerate() {
        passed.push_formatted(Value::from(name).decorated(if place % NAMES_PER_LINE == 0 { "\n  " } else { " " }, ""));
    }
    Ok(settings.to_string())
}

/// The arguments of our server, if it is there.
pub fn server_args(text: &str) -> Option<Vec<String>> {
    let settings: DocumentMut = text.parse().ok()?;
    let args = settings.get(SERVERS)?.get(SERVER_NAME)?.get("args")?.as_array()?;
    args.iter().map(|arg| arg.as_str().map(str::to_owned)).collect()
}

pub fn without_server(text: &str) -> Result<String> {
    let mut settings: DocumentMut = text.parse()?;
    let servers = settings.get_mut(SERVERS).and_then(Item::as_table_like_mut);
    let Some(entry) = servers.and_then(|servers| servers.remove(SERVER_NAME)) else { return Ok(text.to_owned()) };
    // The parser gives a table the comments above it, which may be about something else.
    let above = entry.as_table().and_then(|entry| entry.decor().prefix()?.as_str()).filter(|it| it.contains('#'));
    Ok(settings.to_string() + &above.map(|comments| format!("{}\n", comments.trim_end())).unwrap_or_default())
}

/// The table under `name`, in whichever style it is written. A new one has no header until it has a value.
fn table<'a>(parent: &'a mut dyn TableLike, name: &str) -> Option<&'a mut dyn TableLike> {
    if !parent.contains_key(name) {
        let mut new = Table::new();
        new.set_implicit(true);
        parent.insert(name, Item::Table(new));
    }
    parent.get_mut(name)?.as_table_like_mut()
}
