//! The value of giving each patient one of several arms.

use hte_core::{Cohort, Error, Estimate, Result, Scored, require};
use serde::Serialize;

use super::{Allowance, UNBOUNDED};
use crate::Influence;
use crate::influence::Units;

/// Doubly robust scores of each arm's benefit over control, all for the same patients.
///
/// Arms are numbered from 0, which is the control.
///
/// ```
/// use hte_core::{Cohort, Frame};
/// use hte_metrics::ArmScores;
///
/// // Arm 1 gains 2 in the even rows and arm 2 gains 1 in the odd ones.
/// let scores = [[2., 0.], [0., 1.]].map(|pair| pair.repeat(30)).to_vec();
/// let patients = Cohort::desirable(Frame::empty(60), [0.; 60])?;
/// let value = ArmScores::new(&patients, scores)?.rule(&[1, 2].repeat(30))?;
/// assert_eq!((value.best_arm, value.gain_over_best_arm.value()?), (1, 0.5));
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct ArmScores {
    pub(super) cohort: Cohort,
    /// For each arm, a score for each row. The control's are 0.
    pub(super) scores: Vec<Vec<f64>>,
    units: Units,
    freedom: f64,
    cross_fitted: bool,
}

/// A rule that gives each patient an arm, against giving everybody the same one.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ArmRuleValue {
    /// The share of patients who are given each arm.
    pub shares: Vec<f64>,
    /// The benefit per patient over giving everybody each arm, positive if the rule is better.
    pub gain_over_arm: Vec<Estimate>,
    /// The arm that does best in these patients when everybody is given it.
    pub best_arm: usize,
    /// The gain over the arm that truly does best, whichever that is.
    ///
    /// It is the least of the gains. Its lower end is the least of theirs, so it is above 0 only if
    /// the rule clearly beats every arm. Its upper end allows for the number of arms, by Bonferroni's rule.
    pub gain_over_best_arm: Estimate,
}

impl ArmScores {
    /// `benefits` has, for each arm but the control, a score for each row of `cohort`.
    pub fn new(cohort: &Cohort, benefits: Vec<Vec<f64>>) -> Result<Self> {
        if cohort.is_empty() {
            return Err(Error::TooFew("there are no rows".into()));
        }
        let mut scores = vec![vec![0.; cohort.len()]];
        for own in benefits {
            scores.push(Scored::new(cohort, own, None)?.scores);
        }
        let (cohort, units) = (cohort.clone(), Units::with_blocks(cohort));
        Ok(Self { cohort, scores, units, freedom: f64::INFINITY, cross_fitted: false })
    }

    /// Whether the rules come from folds that trained each other's models, which widens the intervals.
    pub fn cross_fitted(self, cross_fitted: bool) -> Self {
        Self { cross_fitted, ..self }
    }

    /// The number of patients or clusters in the smallest arm, which limits the degrees of freedom.
    pub fn smallest_arm(self, units: usize) -> Self {
        Self { freedom: (units as f64 - 1.).max(1.), ..self }
    }

    /// Each arm's average benefit, but for the control's, with the test of no effect.
    pub fn averages(&self) -> Vec<Estimate> {
        self.scores[1..].iter().map(|own| self.mean(|row| own[row]).tested()).collect()
    }

    /// The value of giving each row the arm in `advice`, which must not have seen its outcome.
    pub fn rule(&self, advice: &[usize]) -> Result<ArmRuleValue> {
        let (shares, arms) = (self.shares(advice)?, self.scores.len());
        let (mut gains, mut upper_ends) = (vec![], vec![]);
        for arm in 0..arms {
            let difference = self.difference(advice, &vec![arm; advice.len()])?;
            gains.push(self.allowing(&difference, difference.gain.tested()));
            upper_ends.push(self.allowing(&difference, difference.gain.tested_among(arms)));
        }

        let value = |arm: &usize| gains[*arm].value().unwrap_or(f64::MAX);
        let best_arm = (0..arms).min_by(|a, b| value(a).total_cmp(&value(b))).unwrap_or(0);
        let gain_over_best_arm = least(&gains[best_arm], &gains, &upper_ends);
        Ok(ArmRuleValue { shares, gain_over_arm: gains, best_arm, gain_over_best_arm })
    }

