//! Running an analysis into a folder, and summarising it.

use std::path::{Path, PathBuf};

use clap::Args;
use hte::data::write_table;
use hte::report::words::printable;
use hte::report::{Page, Report};
use hte::resample::MeanMeasure;
use hte::studies::{Analysis, StudyResult};
use hte::{Context, Error, Frame, Result};

use crate::output::{File, Folder};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Destination {
    /// The folder for analysis.toml, result.json, report.html, figures/ and the study's other files
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace an earlier result in that folder
    #[arg(long)]
    overwrite: bool,
}

impl Destination {
    /// Runs `analysis` and writes what it finds, over neither its inputs nor the file `also_read`.
    pub(crate) fn run(
        &self,
        analysis: &Analysis,
        also_read: Option<PathBuf>,
        cx: &Context,
    ) -> Result<()> {
        let inputs = analysis.inputs();
        let folder = Folder::claim(&self.out, self.overwrite, inputs.iter().chain(&also_read))?;
        // An analysis that cannot be written down is refused before the work is done.
        described(analysis, &folder)?;
        let output = analysis.run(cx)?;

        let mut files = vec![described(&output.analysis, &folder)?];
        let mut page = output.result.page();
        if let Some(predictions) = &output.predictions {
            files.push(("predictions.csv".into(), csv(predictions)?));
        }
        match output.model.map(|file| file?.to_json()) {
            Some(Ok(model)) => files.push(("model.json".into(), model.into())),
            Some(Err(reason)) => {
                page.heading("Model file");
                page.summary(|page| page.paragraph(format!("There is no model.json: {reason}.")));
            }
            None => {}
        }
        publish(&folder, &output.result, &page, files, cx)
    }
}

/// The file by which `hte run` repeats the analysis.
pub(crate) fn described(analysis: &Analysis, folder: &Folder) -> Result<File> {
    Ok(("analysis.toml".into(), analysis.to_toml(folder.path())?.into()))
}

/// Writes `result`, its `page` and any other `files`, and prints the summary.
pub(crate) fn publish(
    folder: &Folder,
    result: &StudyResult,
    page: &Page,
    mut files: Vec<File>,
    cx: &Context,
) -> Result<()> {
    if let StudyResult::Prognosis(result) = result {
        files.push(("table.csv".into(), csv(&MeanMeasure::frame(&result.table)?)?));
    }
    let json = serde_json::to_vec_pretty(result).map_err(|why| Error::Io(why.to_string()))?;
    files.push(("result.json".into(), json));
    files.push(("report.html".into(), page.to_html().into()));
    let figure = |name| Path::new("figures").join(format!("{name}.svg"));
    files.extend(page.figures().map(|(name, svg)| (figure(name), svg.into())));
    folder.write(&files, cx)?;

    let report = printable(&folder.path().join("report.html").display().to_string());
    terminal::print(format!("{}\nThe whole report is in {report}\n", page.to_text()))
}

/// The bytes of a CSV file.
pub(crate) fn csv(table: &Frame) -> Result<Vec<u8>> {
    let mut bytes = vec![];
    write_table(table, &mut bytes)?;
    Ok(bytes)
}
