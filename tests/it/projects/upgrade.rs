//! A store whose wings are named after folders, as the first release named them.

use std::fs;

use super::*;
use crate::support::copy_folder;

/// The first release's own store, to which [`as_before`] adds.
fn old_store() -> Scratch {
    let scratch = Scratch::new();
    copy_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/format-1/store"), &scratch.store());
    scratch
}

/// Stores a session under its folder's name. An import that is given a wing notes no project.
fn as_before<'a>(scratch: &Scratch, session: &'a Session) -> &'a Session {
    import(scratch, &session.transcript, &["--wing", session.cwd.file_name().unwrap().to_str().unwrap()]);
    session
}

/// Without what the fixture holds.
fn added(scratch: &Scratch) -> Vec<String> {
    filed(scratch).into_iter().filter(|line| line.is_ascii() && !line.starts_with("-: ")).collect()
}

#[test]
fn old_wings_are_kept_joined_and_parted_by_their_repositories() {
    let scratch = old_store();
    repository(&scratch, "acme/api", Some("git@example.com:acme/backend"));
    repository(&scratch, "globex/api", Some("git@example.com:globex/api"));
    git(&scratch, "acme/api", "worktree add ../../trees/1");
    as_before(&scratch, &work(&scratch, "before the move", "former/api"));
    as_before(&scratch, work(&scratch, "main", "acme/api").says("more").says("most"));
    let other = work(&scratch, "other client", "globex/api");
    let note = json!({"text": "its note", "wing": "api", "metadata": {"source": "mcp"}, "time": Time::now()});
    import(&scratch, scratch.file("note.jsonl", note.to_string()), &[]);
    as_before(&scratch, other.runs("ls", "src"));
    as_before(&scratch, &work(&scratch, "worktree", "trees/1"));
    scratch.file("acme/api/docs/a.md", "passage");
    import(&scratch, "acme/api/docs", &["--wing", "docs"]);
    for (id, folder) in [("deleted", "acme/api/docs"), ("removed", "acme/api/.worktrees/ana/fix_2")] {
        fs::remove_file(&as_before(&scratch, &work(&scratch, id, folder)).transcript).unwrap();
    }
    import(&scratch, &work(&scratch, "chosen", "trees/1").transcript, &["--wing", "spikes"]);
    scratch.text(&["add", "by hand", "--wing", "docs"]);

    // Any first use does it, whichever repository that is in.
    work(&scratch, "new", "globex/api").stops(&scratch);
    let api = ["before the move", "deleted", "main", "more", "most", "passage", "removed", "worktree"];
    let rest =
        ["docs: by hand", "globex-api: its note", "globex-api: new", "globex-api: other client", "spikes: chosen"];
    let expected = [&api.map(|text| format!("api: {text}"))[..], &rest.map(String::from)].concat();
    assert_eq!(added(&scratch), expected);
    assert_eq!(wing_of(&scratch, "trees/1"), "api");
    import(&scratch, "claude", &[]);
    assert_eq!(added(&scratch), expected);
    scratch.text(&["verify"]);
}

#[test]
fn folders_that_are_gone_stay_together_until_their_transcripts_tell_them_apart() {
    let scratch = old_store();
    as_before(&scratch, work(&scratch, "acme", "/gone/a/api").runs("git fetch", "From example.com:acme/api"));
    as_before(&scratch, work(&scratch, "globex", "/gone/b/api").runs("git fetch", "From example.com:globex/api"));
    as_before(&scratch, &work(&scratch, "unknown", "/gone/c/api"));
    let recorded = codex(&scratch, "initech", Path::new("/gone/d/web"), "git@example.com:initech/site");
    import(&scratch, recorded, &["--wing", "web"]);
    import(&scratch, "claude", &[]);
    assert_eq!(added(&scratch), ["api: acme", "api: unknown", "globex-api: globex", "web: initech"]);
}

#[test]
fn retention_keeps_all_that_it_kept_before() {
    let scratch = Scratch::new();
    repository(&scratch, "shop", None);
    let old = |id: &str, folder: &str| {
        fs::create_dir_all(scratch.path(folder)).unwrap();
        let session = Session::new(&scratch, id, folder);
        session.write("user", id.into(), "2020-01-01".parse().unwrap());
        session
    };
    for (id, folder) in [("expires", "shop"), ("by a rule", "shop/legal"), ("by default", "shop/src")] {
        as_before(&scratch, &old(id, folder));
    }
    let rules =
        "[[retention.rules]]\nwing = \"shop\"\ndays = 30\n[[retention.rules]]\nwing = \"legal\"\ndays = 36500\n";
    scratch.file("store/annals.toml", rules);
    old("later, by the rule", "shop/legal");
    old("later, expires", "shop/src");
    import(&scratch, "claude", &[]);
    scratch.text(&["forget", "--expired", "--yes"]);
    assert_eq!(filed(&scratch), ["shop: by a rule", "shop: by default", "shop: later, by the rule"]);

    scratch.text(&["relabel", "--in-wing", "shop", "--unset", "former_wings"]);
    assert_eq!(scratch.json(&["forget", "--expired", "--yes"])["episodes"], 3);
}

#[test]
fn gemini_s_sessions_are_carried_over_too() {
    let scratch = old_store();
    repository(&scratch, "shop", None);
    scratch.file("gemini/shop/.project_root", scratch.path("shop/web").to_str().unwrap());
    let message = json!({"id": "m", "type": "user", "content": "hello", "timestamp": Time::now()});
    let session = json!({"sessionId": "s", "projectHash": "1f", "messages": [message]});
    import(&scratch, scratch.file("gemini/shop/chats/session-1.json", session.to_string()), &["--wing", "web"]);
    assert_eq!(wing_of(&scratch, "shop"), "shop");
    assert_eq!(added(&scratch), ["shop: hello"]);
}
