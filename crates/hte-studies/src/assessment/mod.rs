//! Assessing scores as they stand: what the evaluation and validation studies share.

mod by_group;
mod modifier;
mod settings;

use hte_core::{Benefit, Cohort, Context, Estimate, FollowUp, Mean, Result};
use hte_metrics::{
    AucBenefit, Auqc, Autoc, BenefitPerformance, Brier, CForBenefit, CStatistic,
    CalibrationIntercept, CalibrationSlope, Evaluation, FEWEST_SHOWN, LogLoss,
    ObservedOverExpected, RiskPerformance, RuleGain, Scale,
};
use hte_resample::in_parallel;
use serde::Serialize;

pub use by_group::{ByGroup, Figures, GroupFigures};
pub use modifier::ModifierTest;
pub use settings::Judging;

use crate::Quantity;
use crate::describe::datasets;
use crate::prepared::{Prepared, Score};
use crate::survival::uno_c;

/// How one score did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Assessment {
    /// The score's column, or the model's name.
    pub name: String,
    /// In all patients together.
    #[serde(flatten)]
    pub performance: Performance,
    /// Uno's c, for a risk of a timed event. It is taken within folds, or else within trials or sites.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uno_c: Option<Estimate>,
    /// In each trial or site, and pooled over them. It is empty with under two.
    #[serde(flatten)]
    pub by_group: ByGroup,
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

/// The headline figures of how a score of benefit ranks the patients.
pub(crate) fn ranking_headline(performance: &BenefitPerformance) -> [(&'static str, Estimate); 4] {
    [
        ("auc_benefit", performance.auc_benefit.area.clone()),
        ("auqc", performance.qini.area.clone()),
        ("auqc_above_random", performance.qini.above_random.clone()),
        ("autoc", performance.toc.area.clone()),
    ]
}

/// A prepared cohort, and the settings under which scores are assessed on it.
pub(crate) struct Assessor<'a> {
    pub(crate) prepared: Prepared,
    settings: &'a Judging,
    cx: &'a Context,
}

impl<'a> Assessor<'a> {
    /// The arms are made comparable if a score is `of_benefit`, or a modifier is to be tested.
    pub(crate) fn new(
        settings: &'a Judging,
        cohort: &Cohort,
        of_benefit: bool,
        cx: &'a Context,
    ) -> Result<Self> {
        let prepared = match of_benefit || !settings.modifiers.is_empty() {
            true => Prepared::under(settings.conventions(), cohort, &settings.adjust, cx)?,
            false => Prepared::for_risks(settings.conventions(), cohort, cx)?,
        };
        Ok(Self { prepared, settings, cx })
    }

    pub(crate) fn risk(&self, score: &Score) -> Result<Evaluation<Mean>> {
        let scored = self.prepared.observed(score)?;
        Ok(self.settings.resampled(Evaluation::risk(&scored.cohort, &scored)?.context(self.cx)))
    }

    fn benefit(&self, score: &Score) -> Result<Evaluation<Benefit>> {
        Ok(self.settings.resampled(self.prepared.benefit(score)?))
    }

    /// Refuses a score whose calibration a few wild values would decide. A probability has none.
    pub(crate) fn refuse_outliers(
        &self,
        name: &str,
        quantity: Quantity,
        score: &Score,
    ) -> Result<()> {
        if quantity == Quantity::Risk && settings::are_probabilities(&score.values) {
            return Ok(());
        }
        self.prepared.cohort.subset(&score.rows).refuse_outliers(name, &score.values)
    }

    /// Every figure of the score, overall and group by group.
    pub(crate) fn assess(
        &self,
        name: &str,
        quantity: Quantity,
        score: &Score,
    ) -> Result<Assessment> {
        let threshold = self.settings.threshold_for(quantity, &score.values);
        let performance = match quantity {
            Quantity::Risk => Performance::Risk(self.risk(score)?.performance(threshold)?.into()),
            _ => Performance::Benefit(self.benefit(score)?.performance(threshold)?.into()),
        };
        let own_unit = matches!(&performance, Performance::Benefit(own) if own.arbitrary_unit);

        let groups = datasets(&self.prepared.cohort.subset(&score.rows));
        let count = if groups.len() > 1 { groups.len() } else { 0 };
        let figures = in_parallel("groups", count, self.cx, |at, _| {
            let (group, places) = &groups[at];
            self.figures(group, quantity, &score.subset(places))
        })?;
        let by_group = ByGroup::pooling(figures, self.cx);
        let mut within = score.clone();
        if within.folds.is_none() {
            let folds = within.folds.insert(vec![0; score.rows.len()]);
            for (fold, (_, places)) in groups.iter().enumerate() {
                places.iter().for_each(|&at| folds[at] = fold);
            }
        }
        let uno_c = match quantity {
            Quantity::Risk => uno_c(&self.prepared.cohort, &within)?,
            _ => None,
        };
        let assessment = Assessment { name: name.into(), performance, uno_c, by_group };
        if !own_unit {
            return Ok(assessment);
        }
        self.cx.note(format!(
            "{name} is no difference in risk, as it exceeds ±1: read its ranking and its groups, \
             but not its calibration"
        ));
        Ok(assessment.in_own_unit())
    }

