//! A filter in the terms of one user's indexes.

use annals_schemas::name::normal;
use annals_schemas::{Role, Seq, UserId};
use foldhash::HashSet;

use super::Filter;
use super::condition::{Condition, Label};
use crate::backend;
use crate::digest::Digest;
use crate::error::Result;
use crate::projection::catalog::{Catalog, Row, RowId};
use crate::projection::keyword::{Keywords, labels};
use crate::store::remote::{label, seconds};

pub(crate) struct RowFilter<'a> {
    pub catalog: &'a Catalog,
    test: Test,
    /// There is no filter and every row is live, so none need be read.
    admits_all: bool,
}

/// What is told each posting.
type Visit<'a> = &'a mut dyn FnMut(Seq, u32);

enum Test {
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
    Wings(HashSet<Digest>),
    Rooms(HashSet<Digest>),
    Sessions(HashSet<Option<u32>>),
    Roles(Vec<Role>),
    Since(i64),
    Until(i64),
    /// By row, for what only the keyword index knows.
    Marked(Vec<bool>),
}

impl Filter {
    /// The part that an index on a server can apply. It admits all that the whole does.
    pub(crate) fn for_remote(&self, user: &UserId) -> backend::Filter {
        let [wing, room] = [Label::Wing, Label::Room].map(|it| self.only(it).map(|name| label(Some(normal(name)))));
        let session = self.only(Label::Session).map(|name| label(Some(name)));
        let roles = self.required().into_iter().find_map(|it| match it {
            Condition::Roles(roles) => Some(roles.iter().map(|role| role.as_str().to_owned()).collect()),
            _ => None,
        });
        let (since, until) = self.times();
        let (roles, since, until) = (roles.unwrap_or_default(), since.map(seconds), until.map(seconds));
        backend::Filter { user: label(Some(user)), wing, room, session, roles, since, until }
    }

    pub(crate) fn for_rows<'a>(&self, catalog: &'a Catalog, keywords: &Keywords) -> Result<RowFilter<'a>> {
        let tests = self.required().into_iter().map(|it| Test::of(it, catalog, keywords));
        let admits_all = self.is_empty() && catalog.episodes == catalog.rows.len();
        Ok(RowFilter { test: Test::All(tests.collect::<Result<_>>()?), catalog, admits_all })
    }
}

impl RowFilter<'_> {
    #[inline]
    pub fn admits(&self, id: RowId) -> bool {
        let row = || &self.catalog.rows[id as usize];
        self.admits_all || (row().is_live && self.test.passes(id, row()))
    }
}

impl Test {
    fn of(condition: &Condition, catalog: &Catalog, keywords: &Keywords) -> Result<Self> {
        let test = |condition| Self::of(condition, catalog, keywords);
        let not = |test| Self::Not(Box::new(test));
        let marked = |find: &dyn Fn(Visit) -> Result<()>| {
            let mut marks = vec![false; catalog.rows.len()];
            find(&mut |seq, _| catalog.row_of(seq).into_iter().for_each(|row| marks[row as usize] = true))?;
            Ok(Self::Marked(marks))
        };
        let holding =
            |terms: Vec<String>| marked(&|mark| terms.iter().try_for_each(|it| keywords.postings(it, &mut *mark)));
        match condition {
            Condition::All(each) => each.iter().map(test).collect::<Result<_>>().map(Self::All),
            Condition::Any(each) => each.iter().map(test).collect::<Result<_>>().map(Self::Any),
            Condition::Not(inner) => test(inner).map(not),
            Condition::Named(Label::Wing, names) => Ok(Self::Wings(names.iter().map(Digest::of_name).collect())),
            Condition::Named(Label::Room, names) => Ok(Self::Rooms(names.iter().map(Digest::of_name).collect())),
            Condition::Named(Label::Session, names) => {
                Ok(Self::Sessions(names.iter().filter_map(|name| catalog.session_id(name)).map(Some).collect()))
            }
            Condition::Named(Label::Speaker, names) => holding(names.iter().map(|it| labels::speaker(it)).collect()),
            Condition::Labelled(Label::Wing) => Ok(not(Self::Wings(HashSet::from_iter([Digest::NONE])))),
            Condition::Labelled(Label::Room) => Ok(not(Self::Rooms(HashSet::from_iter([Digest::NONE])))),
            Condition::Labelled(Label::Session) => Ok(not(Self::Sessions(HashSet::from_iter([None])))),
            Condition::Labelled(Label::Speaker) => {
                Ok(Self::Marked(catalog.rows.iter().map(|row| row.speaker != Digest::NONE).collect()))
            }
            Condition::Roles(roles) => Ok(Self::Roles(roles.clone())),
            Condition::Since(time) => Ok(Self::Since(time.unix_micros())),
            Condition::Until(time) => Ok(Self::Until(time.unix_micros())),
            Condition::Equal(key, values) => holding(values.iter().map(|value| labels::value(key, value)).collect()),
            Condition::Present(key) => holding(vec![labels::key(key)]),
            Condition::Within(key, from, to) => {
                marked(&|mark| keywords.postings_within(labels::range(key, *from, *to), mark))
            }
        }
    }

    fn passes(&self, id: RowId, row: &Row) -> bool {
        match self {
            Self::All(each) => each.iter().all(|test| test.passes(id, row)),
            Self::Any(each) => each.iter().any(|test| test.passes(id, row)),
            Self::Not(inner) => !inner.passes(id, row),
            Self::Wings(wings) => wings.contains(&row.wing),
            Self::Rooms(rooms) => rooms.contains(&row.room),
            Self::Sessions(sessions) => sessions.contains(&row.session),
            Self::Roles(roles) => roles.contains(&row.role),
            Self::Since(time) => *time <= row.time,
            Self::Until(time) => row.time <= *time,
            Self::Marked(marks) => marks[id as usize],
        }
    }
}
