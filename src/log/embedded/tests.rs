use std::collections::BTreeMap;
use std::fs;

use annals_schemas::{Change, ErasedKeys, Erasure, Event, NewEpisode, Record, Revision, Time, UserId};
use fastrand::Rng;

use super::*;
use crate::error::ErrorKind;
use crate::log::{self, Key, Owner, UserView};

const USERS: [&str; 3] = ["ana", "ben", "cy"];

fn tiny(folder: &Path) -> EmbeddedLog {
    EmbeddedLog::of(LogFile::on_disk(&folder.join("log.redb")), Sizes { file: 0, volume: 1500 })
}

fn user(name: &str) -> UserId {
    name.parse().unwrap()
}

/// Appends episodes, of which each has its number in its text, under one of a few keys.
fn append(log: &EmbeddedLog, count: usize, random: &mut Rng) -> Vec<Record> {
    let mut records = Vec::new();
    let mut work = |transaction: &mut dyn Transaction| {
        for _ in 0..count {
            let (seq, recorded) = (transaction.next_seq(0)?, Time::now());
            let new = NewEpisode::new(format!("mark{seq}q")).key(random.u8(..5).to_string());
            let (episode, embedding) = new.complete(user(random.choice(USERS).unwrap()), recorded)?;
            let change = Change::Episode(Revision::new(episode, embedding, None));
            records.push(Record { seq, event: Event::new(recorded, change) });
            transaction.put(&records[records.len() - 1])?;
        }
        Ok(Verdict::Commit)
    };
    log.write(Writers::All, &mut work).unwrap();
    records
}

fn all(view: &dyn View) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    log::for_each(view, |record| records.push(record)).map(|()| records)
}

/// Removes these events. The last of the log is never removed, but becomes an erasure.
fn erase(log: &EmbeddedLog, seqs: &[Seq], model: &mut BTreeMap<Seq, Record>) {
    let keys = ErasedKeys { salt: String::new(), hashes: Vec::new(), notice: None };
    let mut edits: Edits = seqs.iter().map(|&seq| (seq, None)).collect();
    edits.insert(*model.keys().last().unwrap(), Some(Change::Erasure(Erasure { user: UserId::default(), keys })));
    log.rewrite(&mut |_| Ok(edits.clone())).unwrap();
    *model =
        std::mem::take(model).into_values().filter_map(|it| edited(it, &mut edits)).map(|it| (it.seq, it)).collect();
}

fn volumes(log: &EmbeddedLog) -> BTreeMap<PathBuf, Vec<u8>> {
    log.archive.files().unwrap().into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn an_archived_log_is_what_was_written_less_what_was_erased() {
    for seed in 0..4 {
        let (folder, mut random, mut model) = (tempfile::tempdir().unwrap(), Rng::with_seed(seed), BTreeMap::new());
        let log = tiny(folder.path());
        for _ in 0..6 {
            model.extend(append(&log, random.usize(1..30), &mut random).into_iter().map(|it| (it.seq, it)));
            // A run, so that whole volumes go, and the ends of others.
            let gone = Vec::from_iter(model.keys().skip(random.usize(..model.len())).take(random.usize(..12)).copied());
            erase(&log, &gone, &mut model);

            log::verify(&log).unwrap();
            let (view, bytes) = (log.read().unwrap(), Vec::from_iter(volumes(&log).into_values()).concat());
            assert_eq!(all(&*view).unwrap(), Vec::from_iter(model.values().cloned()));
            assert!(gone.iter().all(|seq| memchr::memmem::find(&bytes, format!("mark{seq}q").as_bytes()).is_none()));
            for name in USERS.map(user) {
                let own = Vec::from_iter(model.values().filter(|it| *it.event.change.user() == name).cloned());
                assert_eq!(all(&UserView::of(&*view, &name).unwrap()).unwrap(), own);
                let has_key = |it: &&Record| Key::all_of(&it.event).contains(&Key::episode(&name, "0"));
                assert_eq!(view.seq_of(&Key::episode(&name, "0")).unwrap(), own.iter().rfind(has_key).map(|it| it.seq));
            }
        }
    }
}

#[test]
fn an_erasure_leaves_other_volumes_users_and_open_views_as_they_were() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Rng::with_seed(1));
    let (log, other_process) = (tiny(folder.path()), tiny(folder.path()));
    let records = append(&log, 100, &mut random);
    let whose = |record: &Record| Owner::from(record.event.change.user());
    let (gone, neighbour) =
        records[40..].windows(2).map(|it| (&it[0], &it[1])).find(|(a, b)| whose(a) != whose(b)).unwrap();
    let position = || UserView::of(log.read().unwrap(), whose(neighbour)).unwrap().position(neighbour.seq).unwrap();
    let (before, earlier, open) = (volumes(&log), position(), other_process.read().unwrap());

    log.rewrite(&mut |_| Ok([(gone.seq, None)].into())).unwrap();
    let after = volumes(&log);
    assert!(before.len() > 10 && (1..=2).contains(&before.keys().filter(|path| !after.contains_key(*path)).count()));
    assert_eq!(log.read().unwrap().rewritten_after(0).unwrap(), [(whose(gone), 1)]);
    assert_eq!(position(), earlier);
    assert_eq!([gone, neighbour].map(|it| open.get(it.seq).unwrap()), [None, Some(neighbour.clone())]);
    assert!(all(&*open).unwrap_err().is_outdated());
}

#[test]
fn a_lost_or_mismatched_part_is_damage_and_the_rest_is_salvaged() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Rng::with_seed(2));
    let (log, path) = (tiny(folder.path()), folder.path().join("log.redb"));
    let damage = || tiny(folder.path()).read().and_then(|view| all(&*view)).unwrap_err().kind();
    append(&log, 20, &mut random);
    let older = fs::read(&path).unwrap();
    append(&log, 20, &mut random);
    drop(log);

    let newer = fs::read(&path).unwrap();
    fs::write(&path, older).unwrap();
    assert_eq!(damage(), ErrorKind::Damaged);
    fs::write(&path, newer).unwrap();

    let lost = files_with_events(&path).unwrap().remove(3);
    let count = log::salvage([&fs::read(&lost).unwrap()[..]]).records().len();
    fs::remove_file(lost).unwrap();
    assert_eq!(damage(), ErrorKind::Damaged);

    fs::remove_file(folder.path().join("log.archive/index.redb")).unwrap();
    assert_eq!(damage(), ErrorKind::Damaged);
    let files = Vec::from_iter(files_with_events(&path).unwrap().iter().map(|path| fs::read(path).unwrap()));
    let intact = log::salvage(files.iter().map(Vec::as_slice));
    assert_eq!((intact.records().len(), intact.losses(Seq(40)).into_iter().flatten().count()), (40 - count, count));
}
