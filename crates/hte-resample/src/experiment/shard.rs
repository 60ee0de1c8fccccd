//! One machine's part of an experiment.

use std::fmt;
use std::str::FromStr;

use hte_core::{Error, Result, require};
use serde::{Deserialize, Serialize};

/// One of several equal parts of an experiment's replicates, written as `3/10`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl Shard {
    /// All replicates.
    pub const WHOLE: Self = Self { number: 1, count: 1 };

    /// The shard with this `number`, from 1 to `count`.
    pub fn new(number: usize, count: usize) -> Result<Self> {
        let shard = Self { number, count };
        require((1..=count).contains(&number), "a shard", "from 1/N to N/N", shard).map(|()| shard)
    }

    pub(super) fn has(self, replicate: usize) -> bool {
        replicate % self.count + 1 == self.number
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split_once('/').and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()));
        let wrong = || Error::setting("a shard", format!("is written like 3/10, not {text:?}"));
        parts.ok_or_else(wrong).and_then(|(number, count)| Self::new(number, count))
    }
}
