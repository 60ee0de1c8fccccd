//! The two ways to hold the Hessian H of the quadratic that coordinate descent minimises.

use ndarray::{Array2, aview1};
use pulp::Simd;

use crate::kernel::{BLOCK, Blocks, Design, Real, add_scaled, dot, sum_of_products};

/// Keeps the product H·d while the displacement d changes one coordinate at a time.
pub(super) trait Curvature {
    /// The relative rounding error of the product.
    const EPSILON: f64;
    /// Hⱼⱼ, which is positive.
    fn diagonal<S: Simd>(&mut self, simd: S, j: usize) -> f64;
    /// (H·d)ⱼ.
    fn product<S: Simd>(&self, simd: S, j: usize) -> f64;
    /// Adds `change` to dⱼ.
    fn shift<S: Simd>(&mut self, simd: S, j: usize, change: f64);
    /// Sets d to 0.
    fn clear(&mut self);
}

/// The least curvature of a term, for when all its rows are fitted with certainty.
const FLAT: f64 = 1e-30;

/// H as a matrix, so that a sweep does not touch the rows. For many more rows than terms.
pub(super) struct Matrix {
    size: usize,
    /// Rows are padded to whole cache lines.
    stride: usize,
    entries: Blocks<f64>,
    product: Blocks<f64>,
}

impl Matrix {
    /// `epsilon` is the rounding error of the `hessian`, which must not make it indefinite.
    pub(super) fn new(hessian: &Array2<f64>, epsilon: f64) -> Self {
        let (size, stride) = (hessian.nrows(), hessian.nrows().next_multiple_of(8));
        let mut entries = Blocks::zeros(size * stride, 1);
        for ((row, column), &entry) in hessian.indexed_iter() {
            let damping = if row == column { 16. * epsilon * entry + FLAT } else { 0. };
            entries.values_mut()[row * stride + column] = entry + damping;
        }
        Self { size, stride, entries, product: Blocks::zeros(stride, 1) }
    }

    #[inline(always)]
    fn row(&self, j: usize) -> &[f64] {
        &self.entries.values()[j * self.stride..][..self.size]
    }

    /// The BFGS update: the least change after which H·`step` is the gradient's observed `change`.
    pub(super) fn correct(&mut self, step: &[f64], change: &[f64]) {
        let dot = |a: &[f64]| aview1(a).dot(&aview1(step));
        let expected: Vec<f64> = (0..self.size).map(|j| dot(self.row(j))).collect();
        let (believed, observed) = (dot(&expected), dot(change));
        // A larger surprise is rounding error, or calls for a new Hessian.
        if !(observed > 0.1 * believed && observed < 10. * believed) {
            return;
        }
        let rows = self.entries.values_mut().chunks_mut(self.stride).take(self.size);
        for (j, row) in rows.enumerate() {
            let (more, less, before) = (change[j] / observed, expected[j] / believed, row[j]);
            for ((entry, change), expected) in row.iter_mut().zip(change).zip(&expected) {
                *entry += more * change - less * expected;
            }
            row[j] = row[j].max(1e-3 * before);
        }
    }
}

impl Curvature for Matrix {
    const EPSILON: f64 = f64::EPSILON;

    #[inline(always)]
    fn diagonal<S: Simd>(&mut self, _: S, j: usize) -> f64 {
        self.row(j)[j]
    }

    #[inline(always)]
    fn product<S: Simd>(&self, _: S, j: usize) -> f64 {
        self.product.values()[j]
    }

    #[inline(always)]
    fn shift<S: Simd>(&mut self, simd: S, j: usize, change: f64) {
        let row = S::as_simd_f64s(&self.entries.values()[j * self.stride..][..self.stride]).0;
        let change = simd.splat_f64s(change);
        for (sum, &entry) in S::as_mut_simd_f64s(self.product.values_mut()).0.iter_mut().zip(row) {
            *sum = simd.mul_add_e_f64s(entry, change, *sum);
        }
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.product.values_mut().fill(0.);
    }
}

/// H = XᵀWX through its factors, where it was last evaluated. For about as many terms as rows or more.
pub(super) struct Factors<'a, T> {
    design: &'a Design<T>,
    /// See [`Design::curved`].
    curved: Option<Blocks<T>>,
    /// W·X·d.
    moved: Blocks<T>,
    /// Found on first use, since most terms stay at 0. Until then it is 0.
    diagonal: Vec<f64>,
}

impl<'a, T: Real> Factors<'a, T> {
    pub(super) fn new(design: &'a Design<T>) -> Self {
        let moved = Blocks::zeros(design.x.count * BLOCK, 1);
        Self { design, curved: design.curved(), moved, diagonal: vec![0.; design.x.width] }
    }
}

impl<T: Real> Curvature for Factors<'_, T> {
    const EPSILON: f64 = T::EPSILON;

    #[inline(always)]
    fn diagonal<S: Simd>(&mut self, simd: S, j: usize) -> f64 {
        if self.diagonal[j] == 0. {
            let Design { x, curvature, .. } = self.design;
            let factors = [x, self.curved.as_ref().unwrap_or(x)];
            self.diagonal[j] = sum_of_products(simd, factors, j, curvature).max(0.) + FLAT;
        }
        self.diagonal[j]
    }

    #[inline(always)]
    fn product<S: Simd>(&self, simd: S, j: usize) -> f64 {
        dot(simd, &self.design.x, j, &self.moved)
    }

    #[inline(always)]
    fn shift<S: Simd>(&mut self, simd: S, j: usize, change: f64) {
        let x = self.curved.as_ref().unwrap_or(&self.design.x);
        add_scaled(simd, x, j, change, &self.design.curvature, &mut self.moved);
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.moved.values_mut().fill(T::of(0.));
    }
}
