//! A sample's columns, or an even selection of their rows, made ready for the search.

use std::sync::OnceLock;

use pulp::{Simd, WithSimd};

use super::Sample;
use super::factor::{BLOCK, Factor};
use super::profile::Profile;
use super::scan::Sorted;
use super::term::{Arm, Term};
use crate::simd::dispatch;

pub(super) struct Design<'a> {
    pub sample: &'a Sample<'a>,
    /// Of the columns that vary.
    pub profiles: &'a [Profile],
    /// The sample's rows that it holds.
    pub rows: Vec<usize>,
    /// Those columns, standardised, and then the arm if there is one. Single precision halves the
    /// time of every pass, and changes a term by far less than its error.
    values: Vec<Vec<f32>>,
    sorted: OnceLock<Vec<Sorted>>,
}

impl<'a> Design<'a> {
    /// With at most so many rows.
    pub(super) fn new(sample: &'a Sample, profiles: &'a [Profile], most: usize) -> Self {
        // Files often alternate between the arms, so rows are taken in runs.
        let stride = sample.y.len().div_ceil(most).max(1);
        let rows: Vec<usize> = (0..sample.y.len()).filter(|row| row / 64 % stride == 0).collect();
        let standardised = |profile: &Profile| {
            let column = sample.columns[profile.position];
            rows.iter().map(|&row| profile.standardise(column[row])).collect()
        };
        let arm = sample.arms().map(|arms| rows.iter().map(|&row| arms[row].into()).collect());
        let values = profiles.iter().map(standardised).chain(arm).collect();
        Self { sample, profiles, rows, values, sorted: OnceLock::new() }
    }

    /// Each row's arm, as 0 or 1.
    pub(super) fn arms(&self) -> Option<&[f32]> {
        self.values.get(self.profiles.len()).map(Vec::as_slice)
    }

    pub(super) fn sorted(&self) -> &[Sorted] {
        let sort = |(profile, values): (&Profile, &Vec<f32>)| Sorted::new(profile, values);
        self.sorted.get_or_init(|| self.profiles.iter().zip(&self.values).map(sort).collect())
    }

    /// Writes `start` times the term into `vector`, and returns the inner products of that with
    /// each of `others` and with itself.
    pub(super) fn products(
        &self,
        term: &Term,
        start: &[f32],
        vector: &mut Vec<f32>,
        others: &[&[f32]],
    ) -> Vec<f64> {
        let shapes = term.factors.iter().map(|&(at, shape)| self.profiles[at].factor(at, shape));
        let factors: Vec<Factor> =
            shapes.chain(arm_factor(term.arm, self.profiles.len())).collect();
        vector.resize(start.len(), 0.);
        dispatch(Products { values: &self.values, factors: &factors, start, vector, others })
    }

    /// `start` times the term.
    pub(super) fn values(&self, term: &Term, start: &[f32]) -> Vec<f32> {
        let mut vector = vec![];
        self.products(term, start, &mut vector, &[]);
        vector
    }

    /// The term's factors over the sample's own columns.
    pub(super) fn in_own_units(&self, term: &Term) -> Vec<Factor> {
        let shapes = term.factors.iter().map(|&(at, shape)| self.profiles[at].in_own_unit(shape));
        shapes.chain(arm_factor(term.arm, self.sample.columns.len())).collect()
    }
}

fn arm_factor(arm: Arm, column: usize) -> Option<Factor> {
    (arm != Arm::Both).then(|| Factor::of_indicator(column, arm.values()))
}

struct Products<'a> {
    values: &'a [Vec<f32>],
    factors: &'a [Factor],
    start: &'a [f32],
    vector: &'a mut [f32],
    others: &'a [&'a [f32]],
}

impl WithSimd for Products<'_> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Vec<f64> {
        let mut sums = vec![0.; self.others.len() + 1];
        for (block, vector) in self.vector.chunks_mut(4 * BLOCK).enumerate() {
            let rows = block * 4 * BLOCK..block * 4 * BLOCK + vector.len();
            vector.copy_from_slice(&self.start[rows.clone()]);
            for factor in self.factors {
                factor.multiply(&self.values[factor.column][rows.clone()], vector);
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
fn dot(a: &[f32], b: &[f32]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<32>(), b.as_chunks::<32>());
    let mut lanes = [0.; 32];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..32 {
            lanes[lane] += a[lane] * b[lane];
        }
    }
    let mut wide = [0.; 8];
    for part in lanes.as_chunks::<8>().0 {
        for lane in 0..8 {
            wide[lane] += f64::from(part[lane]);
        }
    }
    let rest: f32 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    wide.iter().sum::<f64>() + f64::from(rest)
}
