//! Rules for whom to treat, and what each is worth in patients that it has not seen.

use std::sync::Arc;

use hte_core::{
    AnyModel, Benefit, Cohort, Context, Error, Estimate, Learner, Model, Result, Z_95, gather,
    significant,
};
use hte_metrics::{Arms, RuleValue};
use hte_models::{PolicyTree, Rule};
use hte_resample::HeldOut;
use serde::Serialize;

use super::EffectStudy;
use super::procedure::{Fitted, Procedure};

/// Ways to act on an effect study.
#[derive(Debug, Clone, Serialize)]
pub struct Decisions {
    /// Treating everyone whose predicted benefit is above the threshold.
    pub threshold: Decision,
    /// Treating only so many of them, if a [budget](EffectStudy::budget) was set.
    pub budget: Option<BudgetDecision>,
    /// Treating by a [policy tree](PolicyTree), unless it is off or could not be fitted.
    pub tree: Option<TreeDecision>,
}

/// The held-out value of a way to decide. Each patient is advised by the rule of their fold.
#[derive(Debug, Clone, Serialize)]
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
    pub study: &'a EffectStudy,
    pub cohort: &'a Cohort,
    pub held_out: &'a HeldOut<Benefit, Fitted>,
    /// The arms of the held-out rows.
    pub arms: Arms,
}

impl Decider<'_> {
    /// `last` are the final model's predictions for all rows. `validate` gives the study's folds.
    /// The policy tree from all rows comes back as a model too.
    pub(super) fn decide(
        &self,
        last: &[f64],
        validate: impl Fn(&Procedure, &Context) -> Result<HeldOut<Benefit, Fitted>> + Sync,
        cx: &Context,
    ) -> Result<(Decisions, Option<AnyModel<Benefit>>)> {
        let (own, last) = (&self.held_out.predictions, gather(last, &self.held_out.rows));
        let threshold = self.study.threshold;
        let tree = match self.study.tree_depth() {
            0 => None,
            depth => optional(self.tree(depth, validate, cx), cx)?,
        };
        let (tree, policy) = tree.unzip();
        let decisions = Decisions {
            threshold: self.value(&above(own, threshold), &above(&last, threshold)),
            budget: self.study.budget.map(|share| self.budget(share, &last, cx)),
            tree,
        };
        Ok((decisions, policy))
    }

    fn tree(
        &self,
        depth: usize,
        validate: impl Fn(&Procedure, &Context) -> Result<HeldOut<Benefit, Fitted>> + Sync,
        cx: &Context,
    ) -> Result<(TreeDecision, AnyModel<Benefit>)> {
        let tree = PolicyTree::new().depth(depth).cost(self.study.threshold);
        let (folds, policy) = rayon::join(
            || validate(&Procedure::Other(tree.clone().boxed()), &cx.aside().silent()),
            || tree.fit(self.cohort, &cx.child("policy").silent()),
        );
        let (folds, policy) = (folds?, policy?);
        let last = policy.predict(&self.cohort.covariates().subset(&folds.rows))?;
        let held_out = self.value(&above(&folds.predictions, 0.), &above(&last, 0.));
        Ok((TreeDecision { depth, rule: policy.rule().clone(), held_out }, Arc::new(policy)))
    }

    fn budget(&self, share: f64, last: &[f64], cx: &Context) -> BudgetDecision {
        let (rows, fold_of) = (&self.held_out.rows, &self.held_out.fold_of);
        let (units, lottery) = (self.cohort.units().0, cx.child("budget").seed());
        let lots: Vec<u64> = rows.iter().map(|&row| lottery.nth(units[row]).0).collect();
        let weights: Vec<f64> = rows.iter().map(|&row| self.cohort.weight(row)).collect();
        let queue = Queue { share, threshold: self.study.threshold, weights, lots };
        let (own, _) = queue.serve(&self.held_out.predictions, fold_of);
        let (all, cut) = queue.serve(last, &vec![0; rows.len()]);
        let cut = cut.map_or(queue.threshold, |cut| significant(cut, 3));
        BudgetDecision { share, cut, held_out: self.value(&own, &all) }
    }

    /// The value of the folds' advice `own`, where the rule from all rows advises `last`.
    fn value(&self, own: &[bool], last: &[bool]) -> Decision {
        let differs: Vec<f64> = own.iter().zip(last).map(|(a, b)| f64::from(a != b)).collect();
        let disputed = self.cohort.subset(&self.held_out.rows).mean(&differs);
        // A patient's outcome both judges one rule and shapes the others, so the folds' errors are
        // correlated as far as the rule is unstable. Leaving out one of k folds shows about
        // 1/√k of that instability.
        let others = (self.held_out.folds.len() - 1) as f64;
        let shared = others.sqrt() * disputed * self.arms.average().se().unwrap_or(0.).powi(2);
        let mut value = self.arms.rule(|row| own[row]);
        let (cost, treated) = (self.study.threshold, value.share_treated);
        let net_over_none = widened(&value.gain_over_none, -cost * treated, shared);
        let net_over_all = widened(&value.gain_over_all, cost * (1. - treated), shared);
        value.gain_over_none = widened(&value.gain_over_none, 0., shared);
        value.gain_over_all = widened(&value.gain_over_all, 0., shared);
        Decision { value, net_over_none, net_over_all, agreement: 1. - disputed }
    }
}

fn above(benefits: &[f64], threshold: f64) -> Vec<bool> {
    benefits.iter().map(|&benefit| benefit > threshold).collect()
}

/// A tree that cannot be fitted, as in a tiny cohort, does not sink the study.
fn optional<T>(tree: Result<T>, cx: &Context) -> Result<Option<T>> {
    match tree {
        Err(Error::Cancelled) => Err(Error::Cancelled),
        tree => Ok(tree.inspect_err(|why| cx.note(format!("there is no policy tree: {why}"))).ok()),
    }
}

/// `gain` plus `shift`, with a `shared` variance added that at most doubles its own.
fn widened(gain: &Estimate, shift: f64, shared: f64) -> Estimate {
    match (gain.value(), gain.interval(), gain.se()) {
        (Ok(value), Ok((low, high)), Some(se)) if se > 0. => {
            let factor = (1. + (shared / (se * se)).min(1.)).sqrt();
            let (value, reach) = (value + shift, factor * (high - low) / 2.);
            Estimate::normal(value, reach / Z_95).tested()
        }
        _ => gain.clone().map(|value| value + shift),
    }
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
    use super::*;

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
