//! The simple functions of one column that terms are products of.

use ndarray::NdFloat;
use serde::{Deserialize, Serialize};

/// Rows handled at once, few enough to stay in the first-level cache.
pub(super) const BLOCK: usize = 512;

/// `(x − origin) · slope`, kept between two bounds and perhaps squared.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Factor {
    pub column: usize,
    pub origin: f64,
    pub slope: f64,
    pub bounds: [f64; 2],
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub squared: bool,
}

impl Factor {
    /// The function of a column of 0 and 1 that has these two values, which must differ.
    pub(super) fn of_indicator(column: usize, [at_zero, at_one]: [f64; 2]) -> Self {
        let (slope, bounds) = (at_one - at_zero, [at_zero.min(at_one), at_zero.max(at_one)]);
        Self { column, origin: -at_zero / slope, slope, bounds, squared: false }
    }

    pub(super) fn at(&self, x: f64) -> f64 {
        let mut value = [1.];
        self.multiply(&[x], &mut value);
        value[0]
    }

    /// Multiplies each of `product` by the factor's value at the matching `x`.
    #[inline(always)]
    pub(super) fn multiply<T: NdFloat>(&self, x: &[T], product: &mut [T]) {
        let cast = |number: f64| T::from(number).unwrap_or_else(T::zero);
        let (origin, slope) = (cast(self.origin), cast(self.slope));
        let (low, high) = (cast(self.bounds[0]), cast(self.bounds[1]));
        for (product, &x) in product.iter_mut().zip(x) {
            // Comparisons, unlike `clamp` and `max`, become single instructions.
            let value = (x - origin) * slope;
            let value = if value > low { value } else { low };
            let value = if value < high { value } else { high };
            *product *= if self.squared { value * value } else { value };
        }
    }
}
