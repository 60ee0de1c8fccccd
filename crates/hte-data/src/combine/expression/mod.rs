//! Arithmetic and logic over columns. An expression is evaluated as it is parsed.

mod value;

use hte_core::{Column, Error, Frame, Result};

use value::Value;

/// The deepest nesting, which bounds the stack.
const MAX_DEPTH: usize = 64;
/// Binary operators with their precedence. Longer ones come before their prefixes.
const OPERATORS: [(&str, u8); 14] = [
    ("or", 1),
    ("and", 2),
    ("==", 4),
    ("!=", 4),
    ("<=", 4),
    (">=", 4),
    ("<", 4),
    (">", 4),
    ("=", 4),
    ("+", 5),
    ("-", 5),
    ("*", 6),
    ("/", 6),
    ("^", 8),
];
const NOT: u8 = 3;
const COMPARISON: u8 = 4;
const POWER: u8 = 8;

/// The value of `expression` in each row of `frame`.
pub(super) fn evaluate(frame: &Frame, expression: &str) -> Result<Column> {
    let mut parser = Parser { frame, rest: expression, depth: 0 };
    let value = parser.binary(0)?;
    if !parser.rest.trim().is_empty() {
        return Err(parser.expected("an operator"));
    }
    value.into_column(expression, frame.len())
}

struct Parser<'a> {
    frame: &'a Frame,
    rest: &'a str,
    depth: usize,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '.'
}

impl<'a> Parser<'a> {
    /// Operands joined by operators of at least this `precedence`.
    fn binary(&mut self, precedence: u8) -> Result<Value> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error::Limit(format!("the expression nests deeper than {MAX_DEPTH}")));
        }
        let (mut left, mut last) = (self.operand()?, 0);
        while let Some(&(operator, own)) =
            OPERATORS.iter().find(|&&(op, own)| own >= precedence && self.eat(op))
        {
            if (last, own) == (COMPARISON, COMPARISON) {
                return Err(Error::Malformed(
                    "comparisons do not chain; join them with `and`".into(),
                ));
            }
            let right = self.binary(if own == POWER { own } else { own + 1 })?;
            (left, last) = (value::operate(operator, &left, &right, self.frame.len())?, own);
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Value> {
        let len = self.frame.len();
        if self.eat("not") {
            value::call("not", &[self.binary(NOT)?], len)
        } else if self.eat("-") {
            value::operate("-", &Value::constant(0., len), &self.binary(POWER)?, len)
        } else if self.eat("(") {
            let inner = self.binary(0)?;
            self.eat(")").then_some(inner).ok_or_else(|| self.expected("`)`"))
        } else if let Some(label) = self.quoted("'").or_else(|| self.quoted("\"")) {
            Ok(Value::Label(label.into()))
        } else if let Some(name) = self.quoted("`") {
            self.column(name)
        } else {
            match self.word() {
                "" => Err(self.expected("a column, a number or a label")),
                word if self.eat("(") => value::call(word, &self.arguments()?, len),
                word => match word.parse() {
                    Ok(number) if f64::is_finite(number) => Ok(Value::constant(number, len)),
                    _ => self.column(word),
                },
            }
        }
    }

    fn arguments(&mut self) -> Result<Vec<Value>> {
        let mut arguments = vec![self.binary(0)?];
        while arguments.len() < 3 && self.eat(",") {
            arguments.push(self.binary(0)?);
        }
        self.eat(")").then_some(arguments).ok_or_else(|| self.expected("`)`"))
    }

    fn column(&self, name: &str) -> Result<Value> {
        Ok(Value::Column(name.into(), self.frame.column(name)?))
    }

    /// Takes `token` if it comes next, and is not the start of a longer word.
    fn eat(&mut self, token: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(token);
        let rest = rest.filter(|rest| !(token.ends_with(is_word) && rest.starts_with(is_word)));
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn quoted(&mut self, quote: &str) -> Option<&'a str> {
        let (inner, rest) = self.rest.trim_start().strip_prefix(quote)?.split_once(quote)?;
        self.rest = rest;
        Some(inner)
    }

    /// A name or a number, with the sign of its exponent.
    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let end_from =
            |start: usize| text[start..].find(|c| !is_word(c)).map_or(text.len(), |n| start + n);
        let mut end = end_from(0);
        let mantissa =
            text[..end].strip_suffix(['e', 'E']).is_some_and(|m| m.parse::<f64>().is_ok());
        if mantissa && text[end..].starts_with(['-', '+']) {
            end = end_from(end + 1);
        }
        self.rest = &text[end..];
        &text[..end]
    }

    fn expected(&self, what: &str) -> Error {
        match self.rest.trim() {
            "" => Error::Malformed(format!("the expression ends where {what} should follow")),
            rest => Error::Malformed(format!("the expression needs {what} at {rest:?}")),
        }
    }
}
