//! Models that are judged as they stand: written from a paper, or fitted earlier.

mod predictor;

use std::collections::BTreeMap;
use std::path::Path;

use hte_core::{
    AnyModel, Benefit, Cohort, Context, Direction, Endpoint, Error, Estimate, Frame, Loader, Names,
    Result, Term, find_name,
};
use hte_models::WrittenModel;

pub use predictor::Predictor;

use crate::development::Development;
use crate::model_file::Range;
use crate::{FinalModel, ModelFile, Quantity};

/// A risk or benefit model with what a validation must know of it.
///
/// The text form has settings (`key: value`) and terms (`weight * factor * ...`), one to a line:
///
/// ```
/// use hte_core::{Categorical, Frame};
/// use hte_studies::FrozenModel;
///
/// let frozen = FrozenModel::from_text(
///     "name: Fever and crackles
///      developed in: Utrecht
///      intercept: -3
///      1.0 * (temp > 37.8)
///      2.0 * (crackles = yes)",
/// )?;
/// let patient = Frame::new([("temp", vec![38.4])])?.with("crackles", Categorical::new(["yes"]))?;
/// assert_eq!(frozen.model.predict(&patient)?, [0.5]);
/// # Ok::<(), hte_core::Error>(())
/// ```
///
/// | setting | meaning |
/// | --- | --- |
/// | `name` | What results call it |
/// | `predicts` | `risk` (the default), whose sum is the log odds of the event, or `benefit` |
/// | `form` | For a benefit, the sum is: the benefit (`direct`); s in logit P = ±s (`tian`); or the log odds, with the factor `treated` (`logistic`). For a risk, `cox` makes it the log hazard ratio. |
/// | `outcome` | `adverse` or `desirable`. The forms `tian` and `logistic` of a benefit need it. |
/// | `intercept` | Needed for a logistic risk |
/// | `baseline survival`, `horizon` | For `form: cox`: the survival where the sum is 0, and its time |
/// | `developed in` | A dataset that is left out of the validation. It may be repeated. |
/// | `development auc` | As published: `0.70` or `0.70 (0.65 to 0.75)` |
///
/// A text has at most 1 MB, 10,000 terms and 8 factors in a term.
#[derive(Clone)]
pub struct FrozenModel {
    /// What results call it.
    pub name: String,
    /// The model, which can be saved and loaded like any other.
    pub model: FinalModel,
    /// The datasets that it was developed in.
    pub developed_in: Names,
    /// The c-statistic that its authors reported.
    pub development_auc: Option<Estimate>,
    /// Which way its outcome is good, if that is known.
    pub direction: Option<Direction>,
    /// For a model of a time to an event, the horizon and what it predicts there.
    pub endpoint: Option<Endpoint>,
    /// The factors of a model that was written by hand, whose levels may be misspelt.
    pub(crate) written_terms: Vec<Term>,
    /// The training ranges of a model that was saved.
    ranges: Vec<Range>,
    /// The digests of the data that a saved model was fitted on.
    pub(crate) development: Development,
    /// The policy tree that an effect study saved beside it.
    policy: Option<AnyModel<Benefit>>,
}

impl FrozenModel {
    /// Any model, under this name.
    pub fn new(name: &str, model: FinalModel) -> Self {
        Self {
            name: name.into(),
            model,
            developed_in: vec![],
            development_auc: None,
            direction: None,
            endpoint: None,
            written_terms: vec![],
            ranges: vec![],
            development: Development::default(),
            policy: None,
        }
    }

    /// Adds a dataset that it was developed in.
    pub fn developed_in(mut self, dataset: &str) -> Self {
        self.developed_in.push(dataset.into());
        self
    }

    /// Reads the text form. A mistake is reported with its line.
    pub fn from_text(text: &str) -> Result<Self> {
        Ok(Self::written(text.parse()?, "model"))
    }

    fn written(written: WrittenModel, default_name: &str) -> Self {
        let endpoint = written.horizon.map(Endpoint::risk);
        let WrittenModel { name, model, developed_in, development_auc, direction, factors, .. } =
            written;
        let bare = Self::new(name.as_deref().unwrap_or(default_name), model);
        Self { developed_in, development_auc, direction, endpoint, written_terms: factors, ..bare }
    }

    /// Reads a file in the text form, or a `model.json`. Without a name of its own, the model is
    /// called after the file; a `model.json` after its folder.
    pub fn read(path: impl AsRef<Path>, loader: &Loader) -> Result<Self> {
        let path = path.as_ref();
        let model = Contents::read(path).and_then(|contents| match contents {
            Contents::Written(model) => Ok(*model),
            Contents::Saved(name, file) => Self::from_file(&name, &file, loader),
        });
        model.map_err(|error| error.within(path.display()))
    }

    /// The model in `file`, under this name. A validation recognises the data that it was fitted on.
    pub fn from_file(name: &str, file: &ModelFile, loader: &Loader) -> Result<Self> {
        let model = file.load(loader)?;
        Ok(Self {
            developed_in: file.developed_in.clone(),
            direction: Some(file.outcome().direction),
            endpoint: file.endpoint().cloned(),
            written_terms: file.written_terms(),
            ranges: file.ranges.clone(),
            development: file.development.clone(),
            policy: file.policy.as_ref().map(|tree| loader.load(tree)).transpose()?,
            ..Self::new(name, model)
        })
    }

