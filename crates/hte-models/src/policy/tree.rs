//! Learning a rule of one or two questions.

use std::collections::BTreeMap;

use hte_core::{
    Benefit, Cohort, Column, Context, Frame, Learner, Load, Loader, Model, Names, PatientRows,
    Result, Saved, Scored, Scores, require,
};
use hte_data::KnownLevels;
use hte_solve::FEWEST_PATIENTS;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::questions::Covariate;
use super::search::Search;
use super::{ArmRule, Rule};
use crate::Nuisance;

/// The most columns whose pairs are searched.
const MOST_COLUMNS: usize = 64;

/// Finds the shallow tree of questions that gains most: the one that maximises the mean, over all
/// patients, of the treated patients' doubly robust scores less a cost.
///
/// It takes raw covariates. A question is a threshold between two of 31 bins, one of the 30
/// commonest levels against the rest, or "is it missing?", and gaps go to the better side. Among
/// those the search is exact. With over 64 columns, depth 2 pairs the column of the best single
/// question and the 63 others that explain the scores best, with a note.
///
/// ```
/// use hte_core::{Cohort, Context, Frame};
/// use hte_models::PolicyTree;
///
/// let crp: Vec<f64> = (0..200).map(|row| f64::from(row % 10) * 40.).collect();
/// let scores: Vec<f64> = crp.iter().map(|&crp| if crp > 200. { 0.1 } else { 0.01 }).collect();
/// let cohort = Cohort::adverse(Frame::new([("crp", crp)])?, [0.; 200])?;
/// let policy = PolicyTree::new().cost(0.02).fit_scores(&cohort, &scores, &Context::default())?;
/// assert_eq!(policy.rule().to_string(), "treat if crp > 220");
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Clone)]
pub struct PolicyTree {
    depth: usize,
    cost: f64,
    smallest_leaf: Option<usize>,
    nuisance: Nuisance,
}

impl Default for PolicyTree {
    fn default() -> Self {
        // The outcome models only take noise out of the scores, so two folds are enough.
        Self { depth: 2, cost: 0., smallest_leaf: None, nuisance: Nuisance::default().folds(2) }
    }
}

impl PolicyTree {
    /// Of depth 2, without a cost.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most questions that a patient is asked: 1 or 2, or 0 for the better of treating everyone
    /// and treating nobody.
    pub fn depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// The benefit, in the outcome's unit, that outweighs the treatment's harm or cost.
    pub fn cost(self, cost: f64) -> Self {
        Self { cost, ..self }
    }

    /// The fewest patients in a leaf, at least 5. By default it is 5% of them, and at least 10.
    pub fn smallest_leaf(self, patients: usize) -> Self {
        Self { smallest_leaf: Some(patients), ..self }
    }

    /// Fits to your own `scores` of each row's benefit. The cohort's outcome is not used.
    pub fn fit_scores(
        &self,
        cohort: &Cohort,
        scores: &(impl Scores<Benefit> + ?Sized),
        cx: &Context,
    ) -> Result<Policy> {
        self.check()?;
        let scored = scores.against(cohort)?;
        let (cohort, rewards) = (&scored.cohort, self.rewards(&scored));
        let rule = self.search::<1>(cohort, std::slice::from_ref(&rewards), cx)?.for_arm(1);

        let share = |row: usize| cohort.weight(row) / cohort.len() as f64;
        let advice = rule.follow(cohort.covariates())?;
        let limit = if cohort.outcome().binary { 1. } else { f64::INFINITY };
        let mean_gain = |treat: bool| {
            let rows = || (0..cohort.len()).filter(|&row| advice[row] == treat);
            let (reward, share): (f64, f64) =
                (rows().map(|row| rewards[row]).sum(), rows().map(share).sum());
            if share > 0. { (reward / share).clamp(-limit, limit) } else { 0. }
        };
        let levels = levels_of(rule.columns(), cohort)?;
        Ok(Policy { treated: mean_gain(true), withheld: mean_gain(false).min(0.), rule, levels })
    }

    /// Each row's part of the mean gain. Those cannot overflow where a sum would.
    pub(super) fn rewards(&self, Scored { cohort, scores, .. }: &Scored) -> Vec<f64> {
        let share = |row: usize| cohort.weight(row) / cohort.len() as f64;
        (0..cohort.len()).map(|row| share(row) * (scores[row] - self.cost)).collect()
    }

    /// The best tree for the `rewards` of at most `ARMS` arms beside the control.
    pub(super) fn search<const ARMS: usize>(
        &self,
        cohort: &Cohort,
        rewards: &[Vec<f64>],
        cx: &Context,
    ) -> Result<ArmRule> {
        let (patients, count) = cohort.patients();
        let smallest_leaf = self.smallest_leaf.unwrap_or((count / 20).max(10));
        let search = Search::<ARMS>::new(rewards, &patients, smallest_leaf);
        search.best(&self.candidates(cohort, &search, cx)?, self.depth, cx)
    }

