//! The effect study: who benefits, and how sure are we?

mod arms;
mod decisions;
mod explanation;
mod method;
mod procedure;
mod result;
mod settings;

use hte_core::{
    AnyModel, Benefit, Cohort, Context, Error, Estimate, Frame, Learner, Model, Result,
};
use hte_metrics::{AucBenefit, BenefitPerformance, By, Evaluation, Scale};
use hte_models::Rule;
use hte_resample::{HeldOut, Validation, cross_fit, in_parallel};
use rand::RngExt;

pub use arms::{ArmContrast, ArmDecisions, ArmFindings, ArmModels, ArmTree, MultiArmResult};
pub use decisions::{BudgetDecision, Decision, Decisions, TreeDecision};
pub use explanation::Explanation;
pub use method::Method;
pub use procedure::{Fit, PathPoint, PathSettings, Preset, Variant};
pub use result::{Differences, Discrimination, EffectResult, FinalFit, OutsideScore};
pub use settings::{EffectSettings, EffectStudy};

use crate::assessment::ranking_headline;
use crate::describe::{baseline, by_advice, missingness};
use crate::findings::Background;
use crate::prepared::{Prepared, Score};
use crate::{Curves, FinalModel, Findings, Predictions, Quantity};
use decisions::Decider;
use procedure::{Fitted, Procedure};
use settings::Benchmark;

impl EffectStudy {
    /// Runs the study.
    pub fn run(&self, cohort: &Cohort, cx: &Context) -> Result<Findings<EffectResult>> {
        self.check(cohort, cx)?;
        if !self.cost.is_empty() {
            return Err(Error::setting("--cost", "needs several arms, from --arms"));
        }
        let preset = self.preset();
        let prepared = &Prepared::under(preset.conventions, cohort, &self.adjust, cx)?;
        let (cohort, arms) = (&prepared.cohort, prepared.arms()?);
        let subgroups = self.subgroups_by.iter().map(|by| arms.subgroups(by));
        let subgroups = subgroups.collect::<Result<_>>()?;
        let outside_scores = self.benchmarks.iter().map(|score| outside(score, prepared));
        let outside_scores = outside_scores.collect::<Result<_>>()?;

        let (procedure, validation) =
            (self.procedure(), preset.validation(self.outer_split(cohort)));
        let (held_out, last) = rayon::join(
            || validate(&procedure, prepared, validation, cx),
            || self.fit_final(&procedure, prepared, &cx.nth(0)),
        );
        let (held_out, last) = (held_out?, last?);
        let score = score_of(&held_out);
        let performance = prepared.benefit(&score)?.performance(self.threshold)?;
        let differences = preset.tests.then(|| differences(prepared, &performance.toc.area));
        let differences = differences.transpose()?;
        let decider = Decider { prepared, score: &score, validation, threshold: self.threshold };
        let (decisions, policy) =
            decider.decide(&last.benefits, self.budget, self.tree_depth(), cx)?;
        let comparison = self.comparison(prepared, validation, cx)?;
        let explanation = Explanation::of(&last.model, prepared, &last.covariates, cx)?;

        let metrics = headline(prepared, &performance, differences.as_ref())?;
        let (by_advice, profiles) =
            by_advice(&cohort.subset(&score.rows), &score.values, self.threshold)?;
        let folds = held_out.folds.iter().zip(&held_out.models);
        let mut result = EffectResult {
            overview: prepared.overview("effect", metrics, cx),
            settings: self.settings(held_out.split),
            adjustment: prepared.adjustment.clone(),
            folds: folds.map(|(fold, fitted)| (fold.label.clone(), fitted.fit.clone())).collect(),
            baseline: baseline(cohort, By::Arm)?,
            by_advice,
            profiles,
            missingness: missingness(cohort)?,
            held_out: performance,
            differences,
            decisions,
            final_model: last.summary,
            explanation,
            subgroups,
            comparison,
            outside_scores,
        };
        let predictions = Predictions::held_out(cohort, "benefit", &held_out)?;
        result.overview.curves = Curves::of(&prepared.population, &predictions, Quantity::Benefit)?;
        let background = Background { policy, ..Background::default() };
        Ok(Findings {
            result,
            predictions,
            model: Some(FinalModel::Benefit(last.model)),
            background,
        })
    }

    fn fit_final(&self, procedure: &Procedure, prepared: &Prepared, cx: &Context) -> Result<Final> {
        let (cohort, training) =
            (&prepared.cohort, &procedure.rows(prepared, prepared.all_training()?)?);
        let fitted =
            procedure.fit(training, cx).map_err(|error| error.within("the final model"))?;
        let everybody = cohort.covariates().with_levels_of(training.covariates())?;
        let benefits = fitted.predict(&everybody).map_err(|error| cohort.locate(error))?.0;
        let in_sample = prepared.benefit(&Score::of_all(benefits.clone()))?.intervals(false);

        // A linear score becomes a rule where the value that matches the threshold is known.
        let score = fitted.linear();
        let cut = match &fitted.parts {
            Some(parts) => parts.1.score_at(self.threshold),
            None => (self.threshold == 0.).then_some(0.),
        };
        let mut rule = None;
        if let (Some(mut score), Some(cut)) = (score.clone(), cut) {
            score.intercept -= cut;
            rule = Rule::from_score(&score, training.covariates());
        }

        let path = procedure.path(&fitted, training, cx)?;
        let apparent = discrimination(&in_sample, self.threshold)?;
        let summary = FinalFit { fit: fitted.fit, path, score, rule, apparent };
        Ok(Final { model: fitted.model, summary, covariates: everybody, benefits })
    }

