//! Service tokens, read-only tokens and expiry.

use annals::{NewToken, Time};
use serde_json::{Value, json};

use super::server::{Client, Server, rest_of};
use crate::support::{Scratch, column, options};

#[test]
fn a_service_acts_for_the_user_whom_each_request_names() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    let service = server.token(&annals, &["--service"]);
    let (ana, zoe) = (service.acting_for("ana"), service.acting_for("Zoë 王"));
    ana.call("add", json!({"text": "The key is in Zanzibar.", "user": "ana"}));
    zoe.tool("remember", json!({"text": "The key is in Tromsø."})).unwrap();
    assert!(annals.text(&["export", "--user", "Zoë 王"]).contains("Tromsø"));
    let found = ana.tool("search", json!({})).unwrap();
    assert!(found.contains("Zanzibar") && !found.contains("Tromsø"), "{found}");

    let (own, nobody, wrong) = (server.client(&annals, "ana"), "names no user", "the request names ben");
    for path in server.operations().iter().map(|operation| format!("/v1/{operation}")).chain(["/mcp".to_owned()]) {
        assert!(service.send(&path, &[], r#"{"user": "ana"}"#).refusal(400).contains(nobody), "{path}");
        assert!(own.acting_for("ben").send(&path, &[], "{}").refusal(403).contains(wrong), "{path}");
    }
    assert!(ana.attempt("status", json!({"user": "ben"})).refusal(403).contains(wrong));
    assert!(ana.attempt("add_all", json!({"episodes": [{"text": "a", "user": "ben"}]})).refusal(403).contains(wrong));
    assert_eq!(own.acting_for("ana").call("status", json!({}))["episodes"], 1);
    assert!(service.acting_for("").attempt("status", json!({})).refusal(400).contains("it is empty"));
    assert!(service.acting_for("../ana").attempt("status", json!({})).refusal(400).contains("is a path"));
    assert!(rest_of(service.begin_add(0, "Annals-User: a\r\nAnnals-User: b\r\n")).contains("more than once"));
    assert!(annals.failure(1, &["token", "create", "--service", "--user", "ana"]).contains("leave out --user"));
}

#[test]
fn a_service_signs_users_up_and_each_sees_only_their_own_tokens() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    let service = server.token(&annals, &["--service", "--name", "web"]);
    let create = |user, request| service.acting_for(user).call("token/create", request);
    let [phone, laptop] = ["phone", "laptop"].map(|name| create("ana", json!({"name": name, "expires_in": 3600})));
    let bens = create("ben", json!({}));
    let [ana, ben] = [&phone, &bens].map(|created| server.bearer(created["token"].as_str().unwrap()));
    let time = |field: &str| phone[field].as_str().unwrap().parse::<Time>().unwrap().unix_micros() / 60_000_000;
    assert!((59..=61).contains(&(time("expires") - time("created"))), "{phone}");
    ana.call("add", json!({"text": "Hello."}));

    let listed = ana.call("token/list", json!({}));
    assert_eq!(column(&listed["tokens"], "name"), ["phone", "laptop"]);
    assert_eq!(listed, annals.json(&["token", "list", "--user", "ana"]));
    assert!(!listed.to_string().contains(&ana.token));
    assert!(ana.attempt("token/create", json!({})).refusal(403).contains("only a service token"));
    for theirs in [&bens["id"], &bens["token"], &json!(service.token)] {
        ana.attempt("token/revoke", json!({"id": theirs})).refusal(404);
    }
    ana.call("token/revoke", json!({"id": laptop["id"]}));
    service.acting_for("ben").call("token/revoke", json!({"id": bens["id"]}));
    ben.attempt("status", json!({})).refusal(401);

    service.acting_for("ana").call("forget", json!({"all": true}));
    ana.attempt("status", json!({})).refusal(401);
    assert_eq!(column(&annals.json(&["token", "list"])["tokens"], "name"), ["web"]);
    for (request, cause) in [
        (json!({"expires": "2020-01-01"}), "has passed"),
        (json!({"expires": "9000-01-01", "expires_in": 1}), "only one"),
        (json!({"service": true}), "unknown field"),
    ] {
        assert!(service.acting_for("ana").attempt("token/create", request).refusal(400).contains(cause));
    }
}

