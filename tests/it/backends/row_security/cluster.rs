//! A store in PostgreSQL with a confined role, and what plain SQL can do as that role.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::backends::servers::Postgres;
use crate::backends::{PASSWORD, import, some_file_holds};
use crate::support::{Scratch, owner};

pub const ROLE: &str = "Agent 1";
pub const QUOTED: &str = "\"Agent 1\"";

pub struct Cluster {
    pub server: Postgres,
    /// A host of the role that owns the tables.
    pub keeper: Scratch,
}

impl Cluster {
    /// An empty one, where the tables' owner is no superuser. The role is there, and is not yet confined.
    pub fn start() -> Self {
        let server = Postgres::start();
        server.sql(&format!(
            "CREATE EXTENSION vector; CREATE ROLE keeper LOGIN PASSWORD '{PASSWORD}';
            CREATE SCHEMA memory AUTHORIZATION keeper; ALTER DATABASE postgres SET search_path = memory;
            CREATE ROLE {QUOTED} LOGIN PASSWORD '{PASSWORD}'"
        ));
        Self { keeper: host(&server, "keeper"), server }
    }

    /// One in which Ana and Ben have memories in pgvector, Ben has a token and has forgotten something, and the role is Ana's.
    pub fn of_ana_and_ben() -> Self {
        let cluster = Self::start();
        let notes = [
            ("ana", "locker", "My locker code is zq7ana."),
            ("ana", "choir", "The choir meets on Fridays."),
            ("ben", "safe", "The safe opens with zq7ben."),
            ("ben", "kitten", "Our kitten sleeps on the radiator."),
            ("ben", "regret", "I should not have said that."),
        ];
        let episodes = notes.map(|(user, key, text)| json!({ "user": user, "key": key, "session": key, "text": text }));
        import(&cluster.keeper, &["--vectors", "pgvector"], episodes);
        cluster.keeper.text(&["token", "create", "--user", "ben"]);
        cluster.keeper.text(&["forget", "--user", "ben", "--session", "regret", "--yes"]);
        cluster.keeper.text(&["role", "confine", ROLE, "--user", "ana"]);
        cluster
    }

    /// A new host of the role's.
    pub fn agent(&self, user: &str) -> Scratch {
        Scratch::with_variables([variables(&self.server, ROLE), vec![("ANNALS_USER", user.into())]].concat())
    }

