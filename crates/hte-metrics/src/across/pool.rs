//! Fixed-effect and random-effects meta-analysis.

use hte_core::Estimate;
use hte_solve::{expit, logit};
use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF, Normal, StudentsT};

/// One figure over several studies.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Pooled {
    /// The studies that were pooled: those with an estimate and a positive standard error.
    pub studies: usize,
    /// The inverse-variance mean, which assumes that every study has the same true value.
    pub fixed: Estimate,
    /// The mean of the studies' true values, with τ² by REML and the Hartung–Knapp interval and
    /// test of zero. With one study, that study's figure.
    pub random: Estimate,
    /// The same mean, with the interval that holds a new study's true value 95% of the time. It
    /// averages over the values of τ² that Cochran's Q leaves plausible.
    pub new_study: Estimate,
    /// The conventional form of that interval: t on k − 1 degrees of freedom times √(τ² + se²).
    /// It takes τ² as known, and so is too narrow with few studies.
    pub prediction: Estimate,
    /// τ², the variance of the true values, on the scale of pooling.
    pub tau2: Estimate,
    /// I², the share (0 to 1) of τ² in τ² plus the typical study's variance.
    pub i2: Estimate,
    /// Cochran's Q, with its χ² test of "every study has the same true value".
    pub q: Estimate,
}

/// Pools independent estimates from their standard errors. Undefined ones are left out.
///
/// ```
/// use hte_core::Estimate;
///
/// let studies = [0., 1., 2.].map(|value| Estimate::normal(value, 0.5f64.sqrt()));
/// let pooled = hte_metrics::pool(&studies);
/// assert_eq!(pooled.tau2.to_string(), "0.500");
/// assert_eq!(pooled.random.to_string(), "1.000 (-1.484 to 3.484), p = 0.225");
/// ```
pub fn pool(estimates: &[Estimate]) -> Pooled {
    let usable = |estimate: &Estimate| {
        Some((estimate.value().ok()?, estimate.se()?.powi(2))).filter(|study| study.1.is_normal())
    };
    let studies = Studies(estimates.iter().filter_map(usable).collect());
    let none = Estimate::undefined(match studies.0.len() {
        0 => "no study has an estimate with a standard error",
        _ => "there is one study only",
    });
    let common = studies.at(0.);
    let fixed = match studies.0.len() {
        0 => none.clone(),
        _ => Estimate::normal(common.mean, common.precision.recip().sqrt()).tested(),
    };
    let alone = Pooled {
        studies: studies.0.len(),
        random: fixed.clone(),
        fixed,
        new_study: none.clone(),
        prediction: none.clone(),
        tau2: none.clone(),
        i2: none.clone(),
        q: none,
    };
    studies.with_random_effects(&alone).unwrap_or(alone)
}

/// Pools c-statistics: [`fixed`](Pooled::fixed) as they are, and the rest on the logit scale, where
/// they are nearer to normal, with the means and their intervals carried back. There are no tests
/// of the means. A c-statistic of exactly 0 or 1 has no standard error, and is left out.
pub fn pool_auc(aucs: &[Estimate]) -> Pooled {
    let to_logit = |auc: &Estimate| {
        let (value, se) = (auc.value().ok()?, auc.se()?);
        Some(Estimate::normal(logit(value), se / (value * (1. - value))))
    };
    let pooled = pool(&aucs.iter().filter_map(to_logit).collect::<Vec<_>>());
    let untested = |estimate: Estimate| estimate.with_p(f64::NAN);
    Pooled {
        fixed: untested(pool(aucs).fixed.map(|auc| auc.clamp(0., 1.))),
        random: untested(pooled.random.map(expit)),
        new_study: pooled.new_study.map(expit),
        prediction: pooled.prediction.map(expit),
        ..pooled
    }
}

/// Each study's estimate and variance.
struct Studies(Vec<(f64, f64)>);

/// The studies weighted by 1 / (variance + τ²).
struct Weighted {
    mean: f64,
    precision: f64,
    /// The weighted sum of squares about the mean.
    squares: f64,
    /// The precision less the part spent on the mean.
    trace: f64,
    /// Twice the restricted log-likelihood, and its derivative in τ².
    likelihood: f64,
    slope: f64,
}

