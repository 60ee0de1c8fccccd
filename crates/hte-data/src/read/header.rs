//! Finding the separator, the header and the rows of data.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use hte_core::{Error, Result};

use super::cell::{as_label, is_missing, trimmed};
use super::limits;
use super::number::readings;
use super::records::Source;

/// Of separators that fit equally well the last is taken, because commas also occur in numbers.
const SEPARATORS: [u8; 4] = [b',', b'|', b';', b'\t'];
/// The rows that are looked at.
const SAMPLE: usize = 100;
const TOTALS: [&str; 5] = ["total", "totals", "grand total", "total:", "sum"];

/// Where the parts of a table are.
#[derive(Debug)]
pub(super) struct Shape<'a> {
    pub source: Source<'a>,
    /// One per column, blank where the header has none.
    pub names: Vec<String>,
    /// The usual number of cells in a row. It differs from the names' by blank cells at the end.
    pub width: usize,
    pub header_line: usize,
    pub body: Range<usize>,
    /// The line of a row of totals, which the body leaves out.
    pub totals_line: Option<usize>,
}

#[derive(Debug)]
struct Row {
    offset: usize,
    cells: Vec<String>,
}

impl Row {
    fn filled(&self) -> impl Iterator<Item = &String> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    fn numbers(&self) -> usize {
        self.filled().filter(|cell| is_missing(cell, None) || readings(cell) != [None; 2]).count()
    }

    fn is_comment(&self) -> bool {
        self.cells[0].starts_with('#')
    }

    /// Whether it could name columns: some cell is text, or the cells count upwards.
    fn could_name(&self) -> bool {
        let counts: Vec<i64> = self.filled().map_while(|cell| cell.parse().ok()).collect();
        self.numbers() < self.filled().count()
            || (counts.len() > 2
                && counts.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(1)))
    }
}

/// The first rows that are not blank, split by one separator.
#[derive(Debug)]
struct Sample<'a> {
    source: Source<'a>,
    rows: Vec<Row>,
    /// The commonest number of cells, by the cells that it accounts for.
    width: usize,
    /// The position of the header among the rows.
    header: usize,
}

impl<'a> Sample<'a> {
    fn new(source: Source<'a>, start: usize) -> Result<Self> {
        let mut rows = vec![];
        source.rows(
            source.piece(start..source.text.len(), limits::ROW_BYTES)?,
            |cells, offset| {
                let row =
                    Row { offset, cells: cells.iter().map(|cell| trimmed(cell).into()).collect() };
                if row.filled().next().is_some() {
                    rows.push(row);
                }
                Ok(rows.len() < SAMPLE)
            },
        )?;
        let mut counts = BTreeMap::<usize, usize>::new();
        rows.iter().for_each(|row| *counts.entry(row.cells.len()).or_default() += 1);
        // A number of cells that only one row has belongs to a title, or is a mistake.
        let weight = |&(width, count): &(usize, usize)| (count > 1, width * count);
        let width = counts.into_iter().max_by_key(weight).map_or(1, |(width, _)| width);
        let header = find_header(&rows, width);
        Ok(Self { source, rows, width, header })
    }

    /// How well the separator fits: whether it gives a header, and the rows of the usual width.
    /// `None` if it splits too little to be the separator.
    fn fit(&self) -> Option<(bool, usize)> {
        let header = self.rows.get(self.header)?;
        let usual = self.rows.iter().filter(|row| row.cells.len() == self.width).count();
        let splits = header.cells.len() > 1 && (self.width > 1 || self.header == 0);
        splits.then(|| (header.could_name(), if self.width > 1 { usual } else { 0 }))
    }

    /// Whether the header is one short because R wrote row numbers under no name.
    fn lacks_index_name(&self) -> bool {
        let (header, data) = (&self.rows[self.header], &self.rows[self.header + 1..]);
        let numbers: Vec<u64> = data.iter().map_while(|row| row.cells[0].parse().ok()).collect();
        let quoted = |row: &Row| self.source.text[row.offset..].trim_start().starts_with('"');
        header.cells.len() + 1 == self.width
            && data.iter().any(|row| row.cells.get(self.width - 1).is_some_and(|c| !c.is_empty()))
            && numbers.len() == data.len()
            && numbers.iter().collect::<HashSet<_>>().len() == data.len()
            && data.iter().all(quoted)
    }
}

/// The first row that names every column with data, if what stands above it can be a title.
fn find_header(rows: &[Row], width: usize) -> usize {
    let data = &rows[rows.len() / 2..];
    let has = |row: &Row, column: usize| row.cells.get(column).is_some_and(|cell| !cell.is_empty());
    let used: Vec<usize> = (0..width).filter(|&c| data.iter().any(|row| has(row, c))).collect();
    // The first column may be an index without a name.
    let names_all = |row: &Row| used.iter().skip(1).all(|&column| has(row, column));
    let is_title = |row: &Row| row.filled().count() < used.len().min(3) || row.is_comment();
    let is_remark = |row: &Row| row.is_comment() && row.cells.len() != width;
    let first_full = rows.iter().position(|row| !is_title(row)).unwrap_or(0);
    let Some(at) = rows.iter().position(|row| names_all(row) && !is_remark(row)) else {
        return first_full;
    };
    let numbers = rows[at].numbers();
    let heads_numbers = rows.get(at + 1).is_some_and(|next| numbers < next.numbers());
    if at == 0 || (numbers == 0 && heads_numbers) {
        at
    } else if rows[..at].iter().all(is_title) {
        // Without a sign that it names columns, the row is data below a header that is too short.
        if numbers == 0 || heads_numbers { at } else { at - 1 }
    } else {
        first_full
    }
}

