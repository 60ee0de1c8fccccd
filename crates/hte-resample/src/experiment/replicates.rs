//! The replicates of an experiment, and their means with Monte Carlo errors.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use hte_core::{Categorical, Error, Estimate, Frame, Result};
use hte_solve::Moments;
use serde::Serialize;

use super::{Attempt, Record};

/// What every method gave in every replicate. It displays as its [table](Self::table).
#[derive(Debug, Clone, PartialEq)]
pub struct Replicates {
    scenarios: Vec<String>,
    methods: Vec<String>,
    /// In order of scenario, then replicate, so that sums do not depend on how the work was shared.
    records: Vec<Record>,
}

/// One row of an experiment's table.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MeanMeasure {
    /// The scenario's name.
    pub scenario: String,
    /// The method's name.
    pub method: String,
    /// The measure's name: `none` if the method never gave one.
    pub measure: String,
    /// The mean over replicates. Its standard error and interval are those of Monte Carlo.
    pub mean: Estimate,
    /// The replicates behind the mean.
    pub replicates: usize,
    /// The replicates in which the method ran, but left this measure undefined.
    pub undefined: usize,
    /// The replicates in which the method or the generator gave an error or panicked.
    pub failed: usize,
}

/// A failure or a note, and how often a method met it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Incident {
    /// The scenario's name.
    pub scenario: String,
    /// The method's name.
    pub method: String,
    /// The message.
    pub text: String,
    /// The replicates that had it, counted from 1.
    pub replicates: Vec<usize>,
}

impl Replicates {
    pub(super) fn new(
        scenarios: Vec<String>,
        methods: Vec<String>,
        mut records: Vec<Record>,
    ) -> Self {
        records.sort_by_key(|record| record.job);
        records.dedup_by_key(|record| record.job);
        Self { scenarios, methods, records }
    }

    /// One row for each scenario, method and measure.
    pub fn table(&self) -> Vec<MeanMeasure> {
        let mut rows = vec![];
        for (scenario, method) in self.cells() {
            let (failures, successes): (Vec<_>, Vec<_>) =
                self.attempts(scenario, method).partition(|attempt| attempt.failure.is_some());
            for (measure, values) in by_measure(&successes) {
                let (mean, replicates) = mean_of(values);
                rows.push(MeanMeasure {
                    scenario: self.scenarios[scenario].clone(),
                    method: self.methods[method].clone(),
                    measure: measure.into(),
                    mean,
                    replicates,
                    undefined: successes.len() - replicates,
                    failed: failures.len(),
                });
            }
        }
        rows
    }

    /// A measure in each replicate, in order; `None` where it was undefined or the method failed.
    pub fn values(&self, scenario: &str, method: &str, measure: &str) -> Result<Vec<Option<f64>>> {
        let scenario = position("scenario", scenario, &self.scenarios)?;
        let method = position("method", method, &self.methods)?;
        let mut known: Vec<&str> = vec![];
        for attempt in self.attempts(scenario, method) {
            known.extend(attempt.measures.0.iter().map(|(name, _)| &**name));
        }
        if !known.is_empty() && !known.contains(&measure) {
            known.sort_unstable();
            known.dedup();
            return Err(Error::unknown("measure", measure, &known));
        }
        Ok(self.attempts(scenario, method).map(|attempt| attempt.measures.get(measure)).collect())
    }

    /// The mean of a measure, with its Monte Carlo error. Replicates without a value are counted
    /// in its [`undefined_resamples`](Estimate::undefined_resamples).
    pub fn mean(&self, scenario: &str, method: &str, measure: &str) -> Result<Estimate> {
        let values = self.values(scenario, method, measure)?;
        Ok(counted_mean(values.into_iter().map(|value| value.unwrap_or(f64::NAN)).collect()))
    }

    /// The mean of the first method's measure minus the second's, paired by replicate, with its
    /// Monte Carlo error and test. A replicate counts if both have a value.
    pub fn difference(
        &self,
        scenario: &str,
        methods: [&str; 2],
        measure: &str,
    ) -> Result<Estimate> {
        let [first, second] = methods.map(|method| self.values(scenario, method, measure));
        let pairs = first?.into_iter().zip(second?);
        Ok(counted_mean(pairs.map(|(a, b)| a.zip(b).map_or(f64::NAN, |(a, b)| a - b)).collect())
            .tested())
    }

    /// Every error and panic.
    pub fn failures(&self) -> Vec<Incident> {
        self.incidents(|attempt| attempt.failure.as_slice())
    }

    /// Every note that a method made.
    pub fn notes(&self) -> Vec<Incident> {
        self.incidents(|attempt| &attempt.notes)
    }

