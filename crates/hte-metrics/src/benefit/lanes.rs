//! The AUC-benefit of many candidates on many resamples: the hot loop of tuning.
//!
//! Each SIMD lane is one resample. A candidate's rows are added up in order of score, chunk by chunk,
//! for all lanes at once. Lanes reach a percentile at different rows, so the few chunks around it are
//! walked again, with each lane taking only the patients that it still lacks. Sums are in single
//! precision, which counts exactly and is ample to choose between candidates.

use hte_core::{Benefit, Context, Result};
use hte_resample::Resamples;
use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::Arms;
use super::auc_benefit::{Form, PERCENTILES, patients_above, width};
use crate::metric::Scores;
use crate::ranking::{Ranking, renumbered};

/// The resamples that are worked on together. More would not keep their sums in registers.
const LANES: usize = 32;

/// An arm with less than this share of its weight on one side is absent there, but for rounding.
const ABSENT: f32 = 1e-5;

type Lanes = [f32; LANES];

/// Each candidate's median AUC-benefit over the `resamples`.
pub(super) fn medians(
    arms: &Arms,
    candidates: &[Benefit],
    folds: Option<&[usize]>,
    form: Form,
    resamples: &Resamples,
    cx: &Context,
) -> Scores {
    let (rows, scale) = rows(arms, resamples);
    let folds = folds.map(renumbered);
    let order = |scores: &Benefit| {
        let finite = scores.iter().all(|score| score.is_finite());
        finite.then(|| Order::new(Ranking::new(scores, folds.as_deref())))
    };
    let orders: Vec<Option<Order>> = candidates.par_iter().map(order).collect();
    let batch = |first: usize| {
        cx.check()?;
        let tallies = tally(resamples, first);
        let batch = Batch { rows: &rows, tallies: &tallies, whole_ties: form.whole_ties };
        Ok(hte_solve::simd::dispatch(Areas { batch, orders: &orders }))
    };
    let firsts = (0..resamples.count()).into_par_iter().step_by(LANES);
    let areas: Vec<Vec<Lanes>> = firsts.map(batch).collect::<Result<_>>()?;
    let median = |(candidate, order): (usize, &Option<Order>)| {
        let areas = areas.iter().flat_map(|batch| batch[candidate]).take(resamples.count());
        let median = hte_solve::median(&areas.map(f64::from).collect::<Vec<_>>())?;
        let all_tied = order.as_ref()?.ranking.ends.len() == 1;
        Some(if all_tied { 0. } else { median * scale / form.unit })
    };
    Ok(orders.iter().enumerate().map(median).collect())
}

/// A row's unit, and what it adds to the control and treated weights and then to their good outcomes.
struct Row {
    unit: u32,
    terms: [f32; 4],
}

/// The rows, with outcomes divided by a scale at which single precision cannot overflow, and that scale.
fn rows(arms: &Arms, resamples: &Resamples) -> (Vec<Row>, f64) {
    let terms = arms.terms();
    let scale = terms.iter().map(|term| term.gain().abs()).fold(f64::MIN_POSITIVE, f64::max);
    let rows = terms.iter().zip(resamples.units().0).map(|(term, &unit)| {
        let terms =
            [term.control, term.treated, term.control_good / scale, term.treated_good / scale];
        Row { unit: unit as u32, terms: terms.map(|term| term as f32) }
    });
    (rows.collect(), scale)
}

/// How often each unit is drawn in the resamples from `first` on.
fn tally(resamples: &Resamples, first: usize) -> Vec<[u8; LANES]> {
    let mut tallies = vec![[0_u8; LANES]; resamples.units().1];
    for (lane, resample) in (first..first + LANES).enumerate() {
        resamples.draw(resample, |unit| tallies[unit][lane] = tallies[unit][lane].wrapping_add(1));
    }
    tallies
}

/// A candidate's ranking, in chunks that are either several short blocks or one long one.
struct Order {
    ranking: Ranking,
    /// The block at which each chunk starts, and then the number of blocks.
    chunks: Vec<usize>,
}

