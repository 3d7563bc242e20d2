//! Reading the settings: the file, under whatever the program or the environment overrides.

use std::path::Path;

use figment::Figment;
use figment::error::Kind;
use figment::providers::Serialized;
use toml::Table;

use super::suggestions::with_suggestion;
use super::{Override, Settings};
use crate::disk;
use crate::error::{Error, ErrorKind, Result};

pub(crate) const FILE: &str = "annals.toml";

impl Settings {
    /// Later overrides win over earlier ones.
    pub fn load(store: &Path, overrides: &[Override]) -> Result<Self> {
        let path = store.join(FILE);
        let bytes = disk::read_if_present(&path)?.unwrap_or_default();
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        // The file is first read alone, so that its faults are reported with their lines.
        let in_file = toml::from_str::<Self>(&text).err().map(|cause| format!("{}: {cause}", path.display()));
        let file = Figment::from(Serialized::defaults(text.parse::<Table>().unwrap_or_default()));
        let layered = overrides.iter().fold(file, |layers, it| layers.merge(it.layer())).extract_lossy::<Self>();
        let mut settings = match (layered, in_file) {
            (Ok(settings), None) => settings,
            (layered, Some(message)) => {
                return Err(with_suggestion(Error::new(ErrorKind::Invalid, message), layered.err()));
            }
            (Err(cause), None) => {
                let message = format!("invalid setting {}: {}", cause.path.join("."), fault(&cause.kind));
                let error =
                    Error::new(ErrorKind::Invalid, message).with_hint("check the flags and the ANNALS_* variables");
                return Err(with_suggestion(error, Some(cause)));
            }
        };
        [&mut settings.backend, &mut settings.vectors]
            .into_iter()
            .flatten()
            .for_each(|name| name.make_ascii_lowercase());
        Ok(settings)
    }
}

/// Figment's own wording puts a list of quoted names in quotes again.
fn fault(cause: &Kind) -> String {
    match cause {
        Kind::UnknownField(typed, names) | Kind::UnknownVariant(typed, names) => {
            format!("`{typed}` is none of {}", names.join(", "))
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(file: &[u8], variables: &[(&str, &str)]) -> Result<Settings> {
        let store = tempfile::tempdir().unwrap();
        std::fs::write(store.path().join(FILE), file).unwrap();
        let overrides: Vec<_> =
            variables.iter().filter_map(|(name, value)| Override::from_variable(name, value)).collect();
        Settings::load(store.path(), &overrides)
    }

    #[test]
    fn variables_win_over_the_file() {
        let file = b"\xef\xbb\xbfembedding_model = 'a/b'\r\n\r\nredact = false\r\n";
        let settings = load(file, &[("ANNALS_EMBEDDING_MODEL", "c/d"), ("ANNALS_OFFLINE", "1"), ("ANNALS_STORE", "x")]);
        let Settings { embedding_model, offline, redact, .. } = settings.unwrap();
        assert_eq!((embedding_model.as_deref(), offline, redact), (Some("c/d"), true, false));
    }

    #[test]
    fn a_fault_names_its_place() {
        let in_file = load(b"\nredakt = false", &[]).unwrap_err().to_string();
        assert!(
            in_file.contains("annals.toml") && in_file.contains("line 2") && in_file.contains("redakt"),
            "{in_file}"
        );
        let in_variable = load(b"", &[("ANNALS_REDACT", "sometimes")]).unwrap_err().to_string();
        assert!(in_variable.contains("sometimes") && in_variable.contains("redact"), "{in_variable}");
        let unknown = load(b"", &[("ANNALS_PSEUDONYMS_KEY", "x")]).unwrap_err().to_string();
        assert_eq!(unknown, "invalid setting pseudonyms.key: `key` is none of key_file, model");
    }
}
