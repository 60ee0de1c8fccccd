//! Rough distances in `f32`, which rule out nearly every row and never a true neighbour.

use ndarray::ArrayView1;
use pulp::{Simd, WithSimd};

use super::{Axis, Metric, NEAR_ZERO};
use crate::simd::dispatch;

const TILE: usize = 64;
/// Above this, rough squares are near overflow and rule out nothing.
const TRUSTED: f64 = 1e20;

/// One number for each of [`TILE`] consecutive rows.
#[derive(Debug, Clone, Copy)]
#[repr(align(64))]
pub(super) struct Tile([f32; TILE]);

/// One axis of a tile. A gap has the value 0 and the presence 0, so that
/// `query * present - value` is the difference, or 0 at a gap.
#[derive(Debug, Clone, Copy)]
struct Strip {
    values: Tile,
    present: Tile,
}

/// The rows, laid out so that one tile serves a batch of queries from the first-level cache.
#[derive(Debug, Clone)]
pub(super) struct Screen {
    axes: usize,
    /// Tile by tile, and within a tile axis by axis.
    strips: Vec<Strip>,
    /// The number of axes that each row has.
    counts: Vec<Tile>,
    /// Whether each axis is without gaps, which spares the kernel half of its reading.
    complete: Vec<bool>,
}

/// A query, sorted by what the kernel does with each axis.
#[derive(Debug, Default)]
pub(super) struct Probe {
    scaled: Vec<(usize, f32)>,
    /// Axis, code and cost.
    codes: Vec<(usize, f32, f32)>,
    gaps: Vec<usize>,
    squared_norm: f64,
}

fn rough(metric: Metric, value: f64) -> f32 {
    match metric {
        Metric::Scaled { centre, scale } => ((value - centre) / scale) as f32,
        Metric::Mismatch(_) => value as f32,
    }
}

impl Probe {
    pub(super) fn aim(&mut self, axes: &[Axis], query: ArrayView1<f64>) {
        self.scaled.clear();
        self.codes.clear();
        self.gaps.clear();
        for (at, (axis, &value)) in axes.iter().zip(query).enumerate() {
            let value = rough(axis.metric, value);
            match axis.metric {
                _ if value.is_nan() => self.gaps.push(at),
                Metric::Scaled { .. } => self.scaled.push((at, value)),
                Metric::Mismatch(cost) => self.codes.push((at, value, cost.min(1e30) as f32)),
            }
        }
        self.squared_norm = self.scaled.iter().map(|&(_, value)| f64::from(value).powi(2)).sum();
    }

    /// The largest rough distance of a row that may truly be as near as one at the rough `bound`.
    ///
    /// Rounding moves a coordinate by ε times its size. By the triangle inequality that moves a
    /// distance by at most ε(2‖query‖ + distance), and the sum adds ε per axis. Both rows may err.
    fn limit(&self, bound: f32) -> Option<f32> {
        let (epsilon, bound) = (f64::from(f32::EPSILON), f64::from(bound));
        let relative = 2. * epsilon * (self.scaled.len() + self.codes.len() + 8) as f64;
        let absolute = 8. * epsilon * self.squared_norm.sqrt() + 2. * NEAR_ZERO.sqrt();
        let limit = (bound.sqrt() * (1. + relative) + absolute).powi(2);
        (limit < TRUSTED && self.squared_norm < TRUSTED).then_some(limit as f32)
    }
}

impl Screen {
    pub(super) fn new(len: usize, axes: &[Axis]) -> Self {
        let zero = Tile([0.; TILE]);
        let mut counts = vec![zero; len.div_ceil(TILE)];
        let mut strips = Vec::with_capacity(counts.len() * axes.len());
        for (tile, count) in counts.iter_mut().enumerate() {
            for axis in axes {
                let mut strip = Strip { values: zero, present: zero };
                for (lane, &value) in axis.values[tile * TILE..].iter().take(TILE).enumerate() {
                    let gap = value.is_nan();
                    strip.values.0[lane] = if gap { 0. } else { rough(axis.metric, value) };
                    strip.present.0[lane] = f32::from(!gap);
                    count.0[lane] += f32::from(!gap);
                }
                strips.push(strip);
            }
        }
        let complete = axes.iter().map(|axis| !axis.values.iter().any(|v| v.is_nan())).collect();
        Self { axes: axes.len(), strips, counts, complete }
    }

