//! Studies of simulated cohorts.

mod apparent;
mod planned;
mod power;
mod prognosis;
mod score;
#[cfg(test)]
mod tests;

pub use planned::PlannedTrial;
pub use power::{PowerAt, PowerResult, PowerStudy};
pub use prognosis::{PrognosisResult, PrognosisSimulation, ThresholdCurve};
pub use score::{benefit_errors, effect_method, risk_method};
