//! A proportional hazard of one way in which follow-up ends, from any learner of a binary outcome.

use hte_core::{
    Cohort, Context, Direction, FollowUp, Frame, Learner, Mean, Model, Outcome, Result, Status,
    gather,
};
use hte_solve::logit;

use crate::follow_up::FEWEST_MODELLED;

/// The patients of one arm whom hazards are fitted on.
pub(super) struct AtRisk {
    /// Their covariates, weights and units.
    patients: Cohort,
    follow_up: FollowUp,
    /// The rows that end at the same time in the same way, from first to last.
    ties: Vec<Vec<usize>>,
}

/// A fitted hazard. A patient passes a jump with the chance exp(−relative hazard × its size).
pub(super) struct Hazard {
    pub jumps: Vec<Jump>,
    /// The relative hazard of each patient whom it was applied to.
    pub relative: Vec<f64>,
}

#[derive(Clone, Copy)]
pub(super) struct Jump {
    pub time: f64,
    pub cause: Status,
    pub size: f64,
}

impl AtRisk {
    pub(super) fn new(patients: Cohort, follow_up: FollowUp) -> Self {
        let (times, statuses) = (follow_up.times(), follow_up.statuses());
        let order = |&a: &usize, &b: &usize| {
            times[a].total_cmp(&times[b]).then(statuses[a].cmp(&statuses[b]))
        };
        let mut rows = Vec::from_iter(0..times.len());
        rows.sort_by(order);
        let ties = rows.chunk_by(|a, b| order(a, b).is_eq()).map(<[usize]>::to_vec).collect();
        Self { patients, follow_up, ties }
    }

    /// The hazard of `cause`, applied to `others`. Without a `learner`, or with too few cases, it is
    /// that of Kaplan and Meier for everybody.
    pub(super) fn hazard(
        &self,
        cause: Status,
        learner: Option<&impl Learner<Output = Mean>>,
        others: &Frame,
        cx: &Context,
    ) -> Result<Hazard> {
        let (len, covariates) = (self.patients.len(), self.patients.covariates());
        let cases = Vec::from_iter((0..len).filter(|&row| self.is_case(row, cause)));
        let enough = cases.len() >= FEWEST_MODELLED && self.patients.units().1 > 1;
        let Some(learner) = learner.filter(|_| enough && !covariates.names().is_empty()) else {
            let jumps = self.baseline(cause, &vec![1.; len]);
            return Ok(Hazard { jumps, relative: vec![1.; others.len()] });
        };

        let model = learner.fit(&self.case_base(cause, &cases)?, cx)?;
        let log_odds = |covariates: &Frame| -> Result<Vec<f64>> {
            Ok(model.predict(covariates)?.iter().map(|p| logit(p.clamp(1e-6, 1. - 1e-6))).collect())
        };
        let scores = log_odds(covariates)?;
        let slope = self.slope(cause, &scores);
        let (low, high) = scores
            .iter()
            .fold((f64::MAX, f64::MIN), |(low, high), &own| (low.min(own), high.max(own)));
        let relative = |scores: &[f64]| {
            Vec::from_iter(scores.iter().map(|own| (slope * own.clamp(low, high)).exp()))
        };
        Ok(Hazard {
            jumps: self.baseline(cause, &relative(&scores)),
            relative: relative(&log_odds(&others.with_levels_of(covariates)?)?),
        })
    }

    /// Reaching the horizon is no censoring.
    fn is_case(&self, row: usize, cause: Status) -> bool {
        let early = self.follow_up.times()[row] < self.follow_up.endpoint().horizon;
        self.follow_up.statuses()[row] == cause && (early || cause != Status::Censored)
    }

    /// The `cases` as events, beside everybody as non-events that weigh as much as their exposure. The
    /// odds of an event are then proportional to the hazard (Hanley and Miettinen's case-base sampling).
    /// Exposure is time at risk, on the clock on which the hazard of all together is constant.
    fn case_base(&self, cause: Status, cases: &[usize]) -> Result<Cohort> {
        let len = self.patients.len();
        let weight =
            |rows: &[usize]| rows.iter().map(|&row| self.patients.weight(row)).sum::<f64>();
        let (mut at_risk, mut clock) = (len as f64, 0.);
        let (mut rows, mut weights) = (vec![], vec![]);
        for tied in &self.ties {
            let leaving = weight(tied);
            if self.is_case(tied[0], cause) {
                clock += leaving / at_risk.max(leaving);
            }
            at_risk -= leaving;
            if clock > 0. {
                rows.extend(tied);
                weights.extend(tied.iter().map(|&row| self.patients.weight(row) * clock));
            }
        }
        let (base, total) = (rows.len(), weights.iter().sum::<f64>());
        weights.iter_mut().for_each(|weight| *weight *= len as f64 / total);
        rows.extend(cases);
        weights.extend(cases.iter().map(|&row| self.patients.weight(row)));

        let y = Vec::from_iter((0..rows.len()).map(|at| f64::from(at >= base)));
        let outcome = Outcome::of("case", Direction::Adverse, &y);
        self.patients.subset(&rows).with_outcome(outcome, y)?.with_weights(weights)
    }

    /// The coefficient of `scores` in a Cox model. Those at high risk leave first, which slows the
    /// common clock and so flattens the scores. The bounds keep a learner's shrinkage of mere noise.
    fn slope(&self, cause: Status, scores: &[f64]) -> f64 {
        let mut slope = 1_f64;
        for _ in 0..4 {
            let (mut sums, mut gradient, mut information) = ([0.; 3], 0., 0.);
            for tied in self.ties.iter().rev() {
                for &row in tied {
                    let (score, risk) =
                        (scores[row], self.patients.weight(row) * (slope * scores[row]).exp());
                    sums = [sums[0] + risk, sums[1] + risk * score, sums[2] + risk * score * score];
                }
                let mean = sums[1] / sums[0];
                for &row in tied.iter().filter(|&&row| self.is_case(row, cause)) {
                    gradient += self.patients.weight(row) * (scores[row] - mean);
                    information += self.patients.weight(row) * (sums[2] / sums[0] - mean * mean);
                }
            }
            if information > 1e-6 {
                slope = (slope + gradient / information).clamp(0.5, 2.);
            }
        }
        slope
    }

    /// Breslow's baseline, with ties counted so that equal `relative` hazards give Kaplan and Meier's.
    fn baseline(&self, cause: Status, relative: &[f64]) -> Vec<Jump> {
        let (mut at_risk, mut risk, mut jumps) = (0., 0., vec![]);
        for tied in self.ties.iter().rev() {
            let weights = Vec::from_iter(tied.iter().map(|&row| self.patients.weight(row)));
            let leaving: f64 = weights.iter().sum();
            at_risk += leaving;
            risk += weights.iter().zip(gather(relative, tied)).map(|(w, r)| w * r).sum::<f64>();
            if self.is_case(tied[0], cause) {
                let size = -(1. - leaving / at_risk).max(1e-12).ln() * at_risk / risk;
                jumps.push(Jump { time: self.follow_up.times()[tied[0]], cause, size });
            }
        }
        jumps.reverse();
        jumps
    }
}
