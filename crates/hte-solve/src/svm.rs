//! The linear support vector machine.

use hte_core::{Error, Result, require};

use crate::kernel::Design;
use crate::smooth::{Minimiser, shrink};
use crate::standardised::Standardised;
use crate::{Coefficients, Problem};

/// Minimises ‖β‖²/2 + `cost` × Σ weight × max(0, 1 − sη)², where s is 1 for an outcome of 1 and −1
/// for an outcome of 0.
///
/// β is on the standardised columns and the intercept is free. The result is on the columns as given.
pub fn support_vector_machine(problem: &Problem, cost: f64) -> Result<Coefficients> {
    require((1e-12..=1e12).contains(&cost), "the cost", "between 1e-12 and 1e12", cost)?;
    let data = Standardised::new(problem)?;
    if problem.y.iter().any(|&y| y != 0. && y != 1.) {
        return Err(Error::Mismatch("a support vector machine needs a binary outcome".into()));
    }
    let terms: Vec<usize> = data.terms().collect();
    let (design, free) = (data.design(&terms), usize::from(problem.intercept));
    let ridge = 0.5 / (cost * data.total_weight);
    let found = Minimiser { iterations: 500, tolerance: 1e-11 }
        .minimise(vec![0.; terms.len()], |at, slope| objective(&design, ridge, free, at, slope));
    Ok(data.restore(&terms, &found))
}

/// The mean loss, and the penalty on all coefficients but the first `free`.
fn objective(design: &Design<f64>, ridge: f64, free: usize, at: &[f64], slope: &mut [f64]) -> f64 {
    design.evaluate_hinge(at, slope) + shrink(ridge, &at[free..], &mut slope[free..])
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, array};

    use super::*;
    use crate::Family;
    use crate::simd::on_each_instruction_set;
    use crate::smooth::check_gradient;

    #[test]
    fn the_gradient_matches_central_differences() {
        let x = Array2::from_shape_fn((150, 3), |(i, j)| ((i * (j + 2)) as f64).sin());
        let y: Vec<f64> = (0..150).map(|i| (i % 3 == 0).into()).collect();
        let weights: Vec<f64> = (0..150).map(|i| 1. + f64::from(i % 4)).collect();
        let problem = Problem::new(x.view(), &y, Family::Logistic).weights(&weights);
        on_each_instruction_set(|| {
            let design = Standardised::new(&problem).unwrap().design(&[0, 1, 2, 3]);
            check_gradient(&[0.2, -0.9, 0.6, 1.1], |at, slope| {
                objective(&design, 0.3, 1, at, slope)
            });
        });
    }

    #[test]
    fn two_points_give_the_closed_form() {
        // β²/2 + 2C(1 − β)² is least at 4C / (1 + 4C), and the column's deviation is 2.
        let x = array![[1.], [5.]];
        let problem = Problem::new(x.view(), &[0., 1.], Family::Logistic);
        let fit = support_vector_machine(&problem, 1.).unwrap();
        assert!((fit.weights[0] - 0.4).abs() < 1e-6 && (fit.intercept + 1.2).abs() < 1e-6);
    }
}
