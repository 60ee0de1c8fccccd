//! Bringing the files of several studies into one table.

mod edit;
mod expression;
mod mapping;
mod merge;
mod stack;
#[cfg(test)]
mod tests;

pub use edit::Edit;
pub use mapping::Mapping;
pub use stack::{Stack, StackBuilder};
