//! A table of values as colours.

use super::Axis;
use super::canvas::{Chart, Type, rectangle, widest, width_of};
use super::colour::{BLACK, GREY, WHITE, shade};
use super::layout::Layout;
use super::legend::colour_bar;

/// Values by named column and row: blue above 0, vermilion below, and written out where they fit.
#[derive(Debug, Clone)]
pub struct HeatMap {
    columns: Axis,
    rows: Axis,
    value: Axis,
    cells: Vec<((f64, f64), f64)>,
}

impl HeatMap {
    /// From two axes of [categories](Axis::categories), an axis for the colours, and each cell's
    /// value by column and row. A cell without a value shows a dash.
    pub fn new(
        columns: Axis,
        rows: Axis,
        value: Axis,
        cell: impl Fn(usize, usize) -> Option<f64>,
    ) -> Self {
        let height = count(&rows);
        let places = (0..count(&columns)).flat_map(|x| (0..height).map(move |y| (x, y)));
        let cells = places.map(|(x, y)| ((x as f64, y as f64), cell(x, y).unwrap_or(f64::NAN)));
        Self { cells: cells.collect(), columns, rows, value }
    }

    fn text(&self, value: f64) -> String {
        match value {
            0. => "0".into(),
            _ if value.is_finite() => self.value.unit.number(value).replace('-', "−"),
            _ => "–".into(),
        }
    }
}

fn count(axis: &Axis) -> usize {
    axis.names().map_or(0, <[String]>::len)
}

impl From<HeatMap> for Chart {
    fn from(map: HeatMap) -> Self {
        let finite = || map.cells.iter().map(|cell| cell.1).filter(|value| value.is_finite());
        let span = (finite().fold(0., f64::min), finite().fold(0., f64::max));
        let (low, high) = map.value.range.unwrap_or(if span.0 == span.1 { (0., 1.) } else { span });
        let strength = |value: f64| value / low.abs().max(high.abs());
        let columns = count(&map.columns).max(1) as f64;
        let needed = widest(map.cells.iter().map(|cell| map.text(cell.1))) + 10.;
        let width = (600. / columns).clamp(17., needed.max(84.));
        let size = (width * columns, 21. * count(&map.rows).max(1) as f64);
        let (layout, mut chart) = Layout::draw(&map.columns, &map.rows, &[], size);
        for &(place, value) in &map.cells {
            let ((x, y), text) = (layout.pixel(place), map.text(value));
            let mut colour = GREY;
            if value.is_finite() {
                let corners = rectangle((x - width / 2. + 1., y - 10.), (x + width / 2., y + 10.));
                chart.area(&corners, &shade(strength(value)), 1.);
                colour = if strength(value).abs() > 0.65 { WHITE } else { BLACK };
            }
            if needed <= width + 6. || (!value.is_finite() && width_of(&text) < width) {
                chart.text((x, y), &text, Type::CENTRE.coloured(colour));
            }
        }
        chart.above(&colour_bar(&map.value, (low, high), strength))
    }
}
