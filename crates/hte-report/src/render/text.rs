//! A page's summary for a terminal.

use textwrap::core::display_width;
use textwrap::{Options, WordSeparator, WordSplitter};

use crate::page::Block;
use crate::words::printable;
use crate::{Page, Table};

const WIDTH: usize = 100;
const GAP: &str = "  ";

impl Page {
    /// The finding and the [summary](Self::summary), as plain text for a terminal.
    pub fn to_text(&self) -> String {
        let mut parts = vec![underlined(&self.title, "=")];
        parts.extend(self.finding.iter().map(|paragraph| wrap(paragraph, WIDTH).join("\n")));
        let mut heading = None;
        for (block, in_summary) in &self.blocks {
            let part = match block {
                Block::Heading(text) => {
                    heading = Some(underlined(text, "-"));
                    continue;
                }
                Block::Paragraph(text) if *in_summary => wrap(text, WIDTH).join("\n"),
                Block::List(items) if *in_summary => {
                    let bullet =
                        |item: &String| format!("- {}", wrap(item, WIDTH - 2).join("\n  "));
                    items.iter().map(bullet).collect::<Vec<_>>().join("\n")
                }
                Block::Table(rows) if *in_summary => table(rows),
                _ => continue,
            };
            parts.push(heading.take().into_iter().chain([part]).collect::<Vec<_>>().join("\n"));
        }
        parts.join("\n\n") + "\n"
    }
}

fn wrap(text: &str, width: usize) -> Vec<String> {
    let options = Options::new(width)
        .word_separator(WordSeparator::AsciiSpace)
        .word_splitter(WordSplitter::NoHyphenation)
        .break_words(false);
    textwrap::wrap(&printable(text), options).into_iter().map(String::from).collect()
}

fn underlined(text: &str, rule: &str) -> String {
    let text = printable(text);
    format!("{text}\n{}", rule.repeat(display_width(&text).min(WIDTH)))
}

fn table(table: &Table) -> String {
    let limits = limits(table);
    let wrapped = |row: &Vec<String>| -> Vec<Vec<String>> {
        row.iter().zip(&limits).map(|(cell, &limit)| wrap(cell, limit)).collect()
    };
    let mut rows: Vec<_> = [&table.header].into_iter().chain(&table.rows).map(wrapped).collect();
    let widest = |at: usize| rows.iter().flat_map(|row| &row[at]).map(|l| display_width(l)).max();
    let widths: Vec<usize> = (0..limits.len()).map(|at| widest(at).unwrap_or(0)).collect();
    rows.insert(1, widths.iter().map(|&width| vec!["-".repeat(width)]).collect());
    let numeric = table.numeric();
    let mut lines = if table.caption.is_empty() { vec![] } else { wrap(&table.caption, WIDTH) };
    for row in &rows {
        for line in 0..row.iter().map(Vec::len).max().unwrap_or(0) {
            let padded = |at: usize| {
                let text = row[at].get(line).map_or("", String::as_str);
                let padding = " ".repeat(widths[at] - display_width(text));
                if numeric[at] { padding + text } else { text.to_owned() + &padding }
            };
            let cells: Vec<String> = (0..widths.len()).map(padded).collect();
            lines.push(cells.join(GAP).trim_end().into());
        }
    }
    lines.join("\n")
}

/// The width at which each column wraps: its widest cell's, with the widest columns cut to fit.
fn limits(table: &Table) -> Vec<usize> {
    let widest = |at: usize| {
        let cells = table.rows.iter().map(|row| display_width(&printable(&row[at])));
        cells.fold(display_width(&table.header[at]).min(14), usize::max).max(1)
    };
    let widths: Vec<usize> = (0..table.header.len()).map(widest).collect();
    let total = |cap: usize| widths.iter().map(|&width| width.min(cap) + GAP.len()).sum::<usize>();
    let cap = (24..WIDTH).rev().find(|&cap| total(cap) <= WIDTH + GAP.len()).unwrap_or(24);
    widths.iter().map(|&width| width.min(cap)).collect()
}
