//! A page as one HTML file.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::page::Block;
use crate::words::{counted, printable};
use crate::{Page, Table};

/// A longer table is folded until the reader opens it.
const LONG_TABLE: usize = 25;
/// A table of more characters across is set smaller, and may break the line before an interval.
const WIDE_TABLE: usize = 105;

impl Page {
    /// The whole report as one HTML file, without scripts or outside resources.
    pub fn to_html(&self) -> String {
        let mut figures = 0;
        let document = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy"
                        content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (printable(&self.title)) }
                    style { (PreEscaped(include_str!("report.css"))) }
                }
                body {
                    h1 { (printable(&self.title)) }
                    section.finding { @for text in &self.finding { p { (printable(text)) } } }
                    @for (content, _) in &self.blocks { (block(content, &mut figures)) "\n" }
                    @if !self.methods.is_empty() {
                        h2 { "Methods" }
                        p { (printable(&self.methods.join(" "))) }
                    }
                }
            }
        };
        document.into_string()
    }
}

fn block(block: &Block, figures: &mut usize) -> Markup {
    match block {
        Block::Heading(text) => html! { h2 { (printable(text)) } },
        Block::Paragraph(text) => html! { p { (printable(text)) } },
        Block::List(items) => html! { ul { @for item in items { li { (printable(item)) } } } },
        Block::Table(content) if content.rows.len() > LONG_TABLE => html! {
            details {
                summary { (printable(&content.caption)) " (" (counted(content.rows.len(), "row")) ")" }
                (table(content, ""))
            }
        },
        Block::Table(content) => table(content, &content.caption),
        Block::Figure { name, caption, chart } => {
            *figures += 1;
            html! {
                figure id=(name) {
                    (PreEscaped(chart.to_svg(caption)))
                    figcaption { b { "Figure " (figures) ". " } (printable(caption)) }
                }
            }
        }
    }
}

fn table(table: &Table, caption: &str) -> Markup {
    let (numeric, wide) = (table.numeric(), table.width() > WIDE_TABLE);
    let text = |at: usize, cell: &str| match cell.split_once(" (").filter(|_| wide && numeric[at]) {
        Some((value, interval)) => {
            html! { (printable(value)) " " span { "(" (printable(interval)) } }
        }
        None => html! { (printable(cell)) },
    };
    let class = |at: usize| numeric[at].then_some("number");
    html! {
        @if !caption.is_empty() { p.caption { (printable(caption)) } }
        div.table { table.wide[wide] {
            thead { tr {
                @for (at, name) in table.header.iter().enumerate() {
                    th class=[class(at)] { (printable(name)) }
                }
            } }
            tbody { @for row in &table.rows { tr {
                @for (at, cell) in row.iter().enumerate() {
                    td class=[class(at).filter(|_| cell.len() < 32)] { (text(at, cell)) }
                }
            } } }
        } }
    }
}
