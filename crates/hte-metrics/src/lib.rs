//! Metrics of risk and of benefit, with their intervals and tests, for hte.

mod across;
mod describe;
mod heterogeneity;

pub use across::{
    Centring, MixedInteraction, Pooled, Population, mixed_interaction, pool, pool_auc,
};
pub use describe::{
    Baseline, By, Characteristic, ColumnGaps, Distribution, FEWEST_SHOWN, GroupSize, GroupTest,
    LevelRow, Missingness, Profile, Profiles, Share, Spread, StandardisedDifference, Summary,
    TestKind, baseline, effective_size, missingness, z_profiles,
};
pub use heterogeneity::{Heterogeneity, Modifier, Scale, heterogeneity};
