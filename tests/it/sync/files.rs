//! Wrong keys, copied stores, and what carriers do to files.

use std::fs;

use super::*;
use crate::support::copy_folder;

/// A machine that has sent three notes, in a file each.
fn writer(target: &Target) -> Machine {
    let laptop = target.machine();
    for text in ["One.", "Two.", "Three."] {
        laptop.add(&[text]);
        laptop.sync();
    }
    laptop
}

#[test]
fn a_wrong_key_reads_and_writes_nothing() {
    let target = Target::new();
    let (laptop, other) = (writer(&target), Target::new().key);
    let before = target.files();
    for (key, cause) in [(&*other, "wrong key"), ("", "is not set"), (&target.key[..40], "mistyped or cut short")] {
        let stranger = target.machine_with(&[("ANNALS_SYNC_KEY", key)]);
        let member = laptop.command(&["sync", &laptop.target]).env("ANNALS_SYNC_KEY", key).output().unwrap();
        for stderr in [stranger.failure(1, &["sync", &stranger.target]), String::from_utf8(member.stderr).unwrap()] {
            assert!(stderr.contains(cause) && !stderr.contains(&target.key[20..40]), "{stderr}");
        }
        assert!(!stranger.store().exists());
    }
    assert_eq!(target.files(), before);
    // Several keys, as people paste them.
    let keys = format!("{other},\r\n \"{}\"\n", target.key.to_lowercase());
    assert_eq!(target.machine_with(&[("ANNALS_SYNC_KEY", &keys)]).sync()["received"], 3);
}

#[test]
fn a_bad_file_is_named_and_its_writer_mends_it() {
    type Fault = fn(&Path);
    let halve: Fault = |file| fs::write(file, &fs::read(file).unwrap()[..900]).unwrap();
    let flip: Fault = |file| {
        let mut bytes = fs::read(file).unwrap();
        bytes[1700] ^= 1;
        fs::write(file, bytes).unwrap();
    };
    let delete: Fault = |file| fs::remove_file(file).unwrap();
    for (fault, cause) in [(halve, "half copied or damaged"), (flip, "half copied or damaged"), (delete, "missing")] {
        let target = Target::new();
        let (laptop, desktop) = (writer(&target), target.machine());
        fault(&target.files()[1]);
        let stderr = desktop.failure(1, &["sync", &desktop.target]);
        assert!(stderr.contains("-00000002") && stderr.contains(cause), "{stderr}");
        assert_eq!(desktop.texts(), ["One.", "Three."]);
        assert!(desktop.text(&["status"]).contains(cause));

        let mended = laptop.sync();
        assert_eq!(mended["sent"], 1);
        assert!(mended["notes"][0]["cause"].as_str().unwrap().contains(cause));
        desktop.sync();
        assert_eq!(desktop.sight(), laptop.sight());
    }
}

#[test]
fn a_duplicate_adds_nothing_and_is_erased_from_too() {
    let target = Target::new();
    let (laptop, desktop) = (writer(&target), target.machine());
    let original = target.files()[1].display().to_string();
    fs::copy(&original, original.replace(".age", " (Ana's conflicted copy 2026-01-05).age")).unwrap();
    fs::copy(&original, target.path().join("Copy.age")).unwrap();
    let synced = desktop.sync();
    assert_eq!((&synced["received"], synced["notes"].as_array().unwrap().len()), (&json!(3), 2));

    desktop.text(&["forget", desktop.json(&["log"])["episodes"][1]["id"].as_str().unwrap(), "--yes"]);
    assert_eq!(desktop.sync()["files_rewritten"], 3);
    assert!(!target.plain_text().contains("Two."));
    fs::write(target.path().join("taxes.pdf.age"), "somebody's own").unwrap();
    assert_eq!(laptop.sync()["forgotten"]["episodes"], 1);
}

#[test]
fn a_target_that_is_unplugged_is_not_made_again() {
    let target = Target::new();
    let laptop = writer(&target);
    fs::rename(target.path(), target.scratch.path("elsewhere")).unwrap();
    assert!(laptop.failure(1, &["sync", &laptop.target]).contains("is not there"));
    assert!(!target.path().exists());
    assert!(laptop.failure(1, &["sync", "https://ana:secret@example.com/"]).contains("begins https://"));
}

#[test]
fn a_copied_store_syncs_nothing_until_it_is_joined() {
    let target = Target::new();
    let (laptop, copy) = (writer(&target), target.machine());
    copy_folder(&laptop.store(), &copy.store());
    copy.add(&["Four."]);
    for place in [&*copy.target, &format!("{}-2", copy.target)] {
        assert!(copy.failure(1, &["sync", place]).contains("sync --join"));
    }
    assert_eq!(target.files().len(), 3);
    assert_eq!(copy.sync_with(&["--join"])["sent"], 1);
    laptop.sync();
    assert_eq!(laptop.sight(), copy.sight());
}

#[test]
fn what_a_store_remembers_of_the_files_can_be_lost() {
    let target = Target::new();
    let laptop = writer(&target);
    for file in files_under(&laptop.store().join("sync")).iter().filter(|it| it.extension().unwrap() == "redb") {
        fs::write(file, "damaged").unwrap();
    }
    let synced = laptop.sync();
    assert_eq!([&synced["files_read"], &synced["sent"], &synced["received"]], [3, 0, 0]);
}
