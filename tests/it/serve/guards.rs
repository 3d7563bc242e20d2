//! Who gets in, and to what.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::server::{Server, eventually};
use crate::support::{Scratch, column, files_under};

#[test]
fn a_token_is_kept_only_as_a_hash_and_works_until_it_is_revoked() {
    let annals = Scratch::new();
    let created = annals.json(&["token", "create", "--user", "ana", "--name", "laptop"]);
    let server = Server::start(&annals, &[]);
    let (ana, ben) = (server.bearer(created["token"].as_str().unwrap()), server.client(&annals, "ben"));
    ana.call("add", json!({"text": "Hello."}));
    for file in files_under(&annals.store()) {
        let contents = String::from_utf8_lossy(&fs::read(&file).unwrap_or_default()).into_owned();
        assert!(!format!("{file:?}{contents}").contains(&ana.token[7..]), "{file:?}");
    }
    assert_eq!(column(&annals.json(&["token", "list"])["tokens"], "user"), ["ana", "ben"]);
    assert_eq!(column(&annals.json(&["token", "list", "--user", "ana"])["tokens"], "name"), ["laptop"]);

    let id = created["id"].as_str().unwrap();
    server.bearer(id).attempt("status", json!({})).refusal(401);
    annals.text(&["token", "revoke", id]);
    assert!(annals.failure(1, &["token", "revoke", id]).contains("no such token"));
    ana.rpc("tools/list", json!({})).refusal(401);
    for operation in server.operations() {
        assert!(ana.attempt(&operation, json!({})).refusal(401).contains("revoked"));
        let stranger = server.send("POST", &format!("/v1/{operation}"), &[], "{}");
        assert!(stranger.refusal(401).contains("no token") && stranger.headers["www-authenticate"] == "Bearer");
    }
    ben.call("forget", json!({"all": true, "dry_run": true}));
    ben.call("forget", json!({"all": true}));
    ben.attempt("status", json!({})).refusal(401);
}

#[test]
fn metrics_need_a_token_unless_the_request_is_from_this_machine() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    let authorization = format!("Bearer {}", server.client(&annals, "ana").token);
    assert_eq!(server.get("/metrics").status, 200);
    for proxied in [("X-Forwarded-For", "192.0.2.7"), ("Forwarded", "for=192.0.2.7"), ("Host", "192.0.2.1")] {
        server.send("GET", "/metrics", &[proxied], "").refusal(401);
        assert_eq!(server.send("GET", "/metrics", &[proxied, ("Authorization", &authorization)], "").status, 200);
        assert_eq!(server.send("GET", "/healthz", &[proxied], "").status, 200);
    }

    let behind_a_proxy = Server::start(&annals, &["--allow-host", "memory.example.com"]);
    behind_a_proxy.get("/metrics").refusal(401);
    assert_eq!(behind_a_proxy.send("GET", "/metrics", &[("Authorization", &authorization)], "").status, 200);
}

#[test]
#[cfg(unix)]
fn a_token_is_not_blamed_for_a_store_that_was_moved() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    server.send("POST", "/v1/status", &[("Authorization", "Bearer none")], "{}").refusal(401);
    let ana = server.client(&annals, "ana");
    ana.call("add", json!({"text": "The kiln is hot."}));
    std::fs::rename(annals.store(), annals.path("elsewhere")).unwrap();
    assert!(ana.attempt("status", json!({})).refusal(500).contains("was moved"));
}

