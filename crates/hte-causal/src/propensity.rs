//! Estimating each patient's probability of treatment.

use std::collections::HashSet;

use hte_core::{
    Categorical, Cohort, Column, Context, Error, Frame, Learner, Mean, Model, Names, Result,
    Scored, distinct_names,
};
use hte_resample::{Split, cross_fit};

use crate::positivity::{self, Bounds};

/// Restricting to overlap refits the model, which can bring more patients without it to light.
const MOST_RESTRICTIONS: usize = 10;

/// With fewer patients in an arm, no interval could be trusted.
const FEWEST_IN_ARM: usize = 10;

/// Estimates propensities with any outcome learner, which sees the treatment as its outcome.
///
/// By default they are cross-fitted on five folds. The real outcome reaches neither the fits nor
/// the folds, so the propensities can weight the training rows of any later split without a leak.
///
/// # Overlap
/// Fitting fails, with a message that says who lacks overlap, in either of two cases:
///
/// - A level, or one end of a numeric covariate, holds 5% of the patients or more, and has under a
///   fiftieth of its share of one arm, beyond what chance or a smooth trend explains.
/// - Over 10% of the patients have odds of treatment 100 times above or below the cohort's.
///
/// It also fails with under ten patients in an arm. Short of that, odds beyond those bounds are
/// moved to them, with a note.
#[derive(Debug, Clone)]
pub struct Propensity<L> {
    learner: L,
    split: Option<Split>,
    confounders: Option<Names>,
    restricted: bool,
    logistic: bool,
}

/// Fitted propensities.
#[derive(Debug, Clone)]
pub struct Propensities {
    /// The cohort [with its propensities](Cohort::with_propensity).
    pub cohort: Cohort,
    /// The columns that the learner was given, for the same rows.
    pub confounders: Frame,
    /// The columns in the linear predictor, if the model has one.
    pub(crate) terms: Option<Names>,
}

impl<L: Learner<Output = Mean>> Propensity<L> {
    /// Cross-fits `learner` on all covariates and, if there are several, the trial or site.
    pub fn new(learner: L) -> Self {
        Self {
            learner,
            split: Some(Split::KFold(5)),
            confounders: None,
            restricted: false,
            logistic: false,
        }
    }

    /// Cross-fits on these folds, which must hold out every row.
    pub fn split(self, split: Split) -> Self {
        Self { split: Some(split), ..self }
    }

    /// Predicts the rows that were fitted. That suits a small logistic model, but not a flexible one.
    pub fn in_sample(self) -> Self {
        Self { split: None, ..self }
    }

    /// Says that the learner is a logistic regression with a term for each column that it reads,
    /// which [`Propensities::iptw`] cannot see where a spline hides the [linear](Model::linear) form.
    pub fn logistic(self) -> Self {
        Self { logistic: true, ..self }
    }

    /// Adjusts for exactly these covariates.
    pub fn confounders<S: Into<String>>(self, columns: impl IntoIterator<Item = S>) -> Self {
        Self { confounders: Some(distinct_names(columns)), ..self }
    }

    /// Whether to [drop](Cohort::dropped) the patients who lack overlap and fit again, rather than
    /// fail. Effects are then those in the patients who remain.
    pub fn restricted(self, restricted: bool) -> Self {
        Self { restricted, ..self }
    }

    /// Estimates the propensities of `cohort`, and checks that its arms overlap.
    pub fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Propensities> {
        let (mut cohort, mut restrictions) = (cohort.clone(), 0);
        loop {
            check_arms(&cohort)?;
            let adjusted = cohort.with_covariates(self.confounders_of(&cohort)?)?;
            let (e, terms) = self.predict(&adjusted, cx).map_err(|e| e.within("propensity"))?;
            let Some(lack) = positivity::find(&adjusted, &e, cx)? else {
                let cohort = cohort.with_propensity(Bounds::of(&cohort)?.apply(e, cx))?;
                return Ok(Propensities {
                    cohort,
                    confounders: adjusted.covariates().clone(),
                    terms,
                });
            };
            let rest = cohort.drop_where("there is no overlap", |row| lack.rows[row]);
            let comparable = |rest: &Cohort| rest.arm(true).and(rest.arm(false)).is_ok();
            match rest.ok().filter(comparable) {
                Some(rest) if self.restricted && restrictions < MOST_RESTRICTIONS => {
                    cx.note(format!("left out for lack of overlap: {}", lack.who));
                    (cohort, restrictions) = (rest, restrictions + 1);
                }
                rest => return Err(lack.error(&cohort, rest.is_some() && !self.restricted)),
            }
        }
    }

    fn confounders_of(&self, cohort: &Cohort) -> Result<Frame> {
        match &self.confounders {
            Some(names) => cohort.covariates().select(names),
            None => with_site(cohort),
        }
    }

    fn predict(&self, cohort: &Cohort, cx: &Context) -> Result<(Vec<f64>, Option<Names>)> {
        let (assignment, cx) = (cohort.treatment_as_outcome()?, cx.child("propensity"));
        let (e, models) = match self.split {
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
        // A column that some fold leaves out has not adapted fully to the treatment.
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
    for (arm, name) in [(false, "controls"), (true, "treated patients")] {
        let count = cohort.arm(arm)?.units().1;
        if count < FEWEST_IN_ARM {
            return Err(Error::data(format!(
                "no overlap: there are only {count} {name}, and adjusting needs {FEWEST_IN_ARM} in each arm"
            )));
        }
    }
    Ok(())
}

/// The covariates and the trial or site, since sites differ in both their habits and their patients.
fn with_site(cohort: &Cohort) -> Result<Frame> {
    let covariates = cohort.covariates().clone();
    let listed = |groups: &Categorical| {
        let same = |(_, column)| matches!(column, Column::Categorical(c) if c == *groups);
        cohort.covariates().columns().any(same)
    };
    match cohort.groups() {
        Some(groups) if groups.present().len() > 1 && !listed(groups) => {
            let mut name = String::from("group");
            while covariates.has(&name) {
                name.push('\'');
            }
            covariates.with(name, groups.clone())
        }
        _ => Ok(covariates),
    }
}
