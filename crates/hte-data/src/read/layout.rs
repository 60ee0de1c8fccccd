//! How a file was read.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Decimal;

/// How a file was read. It displays as one line, without the notes, and holds no patient's values.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Layout {
    /// The character between cells, in a text file.
    pub separator: Option<char>,
    /// The sheet, in a workbook.
    pub sheet: Option<String>,
    /// The decimal mark.
    pub decimal: Decimal,
    /// The line or sheet row, from 1, that names the columns. Those above it were skipped.
    pub header_line: usize,
    /// The rows below the header that were skipped because all their cells are blank.
    pub empty_rows: usize,
    /// What else was skipped or interpreted, such as an index column or merged spellings.
    pub notes: Vec<String>,
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.sheet, self.separator) {
            (Some(sheet), _) => write!(f, "sheet {sheet:?}")?,
            (_, Some('\t')) => write!(f, "separated by tabs")?,
            (_, separator) => write!(f, "separated by {:?}", separator.unwrap_or(','))?,
        }
        if self.decimal == Decimal::Comma {
            write!(f, ", decimal commas")?;
        }
        if self.header_line > 1 {
            write!(f, ", header on line {}", self.header_line)?;
        }
        match self.empty_rows {
            0 => Ok(()),
            1 => write!(f, ", 1 empty row skipped"),
            rows => write!(f, ", {rows} empty rows skipped"),
        }
    }
}
