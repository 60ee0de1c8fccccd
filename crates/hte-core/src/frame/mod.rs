//! A table of named columns.

#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use ndarray::{Array2, AsArray, Ix2, ShapeBuilder};

use crate::{Categorical, Column, Error, NameIndex, Names, Result, first_failing, gather, require};

/// Named numeric and categorical columns of one length, with gaps and without infinite values.
///
/// Columns are found by name, never by position, and letter case matters only where two names
/// differ by it. Clones and subsets share the values.
///
/// ```
/// use hte_core::Frame;
///
/// let frame = Frame::new([("age", vec![71., f64::NAN, 58.])])?.with("sex", vec!["f", "m", "f"])?;
/// assert_eq!(*frame.subset(&[2, 0]).numbers("age")?, [58., 71.]);
/// assert_eq!(frame.column("age")?.gaps(), 1);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Frame {
    table: Arc<Table>,
    /// The rows of `table` that this frame shows, if not all.
    rows: Option<Arc<Vec<usize>>>,
    len: usize,
}

#[derive(Clone, Default)]
struct Table {
    index: NameIndex,
    columns: Vec<Column>,
}

impl Frame {
    /// From named columns of equal length.
    pub fn new<S: Into<String>, C: Into<Column>>(
        columns: impl IntoIterator<Item = (S, C)>,
    ) -> Result<Self> {
        let columns: Vec<(S, Column)> = columns.into_iter().map(|(n, c)| (n, c.into())).collect();
        Self::of_length(columns.first().map_or(0, |(_, column)| column.len()), columns)
    }

    /// From named columns of `len` rows each. Unlike [`new`](Self::new), it keeps the number of
    /// rows when there are no columns, so a step should build its output with it.
    pub fn of_length<S: Into<String>, C: Into<Column>>(
        len: usize,
        columns: impl IntoIterator<Item = (S, C)>,
    ) -> Result<Self> {
        columns.into_iter().try_fold(Self::empty(len), |frame, (name, column)| {
            let name = name.into();
            if frame.table.index.find_exactly(&name).is_some() {
                return Err(Error::column(&name, "appears twice"));
            }
            frame.with(name, column)
        })
    }

    /// A frame of `len` rows and no columns.
    pub fn empty(len: usize) -> Self {
        Self { table: Arc::default(), rows: None, len }
    }

