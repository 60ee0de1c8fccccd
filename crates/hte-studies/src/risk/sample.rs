//! The learners' performance, and what they rely on, in the rows that they predicted.

use hte_core::{
    Categorical, Cohort, Context, Error, Estimate, Frame, Model, Result, Scored, gather,
};
use hte_metrics::{By, Characteristic, Evaluation, FEWEST_SHOWN, baseline};
use hte_models::{Dependence, Importance, Permutation, Strategy, TestSet, partial_dependence};
use hte_resample::in_parallel;

use super::pipeline::Predicted;
use super::result::{CohortResult, LearnerImportance, LearnerResult, Mistakes};
use super::validation::CohortKind;
use crate::Predictions;
use crate::prepared::Score;

/// The columns of which the partial dependence, and the imputed values, are shown.
const DEPENDENCES: usize = 6;
const IMPUTED: usize = 24;
/// The predictions spent on each column's importance, for the study's learner and for any other.
const SHUFFLED_ROWS: (usize, usize) = (10_000, 2000);

/// Predicted rows that are evaluated together.
#[derive(Clone, Copy)]
pub(super) struct Sample<'a>(pub &'a [Predicted]);

impl<'a> Sample<'a> {
    /// The cohorts of the result, from the least strict to the strictest: each by itself, and then
    /// the external ones, or the folds, together.
    pub(super) fn all(parts: &'a [Predicted]) -> Vec<Self> {
        let alone = parts.chunks(1).filter(|own| own[0].kind != CohortKind::CrossValidated);
        let together = parts.chunk_by(|a, b| a.kind == b.kind).filter(|same| same.len() > 1);
        alone.chain(together).map(Self).collect()
    }

    /// One value for each row, part after part.
    fn joined<T: Clone>(self, values: impl Fn(&Predicted) -> &[T]) -> Vec<T> {
        self.0.iter().flat_map(|part| values(part).to_vec()).collect()
    }

    /// For each row, the position of its part.
    fn part_of(self) -> Vec<usize> {
        self.0.iter().enumerate().flat_map(|(at, part)| vec![at; part.rows.len()]).collect()
    }

    /// A model of the untreated alone says nothing about the outcomes of the treated.
    fn speaks_of(self, cohort: &Cohort, row: usize) -> bool {
        let untreated_only = self.0[0].fitted.model.strategy == Strategy::Untreated;
        !untreated_only || !cohort.treated().is_ok_and(|treated| treated[row])
    }

    /// The positions among `rows` whose outcomes are known and can test the model.
    fn testable(self, cohort: &Cohort, rows: &[usize]) -> Vec<usize> {
        let can_test =
            |row: usize| cohort.observation_weight(row) > 0. && self.speaks_of(cohort, row);
        (0..rows.len()).filter(|&at| can_test(rows[at])).collect()
    }

    /// Every learner's performance under the treatment received.
    pub(super) fn performance(
        self,
        cohort: &Cohort,
        threshold: f64,
        cx: &Context,
    ) -> Result<CohortResult> {
        let Predicted { kind, ref label, ref fitted, .. } = self.0[0];
        let name = match kind {
            CohortKind::CrossValidated => "cross-validated",
            _ if self.0.len() > 1 => "all external",
            _ => label,
        };
        let rows = self.joined(|part| &part.rows);
        let tested = self.testable(cohort, &rows);
        if tested.is_empty() {
            return Err(Error::TooFew(format!("the {name} cohort has no outcome to test on")));
        }

        let patients = cohort.subset(&gather(&rows, &tested));
        if kind == CohortKind::External && patients.patients().1 < FEWEST_SHOWN {
            let problem = format!(
                "has under {FEWEST_SHOWN} patients to test on, whose outcomes its figures would give \
                 away; leave it out of --external"
            );
            return Err(Error::setting(&format!("the {name} cohort"), problem));
        }
        if kind == CohortKind::External {
            cohort.subset(&rows).check_horizon().map_err(|error| error.within(name))?;
        }
        let choices = &fitted.model.inner.choices;
        let folds = (kind == CohortKind::CrossValidated).then(|| gather(&self.part_of(), &tested));
        let scores = |at: usize| gather(&self.joined(|part| &part.scores[at]), &tested);
        let learners = in_parallel("evaluating", choices.len(), &cx.child(name), |at, cx| {
            let scored = Scored::new(&patients, scores(at), folds.clone())?;
            let performance =
                Evaluation::risk(&patients, &scored)?.context(cx).performance(threshold)?;
            Ok(LearnerResult { learner: choices[at].learner.clone(), performance })
        })?;

        let (own, risks) = (&learners[choices.len() - 1].performance, scores(choices.len() - 1));
        let mistakes =
            own.decision_curve.iter().map(|at| mistakes(&patients, &risks, at.threshold));
        let (rows, events, mistakes) = (own.patients, own.events, mistakes.collect());
        Ok(CohortResult { name: name.into(), kind, rows, events, uno_c: None, learners, mistakes })
    }

