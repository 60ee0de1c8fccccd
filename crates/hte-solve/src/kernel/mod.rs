//! The SIMD loops over rows that the penalty path and Newton regression share.

mod blocks;
mod columns;
mod gram;
mod hidden;
mod hinge;
mod pass;
mod real;
mod strips;

pub(crate) use blocks::{BLOCK, Blocks};
pub(crate) use columns::{correlate, fetch, moments};
pub(crate) use gram::gram;
pub(crate) use pass::Design;
pub(crate) use real::Real;
pub(crate) use strips::{add_scaled, dot, sum_of_squares};
