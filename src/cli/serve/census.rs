//! The whole store's status, whose cost grows with the store. However many ask, counting takes a tenth of the time.

use std::time::Duration;

use annals::{Memory, Result, Status};

use super::paced::Paced;

#[derive(Clone)]
pub struct Census(Paced<Status>);

impl Census {
    pub fn new(memory: Memory) -> Self {
        Self(Paced::new(Duration::MAX, move || {
            let memory = memory.clone();
            async move { memory.status().await }
        }))
    }

    pub async fn status(&self) -> Result<Status> {
        self.0.ask().await
    }
}
