//! Several arms, as one two-arm cohort for each arm against control.

use super::reading::find_level;
use super::{Cohort, CohortBuilder, FEWEST_SHOWN, Role};
use crate::{Categorical, Column, Error, Frame, Names, Result, list};

/// A group does not lack an arm by accident if the chance of that is below this.
const IMPROBABLE: f64 = 1e-4;

/// Patients who each had one of several arms, from [`CohortBuilder::build_arms`].
///
/// Arms are numbered from 0, which is the control. Its cohorts hold the patients whose outcome is
/// missing too, as [`Cohort::enrolled`] does, and all have the same covariates.
///
/// ```
/// use hte_core::{Categorical, Cohort, Frame};
///
/// let died = Vec::from_iter((0..60).map(|row| f64::from(row % 4 == 0)));
/// let arm = Categorical::new((0..60).map(|row| ["low", "high", "placebo"][row % 3]));
/// let table = Frame::new([("died", died)])?.with("arm", arm)?;
/// let trial = Cohort::builder(table).adverse("died", "1").randomised().build_arms("arm", "placebo")?;
/// assert_eq!(trial.arms(), ["placebo", "high", "low"]);
/// assert_eq!((trial.everyone().len(), trial.contrasts()[0].len()), (60, 40));
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct MultiArmCohort {
    everyone: Cohort,
    contrasts: Vec<Cohort>,
    arms: Names,
    /// The arm of each row of the source table that has one.
    arm_in_table: Vec<usize>,
}

impl CohortBuilder {
    /// Builds a cohort whose arms are the levels of `column`. This takes the place of
    /// [`treatment`](Self::treatment), and each arm is checked against `control` as two arms are.
    ///
    /// It is an error if an arm has under five patients or, in a trial, if a group lacks an arm by
    /// more than chance.
    pub fn build_arms(&self, column: &str, control: &str) -> Result<MultiArmCohort> {
        if self.name(Role::Propensity).is_some() {
            let problem = "is the chance of one treatment, and cannot describe several arms";
            return Err(Error::setting("the known propensity", problem));
        }
        let column = self.table.resolve(column)?;
        let labels = self.table.labels(column)?;
        let arms = control_first(column, &labels, control)?;
        let arm_of = |row| arms.iter().position(|arm| Some(arm.as_str()) == labels.label(row));
        let rows = 0..self.table.len();

        let sides = rows.clone().map(|row| arm_of(row).map_or("", |arm| ["0", "1"][arm.min(1)]));
        let table = self.table.clone().with(column, Categorical::new(sides))?;
        let pooled = Self { table, ..self.clone() }.treatment(column, "1").control("0");
        let mut cohort = MultiArmCohort {
            everyone: pooled.build()?.enrolled(),
            contrasts: vec![],
            arm_in_table: rows.map(|row| arm_of(row).unwrap_or(0)).collect(),
            arms: arms.clone(),
        };
        cohort.refuse_small_arms(column)?;
        cohort.refuse_groups_without_an_arm()?;

        for arm in &arms[1..] {
            let contrast = self.clone().treatment(column, arm).control(&arms[0]).build();
            let place = format!("arm {arm:?} against {:?}", arms[0]);
            cohort.contrasts.push(contrast.map_err(|error| error.within(place))?.enrolled());
        }
        cohort.with_shared_covariates(&self.table)
    }
}

fn control_first(column: &str, labels: &Categorical, control: &str) -> Result<Names> {
    let mut levels = labels.present();
    if !(2..=MultiArmCohort::MOST_ARMS).contains(&levels.len()) {
        let (most, levels) = (MultiArmCohort::MOST_ARMS, list(&levels));
        let problem = format!("holds the arms, so it must have 2 to {most} levels, not: {levels}");
        return Err(Error::column(column, problem));
    }
    let control = find_level(column, &levels, control)?;
    levels.sort_by_key(|&level| level != control);
    Ok(levels.into_iter().map(String::from).collect())
}

impl MultiArmCohort {
    /// The most arms that a cohort may have, with the control.
    pub const MOST_ARMS: usize = 9;

    /// The names of the arms: the control, then the others in sorted order.
    pub fn arms(&self) -> &[String] {
        &self.arms
    }

    /// All patients, of whom those in any arm but the control count as treated.
    pub fn everyone(&self) -> &Cohort {
        &self.everyone
    }

