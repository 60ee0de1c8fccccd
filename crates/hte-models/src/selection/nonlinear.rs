//! Score tests for what a linear model misses: curves and products.
//!
//! A useless column costs little, so each threshold lets a fraction of one through by chance,
//! however many are tested.

use hte_core::{Cohort, Context, Names, Result, gather};
use hte_solve::linalg::gram;
use hte_solve::tree::Cuts;
use hte_solve::{FEWEST_PATIENTS, is_continuous};
use ndarray::ArrayView2;

/// The most rows that are tested.
const MOST_ROWS: usize = 50_000;
/// Rows times squared columns stay under this, down to [`FEWEST_ROWS`].
const MOST_WORK: usize = 4_000_000_000;
const FEWEST_ROWS: usize = 2000;
/// With more columns, the table of their pairs would be too large.
const MOST_PAIRED: usize = 4000;
const BINS: usize = 6;

/// The standardised covariates of `cohort` that explain its residuals from the `fitted` means, by
/// a curve or in a product of two.
pub(super) fn terms(cohort: &Cohort, fitted: &[f64], cx: &Context) -> Result<Names> {
    let names = cohort.covariates().names();
    let most = (MOST_WORK / names.len().pow(2).max(1)).clamp(FEWEST_ROWS, MOST_ROWS);
    let rows = cx.child("nonlinear").sample(cohort.len(), most);
    let residual = |&row: &usize| cohort.weight(row) * (cohort.y()[row] - fitted[row]);
    let residuals: Vec<f64> = rows.iter().map(residual).collect();
    // The bound keeps a few far rows from carrying a product.
    let x = cohort.covariates().subset(&rows).matrix(names)?.mapv_into(|z| z.clamp(-3., 3.));

    let threshold = chance_maximum(names.len());
    let is_curved = |&at: &usize| curvature(&x.column(at).to_vec(), &residuals) > threshold;
    let mut found: Vec<usize> = (0..names.len()).filter(is_curved).collect();
    if names.len() <= MOST_PAIRED {
        found.extend(in_products(x.view(), &residuals)?);
    }
    Ok(gather(names, &found))
}

/// What the largest of so many standard normal statistics seldom passes by chance.
fn chance_maximum(tests: usize) -> f64 {
    (2. * (tests.max(4) as f64).ln()).sqrt()
}

/// How far the `residuals` differ between bins of `x`, as a standard normal statistic.
fn curvature(x: &[f64], residuals: &[f64]) -> f64 {
    if !is_continuous(x) {
        return 0.;
    }
    let cuts = Cuts::learn(x, BINS, FEWEST_PATIENTS);
    let (mut sums, mut squares) = ([0.; BINS + 1], [0.; BINS + 1]);
    for (&x, residual) in x.iter().zip(residuals) {
        let bin = usize::from(cuts.code(x));
        sums[bin] += residual;
        squares[bin] += residual * residual;
    }
    let filled = sums.iter().zip(squares).filter(|&(_, squares)| squares > 0.);
    let chi_square: f64 = filled.map(|(sum, squares)| sum * sum / squares).sum();

    // Wilson and Hilferty's normal approximation.
    let freedom = cuts.thresholds().len().max(1) as f64;
    let variance = 2. / (9. * freedom);
    ((chi_square / freedom).cbrt() - 1. + variance) / variance.sqrt()
}

/// The columns of each pair whose product goes with the `residuals`.
fn in_products(x: ArrayView2<f64>, residuals: &[f64]) -> Result<Vec<usize>> {
    let squared: Vec<f64> = residuals.iter().map(|residual| residual * residual).collect();
    let scores = gram(x, Some(residuals))?;
    let variances = gram(x.mapv(|z| z * z).view(), Some(&squared))?;

    let columns = x.ncols();
    let threshold = chance_maximum(columns * columns.saturating_sub(1) / 2).powi(2);
    let pairs = (0..columns).flat_map(|a| (0..a).map(move |b| [a, b]));
    Ok(pairs.filter(|&pair| scores[pair].powi(2) > threshold * variances[pair]).flatten().collect())
}

#[cfg(test)]
mod tests {
    use hte_core::{Frame, Learner, Seed};
    use hte_solve::expit;
    use rand::RngExt;

    use super::*;
    use crate::LassoSelection;

    #[test]
    fn a_u_shape_and_a_pure_product_are_kept_and_most_noise_is_not() -> Result<()> {
        let mut rng = Seed(1).rng();
        let x = ndarray::Array2::from_shape_fn((2000, 40), |_| rng.random_range(-2.0..2.));
        let risk = |x: &[f64]| expit(x[0] + 0.6 * x[1] * x[1] - 0.6 * x[2] * x[3] - 1.5);
        let y = x.rows().into_iter().map(|x| f64::from(rng.random_bool(risk(&x.to_vec()))));
        let cohort = Cohort::adverse(Frame::from_array(x.view())?, Vec::from_iter(y))?;

        let lasso = LassoSelection::new().lambda(0.04);
        assert_eq!(lasso.fit(&cohort, &Context::default())?.selection().columns, ["x1"]);
        let model = lasso.nonlinear(true).fit(&cohort, &Context::default())?;
        let kept = &model.selection().nonlinear;
        assert!(kept[..3] == ["x2", "x3", "x4"] && kept.len() <= 6, "{kept:?}");
        Ok(())
    }
}
