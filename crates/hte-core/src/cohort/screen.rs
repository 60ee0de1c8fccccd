//! Catches columns that should not be covariates, though nobody said so.

use super::words::Words;
use super::{FEW, MAX_LEVELS, Role, amounts, evenly_spaced};
use crate::{Categorical, Column, Error, Result, gather};

/// The role of a column that the user gave none, and what to tell them. A `listed` one is kept.
///
/// `by_patient` has one value per patient, if patients have several rows and the column is constant
/// within them.
pub(super) fn infer_role(
    name: &str,
    column: &Column,
    by_patient: Option<&Column>,
    listed: bool,
) -> Result<(Role, Option<String>)> {
    let words = Words::of(name);
    let (role, unfit, note) = match (column, by_patient.unwrap_or(column)) {
        (Column::Categorical(labels), counted) => {
            let unfit = unfit_labels(&words, &counted.to_categorical(), by_patient.is_some());
            if unfit != Some("dates") && !words.name_identifiers() {
                amounts::refuse_stray_text(name, labels)?;
            }
            (Role::Categorical, unfit, amounts::note(&labels.present()))
        }
        (_, counted) => {
            let numbers = Numbers::of(&counted.to_numbers(name)?);
            if numbers.are_dates(&words) {
                (Role::Numeric, Some("dates"), None)
            } else if numbers.are_codes(&words) {
                (
                    Role::Categorical,
                    None,
                    Some(
                        "its name says that the numbers are codes, so they are read as categories",
                    ),
                )
            } else {
                let unfit = numbers.are_identifiers(&words).then_some("identifiers");
                (Role::Numeric, unfit, numbers.note(&words))
            }
        }
    };
    Ok(match unfit {
        Some(what) if !listed => {
            (Role::Unused, Some(format!("looks like {what}; to use it, list it as a covariate")))
        }
        _ => (role, note.map(String::from)),
    })
}

pub(super) fn within_level_limit(name: &str, labels: Categorical) -> Result<Categorical> {
    match labels.present().len() {
        ..=MAX_LEVELS => Ok(labels),
        levels => {
            Err(Error::column(name, format!("has {levels} levels, and the limit is {MAX_LEVELS}")))
        }
    }
}

/// The least and the greatest of `values`, if all are whole numbers. Gaps are skipped.
pub(super) fn whole_range(values: &[f64]) -> Option<(f64, f64)> {
    let mut present = values.iter().copied().filter(|value| !value.is_nan());
    let widen = |(low, high): (f64, f64), value: f64| {
        (value == value.trunc()).then_some((low.min(value), high.max(value)))
    };
    present.try_fold((f64::MAX, f64::MIN), widen).filter(|(low, high)| low <= high)
}

/// What the rules need to know of a numeric column.
struct Numbers {
    present: Vec<f64>,
    whole: bool,
    /// The distinct values in a sample of the rows, and whether that is all of them.
    distinct: usize,
    all_differ: bool,
    low: f64,
    high: f64,
}

impl Numbers {
    fn of(values: &[f64]) -> Self {
        let present: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
        let mut sample = gather(&present, &evenly_spaced(present.len()));
        let sampled = sample.len();
        sample.sort_unstable_by(f64::total_cmp);
        sample.dedup();
        Self {
            whole: sampled > 0 && present.iter().all(|&value| value == value as i64 as f64),
            distinct: sample.len(),
            all_differ: sample.len() == sampled,
            low: sample.first().copied().unwrap_or_default(),
            high: sample.last().copied().unwrap_or_default(),
            present,
        }
    }

    /// Whether they are named like the codes of sites, or are a few values named like identifiers.
    fn are_codes(&self, words: &Words) -> bool {
        if !self.whole || self.distinct <= 2 || 2 * self.distinct > self.present.len() {
            return false;
        }
        let levels = || Column::from(self.present.clone()).to_codes().1;
        (self.distinct <= FEW && words.include("id"))
            || (words.name_sites() && levels() <= MAX_LEVELS)
    }

    /// Whether they are named like identifiers, count the rows, or are long and all differ.
    fn are_identifiers(&self, words: &Words) -> bool {
        let (rows, values) = (self.present.len(), &self.present);
        let named =
            words.name_identifiers() && (self.distinct > FEW || (self.all_differ && rows > 2));
        let serial = || self.high - self.low < 2. * rows as f64 || values.is_sorted();
        // Measurements in the millions would be rounded, or differ in their number of digits.
        let long = || {
            self.low >= 1e6 && self.high < 10. * self.low && values.iter().any(|v| v % 10. != 0.)
        };
        self.whole && (named || (rows >= 20 && self.all_differ && (serial() || long())))
    }

    /// Whether they read as year, month and day, or are named like dates and count from long ago.
    fn are_dates(&self, words: &Words) -> bool {
        let is_date = |&value: &f64| {
            let date = value as i64;
            (1900..2200).contains(&(date / 10_000))
                && (1..=12).contains(&(date / 100 % 100))
                && (1..=31).contains(&(date % 100))
        };
        (self.whole && self.present.iter().all(is_date))
            || (self.high > 10_000. && words.include("date dt dob datetime timestamp birthdate"))
    }

    /// What else whole numbers may be.
    fn note(&self, words: &Words) -> Option<&'static str> {
        let named =
            words.include("code site centre center hospital clinic region country zip postcode");
        if !self.whole || self.distinct <= 2 {
            None
        } else if self.distinct < FEW || named {
            Some("whole numbers that may be codes; if they are, declare it categorical")
        } else {
            // A spreadsheet counts days from 1900, and these are the years 1990 to 2049.
            (self.low > 32_873. && self.high < 54_789.).then_some(
                "whole numbers that may be a spreadsheet's dates; if they are, ignore it",
            )
        }
    }
}

