//! The prior over sets of terms.
//!
//! Every choice in a term is drawn from a Pólya urn, so that a column, a kind of shape or a size of
//! weight that other terms use costs less. Prognosis and effect have urns of their own, but for the
//! columns: a modifier shifts the outcome in at least one arm.

use hte_core::Random;
use rand::RngExt;

use super::design::Design;
use super::evidence::Gain;
use super::profile::{Profile, WIDTHS};
use super::term::{Arm, Choice, MOST_FACTORS, Shape, Term};
use super::{Response, Terms};

/// The standard deviations that a weight's prior can have, in units of the noise.
pub(super) const SCALES: Chances = [1e-4, 0.02, 0.04, 0.08, 0.16, 0.32, 0.8, 2., 6., 20.];
/// One number for each of [`SCALES`].
type Chances = [f64; 10];

/// For the average effect, which is often nil.
const AVERAGE_SCALES: Chances = [0.12, 0.06, 0.2, 0.27, 0.17, 0.09, 0.05, 0.02, 0.01, 0.01];
/// For the level of an outcome, which is free.
const LEVEL_SCALES: Chances = [0., 0., 0., 0., 0., 0., 0., 0., 0., 1.];
const EFFECT_SCALES: Chances = [0., 0.1, 0.25, 0.3, 0.2, 0.1, 0.035, 0.01, 0.004, 0.001];
const PROGNOSIS_SCALES: Chances = [0., 0.04, 0.1, 0.2, 0.22, 0.2, 0.14, 0.06, 0.03, 0.01];

/// The chance that a term has one, two or three factors.
const ORDERS: [f64; MOST_FACTORS] = [0.66, 0.31, 0.03];
/// The chance of a line, a square, a hinge, a step and a wider ramp.
const KINDS: [f64; 5] = [0.4, 0.05, 0.1, 0.13, 0.32];
/// The chance that a term of the effect has each of [`Arm::ALL`].
const ARMS: [f64; 4] = [0., 0.4, 0.15, 0.45];
/// A cut with under this share of the rows on one side is less likely in proportion.
const THIN_TAIL: f64 = 0.1;

#[derive(Clone)]
pub(super) struct Prior<'a> {
    design: &'a Design<'a>,
    pub shapes: bool,
    columns: Urn,
    /// Of the prognosis, and of the effect.
    parts: [Part; 2],
}

#[derive(Clone)]
struct Part {
    /// With k terms, the odds of one more are (k + a) / (k + a + b).
    another: [f64; 2],
    orders: Urn,
    kinds: Urn,
    arms: Urn,
    scales: Urn,
}

#[derive(Clone)]
struct Urn {
    balls: Vec<f64>,
    total: f64,
    drawn: usize,
}

impl Urn {
    /// The `chances` count for as much as so many draws.
    fn new(chances: &[f64], draws: f64) -> Self {
        Self {
            balls: chances.iter().map(|chance| chance * draws).collect(),
            total: draws,
            drawn: 0,
        }
    }

    fn chance(&self, colour: usize) -> f64 {
        self.balls[colour].max(0.) / self.total
    }

    fn count(&mut self, colour: usize, change: isize) {
        self.balls[colour] += change as f64;
        self.total += change as f64;
        self.drawn = self.drawn.wrapping_add_signed(change);
    }
}

impl Part {
    fn new(another: [f64; 2], scales: Urn) -> Self {
        let (orders, kinds, arms) =
            (Urn::new(&ORDERS, 8.), Urn::new(&KINDS, 8.), Urn::new(&ARMS, 2.));
        Self { another, orders, kinds, arms, scales }
    }
}

