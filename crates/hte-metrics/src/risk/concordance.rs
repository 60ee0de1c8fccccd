//! The c-statistic with DeLong's variance, and the ROC curve.

use std::sync::Arc;

use hte_core::{Cohort, Estimate, Mean, Result, Scores, Undefined, Z_95};
use serde::{Deserialize, Serialize};

use super::at_least;
use crate::evaluation::Figure;
use crate::influence::{Influence, Range};
use crate::ranking::Ranking;
use crate::{Evaluation, Metric, Patients, Statistic, effective_size};

/// The least step between two points of the ROC curve, summed over both axes.
const ROC_STEP: f64 = 0.01;

/// The [`CStatistic`] of `scores`, with DeLong's interval or, for a perfect ranking, Newcombe's.
///
/// ```
/// let c = hte_metrics::c_statistic(&[0, 0, 1, 1], &[0.1, 0.4, 0.35, 0.8])?;
/// assert_eq!(c.value()?, 0.75);
/// # Ok::<(), hte_core::Error>(())
/// ```
pub fn c_statistic(
    cohort: &(impl Patients + ?Sized),
    scores: &(impl Scores<Mean> + ?Sized),
) -> Result<Estimate> {
    Evaluation::risk(cohort, scores)?.estimate(&CStatistic)
}

/// The probability that a patient with the event scores higher than one without, ties counting half:
/// the area under the ROC curve. Chance gives 0.5. Any score will do, not only a probability.
///
/// Held-out scores are compared within their fold, and each fold weighs events × non-events / patients.
#[derive(Debug, Clone, Copy)]
pub struct CStatistic;

/// A point of the ROC curve.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RocPoint {
    /// The share of patients without the event who score above a threshold: 1 − specificity.
    pub false_positive_rate: f64,
    /// The share of patients with the event who score above it.
    pub sensitivity: f64,
}

impl Metric<Mean> for CStatistic {
    fn prepare<'a>(&'a self, evaluation: &'a Evaluation<Mean>) -> Result<Statistic<'a>> {
        let pairs = Pairs::new(evaluation)?;
        Ok(Box::new(move |counts| pairs.concordance(|row| counts[row].into())))
    }

    fn chance(&self) -> Option<f64> {
        Some(0.5)
    }

    fn bounds(&self) -> (f64, f64) {
        (0., 1.)
    }

    fn influence(&self, evaluation: &Evaluation<Mean>) -> Result<Option<Influence>> {
        let (pairs, cohort, units) =
            (Pairs::new(evaluation)?, evaluation.cohort(), evaluation.units());
        let Ok(c) = pairs.concordance(|_| 1.) else { return Ok(None) };
        let events = cohort.y().iter().sum::<f64>();
        // DeLong's sample variances; clusters have a correction of their own.
        let correction = [cohort.len() as f64 - events, events].map(|count| {
            if units.clustered() && count > 1. { 1. } else { (count / (count - 1.)).sqrt() }
        });
        let (mut shares, mut total) = (vec![0.; cohort.len()], 0.);
        for fold in &pairs.folds {
            let all = pairs.classes(&fold.rows, |_| 1.);
            total += all[0] * all[1] / (all[0] + all[1]).max(f64::MIN_POSITIVE);
            let mut above = [0.; 2];
            for block in fold.blocks() {
                let tied = pairs.classes(block, |_| 1.);
                // The weight of the other class that a row is rightly ordered with, less the expected.
                let right = [above[1] + tied[1] / 2., all[0] - above[0] - tied[0] / 2.];
                let excess = [right[0] - c * all[1], right[1] - c * all[0]];
                for row in block.iter().map(|&row| row as usize) {
                    let class = cohort.y()[row] as usize;
                    shares[row] =
                        cohort.weight(row) * correction[class] * excess[class] / (all[0] + all[1]);
                }
                above = [above[0] + tied[0], above[1] + tied[1]];
            }
        }
        let shares = shares.iter().map(|share| share / total).enumerate();
        let reach =
            || if c.min(1. - c) < 1e-12 { perfect_reach(cohort, &units.of_row) } else { 0. };
        Ok(Some(at_least(units.sum(c, shares), reach).within(Range::Between(0., 1.))))
    }
}

