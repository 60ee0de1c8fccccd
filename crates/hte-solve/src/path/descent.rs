//! Coordinate descent on a penalised quadratic: the core of every path.

use pulp::{Simd, WithSimd};

use super::curvature::Curvature;
use super::penalty::Charge;

const MOST_SWEEPS: usize = 2000;
/// Sweeps are slow if each leaves more than this share of the violation.
const SLOW: f64 = 0.3;

/// Minimises gradient·d + d·H·d / 2 + the penalty at origin + d, starting from `values`.
pub(super) struct Descent<'a, C> {
    pub curvature: &'a mut C,
    pub origin: &'a [f64],
    pub gradient: &'a [f64],
    pub charges: &'a [Charge],
    /// origin + d.
    pub values: &'a mut [f64],
    /// The violation of the optimality conditions to allow.
    pub tolerance: f64,
}

impl<C: Curvature> WithSimd for Descent<'_, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let mut tolerance = self.restart(simd);
        let mut before = f64::INFINITY;
        for _ in 0..MOST_SWEEPS {
            let worst = self.sweep(simd);
            if worst <= tolerance {
                break;
            }
            if worst > SLOW * before {
                self.conjugate_gradients(simd, tolerance.max(0.01 * worst));
                tolerance = self.restart(simd);
                before = 0.;
            } else {
                before = worst;
            }
        }
    }
}

impl<C: Curvature> Descent<'_, C> {
    /// Recomputes H·d, and returns the tolerance that its rounding error allows.
    #[inline(always)]
    fn restart<S: Simd>(&mut self, simd: S) -> f64 {
        self.curvature.clear();
        let mut size = 0.;
        for (j, (value, origin)) in self.values.iter().zip(self.origin).enumerate() {
            if value != origin {
                self.curvature.shift(simd, j, value - origin);
                size += (value - origin).abs() * self.curvature.diagonal(simd, j);
            }
        }
        self.tolerance.max(2. * C::EPSILON * size)
    }

    /// Minimises along each coordinate in turn, and returns the worst violation that it met.
    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S) -> f64 {
        let mut worst = 0f64;
        for (j, (charge, value)) in self.charges.iter().zip(&mut *self.values).enumerate() {
            let slope = self.gradient[j] + self.curvature.product(simd, j);
            if *value == 0. && slope.abs() <= charge.absolute {
                continue;
            }
            let diagonal = self.curvature.diagonal(simd, j);
            let pull = diagonal * *value - slope;
            let shrunk = pull - pull.min(charge.absolute).max(-charge.absolute);
            let best = shrunk * (diagonal + charge.square).recip();
            self.curvature.shift(simd, j, best - *value);
            worst = worst.max((best - *value).abs() * (diagonal + charge.square));
            *value = best;
        }
        worst
    }

    /// With the signs held, the problem is a plain quadratic, on which correlated terms slow
    /// sweeps far more than they slow conjugate gradients. A term that reaches 0 stays there.
    #[inline(always)]
    fn conjugate_gradients<S: Simd>(&mut self, simd: S, tolerance: f64) {
        let mut face = self.face(simd);
        let mut before = f64::INFINITY;
        for _ in 0..2 * face.len() + 10 {
            if face.iter().all(|term| term.slope.abs() <= 0.5 * tolerance) {
                break;
            }
            let norm: f64 = face.iter().map(|term| term.slope.powi(2) * term.scale).sum();
            let memory = norm / before;
            self.curvature.clear();
            for term in &mut face {
                term.direction = memory * term.direction - term.slope * term.scale;
                self.curvature.shift(simd, term.j, term.direction);
            }
            let (mut bend, mut least_bend) = (0., 0.);
            for term in &mut face {
                term.turn = self.curvature.product(simd, term.j)
                    + self.charges[term.j].square * term.direction;
                bend += term.turn * term.direction;
                least_bend += C::EPSILON * term.direction.powi(2) / term.scale;
            }
            let (length, blocked) = self.first_zero(&face, norm / bend.max(least_bend));
            if !length.is_finite() {
                break;
            }
            for term in &mut face {
                self.values[term.j] += length * term.direction;
                term.slope += length * term.turn;
            }
            before = norm;
            if let Some(position) = blocked {
                self.values[face.remove(position).j] = 0.;
                before = f64::INFINITY;
            }
        }
    }

    /// The terms at which the penalty is smooth.
    #[inline(always)]
    fn face<S: Simd>(&mut self, simd: S) -> Vec<Moving> {
        let mut face = Vec::with_capacity(self.values.len());
        for (j, (charge, &value)) in self.charges.iter().zip(&*self.values).enumerate() {
            if value != 0. || charge.absolute == 0. {
                let slope =
                    self.gradient[j] + self.curvature.product(simd, j) + charge.slope(value);
                let scale = (self.curvature.diagonal(simd, j) + charge.square).recip();
                face.push(Moving { j, slope, scale, direction: 0., turn: 0. });
            }
        }
        face
    }

    /// Cuts a step's `length` to where a term first reaches the kink at 0, and says which does.
    #[inline(always)]
    fn first_zero(&self, face: &[Moving], mut length: f64) -> (f64, Option<usize>) {
        let mut blocked = None;
        for (position, term) in face.iter().enumerate() {
            let value = self.values[term.j];
            if value * (value + length * term.direction) < 0. && self.charges[term.j].absolute > 0.
            {
                (length, blocked) = (-value / term.direction, Some(position));
            }
        }
        (length, blocked)
    }
}

/// A term during conjugate gradients.
struct Moving {
    j: usize,
    /// The derivative of the objective.
    slope: f64,
    /// The preconditioner: the inverse of the second derivative.
    scale: f64,
    direction: f64,
    /// The change in `slope` per unit step.
    turn: f64,
}
