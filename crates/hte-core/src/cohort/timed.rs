//! Reading a time to an event from a table, and catching one that was not declared.

use super::reading::find_level;
use super::words::Words;
use super::{Cohort, CohortBuilder, Endpoint, FEW, Role, Status};
use crate::{Column, Error, Result, list};

/// With fewer patients with the event, or without it, only a column's name can mark it as follow-up.
const FEWEST_IN_CLASS: usize = 20;

/// The settings of a time to an event, besides its columns.
#[derive(Debug, Clone, Default)]
pub(super) struct Timing {
    horizon: Option<f64>,
    restricted_mean: bool,
    competing: Option<String>,
}

impl CohortBuilder {
    /// `column` holds the time to the outcome's event or, without it, to the end of follow-up.
    ///
    /// The outcome is then whether the event happened by the [horizon](Self::horizon). Patients who
    /// were censored earlier are [remembered](Cohort::enrolled), and the others are weighted to stand
    /// for them within each arm. A row that lacks its time or its status is censored at time 0.
    pub fn time(self, column: &str) -> Self {
        self.role(Role::Time, column)
    }

    /// The [time](Self::time) up to which events count.
    pub fn horizon(mut self, horizon: f64) -> Self {
        self.timing.horizon = Some(horizon);
        self
    }

    /// Whether the outcome is the time without the event up to the horizon, in place of the risk.
    pub fn restricted_mean(mut self, restricted_mean: bool) -> Self {
        self.timing.restricted_mean = restricted_mean;
        self
    }

    /// This `level` of the outcome's column rules the event out. Risks are then cumulative incidences.
    pub fn competing(mut self, level: &str) -> Self {
        self.timing.competing = Some(level.into());
        self
    }

    /// `everyone` with the time to the event in column `status`, if a time was named.
    pub(super) fn read_follow_up(&self, everyone: &Cohort, status: &str) -> Result<Option<Cohort>> {
        let Timing { horizon, restricted_mean, competing } = self.timing.clone();
        let Some(time) = self.name(Role::Time) else {
            if horizon.is_some() || restricted_mean || competing.is_some() {
                let problem = "must be named with --time, for --horizon, --rmst or --competing";
                return Err(Error::setting("the time of follow-up", problem));
            }
            return Ok(None);
        };
        let time = self.table.resolve(time)?;
        let times = self.table.column(time)?.to_numbers(time).map_err(|e| everyone.locate(e))?;
        let labels = self.table.labels(status)?;
        let (event, competing) = self.levels(status, &labels.present())?;

        let end = |row: usize| match labels.label(row) {
            None => (0., Status::Censored),
            _ if times[row].is_nan() => (0., Status::Censored),
            Some(level) if level == event => (times[row], Status::Event),
            level if level == competing => (times[row], Status::Competing),
            _ => (times[row], Status::Censored),
        };
        let gaps = [true, false].map(|had_event| {
            let rows = (0..times.len())
                .filter(|&row| labels.label(row).is_some_and(|own| (own == event) == had_event));
            rows.fold([0., 0.], |[gaps, all], row| {
                [gaps + f64::from(times[row].is_nan()), all + 1.]
            })
        });
        refuse_telling_gaps(time, gaps)?;

        let endpoint = Endpoint {
            event: format!("{status} = {event}"),
            time: time.into(),
            // Without one the builder stops, once it knows the arms and so which horizons would do.
            horizon: horizon.unwrap_or(f64::MIN_POSITIVE),
            restricted_mean,
            competing: competing.map(String::from),
        };
        let (times, statuses): (Vec<f64>, Vec<Status>) = (0..times.len()).map(end).unzip();
        everyone.with_follow_up(endpoint, times, statuses).map(Some)
    }

    /// Refuses a horizon that is missing, too late, or before every event.
    pub(super) fn check_follow_up(&self, enrolled: &Cohort) -> Result<()> {
        let Some(follow_up) = enrolled.follow_up() else { return Ok(()) };
        let Some(horizon) = self.timing.horizon else { return Err(enrolled.ask_for_horizon()) };
        if !follow_up.to_horizon().statuses().contains(&Status::Event) {
            let problem = format!("of {horizon} comes before every event; check its unit");
            return Err(Error::setting("the horizon", problem));
        }
        enrolled.check_horizon()
    }

