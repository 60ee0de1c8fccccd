//! The risk study: who will have the outcome?

mod learners;
mod pipeline;
mod preparation;
mod result;
mod sample;
mod settings;
#[cfg(test)]
mod tests;
mod validation;

use hte_core::{Categorical, Chain, Cohort, Context, Estimate, Model, Result};
use hte_metrics::{Baseline, By};
use hte_models::Strategy;

pub use hte_data::Responders;
pub use learners::{Choice, Entrant, Vote};
pub use result::{
    CohortResult, LearnerImportance, LearnerResult, Mistakes, RiskMethods, RiskResult,
};
pub use settings::{Imputation, RiskStudy};
pub use validation::CohortKind;

use crate::describe::{baseline, missingness};
use crate::findings::Background;
use crate::{Curves, FinalModel, Findings, Overview, Quantity, follow_up};
use pipeline::{Fitted, Pipeline};
use sample::Sample;
use validation::Plan;

impl RiskStudy {
    /// Runs the study.
    ///
    /// With a validation cohort, the final model is the very one that was judged there. Without,
    /// it is the cross-validated procedure, fitted on all rows. Patients whose outcome is missing
    /// reach no fit, and get their prediction.
    pub fn run(&self, given: &Cohort, cx: &Context) -> Result<Findings<RiskResult>> {
        let (raw, observed) = (&given.enrolled(), &given.observed_only());
        self.check(observed)?;
        let plan = Plan::of(self, raw, cx)?;
        let cohort = &self.imputed_by_site(raw, cx)?;
        let pipeline = Pipeline {
            prepare: self.preparation(raw),
            strategy: self.strategy_for(raw).unwrap_or(Strategy::Ignore),
            restricted: self.restrict_to_overlap,
            learners: self.learners(raw, cx)?,
        };
        let with_chances = &follow_up::with_chances(cohort, cx)?;
        let parts = pipeline.run(&plan, cohort, cx)?;
        let (last, held_out) = (&parts[0].fitted, Sample(&parts[1..]));

        let cohort = &follow_up::reweighted(with_chances)?;
        let performance = |sample: Sample| {
            let result = sample.performance(cohort, self.risk_threshold(), cx)?;
            Ok(CohortResult { uno_c: sample.uno_c(raw)?, ..result })
        };
        let cohorts =
            Sample::all(&parts).into_iter().map(performance).collect::<Result<Vec<_>>>()?;
        let importance = held_out.importance(cohort, cx)?;
        let ranked = &importance[importance.len() - 1].columns;
        let dependence = sample::dependence(&parts[0], ranked, cohort, cx)?;
        let filled = last
            .prepare
            .predict(&cohort.covariates().subset(&plan.training).with_levels_of(&last.training)?)?;
        let mut result = RiskResult {
            overview: Overview::new("risk", raw, headline(&cohorts[cohorts.len() - 1]), cx),
            settings: self.clone(),
            methods: RiskMethods {
                learner: self.learner.name().into(),
                strategy: self.strategy_for(raw),
                missing_limit: self.limit(),
                imputation: self.imputation_for(raw),
                impute_by_site: self.impute_by_site,
                gap_indicators: !self.published && !self.impute_by_site,
                nonlinear_screening: self.screens_nonlinear(),
                tuning: last.model.inner.split,
                validation: plan.split,
                threshold: self.risk_threshold(),
            },
            excluded: self.excluded(if self.impute_by_site {
                raw.covariates()
            } else {
                &last.training
            })?,
            selection: last.model.inner.selection.clone(),
            choices: last.model.inner.choices.clone(),
            coefficients: coefficients(last),
            cohorts,
            importance,
            dependence,
            missingness: missingness(raw)?,
            imputed: sample::imputed_values(&raw.subset(&plan.training), &filled)?,
            by_cohort: by_cohort(raw, &plan)?,
            by_outcome: raw
                .outcome()
                .binary
                .then(|| baseline(observed, By::Outcome))
                .transpose()?,
        };
        let predictions = held_out.predictions(cohort, plan.split.map_or("cohort", |_| "fold"))?;
        result.overview.curves = Curves::of(raw, &predictions, Quantity::Risk)?;
        let model = Some(FinalModel::mean(Chain(last.prepare.clone(), last.model.clone())));
        let background = Background { external: plan.external(raw), ..Background::default() };
        Ok(Findings { result, predictions, model, background })
    }
}

fn headline(cohort: &CohortResult) -> Vec<(&'static str, Estimate)> {
    let own = cohort.own().clone();
    let mut metrics = match cohort.events {
        Some(_) => vec![("c_statistic", own.c_statistic), ("brier", own.brier)],
        None => vec![("r_squared", own.scaled_brier), ("mean_squared_error", own.brier)],
    };
    metrics.extend(cohort.uno_c.clone().map(|c| ("uno_c", c)));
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
