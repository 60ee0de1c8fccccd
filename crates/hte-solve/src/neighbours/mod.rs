//! Exact nearest neighbours, with gaps, categories and ties.
//!
//! The squared distance of two rows is the sum over the axes that both have, times all axes over
//! those shared. Rows that share no axis are never neighbours.
//!
//! A SIMD pass in `f32` rules out the rows that are certainly too far, and the few others are
//! measured in `f64`. So the result is that of exact distances.

mod ruler;
mod screen;
#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

use hte_core::{Error, Result, require};
use ndarray::{ArrayView1, ArrayView2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use ruler::{Lanes, Ruler};
use screen::{Probe, Screen, Tile};

/// The number of queries that share one pass over the rows.
const BATCH: usize = 16;
/// Squared distances within this share of each other are tied, so that rounding decides nothing.
const TIE: f64 = 1e-10;
/// So are squared distances within this amount, since a distance of 0 has no share to allow.
const NEAR_ZERO: f64 = 1e-20;

/// What a difference on one axis adds to the squared distance.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// The square of the difference over `scale`.
    Scaled {
        /// A typical value, such as the mean. It changes no result, but the search is faster for it.
        centre: f64,
        /// The unit, such as the standard deviation.
        scale: f64,
    },
    /// This much if the values, which are whole-number codes of categories, differ.
    Mismatch(f64),
}

/// One variable of the rows to search.
#[derive(Debug, Clone)]
pub struct Axis {
    /// Its value in each row, NaN for a gap.
    pub values: Arc<Vec<f64>>,
    /// How its differences count.
    pub metric: Metric,
}

/// One of the nearest rows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Neighbour {
    /// Its position among the rows searched.
    pub row: usize,
    /// Its squared distance.
    pub squared_distance: f64,
    /// 1, or less for rows that tie for the last places and share them equally.
    pub share: f64,
}

/// Rows, ready to be searched.
///
/// ```
/// use hte_solve::neighbours::{Axis, Metric, Neighbours};
/// use ndarray::array;
///
/// let metric = Metric::Scaled { centre: 0., scale: 1. };
/// let rows = Neighbours::new(4, vec![Axis { values: vec![0., 1., 3., 9.].into(), metric }])?;
/// let shares = rows.visit(array![[1.5]].view(), |_, nearby| {
///     nearby.nearest(2).iter().map(|near| (near.row, near.share)).collect::<Vec<_>>()
/// })?;
/// assert_eq!(shares, [[(0, 0.5), (1, 1.), (2, 0.5)]]);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Neighbours {
    len: usize,
    axes: Vec<Axis>,
    /// Built for the first query, since an imputer may never meet a gap.
    layouts: OnceLock<(Screen, Ruler)>,
}

impl Neighbours {
    /// From the axes of `len` rows.
    pub fn new(len: usize, axes: Vec<Axis>) -> Result<Self> {
        for Axis { values, metric } in &axes {
            let (centre, unit) = match *metric {
                Metric::Scaled { centre, scale } => (centre, scale),
                Metric::Mismatch(cost) => (0., cost),
            };
            require(values.len() == len, "an axis", &format!("{len} rows long"), values.len())?;
            require(centre.is_finite(), "the centre of an axis", "finite", centre)?;
            require(unit > 0. && unit.is_finite(), "the unit of an axis", "positive", unit)?;
        }
        Ok(Self { len, axes, layouts: OnceLock::new() })
    }

    /// Calls `visit`, in parallel, with the position and the surroundings of each row of `queries`.
    ///
    /// A query's neighbours depend neither on the other queries nor on the processor.
    pub fn visit<T: Send>(
        &self,
        queries: ArrayView2<f64>,
        visit: impl Fn(usize, &mut Nearby) -> T + Sync,
    ) -> Result<Vec<T>> {
        if queries.ncols() != self.axes.len() {
            let (own, given) = (self.axes.len(), queries.ncols());
            return Err(Error::Mismatch(format!("queries have {given} columns for {own} axes")));
        }
        let (screen, ruler) = self
            .layouts
            .get_or_init(|| (Screen::new(self.len, &self.axes), Ruler::new(self.len, &self.axes)));
        let batch = |work: &mut Work, first: usize| {
            let batch = first..queries.nrows().min(first + BATCH);
            let Work { probes, rough, exact } = work;
            for (probe, row) in probes.iter_mut().zip(batch.clone()) {
                probe.aim(&self.axes, queries.row(row));
            }
            screen.measure(&probes[..batch.len()], rough);
            let one = |(i, row): (usize, usize)| {
                exact.aim(self.len, queries.row(row));
                let rough = (&probes[i], &rough[i][..]);
                visit(row, &mut Nearby { rows: self, screen, ruler, rough, exact })
            };
            batch.enumerate().map(one).collect::<Vec<T>>()
        };
        let firsts = (0..queries.nrows()).into_par_iter().step_by(BATCH).with_min_len(4);
        Ok(firsts.map_init(Work::default, batch).flatten_iter().collect())
    }
}

