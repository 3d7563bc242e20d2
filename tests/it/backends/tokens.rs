//! Tokens on the hosts of one PostgreSQL.

use serde_json::json;

use super::servers::Postgres;
use super::some_file_holds;
use crate::serve::server::{Client, Server, eventually};
use crate::support::{Scratch, column};

fn hosts(postgres: &Postgres) -> [Scratch; 2] {
    let variables = [postgres.variables(), vec![("ANNALS_BACKEND", "postgres".into())]].concat();
    [(); 2].map(|()| Scratch::with_variables(variables.clone()))
}

fn statuses<const N: usize>(servers: [&Server; N], client: &Client) -> [u16; N] {
    servers.map(|server| server.bearer(&client.token).acting_for("ana").attempt("token/list", json!({})).status)
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn a_token_is_made_and_revoked_for_every_host_at_once() {
    let postgres = Postgres::start();
    let hosts = hosts(&postgres);
    let [first, second] = hosts.each_ref().map(|host| Server::start(host, &[]));
    let service = second.bearer(&first.token(&hosts[0], &["--service"]).token);
    let create = |user| service.acting_for(user).call("token/create", json!({"read_only": true}))["token"].take();
    let ana = first.bearer(create("ana").as_str().unwrap());
    assert_eq!(statuses([&first, &second], &ana), [200; 2]);
    assert!(ana.attempt("add", json!({"text": "Hello."})).refusal(403).contains("read-only"));
    hosts[1].text(&["token", "revoke", &ana.token]);
    assert_eq!(statuses([&first, &second], &ana), [401; 2]);

    // A folder's token is good where it is, and a copy of it falls with it.
    let old = first.token_of_first_release(&hosts[0], json!("ana"));
    assert_eq!(statuses([&first, &second], &old), [200, 401]);
    second.token_of_first_release(&hosts[1], json!("ana"));
    old.call("token/revoke", json!({"id": old.token}));
    assert_eq!(statuses([&first, &second], &old), [401; 2]);
    assert_eq!(hosts[1].json(&["token", "list", "--user", "ana"]), json!({"tokens": []}));

    let (shared, own) = (create("zq7canary"), first.token_of_first_release(&hosts[0], json!("zq7canary")));
    own.call("wings", json!({}));
    let is_in_the_tables = || {
        postgres.sql("ANALYZE");
        postgres.sql("CHECKPOINT");
        some_file_holds(&postgres.path("data/base"), "zq7canary")
    };
    assert!(is_in_the_tables());
    service.acting_for("zq7canary").call("forget", json!({"all": true}));
    for token in [shared.as_str().unwrap(), &own.token] {
        first.bearer(token).attempt("wings", json!({})).refusal(401);
    }
    assert!(!is_in_the_tables());
    eventually(|| !some_file_holds(&hosts[0].store(), "zq7canary"));
    assert_eq!(statuses([&first, &second], &service), [200; 2]);
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn a_migration_carries_tokens_both_ways_and_revives_none() {
    let postgres = Postgres::start();
    let (home, [other, _]) = (Scratch::with_variables(postgres.variables()), hosts(&postgres));
    let create = |host: &Scratch, name, flag| host.json(&["token", "create", "--name", name, flag])["token"].take();
    let revoke = |host: &Scratch, token: &serde_json::Value| host.text(&["token", "revoke", token.as_str().unwrap()]);
    let list = |host: &Scratch| host.json(&["token", "list"])["tokens"].take();
    home.text(&["add", "Hello."]);
    let [service, reader] = [create(&home, "service", "--service"), create(&home, "reader", "--read-only")];
    let old = Server::start(&home, &[]).token_of_first_release(&home, json!("ana")).token;
    let before = list(&home);

    home.text(&["migrate", "--backend", "postgres"]);
    assert!(list(&other) == before && !some_file_holds(&home.store().join("tokens"), "created"));
    let server = Server::start(&other, &[]);
    server.bearer(&old).call("wings", json!({}));
    revoke(&other, &reader);
    create(&other, "later", "--expires-in=1d");
    let before = list(&other);

    home.text(&["migrate", "--backend", "embedded"]);
    assert_eq!(list(&home), before);
    Server::start(&home, &[]).bearer(service.as_str().unwrap()).acting_for("ben").call("wings", json!({}));
    revoke(&home, &service);
    home.text(&["migrate", "--backend", "postgres"]);
    assert_eq!(column(&list(&other), "name"), ["old", "later"]);

    // On a host that is there already, it shares what the folder has.
    server.token_of_first_release(&other, json!("ben"));
    other.text(&["migrate"]);
    assert_eq!(column(&home.json(&["token", "list", "--user", "ben"])["tokens"], "name"), ["old"]);
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn a_database_that_is_away_is_reported_and_no_token_is_blamed() {
    let postgres = Postgres::start();
    let [host, _] = hosts(&postgres);
    let server = Server::start(&host, &["--setting", "server_timeout_seconds=3"]);
    let ana = server.client(&host, "ana");
    ana.call("add", json!({"text": "Hello."}));
    postgres.crash();
    let reply = server.get("/healthz/reads");
    assert!(reply.refusal(503).contains("the log") && !reply.text.contains("127.0.0.1"), "{}", reply.text);
    assert!(ana.attempt("wings", json!({})).refusal(503).contains("cannot be used for now"));
    postgres.resume();
    eventually(|| server.failing().is_empty());
    ana.call("wings", json!({}));
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn a_server_that_a_migration_left_behind_blames_no_token() {
    let postgres = Postgres::start();
    let host = Scratch::with_variables(postgres.variables());
    let server = Server::start(&host, &[]);
    let ana = server.client(&host, "ana");
    ana.call("add", json!({"text": "The kiln is hot."}));
    host.text(&["migrate", "--backend", "postgres"]);
    assert_eq!(ana.attempt("wings", json!({})).status, 503);
}
