//! Which key and which membership a sync goes ahead with. Every refusal comes before anything is sent.

use std::collections::BTreeSet;

use annals_schemas::limits::check_name;
use annals_schemas::{Assertion, Invalid, UserId, name};

use super::file::{Contents, FileName, MAX_BYTES};
use super::key::VARIABLE;
use super::membership::Membership;
use super::scope::{Reach, Scope};
use super::target::{Listed, Target};
use super::{SyncKey, SyncOptions, SyncParts};
use crate::error::{Error, ErrorKind, Result};

/// The store's membership of `target`, which is new if it had none or is to join anew, and the key.
pub(super) fn admit(parts: &SyncParts, target: &Target, options: &SyncOptions) -> Result<(Membership, SyncKey)> {
    let keys = [parts.keys.to_vec(), SyncKey::in_environment()?].concat();
    if keys.is_empty() {
        return Err(refused(format!("{VARIABLE} is not set"))
            .with_hint("set it to the target's key; for a new target, `annals sync --new-key` makes one"));
    }
    let all = Membership::all(parts.store.folder)?;
    let earlier = all.iter().find(|it| it.target == target.to_string());
    if !options.joins && !all.is_empty() {
        let home = parts.descriptor.home()?;
        if earlier.map_or_else(|| all.iter().all(|it| !home.made(&it.home)), |it| !home.made(&it.home)) {
            return Err(refused("this store is a copy of one that syncs, so it syncs nothing yet")
                .with_hint(format!("`annals sync --join {target}` makes it a machine of its own")));
        }
    }
    let scope = scope(options, earlier.map(|it| &it.scope))?;
    if let Some(earlier) = earlier.filter(|_| !options.joins) {
        if earlier.scope.reach() != scope.reach() || !is_same_person(&earlier.scope, &scope) {
            return Err(refused(format!("this store syncs {} with {target}, and not {scope}", earlier.scope))
                .with_hint("name the target alone to go on as before; anything else needs a target of its own"));
        }
        let key = keys.into_iter().find(|key| key.tag() == earlier.key_tag).ok_or_else(|| wrong_key(target))?;
        let shares_retention = options.shares_retention.unwrap_or(earlier.shares_retention);
        return Ok((Membership { shares_retention, ..earlier.clone() }, key));
    }

    target.create()?;
    let files = target.list()?;
    let key = key_for(target, &files, keys, &all)?;
    check_reach(target, &files, &key, &scope)?;
    // The store must be there, to be told from its copies.
    parts.descriptor.prepare_to_write()?;
    let membership = Membership {
        target: target.to_string(),
        machine: uuid::Uuid::new_v4().simple().to_string()[..12].to_owned(),
        key_tag: key.tag(),
        scope,
        shares_retention: options.shares_retention.or(earlier.map(|it| it.shares_retention)).unwrap_or_default(),
        home: parts.descriptor.home()?.stamp(),
        last_number: 0,
        progress: Default::default(),
        last_synced: None,
        last_error: None,
    };
    Ok((membership, key))
}

fn is_same_person(one: &Scope, other: &Scope) -> bool {
    one.user() == other.user() && one.other(other.member()).is_none()
}

/// What the options ask for, with whatever they leave unsaid as it was `earlier`.
fn scope(options: &SyncOptions, earlier: Option<&Scope>) -> Result<Scope> {
    let user = options.user.as_ref().or(earlier.and_then(Scope::user)).cloned();
    let member = options.member.as_deref().or(earlier.and_then(Scope::member));
    let Some(wing) = options.wing.as_deref().or(earlier.and_then(Scope::wing)) else {
        if member.is_some() {
            return Err(refused("only a shared wing has members").with_hint("name the wing with --wing"));
        }
        return Ok(user.map_or(Scope::Store, Scope::User));
    };
    let user = user.unwrap_or_default();
    let member = member.or(Some(user.as_str()).filter(|_| user != UserId::default())).map(str::trim);
    let member = member.ok_or_else(|| {
        refused("the wing's other members need a name for you")
            .with_hint("give one that none of them has, with --as NAME")
    })?;
    check_name("wing", wing)?;
    check_name("member", member)?;
    if member.contains(':') || [Assertion::USER, "i", "me", "we"].contains(&&*name::normal(member)) {
        return Err(Invalid::new("member", format!("{member:?} has a colon, or could mean anyone")).into());
    }
    Ok(Scope::Wing { wing: wing.to_owned(), member: member.to_owned(), user })
}

/// The key of the target's files or, if it has none, the only one that no other target has.
fn key_for(target: &Target, files: &[Listed], mut keys: Vec<SyncKey>, joined: &[Membership]) -> Result<SyncKey> {
    let tags = BTreeSet::from_iter(files.iter().filter_map(|file| Some(FileName::within(&file.name)?.key_tag)));
    if !tags.is_empty() {
        return keys.into_iter().find(|key| tags.contains(&key.tag())).ok_or_else(|| wrong_key(target));
    }
    if keys.len() > 1 {
        keys.retain(|key| !joined.iter().any(|it| it.key_tag == key.tag() && it.target != target.to_string()));
    }
    keys.pop().filter(|_| keys.is_empty()).ok_or_else(|| {
        refused(format!("{VARIABLE} has several keys, and it is not clear which is for the new target {target}"))
            .with_hint("set it to that one alone for the first sync")
    })
}

/// Whoever forgets to name the wing must not give the team all that they have.
fn check_reach(target: &Target, files: &[Listed], key: &SyncKey, scope: &Scope) -> Result<()> {
    let (tag, mut unreadable) = (key.tag(), None);
    for Listed { name, .. } in files.iter().filter(|file| file.name.starts_with(&tag)) {
        let Some(sealed) = target.read(name, MAX_BYTES)? else { continue };
        let (what, flags) = match Contents::of(name, &sealed, key).map(|contents| contents.header.reach) {
            Ok(reach) if reach == scope.reach() => return Ok(()),
            Ok(Reach::Store) => ("whole stores".to_owned(), "neither --user nor --wing".to_owned()),
            Ok(Reach::User(_)) => ("one user".to_owned(), "that user's name in --user".to_owned()),
            Ok(Reach::Wing(wing)) => (format!("the wing {wing:?}"), format!("--wing {wing:?} --as NAME")),
            Err(error) => {
                unreadable = Some(format!("{name}: {}", error.explain()));
                continue;
            }
        };
        return Err(refused(format!("{target} is a target for {what}, and not for {scope}"))
            .with_hint(format!("join it with {flags}, or use another target")));
    }
    unreadable.map_or(Ok(()), |file| {
        Err(Error::damaged(format!("{target} cannot be joined, since none of its files can be read: {file}"))
            .with_hint("nothing was changed; wait until they have arrived, or sync on the machine that wrote them"))
    })
}

fn wrong_key(target: &Target) -> Error {
    refused(format!("wrong key: {target} is encrypted with another than the one in {VARIABLE}"))
        .with_hint("nothing was read or written; set it to the key that the target's other machines have")
}

fn refused(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Invalid, message)
}
