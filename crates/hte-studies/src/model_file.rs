//! `model.json`: a saved model with what its user must know.

use hte_core::{
    Cohort, Column, Context, Error, Frame, Loader, Outcome, PatientRows, Result, Saved,
};
use serde::{Deserialize, Serialize};

use crate::{FinalModel, FrozenModel};

const FORMAT: &str = "hte-model";
const VERSION: u32 = 1;

/// What a model predicts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    /// The gain from treatment, in the outcome's unit.
    Benefit,
    /// The probability of the event, or the expected value of a continuous outcome.
    Risk,
}

impl Quantity {
    /// The name of its column among predictions.
    pub fn name(self) -> &'static str {
        match self {
            Self::Benefit => "benefit",
            Self::Risk => "risk",
        }
    }
}

/// A model in the versioned form that every later release opens.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelFile {
    format: String,
    version: u32,
    predicts: Quantity,
    outcome: Outcome,
    pub(crate) ranges: Vec<Range>,
    model: Saved,
}

/// The span of a numeric column in training, rounded outwards so that it shows nobody's value.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Range {
    column: String,
    low: f64,
    high: f64,
}

impl ModelFile {
    /// Stores `model`, which was fitted on `training`.
    pub fn new(model: &FinalModel, training: &Cohort, rows: PatientRows) -> Result<Self> {
        let (predicts, saved) = match model {
            FinalModel::Benefit(model) => (Quantity::Benefit, model.save(rows)?),
            FinalModel::Mean(model) => (Quantity::Risk, model.save(rows)?),
        };
        let used = training.covariates().select(&model.columns())?;
        Ok(Self {
            format: FORMAT.into(),
            version: VERSION,
            predicts,
            outcome: training.outcome().clone(),
            ranges: used.columns().filter_map(|(name, column)| Range::of(name, &column)).collect(),
            model: saved,
        })
    }

    /// Reads the text of a model file.
    pub fn from_json(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
            version: u32,
        }
        let damaged = |error| Error::data(format!("not a model file, or a damaged one: {error}"));
        let Header { format, version } = serde_json::from_str(text).map_err(damaged)?;
        if format != FORMAT || version == 0 {
            return Err(Error::data(format!(
                "not a model file: its format is {format:?}, version {version}"
            )));
        }
        if version > VERSION {
            return Err(Error::data(format!(
                "the model file has format version {version}, which is newer than this release \
                 reads ({VERSION}); upgrade hte"
            )));
        }
        serde_json::from_str(text).map_err(damaged)
    }

    /// The text of the file.
    pub fn to_json(&self) -> Result<String> {
        serde_json::to_string_pretty(self).map_err(Error::data)
    }

    /// What the model predicts.
    pub fn predicts(&self) -> Quantity {
        self.predicts
    }

    /// The outcome that it was fitted on.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// Rebuilds the model, with [`loader`](crate::loader) or one that also knows a user's kinds.
    pub fn load(&self, loader: &Loader) -> Result<FinalModel> {
        Ok(match self.predicts {
            Quantity::Benefit => FinalModel::Benefit(loader.load(&self.model)?),
            Quantity::Risk => FinalModel::Mean(loader.load(&self.model)?),
        })
    }

    /// Predicts new patients from the columns that the model uses, and notes values that lie
    /// outside the training range by over half its width.
    pub fn predict(&self, patients: &Frame, loader: &Loader, cx: &Context) -> Result<Vec<f64>> {
        FrozenModel::from_file("model", self, loader)?.predict(patients, cx)
    }
}

impl Range {
    fn of(name: &str, column: &Column) -> Option<Self> {
        let Column::Numeric(values) = column else { return None };
        let low = values.iter().copied().reduce(f64::min)?;
        let high = values.iter().copied().reduce(f64::max)?;
        let digits = (high - low).log10().floor();
        // Dividing by a power of ten gives 0.3 where multiplying by 0.1 would not.
        let round = |value: f64, outwards: fn(f64) -> f64| match 10f64.powf(digits.abs()) {
            power if digits < 0. => outwards(value * power) / power,
            power => outwards(value / power) * power,
        };
        let (low, high) = (round(low, f64::floor), round(high, f64::ceil));
        (low.is_finite() && high.is_finite()).then(|| Self { column: name.into(), low, high })
    }

    pub fn note_outliers(&self, patients: &Frame, cx: &Context) -> Result<()> {
        let Self { column, low, high } = self;
        if !patients.has(column) {
            return Ok(());
        }
        let values = patients.numbers(column)?;
        let margin = (high - low) / 2.;
        let far = |&row: &usize| values[row] < low - margin || values[row] > high + margin;
        let rows: Vec<usize> = (0..values.len()).filter(far).map(|row| row + 1).collect();
        if !rows.is_empty() {
            let rows = hte_core::list(rows);
            cx.note(format!("{column} is far outside its training range, {low} to {high}, in rows {rows}; check its unit"));
        }
        Ok(())
    }
}
