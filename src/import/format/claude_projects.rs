//! The projects in Claude.ai's export: their documents, and their instructions.

use std::collections::HashSet;

use annals_schemas::limits::check_name;
use annals_schemas::{Invalid, Time};
use serde::Deserialize;
use serde_json::Value;

use super::{Transcript, content};
use crate::import::found::Upload;
use crate::import::report::Skip;

const INSTRUCTIONS: &str = "Project instructions";

pub(super) fn recognises(record: &Value) -> bool {
    let is_document = |it: &Value| it["filename"].is_string() && it["content"].is_string();
    let documents = record["docs"].as_array().filter(|_| record["uuid"].is_string());
    documents.is_some_and(|all| record.get("prompt_template").is_some() || all.iter().any(is_document))
}

pub(super) fn read(mut record: Value, out: &mut Transcript) -> Result<(), Invalid> {
    let documents = record.get_mut("docs").map(Value::take).unwrap_or_default();
    let project = record["uuid"].as_str().ok_or_else(|| Invalid::new("project", "it has no `uuid`"))?;
    // The guide that every account begins with.
    if record["is_starter_project"] == true {
        out.skip(Skip::Injected);
        return Ok(());
    }
    let wing = record["name"].as_str().map(str::trim).filter(|it| !it.is_empty() && check_name("wing", it).is_ok());
    let time = |value: &Value| Time::deserialize(value).or_else(|_| Time::deserialize(&record["created_at"])).ok();
    let upload = |name: String, text: &str, time| Upload {
        project: project.to_owned(),
        wing: wing.map(str::to_owned),
        name,
        text: text.to_owned(),
        time,
    };
    let instructions = Vec::from_iter(["description", "prompt_template"].iter().filter_map(|it| record[it].as_str()));
    out.uploads.push(upload(INSTRUCTIONS.to_owned(), &instructions.join("\n\n"), time(&record["updated_at"])));

    // A document is known by its name, since one that is replaced gets a new id.
    let mut names = HashSet::from([INSTRUCTIONS.to_owned()]);
    for (index, document) in content::items(&documents).iter().enumerate() {
        let Some(text) = document["content"].as_str().filter(|text| !text.trim().is_empty()) else {
            out.skip(Skip::Empty);
            continue;
        };
        let parts = document["filename"].as_str().unwrap_or_default().split(['/', '\\']);
        let mut name = Vec::from_iter(parts.filter(|part| !["", ".", ".."].contains(part))).join("/");
        if name.is_empty() || !names.insert(name.clone()) {
            name = format!("{name} ({})", document["uuid"].as_str().unwrap_or(&index.to_string()));
        }
        out.uploads.push(upload(name, text, time(&document["created_at"])));
    }
    Ok(())
}