    /// The headline figures of an assessed `score`.
    pub(crate) fn headline(
        &self,
        assessment: &Assessment,
        score: &Score,
    ) -> Result<Vec<(&'static str, Estimate)>> {
        let (mut figures, calibration) = match &assessment.performance {
            Performance::Risk(risk) => {
                let own =
                    [("c_statistic", risk.c_statistic.clone()), ("brier", risk.brier.clone())];
                (own.to_vec(), &risk.calibration)
            }
            Performance::Benefit(benefit) => {
                let test = self.prepared.heterogeneity(Some((&assessment.name, score)))?;
                let mut own = self.prepared.averages(&score.rows)?;
                own.extend(ranking_headline(benefit));
                own.push(("heterogeneity", test(Scale::Absolute)?.test));
                (own, &benefit.calibration)
            }
        };
        figures.extend(assessment.uno_c.clone().map(|c| ("uno_c", c)));
        figures.push(("calibration_intercept", calibration.intercept.clone()));
        figures.push(("calibration_slope", calibration.slope.clone()));
        Ok(figures)
    }

    /// The main figures of the score in one group.
    pub(crate) fn figures(
        &self,
        group: &str,
        quantity: Quantity,
        score: &Score,
    ) -> Result<GroupFigures> {
        let everybody = self.prepared.cohort.subset(&score.rows);
        let observed = everybody.observed_only();
        let may_show = |patients: &Cohort| patients.patients().1 >= FEWEST_SHOWN;
        // A benefit gives away the outcomes of a tiny arm, however large the other is.
        let arms = [false, true].into_iter().filter(|_| quantity == Quantity::Benefit);
        let shown =
            may_show(&observed) && arms.flat_map(|arm| observed.arm(arm)).all(|arm| may_show(&arm));
        // Where nobody was followed to the horizon, only those with an event have an outcome.
        let reached =
            |own: &FollowUp| own.times().iter().any(|&time| time >= own.endpoint().horizon);
        let shown =
            shown && (!everybody.is_censored() || everybody.follow_up().is_some_and(reached));
        let binary = observed.outcome().binary;
        let mut metrics = Figures::new();
        if shown && quantity == Quantity::Benefit {
            let benefits = self.benefit(score)?;
            metrics.extend([
                ("ate", benefits.arms()?.average()),
                ("auc_benefit", benefits.estimate(&AucBenefit::default())?),
                ("autoc", benefits.estimate(&Autoc)?),
                ("calibration_slope", benefits.estimate(&CalibrationSlope)?),
            ]);
        } else if shown {
            let risks = self.risk(score)?;
            if binary {
                metrics.insert("c_statistic", risks.estimate(&CStatistic)?);
            }
            if !binary || settings::are_probabilities(&score.values) {
                metrics.extend([
                    ("brier", risks.estimate(&Brier)?),
                    ("observed_over_expected", risks.estimate(&ObservedOverExpected)?),
                    ("calibration_intercept", risks.estimate(&CalibrationIntercept)?),
                    ("calibration_slope", risks.estimate(&CalibrationSlope)?),
                ]);
            }
        }
        let events = (binary && shown).then(|| observed.y().iter().filter(|&&y| y == 1.).count());
        Ok(GroupFigures { group: group.into(), patients: score.rows.len(), events, metrics })
    }

    /// The figures of `first` less those of `second`, in the same patients, with paired tests.
    pub(crate) fn differences(
        &self,
        quantity: Quantity,
        first: &Score,
        second: &Score,
    ) -> Result<Figures> {
        let binary = self.prepared.cohort.outcome().binary;
        let mut differences = Figures::new();
        if quantity == Quantity::Benefit {
            let (benefits, other) = (self.benefit(first)?, &self.prepared.scored(second)?);
            let rule = RuleGain { threshold: self.settings.threshold_for(quantity, &[]) };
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

        let (risks, other) = (self.risk(first)?, &self.prepared.observed(second)?);
        let probable = [first, second].iter().all(|own| settings::are_probabilities(&own.values));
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

    /// Tests each named modifier. `columns` has a row for each row of the prepared cohort.
    pub(crate) fn modifiers(&self, columns: &hte_core::Frame) -> Result<Vec<ModifierTest>> {
        self.settings
            .modifiers
            .iter()
            .map(|text| modifier::test(text, &self.prepared, columns))
            .collect()
    }
}
