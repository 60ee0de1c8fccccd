//! The evaluation study: every figure for scores from any tool.

#[cfg(test)]
mod tests;

use hte_core::{Cohort, Context, Design, Error, Frame, Result, Scored};
use hte_metrics::{ArmComparison, Baseline, By, Profiles, WrongDecisions};
use serde::Serialize;

use crate::describe::{baseline, baseline_by_group, by_advice};
use crate::judging::Judged;
use crate::{
    Adjustment, Assessment, Figures, Findings, Judging, ModifierTest, Overview, Performance,
    Predictions, Quantity,
};

/// Judges a column of predicted risks or benefits.
///
/// Nothing is fitted to the scores, so they must come from a model that has not seen these
/// patients' outcomes: a frozen model, or held-out predictions with their [folds](Self::folds).
///
/// ```
/// use hte_core::{Cohort, Context, Frame};
/// use hte_studies::EvaluationStudy;
///
/// let table = Frame::new([("risk", vec![0.1, 0.4, 0.35, 0.8]), ("died", vec![0., 0., 1., 1.])])?;
/// let cohort = Cohort::builder(table.clone()).adverse("died", "1").ignore(["risk"]).build()?;
/// let findings = EvaluationStudy::risk("risk").run(&cohort, &table, &Context::default())?;
/// assert_eq!(findings.result.overview.metrics["c_statistic"].value()?, 0.75);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Clone, Serialize)]
pub struct EvaluationStudy {
    /// What the scores predict.
    pub quantity: Quantity,
    /// The column of scores.
    pub score: String,
    /// The column of a second score.
    pub compare: Option<String>,
    /// The column of folds.
    pub folds: Option<String>,
    /// The column of true risks.
    pub true_risk: Option<String>,
    /// Whether scores of benefit only rank the patients, in a unit of their own.
    pub ranking_only: bool,
    /// How the scores are judged.
    #[serde(flatten)]
    pub judging: Judging,
}

/// What an [`EvaluationStudy`] finds.
#[derive(Clone, Serialize)]
pub struct EvaluationResult {
    /// The data, headline figures and notes.
    #[serde(flatten)]
    pub overview: Overview,
    /// The study's settings.
    pub settings: EvaluationStudy,
    /// How an observational cohort was adjusted.
    pub adjustment: Option<Adjustment>,
    /// How the score did.
    pub score: Assessment,
    /// How the second score did, if there is one.
    pub second: Option<Assessment>,
    /// The first score's figures less the second's, with paired tests.
    pub differences: Figures,
    /// Given true risks, the wrong decisions at thresholds of 5% to 50%.
    pub wrong_decisions: Vec<WrongDecisions>,
    /// The tests of the named modifiers.
    pub modifiers: Vec<ModifierTest>,
    /// The baseline table by `arm`, `outcome`, `group` and `predicted group`, as far as they apply.
    pub baselines: Vec<(&'static str, Baseline)>,
    /// For a benefit, what sets those apart whom it would treat.
    pub profiles: Option<Profiles>,
}

impl EvaluationStudy {
    /// Judges predicted risks or means, or any score that is higher where the outcome is.
    pub fn risk(column: &str) -> Self {
        Self {
            quantity: Quantity::Risk,
            score: column.into(),
            compare: None,
            folds: None,
            true_risk: None,
            ranking_only: false,
            judging: Judging::new(),
        }
    }

    /// Judges predicted benefits, or any score that is higher where treatment should help more.
    pub fn benefit(column: &str) -> Self {
        Self { quantity: Quantity::Benefit, ..Self::risk(column) }
    }

    /// Also judges the score in `column`, and compares the two in the same patients.
    pub fn compare(self, column: &str) -> Self {
        Self { compare: Some(column.into()), ..self }
    }

    /// The scores were held out in the folds of `column`, and are ranked within them.
    pub fn folds(self, column: &str) -> Self {
        Self { folds: Some(column.into()), ..self }
    }

