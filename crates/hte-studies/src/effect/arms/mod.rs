//! The effect study with several arms: each against control, then the best one for each patient.

mod choice;
mod contrast;
mod model;
mod population;
mod result;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use hte_causal::Target;
use hte_core::{
    Categorical, Cohort, Context, Design, Error, Estimate, Learner, MultiArmCohort, Result,
    find_name, require,
};
use hte_metrics::holm;
use hte_resample::{Folds, Split, in_parallel};

pub use model::ArmModels;
pub use result::{ArmContrast, ArmDecisions, ArmFindings, ArmTree, MultiArmResult};

use super::{EffectStudy, Method};
use crate::{Estimator, Overview, Predictions};
use choice::Chooser;
use contrast::Contrast;
use model::Predicted;
use population::Population;

impl EffectStudy {
    /// Runs the study for each arm against control on shared folds, and finds the best arm for each patient.
    ///
    /// Every figure stands for all patients, whatever their arm. An arm is advised where its predicted
    /// benefit is the highest, and above the [threshold](Self::threshold).
    pub fn run_arms(&self, cohort: &MultiArmCohort, cx: &Context) -> Result<ArmFindings> {
        self.check_for_arms(cohort, cx)?;
        let costs = self.costs(cohort.arms())?;
        let population = Population::new(cohort, &self.adjust, cx)?;
        let without_overlap = cohort.everyone().len() - population.cohort.everyone().len();
        let cohort = &population.cohort;
        let contrasts = in_parallel("preparing the arms", costs.len(), cx, |at, _| {
            Contrast::new(&population, at + 1, &self.adjust, &cx.silent())
        })?;

        let split = self.split_for_arms(cohort);
        let folds = &Folds::of_arms(cohort, split, cx)?;
        let (held_out, last) = rayon::join(
            || self.validate_arms(&contrasts, cohort, folds, cx),
            || self.fit_arms(&contrasts, cx),
        );
        let (held_out, last) = (held_out?, last?);
        let models = last.iter().map(|own| own.model.clone()).collect();
        let model = ArmModels::new(cohort.arms(), models, self.threshold);

        let chooser = Chooser::new(cohort, &contrasts, folds, &held_out, self.threshold)?;
        let (decisions, policy) = chooser.decide(&costs, self.budget, self.tree_depth(), cx)?;
        let mut arms = BTreeMap::new();
        for ((contrast, last), own) in contrasts.iter().zip(last).zip(&held_out) {
            let score = contrast.score(folds, &own.benefits);
            let result = contrast.result(&score, last, self.threshold, cx)?;
            arms.insert(contrast.name.clone(), result);
        }
        if cohort.everyone().design() == Some(Design::Observational) {
            for (name, average) in cohort.arms()[1..].iter().zip(chooser.averages()) {
                arms.entry(name.clone())
                    .and_modify(|own| _ = own.metrics.insert("ate".into(), average));
            }
        }
        adjust_tests(&mut arms);

        let metrics = [
            ("gain_over_control", decisions.model.gain_over_arm[0].clone()),
            ("gain_over_best_arm", decisions.model.gain_over_best_arm.clone()),
        ];
        let conventions = Some(contrasts[0].prepared.conventions);
        let size = |(arm, name): (usize, &String)| (name.clone(), cohort.rows_of(arm).len());
        let result = MultiArmResult {
            overview: Overview {
                conventions,
                ..Overview::new("effect", cohort.everyone(), metrics, cx)
            },
            settings: self.settings(split.resolve(cohort.everyone())),
            rows_by_arm: cohort.arms().iter().enumerate().map(size).collect(),
            without_overlap,
            arms,
            decisions,
        };
        let labels = Categorical::new(folds.fold_of().iter().map(|&at| &folds.list()[at].label));
        let columns = model::table(cohort.arms(), &held_out, self.threshold)?;
        let mut predictions = Predictions::of(&cohort.everyone().subset(folds.rows()), columns)?;
        predictions.columns = predictions.columns.with("fold", labels)?;
        Ok(ArmFindings { result, predictions, model, policy })
    }

    /// Each arm's prediction for every held-out patient, whichever arm that patient had.
    fn validate_arms(
        &self,
        contrasts: &[Contrast],
        cohort: &MultiArmCohort,
        folds: &Folds,
        cx: &Context,
    ) -> Result<Vec<Predicted>> {
        let procedure = self.procedure();
        let validate = |contrast: &Contrast| {
            let task = format!("cross-validation of {}", contrast.name);
            let parts = folds.map(&task, cx, |training, held_out, cx| {
                let training = contrast.training(training, cx)?;
                let training = procedure.rows(&contrast.prepared, training)?;
                let model = procedure.fit(&training, cx)?;
                Predicted::by(&model.model, &held_out.with_levels_of(training.covariates())?)
            });
            let joined = parts.and_then(|parts| Predicted::join(&parts, folds));
            joined.map_err(|error| contrast::place(cohort, &contrast.name, error))
        };
        contrasts.iter().map(validate).collect()
    }

