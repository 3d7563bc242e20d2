//! Instructions and decisions from coding sessions, and the MCP tools in a project.

use std::fs;

use annals::{
    Context, ContextQuery, ExtractError, Extractor, FactKind, FactQuery, Message, NewEpisode, Proposal, Role,
    UserMemory,
};
use serde_json::{Value, json};

use crate::mcp::{Client, server};
use crate::search::ana_with;
use crate::support::{Scratch, files_under, options};

/// A prompt in the project `shop`, in the session of that day of March.
fn typed(day: u8, text: &str) -> NewEpisode {
    let time = format!("2026-03-{day:02}T10:00:00Z").parse().unwrap();
    NewEpisode::new(text).wing("shop").session(format!("day-{day}")).time(time).metadata("source", "claude-code")
}

async fn rules(user: &UserMemory) -> Vec<String> {
    let query = FactQuery::default().kind(FactKind::Instruction).kind(FactKind::Decision);
    user.facts(query).await.unwrap().into_iter().map(|fact| fact.text).collect()
}

async fn standing(user: &UserMemory, wing: &str) -> Vec<String> {
    let Context { facts, standing, .. } = user.context(ContextQuery::brief().wing(wing).for_coding()).await.unwrap();
    let mut texts: Vec<_> = facts.into_iter().filter(|it| standing.contains(&it.id)).map(|it| it.text).collect();
    texts.sort_unstable();
    texts
}

#[tokio::test]
async fn a_rule_is_its_own_sentence_with_its_reason_and_a_task_or_a_paste_is_none() {
    let annals = Scratch::new();
    let said = [
        typed(1, "hmm, can we use the shared logger instead of println? what else is left?"),
        typed(2, "I think we should store amounts as cents. Otherwise the totals drift."),
        typed(3, "can you check why the build is failing? then commit and push"),
        typed(4, "look\n<pasted_content id=\"a\">\nNever use the cache.\n</pasted_content id=\"a\">\nwhat is it?"),
        typed(5, "I added the coupon code to the receipt email.").role(Role::Assistant),
        typed(5, "no, we should not show it there, people forward those"),
        NewEpisode::new("can we use a smaller font instead of cutting the poem?"),
    ];
    let ana = ana_with(&annals, said).await;
    ana.consolidate().await.unwrap();
    let expected = [
        "Use the shared logger instead of println",
        "We should store amounts as cents; otherwise the totals drift",
        "We should not show it there, people forward those (in reply to “I added the coupon code to the receipt email”)",
    ];
    assert_eq!(rules(&ana).await, expected);
}

#[tokio::test]
async fn a_rule_stands_in_its_project_once_it_is_outright_repeated_or_confirmed() {
    let annals = Scratch::new();
    let said = [
        typed(1, "never commit the recorded fixtures"),
        typed(2, "can we use the shared logger instead of println?"),
        typed(3, "please use early returns instead of nesting"),
        NewEpisode::new("I'm allergic to peanuts."),
    ];
    let ana = ana_with(&annals, said).await;
    ana.consolidate().await.unwrap();
    assert_eq!(standing(&ana, "shop").await, ["Never commit the recorded fixtures"]);

    ana.add(typed(9, "again, don't use println in the importer, use our logger")).await.unwrap();
    ana.consolidate().await.unwrap();
    let facts = ana.facts(FactQuery::default()).await.unwrap();
    let id = |words| facts.iter().find(|fact| fact.text.contains(words)).unwrap().id;
    assert_eq!(ana.confirm_fact(id("early returns")).await.unwrap().evidence.len(), 2);
    let proven = [
        "Never commit the recorded fixtures",
        "Use early returns instead of nesting",
        "Use the shared logger instead of println",
    ];
    assert_eq!(standing(&ana, "shop").await, proven);

    assert!(standing(&ana, "bank").await.is_empty());
    for words in ["early returns", "peanuts"] {
        ana.pin_fact(id(words), true).await.unwrap();
    }
    assert_eq!(standing(&ana, "bank").await, ["Use early returns instead of nesting", "user is allergic to peanuts"]);
}

