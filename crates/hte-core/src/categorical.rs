//! Labels, as codes into their levels.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use crate::gather;
use crate::name::number;

/// Labels, held as codes into a sorted list of levels.
///
/// A subset keeps the whole list, so a learner must look at [`counts`](Self::counts), not at
/// [`levels`](Self::levels), to know what its training rows hold.
#[derive(Clone, PartialEq, Eq)]
pub struct Categorical {
    codes: Arc<Vec<u32>>,
    levels: Arc<Vec<String>>,
}

impl Categorical {
    /// The code of a gap.
    pub const GAP: u32 = u32::MAX;

    /// From one label per row. An empty label is a gap.
    pub fn new<S: AsRef<str>>(labels: impl IntoIterator<Item = S>) -> Self {
        let (mut levels, mut known) = (Vec::new(), HashMap::<String, u32>::new());
        let code = |label: S| match (label.as_ref(), known.get(label.as_ref())) {
            ("", _) => Self::GAP,
            (_, Some(&code)) => code,
            (label, None) => {
                let code = levels.len() as u32;
                levels.push(label.to_owned());
                known.insert(label.to_owned(), code);
                code
            }
        };
        let codes = labels.into_iter().map(code).collect();
        Self::from_codes(codes, levels)
    }

    /// From positions in the `given` levels, which may be in any order and repeat. Any other code is a gap.
    ///
    /// Levels are sorted with numbers first, by value, and then text, whatever its letter case.
    pub fn from_codes(mut codes: Vec<u32>, mut given: Vec<String>) -> Self {
        let (mut levels, mut recoded) = (Vec::with_capacity(given.len()), vec![0; given.len()]);
        for old in sorted_order(&given) {
            if levels.last() != Some(&given[old]) {
                levels.push(std::mem::take(&mut given[old]));
            }
            recoded[old] = levels.len() as u32 - 1;
        }
        for code in &mut codes {
            *code = recoded.get(*code as usize).copied().unwrap_or(Self::GAP);
        }
        Self::from_sorted(codes, levels)
    }

    /// From positions in `levels`, which are sorted and distinct already.
    pub(crate) fn from_sorted(codes: Vec<u32>, levels: Vec<String>) -> Self {
        Self { codes: Arc::new(codes), levels: Arc::new(levels) }
    }

    /// Each row's position in [`levels`](Self::levels), or [`GAP`](Self::GAP).
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// The levels, in sorted order.
    pub fn levels(&self) -> &[String] {
        &self.levels
    }

    /// The position of `row`'s level, or `None` for a gap.
    pub fn code(&self, row: usize) -> Option<usize> {
        Some(self.codes[row]).filter(|&code| code != Self::GAP).map(|code| code as usize)
    }

    /// The level of `row`, or `None` for a gap.
    pub fn label(&self, row: usize) -> Option<&str> {
        self.code(row).map(|code| self.levels[code].as_str())
    }

    /// The number of rows at each level.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.levels.len()];
        (0..self.codes.len()).filter_map(|row| self.code(row)).for_each(|code| counts[code] += 1);
        counts
    }

    /// The levels that some row has, in sorted order.
    pub fn present(&self) -> Vec<&str> {
        let counted = self.levels.iter().zip(self.counts());
        counted.filter(|&(_, count)| count > 0).map(|(level, _)| level.as_str()).collect()
    }

    /// Each level that some row has, with its rows.
    pub fn partition(&self) -> Vec<(&str, Vec<usize>)> {
        let mut parts: Vec<_> = self.levels.iter().map(|level| (level.as_str(), vec![])).collect();
        for row in 0..self.codes.len() {
            if let Some(code) = self.code(row) {
                parts[code].1.push(row);
            }
        }
        parts.retain(|(_, rows)| !rows.is_empty());
        parts
    }

    /// The given rows, in the given order.
    pub fn subset(&self, rows: &[usize]) -> Self {
        Self { codes: Arc::new(gather(&self.codes, rows)), levels: self.levels.clone() }
    }

    /// The same labels, with a gap wherever `keep` refuses the level's position.
    pub fn retain(&self, keep: impl Fn(usize) -> bool) -> Self {
        let kept = |row| self.code(row).filter(|&c| keep(c)).map_or(Self::GAP, |c| c as u32);
        Self { codes: Arc::new((0..self.codes.len()).map(kept).collect()), ..self.clone() }
    }
}

/// The positions of `levels` in sorted order.
fn sorted_order(levels: &[String]) -> Vec<usize> {
    // One buffer for all keys keeps a million identifiers from taking a million allocations.
    let (mut lower, mut ends) = (String::new(), vec![0]);
    for level in levels {
        lower.push_str(&level.to_lowercase());
        ends.push(lower.len());
    }
    let key = |at: usize| {
        (number(&levels[at]).unwrap_or(f64::INFINITY), &lower[ends[at]..ends[at + 1]], at)
    };
    let mut keys: Vec<_> = (0..levels.len()).map(key).collect();
    keys.sort_by(|a, b| {
        a.0.total_cmp(&b.0).then_with(|| a.1.cmp(b.1)).then_with(|| levels[a.2].cmp(&levels[b.2]))
    });
    keys.iter().map(|key| key.2).collect()
}

/// Shows each row's label, and `""` for a gap.
impl fmt::Debug for Categorical {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list()
            .entries((0..self.codes.len()).map(|row| self.label(row).unwrap_or("")))
            .finish()
    }
}
