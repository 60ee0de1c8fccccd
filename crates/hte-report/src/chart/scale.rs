//! From values to shares of an axis's length, and round numbers along it.

use super::axis::{Axis, Kind};
use crate::unit::fixed;

/// An axis fitted to its data.
#[derive(Debug, Clone)]
pub(super) struct Scale {
    log: bool,
    /// The ends, as logarithms on a log axis.
    ends: (f64, f64),
    pub ticks: Vec<(f64, String)>,
}

impl Scale {
    /// Spans `values`, with about `count` ticks.
    pub(super) fn fit(axis: &Axis, values: impl IntoIterator<Item = f64>, count: usize) -> Self {
        if let Some(names) = axis.names() {
            let ticks = names.iter().enumerate().map(|(at, name)| (at as f64, name.clone()));
            let ends = (-0.5, names.len().max(1) as f64 - 0.5);
            return Self { log: false, ends, ticks: ticks.collect() };
        }
        let log = axis.kind == Kind::Log;
        let (values, margin): (Vec<f64>, f64) = match axis.range {
            Some((low, high)) => (vec![low, high], 0.015),
            None => (values.into_iter().chain(axis.included.clone()).collect(), 0.04),
        };
        let admitted = values.into_iter().filter(|&value| axis.admits(value));
        let admitted = admitted.map(|value| value.max(axis.limits.0).min(axis.limits.1));
        let (low, high) = span(admitted.map(|value| if log { value.log10() } else { value }));
        let ends = (low - margin * (high - low), high + margin * (high - low));
        let factor = axis.unit.factor();
        let ticks = match log {
            true => log_ticks(ends, count),
            false => linear_ticks((ends.0 * factor, ends.1 * factor), count),
        };
        let sign = if axis.mirrored { "" } else { "−" };
        let tick = |(value, text): (f64, String)| (value / factor, text.replace('-', sign));
        Self { log, ends, ticks: ticks.into_iter().map(tick).collect() }
    }

    /// How far along the axis `value` lies: 0 at its start and 1 at its end.
    pub(super) fn share(&self, value: f64) -> f64 {
        let value = if self.log { value.log10() } else { value };
        (value - self.ends.0) / (self.ends.1 - self.ends.0)
    }

    /// The values at the axis's start and end.
    pub(super) fn ends(&self) -> [f64; 2] {
        [self.ends.0, self.ends.1].map(|end| if self.log { 10f64.powf(end) } else { end })
    }
}

/// The least and greatest value, moved apart if they are as good as equal.
fn span(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
    let (low, high) = values.fold((f64::MAX, f64::MIN), widen);
    if low > high {
        (0., 1.)
    } else if high - low > 1e-9 * high.abs().max(1e-290) {
        (low, high)
    } else {
        let room = if low.abs() < 1e-290 { 0.01 } else { low.abs() / 2. };
        (low - room, high + room)
    }
}

/// Multiples of 1, 2 or 5 times a power of ten.
fn linear_ticks((low, high): (f64, f64), count: usize) -> Vec<(f64, String)> {
    let rough = (high - low) / count.max(2) as f64;
    let power = 10f64.powf(rough.log10().floor());
    let round = [1., 2., 5.].into_iter().find(|round| rough <= 1.5 * round * power);
    let step = round.unwrap_or(10.) * power;
    let decimals = (-(step.log10() + 1e-9).floor()).max(0.) as usize;
    let multiples = (low / step).ceil() as i64..=(high / step).floor() as i64;
    multiples.map(|n| (n as f64 * step, tick_text(n as f64 * step, decimals))).collect()
}

/// The densest round pattern that fits: even steps in a narrow span, else 1-2-5, 1-3 or powers of ten.
fn log_ticks((low, high): (f64, f64), count: usize) -> Vec<(f64, String)> {
    if high - low < 1. {
        return linear_ticks((10f64.powf(low), 10f64.powf(high)), count.min(5));
    }
    let stride = ((high - low) / count.max(2) as f64).ceil() as i32;
    let patterns: [&[f64]; 2] = [&[1., 2., 5.], &[1., 3.]];
    let fits = |rounds: &&[f64]| rounds.len() as f64 * (high - low) <= count as f64 + 1.;
    let rounds = patterns.into_iter().find(fits).unwrap_or(&[1.]);
    let powers = (low.floor() as i32..=high.ceil() as i32).filter(|power| power % stride == 0);
    let ticks = powers.flat_map(|power| rounds.iter().map(move |r| (r * 10f64.powi(power), power)));
    let inside = ticks.filter(|(value, _)| (low..=high).contains(&value.log10()));
    inside.map(|(value, power)| (value, tick_text(value, (-power).max(0) as usize))).collect()
}

fn tick_text(value: f64, decimals: usize) -> String {
    if value == 0. {
        "0".into()
    } else if decimals > 5 || value.abs() >= 1e7 {
        let rounded: f64 = format!("{value:.9e}").parse().unwrap_or(value);
        format!("{rounded:e}")
    } else {
        fixed(value, decimals)
    }
}
