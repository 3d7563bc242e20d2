//! Which project a transcript belongs to, and what is kept out of memory.