    /// For each arm but the control, its patients and the controls.
    pub fn contrasts(&self) -> &[Cohort] {
        &self.contrasts
    }

    /// The arm of each row of [`everyone`](Self::everyone).
    pub fn assigned(&self) -> Vec<usize> {
        crate::gather(&self.arm_in_table, self.everyone.rows())
    }

    /// The rows of [`everyone`](Self::everyone) that are in `arm`.
    pub fn rows_of(&self, arm: usize) -> Vec<usize> {
        let is_in_arm = |&row: &usize| self.arm_in_table[self.everyone.rows[row]] == arm;
        (0..self.everyone.len()).filter(is_in_arm).collect()
    }

    /// Leaves the rows of [`everyone`](Self::everyone) that `unwanted` picks out of every cohort.
    pub fn drop_where(&self, reason: &str, unwanted: impl Fn(usize) -> bool) -> Result<Self> {
        let everyone = self.everyone.drop_where(reason, unwanted)?;
        let kept = |contrast: &Cohort| {
            contrast.drop_where(reason, |row| !everyone.has_source_row(contrast.rows[row]))
        };
        let contrasts = self.contrasts.iter().map(kept).collect::<Result<_>>()?;
        Ok(Self { everyone, contrasts, ..self.clone() })
    }

    fn refuse_small_arms(&self, column: &str) -> Result<()> {
        for (arm, name) in self.arms.iter().enumerate() {
            let patients = self.everyone.subset(&self.rows_of(arm)).observed_only().patients().1;
            if patients < FEWEST_SHOWN {
                let problem = format!(
                    "holds the arms, but {name:?} has under {FEWEST_SHOWN} patients with an \
                     outcome; correct those rows or leave them out"
                );
                return Err(Error::column(column, problem));
            }
        }
        Ok(())
    }

    /// Arms that were tried in different trials stand for different populations.
    fn refuse_groups_without_an_arm(&self) -> Result<()> {
        let (everyone, assigned) = (&self.everyone, self.assigned());
        let Some(strata) = everyone.strata().filter(|_| everyone.is_randomised()) else {
            return Ok(());
        };
        let first_rows = everyone.assignments();
        for (arm, name) in self.arms.iter().enumerate() {
            let count = first_rows.iter().filter(|&&row| assigned[row] == arm).count();
            let elsewhere = 1. - count as f64 / first_rows.len() as f64;
            let groups = everyone.shown_partition(strata);
            let improbable = IMPROBABLE / groups.len() as f64;
            for (group, rows) in groups {
                if rows.iter().all(|&row| assigned[row] != arm)
                    && elsewhere.powf(everyone.subset(&rows).assignments().len() as f64)
                        < improbable
                {
                    return Err(Error::NoOverlap(format!(
                        "the group {group:?} has nobody in the arm {name:?}, so the arms do not \
                         stand for the same patients; leave that group out, or compare one arm at \
                         a time, with --treatment and --control"
                    )));
                }
            }
        }
        Ok(())
    }

    /// Keeps the covariates that every cohort kept, as categories if any read them so.
    fn with_shared_covariates(self, table: &Frame) -> Result<Self> {
        let all = || self.contrasts.iter().chain([&self.everyone]);
        let is_shared = |name: &String| all().all(|cohort| cohort.covariates.has(name));
        let is_labels = |name: &String| {
            all().any(|own| matches!(own.covariates.column(name), Ok(Column::Categorical(_))))
        };
        let shared = |cohort: &Cohort| {
            let (kept, gone): (Names, Names) =
                cohort.covariates.names().iter().cloned().partition(is_shared);
            let cohort = cohort.without_covariates(&gone, Role::Unused)?;
            let mut covariates = cohort.covariates.clone();
            for name in kept.iter().filter(|name| is_labels(name)) {
                covariates = covariates.with(name, table.labels(name)?.subset(cohort.rows()))?;
            }
            cohort.with_covariates(covariates)
        };
        let contrasts = self.contrasts.iter().map(shared).collect::<Result<_>>()?;
        let everyone = shared(&self.everyone)?;
        Self { everyone, contrasts, ..self }.drop_where("the group has one arm only", |_| false)
    }
}

impl Cohort {
    /// The builder keeps the table's order, so its cohorts can be searched.
    fn has_source_row(&self, row: usize) -> bool {
        self.rows.binary_search(&row).is_ok()
    }
}
