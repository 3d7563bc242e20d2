//! x

mod model;
