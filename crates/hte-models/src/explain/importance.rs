//! Permutation importance.

use hte_core::{
    Benefit, Cohort, Context, Error, Estimate, Frame, Mean, Model, Names, Prediction, Result,
    distinct_names, gather, require,
};
use hte_metrics::Influence;
use hte_resample::{HeldOut, in_parallel};
use rand::seq::SliceRandom;
use serde::Serialize;

/// A kind of prediction that can be held against something observed in each row.
pub trait Explained: Prediction {
    /// For each row, a value whose expectation is what should be predicted.
    fn targets(cohort: &Cohort) -> Result<Vec<f64>>;
}

/// The outcome.
impl Explained for Mean {
    fn targets(cohort: &Cohort) -> Result<Vec<f64>> {
        Ok(cohort.y().to_vec())
    }
}

/// The centred outcome times (t − e) / (e(1 − e)), for treatment t and propensity e, as a benefit.
impl Explained for Benefit {
    fn targets(cohort: &Cohort) -> Result<Vec<f64>> {
        let (centre, sign) = (cohort.mean(cohort.y()), cohort.outcome().sign());
        let rows = cohort.y().iter().zip(cohort.treated()?).zip(cohort.propensity()?);
        Ok(rows
            .map(|((y, &t), e)| sign * (y - centre) * (f64::from(t) - e) / (e * (1. - e)))
            .collect())
    }
}

/// How much worse a model predicts without one column.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Importance {
    /// The column.
    pub column: String,
    /// The rise in mean squared error (for risks, the Brier score) when the column is shuffled.
    ///
    /// The interval covers the sampling of the patients who are judged, and holds the models fixed.
    pub increase: Estimate,
}

/// A model, and the rows of a cohort on which it is judged.
#[derive(Debug, Clone)]
pub struct TestSet<'a, M> {
    /// The model.
    pub model: &'a M,
    /// Positions in the cohort.
    pub rows: &'a [usize],
    /// The covariates of those rows, as the model reads them.
    pub covariates: Frame,
}

/// Settings of permutation importance: each column that a model reads is shuffled in turn.
///
/// Columns that carry the same information hide each other. Results list the most important first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Permutation {
    repeats: usize,
    rows: usize,
}

/// Five shuffles of at most 10,000 rows.
impl Default for Permutation {
    fn default() -> Self {
        Self { repeats: 5, rows: 10_000 }
    }
}

impl Permutation {
    /// With the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// How often each column is shuffled.
    pub fn repeats(self, repeats: usize) -> Self {
        Self { repeats, ..self }
    }

    /// From more rows than this, about so many are drawn at random.
    pub fn rows(self, rows: usize) -> Self {
        Self { rows, ..self }
    }

    /// The importance of `model`'s columns in `cohort`, which it should not have been fitted on.
    pub fn importance<M: Model<Output: Explained>>(
        &self,
        model: &M,
        cohort: &Cohort,
        cx: &Context,
    ) -> Result<Vec<Importance>> {
        let rows: Vec<usize> = (0..cohort.len()).collect();
        self.pooled(
            &[TestSet { model, rows: &rows, covariates: cohort.covariates().clone() }],
            cohort,
            cx,
        )
    }

    /// How far `model` leans on each of `columns` that it reads: the mean squared change in its own
    /// prediction when the column is shuffled. No outcome is used, so `cohort` may be its training rows.
    ///
    /// It describes the model, and does not say that the model is right.
    pub fn reliance<M: Model<Output: Prediction>>(
        &self,
        model: &M,
        cohort: &Cohort,
        columns: &[String],
        cx: &Context,
    ) -> Result<Vec<Importance>> {
        self.check()?;
        let patients = cohort.subset(&cx.sample(cohort.len(), self.rows.max(2)));
        let used = patients.covariates().select(&model.columns())?;
        let columns: Names = columns.iter().filter(|name| used.has(name)).cloned().collect();
        let increases = self.increases(model, &used, &columns, &model.predict(&used)?, cx)?;
        let summarise = |(column, increases): (String, Vec<f64>)| {
            let increase = Influence::of_mean(&patients, &increases)?.estimate();
            Ok(Importance { column, increase: increase.map(|square| square.max(0.)) })
        };
        columns.into_iter().zip(increases).map(summarise).collect::<Result<_>>().map(ranked)
    }