    /// The event and the competing one, among the `levels` of `column`. At most one other is left.
    fn levels<'a>(&self, column: &str, levels: &[&'a str]) -> Result<(&'a str, Option<&'a str>)> {
        let refuse = |problem: &str| Error::column(column, format!("{problem}: {}", list(levels)));
        let competing = self.timing.competing.as_ref();
        let competing = competing.map(|level| find_level(column, levels, level)).transpose()?;
        let others = Vec::from_iter(levels.iter().copied().filter(|&own| Some(own) != competing));
        if others.len() > 2 {
            return Err(refuse(
                "is the status, and may have one level for the event, one for censoring and one \
                 that --competing names, but has",
            ));
        }
        let event = match (&self.event, &others[..]) {
            (Some(event), _) => find_level(column, levels, event)?,
            (None, ["0", "1"] | ["1"]) => "1",
            (None, _) => return Err(refuse("is the status; say which level is the event")),
        };
        if Some(event) == competing {
            return Err(Error::setting("the competing event", "must differ from the event"));
        }
        Ok((event, competing))
    }
}

/// A time that is missing mostly with the event, or mostly without it, is not missing by chance.
/// `counts` has the gaps and the rows of those with the event, and of the others.
fn refuse_telling_gaps(time: &str, counts: [[f64; 2]; 2]) -> Result<()> {
    let [[first_gaps, first], [second_gaps, second]] = counts;
    let (share, difference) =
        ((first_gaps + second_gaps) / (first + second), first_gaps / first - second_gaps / second);
    let error = (share * (1. - share) * (1. / first + 1. / second)).sqrt();
    if difference.abs() > (4. * error).max(0.05) {
        let who = if difference > 0. { "with" } else { "without" };
        let problem = format!(
            "is the time, but is missing mostly in patients {who} the event; give each patient the \
             time of their event, or else the time at which they were last seen"
        );
        return Err(Error::column(time, problem));
    }
    Ok(())
}

/// Refuses a covariate that looks like the time for which an event was followed.
pub(super) fn refuse_follow_up(enrolled: &Cohort, observed: &Cohort) -> Result<()> {
    let timed = enrolled.follow_up().is_some();
    if !timed && !enrolled.outcome().binary {
        return Ok(());
    }
    let outcome = Words::of(&enrolled.outcome().name);
    for (name, column) in observed.covariates().columns() {
        let Column::Numeric(values) = &column else { continue };
        let words = Words::of(name);
        let looks_so = words.name_follow_up(&outcome)
            || (observed.outcome().binary && ends_with_events(values, observed.y(), &words));
        if !looks_so || values.iter().any(|&value| value < 0.) || column.to_codes().1 <= FEW {
            continue;
        }
        let remedy = match timed {
            true => "--ignore it".to_owned(),
            false => format!(
                "Give it as --time {name}, with a --horizon. If everybody was followed equally long, \
                 --ignore it"
            ),
        };
        let problem = format!(
            "looks like a time of follow-up, which is not known at the start. {remedy}; if it really \
             was known beforehand, list it among the covariates"
        );
        return Err(Error::column(name, problem));
    }
    Ok(())
}

/// Whether events seem to cut `values` short. Under any name, most patients without the event and
/// next to none with it have the largest value. Under that of a duration, theirs are far longer.
fn ends_with_events(values: &[f64], y: &[f64], name: &Words) -> bool {
    let [mut without, mut with] = [0., 1.].map(|class| {
        let own = values.iter().zip(y).filter(|&(value, &y)| y == class && !value.is_nan());
        Vec::from_iter(own.map(|(&value, _)| value))
    });
    if without.len().min(with.len()) < FEWEST_IN_CLASS {
        return false;
    }
    let share_from = |own: &[f64], least: f64| {
        own.iter().filter(|&&value| value >= least).count() as f64 / own.len() as f64
    };
    let largest = values.iter().copied().fold(f64::MIN, f64::max);
    if share_from(&without, largest) > 0.5 && share_from(&with, largest) < 0.02 {
        return true;
    }
    let median = |own: &mut [f64]| *own.select_nth_unstable_by(own.len() / 2, f64::total_cmp).1;
    name.name_durations() && {
        let (long, short) = (median(&mut without), median(&mut with));
        share_from(&with, long) < 0.25 && share_from(&without, short) > 0.7
    }
}
