//! Outcome models under each arm, and the effects that combine them with propensities.

use hte_core::{Benefit, Cohort, Context, Error, Learner, Mean, Model, Outcome, Result, Scored};
use hte_resample::{Folds, Split};

use crate::effect::ArmMean;
use crate::weights::treated_share;
use crate::{AverageEffect, Target};

/// Each row's expected outcome under control and under treatment.
#[derive(Debug, Clone, PartialEq)]
pub struct ArmMeans {
    /// If not treated.
    pub control: Mean,
    /// If treated.
    pub treated: Mean,
}

impl ArmMeans {
    /// Fits `learner` in each arm of each fold's training rows, and predicts the held-out rows.
    /// Lost patients are predicted, but not fitted on.
    pub fn cross_fit(
        learner: &impl Learner<Output = Mean>,
        cohort: &Cohort,
        split: Split,
        cx: &Context,
    ) -> Result<Self> {
        let folds = Folds::new(cohort, split, &cx.child("arm means"))?;
        if folds.rows().len() < cohort.len() {
            return Err(Error::setting("the split", "must hold out every row"));
        }
        let predict = |arm: bool, task: &str| {
            let parts = folds.map(task, cx, |training, held_out, cx| {
                let training = training.observed_only().arm(arm)?;
                learner
                    .fit(&training, cx)?
                    .predict(&held_out.with_levels_of(training.covariates())?)
            })?;
            folds.join(&parts).map(Mean)
        };
        let control = predict(false, "outcome under control")?;
        Ok(Self { control, treated: predict(true, "outcome under treatment")? })
    }

    /// Each row's predicted benefit: the difference of the two means, signed by the `outcome`.
    pub fn benefit(&self, outcome: &Outcome) -> Benefit {
        // Adding zero turns −0 into 0.
        let gain = |(treated, control): (&f64, &f64)| outcome.sign() * (treated - control) + 0.;
        Benefit(self.treated.iter().zip(self.control.iter()).map(gain).collect())
    }

    /// Each row's expected outcome before its arm is known: the two means, weighted by its propensity.
    pub fn over_both_arms(&self, cohort: &Cohort) -> Result<Mean> {
        cohort.check_length("means", self.control.len().min(self.treated.len()))?;
        let mean = |(row, e): (usize, &f64)| {
            self.control[row] + e * (self.treated[row] - self.control[row])
        };
        Ok(Mean(cohort.propensity()?.iter().enumerate().map(mean).collect()))
    }

    /// Each row's doubly robust score: its predicted benefit, plus its residual over the
    /// probability of its arm.
    ///
    /// The mean score of any set of patients chosen by covariates is their benefit, if either the
    /// propensities or these means are right.
    pub fn scores(&self, cohort: &Cohort) -> Result<Benefit> {
        let [control, treated] = self.corrected(cohort, Target::Everyone)?.map(Mean);
        Ok(Self { control, treated }.benefit(cohort.outcome()))
    }

    /// The augmented inverse-probability estimate of the effect in `target`.
    ///
    /// Its interval allows for both fitted models, provided that they were cross-fitted and are
    /// about right. The estimate needs only one of them to be right, except for the overlap
    /// population, which the propensities define.
    pub fn doubly_robust(&self, cohort: &Cohort, target: Target) -> Result<AverageEffect> {
        let (treated, e, rows) = (cohort.treated()?, cohort.propensity()?, 0..cohort.len());
        let members: Vec<f64> = rows.clone().map(|r| target.membership(treated[r], e[r])).collect();
        let size = cohort.mean(&members);
        let means = self.corrected(cohort, target)?.map(|terms| {
            let value = cohort.mean(&terms) / size;
            let influence = |row: usize| {
                cohort.weight(row) * (terms[row] - members[row] * value)
                    / (size * rows.len() as f64)
            };
            ArmMean { value, influence: rows.clone().map(influence).collect() }
        });
        Ok(AverageEffect::new(cohort, &means))
    }

    /// Each row's contribution to the mean outcome under control, and under treatment.
    pub(crate) fn corrected(&self, cohort: &Cohort, target: Target) -> Result<[Vec<f64>; 2]> {
        treated_share(cohort)?;
        let (treated, e) = (cohort.treated()?, cohort.propensity()?);
        let under = |arm: bool, means: &Mean| -> Result<Vec<f64>> {
            let means = Scored::new(cohort, means.to_vec(), None)?.scores;
            let term = |row: usize| {
                let weight = if treated[row] == arm { target.weight(arm, e[row]) } else { 0. };
                target.membership(treated[row], e[row]) * means[row]
                    + weight * cohort.residual(row, means[row])
            };
            Ok((0..cohort.len()).map(term).collect())
        };
        Ok([under(false, &self.control)?, under(true, &self.treated)?])
    }
}