    /// The benefit per patient of following `advice` rather than `other`.
    pub fn compare(&self, advice: &[usize], other: &[usize]) -> Result<Estimate> {
        let difference = self.difference(advice, other)?;
        Ok(self.allowing(&difference, difference.gain.tested()))
    }

    fn shares(&self, advice: &[usize]) -> Result<Vec<f64>> {
        self.cohort.check_length("advised arms", advice.len())?;
        let mut shares = vec![0.; self.scores.len()];
        for (row, &arm) in advice.iter().enumerate() {
            require(arm < shares.len(), "an advised arm", "the number of an arm", arm)?;
            shares[arm] += self.cohort.weight(row);
        }
        let total: f64 = shares.iter().sum();
        Ok(shares.into_iter().map(|share| share / total).collect())
    }

    fn difference(&self, advice: &[usize], other: &[usize]) -> Result<Gain> {
        let shares = self.shares(advice)?.into_iter().zip(self.shares(other)?);
        let shares = Vec::from_iter(shares.map(|(own, other)| own - other));
        Ok(self.gain(&shares, |row| self.scores[advice[row]][row] - self.scores[other[row]][row]))
    }

    /// The mean of `gain`, which comes from giving each arm to so much more of the patients.
    pub(super) fn gain(&self, shares: &[f64], gain: impl Fn(usize) -> f64) -> Gain {
        let by_lot = |row| shares.iter().zip(&self.scores).map(|(s, own)| s * own[row]).sum();
        Gain { gain: self.mean(gain), by_lot: self.mean(by_lot) }
    }

    /// Widens an `estimate` of `gain` for the part of its error that depends on who got which arm.
    pub(super) fn allowing(&self, gain: &Gain, estimate: Estimate) -> Estimate {
        if !self.cross_fitted {
            return estimate;
        }
        Allowance::CrossFitted(gain.by_lot.variance().sqrt()).figure(estimate, 1., UNBOUNDED)
    }

    fn mean(&self, value: impl Fn(usize) -> f64) -> Influence {
        let terms = (0..self.cohort.len()).map(|row| (row, self.cohort.weight(row), value(row)));
        let mean = self.units.mean(terms).map(|mean| mean.influence);
        let mut mean = mean.unwrap_or_else(|| Influence::independent(f64::NAN, f64::NAN));
        mean.freedom = mean.freedom.min(self.freedom);
        mean
    }
}

/// A rule's gain, and that of handing out the same shares of the arms by lot.
pub(super) struct Gain {
    pub gain: Influence,
    by_lot: Influence,
}

/// The `lowest` of several `gains`, with the interval and test of the least of their true values.
fn least(lowest: &Estimate, gains: &[Estimate], simultaneous: &[Estimate]) -> Estimate {
    let Ok(value) = lowest.value() else { return lowest.clone() };
    let (mut low, mut high, mut p) = (f64::MAX, f64::MAX, 0_f64);
    for (gain, wide) in gains.iter().zip(simultaneous) {
        let (Ok((own_low, _)), Ok((_, own_high))) = (gain.interval(), wide.interval()) else {
            return Estimate::point(value)
                .without_interval("there are too few patients or clusters");
        };
        (low, high) = (low.min(own_low), high.min(own_high));
        p = p.max(gain.p().unwrap_or(1.));
    }
    if value < 0. {
        let is_loss = |gain: &&Estimate| gain.value().is_ok_and(|gain| gain < 0.);
        p = simultaneous.iter().filter(is_loss).filter_map(Estimate::p).fold(1., f64::min);
    }
    Estimate::between(value, low, high).with_p(p)
}

