//! The table of baseline characteristics.

use hte_core::{Categorical, Cohort, Column, Estimate, Result};
use hte_solve::is_continuous;
use rayon::prelude::*;
use serde::Serialize;

use super::difference::among;
use super::grouping::{By, GroupSize, Grouping};
use super::missingness::gaps_by_group;
use super::significance::{GroupTest, independence, welch};
use super::summary::Summary;

/// The name under which levels of under five patients are shown together.
const RARE: &str = "(rare levels)";

/// Every covariate, group by group. Each list with an entry per group follows `groups`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Baseline {
    /// The groups compared.
    pub groups: Vec<GroupSize>,
    /// The covariates, in the cohort's order.
    pub characteristics: Vec<Characteristic>,
}

/// One covariate of a [`Baseline`] table.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Characteristic {
    /// The column's name.
    pub name: String,
    /// Each group's rows without a value.
    pub gaps: Vec<usize>,
    /// Its values.
    pub distribution: Distribution,
    /// The test of a difference, unless the values do not vary or under two groups are shown.
    pub test: Option<GroupTest>,
}

/// The values of a covariate. A group's entry is absent if under five patients have a value.
///
/// A `difference` is standardised as in [`StandardisedDifference`](super::StandardisedDifference):
/// the second group minus the first or, with more groups, the highest minus the lowest.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Distribution {
    /// Numbers with over two distinct values.
    Continuous {
        /// The groups that are shown, together.
        overall: Option<Summary>,
        /// Each group.
        groups: Vec<Option<Summary>>,
        /// The standardised difference in means.
        difference: Estimate,
    },
    /// Labels, or numbers with two values.
    Categorical {
        /// The levels in sorted order. Those of under five patients come last, as one.
        levels: Vec<LevelRow>,
    },
}

/// One level of a categorical covariate.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct LevelRow {
    /// The level.
    pub level: String,
    /// The groups that are shown, together.
    pub overall: Share,
    /// Each group.
    pub groups: Vec<Option<Share>>,
    /// The standardised difference in shares.
    pub difference: Estimate,
}

/// How common a level is.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Share {
    /// The rows that have it.
    pub rows: usize,
    /// Their weighted share, from 0 to 1, of the rows that have a value.
    pub share: f64,
}

/// Describes every covariate by arm, outcome, trial or any labels, under the sampling weights.
///
/// ```
/// use hte_core::{Cohort, Frame};
/// use hte_metrics::{By, Distribution, baseline};
///
/// let covariates = Frame::new([("age", (60..72).map(f64::from).collect::<Vec<_>>())])?;
/// let trial = Cohort::adverse(covariates, [0.; 12])?.randomised((0..12).map(|row| row >= 6))?;
/// let age = &baseline(&trial, By::Arm)?.characteristics[0];
/// let Distribution::Continuous { groups, .. } = &age.distribution else { unreachable!() };
/// assert_eq!(groups[1].as_ref().map(|treated| treated.quartiles[1]), Some(68.5));
/// assert!(age.test.is_some_and(|test| test.p < 0.001));
/// # Ok::<(), hte_core::Error>(())
/// ```
pub fn baseline(cohort: &Cohort, by: By) -> Result<Baseline> {
    let grouping = Grouping::new(cohort, by)?;
    let describe = |name: &String| {
        let column = cohort.covariates().column(name)?;
        let shown = grouping.shown(|row| !column.is_gap(row));
        let (distribution, test) = match &column {
            Column::Numeric(values) if is_continuous(values) => {
                continuous(values, &shown, &grouping)
            }
            _ => categorical(&column.to_categorical(), &shown, &grouping),
        };
        let gaps = gaps_by_group(&column, &grouping);
        Ok(Characteristic { name: name.clone(), gaps, distribution, test })
    };
    let characteristics =
        cohort.covariates().names().par_iter().map(describe).collect::<Result<_>>()?;
    Ok(Baseline { groups: grouping.sizes, characteristics })
}

type Described = (Distribution, Option<GroupTest>);

fn continuous(values: &[f64], shown: &[Vec<usize>], grouping: &Grouping) -> Described {
    let distribution = Distribution::Continuous {
        overall: Summary::of(values, &shown.concat(), grouping),
        groups: shown.iter().map(|rows| Summary::of(values, rows, grouping)).collect(),
        difference: among(values, shown, grouping.cohort.weights()),
    };
    (distribution, welch(values, shown, grouping))
}

fn categorical(labels: &Categorical, shown: &[Vec<usize>], grouping: &Grouping) -> Described {
    let everyone = shown.concat();
    let totals: Vec<f64> = shown.iter().map(|rows| grouping.weight(rows)).collect();
    let mut weights = vec![vec![]; shown.len()];
    let describe = |(level, rows): (String, Vec<usize>)| {
        let mut indicator = vec![0.; grouping.cohort.len()];
        rows.iter().for_each(|&row| indicator[row] = 1.);
        let share = |(group, members): (usize, &Vec<usize>)| {
            let own: Vec<usize> = members.iter().copied().filter(|&r| indicator[r] == 1.).collect();
            // An empty sum is −0.
            let weight = grouping.weight(&own) + 0.;
            weights[group].push(weight);
            (!members.is_empty()).then(|| Share { rows: own.len(), share: weight / totals[group] })
        };
        let share_of_all = grouping.weight(&rows) / totals.iter().sum::<f64>();
        LevelRow {
            level,
            overall: Share { rows: rows.len(), share: share_of_all },
            groups: shown.iter().enumerate().map(share).collect(),
            difference: among(&indicator, shown, grouping.cohort.weights()),
        }
    };
    let levels = level_rows(labels, &everyone, grouping).into_iter().map(describe).collect();
    (Distribution::Categorical { levels }, independence(&weights, shown, grouping))
}

/// Each level with its rows among `rows`. A rare label could itself point to a patient.
fn level_rows(labels: &Categorical, rows: &[usize], by: &Grouping) -> Vec<(String, Vec<usize>)> {
    let (mut levels, mut rare) = (vec![], vec![]);
    for (level, positions) in labels.subset(rows).partition() {
        let own = hte_core::gather(rows, &positions);
        if by.enough(&own) { levels.push((level.to_owned(), own)) } else { rare.extend(own) }
    }
    levels.extend((!rare.is_empty()).then(|| (RARE.to_owned(), rare)));
    levels
}
