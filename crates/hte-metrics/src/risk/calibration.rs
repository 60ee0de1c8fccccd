//! Whether predicted risks are the risks observed.

use hte_core::{Estimate, Mean, Result, Scores, Undefined};
use hte_solve::{Family, Problem};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::loss::NEAREST;
use crate::calibration::Regressed;
use crate::{Calibration, CalibrationSlope, Evaluation, Influence, Metric, Patients, Statistic};

/// The [`CalibrationIntercept`] of `risks`, with its interval.
pub fn calibration_intercept(
    cohort: &(impl Patients + ?Sized),
    risks: &(impl Scores<Mean> + ?Sized),
) -> Result<Estimate> {
    Evaluation::risk(cohort, risks)?.estimate(&CalibrationIntercept)
}

/// The [`CalibrationSlope`] of `risks`, with its interval.
pub fn calibration_slope(
    cohort: &(impl Patients + ?Sized),
    risks: &(impl Scores<Mean> + ?Sized),
) -> Result<Estimate> {
    Evaluation::risk(cohort, risks)?.estimate(&CalibrationSlope)
}

/// What must be added to every predicted log odds, or continuous prediction, to make their mean right.
/// It is 0 if they are calibrated, and positive if too low.
#[derive(Debug, Clone, Copy)]
pub struct CalibrationIntercept;

/// The patients between two quantiles of predicted risk.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RiskGroup {
    /// Its number, from 1 for the lowest risks.
    pub group: usize,
    /// Its rows.
    pub patients: usize,
    /// Their mean prediction.
    pub predicted: f64,
    /// Their mean outcome: for an event its rate, with the Clopper–Pearson interval.
    pub observed: Estimate,
}

impl Evaluation<Mean> {
    /// The calibration intercept, slope, smooth curve and E-statistics. Calibration is about the
    /// predictions' own values, so it pools folds.
    pub fn calibration(&self) -> Result<Calibration> {
        Ok(self.regressed()?.calibration(self.estimate(&CalibrationIntercept)?))
    }

    /// Calibration in `count` groups of rising risk, up to 100. Tied risks stay in one group, and a
    /// group of under five patients is not shown.
    pub fn risk_groups(&self, count: usize) -> Result<Vec<RiskGroup>> {
        self.tabulate_risks(&self.clone().pooled().quantile_groups(count, |_| true)?)
    }

    /// Calibration in groups that begin at each of the rising `cuts`, after the group below them all.
    /// A group of under five patients is not shown.
    pub fn risk_bands(&self, cuts: &[f64]) -> Result<Vec<RiskGroup>> {
        hte_core::require(cuts.is_sorted(), "the cuts", "rising", hte_core::list(cuts))?;
        let mut bands = vec![vec![]; cuts.len() + 1];
        for (row, &risk) in self.scores().iter().enumerate() {
            bands[cuts.partition_point(|&cut| cut <= risk)].push(row);
        }
        self.tabulate_risks(&bands)
    }

    fn tabulate_risks(&self, groups: &[Vec<usize>]) -> Result<Vec<RiskGroup>> {
        let (predicted, cohort) = (self.predictions()?, self.cohort());
        let tabulate = |(rows, group): (&Vec<usize>, usize)| {
            let terms = |values| weighted(cohort, rows, values);
            let observed = match cohort.outcome().binary {
                true => self.share(rows.iter().copied(), |row| cohort.y()[row] == 1.),
                false => self.units().mean(terms(cohort.y()))?.influence.estimate(),
            };
            let predicted = self.units().mean(terms(predicted))?.influence.value;
            Some(RiskGroup { group, patients: rows.len(), predicted, observed })
        };
        Ok(groups
            .iter()
            .zip(1..)
            .filter(|(rows, _)| cohort.may_show(rows))
            .filter_map(tabulate)
            .collect())
    }

    fn regressed(&self) -> Result<Regressed<'_, Mean>> {
        let (predicted, y) = (self.predictions()?, self.cohort().y().to_vec());
        if !self.cohort().outcome().binary {
            return Ok(Regressed {
                evaluation: self,
                x: predicted.to_vec(),
                y,
                family: Family::Gaussian,
            });
        }
        let x = predicted.iter().map(|risk| hte_solve::logit(risk.clamp(NEAREST, 1. - NEAREST)));
        Ok(Regressed { evaluation: self, x: x.collect(), y, family: Family::Logistic })
    }
}

fn weighted<'a>(
    cohort: &'a hte_core::Cohort,
    rows: &'a [usize],
    values: &'a [f64],
) -> impl Iterator<Item = (usize, f64, f64)> {
    rows.iter().map(|&row| (row, cohort.weight(row), values[row]))
}

impl Regressed<'_, Mean> {
    fn intercept(&self, weights: &[f64]) -> Result<f64, Undefined> {
        let certain = |&risk: &f64| risk == 0. || risk == 1.;
        if self.family == Family::Logistic && self.evaluation.scores().iter().all(certain) {
            return Err(Undefined("every risk is 0 or 1, which has no log odds".into()));
        }
        let nothing = Array2::zeros((self.y.len(), 0));
        let problem = Problem::new(nothing.view(), &self.y, self.family).offset(&self.x);
        Ok(self.fit(&problem.weights(weights), weights)?.coefficients.intercept)
    }
}

impl Metric<Mean> for CalibrationIntercept {
    fn prepare<'a>(&'a self, evaluation: &'a Evaluation<Mean>) -> Result<Statistic<'a>> {
        let regressed = evaluation.regressed()?;
        Ok(Box::new(move |counts| regressed.intercept(&regressed.weights(counts))))
    }

    fn influence(&self, evaluation: &Evaluation<Mean>) -> Result<Option<Influence>> {
        let regressed = evaluation.regressed()?;
        let weights = regressed.weights(&evaluation.everyone());
        Ok(regressed.intercept(&weights).ok().map(|intercept| {
            let (residuals, curvatures) = regressed.scores(&weights, intercept, 1.);
            let information: f64 = curvatures.iter().sum();
            evaluation.units().sum(intercept, residuals.iter().map(|r| r / information).enumerate())
        }))
    }
}

impl Metric<Mean> for CalibrationSlope {
    fn prepare<'a>(&'a self, evaluation: &'a Evaluation<Mean>) -> Result<Statistic<'a>> {
        Ok(evaluation.regressed()?.slope_statistic())
    }

    fn influence(&self, evaluation: &Evaluation<Mean>) -> Result<Option<Influence>> {
        Ok(evaluation.regressed()?.slope().ok())
    }
}