    pub(super) fn check(&self) -> Result<()> {
        require(self.depth <= 2, "the policy's depth", "0, 1 or 2", self.depth)?;
        require(self.cost.is_finite(), "the cost", "a finite number", self.cost)?;
        let least = self.smallest_leaf.unwrap_or(FEWEST_PATIENTS);
        require(
            least >= FEWEST_PATIENTS,
            "the smallest leaf",
            &format!("at least {FEWEST_PATIENTS}"),
            least,
        )
    }

    /// The columns to search, by name so that their order in the table decides no tie.
    fn candidates<const ARMS: usize>(
        &self,
        cohort: &Cohort,
        search: &Search<ARMS>,
        cx: &Context,
    ) -> Result<Vec<Covariate>> {
        let frame = cohort.covariates();
        let mut names = if self.depth == 0 { vec![] } else { frame.names().to_vec() };
        names.sort_unstable();
        let code = |name: &String| {
            cx.check()?;
            Ok(Covariate::new(name, &frame.column(name)?, cohort))
        };
        let covariates: Vec<Covariate> = names.par_iter().map(code).collect::<Result<_>>()?;
        if self.depth < 2 || covariates.len() <= MOST_COLUMNS {
            return Ok(covariates);
        }
        cx.note(format!("the policy tree pairs only the {MOST_COLUMNS} most promising columns"));
        let merit = |own: Covariate| (search.gain(&own), search.explained(&own), own);
        let mut ranked: Vec<_> = covariates.into_par_iter().map(merit).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked[1..].sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(ranked.into_iter().take(MOST_COLUMNS).map(|(.., covariate)| covariate).collect())
    }
}

/// The training levels of each categorical column that a rule asks about.
pub(super) type Levels = BTreeMap<String, KnownLevels>;

pub(super) fn levels_of(columns: Names, cohort: &Cohort) -> Result<Levels> {
    let mut levels = Levels::new();
    for name in columns {
        if let Column::Categorical(labels) = cohort.covariates().column(&name)? {
            levels.insert(name, KnownLevels::learn(&labels, cohort));
        }
    }
    Ok(levels)
}

pub(super) fn check_levels(levels: &Levels, covariates: &Frame) -> Result<()> {
    levels
        .iter()
        .try_for_each(|(name, known)| known.codes(&covariates.labels(name)?, name).map(drop))
}

impl Learner for PolicyTree {
    type Output = Benefit;
    type Model = Policy;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Policy> {
        self.check()?;
        let cohort = self.nuisance.adjusted(cohort, cx)?;
        let scores = self.nuisance.arm_means(&cohort, cx)?.scores(&cohort)?;
        self.fit_scores(&cohort, &scores, cx)
    }
}

/// A fitted [`PolicyTree`].
///
/// It predicts the benefit less the cost among the training rows that got the same advice, so it is
/// positive exactly where the rule treats. That figure flatters the rule; judge it on held-out rows.
///
/// A column with so many unknown labels that it must be coded otherwise than in training is an error.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    rule: Rule,
    treated: f64,
    withheld: f64,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    levels: Levels,
}

impl Policy {
    /// Asks nothing: treats everyone if `net_benefit`, the average benefit less the cost, is
    /// positive, and else nobody.
    pub fn uniform(net_benefit: f64) -> Self {
        let gain = if net_benefit.is_finite() { net_benefit } else { 0. };
        let rule = if gain > 0. { Rule::Treat } else { Rule::Withhold };
        Self { rule, treated: gain.max(0.), withheld: gain.min(0.), levels: BTreeMap::new() }
    }

    /// Whom it treats. A gap in a column that had none in training follows the larger branch.
    pub fn rule(&self) -> &Rule {
        &self.rule
    }
}

impl Model for Policy {
    type Output = Benefit;

    fn predict(&self, covariates: &Frame) -> Result<Benefit> {
        check_levels(&self.levels, covariates)?;
        let gain = |treat| if treat { self.treated } else { self.withheld };
        Ok(Benefit(self.rule.follow(covariates)?.into_iter().map(gain).collect()))
    }

    fn columns(&self) -> Names {
        self.rule.columns()
    }

    fn save(&self, _: PatientRows) -> Result<Saved> {
        Saved::new(Self::KIND, self)
    }
}

impl Load for Policy {
    const KIND: &'static str = "policy";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        let policy: Self = saved.state()?;
        let signed = policy.treated > 0. || policy.rule == Rule::Withhold;
        saved.ensure(signed && policy.withheld <= 0., "a gain contradicts the advice")?;
        Ok(policy)
    }
}
