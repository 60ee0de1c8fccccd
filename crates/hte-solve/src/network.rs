//! Networks with one hidden layer.

use hte_core::{Context, Error, Result, require};
use ndarray::{Array1, ArrayView2, aview1};
use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::kernel::{Design, Real};
use crate::smooth::{Minimiser, shrink};
use crate::standardised::Standardised;
use crate::{Coefficients, Family, Problem};

/// Settings of a network of logistic hidden units, which minimises Σ weight × loss + decay × Σ θ².
///
/// θ is every parameter but the output's bias, on standardised columns and, if the outcome is
/// continuous, for a standardised outcome.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Perceptron {
    /// The hidden units, from 1 to 1,000.
    pub units: usize,
    /// The penalty on squared weights.
    pub decay: f64,
    /// The most steps of limited-memory BFGS.
    pub iterations: usize,
}

/// A fitted [`Perceptron`], on the columns as given.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PerceptronFit {
    /// Each hidden unit is the expit of one of these predictors.
    pub hidden: Vec<Coefficients>,
    /// The log odds, or the mean, over the hidden units.
    pub output: Coefficients,
}

impl Perceptron {
    /// Fits one network from each of so many random `starts`, in parallel.
    pub fn fit(
        &self,
        problem: &Problem,
        starts: usize,
        cx: &Context,
    ) -> Result<Vec<PerceptronFit>> {
        self.check(problem)?;
        let (centre, unit) = match problem.family {
            Family::Logistic => (0., 1.),
            Family::Gaussian => Standardised::new(problem)?.moments(problem.y),
        };
        let rescale = |y: &f64| if unit > 0. { (y - centre) / unit } else { 0. };
        let y: Vec<f64> = problem.y.iter().map(rescale).collect();
        let data = Standardised::new(&Problem { y: &y, ..*problem })?;
        let terms: Vec<usize> = data.terms().collect();
        let (design, bias) = (data.design::<f32>(&terms), data.start(&[0])[0]);
        let decay = self.decay / data.total_weight;
        // A gain of a thousandth of a nat, over all rows, is far inside the sampling error. Less
        // than 1e-8 a row is rounding.
        let tolerance = (1e-3 / y.len() as f64).max(1e-8);
        let minimiser = Minimiser { iterations: self.iterations, tolerance };
        let fit = |start| {
            cx.check()?;
            let start = self.start(terms.len(), bias, &cx.nth(start));
            let found = minimiser.minimise(start, |at, slope| objective(&design, decay, at, slope));
            let (inner, outer) = found.split_at(self.units * terms.len());
            let weights: Vec<f64> = outer[..self.units].iter().map(|w| unit * w).collect();
            // The kernel's units are centred on ½.
            let intercept = centre + unit * outer[self.units] - 0.5 * weights.iter().sum::<f64>();
            Ok(PerceptronFit {
                hidden: inner.chunks(terms.len()).map(|own| data.restore(&terms, own)).collect(),
                output: Coefficients { intercept, weights },
            })
        };
        (0..starts).into_par_iter().map(fit).collect()
    }

    fn check(&self, problem: &Problem) -> Result<()> {
        let Self { units, decay, iterations } = *self;
        require((1..=1000).contains(&units), "the hidden units", "from 1 to 1,000", units)?;
        require((0. ..=1e12).contains(&decay), "the decay", "between 0 and 1e12", decay)?;
        require(iterations > 0, "the iterations", "at least 1", iterations)?;
        if !problem.intercept || problem.offset.is_some() {
            return Err(Error::Mismatch("a network needs an intercept and takes no offset".into()));
        }
        Ok(())
    }

    /// Random weights that give each unit's input a variance near 1.
    fn start(&self, terms: usize, bias: f64, cx: &Context) -> Vec<f64> {
        let (mut rng, reach) = (cx.rng(), (3. / terms as f64).sqrt());
        let reaches = std::iter::repeat_n(reach, self.units * terms);
        let reaches = reaches.chain(std::iter::repeat_n(0.7, self.units));
        reaches.map(|reach| rng.random_range(-reach..reach)).chain([bias]).collect()
    }
}

fn objective<T: Real>(design: &Design<T>, decay: f64, at: &[f64], slope: &mut [f64]) -> f64 {
    design.evaluate_network(at, slope) + shrink(decay, &at[..at.len() - 1], slope)
}

impl PerceptronFit {
    /// The log odds, or the mean, of each row of `x`.
    pub fn predictor(&self, x: ArrayView2<f64>) -> Result<Array1<f64>> {
        let mut predictor = Array1::from_elem(x.nrows(), self.output.intercept);
        for (unit, &weight) in self.hidden.iter().zip(&self.output.weights) {
            predictor
                .scaled_add(weight, &aview1(&Family::Logistic.means(unit.predictor(x)?.to_vec())));
        }
        Ok(predictor)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::expit;
    use crate::simd::on_each_instruction_set;
    use crate::smooth::check_gradient;

    #[test]
    fn the_gradient_matches_central_differences() {
        let x = Array2::from_shape_fn((150, 2), |(i, j)| ((i * (j + 2)) as f64).sin());
        let y: Vec<f64> = (0..150).map(|i| (i % 3 == 0).into()).collect();
        let weights: Vec<f64> = (0..150).map(|i| 1. + f64::from(i % 4)).collect();
        let at: Vec<f64> = (0..13).map(|i| 2. * f64::from(i).cos()).collect();
        for family in [Family::Logistic, Family::Gaussian] {
            let problem = Problem::new(x.view(), &y, family).weights(&weights);
            on_each_instruction_set(|| {
                let data = Standardised::new(&problem).unwrap();
                let (fine, coarse) =
                    (data.design::<f64>(&[0, 1, 2]), data.design::<f32>(&[0, 1, 2]));
                check_gradient(&at, |at, slope| objective(&fine, 0.1, at, slope));
                let (mut exact, mut rounded) = (at.clone(), at.clone());
                objective(&fine, 0.1, &at, &mut exact);
                objective(&coarse, 0.1, &at, &mut rounded);
                assert!(exact.iter().zip(rounded).all(|(a, b)| (a - b).abs() < 1e-5));
            });
        }
    }

    #[test]
    fn it_recovers_a_curve_in_its_own_units() {
        let x = Array2::from_shape_fn((200, 1), |(i, _)| 1000. + i as f64);
        let y: Vec<f64> = x.iter().map(|x| 50. + 20. * expit((x - 1080.) / 15.)).collect();
        let network = Perceptron { units: 2, decay: 1e-4, iterations: 200 };
        let problem = Problem::new(x.view(), &y, Family::Gaussian);
        let fit = network.fit(&problem, 1, &Context::default()).unwrap();
        let fitted = fit[0].predictor(x.view()).unwrap();
        assert!(fitted.iter().zip(&y).all(|(fitted, y)| (fitted - y).abs() < 0.5));
    }
}
