//! `hte predict`

use std::path::PathBuf;

use clap::Args;
use hte::data::Reader;
use hte::studies::{Predictor, loader};
use hte::{Context, Frame, Result};

use crate::output::{SingleFile, is_dash};
use crate::study::csv;
use crate::terminal;

const EXAMPLE: &str = "Examples:
  hte predict out/model.json new-patients.csv --out benefit.csv
  hte predict out/model.json new-patients.csv --policy --out advice.csv";

/// Apply a saved or written model to new patients
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Predict {
    /// The model.json of a study, or a model in text as for `hte validate`
    model: PathBuf,
    /// A file with the columns that the model uses, in any order, or - for standard input
    data: PathBuf,
    /// The CSV file to write, or - for standard output
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace that file if it exists
    #[arg(long)]
    overwrite: bool,
    /// Follow the policy of `hte effect` instead, and write `treat` as 1 or 0, or the `arm` among several
    #[arg(long)]
    policy: bool,
    #[command(flatten)]
    reading: Reader,
}

impl Predict {
    pub(crate) fn run(&self, cx: &Context) -> Result<()> {
        let out = SingleFile::claim(&self.out, self.overwrite, [&self.model, &self.data])?;
        let model = Predictor::read(&self.model, &loader())?;
        let patients = self.reading.read_noting(&self.data, cx)?;
        let predictions = match self.policy {
            true => model.advice(&patients, cx),
            false => model.predictions(&patients, cx),
        };
        let source =
            if is_dash(&self.data) { "standard input".into() } else { self.data.to_string_lossy() };
        let predictions = predictions.map_err(|error| error.within(source))?;
        let rows: Vec<f64> = (1..=patients.len()).map(|row| row as f64).collect();
        let table = Frame::new([("row", rows.into())].into_iter().chain(predictions.columns()))?;
        out.write(&csv(&table)?, cx)?;
        cx.notes().iter().for_each(|note| terminal::tell(&format!("note: {}", note.text)));
        Ok(())
    }
}
