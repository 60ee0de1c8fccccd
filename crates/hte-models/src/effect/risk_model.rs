//! Unpenalised effect models, for benefit that depends on risk alone.

use hte_core::{Cohort, Frame, Linear, Result};
use hte_solve::{Firth, regress};
use ndarray::Axis;

use super::design::interaction_design;
use super::{Coding, Contrast};
use crate::linear::{family_of, problem};

/// Regresses the outcome on the covariates, the treatment and, with `products`, the two multiplied.
pub(crate) fn regress_on_treatment(cohort: &Cohort, products: bool) -> Result<Contrast> {
    let (names, x) =
        (cohort.covariates().names(), interaction_design(cohort, true, Some(Coding::ZeroOne))?);
    let x = x.view().split_at(Axis(1), if products { x.ncols() } else { names.len() + 1 }).0;
    let fit = regress(&problem(x, cohort), Firth::IfSeparated)?.coefficients;
    let (main, rest) = fit.weights.split_at(names.len());
    Ok(Contrast {
        family: family_of(cohort),
        main: Linear::over(names, fit.intercept, main),
        modifier: Linear::over(names, rest[0], &rest[1..]),
        coding: Coding::ZeroOne,
        sign: cohort.outcome().sign(),
    })
}

/// Regresses the outcome on treatment, the linear predictor of `risk`, and their product.
pub(super) fn interact_with_risk(cohort: &Cohort, risk: &Linear) -> Result<Contrast> {
    let predictor = Frame::new([("risk", risk.evaluate(cohort.covariates())?)])?;
    let fit = regress_on_treatment(&cohort.with_covariates(predictor)?, true)?;
    let expand = |line: &Linear| {
        let scaled = risk.scaled(line.weight("risk"));
        Linear { intercept: line.intercept + scaled.intercept, ..scaled }
    };
    Ok(Contrast { main: expand(&fit.main), modifier: expand(&fit.modifier), ..fit })
}
