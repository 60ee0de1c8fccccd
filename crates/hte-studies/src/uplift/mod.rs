//! The uplift study: two outcome models, judged by how well their difference orders the patients.

mod doses;
mod nesting;
mod performance;
mod result;
mod settings;
#[cfg(test)]
mod tests;

use hte_causal::ArmMeans;
use hte_core::{
    AnyLearner, Categorical, Cohort, Context, Error, Frame, Learner, Mean, Model, Result, fit_step,
};
use hte_data::Prepare;
use hte_metrics::By;
use hte_models::{Balanced, ResponseType, TwoModel};
use hte_resample::{Folds, Split};

pub use doses::{DoseCell, DoseSplit, Doses};
pub use nesting::Nesting;
pub use performance::{ModelAccuracy, PatientOrder, UpliftFigures};
pub use result::{AtOffset, OffsetFigures, UpliftResult, UpliftSettings};
pub use settings::Uplift;

use crate::describe::baseline;
use crate::{Curves, FinalModel, Findings, Predictions, Prepared, Quantity, follow_up};
use performance::Predicted;

impl Uplift {
    /// Runs the study, and its sensitivity analysis if the doses have offsets.
    pub fn run(&self, cohort: &Cohort, cx: &Context) -> Result<Findings<UpliftResult>> {
        let (conventions, nesting) = self.options(cohort);
        nesting.check()?;
        let mut cohort = conventions.patients(cohort);
        if self.complete_cases {
            cohort = complete(&cohort)?;
        }
        let Some(doses) = self.line()? else { return self.study(&cohort, cx) };

        let mut findings = self.study(&doses.assign(&cohort)?, cx)?;
        findings.result.doses = Some(doses.describe(&cohort)?);
        for &offset in &doses.offsets {
            let other =
                || self.study(&Doses { offset, ..doses.clone() }.assign(&cohort)?, &cx.aside());
            let (figures, stopped) = match (offset != doses.offset).then(other) {
                None => (findings.result.at_offset(), None),
                Some(Ok(other)) => (other.result.at_offset(), None),
                Some(Err(Error::Cancelled)) => return Err(Error::Cancelled),
                Some(Err(error)) => (None, Some(error.to_string())),
            };
            findings.result.sensitivity.push(AtOffset { offset, figures, stopped });
        }
        Ok(findings)
    }

    fn study(&self, cohort: &Cohort, cx: &Context) -> Result<Findings<UpliftResult>> {
        let (conventions, nesting) = self.options(cohort);
        let prepared = &Prepared::under(conventions, cohort, &self.adjust, cx)?;
        let (cohort, split) = (&prepared.cohort, self.split.unwrap_or(Split::LeaveOneGroupOut));
        let (name, learner) = self.learner_for(cohort, cx);
        let prepare = self.prepare.clone().unwrap_or_else(|| Prepare.boxed());
        let models = Models { prepare, learner, sampled: nesting.populations > 0 };

        // Both arms are weighted to stand for the target, which is all that they can stand for.
        let population = &prepared.population;
        let folds = Folds::new(population, split, cx)?;
        let held_out = models.hold_out(&folds, cohort.is_censored(), &cx.aside())?;
        let performance = held_out.figures(prepared, true, cx)?;
        nesting.split.folds(cohort, cx)?;
        let bootstrap = nesting.run(cohort, &performance, cx, |rows, splitting, cx| {
            let sample = prepared.resample(rows);
            let folds = Folds::new(&sample.population, nesting.split, splitting)?;
            models.hold_out(&folds, false, cx)?.figures(&sample, false, cx)
        })?;
        let chain = models.prepare.clone().then(models.balanced(TwoModel(models.learner.clone())));
        let model = chain.boxed().fit(&population.observed_weighted()?, &cx.child("final"))?;

        let PatientOrder { auqc, above_random, autoc, auc_benefit, .. } =
            performance.uplift.clone();
        let mut metrics = prepared.averages(&Vec::from_iter(0..cohort.len()))?;
        metrics.extend([("auqc", auqc), ("auqc_above_random", above_random)]);
        metrics.extend([("autoc", autoc), ("auc_benefit", auc_benefit)]);
        let (split, complete_cases) = (split.resolve(cohort), self.complete_cases);
        let mut result = UpliftResult {
            settings: UpliftSettings { learner: name, split, nesting, complete_cases },
            baseline: baseline(
                cohort,
                if cohort.outcome().binary { By::Outcome } else { By::Arm },
            )?,
            doses: None,
            adjustment: prepared.adjustment.clone(),
            arms: prepared.arms()?.compare(|_| true),
            performance,
            bootstrap,
            sensitivity: vec![],
            overview: prepared.overview("uplift", metrics, cx),
        };
        let predictions = predictions(&cohort.subset(folds.rows()), &held_out.means, &folds)?;
        result.overview.curves = Curves::of(population, &predictions, Quantity::Benefit)?;
        Ok(Findings::new(result, predictions, Some(FinalModel::Benefit(model))))
    }
}

