//! The elastic net penalty on standardised terms.

use crate::standardised::Standardised;

/// One term's penalty: absolute × |b| + square × b² / 2.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Charge {
    pub absolute: f64,
    pub square: f64,
}

impl Charge {
    #[inline(always)]
    pub(super) fn times(self, lambda: f64) -> Self {
        Self { absolute: lambda * self.absolute, square: lambda * self.square }
    }

    pub(super) fn at(self, value: f64) -> f64 {
        self.absolute * value.abs() + 0.5 * self.square * value * value
    }

    /// The derivative, away from the kink at 0.
    #[inline(always)]
    pub(super) fn slope(self, value: f64) -> f64 {
        self.square * value + self.absolute.copysign(value)
    }

    /// How far the loss's `gradient` is from making `value` optimal (Karush–Kuhn–Tucker).
    #[inline(always)]
    pub(super) fn violation(self, value: f64, gradient: f64) -> f64 {
        if value == 0. {
            (gradient.abs() - self.absolute).max(0.)
        } else {
            (gradient + self.slope(value)).abs()
        }
    }
}

/// Every term's penalty at λ = 1.
pub(super) struct Penalty {
    pub alpha: f64,
    pub charges: Vec<Charge>,
}

impl Penalty {
    pub(super) fn new(data: &Standardised, alpha: f64, factors: &[f64]) -> Self {
        let charges = [0.].iter().chain(factors).zip(&data.scales).map(|(factor, scale)| Charge {
            absolute: alpha * factor * scale.factor,
            square: (1. - alpha) * factor * scale.factor.powi(2),
        });
        Self { alpha, charges: charges.collect() }
    }

    pub(super) fn is_free(&self, term: usize) -> bool {
        self.charges[term] == Charge { absolute: 0., square: 0. }
    }

    pub(super) fn of(&self, terms: &[usize]) -> Vec<Charge> {
        terms.iter().map(|&term| self.charges[term]).collect()
    }
}
