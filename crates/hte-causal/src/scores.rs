//! Each patient's doubly robust score, of which every observed benefit is a mean.

use hte_core::{Benefit, Cohort, Design, Mean, Result, gather};

use crate::{ArmMeans, Target};

/// For each row, numbers whose mean in any set of patients chosen by covariates estimates that
/// set's benefit, and its outcome without treatment.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RobustScores {
    /// The scores of benefit.
    pub benefit: Benefit,
    /// The scores of the outcome under control.
    pub control: Mean,
}

impl RobustScores {
    /// Those of the given rows, in the given order.
    pub fn subset(&self, rows: &[usize]) -> Self {
        Self {
            benefit: gather(&self.benefit, rows).into(),
            control: gather(&self.control, rows).into(),
        }
    }
}

impl ArmMeans {
    /// The [doubly robust scores](Self::scores), with those of the outcome under control.
    ///
    /// In a trial any outcome model gives unbiased scores, so these means need not know the arm.
    /// They are first recalibrated by one regression of the outcome on stratum, arm and prediction,
    /// with a slope from 0 to 1. A model that predicts nothing then drops out, and leaves the plain
    /// difference between the arms.
    pub fn robust_scores(&self, cohort: &Cohort) -> Result<RobustScores> {
        if cohort.design() == Some(Design::Observational) {
            return self.as_they_are(cohort);
        }
        let (mut strata, small) = strata_by_size(cohort);
        let large = strata.len();
        strata.push(small);

        let mut scores = self.recalibrated(cohort, &strata)?.as_they_are(cohort)?;
        for stratum in &strata[..large] {
            restore_spread(&mut scores.benefit.0, cohort, stratum)?;
        }
        Ok(scores)
    }

    /// The scores for `target`, to be averaged under the weights of its [population](Target::population).
    ///
    /// Their mean is then the target's [doubly robust effect](Self::doubly_robust), with the same
    /// influence of each row, and a subgroup's mean is the effect in the target's part of it. A score
    /// can be large where the target's weight is small, but their product never divides by a chance
    /// that the target does not need.
    pub fn robust_scores_in(&self, cohort: &Cohort, target: Target) -> Result<RobustScores> {
        if target == Target::Everyone {
            return self.robust_scores(cohort);
        }
        let (treated, e, rows) = (cohort.treated()?, cohort.propensity()?, 0..cohort.len());
        let tilts: Vec<f64> = e.iter().map(|&e| target.tilt(e)).collect();
        let members: Vec<f64> = rows.clone().map(|r| target.membership(treated[r], e[r])).collect();
        let size = cohort.mean(&members);
        let scale = cohort.mean(&tilts) / size;

        let [control, treated] = self.corrected(cohort, target)?.map(|terms| {
            let mean = cohort.mean(&terms) / size;
            let score = |row: usize| mean + scale * (terms[row] - members[row] * mean) / tilts[row];
            Mean(rows.clone().map(score).collect())
        });
        let scores = Self { control, treated };
        Ok(RobustScores { benefit: scores.benefit(cohort.outcome()), control: scores.control })
    }

    fn as_they_are(&self, cohort: &Cohort) -> Result<RobustScores> {
        let [control, _] = self.corrected(cohort, Target::Everyone)?;
        Ok(RobustScores { benefit: self.scores(cohort)?, control: Mean(control) })
    }

    fn recalibrated(&self, cohort: &Cohort, strata: &[Vec<usize>]) -> Result<Self> {
        let (treated, y, rows) = (cohort.treated()?, cohort.y(), 0..cohort.len());
        cohort.check_length("means", self.control.len().min(self.treated.len()))?;
        let design = Levels { strata, treated, weights: cohort.allocation_weights()? };
        let as_treated = |row: usize| if treated[row] { &self.treated } else { &self.control }[row];
        let predicted: Vec<f64> = rows.clone().map(as_treated).collect();

        let (of_y, of_predicted) = (design.fit(y), design.fit(&predicted));
        let (mut product, mut square) = (0., f64::MIN_POSITIVE);
        for row in rows.clone() {
            let deviation = predicted[row] - of_predicted.at(row, treated[row]);
            product += design.weights[row] * deviation * (y[row] - of_y.at(row, treated[row]));
            square += design.weights[row] * deviation * deviation;
        }
        let slope = (product / square).clamp(0., 1.);

        let under = |arm: bool, means: &Mean| {
            let mean = |row| of_y.at(row, arm) + slope * (means[row] - of_predicted.at(row, arm));
            Mean(rows.clone().map(mean).collect())
        };
        Ok(Self { control: under(false, &self.control), treated: under(true, &self.treated) })
    }
}

/// The rows of each stratum that can have a level of its own, and the rows of all others. Within a
/// pair or a small block such a level would absorb differences in benefit too.
fn strata_by_size(cohort: &Cohort) -> (Vec<Vec<usize>>, Vec<usize>) {
    let everybody = Vec::from_iter(0..cohort.len());
    let Some(strata) = cohort.strata() else { return (vec![everybody], vec![]) };
    if cohort.blocks().is_some() {
        return (vec![], everybody);
    }
    let (mut large, mut small) = (vec![], vec![]);
    for (_, rows) in strata.partition() {
        let stratum = cohort.subset(&rows).observed_only();
        let has_spread = |arm| stratum.arm(arm).is_ok_and(|arm| arm.units().1 > 1);
        if has_spread(false) && has_spread(true) { large.push(rows) } else { small.extend(rows) }
    }
    (large, small)
}