/// Each request is then made with a full token, and it is what that does to the store which tells a write from a read.
#[test]
fn a_read_only_token_is_refused_by_whatever_writes_and_by_nothing_else() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    let full = server.token(&annals, &["--service"]).acting_for("ana");
    let read_only = [
        server.token(&annals, &["--read-only", "--user", "ana"]),
        server.token(&annals, &["--read-only", "--service"]).acting_for("ana"),
    ];
    let state = || (annals.json(&["status"])["events"].take(), full.call("token/list", json!({})));
    let episode = |text| full.call("add", json!({"text": text, "session": "s", "role": "tool"}))["id"].take();
    let [kept, doomed, other] = ["Kept.", "Doomed.", "Doomed too."].map(episode);
    let fact = |object| full.call("fact/add", json!({"subject": "me", "predicate": "owns", "object": object}));
    let [kiln, boat, van, loom] = ["kiln", "boat", "van", "loom"].map(|object| fact(object)["id"].take());
    let spare = full.call("token/create", json!({}))["id"].take();

    let operations = [
        ("search", json!({"query": "kept", "mode": "keyword"})),
        ("context", json!({})),
        ("episode", json!({"id": kept})),
        ("log", json!({})),
        ("sessions", json!({})),
        ("wings", json!({})),
        ("facts", json!({})),
        ("why", json!({"id": kiln})),
        ("graph", json!({"entity": "me"})),
        ("alias/list", json!({})),
        ("status", json!({})),
        ("token/list", json!({})),
        ("export", json!({})),
        ("history", json!({"id": kept})),
        ("learn", json!({"episodes": [kept]})),
        ("consolidate", json!({})),
        ("update", json!({"id": kept, "metadata": {"seen": true}})),
        ("add_messages", json!({"messages": [{"role": "user", "content": "Hello."}]})),
        ("add", json!({"text": "More."})),
        ("add_all", json!({"episodes": [{"text": "Yet more."}]})),
        ("fact/add", json!({"subject": "me", "predicate": "lives_in", "object": "Oslo"})),
        ("fact/say", json!({"text": "user keeps bees"})),
        ("fact/pin", json!({"id": kiln})),
        ("fact/unpin", json!({"id": kiln})),
        ("fact/correct", json!({"id": boat, "value": "canoe"})),
        ("fact/end", json!({"id": van})),
        ("fact/retract", json!({"id": van})),
        ("alias/add", json!({"name": "home", "entity": "Oslo"})),
        ("alias/remove", json!({"name": "home"})),
        ("relabel", json!({"episodes": [kept], "room": "r"})),
        ("forget", json!({"episodes": [doomed]})),
        ("token/create", json!({})),
        ("token/revoke", json!({"id": spare})),
    ];
    let tools = [
        ("search", json!({})),
        ("context", json!({})),
        ("read", json!({"id": kept})),
        ("sessions", json!({})),
        ("status", json!({})),
        ("facts", json!({})),
        ("why", json!({"id": kiln})),
        ("remember", json!({"text": "A note."})),
        ("add_rule", json!({"text": "Answer in Norwegian"})),
        ("add_fact", json!({"subject": "me", "predicate": "likes", "object": "tea"})),
        ("correct_fact", json!({"id": loom, "action": "retract"})),
        ("forget", json!({"episodes": [other]})),
    ];
    let sorted = |mut names: Vec<String>| {
        names.sort();
        names
    };
    let tried = |table: &[(&str, Value)]| sorted(table.iter().map(|(name, _)| name.to_string()).collect());
    let listed = full.rpc("tools/list", json!({})).json()["result"]["tools"].take();
    assert_eq!(tried(&operations), sorted(server.operations()));
    assert_eq!(tried(&tools), sorted(column(&listed, "name").into_iter().map(Into::into).collect()));

    let calls = operations.iter().map(|call| (false, call)).chain(tools.iter().map(|call| (true, call)));
    let mut before = state();
    for (is_tool, (name, request)) in calls {
        let refusal = |client: &Client| match is_tool {
            true => client.tool(name, request.clone()).err(),
            false => {
                Some(client.attempt(name, request.clone())).filter(|it| it.status != 200).map(|it| it.refusal(403))
            }
        };
        let refusals = read_only.each_ref().map(refusal);
        assert_eq!(state(), before, "{name}");
        assert_eq!(refusal(&full), None, "{name}");
        // With nothing to read, `consolidate` and `learn` write nothing.
        let writes = std::mem::replace(&mut before, state()) != before || ["consolidate", "learn"].contains(name);
        assert_eq!(refusals.map(|it| it.map(|it| it.contains("read-only"))), [writes.then_some(true); 2], "{name}");
    }
}

#[tokio::test]
async fn an_expired_token_is_refused_and_is_dropped_a_week_later() {
    let annals = Scratch::new();
    let days_ago = |days: i64| Time::from_unix_micros(Time::now().unix_micros() - days * 86_400_000_000, 0).unwrap();
    let tokens = options().clock(move || days_ago(30)).open(annals.store()).await.unwrap().tokens();
    let server = Server::start(&annals, &[]);
    for (name, days) in [("last month", 20), ("yesterday", 1)] {
        let mut new = NewToken::for_user("ana".parse().unwrap());
        (new.name, new.expires) = (Some(name.to_owned()), Some(days_ago(days)));
        let expired = server.bearer(&tokens.create(new).await.unwrap().0);
        assert!(expired.attempt("status", json!({})).refusal(401).contains("has expired"));
        expired.rpc("tools/list", json!({})).refusal(401);
    }
    server.token(&annals, &["--user", "ana", "--name", "today", "--expires-in", "2h"]).call("status", json!({}));
    assert_eq!(column(&annals.json(&["token", "list"])["tokens"], "name"), ["yesterday", "today"]);
    let shown = annals.text(&["token", "list"]);
    assert!(shown.contains("yesterday  expired 2") && shown.contains("today  expires 2"), "{shown}");
    assert!(annals.failure(2, &["token", "create", "--expires-in", "30"]).contains("a unit"));
}

#[test]
fn the_first_releases_tokens_work_and_it_can_find_no_new_one() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    for flags in [&["--service"][..], &["--read-only"], &["--expires-in", "1d"]] {
        server.token(&annals, flags);
    }
    assert!(annals.store().join("tokens").read_dir().unwrap().all(|entry| entry.unwrap().path().is_dir()));

    let old = server.token_of_first_release(&annals, json!("ana"));
    old.call("add", json!({"text": "Hello."}));
    let listed = old.call("token/list", json!({}))["tokens"].take();
    assert_eq!(column(&listed, "name"), ["old"]);
    annals.text(&["token", "revoke", listed[0]["id"].as_str().unwrap()]);
    old.attempt("status", json!({})).refusal(401);

    let damaged = server.token_of_first_release(&annals, json!(null));
    assert!(damaged.acting_for("ana").attempt("status", json!({})).refusal(500).contains("damaged"));
}
