//! Generators of valid but awkward input. A failing case shrinks to fewer rows and plainer values.

use std::ops::RangeInclusive;

use hte_core::{Categorical, Cohort, Column, Frame, Result, Scored};
use proptest::collection::vec;
use proptest::prelude::*;

/// What generated frames and cohorts may hold.
#[derive(Debug, Clone)]
pub struct Shape {
    rows: RangeInclusive<usize>,
    columns: RangeInclusive<usize>,
    gaps: bool,
    categories: bool,
    continuous: bool,
    weights: bool,
    groups: bool,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            rows: 2..=60,
            columns: 1..=4,
            gaps: true,
            categories: true,
            continuous: false,
            weights: false,
            groups: false,
        }
    }
}

impl Shape {
    /// 2 to 60 rows and 1 to 4 columns, with gaps and categories, and a binary outcome.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of rows. A cohort has at least two, one in each arm.
    pub fn rows(self, rows: RangeInclusive<usize>) -> Self {
        Self { rows, ..self }
    }

    /// The number of columns, which are named `x1`, `x2` and so on.
    pub fn columns(self, columns: RangeInclusive<usize>) -> Self {
        Self { columns, ..self }
    }

    /// Whether columns may have gaps, from a few to nearly all.
    pub fn gaps(self, gaps: bool) -> Self {
        Self { gaps, ..self }
    }

    /// Whether columns may be categorical, with rare levels.
    pub fn categories(self, categories: bool) -> Self {
        Self { categories, ..self }
    }

    /// Whether the outcome is a measurement rather than an event.
    pub fn continuous(self, continuous: bool) -> Self {
        Self { continuous, ..self }
    }

    /// Whether rows have sampling weights, from 0.01 to 100.
    pub fn weights(self, weights: bool) -> Self {
        Self { weights, ..self }
    }

    /// Whether rows belong to trials, some as small as one patient in each arm.
    pub fn groups(self, groups: bool) -> Self {
        Self { groups, ..self }
    }
}

/// `len` finite scores: distinct, heavily tied, all equal, or apart only by rounding.
pub fn scores(len: usize) -> impl Strategy<Value = Vec<f64>> {
    prop_oneof![
        3 => vec((-2..=2).prop_map(f64::from), len),
        4 => vec(-100.0..100., len),
        1 => (-1.0..1.).prop_map(move |score| vec![score; len]),
        1 => vec((0..3).prop_map(|steps| 1. + f64::from(steps) * f64::EPSILON), len),
    ]
}

/// Flags of which a share is set, from none to nearly all.
fn flags(len: usize) -> impl Strategy<Value = Vec<bool>> {
    let shares = prop::sample::select(vec![0., 0.03, 0.2, 0.5, 0.5, 0.95]);
    shares.prop_flat_map(move |share| vec(prop::bool::weighted(share), len))
}

fn labels(len: usize) -> impl Strategy<Value = Vec<&'static str>> {
    vec(prop_oneof![12 => Just("a"), 6 => Just("b"), 2 => Just("c"), 1 => Just("d")], len)
}

fn column(len: usize, shape: &Shape) -> impl Strategy<Value = Column> + use<> {
    let Shape { gaps, categories, .. } = *shape;
    let parts = (prop::bool::weighted(0.3), scores(len), labels(len), any::<bool>(), flags(len));
    parts.prop_map(move |(categorical, mut numbers, mut labels, gappy, missing)| {
        for row in (0..len).filter(|&row| gaps && gappy && missing[row]) {
            (numbers[row], labels[row]) = (f64::NAN, "");
        }
        if categories && categorical { Categorical::new(labels).into() } else { numbers.into() }
    })
}

fn frame(len: usize, shape: &Shape) -> impl Strategy<Value = Frame> + use<> {
    valid(vec(column(len, shape), shape.columns.clone()).prop_map(move |columns| {
        Frame::of_length(len, (1..).map(|number| format!("x{number}")).zip(columns))
    }))
}

fn valid<T: std::fmt::Debug>(made: impl Strategy<Value = Result<T>>) -> impl Strategy<Value = T> {
    made.prop_filter_map("the input is not valid", Result::ok)
}

/// Frames with ties, constant columns and, as the `shape` allows, gaps and rare levels.
pub fn frames(shape: Shape) -> impl Strategy<Value = Frame> {
    shape.rows.clone().prop_flat_map(move |len| frame(len, &shape))
}

/// Randomised cohorts on such [`frames`], with either direction of outcome, events from none to
/// nearly all, and arms as small as one patient.
pub fn cohorts(shape: Shape) -> impl Strategy<Value = Cohort> {
    shape.rows.clone().prop_flat_map(move |len| {
        let (len, Shape { continuous, weights, groups, .. }) = (len.max(2), shape.clone());
        let events = flags(len).prop_map(|events| events.into_iter().map(f64::from).collect());
        let y = if continuous { scores(len).boxed() } else { events.boxed() };
        let design = (flags(len), labels(len), vec(-2.0..2f64, len));
        valid((frame(len, &shape), y, any::<bool>(), design).prop_map(move |parts| {
            let (covariates, y, desirable, (mut treated, mut trials, log_weights)) = parts;
            let cohort = if desirable { Cohort::desirable } else { Cohort::adverse };
            let mut cohort = cohort(covariates, y.clone())?;
            let outcome = hte_core::Outcome { binary: !continuous, ..cohort.outcome().clone() };
            cohort = cohort.with_outcome(outcome, y)?;
            if weights {
                cohort = cohort.with_weights(log_weights.iter().map(|&power| 10f64.powf(power)))?;
            }
            if !groups {
                trials.fill("a");
            }
            give_both_arms(&mut treated, &mut trials);
            if groups {
                cohort = cohort.with_groups(Categorical::new(trials))?;
            }
            cohort.randomised(treated)
        }))
    })
}

/// Opens each trial with a patient in each arm, so that no row is dropped.
fn give_both_arms(treated: &mut [bool], trials: &mut [&str]) {
    let mut opened = vec![];
    for row in (0..trials.len()).step_by(2) {
        if row + 1 == trials.len() {
            trials[row] = trials[0];
            break;
        }
        trials[row + 1] = trials[row];
        if !opened.contains(&trials[row]) {
            opened.push(trials[row]);
            (treated[row], treated[row + 1]) = (false, true);
        }
    }
}

/// Such [`cohorts`], each with [`scores`] for its rows.
pub fn scored(shape: Shape) -> impl Strategy<Value = Scored> {
    cohorts(shape).prop_flat_map(|cohort| {
        valid(scores(cohort.len()).prop_map(move |scores| Scored::new(&cohort, scores, None)))
    })
}
