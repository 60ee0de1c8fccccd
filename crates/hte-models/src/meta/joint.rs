//! The joint model of prognosis and effect.

use std::sync::Arc;

use hte_causal::ArmMeans;
use hte_core::{
    AnyModel, Benefit, Chain, Cohort, Context, Design, Error, Estimate, Frame, Learner, Load,
    Loader, Mean, Model, Names, PatientRows, Result, Saved, fit_step,
};
use hte_metrics::Scale;
use hte_resample::{Folds, Split};
use hte_solve::Family;
use hte_solve::sparse_sum::{Response, Terms};
use serde::{Deserialize, Serialize};

use super::Blend;
use super::added::{PROPENSITY, WithPropensity};
use super::doubt::Doubt;
use crate::linear::staged::{Staged, fit_shapes};
use crate::linear::{family_of, standardised};
use crate::sparse::{SparseModel, SumProblem, held_out};

const CHAINS: usize = 4;

/// One [sparse sum](hte_solve::sparse_sum) for the outcome in both arms, whose terms may depend on the
/// arm: for log odds if the outcome is binary. It takes raw covariates, needs no settings, and gives
/// [intervals](Model::intervals).
///
/// Where the outcome is well predictable, that is far more precise than regressing residuals, to which
/// every error in the prognosis is noise. In observational data the propensity is a further covariate
/// of the prognosis, so that what decides treatment is not taken for its effect.
#[derive(Debug, Clone, Copy, Default)]
pub struct Joint;

impl Learner for Joint {
    type Output = Benefit;
    type Model = AnyModel<Benefit>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        let (prepare, cohort) = prepared(cohort, cx)?;
        let joint = JointModel::new(&cohort, problem(&cohort)?.fit(CHAINS, cx)?);
        let [control, treated] =
            [0., 1.].map(|arm| joint.outcome(arm).predict(cohort.covariates()));
        let means = ArmMeans { control: control?, treated: treated? };
        let doubt = Doubt::new(&cohort, &means, &means.benefit(cohort.outcome()))?;
        let blend = Blend::alone(&cohort, Scale::Absolute, joint.benefit()).with_doubt(doubt);
        Ok(Arc::new(Chain(prepare, blend)))
    }
}

impl Joint {
    /// Each row's expected outcome under each arm, from a model that has not seen its outcome.
    ///
    /// Patients whose outcome is missing are predicted, but not fitted on.
    pub fn arm_means(&self, cohort: &Cohort, split: Split, cx: &Context) -> Result<ArmMeans> {
        let (_, cohort) = prepared(cohort, &cx.aside())?;
        let folds = Folds::new(&cohort, split, &cx.child("arm means"))?;
        Ok(CrossFitted::new(&cohort, &folds, &cx.child("arm means"))?.means)
    }
}

/// The step to standardised covariates and, in observational data, the propensity, with the cohort
/// that it gives.
pub(super) fn prepared(cohort: &Cohort, cx: &Context) -> Result<(AnyModel<Frame>, Cohort)> {
    cohort.arm(true).and(cohort.arm(false))?;
    let (standardise, cohort) = fit_step(&standardised(), cohort, cx)?;
    if cohort.design() != Some(Design::Observational) {
        return Ok((Arc::new(standardise), cohort));
    }
    // One smooth function of the covariates serves here, which cross-fitted propensities are not.
    let shapes = fit_shapes(&cohort.treatment_as_outcome()?, &cx.child("propensity"))?;
    let step = WithPropensity {
        family: Family::Gaussian,
        model: Arc::new(Staged::of(shapes, Family::Logistic)),
    };
    let cohort = cohort.with_covariates(step.predict(cohort.covariates())?)?;
    Ok((Arc::new(Chain(standardise, step)), cohort))
}

fn problem(cohort: &Cohort) -> Result<SumProblem<'_>> {
    let prognostic_only = cohort.covariates().names().iter().position(|name| name == PROPENSITY);
    let response =
        Response::Joint { family: family_of(cohort), treated: cohort.treated()?, prognostic_only };
    Ok(SumProblem { cohort, response, terms: Terms::FewShapes, favoured: &[] })
}

