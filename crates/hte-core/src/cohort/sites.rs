//! Recognises sites and trials by how their patients were treated, whatever their column is called.

use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::imbalance::chi_square_term;
use super::screen::whole_range;
use super::words::Words;
use super::{Cohort, MAX_LEVELS};
use crate::{Column, gather};

/// Numbers are codes if chance explains their shares of treated patients less often than this.
const IMPROBABLE: f64 = 1e-3;
/// A measurement's share of treated patients is taken to rise or fall over so many neighbouring values.
const NEIGHBOURS: usize = 10;
/// A value of fewer patients says too little about its share.
const FEWEST_PATIENTS: f64 = 3.;
/// The larger arm's share in most trials, and in most of the others.
const USUAL_SHARES: [f64; 3] = [1. / 2., 2. / 3., 3. / 4.];
const RARER_SHARES: [f64; 2] = [3. / 5., 4. / 5.];
/// A share that is more standard errors from an allocation did not come from it.
const MOST_ERRORS: f64 = 3.3;

/// Who was treated, with one row for each patient or cluster that was assigned.
pub(super) struct Assigned<'a> {
    cohort: &'a Cohort,
    rows: Vec<usize>,
    treated: Vec<bool>,
}

impl<'a> Assigned<'a> {
    /// There are none in a cohort without a treatment.
    pub(super) fn of(cohort: &'a Cohort) -> Option<Self> {
        let (treated, rows) = (cohort.treated().ok()?, cohort.assignments());
        Some(Self { cohort, treated: gather(treated, &rows), rows })
    }

    /// Whether a column of whole numbers holds the codes of sites. The share treated then jumps up and
    /// down from one value to the next, where along a measurement it rises or falls, if only in steps.
    pub(super) fn is_coded_by(&self, column: &Column) -> bool {
        let Column::Numeric(values) = column else { return false };
        if whole_range(values).is_none_or(|(low, high)| high - low < 2.) {
            return false;
        }
        let (codes, levels) = column.to_codes();
        let mut cells = self.cells(&codes, levels);
        cells.retain(|cell| cell.size >= FEWEST_PATIENTS);
        if levels > MAX_LEVELS || cells.len() < 3 {
            return false;
        }

        let stretches = cells.chunks(cells.len().div_ceil(cells.len().div_ceil(NEIGHBOURS)));
        let (mut statistic, mut freedom) = (0., 0);
        for stretch in stretches {
            let reversed: Vec<Cell> = stretch.iter().rev().copied().collect();
            statistic += misfit_of_a_rise(stretch).min(misfit_of_a_rise(&reversed));
            freedom += stretch.len().saturating_sub(2);
        }
        ChiSquared::new(freedom as f64).is_ok_and(|null| null.sf(statistic) < IMPROBABLE)
            && !self.cohort.has_labels_that_determine(&codes)
    }

    /// Whether a column that is no covariate may mark the trials or sites of a randomised cohort.
    ///
    /// What was measured after treatment differs between the arms too, so that is no sign. Each level
    /// must have a usual allocation, and either the whole has none or the levels follow one another
    /// in the table.
    pub(super) fn may_be_allocated_by(&self, name: &str, column: &Column) -> bool {
        let words = Words::of(name);
        if words.name_sites() || words.name_studies() {
            return true;
        }
        let is_measured =
            matches!(column, Column::Numeric(values) if whole_range(values).is_none());
        if is_measured || self.cohort.strata().is_some() {
            return false;
        }
        let (mut codes, levels) = column.to_codes();
        let mut cells = self.cells(&codes, levels);
        cells.retain(|cell| cell.size > 0.);
        if levels > MAX_LEVELS || !cells.iter().all(|cell| cell.fits(&USUAL_SHARES)) {
            return false;
        }

        // Columns with two levels are mostly events, so there a rarer allocation is the likelier story.
        let whole = self.cells(&vec![0; codes.len()], 1)[0];
        let is_one_trial =
            whole.fits(&USUAL_SHARES) || (cells.len() == 2 && whole.fits(&RARER_SHARES));
        codes.dedup();
        !is_one_trial || codes.len() == cells.len()
    }

    /// The assignments at each of so many `levels`. `codes` has one for each row of the cohort.
    fn cells(&self, codes: &[u32], levels: usize) -> Vec<Cell> {
        let mut cells = vec![Cell::default(); levels];
        for (&row, &treated) in self.rows.iter().zip(&self.treated) {
            if let Some(cell) = cells.get_mut(codes[row] as usize) {
                *cell = cell.plus(Cell { size: 1., treated: treated.into() });
            }
        }
        cells
    }
}

/// Some patients or clusters, and how many of them were treated.
#[derive(Clone, Copy, Default)]
struct Cell {
    size: f64,
    treated: f64,
}

impl Cell {
    fn plus(self, other: Self) -> Self {
        Self { size: self.size + other.size, treated: self.treated + other.treated }
    }

    fn share(self) -> f64 {
        self.treated / self.size
    }

    /// Whether its larger arm could have had one of these `shares`.
    fn fits(self, shares: &[f64]) -> bool {
        let larger = self.share().max(1. - self.share());
        let error = |share: f64| (share * (1. - share) / self.size).sqrt();
        shares.iter().any(|&share| (larger - share).abs() <= MOST_ERRORS * error(share))
    }
}

/// The χ² of the `cells` about the nearest shares that never fall, which isotonic regression gives.
fn misfit_of_a_rise(cells: &[Cell]) -> f64 {
    let mut runs: Vec<(Cell, usize)> = vec![];
    for &cell in cells {
        let (mut run, mut length) = (cell, 1);
        while let Some((last, more)) = runs.pop_if(|(last, _)| last.share() >= run.share()) {
            (run, length) = (run.plus(last), length + more);
        }
        runs.push((run, length));
    }
    let fitted = runs.iter().flat_map(|(run, length)| std::iter::repeat_n(run.share(), *length));
    let mixed = cells.iter().zip(fitted).filter(|&(_, share)| share > 0. && share < 1.);
    mixed.map(|(cell, share)| chi_square_term(cell.size, cell.treated, share * cell.size)).sum()
}
