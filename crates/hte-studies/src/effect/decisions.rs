//! Rules for whom to treat, and what each is worth in patients that it has not seen.

use std::sync::Arc;

use hte_core::{
    AnyModel, Benefit, Cohort, Context, Error, Estimate, Model, Result, gather, significant,
};
use hte_metrics::{RuleGain, RuleValue, held_out_test};
use hte_models::{Nuisance, PolicyTree, Rule};
use hte_resample::{Folds, Validation};
use serde::Serialize;

use crate::prepared::{Prepared, Score};

/// Ways to act on an effect study.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Decisions {
    /// Treating everyone whose predicted benefit is above the threshold.
    pub threshold: Decision,
    /// Treating only so many of them, if a budget was set.
    pub budget: Option<BudgetDecision>,
    /// Treating by a [policy tree](PolicyTree), unless it is off or could not be fitted.
    pub tree: Option<TreeDecision>,
    /// With a tree, the policy that is saved: the simplest one that the held-out patients support.
    /// At depth 0 it treats everybody or nobody, as the average benefit says.
    pub policy: Option<TreeDecision>,
}

/// The held-out value of a way to decide. Each patient is advised by the rule of their fold.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Decision {
    /// The outcome under the rules, and their gains before any cost. The intervals of the gains
    /// allow for the folds' training each other's rules.
    #[serde(flatten)]
    pub value: RuleValue,
    /// The gain over treating nobody, less the threshold for each patient treated.
    pub net_over_none: Estimate,
    /// The gain over treating everybody, plus the threshold for each patient spared.
    pub net_over_all: Estimate,
    /// The share of patients whom their fold's rule advises as the rule from all rows does.
    pub agreement: f64,
}

/// Treating those who are predicted to benefit most, while the budget lasts.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct BudgetDecision {
    /// The largest share of patients that may be treated.
    pub share: f64,
    /// The final model's predicted benefit, to three digits, at which that share is used up, or
    /// the threshold if it is not.
    pub cut: f64,
    /// Its value, with patients ranked within their fold and ties drawn by lot.
    #[serde(flatten)]
    pub held_out: Decision,
}

/// Treating by one or two questions.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct TreeDecision {
    /// The most questions that a patient is asked.
    pub depth: usize,
    /// The tree learnt from all rows.
    pub rule: Rule,
    /// The value of the trees learnt in the folds.
    #[serde(flatten)]
    pub held_out: Decision,
}

/// The held-out side of a study.
pub(super) struct Decider<'a> {
    pub(super) prepared: &'a Prepared,
    /// The model's held-out predictions.
    pub(super) score: &'a Score,
    pub(super) validation: Validation,
    pub(super) threshold: f64,
}

/// A policy tree from all rows, with what the folds' trees of its depth advised.
struct Tree {
    model: AnyModel<Benefit>,
    advice: Vec<bool>,
    decision: TreeDecision,
}

impl Candidate for Tree {
    fn net_gains(&self) -> Vec<&Estimate> {
        vec![&self.decision.held_out.net_over_none, &self.decision.held_out.net_over_all]
    }
}

/// A policy that might be saved.
pub(super) trait Candidate {
    /// Its held-out gain over giving everybody each arm.
    fn net_gains(&self) -> Vec<&Estimate>;

    fn is_supported(&self) -> bool {
        self.net_gains().iter().all(|gain| exceeds(gain, 0.))
    }

    /// Its net gain over the best single arm.
    fn gain(&self) -> f64 {
        self.net_gains()
            .iter()
            .map(|gain| gain.value().unwrap_or(f64::MIN))
            .fold(f64::MAX, f64::min)
    }
}

/// Of the `trees` of depth 0, 1 and so on, the deepest that clearly beats every single arm, unless a
/// shallower one will do. That one must be supported too or have half of the gain, and either have nine
/// tenths of it or not be clearly beaten.
pub(super) fn simplest_supported<T: Candidate>(
    trees: &[T],
    clearly_beats: impl Fn(&T, &T) -> Result<bool>,
) -> Result<Option<&T>> {
    let Some((uniform, trees)) = trees.split_first() else { return Ok(None) };
    let Some(at) = trees.iter().rposition(T::is_supported) else { return Ok(Some(uniform)) };
    let (shallower, deepest) = (&trees[..at], &trees[at]);
    for tree in shallower {
        let is_useful = tree.is_supported() || tree.gain() >= deepest.gain() / 2.;
        let is_as_good = tree.gain() >= 0.9 * deepest.gain();
        if is_useful && (is_as_good || !clearly_beats(deepest, tree)?) {
            return Ok(Some(tree));
        }
    }
    Ok(Some(deepest))
}

/// The trees that `fit` gives. Trees that cannot be fitted, as in a tiny cohort, do not sink the study.
pub(super) fn trees_or_note<T>(
    depth: usize,
    cx: &Context,
    fit: impl FnOnce() -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    match (depth > 0).then(fit) {
        None => Ok(vec![]),
        Some(Err(why)) if !matches!(why, Error::Cancelled) => {
            cx.note(format!("there is no policy tree: {why}"));
            Ok(vec![])
        }
        Some(trees) => trees,
    }
}

