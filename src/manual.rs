//! Runs the examples of the README and the manual as doc tests.

#[doc = include_str!("../docs/data.md")]
mod data {}
#[doc = include_str!("../docs/metrics.md")]
mod metrics {}
#[doc = include_str!("../docs/solver.md")]
mod solver {}