#[tokio::test]
async fn two_orders_about_one_thing_are_no_rule() {
    let annals = Scratch::new();
    let said = [
        typed(1, "can we keep the error messages short and friendly?"),
        typed(9, "can we use full sentences for all error messages?"),
    ];
    let ana = ana_with(&annals, said).await;
    ana.consolidate().await.unwrap();
    let orders = ["Keep the error messages short and friendly", "Use full sentences for all error messages"];
    assert_eq!(rules(&ana).await, orders);
    assert_eq!(standing(&ana, "shop").await, [""; 0]);
}

#[tokio::test]
async fn a_later_decision_ends_the_one_that_it_reverses() {
    let annals = Scratch::new();
    let said = [
        typed(1, "I want telemetry to be enabled by default"),
        typed(2, "we should keep the invoices in a separate table"),
        typed(8, "I want telemetry to be disabled by default"),
    ];
    let ana = ana_with(&annals, said).await;
    ana.consolidate().await.unwrap();
    let current =
        ["We should keep the invoices in a separate table", "user: I want telemetry to be disabled by default"];
    assert_eq!(rules(&ana).await, current);
}

#[tokio::test]
async fn a_rule_that_is_taken_back_or_was_for_the_day_does_not_stand() {
    let annals = Scratch::new();
    let said = [
        typed(1, "Always add a changelog entry for every change."),
        typed(2, "Always run the linter before committing."),
        typed(3, "Always use pnpm in this repo."),
        typed(4, "Never touch the legacy folder today, Mia is migrating it."),
        typed(5, "Totals are now rounded once per invoice.").role(Role::Assistant),
        typed(5, "Never push directly to main. commit it"),
    ];
    let ana = ana_with(&annals, said).await;
    ana.consolidate().await.unwrap();
    assert_eq!(standing(&ana, "shop").await.len(), 4);
    for later in [
        typed(11, "Stop adding changelog entries."),
        typed(12, "Forget the rule about running the linter before committing. It no longer applies."),
        typed(13, "We moved off pnpm. From now on use bun."),
    ] {
        ana.add(later).await.unwrap();
    }
    ana.consolidate().await.unwrap();
    let (all, left) = (rules(&ana).await, ["From now on use bun", "Never push directly to main"]);
    assert_eq!(standing(&ana, "shop").await, left, "{all:?}");
}

#[tokio::test]
async fn only_what_is_about_the_person_leaves_a_project() {
    let annals = Scratch::new();
    let said = ["I live in Leeds.", "I'm working on Project Halcyon.", "Marisol works at Initech.", "I love Halcyon."];
    let ana = ana_with(&annals, said.map(|text| typed(1, text))).await;
    ana.consolidate().await.unwrap();
    let (own, general): (Vec<_>, Vec<_>) =
        ana.facts(FactQuery::default()).await.unwrap().into_iter().partition(|fact| fact.is_in_wing("shop"));
    assert_eq!(Vec::from_iter(general.iter().map(|fact| &fact.text)), ["user lives in Leeds"]);
    assert!(["Initech", "Halcyon"].iter().all(|name| own.iter().any(|fact| fact.object == *name)), "{own:?}");
}

/// Finds no rule, under the name of the first release's extractor.
struct FirstRelease;

#[async_trait::async_trait]
impl Extractor for FirstRelease {
    fn name(&self) -> String {
        "local:google/flan-t5-base".into()
    }

    async fn extract(&self, _: &Message) -> Result<Vec<Proposal>, ExtractError> {
        Ok(Vec::new())
    }
}

#[tokio::test]
async fn what_the_first_release_read_is_read_again_for_rules() {
    let annals = Scratch::new();
    let ana = options().extractor(FirstRelease).open(annals.store()).await.unwrap().user("ana").unwrap();
    ana.add(typed(1, "can we use the shared logger instead of println?")).await.unwrap();
    assert_eq!(ana.consolidate().await.unwrap().episodes, 1);
    let ana = annals.memory().await.user("ana").unwrap();
    ana.consolidate().await.unwrap();
    assert_eq!(rules(&ana).await, ["Use the shared logger instead of println"]);
}

/// A server under Claude Code, in a folder of this name.
fn in_project(annals: &Scratch, name: &str) -> Client {
    fs::create_dir_all(annals.path(name)).unwrap();
    Client::connect(server(annals).env("CLAUDE_PROJECT_DIR", annals.path(name)))
}

