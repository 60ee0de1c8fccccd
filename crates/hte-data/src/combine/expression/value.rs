//! What operators and functions do to whole columns.
//!
//! NaN is a gap. Infinity marks an undefined value, and spreads to all that is computed from it.

use std::sync::Arc;

use hte_core::{Categorical, Column, Error, Result, find_name, folded};

const FUNCTIONS: [&str; 9] = ["log", "log10", "exp", "sqrt", "abs", "min", "max", "missing", "if"];

#[derive(Debug)]
pub(super) enum Value {
    /// A column, with a name for errors.
    Column(String, Column),
    /// The same label in every row.
    Label(String),
}

impl Value {
    pub(super) fn constant(number: f64, len: usize) -> Self {
        Self::computed(vec![number; len])
    }

    fn computed(column: impl Into<Column>) -> Self {
        Self::Column("the expression".into(), column.into())
    }

    fn column(&self, len: usize) -> Column {
        match self {
            Self::Column(_, column) => column.clone(),
            Self::Label(label) if label.is_empty() => vec![f64::NAN; len].into(),
            Self::Label(label) => Categorical::from_codes(vec![0; len], vec![label.clone()]).into(),
        }
    }

    pub(super) fn into_column(self, expression: &str, len: usize) -> Result<Column> {
        let column = self.column(len);
        if let Column::Numeric(values) = &column
            && let Some(row) = values.iter().position(|value| value.is_infinite())
        {
            return Err(Error::cell(expression, row, "the value is undefined or infinite"));
        }
        Ok(column)
    }

    fn numbers(&self, len: usize) -> Result<Arc<Vec<f64>>> {
        match self {
            Self::Column(name, column) => column.to_numbers(name),
            Self::Label(label) => self
                .column(len)
                .to_numbers(label)
                .map_err(|_| Error::Malformed(format!("{label:?} is not a number"))),
        }
    }

    fn is_text(&self) -> bool {
        match self {
            Self::Column(_, column) => matches!(column, Column::Categorical(_)),
            Self::Label(label) => !label.is_empty(),
        }
    }

    fn labels(&self, len: usize) -> Result<Categorical> {
        let column = Self::computed(self.column(len)).into_column("the expression", len)?;
        Ok(column.to_categorical())
    }
}

pub(super) fn operate(operator: &str, left: &Value, right: &Value, len: usize) -> Result<Value> {
    if ["==", "=", "!="].contains(&operator) && (left.is_text() || right.is_text()) {
        return same_labels(left, right, operator != "!=", len);
    }
    let apply: fn(f64, f64) -> f64 = match operator {
        "+" => |a, b| a + b,
        "-" => |a, b| a - b,
        "*" => |a, b| a * b,
        "/" => |a, b| a / b,
        "^" => f64::powf,
        "min" => f64::min,
        "max" => f64::max,
        "<" => |a, b| (a < b).into(),
        ">" => |a, b| (a > b).into(),
        "<=" => |a, b| (a <= b).into(),
        ">=" => |a, b| (a >= b).into(),
        "!=" => |a, b| (a != b).into(),
        "and" => |a, b| (a != 0. && b != 0.).into(),
        "or" => |a, b| (a != 0. || b != 0.).into(),
        _ => |a, b| (a == b).into(),
    };
    let (and, or) = (operator == "and", operator == "or");
    let one = |(&a, &b): (&f64, &f64)| match [a, b] {
        both if and && both.contains(&0.) => 0.,
        both if or && both.iter().any(|value| value.is_normal()) => 1.,
        both => guarded(&both, apply(a, b)),
    };
    let (left, right) = (left.numbers(len)?, right.numbers(len)?);
    Ok(Value::computed(left.iter().zip(right.iter()).map(one).collect::<Vec<_>>()))
}

/// `result`, unless it or its `inputs` are undefined, or one of those is a gap.
fn guarded(inputs: &[f64], result: f64) -> f64 {
    match inputs.iter().find(|input| !input.is_finite()) {
        Some(input) => input.abs(),
        None if result.is_finite() => result,
        None => f64::INFINITY,
    }
}

fn same_labels(left: &Value, right: &Value, equal: bool, len: usize) -> Result<Value> {
    let (a, b) = (left.labels(len)?, right.labels(len)?);
    // A misspelt level would otherwise just be false in every row.
    if let (Value::Column(name, _), Value::Label(label)) = (left, right)
        && !a.levels().is_empty()
        && find_name(a.levels(), label).is_none()
    {
        return Err(Error::unknown("level", label, a.levels()).within(format!("column {name:?}")));
    }
    let keys =
        |own: &Categorical| own.levels().iter().map(|level| folded(level)).collect::<Vec<_>>();
    let (a_keys, b_keys) = (keys(&a), keys(&b));
    let compare = |row| match a.code(row).zip(b.code(row)) {
        Some((a, b)) => ((a_keys[a] == b_keys[b]) == equal).into(),
        None => f64::NAN,
    };
    Ok(Value::computed((0..len).map(compare).collect::<Vec<f64>>()))
}

pub(super) fn call(function: &str, arguments: &[Value], len: usize) -> Result<Value> {
    let map = |value: &Value, f: fn(f64) -> f64| {
        Ok(Value::computed(
            value.numbers(len)?.iter().map(|&x| guarded(&[x], f(x))).collect::<Vec<_>>(),
        ))
    };
    match (function, arguments) {
        ("not", [x]) => map(x, |x| (x == 0.).into()),
        ("log", [x]) => map(x, f64::ln),
        ("log10", [x]) => map(x, f64::log10),
        ("exp", [x]) => map(x, f64::exp),
        ("sqrt", [x]) => map(x, f64::sqrt),
        ("abs", [x]) => map(x, f64::abs),
        ("min" | "max", [a, b]) => operate(function, a, b, len),
        ("if", [test, yes, no]) => choose(&test.numbers(len)?, yes, no),
        ("missing", [x]) => {
            let column = x.column(len);
            Ok(Value::computed((0..len).map(|row| column.is_gap(row).into()).collect::<Vec<f64>>()))
        }
        _ if FUNCTIONS.contains(&function) => Err(Error::Malformed(format!(
            "`{function}` does not take {} arguments",
            arguments.len()
        ))),
        _ => Err(Error::unknown("function", function, &FUNCTIONS)),
    }
}

fn choose(test: &[f64], yes: &Value, no: &Value) -> Result<Value> {
    let len = test.len();
    if yes.is_text() || no.is_text() {
        Value::computed(test.to_vec()).into_column("the condition", len)?;
        let (yes, no) = (yes.labels(len)?, no.labels(len)?);
        let label = |row: usize| if test[row] == 0. { no.label(row) } else { yes.label(row) };
        let labels = (0..len).map(|row| label(row).filter(|_| !test[row].is_nan()).unwrap_or(""));
        return Ok(Value::computed(Categorical::new(labels)));
    }
    let (yes, no) = (yes.numbers(len)?, no.numbers(len)?);
    let number = |row: usize| match test[row] {
        test if !test.is_finite() => test,
        0. => no[row],
        _ => yes[row],
    };
    Ok(Value::computed((0..len).map(number).collect::<Vec<_>>()))
}
