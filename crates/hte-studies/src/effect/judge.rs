//! How an effect study takes observed benefits.

use hte_core::{Benefit, Cohort, Context, Error, Estimate, Mean, Result, Scores, Z_95, gather};
use hte_metrics::{Arms, Evaluation, Scale, heterogeneity};
use hte_models::Nuisance;

use super::{Differences, Discrimination, EffectStudy, Method, OutsideScore};
use crate::Adjustment;

/// A cohort with propensities, and what is needed to judge scores on it.
pub(super) struct Judge<'a> {
    cohort: &'a Cohort,
    /// Cross-fitted outcomes. The published procedure does without.
    means: Option<Mean>,
    /// Doubly robust scores. The method `tian` keeps to the arms of a trial as they were.
    robust: Option<Benefit>,
    cx: Context,
}

impl<'a> Judge<'a> {
    pub(super) fn new(
        study: &EffectStudy,
        cohort: &'a Cohort,
        adjustment: Option<&Adjustment>,
        cx: &Context,
    ) -> Result<Self> {
        let bare = Self { cohort, means: None, robust: None, cx: cx.child("judge") };
        if study.is_published() {
            return Ok(bare);
        }
        // Another covariate could be a collider, so the outcome models see only the confounders.
        let mut names = adjustment
            .map_or(cohort.covariates().names(), |adjustment| &adjustment.confounders)
            .to_vec();
        names.retain(|name| cohort.covariates().has(name));
        let (adjusted, nuisance) =
            (cohort.with_covariates(cohort.covariates().select(&names)?)?, Nuisance::default());
        let means = nuisance.means(&adjusted, &bare.cx)?;
        let plain = adjustment.is_none() && study.chosen() == Some(Method::Tian);
        let robust = (!plain).then(|| nuisance.scores(&adjusted, &means, &bare.cx)).transpose()?;
        Ok(Self { robust, means: Some(means), ..bare })
    }

    /// The arms as they were, without an outcome model.
    pub(super) fn plain_arms(&self) -> Result<Arms> {
        if self.means.is_some() { Arms::new(self.cohort) } else { Arms::published(self.cohort) }
    }

    /// Judges `scores`, which are for these `rows` of the cohort.
    pub(super) fn evaluate(
        &self,
        scores: &impl Scores<Benefit>,
        of: &Cohort,
        rows: &[usize],
    ) -> Result<Evaluation<Benefit>> {
        let evaluation = Evaluation::benefit(of, scores)?.context(&self.cx);
        match (&self.means, &self.robust) {
            (None, _) => Ok(evaluation.published()),
            (_, Some(robust)) => evaluation.doubly_robust(&gather(robust, rows)),
            _ => Ok(evaluation),
        }
    }

    /// Judges one score for each row.
    pub(super) fn evaluate_all(
        &self,
        scores: &impl Scores<Benefit>,
    ) -> Result<Evaluation<Benefit>> {
        self.evaluate(scores, self.cohort, &(0..self.cohort.len()).collect::<Vec<_>>())
    }

    pub(super) fn outside(
        &self,
        (name, scores, threshold): &(String, Vec<f64>, f64),
    ) -> Result<OutsideScore> {
        let score = |&row: &usize| {
            scores
                .get(row)
                .copied()
                .ok_or_else(|| Error::column(name, "needs a value for each row of the table"))
        };
        let scores = self.cohort.rows().iter().map(score).collect::<Result<Vec<f64>>>()?;
        let rows: Vec<usize> = (0..scores.len()).filter(|&row| !scores[row].is_nan()).collect();
        if rows.is_empty() {
            return Err(Error::column(name, "has no values"));
        }
        let evaluation =
            self.evaluate(&gather(&scores, &rows), &self.cohort.subset(&rows), &rows)?;
        let performance = discrimination(&evaluation, *threshold)?;
        Ok(OutsideScore { name: name.clone(), missing: scores.len() - rows.len(), performance })
    }

    pub(super) fn differences(&self, autoc: &Estimate) -> Result<Option<Differences>> {
        let Some(means) = &self.means else { return Ok(None) };
        let test = |scale| heterogeneity(self.cohort, means, scale, &self.cx);
        let relative = self.cohort.outcome().binary.then(|| test(Scale::Relative)).transpose()?;
        Ok(Some(Differences {
            absolute: test(Scale::Absolute)?,
            relative,
            held_out: held_out_test(autoc),
        }))
    }
}

pub(super) fn discrimination(
    evaluation: &Evaluation<Benefit>,
    threshold: f64,
) -> Result<Discrimination> {
    Ok(Discrimination {
        auc_benefit: evaluation.benefit_curve()?,
        quartiles: evaluation.benefit_groups(4)?,
        harm_and_benefit: evaluation.harm_and_benefit(threshold)?,
    })
}

/// Tests whether a metric of cross-fitted predictions, such as the AUTOC, is 0.
///
/// Its interval holds the models fixed, but each pair of folds trains the other's model. Where there
/// is nothing to find, that can double the variance, so the test doubles it.
pub fn held_out_test(metric: &Estimate) -> Estimate {
    match metric.value().and_then(|value| Ok((value, metric.interval()?))) {
        Ok((value, (low, high))) => {
            Estimate::normal(value, 2f64.sqrt() * (high - low) / (2. * Z_95)).tested()
        }
        Err(undefined) => undefined.into(),
    }
}
