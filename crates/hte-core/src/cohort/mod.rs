//! Patients with everything that is known of them.

mod allocation;
mod amounts;
mod builder;
mod covariates;
mod enrolment;
mod follow_up;
mod guards;
mod horizon;
mod identifiers;
mod imbalance;
mod leakage;
mod multi_arm;
mod one_armed;
mod outcome;
mod privacy;
mod reading;
mod screen;
mod sites;
mod source;
#[cfg(test)]
mod tests;
mod timed;
mod units;
mod weights;
mod wild;
mod words;

use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

pub use allocation::Design;
pub use builder::CohortBuilder;
pub use follow_up::{Endpoint, FollowUp, Status};
pub use multi_arm::MultiArmCohort;
pub use outcome::{Direction, Outcome};
pub use privacy::FEWEST_SHOWN;
pub use source::{ColumnUse, Dropped, Role};

use crate::{Categorical, Column, Error, Frame, Result, first_failing, gather};
use allocation::Treatment;
use source::Origin;

/// Up to this many distinct values pass for categories.
const FEW: usize = 10;
/// The most levels that a categorical covariate may have.
const MAX_LEVELS: usize = 1_000;
/// The most rows that a check of a column samples. More would not change its answer.
const SAMPLE: usize = 2_000;

/// Covariates, outcome, treatment, weights, groups, clusters and patient identity, which travel together.
///
/// Build one from a table with [`Cohort::builder`], or from arrays as below. Clones share the data.
///
/// ```
/// use hte_core::{Cohort, Frame};
///
/// let covariates = Frame::new([("age", vec![71., 64., 58., 80.])])?;
/// let trial = Cohort::adverse(covariates, [1., 0., 0., 1.])?.randomised([false, true, true, true])?;
/// assert_eq!(trial.propensity()?, [0.75; 4]);
/// assert_eq!(trial.arm(true)?.y(), [0., 0., 1.]);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Cohort {
    covariates: Frame,
    outcome: Arc<Outcome>,
    y: Arc<Vec<f64>>,
    /// The times behind `y`, if it is an outcome at a horizon.
    follow_up: Option<Arc<FollowUp>>,
    treatment: Option<Treatment>,
    weights: Option<Arc<Vec<f64>>>,
    groups: Option<Categorical>,
    clusters: Option<Categorical>,
    /// Whether each group lies within one cluster, so that arms were not allocated within groups.
    groups_are_clusters: bool,
    /// Whether a few wild outcomes or scores are an error.
    refuses_outliers: bool,
    /// Whether each row's outcome is known, if some are not.
    observed: Option<Arc<Vec<bool>>>,
    /// Each row's chance of that, once it has been estimated.
    chance_observed: Option<Arc<Vec<f64>>>,
    /// The cohort with its lost patients, for as long as this one is as the builder returned it.
    enrolled: Option<Arc<Cohort>>,
    patients: Arc<Vec<usize>>,
    units: Arc<Vec<usize>>,
    rows: Arc<Vec<usize>>,
    dropped: Arc<Vec<Dropped>>,
    column_uses: Arc<Vec<ColumnUse>>,
    origins: Arc<Vec<Origin>>,
}

impl Cohort {
    /// Starts a cohort whose outcome, treatment and the rest are columns of `table`.
    pub fn builder(table: Frame) -> CohortBuilder {
        CohortBuilder::new(table)
    }

    /// A cohort in which less of the outcome `y` is better. It is binary if every value is 0 or 1.
    pub fn adverse(covariates: Frame, y: impl IntoIterator<Item: Borrow<f64>>) -> Result<Self> {
        Self::new(covariates, Direction::Adverse, owned(y))
    }

    /// A cohort in which more of the outcome `y` is better. It is binary if every value is 0 or 1.
    pub fn desirable(covariates: Frame, y: impl IntoIterator<Item: Borrow<f64>>) -> Result<Self> {
        Self::new(covariates, Direction::Desirable, owned(y))
    }

    fn new(covariates: Frame, direction: Direction, y: Vec<f64>) -> Result<Self> {
        if covariates.is_empty() {
            return Err(Error::TooFew("there are no rows".into()));
        }
        let rows = Arc::new((0..covariates.len()).collect::<Vec<_>>());
        let outcome = Outcome::of("outcome", direction, &y);
        let bare = Self {
            covariates,
            outcome: Arc::new(outcome.clone()),
            y: Arc::default(),
            follow_up: None,
            treatment: None,
            weights: None,
            groups: None,
            clusters: None,
            groups_are_clusters: false,
            refuses_outliers: false,
            observed: None,
            chance_observed: None,
            enrolled: None,
            patients: rows.clone(),
            units: rows.clone(),
            rows,
            dropped: Arc::default(),
            column_uses: Arc::default(),
            origins: Arc::default(),
        };
        bare.with_outcome(outcome, y)
    }

    /// The same patients with other covariates.
    pub fn with_covariates(&self, covariates: Frame) -> Result<Self> {
        self.check_length("rows of covariates", covariates.len())?;
        Ok(Self { covariates, ..self.derived() })
    }

    /// The same patients with another outcome, such as a residual.
    pub fn with_outcome(&self, outcome: Outcome, y: Vec<f64>) -> Result<Self> {
        self.check_length("outcomes", y.len())?;
        self.check_values(&outcome.name, &y, "finite", f64::is_finite)?;
        if outcome.binary {
            self.check_values(&outcome.name, &y, "0 or 1", outcome::is_binary)?;
        }
        Ok(Self { outcome: Arc::new(outcome), y: Arc::new(y), follow_up: None, ..self.derived() })
    }