    /// Sets `distances[i]` to each row's rough mean squared difference from `probes[i]`.
    pub(super) fn measure(&self, probes: &[Probe], distances: &mut [Vec<Tile>]) {
        distances.iter_mut().for_each(Vec::clear);
        dispatch(Measure { screen: self, probes, distances });
    }

    /// Adds to `rows` all that may be among the `k` nearest of those `having` an axis, in order.
    /// Returns `false`, and adds none, if no row can be ruled out.
    pub(super) fn shortlist(
        &self,
        (probe, distances): (&Probe, &[Tile]),
        k: usize,
        having: Option<usize>,
        rows: &mut Vec<usize>,
    ) -> bool {
        dispatch(Shortlist { screen: self, probe, distances, k, having, rows })
    }
}

#[inline(always)]
fn lanes<S: Simd>(tile: &Tile) -> &[S::f32s] {
    S::as_simd_f32s(&tile.0).0
}

#[inline(always)]
fn lanes_mut<S: Simd>(tile: &mut Tile) -> &mut [S::f32s] {
    S::as_mut_simd_f32s(&mut tile.0).0
}

struct Measure<'a> {
    screen: &'a Screen,
    probes: &'a [Probe],
    distances: &'a mut [Vec<Tile>],
}

impl WithSimd for Measure<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Screen { axes, strips, counts, complete } = self.screen;
        for (tile, count) in counts.iter().enumerate() {
            let strips = &strips[tile * axes..][..*axes];
            for (probe, distances) in self.probes.iter().zip(&mut *self.distances) {
                distances.push(measure_tile(simd, probe, strips, count, complete));
            }
        }
    }
}

#[inline(always)]
fn measure_tile<S: Simd>(
    simd: S,
    probe: &Probe,
    strips: &[Strip],
    count: &Tile,
    complete: &[bool],
) -> Tile {
    // Starting above zero makes the distance infinite, not NaN, where no axis is shared.
    let (mut result, mut shared) = (Tile([1e-30; TILE]), *count);
    let sums = lanes_mut::<S>(&mut result);
    for &(axis, value) in &probe.scaled {
        if complete[axis] {
            for (sum, &own) in sums.iter_mut().zip(lanes::<S>(&strips[axis].values)) {
                let difference = simd.sub_f32s(own, simd.splat_f32s(value));
                *sum = simd.mul_add_e_f32s(difference, difference, *sum);
            }
            continue;
        }
        for (i, sum) in sums.iter_mut().enumerate() {
            let difference = difference(simd, value, &strips[axis], i);
            *sum = simd.mul_add_e_f32s(difference, difference, *sum);
        }
    }
    for &(axis, code, cost) in &probe.codes {
        for (i, sum) in sums.iter_mut().enumerate() {
            let difference = difference(simd, code, &strips[axis], i);
            let differs = simd.min_f32s(simd.abs_f32s(difference), simd.splat_f32s(1.));
            *sum = simd.mul_add_e_f32s(differs, simd.splat_f32s(cost), *sum);
        }
    }
    let shared = lanes_mut::<S>(&mut shared);
    for &axis in &probe.gaps {
        for (shared, &present) in shared.iter_mut().zip(lanes::<S>(&strips[axis].present)) {
            *shared = simd.sub_f32s(*shared, present);
        }
    }
    for (sum, &shared) in sums.iter_mut().zip(&*shared) {
        *sum = simd.div_f32s(*sum, shared);
    }
    result
}

#[inline(always)]
fn difference<S: Simd>(simd: S, query: f32, strip: &Strip, i: usize) -> S::f32s {
    let (values, present) = (lanes::<S>(&strip.values), lanes::<S>(&strip.present));
    simd.mul_add_e_f32s(simd.splat_f32s(-query), present[i], values[i])
}

