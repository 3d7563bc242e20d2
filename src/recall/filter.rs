//! Which episodes may be hits. Filters are exact, and apply before any candidate is cut.

use std::ops::RangeInclusive;

use annals_schemas::name::normal;
use annals_schemas::{Invalid, Role, Time, UserId};

use crate::backend;
use crate::digest::Digest;
use crate::error::Result;
use crate::projection::catalog::{RowId, UserCatalog};
use crate::projection::keyword::{Keywords, metadata_term};
use crate::store::remote::{label, seconds};

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Filter {
    pub wing: Option<String>,
    pub room: Option<String>,
    pub session: Option<String>,
    /// A session to leave out, from a time on or else wholly.
    pub without_session: Option<(String, Option<Time>)>,
    /// Empty for any.
    pub roles: Vec<Role>,
    pub metadata: Vec<(String, String)>,
    pub since: Option<Time>,
    pub until: Option<Time>,
}

/// A filter in the terms of one user's catalog.
pub(super) struct RowFilter<'a> {
    pub catalog: UserCatalog<'a>,
    wing: Option<Digest>,
    room: Option<Digest>,
    session: Option<u32>,
    without_session: Option<(u32, i64)>,
    roles: &'a [Role],
    times: RangeInclusive<i64>,
    /// For each row, whether it has all the metadata asked for.
    has_metadata: Option<Vec<bool>>,
    /// There is no filter and every row is live, so none need be read.
    admits_all: bool,
}

impl Filter {
    pub fn validate(&self) -> Result<(), Invalid> {
        match self.since.zip(self.until) {
            Some((since, until)) if since > until => {
                Err(Invalid::new("time range", format!("since {since} is later than until {until}")))
            }
            _ => Ok(()),
        }
    }

    /// The part that an index on a server can apply. It admits all that the whole does.
    pub fn for_remote(&self, user: &UserId) -> backend::Filter {
        let [wing, room] = [&self.wing, &self.room].map(|name| name.as_deref().map(|it| label(Some(normal(it)))));
        let session = self.session.as_ref().map(|name| label(Some(name)));
        let roles = self.roles.iter().map(|role| role.as_str().to_owned()).collect();
        let (since, until) = (self.since.map(seconds), self.until.map(seconds));
        backend::Filter { user: label(Some(user)), wing, room, session, roles, since, until }
    }

    /// Applies all but the metadata, which the catalog does not hold.
    pub fn for_rows<'a>(&'a self, catalog: UserCatalog<'a>) -> RowFilter<'a> {
        RowFilter {
            wing: self.wing.as_ref().map(Digest::of_name),
            room: self.room.as_ref().map(Digest::of_name),
            // No row is in a session that does not exist.
            session: self.session.as_ref().map(|name| catalog.session_id(name).unwrap_or(u32::MAX)),
            without_session: self
                .without_session
                .as_ref()
                .and_then(|(name, since)| Some((catalog.session_id(name)?, since.map_or(i64::MIN, Time::unix_micros)))),
            roles: &self.roles,
            times: self.since.map_or(i64::MIN, Time::unix_micros)..=self.until.map_or(i64::MAX, Time::unix_micros),
            has_metadata: None,
            admits_all: *self == Self::default() && catalog.episodes == catalog.rows.len(),
            catalog,
        }
    }
}

impl RowFilter<'_> {
    pub fn require_metadata(&mut self, keywords: &Keywords, user: &UserId, key: &str, value: &str) -> Result<()> {
        let mut has = vec![false; self.catalog.rows.len()];
        keywords.postings(user, &metadata_term(key, value), |seq, _| {
            if let Some(row) = self.catalog.row_of(seq) {
                has[row as usize] = self.admits(row);
            }
        })?;
        self.has_metadata = Some(has);
        Ok(())
    }

    #[inline]
    pub fn admits(&self, id: RowId) -> bool {
        self.admits_all || self.passes(id)
    }

    fn passes(&self, id: RowId) -> bool {
        let row = &self.catalog.rows[id as usize];
        row.is_live
            && self.wing.is_none_or(|wing| wing == row.wing)
            && self.room.is_none_or(|room| room == row.room)
            && self.session.is_none_or(|session| Some(session) == row.session)
            && self.without_session.is_none_or(|(session, since)| Some(session) != row.session || row.time < since)
            && (self.roles.is_empty() || self.roles.contains(&row.role))
            && self.times.contains(&row.time)
            && self.has_metadata.as_ref().is_none_or(|has| has[id as usize])
    }
}
