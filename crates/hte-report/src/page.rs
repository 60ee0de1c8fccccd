//! The document that every form of a report is made from.

use crate::Table;
use crate::chart::Chart;
use crate::words::count;

/// The most rows of a table, and items of a list. `result.json` has the rest.
const MOST_ROWS: usize = 500;
const MOST_ITEMS: usize = 50;

/// A result that can be shown to a reader.
pub trait Report {
    /// The finding, tables, figures and methods.
    fn page(&self) -> Page;
}

/// A report: the finding in plain words, then the blocks in order, then the methods.
#[derive(Debug, Clone)]
pub struct Page {
    pub(crate) title: String,
    pub(crate) finding: Vec<String>,
    /// Each block, and whether it is part of the summary.
    pub(crate) blocks: Vec<(Block, bool)>,
    pub(crate) methods: Vec<String>,
    in_summary: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Block {
    Heading(String),
    Paragraph(String),
    List(Vec<String>),
    Table(Table),
    Figure { name: String, caption: String, chart: Chart },
}

impl Page {
    /// An empty page.
    pub fn new(title: impl Into<String>) -> Self {
        let title = title.into();
        Self { title, finding: vec![], blocks: vec![], methods: vec![], in_summary: false }
    }

    /// Adds a paragraph to the finding, with which every form of the report opens.
    pub fn finding(&mut self, text: impl Into<String>) {
        self.finding.push(text.into());
    }

    /// Adds sentences to the methods paragraph, which closes the report.
    pub fn methods(&mut self, text: impl Into<String>) {
        self.methods.push(text.into());
    }

    /// Starts a section. The summary shows the heading if it shows any of the section's blocks.
    pub fn heading(&mut self, text: impl Into<String>) {
        self.push(Block::Heading(text.into()));
    }

    /// Adds a paragraph.
    pub fn paragraph(&mut self, text: impl Into<String>) {
        self.push(Block::Paragraph(text.into()));
    }

    /// Adds a bulleted list, unless it is empty. Items past the 50th are only counted.
    pub fn list(&mut self, items: impl IntoIterator<Item = String>) {
        let mut items: Vec<String> = items.into_iter().collect();
        if items.len() > MOST_ITEMS {
            let rest = items.drain(MOST_ITEMS..).len();
            items.push(format!("and {} more", count(rest)));
        }
        if !items.is_empty() {
            self.push(Block::List(items));
        }
    }

    /// Adds a table, unless it has no rows. Rows past the 500th are only counted.
    pub fn table(&mut self, mut table: Table) {
        if table.rows.len() > MOST_ROWS {
            let all = count(table.rows.len());
            table.caption += &format!(" Only the first {MOST_ROWS} of {all} rows are shown.");
            table.rows.truncate(MOST_ROWS);
        }
        if !table.rows.is_empty() {
            self.push(Block::Table(table));
        }
    }

    /// Adds a figure. Its `name`, made safe and unique, is the stem of its file.
    pub fn figure(&mut self, name: &str, caption: impl Into<String>, chart: impl Into<Chart>) {
        let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty());
        let stem = words.collect::<Vec<_>>().join("-").to_lowercase();
        let stem = if stem.is_empty() { "figure" } else { &stem[..stem.len().min(60)] };
        let mut name = stem.to_owned();
        for number in 2.. {
            if self.charts().all(|(taken, ..)| taken != name) {
                break;
            }
            name = format!("{stem}-{number}");
        }
        self.push(Block::Figure { name, caption: caption.into(), chart: chart.into() });
    }

    /// Makes the tables, lists and paragraphs that `add` adds part of the summary too.
    pub fn summary(&mut self, add: impl FnOnce(&mut Self)) {
        let before = std::mem::replace(&mut self.in_summary, true);
        add(self);
        self.in_summary = before;
    }

    /// Adds a second view of things already shown, such as another score's curves. Its figures'
    /// names start with `name`, its captions with `label`, and none of it is in the summary.
    pub(crate) fn aside(&mut self, name: &str, label: &str, add: impl FnOnce(&mut Self)) {
        let mut aside = Self::new("");
        add(&mut aside);
        for (block, _) in aside.blocks {
            match block {
                Block::Figure { name: own, caption, chart } => {
                    self.figure(&format!("{name} {own}"), format!("{label} {caption}"), chart);
                }
                Block::Table(table) => {
                    self.table(Table { caption: format!("{label} {}", table.caption), ..table });
                }
                other => self.push(other),
            }
        }
    }

    /// Each figure's name and the text of its SVG file.
    pub fn figures(&self) -> impl Iterator<Item = (&str, String)> {
        self.charts().map(|(name, caption, chart)| (name, chart.to_svg(caption)))
    }

    fn charts(&self) -> impl Iterator<Item = (&str, &str, &Chart)> {
        self.blocks.iter().filter_map(|(block, _)| match block {
            Block::Figure { name, caption, chart } => Some((&name[..], &caption[..], chart)),
            _ => None,
        })
    }

    fn push(&mut self, block: Block) {
        self.blocks.push((block, self.in_summary));
    }
}
