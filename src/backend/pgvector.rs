//! A vector index in PostgreSQL, through pgvector 0.8 or later.
//!
//! A confined role sees and writes only its user's points. It has a position of its own, since it sees only their events.

use super::postgres::{Database, Params, Sql, enforce_on_indexes};
use super::{Filter, IndexResult, Neighbour, Payload, Point, Stats, VectorIndex};
use crate::error::{Error, ErrorKind, Result};

/// Up to this many admitted points are all compared, which is quicker than a walk of the graph that rejects most of
/// what it meets, and exact.
const EXACT_UP_TO: i64 = 10_000;

/// The filter, in parameters 1 to 7.
const ADMITTED: &str = "owner = $1 AND ($2::text IS NULL OR wing = $2) AND ($3::text IS NULL OR room = $3)
    AND ($4::text IS NULL OR session = $4) AND (cardinality($5::text[]) = 0 OR role = ANY($5)) AND time BETWEEN $6 AND $7";

/// Points as rows, in parameters 1 to 10.
const GIVEN: &str = "unnest($1::text[], $2::bigint[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[],
    $8::text[], $9::bigint[], $10::text[]) AS given (id, revision, episode, owner, wing, room, session, role, time, embedding)";

const NEW_PAYLOAD: &str = "(revision, wing, room, session, role, time) =";

pub(super) struct Pgvector {
    database: Database,
    table: String,
}

impl Pgvector {
    pub fn new(database: Database, table: &str) -> Self {
        Self { database, table: table.to_owned() }
    }

    fn write(&self, sql: &str, params: Params) -> IndexResult<()> {
        Ok(self.database.retrying(|mut session| {
            session.begin()?;
            session.query(sql, params)?;
            session.commit()
        })?)
    }

    fn write_points(&self, sql: &str, points: &[Point], vectors: &[String]) -> IndexResult<()> {
        let names = |name: fn(&Payload) -> &String| points.iter().map(|it| name(&it.payload)).collect::<Vec<_>>();
        let numbers = |number: fn(&Payload) -> i64| points.iter().map(|it| number(&it.payload)).collect::<Vec<_>>();
        let params: Params = &[
            &points.iter().map(|point| &point.id).collect::<Vec<_>>(),
            &numbers(|it| it.revision.cast_signed()),
            &names(|it| &it.episode),
            &names(|it| &it.user),
            &names(|it| &it.wing),
            &names(|it| &it.room),
            &names(|it| &it.session),
            &names(|it| &it.role),
            &numbers(|it| it.time),
            &vectors,
        ];
        self.write(sql, params)
    }

    /// Runs statements that empty or replace the tables, and in the same transaction closes any new one to confined roles.
    fn remake(&self, sql: &str) -> IndexResult<()> {
        Ok(self.database.retrying(|mut session| {
            session.begin()?;
            session.execute(sql)?;
            if session.confined_to()?.is_none() {
                enforce_on_indexes(&session)?;
            }
            session.commit()
        })?)
    }

    /// The table that has this role's position, its key, and that key's value.
    fn positions(&self) -> Result<(String, &'static str, &'static str)> {
        Ok(match self.database.confined_to()? {
            Some(_) => (format!("{}_confined", self.table), "owner", "annals_owner()"),
            None => (format!("{}_position", self.table), "is_only", "true"),
        })
    }

    /// The schema that has pgvector's types and operators, which need not be on the search path.
    fn extension(&self) -> Result<String> {
        let sql = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'";
        let schema = self.database.query(sql, &[])?.first().map(|row| row.get(0));
        schema.ok_or_else(|| Error::new(ErrorKind::Storage, "the database lacks the extension `vector`"))
    }

    /// The nearest points by `distance`, with the limit in parameter 9.
    fn nearest(&self, sql: &impl Sql, distance: &str, params: Params) -> Result<Vec<Neighbour>> {
        let query = format!("SELECT revision, {distance} FROM {} WHERE {ADMITTED} ORDER BY 2 LIMIT $9", self.table);
        let rows = sql.query(&query, params)?.into_iter();
        Ok(rows
            .map(|row| Neighbour::new(row.get::<_, i64>(0).cast_unsigned(), 1.0 - row.get::<_, f64>(1) as f32))
            .collect())
    }
}

/// A vector as pgvector reads one, to more digits than its half floats keep.
fn literal(vector: &[f32]) -> String {
    format!("[{}]", vector.iter().map(|x| format!("{x:.5}")).collect::<Vec<_>>().join(","))
}

