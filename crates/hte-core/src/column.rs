//! One column of a table: numbers or categories, with gaps.

use std::collections::HashMap;
use std::sync::Arc;

use crate::{Error, Result};

/// The values of one variable. Clones share them.
#[derive(Debug, Clone)]
pub enum Column {
    /// Numbers, with NaN for a gap.
    Numeric(Arc<Vec<f64>>),
    /// Labels.
    Categorical(Categorical),
}

impl Column {
    /// The number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::Numeric(values) => values.len(),
            Self::Categorical(labels) => labels.codes.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether `row` has no value.
    pub fn is_gap(&self, row: usize) -> bool {
        match self {
            Self::Numeric(values) => values[row].is_nan(),
            Self::Categorical(labels) => labels.codes[row] == Categorical::GAP,
        }
    }

    /// The number of rows without a value.
    pub fn gaps(&self) -> usize {
        match self {
            Self::Numeric(values) => values.iter().filter(|value| value.is_nan()).count(),
            Self::Categorical(labels) => {
                labels.codes.iter().filter(|&&c| c == Categorical::GAP).count()
            }
        }
    }

    /// The given rows, in the given order.
    pub fn subset(&self, rows: &[usize]) -> Self {
        match self {
            Self::Numeric(values) => gather(values, rows).into(),
            Self::Categorical(labels) => labels.subset(rows).into(),
        }
    }

    /// The values as labels. Numbers become levels in rising order.
    pub fn to_categorical(&self) -> Categorical {
        let values = match self {
            Self::Categorical(labels) => return labels.clone(),
            Self::Numeric(values) => values,
        };
        // Adding zero turns −0 into 0.
        let mut distinct: Vec<f64> =
            values.iter().filter(|v| !v.is_nan()).map(|v| v + 0.).collect();
        distinct.sort_unstable_by(f64::total_cmp);
        distinct.dedup();
        let code = |&value: &f64| match value.is_nan() {
            true => Categorical::GAP,
            false => distinct.partition_point(|&level| level < value) as u32,
        };
        Categorical {
            codes: Arc::new(values.iter().map(code).collect()),
            levels: Arc::new(distinct.iter().map(f64::to_string).collect()),
        }
    }

    /// The values as numbers. `name` is for the error, which gives the first label that is no number.
    pub fn to_numbers(&self, name: &str) -> Result<Arc<Vec<f64>>> {
        let labels = match self {
            Self::Numeric(values) => return Ok(values.clone()),
            Self::Categorical(labels) => labels,
        };
        let numbers: Vec<Option<f64>> = labels.levels.iter().map(|level| number(level)).collect();
        let convert = |row| match labels.code(row) {
            None => Ok(f64::NAN),
            Some(code) => numbers[code].ok_or_else(|| {
                Error::cell(name, row, format!("{:?} is not a finite number", labels.levels[code]))
            }),
        };
        (0..self.len()).map(convert).collect::<Result<_>>().map(Arc::new)
    }
}

impl From<Vec<f64>> for Column {
    fn from(values: Vec<f64>) -> Self {
        Self::Numeric(Arc::new(values))
    }
}

impl From<Categorical> for Column {
    fn from(labels: Categorical) -> Self {
        Self::Categorical(labels)
    }
}

/// Labels, held as codes into a sorted list of levels.
///
/// A subset keeps the whole list, so a learner must look at [`counts`](Self::counts), not at
/// [`levels`](Self::levels), to know what its training rows hold.
#[derive(Debug, Clone, PartialEq, Eq)]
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

    /// From positions in `levels`, which may be in any order and repeat. Any other code is a gap.
    ///
    /// Levels are sorted with numbers first, by value, and then text, whatever its letter case.
    pub fn from_codes(mut codes: Vec<u32>, levels: Vec<String>) -> Self {
        let key = |level: &String| (number(level).unwrap_or(f64::INFINITY), level.to_lowercase());
        let mut keyed: Vec<_> =
            levels.into_iter().enumerate().map(|(i, l)| (key(&l), l, i)).collect();
        keyed.sort_by(|(a, x, _), (b, y, _)| a.0.total_cmp(&b.0).then((&a.1, x).cmp(&(&b.1, y))));
        let (mut levels, mut recoded) = (Vec::new(), vec![0; keyed.len()]);
        for (_, level, old) in keyed {
            if levels.last() != Some(&level) {
                levels.push(level);
            }
            recoded[old] = levels.len() as u32 - 1;
        }
        for code in &mut codes {
            *code = recoded.get(*code as usize).copied().unwrap_or(Self::GAP);
        }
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

/// Finds a name or level as users type it: exactly, or else as the only one that differs just in
/// letter case, padding or the spelling of a number.
pub fn find_name<S: AsRef<str>>(known: &[S], name: &str) -> Option<usize> {
    if let Some(exact) = known.iter().position(|other| other.as_ref() == name) {
        return Some(exact);
    }
    let (plain, value) = (name.trim().to_lowercase(), number(name));
    let alike = |other: &str| {
        other.trim().to_lowercase() == plain || (value.is_some() && number(other) == value)
    };
    let mut matches = (0..known.len()).filter(|&at| alike(known[at].as_ref()));
    matches.next().filter(|_| matches.next().is_none())
}

/// The values at `rows`, in that order.
pub fn gather<T: Clone>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row].clone()).collect()
}

/// The finite number that `text` spells.
pub(crate) fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|value: &f64| value.is_finite())
}
