//! One download from the real hub, and faults from a local server.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use annals_net::Patience;

use super::*;
use crate::testing;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const CONTENTS: &str = "hello world";
const SHA256: &str = "b94d27b9934d3e08a52e52d7da7dabfac484efe37a5380ee9088f7ace2efcde9";

/// An empty cache, and a server that gives `answer(request)` to each request.
struct Scene {
    hub: Hub,
    endpoint: String,
    requests: Arc<Mutex<Vec<String>>>,
    _cache: tempfile::TempDir,
}

impl Scene {
    fn new(mut answer: impl FnMut(&str) -> String + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = requests.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().map(|stream| stream.unwrap()) {
                let lines = BufReader::new(&stream).lines().map(|line| line.unwrap());
                let request = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                log.lock().unwrap().push(request.clone());
                stream.write_all(answer(&request).as_bytes()).unwrap();
            }
        });
        let cache = tempfile::tempdir().unwrap();
        Self { hub: Hub { cache: cache.path().into(), ..testing::hub() }, endpoint, requests, _cache: cache }
    }

    fn fetch(&self, file: &str) -> Result<Option<String>> {
        Ok(self.open(None).fetch(file)?.map(|path| fs::read_to_string(path).unwrap()))
    }

    fn open(&self, pin: Option<&'static str>) -> Repository<'_> {
        let patience = Patience { untold: Duration::ZERO, ..Patience::LONG };
        let remote = Remote::new(&self.endpoint, Some("secret".into()), patience).unwrap();
        Repository::new(&self.hub, "owner/name", pin, Some(remote).filter(|_| !self.hub.offline)).unwrap()
    }

    /// The whole of a failure to fetch `weights`.
    fn complaint(&self) -> String {
        let error = self.fetch("weights").unwrap_err();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |&error| error.source());
        causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
    }

    fn count(&self, text: &str) -> usize {
        self.requests.lock().unwrap().iter().filter(|request| request.contains(text)).count()
    }
}

fn response(status: u16, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} Status\r\nconnection: close\r\n{headers}\r\n{body}")
}

/// What a sound hub says, if its files are `weights` and `model.safetensors`.
fn sound(request: &str) -> String {
    let headers = format!("x-repo-commit: {COMMIT}\r\netag: \"{SHA256}\"\r\ncontent-length: 11\r\n");
    match request.split(' ').collect::<Vec<_>>()[..] {
        ["HEAD", path, ..] if path.ends_with("/weights") || path.ends_with(WEIGHTS) => response(200, &headers, ""),
        ["GET", ..] if request.contains("range: bytes=5-") => response(206, "", &CONTENTS[5..]),
        ["GET", ..] => response(200, &headers, CONTENTS),
        _ => response(404, "", ""),
    }
}

/// A sound hub whose first download has the body `body`.
fn spoiled_once(body: &'static str) -> Scene {
    let mut spoiled = Some(response(200, "", body));
    Scene::new(move |request| spoiled.take_if(|_| request.starts_with("GET")).unwrap_or_else(|| sound(request)))
}

#[test]
fn a_real_download_reports_progress_and_then_works_offline() {
    if Remote::from_env(&testing::hub()).unwrap().is_none() {
        return eprintln!("skipped: HF_HUB_OFFLINE is set");
    }
    let (cache, progress) = (tempfile::tempdir().unwrap(), Arc::new(Mutex::new(Vec::new())));
    let log = progress.clone();
    let on_download = Arc::new(move |file: &str, done, size| log.lock().unwrap().push((file.to_owned(), done, size)));
    let mut hub = Hub { cache: cache.path().into(), offline: true, token: None, on_download };
    let (model, file) = ("sentence-transformers/all-MiniLM-L6-v2", "1_Pooling/config.json");
    let fetch = |hub: &Hub| hub.open(model).unwrap().path(file);

    assert!(matches!(fetch(&hub), Err(ModelError::Offline { .. })));
    hub.offline = false;
    let path = fetch(&hub).unwrap();
    assert!(path.starts_with(cache.path().join("models--sentence-transformers--all-MiniLM-L6-v2/snapshots")));
    assert!(path.ends_with(format!("{}/{file}", pinned_commit(model).unwrap())));
    let size = path.metadata().unwrap().len();
    assert_eq!(progress.lock().unwrap().last().unwrap(), &(format!("{model}/{file}"), size, size));
    hub.offline = true;
    assert_eq!(fetch(&hub).unwrap(), path);
}

#[test]
fn many_fetch_once_and_nothing_cached_is_asked_for_again() {
    let scene = Scene::new(sound);
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert_eq!(scene.fetch("weights").unwrap().unwrap(), CONTENTS));
        }
    });
    assert_eq!(scene.count("GET"), 1);
    assert_eq!(scene.fetch("absent").unwrap(), None);
    assert_eq!(scene.count(&format!("/owner/name/resolve/{COMMIT}/absent")), 1);

    let requests = scene.count("");
    assert_eq!(scene.count("authorization: Bearer secret"), requests);
    assert!(scene.fetch("weights").unwrap().is_some() && scene.fetch("absent").unwrap().is_none());
    assert_eq!(scene.count(""), requests);
}

