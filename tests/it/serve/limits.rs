//! Too much, too slow, and stopping.

use std::io::Write;
use std::net::TcpStream;

use annals::limits::MAX_TEXT_BYTES;
use serde_json::json;

use super::server::{Server, eventually, rest_of};
use crate::support::Scratch;

const BODY: &[u8] = br#"{"text": "Held, then kept."}"#;

#[test]
fn overload_is_refused_at_once_and_passes() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &["--max-requests", "2", "--timeout", "600"]);
    let ana = server.client(&annals, "ana");
    let [mut finished, abandoned] = [(); 2].map(|()| ana.hold_add(BODY.len()));

    let refused = ana.attempt("add", json!({"text": "One too many."}));
    assert!(refused.refusal(503).contains("too many requests"));
    assert!(refused.json()["code"] == "overloaded" && refused.headers["retry-after"] == "1");
    assert_eq!(server.get("/healthz").status, 200);

    drop(abandoned);
    eventually(|| ana.attempt("status", json!({})).status == 200);
    finished.write_all(BODY).unwrap();
    assert!(rest_of(finished).starts_with("HTTP/1.1 200"));
    assert_eq!(ana.call("status", json!({}))["episodes"], 1);
}

#[test]
fn a_body_over_the_limit_is_refused_whether_or_not_it_says_so() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &[]);
    let ana = server.client(&annals, "ana");
    let declared = rest_of(ana.begin_add(4 * MAX_TEXT_BYTES + 1, ""));
    assert!(declared.starts_with("HTTP/1.1 413") && declared.contains("limit of 67108864 bytes"), "{declared}");

    let mut chunked = server.connect(&format!(
        "POST /v1/add HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\nTransfer-Encoding: chunked\r\n\r\nffffffff\r\n",
        ana.token
    ));
    chunked.write_all(&vec![b' '; 4 * MAX_TEXT_BYTES + 1]).unwrap();
    assert!(rest_of(chunked).starts_with("HTTP/1.1 413"));

    let large = format!(r#"{{"text": "Large, and within the limit."}}{}"#, " ".repeat(3 << 20));
    assert_eq!(ana.send("/v1/add", &[], &large).status, 200);
}

#[test]
fn a_slow_client_loses_its_place() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &["--timeout", "1"]);
    let ana = server.client(&annals, "ana");
    let (silent, headless) = (server.connect(""), server.connect("POST /v1/add HTTP/1.1\r\n"));
    assert!(rest_of(ana.hold_add(BODY.len())).starts_with("HTTP/1.1 408"));
    assert_eq!([rest_of(silent), rest_of(headless)], ["", ""]);
}

#[test]
fn stopping_takes_no_new_request_and_finishes_those_in_hand() {
    let annals = Scratch::new();
    let mut server = Server::start(&annals, &["--timeout", "600", "--setting", "offline=true"]);
    let (mut held, _idle) = (server.client(&annals, "ana").hold_add(BODY.len()), server.connect(""));
    server.terminate();
    eventually(|| server.log().contains("Stopping") && TcpStream::connect(&server.address).is_err());

    held.write_all(BODY).unwrap();
    assert!(rest_of(held).starts_with("HTTP/1.1 200"));
    eventually(|| server.process.try_wait().unwrap().is_some());
    assert!(server.process.wait().unwrap().success(), "{}", server.log());
    assert!(annals.text(&["export", "--user", "ana"]).contains("Held, then kept."));
}

#[test]
fn it_listens_on_loopback_unless_told_and_names_an_address_that_is_taken() {
    let annals = Scratch::new();
    assert!(annals.text(&["serve", "--help"]).contains("127.0.0.1:7411]"));
    let server = Server::start(&annals, &[]);
    let refusal = annals.failure(1, &["serve", "--listen", &server.address]);
    assert!(refusal.contains(&format!("cannot listen on {}", server.address)), "{refusal}");
}

