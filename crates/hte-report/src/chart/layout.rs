//! Two axes around an area, with room for their text.

use super::Axis;
use super::canvas::{Chart, Pixel, Type, lines_of, shorten, widest};
use super::colour::{BLACK, GRID, Ink};
use super::scale::Scale;

/// The height of a line of text.
pub(super) const LINE: f64 = 15.;
/// The most room that a name gets.
pub(super) const NAME_WIDTH: f64 = 230.;

/// The area inside the axes, on a chart that has them drawn.
pub(super) struct Layout {
    pub x: Scale,
    pub y: Scale,
    /// The area's top left corner.
    pub corner: Pixel,
    pub size: (f64, f64),
    /// Whether the vertical axis runs downwards, as a list of names does.
    downwards: bool,
}

impl Layout {
    /// Draws the axes around an area of this `size`, wide enough for the `points`.
    pub(super) fn draw(
        x: &Axis,
        y: &Axis,
        points: &[(f64, f64)],
        size: (f64, f64),
    ) -> (Self, Chart) {
        let x_scale = Scale::fit(x, points.iter().map(|p| p.0), (size.0 / 70.).max(4.) as usize);
        let y_scale = Scale::fit(y, points.iter().map(|p| p.1), (size.1 / 45.).max(4.) as usize);
        let y_label = lines_of(&y.label, size.1.max(150.) + 30., 3);
        let y_ticks = widest(y_scale.ticks.iter().map(|(_, text)| text)).min(NAME_WIDTH);
        let below = TickText::fit(&x_scale, size.0, x.names().is_some());
        let left = (y_ticks + 18. + LINE * y_label.len() as f64).max(below.overhang);
        let top = 10f64.max((widest(&y_label) - size.1) / 2.);
        let downwards = y.names().is_some();
        let layout = Self { x: x_scale, y: y_scale, corner: (left, top), size, downwards };
        let mut chart = Chart::new(left + size.0 + 18., 0.);
        layout.draw_y(&mut chart, &y_label);
        let bottom = layout.draw_x(&mut chart, x, &below);
        chart.height = bottom.max(2. * top + size.1);
        (layout, chart)
    }

    /// Where a point of the data lies.
    pub(super) fn pixel(&self, (x, y): (f64, f64)) -> Pixel {
        let down = if self.downwards { self.y.share(y) } else { 1. - self.y.share(y) };
        (self.corner.0 + self.x.share(x) * self.size.0, self.corner.1 + down * self.size.1)
    }

    /// The area's bottom right corner.
    pub(super) fn far_corner(&self) -> Pixel {
        (self.corner.0 + self.size.0, self.corner.1 + self.size.1)
    }

    fn draw_y(&self, chart: &mut Chart, label: &[String]) {
        let ((left, top), (right, bottom)) = (self.corner, self.far_corner());
        for (value, text) in &self.y.ticks {
            let (_, y) = self.pixel((1., *value));
            if !self.downwards {
                chart.line(&[(left, y), (right, y)], Ink::new(GRID, 1.));
            }
            chart.line(&[(left - 4., y), (left, y)], Ink::new(BLACK, 1.));
            chart.text((left - 7., y), &shorten(text, NAME_WIDTH), Type::RIGHT);
        }
        chart.line(&[(left, top), (left, bottom)], Ink::new(BLACK, 1.));
        for (number, line) in label.iter().enumerate() {
            let at = (10. + LINE * number as f64, (top + bottom) / 2.);
            chart.text(at, line, Type::CENTRE.turned(90.));
        }
    }

    fn draw_x(&self, chart: &mut Chart, axis: &Axis, text: &TickText) -> f64 {
        let ((left, top), (_, bottom)) = (self.corner, self.far_corner());
        if self.downwards && axis.names().is_none() {
            for (value, _) in &self.x.ticks {
                let (x, _) = self.pixel((*value, 0.));
                chart.line(&[(x, top), (x, bottom)], Ink::new(GRID, 1.));
            }
        }
        text.draw(chart, &self.x, &axis.label, (left, bottom), self.size.0)
    }
}

/// The text under a horizontal axis: level if it fits, else slanted.
pub(super) struct TickText {
    lines: Vec<Vec<String>>,
    slanted: bool,
    height: f64,
    /// How far slanted text may reach left of the axis.
    overhang: f64,
}

impl TickText {
    pub(super) fn fit(scale: &Scale, length: f64, named: bool) -> Self {
        let texts = || scale.ticks.iter().map(|(_, text)| text);
        let room = if named { length / scale.ticks.len() as f64 - 4. } else { f64::INFINITY };
        let lines: Vec<Vec<String>> = texts().map(|text| lines_of(text, room, 3)).collect();
        if lines.iter().flatten().all(|line| !line.is_empty() && !line.contains('…')) {
            let height = LINE * lines.iter().map(Vec::len).max().unwrap_or(0) as f64;
            return Self { lines, slanted: false, height, overhang: 0. };
        }
        let lines: Vec<Vec<String>> = texts().map(|text| vec![shorten(text, 170.)]).collect();
        let reach = 0.71 * widest(lines.iter().flatten()) + 10.;
        Self { lines, slanted: true, height: reach, overhang: reach - room / 2. }
    }

    /// Draws the axis from `start`, with ticks and label, and returns the height at which it ends.
    pub(super) fn draw(
        &self,
        chart: &mut Chart,
        scale: &Scale,
        label: &str,
        start: Pixel,
        length: f64,
    ) -> f64 {
        let (left, y) = start;
        chart.line(&[start, (left + length, y)], Ink::new(BLACK, 1.));
        let style = if self.slanted { Type::RIGHT.turned(45.) } else { Type::CENTRE };
        for ((value, _), lines) in scale.ticks.iter().zip(&self.lines) {
            let x = left + scale.share(*value) * length;
            chart.line(&[(x, y), (x, y + 4.)], Ink::new(BLACK, 1.));
            for (number, line) in lines.iter().enumerate() {
                chart.text((x, y + 13. + LINE * number as f64), line, style);
            }
        }
        let mut y = y + self.height + 4.;
        for line in lines_of(label, length + 30., 3) {
            y += LINE;
            chart.text((left + length / 2., y), &line, Type::CENTRE);
        }
        y + 12.
    }
}
