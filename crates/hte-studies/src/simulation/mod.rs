//! Studies of simulated cohorts.

mod apparent;
mod plan;
mod power;
mod prognosis;
mod score;
#[cfg(test)]
mod tests;

pub use hte_data::PlannedTrial;
pub use plan::{Plan, PlanResult};
pub use power::{PowerAt, PowerResult, PowerStudy};
pub use prognosis::{PrognosisResult, PrognosisSimulation, ThresholdCurve};
pub use score::{benefit_errors, effect_method, risk_method};