    /// Predicts new patients from the columns that the model uses. A saved model notes values far
    /// outside its training range. A written one refuses a column that has none of its levels.
    pub fn predict(&self, patients: &Frame, cx: &Context) -> Result<Vec<f64>> {
        let used = patients.select(&self.model.columns())?;
        let predictions = self.model.predict(&used)?;
        if let Some(row) = predictions.iter().position(|value| !value.is_finite()) {
            return Err(Error::cell(self.predicts().name(), row, "the prediction is not finite"));
        }
        self.check_levels(&used, cx)?;
        self.ranges.iter().try_for_each(|range| range.note_outliers(&used, cx))?;
        Ok(predictions)
    }

    /// The [predictions](Self::predict) as the column `benefit` or `risk` and, if the model gives
    /// 95% intervals, their ends as `low` and `high`.
    pub fn predictions(&self, patients: &Frame, cx: &Context) -> Result<Frame> {
        let values = self.predict(patients, cx)?;
        let intervals = self.model.intervals(&patients.select(&self.model.columns())?)?;
        crate::findings::table(self.predicts().name(), values, intervals)
    }

    /// Whether the policy tree, which an effect study saves beside its model, treats each patient.
    /// Only the columns that the tree asks about are needed.
    pub fn follow_policy(&self, patients: &Frame, cx: &Context) -> Result<Vec<bool>> {
        let none = || Error::Mismatch(format!("the model {:?} has no policy tree", self.name));
        let tree = self.policy.as_ref().ok_or_else(none)?;
        let used = patients.select(&tree.columns())?;
        self.ranges.iter().try_for_each(|range| range.note_outliers(&used, cx))?;
        Ok(tree.predict(&used)?.iter().map(|&gain| gain > 0.).collect())
    }

    /// Refuses a column with none of the levels that the model names. Its terms would all be 0, as if
    /// every patient had the reference level.
    fn check_levels(&self, patients: &Frame, cx: &Context) -> Result<()> {
        let mut named: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (column, level) in self.written_terms.iter().flat_map(Term::levels) {
            named.entry(column).or_default().push(level);
        }
        for (column, levels) in named {
            let labels = patients.labels(column)?;
            let (found, absent): (Vec<&str>, Vec<&str>) =
                levels.into_iter().partition(|level| find_name(labels.levels(), level).is_some());
            let Some(&level) = absent.first() else { continue };
            let unknown = Error::unknown("level", level, labels.levels());
            if found.is_empty() {
                return Err(Error::Mismatch(format!(
                    "column {column:?}: {unknown}; if it is coded as the model expects, name the \
                     reference level in the model, as `0 * ({column} = LEVEL)`"
                )));
            }
            cx.note(format!("column {column:?}: {unknown}"));
        }
        Ok(())
    }

    /// Refuses a cohort whose follow-up is read at another horizon, or in another way.
    pub(crate) fn check_endpoint(&self, cohort: &Cohort) -> Result<()> {
        let Some(own) = &self.endpoint else { return Ok(()) };
        let agrees = match cohort.follow_up().map(|follow_up| follow_up.endpoint()) {
            Some(asked) => {
                (asked.horizon, asked.restricted_mean) == (own.horizon, own.restricted_mean)
            }
            None => cohort.outcome().binary != own.restricted_mean,
        };
        if agrees {
            return Ok(());
        }
        let (what, flag) =
            if own.restricted_mean { ("restricted mean", "and") } else { ("risk", "without") };
        Err(Error::Mismatch(format!(
            "the model {:?} is of the {what} at a horizon of {horizon}; judge it with a --time in the \
             same unit, --horizon {horizon}, {flag} --rmst",
            self.name,
            horizon = own.horizon
        )))
    }

    /// What it predicts.
    pub fn predicts(&self) -> Quantity {
        match self.model {
            FinalModel::Benefit(_) => Quantity::Benefit,
            FinalModel::Mean(_) => Quantity::Risk,
        }
    }
}

/// What a model's file holds. A saved model comes with the name that its path gives it.
enum Contents {
    Written(Box<FrozenModel>),
    Saved(String, Box<ModelFile>),
}

impl Contents {
    fn read(path: &Path) -> Result<Self> {
        let folder =
            path.parent().and_then(Path::file_name).filter(|_| path.ends_with("model.json"));
        let name = folder.or(path.file_stem()).unwrap_or_default().to_string_lossy();
        let text = hte_data::read_text(path, ModelFile::MAX_BYTES)?;
        if !text.trim_start_matches('\u{feff}').trim_start().starts_with('{') {
            return Ok(Self::Written(FrozenModel::written(text.parse()?, &name).into()));
        }
        Ok(Self::Saved(name.into(), ModelFile::from_json(&text)?.into()))
    }
}

impl ModelFile {
    /// Predicts new patients from the columns that the model uses, and notes values that lie
    /// outside the training range by over half its width.
    pub fn predict(&self, patients: &Frame, loader: &Loader, cx: &Context) -> Result<Vec<f64>> {
        FrozenModel::from_file("model", self, loader)?.predict(patients, cx)
    }
}
