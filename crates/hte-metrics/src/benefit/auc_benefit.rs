//! The area under the Δ-benefit curve.

use hte_core::{Benefit, Cohort, Context, Estimate, Result, Scores};
use hte_resample::{Bootstrap, Criterion};
use serde::{Deserialize, Serialize};

use super::delta::{Form, PERCENTILES, area, unit};
use super::sweep::Sweep;
use super::{Adjustment, Arms, UNBOUNDED, medians};
use crate::{CurvePoint, Evaluation, Metric, Patients, Statistic, metric};

/// The [`AucBenefit`] of `scores`, with its bootstrap interval.
pub fn auc_benefit(
    cohort: &(impl Patients + ?Sized),
    scores: &(impl Scores<Benefit> + ?Sized),
) -> Result<Estimate> {
    Evaluation::benefit(cohort, scores)?.estimate(&AucBenefit::default())
}

/// The area under the Δ-benefit curve (Smit et al.). Higher is better, and chance gives 0.
///
/// Δ is the observed benefit above a percentile of the score less that at or below it: in percentage
/// points for a binary outcome, and otherwise in the outcome's unit. The area is the trapezoid from
/// the 25th percentile to the 75th in steps of 5, so a constant Δ of 1 gives 50. Tied scores that
/// straddle a percentile are shared between the sides pro rata. It is undefined if a side lacks an arm.
///
/// As a [`Criterion`] it is the median over resamples that all candidates share.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AucBenefit {
    crude: bool,
    pooled: bool,
    whole_ties: bool,
    tuning: Bootstrap,
}

impl AucBenefit {
    /// The [published](Evaluation::published) form, whatever the evaluation's settings.
    pub fn published() -> Self {
        Self { crude: true, pooled: true, whole_ties: true, ..Self::default() }
    }

    /// The resamples over which tuning takes the median: by default 1,000.
    pub fn median_of(self, tuning: Bootstrap) -> Self {
        Self { tuning, ..self }
    }
}

impl Metric<Benefit> for AucBenefit {
    fn prepare<'a>(&'a self, evaluation: &'a Evaluation<Benefit>) -> Result<Statistic<'a>> {
        let mut evaluation = evaluation.clone();
        if self.crude {
            evaluation = evaluation.crude();
        }
        if self.pooled {
            evaluation = evaluation.pooled();
        }
        evaluation.whole_ties |= self.whole_ties;
        let (sweep, form) = (Sweep::new(&evaluation)?, Form::of(&evaluation));
        Ok(Box::new(move |counts| area(&form.deltas(&sweep.draw(counts)))))
    }
}

impl Criterion<Benefit> for AucBenefit {
    fn score(
        &self,
        cohort: &Cohort,
        candidates: &[Benefit],
        folds: &[usize],
        cx: &Context,
    ) -> metric::Scores {
        cohort.check_length("folds", folds.len())?;
        candidates.iter().try_for_each(|scores| cohort.check_length("scores", scores.len()))?;
        let adjustment = if self.crude { Adjustment::Crude } else { Adjustment::Allocation };
        let arms = Arms::adjusted(cohort, &adjustment)?;
        let form = Form { whole_ties: self.whole_ties, weighted: false, unit: unit(cohort) };
        let folds = (!self.pooled).then_some(folds);
        medians::medians(&arms, candidates, folds, form, &self.tuning.resamples(cohort, cx)?, cx)
    }

    /// Each call would draw all the resamples again.
    fn batch(&self, _: usize) -> usize {
        usize::MAX
    }
}

/// The Δ-benefit curve and the area under it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BenefitCurve {
    /// The [`AucBenefit`].
    pub area: Estimate,
    /// Δ at each percentile of the score, from 25 to 75.
    pub curve: Vec<CurvePoint>,
}

impl Evaluation<Benefit> {
    /// The Δ-benefit curve with its [`AucBenefit`].
    pub fn benefit_curve(&self) -> Result<BenefitCurve> {
        let (sweep, form) = (Sweep::new(self)?, Form::of(self));
        let estimates = self.estimates(|counts| form.figures(&sweep.draw(counts)))?;
        Ok(BenefitCurve::read(self, &mut estimates.into_iter()))
    }
}

impl BenefitCurve {
    /// Takes the estimates of [`Form::figures`].
    pub(super) fn read(
        evaluation: &Evaluation<Benefit>,
        estimates: &mut impl Iterator<Item = Estimate>,
    ) -> Self {
        let (allowance, bounds) = (evaluation.allowance(), evaluation.bounds(200.));
        let mut curve = CurvePoint::along(PERCENTILES.map(|p| p as f64), &mut *estimates);
        allowance.curve(&mut curve, |_| (0., bounds));
        Self { curve, area: allowance.figure(super::next(estimates), 0., UNBOUNDED) }
    }
}
