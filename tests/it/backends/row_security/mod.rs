//! Roles that PostgreSQL confines to one user.

mod cluster;
mod forgery;

use serde_json::{Value, json};

use super::tenants::{fill_as_format_1, texts};
use super::{PASSWORD, backends, found, import};
use crate::forget::traces;
use crate::serve::server::Server;
use crate::support::{Scratch, column};
use cluster::{Cluster, QUOTED, ROLE, host, number, url};

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn a_confined_role_remembers_and_forgets_for_its_user_alone() {
    let cluster = Cluster::of_ana_and_ben();
    let (keeper, agent) = (&cluster.keeper, cluster.agent("ana"));
    let points = |user| {
        let sql = format!("SELECT count(*) FROM {} WHERE owner = '{}'", cluster.index(), crate::support::owner(user));
        cluster.server.sql(&sql)
    };
    cluster.assert_confined_to("ana");

    // The first thing that it does is to forget, before it has a position in the index.
    assert!(cluster.is_in_the_files("zq7ana"));
    agent.text(&["forget", "--session", "locker", "--yes"]);
    assert!(!cluster.is_in_the_files("zq7ana") && cluster.is_in_the_files("zq7ben"));
    assert_eq!([points("ana"), points("ben")], ["1", "2"]);
    assert_eq!(cluster.server.sql("SELECT count(*) FROM annals_embeddings"), "3");
    assert_eq!(backends(keeper)[1]["count"], 3, "the index is not emptied for everyone");

    agent.text(&["add", "I am allergic to peanuts.", "--key", "allergy"]);
    let notes = [("locker", "My locker code is zq7ana."), ("bees", "We keep bees on the roof, in hive zq7bees.")];
    let notes = || notes.map(|(key, text)| json!({ "key": key, "session": key, "text": text }));
    assert_eq!(import(&agent, &[], notes())["skipped"]["forgotten"], 1);
    assert_eq!(found(&agent, &["a beehive", "--mode", "vector"])[0], "bees");
    assert_eq!(found(&agent, &["kitten safe", "--mode", "keyword"]), [""; 0]);
    assert_eq!(agent.json(&["consolidate"])["episodes"], 3);
    assert!(column(&agent.json(&["facts"])["facts"], "object").contains(&"peanuts"));
    assert!(agent.text(&["context", "What should I cook tonight?"]).contains("peanuts"));
    let status = agent.json(&["status"]);
    assert_eq!([&status["confined_to"], &status["users"], &status["episodes"]], [&json!("ana"), &json!(1), &json!(3)]);
    assert_eq!((backends(&agent)[1]["count"].as_u64(), points("ana")), (Some(3), "3".into()));
    assert_eq!(found(keeper, &["a beehive", "--user", "ana", "--mode", "vector"])[0], "bees");
    assert_eq!(import(keeper, &["--user", "ana"], notes())["skipped"]["forgotten"], 1);

    // What the owner forgets leaves the role's host too, and stays forgotten there.
    keeper.text(&["forget", "--user", "ana", "--session", "bees", "--yes"]);
    assert_eq!(import(&agent, &[], [json!({ "session": "bees", "text": "More." })])["skipped"]["forgotten"], 1);
    assert!(traces(&agent.store(), "zq7bees").is_empty() && !cluster.is_in_the_files("zq7bees"));
    agent.text(&["rebuild"]);
    cluster.assert_confined_to("ana");
    let verified = |host: &Scratch| host.json(&["verify"]);
    assert_eq!([&verified(&agent)["confined_to"], &verified(keeper)["confined_to"]], [&json!("ana"), &Value::Null]);

    keeper.text(&["token", "create", "--user", "ana"]);
    agent.text(&["forget", "--all", "--yes"]);
    assert_eq!(cluster.server.sql("SELECT owner FROM annals_tokens WHERE granted IS NOT NULL"), "ben");
    assert!(!cluster.is_in_the_files("peanuts") && points("ana") == "0");
    agent.text(&["add", "A new start."]);
    assert_eq!([texts(keeper, "ana").len(), texts(keeper, "ben").len()], [1, 2]);
    assert!([&agent, keeper].iter().all(|host| verified(host)["ok"] == true));
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn a_confined_role_is_refused_other_users_and_the_whole_store() {
    let cluster = Cluster::of_ana_and_ben();
    let agent = cluster.agent("ana");
    let (backup, rows) = (agent.path("backup"), agent.file("rows.jsonl", r#"{"user": "ben", "text": "Hello."}"#));
    let backup = backup.to_str().unwrap();
    for (command, what) in [
        (&["search", "safe", "--user", "ben"][..], "act for another"),
        (&["add", "Hello.", "--user", "ben"], "act for another"),
        (&["forget", "--all", "--yes", "--user", "ben"], "act for another"),
        (&["import", &rows], "act for another"),
        (&["import", &rows, "--dry-run"], "act for another"),
        (&["snapshot", backup], "take a snapshot"),
        (&["restore", backup], "restore a snapshot"),
        (&["sync", backup], "sync"),
        (&["migrate", "--backend", "embedded"], "migrate"),
        (&["reembed", "intfloat/e5-small-v2"], "change the store's embedding model"),
        (&["token", "create"], "use tokens"),
        (&["token", "list"], "use tokens"),
        (&["role", "release", ROLE], "manage roles"),
    ] {
        let output = agent.run(command);
        let refusal = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let is_explained = refusal.contains(&format!("confined to user ana, and cannot {what}"));
        assert!(!output.status.success() && is_explained, "{command:?}: {refusal}");
    }
    assert!(!agent.path("backup").exists());

    let as_role = |host: &Scratch, role| {
        let output = host.command(&["status"]).env("ANNALS_POSTGRES_URL", url(&cluster.server, role)).output().unwrap();
        assert!(!output.status.success());
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(as_role(&cluster.keeper, ROLE).contains("a folder of their own"));
    assert!(as_role(&agent, "keeper").contains("a folder of their own"));
    cluster.server.sql(&format!("CREATE ROLE member LOGIN PASSWORD '{PASSWORD}' IN ROLE {QUOTED}"));
    assert!(as_role(&agent, "member").contains("log in under its own name"));

    // With a grant too many it can leave the policies that name it, and is then shut out.
    cluster.server.sql(&format!("GRANT SELECT ON annals_log TO {QUOTED}"));
    assert_eq!(cluster.sql_as_role(&["DROP OWNED BY CURRENT_USER"]), Default::default());
    let reads = ["annals_events", "annals_embeddings", &cluster.index()].map(|table| format!("TABLE {table}"));
    assert_eq!(cluster.sql_as_role(&reads), (String::new(), vec!["42501".to_owned(); 3]));
    cluster.keeper.text(&["role", "confine", ROLE, "--user", "ana"]);
    cluster.assert_confined_to("ana");
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn only_a_role_with_no_way_out_is_confined_and_releasing_it_leaves_nothing() {
    let cluster = Cluster::start();
    let (server, keeper) = (&cluster.server, &cluster.keeper);
    import(
        keeper,
        &["--vectors", "pgvector"],
        ["default", "ben"].map(|user| json!({ "user": user, "text": "Hello." })),
    );
    keeper.text(&["token", "create", "--service"]);
    server.sql(&format!(
        "CREATE ROLE auditor; GRANT USAGE ON SCHEMA memory TO auditor, {QUOTED};
        GRANT SELECT ON annals_events, annals_keys TO auditor; ALTER TABLE annals_keys ENABLE ROW LEVEL SECURITY"
    ));
    let catalog = || {
        server.sql(
            "SELECT relname, relrowsecurity, coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::\"char\", relowner))
            FROM pg_class WHERE relname LIKE 'annals%' ORDER BY 1; TABLE pg_policies; SELECT FROM pg_proc WHERE proname LIKE 'annals%'",
        )
    };
    let before = catalog();

    for (sql, why) in [
        ("ALTER ROLE it SUPERUSER", "it is a superuser"),
        ("ALTER ROLE it BYPASSRLS", "it has BYPASSRLS"),
        ("ALTER ROLE it CREATEROLE", "it has CREATEROLE"),
        ("ALTER ROLE it REPLICATION", "it has REPLICATION"),
        ("ALTER ROLE it NOINHERIT; GRANT keeper TO it", "member of \"keeper\", which owns the tables"),
        ("GRANT pg_read_server_files TO it", "member of \"pg_read_server_files\""),
        ("ALTER ROLE it NOINHERIT; GRANT auditor TO it", "member of \"auditor\", which has rights on annals_events"),
        ("GRANT CREATE ON SCHEMA memory TO it", "it may create objects"),
        ("GRANT CREATE ON DATABASE postgres TO it", "it may create schemas"),
    ] {
        server.sql(&format!("CREATE ROLE it; {sql}"));
        let refusal = keeper.failure(1, &["role", "confine", "it", "--user", "ana"]);
        assert!(refusal.contains(why), "{refusal}");
        server.sql("DROP OWNED BY it; DROP ROLE it");
    }
    assert!(keeper.failure(1, &["role", "confine", "keeper", "--user", "ana"]).contains("owns the tables"));
    assert!(keeper.failure(1, &["role", "confine", "nobody", "--user", "ana"]).contains("has no role"));
    assert!(Scratch::new().failure(1, &["role", "list"]).contains("only a store in PostgreSQL"));
    assert_eq!(catalog(), before);

    // A process that saw everything does not go on with a part. A superuser may confine, and the owner then carries on.
    server.sql(&format!("GRANT ALL ON ALL TABLES IN SCHEMA memory TO {QUOTED}; GRANT ALL ON annals_seq TO {QUOTED}"));
    let former = host(server, ROLE);
    let running = Server::start(&former, &["--setting", "consolidation.background=false"]);
    let ben = running.client(keeper, "ben");
    ben.call("wings", json!({}));
    host(server, "annals").text(&["role", "confine", ROLE, "--user", "default"]);
    assert!(ben.attempt("wings", json!({})).status >= 500);
    drop(running);
    keeper.text(&["role", "confine", ROLE, "--user", "default"]);
    assert!(keeper.failure(1, &["role", "confine", ROLE, "--user", "ben"]).contains("already confined"));
    assert_eq!(keeper.json(&["role", "list"]), json!({ "roles": [{ "role": ROLE, "user": "default" }] }));
    cluster.assert_confined_to("default");
    let audited = "SET ROLE auditor; SELECT (SELECT count(*) FROM annals_events), (SELECT count(*) FROM annals_keys)";
    assert!(server.sql(audited).ends_with("3|0"), "other roles see what they saw");

    let agent = cluster.agent("default");
    agent.text(&["add", "Gone soon.", "--session", "s"]);
    agent.text(&["forget", "--session", "s", "--yes"]);
    assert!([&agent, keeper].iter().all(|host| host.json(&["verify"])["ok"] == true));
    server.sql("CREATE ROLE second");
    keeper.text(&["role", "confine", "second", "--user", "zq7canary"]);
    keeper.text(&["role", "release", ROLE]);
    assert!(agent.failure(1, &["status"]).contains("permission denied"));
    assert_eq!(cluster.sql_as_role(&["TABLE annals_events", "SELECT annals_lock_all()"]).1, ["42501"; 2]);
    server.sql(&format!("REVOKE USAGE ON SCHEMA memory FROM {QUOTED}; DROP ROLE {QUOTED}"));
    keeper.text(&["role", "release", "second"]);
    assert!(catalog() == before && !cluster.is_in_the_files("zq7canary"));
    assert_eq!(texts(keeper, "default"), ["Hello."]);
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn a_role_stays_confined_through_migrations() {
    let cluster = Cluster::of_ana_and_ben();
    let (keeper, agent) = (&cluster.keeper, cluster.agent("ana"));
    let migrate = |backend, vectors| keeper.text(&["migrate", "--backend", backend, "--vectors", vectors]);
    agent.text(&["add", "We keep bees on the roof.", "--key", "bees"]);
    migrate("postgres", "embedded");
    assert_eq!(found(&agent, &["a beehive", "--mode", "vector"])[0], "bees");
    migrate("postgres", "pgvector");
    cluster.assert_confined_to("ana");

    migrate("embedded", "embedded");
    cluster.assert_confined_to("ana");
    keeper.text(&["--backend", "embedded", "add", "Written meanwhile.", "--user", "ben"]);
    migrate("postgres", "pgvector");
    cluster.assert_confined_to("ana");
    assert_eq!(found(&agent, &["a beehive", "--mode", "vector"])[0], "bees");
    agent.text(&["forget", "--session", "locker", "--yes"]);
    assert!(!cluster.is_in_the_files("zq7ana"));
    assert!([&agent, keeper].iter().all(|host| host.json(&["verify"])["ok"] == true));

    let mut elsewhere = keeper.command(&["migrate", "--vectors", "qdrant"]);
    let elsewhere = elsewhere.env("ANNALS_QDRANT_URL", format!("http://127.0.0.1:{}", cluster.server.port));
    assert!(String::from_utf8(elsewhere.output().unwrap().stderr).unwrap().contains("cannot confine a role within"));
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn a_role_is_confined_in_a_database_of_format_1() {
    let cluster = Cluster::start();
    fill_as_format_1(&cluster.server);
    let (owner, agent) = (host(&cluster.server, "annals"), cluster.agent("default"));
    owner.text(&["role", "confine", ROLE, "--user", "default"]);
    assert_eq!(agent.json(&["status"])["pending_embeddings"], 0);
    owner.text(&["migrate", "--vectors", "pgvector"]);
    cluster.assert_confined_to("default");
    assert_eq!(column(&agent.json(&["facts", "--history"])["facts"], "object"), ["Leeds", "Lisbon"]);
    assert_eq!(found(&agent, &["When does the railway service depart?", "--mode", "vector"])[0], "train");

    assert!(cluster.is_in_the_files("Lisbon"));
    agent.text(&["forget", "--all", "--yes"]);
    assert!(!cluster.is_in_the_files("Lisbon"));
    assert_eq!(cluster.server.sql("SELECT owner FROM annals_embeddings"), number("ben").to_string());
    assert_eq!(texts(&owner, "ben"), ["Chess on Friday?"]);
    assert_eq!(owner.json(&["verify"])["ok"], true);
}