/// The scores on which a fold's policy tree is fitted.
pub(super) fn training_scores(training: &Cohort, cx: &Context) -> Result<Benefit> {
    // These outcome models only take noise out of the scores, so two folds are enough.
    Nuisance::default().folds(2).arm_means(training, cx)?.scores(training)
}

impl Decider<'_> {
    /// `last` are the final model's predictions for all rows. The saved policy comes back as a model.
    pub(super) fn decide(
        &self,
        last: &[f64],
        budget: Option<f64>,
        depth: usize,
        cx: &Context,
    ) -> Result<(Decisions, Option<AnyModel<Benefit>>)> {
        let trees = trees_or_note(depth, cx, || self.trees(depth, cx))?;
        let policy = self.simplest_supported(&trees)?;

        let last = gather(last, &self.score.rows);
        let advised = |benefits: &[f64]| above(benefits, self.threshold);
        let decisions = Decisions {
            threshold: self.value(&advised(&self.score.values), &advised(&last))?,
            budget: budget.map(|share| self.budget(share, &last, cx)).transpose()?,
            tree: trees.last().map(|tree| tree.decision.clone()),
            policy: policy.map(|tree| tree.decision.clone()),
        };
        Ok((decisions, policy.map(|tree| tree.model.clone())))
    }

    /// The tree of each depth from 0 to `deepest`.
    fn trees(&self, deepest: usize, cx: &Context) -> Result<Vec<Tree>> {
        let learner = |depth| PolicyTree::new().depth(depth).cost(self.threshold);
        let Prepared { cohort, population, .. } = self.prepared;
        let folds = Folds::new(cohort, self.validation, cx)?;
        let by_fold = folds.map("policy trees", &cx.aside(), |training, held_out, cx| {
            let training = self.prepared.training(training, cx)?;
            let scores = training_scores(&training, cx)?;
            let training = self.prepared.in_target(&training)?;
            let predict =
                |depth| learner(depth).fit_scores(&training, &scores, cx)?.predict(held_out);
            (1..=deepest).map(predict).collect::<Result<Vec<_>>>()
        })?;

        let scores = self.prepared.arms()?.scores();
        let tree = |depth: usize| {
            let model = learner(depth).fit_scores(population, &scores, cx)?;
            let last = above(&model.predict(&cohort.covariates().subset(folds.rows()))?, 0.);
            let advice = match depth {
                0 => last.clone(),
                _ => above(
                    &folds.join(&Vec::from_iter(by_fold.iter().map(|own| &own[depth - 1][..])))?,
                    0.,
                ),
            };
            let (rule, held_out) = (model.rule().clone(), self.value(&advice, &last)?);
            Ok(Tree {
                model: Arc::new(model),
                advice,
                decision: TreeDecision { depth, rule, held_out },
            })
        };
        (0..=deepest).map(tree).collect()
    }

    fn simplest_supported<'t>(&self, trees: &'t [Tree]) -> Result<Option<&'t Tree>> {
        simplest_supported(trees, |tree, rival| self.clearly_beats(tree, rival))
    }

    fn clearly_beats(&self, tree: &Tree, rival: &Tree) -> Result<bool> {
        let evaluation = self.prepared.benefit(&self.as_score(&tree.advice))?;
        let other = self.prepared.scored(&self.as_score(&rival.advice))?;
        let gain = evaluation.compare(&RuleGain::default(), &other)?;
        let share = |tree: &Tree| tree.decision.held_out.value.share_treated;
        Ok(exceeds(&gain, self.threshold * (share(tree) - share(rival))))
    }

    fn budget(&self, share: f64, last: &[f64], cx: &Context) -> Result<BudgetDecision> {
        let (cohort, rows) = (&self.prepared.population, &self.score.rows);
        let (units, lottery) = (cohort.units().0, cx.child("budget").seed());
        let lots: Vec<u64> = rows.iter().map(|&row| lottery.nth(units[row]).0).collect();
        let weights: Vec<f64> = rows.iter().map(|&row| cohort.weight(row)).collect();
        let queue = Queue { share, threshold: self.threshold, weights, lots };

        let one_fold = vec![0; rows.len()];
        let (own, _) =
            queue.serve(&self.score.values, self.score.folds.as_ref().unwrap_or(&one_fold));
        let (all, cut) = queue.serve(last, &one_fold);
        let cut = cut.map_or(queue.threshold, |cut| significant(cut, 3));
        Ok(BudgetDecision { share, cut, held_out: self.value(&own, &all)? })
    }

    /// The value of the folds' advice `own`, where the rule from all rows advises `last`.
    fn value(&self, own: &[bool], last: &[bool]) -> Result<Decision> {
        let value = self.prepared.benefit(&self.as_score(own))?.rule(0.)?;
        let agrees: Vec<f64> = own.iter().zip(last).map(|(a, b)| f64::from(a == b)).collect();
        Ok(Decision {
            net_over_none: shifted(&value.gain_over_none, -self.threshold * value.share_treated),
            net_over_all: shifted(
                &value.gain_over_all,
                self.threshold * (1. - value.share_treated),
            ),
            agreement: self.prepared.population.subset(&self.score.rows).mean(&agrees),
            value,
        })
    }

    fn as_score(&self, advice: &[bool]) -> Score {
        Score { values: advice.iter().map(|&treat| treat.into()).collect(), ..self.score.clone() }
    }
}

