//! Simulated cohorts whose true benefit is known.

mod draw;
mod generator;
mod patient;
mod planned;
mod several_arms;
mod shapes;
#[cfg(test)]
mod tests;
mod timed;
mod truth;

pub use generator::Generator;
pub use patient::Patient;
pub use planned::PlannedTrial;
pub use several_arms::{MultiArmGenerator, SimulatedArms};
pub use shapes::{PneumoniaTrials, PrognosisScenario};
pub use timed::Hazards;
pub use truth::{Draw, Simulated, Truth};
