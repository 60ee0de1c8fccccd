//! The penalties that are searched.

use hte_core::Result;
use hte_solve::{ElasticNet, Problem};
use ndarray::Array1;

const SIZE: usize = 50;

/// From the penalty that leaves the model empty down to a thousandth of the lasso's such penalty,
/// or a hundredth if there are more columns than rows, where less would fit every row exactly.
pub(crate) fn wide(
    net: &ElasticNet,
    problem: &Problem,
    rows: usize,
    columns: usize,
) -> Result<Vec<f64>> {
    below(net, |net| net.largest_lambda(problem), rows, columns)
}

/// The [`wide`] grid of any loss, given how to find a penalty's largest λ.
pub(crate) fn below(
    net: &ElasticNet,
    largest_lambda: impl Fn(&ElasticNet) -> Result<f64>,
    rows: usize,
    columns: usize,
) -> Result<Vec<f64>> {
    let largest = largest_lambda(net)?;
    let smallest =
        largest_lambda(&net.clone().alpha(1.))? / if columns > rows { 100. } else { 1000. };
    // Where no column can improve the fit, every penalty gives the empty model.
    Ok(log_spaced(largest, smallest).unwrap_or(vec![1.]))
}

/// Between the neighbours of the winner.
pub(crate) fn fine(grid: &[f64], best: usize) -> Option<Vec<f64>> {
    let (above, below) = (grid[best.saturating_sub(1)], grid[(best + 1).min(grid.len() - 1)]);
    log_spaced(above, below).filter(|_| above > below)
}

fn log_spaced(from: f64, to: f64) -> Option<Vec<f64>> {
    let mut grid = Array1::geomspace(from, to, SIZE)?.to_vec();
    (grid[0], grid[SIZE - 1]) = (from, to);
    Some(grid)
}
