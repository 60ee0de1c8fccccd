//! The simple functions of one column that terms are products of.

use pulp::{Simd, WithSimd};
use serde::{Deserialize, Serialize};

use crate::simd::dispatch;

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
    /// Multiplies each of `product` by the factor's value at the matching `x`.
    #[inline(always)]
    pub(super) fn multiply(&self, x: &[f64], product: &mut [f64]) {
        let [low, high] = self.bounds;
        for (product, x) in product.iter_mut().zip(x) {
            // Comparisons, unlike `clamp` and `max`, become single instructions.
            let value = (x - self.origin) * self.slope;
            let value = if value > low { value } else { low };
            let value = if value < high { value } else { high };
            *product *= if self.squared { value * value } else { value };
        }
    }
}

/// Rows handled at once, few enough to stay in the first-level cache.
pub(super) const BLOCK: usize = 512;

pub(super) fn evaluate(
    constant: f64,
    terms: &[(f64, Vec<Factor>)],
    columns: &[&[f64]],
    rows: usize,
) -> Vec<f64> {
    let mut sums = vec![constant; rows];
    dispatch(AddTerms { terms, columns, sums: &mut sums });
    sums
}

struct AddTerms<'a> {
    terms: &'a [(f64, Vec<Factor>)],
    columns: &'a [&'a [f64]],
    sums: &'a mut [f64],
}

impl WithSimd for AddTerms<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let mut buffer = [0.; BLOCK];
        for (block, sums) in self.sums.chunks_mut(BLOCK).enumerate() {
            let product = &mut buffer[..sums.len()];
            for (weight, factors) in self.terms {
                product.fill(*weight);
                for factor in factors {
                    factor.multiply(
                        &self.columns[factor.column][block * BLOCK..][..sums.len()],
                        product,
                    );
                }
                for (sum, product) in sums.iter_mut().zip(&*product) {
                    *sum += product;
                }
            }
        }
    }
}
