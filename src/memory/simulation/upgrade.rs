//! A store of format 1 takes its first write, with a fault at each point of the upgrade that this brings about.

use std::path::Path;

use fastrand::Rng;

use super::disk::{Disk, Fault};
use super::files;
use crate::log::Sizes;
use crate::store::CheckedLog;
use crate::{FactQuery, Memory, NewEpisode, Options, Selection};

fn open(disk: &Disk, store: &Path, sizes: Sizes) -> Memory {
    let (options, log) = (Options::default().set("offline", true), Box::new(disk.log(&store.join("log.redb"), sizes)));
    let settings = options.settings(store).unwrap();
    let store = options.open_store(store, settings, |folder, _, _| CheckedLog::around(log, folder, Default::default()));
    Memory::of(store.unwrap(), None)
}

async fn all_of(memory: &Memory) -> String {
    let user = memory.user("default").unwrap();
    let (episodes, facts) =
        (user.log(Selection::All, usize::MAX).await, user.facts(FactQuery::default().history()).await);
    format!("{:?} {:?}", episodes.unwrap(), facts.unwrap())
}

#[tokio::test]
async fn a_store_of_format_1_is_whole_wherever_its_upgrade_is_cut_short() {
    let (fixture, mut random) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/format-1/store"), Rng::with_seed(0));
    let write = async |memory: &Memory| memory.user("ben").unwrap().add(NewEpisode::new("Or Monday?").key("k")).await;
    for file in [0, u64::MAX] {
        let sizes = Sizes { file, volume: 2000 };
        for (call, fault) in (0..).step_by(7).zip([Fault::Kill, Fault::PowerCut, Fault::Error].into_iter().cycle()) {
            let (folder, disk) = (tempfile::tempdir().unwrap(), Disk::default());
            files::copy(&fixture, folder.path());
            let memory = open(&disk, folder.path(), sizes);
            let before = all_of(&memory).await;
            disk.arm(Some((fault, call)));
            let (was_written, was_struck) = (write(&memory).await.is_ok(), disk.struck().is_some());
            drop(memory);
            disk.revive(&mut random);

            let memory = open(&disk, folder.path(), sizes);
            assert_eq!(all_of(&memory).await, before, "{fault:?} at call {call}");
            assert!(write(&memory).await.unwrap().duplicate || !was_written, "{fault:?} at call {call}");
            assert_eq!(all_of(&memory).await, before, "{fault:?} at call {call}");
            let status = memory.status().await.unwrap();
            assert_eq!((status.episodes, status.pending_embeddings), (5, 1), "{fault:?} at call {call}");
            assert!(memory.verify().await.unwrap().ok, "{fault:?} at call {call}");
            if !was_struck {
                assert!(call > 50 && folder.path().join("log.archive").exists() == (file == 0));
                break;
            }
        }
    }
}
