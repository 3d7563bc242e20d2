//! Keeps the committed JSON Schemas level with the types.

use std::path::Path;
use std::{env, fs};

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};

use crate::{Episode, Event, Explanation, Fact, Manifest};

fn as_written<T: JsonSchema>() -> Schema {
    SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<T>()
}

#[test]
fn the_committed_json_schemas_are_current() {
    for (name, schema) in [
        ("episode", as_written::<Episode>()),
        ("event", as_written::<Event>()),
        ("explanation", as_written::<Explanation>()),
        ("fact", as_written::<Fact>()),
        ("item", as_written::<crate::item::Item>()),
        ("manifest", as_written::<Manifest>()),
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("json/{name}.schema.json"));
        if env::var_os("ANNALS_TEST_UPDATE").is_some() {
            fs::write(&path, format!("{:#}\n", schema.as_value())).unwrap();
        }
        let committed: Schema = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        assert!(committed == schema, "{} is stale: run this test with ANNALS_TEST_UPDATE=1", path.display());
    }
}
