//! Days are the user's, and what was recorded in one zone stays the same in another.

use std::path::Path;

use annals::{ContextQuery, ExtractError, Extractor, FactQuery, Message, NewEpisode, Proposal};
use serde_json::{Value, json};

use crate::support::{Scratch, column, copy_folder, succeeded, without_models};

const LOS_ANGELES: &str = "America/Los_Angeles";
const TOKYO: &str = "Asia/Tokyo";
/// 19:00 on 2 March in Los Angeles, and noon on 3 March in Tokyo.
const EVENING: &str = "2026-03-03T03:00:00Z";

fn scratch() -> Scratch {
    Scratch::with_variables(vec![("ANNALS_OFFLINE", "1".into()), ("ANNALS_EMBEDDING_MODEL", "no/model".into())])
}

/// What a command prints on a machine in `zone`.
#[track_caller]
fn text(annals: &Scratch, zone: &str, args: &[&str]) -> String {
    succeeded(annals.command(args).env("TZ", zone).output().unwrap())
}

#[track_caller]
fn json(annals: &Scratch, zone: &str, args: &[&str]) -> Value {
    serde_json::from_str(&text(annals, zone, &[&["--json"], args].concat())).unwrap()
}

fn recorded_times(annals: &Scratch) -> Vec<String> {
    let time = |line: &str| serde_json::from_str::<Value>(line).unwrap()["time"].as_str().unwrap().to_owned();
    annals.text(&["export"]).lines().map(time).collect()
}

struct Moves;

#[async_trait::async_trait]
impl Extractor for Moves {
    fn name(&self) -> String {
        "moves-1".into()
    }

    async fn extract(&self, message: &Message) -> Result<Vec<Proposal>, ExtractError> {
        Ok(message.clauses().map(|clause| Proposal::new("I", "lives_in", "Porto", clause)).collect())
    }
}

#[tokio::test]
async fn yesterday_is_the_speakers_wherever_it_is_read() {
    let annals = scratch();
    let open = |zone: &str| without_models().set("time_zone", zone).extractor(Moves).open(annals.store());
    let said = NewEpisode::new("I moved to Porto yesterday.").time(EVENING.parse().unwrap());
    open(LOS_ANGELES).await.unwrap().user("default").unwrap().add(said).await.unwrap();

    let memory = open(TOKYO).await.unwrap();
    memory.consolidate().await.unwrap();
    let facts = memory.user("default").unwrap().facts(FactQuery::default()).await.unwrap();
    assert_eq!(facts[0].valid_from.to_string(), "2026-03-01T19:00:00-08:00");

    std::fs::remove_dir_all(annals.store().join("projections")).ok();
    assert_eq!(json(&annals, "UTC", &["facts"])["facts"][0]["valid_from"], "2026-03-01T19:00:00-08:00");
}

#[test]
fn the_setting_overrules_the_system_and_a_wrong_one_is_refused() {
    let annals = scratch();
    text(&annals, LOS_ANGELES, &["add", "By the system.", "--time", EVENING]);
    text(&annals, LOS_ANGELES, &["add", "By the setting.", "--time", EVENING, "--setting", "time_zone=Asia/Tokyo"]);
    text(&annals, LOS_ANGELES, &["add", "By the clock, in summer.", "--time", "2026-07-01 09:00"]);
    text(&annals, LOS_ANGELES, &["add", "By its own offset.", "--time", "2026-07-01T09:00+02:00"]);
    assert_eq!(
        recorded_times(&annals),
        [
            "2026-03-02T19:00:00-08:00",
            "2026-03-03T12:00:00+09:00",
            "2026-07-01T09:00:00-07:00",
            "2026-07-01T09:00:00+02:00"
        ]
    );
    let refused = annals.command(&["log"]).env("ANNALS_TIME_ZONE", "Lisboa").output().unwrap();
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("Europe/Lisbon"));
}

#[test]
fn a_time_is_shown_in_the_users_zone_or_marked() {
    let annals = scratch();
    for time in [EVENING, "2026-03-03T12:00+09:00", "2026-03-04"] {
        annals.text(&["add", time, "--time", time]);
    }
    let log = text(&annals, LOS_ANGELES, &["log"]);
    let times: Vec<_> = log.lines().filter_map(|line| Some(line.split_once("  user")?.0)).collect();
    assert_eq!(times, ["2026-03-02 19:00", "2026-03-03 12:00 +09:00", "2026-03-04 00:00 UTC"]);
}

#[tokio::test]
async fn a_context_gives_the_users_date_for_what_was_recorded_in_utc() {
    let annals = scratch();
    annals.text(&["add", "The kiln is hot.", "--time", EVENING]);
    let memory = without_models().set("time_zone", LOS_ANGELES).open(annals.store()).await.unwrap();
    let context = memory.user("default").unwrap().context(ContextQuery::brief()).await.unwrap();
    assert!(context.text.contains(" 2026-03-02 user"), "{}", context.text);
}

