//! Names the slots that a clause fills.
//!
//! Each clause is put in the first person ([`passage`]), and is asked the questions of a few predicates ([`router`]).
//! FLAN-T5 answers with words of the clause ([`phrases`]), then judges its answer ([`reader`], [`finding`]).

mod finding;
mod passage;
mod patterns;
mod phrases;
mod reader;
mod router;

pub(super) use passage::passages;
pub(super) use reader::Reader;
pub(super) use router::Router;
