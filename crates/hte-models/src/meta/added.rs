//! Steps that add a model's prediction as a covariate.

use hte_core::{
    AnyModel, Frame, Load, Loader, Mean, Model, Names, PatientRows, Result, Saved, distinct_names,
};
use hte_solve::Family;

use crate::linear::bounded_link;

/// The expected outcome: log odds if it is binary.
pub(super) const PROGNOSIS: &str = "(prognosis)";
/// The probability of treatment.
pub(super) const PROPENSITY: &str = "(propensity)";

/// Adds [`PROGNOSIS`].
pub(crate) type WithPrognosis = WithPrediction<false>;
/// Adds [`PROPENSITY`].
pub(crate) type WithPropensity = WithPrediction<true>;

/// A fitted step that adds the link of a model's prediction.
#[derive(Clone)]
pub(crate) struct WithPrediction<const OF_TREATMENT: bool> {
    pub family: Family,
    pub model: AnyModel<Mean>,
}

impl<const OF_TREATMENT: bool> WithPrediction<OF_TREATMENT> {
    const COLUMN: &'static str = if OF_TREATMENT { PROPENSITY } else { PROGNOSIS };

    /// Adds these `means`, which may be held-out ones, in place of the model's own.
    pub(super) fn add(&self, covariates: &Frame, means: &[f64]) -> Result<Frame> {
        let link = |&mean: &f64| bounded_link(self.family, mean);
        covariates.clone().with(Self::COLUMN, means.iter().map(link).collect::<Vec<_>>())
    }
}

impl<const OF_TREATMENT: bool> Model for WithPrediction<OF_TREATMENT> {
    type Output = Frame;

    fn predict(&self, covariates: &Frame) -> Result<Frame> {
        self.add(covariates, &self.model.predict(covariates)?)
    }

    fn columns(&self) -> Names {
        self.model.columns()
    }

    fn passes_through(&self) -> bool {
        true
    }

    fn columns_for(&self, wanted: &[String]) -> Names {
        let sources =
            |name: &String| if name == Self::COLUMN { self.columns() } else { vec![name.clone()] };
        distinct_names(wanted.iter().flat_map(sources))
    }

    fn predict_only(&self, covariates: &Frame, wanted: &[String]) -> Result<Frame> {
        if wanted.iter().any(|name| name == Self::COLUMN) {
            self.predict(covariates)
        } else {
            Ok(covariates.clone())
        }
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        Ok(Saved::new(Self::KIND, &self.family)?.with_parts(vec![self.model.save(rows)?]))
    }
}

impl<const OF_TREATMENT: bool> Load for WithPrediction<OF_TREATMENT> {
    const KIND: &'static str = if OF_TREATMENT { "with_propensity" } else { "with_prognosis" };

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        Ok(Self { family: saved.state()?, model: loader.load(saved.part(0)?)? })
    }
}
