//! How much of a store is synced with a target, and the form in which that leaves and arrives.

use std::collections::BTreeMap;
use std::fmt;

use annals_schemas::item::Item;
use annals_schemas::{Notice, UserId, name};
use serde::{Deserialize, Serialize};

use super::members;
use crate::items::{Names, wing_hash};
use crate::log::Owner;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Scope {
    Store,
    User(UserId),
    /// Each member has the wing under a user of their own choice, which the target does not learn.
    Wing {
        user: UserId,
        wing: String,
        member: String,
    },
}

/// What a target is for, which all its machines must agree on.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reach {
    Store,
    /// By a hash, since the name may be forgotten.
    User(Owner),
    Wing(String),
}

impl PartialEq for Reach {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Store, Self::Store) => true,
            (Self::User(one), Self::User(other)) => one == other,
            (Self::Wing(one), Self::Wing(other)) => name::same(one, other),
            _ => false,
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Store => f.write_str("the whole store"),
            Self::User(user) => write!(f, "the user {user}"),
            Self::Wing { user, wing, member } => write!(f, "the wing {wing:?} of the user {user}, as {member:?}"),
        }
    }
}

impl Scope {
    pub fn reach(&self) -> Reach {
        match self {
            Self::Store => Reach::Store,
            Self::User(user) => Reach::User(user.into()),
            Self::Wing { wing, .. } => Reach::Wing(wing.clone()),
        }
    }

    pub fn user(&self) -> Option<&UserId> {
        if let Self::User(user) | Self::Wing { user, .. } = self { Some(user) } else { None }
    }

    pub fn wing(&self) -> Option<&str> {
        if let Self::Wing { wing, .. } = self { Some(wing) } else { None }
    }

    pub fn member(&self) -> Option<&str> {
        if let Self::Wing { member, .. } = self { Some(member) } else { None }
    }

    pub fn has_user(&self, user: &UserId) -> bool {
        self.user().is_none_or(|own| own == user)
    }

    /// The `writer` of a file, if that is another member.
    pub fn other<'a>(&self, writer: Option<&'a str>) -> Option<&'a str> {
        writer.filter(|writer| self.member().is_some_and(|own| !name::same(own, writer)))
    }

    /// A store's item as the target may have it, if at all. An episode that `was_in_wing` once is withdrawn from it.
    pub fn outgoing(&self, item: Item, was_in_wing: bool) -> Option<Item> {
        let item = Some(item).filter(|item| self.has_user(item.user()))?;
        let Some(wing) = self.wing() else { return Some(item) };
        members::for_wing(item, wing, was_in_wing).map(|item| self.unnamed(item))
    }

    /// An item of one's own under the user that the target has it under.
    pub fn unnamed(&self, mut item: Item) -> Item {
        if self.wing().is_some() {
            item.give_to(&UserId::default());
        }
        item
    }

    /// An item that `writer` sent, as the store is to have it, if at all.
    pub fn incoming(&self, mut item: Item, writer: Option<&str>) -> Option<Item> {
        let Self::Wing { user, wing, .. } = self else { return Some(item).filter(|item| self.has_user(item.user())) };
        item.give_to(user);
        match self.other(writer) {
            Some(member) => members::from_member(item, member, wing),
            None => Some(item),
        }
    }

    /// A wing learns only of what was in it.
    pub fn outgoing_notice(&self, notice: &Notice) -> Option<Notice> {
        let mut notice = Notice { kept: Vec::new(), ..Some(notice).filter(|it| self.has_owner(it))?.clone() };
        if let Some(wing) = self.wing() {
            notice.names = [notice.names.remove_entry(&wing_hash(Some(wing)))?].into();
            notice.owner.clear();
        }
        Some(notice)
    }

    /// Another member's names reach only what is theirs.
    pub fn incoming_notice(&self, mut notice: Notice, writer: Option<&str>) -> Option<Notice> {
        let Self::Wing { user, .. } = self else { return Some(notice).filter(|it| self.has_owner(it)) };
        notice.owner = Owner::from(user).to_string();
        if let member @ Some(_) = self.other(writer) {
            let names = notice.names.into_values().flatten().map(|name| Names::by(member).bind(name));
            notice.names = BTreeMap::from([(wing_hash(None), names.collect())]);
        }
        Some(notice)
    }

    fn has_owner(&self, notice: &Notice) -> bool {
        self.user().is_none_or(|user| Owner::parse(&notice.owner) == Some(user.into()))
    }
}
