//! What an axis shows.

use crate::Unit;

/// An axis with its label. [`Unit::axis`] makes one in per cent or in the outcome's unit.
#[derive(Debug, Clone)]
pub struct Axis {
    pub(super) label: String,
    pub(super) kind: Kind,
    pub(super) unit: Unit,
    pub(super) range: Option<(f64, f64)>,
    pub(super) included: Vec<f64>,
    pub(super) limits: (f64, f64),
    pub(super) mirrored: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Kind {
    Linear,
    Log,
    Categories(Vec<String>),
}

impl Axis {
    /// An axis of numbers that spans the data.
    pub fn linear(label: impl Into<String>) -> Self {
        let (label, kind, unit) = (label.into(), Kind::Linear, Unit::PLAIN);
        let (included, limits) = (vec![], (-1e300, 1e300));
        Self { label, kind, unit, range: None, included, limits, mirrored: false }
    }

    /// A logarithmic axis, as for ratios and penalties.
    pub fn log(label: impl Into<String>) -> Self {
        Self { kind: Kind::Log, unit: Unit::RATIO, ..Self::linear(label) }
    }

    /// Named places, at the positions 0, 1, 2 and so on. Series stand side by side at each.
    pub fn categories<S: Into<String>>(
        label: impl Into<String>,
        names: impl IntoIterator<Item = S>,
    ) -> Self {
        let kind = Kind::Categories(names.into_iter().map(Into::into).collect());
        Self { kind, ..Self::linear(label) }
    }

    /// Spans exactly these values, and cuts off what lies outside.
    pub fn range(self, low: f64, high: f64) -> Self {
        Self { range: Some((low, high)), ..self }
    }

    /// Spans the data, but no further than these values.
    pub(crate) fn within(self, low: f64, high: f64) -> Self {
        Self { limits: (low, high), ..self }
    }

    /// Spans `value` as well as the data.
    pub(crate) fn including(mut self, value: f64) -> Self {
        self.included.push(value);
        self
    }

    /// Writes ticks without their sign, for a histogram that hangs below another.
    pub(crate) fn mirrored(self) -> Self {
        Self { mirrored: true, ..self }
    }

    pub(super) fn names(&self) -> Option<&[String]> {
        if let Kind::Categories(names) = &self.kind { Some(names) } else { None }
    }

    /// Whether `value` has a place on this kind of axis.
    pub(super) fn admits(&self, value: f64) -> bool {
        value.is_finite() && (self.kind != Kind::Log || value > 0.)
    }
}

impl Unit {
    /// A linear axis in this unit, with the [label](Self::label) of `quantity`.
    pub fn axis(&self, quantity: &str) -> Axis {
        Axis { unit: self.clone(), ..Axis::linear(self.label(quantity)) }
    }
}