    /// Sends each statement as the role, in one session. Gives the rows, and the code of each error.
    pub fn sql_as_role(&self, statements: &[impl AsRef<str>]) -> (String, Vec<String>) {
        let mut psql = Command::new(Path::new(&std::env::var("ANNALS_TEST_POSTGRES_BIN").unwrap()).join("psql"));
        psql.args([
            &url(&self.server, ROLE),
            "-XAtq",
            "-v",
            "VERBOSITY=sqlstate",
            "-c",
            "SET client_min_messages = error",
        ]);
        let output = psql.args(statements.iter().flat_map(|it| ["-c", it.as_ref()])).output().unwrap();
        let [rows, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (rows.trim().to_owned(), errors.lines().map(|line| line.replace("ERROR:  ", "")).collect())
    }

    pub fn is_in_the_files(&self, text: &str) -> bool {
        self.server.sql("ANALYZE; CHECKPOINT");
        some_file_holds(&self.server.path("data/base"), text)
    }

    /// The table of pgvector's points.
    pub fn index(&self) -> String {
        self.server.sql("SELECT tablename FROM pg_tables WHERE tablename LIKE 'annals%\\_postgres'")
    }

    /// A hash of every row in the store.
    fn contents(&self) -> String {
        let tables = self.server.sql("SELECT tablename FROM pg_tables WHERE tablename LIKE 'annals%' ORDER BY 1");
        let rows = Vec::from_iter(tables.lines().map(|table| format!("SELECT it::text FROM {table} AS it")));
        self.server
            .sql(&format!("SELECT md5(string_agg(it, '' ORDER BY it)) FROM ({}) AS rows", rows.join(" UNION ALL ")))
    }

    /// Checks that the role reads `user`'s rows and none of Ben's, and can write none of his nor of the whole store's.
    #[track_caller]
    pub fn assert_confined_to(&self, user: &str) {
        let (own, ben, index, label) = (number(user), number("ben"), self.index(), owner("ben"));
        let of = |owner| {
            let seqs = self.server.sql(&format!("SELECT array_agg(seq) FROM annals_outline WHERE owner = {owner}"));
            format!("seq = ANY('{seqs}')")
        };
        let counts = |name: &str, number: i64| {
            let (events, owned) = (of(number), format!("owner = {number}"));
            let tables = [("annals_events", &events), ("annals_keys", &events), ("annals_outline", &events)];
            let labelled = format!("owner = '{}'", owner(name));
            let others = [("annals_owners", &owned), ("annals_embeddings", &owned), (&index, &labelled)];
            let count = |(table, rows)| format!("(SELECT count(*) FROM {table} WHERE {rows})");
            format!("SELECT {}", Vec::from_iter(tables.into_iter().chain(others).map(count)).join(", "))
        };
        let (own_rows, bens_rows) = (counts(user, own), counts("ben", ben));
        let [all_own, all_bens] = [&own_rows, &bens_rows].map(|sql| self.server.sql(sql));
        assert!(all_own.split('|').chain(all_bens.split('|')).all(|count| count != "0"), "{all_own} {all_bens}");
        let set = format!("SET annals.owner = {ben}; SET annals.\"user\" = ben; SET search_path = pg_temp, memory");
        let shadow = format!(
            "CREATE TEMP TABLE annals_roles AS SELECT '{QUOTED}'::regrole AS role, {ben} AS owner, 'ben' AS name"
        );
        let seen = self.sql_as_role(&[&own_rows, &bens_rows, &set, &shadow, &bens_rows]);
        assert_eq!(seen, (format!("{all_own}\n0|0|0|0|0|0\n0|0|0|0|0|0"), Vec::new()));

        let bens_seq = self.server.sql(&format!("SELECT min(seq) FROM annals_outline WHERE owner = {ben}"));
        let append = |seq: &str, filed: &str, listed: &str, owner: i64, author: &str| {
            format!(
                "SELECT annals_append(ARRAY[{seq}], '{{x}}', '{{k}}', ARRAY[{filed}], ARRAY[{owner}], ARRAY[{listed}], '{{0}}', {author})
                FROM annals_first_number() AS n"
            )
        };
        let (me, point) =
            (own.to_string(), format!("revision, episode, '{label}', wing, room, session, role, time, embedding"));
        let refused = [
            "TABLE annals_tokens".to_owned(),
            "INSERT INTO annals_tokens VALUES ('hash', 'ben', '{}')".into(),
            "TABLE annals_roles".into(),
            format!("UPDATE annals_roles SET owner = {ben}"),
            "SELECT annals_allow('{1000}')".into(),
            "DROP OWNED BY CURRENT_USER".into(),
            "SET ROLE keeper".into(),
            "SET SESSION AUTHORIZATION keeper".into(),
            "ALTER TABLE annals_events DISABLE ROW LEVEL SECURITY".into(),
            "DROP POLICY annals_confined ON annals_events".into(),
            "SET LOCAL row_security = off; TABLE annals_events".into(),
            "SELECT rewrite FROM annals_log".into(),
            "UPDATE annals_log SET record = NULL".into(),
            "UPDATE annals_owners SET generation = 9".into(),
            "SELECT setval('annals_seq', 1)".into(),
            "INSERT INTO annals_events VALUES (1000, 'x')".into(),
            format!("INSERT INTO annals_keys VALUES ('k', {bens_seq})"),
            format!("INSERT INTO annals_outline VALUES ({own}, {bens_seq}, 0)"),
            "UPDATE annals_events SET event = ''".into(),
            "DELETE FROM annals_embeddings".into(),
            "TRUNCATE annals_events".into(),
            format!("SELECT annals_lock_owners(ARRAY[{ben}])"),
            append("n", "n", "n", ben, &me),
            append("n", "n", "n", ben, &ben.to_string()),
            append("n", "n", "n", own, "NULL"),
            append("n", &bens_seq, "n", own, &me),
            append("n", "n", &bens_seq, own, &me),
            append("n + 1", "n + 1", "n + 1", own, &me),
            format!("SELECT annals_erase(ARRAY[{bens_seq}], ARRAY[{own}], NULL)"),
            format!("SELECT annals_erase('{{}}', ARRAY[{ben}], NULL)"),
            format!("SELECT annals_erase('{{}}', ARRAY[{own}], 'note')"),
            format!("SELECT annals_erase(ARRAY[salt], ARRAY[{own}], NULL) FROM annals_log"),
            format!("SELECT annals_add_embeddings(1, {ben}, '{{1}}', '{{x}}', 0)"),
            format!("SELECT annals_drop_embeddings(1, '{{}}', '{{}}', '{{}}', {ben})"),
            "SELECT annals_drop_embeddings(1, '{}', '{}', '{}', NULL)".into(),
            "SELECT annals_scour('annals_log')".into(),
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT annals_scour('annals_events')".into(),
            format!("INSERT INTO {index} SELECT gen_random_uuid(), {point} FROM {index}"),
            format!("UPDATE {index} SET owner = '{label}'"),
            format!("TRUNCATE {index}"),
            format!("DELETE FROM {index}_position"),
            format!("INSERT INTO {index}_confined VALUES ({ben}, '')"),
        ];
        let before = self.contents();
        assert_eq!(self.sql_as_role(&refused), (String::new(), vec!["42501".to_owned(); refused.len()]));
        let harmless = [
            format!("DELETE FROM {index} WHERE owner = '{label}'"),
            format!("BEGIN; {}; ROLLBACK", append("n", "n", "n", own, &me)),
            "SELECT annals_scour('annals_events'), annals_scour('annals_tokens')".into(),
        ];
        assert_eq!((self.sql_as_role(&harmless).1, self.contents()), (Vec::new(), before));
    }
}

/// A user as the tables know them.
pub fn number(user: &str) -> i64 {
    u64::from_str_radix(&owner(user), 16).unwrap().cast_signed()
}

pub fn host(server: &Postgres, role: &str) -> Scratch {
    Scratch::with_variables(variables(server, role))
}

pub fn url(server: &Postgres, role: &str) -> String {
    server.url().replace("annals:", &format!("{}:", role.replace(' ', "%20")))
}

fn variables(server: &Postgres, role: &str) -> Vec<(&'static str, String)> {
    vec![("ANNALS_POSTGRES_URL", url(server, role)), ("ANNALS_BACKEND", "postgres".into())]
}
