//! Inverse probability of treatment weighting.

use hte_core::{Cohort, Context, Result, fit_step};
use hte_data::Prepare;
use hte_solve::{Family, Firth, Problem, regress};

use crate::effect::ArmMean;
use crate::{AverageEffect, Propensities, Weighting};

/// With fewer patients per column in the smaller arm, the correction would fit noise.
const FEWEST_PER_COLUMN: usize = 10;

/// The difference between the arms' weighted means, with the weights held fixed.
///
/// That interval is right where the propensities are known. For fitted ones use
/// [`Propensities::iptw`].
pub fn iptw(cohort: &Cohort, weighting: Weighting) -> Result<AverageEffect> {
    Ok(AverageEffect::new(cohort, &weighted_means(cohort, &weighting.weights(cohort)?)?))
}

impl Propensities {
    /// The difference between the arms' weighted means, with an interval that allows for the
    /// propensities having been fitted.
    ///
    /// The interval is the sandwich of the logistic model and the means together. For a model that
    /// is not linear, or has under ten patients of the smaller arm per column, the weights are held
    /// fixed, with a note; [the doubly robust effect](crate::ArmMeans::doubly_robust) suits those.
    pub fn iptw(&self, weighting: Weighting, cx: &Context) -> Result<AverageEffect> {
        let cohort = &self.cohort;
        let (weights, capped): (Vec<_>, Vec<_>) =
            weighting.capped_weights(cohort)?.into_iter().unzip();
        let mut means = weighted_means(cohort, &weights)?;
        let Some(design) = self.design(cx)? else {
            cx.note("the weighted effect's interval holds the fitted weights fixed");
            return Ok(AverageEffect::new(cohort, &means));
        };
        let x = design.covariates().matrix(design.covariates().names())?;
        let (treated, e, rows) = (cohort.treated()?, cohort.propensity()?, 0..cohort.len());
        let information: Vec<f64> =
            rows.clone().map(|row| cohort.weight(row) * e[row] * (1. - e[row])).collect();
        for mean in &mut means {
            // A row moves the coefficients by H⁻¹x(t − e), and they move the mean by its gradient D.
            // H⁻¹D is a weighted least-squares fit.
            let pull = |row: usize| match capped[row] {
                true => 0.,
                false => mean.influence[row] * weighting.target.sensitivity(treated[row], e[row]),
            };
            let pulls: Vec<f64> = rows.clone().map(|row| pull(row) / information[row]).collect();
            let problem = Problem::new(x.view(), &pulls, Family::Gaussian).weights(&information);
            let fitted = regress(&problem, Firth::default())?.coefficients.predictor(x.view())?;
            for row in rows.clone() {
                let score = cohort.weight(row) * (f64::from(treated[row]) - e[row]);
                mean.influence[row] += fitted[row] * score;
            }
        }
        Ok(AverageEffect::new(cohort, &means))
    }

    /// The cohort with the columns of the propensity's linear predictor, prepared as the built-in
    /// learners prepare them.
    fn design(&self, cx: &Context) -> Result<Option<Cohort>> {
        let Some(terms) = &self.terms else { return Ok(None) };
        let cohort = self.cohort.with_covariates(self.confounders.select(terms)?)?;
        let design = fit_step(&Prepare, &cohort, &cx.aside())?.1;
        let smaller = cohort.arm(true)?.patients().1.min(cohort.arm(false)?.patients().1);
        Ok((smaller >= FEWEST_PER_COLUMN * design.covariates().names().len()).then_some(design))
    }
}

fn weighted_means(cohort: &Cohort, weights: &[f64]) -> Result<[ArmMean; 2]> {
    let (treated, y, rows) = (cohort.treated()?, cohort.y(), 0..cohort.len());
    Ok([false, true].map(|arm| {
        let weight = |row: usize| {
            if treated[row] == arm { weights[row] * cohort.observation_weight(row) } else { 0. }
        };
        let total: f64 = rows.clone().map(weight).sum();
        let value = rows.clone().map(|row| weight(row) * y[row]).sum::<f64>() / total;
        let influence = rows.clone().map(|row| weight(row) * (y[row] - value) / total).collect();
        ArmMean { value, influence }
    }))
}
