//! A sample made ready for the search: its noise, and the shapes that each column offers.

use std::cell::OnceCell;

use pulp::{Simd, WithSimd};

use super::factor::{BLOCK, Factor};
use super::{Sample, SparseSum};
use crate::Quantiles;
use crate::kernel::moments;
use crate::simd::dispatch;

/// Cuts lie at multiples of this share of a column's values.
pub(super) const PLACES: u8 = 64;
/// Lines level off this many standard deviations from the mean, so no outlier carries a term.
const REACH: f64 = 4.;

/// A function of one column, in terms of the column's distribution.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Shape {
    Line,
    Square,
    /// From 0 to 2 between the places `at ± reach`; a step if `reach` is 0.
    Ramp {
        at: u8,
        reach: u8,
        rising: bool,
    },
    /// 0 on one side of the place `at`, and a line on the other.
    Hinge {
        at: u8,
        rising: bool,
    },
}

/// A position in [`Design::columns`] with a shape.
pub(super) type Choice = (usize, Shape);

#[derive(Clone)]
pub(super) struct Profile {
    position: usize,
    mean: f64,
    sd: f64,
    /// The value at each place, found when a shape first needs one.
    quantiles: OnceCell<Vec<f64>>,
    /// For a column of two values, the point between them.
    middle: Option<f64>,
}

/// Every vector here is multiplied by the root of the rows' weights, and the response is divided by
/// the noise, so that inner products are in units of log-likelihood.
#[derive(Clone)]
pub(super) struct Design<'a> {
    values: &'a [&'a [f64]],
    /// The columns that vary.
    pub columns: Vec<Profile>,
    /// The prior probability that a factor is of each of them.
    pub priors: Vec<f64>,
    /// The constant term.
    pub ones: Vec<f64>,
    pub y: Vec<f64>,
    /// The standard deviation of one row's error.
    noise: f64,
    /// The sum of squares of `y` about its mean: the number of independent rows that it is worth.
    pub effective_rows: f64,
    /// One block of rows in so many counts.
    stride: usize,
}

impl<'a> Design<'a> {
    /// `None` if the response is constant.
    pub(super) fn new(sample: &Sample<'a>) -> Option<Self> {
        let Sample { columns, y, weights, units, favoured } = *sample;
        let total: f64 = weights.iter().sum();
        let (mean, sd) = (total > 0.)
            .then(|| moments(y, weights, total))
            .filter(|&(mean, sd)| sd > 1e-12 * mean.abs())?;
        let (rows, relative) = (y.len() as f64, y.len() as f64 / total);
        let mut scores = vec![0.; units.iter().max()? + 1];
        (0..y.len())
            .for_each(|row| scores[units[row]] += relative * weights[row] * (y[row] - mean));
        // Errors that cancel within a unit do so only for the constant term, so the noise is taken
        // to be at least that of independent rows.
        let by_row: f64 =
            (0..y.len()).map(|row| (relative * weights[row] * (y[row] - mean)).powi(2)).sum();
        let noise =
            (scores.iter().map(|score| score * score).sum::<f64>().max(by_row) / rows).sqrt();
        let ones: Vec<f64> = weights.iter().map(|weight| (relative * weight).sqrt()).collect();
        let profiles: Vec<Profile> = (0..columns.len())
            .filter_map(|at| Profile::of(at, columns[at], weights, total))
            .collect();
        let is_favoured = |profile: &Profile| f64::from(favoured.contains(&profile.position));
        let count: f64 = profiles.iter().map(is_favoured).sum();
        let prior = |profile| {
            (1. / profiles.len() as f64 + is_favoured(profile) / count.max(1.))
                / (1. + count.min(1.))
        };
        Some(Self {
            values: columns,
            priors: profiles.iter().map(prior).collect(),
            columns: profiles,
            y: y.iter().zip(&ones).map(|(y, root)| root * y / noise).collect(),
            ones,
            noise,
            effective_rows: rows * (sd / noise).powi(2),
            stride: 1,
        })
    }

    /// The same with one block of rows in every `stride`.
    pub(super) fn thinned(&self, stride: usize) -> Self {
        let (mut thinned, mut kept) = (Self { stride, ..self.clone() }, 0);
        for (block, y) in thinned.y.chunks_mut(BLOCK).enumerate() {
            if block % stride == 0 { kept += y.len() } else { y.fill(0.) }
        }
        thinned.effective_rows *= kept as f64 / self.y.len() as f64;
        thinned
    }

    /// Writes the product of `term` into `vector`, and returns its inner products with the
    /// response, the constant, each of `others` and itself.
    pub(super) fn products(
        &self,
        term: &[Choice],
        vector: &mut Vec<f64>,
        others: &[&[f64]],
    ) -> Vec<f64> {
        vector.resize(self.y.len(), 0.);
        let others = [&[&self.y[..], &self.ones], others].concat();
        dispatch(Products { design: self, factors: &self.factors(term), vector, others: &others })
    }