impl Order {
    fn new(ranking: Ranking) -> Self {
        let stride = (ranking.rows.len().isqrt() / 3).max(8);
        let (mut chunks, mut start) = (vec![0], 0);
        for block in 1..ranking.ends.len() {
            let span = ranking.span(block);
            if span.start - start >= stride || span.len() >= stride {
                chunks.push(block);
                start = span.start;
            }
        }
        chunks.push(ranking.ends.len());
        Self { ranking, chunks }
    }

    #[inline(always)]
    fn rows(&self, blocks: std::ops::Range<usize>) -> &[u32] {
        let ranking = &self.ranking;
        &ranking.rows[ranking.span(blocks.start).start..ranking.ends[blocks.end - 1] as usize]
    }
}

/// For each lane, the patients and the sums of [`Row::terms`].
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Sums {
    patients: Lanes,
    terms: [Lanes; 4],
}

#[inline(always)]
fn lanes(f: impl Fn(usize) -> f32) -> Lanes {
    let mut lanes = [0.; LANES];
    for (lane, value) in lanes.iter_mut().enumerate() {
        *value = f(lane);
    }
    lanes
}

impl Sums {
    const ZERO: Self = Self { patients: [0.; LANES], terms: [[0.; LANES]; 4] };

    /// Adds `times` copies of a row.
    #[inline(always)]
    fn add_row(&mut self, row: &Row, times: &Lanes) {
        self.patients = lanes(|lane| self.patients[lane] + times[lane]);
        for (sum, term) in self.terms.iter_mut().zip(row.terms) {
            *sum = lanes(|lane| sum[lane] + times[lane] * term);
        }
    }

    /// Adds `times` the `other` sums.
    #[inline(always)]
    fn add(&mut self, other: &Self, times: &Lanes) {
        self.patients = lanes(|lane| self.patients[lane] + times[lane] * other.patients[lane]);
        for (sum, term) in self.terms.iter_mut().zip(&other.terms) {
            *sum = lanes(|lane| sum[lane] + times[lane] * term[lane]);
        }
    }

    #[inline(always)]
    fn minus(mut self, other: &Self) -> Self {
        self.add(other, &[-1.; LANES]);
        self
    }

    /// The observed benefit, or NaN where an arm of `total` is absent.
    #[inline(always)]
    fn benefit(&self, total: &Self) -> Lanes {
        let [control, treated, control_good, treated_good] = &self.terms;
        lanes(|lane| {
            let benefit = treated_good[lane] / treated[lane] - control_good[lane] / control[lane];
            let present = |arm: usize| self.terms[arm][lane] > ABSENT * total.terms[arm][lane];
            if present(0) & present(1) { benefit } else { f32::NAN }
        })
    }

    /// Whether some lane has more patients than its `limit`.
    #[inline(always)]
    fn passes(&self, limit: &Lanes) -> bool {
        exceeds(&self.patients, limit)
    }
}

#[inline(always)]
fn exceeds(values: &Lanes, limits: &Lanes) -> bool {
    values.iter().zip(limits).fold(false, |any, (value, limit)| any | (value > limit))
}

/// One set of resamples.
struct Batch<'a> {
    rows: &'a [Row],
    tallies: &'a [[u8; LANES]],
    whole_ties: bool,
}

/// Each candidate's area on each resample of a batch, or NaN where it is undefined.
struct Areas<'a> {
    batch: Batch<'a>,
    orders: &'a [Option<Order>],
}

impl WithSimd for Areas<'_> {
    type Output = Vec<Lanes>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Vec<Lanes> {
        let everyone: Vec<u32> = (0..self.batch.rows.len() as u32).collect();
        let total = self.batch.long_sum(&everyone);
        let above = |p| lanes(|lane| patients_above(p, total.patients[lane] as u64) as f32);
        let (targets, mut marks, mut areas) = (PERCENTILES.map(above), vec![], vec![]);
        for order in self.orders {
            areas.push(match order {
                Some(order) => self.batch.area(order, &total, &targets, &mut marks),
                None => [f32::NAN; LANES],
            });
        }
        areas
    }
}