/// What the labels are, if they are no categories. They are one per row or, if `by_patient`, per patient.
fn unfit_labels(words: &Words, labels: &Categorical, by_patient: bool) -> Option<&'static str> {
    let (levels, rows) = (labels.present(), labels.counts().iter().sum::<usize>());
    let sample = gather(&levels, &evenly_spaced(levels.len()));
    let most =
        |is: fn(&str) -> bool| 2 * sample.iter().filter(|level| is(level)).count() > sample.len();
    let (many, all_differ) = (levels.len() > FEW, levels.len() == rows && rows > 2);
    if most(is_date) || (many && most(is_time)) {
        Some("dates")
    } else if words.name_sites() && 2 * levels.len() <= rows && levels.len() <= MAX_LEVELS {
        None
    } else if (words.name_identifiers() && (many || all_differ)) || (by_patient && all_differ) {
        Some("identifiers")
    } else if many && (4 * levels.len() > rows || levels.len() > MAX_LEVELS) {
        Some("identifiers or free text")
    } else {
        (many && most(|level| level.split_whitespace().count() > 5)).then_some("free text")
    }
}

fn is_digits(part: &str) -> bool {
    (1..=4).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `text` starts with three numbers joined by one mark, or has a month's name and a number.
pub(super) fn is_date(text: &str) -> bool {
    const MONTHS: &str =
        "january february march april may june july august september october november december";
    let day = text.split([' ', 'T']).next().unwrap_or(text);
    let joined_by = |mark: char| day.split(mark).count() == 3 && day.split(mark).all(is_digits);
    let is_month = |part: &str| {
        part.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(&part.to_lowercase()))
    };
    ['-', '/', '.'].into_iter().any(joined_by)
        || (text.split(|c: char| !c.is_alphabetic()).any(is_month)
            && text.split(|c: char| !c.is_ascii_digit()).any(is_digits))
}

fn is_time(text: &str) -> bool {
    text.contains(':') && text.split(':').all(is_digits)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn role(name: &str, column: impl Into<Column>) -> Result<Role> {
        infer_role(name, &column.into(), None, false).map(|(role, _)| role)
    }

    fn labels(label: impl Fn(usize) -> String) -> Categorical {
        Categorical::new((0..200).map(label))
    }

    #[test]
    fn a_name_marks_identifiers_only_if_it_says_nothing_else() {
        let repeating: Vec<f64> = (0..200).map(|row| f64::from(30 + row * 7 % 50)).collect();
        for name in [
            "patient_age",
            "Body mass index",
            "LIPID",
            "number of pack years",
            "pn",
            "NO",
            "school",
            "hospital_days",
        ] {
            assert_eq!(role(name, repeating.clone()), Ok(Role::Numeric), "{name}");
        }
        for name in ["patient", "Patient No.", "USUBJID", "familyId", "pidnum", "index", "SEQN"] {
            assert_eq!(role(name, repeating.clone()), Ok(Role::Unused), "{name}");
        }
        for name in ["siteId", "hospital", "HOSPID", "study_centre", "school no"] {
            assert_eq!(role(name, repeating.clone()), Ok(Role::Categorical), "{name}");
        }
        assert_eq!(role("subject", labels(|row| format!("S{}", row / 8))), Ok(Role::Unused));
    }

    #[test]
    fn dates_are_told_from_ranges() {
        let bands = labels(|row| ["18.5-24.9", "25.0-29.9"][row % 2].into());
        assert_eq!(role("bmi", bands), Ok(Role::Categorical));
        assert_eq!(
            role("seen", labels(|row| format!("0{}MAR2021", 1 + row % 5))),
            Ok(Role::Unused)
        );
        assert_eq!(role("visit_date", vec![44_259., 44_300., 44_259.]), Ok(Role::Unused));
    }

    #[test]
    fn censored_values_and_units_are_no_categories() {
        let censored = labels(|row| if row < 150 { "<5".into() } else { (row % 20).to_string() });
        assert!(role("crp", censored).unwrap_err().to_string().contains("row 1: \"<5\""));
        let doses = labels(|row| format!("{} mg", row % 20));
        assert!(role("dose", doses).unwrap_err().to_string().contains("unit"));
        let stages = labels(|row| ["1", "2", "3a", "3b"][row % 4].into());
        assert_eq!(role("stage", stages), Ok(Role::Categorical));
        for form in ["$N", "-€N", "(N)", "N-", "N%", "N mL/min/1.73m2"] {
            let amounts = labels(|row| form.replace('N', &format!("{row}.5")));
            assert!(role("x", amounts).unwrap_err().to_string().contains("unit or sign"), "{form}");
        }
    }

    #[test]
    fn what_may_have_been_misread_gets_a_note() {
        let note =
            |column: Column| infer_role("x", &column, None, false).unwrap().1.unwrap_or_default();
        assert!(note(labels(|row| format!("{} mg", 6 << (row % 3))).into()).contains("unit"));
        let days: Vec<f64> = (0..200).map(|row| f64::from(44_200 + row * 7 % 90)).collect();
        assert!(note(days.into()).contains("dates"));
        for plain in [["type 1", "type 2", "type 3"], ["18-39 y", "40-64 y", "65+ y"]] {
            assert_eq!(note(labels(|row| plain[row % 3].into()).into()), "");
        }
    }
}
