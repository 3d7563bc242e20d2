//! What a filter is made of.

use std::ops::{Bound, Not};

use annals_schemas::{Role, Time};

use crate::clock::Clock;
use crate::projection::keyword::Measure;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Condition {
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
    /// A label is one of these names.
    Named(Label, Vec<String>),
    Labelled(Label),
    Roles(Vec<Role>),
    Since(Time),
    Until(Time),
    /// A key of the metadata has one of these values.
    Equal(String, Vec<String>),
    Within(String, Bound<Measure>, Bound<Measure>),
    Present(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Label {
    Wing,
    Room,
    Session,
    Speaker,
}

impl Condition {
    /// Those that hold exactly when this does, with no [`All`](Self::All) among them.
    pub fn parts(&self) -> Vec<&Self> {
        if let Self::All(all) = self { all.iter().flat_map(Self::parts).collect() } else { vec![self] }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::All(each) | Self::Any(each) => each.iter().map(Self::count).sum::<usize>().max(1),
            Self::Not(inner) => inner.count(),
            _ => 1,
        }
    }

    /// The name that it asks of `label`, if that is one name.
    pub fn only(&self, label: Label) -> Option<&str> {
        match self {
            Self::Named(its, names) if *its == label && names.len() == 1 => Some(&names[0]),
            _ => None,
        }
    }

    pub fn is_outside_wings(&self) -> bool {
        matches!(self, Self::Not(inner) if **inner == Self::Labelled(Label::Wing))
    }

    pub fn is_only_of_time(&self) -> bool {
        match self {
            Self::All(each) | Self::Any(each) => each.iter().all(Self::is_only_of_time),
            Self::Not(inner) => inner.is_only_of_time(),
            other => matches!(other, Self::Since(_) | Self::Until(_)),
        }
    }

    /// Whether both are of the same label, of the role, or of the same end of time.
    pub fn is_of_a_kind_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Named(one, _), Self::Named(two, _)) => one == two,
            pair => matches!(
                pair,
                (Self::Roles(_), Self::Roles(_)) | (Self::Since(_), Self::Since(_)) | (Self::Until(_), Self::Until(_))
            ),
        }
    }

    pub fn set_zone(&mut self, clock: &Clock) {
        match self {
            Self::All(each) | Self::Any(each) => each.iter_mut().for_each(|it| it.set_zone(clock)),
            Self::Not(inner) => inner.set_zone(clock),
            Self::Since(time) | Self::Until(time) => *time = clock.local(*time),
            _ => {}
        }
    }
}

impl Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}
