//! Estimating each patient's probability of treatment.

mod settle;
mod sites;

use std::collections::HashSet;

use hte_core::{
    Cohort, Context, Error, Frame, Learner, Mean, Model, Names, Result, Scored, distinct_names,
};
use hte_resample::{Split, cross_fit};

use crate::{Target, positivity};

/// With fewer patients in an arm, no interval could be trusted.
const FEWEST_IN_ARM: usize = 10;

/// Estimates propensities with any outcome learner, which sees the treatment as its outcome.
///
/// By default they are cross-fitted on five folds. The real outcome reaches neither the fits nor
/// the folds, so the propensities can weight the training rows of any later split without a leak.
///
/// # Overlap
/// Fitting fails, with a message that says who lacks overlap and what would work, if the
/// [target](Self::target) holds patients who have no like in the other arm:
///
/// - A level, one end of a numeric covariate, or the ends of the propensity hold 5% of the target or
///   more, and have under a fiftieth of their share of one arm, beyond what chance or a smooth trend
///   explains.
/// - For over 10% of the target, the chance of one arm is under a fiftieth of that arm's share.
///
/// The treated need only controls like them, and the overlap population only a few patients of each
/// arm who are alike. Fitting also fails with under ten patients in an arm, or under ten clusters if
/// those chose the treatment. Short of all that, a chance that the target's weights divide by is
/// raised to that fiftieth, with a note.
#[derive(Debug, Clone)]
pub struct Propensity<L> {
    learner: L,
    split: Split,
    in_sample: bool,
    confounders: Option<Names>,
    restricted: bool,
    target: Option<Target>,
    logistic: bool,
}

/// Fitted propensities.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Propensities {
    /// The cohort [with its propensities](Cohort::with_propensity).
    pub cohort: Cohort,
    /// The columns that the learner was given, for the same rows.
    pub confounders: Frame,
    /// Who was dropped for lack of overlap, in words.
    pub left_out: Vec<String>,
    /// Who stays in the cohort but has next to no weight in the target, in words.
    pub outside_target: Vec<String>,
    /// The columns in the linear predictor, if the model has one.
    pub(crate) terms: Option<Names>,
}

impl<L: Learner<Output = Mean>> Propensity<L> {
    /// Cross-fits `learner` on all covariates and, if there are several, the trial or site. Clusters
    /// that hold both arms count as sites, and many small sites enter by their shares treated.
    pub fn new(learner: L) -> Self {
        Self {
            learner,
            split: Split::KFold(5),
            in_sample: false,
            confounders: None,
            restricted: false,
            target: None,
            logistic: false,
        }
    }

    /// Cross-fits on these folds, which must hold out every row.
    pub fn split(self, split: Split) -> Self {
        Self { split, ..self }
    }

    /// Whether to predict the rows that were fitted, rather than cross-fit. That suits a small logistic model, but not a flexible one.
    pub fn in_sample(self, in_sample: bool) -> Self {
        Self { in_sample, ..self }
    }

    /// Whether the learner is a logistic regression with a term for each column that it reads,
    /// which [`Propensities::iptw`] cannot see where curves hide the [linear](Model::linear) form.
    pub fn logistic(self, logistic: bool) -> Self {
        Self { logistic, ..self }
    }

    /// Adjusts for exactly these covariates.
    pub fn confounders<S: Into<String>>(self, columns: impl IntoIterator<Item = S>) -> Self {
        Self { confounders: Some(distinct_names(columns)), ..self }
    }

    /// Whether to [drop](Cohort::dropped) the patients with too little overlap. Effects are then those
    /// in the patients who remain.
    ///
    /// One-armed regions that the model smooths over go first, and it is fitted again. Then the
    /// propensities are trimmed to give the target's effect the least variance, as Crump et al. (2009) do.
    pub fn restricted(self, restricted: bool) -> Self {
        Self { restricted, ..self }
    }

    /// Asks only for the overlap that the effect in `target` needs. By default that is everyone.
    ///
    /// The propensities may then come very close to 0 or 1, where the target's weights vanish. For
    /// any other use, [bound](crate::bound_propensities) them.
    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    fn confounders_of(&self, cohort: &Cohort) -> Result<Frame> {
        sites::confounders(cohort, self.confounders.as_deref())
    }

    fn predict(&self, cohort: &Cohort, cx: &Context) -> Result<(Vec<f64>, Option<Names>)> {
        let (mut assignment, cx) = (cohort.treatment_as_outcome()?, cx.child("propensity"));
        if sites::are_clusters(cohort)? {
            // A site's habit can be learnt only from its own patients, so the folds part the sites.
            let patients = cohort.patients().0.into_iter().map(|patient| patient as f64);
            assignment = assignment.with_clusters(patients.collect::<Vec<_>>())?;
        }
        let (e, models) = match Some(self.split).filter(|_| !self.in_sample) {
            Some(Split::Holdout(_)) => {
                return Err(Error::setting("the split", "must hold out every row"));
            }
            Some(split) => {
                let held_out = cross_fit(&self.learner, &assignment, split, &cx)?;
                (held_out.predictions.0, held_out.models)
            }
            None => {
                let model = self.learner.fit(&assignment, &cx)?;
                let e = model.predict(cohort.covariates()).map_err(|error| cohort.locate(error))?;
                (Scored::new(cohort, e.0, None)?.scores, vec![model])
            }
        };
        if let Some(row) = e.iter().position(|e| !(0. ..=1.).contains(e)) {
            let problem = format!("must be between 0 and 1, not {}", e[row]);
            return Err(Error::cell("propensity", cohort.rows()[row], problem));
        }
        // Only the columns in every fold's model count as fitted, for the sandwich of `iptw`.
        let shared = |mut terms: Names, columns: Names| {
            let columns: HashSet<String> = columns.into_iter().collect();
            terms.retain(|name| columns.contains(name));
            terms
        };
        let linear = self.logistic || models.iter().all(|model| model.linear().is_some());
        let terms = models.iter().map(Model::columns).reduce(shared).filter(|_| linear);
        Ok((e, terms))
    }
}

fn check_arms(cohort: &Cohort) -> Result<()> {
    let treated = cohort.treated()?;
    let one_armed = |rows: &[usize]| rows.iter().all(|&row| treated[row] == treated[rows[0]]);
    let groups = cohort.strata().map(|strata| strata.partition()).unwrap_or_default();
    if groups.len() > 1 && groups.iter().all(|(_, rows)| one_armed(rows)) {
        return Err(Error::NoOverlap(
            "every group has one arm only; if whole groups chose their treatment, give their column \
             as --cluster rather than --group"
                .into(),
        ));
    }
    let by_cluster = positivity::assigned_by_cluster(cohort)?;
    let names = match by_cluster {
        true => ["clusters with controls", "clusters with treated patients"],
        false => ["controls", "treated patients"],
    };
    for (arm, name) in [false, true].into_iter().zip(names) {
        let arm = cohort.arm(arm)?;
        let (_, count) = if by_cluster { arm.units() } else { arm.patients() };
        if count < FEWEST_IN_ARM {
            return Err(Error::NoOverlap(format!(
                "there are only {count} {name}, and adjusting needs {FEWEST_IN_ARM} in each arm"
            )));
        }
    }
    Ok(())
}
