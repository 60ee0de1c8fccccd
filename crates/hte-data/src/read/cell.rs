//! The text of one cell.

use unicode_normalization::UnicodeNormalization;

use crate::write::is_formula;

/// Spellings of a gap in any column, in any letter case.
const MISSING: [&str; 14] = [
    "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "\\n", ".", "?",
    "missing",
];

/// The cell without its padding.
#[inline]
pub(super) fn trimmed(cell: &str) -> &str {
    match cell.as_bytes() {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => cell,
        [only] if only.is_ascii_graphic() => cell,
        _ => {
            let bare =
                cell.trim_matches(|c: char| c.is_whitespace() || "\0\u{200b}\u{feff}".contains(c));
            // A space after the separator hides the quotes from the CSV parser.
            let unquoted = bare.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            unquoted.map_or(bare, str::trim)
        }
    }
}

/// Whether a trimmed cell is a gap: blank, or among the `given` spellings or else the usual ones.
pub(super) fn is_missing(cell: &str, given: Option<&[String]>) -> bool {
    cell.is_empty()
        || match given {
            Some(given) => given.iter().any(|spelling| spelling == cell),
            None => MISSING.iter().any(|spelling| spelling.eq_ignore_ascii_case(cell)),
        }
}

/// A trimmed cell as a name or level: with composed accents, and without the apostrophe that keeps
/// a spreadsheet from running it.
pub(super) fn as_label(cell: &str) -> String {
    let cell = cell.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(cell);
    if cell.is_ascii() { cell.into() } else { cell.nfc().collect() }
}