impl Batch<'_> {
    #[inline(always)]
    fn row(&self, row: u32) -> (&Row, Lanes) {
        let row = &self.rows[row as usize];
        let tally = &self.tallies[row.unit as usize];
        (row, lanes(|lane| tally[lane].into()))
    }

    #[inline(always)]
    fn sum(&self, rows: &[u32]) -> Sums {
        let mut sums = Sums::ZERO;
        for &row in rows {
            let (row, times) = self.row(row);
            sums.add_row(row, &times);
        }
        sums
    }

    /// Sums in two levels, so that rounding does not build up.
    #[inline(always)]
    fn long_sum(&self, rows: &[u32]) -> Sums {
        let mut sums = Sums::ZERO;
        for part in rows.chunks(256) {
            sums.add(&self.sum(part), &[1.; LANES]);
        }
        sums
    }

    /// `targets` has the patients above each percentile, and `marks` is room for the sums before each chunk.
    #[inline(always)]
    fn area(
        &self,
        order: &Order,
        total: &Sums,
        targets: &[Lanes; 11],
        marks: &mut Vec<Sums>,
    ) -> Lanes {
        let mut sums = Sums::ZERO;
        marks.clear();
        marks.push(sums);
        for chunk in order.chunks.windows(2) {
            sums.add(&self.long_sum(order.rows(chunk[0]..chunk[1])), &[1.; LANES]);
            marks.push(sums);
            if !exceeds(&targets[0], &sums.patients) {
                break;
            }
        }
        let (mut area, mut first) = ([0.; LANES], 0);
        for (target, percentile) in targets.iter().zip(PERCENTILES).rev() {
            while first + 1 < marks.len() && !marks[first + 1].passes(target) {
                first += 1;
            }
            let above = self.above(order, marks, first, target);
            let (high, low) = (above.benefit(total), total.minus(&above).benefit(total));
            area = lanes(|lane| area[lane] + width(percentile) * (high[lane] - low[lane]));
        }
        area
    }

    /// The sums of each lane's `target` highest patients, of which no lane has enough before chunk `first`.
    #[inline(always)]
    fn above(&self, order: &Order, marks: &[Sums], first: usize, target: &Lanes) -> Sums {
        let mut sums = marks[first];
        let mut lacking = lanes(|lane| target[lane] - sums.patients[lane]);
        for chunk in first..marks.len() - 1 {
            if !exceeds(&lacking, &[0.; LANES]) {
                break;
            }
            let blocks = order.chunks[chunk]..order.chunks[chunk + 1];
            let rows = order.rows(blocks.clone());
            if rows.len() == blocks.len() {
                self.take_rows(rows, &mut sums, &mut lacking);
            } else if blocks.len() == 1 {
                self.take_block(&marks[chunk + 1].minus(&marks[chunk]), &mut sums, &mut lacking);
            } else {
                for block in blocks {
                    self.take_block(
                        &self.sum(order.rows(block..block + 1)),
                        &mut sums,
                        &mut lacking,
                    );
                }
            }
        }
        sums
    }

    /// How many of a block's patients are above the percentile, where so many are `lacking` there.
    #[inline(always)]
    fn taken(&self, patients: &Lanes, lacking: &mut Lanes) -> Lanes {
        let shared = if self.whole_ties { 0. } else { 1. };
        let taken = lanes(|lane| {
            let rest = if lacking[lane] > 0. { lacking[lane] * shared } else { 0. };
            if patients[lane] <= lacking[lane] { patients[lane] } else { rest }
        });
        *lacking = lanes(|lane| lacking[lane] - patients[lane]);
        taken
    }

    #[inline(always)]
    fn take_rows(&self, rows: &[u32], sums: &mut Sums, lacking: &mut Lanes) {
        for &row in rows {
            let (row, times) = self.row(row);
            sums.add_row(row, &self.taken(&times, lacking));
        }
    }

    #[inline(always)]
    fn take_block(&self, block: &Sums, sums: &mut Sums, lacking: &mut Lanes) {
        let taken = self.taken(&block.patients, lacking);
        sums.add(block, &lanes(|lane| taken[lane] / (block.patients[lane] + f32::MIN_POSITIVE)));
    }
}
