//! Imputation of each column from the others.

mod filler;
mod predictors;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use hte_core::{
    AnyModel, Cohort, Column, Context, Direction, Frame, Learner, Load, Loader, Mean, Model, Names,
    Outcome, PatientRows, Result, Saved, gather, require,
};
use hte_data::{Encode, MeanImputer, common_levels};
use hte_resample::in_parallel;
use hte_solve::differ;

use crate::Forest;
use filler::{Filler, Target};
use predictors::predictors;

const MAX_ROUNDS: usize = 100;

/// The most rows that the models of one column are fitted on.
const MOST_DONORS: usize = 20_000;

/// A column known for fewer patients than this keeps its mean or mode.
const MIN_PATIENTS: usize = 10;

/// Fills gaps with the mean or mode, then predicts each column from the others, round after round.
///
/// It never sees the outcome, and a new row gets the same values alone as in a batch. A categorical
/// or 0/1 column gets its likeliest value, and never a label of under five patients.
/// Only the last round's models are kept.
///
/// Each column is predicted from at most the 30 others that explain it best, and learnt from at most
/// 20,000 rows drawn at random.
#[derive(Debug, Clone)]
pub struct IterativeImputer<L = Forest> {
    learner: L,
    rounds: usize,
    every_column: bool,
    indicators: bool,
}

impl IterativeImputer {
    /// By forests of 100 trees, as in missForest.
    pub fn forest() -> Self {
        Self::new(Forest::new().trees(100))
    }
}

impl<L: Learner<Output = Mean>> IterativeImputer<L> {
    /// Three rounds with this learner, which gets complete numeric columns.
    pub fn new(learner: L) -> Self {
        Self { learner, rounds: 3, every_column: false, indicators: false }
    }

    /// The number of rounds, at most 100.
    pub fn rounds(self, rounds: usize) -> Self {
        Self { rounds, ..self }
    }

    /// Also fits models for the columns that are complete in training. Without them, a later gap in
    /// such a column gets the training mean or mode.
    pub fn every_column(self) -> Self {
        Self { every_column: true, ..self }
    }

    /// Whether to add indicators of gaps, as [`MeanImputer::indicators`] does.
    pub fn indicators(self, indicators: bool) -> Self {
        Self { indicators, ..self }
    }

    /// How the column `name` is learnt, unless it keeps the mean or mode that it is `filled` with.
    fn plan(
        &self,
        cohort: &Cohort,
        filled: &Frame,
        name: &str,
        cx: &Context,
    ) -> Result<Option<Plan>> {
        let column = cohort.covariates().column(name)?;
        let (gaps, known): (Vec<usize>, Vec<usize>) =
            (0..cohort.len()).partition(|&row| column.is_gap(row));
        let known = without_rare_labels(cohort, &column, known);
        if (gaps.is_empty() && !self.every_column) || !can_be_learnt(cohort, &column, &known) {
            return Ok(None);
        }
        let donors = gather(&known, &cx.sample(known.len(), MOST_DONORS));
        let predictors = predictors(filled, name, &donors, &cx.child("predictors"))?;
        Ok(Some(Plan { name: name.into(), gaps, donors, predictors }))
    }

    /// Learns a column of `filled` as planned.
    fn learn(&self, filled: &Cohort, plan: &Plan, cx: &Context) -> Result<Filler> {
        let Plan { name, donors, predictors, .. } = plan;
        let (target, outcomes) =
            Target::of(name, &filled.covariates().column(name)?.subset(donors));
        let others = filled.with_covariates(filled.covariates().select(predictors)?)?;
        let (encode, donors) = (Encode.fit(&others, cx)?, others.subset(donors));
        let donors = donors.with_covariates(encode.predict(donors.covariates())?)?;
        let fit = |(index, y): (usize, Vec<f64>)| -> Result<AnyModel<Mean>> {
            let donors = donors.with_outcome(Outcome::of(name, Direction::Desirable, &y), y)?;
            Ok(Arc::new(self.learner.fit(&donors, &cx.nth(index))?))
        };
        let models = outcomes.into_iter().enumerate().map(fit).collect::<Result<_>>()?;
        Ok(Filler { target, encode: Arc::new(encode), models })
    }
}

