//! The effect study: who benefits, and how sure are we?

mod decisions;
mod judge;
mod method;
mod procedure;
mod result;
mod settings;

use hte_core::{Benefit, Cohort, Context, Estimate, Learner, Model, Result};
use hte_metrics::{AucBenefit, BenefitPerformance, By};
use hte_models::Rule;
use hte_resample::{HeldOut, cross_fit, in_parallel};
use rand::RngExt;

pub use decisions::{BudgetDecision, Decision, Decisions, TreeDecision};
pub use judge::held_out_test;
pub use method::Method;
pub use procedure::{Fit, PathPoint, PathSettings, Variant};
pub use result::{Differences, Discrimination, EffectResult, FinalFit, OutsideScore};
pub use settings::{EffectSettings, EffectStudy};

use crate::describe::{baseline, by_advice, missingness};
use crate::findings::Background;
use crate::judging::benefit_headline;
use crate::{Adjust, FinalModel, Findings, Overview, Predictions};
use decisions::Decider;
use judge::{Judge, discrimination};
use procedure::{Fitted, Procedure, validation};

/// The share of patients that must have a covariate for it to be used.
const AVAILABLE: f64 = 2. / 3.;

impl EffectStudy {
    /// Runs the study.
    pub fn run(&self, cohort: &Cohort, cx: &Context) -> Result<Findings<EffectResult>> {
        self.check(cohort, cx)?;
        let adjusted = self.adjust.run(cohort, cx)?;
        let estimated = cohort.propensity().is_err();
        let (cohort, adjustment, procedure) =
            (&adjusted.cohort, adjusted.summary, self.procedure());
        let judge = Judge::new(self, cohort, adjustment.as_ref(), cx)?;
        let everyone = judge.evaluate_all(&vec![0.; cohort.len()])?.arms()?;
        let subgroups =
            self.subgroups.iter().map(|by| everyone.subgroups(by)).collect::<Result<_>>()?;
        let outside_scores =
            self.outside.iter().map(|score| judge.outside(score)).collect::<Result<_>>()?;

        let validate =
            |procedure: &Procedure, cx: &Context| self.validate(procedure, cohort, estimated, cx);
        let (held_out, last) = rayon::join(
            || validate(&procedure, cx),
            || self.fit_all(&procedure, cohort, &judge, &cx.nth(0)),
        );
        let (held_out, (model, final_model, fitted)) = (held_out?, last?);
        let evaluation = judge.evaluate(&held_out, cohort, &held_out.rows)?;
        let decider =
            Decider { study: self, cohort, held_out: &held_out, arms: evaluation.arms()? };
        let (decisions, policy) = decider.decide(&fitted, validate, cx)?;
        let mut performance = evaluation.performance(self.threshold)?;
        performance.rule = decisions.threshold.value.clone();
        match &adjustment {
            Some(adjustment) => performance.average.benefit = adjustment.effect.benefit.clone(),
            None => performance.average = judge.plain_arms()?.compare(|_| true),
        }
        let differences = judge.differences(&performance.toc.area)?;
        let comparison =
            if self.compare { self.comparison(cohort, &judge, validate, cx)? } else { vec![] };

        let metrics = headline(&performance, differences.as_ref());
        let (by_advice, profiles) =
            by_advice(&cohort.subset(&held_out.rows), &held_out.predictions, self.threshold)?;
        let folds = held_out.folds.iter().zip(&held_out.models);
        let result = EffectResult {
            overview: Overview::new("effect", cohort, metrics, cx),
            settings: self.settings(held_out.split),
            folds: folds.map(|(fold, fitted)| (fold.label.clone(), fitted.fit.clone())).collect(),
            baseline: baseline(cohort, By::Arm)?,
            by_advice,
            profiles,
            missingness: missingness(cohort)?,
            held_out: performance,
            adjustment,
            differences,
            decisions,
            final_model,
            subgroups,
            comparison,
            outside_scores,
        };
        let predictions = Predictions::held_out(cohort, "benefit", &held_out)?;
        let background = Background { policy, ..Background::default() };
        Ok(Findings { result, predictions, model: Some(model), background })
    }