    /// The importance in a cross-validation of `cohort`: each fold's model on its held-out rows.
    pub fn held_out<M: Model<Output: Explained>>(
        &self,
        held_out: &HeldOut<M::Output, M>,
        cohort: &Cohort,
        cx: &Context,
    ) -> Result<Vec<Importance>> {
        let mut parts = vec![];
        for (fold, model) in held_out.folds.iter().zip(&held_out.models) {
            cohort.check_length("cross-fitted rows", fold.training.len() + fold.held_out.len())?;
            let side = |rows| cohort.covariates().subset(rows);
            let covariates = side(&fold.held_out).with_levels_of(&side(&fold.training))?;
            parts.push(TestSet { model, rows: &fold.held_out, covariates });
        }
        self.pooled(&parts, cohort, cx)
    }

    /// The importance over several models, each judged on its own rows of `cohort`.
    pub fn pooled<M: Model<Output: Explained>>(
        &self,
        parts: &[TestSet<M>],
        cohort: &Cohort,
        cx: &Context,
    ) -> Result<Vec<Importance>> {
        self.check()?;
        let targets = M::Output::targets(cohort)?;
        let total: usize = parts.iter().map(|part| part.rows.len()).sum();
        let shuffled = in_parallel("importance", parts.len(), cx, |at, cx| {
            let TestSet { model, rows, covariates } = &parts[at];
            if covariates.len() != rows.len() || rows.iter().any(|&row| row >= cohort.len()) {
                return Err(Error::Mismatch("the rows to judge do not match the cohort".into()));
            }
            let most = rows.len().saturating_mul(self.rows).div_ceil(total.max(1));
            let drawn = cx.sample(rows.len(), most.max(2));
            let (rows, used) = (gather(rows, &drawn), covariates.select(&model.columns())?);
            let (sample, targets) = (used.subset(&drawn), gather(&targets, &rows));
            let increases = self.increases(*model, &sample, used.names(), &targets, cx)?;
            Ok(Shuffled { rows, columns: used.names().to_vec(), increases })
        })?;

        let tested =
            cohort.subset(&shuffled.iter().flat_map(|s| s.rows.clone()).collect::<Vec<_>>());
        let summarise = |column: String| {
            let increases: Vec<f64> = shuffled.iter().flat_map(|part| part.of(&column)).collect();
            Ok(Importance { increase: Influence::of_mean(&tested, &increases)?.estimate(), column })
        };
        let columns = distinct_names(shuffled.iter().flat_map(|part| &part.columns));
        columns.into_iter().map(summarise).collect::<Result<_>>().map(ranked)
    }

    fn check(&self) -> Result<()> {
        require(self.repeats > 0, "the number of shuffles", "at least 1", self.repeats)?;
        require(self.rows > 0, "the number of rows", "at least 1", self.rows)
    }

    /// For each of `columns`, each row's rise in squared error.
    fn increases<M: Model<Output: Prediction>>(
        &self,
        model: &M,
        covariates: &Frame,
        columns: &[String],
        targets: &[f64],
        cx: &Context,
    ) -> Result<Vec<Vec<f64>>> {
        let (len, intact) = (covariates.len(), model.predict(covariates)?);
        // Copied out once, rather than once for each shuffle.
        let covariates = Frame::of_length(len, covariates.columns())?;
        in_parallel("columns", columns.len(), cx, |at, cx| {
            let (name, mut rng) = (covariates.resolve(&columns[at])?, cx.rng());
            let (mut order, mut increases): (Vec<usize>, _) = ((0..len).collect(), vec![0.; len]);
            for _ in 0..self.repeats {
                order.shuffle(&mut rng);
                let column = covariates.column(name)?.subset(&order);
                let changed = model.predict(&covariates.clone().with(name, column)?)?;
                for (row, (new, old)) in changed.iter().zip(intact.iter()).enumerate().take(len) {
                    let rise = (new - targets[row]).powi(2) - (old - targets[row]).powi(2);
                    increases[row] += rise / self.repeats as f64;
                }
            }
            Ok(increases)
        })
    }
}

/// The most important first.
fn ranked(mut found: Vec<Importance>) -> Vec<Importance> {
    let size = |own: &Importance| own.increase.value().unwrap_or(f64::MIN);
    found.sort_by(|a, b| size(b).total_cmp(&size(a)));
    found
}

/// One model's rises in squared error, by column and row.
struct Shuffled {
    rows: Vec<usize>,
    columns: Names,
    increases: Vec<Vec<f64>>,
}

impl Shuffled {
    /// Shuffling a column that the model does not read changes nothing.
    fn of(&self, column: &str) -> Vec<f64> {
        let at = self.columns.iter().position(|own| own == column);
        at.map_or_else(|| vec![0.; self.rows.len()], |at| self.increases[at].clone())
    }
}
