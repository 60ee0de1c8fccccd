//! Judging scores as they stand: what the evaluation and validation studies share.

mod figures;
mod modifier;

use hte_core::{Benefit, Cohort, Context, Design, Estimate, Mean, Names, Result, Scored, gather};
use hte_metrics::{BenefitPerformance, Evaluation, RiskPerformance};
use hte_resample::{Bootstrap, in_parallel};
use serde::Serialize;

pub use figures::{ByGroup, Figures, GroupFigures};
pub use modifier::ModifierTest;
pub(crate) use modifier::levels_named;

use crate::{Adjust, Quantity};

/// How scores are judged.
#[derive(Clone, Default, Serialize)]
pub struct Judging {
    threshold: Option<f64>,
    bootstrap: Option<Bootstrap>,
    published: bool,
    modifiers: Names,
    #[serde(skip)]
    pub(crate) adjust: Adjust,
}

impl Judging {
    /// With the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The benefit above which treatment is advised, by default 0; or the risk from which a patient
    /// is positive, by default 0.5, and for a score that is no probability its median.
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold: Some(threshold), ..self }
    }

    /// Takes intervals from this [bootstrap](Evaluation::bootstrap).
    pub fn bootstrap(self, bootstrap: Bootstrap) -> Self {
        Self { bootstrap: Some(bootstrap), ..self }
    }

    /// Whether to judge benefit [as Smit et al. do](Evaluation::published).
    pub fn published(self, published: bool) -> Self {
        Self { published, ..self }
    }

    /// Also gives `modifier` the [mixed interaction test](hte_metrics::mixed_interaction). It is a
    /// column, a level such as `sex = male` or a threshold such as `glucose > 7`.
    pub fn modifier(mut self, modifier: &str) -> Self {
        self.modifiers.push(modifier.into());
        self
    }

    /// How an observational cohort is adjusted for confounding.
    pub fn adjust(self, adjust: Adjust) -> Self {
        Self { adjust, ..self }
    }

    /// Whether benefit is judged as Smit et al. do.
    pub fn is_published(&self) -> bool {
        self.published
    }

    pub(crate) fn risk(&self, scored: &Scored, cx: &Context) -> Result<Evaluation<Mean>> {
        Ok(self.resampled(Evaluation::risk(&scored.cohort, scored)?, cx))
    }

    pub(crate) fn benefit(&self, scores: &Judged, cx: &Context) -> Result<Evaluation<Benefit>> {
        let Judged { scored, robust } = scores;
        let evaluation = self.resampled(Evaluation::benefit(&scored.cohort, scored)?, cx);
        match robust {
            _ if self.published => Ok(evaluation.published()),
            Some(robust) => evaluation.doubly_robust(robust),
            None => Ok(evaluation),
        }
    }

    fn resampled<O>(&self, evaluation: Evaluation<O>, cx: &Context) -> Evaluation<O> {
        self.bootstrap.into_iter().fold(evaluation.context(cx), Evaluation::bootstrap)
    }

    pub(crate) fn threshold_for(&self, quantity: Quantity, scores: &[f64]) -> f64 {
        self.threshold.unwrap_or_else(|| match quantity {
            Quantity::Benefit => 0.,
            Quantity::Risk if figures::are_probabilities(scores) => 0.5,
            Quantity::Risk => hte_solve::median(scores).unwrap_or_default(),
        })
    }

    /// Every figure of the scores, overall and group by group.
    pub(crate) fn assess(
        &self,
        name: &str,
        quantity: Quantity,
        scores: &Judged,
        cx: &Context,
    ) -> Result<Assessment> {
        let threshold = self.threshold_for(quantity, &scores.scored.scores);
        let performance = match quantity {
            Quantity::Risk => {
                Performance::Risk(self.risk(&scores.scored, cx)?.performance(threshold)?.into())
            }
            Quantity::Benefit => {
                let performance = self.benefit(scores, cx)?.performance(threshold)?;
                if performance.arbitrary_unit {
                    cx.note(format!(
                        "{name} is no difference in risk, as it exceeds ±1: read its ranking and \
                         its groups, but not its calibration"
                    ));
                }
                Performance::Benefit(performance.into())
            }
        };
        let groups = datasets(&scores.scored.cohort);
        let in_group = |at: usize, cx: &Context| {
            self.figures(&groups[at].0, quantity, &scores.subset(&groups[at].1), cx)
        };
        let count = if groups.len() > 1 { groups.len() } else { 0 };
        let by_group = ByGroup::pooling(in_parallel("groups", count, cx, in_group)?, cx);
        let own_unit = matches!(&performance, Performance::Benefit(own) if own.arbitrary_unit);
        let assessment = Assessment { name: name.into(), performance, by_group };
        Ok(if own_unit { assessment.in_own_unit() } else { assessment })
    }
}

