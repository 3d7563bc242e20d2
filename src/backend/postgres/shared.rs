//! What hosts share through PostgreSQL besides the log: the descriptor, embeddings, and advisory locks.

use super::database::{Params, Session, Sql};
use super::log::PostgresLog;
use super::scour::{scour, seeing_all};
use super::statement::Statement;
use crate::digest::Digest;
use crate::error::Result;
use crate::log::{self, Claims, Lineage, Owner, Shared, Writers};

const RECORD: &str = "SELECT record FROM annals_log WHERE is_head";
/// The entry for each content in `$3`, if there is one. The owner 0 has those of format 1.
const SOUGHT: &str = "
    SELECT (SELECT entry FROM annals_embeddings WHERE model = $1 AND owner IN ($2, 0) AND content = sought LIMIT 1) AS entry
    FROM unnest($3::bigint[]) WITH ORDINALITY AS contents (sought, place) ORDER BY place";
/// `$2` and `$3` pair owners with the contents that they need.
const ADOPT: &str = "
    INSERT INTO annals_embeddings (model, owner, content, entry)
    SELECT model, needed.owner, content, entry FROM unnest($2::bigint[], $3::bigint[]) AS needed (owner, content)
    JOIN annals_embeddings AS unowned USING (content) WHERE model = $1 AND unowned.owner = 0 ON CONFLICT DO NOTHING";
pub(super) const ADD_EMBEDDINGS: Statement = Statement {
    function: "annals_add_embeddings",
    types: &["bigint", "bigint", "bigint[]", "bytea[]", "bigint"],
    guarded: "PERFORM annals_require($2 = annals_owner()); {sql}",
    sql: "INSERT INTO annals_embeddings (model, owner, content, entry)
        SELECT $1, $2, * FROM unnest($3::bigint[], $4::bytea[])
        WHERE $5 = (SELECT generation FROM annals_owners WHERE owner = $2) ON CONFLICT DO NOTHING",
};
/// Whoever is adding some finishes first, and whoever comes later sees the user's present generation.
pub(super) const LOCK_EMBEDDINGS: Statement = Statement {
    function: "annals_lock_embeddings",
    types: &[],
    guarded: "{sql}",
    sql: "LOCK annals_embeddings IN SHARE ROW EXCLUSIVE MODE",
};
/// Deletes and counts those that are needless. `$1` to `$3` are as for [`ADOPT`], `$4` has all the owners who have been
/// asked, and `$5` any to whom it is confined.
pub(super) const DROP_EMBEDDINGS: Statement = Statement {
    function: "annals_drop_embeddings",
    types: &["bigint", "bigint[]", "bigint[]", "bigint[]", "bigint"],
    guarded: "PERFORM annals_require($5 = annals_owner()); RETURN QUERY {sql}",
    sql: "WITH gone AS (
        DELETE FROM annals_embeddings WHERE (owner = $5) IS NOT FALSE AND (model < $1 OR model > $1
            OR model = $1 AND owner = ANY($4) AND (owner, content) NOT IN (SELECT * FROM unnest($2::bigint[], $3::bigint[])))
        RETURNING 1) SELECT count(*) FROM gone",
};
const UNLOCK_ALL: &str = "SELECT pg_advisory_unlock_all()";

fn number(digest: &Digest) -> i64 {
    digest.0.cast_signed()
}

fn numbers(digests: &[Digest]) -> &[i64] {
    bytemuck::cast_slice(digests)
}

impl Shared for PostgresLog {
    fn record(&self) -> Result<Option<String>> {
        if self.has_tables()? {
            Ok(self.database.query(RECORD, &[])?.first().and_then(|row| row.get(0)))
        } else {
            Ok(None)
        }
    }

    fn revise_record(&self, revise: &mut dyn FnMut(Option<&str>) -> Result<String>) -> Result<()> {
        if let Some(user) = self.database.confined_to()? {
            return Err(log::confined(user, "change what the store records for all its hosts"));
        }
        self.locked(Writers::Of(&[]), |session, _| {
            let record = revise(session.query(&format!("{RECORD} FOR UPDATE"), &[])?[0].get(0))?;
            session.query("UPDATE annals_log SET record = $1 WHERE is_head", &[&record])?;
            session.commit()
        })
    }