    /// If asked for, the held-out AUC-benefit of every variant under both penalties, and that of a
    /// random score.
    fn comparison(
        &self,
        prepared: &Prepared,
        validation: Validation,
        cx: &Context,
    ) -> Result<Vec<(String, Estimate)>> {
        if !self.path.compare {
            return Ok(vec![]);
        }
        let area = |score: &Score| prepared.benefit(score)?.estimate(&AucBenefit::default());
        let variants = (1..=8).map(Variant::Effect).chain([Variant::Risk]);
        let choices: Vec<(Variant, bool)> =
            variants.flat_map(|variant| [(variant, false), (variant, true)]).collect();
        let mut rows = in_parallel("comparing variants", choices.len(), cx, |at, _| {
            let (variant, ridge) = choices[at];
            let max_weights = self.path.max_weights.filter(|_| !ridge);
            let settings =
                PathSettings { variant: Some(variant), ridge, max_weights, ..self.path.clone() };
            let procedure = Procedure::Path(settings, self.preset());
            // The study's own seed gives every variant the same folds and resamples.
            let held_out = validate(&procedure, prepared, validation, &cx.aside().silent())?;
            let name = format!("{variant}, {}", if ridge { "ridge" } else { "lasso" });
            Ok((name, area(&score_of(&held_out))?))
        })?;
        let random = cx.child("random score").rng().random_iter().take(prepared.cohort.len());
        rows.push(("random score".into(), area(&Score::of_all(random.collect()))?));
        Ok(rows)
    }
}

/// The procedure fitted on all rows, with its prediction for each.
struct Final {
    model: AnyModel<Benefit>,
    summary: FinalFit,
    /// The covariates of every row, with a gap for a label that the model has not seen.
    covariates: Frame,
    benefits: Vec<f64>,
}

/// Cross-fits the procedure, with every nuisance model estimated again within each fold.
fn validate(
    procedure: &Procedure,
    prepared: &Prepared,
    validation: Validation,
    cx: &Context,
) -> Result<HeldOut<Benefit, Fitted>> {
    cross_fit(&InFold { procedure, prepared }, &prepared.cohort, validation, cx)
}

struct InFold<'a> {
    procedure: &'a Procedure,
    prepared: &'a Prepared,
}

impl Learner for InFold<'_> {
    type Output = Benefit;
    type Model = Fitted;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Fitted> {
        let training = self.prepared.training(cohort, cx)?;
        self.procedure.fit(&self.procedure.rows(self.prepared, training)?, cx)
    }
}

fn score_of(held_out: &HeldOut<Benefit, Fitted>) -> Score {
    Score::new(held_out.rows.clone(), held_out.predictions.to_vec(), Some(held_out.fold_of.clone()))
}

fn headline(
    prepared: &Prepared,
    performance: &BenefitPerformance,
    differences: Option<&Differences>,
) -> Result<Vec<(&'static str, Estimate)>> {
    let mut metrics = prepared.averages(&Vec::from_iter(0..prepared.cohort.len()))?;
    metrics.extend(ranking_headline(performance));
    metrics.extend(differences.map(|own| ("heterogeneity", own.absolute.test.clone())));
    Ok(metrics)
}

fn differences(prepared: &Prepared, autoc: &Estimate) -> Result<Differences> {
    let test = prepared.heterogeneity(None)?;
    let relative = prepared.cohort.outcome().binary.then(|| test(Scale::Relative)).transpose()?;
    Ok(Differences { absolute: test(Scale::Absolute)?, relative, held_out: autoc.clone() })
}

fn outside(benchmark: &Benchmark, prepared: &Prepared) -> Result<OutsideScore> {
    let Benchmark { name, scores, threshold } = benchmark;
    let rows = prepared.cohort.rows();
    if rows.iter().any(|&row| row >= scores.len()) {
        return Err(Error::column(name, "needs a value for each row of the table"));
    }
    let score = Score::of_all(hte_core::gather(scores, rows));
    let scored: Vec<usize> = (0..rows.len()).filter(|&at| !score.values[at].is_nan()).collect();
    if scored.is_empty() {
        return Err(Error::column(name, "has no values"));
    }
    let performance = discrimination(&prepared.benefit(&score.subset(&scored))?, *threshold)?;
    Ok(OutsideScore { name: name.clone(), missing: rows.len() - scored.len(), performance })
}

fn discrimination(evaluation: &Evaluation<Benefit>, threshold: f64) -> Result<Discrimination> {
    Ok(Discrimination {
        auc_benefit: evaluation.benefit_curve()?,
        quartiles: evaluation.benefit_groups(4)?,
        harm_and_benefit: evaluation.harm_and_benefit(threshold)?,
    })
}