/// A weighted regression on stratum and arm. The allocation weights make the two orthogonal.
struct Levels<'a> {
    strata: &'a [Vec<usize>],
    treated: &'a [bool],
    weights: Vec<f64>,
}

struct FittedLevels {
    /// The level of each row's stratum.
    stratum: Vec<f64>,
    /// The shift of the control arm, and of the treated one.
    arm: [f64; 2],
}

impl Levels<'_> {
    fn fit(&self, values: &[f64]) -> FittedLevels {
        let mut stratum = vec![0.; values.len()];
        for rows in self.strata {
            let level = weighted_mean(rows.iter().map(|&row| (self.weights[row], values[row])));
            rows.iter().for_each(|&row| stratum[row] = level);
        }
        let arm = [false, true].map(|arm| {
            let rows = (0..values.len()).filter(|&row| self.treated[row] == arm);
            weighted_mean(rows.map(|row| (self.weights[row], values[row] - stratum[row])))
        });
        FittedLevels { stratum, arm }
    }
}

impl FittedLevels {
    fn at(&self, row: usize, treated: bool) -> f64 {
        self.stratum[row] + self.arm[usize::from(treated)]
    }
}

/// Fitting a stratum's level takes a degree of freedom from its scores. This spreads each arm's
/// scores about their mean so that their variance is unbiased again. No stratum's mean changes.
fn restore_spread(scores: &mut [f64], cohort: &Cohort, stratum: &[usize]) -> Result<()> {
    let treated = cohort.treated()?;
    let units = |rows: &[usize]| cohort.subset(rows).units().1 as f64;
    let in_stratum = units(stratum);
    for arm in [false, true] {
        let rows: Vec<usize> = stratum.iter().copied().filter(|&row| treated[row] == arm).collect();
        let in_arm = units(&rows);
        if in_arm < 2. {
            continue;
        }
        let factor = ((1. - 1. / in_stratum) / (1. - 1. / in_arm)).sqrt();
        let mean = weighted_mean(rows.iter().map(|&row| (cohort.weight(row), scores[row])));
        rows.iter().for_each(|&row| scores[row] = mean + factor * (scores[row] - mean));
    }
    Ok(())
}

/// The mean of pairs of a weight and a value, or 0 if they weigh nothing.
fn weighted_mean(pairs: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (total, sum) =
        pairs.fold((0., 0.), |(total, sum), (w, value)| (total + w, sum + w * value));
    if total > 0. { sum / total } else { 0. }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use hte_core::{Categorical, Frame, Seed};
    use hte_metrics::{Arms, average_benefit};
    use rand::RngExt;

    use super::*;

    /// Every second row is treated and gains 2. The prognosis is `level(row)`.
    fn trial(rows: usize, level: impl Fn(usize) -> f64) -> Cohort {
        let mut rng = Seed(1).rng();
        let y = (0..rows).map(|row| level(row) + 2. * (row % 2) as f64 + rng.random::<f64>());
        let cohort = Cohort::desirable(Frame::empty(rows), y).unwrap();
        cohort.randomised((0..rows).map(|row| row % 2 == 1)).unwrap()
    }

    fn adjusted(cohort: &Cohort, means: Vec<f64>) -> hte_core::Estimate {
        let means = ArmMeans { control: Mean(means.clone()), treated: Mean(means) };
        let scores = means.robust_scores(cohort).unwrap();
        Arms::doubly_robust(cohort, &scores.benefit).unwrap().average()
    }

    #[test]
    fn a_model_that_predicts_backwards_leaves_welchs_interval() {
        let cohort = trial(30, |_| 0.);
        let plain = average_benefit(&cohort).unwrap();
        let ours = adjusted(&cohort, cohort.y().iter().map(|y| -y).collect());
        assert_abs_diff_eq!(ours.value().unwrap(), plain.value().unwrap(), epsilon = 1e-12);
        assert_abs_diff_eq!(ours.se().unwrap(), plain.se().unwrap(), epsilon = 1e-12);
    }

    #[test]
    fn a_known_prognosis_is_taken_out_of_the_error() {
        let level = |row: usize| (row * 7 % 11) as f64;
        let found = adjusted(&trial(400, level), (0..400).map(level).collect());
        // What is left is uniform noise, with a variance of 1/12.
        assert_abs_diff_eq!(found.se().unwrap(), (4. / 12. / 400_f64).sqrt(), epsilon = 0.003);
        assert_eq!(found.covers(2.), Ok(true));
    }

    #[test]
    fn matched_pairs_get_the_paired_standard_error() {
        let pairs = Categorical::new((0..60).map(|row| format!("p{}", row / 2)));
        let cohort = trial(60, |row| (row / 2) as f64).with_groups(pairs).unwrap();
        let gains: Vec<f64> = cohort.y().chunks(2).map(|pair| pair[1] - pair[0]).collect();
        let mean = gains.iter().sum::<f64>() / 30.;
        let paired =
            (gains.iter().map(|gain| (gain - mean).powi(2)).sum::<f64>() / 29. / 30.).sqrt();
        for found in [average_benefit(&cohort).unwrap(), adjusted(&cohort, vec![0.; 60])] {
            assert_abs_diff_eq!(found.value().unwrap(), mean, epsilon = 1e-12);
            assert_abs_diff_eq!(found.se().unwrap(), paired, epsilon = 1e-12);
        }
    }
}
