//! Numbering distinct texts.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// Distinct texts, numbered from 0 in order of appearance. They share one buffer, since a column of
/// identifiers has millions.
#[derive(Debug, Default)]
pub(super) struct Distinct {
    buffer: String,
    ends: Vec<usize>,
    /// Each text's number and half its hash, so that growing need not visit the texts.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl Distinct {
    /// The number of `text`, which is the next one if it is new.
    #[inline]
    pub(super) fn number(&mut self, text: &str) -> u32 {
        let half = self.hasher.hash_one(text) as u32;
        let hash = |half: u32| u64::from(half) << 32 | u64::from(half);
        let is_it = |&(number, own): &(u32, u32)| own == half && self.get(number as usize) == text;
        if let Some(&(number, _)) = self.table.find(hash(half), is_it) {
            return number;
        }
        let number = self.len() as u32;
        self.buffer.push_str(text);
        self.ends.push(self.buffer.len());
        self.table.insert_unique(hash(half), (number, half), |&(_, half)| hash(half));
        number
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    /// The texts, by number.
    pub(super) fn texts(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|number| self.get(number))
    }

    #[inline]
    fn get(&self, number: usize) -> &str {
        &self.buffer[number.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[number]]
    }
}
