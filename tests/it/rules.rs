//! Instructions and decisions from coding sessions.
