//! Twelve writers, a rebuilder and a forgetter, each a real process that is killed at random, and a reader that stays.
//!
//! `ANNALS_TEST_KILLS` says how many writers to kill: half on a log of one file, and half on one with an archive.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use annals::{Mode, NewEpisode, Query};
use fastrand::Rng;
use memchr::memmem;
use parking_lot::Mutex;
use serde_json::Value;

use crate::support::{Scratch, archive, files_under, runtime, this_test, without_models};

const WRITERS: usize = 12;
const SIGKILL: i32 = 9;
/// Makes this test a writer on the store that it names.
const AS_WRITER: &str = "ANNALS_TEST_WRITER";

#[derive(Default)]
struct Run {
    /// Each note that was acknowledged, with its id.
    acknowledged: Mutex<Vec<(String, String)>>,
    is_over: AtomicBool,
    kills: AtomicUsize,
    kills_in_a_write: AtomicUsize,
    /// How many were killed, and how many finished.
    rebuilds: [AtomicUsize; 2],
    scrubs: [AtomicUsize; 2],
}

/// Ends the run when any of its threads ends, as by a failed assertion.
struct Ending<'a>(&'a Run);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, Relaxed);
    }
}

#[test]
fn no_acknowledged_write_is_lost_or_doubled() {
    if let Some(store) = env::var_os(AS_WRITER) {
        return write_what_stdin_says(store);
    }
    let kills = env::var("ANNALS_TEST_KILLS").map_or(60_usize, |kills| kills.parse().unwrap());
    for is_archived in [false, true] {
        let scratch = Scratch::new();
        if is_archived {
            archive(&scratch);
            scratch.text(&["forget", "--all", "--yes", "--user", "filler"]);
        }
        run_with_kills(&scratch, kills / 2);
    }
}

fn run_with_kills(scratch: &Scratch, kills: usize) {
    let run = &Run::default();
    let searches = thread::scope(|scope| {
        for writer in 0..WRITERS {
            let mut command = this_test();
            command.env(AS_WRITER, scratch.store()).stdin(Stdio::piped()).stdout(Stdio::piped());
            scope.spawn(move || run.keep_writing(writer, command));
        }
        scope.spawn(|| run.keep_at(&run.rebuilds, || scratch.command(&["rebuild"])));
        scope.spawn(|| {
            run.keep_at(&run.scrubs, || {
                scratch.text(&["add", "doomed words", "--user", "ben"]);
                scratch.command(&["forget", "--all", "--yes", "--user", "ben"])
            });
        });
        run.keep_reading(scratch, kills)
    });

    scratch.text(&["verify"]);
    let episodes = scratch.text(&["export"]);
    let mut stored = BTreeMap::new();
    for episode in episodes.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let [text, id] = ["text", "id"].map(|field| episode[field].as_str().unwrap().to_owned());
        assert_eq!(stored.insert(text, id), None, "{episode} is there twice");
    }
    let acknowledged = run.acknowledged.lock();
    for (note, id) in acknowledged.iter() {
        assert_eq!(stored.remove(note).as_ref(), Some(id), "{note}");
    }
    assert!(stored.len() <= WRITERS, "only each writer's last note can be there unacknowledged: {stored:?}");

    scratch.text(&["forget", "--all", "--yes", "--user", "ben"]);
    for file in files_under(&scratch.store()) {
        assert_eq!(memmem::find(&fs::read(&file).unwrap(), b"doomed"), None, "{}", file.display());
    }
    let Run { kills, kills_in_a_write, rebuilds, scrubs, .. } = run;
    let (writes, mut out) = (acknowledged.len(), io::stdout());
    if env::var_os("ANNALS_TEST_KILLS").is_some() {
        writeln!(out, "{kills:?} kills, {kills_in_a_write:?} in a write; {writes} writes, {searches} searches")
            .unwrap();
        writeln!(out, "[killed, finished]: rebuilds {rebuilds:?}, scrubs {scrubs:?}").unwrap();
    }
}

fn write_what_stdin_says(store: OsString) {
    runtime().block_on(async {
        let user = without_models().open(store).await.unwrap().user("default").unwrap();
        for note in io::stdin().lines().map(Result::unwrap) {
            let added = user.add(NewEpisode::new(&note).key(&note)).await.unwrap();
            io::stdout().write_all(format!("acknowledged {note} {}\n", added.id).as_bytes()).unwrap();
        }
    });
}

