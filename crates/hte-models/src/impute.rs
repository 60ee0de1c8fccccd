//! Imputation of each column from the others.

use std::cmp::Reverse;
use std::sync::Arc;

use hte_core::{
    AnyModel, Categorical, Cohort, Column, Context, Direction, Frame, Learner, Load, Loader, Mean,
    Model, Names, Outcome, PatientRows, Result, Saved, require,
};
use hte_data::{Encode, MeanImputer};
use serde::{Deserialize, Serialize};

use crate::Forest;

const MAX_ROUNDS: usize = 100;

/// The most levels of a column that get a model. Rarer ones are never imputed.
const MAX_LEVELS: usize = 20;

/// A column known for fewer patients than this keeps its mean or mode.
const MIN_PATIENTS: usize = 10;

/// Fills gaps with the mean or mode, then predicts each column from the others, round after round.
///
/// It never sees the outcome, and a new row gets the same values alone as in a batch. A categorical
/// or 0/1 column gets its likeliest value. Only the last round's models are kept.
#[derive(Debug, Clone)]
pub struct IterativeImputer<L = Forest> {
    learner: L,
    rounds: usize,
    every_column: bool,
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
        Self { learner, rounds: 3, every_column: false }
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

    /// Learns the column `name` of `filled` from the rows where it is `known`.
    fn learn(&self, filled: &Cohort, name: &str, known: &[usize], cx: &Context) -> Result<Filler> {
        let others = filled.with_covariates(filled.covariates().without(&[name])?)?;
        let encode = Encode.fit(&others, cx)?;
        let donors = others.with_covariates(encode.predict(others.covariates())?)?.subset(known);
        let (target, outcomes) = Target::of(name, &filled.covariates().column(name)?.subset(known));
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
        let start = MeanImputer::new().fit(cohort, cx)?;
        let mut filled = start.predict(cohort.covariates())?;
        let mut columns = Vec::new();
        for name in filled.names() {
            let column = cohort.covariates().column(name)?;
            let (gaps, known): (Vec<usize>, Vec<usize>) =
                (0..cohort.len()).partition(|&row| column.is_gap(row));
            if (self.every_column || !gaps.is_empty()) && can_be_learnt(cohort, &column, &known) {
                columns.push((name.clone(), gaps, known));
            }
        }
        columns.sort_by_key(|(_, gaps, _)| gaps.len());
        let mut fillers = Vec::new();
        for round in 1..=self.rounds {
            let last = round == self.rounds;
            for (name, gaps, known) in
                columns.iter().filter(|(_, gaps, _)| last || !gaps.is_empty())
            {
                let cx = cx.aside().nth(round).child(name);
                let filler =
                    (self.learn(&cohort.with_covariates(filled.clone())?, name, known, &cx))
                        .map_err(|error| error.within(format!("imputing {name:?}")))?;
                filled = filler.fill(filled, gaps)?;
                fillers.extend(last.then_some(filler));
            }
        }
        Ok(IterativeImputation { start: Arc::new(start), rounds: self.rounds, fillers })
    }
}

fn can_be_learnt(cohort: &Cohort, column: &Column, known: &[usize]) -> bool {
    let varies = match column {
        Column::Numeric(values) => known.iter().any(|&row| values[row] != values[known[0]]),
        Column::Categorical(labels) => labels.present().len() > 1,
    };
    varies && cohort.subset(known).patients().1 >= MIN_PATIENTS
}

