//! Choosing covariates by the lasso, as a step.

mod nonlinear;

use std::collections::HashMap;

use hte_core::{
    Cohort, Context, Frame, Learner, Model, Names, Result, Wrapper, distinct_names, fit_step,
};
use hte_data::{Recipe, Select};
use hte_metrics::Loss;
use hte_resample::{Split, Tunable, Tuned};
use serde::Serialize;

use crate::linear::standardised;
use crate::{LinearModel, Penalised, TREATED};

/// Keeps the covariates to which a cross-validated lasso gives any weight.
///
/// The lasso sees them [prepared](hte_data::Prepare) and standardised. A column stays whole if any of
/// its levels, or its gaps, have weight. The [treatment](TREATED) is never penalised and always kept.
#[derive(Debug, Clone)]
pub struct LassoSelection {
    split: Split,
    lambda: Option<f64>,
    kept: Names,
    nonlinear: bool,
}

/// Chooses λ by ten-fold cross-validation.
impl Default for LassoSelection {
    fn default() -> Self {
        Self { split: Split::KFold(10), lambda: None, kept: vec![], nonlinear: false }
    }
}

impl LassoSelection {
    /// With the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The folds on which λ is chosen.
    pub fn split(self, split: Split) -> Self {
        Self { split, ..self }
    }

    /// Fixes λ.
    pub fn lambda(self, lambda: f64) -> Self {
        Self { lambda: Some(lambda), ..self }
    }

    /// Columns that are always kept, and not penalised.
    pub fn keep<S: Into<String>>(self, columns: impl IntoIterator<Item = S>) -> Self {
        Self { kept: distinct_names(columns), ..self }
    }

    /// Whether also to keep the columns along which the lasso's residuals curve, and the pairs whose
    /// product explains them. The lasso alone sees straight lines only.
    pub fn nonlinear(self, nonlinear: bool) -> Self {
        Self { nonlinear, ..self }
    }

    /// The columns that are always kept, in the frame's own spelling.
    fn kept(&self, covariates: &Frame) -> Result<Names> {
        let treatment = Some(TREATED).filter(|name| covariates.has(name));
        let names = self.kept.iter().map(String::as_str).chain(treatment);
        names.map(|name| Ok(covariates.resolve(name)?.into())).collect()
    }
}

impl Learner for LassoSelection {
    type Output = Frame;
    type Model = SelectionModel;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<SelectionModel> {
        let (covariates, cx) = (cohort.covariates(), &cx.aside());
        let kept = self.kept(covariates)?;
        let (step, prepared) = fit_step(&standardised(), cohort, cx)?;
        let is_kept = |&term: &&String| {
            step.columns_for(std::slice::from_ref(term)).iter().any(|c| kept.contains(c))
        };
        let lasso =
            Penalised::lasso().unpenalised(prepared.covariates().names().iter().filter(is_kept));

        let (lambda, lambdas, scores) = match self.lambda {
            Some(lambda) => (lambda, vec![lambda], vec![None]),
            None => {
                let tuned = Tuned::new(standardised(), lasso.clone(), self.split, Loss);
                let mut search = tuned.choose(cohort, cx)?;
                let stage = search.stages.swap_remove(0);
                (search.chosen, stage.settings, stage.scores)
            }
        };
        let path = lasso.fit_grid(&prepared, &lambdas, cx)?;
        let chosen = &path[lambdas.iter().position(|&own| own == lambda).unwrap_or(0)];

        let linear = [step.columns_for(&chosen.columns()), kept].concat();
        let mut nonlinear = vec![];
        if self.nonlinear {
            let fitted = chosen.predict(prepared.covariates())?;
            nonlinear = step.columns_for(&nonlinear::terms(&prepared, &fitted, cx)?);
            nonlinear.retain(|name| !linear.contains(name));
        }
        let used = [linear, nonlinear.clone()].concat();
        let columns: Names =
            covariates.names().iter().filter(|c| used.contains(c)).cloned().collect();
        let losses = scores.into_iter().map(|score| score.map(|score| -score)).collect();
        Ok(SelectionModel {
            recipe: Select::new(&columns).fit(cohort, cx)?,
            selection: Selection {
                weights: chosen.predictor.terms.iter().map(|(t, w)| (t.to_string(), *w)).collect(),
                traces: traces(&path),
                columns,
                nonlinear,
                lambda,
                lambdas,
                losses,
            },
        })
    }
}

/// Each term that ever has weight, in order of entry, with its weight in each model of the `path`.
fn traces(path: &[LinearModel]) -> Vec<(String, Vec<f64>)> {
    let names = distinct_names(path.iter().flat_map(Model::columns));
    let places: HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
    let mut weights = vec![vec![0.; path.len()]; names.len()];
    for (step, model) in path.iter().enumerate() {
        for (term, weight) in &model.predictor.terms {
            weights[places[term.columns()[0]]][step] = *weight;
        }
    }
    names.into_iter().zip(weights).collect()
}

/// What the lasso chose, and the path that led there. Weights are per standard deviation.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Selection {
    /// The columns kept.
    pub columns: Names,
    /// Those of them that were kept for a curve or a product alone.
    pub nonlinear: Names,
    /// The chosen penalty.
    pub lambda: f64,
    /// The terms that have weight at that penalty.
    pub weights: Vec<(String, f64)>,
    /// The penalties tried, falling.
    pub lambdas: Vec<f64>,
    /// The mean held-out loss at each.
    pub losses: Vec<Option<f64>>,
    /// Each term that ever has weight, in order of entry, with its weight at each penalty.
    pub traces: Vec<(String, Vec<f64>)>,
}

/// A fitted [`LassoSelection`]. It is saved as the list of its columns.
#[derive(Debug, Clone)]
pub struct SelectionModel {
    recipe: Recipe,
    selection: Selection,
}

impl SelectionModel {
    /// What was chosen, and how.
    pub fn selection(&self) -> &Selection {
        &self.selection
    }
}

impl Wrapper for SelectionModel {
    type Inner = Recipe;

    fn inner(&self) -> &Self::Inner {
        &self.recipe
    }
}
