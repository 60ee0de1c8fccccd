//! The models of one column, and how their predictions fill its gaps.

use std::cmp::Reverse;

use hte_core::{AnyModel, Categorical, Column, Direction, Frame, Mean, Model, Outcome, Result};
use serde::{Deserialize, Serialize};

/// The most levels of a column that get a model. Rarer ones are never imputed.
const MAX_LEVELS: usize = 20;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Target {
    pub name: String,
    pub values: Values,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Values {
    Continuous,
    Binary,
    /// One model for each level against the rest; of two levels, only for the first.
    Levels(Vec<String>),
}

impl Target {
    /// Describes a complete column, and gives the outcomes to fit for it.
    pub(super) fn of(name: &str, column: &Column) -> (Self, Vec<Vec<f64>>) {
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
    pub(super) fn models(&self) -> usize {
        match self {
            Self::Levels(levels) if levels.len() > 2 => levels.len(),
            _ => 1,
        }
    }
}

/// Predicts one column from the others.
#[derive(Clone)]
pub(super) struct Filler {
    pub target: Target,
    pub encode: AnyModel<Frame>,
    pub models: Vec<AnyModel<Mean>>,
}

impl Filler {
    pub(super) fn fill(&self, frame: Frame, gaps: &[usize]) -> Result<Frame> {
        if gaps.is_empty() {
            return Ok(frame);
        }
        let Target { name, values } = &self.target;
        // All rows are encoded, since the few with gaps cannot tell a rare label from another coding.
        let others = self.encode.predict(&frame)?.subset(gaps);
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
