//! The little dense linear algebra that the models need.
//!
//! Factorisations come from `faer`, or from the system's LAPACK under the `lapack` feature.

use hte_core::{Error, Result};
use ndarray::{Array2, ArrayView2, ShapeBuilder, aview1};

use crate::kernel::{self, Blocks};

/// Σ weight × x xᵀ over the rows of `x`. Without `weights`, each is 1.
pub fn gram(x: ArrayView2<f64>, weights: Option<&[f64]>) -> Result<Array2<f64>> {
    let (rows, width) = x.dim();
    if let Some(weights) = weights.filter(|weights| weights.len() != rows) {
        return Err(Error::Mismatch(format!(
            "there are {} weights for {rows} rows",
            weights.len()
        )));
    }
    let columns = x.reversed_axes();
    let columns = columns.as_standard_layout();
    let x = Blocks::<f64>::pack(rows, width, |column| (columns.row(column).to_slice(), 0., 1.));
    Ok(kernel::gram(&x, &Blocks::pack(rows, 1, |_| (weights, 0., 1.))))
}

/// The factorisation L Lᵀ of a symmetric positive definite matrix.
#[derive(Debug, Clone)]
pub struct Cholesky {
    size: usize,
    /// L, column by column.
    lower: Vec<f64>,
}

impl Cholesky {
    /// Factorises `matrix`, or gives `None` unless it is square, finite and positive definite.
    pub fn new(matrix: ArrayView2<f64>) -> Option<Self> {
        if !matrix.is_square() || !matrix.iter().all(|entry| entry.is_finite()) {
            return None;
        }
        let size = matrix.nrows();
        let mut lower = Vec::with_capacity(size * size);
        for j in 0..size {
            lower.extend((0..size).map(|i| if i < j { 0. } else { matrix[[i, j]] }));
        }
        (size == 0 || factorise(&mut lower, size)).then_some(Self { size, lower })
    }

    /// The x for which matrix · x = `right`.
    ///
    /// # Panics
    /// If `right` does not have one value for each row of the matrix.
    pub fn solve(&self, right: &[f64]) -> Vec<f64> {
        assert_eq!(right.len(), self.size, "one value is needed for each row");
        let mut x = right.to_vec();
        self.solve_lower(&mut x);
        self.solve_upper(&mut x);
        x
    }

    /// Replaces x by L⁻¹ x.
    fn solve_lower(&self, x: &mut [f64]) {
        for j in x.iter().take_while(|&&x| x == 0.).count()..self.size {
            let (pivot, below) = self.column(j);
            x[j] /= pivot;
            let solved = x[j];
            x[j + 1..].iter_mut().zip(below).for_each(|(x, entry)| *x -= entry * solved);
        }
    }

    /// Replaces x by L⁻ᵀ x.
    pub(crate) fn solve_upper(&self, x: &mut [f64]) {
        for j in (0..self.size).rev() {
            let (pivot, below) = self.column(j);
            x[j] = (x[j] - aview1(below).dot(&aview1(&x[j + 1..]))) / pivot;
        }
    }

    /// A diagonal entry of L, and the entries below it.
    fn column(&self, j: usize) -> (f64, &[f64]) {
        let column = &self.lower[j * self.size..][..self.size];
        (column[j], &column[j + 1..])
    }

    /// The lower triangular factor L.
    pub fn lower(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape((self.size, self.size).f(), &self.lower).expect("L is square")
    }

    /// The inverse of the matrix.
    pub fn inverse(&self) -> Array2<f64> {
        let mut inverse = Array2::eye(self.size);
        for row in inverse.rows_mut().into_iter().filter_map(|row| row.into_slice()) {
            self.solve_lower(row);
            self.solve_upper(row);
        }
        inverse
    }

    /// The natural logarithm of the matrix's determinant.
    pub(crate) fn log_determinant(&self) -> f64 {
        2. * (0..self.size).map(|j| self.column(j).0.ln()).sum::<f64>()
    }
}

/// Replaces the lower triangle of a column-major matrix by its factor, if it has one.
#[cfg(not(feature = "lapack"))]
fn factorise(lower: &mut [f64], size: usize) -> bool {
    use faer::dyn_stack::MemStack;
    use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
    use faer::{MatMut, Par};
    // Most matrices are tiny, and aligned memory of `faer`'s own would cost more than the work.
    let needed = cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default());
    let mut scratch = Box::new_uninit_slice(needed.unaligned_bytes_required());
    let matrix = MatMut::from_column_major_slice_mut(lower, size, size);
    let stack = MemStack::new(&mut scratch);
    let done = cholesky_in_place(matrix, Default::default(), Par::Seq, stack, Default::default());
    // It uses the upper triangle as working space.
    lower.chunks_mut(size).enumerate().for_each(|(j, column)| column[..j].fill(0.));
    done.is_ok()
}

#[cfg(feature = "lapack")]
fn factorise(lower: &mut [f64], size: usize) -> bool {
    use ndarray_linalg::{CholeskyInplace, UPLO};
    ndarray::ArrayViewMut2::from_shape((size, size).f(), lower)
        .is_ok_and(|mut matrix| matrix.cholesky_inplace(UPLO::Lower).is_ok())
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use ndarray::array;

    use super::*;
    use crate::Family;
    use crate::simd::on_each_instruction_set;
    use crate::testing::Sample;

    #[test]
    fn cholesky_solves_a_known_system() {
        let cholesky = Cholesky::new(array![[4., 2.], [2., 10.]].view()).unwrap();
        assert_eq!(cholesky.solve(&[8., 22.]), [1., 2.]);
        assert_abs_diff_eq!(cholesky.log_determinant(), 36f64.ln(), epsilon = 1e-14);
        let error = cholesky.inverse() * 36. - array![[10., -2.], [-2., 4.]];
        assert!(error.iter().all(|error| error.abs() < 1e-14));
    }

    #[test]
    fn the_factor_of_a_large_matrix_multiplies_back() {
        let matrix = gram(Sample::new(400, 150, Family::Gaussian, 1).x.view(), None).unwrap();
        let cholesky = Cholesky::new(matrix.view()).unwrap();
        let errors = [
            cholesky.lower().dot(&cholesky.lower().t()) - &matrix,
            cholesky.inverse().dot(&matrix) - Array2::<f64>::eye(150),
        ];
        assert!(errors.iter().flatten().all(|error| error.abs() < 1e-7));
    }

    #[test]
    fn cholesky_refuses_what_has_no_factor() {
        for matrix in [array![[1., 2.], [2., 1.]], array![[f64::NAN]], array![[1., 0.]]] {
            assert!(Cholesky::new(matrix.view()).is_none());
        }
    }

    #[test]
    fn gram_is_the_matrix_product_for_every_shape_of_tile() {
        on_each_instruction_set(|| {
            for columns in 0..17 {
                let Sample { x, weights, .. } =
                    Sample::new(1 + 70 * columns, columns, Family::Gaussian, 1);
                let expected = (&x.t() * &aview1(&weights)).dot(&x);
                let error = gram(x.view(), Some(&weights)).unwrap() - expected;
                assert!(error.iter().all(|error| error.abs() < 1e-10));
            }
        });
    }
}
