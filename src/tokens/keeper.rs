//! A store's tokens, wherever they are.
//!
//! With a shared log, new tokens go beside it. Those in this host's folder stay good here, unless any host revokes them.

use std::collections::HashSet;
use std::path::Path;

use annals_schemas::{Time, UserId};

use super::folder::Folder;
use super::grant::{Grant, Kept, NewToken, hash, secret};
use crate::clock::Clock;
use crate::error::{Error, ErrorKind, Result};
use crate::lock::{Lock, lock_path};
use crate::log::{Key, Log, Shared, TokenRow, TokenState};
use crate::tombstone::user_hash;

/// For how long an expired token is still listed, and refused as such.
const EXPIRED_KEPT_MICROS: i64 = 7 * 86_400_000_000;

pub(crate) struct Keeper<'a> {
    store: &'a Path,
    folder: Folder,
    log: &'a dyn Log,
}

impl<'a> Keeper<'a> {
    pub fn new(store: &'a Path, log: &'a dyn Log) -> Self {
        Self { store, folder: Folder::of(store), log }
    }

    /// Also drops the tokens of the same user that expired long ago.
    pub fn create(&self, new: NewToken, clock: &Clock) -> Result<(String, Grant)> {
        let secret = secret()?;
        let token = Kept { grant: new.granted(&hash(&secret), clock)?, hash: hash(&secret) };
        let _turn = self.hold()?;
        if let Some(user) = &token.grant.user {
            let long_ago = Time::from_unix_micros(token.grant.created.unix_micros() - EXPIRED_KEPT_MICROS, 0)?;
            let stale = self.those(Some(user), |it| it.grant.has_expired(long_ago))?;
            self.log.shared().map_or(Ok(()), |shared| shared.delete_tokens(&hashes(&stale)))?;
            stale.iter().try_for_each(|token| self.folder.remove(token))?;
        }
        match self.log.shared() {
            Some(shared) => shared.add_tokens(&[row(&token)?])?,
            None => self.folder.add(&token)?,
        }
        Ok((secret, token.grant))
    }

    /// None if it is unknown or revoked. It may have expired.
    pub fn find(&self, secret: &str) -> Result<Option<Grant>> {
        let hash = hash(secret);
        match self.log.shared().map(|shared| shared.token(&hash)).transpose()? {
            None => {
                self.folder.find(&hash)?.map_or_else(|| self.check_not_migrated().map(|()| None), |it| Ok(Some(it)))
            }
            Some(TokenState::Granted(json)) => parse(&json).map(Some),
            Some(TokenState::Revoked) => Ok(None),
            Some(TokenState::Unknown) => {
                let Some(grant) = self.folder.find(&hash)? else { return Ok(None) };
                Ok(self.of_forgotten_users(vec![Kept { hash, grant: grant.clone() }])?.is_empty().then_some(grant))
            }
        }
    }

    /// One user's or else all, the oldest first.
    pub fn list(&self, user: Option<&UserId>) -> Result<Vec<Grant>> {
        let mut grants = Vec::from_iter(self.unrevoked(user)?.into_iter().map(|token| token.grant));
        grants.sort_by_key(|grant| grant.created);
        Ok(grants)
    }

    /// Revokes one of a user's, or else of anyone's.
    pub fn revoke(&self, id_or_secret: &str, user: Option<&UserId>) -> Result<Grant> {
        let (_turn, hash) = (self.hold()?, hash(id_or_secret));
        let mut meant = self.unrevoked(user)?;
        meant.retain(|token| token.grant.id == id_or_secret || token.hash == hash);
        self.revoke_all(&meant)?;
        meant.pop().map(|token| token.grant).ok_or_else(|| Error::new(ErrorKind::NotFound, "there is no such token"))
    }

    /// Revokes a user's tokens, and leaves the name in no file of theirs.
    pub fn erase(&self, user: &UserId) -> Result<()> {
        self.revoke_all(&self.those(Some(user), |_| true)?)?;
        self.log.shared().map_or(Ok(()), |shared| shared.scrub_tokens())
    }

    /// Does the same for each token whose user has been forgotten since it was made.
    pub fn erase_forgotten(&self) -> Result<()> {
        let void = self.of_forgotten_users(self.those(None, |_| true)?)?;
        self.revoke_all(&void)?;
        self.log.shared().filter(|_| !void.is_empty()).map_or(Ok(()), |shared| shared.scrub_tokens())
    }

    /// Keeps this host's other processes from making or revoking a token, so that a migration misses none.
    pub fn hold(&self) -> Result<Lock> {
        let lock = Lock::acquire(&lock_path(self.store, "tokens"))?;
        self.check_not_migrated().map(|()| lock)
    }

