//! The key of the pseudonyms, and looking one up.

use std::path::PathBuf;

use annals_facts::pseudonyms::{PseudonymKind, Pseudonyms, kind_of};

use super::{Memory, UserMemory, parts};
use crate::error::{Error, ErrorKind, Result};

impl Memory {
    /// Makes the key under which retention and snapshots pseudonymise, and gives its file. It is an error if there is one.
    ///
    /// A store makes its first one itself, unless `pseudonyms.key_file` is set or the log is in PostgreSQL.
    pub async fn create_pseudonym_key(&self) -> Result<PathBuf> {
        self.blocking(|store| parts::pseudonymiser(store).key.create()).await
    }

    /// Deletes that key, and gives the file that it was in. Without a copy of it, no name can be matched to a pseudonym
    /// that it made, and a store that has pseudonyms makes no more until [another is made](Self::create_pseudonym_key).
    pub async fn destroy_pseudonym_key(&self) -> Result<PathBuf> {
        self.blocking(|store| parts::pseudonymiser(store).key.destroy()).await
    }
}

impl UserMemory {
    /// What stands for a name or a detail in this user's pseudonymised facts. Without a `kind`, its shape tells which it is.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap();
    /// let memory = annals::Memory::open(&folder).await?;
    /// memory.create_pseudonym_key().await?;
    /// assert!(memory.user("ana")?.pseudonym("Teo", None).await?.starts_with("person_"));
    /// # Ok(()) }
    /// ```
    pub async fn pseudonym(&self, value: impl Into<String>, kind: Option<PseudonymKind>) -> Result<String> {
        let value = value.into();
        if !value.contains(char::is_alphanumeric) {
            return Err(Error::new(
                ErrorKind::Invalid,
                format!("{value:?} has no letter or digit, and so no pseudonym"),
            ));
        }
        self.blocking(move |store, user| {
            let pseudonyms = Pseudonyms::new(&parts::pseudonymiser(store).key.read()?, user);
            Ok(pseudonyms.of(kind.unwrap_or_else(|| kind_of(&value)), &value))
        })
        .await
    }
}
