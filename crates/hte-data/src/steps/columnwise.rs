//! The steps that treat each column by itself.

use hte_core::{Cohort, Column, Context, Frame, Learner, Names, Result, distinct_names, require};

use super::recipe::Recipe;
use super::rule::Rule;
use super::summary::{Moments, commonest, is_continuous, present_levels, shares};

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
        require((0. ..=1.).contains(&self.0), "the available share", "from 0 to 1", self.0)?;
        Recipe::learn(cohort, |name, column| {
            // The margin makes 1 − 1/3 the same share as 2/3.
            let needed = (self.0 - 1e-12) * column.len() as f64;
            if (column.len() - column.gaps()) as f64 >= needed {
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
/// saved. A column without any value is dropped with a note.
#[derive(Debug, Clone, Copy, Default)]
pub struct MeanImputer {
    indicators: bool,
}

impl MeanImputer {
    /// An imputer that adds no columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to add an indicator, such as `crp is missing`, for each column with gaps in training.
    pub fn indicators(self, indicators: bool) -> Self {
        Self { indicators }
    }
}

impl Learner for MeanImputer {
    type Output = Frame;
    type Model = Recipe;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Recipe> {
        Recipe::learn(cohort, |name, column| {
            let fill = match &column {
                Column::Numeric(values) => {
                    Moments::of(values, cohort.weights()).map(|own| Rule::FillNumber(own.mean))
                }
                Column::Categorical(labels) => {
                    commonest(&shares(labels.codes(), labels.levels().len(), cohort.weights()))
                        .map(|mode| Rule::FillLevel(labels.levels()[mode].clone()))
                }
            };
            Ok(match fill {
                None => dropped(cx, name, EMPTY),
                Some(fill) if self.indicators && column.gaps() > 0 => vec![fill, Rule::Missing],
                Some(fill) => vec![fill],
            })
        })
    }
}

/// Replaces each categorical column by indicators, such as `sex = male`, of all its levels in the
/// training rows but the first in sorted order.
///
/// Gaps stay gaps. A level that the training rows lack is an error that names it and its row.
#[derive(Debug, Clone, Copy, Default)]
pub struct Encode;

impl Learner for Encode {
    type Output = Frame;
    type Model = Recipe;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Recipe> {
        Recipe::learn(cohort, |name, column| {
            let Column::Categorical(labels) = column else { return Ok(vec![Rule::Keep]) };
            let levels = present_levels(&labels);
            Ok(match levels.len() {
                0 => dropped(cx, name, EMPTY),
                1 => dropped(cx, name, CONSTANT),
                _ => vec![Rule::Encode(levels)],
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

/// Adds an indicator of values above the training median, such as `glucose > 7`, for each numeric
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
                let mut sorted: Vec<f64> = values.iter().copied().filter(|v| !v.is_nan()).collect();
                sorted.sort_unstable_by(f64::total_cmp);
                let median = sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]);
                let below = sorted[sorted.partition_point(|v| Some(v) < sorted.last()) - 1];
                let splits = Some(&median) < sorted.last();
                Ok(vec![Rule::Keep, Rule::Above(if splits { median } else { below })])
            }
            _ => Ok(vec![Rule::Keep]),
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
