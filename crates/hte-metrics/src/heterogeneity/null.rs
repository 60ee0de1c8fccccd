//! The fit under "everyone has the same effect".

use hte_core::{Cohort, Result};
use hte_solve::{Family, Firth, Problem, expit, logit, regress};
use ndarray::{Array2, ShapeBuilder};

/// What each row gives to a term's score, which is Σ term × (treated − chance) × residual.
pub(super) struct Null {
    /// The probability of treatment, tilted on the relative scale so that errors in the outcome model
    /// do not bias the score.
    pub chance: Vec<f64>,
    /// The residual, times the sampling weight.
    pub residuals: Vec<f64>,
    /// The information that the row has on the effect.
    pub information: Vec<f64>,
    /// The rows of each trial.
    trials: Vec<Vec<usize>>,
    /// The blocks whose levels were taken from the residuals and, for them, each row's weight ×
    /// (treated − chance).
    blocks: Vec<Block>,
    excess: Vec<f64>,
}

struct Block {
    rows: Vec<usize>,
    /// The share of its mean residual that was removed, over its weight.
    shrinkage: f64,
}

/// A term less its mean within trial, and the information on its slope.
pub(super) struct Centred {
    pub values: Vec<f64>,
    pub information: f64,
}

/// A trial's own level counts as much as the common one once it has this many rows.
const OWN_LEVEL_FROM: f64 = 50.;

impl Null {
    pub(super) fn same_difference(cohort: &Cohort, means: &[f64]) -> Result<Self> {
        let (treated, chance, rows) = (cohort.treated()?, cohort.propensity()?, 0..cohort.len());
        let excess: Vec<f64> =
            rows.clone().map(|row| f64::from(treated[row]) - chance[row]).collect();
        let surprise = |row: usize| cohort.y()[row] - means[row];
        let information: Vec<f64> =
            rows.clone().map(|row| cohort.weight(row) * excess[row].powi(2)).collect();
        let effect =
            rows.clone().map(|row| cohort.weight(row) * excess[row] * surprise(row)).sum::<f64>()
                / information.iter().sum::<f64>();
        let mut residuals: Vec<f64> =
            rows.map(|row| surprise(row) - effect * excess[row]).collect();
        let trials = trials(cohort);
        for rows in &trials {
            let level = rows.iter().map(|&row| residuals[row]).sum::<f64>()
                / (rows.len() as f64 + OWN_LEVEL_FROM);
            rows.iter().for_each(|&row| residuals[row] -= level);
        }
        let blocks = remove_block_levels(cohort, &mut residuals);
        let weighted = |values: Vec<f64>| {
            values.iter().enumerate().map(|(row, value)| cohort.weight(row) * value).collect()
        };
        let (residuals, excess) = (weighted(residuals), weighted(excess));
        Ok(Self { chance: chance.to_vec(), residuals, information, trials, blocks, excess })
    }

    pub(super) fn same_odds_ratio(cohort: &Cohort, risks: &[f64]) -> Result<Self> {
        let (treated, e, rows) = (cohort.treated()?, cohort.propensity()?, 0..cohort.len());
        let x = Array2::from_shape_fn((cohort.len(), 2).f(), |(row, column)| match column {
            0 => log_odds(risks[row]),
            _ => f64::from(treated[row]) - e[row],
        });
        let problem = Problem::new(x.view(), cohort.y(), Family::Logistic);
        let fit =
            regress(&cohort.weights().map_or(problem, |w| problem.weights(w)), Firth::IfSeparated)?
                .coefficients;
        let risk = |row: usize, t: bool| {
            expit(
                fit.intercept
                    + fit.weights[0] * x[[row, 0]]
                    + fit.weights[1] * (f64::from(t) - e[row]),
            )
        };
        let variance = |row: usize, t: bool| (risk(row, t) * (1. - risk(row, t))).max(1e-12);
        let chance = |row: usize| {
            1. / (1. + (1. - e[row]) * variance(row, false) / (e[row] * variance(row, true)))
        };
        let chance: Vec<f64> = rows.clone().map(chance).collect();
        let information = |row: usize| {
            cohort.weight(row)
                * variance(row, treated[row])
                * (f64::from(treated[row]) - chance[row]).powi(2)
        };
        Ok(Self {
            information: rows.clone().map(information).collect(),
            residuals: rows
                .map(|row| cohort.weight(row) * (cohort.y()[row] - risk(row, treated[row])))
                .collect(),
            chance,
            trials: trials(cohort),
            blocks: vec![],
            excess: vec![],
        })
    }

