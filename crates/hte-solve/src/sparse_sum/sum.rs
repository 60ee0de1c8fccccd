//! A fitted sum, and its values.

use std::collections::BTreeSet;
use std::ops::Range;

use pulp::{Simd, WithSimd};
use serde::{Deserialize, Serialize};

use super::factor::{BLOCK, Factor};
use crate::Family;
use crate::simd::dispatch;

/// A constant plus weighted products of simple functions of single columns.
///
/// The methods that take `columns` panic if one that is [used](Self::used) is absent or short. The
/// others may be empty.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SparseSum {
    pub(super) constant: f64,
    pub(super) terms: Vec<(f64, Vec<Factor>)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) draws: Vec<Draw>,
}

/// One sum from the posterior.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Draw {
    pub constant: f64,
    /// Positions in [`SparseSum::terms`].
    pub terms: Vec<usize>,
    pub weights: Vec<f64>,
}

impl SparseSum {
    /// The positions of the columns that it reads, in rising order.
    pub fn used(&self) -> Vec<usize> {
        let factors = self.terms.iter().flat_map(|(_, factors)| factors);
        Vec::from_iter(factors.map(|factor| factor.column).collect::<BTreeSet<_>>())
    }

    /// Whether it can be evaluated on so many columns. A sum from a damaged file may not be.
    pub fn is_sound(&self, columns: usize) -> bool {
        let mut drawn = self.draws.iter().flat_map(|draw| &draw.terms);
        self.used().iter().all(|&at| at < columns) && drawn.all(|&at| at < self.terms.len())
    }

    /// The posterior mean alone, which is smaller and has no [spread](Self::spread).
    pub fn without_draws(self) -> Self {
        Self { draws: vec![], ..self }
    }

    /// The sum where `column` has this `value`.
    pub fn given(&self, column: usize, value: f64) -> Self {
        self.without_column(column, |factor| factor.map_or(1., |factor| factor.at(value)))
    }

    /// The sum where `column` is 1 less the sum where it is 0, `times` a number.
    pub fn contrast(&self, column: usize, times: f64) -> Self {
        self.without_column(column, |factor| {
            factor.map_or(0., |own| times * (own.at(1.) - own.at(0.)))
        })
    }

    /// Replaces each term's factor of `column`, or its lack of one, by a number.
    fn without_column(&self, column: usize, number: impl Fn(Option<&Factor>) -> f64) -> Self {
        let (mut terms, mut kept) = (vec![], vec![]);
        for (weight, factors) in &self.terms {
            let by = number(factors.iter().find(|factor| factor.column == column));
            kept.push((by != 0.).then_some((terms.len(), by)));
            if by != 0. {
                let others = factors.iter().filter(|factor| factor.column != column);
                terms.push((by * weight, others.copied().collect()));
            }
        }
        let narrow = |draw: &Draw| {
            let pairs = draw.terms.iter().zip(&draw.weights);
            let (terms, weights) = pairs
                .filter_map(|(&at, weight)| kept[at].map(|(at, by)| (at, by * weight)))
                .unzip();
            Draw { constant: number(None) * draw.constant, terms, weights }
        };
        let draws = self.draws.iter().map(narrow).collect();
        Self { constant: number(None) * self.constant, terms, draws }
    }

    /// The posterior mean in each of `rows` rows.
    pub fn evaluate(&self, columns: &[&[f64]], rows: usize) -> Vec<f64> {
        let uses: Vec<_> = self.terms.iter().map(|&(weight, _)| vec![(0, weight)]).collect();
        let sums = |rows| self.sums(&[self.constant], &uses, columns, rows).concat();
        blocks(rows).flat_map(sums).collect()
    }

    /// The posterior standard deviation in each row, or `None` without draws.
    pub fn spread(&self, columns: &[&[f64]], rows: usize) -> Option<Vec<f64>> {
        let draws = self.drawn(columns)?;
        Some(blocks(rows).flat_map(|rows| deviations(&draws(rows))).collect())
    }

