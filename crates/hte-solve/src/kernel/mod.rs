//! The SIMD loops over rows that the linear models and the network share.

mod blocks;
mod columns;
mod exp;
mod expit;
mod gram;
mod hidden;
mod hinge;
mod pass;
mod real;
mod strips;

pub(crate) use blocks::{BLOCK, Blocks};
pub(crate) use columns::{correlate, fetch, moments};
pub(crate) use exp::exp_all;
pub(crate) use expit::expit_all;
pub(crate) use gram::gram;
pub(crate) use pass::Design;
pub(crate) use real::Real;
pub(crate) use strips::{add_scaled, dot, sum_of_products};