impl Studies {
    fn at(&self, tau2: f64) -> Weighted {
        let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            self.0.iter().map(|&(value, variance)| term(value, 1. / (variance + tau2))).sum()
        };
        let precision = sum(&|_, weight| weight);
        let mean = sum(&|value, weight| weight / precision * value);
        let squares = sum(&|value, weight| weight * (value - mean).powi(2));
        let trace = sum(&|_, weight| weight * (1. - weight / precision));
        Weighted {
            mean,
            precision,
            squares,
            trace,
            likelihood: sum(&|_, weight| weight.ln()) - precision.ln() - squares,
            slope: sum(&|value, weight| (weight * (value - mean)).powi(2)) - trace,
        }
    }

    /// The REML estimate. The likelihood can have several peaks, so each is found and compared.
    fn tau2(&self) -> f64 {
        let mean = self.at(0.).mean;
        let scale = |&(value, variance): &(f64, f64)| (value - mean).powi(2).max(variance);
        let beyond = 16. * self.0.iter().map(scale).fold(0., f64::max);
        let halvings = (0..80).map(|halvings| beyond * 0.5f64.powi(halvings));
        let falling: Vec<f64> = halvings.chain([0.]).collect();
        let rises = |tau2: f64| self.at(tau2).slope > 0.;
        let around_peaks = falling.windows(2).filter(|ends| rises(ends[1]) && !rises(ends[0]));
        let peaks = around_peaks.map(|ends| last_where(ends[1], ends[0], rises));
        let likelihood = |tau2: f64| self.at(tau2).likelihood;
        peaks.fold(0., |best, peak| if likelihood(peak) > likelihood(best) { peak } else { best })
    }

    /// The central 95% of a mixture of normals, one for each quantile of τ²'s confidence
    /// distribution: at the true τ², the weighted sum of squares follows `chi2`.
    fn new_study(&self, chi2: &ChiSquared) -> [f64; 2] {
        const NODES: usize = 100;
        let centre = self.at(0.).mean;
        let spread: f64 = self.0.iter().map(|(value, _)| (value - centre).powi(2)).sum();
        let normal = |node: usize| {
            let squares = chi2.inverse_cdf((node as f64 + 0.5) / NODES as f64);
            let tau2 = last_where(0., spread / squares, |tau2| self.at(tau2).squares > squares);
            let Weighted { mean, precision, .. } = self.at(tau2);
            (mean, (tau2 + precision.recip()).sqrt())
        };
        let normals: Vec<(f64, f64)> = (0..NODES).map(normal).collect();
        let reach =
            normals.iter().map(|(mean, sd)| (mean - centre).abs() + 2. * sd).fold(0., f64::max);
        let share_below = |value: f64| {
            let below = |(mean, sd): &(f64, f64)| Normal::standard().cdf((value - mean) / sd);
            normals.iter().map(below).sum::<f64>() / NODES as f64
        };
        [0.025, 0.975].map(|p| last_where(centre - reach, centre + reach, |at| share_below(at) < p))
    }

    /// `None` with under two studies.
    fn with_random_effects(&self, fixed: &Pooled) -> Option<Pooled> {
        let freedom = self.0.len() as f64 - 1.;
        let (t, chi2) = (StudentsT::new(0., 1., freedom).ok()?, ChiSquared::new(freedom).ok()?);
        let (common, tau2) = (self.at(0.), self.tau2());
        let Weighted { mean, precision, squares, .. } = self.at(tau2);
        // Equal estimates would get an interval of no width from Hartung and Knapp's factor.
        let factor = if squares > 1e-12 { squares / freedom } else { 1. };
        let se = Some((factor / precision).sqrt()).filter(|se| se.is_normal())?;
        let quantile = t.inverse_cdf(0.975);
        let around = |sd: f64| Estimate::between(mean, mean - quantile * sd, mean + quantile * sd);
        let [low, high] = self.new_study(&chi2);
        Some(Pooled {
            new_study: Estimate::between(mean, low, high),
            random: around(se).with_se(se).with_p(2. * t.sf((mean / se).abs())),
            prediction: around((tau2 + se * se).sqrt()),
            tau2: Estimate::point(tau2),
            i2: Estimate::point(tau2 / (tau2 + freedom / common.trace)),
            q: Estimate::point(common.squares).with_p(chi2.sf(common.squares)),
            ..fixed.clone()
        })
    }
}

