//! The best linear projection of benefit on covariates.

use hte_core::{Error, Estimate, Frame, Result};
use hte_solve::linalg::{Cholesky, gram};
use hte_solve::{Family, Firth, Moments, Problem, is_continuous, regress};
use ndarray::{Array1, Array2, Axis};
use serde::Serialize;

use super::Arms;
use crate::Influence;

/// With more clusters or blocks none of them has much leverage, and only that of rows is allowed for.
const MOST_LEFT_OUT_WHOLE: usize = 500;

/// The linear function of some terms that is closest to the patients' true benefits, in mean square.
/// The benefit need not be linear in them.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Projection {
    /// The slope of each term, with the others held fixed. A term that the others determine has none.
    pub terms: Vec<ProjectionTerm>,
    /// If the terms were picked with the outcomes in view, from how many. The intervals and p-values
    /// then allow for all of those, by Bonferroni's rule.
    pub picked_from: Option<usize>,
}

/// One term of a [`Projection`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ProjectionTerm {
    /// The column, such as `age` or `sex = f`.
    pub term: String,
    /// The gain in benefit per standard deviation or, if the term has two values, at the greater one.
    pub slope: Estimate,
    /// Whether the slope is per standard deviation.
    pub per_sd: bool,
}

impl Arms {
    /// The weighted regression of the patients' [scores](Self::scores) on complete, numeric `terms`.
    /// If those were chosen with the outcomes in view, `picked_from` is the number of candidates.
    ///
    /// Intervals come from the jackknife over patients, clusters or blocks, which for single rows is
    /// the sandwich HC3. Each slope has as many degrees of freedom as units carry it.
    pub fn projection(&self, terms: &Frame, picked_from: Option<usize>) -> Result<Projection> {
        self.cohort.check_length("rows of terms", terms.len())?;
        let (scores, rows) = (self.scores(), 0..self.cohort.len());
        let weights: Vec<f64> = rows.map(|row| self.cohort.weight(row)).collect();
        let mut x = terms.matrix(terms.names())?;
        let per_sd: Vec<bool> = x
            .columns_mut()
            .into_iter()
            .map(|mut column| {
                let values = column.to_vec();
                let (centre, unit, per_sd) = scale(&values, &weights);
                column.mapv_inplace(|value| (value - centre) / unit);
                per_sd
            })
            .collect();

        let problem = Problem::new(x.view(), &scores, Family::Gaussian).weights(&weights);
        let fit = regress(&problem, Firth::default())?;
        let fitted = fit.coefficients.predictor(x.view())?;
        let residuals: Vec<f64> = scores.iter().zip(&fitted).map(|(y, mean)| y - mean).collect();

        // The intercept is the design's last column.
        let kept: Vec<usize> = (0..x.ncols()).filter(|at| !fit.aliased.contains(at)).collect();
        let design = Array2::from_shape_fn((x.nrows(), kept.len() + 1), |(row, at)| {
            kept.get(at).map_or(1., |&column| x[[row, column]])
        });
        let Jackknife { changes, information } = self.jackknife(&design, &weights, &residuals)?;

        let term = |(at, &column): (usize, &usize)| {
            let carried = information.column(at);
            let units = carried.sum().powi(2) / carried.dot(&carried);
            let parts = changes.column(at).iter().copied().enumerate().collect();
            let slope =
                Influence::new(fit.coefficients.weights[column], parts, (units - 1.).max(1.));
            ProjectionTerm {
                term: terms.names()[column].clone(),
                slope: slope.tested_among(picked_from.unwrap_or(1)),
                per_sd: per_sd[column],
            }
        };
        Ok(Projection { terms: kept.iter().enumerate().map(term).collect(), picked_from })
    }

