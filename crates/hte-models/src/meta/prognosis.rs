//! The default model of the outcome from covariates alone.

use std::sync::Arc;

use hte_core::{AnyModel, Chain, Cohort, Context, Error, Learner, Mean, Result, fit_step};

use crate::linear::staged::{Fitted, Staged};
use crate::linear::{standardised, tuned_lasso};
use crate::{Boosting, LinearModel};

/// With fewer patients or clusters there is nothing to cross-validate, and the model is the mean.
const FEWEST_PATIENTS: usize = 20;
const FEWEST_UNITS: usize = 3;

/// An outcome model that needs no settings: a [sparse sum](hte_solve::sparse_sum) of curves and
/// products, then a cross-validated lasso and early-stopped boosting for what is left. Where the data
/// show nothing but lines, it is the lasso alone. It takes raw covariates, and raises no notes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Prognosis;

impl Learner for Prognosis {
    type Output = Mean;
    type Model = AnyModel<Mean>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<AnyModel<Mean>> {
        if cohort.is_empty() {
            return Err(Error::TooFew("there are no rows".into()));
        }
        let few = cohort.patients().1 < FEWEST_PATIENTS || cohort.units().1 < FEWEST_UNITS;
        if few || cohort.y().iter().all(|&y| y == cohort.y()[0]) {
            return Ok(Arc::new(LinearModel::constant(cohort.mean(cohort.y()))));
        }
        let cx = &cx.aside().silent();
        let (step, cohort) = fit_step(&standardised(), cohort, cx)?;
        let mut staged = match Staged::fit(&cohort, cx, |left, _| tuned_lasso(left, 5, cx))? {
            Fitted::Lines(linear) => return Ok(Arc::new(Chain(step, linear))),
            Fitted::Staged(staged) => staged,
        };
        let offset = staged.predictor(cohort.covariates())?;
        staged.trees = Some(boosting().fit_from(&cohort, &offset, cx)?);
        Ok(Arc::new(Chain(step, staged)))
    }
}

/// Small trees, stopped early.
fn boosting() -> Boosting {
    Boosting::new()
        .rounds(400)
        .rate(0.05)
        .leaves(5)
        .smallest_leaf(30)
        .subsample(0.5)
        .early_stopping(0.25, 20)
}
