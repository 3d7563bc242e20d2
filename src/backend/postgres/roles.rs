//! Confining a role to one user, and releasing it.

use annals_schemas::{Seq, UserId};

use super::database::{Session, Sql};
use super::log::PostgresLog;
use super::scour::scour;
use super::{functions, policies, tokens};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{ConfinedRole, Owner, Roles, Writers};

/// PostgreSQL keeps all of a table's grants in one row, which must fit in a page.
const MOST_ROLES: usize = 1000;

/// `numbers` are those under which the transaction `xact` may store events. Statistics would keep users' names.
const CREATE: &str = "
    CREATE TABLE IF NOT EXISTS annals_roles (
        role regrole PRIMARY KEY, owner bigint NOT NULL, name text NOT NULL, xact bigint, numbers bigint[]);
    ALTER TABLE annals_roles ALTER name SET STATISTICS 0;
    DELETE FROM annals_roles WHERE role NOT IN (SELECT oid FROM pg_roles)";
const LIST: &str = "SELECT rolname::text, name FROM annals_roles JOIN pg_roles ON oid = role ORDER BY rolname";

/// What is made must be the owner's, even if a superuser asks. Nothing of a caller's may come before it in the path.
const AS_OWNER: &str = "
    SELECT set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true);
    SELECT set_config('role', pg_get_userbyid(relowner), true) FROM pg_class WHERE oid = 'annals_log'::regclass";

/// The store's tables and its sequence.
macro_rules! relations {
    () => {
        "SELECT oid, relkind, relowner FROM pg_class WHERE relkind IN ('r', 'S') AND relname LIKE 'annals\\_%'
            AND relnamespace = quote_ident(current_schema())::regnamespace"
    };
}
const RELATIONS: &str = concat!("SELECT string_agg(oid::regclass::text, ', ') FROM (", relations!(), ") AS ours");

/// The ways round the policies that the role in `$1` has, or any role that it can become, once its own grants are gone.
const WAYS_OUT: &str = concat!(
    "WITH ours AS (",
    relations!(),
    ") SELECT rolname::text, way FROM pg_roles AS it, LATERAL (SELECT CASE
        WHEN rolsuper THEN 'is a superuser'
        WHEN rolbypassrls THEN 'has BYPASSRLS'
        WHEN rolcreaterole THEN 'has CREATEROLE'
        WHEN rolreplication THEN 'has REPLICATION'
        WHEN it.oid IN (SELECT relowner FROM ours) THEN 'owns the tables'
        WHEN rolname LIKE 'pg\\_%' THEN 'has rights over the whole server or database'
        WHEN has_database_privilege(it.oid, current_database(), 'CREATE') THEN 'may create schemas in the database'
        WHEN has_schema_privilege(it.oid, current_schema(), 'CREATE') THEN 'may create objects in the schema'
        ELSE (SELECT 'has rights on ' || min(oid::regclass::text) || ' that it keeps without a grant from its owner'
            FROM ours WHERE CASE relkind WHEN 'S' THEN has_sequence_privilege(it.oid, oid, 'USAGE, UPDATE')
            ELSE has_table_privilege(it.oid, oid, 'DELETE, TRUNCATE, TRIGGER')
                OR has_any_column_privilege(it.oid, oid, 'SELECT, INSERT, UPDATE, REFERENCES') END)
    END) AS ways (way)
    WHERE pg_has_role($1::text::name, it.oid, 'MEMBER') AND way IS NOT NULL ORDER BY rolname <> $1 LIMIT 1"
);

impl Roles for PostgresLog {
    fn confined_to(&self) -> Result<Option<&UserId>> {
        self.database.confined_to()
    }

    fn confined_roles(&self) -> Result<Vec<ConfinedRole>> {
        self.database.retrying(|session| list(&session))
    }

    fn confine(&self, role: &str, user: &UserId, salt: Seq) -> Result<()> {
        self.change_roles(role, |session, quoted| {
            session.execute(&format!("{CREATE}; {}", tokens::CREATE))?;
            check_room(&list(session)?, role, user)?;
            check_no_way_out(session, role, quoted)?;
            admit_to_schema(session, role, quoted)?;
            let sql = "INSERT INTO annals_roles VALUES ($1::text::regrole, $2, $3) ON CONFLICT DO NOTHING";
            session.query(sql, &[&quoted, &Owner::from(user).0.cast_signed(), &user.as_str()])?;
            session.query("UPDATE annals_log SET salt = $1 WHERE is_head", &[&salt.0.cast_signed()]).map(drop)
        })
    }

