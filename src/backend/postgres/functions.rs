//! The functions through which a confined role writes, and which its policies call.
//!
//! They run as the tables' owner, and know the role by `session_user`, which only a superuser can change.

use super::database::{Session, Sql};
use super::scour::SCOUR;
use super::statement::Statement;
use super::{log, numbering, rewrite, shared, writer};
use crate::error::Result;

const STATEMENTS: [Statement; 9] = [
    log::LOCK_OWNERS,
    log::LOCK_ALL,
    numbering::FIRST,
    numbering::MORE,
    writer::APPEND,
    rewrite::ERASE,
    shared::ADD_EMBEDDINGS,
    shared::LOCK_EMBEDDINGS,
    shared::DROP_EMBEDDINGS,
];

/// Each function's signature, its traits and its PL/pgSQL. The first three run as their caller, so they are of use only
/// within the others.
const FUNCTIONS: [(&str, &str, &str); 10] = [
    (
        "annals_role()",
        "RETURNS regrole STABLE",
        "IF NOT EXISTS (SELECT FROM annals_roles WHERE role = quote_ident(session_user)::regrole) THEN
            RAISE insufficient_privilege USING MESSAGE = 'a confined role must log in under its own name';
        END IF;
        RETURN quote_ident(session_user)::regrole",
    ),
    // Under an older snapshot, a check would miss others' rows and a scour would lose them.
    (
        "annals_require(boolean)",
        "RETURNS void",
        "IF $1 IS NOT TRUE OR NOT (SELECT is_published FROM annals_log) THEN
            RAISE insufficient_privilege USING MESSAGE = 'a confined role may not do that';
        ELSIF current_setting('transaction_isolation') <> 'read committed' THEN
            RAISE insufficient_privilege USING MESSAGE = 'a confined role writes only at the level read committed';
        END IF",
    ),
    // Lets this transaction store events under these numbers, and under no others.
    (
        "annals_allow(bigint[])",
        "RETURNS SETOF bigint",
        "UPDATE annals_roles SET xact = txid_current(), numbers = CASE xact WHEN txid_current() THEN numbers END || $1
            WHERE role = (SELECT annals_role());
        RETURN QUERY SELECT unnest($1) ORDER BY 1",
    ),
    ("annals_owner()", "RETURNS bigint STABLE SECURITY DEFINER", "RETURN (SELECT owner FROM annals_roles WHERE role = (SELECT annals_role()))"),
    ("annals_user()", "RETURNS text STABLE SECURITY DEFINER", "RETURN (SELECT name FROM annals_roles WHERE role = (SELECT annals_role()))"),
    // Any role can take itself out of every policy that names it, by DROP OWNED, and keep its grants.
    (
        "annals_check_policy(name)",
        "RETURNS boolean STABLE SECURITY DEFINER",
        "IF EXISTS (SELECT FROM annals_roles WHERE CASE WHEN pg_has_role($1, role, 'USAGE') THEN NOT EXISTS (
            SELECT FROM pg_policy
            WHERE polrelid = 'annals_log'::regclass AND polname = 'annals_confined' AND role = ANY(polroles)) END)
        THEN
            RAISE insufficient_privilege USING MESSAGE = 'a confined role has left its policy, and must be confined again';
        END IF;
        RETURN true",
    ),
    // The policy on events, for the policy on the outline, which that one reads. It is volatile so that it looks
    // after any scour that it has waited for.
    (
        "annals_shows(bigint)",
        "RETURNS boolean SECURITY DEFINER",
        "DECLARE own bigint := annals_owner(); BEGIN
            RETURN EXISTS (SELECT FROM annals_outline WHERE owner = own AND seq = $1) OR EXISTS (
                SELECT FROM annals_events WHERE seq = $1 AND (author = own OR seq = (SELECT salt FROM annals_log)));
        END",
    ),
    // An erasure that names no user may be of this one's keys. The role may ask for one of its hashes, but list none.
    (
        "annals_erased(bytea)",
        "RETURNS bigint STABLE SECURITY DEFINER",
        "RETURN (SELECT max(seq) FROM annals_keys AS filed WHERE hash = $1 AND author IS NULL
            AND NOT EXISTS (SELECT FROM annals_outline WHERE seq = filed.seq AND owner <> 0)
            AND NOT EXISTS (SELECT FROM annals_keys WHERE hash = $1 AND seq = (SELECT salt FROM annals_log)))",
    ),
    (
        "annals_scour(scoured text)",
        "RETURNS void SECURITY DEFINER",
        "PERFORM annals_require(scoured IN ('annals_events', 'annals_keys', 'annals_embeddings', 'annals_tokens'));
        {scour}",
    ),
    (
        "annals_revoke_tokens()",
        "RETURNS void SECURITY DEFINER",
        "UPDATE annals_tokens SET owner = NULL, granted = NULL WHERE owner = annals_user()",
    ),
];

/// Makes them, or brings them up to date, and lets `roles` call them. They keep the session's search path.
pub(super) fn create(session: &Session, roles: &str) -> Result<()> {
    all().try_for_each(|(signature, traits, body)| {
        session.execute(&format!(
            "CREATE OR REPLACE FUNCTION {signature} {traits} LANGUAGE plpgsql SET search_path FROM CURRENT
                AS $$ BEGIN {body}; END $$;
            REVOKE ALL ON FUNCTION {signature} FROM PUBLIC; GRANT EXECUTE ON FUNCTION {signature} TO {roles}"
        ))
    })?;
    session.execute("GRANT EXECUTE ON FUNCTION annals_check_policy TO PUBLIC")
}

pub(super) fn revoke(session: &Session, role: &str) -> Result<()> {
    let signatures = "SELECT oid::regprocedure::text FROM pg_proc
        WHERE pronamespace = quote_ident(current_schema())::regnamespace AND proname = ANY($1)";
    let names = Vec::from_iter(all().filter_map(|(signature, ..)| Some(signature.split_once('(')?.0.to_owned())));
    let revoke = |signature: &str| session.execute(&format!("REVOKE ALL ON FUNCTION {signature} FROM {role}"));
    session.query(signatures, &[&names])?.iter().try_for_each(|row| revoke(row.get(0)))
}

pub(super) fn remove(session: &Session) -> Result<()> {
    all().try_for_each(|(signature, ..)| session.execute(&format!("DROP FUNCTION IF EXISTS {signature}")))
}

fn all() -> impl Iterator<Item = (String, &'static str, String)> {
    let guarded = STATEMENTS.into_iter().map(|Statement { function, types, guarded, sql }| {
        let signature = format!("{function}({})", types.join(", "));
        (signature, "RETURNS SETOF bigint SECURITY DEFINER", guarded.replace("{sql}", sql))
    });
    let others = FUNCTIONS.map(|(signature, traits, body)| (signature.into(), traits, body.replace("{scour}", SCOUR)));
    others.into_iter().chain(guarded)
}
