//! Scores as they would be had the arms been drawn again.

use hte_core::{Cohort, Context, Result};
use ndarray::{Array2, ArrayView2, Axis};

use super::null::{Centred, Null};
use super::pieces::{Piece, Pieces};

const REDRAWS: usize = 1_999;
/// With at most so many pieces, the constant effect is estimated again in each redraw. Otherwise only
/// the observed residuals would have given up a degree of freedom to it.
const MOST_REFITTED: usize = 256;
/// A term is tested only if its score's variance is spread over at least so many patients or clusters.
const FEWEST_CARRYING: f64 = 5.;

/// A term's studentised score, first as observed and then in each redraw.
pub(super) struct Statistic {
    pub z: Vec<f32>,
    /// The standard error of the term's slope.
    pub se: f64,
}

/// With d = drawn − chance, a piece adds d × a − τ × d² × b to a score. Here a is its sum of term ×
/// residual, b its sum of term × information, and τ the constant effect that the redraw shows.
pub(super) struct Redraws {
    pieces: Pieces,
    /// What a row's term is multiplied by, for a and for b.
    residuals: Vec<f64>,
    information: Vec<f64>,
    drawn: Array2<f32>,
    /// τ in each draw, if it is estimated again.
    effects: Option<Vec<f64>>,
}

/// A term's a and b in each piece, with length 1 to suit single precision.
struct Sums {
    a: Vec<f64>,
    b: Vec<f64>,
    /// The length that b had, over that of a.
    ratio: f64,
    /// The slope that a score of 1 means.
    slope: f64,
}

/// What a piece adds to a sum, from its d, a, b and correction.
type Part = fn(f64, f64, f64, f64) -> f64;

/// The sums that make up a score and its variance. Without a new estimate of τ, the first two are enough.
const PARTS: [Part; 5] = [
    |d, a, _, _| d * a,
    |d, a, _, correction| correction * (d * a).powi(2),
    |d, _, b, _| d * d * b,
    |d, a, b, correction| correction * d.powi(3) * a * b,
    |d, _, b, correction| correction * (d * d * b).powi(2),
];

impl Redraws {
    pub(super) fn new(cohort: &Cohort, null: &Null, cx: &Context) -> Result<Self> {
        let (pieces, treated) = (Pieces::new(cohort, null)?, cohort.treated()?);
        let observed = |row: usize| {
            let piece = &pieces.list[pieces.of_row[row]];
            piece.excess(piece.observed)
        };
        let residual = |row: usize| {
            (f64::from(treated[row]) - null.chance[row]) / observed(row) * null.residuals[row]
        };
        let residuals: Vec<f64> = (0..cohort.len()).map(residual).collect();
        let information: Vec<f64> =
            (0..cohort.len()).map(|row| null.information[row] / observed(row).powi(2)).collect();
        let drawn = pieces.draw(REDRAWS, &mut cx.child("redraws").rng());
        let mut redraws = Self { pieces, residuals, information, drawn, effects: None };
        if redraws.pieces.list.len() <= MOST_REFITTED {
            redraws.effects = Some(redraws.constant_effects());
        }
        Ok(redraws)
    }

    fn constant_effects(&self) -> Vec<f64> {
        let a = self.pieces.sums(self.residuals.iter().copied());
        let b = self.pieces.sums(self.information.iter().copied());
        let (mut scores, mut information) = (vec![0.; 1 + REDRAWS], vec![0.; 1 + REDRAWS]);
        for (at, (piece, drawn)) in self.pieces.list.iter().zip(self.drawn.rows()).enumerate() {
            let [if_not, if_drawn] = [false, true].map(|drawn| piece.excess(drawn));
            for (draw, &drawn) in drawn.iter().enumerate() {
                let d = if drawn == 1. { if_drawn } else { if_not };
                scores[draw] += d * a[at];
                information[draw] += d * d * b[at];
            }
        }
        scores.iter().zip(information).map(|(score, information)| score / information).collect()
    }

    /// The statistic of each term, or `None` where too few units carry it.
    pub(super) fn statistics(
        &self,
        terms: impl Iterator<Item = Centred>,
    ) -> Vec<Option<Statistic>> {
        let sums: Vec<Option<Sums>> = terms.map(|term| self.sums(&term)).collect();
        let testable: Vec<&Sums> = sums.iter().flatten().collect();
        let parts = if self.effects.is_some() { PARTS.len() } else { 2 };
        let part = |line: usize, at: usize, drawn: bool| {
            let (sums, piece): (&Sums, &Piece) = (testable[line / parts], &self.pieces.list[at]);
            PARTS[line % parts](piece.excess(drawn), sums.a[at], sums.b[at], piece.correction)
        };

        // Each part is its value with nobody drawn, plus what each drawn piece adds to it.
        let shape = (parts * testable.len(), self.pieces.list.len());
        let gains = Array2::from_shape_fn(shape, |(line, at)| {
            (part(line, at, true) - part(line, at, false)) as f32
        });
        let mut totals = gains.dot(&self.drawn);
        for (line, mut total) in totals.rows_mut().into_iter().enumerate() {
            total += (0..shape.1).map(|at| part(line, at, false)).sum::<f64>() as f32;
        }
        let mut totals = totals.axis_chunks_iter(Axis(0), parts);
        sums.iter().map(|sums| Some(self.statistic(sums.as_ref()?, totals.next()?))).collect()
    }

    /// From the totals of a term's [`PARTS`], with a column per draw.
    fn statistic(&self, sums: &Sums, totals: ArrayView2<f32>) -> Statistic {
        let score_and_sd = |draw: usize| {
            let total = |part: usize| f64::from(totals[[part, draw]]);
            let (mut score, mut variance) = (total(0), total(1));
            if let Some(effects) = &self.effects {
                let effect = effects[draw] * sums.ratio;
                score -= effect * total(2);
                variance += effect * (effect * total(4) - 2. * total(3));
            }
            (score, variance.max(1e-12).sqrt())
        };
        let z = (0..=REDRAWS).map(score_and_sd).map(|(score, sd)| (score / sd) as f32);
        Statistic { z: z.collect(), se: sums.slope * score_and_sd(0).1 }
    }

    fn sums(&self, term: &Centred) -> Option<Sums> {
        let times =
            |factors: &[f64]| self.pieces.sums(term.values.iter().zip(factors).map(|(x, f)| x * f));
        let mut a = times(&self.residuals);
        self.pieces.centre(&mut a);
        let mut b =
            if self.effects.is_some() { times(&self.information) } else { vec![0.; a.len()] };
        let (length, length_of_b) = (normalise(&mut a), normalise(&mut b));

        let share = |(a, piece): (&f64, &Piece)| piece.correction * a.powi(4) / piece.units;
        let concentration: f64 = a.iter().zip(&self.pieces.list).map(share).sum();
        let testable = length > 0. && concentration * FEWEST_CARRYING <= 1.;
        testable.then(|| Sums {
            a,
            b,
            ratio: length_of_b / length,
            slope: length / term.information,
        })
    }
}

/// Scales `values` to length 1, unless all are 0, and gives the length that they had.
fn normalise(values: &mut [f64]) -> f64 {
    let length = values.iter().map(|value| value * value).sum::<f64>().sqrt();
    if length > 0. {
        values.iter_mut().for_each(|value| *value /= length);
    }
    length
}
