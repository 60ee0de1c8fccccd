//! One arm against control: a two-arm study whose patients are weighted to stand for all arms.

use hte_core::{Cohort, Context, Error, MultiArmCohort, Result, gather};
use hte_resample::Folds;

use super::ArmContrast;
use super::population::{Population, place_in, with_advice};
use crate::effect::decisions::training_scores;
use crate::effect::{Explanation, Final, differences, headline};
use crate::prepared::{Prepared, Score};
use crate::{Adjust, Curves, Predictions, Quantity};

pub(super) struct Contrast {
    pub(super) name: String,
    pub(super) prepared: Prepared,
    /// Each of its rows' place among the patients of all arms.
    members: Vec<usize>,
    /// Each of its rows' chance of being in this arm or the control.
    chances: Vec<f64>,
}

/// Says in which arm's contrast an `error` arose.
pub(super) fn place(cohort: &MultiArmCohort, arm: &str, error: Error) -> Error {
    error.within(format!("arm {arm:?} against {:?}", cohort.arms()[0]))
}

impl Contrast {
    pub(super) fn new(all: &Population, arm: usize, adjust: &Adjust, cx: &Context) -> Result<Self> {
        let (cohort, name) = (&all.cohort, all.cohort.arms()[arm].clone());
        // Patients without overlap have left all arms already. One contrast must drop no more.
        let prepared =
            Prepared::new(&cohort.contrasts()[arm - 1], &adjust.clone().restricted(false), cx);
        let mut prepared =
            prepared.map_err(|error| place(cohort, &name, with_advice(error, adjust)))?;

        let own = &prepared.cohort;
        let members =
            Vec::from_iter(own.rows().iter().filter_map(|&row| place_in(cohort.everyone(), row)));
        own.check_length("rows among those of all arms", members.len())?;
        let chances = all.chance_of_contrast(arm, &members);
        if chances.iter().any(|chance| (chance / chances[0] - 1.).abs() > 1e-9) {
            let weights = chances.iter().enumerate().map(|(row, chance)| own.weight(row) / chance);
            prepared.population = own.with_weights(weights)?;
        }
        Ok(Self { name, prepared, members, chances })
    }

    /// Its rows among a fold's training rows of all arms, as a learner should see them.
    pub(super) fn training(&self, all_arms: &Cohort, cx: &Context) -> Result<Cohort> {
        let own = &self.prepared.cohort;
        let rows = Vec::from_iter(all_arms.rows().iter().filter_map(|&row| place_in(own, row)));
        self.prepared.training(&own.subset(&rows), cx)
    }

    /// Its own rows' part of the held-out `benefits` of all arms.
    pub(super) fn score(&self, folds: &Folds, benefits: &[f64]) -> Score {
        let held_out = |(row, member)| Some((row, folds.rows().binary_search(member).ok()?));
        let (rows, places): (Vec<usize>, Vec<usize>) =
            self.members.iter().enumerate().filter_map(held_out).unzip();
        Score::new(rows, gather(benefits, &places), Some(gather(folds.fold_of(), &places)))
    }

    /// A doubly robust score for each row of `everyone`. `expected` is any guess at each one's benefit
    /// that has not seen their outcome, or NaN for the average.
    pub(super) fn scores(&self, everyone: &Cohort, expected: &[f64]) -> Result<Vec<f64>> {
        Ok(self.extend(&self.prepared.cohort, &self.prepared.arms()?.scores(), everyone, expected))
    }

    /// The same for a fold's training rows, from models that were fitted on those alone.
    pub(super) fn training_scores(&self, all_arms: &Cohort, cx: &Context) -> Result<Vec<f64>> {
        let own = self.training(all_arms, cx)?;
        Ok(self.extend(
            &own,
            &training_scores(&own, cx)?,
            all_arms,
            &vec![f64::NAN; all_arms.len()],
        ))
    }

    /// Extends the `scores` of `own` rows to those of `all_arms`. Everybody gets their `expected` benefit,
    /// and each own row adds its score's excess over that, divided by its chance of being in the contrast.
    fn extend(
        &self,
        own: &Cohort,
        scores: &[f64],
        all_arms: &Cohort,
        expected: &[f64],
    ) -> Vec<f64> {
        let weight = |(row, &source): (usize, &usize)| {
            place_in(&self.prepared.cohort, source)
                .map_or(0., |at| own.weight(row) / self.chances[at])
        };
        let weights = Vec::from_iter(own.rows().iter().enumerate().map(weight));
        let total: f64 = weights.iter().sum();
        let average: f64 = weights.iter().zip(scores).map(|(w, score)| w / total * score).sum();

        let or_average = |&guess: &f64| if guess.is_nan() { average } else { guess };
        let mut extended = Vec::from_iter(expected.iter().map(or_average));
        for (row, &source) in own.rows().iter().enumerate() {
            let Some(at) = place_in(all_arms, source) else { continue };
            let stands_for = weights[row] / total * all_arms.len() as f64 / all_arms.weight(at);
            extended[at] += stands_for * (scores[row] - extended[at]);
        }
        extended
    }

    /// The figures of a two-arm study, for the held-out `score` and the model from all rows.
    pub(super) fn result(
        &self,
        score: &Score,
        last: Final,
        threshold: f64,
        cx: &Context,
    ) -> Result<ArmContrast> {
        let prepared = &self.prepared;
        let held_out = prepared.benefit(score)?.performance(threshold)?;
        let differences = differences(prepared, &held_out.toc.area)?;
        let metrics = headline(prepared, &held_out, Some(&differences))?;
        let mut own = Predictions::new(
            &prepared.cohort.subset(&score.rows),
            "benefit",
            score.values.clone(),
        )?;
        if let Some(folds) = &score.folds {
            own.columns =
                own.columns.with("fold", Vec::from_iter(folds.iter().map(|&fold| fold as f64)))?;
        }
        Ok(ArmContrast {
            curves: Curves::of(&prepared.population, &own, Quantity::Benefit)?,
            metrics: metrics.into_iter().map(|(name, figure)| (name.into(), figure)).collect(),
            unadjusted_p: Default::default(),
            explanation: Explanation::of(&last.model, prepared, &last.covariates, cx)?,
            pair_adjustment: prepared.adjustment.clone(),
            final_model: last.summary,
            differences,
            held_out,
        })
    }
}
