//! The second derivative of the partial likelihood, and each row's part in the first.
//!
//! By the rows' predictors, the second derivative is a dense matrix W. Its product with a column
//! takes two sweeps over time, so the exact Hessian Xᵀ W X costs little more than a Gram matrix.

use std::array::from_fn;

use super::{PartialLikelihood, RiskSets};
use crate::kernel::{BLOCK, Blocks, Real};

/// Columns that are swept together.
const LANES: usize = 8;
type Lanes = [f64; LANES];

/// For one risk set, Σ risk × value over the survivors and over the events.
type Sums = [Lanes; 2];

impl PartialLikelihood {
    /// W X, at the latest evaluation. It is damped so that rounding leaves Xᵀ W X positive.
    pub(crate) fn curve<T: Real>(&self, x: &Blocks<T>) -> Blocks<T> {
        let products = self.hazard_products();
        self.map(x, |values, sums| self.multiply(values, sums, &products, 16. * T::EPSILON))
    }

    /// Each row's part in the gradient: minus its weighted score residual.
    pub(crate) fn scores<T: Real>(&self, x: &Blocks<T>) -> Blocks<T> {
        let RiskSets { weights, sets, .. } = &*self.risk_sets;
        let products = self.hazard_products();
        self.map(x, |values, sums| {
            let own = values.to_vec();
            self.multiply(values, sums, &products, 0.);
            for ((set, fit), sums) in sets.iter().zip(&self.fits).zip(sums) {
                let mean = mix([fit.survivor_hazard, fit.event_hazard], sums)
                    .map(|sum| sum / set.event_weight());
                for at in set.events.clone() {
                    values[at] = from_fn(|k| values[at][k] - weights[at] * (own[at][k] - mean[k]));
                }
            }
        })
    }

    /// For each set, Σ hazard / total risk over its parts, times their share to the powers 0 to 2.
    fn hazard_products(&self) -> Vec<[f64; 3]> {
        let each = self.risk_sets.sets.iter().zip(&self.fits).map(|(set, fit)| {
            set.remaining().fold([0.; 3], |sums, share| {
                let total = fit.survivors + share * fit.events;
                let product = set.part_weight / total / total;
                [sums[0] + product, sums[1] + product * share, sums[2] + product * share * share]
            })
        });
        each.collect()
    }

    /// Replaces `values` by W × `values`.
    fn multiply(&self, values: &mut [Lanes], sums: &[Sums], products: &[[f64; 3]], damping: f64) {
        // The sum of hazard × the mean value at risk, over the times so far.
        let mut faced = [0.; LANES];
        let sets = self.risk_sets.sets.iter().zip(&self.fits).zip(sums.iter().zip(products));
        for ((set, fit), (sums, &[none, once, twice])) in sets.rev() {
            let by_events = add(faced, 1., mix([once, twice], sums));
            faced = add(faced, 1., mix([none, once], sums));
            for (rows, faced) in [(&set.events, by_events), (&set.censored, faced)] {
                for at in rows.clone() {
                    let factors = [self.expected[at] * (1. + damping), -self.risks[at]];
                    values[at] = mix(factors, &[values[at], faced]);
                }
            }
            faced = faced.map(|sum| sum * fit.carry);
        }
    }

    /// Applies `change` to the columns of `x`, a few at a time, with their rows in time's order.
    fn map<T: Real>(&self, x: &Blocks<T>, change: impl Fn(&mut [Lanes], &[Sums])) -> Blocks<T> {
        let rows = &self.risk_sets.rows;
        // The rows that are in no risk set share one more place, which is read as 0.
        let mut places = vec![rows.len(); x.count * BLOCK];
        rows.iter().enumerate().for_each(|(place, &row)| places[row] = place);
        let mut changed = Blocks::zeros(x.count * BLOCK, x.width);
        let (mut values, mut sums) = (vec![[0.; LANES]; rows.len() + 1], Vec::new());
        for first in (0..x.width).step_by(LANES) {
            for (block, places) in places.as_chunks::<BLOCK>().0.iter().enumerate() {
                let strips: [_; LANES] = from_fn(|k| &x.block(block)[(first + k).min(x.width - 1)]);
                for (i, &place) in places.iter().enumerate() {
                    values[place] = from_fn(|k| strips[k][i].into());
                }
            }
            values[rows.len()] = [0.; LANES];
            self.sum(&values, &mut sums);
            change(&mut values, &sums);
            for (block, places) in
                changed.strips_mut().chunks_mut(x.width).zip(places.chunks(BLOCK))
            {
                for (k, strip) in block[first..].iter_mut().take(LANES).enumerate() {
                    strip.iter_mut().zip(places).for_each(|(to, &at)| *to = T::of(values[at][k]));
                }
            }
        }
        changed
    }

    fn sum(&self, values: &[Lanes], sums: &mut Vec<Sums>) {
        let add_row = |sum, at: usize| add(sum, self.risks[at], values[at]);
        let mut at_risk = [0.; LANES];
        sums.clear();
        for (set, fit) in self.risk_sets.sets.iter().zip(&self.fits) {
            let survivors = set.censored.clone().fold(at_risk.map(|sum| sum * fit.carry), add_row);
            let events = set.events.clone().fold([0.; LANES], add_row);
            at_risk = add(survivors, 1., events);
            sums.push([survivors, events]);
        }
    }
}

#[inline(always)]
fn add(sum: Lanes, factor: f64, values: Lanes) -> Lanes {
    from_fn(|k| sum[k] + factor * values[k])
}

#[inline(always)]
fn mix(factors: [f64; 2], values: &[Lanes; 2]) -> Lanes {
    from_fn(|k| factors[0] * values[0][k] + factors[1] * values[1][k])
}
