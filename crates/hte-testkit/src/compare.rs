//! Comparing results figure by figure.

use approx::{AbsDiffEq, RelativeEq};
use hte_core::{Benefit, Column, Frame, Mean};
use serde::Serialize;
use serde_json::{Value, json};

/// Any result, in a form that the macros of [`approx`] accept.
///
/// Numbers are compared within the tolerance. Everything else must be equal: names, lengths, text,
/// and which figures are undefined or missing.
#[derive(Debug, Clone, PartialEq)]
pub struct Approx(Value);

impl Approx {
    /// From predictions, an estimate, a study's result, a `Result` of those or anything else that is
    /// serialisable. NaN and the infinities all count as missing. For frames see [`Comparable`].
    ///
    /// # Panics
    /// If `result` has no JSON form.
    pub fn of(result: &(impl Serialize + ?Sized)) -> Self {
        Self(json!(result))
    }

    /// Where the two first differ, such as `.metrics.ate.low: 0.1 against 0.2`. Numbers agree if they
    /// are within `tolerance` of each other, absolutely or relatively.
    pub fn difference(&self, other: &Self, tolerance: f64) -> Option<String> {
        difference(&self.0, &other.0, &|a, b| a.relative_eq(&b, tolerance, tolerance))
    }
}

fn difference(a: &Value, b: &Value, close: &dyn Fn(f64, f64) -> bool) -> Option<String> {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) if a.len() != b.len() => {
            Some(format!(": {} items against {}", a.len(), b.len()))
        }
        (Value::Array(a), Value::Array(b)) => (0..a.len())
            .find_map(|at| Some(format!("[{at}]{}", difference(&a[at], &b[at], close)?))),
        (Value::Object(a), Value::Object(b)) => a.keys().chain(b.keys()).find_map(|key| {
            let found = match a.get(key).zip(b.get(key)) {
                Some((a, b)) => difference(a, b, close)?,
                None => ": on one side only".into(),
            };
            Some(format!(".{key}{found}"))
        }),
        _ => {
            let agree = a.as_f64().zip(b.as_f64()).map_or(a == b, |(a, b)| close(a, b));
            (!agree).then(|| format!(": {a} against {b}"))
        }
    }
}

impl AbsDiffEq for Approx {
    type Epsilon = f64;

    fn default_epsilon() -> f64 {
        f64::EPSILON
    }

    fn abs_diff_eq(&self, other: &Self, epsilon: f64) -> bool {
        difference(&self.0, &other.0, &|a, b| a.abs_diff_eq(&b, epsilon)).is_none()
    }
}

impl RelativeEq for Approx {
    fn default_relative_epsilon() -> f64 {
        f64::EPSILON
    }

    fn default_max_relative() -> f64 {
        f64::EPSILON
    }

    fn relative_eq(&self, other: &Self, epsilon: f64, max_relative: f64) -> bool {
        difference(&self.0, &other.0, &|a, b| a.relative_eq(&b, epsilon, max_relative)).is_none()
    }
}

/// What a model predicts: a [`Frame`], a [`Mean`] or a [`Benefit`].
pub trait Comparable: Send + Sized + 'static {
    /// The values. Those of a frame are by name, so the order of its columns does not count.
    fn approx(&self) -> Approx;

    /// The given rows.
    fn rows(&self, rows: &[usize]) -> Self;

    /// Whether there are `len` rows and, unless it is a frame, every value is finite.
    fn is_whole(&self, len: usize) -> bool;
}

impl Comparable for Frame {
    fn approx(&self) -> Approx {
        let values = |column| match column {
            Column::Numeric(values) => json!(values),
            Column::Categorical(labels) => (0..self.len()).map(|row| labels.label(row)).collect(),
        };
        Approx(self.columns().map(|(name, column)| (name, values(column))).collect())
    }

    fn rows(&self, rows: &[usize]) -> Self {
        self.subset(rows)
    }

    fn is_whole(&self, len: usize) -> bool {
        self.len() == len
    }
}

macro_rules! comparable_prediction {
    ($prediction:ident) => {
        impl Comparable for $prediction {
            fn approx(&self) -> Approx {
                Approx::of(&self.0)
            }

            fn rows(&self, rows: &[usize]) -> Self {
                Self(hte_core::gather(self, rows))
            }

            fn is_whole(&self, len: usize) -> bool {
                self.len() == len && self.iter().all(|value| value.is_finite())
            }
        }
    };
}

comparable_prediction!(Mean);
comparable_prediction!(Benefit);
