//! The patients who lend their values.

use std::sync::Arc;

use hte_core::{Cohort, Context, Result, gather};
use hte_solve::neighbours::{Axis, Metric, Neighbour, Neighbours};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::variable::Variable;
use crate::steps::summary::{Moments, commonest, shares};

/// The donors as data.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pool {
    neighbours: usize,
    weights: Vec<f64>,
    columns: Vec<PoolColumn>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PoolColumn {
    /// JSON holds a gap as `null`.
    #[serde(deserialize_with = "with_gaps")]
    values: Arc<Vec<f64>>,
    /// `None` for a constant column.
    metric: Option<Metric>,
    average: Average,
}

fn with_gaps<'a, D: serde::Deserializer<'a>>(from: D) -> Result<Arc<Vec<f64>>, D::Error> {
    let values = Vec::<Option<f64>>::deserialize(from)?;
    Ok(Arc::new(values.iter().map(|value| value.unwrap_or(f64::NAN)).collect()))
}

/// How donors' values are combined, with what is known of all donors.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Average {
    Mean(f64),
    /// The share of each level. A column of 0 and 1 has two levels.
    Vote(Vec<f64>),
}

impl Pool {
    /// The rows of `cohort`, then `outside` more, as yet without columns.
    pub(super) fn new(neighbours: usize, cohort: &Cohort, outside: usize) -> Self {
        let mut weights = cohort.weights().unwrap_or_default().to_vec();
        weights.resize(cohort.len() + outside, 1.);
        Self { neighbours, weights, columns: vec![] }
    }

    /// Adds a column and says so, unless it has no value.
    pub(super) fn add(&mut self, variable: &Variable, values: Arc<Vec<f64>>) -> bool {
        let weights = Some(&self.weights[..]);
        let Some(Moments { mean, sd }) = Moments::of(&values, weights) else { return false };
        let scaled = Metric::Scaled { centre: mean, scale: sd };
        let (metric, average) = match variable.levels.as_ref().map(Vec::len) {
            Some(levels @ 3..) => {
                let code = |value: &f64| if value.is_nan() { u32::MAX } else { *value as u32 };
                let shares = shares(&values.iter().map(code).collect::<Vec<_>>(), levels, weights);
                let differing: f64 = shares.iter().map(|share| share * (1. - share)).sum();
                (Metric::Mismatch(2. / differing.max(f64::EPSILON)), Average::Vote(shares))
            }
            _ if values.iter().all(|&value| value == 0. || value == 1. || value.is_nan()) => {
                (scaled, Average::Vote(vec![1. - mean, mean]))
            }
            _ => (scaled, Average::Mean(mean)),
        };
        self.columns.push(PoolColumn { values, metric: (sd > 0.).then_some(metric), average });
        true
    }

    /// A seeded sample of `limit` donors, if there are more.
    pub(super) fn at_most(mut self, limit: usize, cx: &Context) -> Self {
        if self.weights.len() > limit {
            cx.note(format!("gaps were filled from a random sample of {limit} donors"));
            let rows = cx.sample(self.weights.len(), limit);
            self.weights = gather(&self.weights, &rows);
            self.columns.iter_mut().for_each(|own| own.values = gather(&own.values, &rows).into());
        }
        self
    }

    /// Whether a pool from a file can fill the `variables`.
    pub(super) fn suits(&self, variables: &[Variable]) -> bool {
        let suits = |(column, variable): (&PoolColumn, &Variable)| {
            let codes_below = |levels: usize| {
                let is_code = |v: &f64| v.fract() == 0. && (0. ..levels as f64).contains(v);
                column.values.iter().all(|value| value.is_nan() || is_code(value))
            };
            column.values.len() == self.weights.len()
                && match &column.average {
                    Average::Mean(_) => variable.levels.is_none(),
                    Average::Vote(shares) => !shares.is_empty() && codes_below(shares.len()),
                }
        };
        self.neighbours > 0
            && self.weights.iter().all(|weight| (f64::MIN_POSITIVE..1e100).contains(weight))
            && self.columns.len() == variables.len()
            && self.columns.iter().zip(variables).all(suits)
    }
}

impl PoolColumn {
    fn average(&self, donors: &[Neighbour], weights: &[f64]) -> f64 {
        let total: f64 = donors.iter().map(|donor| donor.share * weights[donor.row]).sum();
        let lent = donors.iter().map(|d| (self.values[d.row], d.share * weights[d.row] / total));
        match &self.average {
            Average::Mean(mean) if donors.is_empty() => *mean,
            Average::Mean(_) => lent.map(|(value, weight)| weight * value).sum(),
            Average::Vote(shares) => {
                // Among over two levels ties are common, and go to the level commoner overall.
                let prior = if shares.len() > 2 || donors.is_empty() { 1e-6 } else { 0. };
                let mut votes: Vec<f64> = shares.iter().map(|share| prior * share).collect();
                lent.for_each(|(code, weight)| votes[code as usize] += weight);
                commonest(&votes).unwrap_or(0) as f64
            }
        }
    }
}

/// The donors, ready to be searched.
#[derive(Debug, Clone)]
pub(super) struct Donors {
    pool: Pool,
    /// The positions of the columns that enter the distance.
    axes: Vec<usize>,
    search: Neighbours,
}

impl Donors {
    pub(super) fn new(pool: Pool) -> Result<Self> {
        let axis = |(at, column): (usize, &PoolColumn)| {
            Some((at, Axis { values: column.values.clone(), metric: column.metric? }))
        };
        let (axes, search) = pool.columns.iter().enumerate().filter_map(axis).unzip();
        Ok(Self { search: Neighbours::new(pool.weights.len(), search)?, pool, axes })
    }

    pub(super) fn pool(&self) -> &Pool {
        &self.pool
    }

    /// For each of the `columns`, the rows and fills of its gaps; nothing unless it is `wanted`.
    pub(super) fn fill(
        &self,
        columns: &[Arc<Vec<f64>>],
        wanted: &[usize],
    ) -> Result<Vec<Vec<(usize, f64)>>> {
        let gaps = |row: usize| wanted.iter().copied().filter(move |&at| columns[at][row].is_nan());
        let len = columns.first().map_or(0, |column| column.len());
        let rows: Vec<usize> = (0..len).filter(|&row| gaps(row).next().is_some()).collect();
        let mut fills = vec![vec![]; columns.len()];
        // The rows are searched in parts, so that their copy stays small.
        for rows in rows.chunks(1 << 14) {
            let shape = (rows.len(), self.axes.len());
            let queries = Array2::from_shape_fn(shape, |(i, j)| columns[self.axes[j]][rows[i]]);
            let found = self.search.visit(queries.view(), |query, nearby| {
                let fill = |at: usize| {
                    let donors = match self.axes.binary_search(&at) {
                        Ok(axis) => nearby.nearest_having(self.pool.neighbours, axis),
                        Err(_) => &[],
                    };
                    (at, self.pool.columns[at].average(donors, &self.pool.weights))
                };
                gaps(rows[query]).map(fill).collect::<Vec<_>>()
            })?;
            for (&row, found) in rows.iter().zip(found) {
                found.into_iter().for_each(|(at, fill)| fills[at].push((row, fill)));
            }
        }
        Ok(fills)
    }
}