impl<'a> Prior<'a> {
    pub(super) fn new(design: &'a Design, terms: Terms) -> Self {
        let (profiles, shapes) = (design.profiles, terms == Terms::FewShapes);
        let is_favoured = |own: &Profile| f64::from(design.sample.favoured.contains(&own.position));
        let (all, favoured) =
            (profiles.len() as f64, profiles.iter().map(is_favoured).sum::<f64>());
        let chance =
            |own| (1. / all + is_favoured(own) / favoured.max(1.)) / (1. + favoured.min(1.));
        let columns = Urn::new(&Vec::from_iter(profiles.iter().map(chance)), all.clamp(8., 30.));

        // The terms of an effect all but share one scale, so that slight ones cannot crowd in beside a clear one.
        let prognosis = Part::new([4., 1.], Urn::new(&PROGNOSIS_SCALES, 4.));
        let effect =
            Part::new(if shapes { [5., 5.] } else { [4., 2.] }, Urn::new(&EFFECT_SCALES, 0.4));
        Self { design, shapes, columns, parts: [prognosis, effect] }
    }

    /// Scores of an effect are too noisy to show many shapes.
    pub(super) fn most_terms(&self) -> usize {
        if self.shapes && self.design.sample.is_effect() { 20 } else { 80 }
    }

    fn is_of_effect(&self, term: &Term) -> bool {
        term.arm != Arm::Both || self.design.sample.is_effect()
    }

    /// Counts a term whose weight has the scale numbered `scale`: once more, or once less.
    pub(super) fn count(&mut self, term: &Term, scale: usize, change: isize) {
        let Some(order) = term.factors.len().checked_sub(1) else { return };
        let part = &mut self.parts[usize::from(self.is_of_effect(term))];
        part.orders.count(order, change);
        part.scales.count(scale, change);
        if term.arm != Arm::Both {
            part.arms.count(term.arm as usize, change);
        }
        for &(column, shape) in term.factors.iter().filter(|_| self.shapes) {
            self.columns.count(column, change);
            if has_shapes(&self.design.profiles[column]) {
                part.kinds.count(kind(shape), change);
            }
        }
    }

    /// The log posterior odds of the counted terms with `term`, which adds `gain`, against them alone.
    pub(super) fn log_odds(&self, term: &Term, gain: &Gain) -> f64 {
        let (largest, chances) = self.scales(term, gain);
        largest + (self.odds(term) * chances.iter().sum::<f64>()).ln()
    }

    /// A position in [`SCALES`], from the posterior.
    pub(super) fn draw_scale(&self, term: &Term, gain: &Gain, rng: &mut Random) -> usize {
        draw(&self.scales(term, gain).1, rng)
    }

    /// Each scale's prior chance times its Bayes factor, over the largest factor, whose logarithm
    /// comes first.
    fn scales(&self, term: &Term, gain: &Gain) -> (f64, Chances) {
        let of_effect = self.is_of_effect(term);
        let chances: Chances = match (term.factors.is_empty(), of_effect) {
            (true, true) => AVERAGE_SCALES,
            (true, false) => LEVEL_SCALES,
            _ => std::array::from_fn(|at| self.parts[usize::from(of_effect)].scales.chance(at)),
        };
        let log = |at: usize| if chances[at] > 0. { gain.log_factor(SCALES[at]) } else { f64::MIN };
        let logs: Chances = std::array::from_fn(log);
        let largest = logs.into_iter().fold(f64::MIN, f64::max);
        (largest, std::array::from_fn(|at| chances[at] * (logs[at] - largest).exp()))
    }

    /// The prior odds of the counted terms with `term`, against them alone.
    fn odds(&self, term: &Term) -> f64 {
        let part = &self.parts[usize::from(self.is_of_effect(term))];
        let (held, [a, b]) = (part.orders.drawn as f64, part.another);
        // A set arises in every order of its terms, and a term in every order of its factors.
        let mut odds = (held + 1.) * (held + a) / (held + a + b);
        for (before, &(column, shape)) in term.factors.iter().enumerate() {
            let profile = &self.design.profiles[column];
            if term.arm != Arm::Both && self.is_prognostic_only(profile) {
                return 0.;
            }
            odds *= (before + 1) as f64 * self.columns.chance(column);
            if self.shapes {
                odds *= shape_chance(profile, shape, part.kinds.chance(kind(shape)))
                    * tail(profile, shape);
            }
        }
        if term.arm != Arm::Both {
            odds *= part.arms.chance(term.arm as usize);
        }
        if self.shapes {
            return odds * part.orders.chance(term.factors.len() - 1);
        }
        // A column has one line only, so columns are drawn without replacement.
        let columns = self.design.profiles.len() as f64;
        odds * columns / (columns - held).max(1.)
    }