impl<'a> Shape<'a> {
    pub(super) fn find(text: &'a str, separator: Option<char>) -> Result<Self> {
        let (stated, start) = match text.as_bytes() {
            [b's', b'e', b'p', b'=', stated, b'\r' | b'\n', ..] => {
                (Some(*stated).filter(|byte| !b"\"\r\n\0".contains(byte)), 5)
            }
            _ => (None, 0),
        };
        let sample = |separator| Sample::new(Source { text, separator }, start);
        let sample = match separator.map(|separator| separator as u8).or(stated) {
            Some(separator) => sample(separator)?,
            None => {
                let samples = SEPARATORS.into_iter().map(sample).collect::<Result<Vec<_>>>()?;
                match samples.into_iter().max_by_key(Sample::fit) {
                    Some(best) if best.fit().is_some() && !is_one_column(&best) => best,
                    _ => choose_spaces_or_one_column(sample(b' ')?, sample(b';')?),
                }
            }
        };
        Self::of(&sample)
    }

    fn of(sample: &Sample<'a>) -> Result<Self> {
        let source = sample.source;
        let Some(header) = sample.rows.get(sample.header) else {
            return Err(match source.text.find('"') {
                Some(offset) => source.error(offset, OPEN_QUOTE),
                None => Error::Malformed("the file is empty".into()),
            });
        };
        if !header.could_name() {
            return Err(source.error(
                header.offset,
                "there are numbers where the names of the columns should be",
            ));
        }
        let mut names: Vec<String> = header.cells.iter().map(|cell| as_label(cell)).collect();
        if sample.lacks_index_name() {
            names.insert(0, String::new());
        }
        let rest = source.piece(header.offset..source.text.len(), limits::ROW_BYTES)?;
        let start = source.rows(rest, |_, _| Ok(false))?;
        let totals = find_totals(sample, start)?;
        Ok(Self {
            source,
            names,
            width: sample.width,
            header_line: source.line(header.offset),
            body: start..totals.unwrap_or(source.text.len()),
            totals_line: totals.map(|offset| source.line(offset)),
        })
    }
}

pub(super) const OPEN_QUOTE: &str = "a quote opens and is not closed";

/// Whether the "separator" is the decimal comma of a single column below its name.
fn is_one_column(sample: &Sample) -> bool {
    sample.source.separator == b','
        && sample.width == 2
        && sample.rows[0].cells.len() == 1
        && !sample.rows[sample.header].could_name()
}

fn choose_spaces_or_one_column<'a>(spaces: Sample<'a>, whole: Sample<'a>) -> Sample<'a> {
    let data = spaces.rows.get(1..).unwrap_or_default();
    let regular = data.iter().all(|row| row.cells.len() == spaces.width);
    let numeric = data.iter().any(|row| row.numbers() > 0);
    if spaces.header == 0 && spaces.width > 1 && regular && numeric { spaces } else { whole }
}

/// The offset of a last row that starts with a word such as "Total", unless that is a usual value.
fn find_totals(sample: &Sample, body: usize) -> Result<Option<usize>> {
    let Source { text, separator } = sample.source;
    let filled = text.trim_end_matches(|c: char| c.is_whitespace() || c == char::from(separator));
    let Some(start) = filled.rfind(['\n', '\r']).filter(|&start| start > body) else {
        return Ok(None);
    };
    let mut is_totals = false;
    sample.source.rows(sample.source.piece(start..filled.len(), 1)?, |cells, _| {
        let filled =
            cells.iter().copied().map(trimmed).enumerate().filter(|(_, cell)| !cell.is_empty());
        let filled: Vec<(usize, &str)> = filled.collect();
        if let [(column, word), rest @ ..] = &filled[..] {
            // If "total" is a real label, as of a resection, other rows have it too.
            let earlier = || text[body..start].to_lowercase().contains(&word.to_lowercase());
            let data = &sample.rows[sample.header + 1..];
            let is_label = |row: &Row| {
                row.offset < start
                    && row
                        .cells
                        .get(*column)
                        .is_some_and(|c| !c.is_empty() && readings(c) == [None; 2])
            };
            is_totals = TOTALS.iter().any(|total| total.eq_ignore_ascii_case(word))
                && rest.iter().all(|(_, cell)| readings(cell) != [None; 2])
                && !(data.iter().any(is_label) && earlier());
        }
        Ok(false)
    })?;
    Ok(is_totals.then_some(start))
}
