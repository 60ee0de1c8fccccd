//! Natural cubic splines: cubic between the knots, and straight beyond the outer ones.

use hte_core::{Error, Result, require};
use ndarray::{Array2, ShapeBuilder};
use serde::{Deserialize, Serialize};

use crate::{Quantiles, differ};

/// A basis of the natural cubic splines with given knots, less the constant.
///
/// The first function is x itself. With knots t₁ … tₖ, each j up to k − 2 adds
/// ((x − tⱼ)₊³ − w(x − tₖ₋₁)₊³ + (w − 1)(x − tₖ)₊³) / (tₖ − t₁)², where w = (tₖ − tⱼ) / (tₖ − tₖ₋₁).
/// So all have the unit of x, and shrinking the others leaves a straight line.
///
/// ```
/// use hte_solve::spline::NaturalSpline;
///
/// let spline = NaturalSpline::try_from(vec![0., 1., 2.])?;
/// assert_eq!(spline.basis(&[-1., 1., 3.]), ndarray::array![[-1., 0.], [1., 0.25], [3., 3.]]);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>", into = "Vec<f64>")]
pub struct NaturalSpline {
    knots: Vec<f64>,
}

impl NaturalSpline {
    /// From finite, rising knots. With under three, the basis is x alone.
    fn new(knots: Vec<f64>) -> Result<Self> {
        let rising = knots.iter().all(|knot| knot.is_finite()) && knots.is_sorted_by(|a, b| a < b);
        require(rising, "the knots", "finite and rising", hte_core::list(&knots))?;
        Ok(Self { knots })
    }

    /// With this many `knots` at evenly spaced quantiles of `values`: from the 10th to the 90th
    /// percentile for three, and from the 5th to the 95th for more. Tied quantiles give fewer knots.
    pub fn at_quantiles(values: &[f64], knots: usize) -> Result<Self> {
        require((3..=100).contains(&knots), "the number of knots", "from 3 to 100", knots)?;
        let Some(quantiles) = Quantiles::of(values) else { return Self::new(vec![]) };
        let margin = if knots == 3 { 0.1 } else { 0.05 };
        let share = |knot: usize| margin + (1. - 2. * margin) * knot as f64 / (knots - 1) as f64;
        let mut knots: Vec<f64> = (0..knots).map(|knot| quantiles.at(share(knot))).collect();
        // Knots that differ by rounding alone would give a function of pure noise.
        let width = knots[knots.len() - 1] - knots[0];
        knots.dedup_by(|next, last| *next - *last <= 1e-9 * width || !differ(*next, *last));
        Self::new(knots)
    }

    /// The number of basis functions: one less than the knots, and at least one.
    pub fn dimension(&self) -> usize {
        self.knots.len().max(2) - 1
    }

    /// The basis function numbered `function`, from 0, at `x`. A gap (NaN) stays a gap.
    ///
    /// # Panics
    /// Like a slice, if `function` is not below the [dimension](Self::dimension).
    pub fn value(&self, function: usize, x: f64) -> f64 {
        if function == 0 || x.is_nan() {
            return x;
        }
        let k = self.knots.len();
        let (own, inner, last) =
            (self.knots[..k - 2][function - 1], self.knots[k - 2], self.knots[k - 1]);
        let width = last - self.knots[0];
        let above = |knot: f64| (x.min(last) - knot).max(0.) / width;
        let cubic = above(own).powi(3) - (last - own) / (last - inner) * above(inner).powi(3);
        // Beyond the last knot the cubes would cancel, so follow the tangent.
        let slope = 3. * ((last - own) / width) * ((inner - own) / width);
        width * cubic + slope * (x - last).max(0.)
    }

    /// A column-major matrix with a row per value and a column per basis function.
    pub fn basis(&self, values: &[f64]) -> Array2<f64> {
        let shape = (values.len(), self.dimension()).f();
        Array2::from_shape_fn(shape, |(row, function)| self.value(function, values[row]))
    }
}

impl TryFrom<Vec<f64>> for NaturalSpline {
    type Error = Error;

    fn try_from(knots: Vec<f64>) -> Result<Self> {
        Self::new(knots)
    }
}

impl From<NaturalSpline> for Vec<f64> {
    fn from(spline: NaturalSpline) -> Self {
        spline.knots
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn the_basis_is_the_truncated_power_one() {
        let knots = [-1., 0.5, 2., 2.5, 7.];
        let spline = NaturalSpline::new(knots.to_vec()).unwrap();
        for x in (-30..120).map(|step| f64::from(step) / 10.) {
            let cube = |knot: f64| (x - knot).max(0.).powi(3);
            for (j, &own) in knots[..3].iter().enumerate() {
                let w = (7. - own) / (7. - 2.5);
                let expected = (cube(own) - w * cube(2.5) + (w - 1.) * cube(7.)) / 64.;
                assert_relative_eq!(spline.value(j + 1, x), expected, epsilon = 1e-12);
            }
        }
    }

    #[test]
    fn tied_quantiles_give_fewer_knots() {
        let values: Vec<f64> = (0..=100).map(f64::from).collect();
        assert_relative_eq!(
            &NaturalSpline::at_quantiles(&values, 4).unwrap().knots[..],
            &[5., 35., 65., 95.][..],
            epsilon = 1e-9
        );
        let binary: Vec<f64> = values.iter().map(|&value| f64::from(value > 80.)).collect();
        assert_eq!(NaturalSpline::at_quantiles(&binary, 5).unwrap().dimension(), 1);
        assert!(NaturalSpline::new(vec![0., 2., 2.]).is_err());
    }
}
