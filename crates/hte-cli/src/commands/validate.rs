//! `hte validate`

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use hte::models::Update;
use hte::studies::{FrozenModel, Gaps, ValidationStudy, loader};
use hte::{Context, Error, Result, find_name};

use crate::judging::JudgingFlags;
use crate::study::Study;

const EXAMPLE: &str = "Example:
  hte validate basel.csv odense.csv --model signs.txt --adverse pneumonia=yes --out out

A model is a model.json, or a text with one setting or term to a line:
  name: Signs
  developed in: basel
  intercept: -3.98
  0.02 * age
  1.10 * (temp > 37.8)
  0.80 * (crackles = yes)

For a benefit, add `predicts: benefit`, `outcome: adverse` or `desirable`, and what the sum is:
`form: direct` (the benefit), `form: tian` (s in logit P = ±s) or `form: logistic` (the log odds,
with the factor `treated` in some terms).";

/// Validate published or saved models in other datasets
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Validate {
    /// The models, as text or model.json; the headline figures are the first one's
    #[arg(long, value_name = "FILE", num_args = 1.., required = true)]
    model: Vec<PathBuf>,
    /// Leave a dataset out of a model's validation; may be repeated
    #[arg(long, value_name = "MODEL=DATASET")]
    developed_in: Vec<String>,
    /// A predictor with a greater share of gaps is absent from a dataset [default: 0.33]
    #[arg(long, value_name = "X")]
    max_missing: Option<f64>,
    /// What becomes of the other gaps
    #[arg(long, value_name = "HOW", default_value = "impute")]
    gaps: GapsFlag,
    /// Where the risk groups begin [default: 0.1,0.3]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    risk_cuts: Option<Vec<f64>>,
    /// Write the first model as model.json, with this refitted
    #[arg(long, value_name = "WHAT")]
    recalibrate: Option<UpdateFlag>,
    #[command(flatten)]
    study: Study,
    #[command(flatten)]
    judging: JudgingFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum GapsFlag {
    /// Fill them from the nearest patients of the same dataset
    Impute,
    /// Leave their rows out
    CompleteCases,
    /// Pass them to a model.json that fills gaps itself
    LeaveToModel,
}

#[derive(Clone, Copy, ValueEnum)]
enum UpdateFlag {
    /// The intercept alone
    Intercept,
    /// The intercept and the slope
    Slope,
}

impl Validate {
    pub(crate) fn run(&self, cx: &Context) -> Result<()> {
        let gaps = match self.gaps {
            GapsFlag::Impute => Gaps::Impute,
            GapsFlag::CompleteCases => Gaps::CompleteCases,
            GapsFlag::LeaveToModel => Gaps::LeaveToModel,
        };
        let update = self.recalibrate.map(|update| match update {
            UpdateFlag::Intercept => Update::Intercept,
            UpdateFlag::Slope => Update::InterceptAndSlope,
        });
        let mut study = ValidationStudy::new(self.models()?).gaps(gaps);
        study = self.max_missing.into_iter().fold(study, ValidationStudy::max_missing);
        study = self.risk_cuts.clone().into_iter().fold(study, ValidationStudy::risk_cuts);
        study = update.into_iter().fold(study, ValidationStudy::recalibrate);
        let also_read = [&self.model, self.judging.adjusting.graph.as_slice()].concat();
        self.study.run(&also_read, cx, |data| {
            let cohort = data.builder()?.build()?;
            let study = study.judging(self.judging.settings(&cohort, &data.table)?);
            let findings = study.run(&cohort, cx)?;
            Ok((cohort, findings))
        })
    }

    fn models(&self) -> Result<Vec<FrozenModel>> {
        let loader = loader();
        let read = self.model.iter().map(|path| FrozenModel::read(path, &loader));
        let mut models = read.collect::<Result<Vec<_>>>()?;
        let names: Vec<String> = models.iter().map(|model| model.name.clone()).collect();
        for pair in &self.developed_in {
            let malformed =
                || Error::setting("--developed-in", format!("must be MODEL=DATASET, not {pair:?}"));
            let (name, dataset) = pair.split_once('=').ok_or_else(malformed)?;
            let at =
                find_name(&names, name).ok_or_else(|| Error::unknown("model", name, &names))?;
            models[at].developed_in.push(dataset.into());
        }
        Ok(models)
    }
}
