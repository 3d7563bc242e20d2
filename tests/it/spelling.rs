//! "Did you mean", for wings, settings and variables.

use crate::support::{Scratch, succeeded};

/// The stderr of a command that must succeed.
#[track_caller]
fn warnings(scratch: &Scratch, variables: &[(&str, &str)], args: &[&str]) -> String {
    let output = scratch.command(args).envs(variables.iter().copied()).output().unwrap();
    let stderr = String::from_utf8(output.stderr.clone()).unwrap();
    succeeded(output);
    stderr
}

#[test]
fn every_command_that_keeps_to_a_wing_points_out_an_unknown_one() {
    let scratch = Scratch::new();
    scratch.text(&["add", "We chose Postgres.", "--wing", "billing"]);
    scratch.text(&["add", "Mine alone.", "--wing", "garden", "--user", "ben"]);
    scratch.text(&["fact", "add", "shop", "uses", "Axum", "--wing", "shop"]);
    let commands: [&[&str]; 8] = [
        &["search", "Postgres", "--mode", "keyword", "--wing"],
        &["context", "--wing"],
        &["log", "--wing"],
        &["facts", "--wing"],
        &["graph", "--wing"],
        &["relabel", "--room", "plans", "--in-wing"],
        &["forget", "--dry-run", "--wing"],
        &["forget", "--yes", "--wing"],
    ];
    for command in commands {
        let said = |wing| warnings(&scratch, &[], &[command, &[wing, "--json"]].concat());
        let expected = "note: the user default has no wing \"biling\"; did you mean \"billing\"?\n";
        assert_eq!(said("biling"), expected, "{command:?}");
        assert!(said("shpo").contains("did you mean \"shop\"?"), "a wing may hold only facts: {command:?}");
        assert!(said("gardn").ends_with("`annals wings` lists them\n"), "another user's stay unseen: {command:?}");
        assert!(!(said("billing") + &said("shop")).contains("no wing"), "{command:?}");
    }
}

#[test]
fn forgetting_points_out_an_unknown_session_or_import() {
    let scratch = Scratch::new();
    scratch.text(&["add", "We chose Postgres.", "--session", "s"]);
    for how in ["--dry-run", "--yes"] {
        let said = |flag, name| warnings(&scratch, &[], &["forget", how, "--json", flag, name]);
        assert!(said("--session", "t").contains("has no session \"t\""));
        assert!(said("--import", "chats").contains("nothing that was imported from chats"));
        assert_eq!(said("--session", "s"), "");
    }
}

#[test]
fn forgetting_a_wing_points_out_the_facts_that_outlived_their_episodes() {
    let scratch = Scratch::new();
    scratch.file("store/annals.toml", "[retention]\ndays = 30\nkeep_facts = true");
    scratch.text(&["add", "I live in Lisbon.", "--time", "2020-01-01", "--wing", "home"]);
    scratch.text(&["consolidate"]);
    let said = || warnings(&scratch, &[], &["forget", "--wing", "home", "--dry-run", "--json"]);
    assert_eq!(said(), "");
    scratch.text(&["forget", "--expired", "--yes"]);
    assert!(said().contains("1 fact kept from expired episodes") && said().contains("forget --fact"));
}

#[test]
fn an_unknown_setting_is_answered_with_the_nearest() {
    let scratch = Scratch::new();
    for (setting, meant) in [
        ("redakt=false", "redact"),
        ("Offline=true", "offline"),
        ("snapshot.keep=3", "snapshots"),
        ("snapshots.kepe=3", "keep"),
        ("threads=2", "consolidation.threads"),
        ("retention_days=30", "retention.days"),
        ("retention.offline=true", "offline"),
        ("consolidation.extractor='olama'", "ollama"),
    ] {
        let hint = format!("hint: did you mean `{meant}`?\n");
        let by_flag = scratch.failure(1, &["status", "--setting", setting]);
        assert!(by_flag.ends_with(&hint), "{by_flag}");

        let in_file = Scratch::new();
        in_file.file("store/annals.toml", setting);
        let in_file = in_file.failure(1, &["status"]);
        assert!(in_file.contains("line 1") && in_file.ends_with(&hint), "{in_file}");
    }
    assert!(!scratch.failure(1, &["status", "--setting", "colour=red"]).contains("did you mean"));
}

#[test]
fn a_variable_that_is_nearly_ours_is_pointed_out() {
    let scratch = Scratch::new();
    for (variable, meant) in [
        ("ANNALS_OFLINE", "ANNALS_OFFLINE"),
        ("ANNALS_SNAPSHOT_KEEP", "ANNALS_SNAPSHOTS_KEEP"),
        ("ANNALS_REDACTED", "ANNALS_REDACT"),
        ("ANNALS_LLM_APIKEY", "ANNALS_LLM_API_KEY"),
    ] {
        let expected = format!("warning: the variable {variable} is ignored; did you mean {meant}?\n");
        assert_eq!(warnings(&scratch, &[(variable, "a secret")], &["status"]), expected);
    }
    let fine = [("ANNALS_OFFLINE", ""), ("ANNALS_USER", "ana"), ("ANNALS_LLM_API_KEY", "x"), ("ANNALS_URL", "x")];
    assert_eq!(warnings(&scratch, &fine, &["status"]), "");

    let in_a_table = scratch.command(&["status"]).env("ANNALS_SNAPSHOTS_KEPE", "3").output().unwrap();
    assert!(!in_a_table.status.success() && in_a_table.stderr.ends_with(b"did you mean `keep`?\n"));
}

#[test]
fn verify_and_forget_say_when_there_is_no_store() {
    let annals = Scratch::new();
    for command in [&["verify"][..], &["forget", "--all", "--yes"]] {
        assert!(String::from_utf8_lossy(&annals.run(command).stderr).contains("there is no store at"));
    }
}
