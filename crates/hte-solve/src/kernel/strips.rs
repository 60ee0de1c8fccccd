//! Sums down column `j` of a packed matrix `x`. The other arguments have one column.

use pulp::Simd;

use super::blocks::{Blocks, vectors, vectors_mut};
use super::real::Real;

/// Σ x × other.
#[inline(always)]
pub(crate) fn dot<T: Real, S: Simd>(simd: S, x: &Blocks<T>, j: usize, other: &Blocks<T>) -> f64 {
    let (mut sums, strips) = ([T::splat(simd, 0.); 4], x.strips());
    for (block, other) in other.strips().iter().enumerate() {
        let (x, other) = (vectors::<T, S>(&strips[block * x.width + j]), vectors::<T, S>(other));
        for i in 0..x.len() {
            sums[i % 4] = T::mul_add(simd, x[i], other[i], sums[i % 4]);
        }
    }
    T::sum(simd, T::add(simd, T::add(simd, sums[0], sums[1]), T::add(simd, sums[2], sums[3])))
}

/// Σ weight × x × y, where `y` has the shape of `x`.
#[inline(always)]
pub(crate) fn sum_of_products<T: Real, S: Simd>(
    simd: S,
    [x, y]: [&Blocks<T>; 2],
    j: usize,
    weights: &Blocks<T>,
) -> f64 {
    let mut sum = T::splat(simd, 0.);
    for (block, weights) in weights.strips().iter().enumerate() {
        let (x, y) = (vectors::<T, S>(&x.block(block)[j]), vectors::<T, S>(&y.block(block)[j]));
        for ((&x, &y), &weight) in x.iter().zip(y).zip(vectors::<T, S>(weights)) {
            sum = T::add(simd, sum, T::mul(simd, T::mul(simd, x, weight), y));
        }
    }
    T::sum(simd, sum)
}

/// total += factor × weight × x.
#[inline(always)]
pub(crate) fn add_scaled<T: Real, S: Simd>(
    simd: S,
    x: &Blocks<T>,
    j: usize,
    factor: f64,
    weights: &Blocks<T>,
    total: &mut Blocks<T>,
) {
    let (factor, strips) = (T::splat(simd, factor), x.strips());
    for (block, (total, weights)) in total.strips_mut().iter_mut().zip(weights.strips()).enumerate()
    {
        let (x, weights) =
            (vectors::<T, S>(&strips[block * x.width + j]), vectors::<T, S>(weights));
        for (i, total) in vectors_mut::<T, S>(total).iter_mut().enumerate() {
            *total = T::mul_add(simd, T::mul(simd, x[i], weights[i]), factor, *total);
        }
    }
}
