//! Describing a cohort: the baseline table, z-score profiles and gaps.
//!
//! Nothing here shows one patient's value. Where under [`FEWEST_SHOWN`] patients of a group have a
//! value in a column, those values are set aside before anything is computed, so that they cannot
//! be recovered from a total either.

mod baseline;
mod difference;
mod grouping;
mod missingness;
mod profile;
mod significance;
mod summary;
#[cfg(test)]
mod tests;

pub use baseline::{Baseline, Characteristic, Distribution, LevelRow, Share, baseline};
pub use difference::{Spread, StandardisedDifference, effective_size};
pub use grouping::{By, GroupSize};
pub use hte_core::FEWEST_SHOWN;
pub use missingness::{ColumnGaps, Missingness, missingness};
pub use profile::{Profile, Profiles, z_profiles};
pub use significance::{GroupTest, TestKind};
pub use summary::Summary;
