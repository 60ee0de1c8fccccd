//! What the hazards of one arm say of a patient: their chance of being uncensored, and their outcome.

use hte_core::{Context, Endpoint, Frame, Learner, Mean, Result, Status};

use super::hazard::{AtRisk, Hazard, Jump};
use crate::follow_up::LEAST_CHANCE;

/// The most times at which the expected outcome changes, for the event and for the competing one.
const MOST_STEPS: usize = 100;

/// The hazard of censoring in one arm, applied to some patients.
pub(super) struct Staying {
    /// The times of censoring, and the baseline's sum before each and after the last.
    times: Vec<f64>,
    sums: Vec<f64>,
    pub relative: Vec<f64>,
}

impl Staying {
    pub(super) fn new(Hazard { jumps, relative }: Hazard) -> Self {
        let mut sums = vec![0.];
        for jump in &jumps {
            sums.push(sums[sums.len() - 1] + jump.size);
        }
        Self { times: jumps.iter().map(|jump| jump.time).collect(), sums, relative }
    }

    /// The chance that `patient` is not censored before `time`.
    pub(super) fn chance(&self, patient: usize, time: f64) -> f64 {
        self.chance_given(patient, self.baseline(time))
    }

    /// The time after which that chance is too small to be made up for. It may be infinite.
    pub(super) fn reach(&self, patient: usize) -> f64 {
        let usable =
            self.sums[1..].partition_point(|&sum| self.chance_given(patient, sum) > LEAST_CHANCE);
        self.times.get(usable).copied().unwrap_or(f64::INFINITY)
    }

    fn baseline(&self, time: f64) -> f64 {
        self.sums[self.times.partition_point(|&own| own < time)]
    }

    fn chance_given(&self, patient: usize, baseline: f64) -> f64 {
        (-self.relative[patient] * baseline).exp().max(LEAST_CHANCE)
    }
}

/// The three hazards of one arm, applied to some patients.
pub(super) struct Course {
    pub staying: Staying,
    /// The jumps of the event and of the competing one in order, each with the baseline of censoring
    /// before it.
    steps: Vec<(Jump, f64)>,
    /// The patients' relative hazards of the two.
    relative: [Vec<f64>; 2],
}

impl Course {
    pub(super) fn fit(
        arm: &AtRisk,
        learner: Option<&impl Learner<Output = Mean>>,
        others: &Frame,
        cx: &Context,
    ) -> Result<Self> {
        let fit = |cause: Status| arm.hazard(cause, learner, others, &cx.nth(cause as usize));
        let (event, competing) = (fit(Status::Event)?, fit(Status::Competing)?);
        let staying = Staying::new(fit(Status::Censored)?);

        let mut jumps = [merged(&event.jumps), merged(&competing.jumps)].concat();
        jumps.sort_by(|a, b| a.time.total_cmp(&b.time).then(a.cause.cmp(&b.cause)));
        let steps = jumps.into_iter().map(|jump| (jump, staying.baseline(jump.time))).collect();
        Ok(Self { staying, steps, relative: [event.relative, competing.relative] })
    }

    /// Pairs these models of the events with another one of censoring.
    #[cfg(test)]
    pub(super) fn replace_staying(&mut self, staying: Staying) {
        self.steps.iter_mut().for_each(|(jump, before)| *before = staying.baseline(jump.time));
        self.staying = staying;
    }

    /// The expected outcome of `patient` if they are still at risk before each step, and after the last.
    pub(super) fn expected(&self, patient: usize, endpoint: &Endpoint) -> Vec<f64> {
        let mut expected = vec![endpoint.without_event(); self.steps.len() + 1];
        for (at, (jump, _)) in self.steps.iter().enumerate().rev() {
            let (relative, outcome) = match jump.cause {
                Status::Event => (&self.relative[0], endpoint.with_event_at(jump.time)),
                _ => (&self.relative[1], endpoint.without_event()),
            };
            let passes = (-relative[patient] * jump.size).exp();
            expected[at] = outcome + passes * (expected[at + 1] - outcome);
        }
        expected
    }

    /// The completed outcome of `patient`, whose follow-up had this `end`, by the horizon at the latest.
    ///
    /// It starts as their `expected` outcome. Each change in that while they were followed is added,
    /// divided by the chance of being uncensored until then. Without censoring the sum is the outcome.
    pub(super) fn completed(
        &self,
        patient: usize,
        end: (f64, Status),
        expected: &[f64],
        endpoint: &Endpoint,
    ) -> f64 {
        let passed = self.steps.partition_point(|(jump, _)| (jump.time, jump.cause) < end);
        let mut sum = expected[0];
        for (at, &(_, baseline)) in self.steps[..passed].iter().enumerate() {
            sum += (expected[at + 1] - expected[at]) / self.staying.chance_given(patient, baseline);
        }
        if let Some(outcome) = endpoint.outcome(end.0, end.1) {
            sum += (outcome - expected[passed]) / self.staying.chance(patient, end.0);
        }
        sum
    }
}

/// Runs of neighbouring jumps, each as one in its middle.
fn merged(jumps: &[Jump]) -> Vec<Jump> {
    let merge =
        |run: &[Jump]| Jump { size: run.iter().map(|jump| jump.size).sum(), ..run[run.len() / 2] };
    jumps.chunks(jumps.len().div_ceil(MOST_STEPS).max(1)).map(merge).collect()
}
