//! The uplift study: two outcome models, judged by how well their difference orders the patients.

mod doses;
mod nesting;
mod performance;
mod result;
#[cfg(test)]
mod tests;

use hte_causal::ArmMeans;
use hte_core::{
    AnyLearner, Categorical, Cohort, Context, Error, Frame, Learner, Mean, Model, Result, fit_step,
};
use hte_data::{Encode, MeanImputer};
use hte_metrics::{Arms, By};
use hte_models::{Balanced, ResponseType, TwoModel};
use hte_resample::{Folds, Split};

pub use doses::{DoseCell, DoseSplit, Doses};
pub use nesting::Nesting;
pub use performance::{ModelAccuracy, PatientOrder, UpliftFigures};
pub use result::{AtOffset, OffsetFigures, UpliftResult, UpliftSettings};

use crate::describe::baseline;
use crate::{Adjust, Adjusted, FinalModel, Findings, Overview, Predictions};
use performance::Predicted;

/// Settings of the uplift study, for randomised or observational data and any outcome.
///
/// It adjusts for confounding, fits an outcome model in each arm, and asks whether their difference
/// orders held-out patients by benefit better than chance and than a risk model. Intervals come
/// from a [nested bootstrap](Nesting). Patients are always split before they are copied or weighted.
#[derive(Clone)]
pub struct Uplift {
    name: String,
    learner: AnyLearner<Mean>,
    prepare: AnyLearner<Frame>,
    doses: Option<Doses>,
    adjust: Adjust,
    complete_cases: bool,
    split: Split,
    nesting: Option<Nesting>,
}

impl Uplift {
    /// With any outcome `learner`, which the result calls `name`.
    pub fn new(name: &str, learner: impl Learner<Output = Mean> + 'static) -> Self {
        Self {
            name: name.into(),
            learner: learner.boxed(),
            prepare: MeanImputer::new().indicators(true).then(Encode).boxed(),
            doses: None,
            adjust: Adjust::new(),
            complete_cases: false,
            split: Split::LeaveOneGroupOut,
            nesting: None,
        }
    }

    /// The step that both arms share. By default it fills gaps with the mean or mode, marks them,
    /// and encodes categories.
    pub fn prepare(self, step: impl Learner<Output = Frame> + 'static) -> Self {
        Self { prepare: step.boxed(), ..self }
    }

    /// Takes the treatment from two covariates, for a cohort that has none.
    pub fn doses(self, doses: Doses) -> Self {
        Self { doses: Some(doses), ..self }
    }

    /// How to adjust, as from a graph or a list. By default for every covariate.
    pub fn adjust(self, adjust: Adjust) -> Self {
        Self { adjust, ..self }
    }

    /// Whether to drop the rows with a gap in any covariate.
    pub fn complete_cases(self, complete_cases: bool) -> Self {
        Self { complete_cases, ..self }
    }

    /// How predictions are held out. By default [`Split::LeaveOneGroupOut`].
    pub fn split(self, split: Split) -> Self {
        Self { split, ..self }
    }

    /// The nested bootstrap. By default [`Nesting::suited_to`] the cohort. If it draws
    /// pseudo-populations, so do the held-out and the final models.
    pub fn nesting(self, nesting: Nesting) -> Self {
        Self { nesting: Some(nesting), ..self }
    }

