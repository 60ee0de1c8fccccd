//! The risk study: who will have the outcome?

mod learners;
mod pipeline;
mod result;
mod sample;
mod settings;
#[cfg(test)]
mod tests;
mod validation;

use hte_core::{
    AnyLearner, Categorical, Chain, Cohort, Context, Estimate, Frame, Learner, Model, Names,
    Result, fit_step,
};
use hte_data::{KeepAvailable, MeanImputer, impute_by_group};
use hte_metrics::{Baseline, By, Characteristic};
use hte_models::{Forest, IterativeImputer, Strategy};

pub use hte_data::Responders;
pub use learners::{Choice, Entrant, Vote};
pub use result::{
    CohortResult, LearnerImportance, LearnerResult, Mistakes, RiskMethods, RiskResult,
};
pub use settings::{Imputation, RiskStudy};
pub use validation::CohortKind;

use crate::describe::{baseline, missingness};
use crate::findings::Background;
use crate::{FinalModel, Findings, Overview};
use pipeline::{Fitted, Pipeline};
use sample::Sample;
use validation::Plan;

/// Forest imputation fits a forest for each column, on all the others.
const FOREST_COLUMNS: usize = 100;

impl RiskStudy {
    /// Runs the study.
    ///
    /// With a validation cohort, the final model is the very one that was judged there. Without,
    /// it is the cross-validated procedure, fitted on all rows.
    pub fn run(&self, raw: &Cohort, cx: &Context) -> Result<Findings<RiskResult>> {
        self.check(raw)?;
        let plan = Plan::of(self, raw, cx)?;
        let cohort = &self.imputed_by_site(raw, cx)?;
        let pipeline = Pipeline {
            prepare: self.filter().then(self.imputer(raw)).boxed(),
            strategy: self.strategy_for(raw).unwrap_or(Strategy::Ignore),
            restricted: self.restrict_to_overlap,
            learners: self.learners(raw, cx)?,
        };
        let parts = pipeline.run(&plan, cohort, cx)?;
        let (last, held_out) = (&parts[0].fitted, Sample(&parts[1..]));

        let performance = |sample: Sample| sample.performance(cohort, self.risk_threshold(), cx);
        let cohorts =
            Sample::all(&parts).into_iter().map(performance).collect::<Result<Vec<_>>>()?;
        let importance = held_out.importance(cohort, cx)?;
        let ranked = &importance[importance.len() - 1].columns;
        let dependence = sample::dependence(&parts[0], ranked, cohort, cx)?;
        let (excluded, imputed) = self.gaps(raw, cohort, last, &plan)?;
        let result = RiskResult {
            overview: Overview::new("risk", raw, headline(&cohorts[cohorts.len() - 1]), cx),
            settings: self.clone(),
            methods: self.methods(raw, last, &plan),
            excluded,
            selection: last.model.inner.selection.clone(),
            choices: last.model.inner.choices.clone(),
            coefficients: coefficients(last),
            cohorts,
            importance,
            dependence,
            missingness: missingness(raw)?,
            imputed,
            by_cohort: by_cohort(raw, &plan)?,
            by_outcome: raw.outcome().binary.then(|| baseline(raw, By::Outcome)).transpose()?,
        };
        let predictions = held_out.predictions(cohort, plan.split.map_or("cohort", |_| "fold"))?;
        let model = Some(FinalModel::mean(Chain(last.prepare.clone(), last.model.clone())));
        let background = Background { external: plan.external(), ..Background::default() };
        Ok(Findings { result, predictions, model, background })
    }

    /// A column that is missing in exactly the limit's share of the rows is left out too.
    fn filter(&self) -> KeepAvailable {
        KeepAvailable((1. - self.limit() + 1e-8).min(1.))
    }

    fn imputation_for(&self, cohort: &Cohort) -> Imputation {
        let few = cohort.covariates().names().len() <= FOREST_COLUMNS;
        self.impute.unwrap_or(if few { Imputation::Forest } else { Imputation::Mean })
    }

    fn imputer(&self, cohort: &Cohort) -> AnyLearner<Frame> {
        match self.imputation_for(cohort) {
            Imputation::Forest => {
                // Leaves that grow with the cohort keep the time and the saved model small.
                let forest =
                    Forest::new().trees(50).smallest_leaf((cohort.patients().1 / 200).max(5));
                IterativeImputer::new(forest).boxed()
            }
            Imputation::Mean => MeanImputer::new().boxed(),
        }
    }

    fn imputed_by_site(&self, cohort: &Cohort, cx: &Context) -> Result<Cohort> {
        if !self.impute_by_site {
            return Ok(cohort.clone());
        }
        impute_by_group(&self.imputer(cohort), &fit_step(&self.filter(), cohort, cx)?.1, cx)
    }

    /// The columns that the filter left out of the final model, and what was imputed in the others.
    fn gaps(
        &self,
        raw: &Cohort,
        cohort: &Cohort,
        last: &Fitted,
        plan: &Plan,
    ) -> Result<(Names, Vec<Characteristic>)> {
        let filtered = if self.impute_by_site { raw.covariates() } else { &last.training };
        let available = filtered.available(self.filter().0)?;
        let excluded = raw.covariates().without(&available)?.names().to_vec();
        let training = cohort.covariates().subset(&plan.training);
        let imputed = last.prepare.predict(&training.with_levels_of(&last.training)?)?;
        Ok((excluded, sample::imputed_values(&raw.subset(&plan.training), &imputed)?))
    }

    fn methods(&self, cohort: &Cohort, last: &Fitted, plan: &Plan) -> RiskMethods {
        RiskMethods {
            learner: self.learner.name().into(),
            strategy: self.strategy_for(cohort),
            missing_limit: self.limit(),
            imputation: self.imputation_for(cohort),
            impute_by_site: self.impute_by_site,
            tuning: last.model.inner.split,
            validation: plan.split,
            threshold: self.risk_threshold(),
        }
    }
}

fn headline(cohort: &CohortResult) -> Vec<(&'static str, Estimate)> {
    let own = cohort.own().clone();
    let mut metrics = match cohort.events {
        Some(_) => vec![("c_statistic", own.c_statistic), ("brier", own.brier)],
        None => vec![("r_squared", own.scaled_brier), ("mean_squared_error", own.brier)],
    };
    metrics.push(("calibration_intercept", own.calibration.intercept));
    metrics.push(("calibration_slope", own.calibration.slope));
    metrics
}

/// The weights of a linear model, the treatment's included. Imputation changes no column's unit.
fn coefficients(fitted: &Fitted) -> Option<Vec<(String, f64)>> {
    let linear = fitted.model.inner.linear()?;
    let terms = linear.terms.iter().map(|(term, weight)| (term.to_string(), *weight));
    Some([("intercept".into(), linear.intercept)].into_iter().chain(terms).collect())
}

fn by_cohort(cohort: &Cohort, plan: &Plan) -> Result<Option<Baseline>> {
    let mut labels = vec!["training"; cohort.len()];
    for (_, name, rows) in &plan.cohorts {
        rows.iter().for_each(|&row| labels[row] = name);
    }
    let table = || baseline(cohort, By::Labels(&Categorical::new(&labels)));
    plan.split.is_none().then(table).transpose()
}
