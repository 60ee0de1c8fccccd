//! Checked follow-up times, and the table of those at risk.

use hte_core::{Error, Result};

/// How a patient's follow-up ended. Among equal times, the endings come in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ending {
    Event,
    Competing,
    Censored,
}

/// Each patient's time of follow-up, and whether it ended in the event.
///
/// Times may be tied or 0. A patient who is censored at the time of an event was at risk of it.
///
/// ```
/// use hte_metrics::EventTimes;
///
/// let times = EventTimes::new(&[1., 2., 3., 4.], &[true, false, true, false])?;
/// let curve = times.curve();
/// assert_eq!(curve.survival(3.).value()?, 0.375);
/// assert_eq!(curve.at_risk(3.), 2);
/// assert_eq!(curve.restricted_mean(3.).value()?, 2.5);
/// assert_eq!(times.uno_c(&[0.9, 0.2, 0.5, 0.1], 3.)?.value()?, 1.);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct EventTimes {
    pub(super) time: Vec<f64>,
    pub(super) ending: Vec<Ending>,
    /// At most 1, so that their squares cannot overflow.
    pub(super) weights: Vec<f64>,
}

/// The patients whose follow-up ends at one time. Arrays are indexed by [`Ending`].
pub(super) struct RiskSet {
    pub time: f64,
    /// How many are followed until this time or longer.
    pub patients: usize,
    /// The sum of the weights of those who leave.
    pub leaving: [f64; 3],
    /// The sum of their squared weights.
    pub leaving_squares: [f64; 3],
    /// The sum of the weights of those who are followed for longer.
    pub staying: f64,
    pub staying_squares: f64,
}

impl EventTimes {
    /// A `time` of at least 0 for each patient, who is censored then unless they have the `event`.
    pub fn new(time: &[f64], event: &[bool]) -> Result<Self> {
        check_amounts("time", time)?;
        check_length("statuses", event.len(), time.len())?;
        let ending = |&event| if event { Ending::Event } else { Ending::Censored };
        Ok(Self {
            // Adding 0 turns −0 into 0, so that the two sort as equals.
            time: time.iter().map(|time| time + 0.).collect(),
            ending: event.iter().map(ending).collect(),
            weights: vec![1.; time.len()],
        })
    }

    /// Marks the patients whose follow-up ended in a competing event, which rules the event out.
    pub fn competing(mut self, competing: &[bool]) -> Result<Self> {
        check_length("competing statuses", competing.len(), self.time.len())?;
        for row in (0..competing.len()).filter(|&row| competing[row]) {
            if self.ending[row] == Ending::Event {
                let problem = "has both the event and a competing event";
                return Err(Error::Mismatch(format!("row {} {problem}", row + 1)));
            }
            self.ending[row] = Ending::Competing;
        }
        Ok(self)
    }

    /// Sampling weights of at least 0, whose scale does not matter. A weight of 0 leaves a row out.
    pub fn weights(self, weights: &[f64]) -> Result<Self> {
        check_amounts("weight", weights)?;
        check_length("weights", weights.len(), self.time.len())?;
        let largest = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        Ok(Self { weights: weights.iter().map(|weight| weight / largest).collect(), ..self })
    }

    /// The rows of positive weight, by time and then by ending.
    pub(super) fn order(&self) -> Vec<usize> {
        let mut rows: Vec<usize> =
            (0..self.time.len()).filter(|&row| self.weights[row] > 0.).collect();
        rows.sort_by(|&a, &b| {
            self.time[a].total_cmp(&self.time[b]).then(self.ending[a].cmp(&self.ending[b]))
        });
        rows
    }

    /// One risk set for each distinct time of the rows in `order`, from first to last.
    pub(super) fn risk_sets(&self, order: &[usize]) -> Vec<RiskSet> {
        let (mut patients, mut staying, mut staying_squares) = (0, 0., 0.);
        let mut sets = Vec::new();
        // Summing from the last time backwards needs no subtraction, so small sets stay exact.
        for rows in order.chunk_by(|&a, &b| self.time[a] == self.time[b]).rev() {
            let (mut leaving, mut leaving_squares) = ([0.; 3], [0.; 3]);
            for &row in rows {
                leaving[self.ending[row] as usize] += self.weights[row];
                leaving_squares[self.ending[row] as usize] += self.weights[row].powi(2);
            }
            patients += rows.len();
            let time = self.time[rows[0]];
            sets.push(RiskSet {
                time,
                patients,
                leaving,
                leaving_squares,
                staying,
                staying_squares,
            });
            staying += leaving.iter().sum::<f64>();
            staying_squares += leaving_squares.iter().sum::<f64>();
        }
        sets.reverse();
        sets
    }
}

pub(super) fn check_length(what: &str, length: usize, times: usize) -> Result<()> {
    if length == times {
        return Ok(());
    }
    Err(Error::Mismatch(format!("there are {length} {what} for {times} times")))
}

fn check_amounts(name: &str, values: &[f64]) -> Result<()> {
    let Some(row) = values.iter().position(|value| !(value.is_finite() && *value >= 0.)) else {
        return Ok(());
    };
    let (row, value) = (row + 1, values[row]);
    Err(Error::Mismatch(format!(
        "row {row}: the {name} must be finite and at least 0, not {value}"
    )))
}
