//! A wing that a team shares.

use super::*;

fn member(target: &Target, name: &str) -> Machine {
    let machine = target.machine();
    machine.sync_with(&["--wing=Billing", "--as", name]);
    machine
}

#[test]
fn only_the_wing_leaves_and_nobody_joins_with_more() {
    let target = Target::new();
    let ana = target.machine();
    ana.add(&["Invoices go out on Mondays.", "--wing=billing"]);
    let private = ana.add(&["My quokka is ill.", "--key=diary"]);
    ana.text(&["fact", "add", "I", "allergic_to", "wombats"]);
    ana.text(&["alias", "add", "Q", "quokka"]);
    assert!(ana.failure(1, &["sync", &ana.target, "--wing=billing"]).contains("--as NAME"));
    assert_eq!(ana.sync_with(&["--wing=billing", "--as=Ana"])["sent"], 1);
    ana.text(&["forget", &private, "--yes"]);
    assert_eq!(ana.sync()["files_written"], 0);
    assert!(["quokka", "wombat", "diary"].iter().all(|word| !target.plain_text().contains(word)));

    let careless = target.machine();
    careless.add(&["All my secrets."]);
    assert!(careless.failure(1, &["sync", &careless.target]).contains("--wing \"billing\" --as NAME"));
    assert_eq!(target.files().len(), 1);
}

#[test]
fn members_keep_their_names_and_their_keys() {
    let target = Target::new();
    let (ana, ben) = (member(&target, "Ana"), target.machine_with(&[("ANNALS_USER", "ben")]));
    ben.sync_with(&["--wing=billing"]);
    ana.add(&["I live in Leeds.", "--wing=billing", "--key=hello"]);
    ana.text(&["fact", "add", "I", "uses", "Vim", "--wing=billing"]);
    ana.text(&["fact", "say", "Never deploy on Fridays", "--kind=instruction", "--wing=billing"]);
    ben.add(&["I am allergic to cats. We use Stripe.", "--wing=billing", "--key=hello", "--wait"]);
    exchange(&[&ana, &ben]);

    let episodes = ana.json(&["log"])["episodes"].clone();
    assert_eq!([&episodes[0]["speaker"], &episodes[1]["speaker"]], [&Value::Null, &json!("ben")]);
    assert_eq!(ana.facts(), ["user uses Vim", "Never deploy on Fridays", "billing uses Stripe"]);
    assert_eq!(ben.facts()[0], "Ana uses Vim");
    assert_eq!(ben.sync()["members"], json!(["Ana", "ben"]));
    let rule = r#""Never deploy on Fridays" [from a colleague, "Ana"]"#;
    assert!(ben.text(&["context", "--wing=billing"]).contains(rule));

    let id =
        ben.json(&["facts"])["facts"].as_array().unwrap().iter().find(|it| it["object"] == "Stripe").unwrap()["id"]
            .clone();
    ben.text(&["forget", "--fact", id.as_str().unwrap(), "--yes"]);
    exchange(&[&ben, &ana]);
    assert_eq!(ana.facts(), ["user uses Vim", "Never deploy on Fridays"]);
    assert!(ana.failure(1, &["relabel", "--in-wing=billing", "--wing=invoices"]).contains("is shared through"));
}

#[test]
fn members_erase_and_edit_only_their_own() {
    let target = Target::new();
    let [ana, ben, cy] = ["Ana", "Ben", "Cy"].map(|name| member(&target, name));
    ana.add(&["Ana's quokka.", "--wing=billing", "--key=note"]);
    let bens = ben.add(&["Ben's wombat.", "--wing=billing", "--key=note"]);
    ben.text(&["fact", "add", "billing", "uses", "Stripe", "--wing=billing"]);
    exchange(&[&ana, &ben, &cy]);

    cy.text(&["update", &bens, "Ben's numbat."]);
    ana.text(&["forget", "--all", "--yes"]);
    exchange(&[&cy, &ana, &ben]);
    ana.sync_with(&["--recheck"]);
    assert!(ana.texts().is_empty() && ana.facts().is_empty());
    assert_eq!((ben.texts(), ben.facts()), (vec!["Ben's wombat.".to_owned()], vec!["billing uses Stripe".to_owned()]));
    assert_eq!(member(&target, "Di").texts(), ["Ben's wombat."]);
    assert!(!holds(&ben.store(), "quokka") && !target.plain_text().contains("quokka"));

    ben.text(&["forget", &bens, "--yes"]);
    exchange(&[&ben, &cy]);
    assert!(!holds(&cy.store(), "wombat") && !holds(&cy.store(), "numbat") && !target.plain_text().contains("wombat"));
}

#[test]
fn an_episode_that_leaves_the_wing_is_withdrawn_from_the_others_alone() {
    let target = Target::new();
    let [laptop, desktop, ben] = ["Ana", "ana", "Ben"].map(|name| member(&target, name));
    let own = target.scratch.path("own").display().to_string();
    let id = laptop.add(&["Filed by mistake.", "--wing=billing"]);
    exchange(&[&laptop, &desktop, &ben]);
    assert_eq!(laptop.sight(), desktop.sight());

    laptop.text(&["relabel", &id, "--wing=diary"]);
    laptop.text(&["update", &id, "A private quokka."]);
    laptop.text(&["sync", &own]);
    exchange(&[&laptop, &desktop, &ben]);
    for machine in [&desktop, &laptop] {
        machine.text(&["sync", &own]);
    }
    assert!(ben.texts().is_empty() && !target.plain_text().contains("quokka"));
    assert_eq!([laptop.texts(), desktop.texts()], [["A private quokka."]; 2]);
}
