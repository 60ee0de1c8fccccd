//! What a column's distinct texts are: numbers after all, or levels.

use hte_core::{Categorical, Column, Result, folded};

use super::cell::{as_label, is_missing};
use super::distinct::Distinct;
use super::number::{Decimal, readings};
use super::records::Source;
use super::scan::Dictionary;

/// Spellings that are gaps among numbers, but may be real levels among labels.
const NO_NUMBER: [&str; 12] = [
    "-",
    "--",
    "---",
    "\u{2013}",
    "\u{2014}",
    "unknown",
    "unk",
    "nd",
    "n.d.",
    "nk",
    "not done",
    "not available",
];
/// Spellings that may also stand for zero.
const NOTHING: [&str; 2] = ["none", "nil"];

/// What is known of the whole table.
#[derive(Debug, Clone, Copy)]
pub(super) struct Conventions<'a> {
    pub source: Source<'a>,
    pub missing: Option<&'a [String]>,
    pub decimal: Decimal,
    /// Whether the user gave the decimal mark.
    pub given: bool,
    /// Whether any column shows the decimal mark beyond doubt.
    pub shown: bool,
}

impl Conventions<'_> {
    /// Whether `decimal` may be taken for the decimal mark in a column that `shows` it or not.
    ///
    /// A comma needs the whole table's support, since `1,2` may be a list of codes.
    pub(super) fn allows(&self, decimal: Decimal, shows: bool) -> bool {
        match (self.given, shows) {
            (true, _) => decimal == self.decimal,
            (_, true) => decimal == self.decimal || decimal == Decimal::Point,
            _ => decimal == self.decimal && (self.shown || self.source.separator != b';'),
        }
    }
}

/// A column that holds more than plain numbers.
#[derive(Debug)]
pub(super) struct Texts<'a> {
    dictionary: &'a Dictionary,
    texts: Vec<&'a str>,
    readings: Vec<[Option<f64>; 2]>,
}

impl<'a> Texts<'a> {
    pub(super) fn new(dictionary: &'a Dictionary, missing: Option<&[String]>) -> Self {
        let blank_if_missing = |text| if is_missing(text, missing) { "" } else { text };
        let texts: Vec<&str> = dictionary.known.texts().map(blank_if_missing).collect();
        Self { dictionary, readings: texts.iter().map(|text| readings(text)).collect(), texts }
    }

    /// The decimal mark that its numbers show beyond doubt, if it is mostly numbers.
    pub(super) fn decimal(&self) -> Option<Decimal> {
        let count =
            |mark: Decimal| self.readings.iter().filter(|r| r[mark as usize].is_some()).count();
        let present = self.texts.iter().filter(|text| !text.is_empty()).count();
        Decimal::BOTH
            .into_iter()
            .find(|&own| count(own) > count(own.other()) && 2 * count(own) >= present)
    }

    pub(super) fn into_column(
        self,
        name: &str,
        table: Conventions,
        notes: &mut Vec<String>,
    ) -> Result<Column> {
        let own = self.decimal().filter(|&own| table.allows(own, true));
        let decimal = own.unwrap_or(table.decimal);
        let mut numbers: Vec<Option<f64>> =
            self.readings.iter().map(|r| r[decimal as usize]).collect();
        let words =
            (0..numbers.len()).filter(|&at| numbers[at].is_none() && !self.texts[at].is_empty());
        let words: Vec<&str> = words.map(|at| self.texts[at]).collect();
        let count = numbers.iter().flatten().count();
        // In a column with a zero or with many values, "none" means a gap and not an amount.
        let none_is_gap = count > 10 || numbers.contains(&Some(0.));
        let is_gap = |word: &&str| {
            let among = |list: &[&str]| list.iter().any(|own| own.eq_ignore_ascii_case(word));
            table.missing.is_none()
                && count > 0
                && (among(&NO_NUMBER) || (none_is_gap && among(&NOTHING)))
        };
        if !words.iter().all(is_gap) {
            // Numbers among a few stray words get a decimal point, so that errors name the words.
            numbers.iter_mut().filter(|_| count < words.len()).for_each(|number| *number = None);
            let (codes, levels) = self.levels(name, &numbers, notes);
            // This frees memory, which sorting millions of identifiers will need.
            drop((numbers, words, self.texts, self.readings));
            return Ok(Categorical::from_codes(codes, levels).into());
        }
        self.check_grouping(name, decimal, own.is_some(), table, notes)?;
        if !words.is_empty() {
            let words = hte_core::list(words.iter().map(|word| format!("{word:?}")));
            notes.push(format!("in column {name:?}, {words} was read as missing"));
        }
        let number =
            |&code: &u32| numbers.get(code as usize).copied().flatten().unwrap_or(f64::NAN);
        Ok(self.dictionary.codes.iter().map(number).collect::<Vec<_>>().into())
    }

