//! The curves of Kaplan–Meier and of Aalen–Johansen, and the areas under them.
//!
//! The first is the second without competing events, so one recursion gives both. Variances are
//! those of the infinitesimal jackknife, which without weights is Greenwood's formula.

use hte_core::{Estimate, Undefined, Z_95};

use super::times::{Ending, EventTimes, RiskSet};

/// The risk of the event over time: one minus the Kaplan–Meier curve or, with competing events,
/// the cumulative incidence of Aalen and Johansen. [`EventTimes::curve`] makes it.
///
/// Past the last time of follow-up its figures are undefined, unless nobody was left by then.
#[derive(Debug, Clone, PartialEq)]
pub struct SurvivalCurve {
    steps: Vec<Step>,
    /// The last time at which the curve is known.
    end: f64,
}

/// The curve from one time until the next.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Step {
    time: f64,
    at_risk: usize,
    risk: f64,
    /// The area under the risk until `time`.
    lost: f64,
    risk_variance: f64,
    lost_variance: f64,
    covariance: f64,
}

impl EventTimes {
    /// The Kaplan–Meier curve or, with competing events, the Aalen–Johansen curve.
    pub fn curve(&self) -> SurvivalCurve {
        let sets = self.risk_sets(&self.order());
        let mut state = Recursion::new();
        let steps = sets.iter().map(|set| state.advance(set)).collect();
        let end = match sets.last() {
            None => f64::NEG_INFINITY,
            Some(last) if last.leaving[Ending::Censored as usize] > 0. => last.time,
            Some(_) => f64::INFINITY,
        };
        SurvivalCurve { steps, end }
    }
}

impl SurvivalCurve {
    /// The distinct times of follow-up, in order. The curve is level between them.
    pub fn times(&self) -> impl Iterator<Item = f64> {
        self.steps.iter().map(|step| step.time)
    }

    /// How many patients are followed until `time` or longer, whatever their weights.
    pub fn at_risk(&self, time: f64) -> usize {
        let next = self.steps.partition_point(|step| step.time < time);
        self.steps.get(next).map_or(0, |step| step.at_risk)
    }

    /// The chance of the event at or before `time`, with an interval on the log–log scale.
    pub fn risk(&self, time: f64) -> Estimate {
        let risk = self.step(time).map(|step| log_log(step.risk, step.risk_variance));
        risk.unwrap_or_else(Estimate::from)
    }

    /// One minus the [`risk`](Self::risk). A competing event does not count against it.
    pub fn survival(&self, time: f64) -> Estimate {
        subtracted_from(1., self.risk(time))
    }

    /// The mean time before the `horizon` that is lost to the event: the area under the risk.
    pub fn time_lost(&self, horizon: f64) -> Estimate {
        let area = |step: Step| {
            let rest = horizon - step.time;
            let variance =
                step.lost_variance + rest * (2. * step.covariance + rest * step.risk_variance);
            Estimate::normal(step.lost + rest * step.risk, variance.max(0.).sqrt())
        };
        self.step(horizon).map_or_else(Estimate::from, area)
    }

    /// The restricted mean survival time: the `horizon` less the [`time_lost`](Self::time_lost).
    pub fn restricted_mean(&self, horizon: f64) -> Estimate {
        subtracted_from(horizon, self.time_lost(horizon))
    }

    fn step(&self, time: f64) -> Result<Step, Undefined> {
        if self.steps.is_empty() {
            return Err(Undefined("there are no patients".into()));
        }
        if !(time.is_finite() && time >= 0.) {
            return Err(Undefined(format!("a time must be finite and at least 0, not {time}")));
        }
        if time > self.end {
            return Err(Undefined(format!("follow-up ends at {}, before {time}", self.end)));
        }
        let passed = self.steps.partition_point(|step| step.time <= time);
        Ok(self.steps[..passed].last().copied().unwrap_or_default())
    }
}

fn subtracted_from(whole: f64, part: Estimate) -> Estimate {
    let se = part.se().unwrap_or(f64::NAN);
    part.map(|part| whole - part).with_se(se)
}

/// A risk with the interval that is symmetric in log(−log(1 − risk)).
fn log_log(risk: f64, variance: f64) -> Estimate {
    if risk <= 0. || risk >= 1. {
        let reason = if risk <= 0. { "nobody has had the event" } else { "all have had the event" };
        return Estimate::point(risk).without_interval(reason).with_se(0.);
    }
    let (se, hazard) = (variance.max(0.).sqrt(), -(-risk).ln_1p());
    let factor = (Z_95 * se / ((1. - risk) * hazard)).exp();
    let risk_at = |hazard: f64| -(-hazard).exp_m1();
    Estimate::between(risk, risk_at(hazard / factor), risk_at(hazard * factor)).with_se(se)
}

/// The chance of no event of any kind, the risk, and the area under the risk; or their derivatives.
type State = [f64; 3];

/// Carries the curve forward, with its derivative by each patient's weight.
///
/// All who are at risk share one derivative. That of a patient who has left changes by the same
/// linear map as the curve itself, so only the sum of their outer products is kept.
struct Recursion {
    time: f64,
    curve: State,
    shared: State,
    products: [State; 3],
    any_competing: bool,
}

impl Recursion {
    fn new() -> Self {
        let zero = [0.; 3];
        Self {
            time: 0.,
            curve: [1., 0., 0.],
            shared: zero,
            products: [zero; 3],
            any_competing: false,
        }
    }

    fn advance(&mut self, set: &RiskSet) -> Step {
        let [events, competing, censored] = set.leaving;
        let at_risk = events + competing + censored + set.staying;
        let (hazard, spared) = (events / at_risk, (censored + set.staying) / at_risk);
        let elapsed = set.time - self.time;
        let carry = |[free, risk, lost]: State| {
            [free * spared, risk + free * hazard, lost + risk * elapsed]
        };

        let (unit, before) = (self.curve[0] / at_risk, carry(self.shared));
        let derivative = |stays_free: f64, has_event: f64| {
            let own = [unit * (stays_free - spared), unit * (has_event - hazard), 0.];
            [0, 1, 2].map(|k| before[k] + own[k])
        };
        let leavers = [derivative(0., 1.), derivative(0., 0.), derivative(1., 0.)];
        let half = self.products.map(carry);
        self.products = [0, 1, 2].map(|k| carry(half.map(|row| row[k])));
        for (leaver, squares) in leavers.iter().zip(set.leaving_squares) {
            for (row, a) in self.products.iter_mut().zip(leaver) {
                row.iter_mut().zip(leaver).for_each(|(sum, b)| *sum += squares * a * b);
            }
        }

        self.shared = leavers[Ending::Censored as usize];
        self.curve = carry(self.curve);
        self.time = set.time;
        self.any_competing |= competing > 0.;
        let covariance = |a: usize, b: usize| {
            self.products[a][b] + set.staying_squares * self.shared[a] * self.shared[b]
        };
        let [free, risk, lost] = self.curve;
        Step {
            time: set.time,
            at_risk: set.patients,
            // The product reaches 0 exactly, where the sum only comes near 1.
            risk: if self.any_competing { risk } else { 1. - free },
            lost,
            risk_variance: covariance(1, 1),
            lost_variance: covariance(2, 2),
            covariance: covariance(1, 2),
        }
    }
}