impl<L: Learner<Output = Mean>> Learner for IterativeImputer<L> {
    type Output = Frame;
    type Model = IterativeImputation;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<IterativeImputation> {
        require((1..=MAX_ROUNDS).contains(&self.rounds), "rounds", "from 1 to 100", self.rounds)?;
        let start = MeanImputer::new().indicators(self.indicators).fit(cohort, cx)?;
        let mut filled = start.predict(cohort.covariates())?;
        let names: Vec<&String> =
            filled.names().iter().filter(|name| cohort.covariates().has(name)).collect();
        let plan = |at: usize, _: &Context| {
            self.plan(cohort, &filled, names[at], &cx.child("plan").child(names[at]))
        };
        let plans = in_parallel("planning", names.len(), &cx.silent(), plan)?;
        let mut plans: Vec<Plan> = plans.into_iter().flatten().collect();
        plans.sort_by_key(|plan| plan.gaps.len());

        let mut fillers = Vec::new();
        for round in 1..=self.rounds {
            let last = round == self.rounds;
            for plan in plans.iter().filter(|plan| last || !plan.gaps.is_empty()) {
                let cx = cx.aside().nth(round).child(&plan.name);
                let filler = self.learn(&cohort.with_covariates(filled.clone())?, plan, &cx);
                let filler = filler.map_err(|e| e.within(format!("imputing {:?}", plan.name)))?;
                filled = filler.fill(filled, &plan.gaps)?;
                fillers.extend(last.then_some(filler));
            }
        }
        Ok(IterativeImputation { start: Arc::new(start), rounds: self.rounds, fillers })
    }
}

/// A column with its gaps, and the rows and columns that it is learnt from.
struct Plan {
    name: String,
    gaps: Vec<usize>,
    donors: Vec<usize>,
    predictors: Names,
}

/// The `rows` whose label may be imputed, and so be named in the model.
fn without_rare_labels(cohort: &Cohort, column: &Column, mut rows: Vec<usize>) -> Vec<usize> {
    if let Column::Categorical(labels) = column {
        let common = common_levels(labels, cohort);
        rows.retain(|&row| labels.code(row).is_some_and(|code| common[code]));
    }
    rows
}

fn can_be_learnt(cohort: &Cohort, column: &Column, known: &[usize]) -> bool {
    let varies = match column {
        Column::Numeric(values) => known.iter().any(|&row| differ(values[row], values[known[0]])),
        Column::Categorical(labels) => {
            known.iter().any(|&row| labels.code(row) != labels.code(known[0]))
        }
    };
    varies && cohort.subset(known).patients().1 >= MIN_PATIENTS
}

/// A fitted [`IterativeImputer`]. It holds models, and no patient's row unless they do.
#[derive(Clone)]
pub struct IterativeImputation {
    start: AnyModel<Frame>,
    rounds: usize,
    fillers: Vec<Filler>,
}

impl Model for IterativeImputation {
    type Output = Frame;

    fn predict(&self, covariates: &Frame) -> Result<Frame> {
        let mut filled = self.start.predict(covariates)?;
        let gaps_of = |filler: &Filler| {
            let column = covariates.column(&filler.target.name)?;
            Ok((0..column.len()).filter(|&row| column.is_gap(row)).collect())
        };
        let gaps: Vec<Vec<usize>> = self.fillers.iter().map(gaps_of).collect::<Result<_>>()?;
        for _ in 0..self.rounds {
            for (filler, gaps) in self.fillers.iter().zip(&gaps) {
                filled = filler.fill(filled, gaps)?;
            }
        }
        Ok(filled)
    }

    fn columns(&self) -> Names {
        self.start.columns()
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        let mut parts = vec![self.start.save(rows)?];
        for filler in &self.fillers {
            parts.push(filler.encode.save(rows)?);
            for model in &filler.models {
                parts.push(model.save(rows)?);
            }
        }
        let targets: Vec<&Target> = self.fillers.iter().map(|filler| &filler.target).collect();
        Ok(Saved::new(Self::KIND, &(self.rounds, targets))?.with_parts(parts))
    }
}

impl Load for IterativeImputation {
    const KIND: &'static str = "iterative_imputation";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        let (rounds, targets): (usize, Vec<Target>) = saved.state()?;
        saved.ensure((1..=MAX_ROUNDS).contains(&rounds), "the rounds are out of range")?;
        let (mut fillers, mut next) = (Vec::new(), 1);
        for target in targets {
            let encode = loader.load(saved.part(next)?)?;
            let parts = next + 1..next + 1 + target.values.models();
            next = parts.end;
            let models = parts.map(|part| loader.load(saved.part(part)?)).collect::<Result<_>>()?;
            fillers.push(Filler { target, encode, models });
        }
        saved.ensure(next == saved.parts().len(), "it has more parts than columns")?;
        Ok(Self { start: loader.load(saved.part(0)?)?, rounds, fillers })
    }
}