    /// Refuses a number such as 1,234 unless the column or the table shows what its mark means.
    fn check_grouping(
        &self,
        name: &str,
        decimal: Decimal,
        shown_here: bool,
        table: Conventions,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let is_ambiguous = |r: &[Option<f64>; 2]| matches!(r, [Some(a), Some(b)] if a != b);
        let Some(at) = self.readings.iter().position(is_ambiguous) else { return Ok(()) };
        let groups = |text: &&str| text.contains(if decimal == Decimal::Point { ',' } else { '.' });
        let grouped = || self.texts.iter().zip(&self.readings).filter(|(text, _)| groups(text));
        let doubtful =
            grouped().find(|(_, readings)| is_ambiguous(readings)).map(|(text, _)| *text);
        let settled = match doubtful {
            None => shown_here || table.allows(decimal, false),
            // Among fractions, one such number may be a slip of the other mark.
            Some(_) => grouped().any(|(_, r)| !is_ambiguous(r)) || (table.shown && !shown_here),
        };
        if settled || table.given {
            notes.extend(
                doubtful.map(|_| format!("column {name:?} was read with grouped thousands")),
            );
            return Ok(());
        }
        let at = self.texts.iter().position(|&text| Some(text) == doubtful).unwrap_or(at);
        let (text, [point, comma]) =
            (self.texts[at], self.readings[at].map(Option::unwrap_or_default));
        let problem = format!(
            "{text:?} in column {name:?} is ambiguous: it is {point} with a decimal point and {comma} \
             with a decimal comma; say which mark the file uses, or save it without grouped thousands"
        );
        Err(table.source.error(self.dictionary.offsets[at], problem))
    }

    /// Each row's code, and the levels. Those that differ only in case or spacing become one, in its
    /// commonest spelling.
    fn levels(
        &self,
        name: &str,
        numbers: &[Option<f64>],
        notes: &mut Vec<String>,
    ) -> (Vec<u32>, Vec<String>) {
        let spell = |(text, number): (&&str, &Option<f64>)| match number {
            Some(number) if text.parse() != Ok(*number) => number.to_string(),
            _ => as_label(text),
        };
        let mut labels: Vec<String> = self.texts.iter().zip(numbers).map(spell).collect();
        let mut counts = vec![0_usize; labels.len()];
        let codes = &self.dictionary.codes;
        codes
            .iter()
            .filter(|&&code| code != Categorical::GAP)
            .for_each(|&code| counts[code as usize] += 1);
        let (mut known, mut commonest) = (Distinct::default(), Vec::<usize>::new());
        let mut merged = false;
        let level_of = |(at, label): (usize, &String)| {
            if label.is_empty() {
                return Categorical::GAP;
            }
            let level = known.number(&folded(label)) as usize;
            match commonest.get_mut(level) {
                None => commonest.push(at),
                Some(best) => {
                    merged |= labels[*best] != *label;
                    *best = if counts[at] > counts[*best] { at } else { *best };
                }
            }
            level as u32
        };
        let levels: Vec<u32> = labels.iter().enumerate().map(level_of).collect();
        if merged {
            notes.push(format!(
                "in column {name:?}, labels that differ in case or spacing were merged"
            ));
        }
        let recode = |&code: &u32| levels.get(code as usize).copied().unwrap_or(code);
        let spellings = commonest.iter().map(|&at| std::mem::take(&mut labels[at])).collect();
        (codes.iter().map(recode).collect(), spellings)
    }
}
