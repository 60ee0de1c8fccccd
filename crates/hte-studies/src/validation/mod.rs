//! The validation study: frozen models against many datasets.

mod apply;
mod result;
mod risk;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use hte_core::{
    AnyLearner, Cohort, Context, Error, Estimate, Frame, Learner, Result, Scored, gather, list,
    require,
};
use hte_data::KnnImputer;
use hte_metrics::{By, missingness};
use hte_models::Update;
use serde::Serialize;

pub use result::{DatasetUse, ModelValidation, Recalibration, Status, ValidationResult};

use crate::judging::Judged;
use crate::{FinalModel, Findings, FrozenModel, Judging, Overview, Predictions, Quantity};
use apply::Applied;

/// What becomes of gaps in a model's predictors.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Gaps {
    /// They are filled from the dataset's own covariates.
    #[default]
    Impute,
    /// Their rows are left out, model by model.
    CompleteCases,
    /// The model gets them as they are, absent columns too, for one that fills gaps itself.
    LeaveToModel,
}

/// Validates published or saved models, unchanged, in each group of a cohort.
///
/// A model is skipped in a dataset that lacks one of its predictors, and the dataset that it was
/// developed in is shown apart. Risk models get pooled and delta AUC, calibration by risk group and
/// recalibration; benefit models get the prospective validation of Smit et al., section 5.2. The
/// headline figures are those of the first model that could be validated.
#[derive(Clone, Serialize)]
pub struct ValidationStudy {
    #[serde(skip)]
    models: Vec<FrozenModel>,
    #[serde(skip)]
    imputer: Option<AnyLearner<Frame>>,
    /// The share of gaps above which a predictor is absent from a dataset.
    pub max_missing: f64,
    /// What becomes of the other gaps.
    pub gaps: Gaps,
    /// The risks at which one risk group ends and the next begins.
    pub risk_cuts: Vec<f64>,
    /// How the final model is updated, if there is to be one.
    pub recalibrate: Option<Update>,
    /// How the predictions are judged.
    #[serde(flatten)]
    pub judging: Judging,
}

impl ValidationStudy {
    /// Validates `models`, whose names must differ.
    pub fn new(models: impl IntoIterator<Item = FrozenModel>) -> Self {
        Self {
            models: models.into_iter().collect(),
            imputer: None,
            max_missing: 0.33,
            gaps: Gaps::default(),
            risk_cuts: vec![0.1, 0.3],
            recalibrate: None,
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

    /// Runs the study. Each group of `cohort` is a dataset, and its covariates are the predictors.
    pub fn run(&self, cohort: &Cohort, cx: &Context) -> Result<Findings<ValidationResult>> {
        self.check(cohort)?;
        let (mut cohort, mut adjustment, mut robust) = (cohort.clone(), None, None);
        let of_benefit = |model: &FrozenModel| model.predicts() == Quantity::Benefit;
        if self.models.iter().any(of_benefit) || self.judging.has_modifiers() {
            let adjusted = self.judging.adjust.run(&cohort, cx)?;
            (cohort, adjustment, robust) = (adjusted.cohort, adjusted.summary, adjusted.scores);
        }
        let modifiers = self.judging.test_modifiers(&cohort, cohort.covariates())?;
        let imputer = self.imputer.clone().unwrap_or_else(|| KnnImputer::default().boxed());
        let applied = self.apply(&imputer, &cohort, cx)?;
        let Some(lead) = applied.iter().position(|model| !model.validated().is_empty()) else {
            return Err(nowhere(&applied));
        };
        let patients = Patients { cohort: &cohort, robust: robust.as_deref() };
        let validate = |model: &Applied| {
            let within = |error: Error| error.within(format!("model {:?}", model.frozen.name));
            self.validate(model, &applied[lead], &patients, cx).map_err(within)
        };
        let mut models = applied.iter().map(validate).collect::<Result<Vec<_>>>()?;
        risk::add_delta_aucs(&mut models);
        let model =
            self.recalibrate.map(|update| risk::updated(&applied[lead], &cohort, update, cx));
        let model = model.transpose()?.map(FinalModel::Mean);
        let mut predictors =
            hte_core::distinct_names(self.models.iter().flat_map(|m| m.model.columns()));
        predictors.retain(|name| cohort.covariates().has(name));
        let predictors = cohort.with_covariates(cohort.covariates().select(&predictors)?)?;
        let result = ValidationResult {
            overview: Overview::new("validate", &cohort, models[lead].headline(), cx),
            settings: self.clone(),
            adjustment,
            headline_model: models[lead].name.clone(),
            models,
            missingness: missingness(&predictors, By::Group)?,
            modifiers,
        };
        Ok(Findings { result, predictions: predictions(&cohort, &applied[lead..])?, model })
    }

    fn check(&self, cohort: &Cohort) -> Result<()> {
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
            return Err(Error::data(format!("the model {:?} {problem}", model.name)));
        }
        Ok(())
    }

    fn validate(
        &self,
        model: &Applied,
        lead: &Applied,
        patients: &Patients,
        cx: &Context,
    ) -> Result<ModelValidation> {
        let (frozen, rows) = (model.frozen, model.validated());
        let (name, quantity) = (&frozen.name, frozen.predicts());
        let mut datasets = vec![];
        for (dataset, part) in &model.parts {
            let mut used = DatasetUse::new(dataset, part.status.clone(), part.imputed);
            if !part.rows.is_empty() {
                let scores = patients.scored(model, &part.rows)?;
                if quantity == Quantity::Risk {
                    used.risk_groups =
                        self.judging.risk(&scores.scored, cx)?.risk_bands(&self.risk_cuts)?;
                }
                if part.status == Status::Development {
                    used.figures = Some(self.judging.figures(dataset, quantity, &scores, cx)?);
                }
            }
            datasets.push(used);
        }
        let mut validation = ModelValidation::new(frozen, datasets);
        if rows.is_empty() {
            cx.note(format!("the model {name:?} could not be validated in any dataset"));
            return Ok(validation);
        }
        let scores = patients.scored(model, &rows)?;
        let assessment = self.judging.assess(name, quantity, &scores, cx)?;
        for used in validation.datasets.iter_mut().filter(|used| used.status == Status::Validated) {
            used.figures =
                Some(match assessment.by_group.groups.iter().find(|g| g.group == used.dataset) {
                    Some(figures) => figures.clone(),
                    None => self.judging.figures(&used.dataset, quantity, &scores, cx)?,
                });
        }
        validation.assessment = Some(assessment);
        if quantity == Quantity::Risk {
            validation.recalibrations = risk::recalibrations(&scores.scored, cx)?;
        }
        let mut shared = lead.validated();
        shared.retain(|row| rows.binary_search(row).is_ok());
        if lead.frozen.name != *name && lead.frozen.predicts() == quantity && !shared.is_empty() {
            let (own, other) = (patients.scored(model, &shared)?, patients.scored(lead, &shared)?);
            validation.against_headline = self.judging.differences(quantity, &own, &other, cx)?;
        }
        Ok(validation)
    }
}

/// The cohort, with each row's doubly robust benefit if it is observational.
struct Patients<'a> {
    cohort: &'a Cohort,
    robust: Option<&'a [f64]>,
}

