//! The E-statistics: how far the smooth calibration curve is from the diagonal.

use hte_core::{Cohort, Estimate, Z_95};
use hte_solve::{Moments, Quantiles, quantile, weighted_quantile};
use ndarray::{Array2, ArrayView2, aview1};

use super::Regressed;
use super::smooth::Smooth;

/// The number of patients who stand for all on each simulated curve.
const PATIENTS: usize = 50;

/// How the patients' distances are summed up.
#[derive(Clone, Copy, PartialEq)]
enum Summary {
    Mean,
    Quantile(f64),
}

const MEDIAN: Summary = Summary::Quantile(0.5);

impl<O> Regressed<'_, O> {
    /// The mean, median and 90th percentile of the patients' distances from the curve.
    pub(super) fn e_statistics(&self, smooth: &Smooth) -> [Estimate; 3] {
        let cohort = self.evaluation.cohort();
        let distances: Vec<f64> = smooth.gaps(&self.x).iter().map(|gap| gap.abs()).collect();
        let terms = (0..cohort.len()).map(|row| (row, cohort.weight(row), 0.));
        let size = self.evaluation.units().mean(terms).map_or(1., |everyone| everyone.size);
        let typical = typical(&self.x, cohort);
        let (gaps, errors) = (smooth.gaps(&typical), smooth.errors(&typical, self.evaluation));
        [Summary::Mean, MEDIAN, Summary::Quantile(0.9)].map(|summary| {
            let value = summary.of(&distances, cohort.weights());
            let Some(errors) = &errors else {
                return Estimate::point(value)
                    .without_interval("the curve has no measurable error");
            };
            let sampling = Z_95 * summary.sampling_error(&distances, cohort.weights(), size);
            let (low, high) = summary.plausible_sizes(&gaps, errors.view());
            let found = summary.of_gaps(gaps.iter().copied());
            let (down, up) = (value * (1. - low / found), high - found);
            let low = (value - down.hypot(sampling)).max(0.);
            Estimate::between(value, low, value + up.hypot(sampling))
        })
    }
}

/// The values of `x` at evenly spaced shares of the cohort's weight.
fn typical(x: &[f64], cohort: &Cohort) -> Vec<f64> {
    let mut rows: Vec<_> = x.iter().enumerate().map(|(row, &x)| (x, cohort.weight(row))).collect();
    rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut typical, mut so_far) = (vec![], 0.);
    for (value, weight) in rows {
        so_far += weight;
        typical.resize((so_far / x.len() as f64 * PATIENTS as f64).round() as usize, value);
    }
    typical
}

impl Summary {
    fn of(self, distances: &[f64], weights: Option<&[f64]>) -> f64 {
        let value = match (self, weights) {
            (Self::Mean, None) => aview1(distances).mean(),
            (Self::Mean, _) => Moments::of(distances, weights).map(|moments| moments.mean),
            (Self::Quantile(p), None) => quantile(distances, p),
            (Self::Quantile(p), Some(weights)) => weighted_quantile(distances, weights, p),
        };
        value.unwrap_or(f64::NAN)
    }

    /// Never quite 0, so that a curve can be scaled by it.
    fn of_gaps(self, gaps: impl Iterator<Item = f64>) -> f64 {
        self.of(&gaps.map(f64::abs).collect::<Vec<_>>(), None).max(f64::MIN_POSITIVE)
    }

    /// The standard error from the sampling of `size` patients, were the curve known.
    fn sampling_error(self, distances: &[f64], weights: Option<&[f64]>, size: f64) -> f64 {
        let Self::Quantile(p) = self else {
            return Moments::of(distances, weights).map_or(0., |moments| moments.sd / size.sqrt());
        };
        let error = (p * (1. - p) / size).sqrt();
        let [below, above] =
            [p - error, p + error].map(|p| Self::Quantile(p).of(distances, weights));
        (above - below) / 2.
    }

