//! An outcome model in stages: curves and products, then lines for what they leave, then perhaps trees.

use hte_core::{
    Cohort, Context, Frame, Learner, Load, Loader, Mean, Model, Names, Outcome, PatientRows,
    Result, Saved, distinct_names,
};
use hte_resample::Tunable;
use hte_solve::sparse_sum::{Response, Terms};
use hte_solve::{Family, Moments};

use super::{LinearModel, Penalised, family_of};
use crate::BoostingModel;
use crate::sparse::{SparseModel, SumProblem};

const CHAINS: usize = 2;
/// Curves and products are kept if they explain so many times the variance of one row.
const CLEAR_CURVES: f64 = 5.;

/// The stages add up on the scale of the link.
#[derive(Debug, Clone)]
pub(crate) struct Staged {
    shapes: SparseModel,
    linear: LinearModel,
    pub trees: Option<BoostingModel>,
}

/// Lines alone, unless the data clearly show more.
pub(crate) enum Fitted {
    Lines(LinearModel),
    Staged(Staged),
}

/// A sparse sum of curves and products for the outcome, on the scale of its link.
pub(crate) fn fit_shapes(cohort: &Cohort, cx: &Context) -> Result<SparseModel> {
    let response = Response::Outcome(family_of(cohort));
    let problem = SumProblem { cohort, response, terms: Terms::FewShapes, favoured: &[] };
    Ok(problem.fit(CHAINS, cx)?.without_draws())
}

impl Staged {
    /// The first stage alone.
    pub(crate) fn of(shapes: SparseModel, family: Family) -> Self {
        Self { shapes, linear: LinearModel { family, ..LinearModel::constant(0.) }, trees: None }
    }

    /// Fits the curves and products, and then takes one step of Newton's method from them with a line
    /// for every column: many slight effects together can matter, though a sparse sum keeps none.
    ///
    /// `fit_lines` is given a cohort, and the number that its mean loss must be multiplied by to be
    /// that of the outcome.
    pub(crate) fn fit(
        cohort: &Cohort,
        cx: &Context,
        fit_lines: impl FnOnce(&Cohort, f64) -> Result<LinearModel>,
    ) -> Result<Fitted> {
        let (family, shapes) = (family_of(cohort), fit_shapes(cohort, cx)?);
        let fitted = shapes.predict(cohort.covariates())?.0;
        let means = family.means(fitted.clone());
        if !is_curved(cohort, &fitted, &means)? {
            return fit_lines(cohort, 1.).map(Fitted::Lines);
        }

        let rate = cohort.mean(cohort.y());
        let variance = |mean: &f64| match family {
            // The floor keeps the step short where the risk is thought tiny.
            Family::Logistic => f64::max(mean * (1. - mean), rate * (1. - rate) / 10.),
            Family::Gaussian => 1.,
        };
        let (variances, rows) = (Vec::from_iter(means.iter().map(variance)), 0..cohort.len());
        let residuals = rows.clone().map(|row| (cohort.y()[row] - means[row]) / variances[row]);
        let left = cohort
            .with_outcome(Outcome::continuous("residual"), residuals.collect::<Vec<_>>())?
            .with_weights(rows.map(|row| cohort.weight(row) * variances[row]))?;
        let linear = LinearModel { family, ..fit_lines(&left, cohort.mean(&variances))? };
        Ok(Fitted::Staged(Self { shapes, linear, trees: None }))
    }

    /// The log odds, or the mean.
    pub(crate) fn predictor(&self, covariates: &Frame) -> Result<Vec<f64>> {
        let mut sums = self.linear.predictor.evaluate(covariates)?;
        let trees =
            self.trees.as_ref().map(|trees| trees.linear_predictor(covariates)).transpose()?;
        for stage in trees.into_iter().chain([self.shapes.predict(covariates)?.0]) {
            sums.iter_mut().zip(stage).for_each(|(sum, part)| *sum += part);
        }
        Ok(sums)
    }
}

/// Whether the `fitted` predictor, which gives these `means`, lies clearly apart from any sum of lines.
fn is_curved(cohort: &Cohort, fitted: &[f64], means: &[f64]) -> Result<bool> {
    let squares = cohort.y().iter().zip(means).map(|(y, mean)| (y - mean).powi(2));
    let variance = cohort.mean(&squares.collect::<Vec<_>>());
    let precision = if cohort.outcome().binary { variance } else { variance.recip() };

    let as_outcome = cohort.with_outcome(Outcome::continuous("fitted"), fitted.to_vec())?;
    let lines = Penalised::ridge().at(1e-4).fit(&as_outcome, &Context::default())?;
    let lines = lines.predict(cohort.covariates())?;
    let curves = Vec::from_iter(fitted.iter().zip(lines.iter()).map(|(all, line)| all - line));
    let spread = Moments::of(&curves, cohort.weights()).map_or(0., |curves| curves.sd);
    Ok(cohort.patients().1 as f64 * spread * spread * precision > CLEAR_CURVES)
}

impl Model for Staged {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        Ok(Mean(self.linear.family.means(self.predictor(covariates)?)))
    }

    fn columns(&self) -> Names {
        let trees = self.trees.iter().flat_map(Model::columns);
        distinct_names(self.linear.columns().into_iter().chain(trees).chain(self.shapes.columns()))
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        let mut parts = vec![self.linear.save(rows)?, self.shapes.save(rows)?];
        parts.extend(self.trees.as_ref().map(|trees| trees.save(rows)).transpose()?);
        Ok(Saved::new(Self::KIND, &())?.with_parts(parts))
    }
}

impl Load for Staged {
    const KIND: &'static str = "boosted_linear";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        Ok(Self {
            linear: Load::load(saved.part(0)?, loader)?,
            shapes: Load::load(saved.part(1)?, loader)?,
            trees: saved.parts().get(2).map(|trees| Load::load(trees, loader)).transpose()?,
        })
    }
}