#[test]
fn a_day_in_a_filter_is_the_users() {
    let annals = scratch();
    let run = |args: &[&str]| json(&annals, LOS_ANGELES, args);
    run(&["add", "kiln eve", "--time", "2026-03-02T07:59:00Z"]);
    run(&["add", "kiln evening", "--time", EVENING]);
    run(&["add", "kiln morrow", "--time", "2026-03-03T08:00:00Z"]);
    let found = run(&["search", "kiln", "--mode", "keyword", "--since", "2026-03-02", "--until", "2026-03-02"]);
    assert_eq!(column(&found["hits"], "text"), ["kiln evening"]);

    assert_eq!(run(&["forget", "--before", "2026-03-02", "--dry-run"])["episodes"], 1);
    run(&["forget", "--before", "2026-03-03", "--yes"]);
    assert_eq!(recorded_times(&annals), ["2026-03-03T00:00:00-08:00"]);

    let porto = run(&["fact", "add", "I", "lives_in", "Porto", "--time", EVENING]);
    assert_eq!(column(&run(&["facts", "--as-of", "2026-03-02"])["facts"], "object"), ["Porto"]);
    assert_eq!(run(&["facts", "--as-of", "2026-03-01"])["facts"], json!([]));
    let ended = run(&["fact", "end", porto["id"].as_str().unwrap(), "--time", "2026-03-03"]);
    assert_eq!(ended["valid_to"], "2026-03-03T00:00:00-08:00");
}

#[test]
fn an_import_in_another_zone_doubles_changes_and_brings_back_nothing() {
    let times = [EVENING, "2026-03-04", "2026-03-05 09:00"];
    let shapes: [fn(usize, &str) -> Value; 4] = [
        |n, time| json!({"text": format!("Firing {n}."), "time": time}),
        |n, time| json!({"text": format!("Firing {n}."), "time": time, "id": n}),
        |n, time| json!({"text": format!("Firing {n}."), "time": time, "key": format!("k{n}")}),
        |n, time| json!({"content": format!("Firing {n}."), "time": time, "role": "user", "session_id": "s"}),
    ];
    for shape in shapes {
        let annals = scratch();
        let rows = Vec::from_iter(times.iter().enumerate().map(|(n, time)| format!("{}\n", shape(n, time)))).concat();
        let import = |zone, name| {
            std::fs::remove_dir_all(annals.store().join("imports")).ok();
            let report = json(&annals, zone, &["import", &annals.file(name, &rows), "--no-wait"]);
            ["added", "updated"].map(|count| report[count].as_u64().unwrap())
        };
        assert_eq!(import(LOS_ANGELES, "a.jsonl"), [3, 0], "{rows}");
        for (zone, name) in [(TOKYO, "a.jsonl"), ("UTC", "a.jsonl"), (TOKYO, "copy.jsonl")] {
            assert_eq!(import(zone, name), [0, 0], "{zone} {name} {rows}");
        }
        assert_eq!(
            recorded_times(&annals),
            ["2026-03-02T19:00:00-08:00", "2026-03-04T00:00:00-08:00", "2026-03-05T01:00:00-08:00"]
        );

        annals.text(&["forget", "--before", "2027-01-01", "--yes"]);
        assert_eq!(import(TOKYO, "a.jsonl"), [0, 0], "{rows}");
    }
}

#[test]
fn a_forgotten_row_with_a_plain_date_stays_forgotten_under_another_id() {
    let annals = scratch();
    let row = |id: u32| json!({"id": id, "text": "The code is 4711.", "time": "2026-03-04"}).to_string();
    text(&annals, LOS_ANGELES, &["import", &annals.file("a.jsonl", row(1)), "--no-wait"]);
    annals.text(&["forget", "--before", "2027-01-01", "--yes"]);
    let report = json(&annals, TOKYO, &["import", &annals.file("b.jsonl", row(2)), "--no-wait"]);
    assert_eq!([&report["added"], &report["skipped"]["forgotten"]], [0, 1]);
}

#[test]
fn a_store_of_format_1_and_its_export_keep_their_times() {
    let (old, new) = (scratch(), scratch());
    copy_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/format-1/store"), &old.store());
    for args in [&["export"][..], &["facts", "--history"]] {
        assert_eq!(text(&old, LOS_ANGELES, args), old.text(args));
    }
    old.text(&["add", "The kiln is hot.", "--time", EVENING]);
    text(&new, LOS_ANGELES, &["import", &new.file("export.jsonl", old.text(&["export"])), "--no-wait"]);
    assert_eq!(recorded_times(&new), recorded_times(&old));
}

#[test]
fn a_palaces_dates_are_the_users_and_stay_so_in_another_zone() {
    let annals = scratch();
    let palace = annals.path("palace");
    std::fs::create_dir(&palace).unwrap();
    for name in ["chroma", "knowledge_graph"] {
        let script = format!("{}/fixtures/import/palace/{name}.sql", env!("CARGO_MANIFEST_DIR"));
        let database = rusqlite::Connection::open(palace.join(format!("{name}.sqlite3"))).unwrap();
        database.execute_batch(&std::fs::read_to_string(script).unwrap()).unwrap();
    }
    let import = |zone| {
        std::fs::remove_dir_all(annals.store().join("imports")).ok();
        let report = json(&annals, zone, &["import", palace.to_str().unwrap(), "--no-wait"]);
        (report, annals.json(&["facts", "--history"])["facts"].take())
    };
    let ((_, first), (report, second)) = (import(LOS_ANGELES), import(TOKYO));
    assert!(column(&first, "valid_from")[0].contains("T00:00:00-0"), "{first}");
    assert_eq!([&report["added"], &report["facts"]], [0, 0]);
    assert_eq!(first, second);
}
