//! A pool of connections whose calls block, time out, and are tried again where that is safe.

use std::error::Error as _;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use annals_net::{BULK_FACTOR, Patience};
use annals_schemas::UserId;
use annals_workers::with_causes;
use deadpool_postgres::{Manager, Object, Pool, PoolError};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::{Address, VARIABLE};
use crate::backend;
use crate::error::{Error, ErrorKind, Result};
use crate::log::Owner;
use crate::per_process::PerProcess;
use crate::settings::secret;

const CONNECTIONS: usize = 16;

/// Whatever the server's defaults: commits are durable, a host that freezes or vanishes loses its locks, and a plan that
/// was made while a table was small stays good as it grows.
const SESSION_SETTINGS: &str = "
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '60s';
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;
    SET enable_seqscan = off; SET jit = off";

/// Whether the policy for confined roles applies to this one.
const IS_CONFINED: &str = "
    SELECT FROM pg_policy, unnest(polroles) AS role
    WHERE polrelid = to_regclass(quote_ident(current_schema()) || '.annals_log') AND polname = 'annals_confined'
    AND row_security_active(polrelid) AND pg_has_role(role, 'USAGE')";

/// Drives every connection. It is not the program's runtime, which may have one thread, and that waiting for us.
static RUNTIME: PerProcess<io::Result<Runtime>> = PerProcess::new(|| {
    Builder::new_multi_thread().worker_threads(1).thread_name("annals-postgres").enable_all().build()
});

pub(in crate::backend) type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

/// Something that answers queries.
pub(in crate::backend) trait Sql {
    fn query(&self, sql: &str, params: Params) -> Result<Vec<Row>>;

    /// The user whom the role was confined to when it was first asked, if it was.
    fn confined_to(&self) -> Result<Option<&UserId>>;

    /// The same user, as the tables note who wrote a row.
    fn author(&self) -> Result<Option<i64>> {
        Ok(self.confined_to()?.map(|user| Owner::from(user).0.cast_signed()))
    }
}

#[derive(Clone)]
pub(in crate::backend) struct Database {
    pool: Pool,
    runtime: &'static Runtime,
    pub target: Arc<str>,
    timeout: Duration,
    /// For how long a server that is away is waited for.
    patience: Duration,
    confined_to: Arc<OnceLock<Option<UserId>>>,
}

impl Database {
    /// The database that the environment names. Nothing is connected until it is used.
    pub fn new(timeout: Duration, patience: Duration) -> Result<Self> {
        let address = Address::parse(&backend::address(VARIABLE)?, secret)?;
        let (target, tls) = (address.target().into(), MakeRustlsConnect::new(address.tls.config()?));
        let failed = |cause| Error::new(ErrorKind::Storage, format!("cannot set up PostgreSQL's client: {cause}"));
        let pool = Pool::builder(Manager::new(address.config, tls)).max_size(CONNECTIONS).build();
        let pool = pool.map_err(|cause| failed(cause.to_string()))?;
        let runtime = RUNTIME.get().as_ref().map_err(|cause| failed(cause.to_string()))?;
        Ok(Self { pool, runtime, target, timeout, patience, confined_to: Arc::default() })
    }

    /// Runs `work` on a connection, and again on another while the server is away.
    pub fn retrying<T>(&self, mut work: impl FnMut(Session) -> Result<T>) -> Result<T> {
        let is_away = |error: &Error| error.kind() == ErrorKind::Unavailable && !error.is_outdated();
        let attempt = || self.session().and_then(&mut work);
        Patience::of(self.patience).retry(attempt, |error| is_away(error).then_some(Duration::ZERO))
    }

    fn session(&self) -> Result<Session> {
        let client = self.wait(self.timeout, self.pool.get())?.map_err(|cause| match cause {
            PoolError::Backend(cause) => self.failure(&cause),
            cause => self.away(cause),
        })?;
        let is_new = Object::metrics(&client).recycled.is_none();
        let session =
            Session { client: Some(client), database: self.clone(), timeout: self.timeout, is_dirty: false.into() };
        if is_new {
            session.execute(SESSION_SETTINGS)?;
        }
        Ok(session)
    }

    /// Asks `sql`, the first time.
    fn confinement(&self, sql: &impl Sql) -> Result<Option<&UserId>> {
        if let Some(known) = self.confined_to.get() {
            return Ok(known.as_ref());
        }
        let user = match sql.query(IS_CONFINED, &[])?.is_empty() {
            true => None,
            false => Some(sql.query("SELECT annals_user()", &[])?[0].get::<_, &str>(0).parse()?),
        };
        Ok(self.confined_to.get_or_init(|| user).as_ref())
    }

