//! Judging and explaining the learners on the rows that they predicted.

use hte_core::{Categorical, Cohort, Context, Error, Frame, Model, Result, Scored, gather};
use hte_metrics::{By, Characteristic, Evaluation, baseline};
use hte_models::{Dependence, Importance, Permutation, Strategy, TestSet, partial_dependence};
use hte_resample::in_parallel;

use super::pipeline::{Applied, Fitted};
use super::result::{CohortResult, LearnerImportance, LearnerResult, Mistakes};
use super::validation::CohortKind;
use crate::Predictions;

/// The columns of which the partial dependence, and the imputed values, are shown.
const DEPENDENCES: usize = 6;
const IMPUTED: usize = 24;
/// The predictions spent on each column's importance, for the study's learner and for any other.
const SHUFFLED_ROWS: (usize, usize) = (10_000, 2000);

/// Some rows, and the model that predicted them.
pub(super) struct Part<'a> {
    pub label: &'a str,
    pub fitted: &'a Fitted,
    pub applied: &'a Applied,
}

/// A cohort in which the learners are judged.
pub(super) struct Panel<'a> {
    pub kind: CohortKind,
    pub name: &'a str,
    pub parts: Vec<Part<'a>>,
}

impl Panel<'_> {
    /// One value for each row, part after part.
    fn joined<T: Clone>(&self, values: impl Fn(&Applied) -> &[T]) -> Vec<T> {
        self.parts.iter().flat_map(|part| values(part.applied).to_vec()).collect()
    }

    /// For each row, the position of its part.
    fn part_of(&self) -> Vec<usize> {
        let sizes = self.parts.iter().map(|part| part.applied.rows.len()).enumerate();
        sizes.flat_map(|(at, size)| std::iter::repeat_n(at, size)).collect()
    }

    /// The positions among `rows` whose outcomes can judge the model. A model of the untreated
    /// alone says nothing about the outcomes of the treated.
    fn judging(&self, cohort: &Cohort, rows: &[usize]) -> Vec<usize> {
        let untreated_only = self.parts[0].fitted.model.strategy == Strategy::Untreated;
        let treated = cohort.treated().ok().filter(|_| untreated_only);
        (0..rows.len()).filter(|&at| treated.is_none_or(|treated| !treated[rows[at]])).collect()
    }

    /// Every learner's performance under the treatment received.
    pub(super) fn judge(
        &self,
        cohort: &Cohort,
        threshold: f64,
        cx: &Context,
    ) -> Result<CohortResult> {
        let rows = self.joined(|applied| &applied.rows);
        let judging = self.judging(cohort, &rows);
        if judging.is_empty() {
            return Err(Error::TooFew(format!(
                "the {} cohort has no untreated patient",
                self.name
            )));
        }
        let patients = cohort.subset(&gather(&rows, &judging));
        let folds =
            (self.kind == CohortKind::CrossValidated).then(|| gather(&self.part_of(), &judging));
        let choices = &self.parts[0].fitted.field().choices;
        let scores = |at: usize| gather(&self.joined(|applied| &applied.scores[at]), &judging);
        let learners = in_parallel("judging", choices.len(), cx, |at, cx| {
            let scored = Scored::new(&patients, scores(at), folds.clone())?;
            let performance =
                Evaluation::risk(&patients, &scored)?.context(cx).performance(threshold)?;
            Ok(LearnerResult { learner: choices[at].learner.clone(), performance })
        })?;
        let (own, risks) = (&learners[choices.len() - 1].performance, scores(choices.len() - 1));
        let thresholds = own.decision_curve.iter().map(|point| point.threshold);
        Ok(CohortResult {
            name: self.name.into(),
            kind: self.kind,
            rows: own.patients,
            events: own.events,
            mistakes: thresholds.map(|threshold| mistakes(&patients, &risks, threshold)).collect(),
            learners,
        })
    }

    /// Every learner's permutation importance, on imputed covariates.
    pub(super) fn importance(
        &self,
        cohort: &Cohort,
        cx: &Context,
    ) -> Result<Vec<LearnerImportance>> {
        let judging = |Part { applied, .. }: &Part| {
            let judging = self.judging(cohort, &applied.rows);
            (gather(&applied.rows, &judging), applied.covariates.subset(&judging))
        };
        let judging: Vec<(Vec<usize>, Frame)> = self.parts.iter().map(judging).collect();
        let total: usize = judging.iter().map(|(rows, _)| rows.len()).sum();
        let choices = &self.parts[0].fitted.field().choices;
        in_parallel("importance", choices.len(), cx, |at, cx| {
            let parts: Vec<_> = std::iter::zip(&self.parts, &judging)
                .map(|(part, (rows, covariates))| TestSet {
                    model: &part.fitted.field().models[at],
                    rows,
                    covariates: covariates.clone(),
                })
                .collect();
            let budget = if at + 1 == choices.len() { SHUFFLED_ROWS.0 } else { SHUFFLED_ROWS.1 };
            let permutation = Permutation::new().rows(budget).repeats((budget / total).clamp(1, 5));
            let columns = permutation.pooled(&parts, cohort, cx)?;
            Ok(LearnerImportance { learner: choices[at].learner.clone(), columns })
        })
    }

    /// The study's own predictions, in the order of the source table. `column` names their parts.
    pub(super) fn predictions(&self, cohort: &Cohort, column: &str) -> Result<Predictions> {
        let rows = self.joined(|applied| &applied.rows);
        let risks = self.joined(|applied| &applied.risks);
        let Predictions { rows, mut columns } =
            Predictions::new(&cohort.subset(&rows), "risk", risks)?;
        let labels = self.part_of().into_iter().map(|at| self.parts[at].label);
        columns = columns.with(column, Categorical::new(labels))?;
        if self.parts[0].fitted.model.strategy == Strategy::Model {
            let own = |applied: &Applied| applied.scores.len() - 1;
            columns = columns.with("risk_as_treated", self.joined(|a| &a.scores[own(a)]))?;
        }
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by_key(|&at| rows[at]);
        Ok(Predictions { rows: gather(&rows, &order), columns: columns.subset(&order) })
    }
}