    /// The 95% interval for the summary of the true gaps, given the `gaps` found and a row of
    /// simulated `errors` for each draw.
    ///
    /// A distance cannot be negative, so percentiles of resamples would never hold the 0 of perfect
    /// calibration. This inverts a test: it keeps each size at which a true curve, with an error on
    /// top, could have given the size found. The true shape is unknown too, so each draw takes it
    /// from another of the curves that the data leave plausible.
    fn plausible_sizes(self, gaps: &[f64], errors: ArrayView2<f64>) -> (f64, f64) {
        let (found, draws) = (self.of_gaps(gaps.iter().copied()), errors.nrows());
        let curves: Array2<f64> = &errors + &aview1(gaps);
        let size_of = |curve: ndarray::ArrayView1<f64>| self.of_gaps(curve.iter().copied());
        let sizes: Vec<f64> = curves.rows().into_iter().map(size_of).collect();
        let simulated = |size: f64, draw: usize| {
            let other = (draw + 1) % draws;
            let pairs = curves.row(other).into_iter().zip(errors.row(draw));
            self.of_gaps(pairs.map(|(gap, error)| size / sizes[other] * gap + error))
        };
        let noise = errors.rows().into_iter().map(size_of).fold(0., f64::max);
        let size_where = |share_above: f64, mut low: f64, mut high: f64| {
            let reached = |size| {
                let above = (0..draws).filter(|&draw| simulated(size, draw) >= found);
                above.count() as f64 >= share_above * draws as f64
            };
            if reached(low) {
                return low;
            }
            for _ in 0..8 {
                let middle = low.midpoint(high);
                (low, high) = if reached(middle) { (low, middle) } else { (middle, high) };
            }
            low.midpoint(high)
        };
        // Where noise is most of the size, the test alone stops short. It does so most for the median,
        // which all but vanishes when noise flattens the middle of the curve, whatever the ends show.
        let least_high = Quantiles::of(&sizes).map_or(found, |sizes| match self == MEDIAN {
            true => sizes.at(0.975),
            false => found + sizes.at(0.5) - sizes.at(0.025),
        });
        let low = size_where(0.025, (found - 2. * noise).max(0.), found);
        (low, size_where(0.975, found, found + 2. * noise).max(least_high))
    }
}

#[cfg(test)]
mod tests {
    use hte_core::{Frame, Seed};
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::Evaluation;
    use crate::testing::uniform;

    #[test]
    fn the_median_distance_is_covered_where_noise_rivals_it() {
        // Gaps in a line from −5 to 5, whose median size is 2.5, under errors that are cubics.
        let x = |at: usize| (at as f64 + 0.5) / 10. - 1.;
        let basis = Array2::from_shape_fn((4, 20), |(degree, at)| {
            let x = x(at);
            [1., 1.73 * x, 1.12 * (3. * x * x - 1.), 1.32 * (5. * x * x - 3.) * x][degree]
        });
        let mut rng = Seed(1).rng();
        let mut errors = |draws| {
            Array2::from_shape_simple_fn((draws, 4), || rng.sample(StandardNormal)).dot(&basis)
        };
        let (simulated, real): (Array2<f64>, _) = (errors(200), errors(300));
        let covered = real.rows().into_iter().filter(|error| {
            let gaps: Vec<f64> = (0..20).map(|at| 5. * x(at) + error[at]).collect();
            let (low, high) = MEDIAN.plausible_sizes(&gaps, simulated.view());
            (low..=high).contains(&2.5)
        });
        assert!((279..=297).contains(&covered.count()));
    }

    #[test]
    fn a_precise_curve_still_has_the_error_of_sampling_its_patients() {
        // The distances are uniform, so their mean has a standard error of 1 / √(12 × 400).
        let (x, noise) = (uniform(1, 400), uniform(2, 400));
        let y = x.iter().zip(noise).map(|(x, noise)| 2. * x + 1e-4 * noise);
        let cohort = Cohort::adverse(Frame::empty(400), y).unwrap();
        let found = Evaluation::risk(&cohort, &x).unwrap().calibration().unwrap();
        let (low, high) = found.e_average.interval().unwrap();
        assert!(((high - low) / 2. / Z_95 * f64::sqrt(4800.) - 1.).abs() < 0.1);
    }
}
