//! Splitting text into rows of cells, piece by piece.

use std::io::Read;
use std::ops::Range;

use csv::StringRecord;
use hte_core::{Error, Result};
use rayon::prelude::*;

use super::limits;

/// Follows each piece. It arrives as a row of its own unless the piece ends within quotes.
const END: &str = "\n\0\0\n";

/// Is given the cells of a row and its offset, and says whether to go on.
pub(super) trait Take: FnMut(&[&str], usize) -> Result<bool> {}

impl<F: FnMut(&[&str], usize) -> Result<bool>> Take for F {}

/// Text, and the character between its cells.
#[derive(Debug, Clone, Copy)]
pub(super) struct Source<'a> {
    pub text: &'a str,
    pub separator: u8,
}

impl Source<'_> {
    /// The line, from 1, of the row that starts at or after `offset`.
    pub(super) fn line(&self, offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        let blank = bytes[offset..].iter().take_while(|byte| is_line_end(byte)).count();
        line_ends(&bytes[..offset + blank]) + 1
    }

    /// Reads as `line 1: problem`.
    pub(super) fn error(&self, offset: usize, problem: impl std::fmt::Display) -> Error {
        Error::Malformed(problem.to_string()).within(format!("line {}", self.line(offset)))
    }

    /// About `size` bytes from the start of `within`, up to a line end.
    pub(super) fn piece(&self, within: Range<usize>, size: usize) -> Result<Range<usize>> {
        let (bytes, least) = (self.text.as_bytes(), within.end.min(within.start + size));
        let after = bytes[least..within.end].iter().take(limits::ROW_BYTES + 1);
        let more = after.take_while(|byte| !is_line_end(byte)).count();
        let before = bytes[within.start..least].iter().rev().take_while(|byte| !is_line_end(byte));
        limits::check(before.count() + more, limits::ROW_BYTES, "bytes in a row")?;
        Ok(within.start..least + more)
    }

    /// Calls `take` with each row of `piece`.
    ///
    /// Returns the offset up to which rows were taken. It is short of the end if a quote is open there.
    pub(super) fn rows(&self, piece: Range<usize>, take: impl Take) -> Result<usize> {
        match self.text[piece.clone()].contains('"') {
            true => self.quoted_rows(piece, take),
            false => self.plain_rows(piece, take),
        }
    }

    /// Without quotes the cells are slices of the text, and finding them takes no branch per byte.
    fn plain_rows(&self, piece: Range<usize>, mut take: impl Take) -> Result<usize> {
        let (text, mut cells) = (&self.text[piece.clone()], vec![]);
        let (mut row_start, mut cell_start) = (0, 0);
        for (block, bytes) in text.as_bytes().chunks(64).enumerate() {
            let mut ends = cell_ends(bytes, self.separator);
            while ends != 0 {
                let end = 64 * block + ends.trailing_zeros() as usize;
                ends &= ends - 1;
                cells.push(&text[cell_start..end]);
                cell_start = end + 1;
                if text.as_bytes()[end] != self.separator {
                    if end > row_start && !take(&cells, piece.start + row_start)? {
                        return Ok(piece.start + end);
                    }
                    cells.clear();
                    row_start = cell_start;
                }
            }
        }
        if row_start < text.len() {
            cells.push(&text[cell_start..]);
            take(&cells, piece.start + row_start)?;
        }
        Ok(piece.end)
    }

    fn quoted_rows(&self, piece: Range<usize>, mut take: impl Take) -> Result<usize> {
        let text = &self.text[piece.clone()];
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(self.separator)
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(1 << 15)
            .from_reader(text.as_bytes().chain(END.as_bytes()));
        let mut row = StringRecord::new();
        loop {
            let start = text.len().min(reader.position().byte() as usize);
            reader.read_record(&mut row).map_err(|error| Error::Malformed(error.to_string()))?;
            let end = reader.position().byte() as usize;
            if end >= text.len() + END.len() {
                return Ok(if row.as_slice() == END.trim() {
                    piece.end
                } else {
                    piece.start + start
                });
            }
            if !closes_its_quotes(&row, &text[start..end.min(text.len())]) {
                return Ok(piece.start + start);
            }
            if !take(&row.iter().collect::<Vec<_>>(), piece.start + start)? {
                return Ok(piece.start + end.min(text.len()));
            }
        }
    }
}

/// A bit for each of up to 64 `bytes` that ends a cell.
#[inline]
fn cell_ends(bytes: &[u8], separator: u8) -> u64 {
    let mut flags = [0; 64];
    for (flag, byte) in flags.iter_mut().zip(bytes) {
        *flag = u8::from((*byte == separator) | is_line_end(byte));
    }
    // The product gathers the low bits of eight bytes in its top byte.
    let gather =
        |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight))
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