struct Shortlist<'a> {
    screen: &'a Screen,
    probe: &'a Probe,
    distances: &'a [Tile],
    k: usize,
    having: Option<usize>,
    rows: &'a mut Vec<usize>,
}

impl WithSimd for Shortlist<'_> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> bool {
        let Some(limit) = self.probe.limit(self.bound(simd)) else { return false };
        for (tile, distances) in self.distances.iter().enumerate() {
            let mut least = simd.splat_f32s(f32::INFINITY);
            for &distance in lanes::<S>(distances) {
                least = simd.min_f32s(least, distance);
            }
            if simd.reduce_min_f32s(least) > limit {
                continue;
            }
            for (half, distances) in distances.0.as_chunks::<32>().0.iter().enumerate() {
                let mut near = 0_u32;
                for (lane, &distance) in distances.iter().enumerate() {
                    near |= u32::from(distance <= limit) << lane;
                }
                while near != 0 {
                    self.rows.push(tile * TILE + half * 32 + near.trailing_zeros() as usize);
                    near &= near - 1;
                }
            }
        }
        true
    }
}

impl Shortlist<'_> {
    /// A rough distance within which lie at least `k` rows: the `k`-th least of the minima of 3`k`
    /// or more interleaved groups. It takes no branch per row, and lets few more than `k` through.
    #[inline(always)]
    fn bound<S: Simd>(&self, simd: S) -> f32 {
        let sets = (3 * self.k).div_ceil(TILE);
        if sets > 1 {
            let mut minima = Vec::with_capacity(sets * TILE);
            for set in 0..sets {
                minima.extend(self.minima(simd, set, sets).0.map(f32::to_bits));
            }
            return f32::from_bits(*minima.select_nth_unstable(self.k - 1).1);
        }
        let minima = self.minima(simd, 0, 1).0;
        if 3 * self.k > 16 {
            return kth_least(minima, self.k);
        }
        let mut merged = [f32::INFINITY; 16];
        for part in minima.as_chunks::<16>().0 {
            for (least, &own) in merged.iter_mut().zip(part) {
                *least = if own < *least { own } else { *least };
            }
        }
        kth_least(merged, self.k)
    }

    /// Lane by lane, the least distance in every `step`-th tile among the rows that have the axis.
    #[inline(always)]
    fn minima<S: Simd>(&self, simd: S, first: usize, step: usize) -> Tile {
        let Screen { axes, strips, counts, .. } = self.screen;
        let (mut minima, far) = (Tile([f32::INFINITY; TILE]), simd.splat_f32s(f32::INFINITY));
        for tile in (first..self.distances.len()).step_by(step) {
            let has = self.having.map_or(&counts[tile], |at| &strips[tile * axes + at].present);
            let (has, distances) = (lanes::<S>(has), lanes::<S>(&self.distances[tile]));
            for (i, least) in lanes_mut::<S>(&mut minima).iter_mut().enumerate() {
                let has = simd.greater_than_f32s(has[i], simd.splat_f32s(0.));
                *least = simd.min_f32s(*least, simd.select_f32s(has, distances[i], far));
            }
        }
        // Working on a copy lets the loop keep its minima in registers.
        std::hint::black_box(minima)
    }
}

/// By counting, which for so few values beats the branches of a selection.
#[inline(always)]
fn kth_least<const N: usize>(values: [f32; N], k: usize) -> f32 {
    let mut ranks = [0_u32; N];
    for other in values {
        for (rank, value) in ranks.iter_mut().zip(values) {
            *rank += u32::from(other <= value);
        }
    }
    // The bits of positive numbers sort as they do.
    let mut least = f32::INFINITY.to_bits();
    for (rank, value) in ranks.into_iter().zip(values) {
        least = least.min(if rank >= k as u32 { value.to_bits() } else { u32::MAX });
    }
    f32::from_bits(least)
}