    /// `column` holds true risks, as in a simulation, against which wrong decisions are counted.
    pub fn true_risk(self, column: &str) -> Self {
        Self { true_risk: Some(column.into()), ..self }
    }

    /// Says that the scores of benefit are not in the outcome's unit, so that reports neither
    /// convert them nor show their calibration. It goes without saying for a score that cannot be a
    /// difference in risk.
    pub fn ranking_only(self, ranking_only: bool) -> Self {
        Self { ranking_only, ..self }
    }

    /// How the scores are judged.
    pub fn judging(self, judging: Judging) -> Self {
        Self { judging, ..self }
    }

    /// The columns of the table that the study reads, apart from modifiers. They are no covariates.
    pub fn columns(&self) -> Vec<&str> {
        let optional = [&self.compare, &self.folds, &self.true_risk].into_iter().flatten();
        [&self.score].into_iter().chain(optional).map(String::as_str).collect()
    }

    /// Runs the study. Scores, folds and modifiers are columns of `table`, whose rows are those that
    /// `cohort` was built from. A row without a score or fold is dropped and counted.
    pub fn run(
        &self,
        cohort: &Cohort,
        table: &Frame,
        cx: &Context,
    ) -> Result<Findings<EvaluationResult>> {
        let mut cohort = self.confounded_by_scores(self.with_scores(cohort, table)?, table)?;
        let (mut adjustment, mut robust) = (None, None);
        if self.quantity == Quantity::Benefit || self.judging.has_modifiers() {
            let adjusted = self.judging.adjust.run(&cohort, cx)?;
            (cohort, adjustment, robust) = (adjusted.cohort, adjusted.summary, adjusted.scores);
        }
        let columns = table.subset(cohort.rows());
        let modifiers = self.judging.test_modifiers(&cohort, &columns)?;
        let folds = self.folds.as_ref().map(|name| columns.labels(name)).transpose()?;
        let read = |name: &String| -> Result<Judged> {
            let scores = columns.numbers(name).map_err(|error| cohort.locate(error))?;
            let folds = folds.as_ref().map(|f| f.codes().iter().map(|&f| f as usize).collect());
            Ok(Judged {
                scored: Scored::new(&cohort, scores.to_vec(), folds)?,
                robust: robust.clone(),
            })
        };
        let first = read(&self.score)?;
        let score = self.assess(&self.score, &first, cx)?;
        let (mut second, mut differences) = (None, Figures::new());
        if let Some(name) = &self.compare {
            let other = read(name)?;
            differences = self.judging.differences(self.quantity, &first, &other, cx)?;
            second = Some(self.assess(name, &other, cx)?);
        }
        let wrong_decisions = match &self.true_risk {
            Some(name) => self.wrong_decisions(&first.scored, (name, &read(name)?.scored), cx)?,
            None => vec![],
        };
        let threshold = self.judging.threshold_for(self.quantity, &first.scored.scores);
        let advised = || by_advice(&cohort, &first.scored.scores, threshold);
        let (by_advice, profiles) =
            (self.quantity == Quantity::Benefit).then(advised).transpose()?.unzip();
        let result = EvaluationResult {
            baselines: baselines(&cohort, by_advice)?,
            profiles,
            overview: Overview::new("evaluate", &cohort, score.performance.headline(), cx),
            settings: self.clone(),
            adjustment,
            score,
            second,
            differences,
            wrong_decisions,
            modifiers,
        };
        let mut predictions = Predictions::new(&cohort, self.quantity.name(), first.scored.scores)?;
        if let Some(folds) = folds {
            predictions.columns = predictions.columns.with("fold", folds)?;
        }
        Ok(Findings::new(result, predictions, None))
    }

    /// The cohort without the rows that lack a value in one of the study's columns.
    fn with_scores(&self, cohort: &Cohort, table: &Frame) -> Result<Cohort> {
        if cohort.rows().iter().any(|&row| row >= table.len()) {
            return Err(Error::data("the table of scores has fewer rows than that of the cohort"));
        }
        self.columns().into_iter().try_fold(cohort.clone(), |cohort, name| {
            let column = table.column(name)?;
            cohort
                .drop_where(&format!("{name} is missing"), |row| column.is_gap(cohort.rows()[row]))
        })
    }

