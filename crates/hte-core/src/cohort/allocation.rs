//! Who was treated, and how likely that was.

use std::borrow::Borrow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Cohort, Direction, Outcome, owned};
use crate::{Error, Result, gather, list};

/// How treatment was assigned.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Design {
    /// By chance, patient by patient.
    Randomised,
    /// By chance, group by group.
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
    given: bool,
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
    /// design. A group with one arm is dropped. If every group has one arm, the trial is
    /// cluster-randomised: the share is overall, and groups are the [units](Self::units).
    pub fn randomised(&self, treated: impl IntoIterator<Item: Borrow<bool>>) -> Result<Self> {
        self.with_treatment(Design::Randomised, owned(treated))?.allocated()
    }

    /// Says who was treated, by choice. Effects then need [propensities](Self::with_propensity).
    pub fn observational(&self, treated: impl IntoIterator<Item: Borrow<bool>>) -> Result<Self> {
        self.with_treatment(Design::Observational, owned(treated))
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
        Ok(Self { treatment: Some(treatment), ..self.clone() })
    }

    /// How treatment was assigned, if the cohort has one.
    pub fn design(&self) -> Option<Design> {
        self.treatment.as_ref().map(|treatment| treatment.design)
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
            Error::data("the cohort is observational and has no propensities; estimate them first")
        })
    }

    /// Each row's sampling weight over the probability of the arm it was in. Under these weights
    /// both arms stand for the whole cohort.
    pub fn allocation_weights(&self) -> Result<Vec<f64>> {
        let arms = self.treated()?.iter().zip(self.propensity()?).enumerate();
        Ok(arms
            .map(|(row, (&treated, &e))| self.weight(row) / if treated { e } else { 1. - e })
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
        Ok(Self { treatment: None, ..cohort })
    }

    fn treatment(&self) -> Result<&Treatment> {
        self.treatment.as_ref().ok_or_else(|| Error::data("the cohort has no treatment"))
    }

    pub(super) fn with_treatment(&self, design: Design, treated: Vec<bool>) -> Result<Self> {
        self.check_length("treatments", treated.len())?;
        if let Some(&absent) = [true, false].iter().find(|arm| !treated.contains(arm)) {
            return Err(one_arm(!absent));
        }
        let treatment =
            Treatment { design, treated: Arc::new(treated), propensity: None, given: false };
        Ok(Self { treatment: Some(treatment), ..self.clone() })
    }

    /// In a randomised cohort, takes the propensities from the arms' shares.
    pub(super) fn allocated(self) -> Result<Self> {
        let randomised = |treatment: &Treatment| treatment.design != Design::Observational;
        let Some(mut treatment) = self.treatment.clone().filter(randomised) else {
            return Ok(self);
        };
        let treated = treatment.treated.clone();
        let everyone = || vec![("", (0..self.len()).collect::<Vec<_>>())];
        let mut strata = self.groups().map_or_else(everyone, |groups| groups.partition());
        let one_armed = |rows: &[usize]| rows.iter().all(|&row| treated[row] == treated[rows[0]]);
        let lacking: Vec<&str> =
            strata.iter().filter(|(_, rows)| one_armed(rows)).map(|s| s.0).collect();
        if lacking.len() == strata.len() {
            (treatment.design, strata) = (Design::ClusterRandomised, everyone());
            if one_armed(&strata[0].1) {
                return Err(one_arm(treated[0]));
            }
        } else if !lacking.is_empty() && !treatment.given {
            let mut unwanted = vec![false; self.len()];
            let rows = strata.iter().filter(|(_, rows)| one_armed(rows)).flat_map(|(_, rows)| rows);
            rows.for_each(|&row| unwanted[row] = true);
            let reason = format!("the group has one arm only ({})", list(lacking));
            return self.drop_where(&reason, |row| unwanted[row])?.allocated();
        }
        if !treatment.given {
            let mut propensity = vec![0.; self.len()];
            for (_, rows) in &strata {
                let weight_of = |arm| {
                    rows.iter()
                        .filter(|&&r| treated[r] == arm)
                        .map(|&r| self.weight(r))
                        .sum::<f64>()
                };
                let share = weight_of(true) / (weight_of(true) + weight_of(false));
                rows.iter().for_each(|&row| {
                    propensity[row] = share.clamp(f64::EPSILON, 1. - f64::EPSILON)
                });
            }
            treatment.propensity = Some(Arc::new(propensity));
        }
        Ok(Self { treatment: Some(treatment), ..self }.with_clusters_as_units())
    }
}

fn one_arm(treated: bool) -> Error {
    Error::data(format!(
        "there is one arm only: every patient is {}",
        if treated { "treated" } else { "a control" }
    ))
}
