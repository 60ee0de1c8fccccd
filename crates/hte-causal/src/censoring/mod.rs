//! Making up for censoring, by models of its hazard and of the event's within each arm.

mod course;
mod hazard;
#[cfg(test)]
mod tests;

use hte_core::{Cohort, Context, Error, FollowUp, Frame, Learner, Mean, Result, Status};
use hte_resample::{Folds, Split};

use crate::ArmMeans;
use crate::follow_up::{LEAST_CHANCE, follow_up_as_outcome};
use course::{Course, Staying};
use hazard::AtRisk;

/// The largest share of patients who may have next to no chance of being followed to the horizon.
const MOST_OUT_OF_REACH: f64 = 0.05;

/// A cohort whose censoring has been modelled.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Censoring {
    /// The cohort with each row's [chance](Cohort::with_chance_observed) of being uncensored at its
    /// event or the horizon, and its [completed outcome](Cohort::with_completed_outcomes).
    pub cohort: Cohort,
    /// Each row's expected outcome in each arm. Without arms the two are the same.
    pub means: ArmMeans,
}

impl Censoring {
    /// Cross-fits proportional hazards of censoring, of the event and of a competing event, within each
    /// arm, on the covariates and the trial or site. `learner` gives the shape of each.
    ///
    /// A completed outcome has the expectation of the true one if the model of censoring is right, or
    /// those of the events are. It is an error if too few patients can reach the horizon.
    pub fn cross_fit(
        learner: &impl Learner<Output = Mean>,
        cohort: &Cohort,
        cx: &Context,
    ) -> Result<Self> {
        cohort.check_horizon()?;
        let (patients, cx) = (Patients::of(cohort)?, &cx.child("censoring"));
        let folds = Folds::new(cohort, Split::KFold(5), cx)?;
        let fitted = hte_resample::in_parallel("censoring", folds.list().len(), cx, |at, cx| {
            let fold = &folds.list()[at];
            patients.courses(Some(learner), &fold.training, &fold.held_out, cx)
        })?;
        let held_out = folds.list().iter().map(|fold| &fold.held_out[..]);
        let parts: Vec<_> = held_out.zip(fitted).collect();
        patients.refuse_out_of_reach(&parts)?;
        patients.completed(&parts)
    }

    /// The same without covariates or folds. The mean completed outcome of an arm is then its
    /// Kaplan–Meier or Aalen–Johansen estimate, and their spread gives its standard error.
    pub fn by_arm(cohort: &Cohort) -> Result<Self> {
        let (patients, rows) = (Patients::of(cohort)?, Vec::from_iter(0..cohort.len()));
        let none = None::<&hte_core::AnyLearner<Mean>>;
        patients.completed(&[(&rows, patients.courses(none, &rows, &rows, &Context::default())?)])
    }
}

/// The cohort with each row's chance of being uncensored, by a model fitted on all of its rows.
pub(crate) fn with_chances(
    learner: &impl Learner<Output = Mean>,
    cohort: &Cohort,
    cx: &Context,
) -> Result<Cohort> {
    let (patients, rows) = (Patients::of(cohort)?, Vec::from_iter(0..cohort.len()));
    let mut chances = vec![1.; cohort.len()];
    for (arm, rows) in patients.by_arm(&rows).into_iter().enumerate() {
        let (at_risk, cx) = (patients.at_risk(&rows)?, &cx.child("censoring").nth(arm));
        let hazard =
            at_risk.hazard(Status::Censored, Some(learner), &patients.covariates(&rows), cx)?;
        let staying = Staying::new(hazard);
        for (at, &row) in rows.iter().enumerate() {
            chances[row] = staying.chance(at, patients.follow_up.times()[row]);
        }
    }
    cohort.with_chance_observed(chances)
}

struct Patients<'a> {
    cohort: &'a Cohort,
    /// The same rows as a learner is given them.
    predictors: Cohort,
    /// Their follow-up, to the horizon.
    follow_up: FollowUp,
}

/// Some rows, with the course of each arm applied to them.
type Part<'a> = (&'a [usize], Vec<Course>);

