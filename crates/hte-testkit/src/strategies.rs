//! Generators of valid but awkward input. A failing case shrinks to fewer rows and plainer values.
//!
//! Each row is a list of draws that the columns interpret, so that shrinking can remove any row.

use hte_core::{Categorical, Cohort, Column, Direction, Frame, Outcome, Result, Scored};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::Shape;

/// A number between −1 and 1, of which 0 is the plainest. Whole steps shrink quickly.
fn draw() -> impl Strategy<Value = f64> {
    (-99_999..=99_999).prop_map(|step| f64::from(step) / 1e5)
}

/// How draws become numbers.
#[derive(Debug, Clone, Copy)]
enum Numbers {
    Tied,
    Distinct,
    Equal(f64),
    ApartByRounding,
}

impl Numbers {
    fn any() -> impl Strategy<Value = Self> {
        prop_oneof![
            3 => Just(Self::Tied),
            4 => Just(Self::Distinct),
            1 => draw().prop_map(Self::Equal),
            1 => Just(Self::ApartByRounding),
        ]
    }

    fn of(self, draw: f64) -> f64 {
        match self {
            Self::Tied => (2.5 * draw).round() + 0.,
            Self::Distinct => 100. * draw,
            Self::Equal(value) => value,
            Self::ApartByRounding => 1. + (3. * draw.abs()).floor() * f64::EPSILON,
        }
    }
}

/// The share of flags that are set, from none to nearly all.
fn share() -> impl Strategy<Value = f64> {
    select(vec![0., 0.03, 0.2, 0.5, 0.5, 0.95])
}

fn flag(share: f64, draw: f64) -> bool {
    draw.abs() > 1. - share
}

/// One of four labels, of which the last two are rare.
fn label(draw: f64) -> &'static str {
    ["a", "b", "c", "d"][[0.57, 0.86, 0.95].partition_point(|&edge| edge < draw.abs())]
}

/// Whether a column is categorical, how else it has numbers, and its share of gaps.
type Style = (bool, Numbers, f64);

/// Each column's draws for its value and its gap.
type Cells = Vec<[f64; 2]>;

fn styles(shape: &Shape) -> impl Strategy<Value = Vec<Style>> + use<> {
    let chance = |allowed: bool, chance| prop::bool::weighted(if allowed { chance } else { 0. });
    let gaps = (chance(shape.gaps, 0.5), share()).prop_map(|(any, share)| f64::from(any) * share);
    vec((chance(shape.categories, 0.3), Numbers::any(), gaps), shape.columns.clone())
}

fn cells(shape: &Shape) -> impl Strategy<Value = Cells> + use<> {
    vec([draw(), draw()], *shape.columns.end())
}

fn frame(styles: &[Style], rows: &[Cells]) -> Result<Frame> {
    let column = |(at, &(categorical, numbers, gaps)): (usize, &Style)| {
        let draws = rows.iter().map(|row| row[at]);
        let draws = draws.map(|[value, gap]| (!flag(gaps, gap)).then_some(value));
        let column: Column = match categorical {
            true => Categorical::new(draws.map(|draw| draw.map_or("", label))).into(),
            false => Vec::from_iter(draws.map(|draw| draw.map(|draw| numbers.of(draw)))).into(),
        };
        (format!("x{}", at + 1), column)
    };
    Frame::of_length(rows.len(), styles.iter().enumerate().map(column))
}

fn valid<T: std::fmt::Debug>(made: impl Strategy<Value = Result<T>>) -> impl Strategy<Value = T> {
    made.prop_filter_map("the input is not valid", Result::ok)
}

/// `len` finite scores: distinct, heavily tied, all equal, or apart only by rounding.
pub fn scores(len: usize) -> impl Strategy<Value = Vec<f64>> {
    (Numbers::any(), vec(draw(), len))
        .prop_map(|(numbers, draws)| draws.into_iter().map(|draw| numbers.of(draw)).collect())
}

/// Frames with ties, constant columns and, as the `shape` allows, gaps and rare levels.
pub fn frames(shape: Shape) -> impl Strategy<Value = Frame> {
    let parts = (styles(&shape), vec(cells(&shape), shape.rows.clone()));
    valid(parts.prop_map(|(styles, rows)| frame(&styles, &rows)))
}

/// Randomised cohorts on such [`frames`], with either direction of outcome, events from none to
/// nearly all, and arms as small as one patient.
pub fn cohorts(shape: Shape) -> impl Strategy<Value = Cohort> {
    scored(shape).prop_map(|scored| scored.cohort)
}

/// Such [`cohorts`], each with [`scores`] for its rows.
pub fn scored(shape: Shape) -> impl Strategy<Value = Scored> {
    let len = *shape.rows.start().max(&2)..=*shape.rows.end().max(&2);
    let rows = vec(([draw(), draw(), draw(), draw(), draw()], cells(&shape)), len);
    let direction = select(vec![Direction::Adverse, Direction::Desirable]);
    let design = (direction, Numbers::any(), Numbers::any(), share(), share());
    valid((styles(&shape), rows, design).prop_map(move |(styles, rows, design)| {
        let (direction, measurement, ranking, events, allocation) = design;
        let (own, cells): (Vec<[f64; 5]>, Vec<Cells>) = rows.into_iter().unzip();
        let [y, arm, trial, weight, score] =
            [0, 1, 2, 3, 4].map(|at| own.iter().map(move |row| row[at]));
        let y: Vec<f64> = match shape.continuous {
            true => y.map(|draw| measurement.of(draw)).collect(),
            false => y.map(|draw| flag(events, draw).into()).collect(),
        };
        let outcome = Outcome { name: "outcome".into(), direction, binary: !shape.continuous };
        let mut cohort = Cohort::adverse(frame(&styles, &cells)?, &y)?.with_outcome(outcome, y)?;
        if shape.weights {
            cohort = cohort.with_weights(weight.map(|draw| 100f64.powf(draw)))?;
        }
        let mut treated: Vec<bool> = arm.map(|draw| flag(allocation, draw)).collect();
        let mut trials: Vec<&str> =
            trial.map(|draw| if shape.groups { label(draw) } else { "a" }).collect();
        give_both_arms(&mut treated, &mut trials);
        if shape.groups {
            cohort = cohort.with_groups(trials)?;
        }
        Scored::new(
            &cohort.randomised(treated)?,
            score.map(|draw| ranking.of(draw)).collect(),
            None,
        )
    }))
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
