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
