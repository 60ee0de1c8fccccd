//! The ways in which numbers are written.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

/// The mark before the fraction of a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    /// As in 1,234.5.
    Point,
    /// As in 1.234,5.
    Comma,
}

impl Decimal {
    pub(super) const BOTH: [Self; 2] = [Self::Point, Self::Comma];

    pub(super) fn other(self) -> Self {
        Self::BOTH[1 - self as usize]
    }

    fn mark(self) -> char {
        ['.', ','][self as usize]
    }
}

/// Which decimal marks a column's numbers have, by [`Decimal`].
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Marks {
    pub seen: [bool; 2],
    /// Seen where it cannot group thousands, as in 1.5 or 0.125.
    pub certain: [bool; 2],
}

impl Marks {
    pub(super) fn join(&mut self, other: Self) {
        for mark in 0..2 {
            self.seen[mark] |= other.seen[mark];
            self.certain[mark] |= other.certain[mark];
        }
    }
}

/// A finite number without grouping, with either mark as the decimal one, which `marks` records.
///
/// Identifiers are no numbers: whole ones with a leading zero, or with more digits than `f64` keeps.
#[inline]
pub(super) fn plain(cell: &str, marks: &mut Marks) -> Option<f64> {
    const TENS: [f64; 16] =
        [1., 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    // Numbers in full precision go straight to the standard parser.
    if cell.len() > 16
        && cell.bytes().take(8).any(|byte| byte == b'.')
        && let Ok(value) = cell.parse::<f64>()
    {
        (marks.seen[0], marks.certain[0]) = (true, true);
        return Some(value).filter(|value| value.is_finite());
    }
    let first = *cell.as_bytes().first()?;
    let body = &cell.as_bytes()[usize::from(first == b'-' || first == b'+')..];
    let (whole, mut mantissa) = digits(body, 0);
    let (mut fraction, mut end, mut decimal) = (0, whole, None);
    if let Some(&mark @ (b'.' | b',')) = body.get(whole) {
        (fraction, mantissa) = digits(&body[whole + 1..], mantissa);
        (end, decimal) = (whole + 1 + fraction, Some(usize::from(mark == b',')));
    }
    let exponent = end < body.len();
    let identifies = decimal.is_none() && (whole > 15 || (whole > 1 && body[0] == b'0'));
    if whole + fraction == 0 || (identifies && !exponent) {
        return None;
    }
    let value = if !exponent && whole + fraction <= 15 {
        // Both are exact, so the quotient is correctly rounded.
        let size = mantissa as i64 as f64 / TENS[fraction];
        f64::from_bits(size.to_bits() | u64::from(first == b'-') << 63)
    } else {
        let parsed =
            if decimal == Some(1) { cell.replacen(',', ".", 1).parse() } else { cell.parse() };
        parsed.ok().filter(|value: &f64| value.is_finite())?
    };
    if let Some(decimal) = decimal {
        marks.seen[decimal] = true;
        marks.certain[decimal] |= (fraction != 3) | (whole > 3) | (body[0] <= b'0') | exponent;
    }
    Some(value)
}

/// Counts the leading digits of `text`, and appends them to `number`.
#[inline]
fn digits(text: &[u8], mut number: u64) -> (usize, u64) {
    let mut count = 0;
    while let Some(digit @ b'0'..=b'9') = text.get(count) {
        number = number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        count += 1;
    }
    (count, number)
}

/// The number that `cell` spells under each [`Decimal`], with grouped thousands and typographic
/// signs and digits.
pub(super) fn readings(cell: &str) -> [Option<f64>; 2] {
    if cell.len() > 400 || cell.contains(|c: char| c.is_ascii_alphabetic() && !"eE".contains(c)) {
        return [None; 2];
    }
    // Full-width characters are digits and signs, but superscripts are not.
    let narrow = |c: char| match c {
        '\u{2212}' | '\u{2013}' => '-',
        '\u{ff01}'..='\u{ff5e}' => c.nfkc().next().unwrap_or(c),
        '\u{a0}' | '\u{202f}' | '\u{2009}' | '\'' | '\u{2019}' => ' ',
        c => c,
    };
    let text: String = cell.chars().map(narrow).collect();
    Decimal::BOTH.map(|decimal| {
        let (whole, fraction) = text.split_at(text.find(decimal.mark()).unwrap_or(text.len()));
        let mut marks = Marks::default();
        let value = plain(&(ungrouped(whole, decimal.other().mark())? + fraction), &mut marks);
        value.filter(|_| !marks.seen[decimal.other() as usize])
    })
}

/// The whole part of a number without the spaces or the `mark` between its thousands.
fn ungrouped(whole: &str, mark: char) -> Option<String> {
    let mark = if whole.contains(' ') { ' ' } else { mark };
    let Some((first, rest)) = whole.split_once(mark) else { return Some(whole.into()) };
    let all_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let lead = first.trim_start_matches(['-', '+']);
    let leads = (1..=3).contains(&lead.len()) && !lead.starts_with('0') && all_digits(lead);
    (leads && rest.split(mark).all(|group| group.len() == 3 && all_digits(group)))
        .then(|| whole.replace(mark, ""))
}
