//! Predictor, loss and gradient in one pass over the rows.

use ndarray::Array2;
use pulp::{Simd, WithSimd};

use super::blocks::{BLOCK, Blocks, Strip, vectors, vectors_mut};
use super::gram::symmetric_product;
use super::real::{Real, Vector, atanh, exp};
use crate::Family;
use crate::cox::PartialLikelihood;
use crate::simd::dispatch;

/// Blocks whose sums are kept in `T` before they are added up in `f64`.
pub(super) const RUN: usize = 64;
/// The values in the widest vector.
const MOST_LANES: usize = 16;

/// Packed terms and outcomes, and what the latest pass found for each row.
pub(crate) struct Design<T> {
    pub family: Family,
    pub x: Blocks<T>,
    /// Outcome, weight and offset.
    pub(super) known: Blocks<T>,
    /// Weight × (fitted mean − outcome).
    pub residual: Blocks<T>,
    /// Weight × the loss's second derivative. It is 1 for Cox's loss: see [`Self::curved`].
    pub curvature: Blocks<T>,
    /// If present, this is the loss in place of the family's.
    pub cox: Option<PartialLikelihood>,
    /// Working memory: the coefficients that are not 0, and a vector of sums for each term.
    active: Vec<(usize, T)>,
    sums: Blocks<T>,
}

impl<T: Real> Design<T> {
    pub(crate) fn new(
        family: Family,
        x: Blocks<T>,
        known: Blocks<T>,
        cox: Option<PartialLikelihood>,
    ) -> Self {
        let per_row = || Blocks::zeros(x.count * BLOCK, 1);
        let (active, sums) = (Vec::with_capacity(x.width), Blocks::zeros(x.width * MOST_LANES, 1));
        let mut curvature = per_row();
        if cox.is_some() {
            curvature.values_mut().fill(T::of(1.));
        }
        Self { family, residual: per_row(), curvature, cox, x, known, active, sums }
    }

    /// Returns the weighted loss at `coefficients`, and writes its `gradient`.
    pub(crate) fn evaluate(&mut self, coefficients: &[f64], gradient: &mut [f64]) -> f64 {
        dispatch(Pass { design: self, coefficients, gradient })
    }

    /// The Hessian of the loss where it was last evaluated.
    pub(crate) fn hessian(&self) -> Array2<f64> {
        let curved = self.curved();
        symmetric_product(&self.x, curved.as_ref().unwrap_or(&self.x), &self.curvature)
    }

    /// Cox's loss ties the rows together, so its second derivative by their predictors is a whole
    /// matrix W. This is W X, which takes the place of one X in the Hessian.
    pub(crate) fn curved(&self) -> Option<Blocks<T>> {
        self.cox.as_ref().map(|cox| cox.curve(&self.x))
    }

    /// Two factors whose product is each row's part in the gradient: one for each term, and one
    /// that its terms share.
    pub(crate) fn into_scores(self) -> (Blocks<T>, Blocks<T>) {
        match &self.cox {
            Some(cox) => (cox.scores(&self.x), self.curvature),
            None => (self.x, self.residual),
        }
    }
}

struct Pass<'a, T> {
    design: &'a mut Design<T>,
    coefficients: &'a [f64],
    gradient: &'a mut [f64],
}

impl<T: Real> WithSimd for Pass<'_, T> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Design { family, x, known, residual, curvature, cox, active, sums } = self.design;
        let zero = T::splat(simd, 0.);
        let numbered = self.coefficients.iter().map(|&value| T::of(value)).enumerate();
        active.clear();
        active.extend(numbered.filter(|&(_, value)| value.into() != 0.));
        let sums: &mut [Vector<T, S>] = bytemuck::cast_slice_mut(sums.values_mut());
        let mut loss = 0.;
        // A residual of Cox's loss depends on other rows, so all predictors come first.
        if let Some(cox) = cox {
            for (block, predictor) in residual.strips_mut().iter_mut().enumerate() {
                predict(simd, x.block(block), active, &known.block(block)[2], predictor);
            }
            loss = cox.respond(residual.values_mut());
        }
        self.gradient.fill(0.);
        for first in (0..x.count).step_by(RUN) {
            for block in first..x.count.min(first + RUN) {
                let (columns, known) = (x.block(block), known.block(block));
                let residual = &mut residual.strips_mut()[block];
                if cox.is_none() {
                    let curvature = &mut curvature.strips_mut()[block];
                    predict(simd, columns, active, &known[2], residual);
                    loss += respond(simd, *family, known, residual, curvature);
                }
                accumulate(simd, columns, residual, sums);
            }
            for (total, sum) in self.gradient.iter_mut().zip(&mut *sums) {
                *total += T::sum(simd, std::mem::replace(sum, zero));
            }
        }
        loss
    }
}

