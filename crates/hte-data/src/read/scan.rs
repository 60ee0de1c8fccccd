//! One parallel pass over the rows of data.

use std::ops::Range;

use hte_core::{Categorical, Result};
use rayon::prelude::*;

use super::cell::{is_missing, trimmed};
use super::distinct::Distinct;
use super::header::{OPEN_QUOTE, Shape};
use super::limits;
use super::number::{Marks, plain};

/// The most pieces that are held at once.
const WAVE: usize = 16;

/// The cells of one column.
#[derive(Debug)]
pub(super) enum Cells {
    Numbers(Vec<f64>, Marks),
    Labels(Dictionary),
    /// Taken for plain numbers, which it does not hold.
    Spoilt,
}

/// Cells as codes into their distinct texts.
#[derive(Debug, Default)]
pub(super) struct Dictionary {
    pub codes: Vec<u32>,
    pub known: Distinct,
    /// The offset of the row where each text first stands.
    pub offsets: Vec<usize>,
}

impl Dictionary {
    fn code(&mut self, text: &str, offset: usize) -> u32 {
        let code = self.known.number(text);
        if code as usize == self.offsets.len() {
            self.offsets.push(offset);
        }
        code
    }
}

impl Cells {
    fn new(is_text: bool, capacity: usize) -> Self {
        match is_text {
            true => Self::Labels(Dictionary {
                codes: Vec::with_capacity(capacity),
                ..Dictionary::default()
            }),
            false => Self::Numbers(Vec::with_capacity(capacity), Marks::default()),
        }
    }

    #[inline]
    fn push(&mut self, cell: &str, offset: usize, missing: Option<&[String]>) {
        match self {
            Self::Numbers(values, _) if missing.is_some() && is_missing(cell, missing) => {
                values.push(f64::NAN)
            }
            Self::Numbers(values, marks) => match plain(cell, marks) {
                Some(value) => values.push(value),
                None if is_missing(cell, missing) => values.push(f64::NAN),
                None => *self = Self::Spoilt,
            },
            Self::Labels(labels) => {
                let code =
                    if cell.is_empty() { Categorical::GAP } else { labels.code(cell, offset) };
                labels.codes.push(code);
            }
            Self::Spoilt => {}
        }
    }

    fn append(&mut self, more: &Self) {
        match (&mut *self, more) {
            (Self::Numbers(values, marks), Self::Numbers(more, more_marks)) => {
                values.extend_from_slice(more);
                marks.join(*more_marks);
            }
            (Self::Labels(own), Self::Labels(more)) => {
                let texts = more.known.texts().zip(&more.offsets);
                let codes: Vec<u32> = texts.map(|(text, &offset)| own.code(text, offset)).collect();
                let recode = |&code: &u32| codes.get(code as usize).copied().unwrap_or(code);
                own.codes.extend(more.codes.iter().map(recode));
            }
            _ => *self = Self::Spoilt,
        }
    }

    fn distinct_labels(&self) -> usize {
        if let Self::Labels(labels) = self { labels.offsets.len() } else { 0 }
    }
}

/// The columns of some rows.
#[derive(Debug)]
pub(super) struct Scanned {
    pub columns: Vec<Cells>,
    pub rows: usize,
    pub empty_rows: usize,
    /// The offset up to which rows were read.
    end: usize,
}

/// What a pass needs to know.
#[derive(Debug)]
pub(super) struct Scanner<'a> {
    pub shape: &'a Shape<'a>,
    pub missing: Option<&'a [String]>,
    /// Whether each column is known to hold more than plain numbers.
    pub is_text: Vec<bool>,
}

impl Scanner<'_> {
    /// The first few rows, which show most columns of text for what they are.
    pub(super) fn first_rows(&self) -> Result<Scanned> {
        self.piece(self.shape.source.piece(self.shape.body.clone(), 1 << 15)?)
    }

    /// All rows, of which there are at most `lines`.
    pub(super) fn all_rows(&self, lines: usize) -> Result<Scanned> {
        let (source, body) = (self.shape.source, &self.shape.body);
        let (mut all, mut wave) = (self.start(body.start, lines), WAVE);
        while all.end < body.end {
            let mut pieces = vec![source.piece(all.end..body.end, limits::ROW_BYTES)?];
            while let Some(last) =
                pieces.last().filter(|last| last.end < body.end && pieces.len() < wave)
            {
                pieces.push(source.piece(last.end..body.end, limits::ROW_BYTES)?);
            }
            let scanned: Vec<_> =
                pieces.par_iter().map(|piece| self.piece(piece.clone())).collect();
            let mut parts = vec![];
            for (piece, part) in pieces.iter().zip(scanned) {
                if piece.start != all.end {
                    // The previous piece ended inside a cell of several lines, and later pieces may too.
                    wave = 1;
                    break;
                }
                let part = part?;
                if part.end == piece.start {
                    return Err(source.error(part.end, OPEN_QUOTE));
                }
                (all.end, all.rows, all.empty_rows) =
                    (part.end, all.rows + part.rows, all.empty_rows + part.empty_rows);
                parts.push(part.columns);
            }
            let append =
                |(at, own): (usize, &mut Cells)| parts.iter().for_each(|p| own.append(&p[at]));
            all.columns.par_iter_mut().enumerate().for_each(append);
            let labels = all.columns.iter().map(Cells::distinct_labels).sum();
            limits::check(labels, limits::LABELS, "distinct labels")?;
        }
        Ok(all)
    }

    fn start(&self, offset: usize, capacity: usize) -> Scanned {
        let columns = self.is_text.iter().map(|&is_text| Cells::new(is_text, capacity)).collect();
        Scanned { columns, rows: 0, empty_rows: 0, end: offset }
    }

    fn piece(&self, piece: Range<usize>) -> Result<Scanned> {
        let mut part = self.start(piece.start, piece.len() / (5 * self.is_text.len()));
        part.end = self.shape.source.rows(piece, |row, offset| {
            // In a single column, a quoted blank is the only way to write a gap.
            let is_gap = self.is_text.len() == 1 && row == [""];
            if !is_gap && row.iter().all(|cell| trimmed(cell).is_empty()) {
                part.empty_rows += 1;
                return Ok(true);
            }
            self.check_width(row, offset)?;
            let mut cells = row.iter().copied();
            for column in &mut part.columns {
                column.push(cells.next().map_or("", trimmed), offset, self.missing);
            }
            part.rows += 1;
            Ok(true)
        })?;
        Ok(part)
    }

    /// A row has as many cells as the header or, like most rows, differs by blanks at the end.
    fn check_width(&self, row: &[&str], offset: usize) -> Result<()> {
        let Shape { names, width, source, .. } = self.shape;
        let surplus_is_blank = || {
            row.iter().skip(names.len()).all(|cell| trimmed(cell).is_empty())
                && names.iter().skip(row.len()).all(String::is_empty)
        };
        if row.len() == names.len() || (row.len() == *width && surplus_is_blank()) {
            return Ok(());
        }
        let (cells, named, line) = (row.len(), names.len(), self.shape.header_line);
        let advice =
            if cells > named { "; put quotes around cells that hold the separator" } else { "" };
        let problem = format!(
            "the row is ragged: it has {cells} cells, and the header on line {line} has {named}{advice}"
        );
        Err(source.error(offset, problem))
    }
}
