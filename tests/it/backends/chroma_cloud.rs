//! A real Chroma, behind a gateway that wants a token and has the quotas that Chroma Cloud publishes.

use std::net::TcpListener;
use std::thread;

use serde_json::{Value, json};
use ureq::http::Request;

use super::servers::Service;
use super::{PASSWORD, backends, found, import, ready_episodes, some_file_holds};
use crate::mock::{read_request, respond};
use crate::support::Scratch;

fn send(method: &str, url: &str, body: &Value) -> (u16, String) {
    let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
    let request = Request::builder().method(method).uri(url).header("content-type", "application/json");
    let mut response = agent.run(request.body(body.to_string()).unwrap()).unwrap();
    (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
}

/// The values that a filter compares with.
fn predicates(filter: &Value) -> usize {
    match filter {
        Value::Array(items) => items.iter().map(predicates).sum(),
        Value::Object(fields) => fields.values().map(predicates).sum(),
        _ => 1,
    }
}

fn gateway(chroma: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (head, body) = read_request(&stream);
            let is_over_quota = body["ids"].as_array().is_some_and(|ids| ids.len() > 300)
                || body["n_results"].as_u64() > Some(300)
                || predicates(&body["where"]) > 8
                || body["new_metadata"]["position"].as_str().is_some_and(|value| value.len() > 256);
            let (status, answer) = match head[0].split(' ').collect::<Vec<_>>()[..] {
                _ if !head.contains(&format!("x-chroma-token: {PASSWORD}")) => (401, String::new()),
                _ if is_over_quota => (422, json!({ "message": "Quota exceeded" }).to_string()),
                [method, path, ..] => send(&method.to_uppercase(), &format!("{chroma}{path}"), &body),
                _ => (400, String::new()),
            };
            respond(&mut stream, status, &answer);
        }
    });
    url
}

#[test]
#[ignore = "needs Chroma: source .ci/backends.sh"]
fn a_tenants_database_is_used_with_a_token_and_within_quotas() {
    let (_server, variables) = Service::chroma();
    let chroma = &variables[0].1;
    assert_eq!(send("POST", &format!("{chroma}/api/v2/tenants"), &json!({ "name": "acme" })).0, 200);
    assert_eq!(send("POST", &format!("{chroma}/api/v2/tenants/acme/databases"), &json!({ "name": "notes" })).0, 200);
    let host = Scratch::with_variables(vec![
        ("ANNALS_VECTORS", "chroma".into()),
        ("ANNALS_CHROMA_URL", gateway(chroma.clone())),
        ("ANNALS_CHROMA_API_KEY", PASSWORD.into()),
        ("ANNALS_CHROMA_TENANT", "acme".into()),
        ("ANNALS_CHROMA_DATABASE", "notes".into()),
    ]);
    let cat = json!({ "key": "cat", "text": "Our kitten sleeps on the radiator." });
    import(&host, &[], ready_episodes(450, "far").chain([cat]));
    assert_eq!(found(&host, &["a young cat", "--mode", "vector"])[0], "cat");
    assert_eq!(found(&host, &["a young cat", "--mode", "vector", "--limit", "400"]).len(), 400);
    assert!(
        send("GET", &format!("{chroma}/api/v2/tenants/acme/databases/notes/collections"), &json!({}))
            .1
            .contains("annals_")
    );

    host.text(&["forget", "--wing", "far", "--yes"]);
    let [_, index] = backends(&host);
    assert!(index["count"] == 1 && index["errors"] == 0, "{index}");
    assert!(index["target"].as_str().unwrap().ends_with("/tenants/acme/databases/notes"));
    assert!(!some_file_holds(&host.store(), PASSWORD));
}