impl Patients<'_> {
    fn scored(&self, model: &Applied, rows: &[usize]) -> Result<Judged> {
        let scored =
            Scored::new(&self.cohort.subset(rows), gather(&model.predictions, rows), None)?;
        Ok(Judged { scored, robust: self.robust.map(|robust| gather(robust, rows)) })
    }
}

impl ModelValidation {
    /// Across datasets the c-statistic is pooled, since that of all patients together would also
    /// reward telling the datasets apart.
    fn headline(&self) -> Vec<(&'static str, Estimate)> {
        let Some(assessment) = &self.assessment else { return vec![] };
        let mut figures = assessment.performance.headline();
        let pooled =
            assessment.by_group.pooled.get("c_statistic").filter(|pooled| pooled.studies > 0);
        // Of two figures with one name, the overview keeps the later.
        figures.extend(pooled.map(|pooled| ("c_statistic", pooled.random.clone())));
        figures
    }
}

fn nowhere(applied: &[Applied]) -> Error {
    let reasons = applied.iter().flat_map(|model| {
        let reason = move |(dataset, part): &(String, apply::Part)| {
            format!("{} in {dataset} ({})", model.frozen.name, part.status)
        };
        model.parts.iter().take(3).map(reason)
    });
    Error::data(format!("no model could be validated in any dataset: {}", list(reasons)))
}

/// The headline model's predictions under the usual name, and those of the others beside them.
fn predictions(cohort: &Cohort, applied: &[Applied]) -> Result<Predictions> {
    let mut rows: Vec<usize> = applied.iter().flat_map(Applied::validated).collect();
    rows.sort_unstable();
    rows.dedup();
    let column = |model: &Applied| {
        let mut values = vec![f64::NAN; cohort.len()];
        model.validated().into_iter().for_each(|row| values[row] = model.predictions[row]);
        gather(&values, &rows)
    };
    let name = |model: &Applied| model.frozen.predicts().name();
    let mut predictions =
        Predictions::new(&cohort.subset(&rows), name(&applied[0]), column(&applied[0]))?;
    for model in &applied[1..] {
        let label = format!("{} of {}", name(model), model.frozen.name);
        predictions.columns = predictions.columns.with(label, column(model))?;
    }
    Ok(predictions)
}
