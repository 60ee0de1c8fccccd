//! From a file to a frame.
//!
//! The first lines give the separator and header. The rest is scanned in parallel
//! into plain numbers or labels, and the labels that spell numbers in some other way are
//! then converted. A workbook becomes text first.

mod bytes;
mod cell;
mod distinct;
mod header;
mod labels;
mod layout;
pub(crate) mod limits;
mod number;
mod records;
mod scan;
mod table;
#[cfg(test)]
mod tests;
#[cfg(feature = "xlsx")]
mod workbook;

use std::io::Read;
use std::path::Path;

use hte_core::{Context, Error, Frame, Result, require};
use serde::{Deserialize, Serialize};

pub use bytes::read_text;
pub use layout::Layout;
pub use number::Decimal;

/// Reads a CSV, TSV or xlsx file, as [`Reader`] does by default.
pub fn read_table(path: impl AsRef<Path>) -> Result<Frame> {
    Ok(Reader::new().read_path(path)?.0)
}

/// Reads tables as people and spreadsheets save them, and says how it read them.
///
/// Separator, decimal mark and header are found unless they are given. A column of numbers is
/// numeric. Any other column is categorical, and so are zero-padded or over-long whole numbers,
/// which are identifiers. What could be read in two ways is an error that names the line.
///
/// ```
/// use hte_data::{Decimal, Reader};
///
/// let file = "Ward 4, March\n\nage;sex\n71,5;Male\nn/a; male\n";
/// let (frame, layout) = Reader::new().read(file.as_bytes())?;
/// assert_eq!(frame.numbers("age")?[0], 71.5);
/// assert_eq!(frame.labels("sex")?.levels(), ["Male"]);
/// assert_eq!((layout.header_line, layout.decimal), (3, Decimal::Comma));
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Reading"))]
pub struct Reader {
    /// The character between cells, or "tab" [default: found from the file]
    #[cfg_attr(feature = "clap", arg(long, value_name = "CHAR", value_parser = separator))]
    separator: Option<char>,
    /// The decimal mark [default: found from the file]
    #[cfg_attr(feature = "clap", arg(long, value_name = "MARK"))]
    decimal: Option<Decimal>,
    /// The only spellings of a gap, besides a blank cell [default: NA, n/a and the like]
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B", value_delimiter = ','))]
    #[cfg_attr(feature = "clap", arg(allow_hyphen_values = true))]
    missing: Option<Vec<String>>,
    /// The sheet of a workbook [default: the one with the most cells]
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    #[cfg_attr(not(feature = "xlsx"), allow(dead_code))]
    sheet: Option<String>,
}

#[cfg(feature = "clap")]
fn separator(text: &str) -> Result<char, std::char::ParseCharError> {
    if text == "tab" { Ok('\t') } else { text.parse() }
}

impl Reader {
    /// A reader that finds everything out from the file.
    pub fn new() -> Self {
        Self::default()
    }

    /// The character between the cells of a text file.
    pub fn separator(self, separator: char) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// The decimal mark. The other mark then groups thousands.
    pub fn decimal(self, decimal: Decimal) -> Self {
        Self { decimal: Some(decimal), ..self }
    }

    /// Takes blank cells and exactly these `spellings` for gaps, in place of the usual spellings.
    /// Use it where `NA` is a real level, or `-99` is a gap.
    pub fn missing<S: Into<String>>(self, spellings: impl IntoIterator<Item = S>) -> Self {
        Self { missing: Some(spellings.into_iter().map(Into::into).collect()), ..self }
    }

    /// The sheet of a workbook. By default it is the visible sheet with the most cells.
    pub fn sheet(self, sheet: impl Into<String>) -> Self {
        Self { sheet: Some(sheet.into()), ..self }
    }

    /// Reads a file. Its content tells the format, not its name.
    pub fn read_path(&self, path: impl AsRef<Path>) -> Result<(Frame, Layout)> {
        let path = path.as_ref();
        let read = bytes::of_file(path).and_then(|bytes| self.read_bytes(&bytes));
        read.map_err(|error| error.within(path.display()))
    }

    /// Reads a file, or standard input for `-`, and notes how. The notes name no folder.
    pub fn read_noting(&self, path: &Path, cx: &Context) -> Result<Frame> {
        let (name, (table, layout)) = if path == Path::new("-") {
            let name = "standard input";
            (name.into(), self.read(std::io::stdin().lock()).map_err(|error| error.within(name))?)
        } else {
            (path.file_name().unwrap_or_default().to_string_lossy(), self.read_path(path)?)
        };
        cx.note(format!("read {name}: {layout}"));
        layout.notes.iter().for_each(|note| cx.note(format!("read {name}: {note}")));
        Ok(table)
    }

    /// Reads `input`, such as standard input, to its end.
    pub fn read(&self, input: impl Read) -> Result<(Frame, Layout)> {
        self.read_bytes(&bytes::of_stream(input)?)
    }

    /// Reads a file that is already in memory.
    pub(crate) fn read_bytes(&self, bytes: &[u8]) -> Result<(Frame, Layout)> {
        limits::check(bytes.len(), limits::BYTES, "bytes")?;
        if let Some(separator) = self.separator {
            let usable = separator.is_ascii() && !"\"\r\n\0".contains(separator);
            require(
                usable,
                "the separator",
                "an ASCII character but a quote or line end",
                separator,
            )?;
        }
        if bytes.starts_with(b"PK\x03\x04") {
            #[cfg(feature = "xlsx")]
            return workbook::read(self, bytes);
            #[cfg(not(feature = "xlsx"))]
            return Err(Error::Malformed("reading a workbook needs the `xlsx` feature".into()));
        }
        if bytes.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err(Error::Malformed(
                "this is an old or locked workbook; save it as xlsx or CSV".into(),
            ));
        }
        table::read(self, &bytes::decoded(bytes)?)
    }
}
