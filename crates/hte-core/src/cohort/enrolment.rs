//! Patients who were enrolled, but whose outcome is missing.

use std::borrow::Borrow;
use std::sync::Arc;

use super::{Cohort, Dropped, owned};
use crate::{Result, gather};

/// The reason under which such patients are recorded as dropped.
pub(super) const LOST: &str = "the outcome is missing";

impl Cohort {
    /// The same cohort with the patients whose outcome is missing put back, in the table's order.
    ///
    /// Their [`y`](Self::y) is a placeholder of 0, which [`observed`](Self::observed) marks and no
    /// learner or metric may read. Only a cohort as the [builder](Self::builder) returned it remembers
    /// them: after a subset or a `with_` method, or if nobody was lost, this is a clone.
    ///
    /// ```
    /// use hte_core::{Cohort, Frame};
    ///
    /// let table = Frame::new([("died", vec![1., f64::NAN, 0.])])?;
    /// let cohort = Cohort::builder(table).adverse("died", "1").build()?;
    /// assert_eq!((cohort.rows(), cohort.observed()), (&[0, 2][..], None));
    /// assert_eq!(cohort.enrolled().observed(), Some(&[true, false, true][..]));
    /// assert_eq!(cohort.enrolled().observed_only().rows(), [0, 2]);
    /// # Ok::<(), hte_core::Error>(())
    /// ```
    pub fn enrolled(&self) -> Self {
        self.enrolled.as_deref().unwrap_or(self).clone()
    }

    /// Whether each row's outcome is known, in a cohort that [holds](Self::enrolled) lost patients.
    pub fn observed(&self) -> Option<&[bool]> {
        self.observed.as_deref().map(Vec::as_slice)
    }

    /// The rows whose outcome is known. The others are [recorded](Self::dropped) as dropped.
    pub fn observed_only(&self) -> Self {
        let Some(observed) = self.observed() else {
            return Self { chance_observed: None, ..self.clone() };
        };
        let (kept, lost): (Vec<usize>, Vec<usize>) =
            (0..self.len()).partition(|&row| observed[row]);
        let mut cohort = Self { chance_observed: None, ..self.subset(&kept) };
        cohort.follow_up = cohort.follow_up().map(|own| Arc::new(own.to_horizon()));
        let lost = Dropped { reason: LOST.into(), rows: gather(&self.rows, &lost) };
        Arc::make_mut(&mut cohort.dropped).insert(0, lost);
        cohort
    }

    /// The rows whose outcome is known, with sampling weights by which they stand for the lost too.
    /// It [remembers](Self::enrolled) those who were censored, for a learner that can use their times.
    pub fn observed_weighted(&self) -> Result<Self> {
        let Some(observed) = self.observed() else { return Ok(self.clone()) };
        let rows = (0..self.len()).filter(|&row| observed[row]);
        let weights = rows.map(|row| self.weight(row) * self.observation_weight(row));
        let enrolled = self.is_censored().then(|| Arc::new(self.clone()));
        Ok(Self { enrolled, ..self.observed_only().with_weights(weights)? })
    }

    /// Sets each row's chance that its outcome is observed, above 0 and at most 1. Subsets keep it.
    /// A cohort without lost patients stays as it is.
    pub fn with_chance_observed(
        &self,
        chances: impl IntoIterator<Item: Borrow<f64>>,
    ) -> Result<Self> {
        let chances: Vec<f64> = owned(chances);
        self.check_length("chances of being observed", chances.len())?;
        let possible = |chance: f64| (f64::EPSILON..=1.).contains(&chance);
        self.check_values("chance of being observed", &chances, "above 0 and at most 1", possible)?;
        let chance_observed = self.observed.is_some().then(|| Arc::new(chances));
        Ok(Self { chance_observed, ..self.clone() })
    }

    /// How many enrolled patients the outcome of `row` stands for: 0 if it is missing, and otherwise 1
    /// over its [chance](Self::with_chance_observed), or 1 if none was set.
    pub fn observation_weight(&self, row: usize) -> f64 {
        if self.is_lost(row) {
            return 0.;
        }
        self.chance_observed.as_ref().map_or(1., |chances| 1. / chances[row])
    }

    /// The cohort as the [builder](Self::builder) returns one: without its lost patients, whom it
    /// [remembers](Self::enrolled). The censored lack the event more often than others, so the rest
    /// are weighted to stand for them, by the Kaplan–Meier estimate of censoring in each arm.
    pub fn with_lost_set_aside(&self) -> Result<Self> {
        let mut cohort = match self.is_censored() {
            true => self.with_chances_by_arm()?.observed_weighted()?,
            false => self.observed_only(),
        };
        cohort.enrolled = self.observed.is_some().then(|| Arc::new(self.clone()));
        Ok(cohort)
    }

    /// Whether nothing is known of the outcome of `row`, not even a time without the event.
    pub(super) fn is_unknown(&self, row: usize) -> bool {
        self.is_lost(row) && self.follow_up().is_none_or(|own| own.times()[row] == 0.)
    }

    pub(super) fn is_lost(&self, row: usize) -> bool {
        self.observed().is_some_and(|observed| !observed[row])
    }
}

/// The flags, unless every outcome was observed.
pub(super) fn if_any_lost(observed: Vec<bool>) -> Option<Arc<Vec<bool>>> {
    observed.contains(&false).then(|| Arc::new(observed))
}
