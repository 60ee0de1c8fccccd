//! The choices of a validation study.

use std::collections::HashSet;
use std::path::PathBuf;

use hte_core::{AnyLearner, Cohort, Error, Frame, Learner, Result, list, require};
use hte_models::Update;
use serde::{Deserialize, Serialize};

use crate::{FrozenModel, Judging, Quantity};

/// What becomes of gaps in a model's predictors.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Gaps {
    /// Fill them from the nearest patients of the same dataset
    #[default]
    Impute,
    /// Leave their rows out, model by model
    CompleteCases,
    /// Pass them, and absent columns too, to a model.json that fills gaps itself
    LeaveToModel,
}

/// Validates published or saved models, unchanged, in each group of a cohort.
///
/// A model is skipped in a dataset that lacks one of its predictors, and the dataset that it was
/// developed in is shown apart; a [saved model](FrozenModel::from_file) recognises its own.
/// Risk models get pooled and delta AUC, calibration by risk group and
/// recalibration; benefit models get the prospective validation of Smit et al., section 5.2. The
/// headline figures are those of the first model that could be validated.
#[derive(Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct ValidationStudy {
    /// The models, as text or model.json; the headline figures are the first one's
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE", num_args = 1.., required = true))]
    pub(crate) model: Vec<PathBuf>,
    /// Leave a dataset out of a model's validation; may be repeated
    #[cfg_attr(feature = "clap", arg(long, value_name = "MODEL=DATASET"))]
    pub(crate) developed_in: Vec<String>,
    /// A predictor with a greater share of gaps is absent from a dataset
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", default_value_t = MAX_MISSING))]
    pub max_missing: f64,
    /// What becomes of the other gaps
    #[cfg_attr(feature = "clap", arg(long, value_name = "HOW", default_value = "impute"))]
    pub gaps: Gaps,
    /// The risks at which one risk group ends and the next begins
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B", value_delimiter = ','))]
    #[cfg_attr(feature = "clap", arg(default_values_t = RISK_CUTS))]
    pub risk_cuts: Vec<f64>,
    /// Write the first model as model.json, with its intercept refitted, or its slope too
    #[cfg_attr(feature = "clap", arg(long, value_name = "WHAT", value_parser = crate::flags::update()))]
    pub recalibrate: Option<Update>,
    #[serde(skip)]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub(crate) models: Vec<FrozenModel>,
    #[serde(skip)]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub(crate) imputer: Option<AnyLearner<Frame>>,
    #[cfg_attr(feature = "clap", command(flatten))]
    pub(crate) judging: Judging,
}

const MAX_MISSING: f64 = 0.33;
const RISK_CUTS: [f64; 2] = [0.1, 0.3];

impl Default for ValidationStudy {
    fn default() -> Self {
        Self::new([])
    }
}

impl ValidationStudy {
    /// Validates `models`, whose names must differ.
    pub fn new(models: impl IntoIterator<Item = FrozenModel>) -> Self {
        Self {
            model: vec![],
            developed_in: vec![],
            max_missing: MAX_MISSING,
            gaps: Gaps::default(),
            risk_cuts: RISK_CUTS.into(),
            recalibrate: None,
            models: models.into_iter().collect(),
            imputer: None,
            judging: Judging::new(),
        }
    }

    /// The share of gaps above which a predictor is absent from a dataset, by default 0.33.
    pub fn max_missing(self, max_missing: f64) -> Self {
        Self { max_missing, ..self }
    }

    /// What becomes of the other gaps.
    pub fn gaps(self, gaps: Gaps) -> Self {
        Self { gaps, ..self }
    }

    /// Fills gaps with `imputer`, by default the five nearest patients.
    pub fn imputer(self, imputer: impl Learner<Output = Frame> + 'static) -> Self {
        Self { imputer: Some(imputer.boxed()), ..self }
    }

    /// The risks at which one risk group ends and the next begins, by default 0.1 and 0.3.
    pub fn risk_cuts(self, cuts: impl IntoIterator<Item = f64>) -> Self {
        Self { risk_cuts: cuts.into_iter().collect(), ..self }
    }

    /// Returns the headline model, recalibrated on the patients it was validated in, as the final model.
    pub fn recalibrate(self, update: Update) -> Self {
        Self { recalibrate: Some(update), ..self }
    }

    /// How the predictions are judged.
    pub fn judging(self, judging: Judging) -> Self {
        Self { judging, ..self }
    }

    /// Whether gaps are filled from the five nearest patients.
    pub fn has_default_imputer(&self) -> bool {
        self.imputer.is_none()
    }

    pub(super) fn check(&self, cohort: &Cohort) -> Result<()> {
        let (share, cuts) = (self.max_missing, &self.risk_cuts);
        require(!self.models.is_empty(), "the number of models", "at least 1", 0)?;
        require((0. ..1.).contains(&share), "max_missing", "from 0 to under 1", share)?;
        let rising = [&[0.], &cuts[..], &[1.]].concat().is_sorted_by(|a, b| a < b);
        require(rising, "the risk cuts", "rising and between 0 and 1", list(cuts))?;
        let mut names = HashSet::new();
        for model in &self.models {
            let (outcome, risk) = (cohort.outcome(), model.predicts() == Quantity::Risk);
            let problem = if !names.insert(&model.name) {
                "has the name of another; give each its own"
            } else if risk && !outcome.binary {
                "predicts a risk, and the outcome is not binary"
            } else if risk && model.direction.is_some_and(|own| own != outcome.direction) {
                "predicts the opposite event: one outcome is adverse and the other desirable"
            } else if !risk && cohort.design().is_none() {
                "predicts a benefit, so the data need a treatment"
            } else {
                continue;
            };
            return Err(Error::setting(&format!("the model {:?}", model.name), problem));
        }
        Ok(())
    }
}
