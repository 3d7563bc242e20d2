//! Snapshots in S3: against a real server, and against a mock for its faults.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Command, Output};
use std::sync::mpsc;
use std::{env, thread};

use annals::{NewFact, Selection, Time};
use object_store::aws::AmazonS3Builder;
use object_store::{ObjectStore, ObjectStoreExt};
use serde_json::json;

use crate::support::{Scratch, runtime, succeeded, this_test, without_models};

/// A server, and the keys to it.
struct Server {
    endpoint: String,
    key_id: String,
    secret: String,
}

impl Server {
    fn real() -> Self {
        let [endpoint, key_id, secret] =
            ["ENDPOINT", "KEY_ID", "SECRET"].map(|name| env::var(format!("ANNALS_TEST_S3_{name}")).unwrap());
        Self { endpoint, key_id, secret }
    }

    /// An empty bucket that takes two objects, and then refuses as S3 does. It reports each request's first line.
    fn failing() -> (Self, mpsc::Receiver<String>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let (report, requests) = mpsc::channel();
        thread::spawn(move || {
            for (number, connection) in listener.incoming().enumerate() {
                let mut connection = BufReader::new(connection.unwrap());
                let head: Vec<_> =
                    connection.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
                let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                connection.read_exact(&mut vec![0; length.unwrap_or(0)]).unwrap();
                report.send(head[0].clone()).unwrap();
                let (status, body) = match number {
                    0..4 => (200, "<ListBucketResult></ListBucketResult>".to_owned()),
                    _ => (403, format!("<Error><Code>AccessDenied</Code><Request>{head:?}</Request></Error>")),
                };
                let head = format!("ETag: \"1\"\r\nConnection: close\r\nContent-Length: {}", body.len());
                write!(connection.get_mut(), "HTTP/1.1 {status} -\r\n{head}\r\n\r\n{body}").unwrap();
            }
        });
        (Self { endpoint, key_id: "mock-key-id".into(), secret: "mock-secret".into() }, requests)
    }

    /// Leaves `command` no server but this one to talk to, whatever the developer's own variables say.
    fn aim(&self, mut command: Command) -> Command {
        for (name, _) in env::vars().filter(|(name, _)| name.starts_with("AWS_")) {
            command.env_remove(name);
        }
        command.env("AWS_ENDPOINT_URL", &self.endpoint).env("AWS_METADATA_ENDPOINT", &self.endpoint);
        command.env("AWS_ACCESS_KEY_ID", &self.key_id).env("AWS_SECRET_ACCESS_KEY", &self.secret);
        command
    }

    fn run(&self, scratch: &Scratch, args: &[&str]) -> Output {
        self.aim(scratch.command(args)).output().unwrap()
    }

    #[track_caller]
    fn assert_refused(&self, output: Output, cause: &str) {
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && stderr.contains(cause), "{stderr}");
        assert!(!stderr.contains(&self.key_id) && !stderr.contains(&self.secret), "{stderr}");
    }
}

/// The real server's bucket, and a path in it that no other test has.
fn fresh_path() -> (String, String) {
    (env::var("ANNALS_TEST_S3_BUCKET").unwrap(), format!("nightly backups/{}", uuid::Uuid::new_v4()))
}

#[test]
fn a_failed_upload_publishes_no_manifest_and_shows_no_credentials() {
    let (scratch, (server, requests)) = (Scratch::new(), Server::failing());
    scratch.text(&["add", "one"]);
    let mut command = server.aim(scratch.command(&["snapshot", "s3://bucket/monday"]));
    let output = command.env("AWS_SESSION_TOKEN", "mock-token").env("ANNALS_LOG", "trace").output().unwrap();
    assert!(!String::from_utf8_lossy(&output.stderr).contains("mock-token"));
    server.assert_refused(output, "403 Forbidden: AccessDenied");
    let puts: Vec<_> = requests.try_iter().filter(|request| request.starts_with("PUT")).collect();
    assert!(puts.len() == 3 && puts.iter().all(|put| put.contains(".parquet")), "{puts:?}");
}