/// The name of the one dataset of a cohort without groups.
const EVERYONE: &str = "all";

/// The parts of a cohort that can be judged by themselves, with their rows.
pub(crate) fn datasets(cohort: &Cohort) -> Vec<(String, Vec<usize>)> {
    match cohort.groups().filter(|_| cohort.design() != Some(Design::ClusterRandomised)) {
        Some(groups) => groups.partition().into_iter().map(|(n, rows)| (n.into(), rows)).collect(),
        None => vec![(EVERYONE.into(), (0..cohort.len()).collect())],
    }
}

/// Scores with their patients and, in an observational cohort, each row's doubly robust benefit.
pub(crate) struct Judged {
    pub scored: Scored,
    pub robust: Option<Vec<f64>>,
}

impl Judged {
    pub(crate) fn subset(&self, rows: &[usize]) -> Self {
        let robust = self.robust.as_ref().map(|robust| gather(robust, rows));
        Self { scored: self.scored.subset(rows), robust }
    }
}

/// How one score did.
#[derive(Debug, Clone, Serialize)]
pub struct Assessment {
    /// The score's column, or the model's name.
    pub name: String,
    /// In all patients together.
    #[serde(flatten)]
    pub performance: Performance,
    /// In each trial or site, and pooled over them. It is empty with under two.
    #[serde(flatten)]
    pub by_group: ByGroup,
}

impl Assessment {
    /// Says that a score of benefit only ranks, so that its calibration means nothing.
    pub(crate) fn in_own_unit(mut self) -> Self {
        if let Performance::Benefit(benefit) = &mut self.performance {
            benefit.arbitrary_unit = true;
            self.by_group.pooled.remove("calibration_slope");
            for group in &mut self.by_group.groups {
                group.metrics.remove("calibration_slope");
            }
        }
        self
    }
}

/// Every figure and curve of a score.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Performance {
    /// Of a risk.
    Risk(Box<RiskPerformance>),
    /// Of a benefit.
    Benefit(Box<BenefitPerformance>),
}

impl Performance {
    /// The headline figures by name. For a benefit, `heterogeneity` is the AUTOC with its test of
    /// zero: whether benefit differs along the score.
    pub fn headline(&self) -> Vec<(&'static str, Estimate)> {
        let (mut figures, calibration) = match self {
            Self::Risk(risk) => {
                let own = [("c_statistic", &risk.c_statistic), ("brier", &risk.brier)];
                (own.map(|(name, figure)| (name, figure.clone())).to_vec(), &risk.calibration)
            }
            Self::Benefit(benefit) => {
                let mut own = benefit_headline(benefit);
                own.push(("heterogeneity", tested(&benefit.toc.area)));
                (own, &benefit.calibration)
            }
        };
        figures.push(("calibration_intercept", calibration.intercept.clone()));
        figures.push(("calibration_slope", calibration.slope.clone()));
        figures
    }
}

/// The headline figures that every study of a score of benefit has.
pub(crate) fn benefit_headline(performance: &BenefitPerformance) -> Vec<(&'static str, Estimate)> {
    vec![
        ("ate", performance.average.benefit.clone()),
        ("auc_benefit", performance.auc_benefit.area.clone()),
        ("auqc", performance.qini.area.clone()),
        ("autoc", performance.toc.area.clone()),
    ]
}

/// A constant score has an area of 0 without any error, which is no evidence at all.
fn tested(area: &Estimate) -> Estimate {
    match area.se() {
        Some(se) if se < 1e-12 => area.clone().with_p(1.),
        _ => area.clone().tested(),
    }
}
