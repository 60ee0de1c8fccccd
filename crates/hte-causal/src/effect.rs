//! An average effect, from the two arms' adjusted means.

use std::f64::consts::SQRT_2;

use hte_core::{Cohort, Estimate, Undefined};
use hte_metrics::{critical_value, effective_size};
use hte_solve::Moments;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The effect of treatment in a target population. Intervals count patients or clusters, not rows.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AverageEffect {
    /// The gain from treatment in the outcome's unit, with the test that it is 0. Positive means "treat".
    pub benefit: Estimate,
    /// The mean outcome if nobody were treated.
    pub control: Estimate,
    /// The mean outcome if everybody were treated.
    pub treated: Estimate,
    /// For a binary outcome, the event's risk if treated over that if not.
    pub risk_ratio: Option<Estimate>,
    /// How much unmeasured confounding would explain the effect away.
    pub e_value: EValue,
}

/// The risk ratio that an unmeasured confounder would need with both the treatment and the outcome
/// to explain an effect away (VanderWeele and Ding): r + √(r(r − 1)) for a risk ratio r above 1.
///
/// For a continuous outcome r is taken as exp(0.91 d), with d the effect in standard deviations.
///
/// ```
/// use hte_causal::EValue;
/// use hte_core::Estimate;
///
/// let e_value = EValue::of(&Estimate::between(0.25, 0.1, 1.2));
/// assert_eq!(format!("{:.2} and {:.2}", e_value.estimate, e_value.interval), "7.46 and 1.00");
/// ```
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct EValue {
    /// To move the estimate to no effect.
    pub estimate: Estimate,
    /// To make the interval reach no effect. It is 1 if the interval already does.
    pub interval: Estimate,
}

impl EValue {
    /// For a risk ratio and its interval.
    pub fn of(risk_ratio: &Estimate) -> Self {
        let needed = |ratio: Result<f64, Undefined>| match ratio.map(|r| r.max(1. / r)) {
            Ok(r) => Estimate::point(r + (r * (r - 1.)).sqrt()),
            Err(undefined) => undefined.into(),
        };
        let nearest = risk_ratio.interval().map(|(low, high)| low.max(high.min(1.)));
        Self { estimate: needed(risk_ratio.value()), interval: needed(nearest) }
    }
}

/// An arm's adjusted mean, whose error is about the sum of the rows' influences.
pub(crate) struct ArmMean {
    pub value: f64,
    pub influence: Vec<f64>,
}

impl AverageEffect {
    pub(crate) fn new(cohort: &Cohort, [control, treated]: &[ArmMean; 2]) -> Self {
        let sparse_error =
            [(false, control), (true, treated)].map(|(arm, mean)| sparse_error(cohort, arm, mean));
        let combined = |value: f64, of_control: f64, of_treated: f64| {
            let both = control.influence.iter().zip(&treated.influence);
            let extra = (of_control * sparse_error[0]).hypot(of_treated * sparse_error[1]);
            tested(cohort, value, both.map(|(c, t)| of_control * c + of_treated * t), extra)
        };
        let (sign, c, t) = (cohort.outcome().sign(), control.value, treated.value);
        let benefit = combined(sign * (t - c) + 0., -sign, sign);
        let risk_ratio = cohort.outcome().binary.then(|| match c > 0. && t > 0. {
            true => combined((t / c).ln(), -1. / c, 1. / t).with_p(f64::NAN).map(f64::exp),
            false => Estimate::undefined("an arm's estimated risk is not above 0"),
        });
        let approximate = || {
            let observed = cohort.observed_only();
            let sd = Moments::of(observed.y(), observed.weights()).map_or(0., |moments| moments.sd);
            benefit.clone().map(|benefit| (0.91 * benefit / sd).exp())
        };
        let e_value = EValue::of(&risk_ratio.clone().unwrap_or_else(approximate));
        Self {
            control: combined(c, 1., 0.).with_p(f64::NAN),
            treated: combined(t, 0., 1.).with_p(f64::NAN),
            benefit,
            risk_ratio,
            e_value,
        }
    }
}

/// An allowance for the standard error of an arm with under five events, or five without: the error
/// that two more would add. Without it, an arm with no event would seem to have a risk of exactly 0.
fn sparse_error(cohort: &Cohort, arm: bool, mean: &ArmMean) -> f64 {
    let Ok(weights) = cohort.arm(arm).and_then(|arm| arm.allocation_weights()) else { return 0. };
    let size = effective_size(weights) * cohort.patients().1 as f64 / cohort.len() as f64;
    let sparse = cohort.outcome().binary && size * mean.value.min(1. - mean.value) < 5.;
    if sparse { SQRT_2 / (size + 4.) } else { 0. }
}

/// `value` with its interval and the test that it is 0, from each row's `influence` and an `extra` error.
fn tested(
    cohort: &Cohort,
    value: f64,
    influence: impl Iterator<Item = f64>,
    extra: f64,
) -> Estimate {
    let (units, count) = cohort.units();
    let mut totals = vec![0.; count];
    influence.zip(units).for_each(|(influence, unit)| totals[unit] += influence);
    let se = totals.iter().map(|total| total * total).sum::<f64>().sqrt().hypot(extra);
    if se == 0. {
        return Estimate::point(value).without_interval("the outcome does not vary");
    }
    if cohort.clusters().is_none() {
        return Estimate::normal(value, se).tested();
    }

    // Clusters may be few, and the two arms' means each take a degree of freedom from them.
    let freedom = count as f64 - 2.;
    let Ok(student) = StudentsT::new(0., 1., freedom) else {
        return Estimate::point(value).without_interval("there are too few clusters");
    };
    let se = se * (count as f64 / freedom).sqrt();
    let (reach, statistic) = (critical_value(freedom) * se, (value / se).abs());
    let p = if statistic.is_finite() { 2. * student.sf(statistic) } else { f64::NAN };
    Estimate::between(value, value - reach, value + reach).with_se(se).with_p(p)
}
