//! Catches amounts that were written as text, such as `<5`, `12 mg` or `$40`.

use super::FEW;
use crate::name::number;
use crate::{Categorical, Column, Error, Result};

/// A column of numbers with cells such as `<5` or `12 mg` must not pass for categories.
pub(super) fn refuse_stray_text(name: &str, labels: &Categorical) -> Result<()> {
    let counted = labels.levels().iter().zip(labels.counts());
    let (numbers, text): (Vec<_>, Vec<_>) =
        counted.filter(|&(_, n)| n > 0).partition(|(level, _)| number(level).is_some());
    let rows = |levels: &[(&String, usize)]| levels.iter().map(|&(_, count)| count).sum::<usize>();
    let measured = numbers.iter().any(|(level, _)| level.contains('.'));
    let mostly_numbers = rows(&numbers) >= 9 * rows(&text)
        || (numbers.len() > 5 && (rows(&numbers) > rows(&text) || numbers.len() > 2 * text.len()))
        || (measured && numbers.len() > 2 * text.len());
    let same_affixes = text.len() > FEW
        && affixes(text[0].0)
            .is_some_and(|first| text.iter().all(|(own, _)| affixes(own) == Some(first)));
    let advice = match (mostly_numbers, same_affixes) {
        (_, true) => "because of its unit or sign; write plain numbers such as -1.5,",
        (true, _) => "unlike the numbers in its column; correct it, leave it blank",
        _ => return Ok(()),
    };
    match Column::from(labels.clone()).to_numbers(name) {
        Err(Error::Cell { column, row, problem }) => Err(Error::cell(
            &column,
            row,
            format!("{problem}, {advice} or declare the column categorical"),
        )),
        _ => Ok(()),
    }
}

/// What to tell the user of `levels` that are read as categories, though all are amounts.
pub(super) fn note(levels: &[&str]) -> Option<&'static str> {
    if levels.iter().all(|level| number(level).is_some()) {
        return (levels.len() > FEW).then_some(
            "numbers written as text, such as with leading zeros, are read as categories",
        );
    }
    // Two distinct amounts lose nothing by being read as categories, so they need no note.
    (levels.len() > 2 && levels.iter().all(|level| affixes(level).is_some())).then_some(
        "numbers with a unit or sign are read as categories; for amounts, write plain numbers",
    )
}

/// What stands before and after the one number in `text`: a currency, a bracket, a sign or a unit.
fn affixes(text: &str) -> Option<(&str, &str)> {
    let is_digit = |c: char| c.is_ascii_digit();
    let (before, rest) = text.split_at(text.find(is_digit)?);
    let after = rest.trim_start_matches(|c: char| is_digit(c) || ".,".contains(c));
    let leads = before.chars().all(|c| "$€£¥₹(<>≤≥~+-\u{2212}. ".contains(c));
    let follows = !after.contains(is_digit)
        || after.trim_start().starts_with(char::is_alphabetic) && after.starts_with(' ');
    (leads && follows).then(|| (before.trim_matches(['-', '\u{2212}', '.', ' ']), after.trim()))
}
