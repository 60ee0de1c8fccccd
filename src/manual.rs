//! Runs the examples of the README and the manual as doc tests.

#[doc = include_str!("../README.md")]
mod readme {}
#[doc = include_str!("../docs/adding-a-learner.md")]
mod adding_a_learner {}
#[doc = include_str!("../docs/architecture.md")]
mod architecture {}
#[doc = include_str!("../docs/data.md")]
mod data {}
#[doc = include_str!("../docs/metrics.md")]
mod metrics {}
#[doc = include_str!("../docs/observational.md")]
mod observational {}
#[doc = include_str!("../docs/reports.md")]
mod reports {}
#[doc = include_str!("../docs/risk.md")]
mod risk {}
#[doc = include_str!("../docs/solver.md")]
mod solver {}
#[doc = include_str!("../docs/trees.md")]
mod trees {}
#[doc = include_str!("../docs/uplift.md")]
mod uplift {}
#[doc = include_str!("../docs/validation.md")]
mod validation {}
