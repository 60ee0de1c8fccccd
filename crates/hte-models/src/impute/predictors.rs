//! Which other columns a column is predicted from.

use hte_core::{Column, Context, Frame, Names, Result, gather};
use hte_resample::subsample;
use hte_solve::Moments;

use super::filler::Target;

/// The most columns that one is predicted from, so that a fit costs no more in a wide table.
const MOST_PREDICTORS: usize = 30;

/// The most rows on which columns are compared.
const SCREENED_ROWS: usize = 1000;

/// The columns of `filled` that, each alone, explain most of the column `name` where it is `known`.
/// They keep their order.
pub(super) fn predictors(
    filled: &Frame,
    name: &str,
    known: &[usize],
    cx: &Context,
) -> Result<Names> {
    let mut others: Names = filled.names().iter().filter(|&other| other != name).cloned().collect();
    if others.len() <= MOST_PREDICTORS {
        return Ok(others);
    }
    let screened = filled.subset(&gather(known, &subsample(known.len(), SCREENED_ROWS, cx)));
    let standardise = |y: Vec<f64>| {
        let Moments { mean, sd } = Moments::of(&y, None).filter(|moments| moments.sd > 0.)?;
        Some(y.iter().map(|y| (y - mean) / sd).collect())
    };
    let outcomes = Target::of(name, &screened.column(name)?).1;
    let outcomes: Vec<Vec<f64>> = outcomes.into_iter().filter_map(standardise).collect();
    let merit = |(at, other): (usize, &String)| {
        let column = screened.column(other)?;
        Ok((outcomes.iter().map(|y| explained(&column, y)).fold(f64::MIN, f64::max), at))
    };
    let mut ranked = others.iter().enumerate().map(merit).collect::<Result<Vec<_>>>()?;
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut kept: Vec<usize> = ranked[..MOST_PREDICTORS].iter().map(|&(_, at)| at).collect();
    kept.sort_unstable();
    Ok(kept.into_iter().map(|at| std::mem::take(&mut others[at])).collect())
}

/// The sum of squares of the standardised `y` that a line in `column`, or the means of its levels,
/// explain beyond what they would by chance.
fn explained(column: &Column, y: &[f64]) -> f64 {
    match column {
        Column::Numeric(x) => {
            let mean = x.iter().sum::<f64>() / x.len() as f64;
            let add = |(product, square), (x, y): (&f64, &f64)| {
                (product + (x - mean) * y, square + (x - mean) * (x - mean))
            };
            let (product, square): (f64, f64) = x.iter().zip(y).fold((0., 0.), add);
            product * product / square.max(f64::MIN_POSITIVE) - 1.
        }
        Column::Categorical(labels) => {
            let excess = |(_, rows): (&str, Vec<usize>)| {
                rows.iter().map(|&row| y[row]).sum::<f64>().powi(2) / rows.len() as f64 - 1.
            };
            1. + labels.partition().into_iter().map(excess).sum::<f64>()
        }
    }
}
