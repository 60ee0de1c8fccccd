//! A simulated cohort, and what only a simulation knows about it.

use hte_core::{Benefit, Cohort, Frame, Mean, Result, Status};

/// A cohort with its truth.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Simulated {
    /// What a study would have recorded.
    pub cohort: Cohort,
    /// The truth, row by row.
    pub truth: Truth,
    /// What was [recorded](super::Generator::recorded) after the arm was assigned.
    pub recorded: Frame,
    pub(super) group_name: String,
    pub(super) treatment_name: String,
}

/// Each patient's true expectations, given all variables: hidden ones and those behind gaps too.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Truth {
    /// The outcome's mean under control.
    pub control: Mean,
    /// The outcome's mean under treatment.
    pub treated: Mean,
    /// The gain from treatment, in the outcome's unit. Positive means "treat".
    pub benefit: Benefit,
    /// The probability of treatment.
    pub propensity: Vec<f64>,
}

/// A cohort to fit on, and fresh patients from the same population and groups to be judged on.
#[derive(Debug, Clone)]
pub struct Draw {
    /// The cohort to fit on.
    pub training: Simulated,
    /// The fresh patients.
    pub test: Simulated,
}

impl Simulated {
    /// The cohort as a data file: group, arm (1 if treated), outcome and the other columns. The
    /// truth is left out, so that no analysis of the file can take it for a covariate.
    ///
    /// A time to an event is two columns: the time, and 1 for the event, 2 for a competing one or else 0.
    pub fn table(&self) -> Result<Frame> {
        let cohort = &self.cohort;
        let mut columns = vec![];
        if let Some(groups) = cohort.groups() {
            columns.push((self.group_name.as_str(), groups.clone().into()));
        }
        if let Ok(treated) = cohort.treated() {
            let arms: Vec<f64> = treated.iter().map(|&treated| treated.into()).collect();
            columns.push((&self.treatment_name, arms.into()));
        }
        if let Some(follow_up) = cohort.follow_up() {
            let code = |status: &Status| match status {
                Status::Censored => 0.,
                Status::Event => 1.,
                Status::Competing => 2.,
            };
            let (endpoint, codes) = (follow_up.endpoint(), follow_up.statuses().iter().map(code));
            columns.push((&endpoint.time, follow_up.times().to_vec().into()));
            columns.push((&endpoint.event, Vec::from_iter(codes).into()));
        } else {
            columns.push((&cohort.outcome().name, cohort.y().to_vec().into()));
        }
        Frame::new(
            columns.into_iter().chain(self.recorded.columns()).chain(cohort.covariates().columns()),
        )
    }
}

impl Truth {
    /// The mean benefit of these patients.
    pub fn average_benefit(&self) -> f64 {
        self.benefit.iter().sum::<f64>() / self.benefit.len() as f64
    }

    /// The columns `row` (from 1), `benefit`, `control`, `treated` and `propensity`.
    pub fn table(&self) -> Result<Frame> {
        Frame::new([
            ("row", (1..=self.benefit.len()).map(|row| row as f64).collect()),
            ("benefit", self.benefit.to_vec()),
            ("control", self.control.to_vec()),
            ("treated", self.treated.to_vec()),
            ("propensity", self.propensity.clone()),
        ])
    }
}
