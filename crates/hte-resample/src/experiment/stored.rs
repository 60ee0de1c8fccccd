//! Runs that are logged, so that they can be resumed and merged.

use std::collections::HashSet;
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
    ///
    /// A log of another version is read as it is if it is finished, and refused if it is not.
    pub fn run_shard(
        &self,
        shard: Shard,
        log: impl AsRef<Path>,
        cx: &Context,
    ) -> Result<Replicates> {
        let (mut jobs, path) = (self.jobs(shard)?, log.as_ref());
        let at_log = |error: Error| error.within(path.display());
        let header = self.header(shard, cx);
        if let Some(records) =
            self.finished_by_another_version(path, &header, &jobs).map_err(at_log)?
        {
            return Ok(self.gathered(records));
        }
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
    /// It is an error if a replicate is in none of them, a log is from other settings, or the logs are
    /// from different versions. If they are from this version, one replicate of each is run again to
    /// check the settings. Those of another version are taken as they are, since it may have given
    /// other numbers.
    pub fn merge(&self, logs: &[impl AsRef<Path> + Sync], cx: &Context) -> Result<Replicates> {
        let (jobs, wanted) = (self.jobs(Shard::WHOLE)?, self.header(Shard::WHOLE, cx));
        let read = |at: usize| {
            let (header, records) = log::read(logs[at].as_ref())?;
            header.check_settings(&wanted)?;
            self.check_shape(&records)?;
            let sample = first_of_each_scenario(&records).into_iter().cycle().nth(at);
            if let Some(sample) = sample.filter(|_| header.version() == wanted.version()) {
                self.replay(sample, cx)?;
            }
            Ok((header.version(), records))
        };
        let name = |at: usize| logs[at].as_ref().display();
        let located = |at, _: &Context| read(at).map_err(|error: Error| error.within(name(at)));
        let (versions, records): (Vec<String>, Vec<Vec<Record>>) =
            in_parallel("merging", logs.len(), cx, located)?.into_iter().unzip();

        if let Some(other) = versions.iter().position(|version| *version != versions[0]) {
            return Err(Error::Mismatch(format!(
                "the logs are from different versions: {} from {}, and {} from {}; run all shards with one",
                name(0),
                versions[0],
                name(other),
                versions[other]
            )));
        }
        let records: Vec<Record> = records.into_iter().flatten().collect();
        let missing = missing_replicates(&jobs, &records);
        if !missing.is_empty() {
            return Err(Error::TooFew(format!(
                "the logs lack replicates {}; run or resume the shards that hold them",
                list(missing)
            )));
        }
        Ok(self.gathered(records))
    }

    /// The records of the log at `path`, if another version wrote it and it holds all `jobs`.
    fn finished_by_another_version(
        &self,
        path: &Path,
        wanted: &Header,
        jobs: &[Job],
    ) -> Result<Option<Vec<Record>>> {
        // Whatever keeps the log from being read is reported when it is opened for writing.
        let Ok((header, records)) = log::read(path) else { return Ok(None) };
        if header.version() == wanted.version() {
            return Ok(None);
        }
        header.check_run(wanted)?;
        self.check_shape(&records)?;
        Ok(missing_replicates(jobs, &records).is_empty().then_some(records))
    }

    fn header(&self, shard: Shard, cx: &Context) -> Header {
        let own = [
            ("the seed", cx.seed().0.to_string()),
            ("the number of replicates", self.replicates.to_string()),
            ("the list of scenarios", format!("{:?}", names(&self.scenarios))),
            ("the list of methods", format!("{:?}", names(&self.methods))),
        ];
        let mut settings = self.settings.clone();
        settings.extend(own.map(|(key, value)| (key.into(), value)));
        Header::new(settings, shard)
    }

    fn check_shape(&self, records: &[Record]) -> Result<()> {
        let foreign = |Record { job, attempts }: &Record| {
            job.0 >= self.scenarios.len()
                || job.1 >= self.replicates
                || attempts.len() != self.methods.len()
        };
        let line = records.iter().position(foreign).map(|at| at + 2);
        line.map_or(Ok(()), |line| {
            Err(Error::Mismatch(format!("line {line} is from another experiment")))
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

/// The numbers, from 1, of the replicates in `jobs` that `records` do not hold for every scenario.
fn missing_replicates(jobs: &[Job], records: &[Record]) -> Vec<usize> {
    let done: HashSet<Job> = records.iter().map(|record| record.job).collect();
    let mut missing: Vec<usize> =
        jobs.iter().filter(|job| !done.contains(job)).map(|job| job.1 + 1).collect();
    missing.dedup();
    missing
}

fn first_of_each_scenario(records: &[Record]) -> Vec<&Record> {
    let mut seen = HashSet::new();
    records.iter().filter(|record| seen.insert(record.job.0)).collect()
}
