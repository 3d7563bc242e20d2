//! Many hosts on one PostgreSQL, and its faults.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{env, thread};

use annals::{ExtractError, Extractor, Message, Proposal};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Barrier;

use super::servers::Postgres;
use super::{PASSWORD, backends, found, import, some_file_holds};
use crate::forget::traces;
use crate::support::{Scratch, runtime, succeeded, this_test, without_models};

pub fn host_at(url: String) -> Scratch {
    Scratch::with_variables(vec![("ANNALS_POSTGRES_URL", url), ("ANNALS_BACKEND", "postgres".into())])
}

pub fn hosts<const N: usize>(server: &Postgres) -> [Scratch; N] {
    [(); N].map(|()| host_at(server.url()))
}

fn texts(host: &Scratch) -> Vec<String> {
    let text = |line| serde_json::from_str::<Value>(line).unwrap()["text"].as_str().unwrap().to_owned();
    host.text(&["export"]).lines().map(text).collect()
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn three_hosts_write_through_crashes_and_then_agree() {
    let server = Postgres::start();
    let (hosts, is_over, acknowledged) = (hosts::<3>(&server), AtomicBool::new(false), Mutex::new(Vec::new()));
    let write = |host: &Scratch, name: usize| {
        for number in (0..).take_while(|_| !is_over.load(SeqCst)) {
            let text = format!("Host {name} counted {number} herons.");
            if host.run(&["add", &text]).status.success() {
                acknowledged.lock().push(text);
            }
            // A reader that skipped an event would keep the gap in its projections.
            host.run(&["search", "herons", "--mode", "keyword"]);
        }
    };
    thread::scope(|scope| {
        hosts.iter().enumerate().for_each(|(name, host)| _ = scope.spawn(move || write(host, name)));
        for round in 1..=4 {
            while acknowledged.lock().len() < round * 25 {
                thread::sleep(Duration::from_millis(1));
            }
            if round < 4 {
                server.crash();
                server.resume();
            }
        }
        is_over.store(true, SeqCst);
    });

    let stored = texts(&hosts[0]);
    let distinct: BTreeSet<_> = stored.iter().collect();
    assert_eq!(distinct.len(), stored.len(), "a write was doubled");
    assert!(acknowledged.lock().iter().all(|text| distinct.contains(text)), "a write was lost");
    hosts[0].text(&["rebuild"]);
    let answers = hosts.each_ref().map(|host| (texts(host), found(host, &["wading birds", "--limit", "50"])));
    assert!(answers.iter().all(|answer| *answer == answers[0]));
    assert!(hosts.iter().all(|host| host.json(&["verify"])["ok"] == true));
}

/// Relays connections to the server, and cuts one at its `COMMIT` when `cuts` counts down to it.
fn cut_commits(server: &Postgres, cuts: Arc<AtomicUsize>, lets_it_through: bool) -> u16 {
    let (listener, upstream) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.port);
    let port = listener.local_addr().unwrap().port();
    let relay = move |mut client: TcpStream, cuts: Arc<AtomicUsize>| -> io::Result<()> {
        let mut server = TcpStream::connect(("127.0.0.1", upstream))?;
        let (mut answers, mut back, mut buffer) = (server.try_clone()?, client.try_clone()?, [0; 1 << 16]);
        thread::spawn(move || io::copy(&mut answers, &mut back));
        while let length @ 1.. = client.read(&mut buffer)? {
            let is_commit = buffer[..length].ends_with(b"COMMIT\0");
            let is_cut = is_commit && cuts.try_update(SeqCst, SeqCst, |cuts| cuts.checked_sub(1)).is_ok();
            if is_cut {
                client.shutdown(Shutdown::Both)?;
            }
            if !is_cut || lets_it_through {
                server.write_all(&buffer[..length])?;
            }
        }
        server.shutdown(Shutdown::Write)
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let cuts = cuts.clone();
            thread::spawn(move || relay(client, cuts));
        }
    });
    port
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn a_commit_that_is_not_answered_is_made_exactly_once() {
    let server = Postgres::start();
    let [direct] = hosts(&server);
    direct.text(&["add", "first"]);
    for (lets_it_through, text) in [(true, "answer lost"), (false, "commit lost")] {
        let cuts = Arc::new(AtomicUsize::new(1));
        let port = cut_commits(&server, cuts.clone(), lets_it_through);
        let host = host_at(format!("postgres://annals:{PASSWORD}@127.0.0.1:{port}/postgres?sslmode=disable"));
        assert_eq!(host.json(&["add", text])["duplicate"], false);
        assert_eq!(cuts.load(SeqCst), 0);
    }
    assert_eq!(texts(&direct), ["first", "answer lost", "commit lost"]);
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn a_new_host_reuses_embeddings_and_forgetting_reaches_it() {
    let server = Postgres::start();
    let [first, second] = hosts(&server);
    let notes = [("a", "My locker code is zq7canary."), ("b", "The choir meets on Fridays.")];
    import(&first, &[], notes.map(|(key, text)| json!({ "key": key, "session": key, "text": text })));
    // So long that a host keeps files for the user.
    import(&first, &[], [json!({ "session": "a", "role": "tool", "text": "=".repeat(1 << 19) })]);
    assert_eq!(found(&second, &["choir", "--mode", "keyword"]), ["b"]);
    assert_eq!(second.json(&["--setting", "offline=true", "rebuild"])["embedded"], 0);
    assert_eq!(found(&second, &["singing"])[0], "b");
    let is_in_the_tables = || {
        server.sql("ANALYZE");
        server.sql("CHECKPOINT");
        some_file_holds(&server.path("data/base"), "zq7canary")
    };
    assert!(is_in_the_tables() && !traces(&second.store(), "zq7canary").is_empty());

    first.text(&["forget", "--session", "a", "--yes"]);
    assert!(!is_in_the_tables());
    assert_eq!(server.sql("SELECT count(*) FROM annals_embeddings"), "1");
    assert_eq!(found(&second, &["locker code"]), ["b"]);
    assert!(traces(&second.store(), "zq7canary").is_empty());
    assert_eq!(second.json(&["verify"])["ok"], true);

    server.sql("DROP TABLE annals_log, annals_events, annals_keys, annals_embeddings, annals_owners, annals_outline");
    assert!(second.failure(1, &["search", "choir"]).contains("does not hold this store"));
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn tls_is_checked_as_asked_and_no_failure_shows_the_password() {
    let server = Postgres::start();
    let with_roots = |file| format!("{}?sslmode=verify-full&sslrootcert={}", server.url(), server.path(file).display());
    let [trusting, wary] = [with_roots("ca.pem"), with_roots("other-ca.pem")].map(host_at);
    trusting.text(&["add", "Sent over TLS."]);
    assert_eq!(backends(&trusting)[0]["target"], format!("127.0.0.1:{}/postgres", server.port));
    assert!(wary.failure(1, &["status"]).contains("certificate"));
    // The certificate is for 127.0.0.1, and libpq's variables are read as the URL is.
    for (host, mode, roots, is_accepted) in [
        ("127.0.0.1", "verify-full", "ca.pem", true),
        ("127.0.0.1", "verify-full", "", false),
        ("localhost", "verify-full", "ca.pem", false),
        ("localhost", "verify-ca", "ca.pem", true),
        ("localhost", "verify-ca", "other-ca.pem", false),
        ("127.0.0.1", "require", "other-ca.pem", false),
    ] {
        let scratch = host_at(server.url().replace("127.0.0.1", host));
        let mut command = scratch.command(&["status"]);
        command.env("PGSSLMODE", mode);
        let output = command.envs((!roots.is_empty()).then(|| ("PGSSLROOTCERT", server.path(roots)))).output().unwrap();
        let is_refused = String::from_utf8(output.stderr).unwrap().contains("certificate");
        assert_eq!((output.status.success(), is_refused), (is_accepted, !is_accepted), "{host} {mode} {roots}");
    }
    let refusal = host_at(server.url().replace(PASSWORD, "wrong-zq7")).failure(1, &["status"]);
    assert!(refusal.contains("password authentication failed") && !refusal.contains("zq7"), "{refusal}");

    server.crash();
    let refusal = trusting.failure(1, &["--setting", "server_timeout_seconds=1", "add", "Nobody is there."]);
    assert!(refusal.contains("cannot reach PostgreSQL") && !refusal.contains(PASSWORD), "{refusal}");
    server.resume();
    assert_eq!(backends(&trusting)[0]["errors"], 1);
    assert!(!some_file_holds(&trusting.store(), PASSWORD));
}

/// A role that is no superuser, and a host that keeps its log and vectors in that role's schema.
fn host_in_schema(server: &Postgres, name: &str, search_path: &str) -> Scratch {
    server.sql(&format!("CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'; CREATE SCHEMA {name} AUTHORIZATION {name}"));
    Scratch::with_variables(vec![
        ("ANNALS_POSTGRES_URL", server.url().replace("annals:", &format!("{name}:"))),
        ("PGOPTIONS", format!("-c search_path={search_path}")),
        ("ANNALS_BACKEND", "postgres".into()),
        ("ANNALS_VECTORS", "pgvector".into()),
    ])
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn each_schema_holds_its_own_store_wherever_pgvector_is() {
    let server = Postgres::start();
    server.sql("CREATE EXTENSION vector SCHEMA public");
    host_at(server.url()).text(&["add", "In the public schema."]);
    for (name, search_path) in [("ana", "ana"), ("ben", "ben,public")] {
        let host = host_in_schema(&server, name, search_path);
        import(&host, &[], [json!({ "key": name, "text": "Our kitten sleeps on the radiator." })]);
        assert_eq!(found(&host, &["a young cat", "--mode", "vector"]), [name]);
        assert!(texts(&host).len() == 1 && backends(&host)[1]["count"] == 1);
    }
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn what_an_administrator_built_on_the_tables_outlives_forgetting() {
    let server = Postgres::start();
    server.sql("CREATE EXTENSION vector");
    let host = host_in_schema(&server, "ana", "ana");
    let notes = [("a", "My locker code is zq7canary."), ("b", "The choir meets on Fridays.")];
    import(&host, &[], notes.map(|(key, text)| json!({ "key": key, "session": key, "text": text })));
    server.sql(
        "CREATE ROLE auditor; GRANT SELECT ON ALL TABLES IN SCHEMA ana TO auditor;
        ALTER TABLE ana.annals_events ADD bytes int GENERATED ALWAYS AS (length(event)) STORED;
        CREATE PUBLICATION everything FOR ALL TABLES",
    );
    for table in server.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'ana'").lines() {
        server.sql(&format!(
            "ALTER TABLE ana.{table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
            CREATE POLICY own ON ana.{table} USING (current_user = 'ana');
            CREATE VIEW public.{table}_view AS SELECT * FROM ana.{table}"
        ));
    }
    let catalog = || {
        server.sql(
            "SELECT oid, relname, relacl, relforcerowsecurity, (SELECT count(*) FROM pg_policy WHERE polrelid = c.oid)
            FROM pg_class c WHERE relname LIKE 'annals%' ORDER BY oid",
        )
    };
    let is_in_the_files = || {
        server.sql("ANALYZE; CHECKPOINT");
        some_file_holds(&server.path("data/base"), "zq7canary")
    };
    let before = catalog();
    assert!(is_in_the_files());

    host.text(&["forget", "--session", "a", "--yes"]);
    assert!(!is_in_the_files());
    host.text(&["rebuild"]);
    assert_eq!(catalog(), before);
    assert_eq!(server.sql("SELECT count(*) FROM annals_embeddings_view"), "1");
    assert_eq!(found(&host, &["singing", "--mode", "vector"]), ["b"]);
    assert_eq!(host.json(&["verify"])["ok"], true);
}

/// Notes what it reads. Its first reading waits for another host's, so that the two are known to work at once.
struct Meeting {
    read: Arc<Mutex<Vec<String>>>,
    barrier: Mutex<Option<Arc<Barrier>>>,
}

#[async_trait]
impl Extractor for Meeting {
    fn name(&self) -> String {
        "meeting".into()
    }

    async fn extract(&self, message: &Message) -> Result<Vec<Proposal>, ExtractError> {
        let barrier = self.barrier.lock().take();
        if let Some(barrier) = barrier {
            tokio::time::timeout(Duration::from_secs(120), barrier.wait()).await.expect("the other host is at work");
        }
        self.read.lock().push(message.episode().text.clone());
        Ok(Vec::new())
    }
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn hosts_share_consolidation_by_user() {
    // The library takes the address from its environment.
    if env::var_os("ANNALS_TEST_IS_HOST").is_none() {
        let server = Postgres::start();
        let [host] = hosts(&server);
        let said = |number| json!({ "user": format!("u{}", number % 2), "text": format!("I own {number} hens.") });
        import(&host, &["--no-wait"], (0..200).map(said));
        succeeded(this_test().envs(server.variables()).env("ANNALS_TEST_IS_HOST", "1").output().unwrap());
        assert_eq!(host.json(&["status"])["consolidation"]["backlog"], 0);
        return;
    }
    let (read, barrier) = (Arc::<Mutex<Vec<String>>>::default(), Arc::new(Barrier::new(2)));
    let consolidate = async || {
        let (folder, extractor) =
            (Scratch::new(), Meeting { read: read.clone(), barrier: Some(barrier.clone()).into() });
        let options = without_models().set("backend", "postgres").extractor(extractor);
        options.open(folder.store()).await.unwrap().consolidate().await.unwrap()
    };
    let (first, second) = runtime().block_on(async { tokio::join!(consolidate(), consolidate()) });
    assert_eq!((first.failed, second.failed), (0, 0));
    assert_eq!((read.lock().len(), first.episodes + second.episodes), (200, 200));
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn hosts_share_projects_and_their_switches() {
    let server = Postgres::start();
    let [one, other] = hosts(&server);
    let project = |host: &Scratch, action, folder: &str, origin: &str| {
        crate::projects::repository(host, folder, Some(origin));
        let project = host.json(&["capture", action, host.path(folder).to_str().unwrap()]);
        (project["wing"].as_str().unwrap().to_owned(), project["is_captured"] == true)
    };
    assert_eq!(project(&one, "status", "a/api", "git@example.com:acme/api"), ("api".into(), true));
    assert_eq!(project(&one, "off", "b/api", "git@example.com:globex/api"), ("globex-api".into(), false));
    one.text(&["add", "Hello.", "--session", "s"]);
    one.text(&["forget", "--session", "s", "--yes"]);
    assert_eq!(project(&other, "status", "api", "https://example.com/globex/api"), ("globex-api".into(), false));
    assert_eq!(import(&other, &[], [json!({"text": "Later.", "session": "s"})])["skipped"]["forgotten"], 1);
}