#[test]
fn a_user_over_the_rate_is_told_to_wait_and_no_other_is() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &["--user-rate", "1", "--user-burst", "3"]);
    let [ana, her_other, ben] = ["ana", "ana", "ben"].map(|user| server.client(&annals, user));
    let service = server.token(&annals, &["--service"]).acting_for("ana");
    let mut replies = (0..1000).map(|turn| match turn % 2 {
        0 => ana.attempt("wings", json!({})),
        _ => her_other.rpc("tools/list", json!({})),
    });
    assert!(replies.by_ref().take(3).all(|reply| reply.status == 200));
    let refused = replies.find(|reply| reply.status != 200).unwrap();
    assert!(refused.refusal(429).contains("limit of 1 requests a second"));
    assert!(refused.json()["code"] == "rate_limited" && refused.headers["retry-after"] == "1");
    ben.call("wings", json!({}));
    service.call("token/revoke", json!({"id": her_other.token}));
    eventually(|| ana.attempt("wings", json!({})).status == 200);
}

#[test]
fn users_who_hold_many_places_leave_some_for_the_rest() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &["--max-requests", "16", "--user-requests", "8", "--timeout", "600"]);
    let [ana, ben, cai] = ["ana", "ben", "cai"].map(|user| server.client(&annals, user));
    let mut held = Vec::new();
    for (user, places) in [(&ana, 8), (&ben, 4)] {
        held.extend((0..places).map(|_| user.hold_add(BODY.len())));
        assert!(user.attempt("add", json!({"text": "One too many."})).refusal(429).contains("the user has too many"));
        user.rpc("tools/call", json!({"name": "remember", "arguments": {"text": "Likewise."}})).refusal(429);
        user.call("wings", json!({}));
        user.tool("status", json!({})).unwrap();
    }
    cai.call("add", json!({"text": "There is room."}));
}

#[test]
fn idle_connections_make_way_when_all_are_taken() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &["--max-requests", "1", "--timeout", "6000"]);
    let _idle = Vec::from_iter((0..240).map(|_| server.connect("")));
    assert_eq!(server.get("/healthz").status, 200);
}

#[test]
fn a_small_request_that_would_store_much_is_refused() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &["--user-size", "20kB"]);
    let ana = server.client(&annals, "ana");
    let notes = |count| json!({"episodes": Vec::from_iter((0..count).map(|it: u32| json!({"text": it.to_string(), "session": "s"})))});
    ana.attempt("add_all", notes(100)).refusal(403);
    ana.call("add_all", notes(20));
    ana.attempt("relabel", json!({"session": "s", "set": {"note": "x".repeat(1000)}})).refusal(403);
    assert_eq!(ana.call("relabel", json!({"session": "s", "room": "r"}))["episodes"], 20);
}

#[test]
fn a_user_who_has_no_room_can_read_and_forget_and_then_has_room() {
    let annals = Scratch::new();
    let server = Server::start(&annals, &["--user-size", "4kB"]);
    let [ana, ben] = ["ana", "ben"].map(|user| server.client(&annals, user));
    let note = |session| json!({"text": "word ".repeat(300), "session": session});
    let fact = ana.call("fact/add", json!({"subject": "me", "predicate": "owns", "object": "a kiln"}));
    for session in ["a", "b"] {
        ana.call("add", note(session));
    }
    let stored = 2 * 1500 + fact["text"].as_str().unwrap().len() + 3 * 256;
    assert_eq!(ana.call("status", json!({}))["bytes"], stored);

    let refused = ana.attempt("add", note("c"));
    assert!(refused.refusal(403).contains(&format!("stores {stored} bytes")), "{}", refused.text);
    assert_eq!(refused.json()["code"], "quota_exceeded");
    ana.attempt("add_all", json!({"episodes": [note("c")]})).refusal(403);
    ana.attempt("fact/say", json!({"text": "word ".repeat(300)})).refusal(403);
    assert!(ana.tool("remember", json!({"text": "word ".repeat(300)})).unwrap_err().contains("limit of 4000"));
    ben.call("add", note("c"));

    assert_eq!(ana.call("log", json!({}))["episodes"].as_array().unwrap().len(), 2);
    ana.call("fact/retract", json!({"id": fact["id"]}));
    ana.tool("forget", json!({"session": "a"})).unwrap();
    ana.call("add", note("c"));
}
