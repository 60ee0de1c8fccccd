//! One column from its parts in several studies.

use std::collections::HashMap;

use hte_core::{Categorical, Column, Context, Error, Result, folded};
use hte_solve::Quantiles;

/// A column in one study.
#[derive(Debug)]
pub(super) struct Part<'a> {
    pub study: &'a str,
    /// Each row's position in the study's file.
    pub rows: &'a [usize],
    /// `None` if the study lacks it, or has no value in it.
    pub column: Option<Column>,
}

/// Numbers if they are so in every study, else labels. A mixture is an error.
pub(super) fn joined(name: &str, parts: &[Part], cx: &Context) -> Result<Column> {
    let numeric = parts.iter().find(|part| matches!(part.column, Some(Column::Numeric(_))));
    let text = parts.iter().find(|part| matches!(part.column, Some(Column::Categorical(_))));
    match (numeric, text) {
        (Some(numeric), Some(text)) => Err(clash(name, numeric, text)),
        (None, Some(_)) => Ok(as_labels(parts).into()),
        (_, None) => {
            note_scales(name, parts, cx);
            let mut values = vec![];
            for part in parts {
                match &part.column {
                    Some(Column::Numeric(own)) => values.extend_from_slice(own),
                    _ => values.resize(values.len() + part.rows.len(), f64::NAN),
                }
            }
            Ok(values.into())
        }
    }
}

fn clash(name: &str, numeric: &Part, text: &Part) -> Error {
    let example = match text.column.as_ref().map(|column| column.to_numbers(name)) {
        Some(Err(Error::Cell { row, problem, .. })) => {
            format!(" (row {}: {problem})", text.rows[row] + 1)
        }
        _ => String::new(),
    };
    let problem = format!(
        "holds numbers in {:?} but text in {:?}{example}; correct or recode one of them",
        numeric.study, text.study
    );
    Error::column(name, problem)
}

/// Labels that differ only in case or spacing take the spelling of the first study that has them.
pub(super) fn as_labels(parts: &[Part]) -> Categorical {
    let (mut codes, mut levels, mut known) = (vec![], vec![], HashMap::new());
    for part in parts {
        let Some(labels) = part.column.as_ref().map(Column::to_categorical) else {
            codes.resize(codes.len() + part.rows.len(), Categorical::GAP);
            continue;
        };
        let code = |level: &String| {
            *known.entry(folded(level)).or_insert_with(|| {
                levels.push(level.clone());
                levels.len() as u32 - 1
            })
        };
        let own: Vec<u32> = labels.levels().iter().map(code).collect();
        codes.extend(
            (0..part.rows.len()).map(|row| labels.code(row).map_or(Categorical::GAP, |c| own[c])),
        );
    }
    Categorical::from_codes(codes, levels)
}

/// Identifiers that no two studies share. In a study without any, each row is a patient.
pub(super) fn as_patients(parts: &[Part]) -> Categorical {
    let identifiers = |(study, part): (usize, &Part)| {
        let labels = part.column.as_ref().map(Column::to_categorical);
        let one = |row: usize| match &labels {
            Some(labels) => {
                labels.label(row).map_or(String::new(), |id| format!("{}:{id}", study + 1))
            }
            None => format!("{}:row {}", study + 1, part.rows[row] + 1),
        };
        (0..part.rows.len()).map(one).collect::<Vec<_>>()
    };
    Categorical::new(parts.iter().enumerate().flat_map(identifiers))
}

/// Where a study's values lie.
struct Spread<'a> {
    study: &'a str,
    /// The 10th and 90th percentiles, or the only two values.
    range: [f64; 2],
    two_valued: bool,
}

impl<'a> Spread<'a> {
    fn of(part: &Part<'a>) -> Option<Self> {
        let Some(Column::Numeric(values)) = &part.column else { return None };
        let quantiles = Quantiles::of(values).filter(|own| own.sorted().len() >= 5)?;
        let ends = [quantiles.at(0.), quantiles.at(1.)];
        let two_valued = quantiles.sorted().iter().all(|value| ends.contains(value));
        let range = if two_valued { ends } else { [quantiles.at(0.1), quantiles.at(0.9)] };
        Some(Self { study: part.study, range, two_valued })
    }

    fn size(&self) -> f64 {
        self.range[0].abs().max(self.range[1].abs())
    }

    /// Whether the two look like different units or codes, more than like different patients.
    fn differs_from(&self, other: &Self) -> bool {
        let ([a, b], [c, d]) = (self.range, other.range);
        if self.two_valued && other.two_valued {
            return a < b && c < d && self.range != other.range;
        }
        let (small, large) = (self.size().min(other.size()), self.size().max(other.size()));
        let apart = b < c || d < a;
        small > 0. && large >= small * if apart { 2. } else { 4. }
    }
}

/// Compares each study with the one whose values are of middling size.
fn note_scales(name: &str, parts: &[Part], cx: &Context) {
    let mut spreads: Vec<Spread> = parts.iter().filter_map(Spread::of).collect();
    spreads.sort_by(|a, b| a.size().total_cmp(&b.size()));
    let Some(usual) = spreads.get(spreads.len() / 2) else { return };
    for own in spreads.iter().filter(|own| own.differs_from(usual)) {
        cx.note(format!(
            "column {name:?} is on a very different scale in {:?}: its large values are {:.2} times \
             those in {:?}; check its unit or coding",
            own.study,
            own.size() / usual.size().max(f64::MIN_POSITIVE),
            usual.study
        ));
    }
}
