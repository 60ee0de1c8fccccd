//! The sets of rows whose arms are drawn together, as they were in the study.

use std::ops::Range;

use hte_core::{Cohort, Design, Random, Result, gather};
use ndarray::Array2;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::null::Null;

/// So many units, those with the largest residuals, are pieces by themselves.
const MOST_SINGLE: usize = 1_536;
/// The others are pooled into so many pieces, so that the cost does not grow with the cohort.
const POOLS: usize = 256;
/// In a stratum of more units, independent draws are as good as a permutation.
const MOST_PERMUTED: usize = 200;

/// Rows that are drawn together. Their sum enters a score times (drawn − chance).
///
/// A piece of one patient or cluster has its chance of treatment. Any other piece is drawn with even
/// chances and was observed as drawn, so a redraw flips the sign of what it gave to the score.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub chance: f64,
    pub observed: bool,
    /// The number of units that it holds.
    pub units: f64,
    /// n / (n − 1) among n pieces that are permuted, and otherwise 1.
    pub correction: f64,
}

impl Piece {
    const FLIPPED: Self = Self { chance: 0.5, observed: true, units: 1., correction: 1. };

    /// Drawn − chance.
    pub(super) fn excess(&self, drawn: bool) -> f64 {
        f64::from(drawn) - self.chance
    }
}

pub(super) struct Pieces {
    pub list: Vec<Piece>,
    pub of_row: Vec<usize>,
    /// The runs of pieces that exchange their arms: pairs, blocks, or the clusters of a stratum.
    pub permuted: Vec<Range<usize>>,
}

impl Pieces {
    pub(super) fn new(cohort: &Cohort, null: &Null) -> Result<Self> {
        let ((units, count), treated) = (cohort.units(), cohort.treated()?);
        let (mut influence, mut first, mut alike) =
            (vec![0.; count], vec![None; count], vec![true; count]);
        for (row, &unit) in units.iter().enumerate() {
            let first = *first[unit].get_or_insert(row);
            alike[unit] &= (treated[row], null.chance[row]) == (treated[first], null.chance[first]);
            influence[unit] += null.residuals[row].abs();
        }

        // The units of a permuted stratum stay together, behind its first unit.
        let arms = cohort.unit_arms()?;
        let mut leader: Vec<usize> = (0..count).collect();
        for members in permuted_strata(cohort, &units, &arms)? {
            let mean = gather(&influence, &members).iter().sum::<f64>() / members.len() as f64;
            members.iter().for_each(|&unit| (leader[unit], influence[unit]) = (members[0], mean));
        }
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by(|&a, &b| {
            influence[b].total_cmp(&influence[a]).then(leader[a].cmp(&leader[b]))
        });
        let mut sets = order.chunk_by(|&a, &b| leader[a] == leader[b]).peekable();

        let (mut list, mut permuted, mut of_unit) = (vec![], vec![], vec![0; count]);
        while let Some(set) = sets.next_if(|_| list.len() < MOST_SINGLE) {
            let start = list.len();
            set.iter().zip(start..).for_each(|(&unit, piece)| of_unit[unit] = piece);
            if let [unit] = *set {
                list.push(match first[unit].filter(|_| alike[unit]) {
                    Some(row) => {
                        Piece { chance: null.chance[row], observed: treated[row], ..Piece::FLIPPED }
                    }
                    None => Piece::FLIPPED,
                });
                continue;
            }
            let observed = || set.iter().map(|&unit| arms[unit] == Some(true));
            let size = set.len() as f64;
            let (chance, correction) =
                (observed().map(f64::from).sum::<f64>() / size, size / (size - 1.));
            list.extend(observed().map(|observed| Piece {
                chance,
                observed,
                units: 1.,
                correction,
            }));
            permuted.push(start..list.len());
        }
        let singles = list.len();
        for (rank, set) in sets.enumerate() {
            let pool = singles + rank % POOLS;
            if pool == list.len() {
                list.push(Piece { units: 0., ..Piece::FLIPPED });
            }
            list[pool].units += set.len() as f64;
            set.iter().for_each(|&unit| of_unit[unit] = pool);
        }
        Ok(Self { list, of_row: gather(&of_unit, &units), permuted })
    }

    /// A row per piece of 1 for drawn and 0 for not: first what was observed, then so many `redraws`.
    pub(super) fn draw(&self, redraws: usize, rng: &mut Random) -> Array2<f32> {
        let mut drawn =
            Array2::from_shape_fn((self.list.len(), 1 + redraws), |(piece, draw)| match draw {
                0 => self.list[piece].observed.into(),
                _ => (rng.random::<f32>() < self.list[piece].chance as f32).into(),
            });
        for run in &self.permuted {
            let mut arms: Vec<f32> = run.clone().map(|piece| drawn[[piece, 0]]).collect();
            for draw in 1..=redraws {
                arms.shuffle(rng);
                run.clone().zip(&arms).for_each(|(piece, &arm)| drawn[[piece, draw]] = arm);
            }
        }
        drawn
    }

    /// The sum of each piece's `values`, one per row.
    pub(super) fn sums(&self, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut sums = vec![0.; self.list.len()];
        values.zip(&self.of_row).for_each(|(value, &piece)| sums[piece] += value);
        sums
    }

    /// Subtracts from `sums` their mean in each permuted run. No permutation changes that part of a
    /// score, so it does not belong in the variance.
    pub(super) fn centre(&self, sums: &mut [f64]) {
        for run in &self.permuted {
            let sums = &mut sums[run.clone()];
            let mean = sums.iter().sum::<f64>() / sums.len() as f64;
            let rounding = 1e-9 * mean.abs();
            sums.iter_mut().for_each(|sum| {
                *sum = if (*sum - mean).abs() > rounding { *sum - mean } else { 0. }
            });
        }
    }
}

/// The units of each stratum of a trial in which they are few, so that it matters that a fixed number
/// of them were treated: a pair, a block, or the clusters of a trial or site.
fn permuted_strata(
    cohort: &Cohort,
    units: &[usize],
    arms: &[Option<bool>],
) -> Result<Vec<Vec<usize>>> {
    let few = match cohort.design() {
        Some(Design::Randomised) => cohort.blocks().is_some() || arms.len() < units.len(),
        design => design == Some(Design::ClusterRandomised),
    };
    if !few {
        return Ok(vec![]);
    }
    let strata = match cohort.strata() {
        Some(strata) => strata.partition().into_iter().map(|(_, rows)| rows).collect(),
        None => vec![(0..cohort.len()).collect::<Vec<_>>()],
    };
    let mut rows_of = vec![0; arms.len()];
    units.iter().for_each(|&unit| rows_of[unit] += 1);
    let propensity = cohort.propensity()?;
    let exchangeable = |rows: Vec<usize>| {
        let mut members = gather(units, &rows);
        members.sort_unstable();
        members.dedup();
        let has = |arm| members.iter().any(|&unit| arms[unit] == arm);
        let whole = members.iter().map(|&unit| rows_of[unit]).sum::<usize>() == rows.len();
        let one_chance = rows.iter().all(|&row| propensity[row] == propensity[rows[0]]);
        let two_armed = has(Some(true)) && has(Some(false)) && !has(None);
        (members.len() <= MOST_PERMUTED && whole && one_chance && two_armed).then_some(members)
    };
    Ok(strata.into_iter().filter_map(exchangeable).collect())
}
