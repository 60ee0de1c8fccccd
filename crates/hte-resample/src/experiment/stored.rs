//! Runs that are logged, so that they can be resumed and merged.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use hte_core::{Context, Error, Result, list};

use super::log::{self, Header, Log, changed};
use super::{Attempt, Experiment, Job, Record, Replicates, Shard, names};
use crate::in_parallel;

impl<S: Sync, D> Experiment<'_, S, D> {
    /// Runs the replicates of `shard`, and appends each to the file `log` as it finishes.
    ///
    /// If the log exists, the run resumes where it was stopped or killed. It is refused if the seed,
    /// the shard, the number of replicates, a name or a [setting](Self::setting) has changed. As
    /// closures cannot be compared, one logged replicate of each scenario is also run again, and
    /// must give the same numbers.
    pub fn run_shard(
        &self,
        shard: Shard,
        log: impl AsRef<Path>,
        cx: &Context,
    ) -> Result<Replicates> {
        let (mut jobs, path) = (self.jobs(shard)?, log.as_ref());
        let at_log = |error: Error| error.within(path.display());
        let header = Header { experiment: self.description(cx), shard };
        let (log, mut records) = Log::open(path, &header).map_err(at_log)?;
        self.check_shape(&records).map_err(at_log)?;
        let samples = first_of_each_scenario(&records);
        in_parallel("checking the log", samples.len(), cx, |at, _| self.replay(samples[at], cx))
            .map_err(at_log)?;
        let done: HashSet<Job> = records.iter().map(|record| record.job).collect();
        jobs.retain(|job| !done.contains(job));
        records.extend(in_parallel("replicates", jobs.len(), cx, |at, _| {
            let record = self.record(jobs[at], cx)?;
            log.append(&record).map_err(at_log).map(|()| record)
        })?);
        Ok(self.gathered(records))
    }

    /// Joins the logs of all shards into exactly what [`run`](Self::run) gives.
    ///
    /// It is an error if a replicate is in none of them, or a log is from other settings. One
    /// replicate of each log is run again to check that.
    pub fn merge(&self, logs: &[impl AsRef<Path> + Sync], cx: &Context) -> Result<Replicates> {
        let (jobs, wanted) = (self.jobs(Shard::WHOLE)?, self.description(cx));
        let read = |at: usize| {
            let (header, records) = log::read(logs[at].as_ref())?;
            header.check(&wanted)?;
            self.check_shape(&records)?;
            if let Some(sample) = first_of_each_scenario(&records).into_iter().cycle().nth(at) {
                self.replay(sample, cx)?;
            }
            Ok(records)
        };
        let located =
            |at, _: &Context| read(at).map_err(|e: Error| e.within(logs[at].as_ref().display()));
        let records: Vec<Record> =
            in_parallel("merging", logs.len(), cx, located)?.into_iter().flatten().collect();
        let done: HashSet<Job> = records.iter().map(|record| record.job).collect();
        let mut missing: Vec<usize> =
            jobs.iter().filter(|job| !done.contains(job)).map(|job| job.1 + 1).collect();
        missing.dedup();
        if !missing.is_empty() {
            return Err(Error::data(format!(
                "the logs lack replicates {}; run or resume the shards that hold them",
                list(missing)
            )));
        }
        Ok(self.gathered(records))
    }

    fn description(&self, cx: &Context) -> BTreeMap<String, String> {
        let own = [
            ("the version", env!("CARGO_PKG_VERSION").to_owned()),
            ("the seed", cx.seed().0.to_string()),
            ("the number of replicates", self.replicates.to_string()),
            ("the list of scenarios", format!("{:?}", names(&self.scenarios))),
            ("the list of methods", format!("{:?}", names(&self.methods))),
        ];
        self.settings
            .clone()
            .into_iter()
            .chain(own.map(|(key, value)| (key.into(), value)))
            .collect()
    }

    fn check_shape(&self, records: &[Record]) -> Result<()> {
        let foreign = |Record { job, attempts }: &Record| {
            job.0 >= self.scenarios.len()
                || job.1 >= self.replicates
                || attempts.len() != self.methods.len()
        };
        let line = records.iter().position(foreign).map(|at| at + 2);
        line.map_or(Ok(()), |line| {
            Err(Error::data(format!("line {line} is from another experiment")))
        })
    }

    fn replay(&self, logged: &Record, cx: &Context) -> Result<()> {
        let differ = |(a, b): (&Attempt, &Attempt)| {
            a.failure.is_some() != b.failure.is_some() || !a.measures.resemble(&b.measures)
        };
        let again = self.record(logged.job, cx)?;
        let Some(method) = logged.attempts.iter().zip(&again.attempts).position(differ) else {
            return Ok(());
        };
        let (method, scenario) = (&self.methods[method].0, &self.scenarios[logged.job.0].0);
        Err(changed(format!("method {method:?} now gives other numbers in scenario {scenario:?}")))
    }
}

fn first_of_each_scenario(records: &[Record]) -> Vec<&Record> {
    let mut seen = HashSet::new();
    records.iter().filter(|record| seen.insert(record.job.0)).collect()
}
