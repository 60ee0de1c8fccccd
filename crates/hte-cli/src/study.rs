//! What every study's command does: check, read, run, write and summarise.

use std::path::{Path, PathBuf};

use clap::Args;
use hte::data::{Mapping, write_table};
use hte::report::words::printable;
use hte::report::{Page, Report};
use hte::studies::{Findings, Predictions};
use hte::{Categorical, Cohort, Context, Error, Frame, PatientRows, Result};
use serde::Serialize;

use crate::data::{Data, Reading};
use crate::output::{File, Folder};
use crate::roles::Roles;
use crate::terminal;

/// The arguments that all studies share.
#[derive(Args)]
pub(crate) struct Study {
    /// CSV, TSV or xlsx files with a row per patient, or - for standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The folder for result.json, predictions.csv, model.json, report.html and figures/
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace an earlier result in that folder
    #[arg(long)]
    overwrite: bool,
    /// Let model.json hold patients' rows, as a neighbour method needs
    #[arg(long)]
    keep_rows: bool,
    /// A file that renames, recodes, derives and filters, to bring the data into one form
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    #[command(flatten)]
    pub roles: Roles,
    #[command(flatten)]
    pub reading: Reading,
}

impl Study {
    /// Runs `work` on the data and writes what it finds. `also_read` are the other files that the
    /// command reads, which are never written over.
    pub(crate) fn run<R: Serialize + Report>(
        &self,
        also_read: &[PathBuf],
        cx: &Context,
        work: impl FnOnce(&mut Data) -> Result<(Cohort, Findings<R>)>,
    ) -> Result<()> {
        let inputs = self.data.iter().chain(&self.map).chain(also_read);
        let folder = Folder::claim(&self.out, self.overwrite, inputs)?;
        let mapping = self.map.as_ref().map(Mapping::read).transpose()?;
        let tables = self.data.iter().map(|path| self.reading.read(path, cx));
        let mut data =
            Data::new(&self.data, tables.collect::<Result<_>>()?, mapping, &self.roles, cx)?;
        let (cohort, findings) = work(&mut data).map_err(|error| data.locate(error))?;

        let mut page = findings.result.page();
        let mut files =
            vec![("predictions.csv".into(), predictions(&findings.predictions, &data)?)];
        let rows = if self.keep_rows { PatientRows::Keep } else { PatientRows::Omit };
        match findings.model_file(&cohort, rows).map(|file| file?.to_json()) {
            Some(Ok(model)) => files.push(("model.json".into(), model.into())),
            Some(Err(reason)) => {
                page.heading("Model file");
                page.summary(|page| page.paragraph(format!("There is no model.json: {reason}.")));
            }
            None => {}
        }
        publish(&folder, &findings.result, &page, files, cx)
    }
}

/// Writes `result`, its `page` and any other `files`, and prints the summary.
pub(crate) fn publish(
    folder: &Folder,
    result: &impl Serialize,
    page: &Page,
    mut files: Vec<File>,
    cx: &Context,
) -> Result<()> {
    files.push(("result.json".into(), serde_json::to_vec_pretty(result).map_err(Error::data)?));
    files.push(("report.html".into(), page.to_html().into()));
    let figure = |name| Path::new("figures").join(format!("{name}.svg"));
    files.extend(page.figures().map(|(name, svg)| (figure(name), svg.into())));
    folder.write(&files, cx)?;
    let report = printable(&folder.path().join("report.html").display().to_string());
    terminal::print(format!("{}\nThe whole report is in {report}\n", page.to_text()))
}

/// Each prediction with its row, counted from 1, and its file if there are several.
fn predictions(predictions: &Predictions, data: &Data) -> Result<Vec<u8>> {
    let origins = predictions.rows.iter().map(|&row| data.origin(row));
    let (files, rows): (Vec<u32>, Vec<f64>) =
        origins.map(|(file, row)| (file as u32, (row + 1) as f64)).unzip();
    let mut table = Frame::new([("row", rows)])?;
    for (name, column) in predictions.columns.columns() {
        table = table.with(name, column)?;
    }
    if data.files().len() > 1 {
        table = table.with("file", Categorical::from_codes(files, data.files()))?;
    }
    csv(&table)
}

/// The bytes of a CSV file.
pub(crate) fn csv(table: &Frame) -> Result<Vec<u8>> {
    let mut bytes = vec![];
    write_table(table, &mut bytes)?;
    Ok(bytes)
}