impl<'a> Patients<'a> {
    fn of(cohort: &'a Cohort) -> Result<Self> {
        Ok(Self {
            cohort,
            predictors: follow_up_as_outcome(cohort)?,
            follow_up: to_horizon(cohort)?,
        })
    }

    fn arm(&self, row: usize) -> usize {
        self.cohort.treated().map_or(0, |treated| treated[row].into())
    }

    fn by_arm(&self, rows: &[usize]) -> Vec<Vec<usize>> {
        let mut arms = vec![vec![]; 1 + usize::from(self.cohort.design().is_some())];
        rows.iter().for_each(|&row| arms[self.arm(row)].push(row));
        arms
    }

    fn at_risk(&self, rows: &[usize]) -> Result<AtRisk> {
        Ok(AtRisk::new(self.predictors.subset(rows), to_horizon(&self.cohort.subset(rows))?))
    }

    fn covariates(&self, rows: &[usize]) -> Frame {
        self.predictors.covariates().subset(rows)
    }

    fn courses(
        &self,
        learner: Option<&impl Learner<Output = Mean>>,
        training: &[usize],
        others: &[usize],
        cx: &Context,
    ) -> Result<Vec<Course>> {
        let others = self.covariates(others);
        let fit = |(arm, rows): (usize, &Vec<usize>)| {
            Course::fit(&self.at_risk(rows)?, learner, &others, &cx.nth(arm))
        };
        self.by_arm(training).iter().enumerate().map(fit).collect()
    }

    fn completed(&self, parts: &[Part]) -> Result<Censoring> {
        let (len, endpoint) = (self.cohort.len(), self.follow_up.endpoint());
        let (mut chances, mut completed) = (vec![1.; len], vec![0.; len]);
        let (mut control, mut treated) = (vec![0.; len], vec![0.; len]);
        for (rows, courses) in parts {
            for (at, &row) in rows.iter().enumerate() {
                let expected = Vec::from_iter(courses.iter().map(|own| own.expected(at, endpoint)));
                (control[row], treated[row]) = (expected[0][0], expected[courses.len() - 1][0]);
                let (arm, time) = (self.arm(row), self.follow_up.times()[row]);
                let end = (time, self.follow_up.statuses()[row]);
                chances[row] = courses[arm].staying.chance(at, time);
                completed[row] = courses[arm].completed(at, end, &expected[arm], endpoint);
            }
        }
        Ok(Censoring {
            cohort: self
                .cohort
                .with_chance_observed(chances)?
                .with_completed_outcomes(completed)?,
            means: ArmMeans { control: Mean(control), treated: Mean(treated) },
        })
    }

    /// Nobody can stand for patients whose like are all censored early, as those who entered last are.
    fn refuse_out_of_reach(&self, parts: &[Part]) -> Result<()> {
        let mut reaches = vec![0.; self.cohort.len()];
        for (rows, courses) in parts {
            for (at, &row) in rows.iter().enumerate() {
                reaches[row] = courses[self.arm(row)].staying.reach(at);
            }
        }
        let horizon = self.follow_up.endpoint().horizon;
        let share =
            reaches.iter().filter(|&&reach| reach < horizon).count() as f64 / reaches.len() as f64;
        if share <= MOST_OUT_OF_REACH {
            return Ok(());
        }
        // Another horizon gives another model, so the advice leaves a margin.
        reaches.sort_by(f64::total_cmp);
        let latest = reaches[(MOST_OUT_OF_REACH / 2. * reaches.len() as f64) as usize];
        let problem = format!(
            "of {horizon} is out of reach for {:.0}% of the patients: given their covariates and group, \
             their chance of being uncensored by then is under {}%. {}. Or --ignore a covariate that \
             only says when they entered",
            100. * share,
            100. * LEAST_CHANCE,
            hte_core::Endpoint::advise_horizon(latest),
        );
        Err(Error::setting("the horizon", problem))
    }
}

fn to_horizon(cohort: &Cohort) -> Result<FollowUp> {
    let untimed = || Error::setting("a model of censoring", "needs a time to an event");
    cohort.follow_up().map(FollowUp::to_horizon).ok_or_else(untimed)
}
