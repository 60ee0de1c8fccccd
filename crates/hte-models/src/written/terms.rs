//! One line of a model: a weight and its factors.

use hte_core::{Error, Result, Term};

const MOST_FACTORS: usize = 8;
const LARGEST_NUMBER: f64 = 1e15;

/// Each spelling of a symbol, the longer first, with its plain form.
const SYMBOLS: [(&str, &str); 16] = [
    (">=", ">="),
    ("<=", "<="),
    ("!=", "!="),
    ("==", "="),
    ("≥", ">="),
    ("≤", "<="),
    ("≠", "!="),
    (">", ">"),
    ("<", "<"),
    ("=", "="),
    ("*", "*"),
    ("×", "*"),
    ("(", "("),
    ("[", "("),
    (")", ")"),
    ("]", ")"),
];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Token<'a> {
    Symbol(&'static str),
    Bare(&'a str),
    Quoted(&'a str),
}

/// Reads `weight * factor * ...`.
pub(super) fn parse(line: &str) -> Result<(f64, Vec<Term>)> {
    let tokens = tokens(line)?;
    let mut parts = tokens.split(|&token| token == Token::Symbol("*"));
    let weight = match (parts.next(), tokens.len()) {
        (Some([Token::Bare(weight)]), 2..) => number(weight)?,
        _ => {
            return Err(Error::Malformed(
                "expected a term such as `0.5 * age`, or a setting such as `intercept: -2`".into(),
            ));
        }
    };
    let factors = parts.take(MOST_FACTORS + 1).map(factor).collect::<Result<Vec<_>>>()?;
    if factors.len() > MOST_FACTORS {
        return Err(Error::Limit(format!("a term may have at most {MOST_FACTORS} factors")));
    }
    Ok((weight, factors))
}

/// Reads `factor * ...` as one term.
pub fn parse_factors(text: &str) -> Result<Term> {
    Ok(Term::Product(parse(&format!("1 * {text}"))?.1))
}

/// A number as papers print it, with either kind of minus sign.
pub(super) fn number(text: &str) -> Result<f64> {
    let text = text.trim();
    let (sign, digits) = match text.strip_prefix(['-', '−', '–']) {
        Some(digits) => (-1., digits),
        None => (1., text.strip_prefix('+').unwrap_or(text)),
    };
    match digits.trim_start().parse::<f64>() {
        Ok(size) if (0.0..=LARGEST_NUMBER).contains(&size) => Ok(sign * size),
        _ => Err(Error::Malformed(format!(
            "{text:?} is not a number with a decimal point, within ±{LARGEST_NUMBER:e}"
        ))),
    }
}

fn tokens(line: &str) -> Result<Vec<Token<'_>>> {
    let symbol = |text: &str| SYMBOLS.into_iter().find(|(spelling, _)| text.starts_with(spelling));
    let (mut tokens, mut rest) = (vec![], line.trim());
    while !rest.is_empty() {
        let (token, after) = if let Some((spelling, plain)) = symbol(rest) {
            (Token::Symbol(plain), &rest[spelling.len()..])
        } else if let Some(quoted) = rest.strip_prefix('"') {
            let (inside, after) = quoted
                .split_once('"')
                .ok_or_else(|| Error::Malformed("a quote is not closed".into()))?;
            (Token::Quoted(inside), after)
        } else {
            let mut starts = rest.char_indices().map(|(at, _)| at);
            let end =
                starts.find(|&at| rest[at..].starts_with('"') || symbol(&rest[at..]).is_some());
            let (bare, after) = rest.split_at(end.unwrap_or(rest.len()));
            (Token::Bare(bare.trim()), after)
        };
        tokens.push(token);
        rest = after.trim_start();
    }
    Ok(tokens)
}

fn factor(tokens: &[Token]) -> Result<Term> {
    let inside = match tokens {
        [Token::Symbol("("), inside @ .., Token::Symbol(")")] => inside,
        _ => tokens,
    };
    let not = |term| Term::Not(Box::new(term));
    Ok(match *inside {
        [name] => Term::Column(column(name)?),
        [name, Token::Symbol("="), level] => Term::Level(column(name)?, text(level)?),
        [name, Token::Symbol("!="), level] => not(Term::Level(column(name)?, text(level)?)),
        [name, Token::Symbol(relation), Token::Bare(value)] => match relation {
            ">" => Term::Above(column(name)?, number(value)?),
            "<" => Term::Below(column(name)?, number(value)?),
            ">=" => not(Term::Below(column(name)?, number(value)?)),
            "<=" => not(Term::Above(column(name)?, number(value)?)),
            _ => return Err(no_factor()),
        },
        _ => return Err(no_factor()),
    })
}

fn no_factor() -> Error {
    Error::Malformed(
        "a factor is a column (`age`), a level (`sex = male`) or a threshold (`temp > 37.8`); for \
         anything else, derive a column first"
            .into(),
    )
}

fn column(token: Token) -> Result<String> {
    match token {
        Token::Bare(name) if number(name).is_ok() => Err(Error::Malformed(format!(
            "{name} is a number where a column is expected; if it is a name, put it in quotes"
        ))),
        _ => text(token),
    }
}

/// A name or level. Arithmetic would pass for part of one, so it is refused outside quotes.
fn text(token: Token) -> Result<String> {
    let arithmetic = ["+", "^", " - ", " − ", " / ", " and ", " or ", "&", "|", "!"];
    match token {
        Token::Bare(text) if arithmetic.iter().any(|sign| text.contains(sign)) => {
            Err(Error::Malformed(format!(
                "{text:?} holds an operator; write one term to a line and join factors with `*`, or \
                 if it is a name, put it in quotes"
            )))
        }
        Token::Bare(text) | Token::Quoted(text) if !text.is_empty() => Ok(text.into()),
        _ => Err(no_factor()),
    }
}