    fn incidents(&self, texts: impl Fn(&Attempt) -> &[String]) -> Vec<Incident> {
        let mut found = BTreeMap::<_, Vec<usize>>::new();
        for Record { job, attempts } in &self.records {
            for (method, attempt) in attempts.iter().enumerate() {
                texts(attempt).iter().for_each(|text| {
                    found.entry((job.0, method, text)).or_default().push(job.1 + 1)
                });
            }
        }
        let incident =
            |((scenario, method, text), replicates): ((usize, usize, &String), _)| Incident {
                scenario: self.scenarios[scenario].clone(),
                method: self.methods[method].clone(),
                text: text.clone(),
                replicates,
            };
        found.into_iter().map(incident).collect()
    }

    fn cells(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.scenarios.len()).flat_map(|s| (0..self.methods.len()).map(move |m| (s, m)))
    }

    fn attempts(&self, scenario: usize, method: usize) -> impl Iterator<Item = &Attempt> {
        let start = |scenario| self.records.partition_point(|record| record.job.0 < scenario);
        self.records[start(scenario)..start(scenario + 1)].iter().map(move |r| &r.attempts[method])
    }
}

impl MeanMeasure {
    /// The rows as a frame, to be written as CSV: `scenario`, `method`, `measure`, `mean`, `se`,
    /// `replicates`, `undefined` and `failed`.
    pub fn frame(rows: &[Self]) -> Result<Frame> {
        let labels = |label: fn(&Self) -> &str| Categorical::new(rows.iter().map(label));
        let numbers = |number: fn(&Self) -> f64| rows.iter().map(number).collect::<Vec<_>>();
        Frame::new([("scenario", labels(|row| &row.scenario))])?
            .with("method", labels(|row| &row.method))?
            .with("measure", labels(|row| &row.measure))?
            .with("mean", numbers(|row| row.mean.value().unwrap_or(f64::NAN)))?
            .with("se", numbers(|row| row.mean.se().unwrap_or(f64::NAN)))?
            .with("replicates", numbers(|row| row.replicates as f64))?
            .with("undefined", numbers(|row| row.undefined as f64))?
            .with("failed", numbers(|row| row.failed as f64))
    }
}

impl fmt::Display for Replicates {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rows = self.table();
        let widest = |label: fn(&MeanMeasure) -> &str| {
            rows.iter().map(|row| label(row).chars().count()).fold(8, usize::max)
        };
        let (a, b, c) = (widest(|r| &r.scenario), widest(|r| &r.method), widest(|r| &r.measure));
        let number = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.6}"));
        writeln!(
            f,
            "{:a$}  {:b$}  {:c$}        mean    MC error  undefined  failed",
            "scenario", "method", "measure"
        )?;
        for MeanMeasure { scenario, method, measure, mean, undefined, failed, .. } in &rows {
            let (mean, se) = (number(mean.value().ok()), number(mean.se()));
            writeln!(
                f,
                "{scenario:a$}  {method:b$}  {measure:c$}  {mean:>10}  {se:>10}  {undefined:9}  {failed:6}"
            )?;
        }
        Ok(())
    }
}

/// Each measure's name and its values in `attempts`, with NaN where it is undefined. If they gave no
/// measure, there is the one called `none`.
fn by_measure<'a>(attempts: &[&'a Attempt]) -> Vec<(&'a str, Vec<f64>)> {
    let (mut positions, mut columns) = (HashMap::new(), Vec::<(&str, Vec<f64>)>::new());
    for (earlier, attempt) in attempts.iter().enumerate() {
        for (at, (name, value)) in attempt.measures.0.iter().enumerate() {
            // A method nearly always gives its measures in one order, which spares the lookup.
            let at = match columns.get(at) {
                Some((own, _)) if own == name => at,
                _ => *positions.entry(name).or_insert(columns.len()),
            };
            if at == columns.len() {
                columns.push((name, vec![]));
            }
            // A name given twice counts once, as in `Measures::get`.
            let values = &mut columns[at].1;
            if values.len() <= earlier {
                values.resize(earlier, f64::NAN);
                values.push(value.unwrap_or(f64::NAN));
            }
        }
    }
    if columns.is_empty() {
        columns.push(("none", vec![]));
    }
    columns
}

fn position(what: &str, name: &str, names: &[String]) -> Result<usize> {
    names.iter().position(|own| own == name).ok_or_else(|| Error::unknown(what, name, names))
}

/// The mean of the values other than NaN, and their number.
fn mean_of(values: Vec<f64>) -> (Estimate, usize) {
    let count = values.iter().filter(|value| !value.is_nan()).count();
    let mean = match Moments::of(&values, None) {
        None => Estimate::undefined("no replicate gave a value"),
        Some(Moments { mean, .. }) if count == 1 => {
            Estimate::point(mean).without_interval("there is one replicate")
        }
        Some(Moments { mean, sd }) => Estimate::normal(mean, sd / (count as f64 - 1.).sqrt()),
    };
    (mean, count)
}

fn counted_mean(values: Vec<f64>) -> Estimate {
    let all = values.len();
    let (mean, count) = mean_of(values);
    mean.with_undefined_resamples(all - count)
}
