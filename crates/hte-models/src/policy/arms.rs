//! Rules that give each patient one of several arms.

use hte_core::{
    Categorical, Cohort, Context, Frame, Load, Loader, Model, MultiArmCohort, Names, PatientRows,
    Result, Saved, Scored, Term, distinct_names, require,
};
use serde::{Deserialize, Serialize};

use super::tree::{Levels, check_levels, levels_of};
use super::{PolicyTree, Rule};

/// Which arm to give. Arms are numbered from 0, which is the control.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArmRule {
    /// Give this arm to everyone who gets here.
    Give(usize),
    /// A question.
    If {
        /// An indicator.
        condition: Term,
        /// The rule where it is 1.
        yes: Box<ArmRule>,
        /// The rule where it is 0, or has a gap that it does not provide for.
        no: Box<ArmRule>,
    },
}

impl ArmRule {
    /// The rule that treats exactly those who are given `arm`.
    pub fn for_arm(&self, arm: usize) -> Rule {
        match self {
            Self::Give(own) if *own == arm => Rule::Treat,
            Self::Give(_) => Rule::Withhold,
            Self::If { condition, yes, no } => {
                Rule::ask(condition.clone(), yes.for_arm(arm), no.for_arm(arm))
            }
        }
    }

    fn last_arm(&self) -> usize {
        match self {
            Self::Give(arm) => *arm,
            Self::If { yes, no, .. } => yes.last_arm().max(no.last_arm()),
        }
    }
}

/// A [`PolicyTree`] over several arms. It predicts the column `arm`, and displays as a sentence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ArmPolicy {
    arms: Names,
    rule: ArmRule,
    #[serde(default, skip_serializing_if = "Levels::is_empty")]
    levels: Levels,
}

impl PolicyTree {
    /// Finds the tree whose leaves give the arms that gain most. The first of `arms` is the control.
    /// For each of the others, `scores` has each row's benefit, from which the cost is taken.
    ///
    /// ```
    /// use hte_core::{Cohort, Context, Frame};
    /// use hte_models::PolicyTree;
    ///
    /// let age = Vec::from_iter((0..200).map(|row| f64::from(row % 10) * 10.));
    /// let surgery = age.iter().map(|&age| if age < 50. { 0.2 } else { -0.1 }).collect();
    /// let cohort = Cohort::adverse(Frame::new([("age", age)])?, [0.; 200])?;
    /// let (arms, scores) = (["wait", "drug", "surgery"].map(String::from), [vec![0.1; 200], surgery]);
    /// let policy = PolicyTree::new().fit_arms(&cohort, &arms, &scores, &Context::default())?;
    /// assert_eq!(policy.to_string(), "give drug if age > 45; otherwise give surgery");
    /// # Ok::<(), hte_core::Error>(())
    /// ```
    pub fn fit_arms(
        &self,
        cohort: &Cohort,
        arms: &[String],
        scores: &[Vec<f64>],
        cx: &Context,
    ) -> Result<ArmPolicy> {
        self.check()?;
        let most = MultiArmCohort::MOST_ARMS;
        require((2..=most).contains(&arms.len()), "the arms", &format!("2 to {most}"), arms.len())?;
        let lists = scores.len();
        require(
            lists + 1 == arms.len(),
            "the scores",
            "one list for each arm but the first",
            lists,
        )?;
        let rewards = |own: &Vec<f64>| Ok(self.rewards(&Scored::new(cohort, own.clone(), None)?));
        let rewards = scores.iter().map(rewards).collect::<Result<Vec<_>>>()?;
        let rule = match lists {
            ..=2 => self.search::<2>(cohort, &rewards, cx)?,
            3..=4 => self.search::<4>(cohort, &rewards, cx)?,
            _ => self.search::<{ MultiArmCohort::MOST_ARMS - 1 }>(cohort, &rewards, cx)?,
        };
        let mut policy = ArmPolicy { arms: arms.to_vec(), rule, levels: Levels::new() };
        policy.levels = levels_of(policy.columns(), cohort)?;
        Ok(policy)
    }
}

impl ArmPolicy {
    /// The names of the arms, the control first.
    pub fn arms(&self) -> &[String] {
        &self.arms
    }

