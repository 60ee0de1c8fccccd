//! Tests of "the groups do not differ" in one column.

use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF, FisherSnedecor};
use statrs::function::factorial::ln_factorial;

use super::difference::effective_size;
use super::grouping::Grouping;

/// Fisher's test lists every table with the same margins, if there can be at most this many.
const MOST_TABLES: f64 = 2e5;

/// A two-sided test, not adjusted for the number of columns tested.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GroupTest {
    /// Which test it is.
    pub kind: TestKind,
    /// The p-value.
    pub p: f64,
}

/// The tests of a baseline table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TestKind {
    /// Welch's t test, or with over two groups his analysis of variance. Under weights or with
    /// repeated patients, each mean has a sandwich variance.
    Welch,
    /// Fisher's exact test: for every 2 × 2 table, and for larger ones with few patients.
    Fisher,
    /// Pearson's χ² test, for the other tables. Under weights or with repeated patients, each group
    /// counts as its effective size.
    ChiSquared,
}

/// Compares the means of `values` between `groups` of rows.
pub(super) fn welch(values: &[f64], groups: &[Vec<usize>], by: &Grouping) -> Option<GroupTest> {
    let describe = |rows: &Vec<usize>| {
        let total = by.weight(rows);
        let part = |rows: &[usize], origin: f64| -> f64 {
            rows.iter().map(|&row| by.cohort.weight(row) / total * (values[row] - origin)).sum()
        };
        let mean = values[rows[0]] + part(rows, values[rows[0]]);
        let units = by.by_unit(rows).count() as f64;
        let squares: f64 = by.by_unit(rows).map(|unit| part(unit, mean).powi(2)).sum();
        Mean { value: mean, precision: (units - 1.) / (units * squares), freedom: units - 1. }
    };
    let means: Vec<Mean> = groups.iter().filter(|rows| !rows.is_empty()).map(describe).collect();
    let sum = |term: &dyn Fn(&Mean) -> f64| means.iter().map(term).sum::<f64>();
    let (k, precision) = (means.len() as f64, sum(&|mean| mean.precision));
    let centre = sum(&|mean| mean.precision * mean.value) / precision;
    let between = sum(&|mean| mean.precision * (mean.value - centre).powi(2)) / (k - 1.);
    let lambda =
        sum(&|mean| (1. - mean.precision / precision).powi(2) / mean.freedom) / (k * k - 1.);
    let statistic = Some(between / (1. + 2. * (k - 2.) * lambda)).filter(|f| f.is_finite())?;
    let p = FisherSnedecor::new(k - 1., 1. / (3. * lambda)).ok()?.sf(statistic);
    Some(GroupTest { kind: TestKind::Welch, p })
}

struct Mean {
    value: f64,
    precision: f64,
    freedom: f64,
}

/// Compares the shares of levels. `weights[group][level]` is the weight of a cell.
pub(super) fn independence(
    weights: &[Vec<f64>],
    groups: &[Vec<usize>],
    by: &Grouping,
) -> Option<GroupTest> {
    let mut counted = by.cohort.weights().is_none();
    let mut table: Vec<Vec<f64>> = vec![];
    for (cells, rows) in weights.iter().zip(groups).filter(|(_, rows)| !rows.is_empty()) {
        let size = effective_size(by.by_unit(rows).map(|unit| by.weight(unit)));
        counted &= by.by_unit(rows).count() == rows.len();
        let scale = size / by.weight(rows);
        table.push(cells.iter().map(|weight| weight * scale).collect());
    }
    let of_groups: Vec<f64> = table.iter().map(|cells| cells.iter().sum()).collect();
    let of_levels: Vec<f64> =
        (0..table.first()?.len()).map(|level| table.iter().map(|row| row[level]).sum()).collect();
    let freedom = (of_groups.len() - 1) * of_levels.len().checked_sub(1)?;
    if freedom == 0 {
        return None;
    }
    if counted && (freedom == 1 || tables_at_most(&of_groups, &of_levels) <= MOST_TABLES) {
        return Some(GroupTest {
            kind: TestKind::Fisher,
            p: fisher(&table, &of_groups, &of_levels),
        });
    }
    let total: f64 = of_groups.iter().sum();
    let mut statistic = 0.;
    for (cells, group) in table.iter().zip(&of_groups) {
        for (observed, level) in cells.iter().zip(&of_levels) {
            let expected = group * level / total;
            statistic += (observed - expected).powi(2) / expected;
        }
    }
    let p = ChiSquared::new(freedom as f64).ok()?.sf(Some(statistic).filter(|s| s.is_finite())?);
    Some(GroupTest { kind: TestKind::ChiSquared, p })
}

/// A bound on the tables with these margins: all but the largest row and column are free.
fn tables_at_most(rows: &[f64], columns: &[f64]) -> f64 {
    let free = |totals: &[f64]| rising(totals)[..totals.len() - 1].to_vec();
    let (rows, columns) = (free(rows), free(columns));
    rows.iter().flat_map(|r| columns.iter().map(move |c| *r.min(c) as f64 + 1.)).product()
}

fn rising(totals: &[f64]) -> Vec<u64> {
    let mut counts: Vec<u64> = totals.iter().map(|total| total.round() as u64).collect();
    counts.sort_unstable();
    counts
}

/// The probability, given the margins, of a table no more likely than the observed one.
fn fisher(table: &[Vec<f64>], rows: &[f64], columns: &[f64]) -> f64 {
    let (mut rows, mut columns) = (rising(rows), rising(columns));
    let margins: f64 = rows.iter().chain(&columns).map(|&total| ln_factorial(total)).sum();
    let constant = margins - ln_factorial(rows.iter().sum());
    let observed: f64 = table.iter().flatten().map(|cell| ln_factorial(cell.round() as u64)).sum();
    let mut p = 0.;
    each_table(&mut rows, &mut columns, 0, 0., &mut |cells| {
        // The margin lets equally likely tables count despite rounding.
        if cells >= observed - 1e-7 {
            p += (constant - cells).exp();
        }
    });
    p.min(1.)
}

/// Fills the first of `rows` from `column` on, then the others, with what the margins have left.
/// Each whole table is visited with the sum of its cells' log factorials.
fn each_table(
    rows: &mut [u64],
    columns: &mut [u64],
    column: usize,
    so_far: f64,
    visit: &mut impl FnMut(f64),
) {
    if rows.len() == 1 {
        return visit(so_far + columns.iter().map(|&cell| ln_factorial(cell)).sum::<f64>());
    }
    if column == columns.len() {
        return each_table(&mut rows[1..], columns, 0, so_far, visit);
    }
    let (row, total) = (rows[0], columns[column]);
    let room_later: u64 = columns[column + 1..].iter().sum();
    for cell in row.saturating_sub(room_later)..=row.min(total) {
        (rows[0], columns[column]) = (row - cell, total - cell);
        each_table(rows, columns, column + 1, so_far + ln_factorial(cell), visit);
    }
    (rows[0], columns[column]) = (row, total);
}
