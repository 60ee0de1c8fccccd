//! Across studies: pooling their estimates, and testing a modifier in all their patients.

mod mixed;
mod pool;

pub use mixed::{Centring, MixedInteraction, Population, mixed_interaction};
pub use pool::{Pooled, pool, pool_auc};
