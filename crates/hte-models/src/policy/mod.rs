//! Rules that say whom to treat.

mod rule;

pub use rule::Rule;
