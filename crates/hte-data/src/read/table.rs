//! From text to named columns.

use hte_core::{Column, Error, Frame, Result};
use rayon::prelude::*;

use super::header::Shape;
use super::labels::{Conventions, Texts};
use super::number::{Decimal, Marks};
use super::records::line_ends;
use super::scan::{Cells, Scanner};
use super::{Layout, Reader, limits};

pub(super) fn read(settings: &Reader, text: &str) -> Result<(Frame, Layout)> {
    let shape = Shape::find(text, settings.separator)?;
    let body = text[shape.body.clone()].trim_matches(['\r', '\n']);
    let lines = line_ends(body.as_bytes()) + 1;
    limits::check_shape(lines, shape.names.len())?;
    let missing = settings.missing.as_deref();
    let mut scanner = Scanner { shape: &shape, missing, is_text: vec![false; shape.names.len()] };
    let first = scanner.first_rows()?;
    scanner.is_text = first.columns.iter().map(|cells| matches!(cells, Cells::Spoilt)).collect();
    // A column that turns out to hold more than plain numbers is read again, as text.
    loop {
        let scanned = scanner.all_rows(lines)?;
        let as_texts = |cells| match cells {
            &Cells::Labels(ref dictionary) => Some(Texts::new(dictionary, missing)),
            _ => None,
        };
        let texts: Vec<Option<Texts>> = scanned.columns.par_iter().map(as_texts).collect();
        let table = conventions(settings, &shape, &scanned.columns, &texts);
        let unsettled = |at: &usize| !is_settled(&scanned.columns[*at], table);
        let unsettled: Vec<usize> = (0..texts.len()).filter(unsettled).collect();
        if !unsettled.is_empty() {
            unsettled.into_iter().for_each(|at| scanner.is_text[at] = true);
            continue;
        }
        let (converted, mut notes) = convert(texts, &shape.names, table)?;
        let columns = scanned.columns.into_iter().zip(converted).filter_map(|pair| match pair {
            (Cells::Numbers(values, _), _) => Some(values.into()),
            (_, converted) => converted,
        });
        if scanned.rows == 0 {
            return Err(Error::data(format!(
                "there are no rows below the header on line {}",
                shape.header_line
            )));
        }
        let frame = named(&shape.names, columns.collect(), scanned.rows, &mut notes)?;
        notes.extend(
            shape.totals_line.map(|line| format!("the totals on line {line} were skipped")),
        );
        let layout = Layout {
            separator: Some(shape.source.separator.into()),
            sheet: None,
            decimal: table.decimal,
            header_line: shape.header_line,
            empty_rows: scanned.empty_rows,
            notes,
        };
        return Ok((frame, layout));
    }
}

/// The only mark that plain numbers have, and whether it is beyond doubt.
fn only_mark(marks: &Marks) -> Option<(Decimal, bool)> {
    let only = |own: &Decimal| marks.seen[*own as usize] && !marks.seen[own.other() as usize];
    Decimal::BOTH.into_iter().find(only).map(|own| (own, marks.certain[own as usize]))
}

/// The decimal mark is the one that most columns show beyond doubt.
fn conventions<'a>(
    settings: &'a Reader,
    shape: &Shape<'a>,
    columns: &[Cells],
    texts: &[Option<Texts>],
) -> Conventions<'a> {
    let vote = |(cells, texts): (&Cells, &Option<Texts>)| match cells {
        Cells::Numbers(_, marks) => only_mark(marks).filter(|&(_, sure)| sure).map(|(own, _)| own),
        _ => texts.as_ref()?.decimal(),
    };
    let votes: Vec<Decimal> = columns.iter().zip(texts).filter_map(vote).collect();
    let [points, commas] = Decimal::BOTH.map(|mark| votes.iter().filter(|&&v| v == mark).count());
    let comma =
        commas > points || (commas == points && commas > 0 && shape.source.separator == b';');
    Conventions {
        source: shape.source,
        missing: settings.missing.as_deref(),
        decimal: settings.decimal.unwrap_or(if comma { Decimal::Comma } else { Decimal::Point }),
        given: settings.decimal.is_some(),
        shown: (points > 0) != (commas > 0),
    }
}

fn is_settled(cells: &Cells, table: Conventions) -> bool {
    match cells {
        Cells::Numbers(_, marks) => {
            marks.seen == [false; 2]
                || only_mark(marks).is_some_and(|(own, sure)| table.allows(own, sure))
        }
        Cells::Labels(_) => true,
        Cells::Spoilt => false,
    }
}

/// Each column of text as numbers or levels, and the notes on them.
fn convert(
    texts: Vec<Option<Texts>>,
    names: &[String],
    table: Conventions,
) -> Result<(Vec<Option<Column>>, Vec<String>)> {
    let one = |(texts, name): (Option<Texts>, &String)| {
        let mut notes = vec![];
        (texts.map(|texts| texts.into_column(name, table, &mut notes)).transpose(), notes)
    };
    let (columns, notes): (Vec<_>, Vec<_>) = texts.into_par_iter().zip(names).map(one).unzip();
    Ok((columns.into_iter().collect::<Result<_>>()?, notes.concat()))
}

/// Names the columns. Those without a name are dropped if they are empty or only number the rows.
fn named(
    names: &[String],
    columns: Vec<Column>,
    rows: usize,
    notes: &mut Vec<String>,
) -> Result<Frame> {
    let (mut kept, mut first) = (vec![], true);
    for (at, (name, column)) in names.iter().zip(columns).enumerate() {
        let unnamed = name.is_empty() || name == "Unnamed: 0" || name == "...1";
        if unnamed && column.gaps() == rows {
            continue;
        }
        let is_index = std::mem::take(&mut first) && unnamed;
        if is_index && numbers_rows(&column) {
            notes.push(
                "the first column has no name and numbers the rows, so it was skipped".into(),
            );
        } else if unnamed {
            let free = is_index && !names.iter().any(|name| name == "index");
            let name = if free { "index".into() } else { format!("column {}", at + 1) };
            notes.push(format!("column {} has no name, and is called {name:?}", at + 1));
            kept.push((name, column));
        } else {
            kept.push((name.clone(), column));
        }
    }
    Frame::of_length(rows, kept)
}

fn numbers_rows(column: &Column) -> bool {
    let Column::Numeric(values) = column else { return false };
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted.iter().all(|value| value.fract() == 0.) && sorted.is_sorted_by(|a, b| a < b)
}
