//! Changes to a frame that learn nothing from it.

use hte_core::{Categorical, Column, Error, Frame, NameIndex, Result};

use super::expression::evaluate;

/// Renames, recodes, derives and filters the columns and rows of a [`Frame`].
///
/// An *expression* has numbers, `'labels'` and column names, in backticks if they are not plain
/// words; `+ - * / ^`; `== != < <= > >=`, which give 1 or 0; `and`, `or` and `not`; and `log`,
/// `log10`, `exp`, `sqrt`, `abs`, `min(a, b)`, `max(a, b)`, `missing(a)` and `if(test, a, b)`.
/// A gap gives a gap wherever it could change the result. An undefined value, as of `log(0)`, is an
/// error that names its row.
///
/// ```
/// use hte_core::Frame;
/// use hte_data::Edit;
///
/// let frame = Frame::new([("AGE_Y", vec![17., 64.]), ("sex", vec![1., 2.])])?
///     .rename("AGE_Y", "age")?
///     .recode("sex", [("1", "male"), ("2", "female")])?
///     .derive("older_woman", "age > 60 and sex == 'female'")?
///     .filter("age >= 18")?;
/// assert_eq!(*frame.numbers("older_woman")?, [1.]);
/// # Ok::<(), hte_core::Error>(())
/// ```
pub trait Edit {
    /// Gives a column a name that no other has.
    fn rename(&self, column: &str, name: &str) -> Result<Frame>;

    /// Replaces each old value by its new one, or by a gap if that is blank. Other values stay.
    ///
    /// The column is numeric if all its values then are numbers. An old value that no row has is an
    /// error, unless it was to become a gap.
    fn recode<S: AsRef<str>>(
        &self,
        column: &str,
        values: impl IntoIterator<Item = (S, S)>,
    ) -> Result<Frame>;

    /// Adds or replaces the column `name` with the value of an expression.
    fn derive(&self, name: &str, expression: &str) -> Result<Frame>;

    /// The rows in which an expression is true. Those where it is a gap are left out too.
    fn filter(&self, condition: &str) -> Result<Frame>;
}

impl Edit for Frame {
    fn rename(&self, column: &str, name: &str) -> Result<Frame> {
        let old = self.resolve(column)?;
        if name.trim().is_empty() || self.resolve(name).is_ok_and(|taken| taken != old) {
            return Err(Error::column(
                old,
                format!("cannot be called {name:?}: that is blank or taken"),
            ));
        }
        let renamed =
            self.columns().map(|(own, values)| (if own == old { name } else { own }, values));
        Frame::of_length(self.len(), renamed)
    }

    fn recode<S: AsRef<str>>(
        &self,
        column: &str,
        values: impl IntoIterator<Item = (S, S)>,
    ) -> Result<Frame> {
        let labels = self.labels(column)?;
        let (counts, mut levels) = (labels.counts(), labels.levels().to_vec());
        let known = NameIndex::new(labels.levels());
        for (old, new) in values {
            let (old, new) = (old.as_ref(), new.as_ref().trim());
            match known.find(old).filter(|&at| counts[at] > 0) {
                Some(at) => levels[at] = new.into(),
                None if new.is_empty() => {}
                None => {
                    return Err(Error::unknown("value", old, &labels.present())
                        .within(format!("column {column:?}")));
                }
            }
        }
        let recoded = (0..self.len()).map(|row| labels.code(row).map_or("", |code| &levels[code]));
        let recoded = Categorical::new(recoded);
        let numbers = Column::from(recoded.clone()).to_numbers(column).map(Column::Numeric);
        // Identifiers such as 007 and 7 are not the same number.
        let distinct =
            |numbers: &Column| numbers.to_categorical().levels().len() == recoded.levels().len();
        let numbers = numbers.ok().filter(distinct);
        self.clone().with(self.resolve(column)?, numbers.unwrap_or(recoded.into()))
    }

    fn derive(&self, name: &str, expression: &str) -> Result<Frame> {
        self.clone().with(self.resolve(name).unwrap_or(name), evaluate(self, expression)?)
    }

    fn filter(&self, condition: &str) -> Result<Frame> {
        Ok(self.subset(&rows_where(self, condition)?))
    }
}

pub(super) fn rows_where(frame: &Frame, condition: &str) -> Result<Vec<usize>> {
    let truth = evaluate(frame, condition)?.to_numbers(condition)?;
    match truth.iter().position(|&value| value != 0. && value != 1. && !value.is_nan()) {
        Some(row) => Err(Error::cell(condition, row, "a condition must be true or false")),
        None => Ok((0..frame.len()).filter(|&row| truth[row] == 1.).collect()),
    }
}
