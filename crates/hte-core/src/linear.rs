//! Linear predictors over named terms.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Frame, Names, Result, distinct_names, find_name};

/// A number computed from a row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Term {
    /// A numeric column's value.
    Column(String),
    /// 1 where the column has the level, else 0.
    Level(String, String),
    /// 1 where the column is above the threshold, else 0.
    Above(String, f64),
    /// 1 where the column is below the threshold, else 0.
    Below(String, f64),
    /// 1 where the column has a gap, else 0.
    Missing(String),
    /// An indicator, with 1 where its column has a gap.
    OrMissing(Box<Term>),
    /// 1 minus an indicator.
    Not(Box<Term>),
    /// The product of other terms.
    Product(Vec<Term>),
}

impl Term {
    /// Each column and level that the term asks for.
    pub fn levels(&self) -> Vec<(&str, &str)> {
        match self {
            Self::Level(column, level) => vec![(column, level)],
            Self::Not(term) => term.levels(),
            Self::Product(terms) => terms.iter().flat_map(Self::levels).collect(),
            _ => vec![],
        }
    }

    /// The term's value in each row, NaN where a column has a gap.
    pub fn evaluate(&self, frame: &Frame) -> Result<Vec<f64>> {
        let indicate = |name: &str, holds: &dyn Fn(f64) -> bool| {
            let indicator = |&value: &f64| if value.is_nan() { value } else { holds(value).into() };
            Ok(frame.numbers(name)?.iter().map(indicator).collect())
        };
        match self {
            Self::Column(name) => Ok(frame.numbers(name)?.to_vec()),
            Self::Level(name, level) => {
                let labels = frame.labels(name)?;
                let wanted = find_name(labels.levels(), level);
                let indicator =
                    |row| labels.code(row).map_or(f64::NAN, |c| (Some(c) == wanted).into());
                Ok((0..frame.len()).map(indicator).collect())
            }
            Self::Above(name, threshold) => indicate(name, &|value| value > *threshold),
            Self::Below(name, threshold) => indicate(name, &|value| value < *threshold),
            Self::Missing(name) => {
                let column = frame.column(name)?;
                Ok((0..frame.len()).map(|row| column.is_gap(row).into()).collect())
            }
            Self::OrMissing(term) => {
                Ok(term.evaluate(frame)?.iter().map(|&v| if v.is_nan() { 1. } else { v }).collect())
            }
            Self::Not(term) => Ok(term.evaluate(frame)?.iter().map(|value| 1. - value).collect()),
            Self::Product(terms) => {
                terms.iter().try_fold(vec![1.; frame.len()], |product, term| {
                    Ok(product.iter().zip(term.evaluate(frame)?).map(|(a, b)| a * b).collect())
                })
            }
        }
    }

    /// The columns that the term reads.
    pub fn columns(&self) -> Vec<&str> {
        match self {
            Self::Column(name)
            | Self::Level(name, _)
            | Self::Above(name, _)
            | Self::Below(name, _)
            | Self::Missing(name) => vec![name],
            Self::Not(term) | Self::OrMissing(term) => term.columns(),
            Self::Product(terms) => terms.iter().flat_map(Self::columns).collect(),
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Column(name) => write!(f, "{name}"),
            Self::Level(name, level) => write!(f, "{name} = {level}"),
            Self::Above(name, threshold) => write!(f, "{name} > {threshold}"),
            Self::Below(name, threshold) => write!(f, "{name} < {threshold}"),
            Self::Missing(name) => write!(f, "{name} is missing"),
            Self::OrMissing(term) => write!(f, "{term} (or missing)"),
            Self::Not(term) => match &**term {
                Self::Level(name, level) => write!(f, "{name} != {level}"),
                Self::Above(name, threshold) => write!(f, "{name} <= {threshold}"),
                Self::Below(name, threshold) => write!(f, "{name} >= {threshold}"),
                Self::Missing(name) => write!(f, "{name} is known"),
                Self::OrMissing(term) => write!(f, "{}", Self::Not(term.clone())),
                Self::Not(term) => write!(f, "{term}"),
                other => write!(f, "not ({other})"),
            },
            Self::Product(terms) => {
                write!(f, "{}", terms.iter().map(Self::to_string).collect::<Vec<_>>().join(" * "))
            }
        }
    }
}

/// An intercept plus a weighted sum of terms.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Linear {
    /// The value where every term is 0.
    pub intercept: f64,
    /// Each term with its weight.
    pub terms: Vec<(Term, f64)>,
}

impl Linear {
    /// A weighted sum of the named columns. Those of weight zero are left out.
    pub fn over(names: &[String], intercept: f64, weights: &[f64]) -> Self {
        let used = names.iter().zip(weights).filter(|&(_, &weight)| weight != 0.);
        Self { intercept, terms: used.map(|(name, &w)| (Term::Column(name.clone()), w)).collect() }
    }

    /// The same sum times `factor`.
    pub fn scaled(&self, factor: f64) -> Self {
        let terms = self.terms.iter().map(|(term, weight)| (term.clone(), factor * weight));
        Self {
            intercept: factor * self.intercept,
            terms: terms.filter(|term| term.1 != 0.).collect(),
        }
    }

    /// The sum in each row. A gap in a column that it uses is an error that names the cell.
    pub fn evaluate(&self, frame: &Frame) -> Result<Vec<f64>> {
        let mut sums = vec![self.intercept; frame.len()];
        for (term, weight) in &self.terms {
            let values = match term {
                Term::Column(name) => frame.complete(name)?,
                _ => {
                    let name = term.to_string();
                    Frame::new([(&name, term.evaluate(frame)?)])?.complete(&name)?
                }
            };
            sums.iter_mut().zip(values.iter()).for_each(|(sum, value)| *sum += weight * value);
        }
        Ok(sums)
    }

    /// The weight of the term that reads as `term`, such as `"age"` or `"sex = male"`; 0 if absent.
    pub fn weight(&self, term: &str) -> f64 {
        self.terms.iter().find(|(own, _)| own.to_string() == term).map_or(0., |&(_, weight)| weight)
    }

    /// The columns that the terms read.
    pub fn columns(&self) -> Names {
        distinct_names(self.terms.iter().flat_map(|(term, _)| term.columns()))
    }
}
