//! Which other columns a column is predicted from.

use hte_core::{Column, Context, Frame, Names, Result, gather};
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
    let mut screened = filled.subset(&gather(known, &cx.sample(known.len(), SCREENED_ROWS)));
    let mut outcomes = varying(name, &screened)?;
    if outcomes.is_empty() {
        // A rare value may be absent from the sample.
        screened = filled.subset(known);
        outcomes = varying(name, &screened)?;
    }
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

/// The outcomes that stand for the column `name` and vary, standardised.
fn varying(name: &str, frame: &Frame) -> Result<Vec<Vec<f64>>> {
    let standardise = |y: Vec<f64>| {
        let Moments { mean, sd } = Moments::of(&y, None).filter(|moments| moments.sd > 0.)?;
        Some(y.iter().map(|y| (y - mean) / sd).collect())
    };
    Ok(Target::of(name, &frame.column(name)?).1.into_iter().filter_map(standardise).collect())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_too_rare_for_the_sample_still_finds_its_predictor() -> Result<()> {
        let value = |(row, at): (usize, usize)| match at {
            0 | 39 => f64::from(row == 7),
            _ => ((row * at) as f64).sin(),
        };
        let frame = Frame::from_array(ndarray::Array2::from_shape_fn((20_000, 40), value).view())?;
        let (names, known) = (frame.names(), Vec::from_iter(0..20_000));
        assert!(predictors(&frame, &names[0], &known, &Context::default())?.contains(&names[39]));
        Ok(())
    }
}
