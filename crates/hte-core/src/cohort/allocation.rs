//! Who was treated, and how likely that was.

use std::borrow::Borrow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::units::lie_within;
use super::{Cohort, Direction, Outcome, owned};
use crate::{Error, Result, gather, list};

/// How treatment was assigned.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Design {
    /// By chance, patient by patient.
    Randomised,
    /// By chance, cluster by cluster.
    ClusterRandomised,
    /// By choice, so that comparisons must be adjusted.
    Observational,
}

#[derive(Debug, Clone)]
pub(super) struct Treatment {
    pub design: Design,
    pub treated: Arc<Vec<bool>>,
    pub propensity: Option<Arc<Vec<f64>>>,
    /// Whether the propensities were given, rather than taken from the arms' shares.
    pub given: bool,
}

impl Treatment {
    pub(super) fn subset(&self, rows: &[usize]) -> Self {
        Self {
            treated: Arc::new(gather(&self.treated, rows)),
            propensity: self.propensity.as_ref().map(|values| Arc::new(gather(values, rows))),
            ..*self
        }
    }
}

impl Cohort {
    /// Says who was treated, by randomisation.
    ///
    /// Each row's propensity is the treated share of its group, and subsets keep it, as part of the
    /// design. If every group has one arm, the groups are the [clusters](Self::clusters), and the
    /// share is overall. Otherwise the groups with one arm share one allocation, if chance explains
    /// them and together they have five patients in each arm, or if clusters were
    /// [given](Self::with_clusters). Any others are dropped, and it is an error if those that chance
    /// cannot explain hold over a tenth of the patients.
    pub fn randomised(&self, treated: impl IntoIterator<Item: Borrow<bool>>) -> Result<Self> {
        self.with_treatment(Design::Randomised, owned(treated))?.with_design_resolved()
    }

    /// Says who was treated, by choice. Effects then need [propensities](Self::with_propensity).
    pub fn observational(&self, treated: impl IntoIterator<Item: Borrow<bool>>) -> Result<Self> {
        self.with_treatment(Design::Observational, owned(treated))?.with_design_resolved()
    }

    /// Sets each row's probability of treatment, known or estimated.
    pub fn with_propensity(
        &self,
        propensity: impl IntoIterator<Item: Borrow<f64>>,
    ) -> Result<Self> {
        let propensity: Vec<f64> = owned(propensity);
        self.check_length("propensities", propensity.len())?;
        self.check_values("propensity", &propensity, "between 0 and 1", |e| {
            (0. ..=1.).contains(&e)
        })?;
        let certain = |&row: &usize| !(f64::EPSILON..=1. - f64::EPSILON).contains(&propensity[row]);
        let rows: Vec<usize> =
            (0..self.len()).filter(certain).map(|row| self.rows[row] + 1).collect();
        if !rows.is_empty() {
            return Err(Error::NoOverlap(format!(
                "the propensity is 0 or 1 in rows {}, so the other arm has nobody like \
                 them; leave out patients who could receive only one of the treatments",
                list(rows)
            )));
        }
        let treatment = Treatment {
            propensity: Some(Arc::new(propensity)),
            given: true,
            ..self.treatment()?.clone()
        };
        Ok(Self { treatment: Some(treatment), ..self.derived() })
    }

    /// How treatment was assigned, if the cohort has one.
    pub fn design(&self) -> Option<Design> {
        self.treatment.as_ref().map(|treatment| treatment.design)
    }

    /// Whether treatment was assigned by chance.
    pub(super) fn is_randomised(&self) -> bool {
        self.design().is_some_and(|design| design != Design::Observational)
    }

    /// Whether each row was treated.
    pub fn treated(&self) -> Result<&[bool]> {
        Ok(&self.treatment()?.treated)
    }

    /// Each row's probability of treatment, strictly between 0 and 1.
    ///
    /// It is an error in an observational cohort without propensities, so that no comparison of
    /// its arms is unadjusted by accident.
    pub fn propensity(&self) -> Result<&[f64]> {
        self.treatment()?.propensity.as_deref().map(Vec::as_slice).ok_or_else(|| {
            Error::setting(
                "the cohort",
                "is observational and has no propensities; estimate them first",
            )
        })
    }

    /// Each row's sampling weight over the probability of the arm it was in. Under these weights
    /// both arms stand for the whole cohort. They include the
    /// [`observation_weight`](Self::observation_weight), so a lost patient's is 0.
    pub fn allocation_weights(&self) -> Result<Vec<f64>> {
        let arms = self.treated()?.iter().zip(self.propensity()?).enumerate();
        Ok(arms
            .map(|(row, (&treated, &e))| {
                self.weight(row) * self.observation_weight(row) / if treated { e } else { 1. - e }
            })
            .collect())
    }

