//! Risks from log odds, many at a time.

use pulp::{Simd, WithSimd};

use super::real::{Real, exp};
use crate::simd::dispatch;

/// Replaces each value by its [`expit`](crate::expit), whatever its place among the others.
pub(crate) fn expit_all(values: &mut [f64]) {
    dispatch(Expit(values));
}

struct Expit<'a>(&'a mut [f64]);

impl WithSimd for Expit<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (vectors, rest) = S::as_mut_simd_f64s(self.0);
        for vector in vectors {
            *vector = expit(simd, *vector);
        }
        let last = expit(simd, simd.partial_load_f64s(rest));
        simd.partial_store_f64s(rest, last);
    }
}

#[inline(always)]
fn expit<S: Simd>(simd: S, eta: S::f64s) -> S::f64s {
    let (one, odds) = (simd.splat_f64s(1.), exp::<f64, S>(simd, f64::minus_abs(simd, eta)));
    let risk = simd.div_f64s(f64::if_negative(simd, eta, odds, one), simd.add_f64s(one, odds));
    simd.select_f64s(simd.equal_f64s(eta, eta), risk, eta)
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;
    use crate::simd::on_each_instruction_set;

    #[test]
    fn it_agrees_with_the_formula_in_a_batch_and_alone() {
        let ends = [f64::NEG_INFINITY, -1e300, 1e300, f64::INFINITY];
        let etas: Vec<f64> = (-500..=500).map(|step| f64::from(step) * 0.07).chain(ends).collect();
        on_each_instruction_set(|| {
            let mut risks = etas.clone();
            expit_all(&mut risks);
            for (&eta, risk) in etas.iter().zip(risks) {
                assert_relative_eq!(
                    risk,
                    crate::expit(eta),
                    epsilon = 1e-100,
                    max_relative = 1e-14
                );
                let mut alone = [eta, f64::NAN];
                expit_all(&mut alone);
                assert!(alone[0] == risk && alone[1].is_nan());
            }
        });
    }
}