#[test]
fn a_cut_download_resumes() {
    let scene = spoiled_once("hello");
    assert!(scene.complaint().contains("it ended after 5 of 11 bytes"));
    assert_eq!(scene.fetch("weights").unwrap().unwrap(), CONTENTS);
    assert_eq!(scene.count("range: bytes=5-"), 1);

    // This time the server ignores the range.
    let scene = spoiled_once("hel");
    assert!(scene.fetch("weights").is_err());
    assert_eq!(scene.fetch("weights").unwrap().unwrap(), CONTENTS);
}

#[test]
fn wrong_bytes_are_never_kept() {
    for body in ["hello wOrld", "hello world and more"] {
        let scene = spoiled_once(body);
        assert!(scene.complaint().contains("do not match their hash"));
        assert_eq!(scene.fetch("weights").unwrap().unwrap(), CONTENTS);
    }
}

#[test]
fn a_renamed_model_and_a_file_on_another_host_are_followed_without_the_token() {
    let storage = Scene::new(sound);
    let linked = format!(
        "location: {}/blob\r\nx-repo-commit: {COMMIT}\r\nx-linked-etag: \"{SHA256}\"\r\nx-linked-size: 11\r\n",
        storage.endpoint.replace("127.0.0.1", "localhost")
    );
    let scene = Scene::new(move |request| match request.contains("/owner/name/") {
        true => response(307, "location: /owner/renamed/resolve/main/weights\r\n", ""),
        false => response(302, &linked, ""),
    });
    assert_eq!(scene.fetch("weights").unwrap().unwrap(), CONTENTS);
    assert_eq!((storage.count("GET"), storage.count("secret")), (1, 0));
}

#[test]
fn a_rate_limit_is_waited_out_and_an_expired_token_is_left_off() {
    let mut limits = vec!["retry-after: 0.01\r\n", "ratelimit: \"resolvers\";r=0;t=1\r\n"];
    let scene = Scene::new(move |request| match limits.pop() {
        Some(limit) => response(429, limit, ""),
        None if request.contains("secret") => response(401, "", ""),
        None => sound(request),
    });
    assert_eq!(scene.fetch("weights").unwrap().unwrap(), CONTENTS);
    assert_eq!((scene.count("secret"), scene.count("")), (3, 5));
}

#[test]
fn a_pinned_revision_is_fetched_unless_only_another_can_be_had() {
    const PIN: &str = "fedcba9876543210fedcba9876543210fedcba98";
    let is_from = |scene: &Scene, pin, commit: &str| {
        scene.open(pin).fetch(WEIGHTS).unwrap().unwrap().parent().unwrap().ends_with(commit)
    };
    let mut scene =
        Scene::new(|request| sound(request).replace(COMMIT, if request.contains(PIN) { PIN } else { COMMIT }));
    assert!(is_from(&scene, None, COMMIT));
    scene.hub.offline = true;
    assert!(is_from(&scene, Some(PIN), COMMIT));
    scene.hub.offline = false;
    assert!(is_from(&scene, Some(PIN), PIN) && is_from(&scene, None, COMMIT));
    scene.hub.offline = true;
    assert!(is_from(&scene, Some(PIN), PIN));

    let mirror_of_main = Scene::new(sound);
    assert!(matches!(mirror_of_main.open(Some(PIN)).fetch(WEIGHTS), Err(ModelError::Download { .. })));
}

#[test]
fn a_cached_model_does_without_settings_that_the_hub_fails_to_give() {
    let scene = Scene::new(|request| if request.contains(".json") { response(503, "", "") } else { sound(request) });
    let files = ModelFiles { name: "owner/name", hub: &scene.hub, repository: Some(scene.open(None)) };
    assert!(files.optional_json::<()>("modules.json").is_err());
    files.path(WEIGHTS).unwrap();
    assert_eq!(files.optional_json::<()>("modules.json").unwrap(), None);
}

#[test]
fn bad_answers_and_bad_names_are_explained() {
    let bad_hash = format!("x-repo-commit: {COMMIT}\r\netag: \"../blob\"\r\ncontent-length: 11\r\n");
    for (answer, complaint) in [
        (response(401, "", ""), "set HF_TOKEN"),
        (response(503, "", ""), "answered 503"),
        (response(200, "", ""), "not from a model hub"),
        (response(200, &bad_hash, ""), "not from a model hub"),
        (response(307, "location: /again\r\n", ""), "too many redirects"),
        (String::new(), "cannot download weights"),
    ] {
        let message = Scene::new(move |_| answer.clone()).complaint();
        assert!(message.contains("owner/name") && message.contains(complaint), "{message}");
    }
    for name in ["", "/no/such/folder", "../no-such-folder", "a/b/c", "a/b?c", "two words"] {
        assert!(matches!(testing::hub().open(name), Err(ModelError::BadName { .. })), "{name}");
    }
}
