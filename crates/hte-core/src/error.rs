//! The one error type.

use std::fmt::Display;

use serde::Serialize;

use crate::Undefined;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The most known names among which the nearest is sought.
const COMPARED: usize = 20_000;

/// Why something could not be done. Each message names the column, row, fold or setting at fault.
///
/// To act on the kind of error, match on its [`root`](Self::root):
///
/// ```
/// use hte_core::{Cohort, Error, Frame};
///
/// let cohort = Cohort::adverse(Frame::empty(2), [0., 1.])?.observational([true, false])?;
/// let error = cohort.with_propensity([1., 0.5]).unwrap_err().within("site A");
/// assert!(matches!(error.root(), Error::NoOverlap(_)));
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A name that is not among the known ones.
    #[error("there is no {what} {name:?}; {hint}")]
    Unknown {
        /// The kind of name, such as "column".
        what: String,
        /// The name asked for.
        name: String,
        /// The nearest known name, or the known names.
        hint: String,
    },
    /// A column that is refused, or whose role the user must state.
    #[error("column {name:?} {problem}")]
    Column {
        /// The column's name.
        name: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A single value that cannot be used.
    #[error("column {column:?}, row {}: {problem}", row + 1)]
    Cell {
        /// The column's name.
        column: String,
        /// The row, counted from 0. The message counts from 1.
        row: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// A [`Cell`](Self::Cell) whose row has been traced back to the source table.
    #[error("{0}")]
    Located(Box<Error>),
    /// A setting that is out of range, lacking, or at odds with another.
    #[error("{name} {problem}")]
    Setting {
        /// The setting's name.
        name: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A file or stream that could not be read or written.
    #[error("{0}")]
    Io(String),
    /// A file or text that does not follow its format.
    #[error("{0}")]
    Malformed(String),
    /// Input past a stated limit.
    #[error("{0}")]
    Limit(String),
    /// Arguments that do not fit together, such as lists of different lengths.
    #[error("{0}")]
    Mismatch(String),
    /// Too few patients, events, groups or arms for what was asked.
    #[error("{0}")]
    TooFew(String),
    /// Some patients have nobody like them in the other arm.
    #[error("no overlap: {0}")]
    NoOverlap(String),
    /// A fit that did not reach a finite solution.
    #[error("{0}")]
    NoConvergence(String),
    /// A figure that these data do not define.
    #[error(transparent)]
    Undefined(#[from] Undefined),
    /// A problem of no other kind, such as one that a user's own learner reports.
    #[error("{0}")]
    Data(String),
    /// The work was cancelled through its [`Context`](crate::Context).
    #[error("cancelled")]
    Cancelled,
    /// An error, and the file, line or fold where it arose.
    #[error("{place}: {error}")]
    Within {
        /// Where it arose.
        place: String,
        /// What went wrong there.
        error: Box<Error>,
    },
}

impl Error {
    /// `name` is not among the `known` names of a `what`; suggests the nearest.
    pub fn unknown<S: AsRef<str>>(what: &str, name: &str, known: &[S]) -> Self {
        // Names are cut short, because the cost of an edit distance is the product of their lengths.
        let start = |text: &str| text.chars().take(64).collect::<String>().to_lowercase();
        let own = start(name);
        let likeness = |other: &str| strsim::normalized_damerau_levenshtein(&own, &start(other));
        let scored =
            known.iter().take(COMPARED).map(|other| (likeness(other.as_ref()), other.as_ref()));
        let hint = match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((likeness, nearest)) if likeness >= 0.6 => format!("did you mean {nearest:?}?"),
            Some(_) => {
                format!("there are {}", list(known.iter().map(|k| format!("{:?}", k.as_ref()))))
            }
            None => "there are none".into(),
        };
        Self::Unknown { what: what.into(), name: name.into(), hint }
    }

    /// Reads as `column "name" problem`.
    pub fn column(name: &str, problem: impl Display) -> Self {
        Self::Column { name: name.into(), problem: problem.to_string() }
    }

    /// Reads as `column "name", row 1: problem` for `row` 0.
    pub fn cell(column: &str, row: usize, problem: impl Display) -> Self {
        Self::Cell { column: column.into(), row, problem: problem.to_string() }
    }

    /// Reads as `name problem`.
    pub fn setting(name: &str, problem: impl Display) -> Self {
        Self::Setting { name: name.into(), problem: problem.to_string() }
    }

    /// A problem of [no other kind](Self::Data).
    pub fn data(problem: impl Display) -> Self {
        Self::Data(problem.to_string())
    }

    /// Says where the error arose. Cancellation has no place, and stays as it is.
    pub fn within(self, place: impl Display) -> Self {
        match self {
            Self::Cancelled => self,
            error => Self::Within { place: place.to_string(), error: Box::new(error) },
        }
    }

    /// What went wrong, without the files, lines and folds around it.
    pub fn root(&self) -> &Self {
        match self {
            Self::Within { error, .. } | Self::Located(error) => error.root(),
            root => root,
        }
    }

    /// Makes an error about a cell name the file and the row there, which `origin` gives for its row.
    pub fn traced(self, origin: impl FnOnce(usize) -> Option<(String, usize)>) -> Self {
        match self {
            Self::Cell { column, row, problem } => match origin(row) {
                Some((file, row)) => Self::Cell { column, row, problem }.within(file),
                None => Self::Cell { column, row, problem },
            },
            Self::Located(cell) => cell.traced(origin),
            Self::Within { place, error } => error.traced(origin).within(place),
            other => other,
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

/// Checks a setting: unless `holds`, the error reads `name must be requirement, not value`.
pub fn require(holds: bool, name: &str, requirement: &str, value: impl Display) -> Result<()> {
    if holds {
        return Ok(());
    }
    Err(Error::setting(name, format!("must be {requirement}, not {value}")))
}

/// Joins items for a message, and counts those past the twelfth.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(12).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