    /// Says which trial or site each row is from. In a randomised cohort the allocation is then
    /// taken within groups, as [`randomised`](Self::randomised) describes.
    pub fn with_groups(&self, groups: impl Into<Column>) -> Result<Self> {
        let groups = groups.into().to_categorical();
        self.check_length("group labels", groups.codes().len())?;
        let grouped = Self { groups: Some(groups.clone()), ..self.derived() };
        grouped
            .drop_where("the group is missing", |row| groups.code(row).is_none())?
            .with_design_resolved()
    }

    /// The given rows, in the given order. A repeated row stays one patient.
    ///
    /// # Panics
    /// Like a slice, if a row is out of range.
    pub fn subset(&self, rows: &[usize]) -> Self {
        // Most often each row is its own patient and unit, and one list serves all three.
        let source = Arc::new(gather(&self.rows, rows));
        let ids = |own: &Arc<Vec<usize>>| match Arc::ptr_eq(own, &self.rows) {
            true => source.clone(),
            false => Arc::new(gather(own, rows)),
        };
        Self {
            covariates: self.covariates.subset(rows),
            y: Arc::new(gather(&self.y, rows)),
            follow_up: self.follow_up().map(|own| Arc::new(own.subset(rows))),
            treatment: self.treatment.as_ref().map(|treatment| treatment.subset(rows)),
            weights: self
                .weights
                .as_ref()
                .map(|weights| Arc::new(weights::mean_one(gather(weights, rows)))),
            groups: self.groups.as_ref().map(|groups| groups.subset(rows)),
            clusters: self.clusters.as_ref().map(|clusters| clusters.subset(rows)),
            observed: self.observed().and_then(|known| enrolment::if_any_lost(gather(known, rows))),
            chance_observed: self.chance_observed.as_ref().map(|own| Arc::new(gather(own, rows))),
            patients: ids(&self.patients),
            units: ids(&self.units),
            rows: source,
            ..self.derived()
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.covariates.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// What was known before treatment.
    pub fn covariates(&self) -> &Frame {
        &self.covariates
    }

    /// What kind of outcome [`y`](Self::y) is.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// Each row's outcome. For a binary one, 1 is the named event, be it adverse or desirable.
    pub fn y(&self) -> &[f64] {
        &self.y
    }

    /// The sampling weights, positive and with mean 1, if there are any.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref().map(Vec::as_slice)
    }

    /// The sampling weight of `row`: 1 if there are no weights.
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1., |weights| weights[row])
    }

    /// The mean of one value per row, under the sampling weights.
    pub fn mean(&self, values: &[f64]) -> f64 {
        values.iter().enumerate().map(|(row, value)| self.weight(row) * value).sum::<f64>()
            / self.len() as f64
    }

    /// Each row's trial or site, if there are groups.
    pub fn groups(&self) -> Option<&Categorical> {
        self.groups.as_ref()
    }

    /// Fails unless there are as many of `what` as rows.
    pub fn check_length(&self, what: &str, len: usize) -> Result<()> {
        if len == self.len() {
            return Ok(());
        }
        Err(Error::Mismatch(format!("there are {len} {what} for a cohort of {} rows", self.len())))
    }

    /// The start of a changed cohort. A change cannot be carried over to the lost patients, so it
    /// forgets them.
    fn derived(&self) -> Self {
        Self { enrolled: None, ..self.clone() }
    }

    fn check_values(
        &self,
        name: &str,
        values: &[f64],
        rule: &str,
        holds: impl Fn(f64) -> bool,
    ) -> Result<()> {
        match first_failing(values, |value| !holds(value)) {
            Some(row) => Err(Error::cell(
                name,
                self.rows[row],
                format!("must be {rule}, not {}", values[row]),
            )),
            None => Ok(()),
        }
    }
}

/// Shows what the cohort has, with a line for each list under `{:#?}`.
impl fmt::Debug for Cohort {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (units, count) = self.units();
        let parts: [(&str, Option<&dyn fmt::Debug>); _] = [
            ("outcome", Some(&self.outcome)),
            ("y", Some(&self.y)),
            ("design", self.treatment.as_ref().map(|own| &own.design as _)),
            ("treated", self.treatment.as_ref().map(|own| &own.treated as _)),
            (
                "propensity",
                self.treatment.as_ref().and_then(|own| Some(own.propensity.as_ref()? as _)),
            ),
            ("weights", self.weights.as_ref().map(|own| own as _)),
            ("groups", self.groups.as_ref().map(|own| own as _)),
            ("observed", self.observed.as_ref().map(|own| own as _)),
            ("units", (count < self.len()).then_some(&units)),
        ];
        let mut shown = f.debug_struct("Cohort");
        for (name, part) in parts.into_iter().filter_map(|(name, part)| Some((name, part?))) {
            shown.field(name, &format_args!("{part:?}"));
        }
        shown.field("covariates", &self.covariates).finish_non_exhaustive()
    }
}

/// Takes values and references alike, so that callers can lend a slice or an array.
fn owned<T: Copy>(values: impl IntoIterator<Item: Borrow<T>>) -> Vec<T> {
    values.into_iter().map(|value| *value.borrow()).collect()
}

/// Evenly spaced positions below `len`, [`SAMPLE`] at most.
fn evenly_spaced(len: usize) -> Vec<usize> {
    (0..len).step_by(len.div_ceil(SAMPLE).max(1)).collect()
}
