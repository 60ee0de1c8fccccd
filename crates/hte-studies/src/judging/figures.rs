//! The main figures of a score in each trial or site, their pooling, and paired differences.

use std::collections::BTreeMap;

use hte_core::{Context, Estimate, Result};
use hte_metrics::{
    AucBenefit, Auqc, Autoc, Brier, CForBenefit, CStatistic, CalibrationIntercept,
    CalibrationSlope, FEWEST_SHOWN, LogLoss, ObservedOverExpected, Pooled, RuleGain, pool,
    pool_auc,
};
use serde::Serialize;

use super::{Judged, Judging};
use crate::Quantity;

/// Figures by name.
pub type Figures = BTreeMap<&'static str, Estimate>;

/// The main figures of a score in one trial or site.
#[derive(Debug, Clone, Serialize)]
pub struct GroupFigures {
    /// The trial or site.
    pub group: String,
    /// Its rows.
    pub patients: usize,
    /// How many have the event, if the outcome is binary and there are five patients or more.
    pub events: Option<usize>,
    /// For a risk `c_statistic`, `brier`, `observed_over_expected`, `calibration_intercept` and
    /// `calibration_slope`, as far as they apply. For a benefit `ate`, `auc_benefit`, `autoc` and
    /// `calibration_slope`. There are none for under five patients.
    pub metrics: Figures,
}

/// A score's figures in each trial or site, and over them.
#[derive(Debug, Clone, Serialize)]
pub struct ByGroup {
    /// Each group.
    pub groups: Vec<GroupFigures>,
    /// The meta-analysis of each figure: the c-statistic by [`pool_auc`], the others by [`pool`].
    /// The Brier score and O:E, which follow each group's event rate, are not pooled.
    pub pooled: BTreeMap<&'static str, Pooled>,
}

impl ByGroup {
    pub(crate) fn pooling(groups: Vec<GroupFigures>, cx: &Context) -> Self {
        let mut by_name: BTreeMap<&str, Vec<Estimate>> = BTreeMap::new();
        for (&name, figure) in groups.iter().flat_map(|group| &group.metrics) {
            by_name.entry(name).or_default().push(figure.clone());
        }
        by_name.retain(|name, _| !["brier", "observed_over_expected"].contains(name));
        let pooled = |(name, figures): (&'static str, Vec<Estimate>)| {
            let pooled = if name == "c_statistic" { pool_auc(&figures) } else { pool(&figures) };
            if (1..groups.len()).contains(&pooled.studies) {
                cx.note(format!(
                    "the pooled {name} leaves out groups where it has no standard error"
                ));
            }
            (name, pooled)
        };
        Self { pooled: by_name.into_iter().map(pooled).collect(), groups }
    }
}

pub(super) fn are_probabilities(scores: &[f64]) -> bool {
    scores.iter().all(|score| (0. ..=1.).contains(score))
}

impl Judging {
    /// The main figures of the scores of one group.
    pub(crate) fn figures(
        &self,
        group: &str,
        quantity: Quantity,
        scores: &Judged,
        cx: &Context,
    ) -> Result<GroupFigures> {
        let (cohort, mut metrics) = (&scores.scored.cohort, Figures::new());
        let binary = cohort.outcome().binary;
        match quantity {
            _ if cohort.len() < FEWEST_SHOWN => {}
            Quantity::Risk => {
                let risks = self.risk(&scores.scored, cx)?;
                if binary {
                    metrics.insert("c_statistic", risks.estimate(&CStatistic)?);
                }
                if !binary || are_probabilities(&scores.scored.scores) {
                    metrics.extend([
                        ("brier", risks.estimate(&Brier)?),
                        ("observed_over_expected", risks.estimate(&ObservedOverExpected)?),
                        ("calibration_intercept", risks.estimate(&CalibrationIntercept)?),
                        ("calibration_slope", risks.estimate(&CalibrationSlope)?),
                    ]);
                }
            }
            Quantity::Benefit => {
                let benefits = self.benefit(scores, cx)?;
                metrics.extend([
                    ("ate", benefits.arms()?.average()),
                    ("auc_benefit", benefits.estimate(&AucBenefit::default())?),
                    ("autoc", benefits.estimate(&Autoc)?),
                    ("calibration_slope", benefits.estimate(&CalibrationSlope)?),
                ]);
            }
        }
        let shown = binary && cohort.len() >= FEWEST_SHOWN;
        let events = shown.then(|| cohort.y().iter().filter(|&&y| y == 1.).count());
        Ok(GroupFigures { group: group.into(), patients: cohort.len(), events, metrics })
    }

    /// The figures of `first` less those of `second`, in the same patients, with paired tests.
    pub(crate) fn differences(
        &self,
        quantity: Quantity,
        first: &Judged,
        second: &Judged,
        cx: &Context,
    ) -> Result<Figures> {
        let (other, mut differences) = (&second.scored, Figures::new());
        let binary = other.cohort.outcome().binary;
        if quantity == Quantity::Benefit {
            let benefits = self.benefit(first, cx)?;
            let rule = RuleGain { threshold: self.threshold_for(quantity, &[]) };
            differences.extend([
                ("auc_benefit", benefits.compare(&AucBenefit::default(), other)?),
                ("auqc", benefits.compare(&Auqc, other)?),
                ("autoc", benefits.compare(&Autoc, other)?),
                ("rule_gain", benefits.compare(&rule, other)?),
            ]);
            if binary {
                differences.insert("c_for_benefit", benefits.compare(&CForBenefit, other)?);
            }
            return Ok(differences);
        }
        let risks = self.risk(&first.scored, cx)?;
        let probable = are_probabilities(&first.scored.scores) && are_probabilities(&other.scores);
        if binary {
            differences.insert("c_statistic", risks.compare(&CStatistic, other)?);
        }
        if !binary || probable {
            differences.insert("brier", risks.compare(&Brier, other)?);
        }
        if binary && probable {
            differences.insert("log_loss", risks.compare(&LogLoss, other)?);
        }
        Ok(differences)
    }
}
