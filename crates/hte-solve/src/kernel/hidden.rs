//! Loss and gradient of a network with one hidden layer, in one pass over the rows.

use pulp::{Simd, WithSimd};

use super::blocks::{BLOCK, Blocks, Strip, vectors, vectors_mut};
use super::pass::{Design, RUN, accumulate, predict, respond};
use super::real::{Real, Vector, exp};
use crate::simd::dispatch;

impl<T: Real> Design<T> {
    /// Returns the weighted loss of a network, and writes its `gradient`.
    ///
    /// The `parameters` are each hidden unit's weights on the terms, then the output's weight on
    /// each unit, then the output's bias. A unit gives expit(z) − ½: centring it changes only the
    /// bias, and speeds the descent.
    pub(crate) fn evaluate_network(&self, parameters: &[f64], gradient: &mut [f64]) -> f64 {
        dispatch(Pass { design: self, parameters, gradient })
    }
}

struct Pass<'a, T> {
    design: &'a Design<T>,
    parameters: &'a [f64],
    gradient: &'a mut [f64],
}

impl<T: Real> WithSimd for Pass<'_, T> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Design { family, x, known, .. } = self.design;
        let (width, units) = (x.width, (self.parameters.len() - 1) / (x.width + 1));
        let (inner, outer) = self.parameters.split_at(units * width);
        let inner: Vec<_> = inner.chunks(width).map(numbered::<T>).collect();
        let outer = numbered::<T>(outer);
        // The last strip stays 1, for the bias.
        let mut layer = Blocks::<T>::zeros(BLOCK, units + 1);
        let layer = layer.strips_mut();
        layer[units] = [T::of(1.); BLOCK];
        let mut scratch = Blocks::<T>::zeros(BLOCK, 3);
        let [zeros, residual, spare] = scratch.strips_mut() else { unreachable!("three strips") };
        let (zero, mut loss) = (T::splat(simd, 0.), 0.);
        let mut sums = vec![zero; self.parameters.len()];
        self.gradient.fill(0.);
        for first in (0..x.count).step_by(RUN) {
            for block in first..x.count.min(first + RUN) {
                let (columns, known) = (x.block(block), known.block(block));
                for (weights, unit) in inner.iter().zip(&mut *layer) {
                    predict(simd, columns, weights, zeros, unit);
                    activate(simd, unit);
                }
                predict(simd, layer, &outer, &known[2], residual);
                loss += respond(simd, *family, known, residual, spare);
                accumulate(simd, layer, residual, &mut sums[units * width..]);
                for unit in 0..units {
                    pass_back(simd, &layer[unit], outer[unit].1, residual, spare);
                    accumulate(simd, columns, spare, &mut sums[unit * width..]);
                }
            }
            for (total, sum) in self.gradient.iter_mut().zip(&mut sums) {
                *total += T::sum(simd, std::mem::replace(sum, zero));
            }
        }
        loss
    }
}

/// Each weight with the position of its column.
pub(super) fn numbered<T: Real>(weights: &[f64]) -> Vec<(usize, T)> {
    weights.iter().map(|&weight| T::of(weight)).enumerate().collect()
}

/// Replaces each z by expit(z) − ½.
#[inline(always)]
fn activate<T: Real, S: Simd>(simd: S, unit: &mut Strip<T>) {
    let (one, half) = (T::splat(simd, 1.), T::splat(simd, 0.5));
    for z in vectors_mut::<T, S>(unit) {
        let odds = exp::<T, S>(simd, T::minus_abs(simd, *z));
        let likelier: Vector<T, S> = T::div(simd, one, T::add(simd, one, odds));
        *z = T::if_negative(simd, *z, T::sub(simd, half, likelier), T::sub(simd, likelier, half));
    }
}

/// The loss's derivative in a unit's input: residual × `weight` × (¼ − activation²).
#[inline(always)]
fn pass_back<T: Real, S: Simd>(
    simd: S,
    unit: &Strip<T>,
    weight: T,
    residual: &Strip<T>,
    derivative: &mut Strip<T>,
) {
    let (curve, peak) = (T::splat(simd, -weight.into()), T::splat(simd, 0.25 * weight.into()));
    let (unit, residual) = (vectors::<T, S>(unit), vectors::<T, S>(residual));
    for (i, derivative) in vectors_mut::<T, S>(derivative).iter_mut().enumerate() {
        let slope = T::mul_add(simd, T::mul(simd, unit[i], unit[i]), curve, peak);
        *derivative = T::mul(simd, slope, residual[i]);
    }
}
