//! The evaluation study: every figure for scores from any tool.

#[cfg(test)]
mod tests;

use hte_core::{Categorical, Cohort, Context, Design, Error, Frame, Result, Scored};
use hte_metrics::{Baseline, By, Profiles, WrongDecisions, baseline, z_profiles};
use serde::Serialize;

use crate::judging::Judged;
use crate::{
    Adjustment, Assessment, Figures, Findings, Judging, ModifierTest, Overview, Predictions,
    Quantity,
};

/// With more trials or sites, a baseline table by group could not be read.
const MOST_GROUPS_DESCRIBED: usize = 20;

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
    /// For a benefit, what sets the groups of predicted harm and benefit apart.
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
        let assess = |name, scores: &Judged| self.judging.assess(name, self.quantity, scores, cx);
        let score = assess(&self.score, &first)?;
        let (mut second, mut differences) = (None, Figures::new());
        if let Some(name) = &self.compare {
            let other = read(name)?;
            differences = self.judging.differences(self.quantity, &first, &other, cx)?;
            second = Some(assess(name, &other)?);
        }
        let wrong_decisions = match &self.true_risk {
            Some(name) => self.wrong_decisions(&first.scored, &read(name)?.scored, cx)?,
            None => vec![],
        };
        let advice = self.advice(&first.scored.scores);
        let result = EvaluationResult {
            baselines: baselines(&cohort, advice.as_ref())?,
            profiles: advice.map(|advice| z_profiles(&cohort, By::Labels(&advice))).transpose()?,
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
        Ok(Findings { result, predictions, model: None })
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

    fn wrong_decisions(
        &self,
        risks: &Scored,
        truth: &Scored,
        cx: &Context,
    ) -> Result<Vec<WrongDecisions>> {
        if self.quantity == Quantity::Benefit {
            return Err(Error::setting("true risks", "are for judging a risk, not a benefit"));
        }
        let thresholds: Vec<f64> = (1..=10).map(|step| f64::from(step) / 20.).collect();
        self.judging.risk(risks, cx)?.wrong_decisions(truth, &thresholds)
    }

    /// For a benefit, each row's predicted group, with harm first.
    fn advice(&self, scores: &[f64]) -> Option<Categorical> {
        let threshold = self.judging.threshold_for(self.quantity, scores);
        let label = |&score: &f64| if score > threshold { "treat" } else { "do not treat" };
        (self.quantity == Quantity::Benefit).then(|| Categorical::new(scores.iter().map(label)))
    }
}

fn baselines(
    cohort: &Cohort,
    advice: Option<&Categorical>,
) -> Result<Vec<(&'static str, Baseline)>> {
    let groups = cohort.groups().map_or(0, |groups| groups.present().len());
    let ways = [
        cohort.design().map(|_| ("arm", By::Arm)),
        cohort.outcome().binary.then_some(("outcome", By::Outcome)),
        (2..=MOST_GROUPS_DESCRIBED).contains(&groups).then_some(("group", By::Group)),
        advice.map(|advice| ("predicted group", By::Labels(advice))),
    ];
    ways.into_iter().flatten().map(|(name, by)| Ok((name, baseline(cohort, by)?))).collect()
}
