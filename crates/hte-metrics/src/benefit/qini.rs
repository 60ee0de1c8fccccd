//! The Qini and TOC curves: what is gained by treating the highest scores first.

use hte_core::{Benefit, Estimate, Result, Scores, Undefined};
use serde::{Deserialize, Serialize};

use super::sweep::{Drawn, Sums, Sweep};
use super::{UNBOUNDED, held_out_test, next};
use crate::evaluation::Figure;
use crate::{CurvePoint, Evaluation, Metric, Patients, Statistic};

/// The curves are given at every hundredth of the patients.
const STEPS: usize = 100;

/// The [`Auqc`] of `scores`, with its bootstrap interval.
pub fn auqc(
    cohort: &(impl Patients + ?Sized),
    scores: &(impl Scores<Benefit> + ?Sized),
) -> Result<Estimate> {
    Evaluation::benefit(cohort, scores)?.estimate(&Auqc)
}

/// The [`Autoc`] of `scores`, with its bootstrap interval.
pub fn autoc(
    cohort: &(impl Patients + ?Sized),
    scores: &(impl Scores<Benefit> + ?Sized),
) -> Result<Estimate> {
    Evaluation::benefit(cohort, scores)?.estimate(&Autoc)
}

/// The area under the [`Qini`] curve, in the outcome's unit. Random order gives half the average benefit.
#[derive(Debug, Clone, Copy)]
pub struct Auqc;

/// The [`Auqc`] less that of random order. Higher is better, and chance gives 0.
#[derive(Debug, Clone, Copy)]
pub struct QiniAboveRandom;

/// The area under the [`Toc`] curve, in the outcome's unit, as in the R package grf. Higher is better,
/// and chance gives 0. It stresses the highest scores more than [`QiniAboveRandom`] does.
#[derive(Debug, Clone, Copy)]
pub struct Autoc;

/// The Qini curve: the benefit to the cohort from treating only a share of it, highest scores first.
///
/// Its height is (Y₁ − Y₀·N₁/N₀) / N₁,total, where Y sums good outcomes and N patients so far, by arm
/// and under allocation weights. It is straight across tied scores and ends at the average benefit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Qini {
    /// The [`Auqc`].
    pub area: Estimate,
    /// The area of random order: half the average benefit.
    pub random: Estimate,
    /// The area less that of random order.
    pub above_random: Estimate,
    /// For a binary outcome, the area of the order that knows every outcome: the treated with a good
    /// one, all with a bad one, and the controls with a good one. No score can come near it.
    pub optimal: Option<f64>,
    /// `above_random` as a share of the optimal order's, which is held fixed.
    pub normalised: Option<Estimate>,
    /// The curve over the share of patients, from 0 to 1.
    pub curve: Vec<CurvePoint>,
    /// The optimal order's heights at the same shares, if there is one.
    pub optimal_curve: Vec<f64>,
}

/// The targeting operator characteristic: the benefit in a share of the patients, highest scores first,
/// less the average benefit. Benefit is the mean inverse-probability or doubly robust score.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Toc {
    /// The [`Autoc`], with its test of zero.
    pub area: Estimate,
    /// The curve over the share of patients, from 0.01 to 1.
    pub curve: Vec<CurvePoint>,
}

impl Metric<Benefit> for Auqc {
    fn prepare<'a>(&'a self, evaluation: &'a Evaluation<Benefit>) -> Result<Statistic<'a>> {
        let (sweep, height) = (Sweep::new(evaluation)?, Height::of(evaluation));
        Ok(Box::new(move |counts| Ok(height.areas(&sweep.draw(counts))?.0)))
    }

    fn loading(&self, _: &Evaluation<Benefit>) -> f64 {
        0.5
    }
}

impl Metric<Benefit> for QiniAboveRandom {
    fn prepare<'a>(&'a self, evaluation: &'a Evaluation<Benefit>) -> Result<Statistic<'a>> {
        let (sweep, height) = (Sweep::new(evaluation)?, Height::of(evaluation));
        Ok(Box::new(move |counts| {
            height.areas(&sweep.draw(counts)).map(|(area, random)| area - random)
        }))
    }
}

