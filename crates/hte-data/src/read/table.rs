//! From text to named columns.

use hte_core::{Column, Error, Frame, Result};
use rayon::prelude::*;

use super::header::Shape;
use super::labels::{Conventions, Texts};
use super::number::{Decimal, Marks};
use super::records::line_ends;
use super::scan::{Cells, Scanned, Scanner};
use super::{Layout, Reader, limits};

pub(super) fn read(settings: &Reader, text: &str) -> Result<(Frame, Layout)> {
    let shape = Shape::find(text, settings.separator)?;
    let body = text[shape.body.clone()].trim_matches(['\r', '\n']);
    let lines = line_ends(body.as_bytes()) + 1;
    limits::check_shape(lines, shape.names.len())?;
    let (scanned, table) = scan(settings, &shape, lines)?;
    if scanned.rows == 0 {
        let line = shape.header_line;
        return Err(Error::Malformed(format!("there are no rows below the header on line {line}")));
    }
    let (columns, mut notes) = convert(scanned.columns, &shape.names, table)?;
    let frame = named(&shape.names, columns, scanned.rows, &mut notes)?;
    notes.extend(shape.totals_line.map(|line| format!("the totals on line {line} were skipped")));
    let layout = Layout {
        separator: Some(shape.source.separator.into()),
        sheet: None,
        decimal: table.decimal,
        header_line: shape.header_line,
        empty_rows: scanned.empty_rows,
        notes,
    };
    Ok((frame, layout))
}

/// Scans the rows, and again if a column turns out to hold more than plain numbers.
fn scan<'a>(
    settings: &'a Reader,
    shape: &Shape<'a>,
    lines: usize,
) -> Result<(Scanned, Conventions<'a>)> {
    let missing = settings.missing.as_deref();
    let mut scanner = Scanner { shape, missing, is_text: vec![false; shape.names.len()] };
    let first = scanner.first_rows()?;
    scanner.is_text = first.columns.iter().map(|cells| matches!(cells, Cells::Spoilt)).collect();
    loop {
        let scanned = scanner.all_rows(lines)?;
        let table = conventions(settings, shape, &scanned.columns);
        if scanned.columns.iter().all(|cells| is_settled(cells, table)) {
            return Ok((scanned, table));
        }
        for (is_text, cells) in scanner.is_text.iter_mut().zip(&scanned.columns) {
            *is_text |= !is_settled(cells, table);
        }
    }
}

/// The only mark that plain numbers have, and whether it is beyond doubt.
fn only_mark(marks: &Marks) -> Option<(Decimal, bool)> {
    let only = |own: &Decimal| marks.seen[*own as usize] && !marks.seen[own.other() as usize];
    Decimal::BOTH.into_iter().find(only).map(|own| (own, marks.certain[own as usize]))
}

/// The decimal mark is the one that most columns show beyond doubt.
fn conventions<'a>(settings: &'a Reader, shape: &Shape<'a>, columns: &[Cells]) -> Conventions<'a> {
    let missing = settings.missing.as_deref();
    let vote = |cells: &Cells| match cells {
        Cells::Numbers(_, marks) => only_mark(marks).filter(|&(_, sure)| sure).map(|(own, _)| own),
        Cells::Labels(dictionary) => Texts::new(dictionary, missing).decimal(),
        Cells::Spoilt => None,
    };
    let votes: Vec<Decimal> = columns.par_iter().filter_map(vote).collect();
    let [points, commas] = Decimal::BOTH.map(|mark| votes.iter().filter(|&&v| v == mark).count());
    let comma =
        commas > points || (commas == points && commas > 0 && shape.source.separator == b';');
    Conventions {
        source: shape.source,
        missing,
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

/// Each column as numbers or levels, and the notes on them.
fn convert(
    columns: Vec<Cells>,
    names: &[String],
    table: Conventions,
) -> Result<(Vec<Column>, Vec<String>)> {
    let one = |(cells, name): (Cells, &String)| {
        let mut notes = vec![];
        let column = match cells {
            Cells::Numbers(values, _) => Ok(values.into()),
            Cells::Labels(dictionary) => {
                Texts::new(&dictionary, table.missing).into_column(name, table, &mut notes)
            }
            Cells::Spoilt => Err(Error::column(name, "could not be read")),
        };
        (column, notes)
    };
    let (columns, notes): (Vec<_>, Vec<_>) = columns.into_par_iter().zip(names).map(one).unzip();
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
