//! What a coding agent is reminded of.