/// By bisection, the point from `low` to `high` up to which `holds` is true.
fn last_where(low: f64, high: f64, holds: impl Fn(f64) -> bool) -> f64 {
    let halve = |(low, high): (f64, f64), _| match low.midpoint(high) {
        middle if holds(middle) => (middle, high),
        middle => (low, middle),
    };
    (0..50).fold((low, high), halve).0
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    fn studies(values: &[f64], variances: &[f64]) -> Vec<Estimate> {
        values.iter().zip(variances).map(|(&y, v)| Estimate::normal(y, v.sqrt())).collect()
    }

    #[test]
    fn three_equally_precise_studies_have_a_closed_form() {
        let pooled = pool(&studies(&[0., 1., 2.], &[0.5; 3]));
        assert_abs_diff_eq!(pooled.tau2.value().unwrap(), 0.5, epsilon = 1e-12);
        assert_abs_diff_eq!(pooled.random.value().unwrap(), 1., epsilon = 1e-12);
        assert_abs_diff_eq!(pooled.random.se().unwrap(), 3f64.sqrt().recip(), epsilon = 1e-12);
    }

    #[test]
    fn unequal_studies_agree_with_metafor_in_any_unit() {
        for unit in [1., 1e-40, 1e40] {
            let values = [0.1, 0.55, -0.2, 0.9, 0.35].map(|value| value * unit);
            let variances = [0.04, 0.09, 0.02, 0.15, 0.01].map(|variance| variance * unit * unit);
            let pooled = pool(&studies(&values, &variances));
            let pairs = [
                (pooled.fixed.value().unwrap() / unit, 0.2054755043),
                (pooled.fixed.se().unwrap() / unit, 0.0720230511),
                (pooled.random.interval().unwrap().0 / unit, -0.2263797656),
                (pooled.random.interval().unwrap().1 / unit, 0.7368754271),
                (pooled.random.p().unwrap(), 0.2151427306),
                (pooled.prediction.interval().unwrap().1 / unit, 1.2324136126),
                (pooled.tau2.value().unwrap() / unit / unit, 0.0937762209),
                (pooled.i2.value().unwrap(), 0.7437815158),
                (pooled.q.p().unwrap(), 0.0044547598),
            ];
            pairs.iter().for_each(|(ours, r)| assert_abs_diff_eq!(ours, r, epsilon = 1e-8));
        }
    }

    #[test]
    fn undefined_studies_are_left_out_and_one_stands_alone() {
        let only = Estimate::normal(0.7, 0.02);
        let pooled = pool(&[Estimate::undefined("no events"), only.clone(), Estimate::point(1.)]);
        assert_eq!((pooled.studies, pooled.random.to_string()), (1, only.tested().to_string()));
        assert!(pooled.tau2.value().is_err() && pool(&[]).random.value().is_err());
    }

    #[test]
    fn precise_studies_predict_a_new_one_as_a_normal_sample_does() {
        let pooled = pool(&studies(&[1., 2., 3., 4., 5., 6.], &[1e-9; 6]));
        let reach = 2.570582 * (3.5f64 * (1. + 1. / 6.)).sqrt();
        assert_abs_diff_eq!(pooled.new_study.interval().unwrap().1, 3.5 + reach, epsilon = 0.02);
    }

    #[test]
    fn equal_estimates_keep_an_interval() {
        let pooled = pool(&studies(&[0.3; 4], &[0.04; 4]));
        assert_abs_diff_eq!(pooled.random.se().unwrap(), 0.1, epsilon = 1e-12);
    }

    #[test]
    fn pooled_aucs_stay_below_one() {
        let pooled = pool_auc(&studies(&[0.99, 0.8, 0.95], &[1e-4, 1e-3, 4e-4]));
        assert!(pooled.prediction.interval().unwrap().1 < 1. && pooled.random.p().is_none());
    }
}
