//! Who is at risk at each time of an event.

use std::ops::Range;

use super::{CoxProblem, Ties};

/// The rows, stratum by stratum, from the last time to the first. So each risk set is the one
/// before it and some more rows. A row of no weight, or censored before any event, is in none.
#[derive(Debug)]
pub(crate) struct RiskSets {
    pub(super) rows: Vec<usize>,
    /// The share of each of `rows` in the total weight.
    pub(super) weights: Vec<f64>,
    pub(super) sets: Vec<RiskSet>,
    pub(super) total_weight: f64,
    /// The share of the events in the total weight.
    pub event_share: f64,
    /// The least that minus the mean log likelihood could be.
    pub(super) saturated: f64,
}

/// One time of an event in one stratum. Its ranges are positions in [`RiskSets::rows`].
#[derive(Debug)]
pub(super) struct RiskSet {
    pub stratum: usize,
    pub time: f64,
    /// Whether the stratum has no later event.
    pub is_last: bool,
    /// Those censored from this time until the next event.
    pub censored: Range<usize>,
    pub events: Range<usize>,
    /// The events leave in so many equal parts: one each for Efron, one in all for Breslow.
    parts: usize,
    /// The share of the events that one part is, and its weight.
    part: f64,
    pub part_weight: f64,
}

impl RiskSet {
    /// For each part, the share of the events that is still at risk.
    #[inline(always)]
    pub(super) fn remaining(&self) -> impl Iterator<Item = f64> {
        (1..self.parts + 1).map(|parts| parts as f64 * self.part)
    }

    pub(super) fn event_weight(&self) -> f64 {
        self.part_weight * self.parts as f64
    }
}

impl RiskSets {
    pub(super) fn new(problem: &CoxProblem) -> Self {
        let weight = |row: usize| problem.weights.map_or(1., |weights| weights[row]);
        let total_weight: f64 = (0..problem.time.len()).map(weight).sum();
        let (mut rows, mut weights, mut sets) = (Vec::new(), Vec::new(), Vec::new());
        let mut saturated = 0.;
        for stratum in sorted(problem).chunk_by(|a, b| a.stratum == b.stratum) {
            let (mut start, first_set) = (rows.len(), sets.len());
            for tied in stratum.chunk_by(|a, b| a.earliness == b.earliness) {
                let first = rows.len();
                rows.extend(tied.iter().map(|key| key.row));
                weights.extend(tied.iter().map(|key| weight(key.row) / total_weight));
                if tied[0].earliness & 1 == 0 {
                    continue;
                }
                let event_weight: f64 = weights[first..].iter().sum();
                let parts = if problem.ties == Ties::Efron { tied.len() } else { 1 };
                let set = RiskSet {
                    stratum: tied[0].stratum,
                    time: problem.time[tied[0].row].abs(),
                    is_last: sets.len() == first_set,
                    censored: start..first,
                    events: first..rows.len(),
                    parts,
                    part: (parts as f64).recip(),
                    part_weight: event_weight / parts as f64,
                };
                let logs = set.remaining().map(|share| (share * event_weight).ln());
                saturated += set.part_weight * logs.sum::<f64>();
                sets.push(set);
                start = rows.len();
            }
            rows.truncate(start);
            weights.truncate(start);
        }
        let event_share = sets.iter().map(RiskSet::event_weight).sum();
        Self { rows, weights, sets, total_weight, event_share, saturated }
    }

    /// Whether any risk set holds two different `values`. If none does, they explain nothing.
    pub(crate) fn compares(&self, values: &[f64]) -> bool {
        self.sets.iter().any(|set| {
            let joining = set.censored.start - usize::from(!set.is_last)..set.events.end;
            self.rows[joining].windows(2).any(|pair| values[pair[0]] != values[pair[1]])
        })
    }

    /// The log partial likelihood at a mean `loss`, with the weights as they were given.
    pub(super) fn log_likelihood(&self, loss: f64) -> f64 {
        -self.total_weight * (loss + self.saturated + self.event_share * self.total_weight.ln())
    }
}

struct Key {
    stratum: usize,
    /// Rises as the time falls. Its last bit is the status, so events follow tied censoring.
    earliness: u64,
    row: usize,
}

fn sorted(problem: &CoxProblem) -> Vec<Key> {
    let key = |row: usize| Key {
        stratum: problem.strata.map_or(0, |strata| strata[row]),
        // The bits of numbers from 0 up are in their order, and the shift drops the sign.
        earliness: !problem.time[row].to_bits() << 1 | u64::from(problem.event[row]),
        row,
    };
    let counts = |&row: &usize| problem.weights.is_none_or(|weights| weights[row] > 0.);
    let mut keys: Vec<Key> = (0..problem.time.len()).filter(counts).map(key).collect();
    keys.sort_unstable_by_key(|key| (key.stratum as u128) << 64 | u128::from(key.earliness));
    keys
}
