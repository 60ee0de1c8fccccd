//! The second stage of the risk model, in which benefit depends on risk alone.

use hte_core::{Cohort, Linear, Result};
use hte_solve::{Firth, regress};
use ndarray::{Array2, ShapeBuilder};

use super::{Coding, Contrast};
use crate::linear::{family_of, problem};

/// Regresses the outcome on treatment, the linear predictor of `risk`, and their product.
pub(super) fn interact_with_risk(cohort: &Cohort, risk: &Linear) -> Result<Contrast> {
    let (treated, predictor) = (cohort.treated()?, risk.evaluate(cohort.covariates())?);
    let x = Array2::from_shape_fn((cohort.len(), 3).f(), |(row, column)| {
        let t = f64::from(treated[row]);
        [t, predictor[row], t * predictor[row]][column]
    });
    let fit = regress(&problem(x.view(), cohort), Firth::IfSeparated)?.coefficients;
    let line = |intercept: f64, slope: f64| {
        let scaled = risk.scaled(slope);
        Linear { intercept: intercept + scaled.intercept, ..scaled }
    };
    Ok(Contrast {
        family: family_of(cohort),
        main: line(fit.intercept, fit.weights[1]),
        modifier: line(fit.weights[0], fit.weights[2]),
        coding: Coding::ZeroOne,
        sign: cohort.outcome().sign(),
    })
}