impl VectorIndex for Pgvector {
    fn reset(&self, dimensions: usize) -> IndexResult<()> {
        let table = &self.table;
        if self.database.confined_to()?.is_some() {
            // Other hosts count on the user's points, so only those of erased events go.
            return self.remake(&format!(
                "DELETE FROM {table} WHERE NOT EXISTS (SELECT FROM annals_events WHERE seq = revision);
                DELETE FROM {table}_confined"
            ));
        }
        self.database.retrying(|session| session.execute("CREATE EXTENSION IF NOT EXISTS vector"))?;
        let extension = self.extension()?;
        // Tables that will do are emptied and kept, with whatever has been granted on them or built over them.
        let fits = "SELECT FROM pg_attribute WHERE attrelid = to_regclass($1) AND attname = 'embedding'
            AND atttypmod = $2::bigint AND to_regclass($1 || '_position') IS NOT NULL";
        if !self.database.query(fits, &[table, &(dimensions as i64)])?.is_empty() {
            return self.remake(&format!("TRUNCATE {table}, {table}_position; DROP TABLE IF EXISTS {table}_confined"));
        }
        // The planner's statistics would keep samples of the vectors, which a deletion cannot reach.
        let sql = format!(
            r#"DROP TABLE IF EXISTS {table}, {table}_position, {table}_confined;
            CREATE TABLE {table}_position (is_only boolean PRIMARY KEY DEFAULT true, position text NOT NULL);
            CREATE TABLE {table} (
                id uuid PRIMARY KEY, revision bigint NOT NULL, episode text COLLATE "C" NOT NULL,
                owner text COLLATE "C" NOT NULL, wing text COLLATE "C" NOT NULL, room text NOT NULL,
                session text COLLATE "C" NOT NULL, role text NOT NULL, time bigint NOT NULL,
                embedding {extension}.halfvec({dimensions}) NOT NULL);
            ALTER TABLE {table} ALTER embedding SET STATISTICS 0;
            CREATE INDEX ON {table} (episode);
            CREATE INDEX ON {table} (owner, wing);
            CREATE INDEX ON {table} (owner, session);
            CREATE INDEX ON {table} USING hnsw (embedding {extension}.halfvec_cosine_ops)"#
        );
        self.remake(&sql)
    }

    fn upsert(&self, points: &[Point]) -> IndexResult<()> {
        let sql = format!(
            "INSERT INTO {} SELECT id::uuid, revision, episode, owner, wing, room, session, role, time, embedding::{}.halfvec
            FROM {GIVEN} ON CONFLICT (id) DO UPDATE
            SET (embedding, owner, episode) = (excluded.embedding, excluded.owner, excluded.episode), {NEW_PAYLOAD}
            (excluded.revision, excluded.wing, excluded.room, excluded.session, excluded.role, excluded.time)",
            self.table,
            self.extension()?
        );
        self.write_points(&sql, points, &points.iter().map(|point| literal(&point.vector)).collect::<Vec<_>>())
    }

    fn relabel(&self, points: &[Point]) -> IndexResult<()> {
        let sql = format!(
            "UPDATE {} AS kept SET {NEW_PAYLOAD} (given.revision, given.wing, given.room, given.session, given.role, given.time)
            FROM {GIVEN} WHERE kept.id = given.id::uuid",
            self.table
        );
        self.write_points(&sql, points, &[])
    }

    fn delete(&self, episodes: &[String]) -> IndexResult<()> {
        self.write(&format!("DELETE FROM {} WHERE episode = ANY($1)", self.table), &[&episodes])
    }

    fn search(&self, vector: &[f32], filter: &Filter, limit: usize) -> IndexResult<Vec<Neighbour>> {
        let Filter { user, wing, room, session, roles, since, until } = filter;
        let (since, until) = (since.unwrap_or(i64::MIN), until.unwrap_or(i64::MAX));
        let params: Params = &[user, wing, room, session, roles, &since, &until, &literal(vector), &(limit as i64)];
        let count = format!(
            "SELECT count(*) FROM (SELECT FROM {} WHERE {ADMITTED} LIMIT {}) AS admitted",
            self.table,
            EXACT_UP_TO + 1
        );
        let distance = format!("embedding OPERATOR({0}.<=>) $8::text::{0}.halfvec", self.extension()?);
        Ok(self.database.retrying(|session| {
            session.execute(&format!(
                "SET plan_cache_mode = force_custom_plan; SET hnsw.iterative_scan = relaxed_order;
                SET hnsw.ef_search = {}",
                limit.clamp(1, 1000)
            ))?;
            if session.query(&count, &params[..7])?[0].get::<_, i64>(0) > EXACT_UP_TO {
                // The walk gives up after so many rejections, and may then be short.
                let found = self.nearest(&session, &distance, params)?;
                if found.len() == limit {
                    return Ok(found);
                }
            }
            // The sum keeps the planner from the graph.
            self.nearest(&session, &format!("({distance}) + 0"), params)
        })?)
    }

    fn stats(&self) -> IndexResult<Stats> {
        let rows = self.database.query(&format!("SELECT count(*) FROM {}", self.table), &[])?;
        Ok(Stats::new(rows[0].get::<_, i64>(0).cast_unsigned()))
    }

    fn position(&self) -> IndexResult<Option<String>> {
        let (positions, key, own) = self.positions()?;
        let exists = "SELECT WHERE to_regclass($1) IS NOT NULL AND to_regclass($2) IS NOT NULL";
        if self.database.query(exists, &[&self.table, &positions])?.is_empty() {
            return Ok(None);
        }
        let rows = self.database.query(&format!("SELECT position FROM {positions} WHERE {key} = {own}"), &[])?;
        Ok(rows.first().map(|row| row.get(0)))
    }

    fn set_position(&self, position: &str) -> IndexResult<()> {
        let (positions, key, own) = self.positions()?;
        let sql = format!("INSERT INTO {positions} VALUES ({own}, $1) ON CONFLICT ({key}) DO UPDATE SET position = $1");
        Ok(self.database.query(&sql, &[&position]).map(drop)?)
    }
}
