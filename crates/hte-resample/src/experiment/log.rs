//! The log of a shard: a line of settings, then a line of JSON per finished replicate.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use hte_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{Record, Shard};

/// The setting under which the version of the crate is logged.
const VERSION: &str = "the version";

/// Tells apart builds that give other numbers under one version of the crate. Raise it with any
/// such change between releases. The logs of the first release have none, which counts as 0.
const REVISION: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Header {
    experiment: BTreeMap<String, String>,
    shard: Shard,
    #[serde(default)]
    revision: u32,
}

impl Header {
    /// The header that this build writes for these `settings`.
    pub(super) fn new(mut settings: BTreeMap<String, String>, shard: Shard) -> Self {
        settings.insert(VERSION.into(), env!("CARGO_PKG_VERSION").into());
        Self { experiment: settings, shard, revision: REVISION }
    }

    /// The version that wrote the log, for comparisons and messages.
    pub(super) fn version(&self) -> String {
        let version = self.experiment.get(VERSION).map_or("unknown", String::as_str);
        format!("{version} (revision {})", self.revision)
    }

    /// Fails with the first setting, other than the version, in which the log differs from `wanted`.
    pub(super) fn check_settings(&self, wanted: &Self) -> Result<()> {
        let (logged, wanted) = (&self.experiment, &wanted.experiment);
        let mut keys = logged.keys().chain(wanted.keys()).filter(|&key| key != VERSION);
        let Some(key) = keys.find(|&key| logged.get(key) != wanted.get(key)) else { return Ok(()) };
        let [was, is] = [logged, wanted].map(|own| own.get(key).map_or("not set", String::as_str));
        Err(changed(format!("{key} was {was}, and is now {is}")))
    }

    /// Fails unless the log has the settings and the shard of `wanted`.
    pub(super) fn check_run(&self, wanted: &Self) -> Result<()> {
        self.check_settings(wanted)?;
        if self.shard == wanted.shard {
            return Ok(());
        }
        Err(changed(format!("the shard was {}, and is now {}", self.shard, wanted.shard)))
    }
}

pub(super) fn changed(how: String) -> Error {
    Error::setting("the settings", format!("have changed: {how}; restore them, or start a new log"))
}

/// A log that this process alone appends to.
pub(super) struct Log(Mutex<File>);

impl Log {
    /// Creates the log or, if it has the same `header`, gives its records.
    pub(super) fn open(path: &Path, header: &Header) -> Result<(Self, Vec<Record>)> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        // Some cluster file systems have no locks, which is no reason not to run.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::Io("another run is writing to this log".into()));
        }
        let mut bytes = vec![];
        file.read_to_end(&mut bytes)?;
        let first = line(header)?;
        if let Some(unwritten) = first.strip_prefix(&bytes[..]) {
            file.write_all(unwritten)?;
            return Ok((Self(Mutex::new(file)), vec![]));
        }
        let (logged, records) = parse(&bytes)?;
        logged.check_run(header)?;
        if logged.version() != header.version() {
            return Err(Error::Mismatch(format!(
                "version {} began this log, so version {} cannot add to it; finish it with that \
                 version, or start a new log",
                logged.version(),
                header.version()
            )));
        }
        file.set_len(whole_lines(&bytes).len() as u64)?;
        Ok((Self(Mutex::new(file)), records))
    }

    pub(super) fn append(&self, record: &Record) -> Result<()> {
        let line = line(record)?;
        Ok(self.0.lock().unwrap_or_else(PoisonError::into_inner).write_all(&line)?)
    }
}

pub(super) fn read(path: &Path) -> Result<(Header, Vec<Record>)> {
    parse(&std::fs::read(path)?)
}

fn line(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value).map_err(std::io::Error::from)?;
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
    let header =
        header.ok_or_else(|| Error::Malformed("this is not the log of an experiment".into()))?;
    let record = |(line, number)| {
        let advice = "delete it to have its replicate run again";
        serde_json::from_slice(line)
            .map_err(|_| Error::Malformed(format!("line {number} is damaged; {advice}")))
    };
    Ok((header, lines.zip(2..).map(record).collect::<Result<_>>()?))
}
