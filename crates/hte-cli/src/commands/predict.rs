//! `hte predict`

use std::path::PathBuf;

use clap::Args;
use hte::studies::{ModelFile, loader};
use hte::{Context, Error, Frame, Result};

use crate::data::{Reading, shown};
use crate::output::SingleFile;
use crate::study::csv;
use crate::terminal;

const EXAMPLE: &str = "Example:
  hte predict out/model.json new-patients.csv --out benefit.csv";

/// Apply a saved model to new patients
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct Predict {
    /// The model.json of a study
    model: PathBuf,
    /// A file with the columns that the model uses, in any order, or - for standard input
    data: PathBuf,
    /// The CSV file to write, or - for standard output
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace that file if it exists
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Predict {
    pub fn run(&self, cx: &Context) -> Result<()> {
        let out = SingleFile::claim(&self.out, self.overwrite, [&self.model, &self.data])?;
        let in_model = |error: Error| error.within(self.model.display());
        let text = std::fs::read_to_string(&self.model).map_err(Error::data);
        let model = text.and_then(|text| ModelFile::from_json(&text)).map_err(in_model)?;
        let loader = loader();
        model.load(&loader).map_err(in_model)?;
        let patients = self.reading.read(&self.data, cx)?;
        let predictions = model.predict(&patients, &loader, cx);
        let predictions = predictions.map_err(|error| error.within(shown(&self.data)))?;
        let rows = (1..=patients.len()).map(|row| row as f64).collect();
        let table = Frame::new([("row", rows), (model.predicts().name(), predictions)])?;
        out.write(&csv(&table)?, cx)?;
        cx.notes().iter().for_each(|note| terminal::tell(&format!("note: {}", note.text)));
        Ok(())
    }
}
