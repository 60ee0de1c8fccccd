//! Charts as SVG, with labelled axes and colours that colour-blind readers can tell apart.
//!
//! | builder | draws |
//! | --- | --- |
//! | [`Plot`] | lines, bands, points with error bars, bars, histograms, boxes, violins, a binned density |
//! | [`Panels`] | several plots under one legend |
//! | [`Forest`] | named estimates with their intervals, in figures and in numbers |
//! | [`HeatMap`] | a table of values as colours |
//! | [`Diagram`] | boxes and arrows |
//!
//! Values that are not finite, or not positive on a log axis, are left out.

mod axis;
mod canvas;
mod colour;
mod diagram;
mod drawing;
mod forest;
mod heat_map;
mod layout;
mod legend;
mod mark;
mod panels;
mod plot;
mod scale;
#[cfg(test)]
mod tests;

pub use axis::Axis;
pub use canvas::Chart;
pub use diagram::{Diagram, Tone};
pub use forest::Forest;
pub use heat_map::HeatMap;
pub use panels::Panels;
pub use plot::Plot;
