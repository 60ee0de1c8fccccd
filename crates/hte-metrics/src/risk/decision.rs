//! What follows from treating everyone at or above a threshold of risk.

use hte_core::{Estimate, Mean, Result, Scores, require};
use serde::{Deserialize, Serialize};

use crate::influence::Range;
use crate::{Evaluation, Influence};

/// The most thresholds that one curve takes.
const MOST_THRESHOLDS: usize = 1000;

/// A point of the decision curve of Vickers and Elkin. Treating nobody has a net benefit of 0.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NetBenefit {
    /// The least risk that is treated.
    pub threshold: f64,
    /// True positives less false positives × threshold / (1 − threshold), per patient.
    pub model: Estimate,
    /// The same for treating everybody.
    pub treat_all: f64,
}

/// The decisions at one threshold that differ from those that the true risks would give, as shares of
/// all patients (Groenwold et al.).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WrongDecisions {
    /// The least risk that is treated.
    pub threshold: f64,
    /// Treated, although the true risk is below the threshold.
    pub overtreated: Estimate,
    /// Not treated, although the true risk is not below it.
    pub undertreated: Estimate,
}

/// Sums over units of the products of their true positives, false positives and whole weight. They give
/// the variance at each threshold, so that the whole curve takes one pass over the rows.
#[derive(Default)]
struct Products([[f64; 3]; 3]);

impl Products {
    fn add(&mut self, unit: [f64; 3], sign: f64) {
        for (row, a) in self.0.iter_mut().zip(unit) {
            row.iter_mut().zip(unit).for_each(|(product, b)| *product += sign * a * b);
        }
    }

    /// The sum over units of the square of this combination of their three sums.
    fn squares(&self, slopes: [f64; 3]) -> f64 {
        (0..9)
            .map(|at| slopes[at / 3] * slopes[at % 3] * self.0[at / 3][at % 3])
            .sum::<f64>()
            .max(0.)
    }
}

impl Evaluation<Mean> {
    /// The net benefit at each of up to 1,000 rising `thresholds` between 0 and 1.
    pub fn decision_curve(&self, thresholds: &[f64]) -> Result<Vec<NetBenefit>> {
        self.require_binary("a decision curve")?;
        check(thresholds)?;
        let (risks, cohort, units) = (self.predictions()?, self.cohort(), self.units());
        let mut joining = vec![vec![]; thresholds.len() + 1];
        let (mut sums, mut products) = (vec![[0.; 3]; units.count], Products::default());
        for (row, &risk) in risks.iter().enumerate() {
            joining[thresholds.partition_point(|&threshold| threshold <= risk)].push(row);
            sums[units.of_row[row]][2] += cohort.weight(row);
        }
        sums.iter().for_each(|&unit| products.add(unit, 1.));
        let (patients, rate, mut positives) =
            (cohort.len() as f64, cohort.mean(cohort.y()), [0.; 2]);
        let point = |(&threshold, rows): (&f64, &Vec<usize>)| {
            for &row in rows {
                let (unit, class) =
                    (&mut sums[units.of_row[row]], usize::from(cohort.y()[row] == 0.));
                products.add(*unit, -1.);
                unit[class] += cohort.weight(row);
                positives[class] += cohort.weight(row);
                products.add(*unit, 1.);
            }
            let odds = threshold / (1. - threshold);
            let net = (positives[0] - odds * positives[1]) / patients;
            let freedom = units.count as f64 - 1.;
            let variance =
                products.squares([1., -odds, -net]) / patients.powi(2) * (1. + freedom.recip());
            let mut model = Influence::independent(net, variance).within(Range::Between(-odds, 1.));
            model.freedom = freedom;
            NetBenefit { threshold, model: model.estimate(), treat_all: rate - odds * (1. - rate) }
        };
        let mut curve: Vec<_> = thresholds.iter().zip(&joining[1..]).rev().map(point).collect();
        curve.reverse();
        Ok(curve)
    }

    /// The wrong decisions at each of up to 1,000 rising `thresholds`, where the `true_risks` are known,
    /// as in a simulation. Against outcomes instead, see [`classification`](Self::classification).
    pub fn wrong_decisions(
        &self,
        true_risks: &(impl Scores<Mean> + ?Sized),
        thresholds: &[f64],
    ) -> Result<Vec<WrongDecisions>> {
        check(thresholds)?;
        let (risks, truth) = (self.predictions()?, self.paired(true_risks)?);
        let truth = truth.predictions()?;
        let share = |threshold: f64, high: &[f64], low: &[f64]| {
            self.share(0..risks.len(), |row| high[row] >= threshold && low[row] < threshold)
        };
        let point = |&threshold| WrongDecisions {
            threshold,
            overtreated: share(threshold, risks, truth),
            undertreated: share(threshold, truth, risks),
        };
        Ok(thresholds.iter().map(point).collect())
    }
}

fn check(thresholds: &[f64]) -> Result<()> {
    let count = thresholds.len();
    require(count <= MOST_THRESHOLDS, "the number of thresholds", "at most 1,000", count)?;
    let mut last = 0.;
    thresholds.iter().try_for_each(|&threshold| {
        let fits = std::mem::replace(&mut last, threshold) < threshold && threshold < 1.;
        require(fits, "each threshold", "above 0 and the one before it, and below 1", threshold)
    })
}