pub(super) fn exceeds(gain: &Estimate, least: f64) -> bool {
    gain.interval().is_ok_and(|(low, _)| low > least)
}

fn above(benefits: &[f64], threshold: f64) -> Vec<bool> {
    benefits.iter().map(|&benefit| benefit > threshold).collect()
}

fn shifted(gain: &Estimate, shift: f64) -> Estimate {
    if shift == 0. {
        return gain.clone();
    }
    held_out_test(&gain.clone().map(|value| value + shift).with_se(gain.se().unwrap_or(f64::NAN)))
}

/// Patients who wait for a treatment that only a `share` of them can have.
struct Queue {
    share: f64,
    threshold: f64,
    weights: Vec<f64>,
    lots: Vec<u64>,
}

impl Queue {
    /// Who is treated in each fold, and the benefit of a patient at whom the budget ran out.
    fn serve(&self, benefits: &[f64], folds: &[usize]) -> (Vec<bool>, Option<f64>) {
        let mut order: Vec<usize> = (0..benefits.len()).collect();
        order.sort_by(|&a, &b| {
            let by_benefit = benefits[b].total_cmp(&benefits[a]);
            folds[a].cmp(&folds[b]).then(by_benefit).then(self.lots[a].cmp(&self.lots[b]))
        });
        let (mut treated, mut cut) = (vec![false; benefits.len()], None);
        for fold in order.chunk_by(|&a, &b| folds[a] == folds[b]) {
            // The margin lets 20% of ten patients be two, whatever the rounding.
            let mut left = (self.share + 1e-9) * gather(&self.weights, fold).iter().sum::<f64>();
            for &row in fold.iter().take_while(|&&row| benefits[row] > self.threshold) {
                left -= self.weights[row];
                if left < 0. {
                    cut = Some(benefits[row]);
                    break;
                }
                treated[row] = true;
            }
        }
        (treated, cut)
    }
}

#[cfg(test)]
mod tests {
    use hte_core::{Direction, Seed};
    use hte_data::Generator;
    use hte_models::Policy;
    use hte_resample::Split;

    use super::*;
    use crate::Adjust;

    #[test]
    fn a_second_question_must_add_to_the_first_even_if_that_is_not_supported_alone() -> Result<()> {
        let trial = Generator::new(600).normal("x", 0., 1.).normal("noise", 0., 1.);
        let trial = trial.mean("y", Direction::Desirable, 1., |x, arm| x["x"] * f64::from(arm));
        let cohort = trial.draw(Seed(1))?.cohort;
        let prepared = &Prepared::new(&cohort, &Adjust::new(), &Context::default())?;
        let (score, validation) = (&Score::of_all(vec![0.; 600]), Split::KFold(5).into());
        let decider = Decider { prepared, score, validation, threshold: 0. };
        let tree = |depth: usize, column: &str, cut: f64| -> Result<Tree> {
            let advice = above(&cohort.covariates().numbers(column)?, cut);
            let held_out = decider.value(&advice, &advice)?;
            let decision = TreeDecision { depth, rule: Rule::Treat, held_out };
            Ok(Tree { model: Arc::new(Policy::uniform(1.)), advice, decision })
        };
        let chosen = |first: Tree| -> Result<Option<usize>> {
            let trees = [tree(0, "x", -9.)?, first, tree(2, "x", 0.)?];
            Ok(decider.simplest_supported(&trees)?.map(|tree| tree.decision.depth))
        };

        let mut unsure = tree(1, "x", 0.)?;
        let gain = &mut unsure.decision.held_out.net_over_all;
        *gain = Estimate::normal(gain.value()?, gain.value()?);
        assert_eq!(chosen(unsure)?, Some(1));
        assert_eq!(chosen(tree(1, "noise", 0.)?)?, Some(2));
        Ok(())
    }

    #[test]
    fn a_budget_is_spent_within_folds_and_never_on_harm() {
        let queue = Queue {
            share: 0.5,
            threshold: 0.,
            weights: vec![1.; 8],
            lots: vec![0, 3, 2, 1, 0, 0, 0, 0],
        };
        let benefits = [9., 5., 5., 5., 1., -1., -2., -3.];
        let (treated, cut) = queue.serve(&benefits, &[0, 0, 0, 0, 1, 1, 1, 1]);
        assert_eq!(treated, [true, false, false, true, true, false, false, false]);
        assert_eq!(cut, Some(5.));
    }
}