#[test]
fn a_bad_url_or_variable_is_refused_before_any_request() {
    let (scratch, (server, requests)) = (Scratch::new(), Server::failing());
    let address = server.endpoint.trim_start_matches("http://");
    let with_password = format!("http://{}:{}@{address}", server.key_id, server.secret);
    for (url, variables, cause) in [
        ("s3://bucket/a", &[("AWS_ACCESS_KEY_ID", ""), ("AWS_SECRET_ACCESS_KEY", "")][..], "there are no credentials"),
        ("s3://bucket/a", &[("AWS_ACCESS_KEY_ID", "mock-key-id\nmore")], "AWS_ACCESS_KEY_ID is not one word"),
        ("s3://bucket/a", &[("AWS_REGION", "EU (Ireland)")], "AWS_REGION is not a region"),
        ("s3://bucket/a", &[("AWS_ENDPOINT_URL", address)], "AWS_ENDPOINT_URL is not a URL"),
        ("s3://bucket/a", &[("AWS_ENDPOINT_URL", &with_password)], "AWS_ENDPOINT_URL is not a URL"),
        ("s3://mock-key-id:mock-secret@bucket/a", &[], "names no bucket"),
        ("s3://bucket/../a", &[], "illegal character sequence"),
        (&with_password, &[], "a URL that begins http://"),
    ] {
        for verb in ["snapshot", "restore"] {
            let output = server.aim(scratch.command(&[verb, url])).envs(variables.iter().copied()).output();
            server.assert_refused(output.unwrap(), cause);
        }
    }
    assert_eq!(requests.try_iter().next(), None);
}

#[test]
#[ignore = "needs an S3 server: source .ci/seaweedfs.sh"]
fn stores_sync_and_forget_through_s3() {
    let (server, key, (bucket, path)) = (Server::real(), annals::SyncKey::generate().reveal(), fresh_path());
    let [laptop, desktop, newcomer] = [(); 3].map(|()| Scratch::with_variables(vec![("ANNALS_SYNC_KEY", key.clone())]));
    let sync = |store: &Scratch, slash: &str| -> serde_json::Value {
        let output = server.run(store, &["sync", "--json", &format!("s3://{bucket}/{path}{slash}")]);
        serde_json::from_str(&succeeded(output)).unwrap()
    };
    laptop.text(&["add", "One.", "--session=one"]);
    laptop.text(&["add", "Two."]);
    assert_eq!((&sync(&laptop, "")["sent"], &sync(&desktop, "/")["received"]), (&json!(2), &json!(2)));
    assert_eq!(sync(&desktop, "")["files_read"], 0);

    desktop.text(&["forget", "--session=one", "--yes"]);
    assert_eq!(sync(&desktop, "")["files_rewritten"], 1);
    let first = sync(&newcomer, "");
    assert_eq!((&first["received"], &first["left_out"]), (&json!(1), &json!(0)));
    assert_eq!(sync(&laptop, "")["forgotten"]["episodes"], 1);
}