/// The joint model of a [`prepared`] cohort, with what it says of each row when that is held out.
pub(super) struct CrossFitted {
    pub model: JointModel,
    pub means: ArmMeans,
}

impl CrossFitted {
    pub(super) fn new(cohort: &Cohort, folds: &Folds, cx: &Context) -> Result<Self> {
        if folds.rows().len() < cohort.len() {
            return Err(Error::setting("the split", "must hold out every row"));
        }
        let (all, without) = problem(cohort)?.cross_fit(folds, cx)?;
        let without: Vec<_> = without.into_iter().map(|sum| JointModel::new(cohort, sum)).collect();
        let spans: Vec<[f64; 2]> =
            folds.list().iter().map(|fold| span(cohort, &fold.training)).collect();
        let [control, treated] = [0., 1.].map(|arm| {
            let models = Vec::from_iter(without.iter().map(|own| own.outcome(arm)));
            let within =
                |(mean, &fold): (f64, &usize)| mean.max(spans[fold][0]).min(spans[fold][1]);
            let means = held_out(&models, cohort, folds)?;
            Ok::<_, Error>(Mean(means.into_iter().zip(folds.fold_of()).map(within).collect()))
        });
        Ok(Self {
            model: JointModel::new(cohort, all),
            means: ArmMeans { control: control?, treated: treated? },
        })
    }
}

/// The least and the greatest outcome in these `rows`. A product of long tails can go far beyond them.
fn span(cohort: &Cohort, rows: &[usize]) -> [f64; 2] {
    let outcomes = rows.iter().map(|&row| cohort.y()[row]);
    outcomes.fold([f64::MAX, f64::MIN], |[low, high], y| [low.min(y), high.max(y)])
}

/// A fitted joint model. As a model it gives the difference in risk.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct JointModel {
    /// It reads the arm after its named columns.
    shapes: SparseModel,
    family: Family,
    /// −1 if the outcome is adverse, and else 1.
    sign: f64,
}

impl JointModel {
    fn new(cohort: &Cohort, shapes: SparseModel) -> Self {
        Self { shapes, family: family_of(cohort), sign: cohort.outcome().sign() }
    }

    fn arm(&self) -> usize {
        self.shapes.columns.len()
    }

    /// The model of the outcome in an `arm`: 0, 1, or a point between them on the scale of the link.
    pub(super) fn outcome(&self, arm: f64) -> Staged {
        let shapes = self.shapes.with_sum(self.shapes.sum.given(self.arm(), arm));
        Staged::of(shapes.without_draws(), self.family)
    }

    /// The model of the benefit. That of a continuous outcome needs none of the prognosis.
    pub(super) fn benefit(&self) -> AnyModel<Mean> {
        match self.family {
            Family::Logistic => Arc::new(self.clone()),
            Family::Gaussian => {
                Arc::new(self.shapes.with_sum(self.shapes.sum.contrast(self.arm(), self.sign)))
            }
        }
    }
}

impl Model for JointModel {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        let [control, treated] = [0., 1.].map(|arm| self.outcome(arm).predict(covariates));
        let (control, treated) = (control?, treated?);
        Ok(Mean(treated.iter().zip(control.iter()).map(|(a, b)| self.sign * (a - b)).collect()))
    }

    fn intervals(&self, covariates: &Frame) -> Result<Option<Vec<Estimate>>> {
        let spread = |x: &[&[f64]]| {
            self.shapes.sum.spread_of_risk_difference(self.arm(), x, covariates.len())
        };
        let Some(errors) = self.shapes.with_columns(covariates, spread)? else { return Ok(None) };
        let benefits = self.predict(covariates)?;
        Ok(Some(
            benefits
                .iter()
                .zip(errors)
                .map(|(&benefit, se)| Estimate::normal(benefit, se))
                .collect(),
        ))
    }

    fn columns(&self) -> Names {
        self.shapes.columns()
    }

    fn save(&self, _: PatientRows) -> Result<Saved> {
        Saved::new(Self::KIND, self)
    }
}

impl Load for JointModel {
    const KIND: &'static str = "joint";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        let model: Self = saved.state()?;
        saved.ensure(model.shapes.sum.is_sound(model.arm() + 1), "a term has no column")?;
        Ok(model)
    }
}
