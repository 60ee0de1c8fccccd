//! A sheet of an xlsx workbook, as text for the one reader.

use std::io::Cursor;

use calamine::{DataRef, DataType as _, Reader as _, SheetType, SheetVisible, Xlsx};
use hte_core::{Error, Frame, Result, find_name, list};
use zip::ZipArchive;

use super::number::{Marks, plain};
use super::{Layout, Reader, limits, table};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

pub(super) fn read(settings: &Reader, bytes: &[u8]) -> Result<(Frame, Layout)> {
    check_unpacked_sizes(bytes)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let sheets =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let sheets =
        sheets.filter(|sheet| sheet.visible == SheetVisible::Visible || settings.sheet.is_some());
    let mut names: Vec<String> = sheets.map(|sheet| sheet.name.clone()).collect();
    if let Some(name) = &settings.sheet {
        let at = find_name(&names, name).ok_or_else(|| Error::unknown("sheet", name, &names))?;
        names = vec![names.swap_remove(at)];
    }
    let mut largest: Option<(&String, Sheet)> = None;
    for name in &names {
        let sheet = Sheet::read(&mut workbook, name)?;
        if largest.as_ref().is_none_or(|(_, largest)| sheet.cells > largest.cells) {
            largest = Some((name, sheet));
        }
    }
    let (name, sheet) =
        largest.ok_or_else(|| Error::Malformed("the workbook has no visible sheet".into()))?;
    let (frame, mut layout) = table::read(&settings.clone().separator(','), &sheet.into_text())
        .map_err(|error| error.within(format!("sheet {name:?}")))?;
    if names.len() > 1 {
        layout.notes.push(format!("of the sheets {}, the largest was read", list(&names)));
    }
    Ok((frame, Layout { separator: None, sheet: Some(name.clone()), ..layout }))
}

/// A small file can unpack to a thousand times its size. Its directory tells by how much, and `zip`
/// refuses a part that grows past what the directory says.
fn check_unpacked_sizes(bytes: &[u8]) -> Result<()> {
    let archive = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    let mut total = 0_usize;
    for at in 0..archive.len() {
        let part = archive.by_index_data(at).map_err(unreadable)?;
        let size = usize::try_from(part.size()).unwrap_or(usize::MAX);
        let name = part.name_raw().to_ascii_lowercase();
        if name.ends_with(b"sharedstrings.xml") {
            limits::check(size, limits::SHARED_TEXT_BYTES, "bytes of shared text in a workbook")?;
        } else if name.ends_with(b"styles.xml") {
            limits::check(size, limits::STYLE_BYTES, "bytes of styles in a workbook")?;
        }
        total = total.saturating_add(size);
    }
    limits::check(total, limits::WORKBOOK_BYTES, "bytes in an unpacked workbook; save it as CSV")
}

fn unreadable(error: impl std::fmt::Display) -> Error {
    Error::Malformed(format!("this is not a readable xlsx workbook: {error}"))
}

/// The rows of a sheet as CSV.
#[derive(Default)]
struct Sheet {
    /// Each row's text, with the position of its last cell.
    lines: Vec<(String, usize)>,
    cells: usize,
    width: usize,
}

impl Sheet {
    fn read(workbook: &mut Workbook, name: &str) -> Result<Self> {
        let (mut sheet, mut bytes) = (Self::default(), 0);
        let mut cells = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
        while let Some(cell) = cells.next_cell().map_err(unreadable)? {
            let text = as_text(cell.get_value())?;
            if text.is_empty() {
                continue;
            }
            let (row, column) = (cell.get_position().0 as usize, cell.get_position().1 as usize);
            let rows = sheet.lines.len().max(row + 1);
            (sheet.cells, sheet.width) = (sheet.cells + 1, sheet.width.max(column + 1));
            bytes += text.len();
            limits::check_shape(rows, sheet.width)?;
            // The text is held twice, as lines and whole.
            limits::check(bytes, limits::BYTES / 3, "bytes in a sheet")?;
            sheet.lines.resize(rows, Default::default());
            let (line, last) = &mut sheet.lines[row];
            if column <= *last && !line.is_empty() {
                return Err(Error::Malformed(format!(
                    "the cells of row {} are out of order",
                    row + 1
                )));
            }
            line.extend(std::iter::repeat_n(',', column - *last));
            line.push_str(&text);
            *last = column;
        }
        Ok(sheet)
    }

    fn into_text(self) -> String {
        let mut text = String::new();
        for (line, last) in self.lines {
            if !line.is_empty() {
                text.push_str(&line);
                text.extend(std::iter::repeat_n(',', self.width - 1 - last));
            }
            text.push('\n');
        }
        text
    }
}

fn as_text(value: &DataRef) -> Result<String> {
    // Without line breaks in cells, the lines of errors are the rows of the sheet.
    let quoted = |text: &str| match text.trim() {
        "" => String::new(),
        text => format!("\"{}\"", text.replace('"', "\"\"").replace(['\r', '\n'], " ")),
    };
    limits::check(value.get_string().map_or(0, str::len), limits::ROW_BYTES, "bytes in a row")?;
    Ok(match value {
        DataRef::Empty => String::new(),
        DataRef::Int(whole) => whole.to_string(),
        DataRef::Float(number) => unambiguous(*number),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::Error(error) => quoted(&error.to_string()),
        DataRef::SharedString(text) => quoted(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            quoted(text)
        }
        DataRef::DateTime(time) if time.is_duration() => unambiguous(time.as_f64()),
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
    })
}

/// Text that cannot pass for grouped thousands or an identifier.
fn unambiguous(number: f64) -> String {
    let (text, mut marks) = (number.to_string(), Marks::default());
    let clear = plain(&text, &mut marks).is_some() && marks.seen == marks.certain;
    if clear { text } else { format!("{number:e}") }
}
