//! The most that a table may hold. Past any of these it is refused.

use hte_core::{Error, Result};

/// Bytes of text.
pub const BYTES: usize = 1_500_000_000;
/// Lines.
pub const ROWS: usize = 10_000_000;
/// Columns.
pub const COLUMNS: usize = 20_000;
/// Lines times columns.
pub const CELLS: usize = 120_000_000;
/// Distinct labels in all columns together, identifiers included.
pub const LABELS: usize = 5_000_000;
/// Bytes in one row.
pub const ROW_BYTES: usize = 1 << 20;

pub(crate) fn check(count: usize, limit: usize, what: &str) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Error::data(format!("the table is over the limit of {limit} {what}")))
}

pub(crate) fn check_shape(rows: usize, columns: usize) -> Result<()> {
    check(rows, ROWS, "rows")?;
    check(columns, COLUMNS, "columns")?;
    check(rows.saturating_mul(columns), CELLS, "cells")
}
