//! Benefit at a horizon, from a joint model of how early the event comes.

use hte_core::{
    Cohort, Context, Estimate, Frame, Load, Loader, Mean, Model, Names, Outcome, PatientRows,
    Result, Saved, Status,
};
use hte_resample::Folds;
use hte_solve::{Family, Firth, Problem, expit, regress};
use ndarray::Array2;
use serde::{Deserialize, Serialize};
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use super::joint::{CrossFitted, JointModel};

/// The prior weight of this model among the candidates of [`Auto`](super::Auto), if it applies.
///
/// The commoner the event is, the more its time says beyond the status at the horizon. A restricted
/// mean already uses the times, and without censoring a study is that of the binary outcome.
pub(super) fn prior(cohort: &Cohort) -> Option<f64> {
    let applies = cohort.outcome().binary && cohort.enrolled().is_censored();
    applies.then(|| 2. * cohort.mean(cohort.y())).filter(|&prior| prior > 0.)
}

/// A linear transformation model: the log odds of the event by the horizon are a line in the expected
/// normal score of its time.
pub(super) struct TimedModel {
    earliness: JointModel,
    line: Line,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Line {
    intercept: f64,
    slope: f64,
    /// −1 if the event is adverse, and else 1.
    sign: f64,
}

impl Line {
    fn risk(self, earliness: f64) -> f64 {
        expit(self.intercept + self.slope * earliness)
    }

    fn benefits(self, control: &[f64], treated: &[f64]) -> Vec<f64> {
        let benefit = |(&control, &treated)| self.sign * (self.risk(treated) - self.risk(control));
        control.iter().zip(treated).map(benefit).collect()
    }
}

impl TimedModel {
    /// The model of a [prepared](super::joint::prepared) cohort, and each row's held-out benefit.
    pub(super) fn cross_fit(
        cohort: &Cohort,
        folds: &Folds,
        cx: &Context,
    ) -> Result<(Vec<f64>, Self)> {
        let scores = cohort.with_outcome(Outcome::continuous("earliness"), earliness(cohort))?;
        let CrossFitted { model, means } = CrossFitted::new(&scores, folds, cx)?;

        let treated = cohort.treated()?;
        let as_treated = |(row, _): (usize, _)| {
            if treated[row] { means.treated[row] } else { means.control[row] }
        };
        let x = Array2::from_shape_fn((cohort.len(), 1), as_treated);
        let problem = Problem::new(x.view(), cohort.y(), Family::Logistic);
        let problem = cohort.weights().map_or(problem, |weights| problem.weights(weights));
        let fit = regress(&problem, Firth::IfSeparated)?.coefficients;
        let (mut line, risk) = (
            Line { intercept: fit.intercept, slope: fit.weights[0], sign: cohort.outcome().sign() },
            cohort.mean(cohort.y()),
        );
        // Where there is little to predict, the fitted slope is mostly noise. The least that it can be is
        // that of a slight shift in a normal time: the change in log odds, over that in the mean score.
        let variance = cohort.mean(&Vec::from_iter(scores.y().iter().map(|score| score * score)));
        let normal = Normal::standard();
        let bounded = risk.clamp(1e-6, 1. - 1e-6);
        let least = normal.pdf(normal.inverse_cdf(bounded))
            / (bounded * (1. - bounded) * variance.max(1e-6));
        if line.slope < least {
            let centre = cohort.mean(&Vec::from_iter(x.iter().copied()));
            line = Line {
                intercept: hte_solve::logit(bounded) - least * centre,
                slope: least,
                ..line
            };
        }
        Ok((line.benefits(&means.control, &means.treated), Self { earliness: model, line }))
    }

    fn by_arm(&self, covariates: &Frame) -> Result<(Mean, Mean)> {
        let [control, treated] =
            [0., 1.].map(|arm| self.earliness.outcome(arm).predict(covariates));
        Ok((control?, treated?))
    }
}

/// Each row's normal score, which is high for an early event. Tied rows get the mean of the scores
/// that they span, and so do all who are without the event at the horizon.
fn earliness(cohort: &Cohort) -> Vec<f64> {
    let time = |row: usize| {
        let had_event = |own: &&hte_core::FollowUp| {
            own.statuses()[row] == Status::Event && cohort.y()[row] == 1.
        };
        cohort.follow_up().filter(had_event).map_or(f64::INFINITY, |own| own.times()[row])
    };
    let mut rows = Vec::from_iter(0..cohort.len());
    rows.sort_by(|&a, &b| time(a).total_cmp(&time(b)));

    let normal = Normal::standard();
    let density = |share: f64| normal.pdf(normal.inverse_cdf(share.clamp(0., 1.)));
    let (mut scores, mut before) = (vec![0.; cohort.len()], 0.);
    for tied in rows.chunk_by(|&a, &b| time(a) == time(b)) {
        let share = tied.iter().map(|&row| cohort.weight(row)).sum::<f64>() / cohort.len() as f64;
        let score = (density(before + share) - density(before)) / share;
        tied.iter().for_each(|&row| scores[row] = score);
        before += share;
    }
    scores
}

impl Model for TimedModel {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        let (control, treated) = self.by_arm(covariates)?;
        Ok(Mean(self.line.benefits(&control, &treated)))
    }

    /// The doubt about the effect on the score, carried to the risk at the patient's prognosis.
    fn intervals(&self, covariates: &Frame) -> Result<Option<Vec<Estimate>>> {
        let Some(effects) = self.earliness.benefit().intervals(covariates)? else {
            return Ok(None);
        };
        let (control, treated) = self.by_arm(covariates)?;
        let interval = |(row, benefit): (usize, f64)| {
            let risk = self.line.risk(f64::midpoint(control[row], treated[row]));
            let se = effects[row].se().unwrap_or(0.);
            Estimate::normal(benefit, self.line.slope * risk * (1. - risk) * se)
        };
        Ok(Some(
            self.line.benefits(&control, &treated).into_iter().enumerate().map(interval).collect(),
        ))
    }

    fn columns(&self) -> Names {
        self.earliness.columns()
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        Ok(Saved::new(Self::KIND, &self.line)?.with_parts(vec![self.earliness.save(rows)?]))
    }
}

impl Load for TimedModel {
    const KIND: &'static str = "timed";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        saved.ensure(saved.parts().len() == 1, "it needs one joint model")?;
        Ok(Self { earliness: JointModel::load(&saved.parts()[0], loader)?, line: saved.state()? })
    }
}
