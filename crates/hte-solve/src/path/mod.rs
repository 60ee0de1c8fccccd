//! Lasso, ridge and elastic net paths.

mod curvature;
mod descent;
mod dual;
mod follow;
mod newton;
mod null;
mod penalty;
#[cfg(test)]
mod tests;

use hte_core::{Result, require};

use self::dual::Dual;
use self::follow::Follower;
use self::null::NullFit;
use self::penalty::Penalty;
use crate::standardised::Standardised;
use crate::{Coefficients, Family, Problem};

/// A gradient summed in `f32` is good to well under this.
const SINGLE_PRECISION: f64 = 2e-7;
/// On working sets, each λ is at least this share of the one before.
const BRIDGE: f64 = 0.7;

/// Settings of a penalised regression, which minimises
/// weighted mean loss + λ Σⱼ factorⱼ (α |βⱼ| + (1 − α) βⱼ² / 2).
///
/// ```
/// use hte_solve::{ElasticNet, Family, Problem};
/// let x = ndarray::array![[-1., 1.], [-1., -1.], [1., 1.], [1., -1.]];
/// let problem = Problem::new(x.view(), &[1., 0., 5., 4.], Family::Gaussian);
/// let lasso = ElasticNet::lasso();
/// assert_eq!(lasso.largest_lambda(&problem)?, 2.);
/// // Least squares gives 2 and 0.5, and the lasso takes λ off each.
/// let path = lasso.path(&problem, &[2., 1.])?;
/// assert_eq!(path[0].weights, [0., 0.]);
/// assert!((path[1].weights[0] - 1.).abs() < 1e-9 && path[1].weights[1] == 0.);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct ElasticNet {
    alpha: f64,
    penalty_factors: Option<Vec<f64>>,
    tolerance: f64,
}

impl Default for ElasticNet {
    fn default() -> Self {
        Self::lasso()
    }
}

impl ElasticNet {
    /// The share `alpha` of the penalty, from 0 to 1, is the lasso's and the rest is ridge's.
    pub fn new(alpha: f64) -> Self {
        Self { alpha, penalty_factors: None, tolerance: 1e-4 }
    }

    /// The penalty λ Σ |β|.
    pub fn lasso() -> Self {
        Self::new(1.)
    }

    /// The penalty λ Σ β² / 2.
    pub fn ridge() -> Self {
        Self::new(0.)
    }

    /// The same settings with another share of the lasso.
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// Multiplies each column's penalty, as given; 0 leaves a column unpenalised. By default 1.
    pub fn penalty_factors(self, factors: impl Into<Vec<f64>>) -> Self {
        Self { penalty_factors: Some(factors.into()), ..self }
    }

    /// The violation of the optimality conditions at which a fit takes its last step, as a share of
    /// the steepest gradient of the empty model, with columns standardised. By default 1e-4, which
    /// the last step typically improves tenfold or more.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The smallest λ at which every penalised weight is exactly 0. Ridge has none, and gives 1,000
    /// times the lasso's. It is 0 if no column can improve the fit, as when nobody has the event.
    pub fn largest_lambda(&self, problem: &Problem) -> Result<f64> {
        let data = Standardised::new(problem)?;
        let penalty = self.penalty(&data)?;
        Ok(NullFit::new(&data, &penalty)?.largest_lambda)
    }

    /// The fit at each of `lambdas`, in their order, which may be any.
    pub fn path(&self, problem: &Problem, lambdas: &[f64]) -> Result<Vec<Coefficients>> {
        for &lambda in lambdas {
            require(lambda.is_finite() && lambda >= 0., "lambda", "finite and at least 0", lambda)?;
        }
        let data = Standardised::new(problem)?;
        let penalty = self.penalty(&data)?;
        let null = NullFit::new(&data, &penalty)?;
        let empty_from = if self.alpha > 0. || null.largest_lambda == 0. {
            null.largest_lambda
        } else {
            f64::INFINITY
        };
        let mut order: Vec<usize> =
            (0..lambdas.len()).filter(|&k| lambdas[k] < empty_from).collect();
        order.sort_by(|&a, &b| lambdas[b].total_cmp(&lambdas[a]));
        let falling: Vec<f64> = order.iter().map(|&k| lambdas[k]).collect();
        let mut path = vec![None; lambdas.len()];
        for (k, fit) in order.into_iter().zip(self.follow(&data, &penalty, &null, &falling)?) {
            path[k] = Some(fit);
        }
        let empty = || data.restore(&null.terms, &null.coefficients);
        Ok(path.into_iter().map(|fit| fit.unwrap_or_else(empty)).collect())
    }

    /// The fits at `falling` values of λ, in single precision if that is enough for the tolerance.
    fn follow(
        &self,
        data: &Standardised,
        penalty: &Penalty,
        null: &NullFit,
        falling: &[f64],
    ) -> Result<Vec<Coefficients>> {
        if let Some(dual) = falling.last().and_then(|&least| Dual::new(data, penalty, least)) {
            return dual.path(self.tolerance, falling);
        }
        let follower = || Follower::new(data, penalty, null);
        let route =
            route(falling, if Follower::screens(data, penalty) { null.largest_lambda } else { 0. });
        let stops: Vec<Stop> =
            route.iter().map(|&(lambda, _)| null.stop(lambda, self.tolerance)).collect();
        let single = data.problem.family == Family::Logistic
            && stops.iter().all(|stop| stop.tolerance > SINGLE_PRECISION);
        let fits = match single.then(|| follower().follow::<f32>(&stops)) {
            Some(Ok(fits)) => fits,
            _ => follower().follow::<f64>(&stops)?,
        };
        Ok(fits
            .into_iter()
            .zip(route)
            .filter_map(|(fit, (_, asked))| asked.then_some(fit))
            .collect())
    }

    fn penalty(&self, data: &Standardised) -> Result<Penalty> {
        let Self { alpha, tolerance, .. } = *self;
        require((0.0..=1.).contains(&alpha), "alpha", "between 0 and 1", alpha)?;
        require(tolerance > 0. && tolerance < 1., "tolerance", "between 0 and 1", tolerance)?;
        let columns = data.problem.x.ncols();
        let factors = self.penalty_factors.clone().unwrap_or_else(|| vec![1.; columns]);
        let one_each = format!("{columns}, one for each column");
        require(
            factors.len() == columns,
            "the number of penalty factors",
            &one_each,
            factors.len(),
        )?;
        for &factor in &factors {
            require(
                factor.is_finite() && factor >= 0.,
                "a penalty factor",
                "finite and at least 0",
                factor,
            )?;
        }
        Ok(Penalty::new(data, alpha, &factors))
    }
}

/// A λ to solve for, and the violation to allow there.
#[derive(Debug, Clone, Copy)]
struct Stop {
    lambda: f64,
    tolerance: f64,
}

/// The `falling` values of λ, marked true, with others that bridge any wide gap below `from`.
fn route(falling: &[f64], from: f64) -> Vec<(f64, bool)> {
    let (mut route, mut last) = (Vec::new(), from);
    for &lambda in falling {
        while BRIDGE * last > lambda.max(1e-6 * from) {
            last *= BRIDGE;
            route.push((last, false));
        }
        route.push((lambda, true));
        last = last.min(lambda);
    }
    route
}
