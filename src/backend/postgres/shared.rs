//! What hosts share through PostgreSQL besides the log: the descriptor, embeddings, and advisory locks.

use super::database::{Session, Sql};
use super::log::PostgresLog;
use super::rewrite;
use crate::digest::Digest;
use crate::error::Result;
use crate::log::{Claims, Lineage, Shared};

const RECORD: &str = "SELECT record FROM annals_log WHERE is_head";
const IS_NEEDED: &str = "model = $1 AND content IN (SELECT unnest($2::bigint[]))";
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
        self.locked(|session, _| {
            let record = revise(session.query(RECORD, &[])?[0].get(0))?;
            session.query("UPDATE annals_log SET record = $1 WHERE is_head", &[&record])?;
            session.commit()
        })
    }

    fn claims(&self) -> Result<Box<dyn Claims>> {
        self.database.retrying(|session| Ok(Box::new(AdvisoryLocks(Some(session))) as _))
    }

    fn embeddings(&self, model: Digest, contents: &[Digest]) -> Result<Vec<u8>> {
        let sql = "SELECT entry FROM unnest($2::bigint[]) WITH ORDINALITY AS sought (content, place)
            JOIN annals_embeddings USING (content) WHERE model = $1 ORDER BY place";
        let rows = self.database.query(sql, &[&number(&model), &numbers(contents)])?;
        Ok(rows.iter().map(|row| row.get(0)).collect::<Vec<&[u8]>>().concat())
    }

    fn add_embeddings(&self, model: Digest, entries: &[(Digest, Vec<u8>)], lineage: Lineage) -> Result<()> {
        let (contents, entries): (Vec<_>, Vec<_>) =
            entries.iter().map(|(content, entry)| (number(content), entry)).unzip();
        let sql = "INSERT INTO annals_embeddings SELECT $1, * FROM unnest($2::bigint[], $3::bytea[])
            WHERE $4 = (SELECT generation FROM annals_log WHERE is_head) ON CONFLICT DO NOTHING";
        self.database.query(sql, &[&number(&model), &contents, &entries, &lineage.generation.cast_signed()]).map(drop)
    }

    fn retain_embeddings(&self, model: Digest, contents: &[Digest]) -> Result<()> {
        self.locked(|mut session, _| {
            session.wait_without_limit();
            // Whoever is adding some finishes first, and whoever comes later sees the log's present generation.
            session.execute("LOCK annals_embeddings IN SHARE MODE; SET LOCAL work_mem = '256MB'")?;
            let (model, contents) = (number(&model), numbers(contents));
            let counts = format!(
                "SELECT (SELECT count(*) FROM annals_embeddings) > (SELECT count(*) FROM annals_embeddings WHERE {IS_NEEDED})"
            );
            if session.query(&counts, &[&model, &contents])?[0].get(0) {
                let table = "annals_embeddings";
                rewrite::seeing_all(&session, &[table], || {
                    rewrite::copy(&session, table, IS_NEEDED, &[&model, &contents])?;
                    rewrite::copy_back(&session, table)
                })?;
            }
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