    /// Its questions.
    pub fn rule(&self) -> &ArmRule {
        &self.rule
    }

    /// The number of each row's arm.
    pub fn advise(&self, covariates: &Frame) -> Result<Vec<usize>> {
        check_levels(&self.levels, covariates)?;
        let mut advice = vec![0; covariates.len()];
        for arm in 1..self.arms.len() {
            let given = self.rule.for_arm(arm).follow(covariates)?;
            advice.iter_mut().zip(given).filter(|own| own.1).for_each(|own| *own.0 = arm);
        }
        Ok(advice)
    }
}

impl std::fmt::Display for ArmPolicy {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let rules = (1..self.arms.len()).chain([0]).map(|arm| (arm, self.rule.for_arm(arm)));
        let given = Vec::from_iter(rules.filter(|(_, rule)| *rule != Rule::Withhold));
        let Some(((last, _), others)) = given.split_last() else { return Ok(()) };
        for (arm, rule) in others {
            let condition = rule.to_string();
            write!(f, "give {}{}; ", self.arms[*arm], condition.trim_start_matches("treat"))?;
        }
        let opening = if others.is_empty() { "give everyone" } else { "otherwise give" };
        write!(f, "{opening} {}", self.arms[*last])
    }
}

impl Model for ArmPolicy {
    type Output = Frame;

    fn predict(&self, covariates: &Frame) -> Result<Frame> {
        let names = self.advise(covariates)?.into_iter().map(|arm| &self.arms[arm]);
        Frame::empty(covariates.len()).with("arm", Categorical::new(names))
    }

    fn columns(&self) -> Names {
        distinct_names((1..self.arms.len()).flat_map(|arm| self.rule.for_arm(arm).columns()))
    }

    fn save(&self, _: PatientRows) -> Result<Saved> {
        Saved::new(Self::KIND, self)
    }
}

impl Load for ArmPolicy {
    const KIND: &'static str = "arm_policy";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        let policy: Self = saved.state()?;
        saved.ensure(policy.arms.len() <= MultiArmCohort::MOST_ARMS, "it has too many arms")?;
        saved.ensure(policy.rule.last_arm() < policy.arms.len(), "it gives an unknown arm")?;
        Ok(policy)
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use hte_core::Seed;
    use rand::RngExt;

    use super::*;

    #[test]
    fn the_tree_over_arms_is_as_good_as_any_found_by_brute_force() -> Result<()> {
        let (rows, mut rng) = (320, Seed(1).rng());
        let digit = |place: usize| Vec::from_iter((0..rows).map(|row| (row / place % 4) as f64));
        let columns = [digit(1), digit(4)];
        let cohort =
            Cohort::adverse(Frame::new([("p", digit(1)), ("q", digit(4))])?, vec![0.; rows])?;
        for count in [3, 5, 7] {
            let arms = Vec::from_iter((0..count).map(|arm| format!("arm {arm}")));
            let mut noise = |_| Vec::from_iter((0..rows).map(|_| rng.random_range(-1.0..1.)));
            let scores = Vec::from_iter((1..count).map(&mut noise));
            let policy =
                PolicyTree::new().fit_arms(&cohort, &arms, &scores, &Context::default())?;
            let advice = policy.advise(cohort.covariates())?.into_iter().enumerate();
            let gain: f64 =
                advice.filter(|own| own.1 > 0).map(|(row, arm)| scores[arm - 1][row]).sum();
            let optimum = best(&Vec::from_iter(0..rows), 2, &columns, &scores);
            assert_abs_diff_eq!(gain, optimum, epsilon = 1e-9);
        }
        Ok(())
    }

    fn best(rows: &[usize], depth: usize, columns: &[Vec<f64>], scores: &[Vec<f64>]) -> f64 {
        let total = |own: &Vec<f64>| rows.iter().map(|&row| own[row]).sum();
        let mut most = scores.iter().map(total).fold(0., f64::max);
        for column in columns.iter().filter(|_| depth > 0) {
            for cut in [0.5, 1.5, 2.5] {
                let (yes, no): (Vec<_>, Vec<_>) = rows.iter().partition(|&&row| column[row] > cut);
                most = most
                    .max([yes, no].iter().map(|side| best(side, depth - 1, columns, scores)).sum());
            }
        }
        most
    }
}
