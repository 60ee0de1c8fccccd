use hte_core::Seed;
use rand::RngExt;

use super::*;

/// The root mean squared error of a fit to `truth` plus uniform noise of variance 1, among ten columns.
fn error_with(count: usize, terms: Terms, truth: impl Fn(&[f64]) -> f64) -> f64 {
    let mut rng = Seed(3).rng();
    let mut uniform = || rng.random_range(-3f64.sqrt()..3f64.sqrt());
    let rows: Vec<Vec<f64>> = (0..count).map(|_| (0..10).map(|_| uniform()).collect()).collect();
    let y: Vec<f64> = rows.iter().map(|row| truth(row) + uniform()).collect();
    let columns: Vec<Vec<f64>> = (0..10).map(|j| rows.iter().map(|row| row[j]).collect()).collect();
    let columns: Vec<&[f64]> = columns.iter().map(Vec::as_slice).collect();
    let sample = Sample {
        columns: &columns,
        y: &y,
        weights: &vec![1.; count],
        favoured: &[],
        units: &(0..count).collect::<Vec<_>>(),
    };
    let fitted =
        SparseSum::fit(&sample, terms, &Context::default()).unwrap().evaluate(&columns, count);
    (fitted.iter().zip(&rows).map(|(fit, row)| (fit - truth(row)).powi(2)).sum::<f64>()
        / count as f64)
        .sqrt()
}

fn error(terms: Terms, truth: impl Fn(&[f64]) -> f64) -> f64 {
    error_with(2_000, terms, truth)
}

// Least squares on all ten columns has an error near √(11 / 2000) = 0.074.

#[test]
fn noise_alone_gives_nearly_nothing() {
    for terms in [Terms::Constant, Terms::FewLines, Terms::AllLines, Terms::FewShapes] {
        assert!(error(terms, |_| 0.) < 0.035, "{terms:?}");
    }
}

#[test]
fn one_line_is_found_among_ten() {
    assert!(error(Terms::FewLines, |x| 5. + 0.3 * x[4]) < 0.055);
}

#[test]
fn many_small_lines_suit_the_dense_fit() {
    assert!(error(Terms::AllLines, |x| 0.06 * x.iter().sum::<f64>()) < 0.09);
}

#[test]
fn products_of_steps_and_of_lines_are_found() {
    assert!(error(Terms::FewShapes, |x| f64::from(x[2] > 0.3 && x[7] < 0.5)) < 0.14);
    assert!(error(Terms::FewShapes, |x| 0.4 * x[1] * x[8]) < 0.08);
}

#[test]
fn a_large_sample_finds_what_its_scouted_part_is_too_small_for() {
    // The line has a z of 6.7 in all rows, and 2.5 in the scouted part. Missing it costs 0.015.
    let truth = |x: &[f64]| 0.015 * x[4] + 0.3 * x[1] * x[8];
    assert!(error_with(200_000, Terms::FewShapes, truth) < 0.01);
}
