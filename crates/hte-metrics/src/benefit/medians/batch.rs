//! Every candidate's area on one batch of resamples.

use hte_resample::Resamples;
use pulp::{Simd, WithSimd};

use super::lanes::Lanes;
use super::{Order, Row, TASK};
use crate::benefit::delta::{PERCENTILES, patients_above, width};

/// An arm with less than this share of its weight on one side is absent there, but for rounding.
const ABSENT: f32 = 1e-5;

/// Each candidate's area on the [`TASK`] resamples from `first` on, or NaN where it is undefined.
pub(super) struct Areas<'a> {
    pub rows: &'a [Row],
    pub orders: &'a [Option<Order>],
    pub resamples: &'a Resamples,
    pub first: usize,
    pub whole_ties: bool,
}

impl WithSimd for Areas<'_> {
    type Output = Vec<Vec<f32>>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<Vec<f32>> {
        let everyone: Vec<u32> = (0..self.rows.len() as u32).collect();
        let (mut areas, mut marks) = (vec![vec![]; self.orders.len()], vec![]);
        for first in (self.first..self.first + TASK).step_by(Lanes::<S>::COUNT) {
            let (tallies, zero) = (tally(simd, self.resamples, first), Lanes::splat(simd, 0.));
            let shared = zero.all(if self.whole_ties { 0. } else { 1. });
            let batch = Batch { simd, rows: self.rows, tallies: &tallies, zero, shared };
            let total = batch.long_sum(&everyone);
            let mut targets = [total.patients; 11];
            for (target, percentile) in targets.iter_mut().zip(PERCENTILES) {
                target
                    .values()
                    .iter_mut()
                    .for_each(|n| *n = patients_above(percentile, *n as u64) as f32);
            }
            for (areas, order) in areas.iter_mut().zip(self.orders) {
                if let Some(order) = order {
                    areas.extend_from_slice(
                        batch.area(order, &total, &targets, &mut marks).values(),
                    );
                }
            }
        }
        areas
    }
}

/// How often each unit is drawn in the batch from `first` on, [packed](Lanes::pack).
#[inline(always)]
fn tally<S: Simd>(simd: S, resamples: &Resamples, first: usize) -> Vec<S::u32s> {
    let (units, half) = (resamples.units().1, Lanes::<S>::COUNT / 2);
    let counts: Vec<_> = (first..first + 2 * half).map(|index| resamples.tallies(index)).collect();
    let mut tallies = vec![simd.splat_u32s(0); units];
    // Turning a few hundred units at a time keeps them in the first cache.
    for (words, start) in tallies.chunks_mut(256).zip((0..).step_by(256)) {
        let words: &mut [u32] = bytemuck::cast_slice_mut(words);
        for lane in 0..half {
            let pairs = counts[lane][start..].iter().zip(&counts[half + lane][start..]);
            for (unit, (&low, &high)) in words.chunks_exact_mut(half).zip(pairs) {
                unit[lane] = Lanes::<S>::pack(low, high);
            }
        }
    }
    tallies
}

/// For each lane, the patients and the sums of [`Row::terms`].
#[derive(Clone, Copy)]
struct Sums<S: Simd> {
    patients: Lanes<S>,
    terms: [Lanes<S>; 4],
}

impl<S: Simd> Sums<S> {
    /// Adds `times` copies of a row.
    #[inline(always)]
    fn add_row(&mut self, row: &Row, times: Lanes<S>) {
        self.patients = self.patients + times;
        for (sum, &term) in self.terms.iter_mut().zip(&row.terms) {
            *sum = sum.plus_product(times, times.all(term));
        }
    }

    /// Adds `times` the `other` sums.
    #[inline(always)]
    fn add(&mut self, other: &Self, times: Lanes<S>) {
        self.patients = self.patients.plus_product(times, other.patients);
        for (sum, &term) in self.terms.iter_mut().zip(&other.terms) {
            *sum = sum.plus_product(times, term);
        }
    }

    #[inline(always)]
    fn minus(mut self, other: &Self) -> Self {
        self.add(other, self.patients.all(-1.));
        self
    }

