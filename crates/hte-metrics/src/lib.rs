//! Metrics of risk and of benefit, with their intervals and tests, for hte.

mod describe;

pub use describe::{
    Baseline, By, Characteristic, ColumnGaps, Distribution, FEWEST_SHOWN, GroupSize, GroupTest,
    LevelRow, Missingness, Profile, Profiles, Share, Spread, StandardisedDifference, Summary,
    TestKind, baseline, effective_size, missingness, z_profiles,
};
