//! Whether subgroups differ in their effect.

use hte_core::Estimate;
use hte_solve::linalg::Cholesky;
use ndarray::Array2;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ChiSquared, ContinuousCDF, FisherSnedecor};

use super::arms::{Arms, Contrast};
use crate::influence::{Influence, MANY_DEGREES};
use crate::proportion::Proportion;

/// Tests of "treatment has the same effect in every subgroup". A subgroup without an effect of its
/// own, as with one arm only, takes no part.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Interaction {
    /// On the scale of the benefit.
    pub absolute: WaldTest,
    /// For a binary outcome, on the scale of the odds ratio: the interaction terms of a logistic model
    /// of treatment, subgroup and their product. This is the test of Smit et al.
    pub relative: Option<WaldTest>,
    /// Whether the logistic model has Firth's correction, because it would diverge without.
    pub firth: bool,
}

/// A Wald test that effects are equal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WaldTest {
    /// The χ² statistic, with the test's p-value.
    pub chi_square: Estimate,
    /// Its degrees of freedom: one less than the subgroups that take part.
    pub freedom: usize,
    /// Of two subgroups, the second's benefit less the first's, or the ratio of their odds ratios.
    pub contrast: Option<Estimate>,
}

impl WaldTest {
    /// The p-value, if the test is defined.
    pub fn p(&self) -> Option<f64> {
        self.chi_square.p()
    }
}

impl Arms {
    pub(super) fn interaction(&self, subgroups: &[Contrast]) -> Interaction {
        let firth = self.binary() && subgroups.iter().any(Contrast::needs_firth);
        let relative = || {
            let test = self.equal(subgroups.iter().map(|group| group.log_odds_ratio(firth).ok()));
            WaldTest { contrast: test.contrast.map(|log| log.map(f64::exp)), ..test }
        };
        let absolute = self.equal(subgroups.iter().map(|group| self.benefit_to_test(group)));
        Interaction { absolute, relative: self.binary().then(relative), firth }
    }

    /// An arm with one outcome only would seem to have no error, so it gets that of its Wilson interval.
    fn benefit_to_test(&self, contrast: &Contrast) -> Option<Influence> {
        let arms =
            [&contrast.control, &contrast.treated].into_iter().flatten().filter(|_| self.binary());
        let extreme = arms.map(Proportion::of).filter(|rate| rate.is_extreme());
        let hidden =
            extreme.map(|rate| ((rate.reach().0 + rate.reach().1) / hte_core::Z_95).powi(2));
        Some(contrast.benefit.clone().ok()?.plus_variance(hidden.sum()))
    }

    fn equal(&self, effects: impl ExactSizeIterator<Item = Option<Influence>>) -> WaldTest {
        let pair = effects.len() == 2;
        let effects: Vec<Influence> =
            effects.flatten().filter(|e| e.variance().is_finite()).collect();
        let contrast = pair.then(|| match &effects[..] {
            [first, second] => second.minus(first).tested(),
            _ => Estimate::undefined("a subgroup has no effect to compare"),
        });
        let freedom = effects.len().saturating_sub(1);
        let chi_square = match self.chi_square(&effects) {
            _ if freedom == 0 => {
                Estimate::undefined("under two subgroups have an effect to compare")
            }
            None => Estimate::undefined("the effects have no measurable error"),
            Some(statistic) => {
                let units =
                    Influence::combine(0., effects.iter().map(|effect| (1., effect))).freedom;
                Estimate::point(statistic).with_p(upper_tail(statistic, freedom as f64, units))
            }
        };
        WaldTest { chi_square, freedom, contrast }
    }

    /// Tests each effect against the first. Subgroups covary where they share clusters.
    fn chi_square(&self, effects: &[Influence]) -> Option<f64> {
        let variances: Vec<f64> = effects.iter().map(Influence::variance).collect();
        let apart = Array2::from_shape_fn((effects.len(), effects.len()), |(a, b)| match a == b {
            true => 0.,
            false if self.units.clustered() => effects[a].minus(&effects[b]).variance(),
            false => variances[a] + variances[b],
        });
        let (first, rest) = effects.split_first()?;
        let covariance = Array2::from_shape_fn((rest.len(), rest.len()), |(a, b)| {
            (apart[[0, a + 1]] + apart[[0, b + 1]] - apart[[a + 1, b + 1]]) / 2.
        });
        let gaps: Vec<f64> = rest.iter().map(|effect| effect.value - first.value).collect();
        wald(&gaps, &covariance)
    }
}

/// The statistic gapsᵀ covariance⁻¹ gaps, unless the covariance is singular.
fn wald(gaps: &[f64], covariance: &Array2<f64>) -> Option<f64> {
    let solved = Cholesky::new(covariance.view())?.solve(gaps);
    Some(solved.iter().zip(gaps).map(|(a, b)| a * b).sum()).filter(|sum: &f64| sum.is_finite())
}

/// The p-value of a Wald statistic: by F where the variance rests on few `units`, else by χ².
fn upper_tail(statistic: f64, freedom: f64, units: f64) -> f64 {
    match FisherSnedecor::new(freedom, units) {
        Ok(f) if units < MANY_DEGREES => f.sf(statistic / freedom),
        _ => ChiSquared::new(freedom).map_or(f64::NAN, |chi| chi.sf(statistic)),
    }
}
