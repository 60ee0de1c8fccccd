//! Rows of text under a header.

/// A table of text. Columns that hold only numbers are aligned to the right.
#[derive(Debug, Clone)]
pub struct Table {
    pub(crate) caption: String,
    pub(crate) header: Vec<String>,
    pub(crate) rows: Vec<Vec<String>>,
}

impl Table {
    /// A table without rows. The caption may be empty.
    pub fn new<S: Into<String>>(
        caption: impl Into<String>,
        header: impl IntoIterator<Item = S>,
    ) -> Self {
        let header = header.into_iter().map(Into::into).collect();
        Self { caption: caption.into(), header, rows: vec![] }
    }

    /// Adds a row, cut or padded to the header's length.
    pub fn row<S: Into<String>>(mut self, cells: impl IntoIterator<Item = S>) -> Self {
        let mut cells: Vec<String> = cells.into_iter().map(Into::into).collect();
        cells.resize(self.header.len(), String::new());
        self.rows.push(cells);
        self
    }

    /// Adds several rows.
    pub fn rows<R: IntoIterator<Item: Into<String>>>(
        self,
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        rows.into_iter().fold(self, Self::row)
    }

    /// The characters of each column's widest cell, added up.
    pub(crate) fn width(&self) -> usize {
        let widest = |at: usize| self.rows.iter().map(|row| row[at].chars().count()).max();
        (0..self.header.len()).filter_map(widest).sum()
    }

    /// Whether each column is one of numbers. The first names the rows, and never is.
    pub(crate) fn numeric(&self) -> Vec<bool> {
        let is_number = |cell: &str| {
            let digits = cell.trim_start_matches(['-', '–', '+', '<', '>', ' ']);
            digits.starts_with(|c: char| c.is_ascii_digit())
                || digits.is_empty()
                || ["undefined", "skipped", "development"].iter().any(|word| cell.starts_with(word))
        };
        let numeric = |at: usize| at > 0 && self.rows.iter().all(|row| is_number(&row[at]));
        (0..self.header.len()).map(numeric).collect()
    }
}
