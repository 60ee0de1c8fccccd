//! Tian's model, its eight variants and the risk model.

use hte_core::{Benefit, Cohort, Context, Linear, Outcome, Result, require};
use hte_resample::Tunable;
use hte_solve::{Coefficients, ElasticNet};

use super::design::interaction_design;
use super::risk_model::interact_with_risk;
use super::{Coding, Contrast};
use crate::linear::{family_of, grid, problem};

/// A penalised regression of the outcome on the treatment and its products with the covariates.
///
/// It is a path of penalties: tune it with [`Tuned`](hte_resample::Tuned), or fix λ with
/// [`at`](Tunable::at). Every weight but the intercept is penalised, so standardise the covariates
/// first. Rows are weighted by [`Cohort::allocation_weights`], and a continuous outcome is centred.
#[derive(Debug, Clone)]
pub struct EffectModel {
    main_effects: bool,
    intercept: bool,
    /// Absent in the risk model, whose penalised stage has no treatment term.
    coding: Option<Coding>,
    penalty: ElasticNet,
    max_weights: Option<usize>,
    allocation_weights: bool,
}

impl EffectModel {
    /// The lasso model of Tian et al.: logit P(y) = T·(γ₀ + γ·z) with T = ±1, without intercept or
    /// main effects. It is variant 8.
    pub fn tian() -> Self {
        Self {
            main_effects: false,
            intercept: false,
            coding: Some(Coding::PlusMinus),
            penalty: ElasticNet::lasso(),
            max_weights: None,
            allocation_weights: true,
        }
    }

    /// One of the eight crossings of three choices.
    ///
    /// | | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 |
    /// | --- | --- | --- | --- | --- | --- | --- | --- | --- |
    /// | main effects | yes | yes | yes | yes | | | | |
    /// | intercept | yes | yes | | | yes | yes | | |
    /// | coding | 0/1 | ±1 | 0/1 | ±1 | 0/1 | ±1 | 0/1 | ±1 |
    pub fn variant(number: usize) -> Result<Self> {
        require((1..=8).contains(&number), "the variant", "from 1 to 8", number)?;
        Ok(Self {
            main_effects: number <= 4,
            intercept: matches!(number, 1 | 2 | 5 | 6),
            coding: Some(if number % 2 == 1 { Coding::ZeroOne } else { Coding::PlusMinus }),
            ..Self::tian()
        })
    }

    /// The risk model: a penalised model of risk without a treatment term, then an unpenalised one
    /// of the outcome on treatment, the risk's linear predictor and their product.
    pub fn risk() -> Self {
        Self { main_effects: true, intercept: true, coding: None, ..Self::tian() }
    }

    /// Replaces the lasso, as by [`ElasticNet::ridge`].
    pub fn penalty(self, penalty: ElasticNet) -> Self {
        Self { penalty, ..self }
    }

    /// Lets tuning choose only among penalties whose final model has at most so many non-zero
    /// weights, the treatment's own included.
    pub fn max_weights(self, max_weights: usize) -> Self {
        Self { max_weights: Some(max_weights), ..self }
    }

    /// Whether rows get allocation weights, as by default. The published procedure has none, and
    /// unless allocation is 1:1, Tian's model then mistakes prognosis for benefit.
    pub fn allocation_weights(self, allocation_weights: bool) -> Self {
        Self { allocation_weights, ..self }
    }

    /// The cohort with the weights and outcome that are fitted.
    fn as_fitted(&self, cohort: &Cohort) -> Result<Cohort> {
        let cohort = if self.allocation_weights {
            cohort.with_weights(cohort.allocation_weights()?)?
        } else {
            cohort.clone()
        };
        if cohort.outcome().binary {
            return Ok(cohort);
        }
        let mean = cohort.mean(cohort.y());
        cohort.with_outcome(
            Outcome::clone(cohort.outcome()),
            cohort.y().iter().map(|y| y - mean).collect(),
        )
    }

    fn path(&self, fitted: &Cohort, grid: &[f64]) -> Result<Vec<Coefficients>> {
        // A single fit is a final model, and worth more digits than a candidate.
        let penalty = if grid.len() == 1 {
            self.penalty.clone().tolerance(1e-7)
        } else {
            self.penalty.clone()
        };
        let x = interaction_design(fitted, self.main_effects, self.coding)?;
        penalty.path(&problem(x.view(), fitted).intercept(self.intercept), grid)
    }

    fn model(&self, fitted: &Cohort, fit: &Coefficients) -> Result<Contrast> {
        let names = fitted.covariates().names();
        let (main, rest) = fit.weights.split_at(if self.main_effects { names.len() } else { 0 });
        let main = Linear::over(names, fit.intercept, main);
        let Some(coding) = self.coding else { return interact_with_risk(fitted, &main) };
        let modifier = Linear::over(names, rest[0], &rest[1..]);
        Ok(Contrast {
            family: family_of(fitted),
            main,
            modifier,
            coding,
            sign: fitted.outcome().sign(),
        })
    }
}

impl Tunable for EffectModel {
    type Setting = f64;
    type Output = Benefit;
    type Model = Contrast;

    fn grid(&self, cohort: &Cohort) -> Result<Vec<f64>> {
        let fitted = self.as_fitted(cohort)?;
        let x = interaction_design(&fitted, self.main_effects, self.coding)?;
        grid::wide(
            &self.penalty,
            &problem(x.view(), &fitted).intercept(self.intercept),
            x.nrows(),
            x.ncols(),
        )
    }

    fn fit_grid(&self, cohort: &Cohort, grid: &[f64], _: &Context) -> Result<Vec<Contrast>> {
        let fitted = self.as_fitted(cohort)?;
        self.path(&fitted, grid)?.iter().map(|fit| self.model(&fitted, fit)).collect()
    }

    fn refine(&self, grid: &[f64], best: usize) -> Option<Vec<f64>> {
        grid::fine(grid, best)
    }

    fn admits(&self, model: &Contrast) -> bool {
        !model.is_empty()
    }

    fn allows(&self, cohort: &Cohort, grid: &[f64], _: &Context) -> Result<Vec<bool>> {
        let Some(cap) = self.max_weights else { return Ok(vec![true; grid.len()]) };
        let small =
            |fit: &Coefficients| fit.weights.iter().filter(|&&weight| weight != 0.).count() <= cap;
        Ok(self.path(&self.as_fitted(cohort)?, grid)?.iter().map(small).collect())
    }
}