    fn claims(&self) -> Result<Box<dyn Claims>> {
        self.database.retrying(|session| Ok(Box::new(AdvisoryLocks(Some(session))) as _))
    }

    fn embeddings(&self, model: Digest, owner: Owner, contents: &[Digest]) -> Result<Vec<u8>> {
        let rows = self.database.query(SOUGHT, &[&number(&model), &owner.0.cast_signed(), &numbers(contents)])?;
        Ok(rows.iter().filter_map(|row| row.get(0)).collect::<Vec<&[u8]>>().concat())
    }

    fn missing_embeddings(&self, model: Digest, owner: Owner, contents: &[Digest]) -> Result<usize> {
        let sql = format!("SELECT count(*) FROM ({SOUGHT}) AS found WHERE entry IS NULL");
        let rows = self.database.query(&sql, &[&number(&model), &owner.0.cast_signed(), &numbers(contents)])?;
        Ok(rows[0].get::<_, i64>(0) as usize)
    }

    fn add_embeddings(
        &self,
        model: Digest,
        owner: Owner,
        entries: &[(Digest, Vec<u8>)],
        lineage: Lineage,
    ) -> Result<()> {
        let (contents, entries): (Vec<_>, Vec<_>) =
            entries.iter().map(|(content, entry)| (number(content), entry)).unzip();
        let (owner, generation) = (owner.0.cast_signed(), lineage.generation.cast_signed());
        ADD_EMBEDDINGS.run(&self.database, &[&number(&model), &owner, &contents, &entries, &generation]).map(drop)
    }

    fn has_unowned_embeddings(&self) -> Result<bool> {
        let sql = "SELECT FROM annals_embeddings WHERE model = (SELECT min(model) FROM annals_embeddings) AND owner = 0
            UNION ALL SELECT FROM annals_embeddings WHERE model > (SELECT min(model) FROM annals_embeddings) AND owner = 0
            LIMIT 1";
        Ok(self.database.confined_to()?.is_none() && !self.database.query(sql, &[])?.is_empty())
    }

    fn retain_embeddings(&self, model: Digest, needed: &[(Owner, Vec<Digest>)]) -> Result<()> {
        let pairs = needed.iter().flat_map(|(owner, all)| all.iter().map(|it| (owner.0.cast_signed(), number(it))));
        let ((owners, contents), model): ((Vec<_>, Vec<_>), _) = (pairs.unzip(), number(&model));
        let asked = Vec::from_iter(needed.iter().map(|(owner, _)| owner.0.cast_signed()).chain([0]));
        let (has_unowned, own) = (self.has_unowned_embeddings()?, self.database.author()?);
        self.locked(Writers::Of(&[]), |mut session, _| {
            session.wait_without_limit();
            LOCK_EMBEDDINGS.run(&session, &[])?;
            session.execute("SET LOCAL work_mem = '256MB'")?;
            let (table, params): (_, Params) = ("annals_embeddings", &[&model, &owners, &contents, &asked, &own]);
            seeing_all(&session, &[table], || {
                if has_unowned {
                    session.query(ADOPT, &params[..3])?;
                }
                let dropped: i64 = DROP_EMBEDDINGS.run(&session, params)?[0].get(0);
                if dropped > 0 { scour(&session, table) } else { Ok(()) }
            })?;
            session.commit()
        })
    }
}

/// Locks that last as long as a connection, which is kept out of the pool for them.
struct AdvisoryLocks(Option<Session>);

impl AdvisoryLocks {
    fn session(&self) -> &Session {
        self.0.as_ref().expect("it is there until it is dropped")
    }
}

impl Claims for AdvisoryLocks {
    fn try_claim(&self, name: Digest) -> Result<bool> {
        // Locks belong to a whole database, whose schemas may each hold a store.
        let sql = "SELECT pg_try_advisory_lock(hashtextextended(current_schema(), $1))";
        Ok(self.session().query(sql, &[&number(&name)])?[0].get(0))
    }

    fn release_all(&self) -> Result<()> {
        self.session().execute(UNLOCK_ALL)
    }
}

impl Drop for AdvisoryLocks {
    /// It may be dropped on an async thread, where it must not block.
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(|session| session.finish_with(UNLOCK_ALL));
    }
}
