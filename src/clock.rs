use std::sync::Arc;

use annals_schemas::Time;
use jiff::tz::TimeZone;

/// Tells the time in the users' zone.
#[derive(Clone)]
pub(crate) struct Clock {
    /// What a program or a test has put in the place of the system's clock.
    pub source: Option<Arc<dyn Fn() -> Time + Send + Sync>>,
    pub zone: TimeZone,
}

impl Default for Clock {
    fn default() -> Self {
        Self { source: None, zone: TimeZone::UTC }
    }
}

impl Clock {
    pub fn now(&self) -> Time {
        self.local(self.stamp())
    }

    /// The present without the zone, for the store's own records.
    pub fn stamp(&self) -> Time {
        self.source.as_ref().map_or_else(Time::now, |now| now())
    }

    /// See [`UserMemory::local_time`](crate::UserMemory::local_time).
    pub fn local(&self, time: Time) -> Time {
        time.in_zone(&self.zone)
    }
}
