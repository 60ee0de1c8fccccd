//! Tests of effect modifiers that were named beforehand.

use hte_core::{Column, Error, Estimate, Frame, Result, Term, find_name};
use hte_metrics::{Centring, MixedInteraction, mixed_interaction};
use hte_models::parse_factors;
use serde::Serialize;

use crate::prepared::{Prepared, Score};

/// Whether one characteristic changes the odds ratio of treatment.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ModifierTest {
    /// The characteristic.
    pub modifier: String,
    /// The ratio of treatment's odds ratios per unit of it, between patients of the same trial.
    pub ratio: Estimate,
    /// The same as Smit et al. estimate it, where differences between trials count too.
    pub uncentred_ratio: Estimate,
    /// The models behind those two, as far as they could be fitted.
    pub models: Vec<MixedInteraction>,
}

/// Tests the modifier written as `text`. `columns` has a row for each row of the cohort.
pub(super) fn test(text: &str, prepared: &Prepared, columns: &Frame) -> Result<ModifierTest> {
    let located = |error| prepared.cohort.locate(error).within(format!("the modifier {text:?}"));
    let (modifier, values) = read(text, columns).map_err(located)?;
    let values = prepared.with_outcomes(&Score::of_all(values)).values;
    let cohort = prepared.population.observed_weighted()?;
    let fits = [Centring::WithinTrial, Centring::None]
        .map(|centring| mixed_interaction(&cohort, &values, centring));
    let [ratio, uncentred_ratio] = fits.each_ref().map(|fit| match fit {
        Ok(fit) => fit.interaction.clone().map(f64::exp),
        Err(why) => Estimate::undefined(why.to_string()),
    });
    let models = fits.into_iter().flatten().collect();
    Ok(ModifierTest { modifier, ratio, uncentred_ratio, models })
}

/// The modifier's name and values. A column of two labels stands for its second.
fn read(text: &str, columns: &Frame) -> Result<(String, Vec<f64>)> {
    let term = match columns.column(text) {
        Ok(Column::Categorical(labels)) => match labels.present()[..] {
            [_, second] => Term::Level(text.into(), second.into()),
            _ => {
                return Err(Error::column(
                    text,
                    format!("has several levels; name one, as `{text} = LEVEL`"),
                ));
            }
        },
        Ok(Column::Numeric(_)) => Term::Column(text.into()),
        Err(_) => parse_factors(text)?,
    };
    for (name, level) in term.levels() {
        let labels = columns.labels(name)?;
        find_name(labels.levels(), level)
            .ok_or_else(|| Error::unknown("level", level, labels.levels()))?;
    }
    Ok((term.to_string(), term.evaluate(columns)?))
}
