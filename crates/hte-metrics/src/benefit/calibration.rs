//! Whether predicted benefits are the benefits observed.

use hte_core::{Benefit, Result, Undefined};
use hte_solve::{Family, Moments};

use super::UNBOUNDED;
use crate::calibration::Regressed;
use crate::{Calibration, CalibrationSlope, Evaluation, Influence, Metric, Statistic};

/// The least standard deviation of the predictions, in standard errors of the average benefit. The
/// slope's own standard error is about the inverse of that ratio.
const LEAST_SPREAD: f64 = 0.1;
/// Below this, a fitted model's spread is mostly set by its shrinkage, which differs by seed.
const LEAST_CROSS_FITTED_SPREAD: f64 = 1.;

impl Evaluation<Benefit> {
    /// Calibration for benefit: the average benefit less the mean prediction, and the slope, smooth
    /// curve and E-statistics of the patients' inverse-probability or doubly robust scores.
    ///
    /// Held-out predictions are first shifted so that every fold has the same mean, because a fold's
    /// level moves against the fold left out.
    ///
    /// All but the intercept are undefined for predictions that vary too little for these patients
    /// to tell whether the variation is real.
    pub fn calibration(&self) -> Result<Calibration> {
        let (arms, allowance) = (self.arms()?, self.allowance());
        let predicted = Influence::of_mean(self.cohort(), self.scores())?;
        let intercept = match arms.contrast(&arms.rows_where(|_| true)).benefit {
            Ok(observed) => observed.minus(&predicted).estimate(),
            Err(undefined) => return Ok(Calibration::undefined(&undefined.into())),
        };
        let regressed = match self.regressed()? {
            Ok(regressed) => regressed,
            Err(why) => {
                return Ok(Calibration { intercept, ..Calibration::undefined(&why.into()) });
            }
        };

        let mut found = regressed.calibration(intercept);
        found.slope = allowance.figure(found.slope, 0., UNBOUNDED);
        allowance.curve(&mut found.curve, |_| (1., self.bounds(1.)));
        for distance in [&mut found.e_average, &mut found.e_50, &mut found.e_90] {
            *distance = allowance.figure(distance.clone(), 0., (0., f64::MAX));
        }
        Ok(found)
    }

    fn regressed(&self) -> Result<Result<Regressed<'_, Benefit>, Undefined>> {
        let (arms, x) = (self.arms()?, self.levelled());
        if self.hardly_vary(&arms, &x) {
            return Ok(Err(Undefined("the predictions hardly vary".into())));
        }
        Ok(Ok(Regressed { evaluation: self, x, y: arms.scores(), family: Family::Gaussian }))
    }

    /// Whether the `levelled` scores vary too little for these patients to tell if that is real.
    pub(super) fn hardly_vary(&self, arms: &super::Arms, levelled: &[f64]) -> bool {
        let spread =
            Moments::of(levelled, self.cohort().weights()).map_or(0., |moments| moments.sd);
        let least = if self.cross_fitted { LEAST_CROSS_FITTED_SPREAD } else { LEAST_SPREAD };
        spread < least * arms.average().se().unwrap_or(0.)
    }

    /// The scores, with each fold's mean moved to the overall one.
    pub(super) fn levelled(&self) -> Vec<f64> {
        let (cohort, scores) = (self.cohort(), self.scores());
        let Some(folds) = &self.scored().folds else { return scores.to_vec() };
        // Counting from one of the fold's own scores keeps a constant exactly constant.
        let mut levels = vec![(0., 0., 0.); folds.iter().max().map_or(0, |last| last + 1)];
        folds.iter().zip(scores).for_each(|(&fold, &score)| levels[fold].0 = score);
        for (row, &fold) in folds.iter().enumerate() {
            let (origin, sum, weight) = &mut levels[fold];
            *sum += cohort.weight(row) * (scores[row] - *origin);
            *weight += cohort.weight(row);
        }
        let mean = cohort.mean(scores);
        let level = |(&fold, score): (&usize, &f64)| {
            let (origin, sum, weight) = levels[fold];
            mean + (score - origin - sum / weight)
        };
        folds.iter().zip(scores).map(level).collect()
    }
}

impl Metric<Benefit> for CalibrationSlope {
    fn prepare<'a>(&'a self, evaluation: &'a Evaluation<Benefit>) -> Result<Statistic<'a>> {
        Ok(match evaluation.regressed()? {
            Ok(regressed) => regressed.slope_statistic(),
            Err(why) => Box::new(move |_| Err(why.clone())),
        })
    }

    fn influence(&self, evaluation: &Evaluation<Benefit>) -> Result<Option<Influence>> {
        Ok(evaluation.regressed()?.and_then(|regressed| regressed.slope()).ok())
    }
}
