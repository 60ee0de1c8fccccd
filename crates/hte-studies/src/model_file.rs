//! `model.json`: a saved model with what its user must know.

use std::path::Path;

use hte_core::{
    Cohort, Column, Context, Endpoint, Error, Frame, Load, Loader, Model, Names, Outcome,
    PatientRows, Result, Saved, Term, distinct_names, range_without_outliers,
};
use hte_models::{CoxModel, LinearModel, Quantity};
use serde::{Deserialize, Serialize};

use crate::development::Development;
use crate::findings::Background;
use crate::{ArmModels, FinalModel, Findings};

const FORMAT: &str = "hte-model";
const VERSION: u32 = 1;

/// A model in the versioned form that every later release opens.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelFile {
    format: String,
    version: u32,
    predicts: Quantity,
    outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    endpoint: Option<Endpoint>,
    pub(crate) ranges: Vec<Range>,
    #[serde(default)]
    pub(crate) development: Development,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) developed_in: Names,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) policy: Option<Saved>,
    pub(crate) model: Saved,
}

/// A model's saved form, and the columns that it reads.
pub(crate) struct Stored {
    saved: Saved,
    columns: Names,
}

impl Stored {
    pub(crate) fn of(model: &impl Model, rows: PatientRows) -> Result<Self> {
        Ok(Self { saved: model.save(rows)?, columns: model.columns() })
    }
}

/// The span of a numeric column in training, without wild values, and rounded outwards so that it
/// shows nobody's value.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Range {
    column: String,
    low: f64,
    high: f64,
}

impl ModelFile {
    /// The size of the largest file that is read or written.
    pub const MAX_BYTES: u64 = 256 << 20;

    /// How deeply a file's JSON may nest. A model within a model takes two levels.
    const MAX_NESTING: usize = 100;

    /// Stores `model`, which was fitted on `training`, with digests by which a
    /// [validation](crate::ValidationStudy) recognises those data.
    pub fn new(model: &FinalModel, training: &Cohort, rows: PatientRows) -> Result<Self> {
        Self::with_background(model, training, &Background::default(), rows)
    }

    fn with_background(
        model: &FinalModel,
        cohort: &Cohort,
        background: &Background,
        rows: PatientRows,
    ) -> Result<Self> {
        let (predicts, model) = match model {
            FinalModel::Benefit(model) => (Quantity::Benefit, Stored::of(model, rows)?),
            FinalModel::Mean(model) => (Quantity::Risk, Stored::of(model, rows)?),
        };
        let policy = background.policy.as_ref().map(|tree| Stored::of(tree, rows)).transpose()?;
        Self::holding(predicts, model, policy, cohort, background)
    }

    pub(crate) fn holding(
        predicts: Quantity,
        Stored { saved, columns }: Stored,
        policy: Option<Stored>,
        cohort: &Cohort,
        Background { external, earlier, .. }: &Background,
    ) -> Result<Self> {
        let cohort = &cohort.observed_only();
        let mut fitted = vec![true; cohort.len()];
        for &row in external.iter().filter(|&&row| row < cohort.len()) {
            fitted[row] = false;
        }
        let asked = policy.iter().flat_map(|tree| tree.columns.clone());
        let used =
            cohort.covariates().select(&distinct_names(columns.iter().cloned().chain(asked)))?;
        let used = used.subset(&Vec::from_iter((0..cohort.len()).filter(|&row| fitted[row])));
        Ok(Self {
            format: FORMAT.into(),
            version: VERSION,
            predicts,
            outcome: cohort.outcome().clone(),
            endpoint: cohort.follow_up().map(|own| own.endpoint().clone()),
            ranges: used.columns().filter_map(|(name, column)| Range::of(name, &column)).collect(),
            development: Development::of(cohort, &columns, &fitted)?.after(&earlier.0),
            developed_in: earlier.1.clone(),
            policy: policy.map(|tree| tree.saved),
            model: saved,
        })
    }

