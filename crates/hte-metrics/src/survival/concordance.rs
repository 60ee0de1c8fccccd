//! Uno's c: the concordance of a score with censored times.

use hte_core::{Error, Estimate, Result, Z_95, require};
use hte_solve::{expit, logit};

use super::times::{Ending, EventTimes, check_length};

/// The weight of some pairs, and of those among them that the score puts in the right order.
#[derive(Debug, Clone, Copy, Default)]
struct Pairs {
    all: f64,
    concordant: f64,
}

impl EventTimes {
    /// Uno's c: of two patients, one of whom has the event first and by the `horizon`, the chance
    /// that this one has the higher score. Equal scores count half.
    ///
    /// Pairs are weighted by the inverse of their Kaplan–Meier chance of being uncensored, which
    /// the standard error takes as known. A patient with a competing event never has the event, as
    /// in the c of Wolbers. The interval is symmetric in the log odds.
    pub fn uno_c(&self, scores: &[f64], horizon: f64) -> Result<Estimate> {
        check_length("scores", scores.len(), self.time.len())?;
        require(horizon >= 0., "horizon", "at least 0", horizon)?;
        if let Some(row) = scores.iter().position(|score| score.is_nan()) {
            return Err(Error::Mismatch(format!("row {}: the score is missing", row + 1)));
        }
        let pairs = self.pairs(scores, horizon);
        let all: f64 = pairs.iter().map(|pairs| pairs.all).sum();
        if all == 0. {
            return Ok(Estimate::undefined("nobody outlasts an event before the horizon"));
        }
        let c = (pairs.iter().map(|pairs| pairs.concordant).sum::<f64>() / all).clamp(0., 1.);
        if c.min(1. - c) < 1e-12 {
            return Ok(Estimate::point(c.round()).without_interval("all pairs are ordered alike"));
        }
        // Each pair was counted once for each of its two patients.
        let influence = |pairs: &Pairs| 2. * (pairs.concordant - c * pairs.all) / all;
        let se = pairs.iter().map(|pairs| influence(pairs).powi(2)).sum::<f64>().sqrt();
        let reach = Z_95 * se / (c * (1. - c));
        Ok(Estimate::between(c, expit(logit(c) - reach), expit(logit(c) + reach)).with_se(se))
    }

    /// The comparable pairs to which each patient belongs.
    fn pairs(&self, scores: &[f64], horizon: f64) -> Vec<Pairs> {
        let order = self.order();
        let uncensored = self.uncensored(&order);
        let forwards: Vec<&[usize]> = order
            .chunk_by(|&a, &b| self.time[a] == self.time[b] && self.ending[a] == self.ending[b])
            .collect();
        let backwards: Vec<&[usize]> = forwards.iter().rev().copied().collect();
        let rising = ranks(scores);
        let falling: Vec<usize> = rising.iter().map(|rank| scores.len() - 1 - rank).collect();
        let weighted = |ending: Ending, power: i32| -> Vec<f64> {
            let counts = |row: usize| self.ending[row] == ending && self.time[row] <= horizon;
            let weight = |row: usize| self.weights[row] / uncensored[row].powi(power);
            (0..scores.len()).map(|row| if counts(row) { weight(row) } else { 0. }).collect()
        };

        let mut pairs = vec![Pairs::default(); scores.len()];
        let cases = weighted(Ending::Event, 2);
        add_pairs(&backwards, &rising, &cases, &self.weights, &mut pairs);
        add_pairs(&forwards, &falling, &self.weights, &cases, &mut pairs);
        if self.ending.contains(&Ending::Competing) {
            let (cases, ruled_out) = (weighted(Ending::Event, 1), weighted(Ending::Competing, 1));
            add_pairs(&forwards, &rising, &cases, &ruled_out, &mut pairs);
            add_pairs(&backwards, &falling, &ruled_out, &cases, &mut pairs);
        }
        pairs
    }

    /// Each patient's chance of not being censored before their own time.
    fn uncensored(&self, order: &[usize]) -> Vec<f64> {
        let (mut chances, mut chance) = (vec![1.; self.time.len()], 1.);
        let tied = order.chunk_by(|&a, &b| self.time[a] == self.time[b]);
        for (rows, set) in tied.zip(self.risk_sets(order)) {
            rows.iter().for_each(|&row| chances[row] = chance);
            chance *= set.staying / (set.staying + set.leaving[Ending::Censored as usize]);
        }
        chances
    }
}

/// How many scores are below each.
fn ranks(scores: &[f64]) -> Vec<usize> {
    let mut sorted = scores.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    scores.iter().map(|score| sorted.partition_point(|other| other < score)).collect()
}

/// Pairs each row with all rows of earlier `groups`, at its `own` weight times the `partner`'s.
/// A pair is concordant if the partner has the lower rank.
fn add_pairs(
    groups: &[&[usize]],
    ranks: &[usize],
    own: &[f64],
    partner: &[f64],
    pairs: &mut [Pairs],
) {
    let (mut passed, mut total) = (Fenwick(vec![0.; ranks.len() + 1]), 0.);
    for &rows in groups {
        for &row in rows.iter().filter(|&&row| own[row] > 0.) {
            let lower = f64::midpoint(passed.below(ranks[row]), passed.below(ranks[row] + 1));
            pairs[row].all += own[row] * total;
            pairs[row].concordant += own[row] * lower;
        }
        for &row in rows.iter().filter(|&&row| partner[row] > 0.) {
            passed.add(ranks[row], partner[row]);
            total += partner[row];
        }
    }
}

/// Weights by rank, which are added to and summed in logarithmic time.
struct Fenwick(Vec<f64>);

impl Fenwick {
    fn add(&mut self, rank: usize, weight: f64) {
        let mut node = rank + 1;
        while node < self.0.len() {
            self.0[node] += weight;
            node += node & node.wrapping_neg();
        }
    }

    fn below(&self, rank: usize) -> f64 {
        let (mut node, mut sum) = (rank, 0.);
        while node > 0 {
            sum += self.0[node];
            node &= node - 1;
        }
        sum
    }
}
