//! The results of `hte`'s studies as terminal text, SVG figures and one self-contained HTML file.
//!
//! A result implements [`Report`] once, by filling a [`Page`] with words, [`Table`]s and
//! [charts](chart). All text stays text in every form, whatever a user named a column or level.
//!
//! ```
//! use hte_core::Estimate;
//! use hte_report::chart::Forest;
//! use hte_report::{Page, Table, Unit};
//!
//! let (unit, benefit) = (Unit::POINTS, Estimate::normal(0.078, 0.027));
//! let mut page = Page::new("Average benefit");
//! page.finding(format!("The average benefit is {}.", unit.prose(&benefit)));
//! page.summary(|page| {
//!     let table = Table::new("By age", ["Age", &unit.label("Benefit")]);
//!     page.table(table.row(["<65", &unit.estimate(&benefit)]));
//! });
//! let forest = Forest::new(unit.axis("Benefit")).reference(0.).row("<65", &benefit);
//! page.figure("benefit", "Benefit by age, with 95% intervals.", forest);
//! assert!(page.to_text().contains("7.8 percentage points (95% CI 2.5 to 13.1)"));
//! assert!(page.to_html().contains("&lt;65"));
//! assert_eq!(page.figures().count(), 1);
//! ```

pub mod chart;
mod effect;
mod evaluation;
mod page;
mod render;
mod risk;
pub mod sections;
mod simulation;
mod study;
mod table;
mod unit;
mod uplift;
mod validation;
pub mod words;

pub use page::{Page, Report};
pub use table::Table;
pub use unit::Unit;