    /// Reads a model file. One that is too large is refused unread.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let text = hte_data::read_text(path.as_ref(), Self::MAX_BYTES);
        let file = text.and_then(|text| Self::from_json(&text));
        file.map_err(|error| error.within(path.as_ref().display()))
    }

    /// Reads the text of a model file.
    pub fn from_json(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
            version: u32,
        }
        // Some editors add a byte-order mark.
        let text = text.trim_start_matches('\u{feff}');
        check_limits(text)?;
        let damaged =
            |error| Error::Malformed(format!("not a model file, or a damaged one: {error}"));
        let Header { format, version } = serde_json::from_str(text).map_err(damaged)?;
        if format != FORMAT || version == 0 {
            let problem = format!("not a model file: its format is {format:?}, version {version}");
            return Err(Error::Malformed(problem));
        }
        if version > VERSION {
            return Err(Error::Malformed(format!(
                "the model file has format version {version}, which is newer than this release \
                 reads ({VERSION}); upgrade hte"
            )));
        }
        serde_json::from_str(text).map_err(damaged)
    }

    /// The text of the file.
    pub fn to_json(&self) -> Result<String> {
        let text = serde_json::to_string_pretty(self)
            .map_err(|error| Error::Malformed(error.to_string()))?;
        check_limits(&text).map(|()| text)
    }

    /// What the model predicts.
    pub fn predicts(&self) -> Quantity {
        self.predicts
    }

    /// Whether it holds a model for each of several arms.
    pub fn has_several_arms(&self) -> bool {
        self.model.kind() == ArmModels::KIND
    }

    /// The outcome that it was fitted on.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// If that was a time to an event, the horizon and what is predicted at it.
    pub fn endpoint(&self) -> Option<&Endpoint> {
        self.endpoint.as_ref()
    }

    /// The terms of a linear model that reads raw columns, as one written by hand does, recalibrated
    /// or not. No step before it checks the levels that it is given.
    pub(crate) fn written_terms(&self) -> Vec<Term> {
        let mut saved = &self.model;
        while let [wrapped] = saved.parts() {
            saved = wrapped;
        }
        let linear =
            saved.state::<LinearModel>().ok().filter(|_| saved.kind() == LinearModel::KIND);
        let cox = saved.state::<CoxModel>().ok().filter(|_| saved.kind() == CoxModel::KIND);
        let predictor = linear.map(|model| model.predictor).or(cox.map(|model| model.predictor));
        predictor.into_iter().flat_map(|own| own.terms).map(|(term, _)| term).collect()
    }

    /// Rebuilds the model, with [`loader`](crate::loader) or one that also knows a user's kinds.
    ///
    /// The models of several arms are opened by a [`Predictor`](crate::Predictor) instead.
    pub fn load(&self, loader: &Loader) -> Result<FinalModel> {
        if self.has_several_arms() {
            let problem = "the model is of several arms, and can be applied with `hte predict`, but \
                           not validated as one model; judge a column of its predictions with \
                           `hte evaluate --benefit`, --treatment and --control";
            return Err(Error::Mismatch(problem.into()));
        }
        Ok(match self.predicts {
            Quantity::Benefit => FinalModel::Benefit(loader.load(&self.model)?),
            Quantity::Risk => FinalModel::Mean(loader.load(&self.model)?),
        })
    }
}

impl<R> Findings<R> {
    /// The final model, if there is one, as a file. `cohort` is the one that the study was given.
    ///
    /// Beyond [`ModelFile::new`] it holds the policy tree, and knows which groups were external.
    pub fn model_file(&self, cohort: &Cohort, rows: PatientRows) -> Option<Result<ModelFile>> {
        let model = self.model.as_ref()?;
        Some(ModelFile::with_background(model, cohort, &self.background, rows))
    }
}

/// Loading and predicting recurse into a model's parts, so a file must not nest without bound.
fn check_limits(text: &str) -> Result<()> {
    let refuse = |limit: String| Err(Error::Limit(format!("a model file may {limit}")));
    if text.len() as u64 > ModelFile::MAX_BYTES {
        return refuse(format!("have at most {} bytes", ModelFile::MAX_BYTES));
    }
    let (mut depth, mut quoted, mut bytes) = (0_usize, false, text.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => quoted = !quoted,
            b'[' | b'{' if !quoted => depth += 1,
            b']' | b'}' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > ModelFile::MAX_NESTING {
            return refuse(format!("nest at most {} levels deep", ModelFile::MAX_NESTING));
        }
    }
    Ok(())
}

impl Range {
    fn of(name: &str, column: &Column) -> Option<Self> {
        let Column::Numeric(values) = column else { return None };
        let extreme = |of: fn(f64, f64) -> f64| values.iter().copied().reduce(of);
        let (low, high) =
            range_without_outliers(values).or(extreme(f64::min).zip(extreme(f64::max)))?;
        let digits = (high - low).log10().floor();
        // Dividing by a power of ten gives 0.3 where multiplying by 0.1 would not.
        let round = |value: f64, outwards: fn(f64) -> f64| match 10f64.powf(digits.abs()) {
            power if digits < 0. => outwards(value * power) / power,
            power => outwards(value / power) * power,
        };
        let (low, high) = (round(low, f64::floor), round(high, f64::ceil));
        (low.is_finite() && high.is_finite()).then(|| Self { column: name.into(), low, high })
    }

    pub(crate) fn note_outliers(&self, patients: &Frame, cx: &Context) -> Result<()> {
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