/// How far below 1 the true c-statistic can be if a ranking is perfect, where DeLong's variance is 0.
///
/// It is the end of Newcombe's score interval: the value θ from which 1 lies 1.96 standard errors away,
/// by the variance that Hanley and McNeil give for θ.
fn perfect_reach(cohort: &Cohort, units: &[usize]) -> f64 {
    let mut weights = [vec![0.; units.len()], vec![0.; units.len()]];
    for (row, &unit) in units.iter().enumerate() {
        weights[cohort.y()[row] as usize][unit] += cohort.weight(row);
    }
    let [without, with] = weights.map(effective_size);
    let variance = |c: f64| {
        let shared = (without.midpoint(with) - 1.) * ((1. - c) / (2. - c) + c / (1. + c));
        c * (1. - c) * (1. + shared) / (without * with)
    };
    let (mut low, mut high) = (0., 1.);
    for _ in 0..50 {
        let c = f64::midpoint(low, high);
        if (1. - c).powi(2) > Z_95 * Z_95 * variance(c) { low = c } else { high = c }
    }
    1. - low
}

/// The pairs of patients that are compared: those of one fold.
struct Pairs<'a> {
    cohort: &'a Cohort,
    folds: Vec<Arc<Ranking>>,
}

impl<'a> Pairs<'a> {
    fn new(evaluation: &'a Evaluation<Mean>) -> Result<Self> {
        evaluation.require_binary("the c-statistic")?;
        let folds = match &evaluation.scored().folds {
            None => vec![evaluation.ranking().clone()],
            Some(folds) => Ranking::of_each_fold(evaluation.scores(), folds)
                .into_iter()
                .map(Arc::new)
                .collect(),
        };
        Ok(Self { cohort: evaluation.cohort(), folds })
    }

    /// The weight of the `rows` without the event and with it, each row counting `times` over.
    #[inline]
    fn classes(&self, rows: &[u32], times: impl Fn(usize) -> f64) -> [f64; 2] {
        rows.iter().map(|&row| row as usize).fold([0.; 2], |[without, with], row| {
            let (weight, y) = (times(row) * self.cohort.weight(row), self.cohort.y()[row]);
            [without + weight * (1. - y), with + weight * y]
        })
    }

    fn concordance(&self, times: impl Fn(usize) -> f64 + Copy) -> Figure {
        let (mut concordant, mut pairs) = (0., 0.);
        for fold in &self.folds {
            let (mut above, mut right) = ([0.; 2], 0.);
            for tied in fold.blocks().map(|block| self.classes(block, times)) {
                right += tied[0] * (above[1] + tied[1] / 2.);
                above = [above[0] + tied[0], above[1] + tied[1]];
            }
            let weight = (above[0] + above[1]).max(f64::MIN_POSITIVE);
            concordant += right / weight;
            pairs += above[0] * above[1] / weight;
        }
        if pairs > 0. {
            return Ok((concordant / pairs).min(1.));
        }
        let place = if self.folds.len() > 1 { " in each fold" } else { "" };
        Err(Undefined(format!("every patient{place} has the same outcome")))
    }
}

impl Evaluation<Mean> {
    /// The ROC curve from (0, 0) to (1, 1), thinned to about 200 points. It is straight across tied
    /// scores, and empty if every patient has the same outcome.
    pub(super) fn roc(&self) -> Result<Vec<RocPoint>> {
        self.require_binary("the ROC curve")?;
        let (pairs, ranking) = (Pairs { cohort: self.cohort(), folds: vec![] }, self.ranking());
        let mut corners = vec![[0.; 2]];
        for tied in ranking.blocks().map(|block| pairs.classes(block, |_| 1.)) {
            corners.extend(corners.last().map(|above| [above[0] + tied[0], above[1] + tied[1]]));
        }
        let Some(&all) = corners.last().filter(|all| all[0] > 0. && all[1] > 0.) else {
            return Ok(vec![]);
        };
        let point = |at: usize| RocPoint {
            false_positive_rate: corners[at][0] / all[0],
            sensitivity: corners[at][1] / all[1],
        };
        let progress = |at: usize| point(at).false_positive_rate + point(at).sensitivity;
        let step = |at: usize| (progress(at) / ROC_STEP) as usize;
        // Thinning keeps both ends of a long straight stretch, or it would cut the corner.
        let kept = |&at: &usize| {
            at == 0
                || at + 1 == corners.len()
                || step(at) > step(at - 1)
                || step(at + 1) > step(at) + 1
        };
        Ok((0..corners.len()).filter(kept).map(point).collect())
    }
}
