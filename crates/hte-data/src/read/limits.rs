//! The most that a table may hold. Past any of these it is refused.

use hte_core::{Error, Result};

/// Bytes of text.
pub(crate) const BYTES: usize = 1_500_000_000;
/// Lines.
pub(crate) const ROWS: usize = 10_000_000;
/// Columns.
pub(crate) const COLUMNS: usize = 20_000;
/// Lines times columns.
pub(crate) const CELLS: usize = 120_000_000;
/// Distinct labels in all columns together, identifiers included.
pub(crate) const LABELS: usize = 5_000_000;
/// Bytes in one row.
pub(crate) const ROW_BYTES: usize = 1 << 20;
/// Bytes in a workbook once it is unpacked.
#[cfg(feature = "xlsx")]
pub(crate) const WORKBOOK_BYTES: usize = 500_000_000;
/// Bytes in a workbook's list of shared texts, which is held whole.
#[cfg(feature = "xlsx")]
pub(crate) const SHARED_TEXT_BYTES: usize = 150_000_000;
/// Bytes in a workbook's list of styles, which is held whole.
#[cfg(feature = "xlsx")]
pub(crate) const STYLE_BYTES: usize = 10_000_000;
/// Rows times the indicator columns that [`Encode`](crate::Encode) makes.
pub(crate) const INDICATOR_CELLS: usize = 500_000_000;

pub(crate) fn check(count: usize, limit: usize, what: &str) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Error::Limit(format!("the table is over the limit of {limit} {what}")))
}

pub(crate) fn check_shape(rows: usize, columns: usize) -> Result<()> {
    check(rows, ROWS, "rows")?;
    check(columns, COLUMNS, "columns")?;
    check(rows.saturating_mul(columns), CELLS, "cells")
}
