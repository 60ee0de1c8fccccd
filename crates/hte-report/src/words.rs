//! Small pieces of wording that reports share.

use std::fmt::Display;

/// A count with its thousands apart: `19,435`.
pub fn count(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// A count of things whose plural ends in s: `1 row`, `1,200 rows`.
pub(crate) fn counted(number: usize, thing: &str) -> String {
    format!("{} {thing}{}", count(number), if number == 1 { "" } else { "s" })
}

/// A p-value for a table: `0.088`, `<0.001`, or nothing.
pub(crate) fn p_value(p: Option<f64>) -> String {
    match p {
        None => String::new(),
        Some(..0.001) => "<0.001".into(),
        Some(p @ ..0.1) => format!("{p:.3}"),
        Some(p) => format!("{p:.2}"),
    }
}

/// A p-value for a sentence: `p = 0.088`, `p < 0.001`.
pub(crate) fn p_clause(p: f64) -> String {
    if p < 0.001 { "p < 0.001".into() } else { format!("p = {}", p_value(Some(p))) }
}

/// Items for a sentence: `a, b and c`.
pub(crate) fn and<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// `text` with every character written out that would steer a terminal, reverse the direction of
/// writing or be illegal in XML. Line breaks and tabs become spaces.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' => shown.push(' '),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => {
                shown.extend(c.escape_unicode());
            }
            c if c.is_control() => shown.extend(c.escape_unicode()),
            c => shown.push(c),
        }
    }
    shown
}
