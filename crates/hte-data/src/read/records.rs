//! Splitting text into rows of cells, piece by piece.

use std::io::Read;
use std::ops::Range;

use csv::StringRecord;
use hte_core::{Error, Result};
use rayon::prelude::*;

use super::limits;

/// Follows each piece. It arrives as a row of its own unless the piece ends within quotes.
const END: &str = "\n\0\0\n";

/// Text, and the character between its cells.
#[derive(Debug, Clone, Copy)]
pub(super) struct Source<'a> {
    pub text: &'a str,
    pub separator: u8,
}

impl Source<'_> {
    /// The line, from 1, of the row that starts at or after `offset`.
    pub fn line(&self, offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        let blank = bytes[offset..].iter().take_while(|byte| is_line_end(byte)).count();
        line_ends(&bytes[..offset + blank]) + 1
    }

    /// Reads as `line 1: problem`.
    pub fn error(&self, offset: usize, problem: impl std::fmt::Display) -> Error {
        Error::data(problem).within(format!("line {}", self.line(offset)))
    }

    /// About `size` bytes from the start of `within`, up to a line end.
    pub fn piece(&self, within: Range<usize>, size: usize) -> Result<Range<usize>> {
        let (bytes, least) = (self.text.as_bytes(), within.end.min(within.start + size));
        let more = bytes[least..within.end].iter().take_while(|byte| !is_line_end(byte)).count();
        limits::check(more, limits::ROW_BYTES, "bytes in a row")?;
        Ok(within.start..least + more)
    }

    /// Calls `take` with each row of `piece` and its offset, for as long as it returns `true`.
    ///
    /// Returns the offset up to which rows were taken. It is short of the end if a quote is open there.
    pub fn rows(
        &self,
        piece: Range<usize>,
        mut take: impl FnMut(&StringRecord, usize) -> Result<bool>,
    ) -> Result<usize> {
        let text = &self.text[piece.clone()];
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(self.separator)
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(1 << 15)
            .from_reader(text.as_bytes().chain(END.as_bytes()));
        let (mut row, quoted) = (StringRecord::new(), text.contains('"'));
        loop {
            let start = text.len().min(reader.position().byte() as usize);
            reader.read_record(&mut row).map_err(Error::data)?;
            let end = reader.position().byte() as usize;
            if end >= text.len() + END.len() {
                return Ok(if row.as_slice() == END.trim() {
                    piece.end
                } else {
                    piece.start + start
                });
            }
            if quoted && !closes_its_quotes(&row, &text[start..end.min(text.len())]) {
                return Ok(piece.start + start);
            }
            if !take(&row, piece.start + start)? {
                return Ok(piece.start + end.min(text.len()));
            }
        }
    }
}

/// Whether each cell of several lines is properly quoted. Two stray quotes would otherwise swallow
/// the rows between them without a trace.
fn closes_its_quotes(row: &StringRecord, raw: &str) -> bool {
    let spans_lines = |text: &str| text.bytes().fold(false, |any, byte| any | is_line_end(&byte));
    let is_quoted = |cell: &str| raw.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
    !spans_lines(row.as_slice()) || row.iter().filter(|cell| spans_lines(cell)).all(is_quoted)
}

fn is_line_end(byte: &u8) -> bool {
    (*byte == b'\n') | (*byte == b'\r')
}

/// The number of line ends, of any of the three kinds.
pub(super) fn line_ends(bytes: &[u8]) -> usize {
    // Short blocks let the counts stay in bytes, which the compiler vectorises.
    let block = |(own, next): (&[u8], &[u8])| {
        let ends = |(&a, &b): (&u8, &u8)| u8::from((a == b'\n') | ((a == b'\r') & (b != b'\n')));
        usize::from(own.iter().zip(next).map(ends).fold(0, u8::wrapping_add))
    };
    let Some(last) = bytes.last() else { return 0 };
    let blocks = bytes.par_chunks(224).zip(bytes[1..].par_chunks(224)).with_min_len(4096);
    blocks.map(block).sum::<usize>() + usize::from(is_line_end(last))
}