/// Holm's adjustment of `p_values`. The chance that any true hypothesis then gets one under 0.05 is
/// at most 5%, however the tests are correlated.
///
/// ```
/// assert_eq!(hte_metrics::holm(&[0.25, 0.0625, 0.1875]), [0.375, 0.1875, 0.375]);
/// ```
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order = Vec::from_iter(0..p_values.len());
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut adjusted, mut so_far) = (p_values.to_vec(), 0_f64);
    for (rank, at) in order.into_iter().enumerate() {
        so_far = so_far.max(p_values[at] * (p_values.len() - rank) as f64);
        adjusted[at] = so_far.min(1.);
    }
    adjusted
}

#[cfg(test)]
mod tests {
    use hte_core::{Frame, Seed};
    use rand::RngExt;

    use super::*;

    const ROWS: usize = 300;

    /// Whether any arm's adjusted test rejects, and whether the interval of the gain over the best arm
    /// misses its truth. `means` has the outcome's mean in each of three arms, for two kinds of patient.
    /// Each of five folds gives each kind the arm that did best in the other folds.
    fn errors(means: [[f64; 3]; 2], seed: Seed) -> Result<[bool; 2]> {
        let mut rng = seed.rng();
        let mut scores = vec![vec![0.; ROWS]; 3];
        for row in 0..ROWS {
            let arm = rng.random_range(0..3);
            scores[arm][row] = 3. * (means[row % 2][arm] + rng.random_range(-1.0..1.));
        }
        let advise = |own: usize| {
            let training = || (0..ROWS).filter(|row| row % 2 == own % 2 && row % 5 != own % 5);
            let sum = |arm: &usize| training().map(|row| scores[*arm][row]).sum::<f64>();
            (0..3).max_by(|a, b| sum(a).total_cmp(&sum(b))).unwrap_or(0)
        };
        let advice = Vec::from_iter((0..10).map(advise)).repeat(ROWS / 10);
        let of_rule: f64 = (0..10).map(|row| means[row % 2][advice[row]] / 10.).sum();
        let of_best =
            (0..3).map(|arm| means[0][arm].midpoint(means[1][arm])).fold(f64::MIN, f64::max);

        let benefit = |arm: usize| (0..ROWS).map(|row| scores[arm][row] - scores[0][row]).collect();
        let cohort = Cohort::desirable(Frame::empty(ROWS), [0.; ROWS])?;
        let arms = ArmScores::new(&cohort, vec![benefit(1), benefit(2)])?.cross_fitted(true);
        let p_values = Vec::from_iter(arms.averages().iter().filter_map(Estimate::p));
        let (low, high) = arms.rule(&advice)?.gain_over_best_arm.interval()?;
        let truth = of_rule - of_best;
        Ok([holm(&p_values).iter().any(|&p| p < 0.05), truth < low - 1e-12 || truth > high + 1e-12])
    }

    #[test]
    fn the_tests_and_the_gain_over_the_best_arm_keep_their_levels() -> Result<()> {
        let designs = [
            ("no differences", [[0.; 3]; 2], true),
            ("equal on average", [[0., 0.15, -0.15], [0., -0.15, 0.15]], true),
            ("one arm slightly best", [[0., 0.1, 0.]; 2], false),
            ("far apart", [[0., 0.6, -0.2], [0., -0.2, 0.4]], false),
        ];
        for (name, means, is_null) in designs {
            let mut counts = [0, 0];
            for replicate in 0..1000 {
                let found = errors(means, Seed(1).child(name).nth(replicate))?;
                counts = [0, 1].map(|at| counts[at] + usize::from(found[at]));
            }
            println!("{name}: rejections and misses in 1,000: {counts:?}");
            assert!((counts[0] <= 65 || !is_null) && counts[1] <= 65, "{name}: {counts:?}");
        }
        Ok(())
    }
}