    /// The observed benefit, or NaN where an arm of `total` is absent.
    #[inline(always)]
    fn benefit(&self, total: &Self) -> Lanes<S> {
        let [control, treated, control_good, treated_good] = self.terms;
        let (absent, undefined) = (control.all(ABSENT), control.all(f32::NAN));
        let control = control.if_at_most(absent * total.terms[0], undefined, control);
        let treated = treated.if_at_most(absent * total.terms[1], undefined, treated);
        treated_good / treated - control_good / control
    }
}

struct Batch<'a, S: Simd> {
    simd: S,
    rows: &'a [Row],
    tallies: &'a [S::u32s],
    zero: Lanes<S>,
    /// 1 if a tied block that straddles a percentile is shared, and 0 if it is wholly below.
    shared: Lanes<S>,
}

impl<S: Simd> Batch<'_, S> {
    #[inline(always)]
    fn nobody(&self) -> Sums<S> {
        Sums { patients: self.zero, terms: [self.zero; 4] }
    }

    #[inline(always)]
    fn row(&self, row: u32) -> (&Row, Lanes<S>) {
        let row = &self.rows[row as usize];
        (row, Lanes::unpack(self.simd, self.tallies[row.unit as usize]))
    }

    #[inline(always)]
    fn sum(&self, rows: &[u32]) -> Sums<S> {
        let mut sums = self.nobody();
        for &row in rows {
            let (row, times) = self.row(row);
            sums.add_row(row, times);
        }
        sums
    }

    /// Sums in two levels, so that rounding does not build up.
    #[inline(always)]
    fn long_sum(&self, rows: &[u32]) -> Sums<S> {
        let mut sums = self.nobody();
        for part in rows.chunks(256) {
            sums.add(&self.sum(part), self.zero.all(1.));
        }
        sums
    }

    /// `targets` has the patients above each percentile. `marks` is room for the sums before each chunk.
    #[inline(always)]
    fn area(
        &self,
        order: &Order,
        total: &Sums<S>,
        targets: &[Lanes<S>; 11],
        marks: &mut Vec<Sums<S>>,
    ) -> Lanes<S> {
        let mut sums = self.nobody();
        marks.clear();
        marks.push(sums);
        for chunk in order.chunks.windows(2) {
            sums.add(&self.long_sum(order.rows(chunk[0]..chunk[1])), self.zero.all(1.));
            marks.push(sums);
            if !(targets[0] - sums.patients).any_positive() {
                break;
            }
        }
        let (mut area, mut first) = (self.zero, 0);
        for (&target, percentile) in targets.iter().zip(PERCENTILES).rev() {
            while first + 1 < marks.len() && !(marks[first + 1].patients - target).any_positive() {
                first += 1;
            }
            let above = self.above(order, marks, first, target);
            let delta = above.benefit(total) - total.minus(&above).benefit(total);
            area = area.plus_product(delta, area.all(width(percentile)));
        }
        area
    }

    /// The sums of each lane's `target` highest patients. No lane has more before chunk `first`.
    #[inline(always)]
    fn above(&self, order: &Order, marks: &[Sums<S>], first: usize, target: Lanes<S>) -> Sums<S> {
        let (mut sums, mut lacking) = (marks[first], target - marks[first].patients);
        for chunk in first..marks.len() - 1 {
            if !lacking.any_positive() {
                break;
            }
            let blocks = order.chunks[chunk]..order.chunks[chunk + 1];
            let rows = order.rows(blocks.clone());
            if rows.len() == blocks.len() {
                for &row in rows {
                    let (row, times) = self.row(row);
                    sums.add_row(row, self.taken(times, &mut lacking));
                }
                continue;
            }
            for block in blocks.clone() {
                let tied = match blocks.len() {
                    1 => marks[chunk + 1].minus(&marks[chunk]),
                    _ => self.sum(order.rows(block..block + 1)),
                };
                let taken = self.taken(tied.patients, &mut lacking);
                sums.add(&tied, taken / tied.patients.max(taken.all(1.)));
            }
        }
        sums
    }

    /// How many of a block's patients are above the percentile, where so many are `lacking` there.
    #[inline(always)]
    fn taken(&self, patients: Lanes<S>, lacking: &mut Lanes<S>) -> Lanes<S> {
        let taken = patients.if_at_most(*lacking, patients, lacking.max(self.zero) * self.shared);
        *lacking = *lacking - patients;
        taken
    }
}
