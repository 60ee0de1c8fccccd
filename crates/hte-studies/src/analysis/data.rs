//! From the files that an analysis names to one table.

use std::path::{Path, PathBuf};

use hte_core::{Categorical, CohortBuilder, Context, Error, Frame, Names, Result, distinct_names};
use hte_data::{Mapping, Reader, Stack};
use serde::{Deserialize, Serialize};

use super::Roles;
use crate::Predictions;

/// Where the patients of an analysis are. Several tables are stacked, each as a group.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[non_exhaustive]
pub struct DataSpec {
    /// CSV, TSV or xlsx files with a row per patient, or - for standard input
    #[cfg_attr(feature = "clap", arg(required = true, value_name = "DATA"))]
    pub files: Vec<PathBuf>,
    /// Tables in memory, each with its name. They follow the files.
    #[serde(skip)]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub tables: Vec<(String, Frame)>,
    /// A file that renames, recodes, derives and filters, to bring the data into one form
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub map: Option<PathBuf>,
    /// Let model.json hold patients' rows, as a neighbour method needs
    #[cfg_attr(feature = "clap", arg(long))]
    pub keep_rows: bool,
    /// How the files are read.
    #[cfg_attr(feature = "clap", command(flatten))]
    pub reading: Reader,
}

pub(super) fn is_dash(path: &Path) -> bool {
    path == Path::new("-")
}

/// What a message calls the input at `path`.
fn shown(path: &Path) -> String {
    if is_dash(path) { "standard input".into() } else { path.display().to_string() }
}

/// The rows of all tables, and the roles of their columns.
pub(super) struct Data<'a> {
    /// A study may add columns before it calls [`builder`](Self::builder), but keeps the rows.
    pub(super) table: Frame,
    pub(super) roles: &'a Roles,
    /// The tables, as messages call them.
    sources: Names,
    /// Absent for one table without a mapping.
    stack: Option<Stack>,
}

impl<'a> Data<'a> {
    pub(super) fn read(spec: &DataSpec, roles: &'a Roles, cx: &Context) -> Result<Self> {
        let mapping = spec.map.as_ref().map(Mapping::read).transpose()?;
        let tables = spec.files.iter().map(|path| spec.reading.read_noting(path, cx));
        let mut tables = tables.collect::<Result<Vec<_>>>()?;
        let mut sources: Names = spec.files.iter().map(|path| shown(path)).collect();
        let mut groups = group_names(&spec.files);
        for (name, table) in &spec.tables {
            tables.push(table.clone());
            sources.push(name.clone());
            groups.push(name.clone());
        }
        match (&tables[..], &mapping) {
            ([], _) => return Err(Error::setting("the data", "must name at least one file")),
            ([one], None) => return Ok(Self { table: one.clone(), roles, sources, stack: None }),
            _ => {}
        }

        let labels: Names = tables.iter().flat_map(|table| roles.labels(table)).collect();
        let mut builder = Stack::builder(groups.into_iter().zip(tables)).labels(labels);
        builder = roles.id.iter().fold(builder, |builder, id| builder.id(id));
        let stack = builder.mapping(mapping.unwrap_or_default()).build(cx)?;
        let table = match sources.len() > 1 && roles.group.is_none() {
            true => stack.table().clone(),
            false => stack.table().without(&[stack.group()])?,
        };
        Ok(Self { table, roles, sources, stack: Some(stack) })
    }

    /// Starts the cohort that the roles describe.
    pub(super) fn builder(&self) -> Result<CohortBuilder> {
        let builder = self.roles.builder(&self.table)?;
        let Some(stack) = &self.stack else { return Ok(builder) };
        let builder = builder.origins(stack.named_origins());
        Ok(if self.table.has(stack.group()) { builder.group(stack.group()) } else { builder })
    }

    /// The number of the table that `row` is from, and its row there, both from 0.
    fn origin(&self, row: usize) -> (usize, usize) {
        self.stack.as_ref().map_or((0, row), |stack| stack.origin(row))
    }

    /// Makes an error about a cell name its file and its row there.
    pub(super) fn locate(&self, error: Error) -> Error {
        error.traced(|row| {
            let (source, row) = (row < self.table.len()).then(|| self.origin(row))?;
            Some((self.sources[source].clone(), row))
        })
    }

    /// Each prediction with its row, counted from 1, and its file if there are several.
    pub(super) fn with_origins(&self, predictions: &Predictions) -> Result<Frame> {
        let origins = predictions.rows.iter().map(|&row| self.origin(row));
        let (sources, rows): (Vec<u32>, Vec<f64>) =
            origins.map(|(source, row)| (source as u32, (row + 1) as f64)).unzip();
        let mut table = Frame::new([("row", rows)])?;
        for (name, column) in predictions.columns.columns() {
            table = table.with(name, column)?;
        }
        if self.sources.len() > 1 {
            table = table.with("file", Categorical::from_codes(sources, self.sources.clone()))?;
        }
        Ok(table)
    }
}

/// The files' names without folder and extension or, if that makes two alike, their paths from the
/// nearest folder that holds them all. Neither depends on where the analysis is run from.
fn group_names(files: &[PathBuf]) -> Names {
    let stem = |path: &PathBuf| shown(path.file_stem().map_or(path, Path::new));
    let stems = distinct_names(files.iter().map(stem));
    if stems.len() == files.len() {
        return stems;
    }
    let whole =
        Vec::from_iter(files.iter().map(|path| path.canonicalize().unwrap_or(path.clone())));
    let holds_all = |folder: &&Path| whole.iter().all(|path| path.starts_with(folder));
    let shared = whole[0].ancestors().skip(1).find(holds_all).unwrap_or(Path::new(""));
    whole.iter().map(|path| shown(path.strip_prefix(shared).unwrap_or(path))).collect()
}
