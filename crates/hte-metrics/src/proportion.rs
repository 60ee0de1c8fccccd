//! Intervals for proportions, under weights and clusters too.

use hte_core::{Estimate, Z_95};
use statrs::function::beta::checked_beta_reg;

use crate::influence::{Average, critical_value};

/// The share that `events` are of `total`, with the exact interval of Clopper and Pearson.
///
/// ```
/// assert_eq!(hte_metrics::proportion(74, 108).to_string(), "0.685 (0.589 to 0.771)");
/// ```
pub fn proportion(events: usize, total: usize) -> Estimate {
    if total == 0 || events > total {
        return Estimate::undefined(format!("{events} of {total} is no proportion"));
    }
    Proportion { rate: events as f64 / total as f64, size: total as f64 }.exact()
}

/// A rate, with the size of the simple sample that would be as precise.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Proportion {
    pub rate: f64,
    pub size: f64,
}

impl Proportion {
    pub(crate) fn of(average: &Average) -> Self {
        let (rate, variance) =
            (average.influence.value.clamp(0., 1.), average.influence.variance());
        let binomial = rate * (1. - rate);
        // A variance of about 0, as when all clusters agree by chance, is no evidence of precision.
        if !(binomial > 0. && variance > 1e-9 * binomial / average.size && variance.is_finite()) {
            return Self { rate, size: average.size };
        }
        let few_units = (Z_95 / critical_value(average.influence.freedom)).powi(2);
        Self { rate, size: binomial / variance * few_units }
    }

    /// The numbers with and without the event.
    pub(crate) fn counts(self) -> (f64, f64) {
        (self.rate * self.size, (1. - self.rate) * self.size)
    }

    /// Whether all have the event, or none.
    pub(crate) fn is_extreme(self) -> bool {
        self.rate == 0. || self.rate == 1.
    }

    /// The rate with the interval of Clopper and Pearson.
    pub(crate) fn exact(self) -> Estimate {
        let (with, without) = self.counts();
        Estimate::between(self.rate, lower_limit(with, without), 1. - lower_limit(without, with))
    }

    /// How far Wilson's interval reaches below and above the rate.
    pub(crate) fn reach(self) -> (f64, f64) {
        let (rate, prior) = (self.rate, Z_95 * Z_95 / self.size);
        let shift = prior * (0.5 - rate) / (1. + prior);
        let half = (prior * (rate * (1. - rate) + prior / 4.)).sqrt() / (1. + prior);
        (half - shift, half + shift)
    }
}

/// The lower limit of Clopper and Pearson for the share that `some` are of themselves and the `rest`.
///
/// It is found by bisection, which unlike the usual iteration ends for any counts, however extreme.
fn lower_limit(some: f64, rest: f64) -> f64 {
    if some < 0.01 {
        return 0.;
    }
    let (mut low, mut high) = (0., some / (some + rest));
    for _ in 0..44 {
        let middle = f64::midpoint(low, high);
        match checked_beta_reg(some, rest + 1., middle) {
            Ok(below) if below < 0.025 => low = middle,
            _ => high = middle,
        }
    }
    f64::midpoint(low, high)
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn extreme_effective_sizes_give_an_interval_around_the_rate() {
        for size in [1e-9, 0.02, 1., 1e4, 1e9, 1e13, 1e300] {
            for rate in [0., 1e-300, 1e-12, 1e-6, 0.4, 1. - 1e-12, 1.] {
                let (low, high) = Proportion { rate, size }.exact().interval().unwrap();
                assert!(
                    0. <= low && low <= rate && rate <= high + 1e-15 && high <= 1.,
                    "{rate} of {size}"
                );
            }
        }
    }

    #[test]
    fn exact_intervals_match_closed_forms_from_one_patient_to_millions() {
        for total in [1, 10, 3_000_000] {
            let high = 1. - 0.025_f64.powf(1. / total as f64);
            let (none, all) = (proportion(0, total), proportion(total, total));
            assert_abs_diff_eq!(none.interval().unwrap().1 / high, 1., epsilon = 1e-3);
            assert_abs_diff_eq!(all.interval().unwrap().0, 1. - high, epsilon = 1e-9);
        }
        let (low, high) = proportion(2_000_000, 4_000_000).interval().unwrap();
        assert_abs_diff_eq!(high - low, 2. * Z_95 * 0.25e-3, epsilon = 1e-6);
        assert!(proportion(0, 0).value().is_err() && proportion(3, 2).value().is_err());
    }
}