    /// The posterior standard deviation of the difference that `column`, from 0 to 1, makes to the
    /// risk, if the sum is one of log odds.
    pub fn spread_of_risk_difference(
        &self,
        column: usize,
        columns: &[&[f64]],
        rows: usize,
    ) -> Option<Vec<f64>> {
        let (before, contrast) = (self.given(column, 0.), self.contrast(column, 1.));
        let (before, contrast) = (before.drawn(columns)?, contrast.drawn(columns)?);
        let difference = |(before, mut after): (Vec<f64>, Vec<f64>)| {
            after.iter_mut().zip(&before).for_each(|(contrast, before)| *contrast += before);
            let [before, after] = [before, after].map(|odds| Family::Logistic.means(odds));
            after.iter().zip(before).map(|(after, before)| after - before).collect()
        };
        let spread = |rows: Range<usize>| {
            let pairs = before(rows.clone()).into_iter().zip(contrast(rows));
            deviations(&pairs.map(difference).collect::<Vec<_>>())
        };
        Some(blocks(rows).flat_map(spread).collect())
    }

    /// The function that gives every draw's values in a block of rows.
    fn drawn(&self, columns: &[&[f64]]) -> Option<impl Fn(Range<usize>) -> Vec<Vec<f64>>> {
        let mut uses = vec![vec![]; self.terms.len()];
        for (index, draw) in self.draws.iter().enumerate() {
            for (&at, &weight) in draw.terms.iter().zip(&draw.weights) {
                uses[at].push((index, weight));
            }
        }
        let constants: Vec<f64> = self.draws.iter().map(|draw| draw.constant).collect();
        (constants.len() > 1).then_some(move |rows| self.sums(&constants, &uses, columns, rows))
    }

    /// One sum for each of `constants`. `uses` says which sums each term enters, and with what weight.
    fn sums(
        &self,
        constants: &[f64],
        uses: &[Vec<(usize, f64)>],
        columns: &[&[f64]],
        rows: Range<usize>,
    ) -> Vec<Vec<f64>> {
        let mut sums: Vec<_> = constants.iter().map(|&level| vec![level; rows.len()]).collect();
        dispatch(AddTerms { terms: &self.terms, uses, columns, rows, sums: &mut sums });
        sums
    }
}

fn blocks(rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(BLOCK).map(move |start| start..rows.min(start + BLOCK))
}

/// Each row's standard deviation over the `draws`.
fn deviations(draws: &[Vec<f64>]) -> Vec<f64> {
    let (count, first) = (draws.len() as f64, &draws[0]);
    let (mut sums, mut squares) = (vec![0.; first.len()], vec![0.; first.len()]);
    for draw in draws {
        for row in 0..first.len() {
            let shifted = draw[row] - first[row];
            sums[row] += shifted;
            squares[row] += shifted * shifted;
        }
    }
    let deviation =
        |(sum, square): (f64, f64)| ((square - sum * sum / count) / (count - 1.)).max(0.).sqrt();
    sums.into_iter().zip(squares).map(deviation).collect()
}

struct AddTerms<'a> {
    terms: &'a [(f64, Vec<Factor>)],
    uses: &'a [Vec<(usize, f64)>],
    columns: &'a [&'a [f64]],
    rows: Range<usize>,
    sums: &'a mut [Vec<f64>],
}

impl WithSimd for AddTerms<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let mut buffer = [0.; BLOCK];
        let product = &mut buffer[..self.rows.len()];
        for ((_, factors), uses) in self.terms.iter().zip(self.uses) {
            product.fill(1.);
            for factor in factors {
                factor.multiply(&self.columns[factor.column][self.rows.clone()], product);
            }
            for &(at, weight) in uses {
                for (sum, product) in self.sums[at].iter_mut().zip(&*product) {
                    *sum += weight * product;
                }
            }
        }
    }
}