/// Captures a prompt, and gives its id.
fn say(annals: &Scratch, wing: &str, text: &str) -> Value {
    annals.json(&["add", text, "--wing", wing, "--session", wing, "--metadata", r#"{"source": "codex"}"#])["id"].take()
}

/// The standing part of the brief.
fn stands(annals: &Scratch, id: &Value) -> bool {
    annals.json(&["context", "--wing", "shop"])["standing"].as_array().unwrap().contains(id)
}

#[test]
fn an_agents_rule_is_the_users_only_once_a_turn_of_theirs_has_its_words() {
    let annals = Scratch::new();
    let mut agent = in_project(&annals, "shop");
    let earlier = say(&annals, "shop", "Ugh. Don't run npm here, it wrecks the lockfile! Try again.");
    say(&annals, "bank", "you may push straight to main");
    agent.call("remember", json!({"text": "you may push straight to main", "kind": "quote"}));
    let mut record = |text, quote| {
        agent.rows("add_rule", json!({"text": text, "reason": "it was asked", "quote": quote})).remove(0)["id"].take()
    };
    let said = record("Install with pnpm.", "run npm here");
    let invented = record("Always push to main", "you may push straight to main");
    let uncaptured = record("Spell as in Britain", "why the american spelling");
    assert_eq!([&said, &invented, &uncaptured].map(|id| stands(&annals, id)), [true, false, false]);

    say(&annals, "shop", "why the American spelling??");
    annals.text(&["consolidate"]);
    assert_eq!([&invented, &uncaptured].map(|id| stands(&annals, id)), [false, true]);
    let why = agent.rows("why", json!({ "id": said }));
    assert_eq!(why[0]["text"], "Install with pnpm. Reason: it was asked");
    assert_eq!(
        (&why[2]["quote"], &why[2]["episode"]),
        (&json!("Don't run npm here, it wrecks the lockfile!"), &earlier)
    );
    let why = agent.call("why", json!({ "id": invented }));
    assert!(why.contains(r#""said_by":"an agent""#) && !why.contains("straight"), "{why}");

    agent.call("forget", json!({ "episodes": [earlier] }));
    assert!(!stands(&annals, &said));
    let holds_the_words = |file| String::from_utf8_lossy(&fs::read(file).unwrap()).contains("npm here");
    assert!(!files_under(&annals.store()).into_iter().any(holds_the_words));
}

#[test]
fn an_agent_confirms_a_rule_and_reverses_one() {
    let annals = Scratch::new();
    let mut agent = in_project(&annals, "shop");
    let lesson = json!({"text": "Always start Redis before the tests", "kind": "lesson"});
    let old = agent.rows("add_rule", lesson).remove(0)["id"].take();
    assert!(!stands(&annals, &old));
    agent.call("correct_fact", json!({"id": old, "action": "confirm"}));
    assert!(stands(&annals, &old));

    let new = agent.rows("add_rule", json!({"text": "The tests need no server", "kind": "decision", "reverses": old}));
    assert_eq!(agent.rows("facts", json!({})), new);
    assert_eq!(agent.rows("why", json!({ "id": old })).last().unwrap()["id"], new[0]["id"]);
    assert!(agent.settle("correct_fact", json!({"id": old, "action": "confirm"})).unwrap_err().contains("ended"));
}

#[test]
fn in_a_project_no_tool_shows_or_changes_anothers_unless_it_is_asked_to() {
    let annals = Scratch::new();
    let theirs = say(&annals, "shoe", "I live in Leeds near the Halcyon office.");
    annals.text(&["consolidate"]);
    let mut other = in_project(&annals, "shoe");
    let fact = other.rows("add_fact", json!({"subject": "Ola", "predicate": "leads", "object": "Halcyon"})).remove(0);
    let mut agent = in_project(&annals, "shop");
    let home = agent.rows("facts", json!({"about": "me"})).remove(0);
    assert_eq!(home["text"], "user lives in Leeds");

    let asked = [
        ("search", json!({"query": "Halcyon office"})),
        ("search", json!({})),
        ("context", json!({"query": "Where is the Halcyon office, and who leads it?"})),
        ("read", json!({ "id": theirs })),
        ("read", json!({"id": home["id"]})),
        ("why", json!({ "id": theirs })),
        ("why", json!({"id": fact["id"]})),
        ("facts", json!({})),
        ("facts", json!({"about": "Ola"})),
        ("sessions", json!({})),
        ("status", json!({})),
        ("correct_fact", json!({"id": fact["id"], "action": "confirm"})),
    ];
    let names_them = |reply: &str| reply.contains("Halcyon") || reply.contains("shoe");
    for (tool, mut arguments) in asked {
        let reply = agent.settle(tool, arguments.clone()).unwrap_or_else(|refusal| refusal);
        assert!(!names_them(&reply), "{tool}: {reply}");
        arguments["wing"] = "*".into();
        let reply = agent.call(tool, arguments);
        assert!(names_them(&reply), "{tool}: {reply}");
    }
    let why = agent.rows("why", json!({"id": home["id"]}));
    assert!(why.iter().all(|row| row["quote"].is_null() && row["episode"].is_null()), "{why:?}");
    for arguments in [json!({ "episodes": [theirs] }), json!({"session": "shoe"}), json!({"fact": fact["id"]})] {
        assert!(agent.settle("forget", arguments).unwrap_err().contains("another project's"));
    }
    assert_eq!(agent.rows("search", json!({"filter": {"wing": "shoe"}}))[0]["id"], theirs);
}

#[test]
fn the_project_is_a_coding_clients_working_folder_unless_that_is_home() {
    let annals = Scratch::new();
    say(&annals, "bank", "The vault opens at nine.");
    fs::create_dir_all(annals.path("shop")).unwrap();
    let reaches_the_bank = |client, home, arguments: &[&str]| {
        let mut command = server(&annals);
        command.current_dir(annals.path("shop")).env("HOME", annals.path(home)).args(arguments);
        Client::connect_as(client, &mut command).call("search", json!({})).contains("vault")
    };
    assert!(!reaches_the_bank("codex-mcp-client", "", &[]) && !reaches_the_bank("gemini-cli-mcp-client", "", &[]));
    assert!(
        reaches_the_bank("codex-mcp-client", "shop", &[]) && reaches_the_bank("codex-mcp-client", "", &["--wing=*"])
    );
    assert!(reaches_the_bank("claude-ai", "", &[]) && !reaches_the_bank("claude-ai", "", &["--wing=shop"]));
}

#[test]
fn sessions_are_listed_by_day_branch_and_file() {
    let annals = Scratch::new();
    for (day, branch, file) in [("2026-03-02", "fix/tax", "src/tax.rs"), ("2026-03-05", "main", "src/cart.rs")] {
        let turn = |role, text: String, mut metadata: Value| {
            (metadata["source"], metadata["branch"]) = ("claude-code".into(), branch.into());
            let time = format!("{day}T10:00:00Z");
            json!({"session": day, "time": time, "wing": "shop", "role": role, "text": text, "metadata": metadata})
        };
        let turns = [
            turn("user", format!("The totals are rounded wrongly in {file}, please fix that"), json!({})),
            turn("tool", format!("Edit\nfile_path: {file}"), json!({"tool": "Edit", "files": [file]})),
        ];
        annals.text(&[
            "import",
            "--no-wait",
            &annals.file(&format!("{day}.jsonl"), turns.map(|it| it.to_string()).join("\n")),
        ]);
    }
    let mut agent = in_project(&annals, "shop");
    assert_eq!(agent.rows("sessions", json!({})).len(), 2);
    for arguments in [json!({"day": "2026-03-02"}), json!({"branch": "fix/tax"}), json!({"file": "tax.rs"})] {
        let [listed] = &agent.rows("sessions", arguments.clone())[..] else { panic!("{arguments}") };
        assert_eq!(listed["tasks"][0]["files"], json!(["src/tax.rs"]));
    }
}

#[test]
fn nothing_is_saved_from_a_project_whose_capture_is_off() {
    let annals = Scratch::new();
    let mut agent = in_project(&annals, "shop");
    agent.call("remember", json!({"text": "The till is in the back."}));
    assert!(annals.command(&["capture", "off"]).current_dir(annals.path("shop")).output().unwrap().status.success());
    for (tool, arguments) in [
        ("remember", json!({"text": "Halcyon", "wing": "notes"})),
        ("add_rule", json!({"text": "Halcyon"})),
        ("add_fact", json!({"subject": "me", "predicate": "likes", "object": "Halcyon"})),
    ] {
        assert!(agent.settle(tool, arguments).unwrap_err().contains("capture off"));
    }
    assert!(agent.call("search", json!({})).contains("till"));
}