fn mistakes(patients: &Cohort, risks: &[f64], threshold: f64) -> Mistakes {
    let share = |event: bool| {
        let wrong = |(&y, &risk): (&f64, &f64)| {
            f64::from((y == 1.) == event && (risk < threshold) == event)
        };
        patients.mean(&patients.y().iter().zip(risks).map(wrong).collect::<Vec<_>>())
    };
    Mistakes { threshold, false_positive: share(false), false_negative: share(true) }
}

/// The partial dependence of the final model on its most important columns, in its training rows.
pub(super) fn dependence(
    Part { fitted, applied, .. }: &Part,
    importance: &[Importance],
    cohort: &Cohort,
    cx: &Context,
) -> Result<Vec<Dependence>> {
    let imputed = cohort.subset(&applied.rows).with_covariates(applied.covariates.clone())?;
    let used = fitted.model.columns();
    let columns = importance.iter().map(|own| &own.column).filter(|&name| used.contains(name));
    columns
        .take(DEPENDENCES)
        .map(|name| partial_dependence(&fitted.model, &imputed, name, cx))
        .collect()
}

/// Imputed beside observed values, for the columns of `imputed` that have most gaps in `raw`.
pub(super) fn imputed_values(raw: &Cohort, imputed: &Frame) -> Result<Vec<Characteristic>> {
    let mut columns: Vec<_> =
        raw.covariates().columns().filter(|(name, _)| imputed.has(name)).collect();
    columns.retain(|(_, column)| column.gaps() > 0);
    columns.sort_by_cached_key(|(_, column)| std::cmp::Reverse(column.gaps()));
    let mut summaries = vec![];
    for (name, column) in columns.into_iter().take(IMPUTED) {
        let origin = |row| if column.is_gap(row) { "imputed" } else { "observed" };
        let origins = Categorical::new((0..raw.len()).map(origin));
        let filled = raw.with_covariates(imputed.select(&[name])?)?;
        summaries.extend(baseline(&filled, By::Labels(&origins))?.characteristics);
    }
    Ok(summaries)
}
