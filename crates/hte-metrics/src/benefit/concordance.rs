//! The c-for-benefit, without a random choice of pairs.

use hte_core::{Benefit, Error, Estimate, Result, Scores, Undefined};

use super::Adjustment;
use super::sweep::{Drawn, Sweep};
use crate::evaluation::Figure;
use crate::{Evaluation, Metric, Patients, Statistic};

/// The [`CForBenefit`] of `scores`, with its bootstrap interval.
pub fn c_for_benefit(
    cohort: &(impl Patients + ?Sized),
    scores: &(impl Scores<Benefit> + ?Sized),
) -> Result<Estimate> {
    Evaluation::benefit(cohort, scores)?.estimate(&CForBenefit)
}

/// The c-for-benefit of van Klaveren et al., for a binary outcome. Chance gives 0.5.
///
/// Treated and control patients are paired by their rank of score. A pair's observed benefit is 1, 0 or
/// −1, and the statistic is the probability that of two pairs that differ in it, the one with more
/// scores higher. Arms of unequal size or weight are matched quantile by quantile, so that a patient
/// may be shared between pairs and nobody is dropped. It has no doubly robust form.
#[derive(Debug, Clone, Copy)]
pub struct CForBenefit;

impl Metric<Benefit> for CForBenefit {
    fn prepare<'a>(&'a self, evaluation: &'a Evaluation<Benefit>) -> Result<Statistic<'a>> {
        let mut plain = evaluation.clone();
        if plain.is_doubly_robust() {
            plain = plain.adjusted(Adjustment::Allocation);
        }
        let binary = || Error::setting("the c-for-benefit", "needs a binary outcome");
        let (sweep, good) = (Sweep::new(&plain)?, evaluation.good_rate().ok_or_else(binary)?);
        Ok(Box::new(move |counts| concordance(&sweep.draw(counts), good)))
    }

    fn bounds(&self) -> (f64, f64) {
        (0., 1.)
    }
}

/// The c-for-benefit, where the sums count outcomes from the cohort's rate of `good` ones.
pub(super) fn concordance(drawn: &Drawn, good: f64) -> Figure {
    drawn.both_arms()?;
    let [control, treated] = steps(drawn, good);
    // The mass of the pairs so far with an observed benefit of −1, 0 and 1.
    let (mut higher, mut concordant) = ([0.; 3], 0.);
    let (mut next_control, mut next_treated, mut start) = (0, 0, 0.);
    while let (Some(c), Some(t)) = (control.get(next_control), treated.get(next_treated)) {
        let end = if c.end < t.end { c.end } else { t.end };
        let mass = end - start;
        let (harmed, helped) = (mass * c.good * (1. - t.good), mass * t.good * (1. - c.good));
        let same = mass - harmed - helped;
        let above = [higher[1] + same / 2., higher[2] + helped / 2.];
        concordant += harmed * (above[0] + above[1]) + same * above[1];
        higher = [higher[0] + harmed, higher[1] + same, higher[2] + helped];
        next_control += usize::from(c.end <= t.end);
        next_treated += 1 - usize::from(c.end < t.end);
        start = end;
    }
    match higher[0] * (higher[1] + higher[2]) + higher[1] * higher[2] {
        unequal if unequal > 1e-9 => Ok((concordant / unequal).clamp(0., 1.)),
        _ => Err(Undefined("every pair has the same observed benefit".into())),
    }
}

/// One arm's patients within a block of tied scores.
#[derive(Clone, Copy, Default)]
struct Step {
    /// The share of the arm that scores as high or higher.
    end: f64,
    /// Their rate of good outcomes.
    good: f64,
}

/// The steps of the control arm and of the treated one, from the highest score down.
fn steps(drawn: &Drawn, good: f64) -> [Vec<Step>; 2] {
    let blocks = drawn.sweep.ranking.ends.len();
    let (mut arms, mut lengths) = ([(); 2].map(|()| vec![Step::default(); blocks + 1]), [0; 2]);
    // First the running sums. Each block writes to both arms, and only one that grew moves on.
    drawn.for_each_block(|_, before, after| {
        arms[0][lengths[0]] = Step { end: after.control, good: after.control_good };
        arms[1][lengths[1]] = Step { end: after.treated, good: after.treated_good };
        lengths[0] += usize::from(after.control > before.control);
        lengths[1] += usize::from(after.treated > before.treated);
    });
    for ((steps, length), total) in
        arms.iter_mut().zip(lengths).zip([drawn.total.control, drawn.total.treated])
    {
        steps.truncate(length);
        let (mut last, per_weight) = (Step::default(), total.recip());
        for step in steps {
            let rate = good + (step.good - last.good) / (step.end - last.end);
            last = std::mem::replace(step, Step { end: step.end * per_weight, good: rate });
        }
    }
    arms
}