    /// Cross-fits the procedure. Propensities that were `estimated` are so again within each fold.
    fn validate(
        &self,
        procedure: &Procedure,
        cohort: &Cohort,
        estimated: bool,
        cx: &Context,
    ) -> Result<HeldOut<Benefit, Fitted>> {
        let learner = Readjusted { adjust: estimated.then_some(&self.adjust), procedure };
        cross_fit(&learner, cohort, validation(self.outer_split(), self.is_published()), cx)
    }

    fn fit_all(
        &self,
        procedure: &Procedure,
        cohort: &Cohort,
        judge: &Judge,
        cx: &Context,
    ) -> Result<(FinalModel, FinalFit, Benefit)> {
        let fitted = procedure.fit(cohort, cx).map_err(|error| error.within("the final model"))?;
        let predictions =
            fitted.predict(cohort.covariates()).map_err(|error| cohort.locate(error))?;
        let apparent = discrimination(&judge.evaluate_all(&predictions)?, self.threshold)?;
        let score = fitted.linear();
        let cut = fitted
            .parts
            .as_ref()
            .map_or((self.threshold == 0.).then_some(0.), |parts| parts.1.score_at(self.threshold));
        let rule = score.clone().zip(cut).and_then(|(mut score, cut)| {
            score.intercept -= cut;
            Rule::from_score(&score, cohort.covariates())
        });
        let path = procedure.path(&fitted, cohort, cx)?;
        Ok((
            FinalModel::Benefit(fitted.model),
            FinalFit { fit: fitted.fit, path, score, rule, apparent },
            predictions,
        ))
    }

    /// The held-out AUC-benefit of every variant under both penalties, and that of a random score.
    fn comparison(
        &self,
        cohort: &Cohort,
        judge: &Judge,
        validate: impl Fn(&Procedure, &Context) -> Result<HeldOut<Benefit, Fitted>> + Sync,
        cx: &Context,
    ) -> Result<Vec<(String, Estimate)>> {
        let variants = (1..=8).map(Variant::Effect).chain([Variant::Risk]);
        let choices: Vec<(Variant, bool)> =
            variants.flat_map(|variant| [(variant, false), (variant, true)]).collect();
        let mut rows = in_parallel("comparing variants", choices.len(), cx, |at, _| {
            let (variant, ridge) = choices[at];
            let max_weights = self.path.max_weights.filter(|_| !ridge);
            let settings = PathSettings { variant, ridge, max_weights, ..self.path.clone() };
            // The study's own seed gives every variant the same folds and resamples.
            let held_out = validate(
                &Procedure::Path { settings, published: self.is_published() },
                &cx.aside().silent(),
            )?;
            let area = judge
                .evaluate(&held_out, cohort, &held_out.rows)?
                .estimate(&AucBenefit::default())?;
            Ok((format!("{variant}, {}", if ridge { "ridge" } else { "lasso" }), area))
        })?;
        let random: Vec<f64> =
            cx.child("random score").rng().random_iter().take(cohort.len()).collect();
        rows.push((
            "random score".into(),
            judge.evaluate_all(&random)?.estimate(&AucBenefit::default())?,
        ));
        Ok(rows)
    }
}

fn headline(
    held_out: &BenefitPerformance,
    differences: Option<&Differences>,
) -> Vec<(&'static str, Estimate)> {
    let test = differences.map(|tests| ("heterogeneity", tests.absolute.test.clone()));
    benefit_headline(held_out).into_iter().chain(test).collect()
}

/// A procedure that first estimates propensities from its own training rows.
struct Readjusted<'a> {
    adjust: Option<&'a Adjust>,
    procedure: &'a Procedure,
}

impl Learner for Readjusted<'_> {
    type Output = Benefit;
    type Model = Fitted;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Fitted> {
        let Some(adjust) = self.adjust else { return self.procedure.fit(cohort, cx) };
        self.procedure.fit(&adjust.within_fold(cohort, &cx.aside())?, cx)
    }
}