    /// Centres a term within trials, so that differences between them do not pass for differences
    /// between patients. A gap becomes 0.
    pub(super) fn centred(&self, mut values: Vec<f64>) -> Centred {
        let mut information = 0.;
        for rows in &self.trials {
            let (mut sum, mut total) = (0., f64::MIN_POSITIVE);
            for &row in rows.iter().filter(|&&row| !values[row].is_nan()) {
                sum += self.information[row] * values[row];
                total += self.information[row];
            }
            let mean = sum / total;
            for &row in rows {
                // What is left of a term that is constant within the trial is only rounding.
                values[row] = Some(values[row] - mean)
                    .filter(|deviation| deviation.abs() > 1e-9)
                    .unwrap_or(0.);
                information += self.information[row] * values[row].powi(2);
            }
        }
        // The part of a slope's effect that the rows of a block share was removed with its level.
        for Block { rows, shrinkage } in &self.blocks {
            let shared: f64 = rows.iter().map(|&row| self.excess[row] * values[row]).sum();
            information -= shrinkage * shared * shared;
        }
        Centred { values, information }
    }
}

pub(super) fn log_odds(risk: f64) -> f64 {
    logit(risk.clamp(1e-6, 1. - 1e-6))
}

/// The rows within which terms are centred. Pairs and blocks are parts of one trial, and what they
/// were matched on may be a modifier.
fn trials(cohort: &Cohort) -> Vec<Vec<usize>> {
    match cohort.strata().filter(|_| cohort.blocks().is_none()) {
        Some(strata) => strata.partition().into_iter().map(|(_, rows)| rows).collect(),
        None => vec![(0..cohort.len()).collect()],
    }
}

/// Subtracts each block's level from its `residuals`, as a model with random intercepts estimates it:
/// the more the blocks differ, the more of a block's mean goes.
fn remove_block_levels(cohort: &Cohort, residuals: &mut [f64]) -> Vec<Block> {
    let Some(blocks) = cohort.blocks() else { return vec![] };
    let (units, _) = cohort.units();
    let mut blocks: Vec<Vec<usize>> =
        blocks.partition().into_iter().map(|(_, rows)| rows).collect();
    let (mut levels, mut squares, mut freedom) = (vec![], 0., 0.);
    for rows in &mut blocks {
        rows.sort_by_key(|&row| units[row]);
        let mean = |rows: &[usize]| {
            rows.iter().map(|&row| residuals[row]).sum::<f64>() / rows.len() as f64
        };
        let means: Vec<f64> = rows.chunk_by(|&a, &b| units[a] == units[b]).map(mean).collect();
        let size = means.len() as f64;
        let level = means.iter().sum::<f64>() / size;
        squares += means.iter().map(|mean| (mean - level).powi(2)).sum::<f64>();
        freedom += size - 1.;
        levels.push((level, size));
    }
    let within = squares / f64::max(freedom, 1.);
    let excess = levels.iter().map(|(level, size)| level * level - within / size);
    let between = excess.sum::<f64>() / levels.len() as f64;
    if between <= 0. {
        return vec![];
    }

    let remove = |(rows, (level, size)): (Vec<usize>, (f64, f64))| {
        let share = between / (between + within / size);
        rows.iter().for_each(|&row| residuals[row] -= share * level);
        let weight: f64 = rows.iter().map(|&row| cohort.weight(row)).sum();
        Block { rows, shrinkage: share / weight }
    };
    blocks.into_iter().zip(levels).map(remove).collect()
}
