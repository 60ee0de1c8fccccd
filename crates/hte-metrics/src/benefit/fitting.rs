//! Intervals and tests that allow for the way in which the scores were fitted.
//!
//! With cross-fitted scores, a patient's outcome both judges one fold's model and trains the others.
//! Where there is nothing to find, the errors of two folds are then correlated, which at most doubles
//! the variance of any contrast along the score. The average benefit owes nothing to the scores. So
//! a figure whose variance is in the share s that of the average has it multiplied by 2 − s². The
//! first-order factor, 2 − s, is too small for the heavy tails of such a mixture.

use hte_core::{Estimate, Z_95, two_sided_p};

use super::comparison::number_needed;
use super::{ArmComparison, Interaction, WaldTest};
use crate::CurvePoint;

/// What the intervals of one evaluation must allow for.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Allowance {
    /// Nothing: the scores were made without these patients' outcomes.
    Fixed,
    /// The folds trained each other's models. It holds the standard error of the average benefit.
    CrossFitted(f64),
    /// No interval is wanted, or none would hold.
    Withheld,
}

/// The values that a figure can take.
pub(crate) type Bounds = (f64, f64);
pub(crate) const UNBOUNDED: Bounds = (f64::MIN, f64::MAX);

impl Allowance {
    /// A `figure` that is `loading` times the average benefit, plus a contrast along the score.
    pub(crate) fn figure(self, figure: Estimate, loading: f64, bounds: Bounds) -> Estimate {
        let of_average = match (self, figure.se()) {
            (Self::CrossFitted(average), Some(se)) if se > 0. => (loading * average / se).powi(2),
            _ => 0.,
        };
        bounded(self.widened(figure, of_average), bounds)
    }

    /// Each point of a curve, with the loading and bounds that `at` gives for its place.
    pub(crate) fn curve(self, curve: &mut [CurvePoint], at: impl Fn(f64) -> (f64, Bounds)) {
        for point in curve {
            let (loading, bounds) = at(point.at);
            point.value = self.figure(point.value.clone(), loading, bounds);
        }
    }

    /// The arms among a `share` of the patients, whom their scores picked.
    pub(super) fn comparison(self, mut arms: ArmComparison, share: f64) -> ArmComparison {
        if let Self::Fixed = self {
            return arms;
        }
        let bounds = if arms.nnt.is_some() { (-1., 1.) } else { UNBOUNDED };
        arms.benefit = bounded(self.widened(arms.benefit, share), bounds);
        arms.odds_ratio = arms.odds_ratio.map(|ratio| self.ratio(ratio, share));
        if arms.benefit.value().is_ok() {
            arms.nnt = arms.nnt.map(|_| number_needed(&arms.benefit));
        }
        arms
    }

    /// The test between the two sides of a threshold.
    pub(super) fn interaction(self, mut tests: Interaction) -> Interaction {
        if let Self::Fixed = self {
            return tests;
        }
        tests.absolute = self.test(tests.absolute, |contrast| self.widened(contrast, 0.));
        tests.relative = tests.relative.map(|test| self.test(test, |ratio| self.ratio(ratio, 0.)));
        tests
    }

    fn test(self, test: WaldTest, allow: impl Fn(Estimate) -> Estimate) -> WaldTest {
        let contrast = test.contrast.map(allow);
        let chi_square = match (test.chi_square.value(), contrast.as_ref().and_then(Estimate::p)) {
            (Err(_), _) => test.chi_square,
            (Ok(statistic), Some(p)) => Estimate::point(statistic / 2.).with_p(p),
            (Ok(_), None) => Estimate::undefined("no test holds for these scores"),
        };
        WaldTest { chi_square, contrast, ..test }
    }

    fn ratio(self, ratio: Estimate, of_average: f64) -> Estimate {
        self.widened(ratio.map(f64::ln), of_average).map(f64::exp)
    }

    /// `of_average` is the share of the figure's variance that comes from the average benefit.
    fn widened(self, figure: Estimate, of_average: f64) -> Estimate {
        match (self, figure.value(), figure.interval()) {
            (Self::Withheld, Ok(value), _) => Estimate::point(value),
            (Self::CrossFitted(_), Ok(value), Ok((low, high))) if of_average < 1. - 1e-9 => {
                let factor = (2. - of_average * of_average).sqrt();
                let [low, high] = [low, high].map(|end| value + factor * (end - value));
                let wide = Estimate::between(value, low, high)
                    .with_se(figure.se().map_or(f64::NAN, |se| factor * se))
                    .with_undefined_resamples(figure.undefined_resamples());
                if figure.p().is_some() { held_out_test(&wide) } else { wide }
            }
            _ => figure,
        }
    }
}

/// For cross-fitted risks. The folds' errors are correlated only where there is next to nothing to
/// find, so the interval is widened only if it then holds the value that `chance` gives.
pub(crate) fn doubled_towards(chance: f64, figure: Estimate, bounds: Bounds) -> Estimate {
    let wide = Allowance::CrossFitted(0.).figure(figure.clone(), 0., bounds);
    if wide.covers(chance) == Ok(true) { wide } else { bounded(figure, bounds) }
}

/// Adds the two-sided test that `metric` is 0, which rejects where its interval excludes 0.
///
/// The intervals of cross-fitted scores of benefit allow for the folds, so this test does too.
pub fn held_out_test(metric: &Estimate) -> Estimate {
    let (Ok(value), Ok((low, high))) = (metric.value(), metric.interval()) else {
        return metric.clone();
    };
    // A constant score has an area of 0 without any error, which is no evidence at all.
    if value.abs() < 1e-12 && high - low < 1e-12 {
        return metric.clone().with_p(1.);
    }
    let towards_zero = if value > 0. { value - low } else { high - value };
    metric.clone().with_p(two_sided_p(Z_95 * value / towards_zero))
}

