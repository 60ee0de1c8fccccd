//! Observed against predicted benefit, in groups of rising score.

use hte_core::{Benefit, Result, require};
use serde::{Deserialize, Serialize};

use super::ArmComparison;
use crate::{Evaluation, ScoreDistribution};

/// The patients between two quantiles of the score.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BenefitGroup {
    /// Its number, from 1 for the lowest scores.
    pub group: usize,
    /// Its scores. Absent if it has under five patients; tied scores can leave it empty.
    pub predicted: Option<ScoreDistribution>,
    /// Its two arms, and so the observed benefit.
    pub observed: ArmComparison,
}

impl Evaluation<Benefit> {
    /// Calibration for benefit in `count` groups of rising score, up to 100: 4 for the quartiles of
    /// Smit et al., 10 for joint deciles. Tied scores stay in one group, the lowest that they reach.
    pub fn benefit_groups(&self, count: usize) -> Result<Vec<BenefitGroup>> {
        self.tabulate_groups(self.quantile_groups(count, |_| true)?)
    }

    /// Like [`benefit_groups`](Self::benefit_groups), but each arm is parted at its own quantiles, as
    /// in the usual plot of uplift by decile. That suits randomised arms only.
    pub fn benefit_groups_within_arms(&self, count: usize) -> Result<Vec<BenefitGroup>> {
        let treated = self.cohort().treated()?;
        let mut groups = self.quantile_groups(count, |row| treated[row])?;
        let controls = self.quantile_groups(count, |row| !treated[row])?;
        groups.iter_mut().zip(controls).for_each(|(group, controls)| group.extend(controls));
        self.tabulate_groups(groups)
    }

    fn tabulate_groups(&self, groups: Vec<Vec<usize>>) -> Result<Vec<BenefitGroup>> {
        let (arms, allowance) = (self.arms()?, self.allowance());
        let tabulate = |(rows, group): (&Vec<usize>, usize)| BenefitGroup {
            group,
            predicted: ScoreDistribution::of(self, rows),
            observed: allowance
                .comparison(arms.tabulate_privately(rows, &arms.contrast(rows)), arms.share(rows)),
        };
        Ok(groups.iter().zip(1..).map(tabulate).collect())
    }
}

impl<O> Evaluation<O> {
    pub(crate) fn quantile_groups(
        &self,
        count: usize,
        keep: impl Fn(usize) -> bool,
    ) -> Result<Vec<Vec<usize>>> {
        require((1..=100).contains(&count), "the number of groups", "1 to 100", count)?;
        Ok(match self.weighted_percentiles {
            true => self.ranking().weighted_groups(count, keep, |row| self.cohort().weight(row)),
            false => self.ranking().groups(count, keep),
        })
    }
}