impl Metric<Benefit> for Autoc {
    fn prepare<'a>(&'a self, evaluation: &'a Evaluation<Benefit>) -> Result<Statistic<'a>> {
        let sweep = Sweep::new(evaluation)?;
        Ok(Box::new(move |counts| toc_area(&sweep.draw(counts))))
    }
}

impl Evaluation<Benefit> {
    /// The Qini curve with its areas and benchmarks.
    pub fn qini(&self) -> Result<Qini> {
        let (sweep, height) = (Sweep::new(self)?, Height::of(self));
        let estimates = self.estimates(|counts| height.figures(&sweep.draw(counts)))?;
        Qini::read(self, &mut estimates.into_iter())
    }
}

fn shares(from: usize) -> impl Iterator<Item = f64> {
    (from..=STEPS).map(|step| step as f64 / STEPS as f64)
}

/// The height of the Qini curve.
#[derive(Debug, Clone, Copy)]
pub(super) struct Height {
    /// The rate of good outcomes. Sums count from it, which shows only until the first control.
    centre: f64,
}

impl Height {
    pub(super) fn of(evaluation: &Evaluation<Benefit>) -> Self {
        Self {
            centre: evaluation.good_rate().filter(|_| !evaluation.is_doubly_robust()).unwrap_or(0.),
        }
    }

    /// The height times the weight of all treated patients.
    #[inline(always)]
    fn at(self, sums: &Sums) -> f64 {
        let control =
            if sums.control > 0. { sums.control_good / sums.control } else { -self.centre };
        sums.treated_good - control * sums.treated
    }

    /// The area under the curve, and that of random order.
    fn areas(self, drawn: &Drawn) -> Result<(f64, f64), Undefined> {
        drawn.both_arms()?;
        let (total, mut area, mut last) = (drawn.total, 0., 0.);
        let per_weight = total.weight.recip();
        drawn.for_each_block(|_, before, after| {
            let height = self.at(after);
            area += (after.weight - before.weight) * per_weight * (last + height);
            last = height;
        });
        let area = if drawn.sweep.ranking.ends.len() == 1 { last } else { area };
        Ok((area / 2. / total.treated, last / 2. / total.treated))
    }

    /// The area, that of random order, their difference, and then the curve.
    pub(super) fn figures(self, drawn: &Drawn) -> Vec<Figure> {
        let areas = self.areas(drawn).map(|(area, random)| [area, random, area - random]);
        let curve = shares(0).map(|share| {
            drawn.both_arms()?;
            let cut = drawn.cut(|sums| sums.weight, share * drawn.total.weight);
            let (before, after) = (self.at(&cut.before), self.at(&cut.after));
            Ok((before + cut.share * (after - before)) / drawn.total.treated)
        });
        (0..3).map(|at| areas.clone().map(|areas| areas[at])).chain(curve).collect()
    }
}

impl Qini {
    /// Takes the estimates of [`Height::figures`].
    pub(super) fn read(
        evaluation: &Evaluation<Benefit>,
        estimates: &mut impl Iterator<Item = Estimate>,
    ) -> Result<Self> {
        let allowance = evaluation.allowance();
        let area = allowance.figure(next(estimates), 0.5, UNBOUNDED);
        let random = next(estimates);
        let above_random = allowance.figure(next(estimates), 0., UNBOUNDED);
        let mut curve = CurvePoint::along(shares(0), estimates);
        allowance.curve(&mut curve, |share| (share, evaluation.bounds(1.)));

        let corners = optimal_order(&evaluation.arms()?).filter(|_| area.value().is_ok());
        let trapezoid =
            |pair: &[(f64, f64)]| (pair[1].0 - pair[0].0) * pair[0].1.midpoint(pair[1].1);
        let optimal =
            corners.as_ref().map(|corners| corners.windows(2).map(trapezoid).sum::<f64>());
        let normalised =
            optimal.zip(random.value().ok()).map(|(optimal, random)| match optimal - random {
                room if room > 1e-12 => above_random.clone().map(|area| area / room),
                _ => Estimate::undefined("no order beats random order"),
            });
        let heights = |corners| shares(0).map(move |share| interpolate(corners, share));
        let optimal_curve = corners.as_deref().into_iter().flat_map(heights).collect();
        Ok(Self { area, random, above_random, optimal, normalised, curve, optimal_curve })
    }
}

