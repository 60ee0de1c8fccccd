//! The outcome and propensity models that effect learners lean on.

use hte_causal::{ArmMeans, Propensity};
use hte_core::{
    AnyLearner, AnyModel, Cohort, Context, Frame, Learner, Load, Loader, Mean, Model, Names,
    PatientRows, Result, Saved, distinct_names,
};
use hte_resample::{Split, cross_fit};
use hte_solve::Family;

use super::Prognosis;
use crate::SteadyRegression;
use crate::linear::{bounded_link, family_of};

/// The column that [`WithPrognosis`] adds.
pub(super) const PROGNOSIS: &str = "(prognosis)";

/// How the outcome and the propensity are modelled, and on how many folds they are cross-fitted.
///
/// The defaults are [`Prognosis`], [`SteadyRegression`] and five folds. Propensities are estimated
/// only for a cohort that has none.
#[derive(Clone)]
pub struct Nuisance {
    pub(super) outcome: AnyLearner<Mean>,
    pub(super) propensity: AnyLearner<Mean>,
    pub(super) split: Split,
}

impl Default for Nuisance {
    fn default() -> Self {
        Self {
            outcome: Prognosis.boxed(),
            propensity: SteadyRegression.boxed(),
            split: Split::KFold(5),
        }
    }
}

impl Nuisance {
    /// Models the outcome with `learner`.
    pub fn outcome(self, learner: impl Learner<Output = Mean> + 'static) -> Self {
        Self { outcome: learner.boxed(), ..self }
    }

    /// Models the treatment with `learner`.
    pub fn propensity(self, learner: impl Learner<Output = Mean> + 'static) -> Self {
        Self { propensity: learner.boxed(), ..self }
    }

    /// Cross-fits on so many folds.
    pub fn folds(self, folds: usize) -> Self {
        Self { split: Split::KFold(folds), ..self }
    }

    /// The cohort with propensities: its own, or else cross-fitted ones.
    pub(crate) fn adjusted(&self, cohort: &Cohort, cx: &Context) -> Result<Cohort> {
        if cohort.propensity().is_ok() {
            return Ok(cohort.clone());
        }
        Ok(Propensity::new(self.propensity.clone()).split(self.split).fit(cohort, cx)?.cohort)
    }

    /// Each row's expected outcome, whatever its arm, from a model that has not seen it.
    pub fn means(&self, cohort: &Cohort, cx: &Context) -> Result<Mean> {
        Ok(cross_fit(&self.outcome, cohort, self.split, &cx.child("outcome").silent())?.predictions)
    }

    /// Each row's expected outcome under each arm, from models that have not seen it.
    pub fn arm_means(&self, cohort: &Cohort, cx: &Context) -> Result<ArmMeans> {
        ArmMeans::cross_fit(&self.outcome, cohort, self.split, cx)
    }

    /// The step that adds the prognosis to new rows, and the cohort with its cross-fitted prognosis.
    pub(super) fn with_prognosis(
        &self,
        cohort: &Cohort,
        cx: &Context,
    ) -> Result<(WithPrognosis, Cohort, Mean)> {
        let (means, model) = rayon::join(
            || self.means(cohort, cx),
            || self.outcome.fit(cohort, &cx.child("outcome").nth(1)),
        );
        let (means, step) = (means?, WithPrognosis { family: family_of(cohort), model: model? });
        let cohort = cohort.with_covariates(step.add(cohort.covariates(), &means)?)?;
        Ok((step, cohort, means))
    }
}

/// A fitted step that adds an outcome model's prediction as the column `(prognosis)`: log odds for a
/// binary outcome.
#[derive(Clone)]
pub(crate) struct WithPrognosis {
    family: Family,
    model: AnyModel<Mean>,
}

impl WithPrognosis {
    fn add(&self, covariates: &Frame, means: &[f64]) -> Result<Frame> {
        let link = |&mean: &f64| bounded_link(self.family, mean);
        covariates.clone().with(PROGNOSIS, means.iter().map(link).collect::<Vec<_>>())
    }
}

impl Model for WithPrognosis {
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
            |name: &String| if name == PROGNOSIS { self.columns() } else { vec![name.clone()] };
        distinct_names(wanted.iter().flat_map(sources))
    }

    fn predict_only(&self, covariates: &Frame, wanted: &[String]) -> Result<Frame> {
        if wanted.iter().any(|name| name == PROGNOSIS) {
            self.predict(covariates)
        } else {
            Ok(covariates.clone())
        }
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        Ok(Saved::new(Self::KIND, &self.family)?.with_parts(vec![self.model.save(rows)?]))
    }
}

impl Load for WithPrognosis {
    const KIND: &'static str = "with_prognosis";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        Ok(Self { family: saved.state()?, model: loader.load(saved.part(0)?)? })
    }
}
