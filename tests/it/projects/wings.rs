//! Which folders are one project.

use std::fs;

use super::*;
use crate::support::column;

#[test]
fn worktrees_clones_and_subfolders_are_one_project_and_namesakes_are_two() {
    let scratch = Scratch::new();
    repository(&scratch, "acme/api", Some("https://ana:tok3n-canary@example.com/Acme/api.git"));
    repository(&scratch, "elsewhere/checkout", Some("git@example.com:acme/api"));
    repository(&scratch, "other/api", Some("git@example.com:globex/api.git"));
    repository(&scratch, "scratch/api", None);
    git(&scratch, "acme/api", "worktree add ../../trees/1");
    git(&scratch, "acme/api", "worktree add .worktrees/2");
    git(&scratch, "other/api", "worktree add ../../trees/3");
    git(&scratch, "", "clone scratch/api copy");
    git(&scratch, "acme/api", &format!("submodule add {} vendor/lib", scratch.path("scratch/api").display()));
    fs::create_dir_all(scratch.path("acme/api/src/deep")).unwrap();

    for (folder, wing) in [
        ("trees/1", "api"),
        ("acme/api", "api"),
        ("acme/api/.worktrees/2", "api"),
        ("acme/api/src/deep", "api"),
        ("elsewhere/checkout", "api"),
        ("trees/3", "globex-api"),
        ("other/api", "globex-api"),
        ("scratch/api", "scratch-api"),
        ("copy", "scratch-api"),
        ("acme/api/vendor/lib", "scratch-api"),
    ] {
        import(&scratch, &work(&scratch, &folder.replace('/', "_"), folder).transcript, &[]);
        assert!(filed(&scratch).contains(&format!("{wing}: {}", folder.replace('/', "_"))), "{:?}", filed(&scratch));
        assert_eq!(wing_of(&scratch, folder), wing);
    }
    assert_eq!(capture(&scratch, "status", "trees/1", &[])["branch"], "1");
    assert_nowhere(&scratch, "tok3n-canary");

    let restored = Scratch::new();
    let snapshot = scratch.path("snapshot");
    scratch.text(&["snapshot", snapshot.to_str().unwrap()]);
    restored.text(&["restore", snapshot.to_str().unwrap()]);
    assert_eq!(wing_of(&restored, scratch.path("other/api").to_str().unwrap()), "globex-api");
}

#[test]
fn a_repository_keeps_its_wing_through_moves_and_new_remotes() {
    let scratch = Scratch::new();
    repository(&scratch, "a/draft", None);
    assert_eq!(wing_of(&scratch, "a/draft"), "draft");
    fs::rename(scratch.path("a/draft"), scratch.path("a/moved")).unwrap();
    repository(&scratch, "a/draft", None);
    assert_eq!([wing_of(&scratch, "a/moved"), wing_of(&scratch, "a/draft")], ["draft", "a-draft"]);

    git(&scratch, "a/moved", "remote add origin git@example.com:ana/shop");
    assert_eq!(wing_of(&scratch, "a/moved"), "draft");
    git(&scratch, "a/moved", "remote set-url origin git@example.com:acme/store");
    assert_eq!(wing_of(&scratch, "a/moved"), "draft");
    repository(&scratch, "b/store", Some("https://example.com/acme/store"));
    assert_eq!(wing_of(&scratch, "b/store"), "draft");

    // A second use of a template, and another's fork, go their own ways.
    repository(&scratch, "c/blog", Some("git@example.com:ana/shop"));
    assert_eq!(wing_of(&scratch, "c/blog"), "draft");
    git(&scratch, "c/blog", "remote set-url origin git@example.com:ana/blog");
    repository(&scratch, "d/store", Some("git@example.com:ben/store"));
    git(&scratch, "d/store", "remote add upstream git@example.com:acme/store");
    assert_eq!([wing_of(&scratch, "c/blog"), wing_of(&scratch, "d/store")], ["blog", "store"]);
}

#[test]
fn a_repository_that_turns_out_to_be_another_s_clone_takes_its_memories_along() {
    let scratch = Scratch::new();
    repository(&scratch, "shop", Some("git@example.com:acme/shop"));
    repository(&scratch, "spike", None);
    work(&scratch, "one", "shop").stops(&scratch);
    work(&scratch, "two", "spike").stops(&scratch);
    git(&scratch, "spike", "remote add origin https://example.com/acme/shop.git");
    work(&scratch, "three", "spike").stops(&scratch);
    assert_eq!(filed(&scratch), ["shop: one", "shop: three", "shop: two"]);
}

