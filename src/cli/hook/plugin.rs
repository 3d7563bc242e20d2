//! Claude Code runs the plugin beside whatever `setup` wrote. The plugin gives way, since the settings may name a
//! store and a user.

use std::collections::HashMap;

use anyhow::Result;
use rmcp::{ServerHandler, ServiceExt};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::client::{Client, runs_the_hook};
use super::state::load;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    hooks: HashMap<String, Vec<Value>>,
    mcp_servers: HashMap<String, IgnoredAny>,
}

pub(super) fn user_has_hooks() -> bool {
    let settings: Settings = Client::ClaudeCode.hooks_file().ok().and_then(|file| load(&file)).unwrap_or_default();
    let hooks = settings.hooks.values().flatten().filter_map(|group| group["hooks"].as_array()).flatten();
    hooks.filter_map(|hook| hook["command"].as_str()).any(runs_the_hook)
}

pub fn user_has_server() -> bool {
    let settings: Settings = Client::ClaudeCode.servers_file().ok().and_then(|file| load(&file)).unwrap_or_default();
    settings.mcp_servers.contains_key("annals")
}

/// Serves MCP with no tools. A server that exited would be shown as failed.
pub async fn stand_by() -> Result<()> {
    struct Idle;
    impl ServerHandler for Idle {}

    Ok(Idle.serve(rmcp::transport::stdio()).await?.waiting().await.map(drop)?)
}
