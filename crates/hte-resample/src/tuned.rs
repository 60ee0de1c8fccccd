//! Choosing a setting by cross-validation, as a learner.

use hte_core::{Chain, Cohort, Context, Error, Frame, Learner, Model, Result, Wrapper, fit_step};
use serde::{Deserialize, Serialize};

use crate::tunable::fit_one;
use crate::{Criterion, Folds, Split, Tunable, Validation, in_parallel};

/// Picks the best candidate of a [`Tunable`] on inner folds, then fits it on all rows.
///
/// The preparation is refitted in each inner fold, once for all candidates and both stages. Pass
/// [`Unchanged`](hte_core::Unchanged) if there is none.
#[derive(Debug, Clone)]
pub struct Tuned<P, T, C> {
    prepare: P,
    tunable: T,
    validation: Validation,
    criterion: C,
}

/// One stage of a search: every candidate with its score.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stage<S> {
    /// The candidates.
    pub settings: Vec<S>,
    /// Their held-out scores; `None` where a candidate was excluded or its score undefined.
    pub scores: Vec<Option<f64>>,
}

/// How a setting was chosen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Search<S> {
    /// The inner split as it [came out](Split::resolve).
    pub split: Split,
    /// The wide stage and, if there was one, the fine stage.
    pub stages: Vec<Stage<S>>,
    /// The setting of the model.
    pub chosen: S,
    /// Whether no candidate had a score, so that the simplest was taken.
    pub all_excluded: bool,
}

/// The preparation and the winning model, with the search that chose it. It is saved without the search.
#[derive(Debug, Clone)]
pub struct TunedModel<P, M, S> {
    /// The fitted preparation, then the fitted winner.
    pub chain: Chain<P, M>,
    /// How the winner was chosen.
    pub search: Search<S>,
}

impl<S: Clone> Stage<S> {
    /// The position of the first candidate with the highest score.
    fn best(&self) -> Option<usize> {
        let scored = self.scores.iter().enumerate().filter_map(|(at, score)| Some((at, (*score)?)));
        scored.reduce(|best, next| if next.1 > best.1 { next } else { best }).map(|(at, _)| at)
    }

    fn winner(&self) -> Option<S> {
        self.best().map(|at| self.settings[at].clone())
    }
}

impl<P: Learner<Output = Frame>, T: Tunable, C: Criterion<T::Output>> Tuned<P, T, C> {
    /// Tunes `tunable` after `prepare`, by `criterion` on the folds of `validation`.
    pub fn new(prepare: P, tunable: T, validation: impl Into<Validation>, criterion: C) -> Self {
        Self { prepare, tunable, validation: validation.into(), criterion }
    }

    /// Runs the search without fitting its winner.
    pub fn choose(&self, cohort: &Cohort, cx: &Context) -> Result<Search<T::Setting>> {
        self.search(cohort, &fit_step(&self.prepare, cohort, cx)?.1, cx)
    }

    fn search(
        &self,
        cohort: &Cohort,
        prepared: &Cohort,
        cx: &Context,
    ) -> Result<Search<T::Setting>> {
        let grid = self.tunable.grid(prepared)?;
        let simplest =
            grid.first().cloned().ok_or_else(|| Error::setting("tuning", "has no candidates"))?;
        let folds = Folds::new(cohort, self.validation, cx)?;
        let sides = folds.map("preparing inner folds", cx, |training, held_out, cx| {
            let (step, training) = fit_step(&self.prepare, training, cx)?;
            Ok((training, step.predict(held_out)?))
        })?;
        let mut stages = vec![self.stage(grid, prepared, &folds, &sides, cx)?];
        if let Some(fine) =
            stages[0].best().and_then(|best| self.tunable.refine(&stages[0].settings, best))
        {
            stages.push(self.stage(fine, prepared, &folds, &sides, cx)?);
        }
        let winner = stages.iter().rev().find_map(Stage::winner);
        if winner.is_none() {
            cx.note("tuning excluded every candidate, so the simplest model was used");
        }
        let (split, all_excluded) = (self.validation.split.resolve(cohort), winner.is_none());
        Ok(Search { split, stages, chosen: winner.unwrap_or(simplest), all_excluded })
    }

    fn stage(
        &self,
        settings: Vec<T::Setting>,
        prepared: &Cohort,
        folds: &Folds,
        sides: &[(Cohort, Frame)],
        cx: &Context,
    ) -> Result<Stage<T::Setting>> {
        let batch = self.criterion.batch(folds.rows().len()).max(1);
        let predict = |fold: usize, models: &[T::Model]| {
            let admitted = |model| {
                self.tunable.admits(model).then(|| model.predict(&sides[fold].1)).transpose()
            };
            let predictions = models.iter().take(batch).map(admitted).collect::<Result<Vec<_>>>();
            predictions.map_err(|error| folds.place(fold, error))
        };
        // The first batch is predicted at once, so that only the models of later ones need be kept.
        let fitted = in_parallel("tuning", sides.len(), cx, |fold, cx| {
            let models = self.tunable.fit_grid(&sides[fold].0, &settings, cx);
            let mut models = models.map_err(|error| folds.place(fold, error))?;
            Ok((predict(fold, &models)?, models.split_off(batch.min(models.len()))))
        })?;
        let (mut by_fold, later): (Vec<_>, Vec<_>) = fitted.into_iter().unzip();
        let allowed = self.tunable.allows(prepared, &settings, cx)?;
        let (held_out, mut scores) = (prepared.subset(folds.rows()), vec![None; settings.len()]);
        for first in (0..settings.len()).step_by(batch) {
            if first > 0 {
                by_fold = in_parallel("predicting", sides.len(), &cx.silent(), |fold, _| {
                    predict(fold, later[fold].get(first - batch..).unwrap_or_default())
                })?;
            }

            // A candidate is scored only if it is allowed, and every fold admitted its model.
            let (mut places, mut candidates) = (vec![], vec![]);
            for at in first..settings.len().min(first + batch) {
                let parts = by_fold.iter_mut().map(|fold| fold.get_mut(at - first)?.take());
                if allowed.get(at) == Some(&true)
                    && let Some(parts) = parts.collect::<Option<Vec<_>>>()
                {
                    places.push(at);
                    candidates.push(folds.join(&parts)?.into());
                }
            }
            if candidates.is_empty() {
                continue;
            }
            let cx = cx.child("criterion");
            let found = self.criterion.score(&held_out, &candidates, folds.fold_of(), &cx)?;
            for (at, score) in places.into_iter().zip(found) {
                scores[at] = score.filter(|score| score.is_finite());
            }
        }
        Ok(Stage { settings, scores })
    }
}

impl<P: Learner<Output = Frame>, T: Tunable, C: Criterion<T::Output>> Learner for Tuned<P, T, C> {
    type Output = T::Output;
    type Model = TunedModel<P::Model, T::Model, T::Setting>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        let (step, prepared) = fit_step(&self.prepare, cohort, cx)?;
        let search = self.search(cohort, &prepared, cx)?;
        let winner = fit_one(&self.tunable, &search.chosen, &prepared, cx)?;
        Ok(TunedModel { chain: Chain(step, winner), search })
    }
}

impl<P: Model<Output = Frame>, M: Model, S: Send + Sync + 'static> Wrapper for TunedModel<P, M, S> {
    type Inner = Chain<P, M>;

    fn inner(&self) -> &Self::Inner {
        &self.chain
    }
}