    fn release(&self, role: &str) -> Result<()> {
        self.change_roles(role, |session, quoted| {
            if list(session)?.iter().all(|it| it.role != role) {
                return Err(Error::new(ErrorKind::NotFound, format!("the role {role:?} is not confined")));
            }
            session.query("DELETE FROM annals_roles WHERE role = $1::text::regrole", &[&quoted])?;
            revoke(session, quoted)?;
            functions::revoke(session, quoted)?;
            scour(session, "annals_roles")
        })
    }
}

impl PostgresLog {
    /// Has `change` edit `annals_roles`, given the role's name as SQL, and makes the database hold to what it then says.
    fn change_roles(&self, role: &str, change: impl Fn(&Session, &str) -> Result<()>) -> Result<()> {
        self.locked(Writers::All, |session, _| {
            let quoted = "SELECT quote_ident(rolname) FROM pg_roles WHERE rolname::text = $1";
            let quoted: String = session.query(quoted, &[&role])?.first().map(|row| row.get(0)).ok_or_else(|| {
                Error::new(ErrorKind::NotFound, format!("PostgreSQL at {} has no role {role:?}", self.database.target))
                    .with_hint("Annals makes no roles: run CREATE ROLE name LOGIN PASSWORD '...' there first")
            })?;
            session.execute(AS_OWNER)?;
            change(&session, &quoted)?;
            match policies::roles(&session)? {
                Some(roles) => {
                    functions::create(&session, &roles).and_then(|()| policies::enforce(&session, &roles))?
                }
                None => {
                    policies::remove(&session).and_then(|()| functions::remove(&session))?;
                    session.execute("DROP TABLE annals_roles")?;
                }
            }
            session.commit()
        })
    }
}

fn list(session: &Session) -> Result<Vec<ConfinedRole>> {
    let rows = if policies::roles(session)?.is_some() { session.query(LIST, &[])? } else { Vec::new() };
    rows.iter().map(|row| Ok(ConfinedRole { role: row.get(0), user: row.get::<_, &str>(1).parse()? })).collect()
}

fn revoke(session: &Session, quoted: &str) -> Result<()> {
    let relations: String = session.query(RELATIONS, &[])?[0].get(0);
    session.execute(&format!("REVOKE ALL ON {relations} FROM {quoted}"))
}

fn check_room(confined: &[ConfinedRole], role: &str, user: &UserId) -> Result<()> {
    match confined.iter().find(|it| it.role == role) {
        Some(it) if it.user != *user => {
            let message = format!("the role {role:?} is already confined to user {}", it.user);
            Err(Error::new(ErrorKind::Invalid, message).with_hint("release it first"))
        }
        None if confined.len() >= MOST_ROLES => {
            let message = format!("a store has at most {MOST_ROLES} confined roles");
            Err(Error::new(ErrorKind::Invalid, message).with_hint("divide the users among several stores"))
        }
        _ => Ok(()),
    }
}

/// Takes away what the role has been granted on the tables, and fails if it can still get at them.
fn check_no_way_out(session: &Session, role: &str, quoted: &str) -> Result<()> {
    revoke(session, quoted)?;
    let rows = session.query(WAYS_OUT, &[&role])?;
    let Some((holder, way)) = rows.first().map(|row| (row.get::<_, &str>(0), row.get::<_, &str>(1))) else {
        return Ok(());
    };
    let who = if holder == role { "it".to_owned() } else { format!("it is a member of {holder:?}, which") };
    Err(Error::new(ErrorKind::Invalid, format!("the role {role:?} cannot be confined: {who} {way}"))
        .with_hint("take that away, from PUBLIC or a group if it comes from there, or make a new role"))
}

fn admit_to_schema(session: &Session, role: &str, quoted: &str) -> Result<()> {
    let closed =
        "SELECT quote_ident(current_schema()) WHERE NOT has_schema_privilege($1::name, current_schema(), 'USAGE')";
    let grant = || -> Result<Option<String>> {
        let rows = session.query(closed, &[&role])?;
        Ok(rows.first().map(|row| format!("GRANT USAGE ON SCHEMA {} TO {quoted}", row.get::<_, &str>(0))))
    };
    // A grant that is not the grantor's to make is only a warning.
    grant()?.map_or(Ok(()), |grant| session.execute(&grant))?;
    grant()?.map_or(Ok(()), |grant| {
        Err(Error::new(ErrorKind::Invalid, format!("the role {role:?} may not use the store's schema"))
            .with_hint(format!("have its owner run {grant}")))
    })
}