#[derive(Clone, Serialize, Deserialize)]
struct Target {
    name: String,
    values: Values,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Values {
    Continuous,
    Binary,
    /// One model for each level against the rest; of two levels, only for the first.
    Levels(Vec<String>),
}

impl Target {
    /// Describes a complete column, and gives the outcomes to fit for it.
    fn of(name: &str, column: &Column) -> (Self, Vec<Vec<f64>>) {
        let (values, outcomes) = match column {
            Column::Numeric(y) => {
                let binary = Outcome::of(name, Direction::Desirable, y).binary;
                (if binary { Values::Binary } else { Values::Continuous }, vec![y.to_vec()])
            }
            Column::Categorical(labels) => {
                let mut levels = labels.partition();
                levels.sort_by_key(|(_, rows)| Reverse(rows.len()));
                levels.truncate(MAX_LEVELS);
                let values =
                    Values::Levels(levels.iter().map(|(level, _)| (*level).into()).collect());
                let is = |level| {
                    (0..column.len())
                        .map(|row| f64::from(labels.label(row) == Some(level)))
                        .collect()
                };
                let outcomes =
                    levels.iter().take(values.models()).map(|(level, _)| is(*level)).collect();
                (values, outcomes)
            }
        };
        (Self { name: name.into(), values }, outcomes)
    }
}

impl Values {
    fn models(&self) -> usize {
        match self {
            Self::Levels(levels) if levels.len() > 2 => levels.len(),
            _ => 1,
        }
    }
}

/// Predicts one column from the others.
#[derive(Clone)]
struct Filler {
    target: Target,
    encode: AnyModel<Frame>,
    models: Vec<AnyModel<Mean>>,
}

impl Filler {
    fn fill(&self, frame: Frame, gaps: &[usize]) -> Result<Frame> {
        if gaps.is_empty() {
            return Ok(frame);
        }
        let Target { name, values } = &self.target;
        let others = self.encode.predict(&frame.subset(gaps))?;
        let means: Vec<Mean> =
            self.models.iter().map(|model| model.predict(&others)).collect::<Result<_>>()?;
        let column: Column = if let Values::Levels(levels) = values {
            let old = frame.labels(name)?;
            let mut labels: Vec<&str> =
                (0..frame.len()).map(|row| old.label(row).unwrap_or("")).collect();
            for (gap, &row) in gaps.iter().enumerate() {
                let chance =
                    |level: usize| means.get(level).map_or(1. - means[0][gap], |mean| mean[gap]);
                let likeliest = (0..levels.len()).max_by(|&a, &b| chance(a).total_cmp(&chance(b)));
                labels[row] = likeliest.map_or(labels[row], |level| &levels[level]);
            }
            Categorical::new(labels).into()
        } else {
            let mut numbers = frame.numbers(name)?.to_vec();
            for (&row, &mean) in gaps.iter().zip(means[0].iter()) {
                numbers[row] =
                    if let Values::Binary = values { f64::from(mean >= 0.5) } else { mean };
            }
            numbers.into()
        };
        frame.with(name, column)
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    /// A number, its double and its third as a label, each with gaps if `gappy`.
    fn table(gappy: bool) -> Frame {
        let x = |row: usize| (row * 37 % 300) as f64 / 100.;
        let double = (0..300).map(|row| if gappy && row % 7 == 0 { f64::NAN } else { 2. * x(row) });
        let band = (0..300)
            .map(|row| if gappy && row % 5 == 0 { "" } else { ["a", "b", "c"][x(row) as usize] });
        let numbers =
            Frame::new([("x", (0..300).map(x).collect::<Vec<_>>()), ("double", double.collect())]);
        numbers.unwrap().with("band", Categorical::new(band)).unwrap()
    }

    fn fitted(y: impl Fn(u32) -> f64) -> IterativeImputation {
        let cohort = Cohort::adverse(table(true), (0..300).map(y)).unwrap();
        IterativeImputer::forest().every_column().fit(&cohort, &Context::default()).unwrap()
    }

    #[test]
    fn recovers_numbers_and_labels_whatever_the_outcome() {
        let (filled, truth) = (fitted(|_| 0.).predict(&table(true)).unwrap(), table(false));
        let (ours, theirs) = (filled.numbers("double").unwrap(), truth.numbers("double").unwrap());
        assert!(
            ours.iter().zip(theirs.iter()).map(|(a, b)| (a - b).abs()).sum::<f64>() / 43. < 0.35
        );
        assert_eq!(
            fitted(f64::from).predict(&table(true)).unwrap().numbers("double").unwrap(),
            ours
        );
        let (ours, theirs) = (filled.labels("band").unwrap(), truth.labels("band").unwrap());
        assert!((0..300).filter(|&row| ours.label(row) != theirs.label(row)).count() <= 4);
    }

    #[test]
    fn a_row_is_filled_alone_as_in_a_batch_also_once_saved() {
        let model = fitted(|_| 0.);
        let loaded =
            crate::loader().load::<Frame>(&model.save(PatientRows::Omit).unwrap()).unwrap();
        let new = table(true).with("x", vec![f64::NAN; 300]).unwrap();
        let batch = model.predict(&new).unwrap();
        for row in [0, 5, 7, 8] {
            let alone = loaded.predict(&new.subset(&[row])).unwrap();
            for name in ["x", "double"] {
                assert_eq!(alone.numbers(name).unwrap()[0], batch.numbers(name).unwrap()[row]);
            }
            assert_eq!(
                alone.labels("band").unwrap().label(0),
                batch.labels("band").unwrap().label(row)
            );
        }
    }
}
