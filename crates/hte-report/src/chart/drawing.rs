//! From a plot's series to shapes.

use hte_core::distinct_names;

use super::Axis;
use super::canvas::{Chart, Type, width_of};
use super::colour::{GREY, Ink, PALE};
use super::layout::Layout;
use super::legend::{Legend, colour_bar, guide};
use super::mark::{Pen, Point};
use super::plot::{Look, Plot, Rule, strength};

impl Plot {
    fn turned<T>(&self, (position, value): (T, T)) -> (T, T) {
        if self.horizontal { (value, position) } else { (position, value) }
    }

    /// The series that stand side by side at each named position.
    fn neighbours(&self) -> Vec<String> {
        let named = self.position.names().is_some();
        let roomy = self.series.iter().filter(|series| named && series.mark.takes_room());
        distinct_names(roomy.map(|series| &series.name))
    }

    /// The size of the area inside the axes, given the usual one.
    fn size(&self, (width, height): (f64, f64)) -> (f64, f64) {
        let row = 8. + 14. * self.neighbours().len().max(1) as f64;
        match self.position.names() {
            Some(names) if self.horizontal => (0.85 * width, (row * names.len() as f64).max(60.)),
            Some(names) => (width.max(15. * names.len() as f64), height),
            None if self.square => (width.min(1.2 * height), width.min(1.2 * height)),
            None => (width, height),
        }
    }

    /// The axes and series, without the legend, around an area of about this `size`.
    pub(super) fn draw(&self, legend: &Legend, size: (f64, f64)) -> Chart {
        let marks = self.series.iter().flat_map(|series| series.mark.extent());
        let rules = self.rules.iter().map(|rule| match rule {
            Rule::Value(value) => (f64::NAN, *value),
            Rule::Position(position, _) => (*position, f64::NAN),
            Rule::Diagonal => (f64::NAN, f64::NAN),
        });
        let extent: Vec<Point> = marks.chain(rules).map(|point| self.turned(point)).collect();
        let (x, y) = self.turned((&self.position, &self.value));
        let (layout, mut chart) = Layout::draw(x, y, &extent, self.size(size));
        let mut inside = Chart::new(0., 0.);
        let neighbours = self.neighbours();
        // Where series stand side by side, a line shows which named position each belongs to.
        for between in
            (1..self.position.names().map_or(0, <[_]>::len)).filter(|_| neighbours.len() > 1)
        {
            let ends = self.turned((layout.x.ends(), layout.y.ends())).1;
            let ends = ends.map(|value| layout.pixel(self.turned((between as f64 - 0.5, value))));
            inside.line(&ends, Ink::new(PALE, 0.5));
        }
        for layer in 0..4 {
            if layer == 2 {
                self.rules.iter().for_each(|rule| self.draw_rule(&mut inside, &layout, rule));
            }
            for series in self.series.iter().filter(|series| series.mark.layer() == layer) {
                let room = 0.7 / neighbours.len().max(1) as f64;
                let place = neighbours.iter().position(|name| *name == series.name);
                let shift = place.map_or(0., |place| (place as f64 + 0.5) * room - 0.35);
                let pixel = |(at, value): Point| layout.pixel(self.turned((at + shift, value)));
                let faint = series.look == Look::Faint;
                let ink = if faint { Ink::new(PALE, 1.) } else { legend.ink(&series.name) };
                series.mark.draw(&mut inside, &Pen { pixel: &pixel, ink, reach: 0.48 * room });
            }
        }
        chart.clipped(layout.corner, layout.far_corner(), &inside);
        match &self.bins {
            Some((label, most)) => {
                chart.above(&colour_bar(&Axis::linear(label), (0., *most), |n| strength(n, *most)))
            }
            None => chart,
        }
    }

    fn draw_rule(&self, chart: &mut Chart, layout: &Layout, rule: &Rule) {
        let (positions, values) = self.turned((layout.x.ends(), layout.y.ends()));
        let ends = match rule {
            Rule::Value(value) => positions.map(|position| (position, *value)),
            Rule::Position(position, _) => values.map(|value| (*position, value)),
            Rule::Diagonal => positions.map(|position| (position, position)),
        };
        let ends = ends.map(|end| layout.pixel(self.turned(end)));
        chart.line(&ends, guide());
        if let Rule::Position(_, label) = rule
            && ends[1].0.is_finite()
        {
            let (x, y) = ends[1];
            let fits = x + width_of(label) + 8. < layout.far_corner().0;
            let (x, style) = if fits { (x + 5., Type::LEFT) } else { (x - 5., Type::RIGHT) };
            chart.text((x, y + 8.), label, style.coloured(GREY));
        }
    }
}

impl From<Plot> for Chart {
    fn from(plot: Plot) -> Self {
        let legend = Legend::of([&plot]);
        let body = plot.draw(&legend, (520., 290.));
        legend.draw(body.width.max(480.)).above(&body)
    }
}
