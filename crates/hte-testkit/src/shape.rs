//! The settings of the strategies.

use std::ops::RangeInclusive;

/// What generated frames and cohorts may hold.
#[derive(Debug, Clone)]
pub struct Shape {
    pub(crate) rows: RangeInclusive<usize>,
    pub(crate) columns: RangeInclusive<usize>,
    pub(crate) gaps: bool,
    pub(crate) categories: bool,
    pub(crate) continuous: bool,
    pub(crate) weights: bool,
    pub(crate) groups: bool,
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
