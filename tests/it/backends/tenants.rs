//! Many users on the hosts of one PostgreSQL.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc;
use std::thread;

use annals_schemas::FORMAT_VERSION;
use parking_lot::Mutex;
use redb::{ReadableDatabase, ReadableTable, TableDefinition};
use serde_json::{Value, json};

use super::postgres::{host_at, hosts};
use super::servers::Postgres;
use super::{PASSWORD, found, import};
use crate::formats;
use crate::serve::server::{Server, eventually};
use crate::support::{Scratch, column, copy_folder, files_under, owner};

pub fn texts(host: &Scratch, user: &str) -> Vec<String> {
    let text = |line| serde_json::from_str::<Value>(line).unwrap()["text"].as_str().unwrap().to_owned();
    host.text(&["export", "--user", user]).lines().map(text).collect()
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn a_host_indexes_only_the_users_that_it_is_asked_about() {
    let postgres = Postgres::start();
    let [first, second] = hosts(&postgres);
    let long = |user| json!({"user": user, "role": "tool", "text": format!("Herons {}", "=".repeat(1 << 19))});
    import(&first, &[], ["ana", "ben"].map(long));
    let server = Server::start(&second, &[]);
    let ana = server.client(&second, "ana");
    import(
        &first,
        &["--no-wait"],
        [json!({"user": "ben", "text": "Storks."}), json!({"user": "ana", "text": "Egrets."})],
    );
    assert_eq!(ana.call("search", json!({"query": "egrets"}))["hits"][0]["text"], "Egrets.");
    assert_eq!(second.json(&["status"])["pending_embeddings"], 1);

    let has_files = |user| files_under(&second.store()).iter().any(|it| it.to_string_lossy().contains(&owner(user)));
    assert_eq!(["ana", "ben"].map(has_files), [true, false]);
}

/// Relays one connection after another to the server. At a `COMMIT` it tells of that, and waits to be told to go on.
fn stall_commits(server: &Postgres, stalled: mpsc::Sender<mpsc::Sender<()>>) -> u16 {
    let (listener, upstream) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.port);
    let port = listener.local_addr().unwrap().port();
    let relay = move |mut client: TcpStream, stalled: mpsc::Sender<_>| -> io::Result<()> {
        let mut server = TcpStream::connect(("127.0.0.1", upstream))?;
        let (mut answers, mut back, mut buffer) = (server.try_clone()?, client.try_clone()?, [0; 1 << 16]);
        thread::spawn(move || io::copy(&mut answers, &mut back));
        while let length @ 1.. = client.read(&mut buffer)? {
            if buffer[..length].ends_with(b"COMMIT\0") {
                let (resume, wait) = mpsc::channel();
                stalled.send(resume).ok();
                wait.recv().ok();
            }
            server.write_all(&buffer[..length])?;
        }
        Ok(())
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let stalled = stalled.clone();
            thread::spawn(move || relay(client, stalled));
        }
    });
    port
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn a_stalled_write_holds_up_no_other_user_and_no_snapshot_skips_it() {
    let postgres = Postgres::start();
    let ([host], (stalled, commits)) = (hosts(&postgres), mpsc::channel());
    host.text(&["add", "First.", "--user", "ana"]);
    let port = stall_commits(&postgres, stalled);
    let slow = host_at(format!("postgres://annals:{PASSWORD}@127.0.0.1:{port}/postgres?sslmode=disable"));
    let mut write = slow.command(&["add", "Second.", "--user", "ana"]).stdout(Stdio::null()).spawn().unwrap();
    let resume = commits.recv().unwrap();

    host.text(&["add", "Third.", "--user", "ben"]);
    assert_eq!(host.json(&["search", "third", "--mode", "keyword", "--user", "ben"])["hits"][0]["text"], "Third.");
    assert_eq!(host.json(&["status"])["events"], 1, "the log is settled only up to the stalled write");
    let backup = host.path("backup");
    let mut snapshot = host.command(&["snapshot", backup.to_str().unwrap()]).stderr(Stdio::piped()).spawn().unwrap();
    let mut warning = [0; 40];
    snapshot.stderr.as_mut().unwrap().read_exact(&mut warning).unwrap();
    assert!(String::from_utf8_lossy(&warning).contains("waiting for another"));

    drop((resume, commits));
    assert!(write.wait().unwrap().success() && snapshot.wait().unwrap().success());
    let restored = Scratch::new();
    restored.text(&["restore", backup.to_str().unwrap()]);
    assert_eq!([texts(&restored, "ana"), texts(&restored, "ben")].concat(), ["First.", "Second.", "Third."]);
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn three_servers_under_load_lose_nothing_when_one_is_killed() {
    const USERS: [&str; 4] = ["ana", "ben", "cy", "di"];
    let postgres = Postgres::start();
    let hosts = hosts::<3>(&postgres);
    let servers = hosts.each_ref().map(|host| Server::start(host, &[]));
    let token = servers[0].token(&hosts[0], &["--service"]).token;
    let (acknowledged, is_killed, is_over) = (Mutex::new(Vec::new()), AtomicBool::new(false), AtomicBool::new(false));
    let write = |host: usize, user| {
        let [here, there] = [host, (host + 1) % 2].map(|it| servers[it].bearer(&token).acting_for(user));
        for number in (0..).take_while(|_| !is_over.load(SeqCst)) {
            let text = format!("h{host}n{number}");
            match servers[host].try_post(&here, "add", &json!({"text": text, "key": text})) {
                Some(status) => assert_eq!(status, 200, "{}", servers[host].log()),
                None => return assert!(host == 2 && is_killed.load(SeqCst)),
            }
            let hits = there.call("search", json!({"query": text, "mode": "keyword"}))["hits"].take();
            assert!(column(&hits, "text").contains(&&*text), "another host does not find {text} of {user}");
            acknowledged.lock().push((user, text));
        }
    };
    thread::scope(|scope| {
        let writers = Vec::from_iter((0..3).flat_map(|host| USERS.map(|user| scope.spawn(move || write(host, user)))));
        let reach = |count| eventually(|| acknowledged.lock().len() >= count || writers[0].is_finished());
        reach(100);
        is_killed.store(true, SeqCst);
        servers[2].kill();
        reach(200);
        hosts[0].text(&["add", "Doomed.", "--user", "ed"]);
        hosts[0].text(&["forget", "--all", "--yes", "--user", "ed"]);
        reach(300);
        is_over.store(true, SeqCst);
    });

    for user in USERS {
        let stored = texts(&hosts[0], user);
        let distinct = BTreeSet::from_iter(&stored);
        assert_eq!(distinct.len(), stored.len());
        assert!(acknowledged.lock().iter().all(|(whose, text)| *whose != user || distinct.contains(text)));
        assert!(hosts.iter().all(|host| texts(host, user) == stored));
    }
    assert!(hosts.iter().all(|host| host.json(&["verify"])["ok"] == true));
}

/// The tables as format 1 made them, with the store of `fixtures/format-1`.
pub fn fill_as_format_1(postgres: &Postgres) {
    let hex = |bytes: &[u8]| format!("'\\x{}'", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>());
    let store = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/format-1/store");
    let log = redb::Database::builder().open_read_only(store.join("log.redb")).unwrap().begin_read().unwrap();
    let meta = log.open_table(TableDefinition::<&str, &[u8]>::new("meta")).unwrap();
    let lineage = meta.get("lineage").unwrap().unwrap().value().to_vec();
    let mut record: Value = serde_json::from_slice(&std::fs::read(store.join("store.json")).unwrap()).unwrap();
    record["log"] = json!({"backend": "postgres", "target": format!("127.0.0.1:{}/postgres", postgres.port)});
    let mut sql = format!(
        "CREATE TABLE annals_log (is_head boolean PRIMARY KEY DEFAULT true CHECK (is_head), store bytea NOT NULL,
            generation bigint NOT NULL, last bigint NOT NULL DEFAULT 0, checksum bigint NOT NULL DEFAULT 0,
            is_published boolean NOT NULL, record text);
        CREATE TABLE annals_events (seq bigint PRIMARY KEY, event bytea NOT NULL);
        CREATE TABLE annals_keys (hash bytea, seq bigint, PRIMARY KEY (hash, seq));
        CREATE TABLE annals_embeddings (model bigint, content bigint, entry bytea NOT NULL, PRIMARY KEY (model, content));
        INSERT INTO annals_log (store, generation, is_published, record) VALUES ({}, {}, true, '{record}');",
        hex(&lineage[..16]),
        lineage[16],
    );
    for (seq, event) in log.open_table(TableDefinition::<u64, &[u8]>::new("events")).unwrap().iter().unwrap().flatten()
    {
        sql += &format!("INSERT INTO annals_events VALUES ({}, {});", seq.value(), hex(event.value()));
    }
    for (key, seq) in log.open_table(TableDefinition::<&[u8], u64>::new("keys")).unwrap().iter().unwrap().flatten() {
        let hash = blake3::hash(key.value());
        sql += &format!("INSERT INTO annals_keys VALUES ({}, {});", hex(&hash.as_bytes()[..16]), seq.value());
    }
    // Frames of whole entries, each of which has one chunk of 384 numbers.
    let file = files_under(&store.join("embeddings")).remove(0);
    let model = u64::from_str_radix(file.file_name().unwrap().to_str().unwrap(), 16).unwrap().cast_signed();
    let (bytes, mut at) = (std::fs::read(file).unwrap(), 0);
    let number = |bytes: &[u8]| i64::from_le_bytes(bytes.as_chunks().0[0]);
    while at < bytes.len() {
        let frame = &bytes[at + 16..][..number(&bytes[at..]) as usize];
        for entry in frame.chunks(16 + 12 + 384) {
            sql += &format!("INSERT INTO annals_embeddings VALUES ({model}, {}, {});", number(entry), hex(entry));
        }
        at += 16 + frame.len();
    }
    postgres.sql(&sql);
}

