//! Exact nearest neighbours, with gaps, categories and ties.
//!
//! The squared distance of two rows is the sum over the axes that both have, times all axes over
//! those shared. Rows that share no axis are never neighbours.

use std::sync::Arc;

use hte_core::{Error, Result, require};
use ndarray::ArrayView2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Squared distances within this share of each other are tied, so that rounding decides nothing.
const TIE: f64 = 1e-10;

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
/// use hte_solve::neighbours::Neighbours;
/// use ndarray::array;
///
/// let rows = Neighbours::euclidean(array![[0.], [1.], [3.], [9.]].view())?;
/// let shares = rows.visit(array![[1.5]].view(), |_, nearby| {
///     nearby.nearest(2).iter().map(|near| (near.row, near.share)).collect::<Vec<_>>()
/// })?;
/// assert_eq!(shares, [[(1, 1.), (0, 0.5), (2, 0.5)]]);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Neighbours {
    len: usize,
    axes: Vec<Axis>,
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
        Ok(Self { len, axes })
    }

    /// From a matrix whose columns are on one scale, as after standardising.
    pub fn euclidean(rows: ArrayView2<f64>) -> Result<Self> {
        let metric = Metric::Scaled { centre: 0., scale: 1. };
        let axes = rows.columns().into_iter().map(|c| Axis { values: c.to_vec().into(), metric });
        Self::new(rows.nrows(), axes.collect())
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
            return Err(Error::data(format!("queries have {given} columns for {own} axes")));
        }
        let one = |row: usize| {
            let query = queries.row(row).to_vec();
            visit(row, &mut Nearby { rows: self, query: &query, found: vec![] })
        };
        Ok((0..queries.nrows()).into_par_iter().map(one).collect())
    }

    fn squared_distance(&self, query: &[f64], row: usize) -> f64 {
        let (mut sum, mut shared) = (0., 0_u32);
        for (axis, value) in self.axes.iter().zip(query) {
            let difference = value - axis.values[row];
            let part = match axis.metric {
                Metric::Scaled { scale, .. } => (difference / scale).powi(2),
                Metric::Mismatch(cost) => cost * f64::from(difference != 0.),
            };
            sum += if difference.is_nan() { 0. } else { part };
            shared += u32::from(!difference.is_nan());
        }
        sum * (self.axes.len() as f64 / f64::from(shared))
    }
}

/// The surroundings of one query. Its distances serve any number of questions.
#[derive(Debug)]
pub struct Nearby<'a> {
    rows: &'a Neighbours,
    query: &'a [f64],
    found: Vec<Neighbour>,
}

impl Nearby<'_> {
    /// The `k` nearest rows and any tied with the last, nearest first. Their shares add up to `k`,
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
        self.found.clear();
        for row in 0..self.rows.len {
            if having.is_none_or(|axis| !self.rows.axes[axis].values[row].is_nan()) {
                let squared_distance = self.rows.squared_distance(self.query, row);
                if !squared_distance.is_nan() {
                    self.found.push(Neighbour { row, squared_distance, share: 1. });
                }
            }
        }
        keep_nearest(&mut self.found, k);
        &self.found
    }
}

/// Keeps the `k` nearest and those tied with the last, who share the places left.
fn keep_nearest(found: &mut Vec<Neighbour>, k: usize) {
    found.sort_by(|a, b| a.squared_distance.total_cmp(&b.squared_distance));
    if k == 0 || found.len() <= k {
        return found.truncate(k);
    }
    let last = found[k - 1].squared_distance;
    found.truncate(found.partition_point(|near| near.squared_distance <= last * (1. + TIE)));
    let clear = found.partition_point(|near| near.squared_distance < last * (1. - TIE));
    let share = (k - clear) as f64 / (found.len() - clear) as f64;
    found[clear..].iter_mut().for_each(|near| near.share = share);
}
