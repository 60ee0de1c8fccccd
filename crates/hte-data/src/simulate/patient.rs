//! One simulated patient, as a generator's closures see it.

use std::cell::OnceCell;
use std::ops::Index;

use hte_core::{Error, Result};

/// The variables drawn so far for one patient: `x["age"]`, or `x[0]` in the order they were added.
///
/// Asking for a variable that does not exist makes the draw fail with an error that names it.
pub struct Patient<'a> {
    pub(super) names: &'a [&'a str],
    pub(super) columns: &'a [Vec<f64>],
    pub(super) row: usize,
    pub(super) group: usize,
    pub(super) unknown: OnceCell<String>,
}

impl Patient<'_> {
    /// The patient's group, counted from 0.
    pub fn group(&self) -> usize {
        self.group
    }

    /// Fails if a closure has asked for a variable that does not exist.
    pub(super) fn check(&self) -> Result<()> {
        let unknown = |name: &String| Error::unknown("earlier variable", name, self.names);
        self.unknown.get().map(unknown).map_or(Ok(()), Err)
    }

    #[cold]
    fn lacks(&self, name: impl ToString) -> &f64 {
        self.unknown.get_or_init(|| name.to_string());
        &f64::NAN
    }
}

impl Index<usize> for Patient<'_> {
    type Output = f64;

    #[inline]
    fn index(&self, position: usize) -> &f64 {
        self.columns.get(position).map_or_else(|| self.lacks(position), |column| &column[self.row])
    }
}

impl Index<&str> for Patient<'_> {
    type Output = f64;

    fn index(&self, name: &str) -> &f64 {
        let position = self.names.iter().position(|&own| own == name);
        position.map_or_else(|| self.lacks(name), |position| &self[position])
    }
}