    fn fit_arms(&self, contrasts: &[Contrast], cx: &Context) -> Result<Vec<super::Final>> {
        let fit = |own: &Contrast| {
            let fitted = self.fit_final(&self.procedure(), &own.prepared, &cx.nth(0));
            fitted.map_err(|error| error.within(format!("arm {:?}", own.name)))
        };
        contrasts.iter().map(fit).collect()
    }

    /// There are no more folds than clusters in the smallest arm, so that each has every arm.
    fn split_for_arms(&self, cohort: &MultiArmCohort) -> Split {
        let everyone: &Cohort = cohort.everyone();
        match self.outer_split(everyone).resolve(everyone) {
            Split::KFold(folds) if everyone.clusters().is_some() => {
                Split::KFold(folds.min(smallest_arm(cohort).max(2)))
            }
            split => split,
        }
    }

    /// The cost of each arm but the control.
    fn costs(&self, arms: &[String]) -> Result<Vec<f64>> {
        if self.cost.is_empty() {
            return Ok(vec![1.; arms.len() - 1]);
        }
        let mut costs = vec![None; arms.len()];
        for text in &self.cost {
            let malformed = || Error::setting("--cost", format!("must be LEVEL=X, not {text:?}"));
            let (level, cost) = text.rsplit_once('=').ok_or_else(malformed)?;
            let cost: f64 = cost.trim().parse().map_err(|_| malformed())?;
            let arm = find_name(arms, level).ok_or_else(|| Error::unknown("arm", level, arms))?;
            if arm == 0 {
                let problem = "is what an arm costs beyond the control, which has none";
                return Err(Error::setting("--cost", problem));
            }
            require(cost.is_finite() && cost > 0., "--cost", "positive", cost)?;
            if costs[arm].replace(cost).is_some() {
                return Err(Error::setting("--cost", format!("is given twice for {level:?}")));
            }
        }
        let given = |(cost, arm): (&Option<f64>, &String)| {
            cost.ok_or_else(|| Error::setting("--cost", format!("is missing for the arm {arm:?}")))
        };
        costs.iter().zip(arms).skip(1).map(given).collect()
    }

    fn check_for_arms(&self, cohort: &MultiArmCohort, cx: &Context) -> Result<()> {
        let estimator = self.adjust.estimator.unwrap_or_default();
        let for_two_arms = [
            ("--method published", self.chosen() == Some(Method::Published)),
            ("--estimator", estimator != Estimator::DoublyRobust),
            ("--target", self.adjust.target != Target::Everyone),
            ("--compare", self.path.compare),
            ("--score", !self.score.is_empty() || !self.benchmarks.is_empty()),
            ("--subgroups", !self.subgroups.is_empty() || !self.subgroups_by.is_empty()),
        ];
        if let Some((name, _)) = for_two_arms.iter().find(|(_, is_set)| *is_set) {
            let problem = "does not take several arms; study one at a time, with --treatment \
                           COL=LEVEL --control LEVEL";
            return Err(Error::setting(name, problem));
        }
        self.check(cohort.everyone(), cx)
    }
}

/// The patients or clusters in the arm that has fewest.
fn smallest_arm(cohort: &MultiArmCohort) -> usize {
    let units = |arm| cohort.everyone().subset(&cohort.rows_of(arm)).units().1;
    (0..cohort.arms().len()).map(units).min().unwrap_or(0)
}

/// Adjusts the p-value of each headline figure for its being tested in every arm.
fn adjust_tests(arms: &mut BTreeMap<String, ArmContrast>) {
    let names = hte_core::distinct_names(arms.values().flat_map(|own| own.metrics.keys()));
    for name in names {
        let p_of = |own: &ArmContrast| own.metrics.get(&name).and_then(Estimate::p);
        let adjusted = holm(&Vec::from_iter(arms.values().map(|own| p_of(own).unwrap_or(1.))));
        for (own, adjusted) in arms.values_mut().zip(adjusted) {
            let Some(p) = p_of(own) else { continue };
            own.unadjusted_p.insert(name.clone(), p);
            own.metrics.entry(name.clone()).and_modify(|own| *own = own.clone().with_p(adjusted));
        }
    }
}