    /// Fails if the tokens have gone elsewhere with the log.
    fn check_not_migrated(&self) -> Result<()> {
        match self.log.read() {
            Err(moved) if moved.kind() == ErrorKind::BackendMismatch => Err(moved),
            // A log that is damaged must not keep a token from being revoked.
            _ => Ok(()),
        }
    }

    /// Gives the store's next log, `shared` or embedded, these tokens and no others.
    pub fn carry(&self, shared: Option<&dyn Shared>) -> Result<()> {
        let tokens = self.unrevoked(None)?;
        let carried: HashSet<_> = hashes(&tokens).into_iter().collect();
        let Some(shared) = shared else {
            let held = self.folder.list(None)?;
            held.iter().filter(|it| !carried.contains(&*it.hash)).try_for_each(|it| self.folder.remove(it))?;
            let held: HashSet<_> = hashes(&held).into_iter().collect();
            return tokens.iter().filter(|it| !held.contains(&*it.hash)).try_for_each(|it| self.folder.add(it));
        };
        let held = shared.tokens(None)?;
        shared.revoke_tokens(&Vec::from_iter(held.iter().map(|it| &*it.hash).filter(|it| !carried.contains(it))))?;
        shared.add_tokens(&tokens.iter().map(row).collect::<Result<Vec<_>>>()?)
    }

    /// Moves the folder's tokens beside a `shared` log, where they are good on every host.
    pub fn share(&self, shared: &dyn Shared) -> Result<()> {
        let tokens = self.folder.list(None)?;
        shared.add_tokens(&tokens.iter().map(row).collect::<Result<Vec<_>>>()?)?;
        tokens.iter().try_for_each(|token| self.folder.remove(token))
    }

    fn unrevoked(&self, user: Option<&UserId>) -> Result<Vec<Kept>> {
        let Some(shared) = self.log.shared() else { return self.folder.list(user) };
        let mut tokens = shared_tokens(shared, user)?;
        for token in self.folder.list(user)? {
            tokens.extend(matches!(shared.token(&token.hash)?, TokenState::Unknown).then_some(token));
        }
        Ok(tokens)
    }

    /// Includes the folder's copies of tokens that are shared, or that another host has revoked.
    fn those(&self, user: Option<&UserId>, is_wanted: impl Fn(&Kept) -> bool) -> Result<Vec<Kept>> {
        let shared = self.log.shared().map(|shared| shared_tokens(shared, user)).transpose()?;
        Ok(self.folder.list(user)?.into_iter().chain(shared.into_iter().flatten()).filter(is_wanted).collect())
    }

    fn revoke_all(&self, tokens: &[Kept]) -> Result<()> {
        self.log.shared().map_or(Ok(()), |shared| shared.revoke_tokens(&hashes(tokens)))?;
        tokens.iter().try_for_each(|token| self.folder.remove(token))
    }

    /// Those of the tokens whose user has been forgotten whole since they were made.
    fn of_forgotten_users(&self, tokens: Vec<Kept>) -> Result<Vec<Kept>> {
        let (view, mut void) = (self.log.read()?, Vec::new());
        let latest = view.find(&Key::salt())?;
        let Some(keys) = latest.as_ref().and_then(|record| record.event.change.erased_keys()) else { return Ok(void) };
        let keyed = |token: Kept| Some((Key::erased(&user_hash(token.grant.user.as_ref()?, &keys.salt)), token));
        let tokens = Vec::from_iter(tokens.into_iter().filter_map(keyed));
        view.expect_keys(&mut tokens.iter().map(|(key, _)| key.clone()))?;
        for (key, token) in tokens {
            let erased = token.grant.user.as_ref().map_or(Ok(None), |user| view.seq_for(&key, user.into()))?;
            let erasure = erased.map_or(Ok(None), |seq| view.get(seq))?;
            let is_void = erasure.is_some_and(|erasure| token.grant.created <= erasure.event.recorded);
            void.extend(is_void.then_some(token));
        }
        Ok(void)
    }
}

/// A damaged row is no token, like a damaged file.
fn shared_tokens(shared: &dyn Shared, user: Option<&UserId>) -> Result<Vec<Kept>> {
    let kept = |TokenRow { hash, grant, .. }| {
        Some(Kept { hash, grant: parse(&grant).inspect_err(|error| tracing::warn!("{error}")).ok()? })
    };
    Ok(shared.tokens(user)?.into_iter().filter_map(kept).collect())
}

fn parse(json: &str) -> Result<Grant> {
    Grant::parse(json.as_bytes()).map_err(|cause| Error::damaged(format!("a shared token is damaged: {cause}")))
}

fn row(Kept { hash, grant }: &Kept) -> Result<TokenRow> {
    Ok(TokenRow { hash: hash.clone(), user: grant.user.as_ref().map(UserId::to_string), grant: grant.to_json()? })
}

fn hashes(tokens: &[Kept]) -> Vec<&str> {
    tokens.iter().map(|token| &*token.hash).collect()
}