#[test]
fn no_operation_or_tool_reaches_another_users_memories() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    let (ana, ben) = (server.client(&annals, "ana"), server.client(&annals, "ben"));
    let secret =
        json!({"text": "The key is in Zanzibar.", "key": "k", "session": "s", "wing": "w", "room": "Zanzibar"});
    let episode = ana.call("add", secret)["id"].take();
    let fact =
        ana.call("fact/add", json!({"subject": "me", "predicate": "lives_in", "object": "Zanzibar"}))["id"].take();
    ana.call("alias/add", json!({"name": "home", "entity": "Zanzibar"}));
    let memories = || ["export", "facts", "alias/list"].map(|operation| ana.attempt(operation, json!({})).text);
    let before = memories();

    let attempts = [
        ("consolidate", json!({}), 200),
        ("add", json!({"text": "Mine.", "key": "k", "session": "s"}), 200),
        ("add_all", json!({"episodes": [{"text": "Hers.", "user": "ana"}]}), 403),
        ("search", json!({"query": "where is the key?"}), 200),
        ("context", json!({"query": "where is the key?", "session": "s"}), 200),
        ("episode", json!({"id": episode}), 404),
        ("history", json!({"id": episode}), 404),
        ("update", json!({"id": episode, "text": "Mine."}), 404),
        ("learn", json!({"episodes": [episode]}), 404),
        ("add_messages", json!({"messages": [{"role": "user", "content": "Mine too."}], "session": "s"}), 200),
        ("forget", json!({"id": episode}), 404),
        ("log", json!({"around": episode}), 404),
        ("log", json!({"session": "s"}), 200),
        ("sessions", json!({"session": "s"}), 200),
        ("wings", json!({}), 200),
        ("relabel", json!({"episodes": [episode], "room": "r"}), 404),
        ("relabel", json!({"session": "s", "room": "r"}), 200),
        ("export", json!({"embeddings": true}), 200),
        ("facts", json!({"history": true}), 200),
        ("fact/add", json!({"subject": "me", "predicate": "lives_in", "object": "Oslo"}), 200),
        ("fact/say", json!({"text": "user keeps bees"}), 200),
        ("fact/correct", json!({"id": fact, "value": "Oslo"}), 404),
        ("fact/end", json!({"id": fact}), 404),
        ("fact/retract", json!({"id": fact}), 404),
        ("fact/pin", json!({"id": fact}), 404),
        ("fact/unpin", json!({"id": fact}), 404),
        ("why", json!({"id": fact}), 404),
        ("graph", json!({"entity": "home"}), 200),
        ("alias/list", json!({}), 200),
        ("alias/remove", json!({"name": "home"}), 404),
        ("alias/add", json!({"name": "home", "entity": "Oslo"}), 200),
        ("forget", json!({"episodes": [episode]}), 404),
        ("forget", json!({"fact": fact}), 404),
        ("status", json!({}), 200),
        ("token/list", json!({}), 200),
        ("token/create", json!({}), 403),
        ("token/revoke", json!({"id": ana.token}), 404),
    ];
    for operation in server.operations() {
        assert!(attempts.iter().any(|attempt| attempt.0 == operation), "{operation} is not tried");
    }
    for (operation, mut request, status) in attempts {
        let reply = ben.attempt(operation, request.clone());
        assert!(reply.status == status && !reply.text.contains("Zanzibar"), "{operation}: {}", reply.text);
        request["user"] = "ana".into();
        ben.attempt(operation, request).refusal(403);
    }
    for (tool, arguments) in
        [("search", json!({"query": "key"})), ("read", json!({"id": episode})), ("facts", json!(null))]
    {
        let [hers, his] = [&ana, &ben].map(|client| client.tool(tool, arguments.clone()).unwrap_or_else(|it| it));
        assert!(hers.contains("Zanzibar") && !his.contains("Zanzibar"), "{hers}\n{his}");
    }
    assert_eq!(memories(), before);
}

#[test]
fn another_sites_name_or_page_is_refused() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &["--allow-host", "memory.example"]);
    let (ana, own) = (server.client(&annals, "ana"), format!("http://{}", server.address));
    for (header, value, status) in [
        ("Host", "localhost:7411", 200),
        ("Host", "[::1]:7411", 200),
        ("Host", "Memory.Example", 200),
        ("Host", "other.example", 403),
        ("Host", "localhost.other.example", 403),
        ("Origin", &own, 200),
        ("Origin", "https://memory.example", 200),
        ("Origin", "https://other.example", 403),
        ("Origin", "http://127.0.0.1:1", 403),
        ("Origin", "null", 403),
    ] {
        assert_eq!(ana.send("/v1/status", &[(header, value)], "").status, status, "{header}: {value}");
        assert_eq!(server.send("GET", "/", &[(header, value)], "").status, status, "{header}: {value}");
        assert_eq!(ana.send("/mcp", &[(header, value)], "").status == 403, status == 403, "{header}: {value}");
    }
    assert!(annals.failure(2, &["serve", "--allow-host", "https://memory.example"]).contains("no scheme"));
}

#[test]
fn ui_gives_the_browser_a_link_that_signs_in_once() {
    let annals = Scratch::new();
    for opener in ["bin/xdg-open", "bin/open"] {
        let script = annals.file(opener, "#!/bin/sh\necho \"$1\" >\"$OPENED\"\n");
        fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let (mut ui, opened) = (annals.command(&["ui", "--user", "ana"]), annals.path("opened"));
    let server = Server::spawn(&annals, ui.env("PATH", annals.path("bin")).env("OPENED", &opened));
    assert!(server.address.starts_with("127.0.0.1:"));
    eventually(|| fs::read_to_string(&opened).is_ok_and(|link| link.ends_with('\n')));
    let ticket = server.bearer(fs::read_to_string(&opened).unwrap().split_once("#ticket=").unwrap().1.trim());

    ticket.attempt("status", json!({})).refusal(401);
    server.bearer("wrong").send("/inspector/sign-in", &[], "").refusal(401);
    let token = ticket.send("/inspector/sign-in", &[], "").json()["token"].take();
    ticket.send("/inspector/sign-in", &[], "").refusal(401);
    assert_eq!(token, server.link.split_once("#token=").unwrap().1);
    assert_eq!(server.bearer(token.as_str().unwrap()).call("status", json!({}))["user"], "ana");
    assert_eq!(annals.json(&["token", "list"]), json!({"tokens": []}));
}

#[test]
fn every_file_of_the_inspector_is_served_under_a_strict_policy() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    let files = files_under(concat!(env!("CARGO_MANIFEST_DIR"), "/src/cli/serve/inspector").as_ref());
    for file in files.iter().filter(|file| !file.ends_with("mod.rs")) {
        let name = file.file_name().unwrap().to_str().unwrap();
        let reply = server.get(&if name == "index.html" { "/".into() } else { format!("/inspector/{name}") });
        assert_eq!(reply.text, fs::read_to_string(file).unwrap(), "{name}");
        let policy = reply.headers["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
        assert_eq!(reply.headers["cache-control"], "no-store");
    }
}