    /// From a matrix with a row per patient. The columns are named `x1`, `x2` and so on.
    pub fn from_array<'a>(array: impl AsArray<'a, f64, Ix2>) -> Result<Self> {
        let array = array.into();
        let names: Names = (1..=array.ncols()).map(|j| format!("x{j}")).collect();
        Self::from_named_array(&names, array)
    }

    /// From a matrix with a row per patient, and the names of its columns.
    pub fn from_named_array<'a, S: AsRef<str>>(
        names: &[S],
        array: impl AsArray<'a, f64, Ix2>,
    ) -> Result<Self> {
        let array = array.into();
        if names.len() != array.ncols() {
            return Err(Error::Mismatch(format!(
                "{} names for {} columns",
                names.len(),
                array.ncols()
            )));
        }
        Self::of_length(array.nrows(), names.iter().map(AsRef::as_ref).zip(array.columns()))
    }

    /// Adds a column, or replaces the one of exactly this name.
    pub fn with(self, name: impl Into<String>, column: impl Into<Column>) -> Result<Self> {
        let (name, column) = (name.into(), column.into());
        if column.len() != self.len {
            return Err(Error::column(
                &name,
                format!("has {} rows, not {}", column.len(), self.len),
            ));
        }
        if let Column::Numeric(values) = &column
            && let Some(row) = first_failing(values, f64::is_infinite)
        {
            return Err(Error::cell(&name, row, "the value is infinite"));
        }
        let mut frame = self.gathered();
        Arc::make_mut(&mut frame.table).set(name, column);
        Ok(frame)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The names of the columns.
    pub fn names(&self) -> &[String] {
        self.table.index.names()
    }

    /// The frame's own spelling of `name`.
    pub fn resolve(&self, name: &str) -> Result<&str> {
        Ok(&self.names()[self.position(name)?])
    }

    /// Whether there is a column called `name`.
    pub fn has(&self, name: &str) -> bool {
        self.table.index.find(name).is_some()
    }

    /// The column called `name`. In a subset each call copies the rows, so keep the result.
    pub fn column(&self, name: &str) -> Result<Column> {
        Ok(self.at(self.position(name)?))
    }

    /// The column called `name`, as numbers with NaN for a gap.
    pub fn numbers(&self, name: &str) -> Result<Arc<Vec<f64>>> {
        self.column(name)?.to_numbers(name)
    }

    /// The column called `name`, as numbers. A gap is an error that names the cell.
    pub fn complete(&self, name: &str) -> Result<Arc<Vec<f64>>> {
        let values = self.numbers(name)?;
        let problem = "the value is missing, and the model does not fill gaps here";
        first_failing(&values, f64::is_nan)
            .map_or(Ok(values), |row| Err(Error::cell(name, row, problem)))
    }

    /// The column called `name`, as labels.
    pub fn labels(&self, name: &str) -> Result<Categorical> {
        Ok(self.column(name)?.to_categorical())
    }

    /// Every column with its name.
    pub fn columns(&self) -> impl Iterator<Item = (&str, Column)> {
        self.names().iter().enumerate().map(|(position, name)| (name.as_str(), self.at(position)))
    }

    /// The names of the columns that at least `share` of the rows have a value in.
    pub fn available(&self, share: f64) -> Result<Names> {
        require((0. ..=1.).contains(&share), "the available share", "between 0 and 1", share)?;
        // The margin keeps exactly two thirds from failing a share of 2/3 by rounding.
        let enough =
            |column: &Column| (self.len - column.gaps()) as f64 >= share * self.len as f64 - 1e-9;
        Ok(self
            .columns()
            .filter(|(_, column)| enough(column))
            .map(|(name, _)| name.into())
            .collect())
    }

    /// The named columns as a column-major matrix. A gap is an error that names the cell.
    pub fn matrix<S: AsRef<str>>(&self, names: &[S]) -> Result<Array2<f64>> {
        let mut values = Vec::with_capacity(self.len * names.len());
        for name in names {
            values.extend_from_slice(&self.complete(name.as_ref())?);
        }
        Array2::from_shape_vec((self.len, names.len()).f(), values)
            .map_err(|error| Error::Limit(error.to_string()))
    }

    /// The named columns, in the given order and spelling.
    pub fn select<S: AsRef<str>>(&self, names: &[S]) -> Result<Self> {
        let mut table = Table::default();
        for name in names.iter().map(AsRef::as_ref) {
            table.set(name.into(), self.table.columns[self.position(name)?].clone());
        }
        Ok(Self { table: Arc::new(table), ..self.clone() })
    }

    /// All but the named columns.
    pub fn without<S: AsRef<str>>(&self, names: &[S]) -> Result<Self> {
        let mut kept: Vec<Option<&String>> = self.names().iter().map(Some).collect();
        for name in names {
            kept[self.position(name.as_ref())?] = None;
        }
        self.select(&kept.into_iter().flatten().collect::<Vec<_>>())
    }

    /// The given rows, in the given order. Rows may repeat.
    ///
    /// # Panics
    /// Like a slice, if a row is out of range.
    pub fn subset(&self, rows: &[usize]) -> Self {
        assert!(rows.iter().all(|&row| row < self.len), "row out of range");
        let rows = self.rows.as_ref().map_or_else(|| rows.to_vec(), |own| gather(own, rows));
        Self { table: self.table.clone(), len: rows.len(), rows: Some(Arc::new(rows)) }
    }

    /// The same frame, with a gap for every label that `training` does not hold in that column.
    pub fn with_levels_of(&self, training: &Frame) -> Result<Self> {
        let mut frame = self.clone();
        for (name, column) in self.names().iter().zip(&self.table.columns) {
            if matches!(column, Column::Categorical(_)) && training.has(name) {
                let (own, trained) = (self.labels(name)?, training.labels(name)?);
                let present = NameIndex::new(trained.present());
                let seen =
                    |(level, count): (&String, usize)| count == 0 || present.find(level).is_some();
                let seen: Vec<bool> = own.levels().iter().zip(own.counts()).map(seen).collect();
                if seen.contains(&false) {
                    frame = frame.with(name, own.retain(|code| seen[code]))?;
                }
            }
        }
        Ok(frame)
    }

    fn position(&self, name: &str) -> Result<usize> {
        self.table.index.find(name).ok_or_else(|| Error::unknown("column", name, self.names()))
    }

    fn at(&self, position: usize) -> Column {
        let column = &self.table.columns[position];
        self.rows.as_ref().map_or_else(|| column.clone(), |rows| column.subset(rows))
    }

    /// The same frame with columns of its own length.
    fn gathered(mut self) -> Self {
        if let Some(rows) = self.rows.take() {
            for column in &mut Arc::make_mut(&mut self.table).columns {
                *column = column.subset(&rows);
            }
        }
        self
    }
}

/// Shows each column's name and its values, with a line for each under `{:#?}`.
impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut map = f.debug_map();
        for (name, column) in self.columns() {
            match column {
                Column::Numeric(values) => map.entry(&name, &format_args!("{values:?}")),
                Column::Categorical(labels) => map.entry(&name, &format_args!("{labels:?}")),
            };
        }
        map.finish()
    }
}

impl Table {
    fn set(&mut self, name: String, column: Column) {
        if let Some(position) = self.index.find_exactly(&name) {
            self.columns[position] = column;
        } else {
            self.index.push(name);
            self.columns.push(column);
        }
    }
}