    /// Uno's c of the study's own learner under the treatment received, if `cohort` has follow-up.
    pub(super) fn uno_c(self, cohort: &Cohort) -> Result<Option<Estimate>> {
        let own = self.joined(|part| &part.scores[part.scores.len() - 1]);
        let score = Score::new(self.joined(|part| &part.rows), own, Some(self.part_of()));
        let tested = (0..score.rows.len()).filter(|&at| self.speaks_of(cohort, score.rows[at]));
        crate::survival::uno_c(cohort, &score.subset(&Vec::from_iter(tested)))
    }

    /// Every learner's permutation importance, on imputed covariates.
    pub(super) fn importance(
        self,
        cohort: &Cohort,
        cx: &Context,
    ) -> Result<Vec<LearnerImportance>> {
        let test_rows = |part: &Predicted| {
            let tested = self.testable(cohort, &part.rows);
            (gather(&part.rows, &tested), part.covariates.subset(&tested))
        };
        let tests: Vec<(Vec<usize>, Frame)> = self.0.iter().map(test_rows).collect();
        let total: usize = tests.iter().map(|(rows, _)| rows.len()).sum();
        let choices = &self.0[0].fitted.model.inner.choices;
        in_parallel("importance", choices.len(), cx, |at, cx| {
            let sets = self.0.iter().zip(&tests).map(|(part, (rows, covariates))| TestSet {
                model: &part.fitted.model.inner.models[at],
                rows,
                covariates: covariates.clone(),
            });
            let budget = if at + 1 == choices.len() { SHUFFLED_ROWS.0 } else { SHUFFLED_ROWS.1 };
            let permutation = Permutation::new().rows(budget).repeats((budget / total).clamp(1, 5));
            let columns = permutation.pooled(&Vec::from_iter(sets), cohort, cx)?;
            Ok(LearnerImportance { learner: choices[at].learner.clone(), columns })
        })
    }

    /// The study's own predictions, in the order of the source table. `column` names their parts.
    pub(super) fn predictions(self, cohort: &Cohort, column: &str) -> Result<Predictions> {
        let patients = cohort.subset(&self.joined(|part| &part.rows));
        let Predictions { rows, mut columns, .. } =
            Predictions::new(&patients, "risk", self.joined(|part| &part.risks))?;
        let labels = self.part_of().into_iter().map(|at| &self.0[at].label);
        columns = columns.with(column, Categorical::new(labels))?;
        if self.0[0].fitted.model.strategy == Strategy::Model {
            let own = self.joined(|part| &part.scores[part.scores.len() - 1]);
            columns = columns.with("risk_as_treated", own)?;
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
    Predicted { fitted, rows, covariates, .. }: &Predicted,
    importance: &[Importance],
    cohort: &Cohort,
    cx: &Context,
) -> Result<Vec<Dependence>> {
    let imputed = cohort.subset(rows).with_covariates(covariates.clone())?;
    let used = fitted.model.columns();
    let columns = importance.iter().map(|own| &own.column).filter(|&name| used.contains(name));
    let curve = |name: &String| partial_dependence(&fitted.model, &imputed, name, cx);
    columns.take(DEPENDENCES).map(curve).collect()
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
