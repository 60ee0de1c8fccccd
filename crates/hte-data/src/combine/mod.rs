//! Bringing the files of several studies into one table.

mod edit;
mod expression;
mod mapping;
mod merge;
mod responders;
mod stack;
#[cfg(test)]
mod tests;

pub use edit::Edit;
pub use mapping::Mapping;
pub use responders::Responders;
pub use stack::{Stack, StackBuilder};
