//! The documents of the projects in a Claude.ai export.

use serde_json::{Value, json};

use super::{assert_in_no_file, counts, fixture, forget, holding, import, table, zipped};
use crate::support::Scratch;

fn export(annals: &Scratch, name: &str, documents: &[(&str, &str)]) -> String {
    let document = |(index, (file, text)): (usize, &(&str, &str))| json!({"uuid": format!("{name}-{index}"), "filename": file, "content": text, "created_at": "2026-03-05T10:00:00Z"});
    let documents = Value::from_iter(documents.iter().enumerate().map(document));
    let projects = json!([
        {"uuid": "p0", "name": "How to use Claude", "is_starter_project": true, "docs": [{"filename": "a", "content": "Guide"}]},
        {"uuid": "p1", "name": "Pottery", "prompt_template": "Answer as a potter.", "docs": documents},
    ]);
    let (projects, conversations) = (projects.to_string(), fixture("claude-ai.json"));
    annals
        .file(name, zipped(&[("projects.json", projects.as_bytes()), ("conversations.json", conversations.as_bytes())]))
}

#[test]
fn a_projects_documents_are_passages_that_follow_later_exports() {
    let annals = Scratch::new();
    let first = export(&annals, "first.zip", &[("glaze.md", "Celadon needs two coats."), ("glaze.md", "Wear a mask.")]);
    assert_eq!(counts(&import(&annals, &[&first])), [6, 0, 0]);
    let rows = table(&annals, &["/key", "/role", "/wing", "/metadata/path", "/text"]);
    let expected = json!([
        [
            "file:claude-ai:p1/Project instructions#1",
            "document",
            "Pottery",
            "Project instructions",
            "Answer as a potter."
        ],
        ["file:claude-ai:p1/glaze.md#1", "document", "Pottery", "glaze.md", "Celadon needs two coats."],
        ["file:claude-ai:p1/glaze.md (first.zip-1)#1", "document", "Pottery", "glaze.md (first.zip-1)", "Wear a mask."],
    ]);
    assert_eq!(json!(rows.as_array().unwrap()[3..]), expected);
    assert_eq!(counts(&import(&annals, &[&first])), [0, 0, 6]);

    let id = holding(&annals, "Celadon")[0]["id"].clone();
    let second = export(&annals, "second.zip", &[("glaze.md", "Celadon needs three coats.")]);
    assert_eq!(counts(&import(&annals, &[&second])), [0, 1, 4]);
    assert_eq!(holding(&annals, "three coats")[0]["id"], id);
}

#[test]
fn a_forgotten_passage_stays_out_of_a_document_that_is_uploaded_again() {
    let annals = Scratch::new();
    let (secret, rest) = ("# Ash\n\nThe ash comes from Zanzibar each spring.\n\n", "Sieve it well. ".repeat(300));
    import(&annals, &[&export(&annals, "first.zip", &[("ash.md", secret), ("long.md", &rest)])]);
    assert!(holding(&annals, "Sieve").len() > 2);
    forget(&annals, "Zanzibar");
    import(&annals, &[&export(&annals, "second.zip", &[("ash-2.md", &format!("{secret}Kilns are hot."))])]);
    assert_eq!(holding(&annals, "Kilns").len(), 1);
    assert_in_no_file(&annals, "Zanzibar");
}
