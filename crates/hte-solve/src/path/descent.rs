//! Coordinate descent on a penalised quadratic: the core of every path.

use ndarray::Array2;
use pulp::{Simd, WithSimd};

use super::penalty::Charge;

const MOST_SWEEPS: usize = 10_000;

/// Minimises the quadratic with this `hessian`, and this `gradient` at `values`, plus the penalty.
pub(super) struct Descent<'a> {
    pub hessian: &'a Array2<f64>,
    pub charges: &'a [Charge],
    pub values: &'a mut [f64],
    pub gradient: &'a mut [f64],
    pub tolerance: f64,
}

impl WithSimd for Descent<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let size = self.values.len();
        let hessian = self.hessian.as_slice().expect("row-major");
        for _ in 0..MOST_SWEEPS {
            let mut worst = 0f64;
            for (j, charge) in self.charges.iter().enumerate() {
                let row = &hessian[j * size..][..size];
                let pull = row[j] * self.values[j] - self.gradient[j];
                let value = (pull - pull.clamp(-charge.absolute, charge.absolute))
                    / (row[j] + charge.square);
                let change = value - self.values[j];
                if change != 0. {
                    worst = worst.max(change.abs() * (row[j] + charge.square));
                    self.values[j] = value;
                    for (gradient, entry) in self.gradient.iter_mut().zip(row) {
                        *gradient += change * entry;
                    }
                }
            }
            if worst <= self.tolerance {
                break;
            }
        }
    }
}
