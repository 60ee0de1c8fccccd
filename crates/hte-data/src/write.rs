//! From a frame to CSV.

use std::fmt::Write as _;
use std::io::Write;

use hte_core::{Column, Error, Frame, Result};

/// Writes `frame` as CSV with a header, and with a blank cell for a gap.
///
/// Numbers read back to the same bits. Text that a spreadsheet would run as a formula, such as
/// `=1+1`, is written behind an apostrophe, which [`read_table`](crate::read_table) takes off again.
pub fn write_table(frame: &Frame, output: impl Write) -> Result<()> {
    let mut writer = csv::Writer::from_writer(output);
    writer.write_record(frame.names().iter().map(|name| as_text(name))).map_err(failed)?;
    let columns: Vec<Column> = frame.columns().map(|(_, column)| column).collect();
    let mut cell = String::new();
    for row in 0..frame.len() {
        for column in &columns {
            cell.clear();
            write_cell(&mut cell, column, row).map_err(failed)?;
            writer.write_field(&cell).map_err(failed)?;
        }
        writer.write_record(None::<&str>).map_err(failed)?;
    }
    writer.flush().map_err(failed)
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Io(error.to_string())
}

fn write_cell(cell: &mut String, column: &Column, row: usize) -> std::fmt::Result {
    match column {
        Column::Categorical(labels) => cell.write_str(&as_text(labels.label(row).unwrap_or(""))),
        Column::Numeric(values) => match values[row] {
            value if value.is_nan() => Ok(()),
            value if value == 0. || (1e-5..1e15).contains(&value.abs()) => write!(cell, "{value}"),
            value => write!(cell, "{value:e}"),
        },
    }
}

fn as_text(text: &str) -> String {
    if is_formula(text) { format!("'{text}") } else { text.into() }
}

/// Whether a spreadsheet would evaluate `text`, but for any apostrophes before it.
pub(crate) fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.trim_start().starts_with(['=', '+', '-', '@']) && !text.parse().is_ok_and(f64::is_finite)
}

/// What [`write_table`] writes, by which tests compare frames.
#[cfg(test)]
pub(crate) fn as_csv(frame: &Frame) -> String {
    let mut bytes = vec![];
    write_table(frame, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}
