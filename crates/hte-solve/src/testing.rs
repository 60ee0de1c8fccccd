//! Random regressions, and their gradients by the plain formula.

use ndarray::{Array1, Array2, ShapeBuilder};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::{Coefficients, Family, Problem, expit};

pub(crate) const FAMILIES: [Family; 2] = [Family::Logistic, Family::Gaussian];

pub(crate) struct Sample {
    pub x: Array2<f64>,
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
    pub offset: Vec<f64>,
    pub family: Family,
}

impl Sample {
    /// Correlated columns, of which the first three matter. Every seventh weight is 0.
    pub(crate) fn new(rows: usize, columns: usize, family: Family, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut normal = || rng.sample::<f64, _>(StandardNormal);
        let shared: Vec<f64> = (0..rows).map(|_| normal()).collect();
        let x =
            Array2::from_shape_fn((rows, columns).f(), |(i, _)| 0.6 * shared[i] + 0.8 * normal());
        let offset = (0..rows).map(|_| 0.3 * normal()).collect();
        let weights = (0..rows).map(|i| if i % 7 == 6 { 0. } else { normal().exp() }).collect();
        let outcome = |row: ndarray::ArrayView1<f64>| {
            let eta = row.iter().zip([1., -0.7, 0.4]).map(|(x, b)| x * b).sum::<f64>() - 0.8;
            match family {
                Family::Logistic => f64::from(rng.random::<f64>() < expit(eta)),
                Family::Gaussian => eta + rng.sample::<f64, _>(StandardNormal),
            }
        };
        let y = x.rows().into_iter().map(outcome).collect();
        Self { x, y, weights, offset, family }
    }

    pub(crate) fn plain(&self) -> Problem<'_> {
        Problem::new(self.x.view(), &self.y, self.family)
    }

    pub(crate) fn weighted(&self) -> Problem<'_> {
        self.plain().weights(&self.weights).offset(&self.offset)
    }
}

/// Each row's weight × (fitted mean − outcome), with weights that sum to 1.
pub(crate) fn residuals(problem: &Problem, fit: &Coefficients) -> Array1<f64> {
    let rows = problem.y.len();
    let total = problem.weights.map_or(rows as f64, |weights| weights.iter().sum());
    let predictor = fit.predictor(problem.x).unwrap();
    Array1::from_shape_fn(rows, |i| {
        let mean =
            problem.family.mean(predictor[i] + problem.offset.map_or(0., |offset| offset[i]));
        problem.weights.map_or(1., |weights| weights[i]) * (mean - problem.y[i]) / total
    })
}
