//! The steps that treat each column by itself.

use std::cell::Cell;
use std::collections::HashSet;

use hte_core::{
    Categorical, Cohort, Column, Context, Frame, Learner, Names, Result, distinct_names,
};
use hte_solve::spline::NaturalSpline;
use hte_solve::{differ, median, weighted_quantile};

use super::levels::{KnownLevels, OTHER, common_levels, enough_patients};
use super::recipe::Recipe;
use super::rule::Rule;
use super::summary::{Moments, commonest, is_continuous, shares};
use crate::limits;

/// Keeps the named columns, in the given order.
#[derive(Debug, Clone)]
pub struct Select(Names);

impl Select {
    /// A name that is not among the covariates is an error when fitting.
    pub fn new<S: Into<String>>(columns: impl IntoIterator<Item = S>) -> Self {
        Self(distinct_names(columns))
    }
}

impl Learner for Select {
    type Output = Frame;
    type Model = Recipe;

    fn fit(&self, cohort: &Cohort, _: &Context) -> Result<Recipe> {
        let keep = |name: &String| Ok((cohort.covariates().resolve(name)?.into(), Rule::Keep));
        Recipe::new(self.0.iter().map(keep).collect::<Result<_>>()?)
    }
}

/// Keeps the columns that have a value in at least this share of the training rows.
#[derive(Debug, Clone, Copy)]
pub struct KeepAvailable(pub f64);

impl Learner for KeepAvailable {
    type Output = Frame;
    type Model = Recipe;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Recipe> {
        let available: HashSet<String> =
            cohort.covariates().available(self.0)?.into_iter().collect();
        Recipe::learn(cohort, |name, _| {
            if available.contains(name) {
                return Ok(vec![Rule::Keep]);
            }
            let missing = 100. * (1. - self.0);
            Ok(dropped(cx, name, &format!("is missing in over {missing:.0}% of the training rows")))
        })
    }
}

/// Fills gaps with the weighted mean of the training rows or, for categories, their mode.
///
/// Unlike [`KnnImputer`](crate::KnnImputer), it holds no patient's row, so it still fills gaps once
/// saved. The mode is among the levels of five patients or more, and `(other)` if there is none. A
/// column without any value is dropped with a note.
#[derive(Debug, Clone, Copy, Default)]
pub struct MeanImputer {
    indicators: bool,
}

impl MeanImputer {
    /// An imputer that adds no columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to add an indicator, such as `crp is missing`, for each column in which at least
    /// five training patients have a gap and five have a value.
    pub fn indicators(self, indicators: bool) -> Self {
        Self { indicators }
    }
}

impl Learner for MeanImputer {
    type Output = Frame;
    type Model = Recipe;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Recipe> {
        let patients = cohort.patients().0;
        Recipe::learn(cohort, |name, column| {
            let enough = |gap: bool| enough_patients(&patients, |row| column.is_gap(row) == gap);
            let fill = match &column {
                Column::Numeric(values) => {
                    Moments::of(values, cohort.weights()).map(|own| Rule::FillNumber(own.mean))
                }
                Column::Categorical(labels) => mode(labels, cohort).map(Rule::FillLevel),
            };
            Ok(match fill {
                None => dropped(cx, name, EMPTY),
                Some(fill) if self.indicators && enough(true) && enough(false) => {
                    vec![fill, Rule::Missing]
                }
                Some(fill) => vec![fill],
            })
        })
    }
}

/// The weighted mode of the levels that may be named, unless there is no label at all.
fn mode(labels: &Categorical, cohort: &Cohort) -> Option<String> {
    let common = common_levels(labels, cohort);
    let named = labels.retain(|code| common[code]);
    match commonest(&shares(named.codes(), common.len(), cohort.weights())) {
        Some(code) => Some(labels.levels()[code].clone()),
        None => (!labels.present().is_empty()).then(|| OTHER.into()),
    }
}

/// Replaces each categorical column by indicators, such as `sex = male`, of all its levels in the
/// training rows but the first in sorted order.
///
/// Labels of under five patients are pooled as the level `(other)`, and never saved. An unknown label
/// in new rows joins them or, if there were none, the commonest level. Where unknown labels are so
/// many that the coding must differ, the error names the commonest and its row. Gaps stay gaps.
#[derive(Debug, Clone, Copy, Default)]
pub struct Encode;

impl Learner for Encode {
    type Output = Frame;
    type Model = Recipe;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Recipe> {
        let indicators = Cell::new(0);
        Recipe::learn(cohort, |name, column| {
            let Column::Categorical(labels) = column else { return Ok(vec![Rule::Keep]) };
            let pooled = KnownLevels::learn(&labels, cohort);
            let levels = &pooled.levels;
            indicators.update(|count| count + levels.len().saturating_sub(1));
            let what = format!("cells of indicators, with the {} levels of {name:?}", levels.len());
            limits::check(indicators.get() * cohort.len(), limits::INDICATOR_CELLS, &what)?;
            Ok(match levels.len() {
                0 => dropped(cx, name, EMPTY),
                1 if pooled.has_rare_labels() => dropped(cx, name, "has no level of five patients"),
                1 => dropped(cx, name, CONSTANT),
                _ => vec![Rule::Indicators(pooled)],
            })
        })
    }
}

