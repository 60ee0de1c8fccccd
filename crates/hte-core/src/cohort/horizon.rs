//! How far an arm's follow-up reaches.

use super::{Cohort, Endpoint, FollowUp, Status};
use crate::{Error, Result};

/// So many patients of an arm with censoring must be followed to the horizon.
const FEWEST_REACHING: usize = 10;
/// The least chance of being uncensored at the horizon that an arm may have.
const LEAST_UNCENSORED: f64 = 0.05;
/// From so many rows, and a twentieth of all, somebody in a group must reach the horizon.
const LARGE_GROUP: usize = 50;

impl Cohort {
    /// Refuses a horizon that too few patients of an arm reach, and says which would do.
    pub fn check_horizon(&self) -> Result<()> {
        let Some(follow_up) = self.follow_up() else { return Ok(()) };
        let horizon = follow_up.endpoint().horizon;
        let (who, latest) = self.latest_horizon();
        if horizon <= latest {
            return self.check_groups(follow_up);
        }
        let problem = format!(
            "of {horizon} is reached by too few {who}: it needs {FEWEST_REACHING}, and a chance of {}% \
             of being uncensored by then. {}",
            100. * LEAST_UNCENSORED,
            Endpoint::advise_horizon(latest)
        );
        Err(Error::setting("the horizon", problem))
    }

    /// A large trial or site whose follow-up ends before the horizon has events, but nobody without one.
    fn check_groups(&self, follow_up: &FollowUp) -> Result<()> {
        let (times, statuses, horizon) =
            (follow_up.times(), follow_up.statuses(), follow_up.endpoint().horizon);
        let groups = self.strata().map(|groups| self.shown_partition(groups)).unwrap_or_default();
        for (name, rows) in
            groups.iter().filter(|own| own.1.len() >= LARGE_GROUP.max(self.len() / 20))
        {
            let last = rows.iter().map(|&row| times[row]).fold(0., f64::max);
            let censored = rows.iter().filter(|&&row| statuses[row] == Status::Censored).count();
            if last < horizon && censored >= FEWEST_REACHING {
                let advice = Endpoint::advise_horizon(last);
                let problem =
                    format!("of {horizon} is reached by nobody in the group {name}. {advice}");
                return Err(Error::setting("the horizon", problem));
            }
        }
        Ok(())
    }

    /// The error for a time without a horizon.
    pub(super) fn ask_for_horizon(&self) -> Error {
        let last =
            self.follow_up().map_or(0., |own| own.times().iter().copied().fold(0., f64::max));
        let advice = Endpoint::advise_horizon(self.latest_horizon().1.min(last));
        Error::setting("the horizon", format!("is needed with a time. {advice}"))
    }

    /// The cohort with each row's chance of being uncensored at its event or the horizon, by the
    /// Kaplan–Meier estimate in its arm.
    pub(super) fn with_chances_by_arm(&self) -> Result<Self> {
        let Some(follow_up) = self.follow_up() else { return Ok(self.clone()) };
        let mut chances = vec![1.; self.len()];
        for (_, rows) in self.in_order_by_arm(follow_up) {
            for (&row, chance) in rows.iter().zip(self.uncensored(follow_up, &rows)) {
                chances[row] = chance.max(f64::EPSILON);
            }
        }
        self.with_chance_observed(chances)
    }

    /// The arm whose follow-up is shortest, and the latest horizon that it allows.
    fn latest_horizon(&self) -> (&'static str, f64) {
        let mut shortest = ("patients", f64::INFINITY);
        let Some(follow_up) = self.follow_up() else { return shortest };
        let (times, statuses) = (follow_up.times(), follow_up.statuses());
        for (who, rows) in self.in_order_by_arm(follow_up) {
            let censored = rows.iter().find(|&&row| statuses[row] == Status::Censored);
            let Some(&first_censored) = censored else { continue };
            let chances = self.uncensored_before(follow_up, &rows, f64::INFINITY);
            let enough = (rows.len() + 1).saturating_sub(FEWEST_REACHING);
            let last = (0..enough).rfind(|&at| chances[at] >= LEAST_UNCENSORED);
            let latest = last.map_or(0., |at| times[rows[at]]).max(times[first_censored]);
            if latest < shortest.1 {
                shortest = (who, latest);
            }
        }
        shortest
    }

    /// The rows of each arm, or of everybody, in the order in which their follow-up ended.
    fn in_order_by_arm(&self, follow_up: &FollowUp) -> Vec<(&'static str, Vec<usize>)> {
        let (times, statuses) = (follow_up.times(), follow_up.statuses());
        let mut rows = Vec::from_iter(0..self.len());
        rows.sort_by(|&a, &b| times[a].total_cmp(&times[b]).then(statuses[a].cmp(&statuses[b])));
        let Ok(treated) = self.treated() else { return vec![("patients", rows)] };
        let (treated, controls) = rows.into_iter().partition(|&row| treated[row]);
        vec![("controls", controls), ("treated patients", treated)]
    }

    fn uncensored(&self, follow_up: &FollowUp, rows: &[usize]) -> Vec<f64> {
        self.uncensored_before(follow_up, rows, follow_up.endpoint().horizon)
    }

    /// For `rows` in order, the chance of no censoring before each one's time, or before `end`.
    fn uncensored_before(&self, follow_up: &FollowUp, rows: &[usize], end: f64) -> Vec<f64> {
        let (times, statuses) = (follow_up.times(), follow_up.statuses());
        let mut at_risk: f64 = rows.iter().map(|&row| self.weight(row)).sum();
        let (mut chance, mut chances) = (1., Vec::with_capacity(rows.len()));
        for tied in rows.chunk_by(|&a, &b| times[a] == times[b]) {
            chances.extend(tied.iter().map(|_| chance));
            for &row in tied {
                if statuses[row] == Status::Censored && times[row] < end {
                    chance *= (1. - self.weight(row) / at_risk).clamp(0., 1.);
                }
                at_risk -= self.weight(row);
            }
        }
        chances
    }
}

impl Endpoint {
    /// A sentence that names the `latest` horizon, rounded down to two digits to hide whose time it is.
    pub fn advise_horizon(latest: f64) -> String {
        if !latest.is_normal() {
            return "No --horizon would do".into();
        }
        let digits = latest.log10().floor() - 1.;
        let rounded = match 10f64.powf(digits.abs()) {
            power if digits < 0. => (latest * power).floor() / power,
            power => (latest / power).floor() * power,
        };
        format!("--horizon {rounded} or less would do")
    }
}
