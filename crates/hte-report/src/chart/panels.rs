//! Small plots in a grid.

use super::Plot;
use super::canvas::{Chart, Type, shorten};
use super::legend::Legend;

/// Plots in a grid under one legend, in which a series has the same colour throughout.
///
/// Collect pairs of a title and a plot into it. To share a scale, give each the same
/// [range](super::Axis::range).
#[derive(Debug, Clone, Default)]
pub struct Panels(Vec<(String, Plot)>);

impl Panels {
    /// Adds a plot under its title.
    pub fn panel(mut self, title: impl Into<String>, plot: Plot) -> Self {
        self.0.push((title.into(), plot));
        self
    }
}

impl<S: Into<String>> FromIterator<(S, Plot)> for Panels {
    fn from_iter<I: IntoIterator<Item = (S, Plot)>>(panels: I) -> Self {
        Self(panels.into_iter().map(|(title, plot)| (title.into(), plot)).collect())
    }
}

impl From<Panels> for Chart {
    fn from(Panels(panels): Panels) -> Self {
        let legend = Legend::of(panels.iter().map(|(_, plot)| plot));
        let (columns, size) = match panels.len() {
            0 | 1 => (1, (520., 290.)),
            2 | 4 => (2, (320., 230.)),
            _ => (3, (205., 165.)),
        };
        let drawn: Vec<Chart> = panels.iter().map(|(_, plot)| plot.draw(&legend, size)).collect();
        let width = drawn.iter().map(|chart| chart.width).fold(1., f64::max);
        let columns = columns.min((940. / width).max(1.) as usize);
        let mut grid = Chart::new(width * columns as f64, 0.);
        for (panels, drawn) in panels.chunks(columns).zip(drawn.chunks(columns)) {
            for (column, ((title, _), chart)) in panels.iter().zip(drawn).enumerate() {
                let right = width * (column + 1) as f64;
                let middle = (right - (width - 40.) / 2., grid.height + 14.);
                grid.text(middle, &shorten(title, 0.9 * (width - 50.)), Type::CENTRE.bold(true));
                grid.place((right - chart.width, grid.height + 20.), chart);
            }
            grid.height += 22. + drawn.iter().map(|chart| chart.height).fold(0., f64::max);
        }
        legend.draw(grid.width.max(480.)).above(&grid)
    }
}