    /// A score may be a covariate itself, such as age, and so have guided the choice of treatment.
    fn confounded_by_scores(&self, cohort: Cohort, table: &Frame) -> Result<Cohort> {
        if cohort.design() != Some(Design::Observational) {
            return Ok(cohort);
        }
        let mut covariates = cohort.covariates().clone();
        for name in [&self.score].into_iter().chain(&self.compare) {
            let scores = table.column(name)?.subset(cohort.rows());
            covariates = covariates.with(table.resolve(name)?, scores)?;
        }
        cohort.with_covariates(covariates)
    }

    /// A score of benefit is read in the outcome's unit, unless the user or the data say otherwise.
    fn assess(&self, name: &str, scores: &Judged, cx: &Context) -> Result<Assessment> {
        let assessment = self.judging.assess(name, self.quantity, scores, cx)?;
        let Performance::Benefit(benefit) = &assessment.performance else { return Ok(assessment) };
        let impossible =
            !benefit.arbitrary_unit && promises_too_much(&scores.scored, &benefit.average);
        if impossible && !self.ranking_only {
            cx.note(format!(
                "{name} is no difference in risk, as it would change far more outcomes than can be \
                 changed: read its ranking and its groups, but not its calibration"
            ));
        }
        Ok(if impossible || self.ranking_only { assessment.in_own_unit() } else { assessment })
    }

    fn wrong_decisions(
        &self,
        risks: &Scored,
        (name, truth): (&String, &Scored),
        cx: &Context,
    ) -> Result<Vec<WrongDecisions>> {
        if self.quantity == Quantity::Benefit {
            return Err(Error::setting("true risks", "are for judging a risk, not a benefit"));
        }
        for (name, Scored { cohort, scores, .. }) in [(name, truth), (&self.score, risks)] {
            let improper = scores.iter().position(|risk| !(0. ..=1.).contains(risk));
            if let Some(row) = improper.filter(|_| cohort.outcome().binary) {
                return Err(cohort.locate(Error::cell(name, row, "must be a risk, from 0 to 1")));
            }
        }
        let thresholds: Vec<f64> = (1..=10).map(|step| f64::from(step) / 20.).collect();
        self.judging.risk(risks, cx)?.wrong_decisions(truth, &thresholds)
    }
}

/// Treatment can prevent no more events than the controls have, and cause no more than the treated
/// have. Scores that promise over twice the most that either arm allows are in another unit.
fn promises_too_much(Scored { cohort, scores, .. }: &Scored, arms: &ArmComparison) -> bool {
    let (Ok(control), Ok(treated)) = (arms.control.mean.interval(), arms.treated.mean.interval())
    else {
        return false;
    };
    let [prevented, caused] = [1., -1.].map(|side| {
        let change = |score: &f64| (-side * cohort.outcome().sign() * score).max(0.);
        cohort.mean(&scores.iter().map(change).collect::<Vec<_>>())
    });
    cohort.outcome().binary
        && (prevented > 2. * control.1.min(1. - treated.0)
            || caused > 2. * treated.1.min(1. - control.0))
}

fn baselines(
    cohort: &Cohort,
    by_advice: Option<Baseline>,
) -> Result<Vec<(&'static str, Baseline)>> {
    let table = |applies: bool, by| applies.then(|| baseline(cohort, by)).transpose();
    let tables = [
        ("arm", table(cohort.design().is_some(), By::Arm)?),
        ("outcome", table(cohort.outcome().binary, By::Outcome)?),
        ("group", baseline_by_group(cohort)?),
        ("predicted group", by_advice),
    ];
    Ok(tables.into_iter().filter_map(|(by, table)| Some((by, table?))).collect())
}
