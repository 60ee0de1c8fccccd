//! Finding names and levels as users type them.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use unicode_normalization::UnicodeNormalization;

/// Column names, in order.
pub type Names = Vec<String>;

/// Finds a name or level as users type it: exactly, or else as the only one that differs just in
/// [form](folded) or in the spelling of a number. To find many, use a [`NameIndex`].
pub fn find_name<S: AsRef<str>>(known: &[S], name: &str) -> Option<usize> {
    known.iter().position(|other| other.as_ref() == name).or_else(|| {
        let key = loose(name);
        let mut matches = (0..known.len()).filter(|&at| loose(known[at].as_ref()) == key);
        matches.next().filter(|_| matches.next().is_none())
    })
}

/// Names in order, each of which is found as by [`find_name`] but in constant time.
#[derive(Debug, Clone, Default)]
pub struct NameIndex {
    names: Names,
    exact: HashMap<String, usize>,
    /// Made when first needed. A key that several names share has no position.
    loose: OnceLock<HashMap<String, Option<usize>>>,
}

impl NameIndex {
    /// Indexes `names`. Of equal ones the first is found.
    pub fn new<S: Into<String>>(names: impl IntoIterator<Item = S>) -> Self {
        let mut index = Self::default();
        names.into_iter().for_each(|name| index.push(name.into()));
        index
    }

    /// The names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The position of `name`.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.find_exactly(name).or_else(|| {
            let keys = self.loose.get_or_init(|| {
                let mut keys = HashMap::new();
                for (at, name) in self.names.iter().enumerate() {
                    keys.entry(loose(name)).and_modify(|own| *own = None).or_insert(Some(at));
                }
                keys
            });
            *keys.get(&loose(name))?
        })
    }

    /// The first name that stands twice.
    pub fn repeated(&self) -> Option<&str> {
        let repeats = |&(at, name): &(usize, &String)| self.find_exactly(name) != Some(at);
        self.names.iter().enumerate().find(repeats).map(|(_, name)| name.as_str())
    }

    pub(crate) fn find_exactly(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied()
    }

    pub(crate) fn push(&mut self, name: String) {
        self.exact.entry(name.clone()).or_insert(self.names.len());
        self.names.push(name);
        self.loose.take();
    }
}

/// What labels have in common when they differ only in letter case, spacing, character width or
/// the encoding of accents.
pub fn folded(label: &str) -> String {
    let lower = match label.is_ascii() {
        true => label.to_ascii_lowercase(),
        false => label.nfkc().collect::<String>().to_lowercase(),
    };
    match lower.contains(char::is_whitespace) {
        true => lower.split_whitespace().collect::<Vec<_>>().join(" "),
        false => lower,
    }
}

fn loose(name: &str) -> String {
    // Adding zero turns −0 into 0.
    number(name).map_or_else(|| folded(name), |value| format!("{:e}", value + 0.))
}

/// The finite number that `text` spells.
pub(crate) fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|value: &f64| value.is_finite())
}

/// Each name once, in order of first appearance.
pub fn distinct_names<S: Into<String>>(names: impl IntoIterator<Item = S>) -> Names {
    let mut seen = HashSet::new();
    names.into_iter().map(Into::into).filter(|name| seen.insert(name.clone())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_exactly_or_as_the_only_one_like_it() {
        let known = ["Age", "pH", "PH", "1", "Z\u{fc}rich", "body weight"];
        let index = NameIndex::new(known);
        for (name, expected) in [
            (" age", Some(0)),
            ("PH", Some(2)),
            ("ph", None),
            ("1.0", Some(3)),
            ("zu\u{308}rich", Some(4)),
            ("Body\u{a0} weight", Some(5)),
            ("10", None),
        ] {
            assert_eq!([find_name(&known, name), index.find(name)], [expected; 2], "{name}");
        }
        assert_eq!(
            (index.repeated(), NameIndex::new(["a", "b", "a"]).repeated()),
            (None, Some("a"))
        );
    }
}
