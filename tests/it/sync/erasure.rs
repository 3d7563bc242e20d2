//! What is forgotten leaves every machine, and what merely expires does not.

use super::*;
use crate::support::copy_folder;

#[test]
fn a_machine_that_was_away_or_put_back_brings_nothing_back() {
    let target = Target::new();
    let [laptop, away, restored] = [(); 3].map(|()| target.machine());
    laptop.text(&["import", "--no-wait", &transcript(&laptop, 2)]);
    exchange(&[&laptop, &restored]);
    copy_folder(&restored.store(), &restored.path("backup"));
    // It has more of the session, and has never synced.
    away.text(&["import", "--no-wait", &transcript(&away, 3)]);

    let output = laptop.run(&["forget", "--session=kiln", "--yes"]);
    assert!(String::from_utf8(output.stderr).unwrap().contains("the next `annals sync` carries this"));
    assert_eq!(laptop.json(&["status"])["sync"][0]["has_unsent_erasure"], true);
    assert_eq!(laptop.sync()["files_rewritten"], 1);
    assert!(!target.plain_text().contains("quokka"));
    assert_eq!(restored.sync()["forgotten"]["episodes"], 2);
    std::fs::remove_dir_all(restored.store()).unwrap();
    copy_folder(&restored.path("backup"), &restored.store());

    exchange(&[&away, &restored, &laptop]);
    for machine in [&laptop, &away, &restored] {
        assert_eq!(machine.json(&["import", "--no-wait", &transcript(machine, 4)])["added"], 0);
        assert!(machine.texts().is_empty() && !holds(&machine.store(), "quokka"));
    }
    assert!(!target.plain_text().contains("York"));

    away.text(&["import", "--no-wait", "--force", &transcript(&away, 2)]);
    restored.add(&["A later note.", "--session=kiln"]);
    exchange(&[&away, &restored, &laptop]);
    assert_eq!(laptop.texts().len(), 3);
    assert_eq!(laptop.sight(), away.sight());
}

#[test]
fn a_machine_that_never_had_it_does_not_import_it() {
    let target = Target::new();
    let [laptop, desktop] = [(); 2].map(|()| target.machine());
    laptop.text(&["import", "--no-wait", &transcript(&laptop, 2)]);
    laptop.text(&["forget", "--session=kiln", "--yes"]);
    exchange(&[&laptop, &desktop]);
    assert_eq!(desktop.json(&["import", "--no-wait", &transcript(&desktop, 3)])["skipped"]["forgotten"], 3);
}

#[test]
fn a_fact_goes_everywhere_with_its_corrections_and_a_user_with_their_name() {
    let target = Target::new();
    let [laptop, desktop] = [(); 2].map(|()| target.machine());
    let id = laptop.json(&["fact", "add", "I", "passport", "X1234567"])["id"].as_str().unwrap().to_owned();
    laptop.add(&["Note.", "--user=zebedee"]);
    laptop.text(&["alias", "add", "NYC", "New York", "--user=zebedee"]);
    exchange(&[&laptop, &desktop]);
    desktop.text(&["fact", "confirm", &id]);
    desktop.text(&["fact", "end", &id]);
    laptop.text(&["forget", "--fact", &id, "--yes"]);
    laptop.text(&["forget", "--all", "--user=zebedee", "--yes"]);
    exchange(&[&desktop, &laptop]);
    desktop.sync();
    laptop.sync();
    for word in ["X1234567", "zebedee"] {
        assert!(!holds(&laptop.store(), word) && !holds(&desktop.store(), word), "{word}");
        assert!(!target.plain_text().contains(word), "{word}");
    }
}

#[test]
fn retention_is_one_machines_unless_it_is_shared() {
    let target = Target::new();
    let [laptop, desktop] = [(); 2].map(|()| target.machine_with(&[]));
    let expire = ["forget", "--expired", "--yes", "--setting=retention.days=30", "--setting=retention.keep_facts=true"];
    laptop.add(&["The first quokka came.", "--time=2020-01-01"]);
    exchange(&[&laptop, &desktop]);
    laptop.text(&expire);
    exchange(&[&laptop, &desktop]);
    laptop.sync_with(&["--recheck"]);
    assert_eq!((laptop.texts().len(), desktop.texts().len()), (0, 1));

    laptop.sync_with(&["--share-retention"]);
    laptop.add(&["I live in Leeds. A wombat came by.", "--time=2020-01-01"]);
    exchange(&[&laptop, &desktop]);
    laptop.text(&expire);
    exchange(&[&laptop, &desktop]);
    assert_eq!(desktop.texts(), ["The first quokka came."]);
    assert!(!holds(&desktop.store(), "wombat") && !target.plain_text().contains("wombat"));
    assert_eq!(desktop.facts(), ["user lives in Leeds"]);
    assert_eq!(laptop.sight()[1], desktop.sight()[1]);
}

#[test]
fn pseudonyms_follow_shared_retention_and_what_is_forgotten_elsewhere_takes_them() {
    let target = Target::new();
    let [laptop, desktop] = [(); 2].map(|()| target.machine_with(&[]));
    let expire =
        ["forget", "--expired", "--yes", "--setting=retention.days=30", "--setting=retention.pseudonymise=true"];
    laptop.add(&["I live in Leeds. I'm allergic to peanuts.", "--speaker=Wilhelmina", "--time=2020-01-01"]);
    laptop.text(&["consolidate"]);
    exchange(&[&laptop, &desktop]);
    laptop.text(&expire);
    exchange(&[&laptop, &desktop]);
    assert_eq!(desktop.facts(), ["Wilhelmina lives in Leeds", "Wilhelmina is allergic to peanuts"]);
    desktop.text(&["forget", "--fact", desktop.json(&["facts"])["facts"][1]["id"].as_str().unwrap(), "--yes"]);
    exchange(&[&desktop, &laptop]);
    let of = |name| laptop.text(&["pseudonyms", "of", name]).trim().to_owned();
    assert_eq!(laptop.facts(), [format!("{} lives in Leeds", of("Wilhelmina"))]);

    laptop.sync_with(&["--share-retention"]);
    laptop.add(&["I live in York.", "--speaker=Bartholomew", "--time=2020-02-01"]);
    exchange(&[&laptop, &desktop]);
    laptop.text(&expire);
    exchange(&[&laptop, &desktop]);
    assert_eq!(desktop.facts()[1..], [format!("{} lives in York", of("Bartholomew"))]);
    assert!(!holds(&desktop.store(), "Bartholomew") && !target.plain_text().contains("Bartholomew"));
}
