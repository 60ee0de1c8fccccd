//! The validation study: frozen models against many datasets.

mod apply;
mod result;
mod risk;
mod settings;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use hte_core::{Cohort, Context, Error, Learner, Result, gather, list};
use hte_data::KnnImputer;

pub use result::{DatasetUse, ModelValidation, Recalibration, Status, ValidationResult};
pub use settings::{Gaps, ValidationStudy};

use crate::assessment::Assessor;
use crate::describe::{baseline_by_group, missingness};
use crate::findings::Background;
use crate::{Curves, FinalModel, Findings, FrozenModel, Predictions, Quantity};
use apply::Applied;

impl ValidationStudy {
    /// Runs the study. Each group of `cohort` is a dataset, and its covariates are the predictors.
    pub fn run(&self, cohort: &Cohort, cx: &Context) -> Result<Findings<ValidationResult>> {
        self.check(cohort)?;
        self.models.iter().try_for_each(|model| model.check_endpoint(cohort))?;
        // This comes before any row is dropped for lack of overlap.
        let recognise =
            |own: &FrozenModel| own.development.recognise(cohort, &own.model.columns(), cx);
        let seen: Vec<_> = self.models.iter().map(recognise).collect();
        if cohort.design().is_some()
            && self.models.iter().any(|own| own.predicts() == Quantity::Risk)
        {
            cx.note("risks are judged against the outcomes of both arms; judge a model of the untreated risk in the controls alone");
        }
        let of_benefit = self.models.iter().any(|own| own.predicts() == Quantity::Benefit);
        let assessor = &Assessor::new(&self.judging, cohort, of_benefit, cx)?;
        let (prepared, cohort) = (&assessor.prepared, &assessor.prepared.cohort);
        let modifiers = assessor.modifiers(cohort.covariates())?;
        let imputer = self.imputer.clone().unwrap_or_else(|| KnnImputer::default().boxed());
        let applied = self.apply(&imputer, cohort, &seen, cx)?;
        let Some(lead) = applied.iter().position(|model| !model.validated().is_empty()) else {
            return Err(nowhere(&applied));
        };
        let validate = |model: &Applied| {
            let within = |error: Error| error.within(format!("model {:?}", model.frozen.name));
            self.validate(model, &applied[lead], assessor, cx).map_err(within)
        };
        let mut models = applied.iter().map(validate).collect::<Result<Vec<_>>>()?;
        risk::add_delta_aucs(&mut models);
        let model =
            self.recalibrate.map(|update| risk::updated(&applied[lead], prepared, update, cx));
        let model = model.transpose()?.map(FinalModel::Mean);
        let mut predictors =
            hte_core::distinct_names(self.models.iter().flat_map(|m| m.model.columns()));
        predictors.retain(|name| cohort.covariates().has(name));
        let predictors = cohort.with_covariates(cohort.covariates().select(&predictors)?)?;
        let mut metrics = vec![];
        if let Some(own) = &models[lead].assessment {
            metrics = assessor.headline(own, &applied[lead].score(&applied[lead].validated()))?;
            // The c-statistic of all patients together would also reward telling the datasets apart,
            // so the pooled one replaces it.
            let pooled = own.by_group.pooled.get("c_statistic").filter(|pooled| pooled.studies > 0);
            metrics.extend(pooled.map(|pooled| ("c_statistic", pooled.random.clone())));
        }
        let mut result = ValidationResult {
            overview: prepared.overview("validate", metrics, cx),
            settings: self.clone(),
            adjustment: prepared.adjustment.clone(),
            headline_model: models[lead].name.clone(),
            models,
            baseline: baseline_by_group(&predictors)?,
            missingness: missingness(&predictors)?,
            modifiers,
        };
        let FrozenModel { development, developed_in, .. } = applied[lead].frozen;
        let earlier = (development.clone(), developed_in.clone());
        let background = Background { earlier, ..Background::default() };
        let (predictions, predicted) =
            (predictions(cohort, &applied[lead..])?, applied[lead].frozen.predicts());
        result.overview.curves = Curves::of(&prepared.population, &predictions, predicted)?;
        Ok(Findings { result, predictions, model, background })
    }

    fn validate(
        &self,
        model: &Applied,
        lead: &Applied,
        assessor: &Assessor,
        cx: &Context,
    ) -> Result<ModelValidation> {
        let (frozen, rows) = (model.frozen, model.validated());
        let (name, quantity) = (&frozen.name, frozen.predicts());
        let mut datasets = vec![];
        for (dataset, part) in &model.parts {
            let mut used = DatasetUse::new(dataset, part.status.clone(), part.imputed);
            if !part.rows.is_empty() {
                let score = model.score(&part.rows);
                if quantity == Quantity::Risk {
                    used.risk_groups = assessor.risk(&score)?.risk_bands(&self.risk_cuts)?;
                }
                if part.status == Status::Development {
                    used.figures = Some(assessor.figures(dataset, quantity, &score)?);
                }
            }
            datasets.push(used);
        }
        let mut validation = ModelValidation::new(frozen, datasets);
        if rows.is_empty() {
            cx.note(format!("the model {name:?} could not be validated in any dataset"));
            return Ok(validation);
        }
        let score = model.score(&rows);
        assessor.refuse_outliers(quantity.name(), quantity, &score)?;
        let assessment = assessor.assess(name, quantity, &score)?;
        let by_name: HashMap<_, _> =
            assessment.by_group.groups.iter().map(|own| (&own.group, own)).collect();
        for used in validation.datasets.iter_mut().filter(|used| used.status == Status::Validated) {
            used.figures = Some(match by_name.get(&used.dataset) {
                Some(&figures) => figures.clone(),
                None => assessor.figures(&used.dataset, quantity, &score)?,
            });
        }
        validation.assessment = Some(assessment);
        if quantity == Quantity::Risk {
            validation.recalibrations =
                risk::recalibrations(&assessor.prepared.observed(&score)?, cx)?;
        }
        let mut shared = lead.validated();
        shared.retain(|row| rows.binary_search(row).is_ok());
        if lead.frozen.name != *name && lead.frozen.predicts() == quantity && !shared.is_empty() {
            let (own, other) = (model.score(&shared), lead.score(&shared));
            validation.against_headline = assessor.differences(quantity, &own, &other)?;
        }
        Ok(validation)
    }
}

fn nowhere(applied: &[Applied]) -> Error {
    let reasons = applied.iter().flat_map(|model| {
        let reason = move |(dataset, part): &(String, apply::Part)| {
            format!("{} in {dataset} ({})", model.frozen.name, part.status)
        };
        model.parts.iter().take(3).map(reason)
    });
    Error::TooFew(format!("no model could be validated in any dataset: {}", list(reasons)))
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
