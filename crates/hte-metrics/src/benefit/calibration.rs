//! Whether predicted benefits are the benefits observed.

use hte_core::{Benefit, Estimate, Result};
use hte_solve::Family;

use crate::calibration::Regressed;
use crate::{Calibration, CalibrationSlope, Evaluation, Influence, Metric, Statistic};

impl Evaluation<Benefit> {
    /// Calibration for benefit: the average benefit less the mean prediction, and the slope, smooth
    /// curve and E-statistics of the patients' inverse-probability or doubly robust scores.
    ///
    /// Held-out predictions are first shifted so that every fold has the same mean, because a fold's
    /// level moves against the fold left out.
    pub fn calibration(&self) -> Result<Calibration> {
        let arms = self.arms()?;
        let predicted = Influence::of_mean(self.cohort(), self.scores())?;
        Ok(match arms.contrast(&arms.rows_where(|_| true)).benefit {
            Ok(observed) => self.regressed()?.calibration(observed.minus(&predicted).estimate()),
            Err(undefined) => Calibration::undefined(&Estimate::from(undefined)),
        })
    }

    fn regressed(&self) -> Result<Regressed<'_, Benefit>> {
        let y = self.arms()?.scores();
        Ok(Regressed { evaluation: self, x: self.levelled(), y, family: Family::Gaussian })
    }

    /// The scores, with each fold's mean moved to the overall one.
    fn levelled(&self) -> Vec<f64> {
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
        Ok(evaluation.regressed()?.slope_statistic())
    }

    fn influence(&self, evaluation: &Evaluation<Benefit>) -> Result<Option<Influence>> {
        Ok(evaluation.regressed()?.slope().ok())
    }
}
