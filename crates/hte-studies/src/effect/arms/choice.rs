//! Ways to choose among the arms, and what each is worth in patients that it has not seen.

use hte_core::{Cohort, Context, Design, Estimate, MultiArmCohort, Result, gather};
use hte_metrics::ArmScores;
use hte_models::{ArmPolicy, PolicyTree};
use hte_resample::Folds;

use super::contrast::Contrast;
use super::model::{Predicted, best_arms};
use super::{ArmDecisions, ArmTree, smallest_arm};
use crate::effect::decisions::{Candidate, exceeds, simplest_supported, trees_or_note};

/// The Qini curve has so many equal steps, up to giving everybody the dearest arm.
const STEPS: u32 = 20;

/// The held-out side of a study of several arms.
pub(super) struct Chooser<'a> {
    arms: &'a [String],
    /// The patients of all arms, with the covariates that a rule may ask about.
    everyone: Cohort,
    contrasts: &'a [Contrast],
    folds: &'a Folds<'a>,
    held_out: &'a [Predicted],
    threshold: f64,
    /// For each arm but the control, every row's score.
    scores: Vec<Vec<f64>>,
    /// The same, for their averages.
    of_everyone: ArmScores,
    /// The held-out rows' scores, less the threshold.
    net: ArmScores,
}

/// A policy tree from all rows, with what the folds' trees of its depth advised.
struct Tree {
    model: ArmPolicy,
    advice: Vec<usize>,
    decision: ArmTree,
}

impl Candidate for Tree {
    fn net_gains(&self) -> Vec<&Estimate> {
        self.decision.held_out.gain_over_arm.iter().collect()
    }
}

impl<'a> Chooser<'a> {
    pub(super) fn new(
        cohort: &'a MultiArmCohort,
        contrasts: &'a [Contrast],
        folds: &'a Folds<'a>,
        held_out: &'a [Predicted],
        threshold: f64,
    ) -> Result<Self> {
        let (everyone, allowed) = (cohort.everyone(), contrasts[0].prepared.cohort.covariates());
        let everyone = everyone.with_covariates(everyone.covariates().select(allowed.names())?)?;
        let scores_of = |(contrast, own): (&Contrast, &Predicted)| {
            // A trial's chances are known. Estimated ones may err, which the predictions make up for.
            let mut expected = vec![f64::NAN; everyone.len()];
            if everyone.design() == Some(Design::Observational) {
                folds.rows().iter().zip(&own.benefits).for_each(|(&row, &own)| expected[row] = own);
            }
            contrast.scores(&everyone, &expected)
        };
        let scores = contrasts.iter().zip(held_out).map(scores_of).collect::<Result<Vec<_>>>()?;

        let units = smallest_arm(cohort);
        let of_everyone = ArmScores::new(&everyone, scores.clone())?.smallest_arm(units);
        let net = scores.iter().map(|own| less(&gather(own, folds.rows()), threshold)).collect();
        let net = ArmScores::new(&everyone.subset(folds.rows()), net)?
            .smallest_arm(units * folds.rows().len() / everyone.len())
            .cross_fitted(folds.list().len() > 1);
        let arms = cohort.arms();
        Ok(Self { arms, everyone, contrasts, folds, held_out, threshold, scores, of_everyone, net })
    }

    /// Each arm's average benefit in all patients.
    pub(super) fn averages(&self) -> Vec<Estimate> {
        self.of_everyone.averages()
    }

    /// `budget` is a share of what the dearest arm would cost for everybody. The saved policy comes
    /// back as a model.
    pub(super) fn decide(
        &self,
        costs: &[f64],
        budget: Option<f64>,
        depth: usize,
        cx: &Context,
    ) -> Result<(ArmDecisions, Option<ArmPolicy>)> {
        let trees = trees_or_note(depth, cx, || self.trees(depth, cx))?;
        let beats = |a: &Tree, b: &Tree| Ok(exceeds(&self.net.compare(&a.advice, &b.advice)?, 0.));
        let policy = simplest_supported(&trees, beats)?;

        let dearest = costs.iter().copied().fold(0., f64::max);
        let shares = (0..=STEPS).map(|step| f64::from(step) / f64::from(STEPS)).chain(budget);
        let budgets = Vec::from_iter(shares.map(|share| share * dearest));
        let net =
            Vec::from_iter(self.held_out.iter().map(|own| less(&own.benefits, self.threshold)));
        let mut qini = self.net.qini(&net, Some(self.folds.fold_of()), costs, &budgets)?;

        let decisions = ArmDecisions {
            model: self.net.rule(&best_arms(self.held_out, self.threshold))?,
            costs: [&[0.], costs].concat(),
            budget: budget.and_then(|_| qini.pop()),
            qini,
            tree: trees.last().map(|tree| tree.decision.clone()),
            policy: policy.map(|tree| tree.decision.clone()),
        };
        Ok((decisions, policy.map(|tree| tree.model.clone())))
    }

    /// The tree of each depth from 0 to `deepest`.
    fn trees(&self, deepest: usize, cx: &Context) -> Result<Vec<Tree>> {
        let fit = |depth, cohort: &Cohort, scores: &[Vec<f64>], cx: &Context| {
            PolicyTree::new()
                .depth(depth)
                .cost(self.threshold)
                .fit_arms(cohort, self.arms, scores, cx)
        };
        let allowed = self.everyone.covariates();
        let by_fold = self.folds.map("policy trees", &cx.aside(), |training, held_out, cx| {
            let training =
                training.with_covariates(training.covariates().select(allowed.names())?)?;
            let scores = self.contrasts.iter().map(|own| own.training_scores(&training, cx));
            let scores = scores.collect::<Result<Vec<_>>>()?;
            let advise = |depth| {
                let advice = fit(depth, &training, &scores, cx)?.advise(held_out)?;
                Ok(Vec::from_iter(advice.into_iter().map(|arm| arm as f64)))
            };
            (1..=deepest).map(advise).collect::<Result<Vec<_>>>()
        })?;

        let tree = |depth: usize| {
            let model = fit(depth, &self.everyone, &self.scores, cx)?;
            let advice = if depth == 0 {
                model.advise(&allowed.subset(self.folds.rows()))?
            } else {
                let parts = Vec::from_iter(by_fold.iter().map(|own| &own[depth - 1][..]));
                self.folds.join(&parts)?.into_iter().map(|arm| arm as usize).collect()
            };
            let (rule, words) = (model.rule().clone(), model.to_string());
            let decision = ArmTree { depth, rule, words, held_out: self.net.rule(&advice)? };
            Ok(Tree { model, advice, decision })
        };
        (0..=deepest).map(tree).collect()
    }
}

fn less(benefits: &[f64], threshold: f64) -> Vec<f64> {
    benefits.iter().map(|benefit| benefit - threshold).collect()
}
