use hte_core::Seed;
use ndarray::{Array2, array};
use rand::RngExt;

use super::*;
use crate::simd::on_each_instruction_set;

/// The nearest rows, found by measuring all of them.
fn by_brute_force(
    rows: &Neighbours,
    query: &[f64],
    k: usize,
    having: Option<usize>,
) -> Vec<Neighbour> {
    let (ruler, mut lanes) = (&rows.layouts.get().unwrap().1, vec![]);
    ruler::extend(&mut lanes, query.iter().copied());
    let mut all: Vec<Neighbour> = (0..rows.len)
        .filter(|&row| having.is_none_or(|axis| !rows.axes[axis].values[row].is_nan()))
        .map(|row| Neighbour { row, squared_distance: ruler.measure(&lanes, row), share: 1. })
        .filter(|near| !near.squared_distance.is_nan())
        .collect();
    keep_nearest(&mut all, k);
    all
}

#[test]
fn the_screen_never_loses_a_neighbour() {
    // Plain values, ties, differences that `f32` cannot see, and sizes that it cannot hold.
    let shapes: [fn(f64) -> f64; 6] = [
        |u| u,
        |u| (3. * u).floor() / 10.,
        |u| 1e3 + 1e-4 * u,
        |u| (2. * u).floor() + 1e-8 * u,
        |u| 1e-25 * u,
        |u| 10_f64.powf(60. * u),
    ];
    let mut rng = Seed(1).rng();
    on_each_instruction_set(|| {
        for case in 0..72 {
            let (len, width) = (rng.random_range(1..400), rng.random_range(1..7));
            let (gaps, coded) = ([0., 0.1, 0.7][case / 6 % 3], |axis| axis == 2);
            // Under 64 queries stay on this thread, which has the chosen instruction set.
            let table = Array2::from_shape_fn((len + 20, width), |(_, axis)| match rng.random() {
                _ if rng.random_bool(gaps) => f64::NAN,
                u if coded(axis) => f64::floor(4. * u),
                u => shapes[case % 6](u),
            });
            let (known, queries) = table.view().split_at(ndarray::Axis(0), len);
            let axis = |axis| Axis {
                values: known.column(axis).to_vec().into(),
                metric: match coded(axis) {
                    true => Metric::Mismatch(0.3),
                    false => Metric::Scaled { centre: 0., scale: 0.7 },
                },
            };
            let rows = Neighbours::new(len, (0..width).map(axis).collect()).unwrap();
            let compare = |row, nearby: &mut Nearby| {
                let query = queries.row(row).to_vec();
                for k in [1, 5, 12, 40] {
                    assert_eq!(nearby.nearest(k), by_brute_force(&rows, &query, k, None));
                    assert_eq!(
                        nearby.nearest_having(k, 0),
                        by_brute_force(&rows, &query, k, Some(0))
                    );
                }
            };
            assert_eq!(rows.visit(queries, compare).unwrap().len(), 20);
        }
    });
}

#[test]
fn distances_are_scaled_up_for_gaps() {
    let gap = f64::NAN;
    let rows = euclidean(array![[3., gap, gap], [1., 4., 0.], [gap, gap, 1.]].view());
    let found = rows.unwrap().visit(array![[0., 0., gap]].view(), |_, nearby| {
        nearby.nearest(3).iter().map(|near| (near.row, near.squared_distance)).collect::<Vec<_>>()
    });
    assert_eq!(found.unwrap(), [[(0, 27.), (1, 25.5)]]);
}

#[test]
fn rounding_does_not_break_a_tie() {
    let rows = euclidean(array![[36.5], [36.9], [40.]].view()).unwrap();
    let found = rows.visit(array![[36.7]].view(), |_, nearby| nearby.nearest(1).to_vec()).unwrap();
    assert_eq!(found[0].iter().map(|near| near.share).collect::<Vec<_>>(), [0.5, 0.5]);
}

#[test]
fn differing_codes_cost_the_same_however_far_apart() {
    let axis = Axis { values: vec![0., 7., 1.].into(), metric: Metric::Mismatch(3.) };
    let found = Neighbours::new(3, vec![axis]).unwrap().visit(array![[0.]].view(), |_, nearby| {
        nearby.nearest(2).iter().map(|near| near.squared_distance).collect::<Vec<_>>()
    });
    assert_eq!(found.unwrap(), [[0., 3., 3.]]);
}

/// From a matrix whose columns are on one scale, as after standardising.
fn euclidean(rows: ArrayView2<f64>) -> Result<Neighbours> {
    let axis = |values: Vec<f64>| {
        let metric = Metric::Scaled { centre: crate::median(&values).unwrap_or(0.), scale: 1. };
        Axis { values: values.into(), metric }
    };
    Neighbours::new(rows.nrows(), rows.columns().into_iter().map(|c| axis(c.to_vec())).collect())
}
