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
        for i in (0..x.len()).rev() {
            let row = self.lower.row(i);
            x[i] /= row[i];
            let solved = x[i];
            x[..i].iter_mut().zip(row).for_each(|(x, entry)| *x -= entry * solved);
        }
        x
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
