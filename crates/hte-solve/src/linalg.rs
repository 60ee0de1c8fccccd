//! The little dense linear algebra that the models need.
//!
//! Factorisations come from `faer`, or from the system's LAPACK under the `lapack` feature.

use hte_core::{Error, Result};
use ndarray::{Array2, ArrayView2, Axis, aview1};

use crate::kernel::{self, Blocks};

/// Σ weight × x xᵀ over the rows of `x`. Without `weights`, each is 1.
pub fn gram(x: ArrayView2<f64>, weights: Option<&[f64]>) -> Result<Array2<f64>> {
    let (rows, width) = x.dim();
    if let Some(weights) = weights.filter(|weights| weights.len() != rows) {
        return Err(Error::data(format!("there are {} weights for {rows} rows", weights.len())));
    }
    let columns = x.reversed_axes();
    let columns = columns.as_standard_layout();
    let x = Blocks::<f64>::pack(rows, width, |column| (columns.row(column).to_slice(), 0., 1.));
    Ok(kernel::gram(&x, &Blocks::pack(rows, 1, |_| (weights, 0., 1.))))
}

/// The factorisation L Lᵀ of a symmetric positive definite matrix.
#[derive(Debug, Clone)]
pub struct Cholesky {
    lower: Array2<f64>,
}

impl Cholesky {
    /// Factorises `matrix`, or gives `None` unless it is square, finite and positive definite.
    pub fn new(matrix: ArrayView2<f64>) -> Option<Self> {
        if !matrix.is_square() || !matrix.iter().all(|entry| entry.is_finite()) {
            return None;
        }
        let lower = if matrix.is_empty() { matrix.to_owned() } else { factorise(matrix)? };
        Some(Self { lower })
    }

    /// The x for which matrix · x = `right`.
    ///
    /// # Panics
    /// If `right` does not have one value for each row of the matrix.
    pub fn solve(&self, right: &[f64]) -> Vec<f64> {
        assert_eq!(right.len(), self.lower.nrows(), "one value is needed for each row");
        let mut x = right.to_vec();
        for (i, row) in self.lower.rows().into_iter().enumerate() {
            x[i] = (x[i] - row.split_at(Axis(0), i).0.dot(&aview1(&x[..i]))) / row[i];
        }
        self.solve_upper(x)
    }

    /// L⁻ᵀ x.
    pub(crate) fn solve_upper(&self, mut x: Vec<f64>) -> Vec<f64> {
        for i in (0..x.len()).rev() {
            let row = self.lower.row(i);
            x[i] /= row[i];
            let solved = x[i];
            x[..i].iter_mut().zip(row).for_each(|(x, entry)| *x -= entry * solved);
        }
        x
    }

    /// The lower triangular factor L.
    pub fn lower(&self) -> ArrayView2<'_, f64> {
        self.lower.view()
    }

    /// The inverse of the matrix.
    pub fn inverse(&self) -> Array2<f64> {
        let mut inverse = Array2::eye(self.lower.nrows());
        for mut row in inverse.rows_mut() {
            let solved = self.solve(&row.to_vec());
            row.assign(&aview1(&solved));
        }
        inverse
    }

    /// The natural logarithm of the matrix's determinant.
    pub fn log_determinant(&self) -> f64 {
        2. * self.lower.diag().iter().map(|pivot| pivot.ln()).sum::<f64>()
    }
}

#[cfg(not(feature = "lapack"))]
fn factorise(matrix: ArrayView2<f64>) -> Option<Array2<f64>> {
    let size = matrix.nrows();
    let factors =
        faer::Mat::from_fn(size, size, |i, j| matrix[[i, j]]).llt(faer::Side::Lower).ok()?;
    let lower = factors.L();
    Some(Array2::from_shape_fn((size, size), |(i, j)| lower[(i, j)]))
}

#[cfg(feature = "lapack")]
fn factorise(matrix: ArrayView2<f64>) -> Option<Array2<f64>> {
    use ndarray_linalg::{CholeskyInto, UPLO};
    matrix.as_standard_layout().into_owned().cholesky_into(UPLO::Lower).ok()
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
