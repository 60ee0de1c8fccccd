//! From a file to a frame.

use std::path::Path;

use hte_core::{Categorical, Column, Error, Frame, Result};

/// Reads a CSV file whose first line names the columns. Blank cells are gaps.
pub fn read_table(path: impl AsRef<Path>) -> Result<Frame> {
    let path = path.as_ref();
    let failed = |error| Error::data(error).within(path.display());
    let mut reader = csv::Reader::from_path(path).map_err(failed)?;
    let names = reader.headers().map_err(failed)?.clone();
    let records = reader.records().collect::<Result<Vec<_>, _>>().map_err(failed)?;
    Frame::new(names.iter().enumerate().map(|(position, name)| {
        let labels = Column::from(Categorical::new(records.iter().map(|cells| &cells[position])));
        (name, labels.to_numbers(name).map_or(labels, Column::Numeric))
    }))
}
