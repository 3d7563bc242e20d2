//! A user's memory as [items](annals_schemas::item): reading them from a log, merging them, and what notices take of them.
//!
//! Stores agree because merging is commutative, associative and idempotent, and a notice wins over what it names.

mod chain;
mod merge;
mod names;
mod parts;

pub(crate) use chain::{chain, counting_extraction, episode_item, single_item, version};
pub(crate) use merge::{fingerprint, is_same_state, merged, rename};
pub(crate) use names::{
    IsNamed, MEMBER, Names, Struck, has_pseudonym, member_key, member_of, names_in, outline_key, strike, wing_hash,
};
pub(crate) use parts::{changed_by, with_later_parts};
