//! The risk study: who will have the outcome?

mod contest;
mod judge;
mod pipeline;
mod responders;
mod result;
mod settings;
#[cfg(test)]
mod tests;
mod validation;

use hte_core::{
    AnyLearner, Categorical, Cohort, Context, Estimate, Frame, Learner, Model, Names, Result,
    fit_step,
};
use hte_data::{KeepAvailable, MeanImputer, impute_by_group};
use hte_metrics::{Baseline, By, Characteristic};
use hte_models::{Forest, IterativeImputer, Strategy};
use hte_resample::in_parallel;

pub use contest::{Choice, Entrant, Vote};
pub use responders::Responders;
pub use result::{
    CohortResult, LearnerImportance, LearnerResult, Mistakes, RiskMethods, RiskResult,
};
pub use settings::{Imputation, RiskStudy};
pub use validation::CohortKind;

use crate::describe::{baseline, missingness};
use crate::findings::Background;
use crate::{FinalModel, Findings, Overview};
use judge::{Panel, Part};
use pipeline::{Applied, Fitted, Pipeline};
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
            restricted: self.restricted,
            contest: self.contest(raw, cx)?,
        };
        let fits = Fits::new(&pipeline, &plan, cohort, cx)?;
        let (last, held_out) = (&fits.last, fits.held_out(&plan));
        let judge = |panel: &Panel| panel.judge(cohort, self.threshold, &cx.child(panel.name));
        let cohorts = fits.panels(&plan).iter().map(judge).collect::<Result<Vec<_>>>()?;
        let importance = held_out.importance(cohort, cx)?;
        let ranked = &importance[importance.len() - 1].columns;
        let dependence = judge::dependence(&fits.training(), ranked, cohort, cx)?;
        let (excluded, imputed) = self.gaps(raw, cohort, last, &plan)?;
        let result = RiskResult {
            overview: Overview::new("risk", raw, headline(&cohorts[cohorts.len() - 1]), cx),
            settings: self.clone(),
            methods: self.methods(raw, last, &plan),
            excluded,
            selection: last.field().selection.clone(),
            choices: last.field().choices.clone(),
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
        let model = Some(FinalModel::Mean(fits.last.into_model()));
        let background = Background { external: plan.external(), ..Background::default() };
        Ok(Findings { result, predictions, model, background })
    }

    /// A column that is missing in exactly the limit's share of the rows is left out too.
    fn filter(&self) -> KeepAvailable {
        KeepAvailable((1. - self.missing_limit + 1e-8).min(1.))
    }

    fn imputation_for(&self, cohort: &Cohort) -> Imputation {
        let few = cohort.covariates().names().len() <= FOREST_COLUMNS;
        self.imputation.unwrap_or(if few { Imputation::Forest } else { Imputation::Mean })
    }

    fn imputer(&self, cohort: &Cohort) -> AnyLearner<Frame> {
        match self.imputation_for(cohort) {
            Imputation::Forest => {
                // Leaves that grow with the cohort keep the time and the saved model small.
                let forest = Forest::new().trees(50).smallest_leaf((cohort.len() / 200).max(5));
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
        let filtered = if self.impute_by_site { raw } else { &last.training };
        let available = filtered.covariates().available(self.filter().0)?;
        let excluded = raw.covariates().without(&available)?.names().to_vec();
        let training = cohort.covariates().subset(&plan.training);
        let imputed =
            last.prepare.predict(&training.with_levels_of(last.training.covariates())?)?;
        Ok((excluded, judge::imputed_values(&raw.subset(&plan.training), &imputed)?))
    }

    fn methods(&self, cohort: &Cohort, last: &Fitted, plan: &Plan) -> RiskMethods {
        RiskMethods {
            learner: self.learner.name().into(),
            strategy: self.strategy_for(cohort),
            missing_limit: self.missing_limit,
            imputation: self.imputation_for(cohort),
            impute_by_site: self.impute_by_site,
            tuning: last.field().split,
            validation: plan.split,
            threshold: self.threshold,
        }
    }
}

/// Every fit of a study, and what it predicted.
struct Fits {
    /// The final model.
    last: Fitted,
    apparent: Applied,
    /// The final model in each validation cohort.
    validated: Vec<Applied>,
    folds: Vec<(Fitted, Applied)>,
}

impl Fits {
    fn new(pipeline: &Pipeline, plan: &Plan, cohort: &Cohort, cx: &Context) -> Result<Self> {
        let fit = |training: &[usize], predicted: &[usize], in_fold: bool, cx: &Context| {
            let fitted = pipeline.fit(&cohort.subset(training), in_fold, cx)?;
            fitted.apply(cohort, predicted).map(|applied| (fitted, applied))
        };
        let mut folds =
            in_parallel("fitting", 1 + plan.folds.len(), cx, |at, cx| match at.checked_sub(1) {
                None => fit(&plan.training, &plan.training, false, cx),
                Some(at) => {
                    let fold = &plan.folds[at];
                    // The notes that concern the reader are those of the final model.
                    fit(&fold.training, &fold.held_out, true, &cx.aside())
                        .map_err(|error| error.within(format!("fold {}", fold.label)))
                }
            })?;
        let (last, apparent) = folds.remove(0);
        let validated = plan.cohorts.iter().map(|(.., rows)| last.apply(cohort, rows));
        Ok(Self { validated: validated.collect::<Result<_>>()?, last, apparent, folds })
    }

    fn training(&self) -> Part<'_> {
        Part { label: "training", fitted: &self.last, applied: &self.apparent }
    }

    fn validated<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = (CohortKind, Part<'a>)> {
        plan.cohorts
            .iter()
            .zip(&self.validated)
            .map(|((kind, label, _), applied)| (*kind, Part { label, fitted: &self.last, applied }))
    }

    /// All held-out rows: those of the folds, or else of the validation cohorts.
    fn held_out<'a>(&'a self, plan: &'a Plan) -> Panel<'a> {
        let folds = plan.folds.iter().zip(&self.folds);
        let folds =
            folds.map(|(fold, (fitted, applied))| Part { label: &fold.label, fitted, applied });
        let parts = folds.chain(self.validated(plan).map(|(_, part)| part)).collect();
        Panel { kind: CohortKind::CrossValidated, name: "cross-validated", parts }
    }

    /// The cohorts of the result, from the least strict to the strictest.
    fn panels<'a>(&'a self, plan: &'a Plan) -> Vec<Panel<'a>> {
        let alone = |(kind, part): (CohortKind, Part<'a>)| Panel {
            kind,
            name: part.label,
            parts: vec![part],
        };
        let mut panels = vec![alone((CohortKind::Training, self.training()))];
        panels.extend(self.validated(plan).map(alone));
        let external = self.validated(plan).filter(|(kind, _)| *kind == CohortKind::External);
        let parts: Vec<Part> = external.map(|(_, part)| part).collect();
        if parts.len() > 1 {
            panels.push(Panel { kind: CohortKind::External, name: "all external", parts });
        }
        panels.extend(plan.split.map(|_| self.held_out(plan)));
        panels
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
    let linear = fitted.field().linear()?;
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