#[test]
#[ignore = "needs an S3 server: source .ci/seaweedfs.sh"]
fn a_store_goes_to_s3_in_parts_and_comes_back() {
    let (server, old, new) = (Server::real(), Scratch::new(), Scratch::new());
    let (bucket, path) = fresh_path();
    let [full, more, none] = ["full", "more/", "none"].map(|name| format!("s3://{bucket}/{path}/{name}"));
    // Noise does not compress, so the tables take several parts. Metadata is not embedded.
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = || String::from_iter((0..800_000).map(|_| random.alphanumeric()));
    let lines =
        (0..16).map(|number| format!("{}\n", json!({ "text": format!("{number}"), "metadata": { "n": noise() } })));
    old.text(&["import", &old.file("noise.jsonl", lines.collect::<String>()), "--setting", "redact=false"]);

    let manifest = succeeded(server.run(&old, &["--json", "snapshot", &full]));
    let manifest: annals::Manifest = serde_json::from_str(&manifest).unwrap();
    assert!(manifest.tables["events"].bytes > 8 << 20);
    old.text(&["fact", "add", "me", "likes", "tea"]);
    succeeded(server.run(&old, &["snapshot", &more, "--base", &full]));

    server.assert_refused(server.run(&old, &["snapshot", &full]), "something is already there");
    server.assert_refused(server.run(&new, &["restore", &none]), "is not a snapshot");
    let stranger = Server { secret: "not-the-secret".into(), ..Server::real() };
    stranger.assert_refused(stranger.run(&old, &["snapshot", &none]), "SignatureDoesNotMatch");

    succeeded(server.run(&new, &["restore", &more, &full]));
    for question in [&["export", "--embeddings"][..], &["facts"]] {
        assert!(new.text(question) == old.text(question), "{question:?}");
    }
}

#[test]
#[ignore = "needs an S3 server: source .ci/seaweedfs.sh"]
fn the_schedule_keeps_the_newest_in_s3_and_forgetting_replaces_them() {
    let server = Server::real();
    // The library reads its process's environment.
    if env::var("AWS_METADATA_ENDPOINT").as_ref() != Ok(&server.endpoint) {
        assert!(succeeded(server.aim(this_test()).output().unwrap()).contains("1 passed"));
        return;
    }
    let (scratch, (bucket, path)) = (Scratch::new(), fresh_path());
    let options = without_models().set("snapshots.target", format!("s3://{bucket}/{path}"));
    let options = options.set("snapshots.interval_minutes", 60).set("snapshots.keep", 2);
    runtime().block_on(async {
        let at_hour = async |hour: i64| {
            let clock = move || Time::from_unix_micros(hour * 3_600_000_000, 0).unwrap();
            let memory = options.clone().clock(clock).open(scratch.store()).await.unwrap();
            memory.user("ana").unwrap().add_fact(NewFact::new("I", "likes", "tea")).await.unwrap();
            memory.start_workers().drain().await.unwrap();
            memory
        };
        at_hour(0).await;
        let client = AmazonS3Builder::from_env().with_allow_http(true).with_bucket_name(&bucket).build().unwrap();
        let snapshots = async || {
            let mut found = Vec::new();
            for folder in client.list_with_delimiter(Some(&path.as_str().into())).await.unwrap().common_prefixes {
                let files = client.list_with_delimiter(Some(&folder)).await.unwrap().objects.len();
                found.extend((files > 0).then(|| (folder.filename().unwrap().to_owned(), files)));
            }
            found
        };
        let stem = snapshots().await[0].0.strip_suffix("-0000-000000000001").unwrap().to_owned();
        let whole = |generation: u32, seq: u32| (format!("{stem}-{generation:04}-{seq:012}"), 5);
        let neighbour = ("somebody-elses".to_owned(), 1);
        // The first is what a killed upload leaves.
        for folder in [whole(0, 2).0, neighbour.0.clone()] {
            client.put(&format!("{path}/{folder}/events.parquet").into(), "half".into()).await.unwrap();
        }
        at_hour(1).await;
        let memory = at_hour(2).await;
        assert_eq!(snapshots().await, [whole(0, 2), whole(0, 3), neighbour.clone()]);

        memory.user("ana").unwrap().forget(Selection::All).await.unwrap();
        assert_eq!(snapshots().await, [whole(0, 2), whole(0, 3), neighbour]);
        let new = Scratch::new();
        let restored = new.memory().await;
        restored.restore([format!("s3://{bucket}/{path}/{}", whole(0, 3).0)]).await.unwrap();
        assert_eq!(restored.user("ana").unwrap().facts(annals::FactQuery::default()).await.unwrap(), []);
    });
}
