//! Named estimates, one under another.

use hte_core::Estimate;

use super::Axis;
use super::canvas::{Chart, Type, shorten, widest};
use super::colour::{self, BLACK, GREY, Ink};
use super::layout::{NAME_WIDTH, TickText};
use super::legend::guide;
use super::scale::Scale;

const ROW: f64 = 21.;
const LENGTH: f64 = 300.;
const INDENT: f64 = 12.;

/// A forest plot: each row has a name, a symbol with its interval, and the same in numbers.
///
/// An interval that leaves the axis's [range](Axis::range) ends in an arrow.
#[derive(Debug, Clone)]
pub struct Forest {
    axis: Axis,
    reference: Option<f64>,
    sides: Option<[String; 2]>,
    rows: Vec<(String, Row)>,
}

#[derive(Debug, Clone)]
enum Row {
    Heading,
    Single(Estimate, usize),
    Pooled(Estimate),
}

impl Forest {
    /// A plot without rows. Numbers are written in the axis's unit.
    pub fn new(axis: Axis) -> Self {
        Self { axis, reference: None, sides: None, rows: vec![] }
    }

    /// A dashed line at a value, such as no effect.
    pub fn reference(self, value: f64) -> Self {
        Self { reference: Some(value), axis: self.axis.including(value), ..self }
    }

    /// Says what lies to each side, such as "Favours control" and "Favours treatment".
    pub(crate) fn sides(self, left: &str, right: &str) -> Self {
        Self { sides: Some([format!("← {left}"), format!("{right} →")]), ..self }
    }

    /// A heading over the rows that follow.
    pub(crate) fn heading(self, text: impl Into<String>) -> Self {
        self.add(text, Row::Heading)
    }

    /// One estimate.
    pub fn row(self, name: impl Into<String>, estimate: &Estimate) -> Self {
        self.row_of(0, name, estimate)
    }

    /// One estimate in the colour and symbol of the series numbered `series`, from 0.
    pub(crate) fn row_of(
        self,
        series: usize,
        name: impl Into<String>,
        estimate: &Estimate,
    ) -> Self {
        self.add(name, Row::Single(estimate.clone(), series))
    }

    /// Several estimates.
    pub(crate) fn rows<'a, S: Into<String>>(
        self,
        rows: impl IntoIterator<Item = (S, &'a Estimate)>,
    ) -> Self {
        rows.into_iter().fold(self, |forest, (name, estimate)| forest.row(name, estimate))
    }

    /// A summary of other rows, as a diamond.
    pub fn pooled(self, name: impl Into<String>, estimate: &Estimate) -> Self {
        self.add(name, Row::Pooled(estimate.clone()))
    }

    fn add(mut self, name: impl Into<String>, row: Row) -> Self {
        self.rows.push((name.into(), row));
        self
    }

    fn numbers(&self, row: &Row) -> String {
        match row.estimate() {
            None => String::new(),
            Some(estimate) if estimate.value().is_err() => "undefined".into(),
            Some(estimate) => self.axis.unit.estimate(estimate).replace('-', "−"),
        }
    }
}

impl Row {
    fn estimate(&self) -> Option<&Estimate> {
        match self {
            Self::Heading => None,
            Self::Single(estimate, _) | Self::Pooled(estimate) => Some(estimate),
        }
    }

    /// The lower end, the estimate and the upper end.
    fn values(&self) -> Option<[f64; 3]> {
        let value = self.estimate()?.value().ok()?;
        let (low, high) = self.estimate()?.interval().unwrap_or((value, value));
        Some([low, value, high])
    }

    fn draw(&self, chart: &mut Chart, scale: &Scale, (left, y): (f64, f64)) {
        let Some(shares) = self.values().map(|values| values.map(|v| scale.share(v))) else {
            return;
        };
        let [low, middle, high] = shares.map(|share| (left + LENGTH * share.clamp(0., 1.), y));
        let ink = match self {
            Self::Single(_, series) => colour::series(*series),
            _ => Ink::new(BLACK, 1.),
        };
        chart.line(&[low, high], Ink::new(ink.colour, 1.5));
        for (cut, tip, inwards) in [(shares[0] < 0., low, 1.), (shares[2] > 1., high, -1.)] {
            if cut {
                chart.arrowhead((tip.0 + inwards, y), tip, ink.colour);
            }
        }
        match self {
            _ if !(0. ..=1.).contains(&shares[1]) => {}
            Self::Pooled(_) if high.0 - low.0 > 6. => {
                chart.area(&[low, (middle.0, y - 6.), high, (middle.0, y + 6.)], BLACK, 1.);
            }
            _ => chart.symbol(middle, ink),
        }
    }
}

impl From<Forest> for Chart {
    fn from(forest: Forest) -> Self {
        let rows = || forest.rows.iter().map(|(_, row)| row);
        let indent = if rows().any(|row| matches!(row, Row::Heading)) { INDENT } else { 0. };
        let names = 1.08 * widest(forest.rows.iter().map(|(name, _)| name)).min(1.3 * NAME_WIDTH);
        let left = (names + indent + 22.).max(30.);
        let header = match rows().filter_map(Row::estimate).any(|e| e.interval().is_ok()) {
            true => "Estimate (95% CI)",
            false => "Estimate",
        };
        let numbers = 1.08 * widest(rows().map(|row| forest.numbers(row)).chain([header.into()]));
        let mut chart = Chart::new(left + LENGTH + numbers + 26., 0.);
        let (right, bottom) = (chart.width - 6., 26. + ROW * forest.rows.len() as f64);
        let scale = Scale::fit(&forest.axis, rows().filter_map(Row::values).flatten(), 5);
        chart.text((right, 12.), header, Type::RIGHT.bold(true));
        if let Some([to_left, to_right]) = &forest.sides {
            chart.text((left, 12.), to_left, Type::LEFT.coloured(GREY));
            chart.text((left + LENGTH, 12.), to_right, Type::RIGHT.coloured(GREY));
        }
        if let Some(x) = forest.reference.map(|value| left + LENGTH * scale.share(value)) {
            chart.line(&[(x, 22.), (x, bottom)], guide());
        }
        for (number, (name, row)) in forest.rows.iter().enumerate() {
            let y = 24. + ROW * (number as f64 + 0.5);
            let x = if matches!(row, Row::Heading) { 6. } else { 6. + indent };
            let bold = !matches!(row, Row::Single(..));
            chart.text((x, y), &shorten(name, 1.3 * NAME_WIDTH), Type::LEFT.bold(bold));
            chart.text((right, y), &forest.numbers(row), Type::RIGHT.bold(bold));
            row.draw(&mut chart, &scale, (left, y));
        }
        let text = TickText::fit(&scale, LENGTH, false);
        chart.height = text.draw(&mut chart, &scale, &forest.axis.label, (left, bottom), LENGTH);
        chart
    }
}