/// The corners of the optimal order's curve, traced patient by patient. Patients of one kind count as
/// weighing the same, so that their order is immaterial.
fn optimal_order(arms: &super::Arms) -> Option<Vec<(f64, f64)>> {
    let (cohort, good) = (&arms.cohort, f64::from(arms.cohort.outcome().sign() > 0.));
    // The rows, share and allocation weight of each kind of patient, by arm and goodness of outcome.
    let mut kinds = [[(0, 0., 0.); 2]; 2];
    for row in 0..cohort.len() {
        let kind = &mut kinds[usize::from(arms.treated[row])][usize::from(cohort.y()[row] == good)];
        *kind = (
            kind.0 + 1,
            kind.1 + cohort.weight(row) / cohort.len() as f64,
            kind.2 + arms.weights[row],
        );
    }
    let [[control_bad, control_good], [treated_bad, treated_good]] = kinds;
    let (peak, descent) = (treated_good.2 / (treated_good.2 + treated_bad.2), 1. - control_good.1);
    let down = (1..=control_good.0).map(|step| {
        let part = f64::from(step) / f64::from(control_good.0);
        let rate = part * control_good.2 / (control_bad.2 + part * control_good.2);
        (descent + part * control_good.1, peak - rate)
    });
    let corners = [(0., 0.), (treated_good.1, peak), (descent, peak)];
    arms.binary().then(|| corners.into_iter().chain(down).collect())
}

/// The height at `x` of the line through `corners`, which are in rising order of x.
fn interpolate(corners: &[(f64, f64)], x: f64) -> f64 {
    let next = corners.partition_point(|corner| corner.0 <= x);
    match (corners[..next].last(), corners.get(next)) {
        (Some(a), Some(b)) => a.1 + (b.1 - a.1) * (x - a.0) / (b.0 - a.0),
        (a, b) => a.or(b).map_or(0., |corner| corner.1),
    }
}

/// The mean of the curve's heights after each row. A tied block's rows all have its mean score and weight.
fn toc_area(drawn: &Drawn) -> Figure {
    drawn.both_arms()?;
    if drawn.sweep.ranking.ends.len() == 1 {
        return Ok(0.);
    }
    let mut area = 0.;
    drawn.for_each_block(|rows, before, after| {
        let (weight, gain) = (after.weight - before.weight, after.gain() - before.gain());
        if rows == 1 {
            area += weight * after.gain() / (after.weight + f64::MIN_POSITIVE);
        } else if weight > 0. {
            let (weight, gain) = (weight / rows as f64, gain / rows as f64);
            let mean = |step| (before.gain() + step * gain) / (before.weight + step * weight);
            area += weight * (1..=rows as u32).map(f64::from).map(mean).sum::<f64>();
        }
    });
    Ok((area - drawn.total.gain()) / drawn.total.weight)
}

/// The area under the TOC curve, and then the curve.
pub(super) fn toc_figures(drawn: &Drawn) -> Vec<Figure> {
    let curve = shares(1).map(|share| {
        drawn.both_arms()?;
        let above = drawn.cut(|sums| sums.weight, share * drawn.total.weight).above();
        Ok(above.gain() / above.weight - drawn.total.gain() / drawn.total.weight)
    });
    std::iter::once(toc_area(drawn)).chain(curve).collect()
}

impl Toc {
    /// Takes the estimates of [`toc_figures`].
    pub(super) fn read(
        evaluation: &Evaluation<Benefit>,
        estimates: &mut impl Iterator<Item = Estimate>,
    ) -> Self {
        let allowance = evaluation.allowance();
        let area = held_out_test(&allowance.figure(next(estimates), 0., UNBOUNDED));
        let mut curve = CurvePoint::along(shares(1), estimates);
        // The benefit among the highest scores, which is the height plus the average, is within ±1.
        let average = evaluation.compared().ok().and_then(|arms| arms.average().value().ok());
        let ((least, most), average) = (evaluation.bounds(1.), average.unwrap_or(0.));
        allowance.curve(&mut curve, |_| (0., (least - average, most - average)));
        Self { area, curve }
    }
}
