//! The log of a shard: a line of settings, then a line of JSON per finished replicate.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use hte_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{Record, Shard};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Header {
    pub experiment: BTreeMap<String, String>,
    pub shard: Shard,
}

impl Header {
    /// Fails with the first setting in which the log differs from `wanted`.
    pub(super) fn check(&self, wanted: &BTreeMap<String, String>) -> Result<()> {
        let logged = &self.experiment;
        match logged.keys().chain(wanted.keys()).find(|&key| logged.get(key) != wanted.get(key)) {
            Some(key) => {
                let [was, is] =
                    [logged, wanted].map(|s| s.get(key).map_or("not set", String::as_str));
                Err(changed(format!("{key} was {was}, and is now {is}")))
            }
            None => Ok(()),
        }
    }
}

pub(super) fn changed(how: String) -> Error {
    Error::data(format!("the settings have changed: {how}; restore them, or start a new log"))
}

/// A log that this process alone appends to.
pub(super) struct Log(Mutex<File>);

impl Log {
    /// Creates the log or, if it has the same `header`, gives its records.
    pub(super) fn open(path: &Path, header: &Header) -> Result<(Self, Vec<Record>)> {
        let file = File::options().read(true).append(true).create(true).open(path);
        let mut file = file.map_err(Error::data)?;
        // Some cluster file systems have no locks, which is no reason not to run.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::data("another run is writing to this log"));
        }
        let mut bytes = vec![];
        file.read_to_end(&mut bytes).map_err(Error::data)?;
        let first = line(header)?;
        if let Some(unwritten) = first.strip_prefix(&bytes[..]) {
            file.write_all(unwritten).map_err(Error::data)?;
            return Ok((Self(Mutex::new(file)), vec![]));
        }
        let (logged, records) = parse(&bytes)?;
        logged.check(&header.experiment)?;
        if logged.shard != header.shard {
            return Err(changed(format!(
                "the shard was {}, and is now {}",
                logged.shard, header.shard
            )));
        }
        file.set_len(whole_lines(&bytes).len() as u64).map_err(Error::data)?;
        Ok((Self(Mutex::new(file)), records))
    }

    pub(super) fn append(&self, record: &Record) -> Result<()> {
        let line = line(record)?;
        self.0.lock().unwrap_or_else(PoisonError::into_inner).write_all(&line).map_err(Error::data)
    }
}

pub(super) fn read(path: &Path) -> Result<(Header, Vec<Record>)> {
    parse(&std::fs::read(path).map_err(Error::data)?)
}

fn line(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value).map_err(Error::data)?;
    line.push(b'\n');
    Ok(line)
}

/// Leaves out a last line that a kill cut short.
fn whole_lines(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1)]
}

fn parse(bytes: &[u8]) -> Result<(Header, Vec<Record>)> {
    let mut lines = whole_lines(bytes).split_inclusive(|&byte| byte == b'\n');
    let header = lines.next().and_then(|line| serde_json::from_slice(line).ok());
    let header = header.ok_or_else(|| Error::data("this is not the log of an experiment"))?;
    let record = |(line, number)| {
        let advice = "delete it to have its replicate run again";
        serde_json::from_slice(line)
            .map_err(|_| Error::data(format!("line {number} is damaged; {advice}")))
    };
    Ok((header, lines.zip(2..).map(record).collect::<Result<_>>()?))
}
