//! Numerics on plain arrays for hte.

mod quantile;

pub use quantile::{Quantiles, median, quantile, weighted_quantile};

pub mod neighbours;