/// The uplift model and the risk model that is its benchmark.
struct Models {
    prepare: AnyLearner<Frame>,
    learner: AnyLearner<Mean>,
    sampled: bool,
}

impl Models {
    fn balanced<L: Learner>(&self, learner: L) -> Balanced<L> {
        if self.sampled { Balanced::sampled(learner) } else { Balanced::weighted(learner) }
    }

    /// The chance of being uncensored rests on the times of events, so it may need a `refit` in each fold.
    fn hold_out(&self, folds: &Folds, refit: bool, cx: &Context) -> Result<Predicted> {
        let parts = folds.map("cross-validation", cx, |training, held_out, cx| {
            let training = if refit {
                follow_up::for_training(training, cx)?
            } else {
                training.observed_weighted()?
            };
            let held_out = held_out.with_levels_of(training.covariates())?;
            let (step, training) = fit_step(&self.prepare, &training, cx)?;
            let held_out = step.predict(&held_out)?;
            let means =
                self.balanced(TwoModel(&self.learner)).fit(&training, cx)?.means(&held_out)?;
            let risk = self.balanced(&self.learner).fit(&training, cx)?.predict(&held_out)?;
            Ok([means.control, means.treated, risk])
        })?;
        let join = |at: usize| folds.join(&parts.iter().map(|p| &p[at][..]).collect::<Vec<_>>());
        Ok(Predicted {
            rows: folds.rows().to_vec(),
            folds: folds.fold_of().to_vec(),
            means: ArmMeans { control: Mean(join(0)?), treated: Mean(join(1)?) },
            risk: Mean(join(2)?),
        })
    }
}

fn complete(cohort: &Cohort) -> Result<Cohort> {
    let mut has_gap = vec![false; cohort.len()];
    for (_, column) in cohort.covariates().columns() {
        has_gap.iter_mut().enumerate().for_each(|(row, any)| *any |= column.is_gap(row));
    }
    cohort.drop_where("a covariate is missing", |row| has_gap[row])
}

fn predictions(held_out: &Cohort, means: &ArmMeans, folds: &Folds) -> Result<Predictions> {
    let benefits = means.benefit(held_out.outcome()).0;
    let Predictions { rows, columns } = Predictions::new(held_out, "benefit", benefits)?;
    let labels = Categorical::new(folds.fold_of().iter().map(|&fold| &folds.list()[fold].label));
    let mut columns = columns
        .with("fold", labels)?
        .with("if_control", means.control.to_vec())?
        .with("if_treated", means.treated.to_vec())?;
    if let Ok(types) = ResponseType::of(means, held_out.outcome()) {
        columns =
            columns.with("type", Categorical::new(types.into_iter().map(ResponseType::name)))?;
    }
    Ok(Predictions { rows, columns })
}
