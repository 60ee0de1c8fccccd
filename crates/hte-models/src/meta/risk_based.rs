//! Benefit as a function of baseline risk alone.

use std::sync::Arc;

use hte_core::{AnyModel, Benefit, Chain, Cohort, Context, Learner, Result, fit_step};
use hte_data::{NaturalSplines, Select};

use super::Nuisance;
use super::added::PROGNOSIS;
use crate::effect::regress_on_treatment;

/// Regresses the outcome on treatment and a cross-fitted prognosis, under allocation weights.
#[derive(Clone)]
pub struct RiskBased {
    knots: Option<usize>,
    nuisance: Nuisance,
}

impl RiskBased {
    /// Everyone has the same odds ratio, so benefit is largest where risk is nearest to a half. For a
    /// continuous outcome, everyone has the same benefit.
    pub fn constant_odds_ratio() -> Self {
        Self { knots: None, nuisance: Nuisance::default() }
    }

    /// The log odds ratio is a natural spline, with so many knots, in the log odds of the outcome.
    pub fn spline(knots: usize) -> Self {
        Self { knots: Some(knots), ..Self::constant_odds_ratio() }
    }
}

impl Learner for RiskBased {
    type Output = Benefit;
    type Model = AnyModel<Benefit>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        let (prognosis, cohort, _) =
            self.nuisance.with_prognosis(&self.nuisance.adjusted(cohort, cx)?, cx)?;
        let alone = Select::new([PROGNOSIS]);
        let terms = match self.knots {
            Some(knots) => alone.then(NaturalSplines::new(knots)).boxed(),
            None => alone.boxed(),
        };
        let (terms, cohort) =
            fit_step(&terms, &cohort.with_weights(cohort.allocation_weights()?)?, cx)?;
        Ok(Arc::new(Chain(
            prognosis,
            Chain(terms, regress_on_treatment(&cohort, self.knots.is_some())?),
        )))
    }
}
