//! Statistics of censored times: curves of survival and incidence, restricted means, and Uno's c.

mod concordance;
mod curve;
#[cfg(test)]
mod tests;
mod times;

pub use curve::SurvivalCurve;
pub use times::EventTimes;
