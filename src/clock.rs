use std::sync::Arc;

use annals_schemas::Time;

/// Tells the time: the system's, unless a program or a test has put another in its place.
#[derive(Clone, Default)]
pub(crate) struct Clock(pub Option<Arc<dyn Fn() -> Time + Send + Sync>>);

impl Clock {
    pub fn now(&self) -> Time {
        self.0.as_ref().map_or_else(Time::now, |now| now())
    }
}