    /// Runs the study, and its sensitivity analysis if the doses have offsets.
    pub fn run(&self, cohort: &Cohort, cx: &Context) -> Result<Findings<UpliftResult>> {
        self.nesting.as_ref().map_or(Ok(()), Nesting::check)?;
        let cohort = if self.complete_cases { &complete(cohort)? } else { cohort };
        let Some(doses) = &self.doses else { return self.study(cohort, cx) };
        let mut findings = self.study(&doses.assign(cohort)?, cx)?;
        findings.result.doses = Some(doses.describe(cohort)?);
        for &offset in &doses.offsets {
            let other =
                || self.study(&Doses { offset, ..doses.clone() }.assign(cohort)?, &cx.aside());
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
        let Adjusted { cohort, summary: adjustment, .. } = self.adjust.run(cohort, cx)?;
        let nesting = self.nesting.unwrap_or_else(|| Nesting::suited_to(&cohort));
        let models = Models { study: self, sampled: nesting.populations > 0 };
        let folds = Folds::new(&cohort, self.split, cx)?;
        let held_out = models.hold_out(&cohort, &folds, &cx.aside())?;
        let observed = held_out.performance(cx)?;
        let replicates = nesting.run(&cohort, cx, |sample, splitting, cx| {
            let folds = Folds::new(sample, nesting.split, splitting)?;
            models.hold_out(sample, &folds, cx)?.performance(cx)
        })?;
        let chain = self.prepare.clone().then(models.balanced(TwoModel(self.learner.clone())));
        let model = chain.boxed().fit(&cohort, &cx.child("final"))?;

        let (arms, mut performance) = (Arms::new(&cohort)?, replicates.around(&observed));
        held_out.narrow(&mut performance.uplift, cx)?;
        let ate = adjustment.as_ref().map_or_else(|| arms.average(), |a| a.effect.benefit.clone());
        let PatientOrder { auqc, above_random, autoc, auc_benefit, .. } =
            performance.uplift.clone();
        let metrics = [
            ("ate", ate),
            ("auqc", auqc),
            ("auqc_above_random", above_random),
            ("autoc", autoc),
            ("auc_benefit", auc_benefit),
        ];
        let result = UpliftResult {
            settings: UpliftSettings {
                learner: self.name.clone(),
                split: self.split.resolve(&cohort),
                nesting,
                complete_cases: self.complete_cases,
            },
            baseline: baseline(
                &cohort,
                if cohort.outcome().binary { By::Outcome } else { By::Arm },
            )?,
            doses: None,
            adjustment,
            arms: arms.compare(|_| true),
            performance,
            bootstrap: replicates.summary(&observed),
            sensitivity: vec![],
            overview: Overview::new("uplift", &cohort, metrics, cx),
        };
        let predictions = predictions(&held_out, &folds)?;
        Ok(Findings::new(result, predictions, Some(FinalModel::Benefit(model))))
    }
}

/// The uplift model and the risk model that is its benchmark.
struct Models<'a> {
    study: &'a Uplift,
    sampled: bool,
}

impl Models<'_> {
    fn balanced<L: Learner>(&self, learner: L) -> Balanced<L> {
        if self.sampled { Balanced::sampled(learner) } else { Balanced::weighted(learner) }
    }

    fn hold_out(&self, cohort: &Cohort, folds: &Folds, cx: &Context) -> Result<Predicted> {
        let Uplift { prepare, learner, .. } = self.study;
        let parts = folds.map("cross-validation", cx, |training, held_out, cx| {
            let (step, training) = fit_step(prepare, training, cx)?;
            let held_out = step.predict(held_out)?;
            let means = self.balanced(TwoModel(learner)).fit(&training, cx)?.means(&held_out)?;
            let risk = self.balanced(learner).fit(&training, cx)?.predict(&held_out)?;
            Ok([means.control, means.treated, risk])
        })?;
        let join = |at: usize| folds.join(&parts.iter().map(|p| &p[at][..]).collect::<Vec<_>>());
        Ok(Predicted {
            cohort: cohort.subset(folds.rows()),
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

fn predictions(held_out: &Predicted, folds: &Folds) -> Result<Predictions> {
    let Predicted { cohort, means, .. } = held_out;
    let Predictions { rows, columns } = Predictions::new(cohort, "benefit", held_out.benefit().0)?;
    let labels = Categorical::new(held_out.folds.iter().map(|&fold| &folds.list()[fold].label));
    let mut columns = columns
        .with("fold", labels)?
        .with("if_control", means.control.to_vec())?
        .with("if_treated", means.treated.to_vec())?;
    if let Ok(types) = ResponseType::of(means, cohort.outcome()) {
        columns =
            columns.with("type", Categorical::new(types.into_iter().map(ResponseType::name)))?;
    }
    Ok(Predictions { rows, columns })
}
