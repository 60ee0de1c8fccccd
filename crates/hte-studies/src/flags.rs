//! Parsers for the values of command-line flags.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hte_causal::Target;
use hte_models::Update;

use crate::Method;

pub(crate) fn method() -> impl TypedValueParser<Value = Method> {
    PossibleValuesParser::new(Method::ALL.map(|(_, name)| name)).try_map(|name| name.parse())
}

pub(crate) fn target() -> impl TypedValueParser<Value = Target> {
    PossibleValuesParser::new(Target::NAMES).try_map(|name| name.parse())
}

pub(crate) fn update() -> impl TypedValueParser<Value = Update> {
    let update = |name| if name == "slope" { Update::InterceptAndSlope } else { Update::Intercept };
    PossibleValuesParser::new(["intercept", "slope"]).map(update)
}

/// A share, as `0.2` or `20%`.
pub(crate) fn share(text: &str) -> Result<f64, std::num::ParseFloatError> {
    match text.strip_suffix('%') {
        Some(per_cent) => Ok(per_cent.trim().parse::<f64>()? / 100.),
        None => text.parse(),
    }
}