#[inline(always)]
pub(super) fn predict<T: Real, S: Simd>(
    simd: S,
    columns: &[Strip<T>],
    coefficients: &[(usize, T)],
    offset: &Strip<T>,
    predictor: &mut Strip<T>,
) {
    let mut total = *offset;
    for &(j, coefficient) in coefficients {
        let (column, coefficient) = (&columns[j], T::splat(simd, coefficient.into()));
        for (sum, &x) in vectors_mut::<T, S>(&mut total).iter_mut().zip(vectors::<T, S>(column)) {
            *sum = T::mul_add(simd, x, coefficient, *sum);
        }
    }
    *predictor = total;
}

/// Turns the predictors in `residual` into weighted residuals, and returns the block's loss.
#[inline(always)]
pub(super) fn respond<T: Real, S: Simd>(
    simd: S,
    family: Family,
    known: &[Strip<T>],
    residual: &mut Strip<T>,
    curvature: &mut Strip<T>,
) -> f64 {
    let (y, weight) = (vectors::<T, S>(&known[0]), vectors::<T, S>(&known[1]));
    let (residual, curvature) = (vectors_mut::<T, S>(residual), vectors_mut::<T, S>(curvature));
    let mut total = T::splat(simd, 0.);
    for i in 0..residual.len() {
        let [loss, first, second] = match family {
            Family::Logistic => logistic::<T, S>(simd, y[i], residual[i]),
            Family::Gaussian => gaussian::<T, S>(simd, y[i], residual[i]),
        };
        total = T::mul_add(simd, weight[i], loss, total);
        residual[i] = T::mul(simd, weight[i], first);
        curvature[i] = T::mul(simd, weight[i], second);
    }
    T::sum(simd, total)
}

/// The loss and its first two derivatives.
#[inline(always)]
fn gaussian<T: Real, S: Simd>(simd: S, y: Vector<T, S>, eta: Vector<T, S>) -> [Vector<T, S>; 3] {
    let error = T::sub(simd, eta, y);
    [T::mul(simd, T::mul(simd, error, T::splat(simd, 0.5)), error), error, T::splat(simd, 1.)]
}

/// The loss and its first two derivatives, from the odds of the rarer outcome, so that nothing
/// overflows or cancels. One division serves the risk and log(1 + odds) = 2 atanh(odds/(2 + odds)).
#[inline(always)]
fn logistic<T: Real, S: Simd>(simd: S, y: Vector<T, S>, eta: Vector<T, S>) -> [Vector<T, S>; 3] {
    let (one, two) = (T::splat(simd, 1.), T::splat(simd, 2.));
    let odds = exp::<T, S>(simd, T::minus_abs(simd, eta));
    let (plus_one, plus_two) = (T::add(simd, odds, one), T::add(simd, odds, two));
    let inverse = T::div(simd, one, T::mul(simd, plus_one, plus_two));
    let common = T::mul(simd, inverse, plus_two);
    let rare = T::mul(simd, odds, common);
    let half_log = atanh::<T, S>(simd, T::mul(simd, T::mul(simd, odds, plus_one), inverse));
    let miss = T::sub(simd, T::if_negative(simd, eta, T::splat(simd, 0.), one), y);
    let error = T::if_negative(simd, eta, T::add(simd, miss, rare), T::sub(simd, miss, rare));
    [T::mul_add(simd, half_log, two, T::mul(simd, miss, eta)), error, T::mul(simd, rare, common)]
}

#[inline(always)]
pub(super) fn accumulate<T: Real, S: Simd>(
    simd: S,
    columns: &[Strip<T>],
    residual: &Strip<T>,
    sums: &mut [Vector<T, S>],
) {
    let residual = *residual;
    let residual = vectors::<T, S>(&residual);
    for (column, sum) in columns.iter().zip(sums) {
        let column = vectors::<T, S>(column);
        let mut halves = [*sum, T::mul(simd, column[0], residual[0])];
        for i in 1..column.len() {
            halves[(i + 1) % 2] = T::mul_add(simd, column[i], residual[i], halves[(i + 1) % 2]);
        }
        *sum = T::add(simd, halves[0], halves[1]);
    }
}