    fn is_prognostic_only(&self, profile: &Profile) -> bool {
        matches!(self.design.sample.response,
            Response::Joint { prognostic_only, .. } if prognostic_only == Some(profile.position))
    }

    /// A shape for `column`, as the prior would draw it for a first term.
    pub(super) fn draw_shape(&self, column: usize, rng: &mut Random) -> Shape {
        let profile = &self.design.profiles[column];
        if !self.shapes || profile.cuts.is_empty() {
            return Shape::Line;
        }
        let (cut, rising) = (rng.random_range(0..profile.cuts.len()) as u8, rng.random());
        let kind = if profile.two_valued { 3 * rng.random_range(0..2) } else { draw(&KINDS, rng) };
        match kind {
            0 => Shape::Line,
            1 => Shape::Square,
            2 => Shape::Hinge { cut, rising },
            3 => Shape::Ramp { cut, width: 0, rising },
            _ => Shape::Ramp { cut, width: rng.random_range(1..WIDTHS.len() as u8), rising },
        }
    }

    /// The chance that [`draw_shape`](Self::draw_shape) gives this one.
    pub(super) fn chance_of_drawing(&self, (column, shape): Choice) -> f64 {
        let profile = &self.design.profiles[column];
        if self.shapes { shape_chance(profile, shape, KINDS[kind(shape)]) } else { 1. }
    }
}

/// Whether the column offers every kind of shape.
pub(super) fn has_shapes(profile: &Profile) -> bool {
    !profile.two_valued && !profile.cuts.is_empty()
}

/// The shape's position in [`KINDS`].
fn kind(shape: Shape) -> usize {
    match shape {
        Shape::Line => 0,
        Shape::Square => 1,
        Shape::Hinge { .. } => 2,
        Shape::Ramp { width, .. } => 3 + usize::from(width > 0),
    }
}

/// The chance of a shape whose kind has the chance `of_kind`.
fn shape_chance(profile: &Profile, shape: Shape, of_kind: f64) -> f64 {
    let of_kind = match (profile.cuts.len(), profile.two_valued) {
        (0, _) => 1.,
        (_, true) => 0.5,
        _ => of_kind,
    };
    let cuts_and_sides = 2. * profile.cuts.len() as f64;
    match shape {
        Shape::Line | Shape::Square => of_kind,
        Shape::Ramp { width: 1.., .. } => of_kind / cuts_and_sides / (WIDTHS.len() - 1) as f64,
        Shape::Hinge { .. } | Shape::Ramp { .. } => of_kind / cuts_and_sides,
    }
}

fn tail(profile: &Profile, shape: Shape) -> f64 {
    match shape {
        Shape::Line | Shape::Square => 1.,
        Shape::Ramp { cut, .. } | Shape::Hinge { cut, .. } => {
            (profile.cuts[usize::from(cut)].tail / THIN_TAIL).min(1.)
        }
    }
}

/// A position, with chances in proportion to `weights`.
pub(super) fn draw(weights: &[f64], rng: &mut Random) -> usize {
    let mut left = rng.random::<f64>() * weights.iter().sum::<f64>();
    let reached = weights.iter().position(|weight| {
        left -= weight;
        left < 0.
    });
    reached.or(weights.iter().rposition(|&weight| weight > 0.)).unwrap_or(0)
}
