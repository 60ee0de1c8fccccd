//! Catches columns that should not be covariates, though nobody said so.

use super::{Cohort, Role};
use crate::column::number;
use crate::{Categorical, Column, Error, Result, gather};

/// The most levels that a categorical covariate may have.
const MAX_LEVELS: usize = 1_000;
/// The most rows that a check looks at. More would not change its answer.
const SAMPLE: usize = 2_000;

/// The role of a column that the user gave none, and what to tell them. A `listed` one is kept.
pub(super) fn judge(name: &str, column: &Column, listed: bool) -> Result<(Role, Option<String>)> {
    let (role, unfit, doubt) = match column {
        Column::Numeric(values) => {
            let present: Vec<f64> =
                values.iter().copied().filter(|value| !value.is_nan()).collect();
            let whole = !present.is_empty() && present.iter().all(|value| value.fract() == 0.);
            let unfit = (whole && numbers_identify(name, &present)).then_some("identifiers");
            let unfit = unfit.or((whole && numbers_date(&present)).then_some("dates"));
            let codes = whole
                && (3..=9).contains(&count_distinct(&gather(&present, &spread(present.len()))));
            (
                Role::Numeric,
                unfit,
                codes.then_some("few whole numbers; if they are codes, declare it categorical"),
            )
        }
        Column::Categorical(labels) => {
            refuse_stray_text(name, labels)?;
            (Role::Categorical, unfit_labels(labels), None)
        }
    };
    Ok(match unfit {
        Some(what) if !listed => {
            (Role::Unused, Some(format!("looks like {what}; to use it, list it as a covariate")))
        }
        _ => (role, doubt.map(String::from)),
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

/// Evenly spaced positions below `len`, [`SAMPLE`] at most.
fn spread(len: usize) -> Vec<usize> {
    (0..len).step_by(len.div_ceil(SAMPLE).max(1)).collect()
}

fn count_distinct(values: &[f64]) -> usize {
    Column::from(values.to_vec()).to_categorical().levels().len()
}

/// Whether whole numbers count the rows, or are named like identifiers and mostly differ.
fn numbers_identify(name: &str, values: &[f64]) -> bool {
    let lower = name.to_lowercase();
    let words = ["id", "no", "nr", "number", "index", "row", "patient", "subject", "record", "mrn"];
    let named = lower.split(|c: char| !c.is_alphabetic()).any(|word| words.contains(&word))
        || ["Id", "ID"].iter().any(|ending| name.ends_with(ending))
        || ["pid", "patid", "patientid", "subjid", "usubjid", "idnum", "seqn"]
            .iter()
            .any(|w| lower.starts_with(w));
    let sample = gather(values, &spread(values.len()));
    let distinct = count_distinct(&sample);
    let (low, high) =
        values.iter().fold((f64::MAX, f64::MIN), |(low, high), &v| (low.min(v), high.max(v)));
    let serial = high - low < 2. * values.len() as f64 || values.is_sorted();
    values.len() >= 20
        && ((named && 5 * distinct >= sample.len()) || (serial && distinct == sample.len()))
}

/// Whether whole numbers all read as a year, month and day.
fn numbers_date(values: &[f64]) -> bool {
    values.iter().all(|&value| {
        let date = value as i64;
        (1900..2200).contains(&(date / 10_000))
            && (1..=12).contains(&(date / 100 % 100))
            && (1..=31).contains(&(date % 100))
    })
}

fn unfit_labels(labels: &Categorical) -> Option<&'static str> {
    let (levels, rows) = (labels.present(), labels.counts().iter().sum::<usize>());
    let most =
        |is: fn(&str) -> bool| 2 * levels.iter().filter(|level| is(level)).count() > levels.len();
    if most(is_date) {
        Some("dates")
    } else if levels.len() > 10 && (4 * levels.len() > rows || levels.len() > MAX_LEVELS) {
        Some("identifiers or free text")
    } else {
        (levels.len() > 10 && most(|level| level.split_whitespace().count() > 5))
            .then_some("free text")
    }
}

/// Whether `text` starts with three numbers joined as in a date, or has a month's name and a number.
fn is_date(text: &str) -> bool {
    const MONTHS: &str =
        "january february march april may june july august september october november december";
    let parts: Vec<&str> =
        text.split(['-', '/', '.', ' ', ',', 'T']).filter(|part| !part.is_empty()).collect();
    let numeric = |part: &&str| part.len() <= 4 && part.bytes().all(|byte| byte.is_ascii_digit());
    let month = |part: &&str| {
        part.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(&part.to_lowercase()))
    };
    (parts.len() >= 3 && parts[..3].iter().all(numeric))
        || (parts.iter().any(month) && parts.iter().any(numeric))
}

/// A column of numbers with a few cells such as `<5` must not pass for categories.
fn refuse_stray_text(name: &str, labels: &Categorical) -> Result<()> {
    let counted = labels.levels().iter().zip(labels.counts());
    let (numbers, text): (Vec<_>, Vec<_>) =
        counted.filter(|&(_, n)| n > 0).partition(|(level, _)| number(level).is_some());
    let rows = |levels: &[(&String, usize)]| levels.iter().map(|&(_, count)| count).sum::<usize>();
    let mostly_numbers =
        rows(&numbers) >= 9 * rows(&text) || (numbers.len() > 5 && rows(&numbers) > rows(&text));
    match Column::from(labels.clone()).to_numbers(name) {
        Err(Error::Cell { column, row, problem }) if mostly_numbers => {
            let advice = "unlike most of its column; correct it, leave it blank or declare the column categorical";
            Err(Error::cell(&column, row, format!("{problem}, {advice}")))
        }
        _ => Ok(()),
    }
}

/// Refuses a covariate whose values or gaps all but determine the arm or the outcome. It was
/// most likely recorded afterwards.
pub(super) fn refuse_giveaways(cohort: &Cohort) -> Result<()> {
    let events: Vec<bool> = cohort.y().iter().map(|&y| y == 1.).collect();
    let arms = cohort.treated().ok().map(|treated| (treated, balanced_sample(treated)));
    let events = cohort.outcome().binary.then(|| (&events[..], balanced_sample(&events)));
    let reveals = |name: &str, classes: &Option<(&[bool], Vec<usize>)>| -> Result<bool> {
        let Some((classes, rows)) = classes else { return Ok(false) };
        Ok(separates(
            &cohort.covariates().select(&[name])?.subset(rows).column(name)?,
            &gather(classes, rows),
        ))
    };
    for name in cohort.covariates().names() {
        let what = if reveals(name, &arms)? {
            "the arm, so the arms have no overlap in it"
        } else if reveals(name, &events)? || (events.is_none() && copies_outcome(cohort, name)?) {
            "the outcome"
        } else {
            continue;
        };
        let advice =
            "ignore it or, if it really was known beforehand, list it among the covariates";
        return Err(Error::column(name, format!("all but determines {what}; {advice}")));
    }
    Ok(())
}

/// Up to [`SAMPLE`] rows of each class.
fn balanced_sample(classes: &[bool]) -> Vec<usize> {
    let sample = |class: bool| {
        let rows: Vec<usize> = (0..classes.len()).filter(|&row| classes[row] == class).collect();
        gather(&rows, &spread(rows.len()))
    };
    [sample(false), sample(true)].concat()
}

/// Whether a threshold, or a grouping of a few levels, with gaps on their better side, puts 98% of
/// each class on its own side, on average.
fn separates(column: &Column, classes: &[bool]) -> bool {
    let positives = classes.iter().filter(|&&class| class).count();
    let smaller = positives.min(classes.len() - positives);
    if smaller < 10 {
        return false;
    }
    // Per level, its share of the positives minus its share of the negatives.
    let labels = column.to_categorical();
    let (mut leans, mut gap_lean) = (vec![0.; labels.levels().len()], 0.);
    for (row, &class) in classes.iter().enumerate() {
        let lean = labels.code(row).map_or(&mut gap_lean, |code| &mut leans[code]);
        *lean +=
            if class { 1. / positives as f64 } else { -1. / (classes.len() - positives) as f64 };
    }
    let distance = if labels.present().len() <= smaller / 2 {
        leans.iter().map(|lean: &f64| lean.abs()).sum()
    } else {
        let below = leans.iter().scan(0., |sum, lean| {
            *sum += lean;
            Some(*sum)
        });
        below.map(|below| below.abs() + (below + gap_lean).abs()).fold(0., f64::max)
    };
    (distance + gap_lean.abs()) / 2. >= 0.96
}

/// Whether a numeric covariate correlates with a continuous outcome beyond 0.995.
fn copies_outcome(cohort: &Cohort, name: &str) -> Result<bool> {
    let rows = spread(cohort.len());
    let Column::Numeric(x) = cohort.covariates().select(&[name])?.subset(&rows).column(name)?
    else {
        return Ok(false);
    };
    let pairs: Vec<(f64, f64)> =
        x.iter().copied().zip(gather(cohort.y(), &rows)).filter(|(x, _)| !x.is_nan()).collect();
    let mean = |f: &dyn Fn(f64, f64) -> f64| {
        pairs.iter().map(|&(x, y)| f(x, y)).sum::<f64>() / pairs.len() as f64
    };
    let (mx, my) = (mean(&|x, _| x), mean(&|_, y| y));
    let spreads = mean(&|x, _| (x - mx).powi(2)) * mean(&|_, y| (y - my).powi(2));
    Ok(pairs.len() >= 20 && mean(&|x, y| (x - mx) * (y - my)).abs() > 0.995 * spreads.sqrt())
}
