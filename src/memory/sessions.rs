//! Digests of sessions.