/// The buffers of one thread.
#[derive(Default)]
struct Work {
    probes: [Probe; BATCH],
    rough: [Vec<Tile>; BATCH],
    exact: Exact,
}

/// What is known exactly of the current query.
#[derive(Debug, Default)]
struct Exact {
    query: Vec<Lanes>,
    /// Each row's squared distance, or [`Self::UNKNOWN`].
    distances: Vec<f64>,
    measured: Vec<usize>,
    shortlist: Vec<usize>,
    found: Vec<Neighbour>,
}

impl Exact {
    const UNKNOWN: f64 = -1.;

    fn aim(&mut self, len: usize, query: ArrayView1<f64>) {
        self.query.clear();
        ruler::extend(&mut self.query, query.iter().copied());
        self.distances.resize(len, Self::UNKNOWN);
        self.measured.drain(..).for_each(|row| self.distances[row] = Self::UNKNOWN);
    }
}

/// The surroundings of one query. Its distances serve any number of questions.
#[derive(Debug)]
pub struct Nearby<'a> {
    rows: &'a Neighbours,
    screen: &'a Screen,
    ruler: &'a Ruler,
    rough: (&'a Probe, &'a [Tile]),
    exact: &'a mut Exact,
}

impl Nearby<'_> {
    /// The `k` nearest rows and any tied with the last, in order of row. Their shares add up to `k`,
    /// unless fewer rows share an axis with the query.
    pub fn nearest(&mut self, k: usize) -> &[Neighbour] {
        self.search(k, None)
    }

    /// The [nearest](Self::nearest) of the rows that have a value on `axis`.
    ///
    /// # Panics
    /// Like a slice, if `axis` is out of range.
    pub fn nearest_having(&mut self, k: usize, axis: usize) -> &[Neighbour] {
        self.search(k, Some(axis))
    }

    fn search(&mut self, k: usize, having: Option<usize>) -> &[Neighbour] {
        let Exact { query, distances, measured, shortlist, found } = &mut *self.exact;
        shortlist.clear();
        found.clear();
        let few = (1..self.rows.len).contains(&k);
        if !(few && self.screen.shortlist(self.rough, k, having, shortlist)) {
            shortlist.extend(0..self.rows.len);
        }
        let needed = having.map(|axis| &self.rows.axes[axis].values);
        crate::simd::chosen().dispatch(
            #[inline(always)]
            || {
                for &row in
                    shortlist.iter().filter(|&&row| needed.is_none_or(|own| !own[row].is_nan()))
                {
                    if distances[row] == Exact::UNKNOWN {
                        distances[row] = self.ruler.measure(query, row);
                        measured.push(row);
                    }
                    if !distances[row].is_nan() {
                        found.push(Neighbour { row, squared_distance: distances[row], share: 1. });
                    }
                }
            },
        );
        keep_nearest(found, k);
        found
    }
}

/// Keeps the `k` nearest and those tied with the last, who share the places left.
fn keep_nearest(found: &mut Vec<Neighbour>, k: usize) {
    if k == 0 || found.len() <= k {
        return found.truncate(k);
    }
    // The bits of positive numbers sort as they do.
    let mut bits: Vec<u64> = found.iter().map(|near| near.squared_distance.to_bits()).collect();
    let last = f64::from_bits(*bits.select_nth_unstable(k - 1).1);
    found.retain(|near| near.squared_distance <= last * (1. + TIE) + NEAR_ZERO);
    let is_tied = |near: &Neighbour| near.squared_distance >= last * (1. - TIE) - NEAR_ZERO;
    let tied = found.iter().filter(|near| is_tied(near)).count();
    let share = (k + tied - found.len()) as f64 / tied as f64;
    found.iter_mut().filter(|near| is_tied(near)).for_each(|near| near.share = share);
}
