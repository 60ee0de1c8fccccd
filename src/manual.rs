//! Runs the examples of the README and the manual as doc tests.

#[doc = include_str!("../docs/adding-a-learner.md")]
mod adding_a_learner {}
#[doc = include_str!("../docs/architecture.md")]
mod architecture {}
#[doc = include_str!("../docs/data.md")]
mod data {}
#[doc = include_str!("../docs/metrics.md")]
mod metrics {}
#[doc = include_str!("../docs/solver.md")]
mod solver {}