    /// The fit with these weights, in the response's unit.
    pub(super) fn restore(
        &self,
        constant: f64,
        terms: impl IntoIterator<Item = (Vec<Choice>, f64)>,
    ) -> SparseSum {
        let terms =
            terms.into_iter().map(|(term, weight)| (weight * self.noise, self.factors(&term)));
        SparseSum { constant: constant * self.noise, terms: terms.collect() }
    }

    fn factors(&self, term: &[Choice]) -> Vec<Factor> {
        term.iter()
            .map(|&(column, shape)| self.columns[column].factor(self.values, shape))
            .collect()
    }
}

impl Profile {
    fn of(position: usize, values: &[f64], weights: &[f64], total: f64) -> Option<Self> {
        let (mean, sd) =
            Some(moments(values, weights, total)).filter(|&(mean, sd)| sd > 1e-12 * mean.abs())?;
        let other = values.iter().copied().find(|&value| value != values[0])?;
        let two_valued = values.iter().all(|&value| value == values[0] || value == other);
        Some(Self {
            position,
            mean,
            // An indicator is scaled as if half the rows had it, since a rare category is no likelier
            // to have a large effect.
            sd: if two_valued { (other - values[0]).abs() / 2. } else { sd },
            quantiles: OnceCell::new(),
            middle: two_valued.then_some((values[0] + other) / 2.),
        })
    }

    fn at(&self, place: u8, values: &[f64]) -> f64 {
        let quantiles = self.quantiles.get_or_init(|| {
            let sample = values.iter().copied().step_by(values.len().div_ceil(4096));
            let sorted = Quantiles::of(&sample.collect::<Vec<_>>());
            let at = |share| sorted.as_ref().map_or(self.mean, |sorted| sorted.at(share));
            (0..=PLACES).map(|place| at(f64::from(place) / f64::from(PLACES))).collect()
        });
        quantiles[usize::from(place.min(PLACES))]
    }

    /// Each factor has a standard deviation near 1 when its cut is near the median.
    fn factor(&self, columns: &[&[f64]], shape: Shape) -> Factor {
        let at = |place| self.middle.unwrap_or_else(|| self.at(place, columns[self.position]));
        let line = Factor {
            column: self.position,
            origin: self.mean,
            slope: 1. / self.sd,
            bounds: [-REACH, REACH],
            squared: false,
        };
        let towards = |rising: bool, slope: f64| if rising { slope } else { -slope };
        match shape {
            Shape::Line => line,
            Shape::Square if self.middle.is_some() => line,
            Shape::Square => Factor {
                slope: 0.85 * line.slope,
                squared: true,
                bounds: [-0.7 * REACH, 0.7 * REACH],
                ..line
            },
            Shape::Hinge { at: place, rising } => Factor {
                origin: at(place),
                slope: towards(rising, 1.7 * line.slope),
                bounds: [0., 1.7 * REACH],
                ..line
            },
            Shape::Ramp { at: place, reach, rising } => {
                let (low, high) =
                    (at(place.saturating_sub(reach).max(1)), at((place + reach).min(PLACES - 1)));
                // A step lies just above its cut, so that the two directions add up to a constant.
                let high = high.max(low + 1e-6 * self.sd);
                let origin = if rising { low } else { high };
                Factor {
                    origin,
                    slope: towards(rising, 2. / (high - low).max(1e-6 * self.sd)),
                    bounds: [0., 2.],
                    ..line
                }
            }
        }
    }
}

struct Products<'a> {
    design: &'a Design<'a>,
    factors: &'a [Factor],
    vector: &'a mut [f64],
    others: &'a [&'a [f64]],
}

impl WithSimd for Products<'_> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Vec<f64> {
        let mut sums = vec![0.; self.others.len() + 1];
        for (block, vector) in self.vector.chunks_mut(BLOCK).enumerate().step_by(self.design.stride)
        {
            let rows = block * BLOCK..block * BLOCK + vector.len();
            vector.copy_from_slice(&self.design.ones[rows.clone()]);
            for factor in self.factors {
                factor.multiply(&self.design.values[factor.column][rows.clone()], vector);
            }
            for (at, sum) in sums.iter_mut().enumerate() {
                *sum +=
                    dot(vector, self.others.get(at).map_or(&*vector, |other| &other[rows.clone()]));
            }
        }
        sums
    }
}

/// Adds in the same order on every instruction set, so that the chain takes the same turns.
#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut lanes = [0.; 16];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..16 {
            lanes[lane] += a[lane] * b[lane];
        }
    }
    lanes.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}