/// The figure and its interval, cut off at what is possible.
pub(crate) fn bounded(figure: Estimate, (least, most): Bounds) -> Estimate {
    let (value, ends) = (figure.value(), figure.interval());
    let outside = |number: f64| number < least || number > most;
    if !value.is_ok_and(outside) && !ends.is_ok_and(|(low, high)| outside(low) || outside(high)) {
        return figure;
    }
    let se = figure.se().unwrap_or(f64::NAN);
    figure.map(|number| number.clamp(least, most)).with_se(se)
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use hte_core::{Benefit, Cohort, Frame, Scored, Seed};
    use rand::RngExt;

    use crate::{Auqc, Autoc, Evaluation};

    /// Scores from two folds that each span `spread`, in a trial with a continuous outcome.
    fn evaluation(spread: f64) -> Evaluation<Benefit> {
        let mut rng = Seed(1).rng();
        let [y, scores]: [Vec<f64>; 2] =
            [1., spread].map(|size| (0..400).map(|_| size * rng.random::<f64>()).collect());
        let cohort = Cohort::desirable(Frame::empty(400), y).unwrap();
        let cohort = cohort.randomised((0..400).map(|row| row % 2 == 0)).unwrap();
        let folds = Some((0..400).map(|row| row / 200).collect());
        Evaluation::benefit(&cohort, &Scored::new(&cohort, scores, folds).unwrap()).unwrap()
    }

    #[test]
    fn only_the_variance_of_a_contrast_is_doubled() {
        let (crossed, fixed) = (evaluation(1.), evaluation(1.).cross_fitted(false));
        let variance = |figure: &hte_core::Estimate| figure.se().unwrap().powi(2);
        let (wide, narrow) = (crossed.performance(0.5).unwrap(), fixed.performance(0.5).unwrap());
        let sides = [&wide, &narrow].map(|own| &own.harm_and_benefit.overall.interaction.absolute);
        for (wide, narrow) in [
            (&wide.toc.area, &narrow.toc.area),
            (&wide.auc_benefit.area, &narrow.auc_benefit.area),
            (&wide.calibration.slope, &narrow.calibration.slope),
            (sides[0].contrast.as_ref().unwrap(), sides[1].contrast.as_ref().unwrap()),
        ] {
            assert_abs_diff_eq!(variance(wide) / variance(narrow), 2., epsilon = 1e-9);
        }
        assert!(sides[0].p() > sides[1].p());

        // With equal variances, three quarters of the AUQC's error are the average's.
        assert_eq!(wide.average, narrow.average);
        let factor = variance(&wide.qini.area) / variance(&narrow.qini.area);
        assert_abs_diff_eq!(factor, 2. - 0.75 * 0.75, epsilon = 0.1);
        assert_eq!(crossed.estimate(&Auqc).unwrap(), wide.qini.area);
        assert_eq!(crossed.estimate(&Autoc).unwrap().interval(), wide.toc.area.interval());
        assert_eq!(crossed.rule(-1.).unwrap().gain_over_none, wide.average.benefit);
    }

    #[test]
    fn a_cross_fitted_c_statistic_is_widened_only_near_chance() {
        let mut rng = Seed(2).rng();
        let cohort =
            Cohort::adverse(Frame::empty(400), (0..400).map(|row| f64::from(row % 2))).unwrap();
        let noise: Vec<f64> = (0..400).map(|_| rng.random()).collect();
        let se = |signal: f64, folds: usize| {
            let risks = noise.iter().zip(cohort.y()).map(|(noise, y)| noise + signal * y).collect();
            let folds = Some((0..400).map(|row| row * folds / 400).collect());
            crate::c_statistic(&cohort, &Scored::new(&cohort, risks, folds).unwrap())
                .unwrap()
                .se()
                .unwrap()
        };
        assert_abs_diff_eq!(se(0., 2) / se(0., 1), 2_f64.sqrt(), epsilon = 0.03);
        assert_abs_diff_eq!(se(0.3, 2) / se(0.3, 1), 1., epsilon = 0.03);
    }

    #[test]
    fn nearly_constant_predictions_have_no_calibration_slope() {
        let found = evaluation(1e-3).calibration().unwrap();
        assert!(
            found.slope.value().is_err()
                && found.curve.is_empty()
                && found.intercept.value().is_ok()
        );
    }

    #[test]
    fn sides_that_are_whole_folds_are_not_tested() {
        let scored = evaluation(1e-3).scored().clone();
        let level = |(row, score): (usize, &f64)| score + if row < 200 { -0.01 } else { 0.02 };
        let scores = scored.scores.iter().enumerate().map(level).collect();
        let scored = Scored::new(&scored.cohort, scores, scored.folds).unwrap();
        let evaluation = Evaluation::benefit(&scored.cohort, &scored).unwrap();
        let sides = evaluation.harm_and_benefit(0.).unwrap().overall;
        assert_eq!((sides.predicted_harm.patients, sides.interaction.absolute.p()), (200, None));
        assert!(sides.predicted_harm.benefit.interval().is_err());
    }

    #[test]
    fn a_models_own_training_rows_get_no_interval_or_test() {
        let found = evaluation(1.).intervals(false).performance(0.5).unwrap();
        let sides = &found.harm_and_benefit.overall;
        for figure in [
            &found.auc_benefit.area,
            &found.quartiles[0].observed.benefit,
            &sides.predicted_harm.benefit,
        ] {
            assert!(figure.value().is_ok() && figure.interval().is_err() && figure.p().is_none());
        }
        assert_eq!(sides.interaction.absolute.p(), None);
    }
}
