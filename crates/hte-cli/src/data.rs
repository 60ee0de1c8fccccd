//! From the files that the user names to one table.

use std::io::stdin;
use std::path::{Path, PathBuf};

use clap::Args;
use hte::data::{Decimal, Mapping, Reader, Stack};
use hte::{CohortBuilder, Context, Error, Frame, Names, Result, distinct_names};

use crate::roles::Roles;

/// How to read a file, where it cannot be told from the file.
#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub(crate) struct Reading {
    /// The character between cells, or "tab" [default: found from the file]
    #[arg(long, value_name = "CHAR", value_parser = separator)]
    separator: Option<char>,
    /// The decimal mark [default: found from the file]
    #[arg(long, value_name = "MARK", value_parser = ["point", "comma"])]
    decimal: Option<String>,
    /// The only spellings of a gap, besides a blank cell [default: NA, n/a and the like]
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Option<Vec<String>>,
    /// The sheet of a workbook [default: the one with the most cells]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

fn separator(text: &str) -> Result<char, std::char::ParseCharError> {
    if text == "tab" { Ok('\t') } else { text.parse() }
}

impl Reading {
    /// Reads a file, or standard input for `-`, and notes how.
    pub(crate) fn read(&self, path: &Path, cx: &Context) -> Result<Frame> {
        let mut reader = self.separator.into_iter().fold(Reader::new(), Reader::separator);
        reader = self.missing.iter().fold(reader, Reader::missing);
        reader = self.sheet.iter().fold(reader, Reader::sheet);
        if let Some(mark) = &self.decimal {
            reader = reader.decimal(if mark == "comma" { Decimal::Comma } else { Decimal::Point });
        }
        let (table, layout) = match is_dash(path) {
            true => reader.read(stdin().lock()).map_err(|error| error.within(shown(path)))?,
            false => reader.read_path(path)?,
        };
        // A result is shared, so it names no folder of the user's.
        let name = shown(path.file_name().map_or(path, Path::new));
        cx.note(format!("read {name}: {layout}"));
        layout.notes.iter().for_each(|note| cx.note(format!("read {name}: {note}")));
        Ok(table)
    }
}

/// Whether `path` stands for standard input or output.
pub(crate) fn is_dash(path: &Path) -> bool {
    path == Path::new("-")
}

/// What a message calls the input at `path`.
pub(crate) fn shown(path: &Path) -> String {
    if is_dash(path) { "standard input".into() } else { path.display().to_string() }
}

/// The rows of all files, and the roles of their columns.
pub(crate) struct Data<'a> {
    /// A command may add columns before it calls [`builder`](Self::builder), but keeps the rows.
    pub table: Frame,
    roles: &'a Roles,
    files: &'a [PathBuf],
    /// Absent for one file without a mapping.
    stack: Option<Stack>,
}

impl<'a> Data<'a> {
    /// Stacks the `tables` that were read from `files`.
    pub(crate) fn new(
        files: &'a [PathBuf],
        tables: Vec<Frame>,
        mapping: Option<Mapping>,
        roles: &'a Roles,
        cx: &Context,
    ) -> Result<Self> {
        if let ([table], None) = (&tables[..], &mapping) {
            return Ok(Self { table: table.clone(), roles, files, stack: None });
        }
        let labels: Names = tables.iter().flat_map(|table| roles.labels(table)).collect();
        let builder = Stack::builder(study_names(files).into_iter().zip(tables)).labels(labels);
        let builder = roles.id.iter().fold(builder, |builder, id| builder.id(id));
        let stack = builder.mapping(mapping.unwrap_or_default()).build(cx)?;
        let table = match files.len() > 1 && roles.group.is_none() {
            true => stack.table().clone(),
            false => stack.table().without(&[stack.group()])?,
        };
        Ok(Self { table, roles, files, stack: Some(stack) })
    }

    /// Starts the cohort that the flags describe.
    pub(crate) fn builder(&self) -> Result<CohortBuilder> {
        let builder = self.roles.builder(&self.table)?;
        let Some(stack) = &self.stack else { return Ok(builder) };
        let builder = builder.origins(stack.named_origins());
        Ok(if self.table.has(stack.group()) { builder.group(stack.group()) } else { builder })
    }

    /// The files, as messages call them.
    pub(crate) fn files(&self) -> Names {
        self.files.iter().map(|path| shown(path)).collect()
    }

    /// The number of the file that `row` of the table is from, and its row there, both from 0.
    pub(crate) fn origin(&self, row: usize) -> (usize, usize) {
        self.stack.as_ref().map_or((0, row), |stack| stack.origin(row))
    }

    /// Makes an error about a cell name its file and its row there.
    pub(crate) fn locate(&self, error: Error) -> Error {
        error.traced(|row| {
            let (file, row) = (row < self.table.len()).then(|| self.origin(row))?;
            Some((shown(&self.files[file]), row))
        })
    }
}

/// The files' names without folder and extension or, if that makes two alike, their paths.
fn study_names(files: &[PathBuf]) -> Names {
    let stem = |path: &PathBuf| shown(path.file_stem().map_or(path, Path::new));
    let stems = distinct_names(files.iter().map(stem));
    if stems.len() == files.len() { stems } else { files.iter().map(|path| shown(path)).collect() }
}