/// Gives each numeric column a weighted mean of 0 and a population standard deviation of 1 in the
/// training rows.
///
/// A column that is constant, or constant but for rounding, is dropped with a note. Gaps and
/// categorical columns stay as they are.
#[derive(Debug, Clone, Copy, Default)]
pub struct Standardise;

impl Learner for Standardise {
    type Output = Frame;
    type Model = Recipe;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Recipe> {
        Recipe::learn(cohort, |name, column| {
            let Column::Numeric(values) = column else { return Ok(vec![Rule::Keep]) };
            Ok(match Moments::of(&values, cohort.weights()) {
                None => dropped(cx, name, EMPTY),
                Some(Moments { sd: 0., .. }) => dropped(cx, name, CONSTANT),
                Some(Moments { mean, sd }) => vec![Rule::Scale { mean, sd }],
            })
        })
    }
}

/// Adds an indicator of values above the weighted training median, such as `glucose > 7`, for each numeric
/// column with over two distinct values.
///
/// Where the median is the largest value, the split falls just below that value.
#[derive(Debug, Clone, Copy, Default)]
pub struct MedianSplit;

impl Learner for MedianSplit {
    type Output = Frame;
    type Model = Recipe;

    fn fit(&self, cohort: &Cohort, _: &Context) -> Result<Recipe> {
        Recipe::learn(cohort, |_, column| match column {
            Column::Numeric(values) if is_continuous(&values) => {
                let median = match cohort.weights() {
                    Some(weights) => weighted_quantile(&values, weights, 0.5),
                    None => median(&values),
                };
                Ok(vec![Rule::Keep, Rule::Above(threshold(&values, median.unwrap_or(0.)))])
            }
            _ => Ok(vec![Rule::Keep]),
        })
    }
}

/// The `median`, moved so that it parts no values that are equal but for rounding, and so that some
/// value lies above it.
fn threshold(values: &[f64], median: f64) -> f64 {
    let highest = |chosen: &dyn Fn(f64) -> bool| {
        values.iter().copied().filter(|&value| chosen(value)).fold(f64::MIN, f64::max)
    };
    if !differ(highest(&|_| true), median) {
        return highest(&|value| differ(value, median));
    }
    highest(&|value| !differ(value, median)).max(median)
}

/// Lets the effect of each continuous column bend, by adding the other functions of its
/// [natural spline](NaturalSpline) basis as `age'`, `age''` and so on.
///
/// Knots stand at [quantiles](NaturalSpline::at_quantiles) of the training rows. Gaps stay gaps.
#[derive(Debug, Clone)]
pub struct NaturalSplines {
    knots: usize,
    columns: Option<Names>,
}

impl NaturalSplines {
    /// With this many knots, 3 or more. Each column gains two columns fewer than it has knots.
    pub fn new(knots: usize) -> Self {
        Self { knots, columns: None }
    }

    /// Expands these columns only, in place of every numeric one with over two distinct values.
    pub fn columns<S: Into<String>>(self, columns: impl IntoIterator<Item = S>) -> Self {
        Self { columns: Some(distinct_names(columns)), ..self }
    }
}

/// Four knots.
impl Default for NaturalSplines {
    fn default() -> Self {
        Self::new(4)
    }
}

impl Learner for NaturalSplines {
    type Output = Frame;
    type Model = Recipe;

    fn fit(&self, cohort: &Cohort, _: &Context) -> Result<Recipe> {
        let named = self.columns.iter().flatten().map(|name| cohort.covariates().resolve(name));
        let named = named.collect::<Result<Vec<_>>>()?;
        Recipe::learn(cohort, |name, column| {
            let values = match column {
                _ if named.contains(&name) => column.to_numbers(name)?,
                Column::Numeric(values) if self.columns.is_none() => values,
                _ => return Ok(vec![Rule::Keep]),
            };
            let spline = NaturalSpline::at_quantiles(&values, self.knots)?;
            let curves = is_continuous(&values).then_some(Rule::Spline(spline));
            Ok([Rule::Keep].into_iter().chain(curves).collect())
        })
    }
}

pub(super) const EMPTY: &str = "has no value in the training rows";
const CONSTANT: &str = "is constant in the training rows";

/// Notes why a column gets no rules.
pub(super) fn dropped<T>(cx: &Context, name: &str, why: &str) -> Vec<T> {
    cx.note(format!("column {name:?} was dropped: it {why}"));
    vec![]
}
