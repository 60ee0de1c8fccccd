//! The table of baseline characteristics.

use hte_core::{Categorical, Cohort, Column, Estimate, Result};
use hte_solve::is_continuous;
use rayon::prelude::*;
use serde::Serialize;

use super::difference::{among, among_shares};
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
        ///
        /// In a table by outcome, the smallest other level joins them if they still have under five.
        /// If that leaves nothing to compare, there are no levels.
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
#[non_exhaustive]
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
    let (names, place_of) = shown_levels(labels, &shown.concat(), grouping);
    if names.is_empty() {
        return (Distribution::Categorical { levels: vec![] }, None);
    }
    // The rows and the weight of each level, group by group.
    let mut counts = vec![vec![0; names.len()]; shown.len()];
    let mut weights = vec![vec![0.; names.len()]; shown.len()];
    for (group, rows) in shown.iter().enumerate() {
        for &row in rows {
            counts[group][place_of[row]] += 1;
            weights[group][place_of[row]] += grouping.cohort.weight(row);
        }
    }
    let totals: Vec<f64> = shown.iter().map(|rows| grouping.weight(rows)).collect();
    let describe = |(at, level)| {
        let share = |group: usize| {
            let (rows, share) = (counts[group][at], weights[group][at] / totals[group]);
            (!shown[group].is_empty()).then_some(Share { rows, share })
        };
        let groups: Vec<_> = (0..shown.len()).map(share).collect();
        let overall = Share {
            rows: counts.iter().map(|group| group[at]).sum(),
            share: weights.iter().map(|group| group[at]).sum::<f64>() / totals.iter().sum::<f64>(),
        };
        let shares: Vec<f64> = groups.iter().flatten().map(|group| group.share).collect();
        LevelRow { level, overall, difference: among_shares(&shares, shown.len()), groups }
    };
    let levels = names.into_iter().enumerate().map(describe).collect();
    (Distribution::Categorical { levels }, independence(&weights, shown, grouping))
}

/// The levels that `rows` have, and each row's place among them. A rare label could itself point to
/// a patient, so those are pooled.
fn shown_levels(labels: &Categorical, rows: &[usize], by: &Grouping) -> (Vec<String>, Vec<usize>) {
    let own = labels.subset(rows);
    let levels =
        own.partition().into_iter().map(|(level, at)| (level, hte_core::gather(rows, &at)));
    let (mut shown, rare): (Vec<_>, Vec<_>) =
        levels.partition(|(_, rows)| by.cohort.may_show(rows));
    let mut rare: Vec<usize> = rare.into_iter().flat_map(|(_, rows)| rows).collect();
    let mut pool = RARE.to_owned();
    // A pool of under five would still give their outcomes, so the smallest other level joins it.
    if by.by_outcome
        && !rare.is_empty()
        && !by.cohort.may_show(&rare)
        && let Some(smallest) = (0..shown.len()).min_by_key(|&at| shown[at].1.len())
    {
        let (level, rows) = shown.remove(smallest);
        if shown.is_empty() {
            return (vec![], vec![]);
        }
        pool = format!("{level}, with rare levels");
        rare.extend(rows);
    }
    shown.extend((!rare.is_empty()).then_some((&pool[..], rare)));

    let mut place_of = vec![0; by.cohort.len()];
    for (place, (_, rows)) in shown.iter().enumerate() {
        rows.iter().for_each(|&row| place_of[row] = place);
    }
    (shown.into_iter().map(|(level, _)| level.to_owned()).collect(), place_of)
}