    /// The treated rows, or the controls. An empty arm is an error.
    pub fn arm(&self, treated: bool) -> Result<Self> {
        let arms = self.treated()?;
        let rows: Vec<usize> = (0..self.len()).filter(|&row| arms[row] == treated).collect();
        if rows.is_empty() {
            return Err(one_arm(!treated));
        }
        Ok(self.subset(&rows))
    }

    /// The same patients with the treatment as their outcome, for fitting propensities.
    pub fn treatment_as_outcome(&self) -> Result<Self> {
        let y: Vec<f64> = self.treated()?.iter().map(|&treated| treated.into()).collect();
        let cohort = self.with_outcome(Outcome::of("treatment", Direction::Desirable, &y), y)?;
        Ok(Self { treatment: None, observed: None, chance_observed: None, ..cohort })
    }

    pub(super) fn treatment(&self) -> Result<&Treatment> {
        self.treatment.as_ref().ok_or_else(|| Error::setting("the cohort", "has no treatment"))
    }

    pub(super) fn with_treatment(&self, design: Design, treated: Vec<bool>) -> Result<Self> {
        self.check_length("treatments", treated.len())?;
        if let Some(&absent) = [true, false].iter().find(|arm| !treated.contains(arm)) {
            return Err(one_arm(!absent));
        }
        let treatment =
            Treatment { design, treated: Arc::new(treated), propensity: None, given: false };
        Ok(Self { treatment: Some(treatment), ..self.derived() })
    }

    /// In a randomised cohort, finds the design and takes the propensities from the arms' shares.
    pub(super) fn allocated(mut self) -> Result<Self> {
        if !self.is_randomised() {
            return Ok(self);
        }
        let mut treatment = self.treatment()?.clone();
        let everyone: Vec<usize> = (0..self.len()).collect();
        if !has_both_arms(&treatment.treated, &everyone) {
            return Err(one_arm(treatment.treated.contains(&true)));
        }

        let (mut strata, one_armed) = self.strata_by_arms()?;
        if strata.is_empty() {
            self = self.with_groups_as_clusters();
        } else if self.clusters.is_some() {
            strata.extend(Some(one_armed).filter(|rows| has_both_arms(&treatment.treated, rows)));
        } else if !one_armed.is_empty() {
            let unusable = self.unusable_groups(&one_armed)?;
            if !treatment.given && !unusable.is_empty() {
                return self.without_groups_of(&unusable)?.allocated();
            }
            strata.push(one_armed);
        }

        if !treatment.given {
            let mut propensity =
                vec![self.treated_share(&treatment.treated, &everyone); self.len()];
            for rows in &strata {
                let share = self.treated_share(&treatment.treated, rows);
                rows.iter().for_each(|&row| propensity[row] = share);
            }
            treatment.propensity = Some(Arc::new(propensity));
        }
        treatment.design = match self.clusters {
            Some(_) => Design::ClusterRandomised,
            None => Design::Randomised,
        };
        Ok(Self { treatment: Some(treatment), ..self })
    }

    /// The rows of each stratum that was assigned both arms, and all the rows of the other strata.
    fn strata_by_arms(&self) -> Result<(Vec<Vec<usize>>, Vec<usize>)> {
        let Some(strata) = self.strata() else { return Ok((vec![], vec![])) };
        let assigned: Vec<Option<bool>> = match self.clusters {
            Some(_) => gather(&self.unit_arms()?, &self.units().0),
            None => self.treated()?.iter().copied().map(Some).collect(),
        };
        let (mut two_armed, mut one_armed) = (vec![], vec![]);
        for (_, rows) in strata.partition() {
            let first = assigned[rows[0]];
            let alike = first.is_some() && rows.iter().all(|&row| assigned[row] == first);
            if alike || !has_both_arms(self.treated()?, &rows) {
                one_armed.extend(rows);
            } else {
                two_armed.push(rows);
            }
        }
        Ok((two_armed, one_armed))
    }

    /// Makes the groups, if there are any, the clusters. Clusters that span groups stay.
    fn with_groups_as_clusters(mut self) -> Self {
        let Some(groups) = self.groups.clone() else { return self };
        if self.clusters.as_ref().is_none_or(|clusters| lie_within(clusters, &groups)) {
            self.clusters = Some(groups);
        }
        Self { groups_are_clusters: true, ..self }.with_units()
    }

    /// The share of the weight of `rows` that was treated, strictly between 0 and 1.
    fn treated_share(&self, treated: &[bool], rows: &[usize]) -> f64 {
        let mut weights = [0.; 2];
        rows.iter().for_each(|&row| weights[usize::from(treated[row])] += self.weight(row));
        (weights[1] / (weights[1] + weights[0])).clamp(f64::EPSILON, 1. - f64::EPSILON)
    }
}

fn has_both_arms(treated: &[bool], rows: &[usize]) -> bool {
    rows.iter().any(|&row| treated[row] != treated[rows[0]])
}

fn one_arm(treated: bool) -> Error {
    Error::TooFew(format!(
        "there is one arm only: every patient is {}",
        if treated { "treated" } else { "a control" }
    ))
}