impl Run {
    /// Each life of a writer begins with the first note that the last did not acknowledge, which may be in the log.
    fn keep_writing(&self, writer: usize, mut command: Command) {
        let (_ending, mut random, mut next) = (Ending(self), Rng::with_seed(writer as u64), 0);
        while !self.is_over.load(Relaxed) {
            let mut child = command.spawn().unwrap();
            let mut stdin = child.stdin.take().unwrap();
            let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
            let mut acknowledgements = lines.filter_map(|line| {
                let (note, id) = line.split_once("acknowledged ")?.1.split_once(' ')?;
                self.acknowledged.lock().push((note.to_owned(), id.to_owned()));
                Some(())
            });
            let calm = random.usize(0..6);
            for _ in 0..calm {
                writeln!(stdin, "w{writer}n{next}").unwrap();
                acknowledgements.next().expect("the writer has failed");
                next += 1;
                thread::sleep(Duration::from_millis(random.u64(0..200)));
            }
            let burst: String = (next..next + 100).map(|number| format!("w{writer}n{number}\n")).collect();
            stdin.write_all(burst.as_bytes()).unwrap();
            thread::sleep(Duration::from_micros(random.u64(0..8000)));
            assert!(was_killed(&mut child), "the writer has failed");

            let done = acknowledgements.count();
            next += done;
            self.kills.fetch_add(1, Relaxed);
            self.kills_in_a_write.fetch_add(usize::from(calm + done > 0 && done < 100), Relaxed);
        }
    }

    /// Runs a command again and again, and kills it at a moment that is mostly, but not always, before its end.
    fn keep_at(&self, [killed, finished]: &[AtomicUsize; 2], command: impl Fn() -> Command) {
        let (_ending, mut random, mut patience) = (Ending(self), Rng::with_seed(0), Duration::from_millis(200));
        while !self.is_over.load(Relaxed) {
            let mut child = command().stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
            let deadline = Instant::now() + patience.mul_f64(random.f64());
            while Instant::now() < deadline && child.try_wait().unwrap().is_none() {
                thread::sleep(Duration::from_millis(2));
            }
            let (count, factor) = if was_killed(&mut child) { (killed, 1.3) } else { (finished, 0.6) };
            count.fetch_add(1, Relaxed);
            patience = patience.mul_f64(factor).min(Duration::from_secs(10));
            let stderr = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
            assert_eq!(stderr, "", "a kill is not damage");
        }
    }

    /// Each note must be found as soon as it is acknowledged, and the store be sound at every moment.
    fn keep_reading(&self, scratch: &Scratch, kills: usize) -> usize {
        let (_ending, mut random, mut searches) = (Ending(self), Rng::with_seed(0), 0);
        let runtime = runtime();
        let memory = runtime.block_on(without_models().open(scratch.store())).unwrap();
        let is_enough = || self.kills.load(Relaxed) >= kills && self.scrubs[1].load(Relaxed) > 0;
        while !is_enough() && !self.is_over.load(Relaxed) {
            thread::sleep(Duration::from_millis(20));
            let all = self.acknowledged.lock();
            let notes = [all.last(), random.choice(all.iter())].map(Option::<&_>::cloned);
            drop(all);
            for (note, id) in notes.into_iter().flatten() {
                let user = memory.user("default").unwrap();
                let hits = runtime.block_on(user.search(Query::new(&note).mode(Mode::Keyword))).unwrap().hits;
                assert!(hits.iter().any(|hit| hit.episode.id.to_string() == id), "{note} is not found");
                searches += 1;
            }
            if random.usize(0..20) == 0 {
                let verification = runtime.block_on(memory.verify()).unwrap();
                assert!(verification.ok, "{verification:?}");
            }
        }
        searches
    }
}

/// Kills a process, unless it has ended, in which case it must have succeeded.
fn was_killed(child: &mut Child) -> bool {
    child.kill().unwrap();
    let status = child.wait().unwrap();
    let stderr = || child.stderr.take().map(io::read_to_string);
    assert!(status.success() || status.signal() == Some(SIGKILL), "{status}: {:?}", { stderr }());
    !status.success()
}
