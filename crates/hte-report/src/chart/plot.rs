//! Series on a pair of axes.

use hte_core::{Estimate, distinct_names};

use super::Axis;
use super::canvas::{Chart, Ink, Type, width_of};
use super::colour::{GREY, PALE};
use super::layout::Layout;
use super::legend::{Legend, colour_bar, guide};
use super::mark::{Mark, Pen, Point};

/// Series over an axis of positions and an axis of values.
///
/// Each name gets a colour, in order of appearance, and a place in the legend unless it is empty.
/// Marks of the same name share both, as a line and its band should.
#[derive(Debug, Clone)]
pub struct Plot {
    position: Axis,
    value: Axis,
    pub(super) series: Vec<Series>,
    rules: Vec<Rule>,
    /// The label of the bins' colours and their highest value.
    bins: Option<(String, f64)>,
    horizontal: bool,
    square: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Series {
    pub name: String,
    pub look: Look,
    pub mark: Mark,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Look {
    Colour,
    Guide,
    Faint,
}

#[derive(Debug, Clone)]
enum Rule {
    Value(f64),
    Position(f64, String),
    Diagonal,
}

impl Plot {
    /// An empty plot with positions along the bottom and values upwards.
    pub fn new(position: Axis, value: Axis) -> Self {
        let (series, rules) = (vec![], vec![]);
        Self { position, value, series, rules, bins: None, horizontal: false, square: false }
    }

    /// Lists the positions downwards and the values along the bottom, which suits long names.
    pub fn horizontal(self) -> Self {
        Self { horizontal: true, ..self }
    }

    /// Makes both axes equally long, as for a ROC curve.
    pub fn square(self) -> Self {
        Self { square: true, ..self }
    }

    /// A line through pairs of position and value. It breaks at a value that is NaN.
    pub fn line(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.add(name, Look::Colour, Mark::Line(points.into_iter().collect()))
    }

    /// A dashed grey line to compare with, such as "Treat all".
    pub fn guide(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.add(name, Look::Guide, Mark::Line(points.into_iter().collect()))
    }

    /// A faint line outside the legend, for one of many.
    pub fn faint(self, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.add("", Look::Faint, Mark::Line(points.into_iter().collect()))
    }

    /// A band through triples of position, low value and high value. It breaks at NaN.
    pub fn band(self, name: &str, points: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        let points: Vec<_> = points.into_iter().collect();
        points.split(|(x, low, high)| !(x + low + high).is_finite()).fold(self, |plot, run| {
            let outline =
                run.iter().map(|p| (p.0, p.1)).chain(run.iter().rev().map(|p| (p.0, p.2)));
            plot.add(name, Look::Colour, Mark::Band(outline.collect()))
        })
    }

    /// A line through estimates, with their intervals as a band.
    pub fn curve<'a>(
        self,
        name: &str,
        points: impl IntoIterator<Item = (f64, &'a Estimate)>,
    ) -> Self {
        let points: Vec<_> = points.into_iter().collect();
        let ends = |(x, estimate): &(f64, &Estimate)| {
            let (low, high) = estimate.interval().unwrap_or((f64::NAN, f64::NAN));
            (*x, low, high)
        };
        self.band(name, points.iter().map(ends)).line(
            name,
            points.iter().map(|(x, estimate)| (*x, estimate.value().unwrap_or(f64::NAN))),
        )
    }

    /// Symbols at pairs of position and value.
    pub fn points(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points.into_iter().filter(|&point| self.admits(point));
        let mark = Mark::Points(points.map(|point| (point, None)).collect());
        self.add(name, Look::Colour, mark)
    }

    /// Symbols with error bars. An undefined estimate is left out.
    pub fn estimates<'a>(
        self,
        name: &str,
        points: impl IntoIterator<Item = (f64, &'a Estimate)>,
    ) -> Self {
        let defined = |(x, estimate): (f64, &Estimate)| {
            Some(((x, estimate.value().ok()?), estimate.interval().ok()))
        };
        let points = points.into_iter().filter_map(defined).filter(|&(at, _)| self.admits(at));
        let mark = Mark::Points(points.collect());
        self.add(name, Look::Colour, mark)
    }

    /// Bars from 0, at pairs of a [named](Axis::categories) position and a value.
    pub fn bars(self, name: &str, bars: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mark = Mark::Bars(bars.into_iter().filter(|&bar| self.admits(bar)).collect());
        self.add(name, Look::Colour, mark)
    }

    /// A translucent histogram with one more edge than heights. Negative heights hang below the
    /// axis: see [`Axis::mirrored`].
    pub fn histogram(
        self,
        name: &str,
        edges: &[f64],
        heights: impl IntoIterator<Item = f64>,
    ) -> Self {
        let tops = edges.windows(2).zip(heights).flat_map(|(bin, y)| [(bin[0], y), (bin[1], y)]);
        let mut outline: Vec<Point> = tops.collect();
        if let (Some(&(first, _)), Some(&(last, _))) = (outline.first(), outline.last()) {
            outline.extend([(last, 0.), (first, 0.)]);
        }
        self.add(name, Look::Colour, Mark::Histogram(outline))
    }

    /// A box at a named position, from the lower whisker, the three quartiles and the upper whisker.
    pub fn box_at(self, name: &str, position: f64, summary: [f64; 5]) -> Self {
        self.add(name, Look::Colour, Mark::Box(position, summary))
    }

    /// A violin at a named position, from its median and rising pairs of a value and its density.
    pub fn violin(
        self,
        name: &str,
        position: f64,
        median: f64,
        density: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let density: Vec<(f64, f64)> = density.into_iter().collect();
        let highest = density.iter().fold(f64::MIN_POSITIVE, |highest, pair| highest.max(pair.1));
        let shape = density.iter().map(|(value, density)| (*value, density / highest)).collect();
        self.add(name, Look::Colour, Mark::Violin((position, median), shape))
    }

    /// A density in two dimensions. Each bin is its span of positions, its span of values and the
    /// amount in it, which `label` names. Empty bins stay white.
    pub fn bins(
        self,
        label: &str,
        bins: impl IntoIterator<Item = ((f64, f64), (f64, f64), f64)>,
    ) -> Self {
        let bins: Vec<_> = bins.into_iter().filter(|bin| bin.2 > 0. && bin.2.is_finite()).collect();
        let most = bins.iter().fold(0., |most, bin| bin.2.max(most));
        let shaded = bins.iter().map(|&(x, y, n)| ([(x.0, y.0), (x.1, y.1)], strength(n, most)));
        let plot = self.add("", Look::Faint, Mark::Bins(shaded.collect()));
        Self { bins: Some((label.into(), most)), ..plot }
    }

    /// A dashed line at a value, such as no effect.
    pub fn reference(self, value: f64) -> Self {
        self.rule(Rule::Value(value))
    }

    /// A dashed line at a position, such as the chosen penalty. The label may be empty.
    pub fn marker(self, position: f64, label: &str) -> Self {
        self.rule(Rule::Position(position, label.into()))
    }

    /// The dashed line on which value and position are equal.
    pub fn diagonal(self) -> Self {
        self.rule(Rule::Diagonal)
    }

    fn add(mut self, name: &str, look: Look, mark: Mark) -> Self {
        self.series.push(Series { name: name.into(), look, mark });
        self
    }

    fn rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    fn admits(&self, (position, value): Point) -> bool {
        self.position.admits(position) && self.value.admits(value)
    }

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

/// The root keeps thin bins visible, and the cap keeps lines visible on full ones.
fn strength(amount: f64, most: f64) -> f64 {
    0.6 * (amount.max(0.) / most).sqrt()
}

impl From<Plot> for Chart {
    fn from(plot: Plot) -> Self {
        let legend = Legend::of([&plot]);
        let body = plot.draw(&legend, (520., 290.));
        legend.draw(body.width.max(480.)).above(&body)
    }
}
