//! Keeping a few unusual patients from deciding a model.

use hte_core::{Cohort, Column, Context, Frame, Learner, Result, significant};
use hte_solve::{FEWEST_PATIENTS, differ, median};

use super::columnwise::dropped;
use super::levels::{KnownLevels, enough_patients};
use super::recipe::Recipe;
use super::rule::Rule;

/// A value is wild if it is over this many times as far from the median as the next one inwards.
const LEAP: f64 = 3.;
/// New values may lie this many times as far from the median as the furthest one in training.
const HEADROOM: f64 = 1.5;

/// Pulls the values that only a few patients have in to those of the rest.
///
/// - A number is *wild* if it is among the outermost four patients (or 1%, if that is more) and
///   over three times as far from the median as the next value inwards. It is set to that next
///   value, as is any later one beyond it. A long tail without such a leap stays as it is.
/// - On a side without wild values, new ones are bounded at one and a half times the distance of
///   the furthest in training.
/// - A column in which under five patients differ from the median becomes constant, and one that
///   under five have a number in is dropped.
/// - Labels of under five patients become `(other)`. If even together they have under five, they
///   join the commonest level. New labels are treated as by [`Encode`](crate::Encode).
///
/// Gaps stay gaps. Coefficients that are carried back hold between the bounds.
#[derive(Debug, Clone, Copy, Default)]
pub struct Winsorise;

impl Learner for Winsorise {
    type Output = Frame;
    type Model = Recipe;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Recipe> {
        let (patients, count) = cohort.patients();
        Recipe::learn(cohort, |name, column| match column {
            Column::Numeric(values) => {
                if !enough_patients(&patients, |row| !values[row].is_nan()) {
                    return Ok(dropped(cx, name, "has a value for under five training patients"));
                }
                Ok(vec![bounds(&values, &patients, count)])
            }
            Column::Categorical(labels) => {
                let pooled = KnownLevels::learn(&labels, cohort);
                if !pooled.has_rare_labels() {
                    return Ok(vec![Rule::Keep]);
                }
                cx.note(format!("column {name:?}: levels of under five patients were pooled"));
                Ok(vec![Rule::Pool(pooled.without_small_pool(&labels, cohort)?)])
            }
        })
    }
}

/// The rule that bounds `values`, whose rows belong to `count` `patients`.
fn bounds(values: &[f64], patients: &[usize], count: usize) -> Rule {
    let distinct = if count < values.len() { &once_each(values, patients) } else { values };
    let centre = median(distinct).unwrap_or(0.);
    if !enough_patients(patients, |row| differ(values[row], centre)) {
        return Rule::Bound { low: centre, high: centre };
    }

    let off_centre = distinct.iter().filter(|&&value| differ(value, centre));
    let mut offsets: Vec<f64> = off_centre.map(|value| value - centre).collect();
    let outermost = (offsets.len() / 100).max(FEWEST_PATIENTS - 1).min(offsets.len() / 2);
    let last_inner = offsets.len() - 1 - outermost;
    let by_distance = |a: &f64, b: &f64| a.abs().total_cmp(&b.abs());
    let (_, bulk, tail) = offsets.select_nth_unstable_by(last_inner, by_distance);
    tail.sort_unstable_by(by_distance);

    let [low, high] = [-1., 1.].map(|side| {
        let distances = tail.iter().map(|offset| side * offset).filter(|&distance| distance > 0.);
        rounded_outwards(centre, side * reach(bulk.abs(), distances))
    });
    Rule::Bound { low, high }
}

/// The values that are present, with those that a patient's rows repeat counted once.
fn once_each(values: &[f64], patients: &[usize]) -> Vec<f64> {
    let present = patients.iter().zip(values).filter(|(_, value)| !value.is_nan());
    let mut pairs: Vec<_> = present.map(|(&patient, value)| (patient, value.to_bits())).collect();
    pairs.sort_unstable();
    pairs.dedup();
    pairs.into_iter().map(|(_, bits)| f64::from_bits(bits)).collect()
}

/// How far from the median a value may lie, given how far the `bulk` does and the rising distances
/// of the `tail`.
fn reach(bulk: f64, tail: impl Iterator<Item = f64>) -> f64 {
    let mut furthest = bulk;
    for distance in tail {
        if distance > LEAP * furthest {
            return furthest;
        }
        furthest = distance;
    }
    HEADROOM * furthest
}

/// `centre + offset` to two digits of the offset, so that a bound shows nobody's value.
fn rounded_outwards(centre: f64, offset: f64) -> f64 {
    let step = 10_f64.powf(offset.abs().log10().floor() - 1.);
    let steps = (centre + offset) / step;
    let bound = significant(step * if offset > 0. { steps.ceil() } else { steps.floor() }, 15);
    if bound.is_finite() { bound } else { f64::MAX.copysign(offset) }
}
