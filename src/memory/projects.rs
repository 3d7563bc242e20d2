//! Which project a folder belongs to, and whether it is captured.

use std::path::PathBuf;

use super::UserMemory;
use crate::error::Result;
use crate::import::project::Project;

impl UserMemory {
    /// The project that `folder` belongs to.
    pub async fn project(&self, folder: impl Into<PathBuf>) -> Result<Option<Project>> {
        let folder = folder.into();
        self.blocking(move |_, _| Ok(Project::of(&folder.to_string_lossy()))).await
    }
}
