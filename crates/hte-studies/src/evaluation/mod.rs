//! The evaluation study: every figure for scores from any tool.

mod settings;
#[cfg(test)]
mod tests;

use hte_core::{Cohort, Context, Design, Error, Frame, Result};
use hte_metrics::{ArmComparison, Baseline, By, Profiles, WrongDecisions};
use serde::Serialize;

pub use settings::EvaluationStudy;

use crate::assessment::Assessor;
use crate::describe::{baseline, baseline_by_group, by_advice};
use crate::prepared::Score;
use crate::{
    Adjustment, Assessment, Curves, Figures, Findings, ModifierTest, Overview, Performance,
    Predictions, Quantity,
};

/// What an [`EvaluationStudy`] finds.
#[derive(Clone, Serialize)]
#[non_exhaustive]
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
    /// Runs the study. Scores, folds and modifiers are columns of `table`, whose rows are those that
    /// `cohort` was built from. A row without a score or fold is dropped and counted.
    pub fn run(
        &self,
        cohort: &Cohort,
        table: &Frame,
        cx: &Context,
    ) -> Result<Findings<EvaluationResult>> {
        let (name, quantity) = self.score()?;
        let of_benefit = quantity == Quantity::Benefit;
        let cohort = self.with_scores(&cohort.enrolled(), table)?;
        let assessor = &Assessor::new(&self.judging, &cohort, of_benefit, cx)?;
        let cohort = &assessor.prepared.cohort;
        let columns = table.subset(cohort.rows());
        let modifiers = assessor.modifiers(&columns)?;

        let folds = self.fold.as_ref().map(|name| columns.labels(name)).transpose()?;
        let read = |name: &String| -> Result<Score> {
            let values = columns.numbers(name).map_err(|error| cohort.locate(error))?;
            let folds = folds.as_ref().map(|f| f.codes().iter().map(|&f| f as usize).collect());
            Ok(Score::new((0..cohort.len()).collect(), values.to_vec(), folds))
        };
        let first = read(name)?;
        let score = self.assess(assessor, name, &first, cx)?;
        let (mut second, mut differences) = (None, Figures::new());
        if let Some(name) = &self.compare {
            let other = read(name)?;
            differences = assessor.differences(quantity, &first, &other)?;
            second = Some(self.assess(assessor, name, &other, cx)?);
        }
        let wrong_decisions = match &self.true_risk {
            Some(truth) => wrong_decisions(assessor, [(name, &first), (truth, &read(truth)?)])?,
            None => vec![],
        };

        let threshold = self.judging.threshold_for(quantity, &first.values);
        let advised = of_benefit.then(|| by_advice(cohort, &first.values, threshold));
        let (by_advice, profiles) = advised.transpose()?.unzip();
        let mut result = EvaluationResult {
            baselines: baselines(cohort, by_advice)?,
            profiles,
            overview: assessor.prepared.overview(
                "evaluate",
                assessor.headline(&score, &first)?,
                cx,
            ),
            settings: self.clone(),
            adjustment: assessor.prepared.adjustment.clone(),
            score,
            second,
            differences,
            wrong_decisions,
            modifiers,
        };
        let mut predictions = Predictions::new(cohort, quantity.name(), first.values)?;
        if let Some(folds) = folds {
            predictions.columns = predictions.columns.with("fold", folds)?;
        }
        result.overview.curves = Curves::of(&assessor.prepared.population, &predictions, quantity)?;
        Ok(Findings::new(result, predictions, None))
    }

    /// The cohort without the rows that lack a value in one of the study's columns.
    ///
    /// A score may be a covariate itself, such as age. So it joins the covariates where it could have
    /// guided the choice of treatment, or as a risk could foretell who is lost to follow-up.
    fn with_scores(&self, cohort: &Cohort, table: &Frame) -> Result<Cohort> {
        if cohort.rows().iter().any(|&row| row >= table.len()) {
            return Err(Error::Mismatch(
                "the table of scores has fewer rows than the cohort's".into(),
            ));
        }
        let mut cohort = cohort.clone();
        for name in self.columns() {
            let column = table.column(name)?.subset(cohort.rows());
            cohort = cohort.drop_where(&format!("{name} is missing"), |row| column.is_gap(row))?;
        }

        let (score, quantity) = self.score()?;
        let foretells_loss = quantity == Quantity::Risk && cohort.observed().is_some();
        if cohort.design() != Some(Design::Observational) && !foretells_loss {
            return Ok(cohort);
        }
        let mut covariates = cohort.covariates().clone();
        for name in [score].into_iter().chain(&self.compare) {
            let scores = table.column(name)?.subset(cohort.rows());
            covariates = covariates.with(table.resolve(name)?, scores)?;
        }
        cohort.with_covariates(covariates)
    }

    /// A score of benefit is read in the outcome's unit, unless the user or the data say otherwise.
    fn assess(
        &self,
        assessor: &Assessor,
        name: &str,
        score: &Score,
        cx: &Context,
    ) -> Result<Assessment> {
        let quantity = self.score()?.1;
        if !self.ranking_only {
            assessor.refuse_outliers(name, quantity, score)?;
        }
        let assessment = assessor.assess(name, quantity, score)?;
        let Performance::Benefit(benefit) = &assessment.performance else { return Ok(assessment) };
        let impossible = !benefit.arbitrary_unit
            && promises_too_much(&assessor.prepared.population, &score.values, &benefit.average);
        if impossible && !self.ranking_only {
            cx.note(format!(
                "{name} is no difference in risk, as it would change far more outcomes than can be \
                 changed: read its ranking and its groups, but not its calibration"
            ));
        }
        Ok(if impossible || self.ranking_only { assessment.in_own_unit() } else { assessment })
    }
}

/// The decisions in which the first of the named `risks` differs from the second, the true one.
fn wrong_decisions(
    assessor: &Assessor,
    risks: [(&String, &Score); 2],
) -> Result<Vec<WrongDecisions>> {
    let cohort = &assessor.prepared.cohort;
    for (name, score) in risks {
        let improper = score.values.iter().position(|risk| !(0. ..=1.).contains(risk));
        if let Some(row) = improper.filter(|_| cohort.outcome().binary) {
            return Err(cohort.locate(Error::cell(name, row, "must be a risk, from 0 to 1")));
        }
    }
    let [(_, predicted), (_, truth)] = risks;
    let thresholds: Vec<f64> = (1..=10).map(|step| f64::from(step) / 20.).collect();
    assessor.risk(predicted)?.wrong_decisions(&assessor.prepared.observed(truth)?, &thresholds)
}

/// Treatment can prevent no more events than the controls have, and cause no more than the treated
/// have. Scores that promise over twice the most that either arm allows are in another unit.
fn promises_too_much(cohort: &Cohort, scores: &[f64], arms: &ArmComparison) -> bool {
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
