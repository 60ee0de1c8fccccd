//! Series on a pair of axes.

use hte_core::Estimate;

use super::Axis;
use super::mark::{Mark, Point};

/// Series over an axis of positions and an axis of values.
///
/// Each name gets a colour, in order of appearance, and a place in the legend unless it is empty.
/// Marks of the same name share both, as a line and its band should.
#[derive(Debug, Clone)]
pub struct Plot {
    pub(super) position: Axis,
    pub(super) value: Axis,
    pub(super) series: Vec<Series>,
    pub(super) rules: Vec<Rule>,
    /// The label of the bins' colours and their highest value.
    pub(super) bins: Option<(String, f64)>,
    pub(super) horizontal: bool,
    pub(super) square: bool,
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
pub(super) enum Rule {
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
    pub(crate) fn horizontal(self) -> Self {
        Self { horizontal: true, ..self }
    }

    /// Makes both axes equally long, as for a ROC curve.
    pub(crate) fn square(self) -> Self {
        Self { square: true, ..self }
    }

    /// A line through pairs of position and value. It breaks at a value that is NaN.
    pub fn line(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.add(name, Look::Colour, Mark::Line(points.into_iter().collect()))
    }

    /// A dashed grey line to compare with, such as "Treat all".
    pub(crate) fn guide(self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        self.add(name, Look::Guide, Mark::Line(points.into_iter().collect()))
    }

    /// A faint line outside the legend, for one of many.
    pub(crate) fn faint(self, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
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
    pub(crate) fn curve<'a>(
        self,
        name: &str,
        points: impl IntoIterator<Item = (f64, &'a Estimate)>,
    ) -> Self {
        let points: Vec<_> = points.into_iter().collect();
        let ends = |(x, estimate): &(f64, &Estimate)| {
            let (low, high) = estimate.interval().unwrap_or((f64::NAN, f64::NAN));
            (*x, low, high)
        };
        let middle = points.iter().map(|(x, own)| (*x, own.value().unwrap_or(f64::NAN)));
        self.band(name, points.iter().map(ends)).line(name, middle)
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

    /// A translucent histogram with one more edge than heights. Negative heights hang below the axis.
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
    pub(crate) fn marker(self, position: f64, label: &str) -> Self {
        self.rule(Rule::Position(position, label.into()))
    }

    /// The dashed line on which value and position are equal.
    pub(crate) fn diagonal(self) -> Self {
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
}

/// The shade of a bin. The square root keeps sparse bins visible, and lines show on the darkest.
pub(super) fn strength(amount: f64, most: f64) -> f64 {
    0.6 * (amount.max(0.) / most).sqrt()
}
