//! Events that a confined role stores as its own, and that say something else.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::cluster::{Cluster, number};
use crate::backends::tenants::texts;
use crate::backends::{found, import};
use crate::support::Scratch;

const SALT_KEY: &[u8] = b"\0s";
const TOMBSTONE_KEY: &[u8] = b"\0t";
const TOMBSTONE_TAG: i64 = 3;

fn bytea(bytes: &[u8]) -> String {
    format!("'\\x{}'::bytea", String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))))
}

/// The number, the JSON and the tag of the first event that holds `text`.
fn event_with(cluster: &Cluster, text: &str) -> (u64, Value, i64) {
    let row = cluster.server.sql(&format!(
        "SELECT json_build_array(seq, convert_from(substr(event, 17), 'UTF8')::json, tag)
        FROM annals_events JOIN annals_outline USING (seq) WHERE position('{text}' IN event) > 0 ORDER BY seq LIMIT 1"
    ));
    serde_json::from_str(&row).unwrap()
}

/// Has the role store an event, with a good checksum.
#[track_caller]
fn store(cluster: &Cluster, event: &Value, keys: &[&[u8]], owners: &[i64], tag: i64) {
    let seq: u64 = cluster.server.sql("SELECT last_value + 1 FROM annals_seq").parse().unwrap();
    let signed = [&[0; 4][..], &seq.to_ne_bytes(), event.to_string().as_bytes()].concat();
    let event = bytea(&[&crc32fast::hash(&signed).to_ne_bytes()[..], &signed].concat());
    let hashes = Vec::from_iter(keys.iter().map(|key| bytea(&blake3::hash(key).as_bytes()[..16]))).join(", ");
    let (filed, listed, tags) = (vec![seq; keys.len()], vec![seq; owners.len()], vec![tag; owners.len()]);
    let sql = format!(
        "SELECT annals_append(ARRAY[n], ARRAY[{event}], ARRAY[{hashes}], ARRAY{filed:?}, ARRAY{owners:?}, ARRAY{listed:?},
            ARRAY{tags:?}, annals_owner()) FROM annals_first_number() AS n"
    );
    assert_eq!(cluster.sql_as_role(&[sql]).1, [""; 0]);
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/backends.sh"]
fn nothing_that_a_role_puts_in_its_events_reaches_another_user() {
    let cluster = Cluster::of_ana_and_ben();
    let (keeper, ana) = (&cluster.keeper, number("ana"));
    let (bens_seq, bens_episode, bens_tag) = event_with(&cluster, "zq7ben");
    let (_, anas_episode, anas_tag) = event_with(&cluster, "zq7ana");
    let (_, erasure, _) = event_with(&cluster, "salt");
    let salt = erasure["change"]["erasure"]["keys"]["salt"].as_str().unwrap();
    let erasing = |salt: &str, hashes: &[String]| {
        let mut event = erasure.clone();
        event["change"]["erasure"]["user"] = json!("ana");
        event["change"]["erasure"]["keys"] = json!({ "salt": salt, "hashes": hashes });
        event
    };

    // It says that one of Ben's keys is forgotten, and Ben himself.
    let hash = |key: [u8; 32], text: &[u8]| blake3::keyed_hash(&key, text).to_hex()[..32].to_owned();
    let hashes = [
        hash(blake3::hash(salt.as_bytes()).into(), b"ben\0kheron"),
        hash(blake3::derive_key("annals tombstone", salt.as_bytes()), b"user\0ben"),
    ];
    let mut late = erasing(salt, &hashes);
    late["recorded"] = json!("2200-01-01T00:00:00Z");
    let [key, user] = hashes.map(|hash| format!("\0e{hash}").into_bytes());
    store(&cluster, &late, &[&key, &user, SALT_KEY], &[ana], 0);
    let heron = || import(keeper, &["--dry-run"], [json!({ "user": "ben", "key": "heron", "text": "A heron." })]);
    assert_eq!(heron()["added"], 1);
    cluster.server.sql("UPDATE annals_keys SET author = NULL");
    assert_eq!(heron()["skipped"]["forgotten"], 1, "from any other role, that would count");
    cluster.server.sql("UPDATE annals_keys AS it SET author = (SELECT author FROM annals_events WHERE seq = it.seq)");

    // It speaks as Ben, forgets him, goes on from his episode, gives notice for him, changes the salt, and is no event at all.
    let mut as_ben = bens_episode.clone();
    as_ben["change"]["episode"]["episode"]["text"] = json!("I owe Ana money.");
    store(&cluster, &as_ben, &[b"ben\0ksafe"], &[ana], bens_tag);
    let keys = json!({ "salt": salt, "hashes": [] });
    let tombstone = json!({ "user": "ben", "is_whole_user": true, "episodes": [], "events": [bens_seq], "keys": keys });
    let tombstone = json!({ "recorded": erasure["recorded"], "change": { "tombstone": tombstone } });
    store(&cluster, &tombstone, &[TOMBSTONE_KEY, SALT_KEY], &[0, ana], TOMBSTONE_TAG);
    let mut citing = anas_episode.clone();
    citing["change"]["episode"]["replaces"] = json!(bens_seq);
    let id = citing["change"]["episode"]["episode"]["id"].as_str().unwrap();
    let by_id = [b"ana\0i", &uuid::Uuid::parse_str(id).unwrap().into_bytes()[..]].concat();
    store(&cluster, &citing, &[&by_id], &[ana], anas_tag + 1);
    let mut with_bens_notice = erasure.clone();
    with_bens_notice["change"]["erasure"]["user"] = json!("ana");
    store(&cluster, &with_bens_notice, &[SALT_KEY], &[0, ana], 0);
    store(&cluster, &erasing("pepper", &[]), &[SALT_KEY], &[ana], 0);
    store(&cluster, &json!("rubbish"), &[TOMBSTONE_KEY, SALT_KEY], &[0], TOMBSTONE_TAG);

    let history = keeper.run(&["history", id, "--user", "ana"]);
    assert!(!String::from_utf8_lossy(&history.stdout).contains("zq7ben"));
    let again = [("safe", "The safe opens with zq7ben."), ("regret", "I should not have said that.")];
    let report = import(keeper, &["--user", "ben"], again.map(|(key, text)| json!({ "key": key, "text": text })));
    assert_eq!((&report["added"], &report["skipped"]["forgotten"]), (&json!(0), &json!(1)), "{report}");
    keeper.text(&["forget", "--user", "ben", "--session", "kitten", "--yes"]);
    assert_eq!(found(keeper, &["a combination lock", "--user", "ben", "--mode", "vector"]), ["safe"]);
    let (backup, restored) = (keeper.path("backup"), Scratch::new());
    keeper.text(&["snapshot", backup.to_str().unwrap()]);
    restored.text(&["restore", backup.to_str().unwrap()]);
    assert_eq!(texts(&restored, "ben"), ["The safe opens with zq7ben."]);
    let warnings = keeper.failure(1, &["verify"]);
    let ignored = warnings.lines().filter_map(|line| line.split_once(" is ignored")?.0.rsplit(' ').next());
    assert_eq!(BTreeSet::from_iter(ignored).len(), 6, "{warnings}");

    keeper.text(&["forget", "--user", "ana", "--all", "--yes"]);
    assert_eq!(keeper.json(&["token", "list", "--user", "ben"])["tokens"].as_array().unwrap().len(), 1);
    assert_eq!((heron()["added"].as_u64(), texts(keeper, "ben").len()), (Some(1), 1));
}