    fn jackknife(
        &self,
        design: &Array2<f64>,
        weights: &[f64],
        residuals: &[f64],
    ) -> Result<Jackknife> {
        let whole = gram(design.view(), Some(weights))?;
        let singular = || Error::TooFew("the terms of the projection determine each other".into());
        let pulls = design.dot(&Cholesky::new(whole.view()).ok_or_else(singular)?.inverse());

        let shape = (self.units.count, design.ncols());
        let (mut changes, mut information) = (Array2::zeros(shape), Array2::zeros(shape));
        for (row, &unit) in self.units.of_row.iter().enumerate() {
            let (pull, weight) = (pulls.row(row), weights[row]);
            let leverage = weight * pull.dot(&design.row(row));
            let left_out = weight * residuals[row] / (1. - leverage).max(0.);
            changes.row_mut(unit).scaled_add(left_out, &pull);
            information.row_mut(unit).scaled_add(weight, &(&pull * &pull));
        }
        if !self.units.clustered() || self.units.count > MOST_LEFT_OUT_WHOLE {
            return Ok(Jackknife { changes, information });
        }

        let mut rows_of = vec![vec![]; self.units.count];
        self.units.of_row.iter().enumerate().for_each(|(row, &unit)| rows_of[unit].push(row));
        let correction = (1. - 1. / self.units.count as f64).sqrt();
        for (rows, mut change) in rows_of.iter().zip(changes.rows_mut()) {
            let (own, weights) = (design.select(Axis(0), rows), hte_core::gather(weights, rows));
            let weighted = rows.iter().zip(&weights).map(|(&row, weight)| weight * residuals[row]);
            let score = Array1::from_iter(weighted).dot(&own).to_vec();

            // The ridge leaves a solution where one unit alone has a term.
            let mut others = &whole - &gram(own.view(), Some(&weights))?;
            others.diag_mut().scaled_add(1e-8, &whole.diag());
            let solved = Cholesky::new(others.view()).ok_or_else(singular)?.solve(&score);
            change.assign(&(correction * Array1::from(solved)));
        }
        Ok(Jackknife { changes, information })
    }
}

/// Two tables with a row per unit and a column per coefficient.
struct Jackknife {
    /// How far the coefficient moves without the unit.
    changes: Array2<f64>,
    /// The unit's part of the information on the coefficient.
    information: Array2<f64>,
}

/// The mean of `values`, the step that a slope is given for, and whether that is a standard deviation.
fn scale(values: &[f64], weights: &[f64]) -> (f64, f64, bool) {
    let Some(Moments { mean, sd }) = Moments::of(values, Some(weights)).filter(|own| own.sd > 0.)
    else {
        return (0., 1., false);
    };
    if is_continuous(values) {
        return (mean, sd, true);
    }
    (mean, values.iter().map(|value| (value - values[0]).abs()).fold(0., f64::max), false)
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use hte_core::{Cohort, Seed};
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;

    fn trial(rows: usize) -> Cohort {
        let cohort = Cohort::desirable(Frame::empty(rows), (0..rows).map(|row| row as f64));
        cohort.unwrap().randomised((0..rows).map(|row| row % 2 == 0)).unwrap()
    }

    #[test]
    fn the_slope_of_an_indicator_is_the_difference_of_two_means() {
        // The means are 2 and 7, and the sums of squares about them 2 and 20.
        let scores = [1., 2., 3., 4., 6., 8., 10.];
        let group = vec![1., 1., 1., 3., 3., 3., 3.];
        let terms = Frame::new([("group", group.clone()), ("copy", group)]).unwrap();
        let arms = Arms::doubly_robust(&trial(7), &scores).unwrap();
        let found = arms.projection(&terms, None).unwrap().terms;
        assert_eq!((found.len(), found[0].per_sd), (1, false));
        assert_abs_diff_eq!(found[0].slope.value().unwrap(), 5., epsilon = 1e-9);
        let hc3 = (2. / 2_f64.powi(2) + 20. / 3_f64.powi(2)).sqrt();
        assert_abs_diff_eq!(found[0].slope.se().unwrap(), hc3, epsilon = 1e-9);

        let picked = arms.projection(&terms, Some(2)).unwrap().terms;
        assert_abs_diff_eq!(picked[0].slope.p().unwrap(), 2. * found[0].slope.p().unwrap());
        assert!(picked[0].slope.interval().unwrap().0 < found[0].slope.interval().unwrap().0);
    }

    #[test]
    fn intervals_count_clusters_rather_than_rows() {
        let clusters = Vec::from_iter((0..400).map(|row| f64::from(row / 20)));
        let cohort = trial(400).with_clusters(clusters).unwrap();
        let covers = |seed: u64| {
            let mut rng = Seed(seed).rng();
            let mut normal = |len| Vec::from_iter((0..len).map(|_| rng.sample(StandardNormal)));
            let [size, level, noise]: [Vec<f64>; 3] = [20, 20, 400].map(&mut normal);
            let size: Vec<f64> = (0..400).map(|row| size[row / 20]).collect();
            let scores =
                Vec::from_iter((0..400).map(|row| size[row] + level[row / 20] + noise[row]));
            let truth = Moments::of(&size, None).unwrap().sd;
            let arms = Arms::doubly_robust(&cohort, &scores).unwrap();
            let found = arms.projection(&Frame::new([("size", size)]).unwrap(), None).unwrap();
            found.terms[0].slope.covers(truth).unwrap()
        };
        let covered = (0..400).filter(|&seed| covers(seed)).count();
        assert!((372..=396).contains(&covered), "{covered}");
    }
}