#[test]
fn a_folder_that_is_gone_is_known_by_what_its_transcript_records() {
    let scratch = Scratch::new();
    let push = "To example.com:acme/api.git\n   1a2b3c4..5d6e7f8  main -> main";
    work(&scratch, "first", "/gone/a/api").runs("git push", push);
    work(&scratch, "worktree", "/gone/a/api/.worktrees/ana/fix");
    work(&scratch, "namesake", "/gone/b/api").runs("cd ../../a/api && git push", push);
    work(&scratch, "1-before", "/gone/c/checkout");
    work(&scratch, "2-pushed", "/gone/c/checkout").runs("git push -u origin main", push);
    work(&scratch, "home-1", "/home/nobody/.worktrees/one");
    work(&scratch, "home-2", "/home/nobody/.worktrees/two");
    import(&scratch, "claude", &[]);
    codex(&scratch, "recorded", Path::new("/gone/codex/7f3a/x"), "https://bot:tok3n-canary@example.com/acme/api");
    import(&scratch, "codex", &[]);
    let api = ["1-before", "2-pushed", "first", "recorded", "worktree"].map(|text| format!("api: {text}"));
    assert_eq!(
        filed(&scratch),
        [&api[..], &["b-api: namesake", "one: home-1", "two: home-2"].map(String::from)].concat()
    );
    assert_nowhere(&scratch, "tok3n-canary");
    assert_eq!(import(&scratch, "claude", &["--force"])["updated"], 0);
}

#[test]
fn a_worktree_that_was_seen_is_known_after_it_is_removed() {
    let scratch = Scratch::new();
    repository(&scratch, "shop", None);
    git(&scratch, "shop", "worktree add ../trees/1");
    assert_eq!(wing_of(&scratch, "trees/1"), "shop");
    git(&scratch, "shop", "worktree remove ../trees/1");
    work(&scratch, "late", "trees/1/src").stops(&scratch);
    assert_eq!(filed(&scratch), ["shop: late"]);
}

#[test]
fn a_home_folder_that_is_a_repository_makes_no_project_of_what_is_under_it() {
    let outer = Scratch::new();
    repository(&outer, "ana", Some("git@example.com:ana/dotfiles"));
    let scratch = Scratch::with_variables(vec![("HOME", outer.path("ana").to_str().unwrap().to_owned())]);
    for name in ["taxes", "novel"] {
        outer.file(&format!("ana/{name}/notes.md"), "");
        assert_eq!(wing_of(&scratch, outer.path("ana").join(name).to_str().unwrap()), name);
    }
}

#[test]
fn a_broken_repository_is_a_plain_folder() {
    let scratch = Scratch::new();
    scratch.file("orphan/.git", "gitdir: /gone/.git/worktrees/1\n");
    repository(&scratch, "garbled", None);
    scratch.file("garbled/.git/config", b"[remote \"origin\n\xff\0");
    assert_eq!([wing_of(&scratch, "orphan"), wing_of(&scratch, "garbled")], ["orphan", "garbled"]);
}

#[test]
fn documents_and_claude_s_notes_go_to_their_repository_s_wing() {
    let scratch = Scratch::new();
    repository(&scratch, "first/api", None);
    repository(&scratch, "code/api", Some("git@example.com:globex/api"));
    assert_eq!(wing_of(&scratch, "first/api"), "api");
    scratch.file("code/api/docs/a.md", "In the repository.");
    scratch.file("code/b.md", "Beside it.");
    let session = work(&scratch, "turn", "code/api/docs");
    scratch.file(session.transcript.with_file_name("memory/MEMORY.md").to_str().unwrap(), "A note.");
    for folder in ["code", "claude"] {
        import(&scratch, folder, &[]);
    }
    let expected = ["code: Beside it.", "globex-api: A note.", "globex-api: In the repository.", "globex-api: turn"];
    assert_eq!(filed(&scratch), expected);
}

