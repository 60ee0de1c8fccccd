//! Simulation studies: scenarios × replicates × methods, on one machine or many.

mod log;
mod measures;
mod replicates;
mod shard;
mod stored;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use hte_core::{Context, Error, Result, Seed, require};
use serde::{Deserialize, Serialize};

pub use measures::Measures;
pub use replicates::{Incident, MeanMeasure, Replicates};
pub use shard::Shard;

use crate::in_parallel;

type Generate<'a, S, D> = Box<dyn Fn(&S, Seed) -> Result<D> + Send + Sync + 'a>;
type Method<'a, D> = Box<dyn Fn(&D, &Context) -> Result<Measures> + Send + Sync + 'a>;

/// The most runs of a method, over all scenarios and replicates, that an experiment may have.
const MOST_RUNS: usize = 20_000_000;

/// A simulation study. In each replicate of each scenario `S`, all methods see the same data `D`.
///
/// The data's seed depends only on the context's seed and the replicate's number, and a method's
/// seed only on those and its name. So adding a method, a scenario or replicates changes no other
/// result, and neither do threads, [resuming](Self::run_shard) or [shards](Self::merge).
/// An error or a panic in a replicate is counted in the result.
///
/// ```
/// use hte_core::{Context, Seed};
/// use hte_resample::{Experiment, Measures};
/// use rand::RngExt;
///
/// let replicates = Experiment::new(|&width: &f64, seed: Seed| Ok(width * seed.rng().random::<f64>()))
///     .scenario("unit", 1.)
///     .scenario("wide", 3.)
///     .method("square", |x, _| Ok(Measures::new().with("value", x * x)))
///     .run(&Context::new(Seed(1)))?;
/// assert!((replicates.mean("wide", "square", "value")?.value()? - 3.).abs() < 0.3);
/// # Ok::<(), hte_core::Error>(())
/// ```
pub struct Experiment<'a, S, D> {
    generate: Generate<'a, S, D>,
    scenarios: Vec<(String, S)>,
    methods: Vec<(String, Method<'a, D>)>,
    replicates: usize,
    settings: BTreeMap<String, String>,
}

/// A scenario's position and a replicate's number, both from 0.
type Job = (usize, usize);

/// What every method gave on one dataset.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Record {
    job: Job,
    attempts: Vec<Attempt>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Attempt {
    measures: Measures,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failure: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

impl<'a, S: Sync, D> Experiment<'a, S, D> {
    /// An experiment of 1,000 replicates whose data come from `generate(scenario, seed)`.
    pub fn new(generate: impl Fn(&S, Seed) -> Result<D> + Send + Sync + 'a) -> Self {
        let (generate, settings) = (Box::new(generate), BTreeMap::new());
        Self { generate, scenarios: vec![], methods: vec![], replicates: 1000, settings }
    }

    /// Adds a scenario.
    pub fn scenario(mut self, name: impl Into<String>, scenario: S) -> Self {
        self.scenarios.push((name.into(), scenario));
        self
    }

    /// Adds a method, which must take all its randomness from the context it is given.
    pub fn method(
        mut self,
        name: impl Into<String>,
        method: impl Fn(&D, &Context) -> Result<Measures> + Send + Sync + 'a,
    ) -> Self {
        self.methods.push((name.into(), Box::new(method)));
        self
    }

    /// The number of datasets per scenario.
    pub fn replicates(self, replicates: usize) -> Self {
        Self { replicates, ..self }
    }

    /// Writes a setting of the scenarios or methods into logs, so that a change to it is refused by name.
    pub fn setting(mut self, name: &str, value: impl Debug) -> Self {
        self.settings.insert(name.into(), format!("{value:?}"));
        self
    }

    /// Runs every replicate, in parallel.
    pub fn run(&self, cx: &Context) -> Result<Replicates> {
        let jobs = self.jobs(Shard::WHOLE)?;
        let records = in_parallel("replicates", jobs.len(), cx, |at, _| self.record(jobs[at], cx))?;
        Ok(self.gathered(records))
    }

    fn jobs(&self, shard: Shard) -> Result<Vec<Job>> {
        check_names("scenario", &self.scenarios)?;
        check_names("method", &self.methods)?;
        let (count, most) =
            (self.replicates, MOST_RUNS / self.scenarios.len() / self.methods.len());
        require((1..=most).contains(&count), "replicates", &format!("from 1 to {most}"), count)?;
        let own = (0..count).filter(|&replicate| shard.has(replicate));
        Ok(own
            .flat_map(|replicate| (0..self.scenarios.len()).map(move |s| (s, replicate)))
            .collect())
    }

    fn record(&self, job: Job, cx: &Context) -> Result<Record> {
        let cx = cx.child("experiment").nth(job.1);
        let data = guarded(|| (self.generate)(&self.scenarios[job.0].1, cx.seed().child("data")))?;
        let attempt = |(name, method): &(String, Method<D>)| {
            let cx = cx.child("methods").child(name).aside();
            let outcome = match &data {
                Ok(data) => guarded(|| method(data, &cx))?,
                Err(failure) => Err(format!("the generator failed: {failure}")),
            };
            let notes = cx.notes().into_iter().map(|note| note.text).collect();
            let failure = outcome.as_ref().err().cloned();
            Ok(Attempt { measures: outcome.unwrap_or_default(), failure, notes })
        };
        Ok(Record { job, attempts: self.methods.iter().map(attempt).collect::<Result<_>>()? })
    }

    fn gathered(&self, records: Vec<Record>) -> Replicates {
        Replicates::new(names(&self.scenarios), names(&self.methods), records)
    }
}

fn names<T>(named: &[(String, T)]) -> Vec<String> {
    named.iter().map(|(name, _)| name.clone()).collect()
}

fn check_names<T>(what: &str, named: &[(String, T)]) -> Result<()> {
    let mut seen = HashSet::new();
    match named.iter().find(|(name, _)| !seen.insert(name)) {
        Some((name, _)) => Err(Error::setting(&format!("the {what} {name:?}"), "is added twice")),
        None if named.is_empty() => Err(Error::setting("the experiment", format!("has no {what}"))),
        None => Ok(()),
    }
}

/// Turns an error or a panic into its message. Only cancellation stops the experiment.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<Result<T, String>> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Err(Error::Cancelled)) => Err(Error::Cancelled),
        Ok(outcome) => Ok(outcome.map_err(|error| error.to_string())),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            Ok(Err(format!("panicked: {text}")))
        }
    }
}
