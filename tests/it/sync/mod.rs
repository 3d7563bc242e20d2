//! Sync, through the binary. The simulation in `src/memory/simulation/sync/` has its random work and its faults.

mod erasure;
mod export;
mod files;
mod wing;

use std::ops::Deref;
use std::path::{Path, PathBuf};

use annals::{NewFact, SyncKey, SyncOptions};
use serde_json::{Value, json};

use crate::support::{Scratch, column, files_under, without_models};

/// A target, and its key.
struct Target {
    scratch: Scratch,
    key: String,
}

/// A store that has a target's key.
struct Machine {
    scratch: Scratch,
    target: String,
}

impl Deref for Machine {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Target {
    fn new() -> Self {
        let scratch = Scratch::new();
        let key = scratch.json(&["sync", "--new-key"])["key"].as_str().unwrap().to_owned();
        Self { scratch, key }
    }

    fn path(&self) -> PathBuf {
        self.scratch.path("target")
    }

    /// One that has no models, and so is quick.
    fn machine(&self) -> Machine {
        self.machine_with(&[("ANNALS_OFFLINE", "1"), ("ANNALS_EMBEDDING_MODEL", "no/model")])
    }

    fn machine_with(&self, variables: &[(&'static str, &str)]) -> Machine {
        let key = [("ANNALS_SYNC_KEY", &*self.key)];
        let variables = key.iter().chain(variables).map(|&(name, value)| (name, value.to_owned()));
        Machine { scratch: Scratch::with_variables(variables.collect()), target: self.path().display().to_string() }
    }

    fn files(&self) -> Vec<PathBuf> {
        files_under(&self.path())
    }

    /// All that its files hold, as anyone with the key and the standard tools would read it.
    fn plain_text(&self) -> String {
        let identity: age::pq::Identity = self.key.parse().unwrap();
        let open = |file: &PathBuf| age::decrypt(&identity, &std::fs::read(file).unwrap()).unwrap();
        self.files().iter().map(|file| String::from_utf8(zstd::decode_all(&open(file)[..]).unwrap()).unwrap()).collect()
    }
}

impl Machine {
    #[track_caller]
    fn sync(&self) -> Value {
        self.sync_with(&[])
    }

    #[track_caller]
    fn sync_with(&self, flags: &[&str]) -> Value {
        self.json(&[&["sync", &self.target], flags].concat())
    }

    #[track_caller]
    fn add(&self, args: &[&str]) -> String {
        self.json(&[&["add"], args].concat())["id"].as_str().unwrap().to_owned()
    }

    fn texts(&self) -> Vec<String> {
        column(&self.json(&["log", "--limit=100"])["episodes"], "text").into_iter().map(str::to_owned).collect()
    }

    fn facts(&self) -> Vec<String> {
        column(&self.json(&["facts"])["facts"], "text").into_iter().map(str::to_owned).collect()
    }

    /// Its episodes, facts and aliases, with every id and time.
    fn sight(&self) -> [String; 3] {
        [&["export"][..], &["--json", "facts", "--history"], &["--json", "alias", "list"]].map(|args| self.text(args))
    }
}

/// Has each hear all that the others have to say.
fn exchange(machines: &[&Machine]) {
    machines.iter().cycle().take(2 * machines.len()).for_each(|machine| drop(machine.sync()));
}

fn holds(folder: &Path, text: &str) -> bool {
    let has = |bytes: Vec<u8>| memchr::memmem::find(&bytes, text.as_bytes()).is_some();
    files_under(folder).iter().any(|file| has(std::fs::read(file).unwrap()))
}

/// A Claude Code session, with so many of its turns.
fn transcript(machine: &Machine, turns: usize) -> String {
    let texts = ["I live in Leeds.", "The kiln's code is quokka.", "I moved to York last week.", "Fire it on Friday."];
    let line = |(number, text)| {
        let (id, time) =
            (format!("00000000-0000-4000-8000-00000000000{number}"), format!("2026-0{}-10T10:00:00Z", number + 1));
        let message = json!({"role": "user", "content": text});
        format!("{}\n", json!({"type": "user", "uuid": id, "sessionId": "kiln", "timestamp": time, "message": message}))
    };
    machine.file("kiln.jsonl", String::from_iter(texts.into_iter().take(turns).enumerate().map(line)))
}

#[test]
fn what_was_embedded_and_read_arrives_so_and_ranks_alike() {
    let target = Target::new();
    let [laptop, desktop] = [(); 2].map(|()| target.machine_with(&[]));
    laptop.text(&["import", &transcript(&laptop, 4)]);
    laptop.text(&["consolidate"]);
    assert_eq!(laptop.sync()["sent"], 4);
    assert!(!holds(&target.path(), "quokka") && target.plain_text().contains("quokka"));

    assert_eq!(desktop.sync()["received"], 4);
    let status = desktop.json(&["status"]);
    assert_eq!((&status["pending_embeddings"], &status["consolidation"]["backlog"]), (&json!(0), &json!(0)));
    assert!(desktop.facts().contains(&"user lives in York".to_owned()));

    // Equal texts tie, and each store got them in another order.
    for machine in [&desktop, &laptop] {
        machine.add(&["The glaze needs cone six.", "--time=2026-05-01"]);
    }
    exchange(&[&laptop, &desktop]);
    assert_eq!(laptop.sight(), desktop.sight());
    for args in [&["search", "how hot for the glaze?"][..], &["context", "where do I live?"]] {
        assert_eq!(laptop.text(args), desktop.text(args));
    }
    let idle = laptop.sync();
    assert_eq!([&idle["sent"], &idle["received"], &idle["files_read"], &idle["files_written"]], [0; 4]);
}

#[test]
fn a_transcript_that_both_imported_is_there_once_under_either_id() {
    let target = Target::new();
    let [laptop, desktop] = [(); 2].map(|()| target.machine());
    let ids = [(&laptop, 2), (&desktop, 4)].map(|(machine, turns)| {
        machine.text(&["import", "--no-wait", &transcript(machine, turns)]);
        machine.json(&["log"])["episodes"][1]["id"].as_str().unwrap().to_owned()
    });
    // An edit outlasts the other machine's later import.
    laptop.text(&["update", &ids[0], "The kiln's code is wombat."]);
    exchange(&[&laptop, &desktop]);
    assert_eq!(laptop.sight(), desktop.sight());
    assert_eq!(laptop.texts().len(), 4);
    for (machine, id) in [&laptop, &desktop].into_iter().flat_map(|machine| ids.iter().map(move |id| (machine, id))) {
        assert!(machine.text(&["history", id]).contains("wombat"));
    }

    desktop.text(&["forget", &ids[1], "--yes"]);
    exchange(&[&desktop, &laptop]);
    for word in ["quokka", "wombat"] {
        assert!(!holds(&laptop.store(), word) && !holds(&desktop.store(), word) && !target.plain_text().contains(word));
    }
}

#[tokio::test]
async fn an_edit_that_was_made_after_another_wins_whatever_the_clocks_say() {
    let (scratch, key) = (Scratch::new(), SyncKey::generate());
    let open = async |name, year: &str| {
        let now = year.parse().unwrap();
        without_models().sync_key(key.clone()).clock(move || now).open(scratch.path(name)).await.unwrap()
    };
    let stores = [open("fast", "2090-01-01").await, open("slow", "2001-01-01").await];
    let exchange = async || {
        for memory in stores.iter().cycle().take(3) {
            memory.sync(scratch.path("target"), SyncOptions::default()).await.unwrap();
        }
    };
    let [fast, slow] = stores.each_ref().map(|memory| memory.user("ana").unwrap());
    let id = fast.add("The gate is green.").await.unwrap().id;
    let fact = fast.add_fact(NewFact::new("I", "likes", "tea")).await.unwrap().id;
    fast.add_alias("NYC", "New York").await.unwrap();
    exchange().await;
    slow.update(id, "The gate is red.").await.unwrap();
    slow.retract_fact(fact).await.unwrap();
    slow.remove_alias("NYC").await.unwrap();
    exchange().await;
    for user in [fast, slow] {
        assert_eq!(user.episode(id).await.unwrap().text, "The gate is red.");
        assert!(user.why(fact).await.is_err() && user.aliases().await.unwrap().is_empty());
    }
}

#[test]
fn of_two_edits_at_once_the_later_stands_and_the_other_is_in_both_histories() {
    let target = Target::new();
    let [laptop, desktop] = [(); 2].map(|()| target.machine());
    let id = laptop.add(&["Meet at six."]);
    exchange(&[&laptop, &desktop]);
    laptop.text(&["update", &id, "Meet at seven."]);
    desktop.text(&["update", &id, "Meet at eight."]);
    exchange(&[&laptop, &desktop]);
    for machine in [laptop, desktop] {
        assert_eq!(
            column(&machine.json(&["history", &id])["versions"], "text"),
            ["Meet at six.", "Meet at seven.", "Meet at eight."]
        );
    }
}

#[test]
fn one_user_is_synced_alone_and_the_store_remembers_that() {
    let target = Target::new();
    let [laptop, desktop] = [(); 2].map(|()| target.machine());
    laptop.add(&["Ana's note.", "--user=ana"]);
    laptop.add(&["Ben's note.", "--user=ben"]);
    laptop.sync_with(&["--user=ana"]);
    laptop.add(&["Ben's other note.", "--user=ben"]);
    assert_eq!(laptop.json(&["sync"])["targets"][0]["sent"], 0);
    assert!(laptop.failure(1, &["sync", &laptop.target, "--user=ben"]).contains("syncs the user ana"));
    assert!(desktop.failure(1, &["sync", &desktop.target]).contains("a target for one user"));
    assert_eq!(desktop.sync_with(&["--user=ana"])["received"], 1);
    assert!(!target.plain_text().contains("Ben"));

    laptop.text(&["sync", "--leave", &laptop.target]);
    assert!(laptop.failure(1, &["sync"]).contains("joined no target"));
}

#[test]
fn what_comes_from_one_target_goes_on_to_another() {
    let target = Target::new();
    let [laptop, desktop, server] = [(); 3].map(|()| target.machine());
    let stick = target.scratch.path("stick").display().to_string();
    let relay = || {
        laptop.sync();
        desktop.sync();
        for machine in [&desktop, &server] {
            machine.text(&["sync", &stick]);
        }
    };
    let id = laptop.add(&["The safe is behind the quokka."]);
    relay();
    assert_eq!(server.sight(), laptop.sight());
    laptop.text(&["forget", &id, "--yes"]);
    relay();
    assert!(!holds(&server.store(), "quokka"));
}

#[test]
fn a_file_that_another_machine_imported_is_not_taken_for_deleted() {
    let target = Target::new();
    let [laptop, desktop] = [(); 2].map(|()| target.machine());
    // Both have a folder of this name, with other files in it.
    let notes = target.scratch.path("notes").display().to_string();
    let on_laptop = target.scratch.file("notes/a.md", "Only the laptop has this.");
    laptop.text(&["import", "--no-wait", &notes]);
    exchange(&[&laptop, &desktop]);
    std::fs::remove_file(on_laptop).unwrap();
    target.scratch.file("notes/b.md", "Only the desktop has this.");
    assert_eq!(desktop.json(&["import", "--no-wait", &notes])["withdrawn"], 0);
    assert_eq!(laptop.json(&["import", "--no-wait", &notes])["withdrawn"], 1);
}

#[tokio::test]
async fn the_workers_sync_with_the_targets_that_were_joined() {
    let (scratch, key) = (Scratch::new(), SyncKey::generate());
    let options = without_models().sync_key(key).set("consolidation.background", false);
    let (laptop, desktop) =
        (options.clone().open(scratch.path("a")).await.unwrap(), options.open(scratch.path("b")).await.unwrap());
    for memory in [&laptop, &desktop] {
        memory.sync(scratch.path("target"), SyncOptions::default()).await.unwrap();
    }
    let id = laptop.user("ana").unwrap().add("Sent by nobody.").await.unwrap().id;
    for memory in [&laptop, &desktop] {
        // The indexer fails, for want of a model.
        memory.start_workers().drain().await.ok();
    }
    assert_eq!(desktop.user("ana").unwrap().episode(id).await.unwrap().text, "Sent by nobody.");
}

#[test]
fn changes_to_different_parts_of_an_episode_both_stand() {
    let target = Target::new();
    let [laptop, desktop] = [(); 2].map(|()| target.machine());
    let id = laptop.add(&["Meet on Monday.", "--wing=billing"]);
    exchange(&[&laptop, &desktop]);
    laptop.text(&["update", &id, "Meet on Tuesday."]);
    laptop.text(&["relabel", &id, "--wing=diary"]);
    desktop.text(&["relabel", &id, "--room=meetings"]);
    exchange(&[&laptop, &desktop]);
    exchange(&[&laptop, &desktop]);
    let episode = desktop.json(&["log"])["episodes"][0].clone();
    assert_eq!([&episode["text"], &episode["wing"], &episode["room"]], ["Meet on Tuesday.", "diary", "meetings"]);
    assert_eq!((laptop.sight(), &laptop.sync()["sent"]), (desktop.sight(), &json!(0)));
}
