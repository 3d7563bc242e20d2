//! Hooks and servers in a client's JSON settings, whose other text stays as it was written.

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::flags::Flags;
use crate::cli::hook::{Client, runs_the_hook};
use crate::cli::mcp::SERVER_NAME;
use crate::cli::shell;

/// JavaScript may write half an emoji, which the parser refuses. So it is shown this in place of the escape's start.
const SURROGATE: (&str, &str) = (r"\ud", "\\u0000\u{10fffd}");

/// Has `change` edit the object under `field`. A missing file or field is an empty one, and a field that is emptied is
/// taken out, unless it has a comment.
pub fn edit(client: Client, text: &str, field: &str, change: impl FnOnce(&CstObject) -> Result<()>) -> Result<String> {
    let json = if text.trim().is_empty() { "{}\n".to_owned() } else { text.replace(SURROGATE.0, SURROGATE.1) };
    let root = CstRootNode::parse(&json, &dialect(client)).context("it is not valid JSON")?;
    let settings = root.object_value_or_create().context("it is not a JSON object")?;
    let is_null = settings.get(field).is_some_and(|it| it.to_serde_value() == Some(Value::Null));
    let object =
        if is_null { Some(settings.object_value_or_set(field)) } else { settings.object_value_or_create(field) };
    let object = object.with_context(|| format!("its \"{field}\" is not an object"))?;
    let before = object.to_serde_value();
    change(&object)?;
    if object.to_serde_value() == before {
        return Ok(text.to_owned());
    }
    if object.properties().is_empty() && !object.children().iter().any(CstNode::is_comment) {
        remove(&settings, field);
    }
    Ok(root.to_string().replace(SURROGATE.1, SURROGATE.0))
}

/// The arguments of our server, if it is there.
pub fn server_args(client: Client, text: &str) -> Option<Vec<String>> {
    let args = read(client, text, "mcpServers")?.1.object_value(SERVER_NAME)?.get("args")?.to_serde_value()?;
    serde_json::from_value(args).ok()
}

/// The command of our first hook, if there is one.
pub fn hook_command(client: Client, text: &str) -> Option<String> {
    let (_root, events) = read(client, text, "hooks")?;
    let groups = client.events().iter().filter_map(|(event, _)| events.array_value(event));
    groups.flat_map(|groups| our_hooks(&groups)).find_map(|(_, hook)| command_of(&hook))
}

/// The object under `field`, after the root that keeps it alive.
fn read(client: Client, text: &str, field: &str) -> Option<(CstRootNode, CstObject)> {
    let root = CstRootNode::parse(&text.replace(SURROGATE.0, SURROGATE.1), &dialect(client)).ok()?;
    let object = root.object_value()?.object_value(field)?;
    Some((root, object))
}

fn command_of(hook: &CstObject) -> Option<String> {
    hook.get("command")?.to_serde_value()?.as_str().map(str::to_owned)
}

/// Leaves `event` with one hook of ours, as in `group`, or with none. A hook that is there keeps what was added to it.
pub fn merge_hook(client: Client, events: &CstObject, event: &str, group: Option<Value>) -> Result<()> {
    if group.is_none() && events.get(event).is_none() {
        return Ok(());
    }
    let groups = events.array_value_or_create(event);
    let groups = groups.with_context(|| format!("its \"hooks\" for {event} are not a list"))?;
    let mut ours = our_hooks(&groups).into_iter();
    if let Some(group) = group {
        match ours.next() {
            Some((_, hook)) => {
                let mut words = shell::split(group["hooks"][0]["command"].as_str().unwrap_or_default());
                words.extend(Flags::of_hook(&command_of(&hook).unwrap_or_default()).added);
                set(&hook, "command", &client.shell().join(&words)?.into());
            }
            None => drop(groups.append(input(&group))),
        }
    }
    for (group, hook) in ours {
        hook.remove();
        if group.array_value("hooks").is_some_and(|hooks| hooks.elements().is_empty()) {
            group.remove();
        }
        if groups.elements().is_empty() {
            remove(events, event);
        }
    }
    Ok(())
}

/// Each hook of ours among an event's groups, after its group.
fn our_hooks(groups: &CstArray) -> Vec<(CstObject, CstObject)> {
    let objects = |array: &CstArray| array.elements().iter().filter_map(CstNode::as_object).collect::<Vec<_>>();
    let is_ours = |hook: &CstObject| command_of(hook).is_some_and(|it| runs_the_hook(&it));
    let hooks = objects(groups).into_iter().flat_map(|group| {
        let hooks = group.array_value("hooks").as_ref().map(objects).unwrap_or_default();
        hooks.into_iter().map(move |hook| (group.clone(), hook))
    });
    hooks.filter(|(_, hook)| is_ours(hook)).collect()
}

/// Puts our server's entry in place, keeping what the user has added to it, such as values in `env`; or takes it out.
pub fn merge_server(servers: &CstObject, server: Option<&Value>) -> Result<()> {
    let Some(Value::Object(server)) = server else {
        remove(servers, SERVER_NAME);
        return Ok(());
    };
    let is_local = |entry: &CstObject| entry.get("url").or_else(|| entry.get("httpUrl")).is_none();
    let entry = servers.object_value_or_create(SERVER_NAME).filter(is_local);
    let entry = entry.with_context(|| format!("it has another server named \"{SERVER_NAME}\"; remove that first"))?;
    for (name, value) in server {
        match (entry.object_value(name), value) {
            (Some(theirs), Value::Object(ours)) => {
                let missing = ours.iter().filter(|(name, _)| theirs.get(name).is_none());
                missing.for_each(|(name, value)| set(&theirs, name, value));
            }
            _ => set(&entry, name, value),
        }
    }
    Ok(())
}

fn set(object: &CstObject, name: &str, value: &Value) {
    match object.get(name) {
        Some(field) if field.to_serde_value().as_ref() == Some(value) => {}
        Some(field) => field.set_value(input(value)),
        None => drop(object.append(name, input(value))),
    }
}

fn remove(object: &CstObject, name: &str) {
    if let Some(field) = object.get(name) {
        field.remove();
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(it) => CstInputValue::Bool(*it),
        Value::Number(it) => CstInputValue::Number(it.to_string()),
        Value::String(it) => CstInputValue::String(it.clone()),
        Value::Array(it) => CstInputValue::Array(it.iter().map(input).collect()),
        Value::Object(it) => CstInputValue::Object(it.iter().map(|(name, it)| (name.clone(), input(it))).collect()),
    }
}

/// No more than the client itself reads, so that a broken file is not reported as set up.
fn dialect(client: Client) -> ParseOptions {
    ParseOptions {
        allow_comments: client == Client::Gemini,
        allow_loose_object_property_names: false,
        allow_trailing_commas: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}
