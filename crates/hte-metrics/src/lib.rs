//! Metrics of risk and of benefit for `hte`, with their intervals and tests.
//!
//! | to get | use |
//! | --- | --- |
//! | one figure with its interval | a function such as [`c_statistic`] or [`auc_benefit`] |
//! | another seed or bootstrap, a value alone, a paired comparison, curves and tables | [`Evaluation`] |
//! | the observed benefit of a cohort, of some rows or of subgroups | [`Arms`] |
//! | a metric of your own, with intervals and tuning | [`Metric`] |
//! | one figure from several studies | [`pool`], [`mixed_interaction`] |
//! | Kaplan–Meier and incidence curves, restricted means and Uno's c | [`EventTimes`] |
//! | a description of a cohort | [`baseline`] |

mod across;
mod benefit;
mod calibration;
mod curve;
mod describe;
mod distribution;
mod estimation;
mod evaluation;
mod heterogeneity;
mod influence;
mod metric;
mod patients;
mod proportion;
mod ranking;
mod risk;
mod survival;
#[cfg(test)]
mod testing;

pub use across::{
    Centring, MixedInteraction, Pooled, Population, mixed_interaction, pool, pool_auc,
};
pub use benefit::*;
pub use calibration::{Calibration, CalibrationSlope};
pub use curve::CurvePoint;
pub use describe::{
    Baseline, By, Characteristic, ColumnGaps, Distribution, FEWEST_SHOWN, GroupSize, GroupTest,
    LevelRow, Missingness, Profile, Profiles, Share, Spread, StandardisedDifference, Summary,
    TestKind, baseline, effective_size, missingness, z_profiles,
};
pub use distribution::ScoreDistribution;
pub use evaluation::Evaluation;
pub use heterogeneity::{Heterogeneity, Modifier, Scale, heterogeneity};
pub use influence::{Influence, critical_value};
pub use metric::{Maximise, Metric, Minimise, Statistic};
pub use patients::Patients;
pub use proportion::proportion;
pub use risk::*;
pub use survival::{EventTimes, SurvivalCurve};
