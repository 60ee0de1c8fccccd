//! What makes a split good. A criterion sees only sums over the rows of each side.

use std::ops::{Add, Sub};

/// What a row adds to its node, or the total of a node. It fills one vector register.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[repr(C, align(32))]
pub(super) struct Sums {
    /// The numerator of the node's estimate.
    pub response: f64,
    /// Its denominator.
    pub weight: f64,
    /// Distinct patients: the rows of one patient share a count of 1.
    pub patients: f64,
    /// Whatever else the criterion needs.
    pub extra: f64,
}

impl Sums {
    #[inline(always)]
    fn zip(self, other: Self, join: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            response: join(self.response, other.response),
            weight: join(self.weight, other.weight),
            patients: join(self.patients, other.patients),
            extra: join(self.extra, other.extra),
        }
    }

    /// The total of `rows`.
    #[inline]
    pub(super) fn over(sums: &[Self], rows: &[u32]) -> Self {
        rows.iter().fold(Self::default(), |total, &row| total + sums[row as usize])
    }
}

impl Add for Sums {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(other, f64::add)
    }
}

impl Sub for Sums {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.zip(other, f64::sub)
    }
}

/// A weight that cannot be told from the rounding error of a subtraction. Rows weigh about 1.
const NO_WEIGHT: f64 = 1e-9;

/// Judges splits. The grower takes the admitted split whose sides have the highest total score.
pub(super) trait Criterion: Copy + Sync {
    /// How far the loss falls when `side` gets its own estimate, as numerator and denominator.
    #[inline(always)]
    fn score(self, side: Sums) -> (f64, f64) {
        (side.response * side.response, side.weight)
    }

    /// Whether `side` may become a child of `node`.
    fn admits(self, side: Sums, node: Sums) -> bool;

    /// False if no split of `node` can be admitted or gain anything, which saves the search.
    fn may_split(self, node: Sums) -> bool;
}

/// Weighted squared error, which for a 0/1 outcome is the Gini impurity.
///
/// A row's sums are w·y, w, its share of a patient and w·y².
#[derive(Clone, Copy)]
pub(super) struct Variance {
    pub min_leaf: f64,
    pub min_split: f64,
}

impl Criterion for Variance {
    #[inline(always)]
    fn admits(self, side: Sums, _: Sums) -> bool {
        (side.patients >= self.min_leaf) & (side.weight > NO_WEIGHT)
    }

    #[inline(always)]
    fn may_split(self, node: Sums) -> bool {
        let varies = node.extra * node.weight > node.response * node.response * (1. + 1e-9);
        varies && node.patients >= self.min_split.max(2. * self.min_leaf)
    }
}

/// The second-order approximation of a loss, with a ridge penalty on leaf values.
///
/// A row's sums are its negative gradient, its curvature and its share of a patient.
#[derive(Clone, Copy)]
pub(super) struct Newton {
    pub min_leaf: f64,
    pub penalty: f64,
}

impl Criterion for Newton {
    #[inline(always)]
    fn score(self, side: Sums) -> (f64, f64) {
        (side.response * side.response, side.weight + self.penalty)
    }

    #[inline(always)]
    fn admits(self, side: Sums, _: Sums) -> bool {
        (side.patients >= self.min_leaf) & (side.weight > NO_WEIGHT)
    }

    #[inline(always)]
    fn may_split(self, node: Sums) -> bool {
        node.patients >= 2. * self.min_leaf
    }
}

/// The R-loss Σ w·(y − τ·t)² of residuals y and t, with both arms on each side.
///
/// A row's sums are w·t·y, w·t², its share of a patient, and that share again if it is treated.
#[derive(Clone, Copy)]
pub(super) struct Effect {
    pub min_arm: f64,
    /// The least share of a node's information that each side keeps.
    pub min_share: f64,
}

impl Criterion for Effect {
    #[inline(always)]
    fn admits(self, side: Sums, node: Sums) -> bool {
        (side.extra >= self.min_arm)
            & (side.patients - side.extra >= self.min_arm)
            & (side.weight > self.min_share * node.weight + NO_WEIGHT)
    }

    #[inline(always)]
    fn may_split(self, node: Sums) -> bool {
        node.extra.min(node.patients - node.extra) >= 2. * self.min_arm
    }
}