/// With `ANNALS_TEST_UPDATE=1`, the dump is first made from the store of the current format's fixture.
#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn tables_of_each_later_format_open() {
    const ADDRESS: &str = "DATABASE_ADDRESS";
    let address = |postgres: &Postgres| format!("127.0.0.1:{}", postgres.port);
    let dump = |version| formats::fixture(version).join("postgres.sql");
    if formats::is_updating() {
        let postgres = Postgres::start();
        let host = Scratch::with_variables(postgres.variables());
        copy_folder(&formats::fixture(FORMAT_VERSION).join("store"), &host.store());
        host.text(&["migrate", "--backend", "postgres"]);
        std::fs::write(dump(FORMAT_VERSION), postgres.dump().replace(&address(&postgres), ADDRESS)).unwrap();
    }
    for version in 2..=FORMAT_VERSION {
        let postgres = Postgres::start();
        postgres.load(&std::fs::read_to_string(dump(version)).unwrap().replace(ADDRESS, &address(&postgres)));
        formats::assert_whole(&host_at(postgres.url()), version);
    }
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn tables_of_format_1_are_upgraded_by_the_first_host_to_meet_them() {
    let postgres = Postgres::start();
    fill_as_format_1(&postgres);
    postgres.sql("CREATE ROLE auditor; GRANT SELECT ON annals_events TO auditor; CREATE VIEW head AS TABLE annals_log");
    let vectors = || postgres.sql("SELECT count(*), count(*) FILTER (WHERE owner = 0) FROM annals_embeddings");
    let [host] = hosts(&postgres);

    assert_eq!(host.json(&["status"])["pending_embeddings"], 0);
    assert_eq!(found(&host, &["When does the railway service depart?", "--mode", "vector"])[0], "train");
    assert_eq!(column(&host.json(&["facts", "--history"])["facts"], "object"), ["Leeds", "Lisbon"]);
    assert_eq!(vectors(), "4|0", "the store had forgotten something, so it is scrubbed, which gives each its owner");
    assert_eq!(postgres.sql("SELECT has_table_privilege('auditor', 'annals_outline', 'SELECT')"), "t");
    let columns = "SELECT count(*) FROM pg_attribute WHERE attrelid = 'annals_log'::regclass AND attname = 'last'";
    assert_eq!(postgres.sql(columns), "0", "a host of format 1 reads that column first, and so can do nothing");

    assert_eq!(host.json(&["add", "The train is at ten.", "--key", "train"])["duplicate"], false);
    host.text(&["forget", "--session", "trip", "--yes"]);
    assert_eq!(vectors(), "3|0");
    assert_eq!(texts(&host, "ben"), ["Chess on Friday?"]);
    assert_eq!(host.json(&["verify"])["ok"], true);
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn a_shared_log_syncs_with_a_folder() {
    let postgres = Postgres::start();
    let ([host], laptop, key) = (hosts(&postgres), Scratch::new(), annals::SyncKey::generate().reveal());
    let target = laptop.path("target");
    let exchange = || {
        for store in [&host, &laptop, &host] {
            let output = store.command(&["sync", target.to_str().unwrap()]).env("ANNALS_SYNC_KEY", &key).output();
            crate::support::succeeded(output.unwrap());
        }
    };
    for (store, text) in [(&host, "Herons."), (&laptop, "Storks.")] {
        store.text(&["add", text, "--key=bird"]);
        store.text(&["add", text, "--session", text]);
        store.text(&["fact", "add", "I", "likes", text]);
    }
    exchange();
    assert_eq!(host.text(&["export", "--all"]).lines().count(), 3 + 2 + 2);
    for args in [&["export"][..], &["facts", "--json"]] {
        assert_eq!(host.text(args), laptop.text(args));
    }
    host.text(&["forget", "--session=Storks.", "--yes"]);
    laptop.text(&["forget", "--session=Herons.", "--yes"]);
    exchange();
    assert_eq!([&host, &laptop].map(|store| store.text(&["export"]).lines().count()), [1, 1]);
    host.text(&["verify"]);
}
