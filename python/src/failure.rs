//! From the engine's errors to the package's exceptions.

use std::fmt::Display;

use annals::cli::operations;
use annals::{ErrorKind, Invalid};
use pyo3::prelude::*;

/// An exception that is yet to be made, since that needs the interpreter.
pub enum Failure {
    Engine {
        /// A name in `annals.errors`.
        class: &'static str,
        message: String,
        hint: Option<String>,
    },
    /// Such as `KeyboardInterrupt`.
    Python(PyErr),
}

impl Failure {
    pub fn invalid(cause: impl Display) -> Self {
        Self::Engine { class: "InvalidError", message: cause.to_string(), hint: None }
    }

    pub fn storage(cause: impl Display) -> Self {
        Self::Engine { class: "StorageError", message: cause.to_string(), hint: None }
    }
}

impl From<annals::Error> for Failure {
    fn from(error: annals::Error) -> Self {
        let class = match error.kind() {
            ErrorKind::Invalid => "InvalidError",
            ErrorKind::NotFound => "NotFoundError",
            ErrorKind::Incompatible | ErrorKind::ModelMismatch | ErrorKind::BackendMismatch => "IncompatibleError",
            ErrorKind::Model => "ModelError",
            ErrorKind::Unavailable => "UnavailableError",
            ErrorKind::Damaged => "DamagedError",
            ErrorKind::Storage => "StorageError",
            _ => "AnnalsError",
        };
        Self::Engine { class, message: error.to_string(), hint: error.hint().map(str::to_owned) }
    }
}

impl From<operations::Error> for Failure {
    fn from(error: operations::Error) -> Self {
        match error {
            operations::Error::Library(error) => error.into(),
            operations::Error::NoPath => {
                Self::Engine { class: "NotFoundError", message: error.to_string(), hint: None }
            }
            _ => Self::invalid(error),
        }
    }
}

impl From<Invalid> for Failure {
    fn from(invalid: Invalid) -> Self {
        Self::invalid(invalid)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Python(error) => error,
            Failure::Engine { class, message, hint } => Python::attach(|py| {
                let made = py.import("annals.errors").and_then(|errors| errors.call_method1(class, (message, hint)));
                made.map_or_else(|error| error, Self::from_value)
            }),
        }
    }
}