    fn wait<T>(&self, timeout: Duration, work: impl Future<Output = T>) -> Result<T> {
        let outcome = self.runtime.block_on(async { tokio::time::timeout(timeout, work).await });
        outcome.map_err(|_| self.away(format!("no answer within {} s", timeout.as_secs())))
    }

    fn failure(&self, cause: &tokio_postgres::Error) -> Error {
        let is_passing = match cause.code() {
            // Connections, deadlocks, and a server that is stopping or starting.
            Some(code) => ["08", "40", "57"].contains(&&code.code()[..2]) || *code == SqlState::TOO_MANY_CONNECTIONS,
            // A certificate that is refused is an I/O error too.
            None => match cause.source().and_then(|source| source.downcast_ref::<io::Error>()) {
                Some(cause) => cause.kind() != io::ErrorKind::InvalidData,
                None => cause.is_closed(),
            },
        };
        // The server's details may quote a row.
        let cause = cause.as_db_error().map_or_else(|| with_causes(cause), |refusal| refusal.message().to_owned());
        if is_passing {
            return self.away(cause);
        }
        Error::new(ErrorKind::Storage, format!("cannot use PostgreSQL at {}: {cause}", self.target))
    }

    fn away(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::Unavailable, format!("cannot reach PostgreSQL at {}: {cause}", self.target))
    }
}

/// Each query may be sent twice, and on any connection.
impl Sql for Database {
    fn query(&self, sql: &str, params: Params) -> Result<Vec<Row>> {
        self.retrying(|session| session.query(sql, params))
    }

    fn confined_to(&self) -> Result<Option<&UserId>> {
        self.confinement(self)
    }
}

/// One connection. If it is dropped in a transaction or after a failure, it is closed, which rolls back and unlocks.
pub(in crate::backend) struct Session {
    client: Option<Object>,
    database: Database,
    timeout: Duration,
    is_dirty: AtomicBool,
}

impl Session {
    /// Runs statements that have no parameters.
    pub fn execute(&self, sql: &str) -> Result<()> {
        self.wait(self.client().batch_execute(sql))
    }

    /// Starts a transaction, whose statements are given longer, since they may queue for a lock or be large.
    pub fn begin(&mut self) -> Result<()> {
        self.is_dirty.store(true, Relaxed);
        self.execute("BEGIN").map(|()| self.timeout = self.database.timeout * BULK_FACTOR)
    }

    /// Lifts the time limit, for statements that copy a whole table.
    pub fn wait_without_limit(&mut self) {
        self.timeout = Duration::MAX;
    }

    pub fn commit(self) -> Result<()> {
        self.execute("COMMIT").map(|()| self.is_dirty.store(false, Relaxed))
    }

    pub fn roll_back(self) -> Result<()> {
        self.execute("ROLLBACK").map(|()| self.is_dirty.store(false, Relaxed))
    }

    /// Gives the connection back once `sql` has run on it, without waiting for that.
    pub fn finish_with(mut self, sql: &'static str) {
        self.database.runtime.spawn(async move {
            let outcome = tokio::time::timeout(self.timeout, self.client().batch_execute(sql)).await;
            *self.is_dirty.get_mut() |= !matches!(outcome, Ok(Ok(())));
        });
    }

    fn client(&self) -> &Object {
        self.client.as_ref().expect("it is there until it is dropped")
    }

    fn wait<T>(&self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        let outcome = self.database.wait(self.timeout, work);
        let outcome = outcome.and_then(|answer| answer.map_err(|cause| self.database.failure(&cause)));
        outcome.inspect_err(|_| self.is_dirty.store(true, Relaxed))
    }
}

impl Sql for Session {
    fn query(&self, sql: &str, params: Params) -> Result<Vec<Row>> {
        self.wait(async { self.client().query(&self.client().prepare_cached(sql).await?, params).await })
    }

    fn confined_to(&self) -> Result<Option<&UserId>> {
        self.database.confinement(self)
    }
}

impl<S: Sql> Sql for &S {
    fn query(&self, sql: &str, params: Params) -> Result<Vec<Row>> {
        S::query(self, sql, params)
    }

    fn confined_to(&self) -> Result<Option<&UserId>> {
        S::confined_to(self)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if *self.is_dirty.get_mut() {
            drop(self.client.take().map(Object::take));
        }
    }
}