#[test]
fn a_project_follows_its_wing_when_that_is_renamed_and_goes_when_it_is_forgotten() {
    let scratch = Scratch::new();
    repository(&scratch, "api", None);
    repository(&scratch, "old", None);
    work(&scratch, "one", "api").stops(&scratch);
    work(&scratch, "two", "old").stops(&scratch);
    for (from, to) in [("old", "api"), ("API", "wing-canary")] {
        scratch.text(&["relabel", "--in-wing", from, "--wing", to]);
    }
    work(&scratch, "three", "old").stops(&scratch);
    assert_eq!(filed(&scratch), ["wing-canary: one", "wing-canary: three", "wing-canary: two"]);
    scratch.text(&["forget", "--wing", "wing-canary", "--yes"]);
    assert_nowhere(&scratch, "wing-canary");
}

#[test]
fn namesakes_that_are_first_seen_at_once_get_a_wing_each() {
    let scratch = Scratch::new();
    let folders = ["a/api", "b/api", "c/api", "d/api"];
    folders.iter().for_each(|folder| repository(&scratch, folder, None));
    let scratch = &scratch;
    let wings = std::thread::scope(|scope| {
        folders.map(|folder| scope.spawn(move || wing_of(scratch, folder))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(std::collections::BTreeSet::from(wings.clone()).len(), 4);
    assert_eq!(wings, folders.map(|folder| wing_of(scratch, folder)));
}

#[test]
fn what_was_said_before_another_repository_took_the_path_stays_with_the_first() {
    let scratch = Scratch::new();
    repository(&scratch, "work/app", Some("git@example.com:acme/app"));
    work(&scratch, "uncaptured", "work/app");
    assert_eq!(wing_of(&scratch, "work/app"), "app");
    fs::rename(scratch.path("work/app"), scratch.path("work/old")).unwrap();
    repository(&scratch, "work/app", Some("git@example.com:globex/app"));
    work(&scratch, "new", "work/app").stops(&scratch);
    import(&scratch, "claude", &[]);
    assert_eq!(filed(&scratch), ["app: uncaptured", "globex-app: new"]);
}

#[test]
fn one_of_several_clones_does_not_take_their_project_to_another_remote() {
    let scratch = Scratch::new();
    for folder in ["api", "starter"] {
        repository(&scratch, folder, Some("git@example.com:acme/api"));
        assert_eq!(wing_of(&scratch, folder), "api");
    }
    git(&scratch, "starter", "remote set-url origin git@example.com:globex/shop");
    repository(&scratch, "other", Some("git@example.com:globex/shop"));
    assert_eq!(["starter", "other", "api"].map(|folder| wing_of(&scratch, folder)), ["shop", "shop", "api"]);
}

#[test]
fn a_wing_that_is_moved_whole_takes_along_what_was_stated_corrected_and_pinned() {
    let scratch = Scratch::new();
    let said = scratch.json(&["add", "We use PostgreSQL.", "--wing=shop", "--time=2024-01-01"]);
    scratch.text(&["add", "We use Redis as the cache.", "--wing=shop", "--time=2024-01-02"]);
    scratch.text(&["consolidate"]);
    let id_of = |text: &str| {
        let facts = scratch.json(&["facts"])["facts"].take();
        let fact = facts.as_array().unwrap().iter().find(|it| it["text"].as_str().unwrap().contains(text));
        fact.unwrap()["id"].as_str().unwrap().to_owned()
    };
    scratch.text(&["fact", "say", "Use tabs", "--kind=instruction", "--wing=shop"]);
    scratch.text(&["fact", "pin", &id_of("tabs")]);
    scratch.text(&["fact", "confirm", &id_of("PostgreSQL")]);
    scratch.text(&["fact", "retract", &id_of("Redis")]);

    let short = &said["id"].as_str().unwrap()[28..];
    assert_eq!(scratch.json(&["relabel", short, "--room=data"])["episodes"], 1);
    scratch.text(&["relabel", "--in-wing=shop", "--wing=store"]);
    assert!(scratch.text(&["context", "--wing=store", "--coding"]).contains("Use tabs"));
    scratch.text(&["consolidate"]);
    let facts = scratch.json(&["facts", "--history"])["facts"].take();
    assert_eq!(column(&facts, "wing"), ["store"; 2], "{facts:#}");
    assert_eq!((&facts[0]["subject"], facts[0]["evidence"].as_array().unwrap().len()), (&"store".into(), 2));
    assert_eq!((&facts[1]["text"], &facts[1]["pinned"]), (&"Use tabs".into(), &true.into()));
}
