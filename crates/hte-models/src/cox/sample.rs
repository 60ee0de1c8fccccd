//! A cohort's follow-up, in the form that the solver takes.

use std::collections::BTreeSet;

use hte_core::{Cohort, Endpoint, Error, FollowUp, Linear, Result, Status};
use hte_solve::{Baselines, Coefficients, CoxProblem, FEWEST_PATIENTS};
use ndarray::Array2;

use super::CoxModel;
use crate::linear::design;

pub(super) struct Sample {
    pub cohort: Cohort,
    pub x: Array2<f64>,
    pub event: Vec<bool>,
    time: Vec<f64>,
    endpoint: Endpoint,
}

impl Sample {
    pub(super) fn new(cohort: &Cohort) -> Result<Self> {
        let cohort = match has_competing(follow_up(cohort)?) {
            true if cohort.is_censored() => cohort.with_lost_set_aside()?,
            true => cohort.clone(),
            false => cohort.enrolled(),
        };
        let own = follow_up(&cohort)?;
        // Past the horizon, no weight says how long those with a competing event would be followed.
        let own = if has_competing(own) { &own.to_horizon() } else { own };
        let endpoint = own.endpoint().clone();
        // In Fine and Gray's model, a patient with a competing event stays at risk to the end.
        let end = |(&time, &status): (&f64, &Status)| match status {
            Status::Competing => (endpoint.horizon, false),
            _ => (time, status == Status::Event),
        };
        let (time, event) = own.times().iter().zip(own.statuses()).map(end).unzip();
        Ok(Self { x: design(&cohort)?, time, event, endpoint, cohort })
    }

    pub(super) fn problem(&self) -> CoxProblem<'_> {
        let problem = CoxProblem::new(self.x.view(), &self.time, &self.event);
        self.cohort.weights().map_or(problem, |weights| problem.weights(weights))
    }

    /// Each of the `fits` with its baseline hazard.
    pub(super) fn models(&self, fits: &[Coefficients]) -> Result<Vec<CoxModel>> {
        let names = self.cohort.covariates().names();
        let ends = self.endpoint.restricted_mean.then(|| self.period_ends());
        let model = |(fit, mut strata): (&Coefficients, Baselines)| {
            let predictor = Linear::over(names, fit.intercept, &fit.weights);
            let baseline = strata.remove(&0).unwrap_or_default();
            match &ends {
                Some(ends) => CoxModel::restricted_mean(predictor, &baseline, ends),
                None => CoxModel::risk(predictor, baseline.at(self.endpoint.horizon)),
            }
        };
        Ok(fits.iter().zip(self.problem().baselines(fits)?).map(model).collect())
    }

    /// Cuts the time up to the horizon at some of its hundredths. Each period holds the events of
    /// at least five patients, so that the baseline gives nobody's time away.
    fn period_ends(&self) -> Vec<f64> {
        const STEPS: usize = 100;
        let (horizon, patients) = (self.endpoint.horizon, self.cohort.patients().0);
        let mut by_step = vec![Vec::new(); STEPS];
        for row in (0..self.time.len()).filter(|&row| self.event[row] && self.time[row] < horizon) {
            let step = (self.time[row] / horizon * STEPS as f64) as usize;
            by_step[step.min(STEPS - 1)].push(patients[row]);
        }
        let (mut ends, mut within) = (Vec::new(), BTreeSet::new());
        for (step, patients) in by_step.into_iter().enumerate() {
            within.extend(patients);
            if within.len() >= FEWEST_PATIENTS {
                ends.push(horizon * (step + 1) as f64 / STEPS as f64);
                within.clear();
            }
        }
        // The last full period takes in what remains.
        ends.pop();
        ends.push(horizon);
        ends
    }
}

fn has_competing(follow_up: &FollowUp) -> bool {
    follow_up.statuses().contains(&Status::Competing)
}

fn follow_up(cohort: &Cohort) -> Result<&FollowUp> {
    let problem = "needs the times of the events, which --time and --horizon name";
    cohort.follow_up().ok_or_else(|| Error::setting("Cox regression", problem))
}
