/// The tag around a context, by which an import knows not to take it for something that was said.
pub(crate) const TAG: &str = "memory";
