//! The default model of the outcome from covariates alone.

use std::sync::Arc;

use hte_core::{
    AnyModel, Chain, Cohort, Context, Error, Frame, Learner, Load, Loader, Mean, Model, Names,
    Outcome, PatientRows, Result, Saved, distinct_names, fit_step,
};
use hte_solve::sparse_sum::Terms;

use crate::linear::{effective_events, standardised, tuned_lasso};
use crate::sparse::SparseModel;
use crate::{Boosting, BoostingModel, LinearModel, SparseRegression};

/// Below so many independent units there is nothing to cross-validate, and the model is the mean.
const FEWEST_UNITS: usize = 20;
/// With fewer events, a handful in one corner could pass for a curve.
const FEWEST_EVENTS: f64 = 250.;

/// An outcome model that needs no settings: a cross-validated lasso, then a few curves and products,
/// then early-stopped boosting for what is left. It takes raw covariates, and raises no notes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Prognosis;

/// A linear model with a few curves and boosted trees added to its predictor.
#[derive(Debug, Clone)]
pub(crate) struct BoostedLinear {
    linear: LinearModel,
    shapes: SparseModel,
    trees: BoostingModel,
}

impl Learner for Prognosis {
    type Output = Mean;
    type Model = AnyModel<Mean>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<AnyModel<Mean>> {
        if cohort.is_empty() {
            return Err(Error::TooFew("there are no rows".into()));
        }
        if cohort.units().1 < FEWEST_UNITS || cohort.y().iter().all(|&y| y == cohort.y()[0]) {
            return Ok(Arc::new(LinearModel::constant(cohort.mean(cohort.y()))));
        }
        let cx = &cx.aside().silent();
        let (step, cohort) = fit_step(&standardised(), cohort, cx)?;
        let linear = tuned_lasso(&cohort, 5, cx)?;
        let mut offset = linear.predictor.evaluate(cohort.covariates())?;
        let shapes = fit_shapes(&cohort, &linear, &offset, cx)?;
        offset
            .iter_mut()
            .zip(shapes.predict(cohort.covariates())?.iter())
            .for_each(|(offset, shape)| *offset += shape);
        let trees = boosting().fit_from(&cohort, &offset, cx)?;
        Ok(Arc::new(Chain(step, BoostedLinear { linear, shapes, trees })))
    }
}

/// One Newton step from the `linear` model, whose `predictor` is given, over a few curves and products.
fn fit_shapes(
    cohort: &Cohort,
    linear: &LinearModel,
    predictor: &[f64],
    cx: &Context,
) -> Result<SparseModel> {
    let (binary, rate) = (cohort.outcome().binary, cohort.mean(cohort.y()));
    let working = |(row, &eta): (usize, &f64)| {
        let mean = linear.family.mean(eta);
        // The floor keeps the step short where the risk is thought tiny.
        let variance =
            if binary { f64::max(mean * (1. - mean), rate * (1. - rate) / 4.) } else { 1. };
        ((cohort.y()[row] - mean) / variance, cohort.weight(row) * variance)
    };
    let (residuals, weights): (Vec<f64>, Vec<f64>) =
        predictor.iter().enumerate().map(working).unzip();
    let enough = !binary || effective_events(cohort) >= FEWEST_EVENTS;
    let shapes = SparseRegression::new(if enough { Terms::FewShapes } else { Terms::Constant });
    shapes.favouring(linear.columns()).fit_sum(
        &cohort.with_outcome(Outcome::continuous("residual"), residuals)?.with_weights(weights)?,
        cx,
    )
}

/// Small trees, stopped early.
pub(super) fn boosting() -> Boosting {
    Boosting::new()
        .rounds(400)
        .rate(0.05)
        .leaves(5)
        .smallest_leaf(30)
        .subsample(0.5)
        .early_stopping(0.25, 20)
}

impl Model for BoostedLinear {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        let linear = self.linear.predictor.evaluate(covariates)?;
        let (trees, shapes) =
            (self.trees.linear_predictor(covariates)?, self.shapes.predict(covariates)?);
        let mean = |row: usize| self.linear.family.mean(linear[row] + trees[row] + shapes[row]);
        Ok(Mean((0..covariates.len()).map(mean).collect()))
    }

    fn columns(&self) -> Names {
        distinct_names(
            [self.linear.columns(), self.trees.columns(), self.shapes.columns()].concat(),
        )
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        Ok(Saved::new(Self::KIND, &())?.with_parts(vec![
            self.linear.save(rows)?,
            self.shapes.save(rows)?,
            self.trees.save(rows)?,
        ]))
    }
}

impl Load for BoostedLinear {
    const KIND: &'static str = "boosted_linear";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        Ok(Self {
            linear: Load::load(saved.part(0)?, loader)?,
            shapes: Load::load(saved.part(1)?, loader)?,
            trees: Load::load(saved.part(2)?, loader)?,
        })
    }
}
