//! Stops a study whose result a very few values would decide, such as an outcome of 9999.

use super::Cohort;
use crate::{Error, Result, list};

/// Wild values are over so many times as far from the median as any other.
const LEAP: f64 = 10.;
/// They are those of at most so many patients, or of one in a hundred if that is more.
const MOST_WILD: usize = 4;
/// The tail's own steepness is taken from at most so many of the next values.
const TAIL: usize = 30;
/// Ties hide how heavy the tail of a count is, so the mean spacing is taken to be at least this.
const LEAST_SPACING: f64 = 0.2;
/// The chance that a tail as heavy as a power law leaps so far at its last value.
const IMPROBABLE: f64 = 1e-4;

impl Cohort {
    /// Refuses the `values` of the column `name`, one for each row, if a very few lie far outside the
    /// rest and hold most of their variance. A long tail, as costs have, is no reason.
    ///
    /// Only a cohort from the [builder](Self::builder) refuses them, unless it was told to
    /// [keep them](crate::CohortBuilder::keep_outliers).
    pub fn refuse_outliers(&self, name: &str, values: &[f64]) -> Result<()> {
        self.check_length("values", values.len())?;
        let wild = if self.refuses_outliers { self.wild_rows(values) } else { vec![] };
        let Some((&first, others)) = wild.split_first() else { return Ok(()) };
        let place = |&row: &usize| match self.origin(self.rows[row]) {
            Some((file, own)) => format!("row {} of {file}", own + 1),
            None => format!("row {}", self.rows[row] + 1),
        };
        let others = match others {
            [] => String::new(),
            _ => format!(" (as in {})", list(others.iter().map(place))),
        };
        let problem = format!(
            "the value lies so far outside the rest{others} that it would decide the result. Correct \
             it, or leave it blank if it is a code for missing; if it is right, give --keep-outliers"
        );
        Err(self.locate(Error::cell(name, first, problem)))
    }

    fn wild_rows(&self, values: &[f64]) -> Vec<usize> {
        // Rows that repeat a patient's value say no more about the tail than one does.
        let mut distinct: Vec<(f64, usize)> =
            values.iter().copied().zip(self.patients.iter().copied()).collect();
        distinct.retain(|(value, _)| value.is_finite());
        distinct.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        distinct.dedup();
        let Some(&(median, _)) = distinct.get(distinct.len() / 2) else { return vec![] };

        let mut distances: Vec<f64> = distinct.iter().map(|own| (own.0 - median).abs()).collect();
        distances.retain(|&distance| distance > 0.);
        distances.sort_unstable_by(|a, b| b.total_cmp(a));
        let most = MOST_WILD.max(distinct.len() / 100).min(distances.len() / 5);
        let Some(count) = (1..=most).rfind(|&count| are_wild(&distances, count)) else {
            return vec![];
        };
        (0..values.len()).filter(|&row| (values[row] - median).abs() > distances[count]).collect()
    }
}

/// Whether the first `count` of the falling `distances` from the median are wild.
///
/// In a tail that follows a power law, the logarithm of each distance over the next, times its rank,
/// is exponential with one mean (Rényi). The leap is tested against the next ones, so the heavier the
/// tail, the further it must be. Lighter tails leap less often still.
fn are_wild(distances: &[f64], count: usize) -> bool {
    let (wild, rest) = distances.split_at(count);
    if wild[count - 1] < LEAP * rest[0] {
        return false;
    }
    let squares = |part: &[f64]| part.iter().map(|own| (own / rest[0]).powi(2)).sum::<f64>();
    let spacing = |rank: usize| rank as f64 * (distances[rank - 1] / distances[rank]).ln();
    let next = (rest.len() / 3).clamp(1, TAIL);
    let others: f64 = (count + 1..=count + next).map(spacing).sum();
    let others = others.max(LEAST_SPACING * next as f64);
    let chance = (1. + spacing(count) / others).powi(-(next as i32));
    squares(wild) > squares(rest) && chance * ((count * count) as f64) < IMPROBABLE
}
