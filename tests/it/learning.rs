//! What the local extractor makes of things that people say, with its real models.

use serde_json::{Value, json};

use crate::consolidation::write;
use crate::support::Scratch;

/// Each case is one user's turns, a month apart, and the current facts that they come to, as text, or as kind and text.
/// A turn that begins with `A: ` is the assistant's, and is in one session with the next.
fn check(cases: &[(&[&str], &[&str])]) {
    let scratch = Scratch::new();
    let mut episodes = Vec::new();
    for (user, (texts, _)) in cases.iter().enumerate() {
        let mut month = 3;
        for text in *texts {
            let (role, text) = text.strip_prefix("A: ").map_or(("user", *text), |text| ("assistant", text));
            let (session, time) = (month.to_string(), format!("2025-{month:02}-10T12:00:00Z"));
            episodes.push(
                json!({ "user": format!("u{user}"), "role": role, "text": text, "session": session, "time": time }),
            );
            month += usize::from(role == "user");
        }
    }
    write(&scratch, episodes);
    scratch.text(&["consolidate"]);
    let line = |fact: &Value| format!("{}: {}", fact["kind"].as_str().unwrap(), fact["text"].as_str().unwrap());
    let found =
        (0..cases.len()).map(|user| scratch.json(&["facts", "--as-of=2025-05-20", "--user", &format!("u{user}")]));
    let found = found.map(|answer| Vec::from_iter(answer["facts"].as_array().unwrap().iter().map(line)));
    let wrong: Vec<_> = cases
        .iter()
        .zip(found)
        .filter(|((_, expected), found)| {
            found.len() != expected.len() || found.iter().zip(*expected).any(|(fact, it)| !fact.ends_with(it))
        })
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn every_kind_of_lasting_claim_is_learned() {
    check(&[
        (&["I ran the Leeds marathon yesterday."], &["event: user ran the Leeds marathon on 2025-03-09"]),
        (&["I'm flying to Rome in June."], &["plan: user is flying to Rome in June 2025"]),
        (
            &["I live in Leeds above a bakery."],
            &["attribute: user lives in Leeds", "state: user lives in Leeds above a bakery"],
        ),
        (&["My gym member id is GX-2210."], &["state: user's gym member id is GX-2210"]),
        (&["Please never use emojis."], &["instruction: Never use emojis"]),
        (
            &["We decided to keep telemetry off because of the audit."],
            &["decision: user decided to keep telemetry off because of the audit"],
        ),
        (&["A: What's your account number?", "88-40213"], &["state: user's account number is 88-40213"]),
        (&["Ich habe zwei Katzen und wohne in Bonn."], &["state: user: Ich habe zwei Katzen und wohne in Bonn"]),
        (&["we have an import cycle now", "ok, thanks!", "Can you give me some dinner ideas?"], &[]),
    ]);
}

#[test]
fn a_change_ends_what_it_replaces_and_nothing_else() {
    check(&[
        (
            &["I've tried three Korean restaurants.", "I've tried four Korean restaurants so far."],
            &["state: user has tried four Korean restaurants so far"],
        ),
        (
            &["I live in Oslo.", "Ahmed lives in Cairo."],
            &["attribute: user lives in Oslo", "attribute: Ahmed lives in Cairo"],
        ),
        (
            &["I'm vegan.", "I'm gluten-free."],
            &["attribute: user's diet is vegan", "attribute: user's diet is gluten-free"],
        ),
        (&["I live in Ghent.", "I moved to AMD."], &["attribute: user lives in Ghent", "user moved to AMD"]),
        (
            &["I take lisinopril.", "She took me off lisinopril because of the cough and switched me to losartan."],
            &["attribute: user takes losartan"],
        ),
        (&["I weigh 82 kg.", "I weigh 78 kg."], &["user weighs 78 kg"]),
        (&["I'm flying to Tokyo on 14 June.", "I cancelled the Tokyo trip."], &["user cancelled the Tokyo trip"]),
        (
            &["I work at Kestrel Labs.", "A: Do you still work at Kestrel Labs?", "Nope"],
            &["user no longer works at Kestrel Labs"],
        ),
        (&["I love olives.", "I can't stand olives."], &["attribute: user dislikes olives"]),
    ]);
}

#[test]
fn what_is_passed_over_is_counted_and_can_be_shown() {
    let scratch = Scratch::new();
    let id = scratch.json(&["add", "I work at DreamWorks. Should I move?"])["id"].take();
    assert_eq!(scratch.json(&["consolidate"])["passed_over"], json!({ "question": 1 }));
    let shown = scratch.text(&["consolidate", "--explain", id.as_str().unwrap()]);
    assert_eq!(shown, "kept          I work at DreamWorks\nquestion      Should I move\n");
}
