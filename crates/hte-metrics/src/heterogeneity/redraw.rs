//! Scores as they would be had the arms been drawn again.

use hte_core::{Cohort, Context, Result};
use ndarray::{Array2, Axis};
use rand::RngExt;

use super::null::{Centred, Null};

const REDRAWS: usize = 1_999;
/// The patients with the largest residuals, whose arms are drawn one by one.
const MOST_SINGLE: usize = 1_536;
/// The others are pooled into this many blocks, so the cost does not grow with the cohort.
const BLOCKS: usize = 256;
/// A term is tested only if its score's variance is spread over at least so many patients.
const FEWEST_CARRYING: f64 = 5.;

/// A term's studentised score, first as observed and then in each redraw.
pub(super) struct Statistic {
    pub z: Vec<f32>,
    /// The standard error of the term's slope.
    pub se: f64,
}

/// Rows are summed into pieces, and a piece adds its sum × (drawn − chance) to a score.
///
/// A piece of one patient has that patient's chance of treatment. Any other piece already holds
/// each row's (treated − chance), and is drawn with even chances, which flips its sign.
pub(super) struct Redraws {
    piece_of: Vec<usize>,
    /// What a row's term is multiplied by.
    factors: Vec<f64>,
    chances: Vec<f64>,
    /// How many patients each piece holds.
    sizes: Vec<f64>,
    /// A row per piece of 1 for drawn and 0 for not; the first column is what was observed.
    drawn: Array2<f32>,
}

impl Redraws {
    pub(super) fn new(cohort: &Cohort, null: &Null, cx: &Context) -> Result<Self> {
        let ((units, count), treated) = (cohort.units(), cohort.treated()?);
        let (mut sizes, mut first, mut alike) =
            (vec![0.; count], vec![None; count], vec![true; count]);
        for (row, &unit) in units.iter().enumerate() {
            let first = *first[unit].get_or_insert(row);
            alike[unit] &= (treated[row], null.chance[row]) == (treated[first], null.chance[first]);
            sizes[unit] += null.residuals[row].abs();
        }
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
        let pieces = count.min(MOST_SINGLE + BLOCKS);
        let (mut piece_of_unit, mut held) = (vec![0; count], vec![0.; pieces]);
        let mut single = vec![None; pieces];
        for (rank, &unit) in order.iter().enumerate() {
            let piece =
                if rank < MOST_SINGLE { rank } else { MOST_SINGLE + (rank - MOST_SINGLE) % BLOCKS };
            (piece_of_unit[unit], held[piece]) = (piece, held[piece] + 1.);
            single[piece] = first[unit].filter(|_| rank < MOST_SINGLE && alike[unit]);
        }
        let piece_of = hte_core::gather(&piece_of_unit, &units);
        let factor = |row: usize| match single[piece_of[row]] {
            Some(_) => null.residuals[row],
            None => 2. * (f64::from(treated[row]) - null.chance[row]) * null.residuals[row],
        };
        let chances: Vec<f64> =
            single.iter().map(|row| row.map_or(0.5, |row| null.chance[row])).collect();
        let mut rng = cx.child("redraws").rng();
        let drawn = Array2::from_shape_fn((pieces, 1 + REDRAWS), |(piece, draw)| match draw {
            0 => single[piece].is_none_or(|row| treated[row]).into(),
            _ => (rng.random::<f32>() < chances[piece] as f32).into(),
        });
        Ok(Self {
            factors: (0..cohort.len()).map(factor).collect(),
            piece_of,
            chances,
            sizes: held,
            drawn,
        })
    }

    /// The statistic of each term, or `None` where too few patients carry it.
    pub(super) fn statistics(
        &self,
        terms: impl Iterator<Item = Centred>,
    ) -> Vec<Option<Statistic>> {
        let sums: Vec<_> = terms.map(|term| self.sums(&term)).collect();
        let testable: Vec<&Vec<f64>> = sums.iter().flatten().map(|(sums, _)| sums).collect();
        // Being drawn adds the sum to the score, and sum² (1 − 2 chance) to its variance.
        let gains =
            Array2::from_shape_fn((2 * testable.len(), self.chances.len()), |(line, piece)| {
                let sum = testable[line / 2][piece];
                (if line % 2 == 0 { sum } else { sum * sum * (1. - 2. * self.chances[piece]) })
                    as f32
            });
        let gained = gains.dot(&self.drawn);
        let mut gained = gained.axis_chunks_iter(Axis(0), 2);
        let mut statistic = |(sums, scale): &(Vec<f64>, f64)| {
            let undrawn = sums.iter().zip(&self.chances).map(|(sum, chance)| -sum * chance);
            let (score, variance) = undrawn
                .fold((0., 0.), |(score, variance), part| (score + part, variance + part * part));
            let gained = gained.next()?;
            let sd = |gain: f32| (variance as f32 + gain).max(1e-12).sqrt();
            let z = gained
                .row(0)
                .into_iter()
                .zip(gained.row(1))
                .map(|(s, &v)| (score as f32 + s) / sd(v));
            Some(Statistic { z: z.collect(), se: scale * f64::from(sd(gained[[1, 0]])) })
        };
        sums.iter().map(|sums| statistic(sums.as_ref()?)).collect()
    }

    /// Each piece's sum, scaled to suit single precision, and the slope that a score of 1 then means.
    fn sums(&self, term: &Centred) -> Option<(Vec<f64>, f64)> {
        let mut sums = vec![0.; self.chances.len()];
        for ((value, factor), &piece) in term.values.iter().zip(&self.factors).zip(&self.piece_of) {
            sums[piece] += value * factor;
        }
        let size = sums.iter().map(|sum| sum * sum).sum::<f64>().sqrt();
        sums.iter_mut().for_each(|sum| *sum /= size);
        let concentration: f64 =
            sums.iter().zip(&self.sizes).map(|(sum, patients)| sum.powi(4) / patients).sum();
        (concentration * FEWEST_CARRYING <= 1.).then_some((sums, size / term.information))
    }
}
