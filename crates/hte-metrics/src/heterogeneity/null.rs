//! The fit under "everyone has the same effect".

use hte_core::{Cohort, Design, Result};
use hte_solve::{Family, Firth, Problem, expit, logit, regress};
use ndarray::{Array2, ShapeBuilder};

/// What each row gives to a term's score, which is Σ term × (treated − chance) × residual.
pub(super) struct Null {
    /// The probability of treatment that makes the score blind to errors in the outcome model.
    pub chance: Vec<f64>,
    /// The residual, times the sampling weight.
    pub residuals: Vec<f64>,
    /// The information that the row has on the effect.
    information: Vec<f64>,
    /// The rows of each trial.
    trials: Vec<Vec<usize>>,
}

/// A term less its mean within trial, and the information on its slope.
pub(super) struct Centred {
    pub values: Vec<f64>,
    pub information: f64,
}

/// A trial's own level counts as much as the common one once it has this many rows.
const OWN_LEVEL_FROM: f64 = 50.;

impl Null {
    pub(super) fn same_difference(cohort: &Cohort, means: &[f64]) -> Result<Self> {
        let (treated, chance, rows) = (cohort.treated()?, cohort.propensity()?, 0..cohort.len());
        let excess: Vec<f64> =
            rows.clone().map(|row| f64::from(treated[row]) - chance[row]).collect();
        let surprise = |row: usize| cohort.y()[row] - means[row];
        let information: Vec<f64> =
            rows.clone().map(|row| cohort.weight(row) * excess[row].powi(2)).collect();
        let effect =
            rows.clone().map(|row| cohort.weight(row) * excess[row] * surprise(row)).sum::<f64>()
                / information.iter().sum::<f64>();
        let mut residuals: Vec<f64> =
            rows.map(|row| surprise(row) - effect * excess[row]).collect();
        let trials = trials(cohort);
        for rows in &trials {
            let level = rows.iter().map(|&row| residuals[row]).sum::<f64>()
                / (rows.len() as f64 + OWN_LEVEL_FROM);
            rows.iter()
                .for_each(|&row| residuals[row] = cohort.weight(row) * (residuals[row] - level));
        }
        Ok(Self { chance: chance.to_vec(), residuals, information, trials })
    }

    pub(super) fn same_odds_ratio(cohort: &Cohort, risks: &[f64]) -> Result<Self> {
        let (treated, e, rows) = (cohort.treated()?, cohort.propensity()?, 0..cohort.len());
        let x = Array2::from_shape_fn((cohort.len(), 2).f(), |(row, column)| match column {
            0 => log_odds(risks[row]),
            _ => f64::from(treated[row]) - e[row],
        });
        let problem = Problem::new(x.view(), cohort.y(), Family::Logistic);
        let fit =
            regress(&cohort.weights().map_or(problem, |w| problem.weights(w)), Firth::IfSeparated)?
                .coefficients;
        let risk = |row: usize, t: bool| {
            expit(
                fit.intercept
                    + fit.weights[0] * x[[row, 0]]
                    + fit.weights[1] * (f64::from(t) - e[row]),
            )
        };
        let variance = |row: usize, t: bool| (risk(row, t) * (1. - risk(row, t))).max(1e-12);
        let chance = |row: usize| {
            1. / (1. + (1. - e[row]) * variance(row, false) / (e[row] * variance(row, true)))
        };
        let chance: Vec<f64> = rows.clone().map(chance).collect();
        let information = |row: usize| {
            cohort.weight(row)
                * variance(row, treated[row])
                * (f64::from(treated[row]) - chance[row]).powi(2)
        };
        Ok(Self {
            information: rows.clone().map(information).collect(),
            residuals: rows
                .map(|row| cohort.weight(row) * (cohort.y()[row] - risk(row, treated[row])))
                .collect(),
            chance,
            trials: trials(cohort),
        })
    }

    /// Centres a term within trials, so that differences between them do not pass for differences
    /// between patients. A gap becomes 0.
    pub(super) fn centred(&self, mut values: Vec<f64>) -> Centred {
        let mut information = 0.;
        for rows in &self.trials {
            let (mut sum, mut total) = (0., f64::MIN_POSITIVE);
            for &row in rows.iter().filter(|&&row| !values[row].is_nan()) {
                sum += self.information[row] * values[row];
                total += self.information[row];
            }
            let mean = sum / total;
            for &row in rows {
                // What is left of a term that is constant within the trial is only rounding.
                values[row] = Some(values[row] - mean)
                    .filter(|deviation| deviation.abs() > 1e-9)
                    .unwrap_or(0.);
                information += self.information[row] * values[row].powi(2);
            }
        }
        Centred { values, information }
    }
}

pub(super) fn log_odds(risk: f64) -> f64 {
    logit(risk.clamp(1e-6, 1. - 1e-6))
}

fn trials(cohort: &Cohort) -> Vec<Vec<usize>> {
    match cohort.groups().filter(|_| cohort.design() != Some(Design::ClusterRandomised)) {
        Some(groups) => groups.partition().into_iter().map(|(_, rows)| rows).collect(),
        None => vec![(0..cohort.len()).collect()],
    }
}
