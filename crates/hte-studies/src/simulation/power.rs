//! Power and sample size for finding a modifier, by simulation.

use hte_causal::Censoring;
use hte_core::{Context, Estimate, Result, Seed, require};
use hte_data::{Generator, Simulated};
use hte_metrics::{Scale, heterogeneity, proportion};
use hte_resample::{Experiment, Incident, Measures, Split, cross_fit};
use hte_solve::logit;
use serde::Serialize;

use crate::{Adjust, OutcomeLearner, adjust};

/// The sizes that are tried unless others are given, until one has the power wanted.
const DOUBLINGS: [usize; 10] = [125, 250, 500, 1000, 2000, 4000, 8000, 16_000, 32_000, 64_000];

/// How often the test of [`heterogeneity`] finds that benefit differs, by the size of the cohort.
///
/// Each replicate is analysed as a real cohort would be: it is [adjusted](adjust) if observational,
/// and the outcome is cross-fitted on five folds. One that cannot be analysed finds nothing.
///
/// ```
/// use hte_core::{Context, Seed};
/// use hte_studies::{PlannedTrial, PowerStudy};
///
/// let trial = PlannedTrial { modification: 0.5, covariates: 3, ..Default::default() };
/// let study = PowerStudy::new().sizes([60, 400]).replicates(30);
/// let result = study.run(&trial.generator()?, &Context::new(Seed(1)))?;
/// assert!((60. ..400.).contains(&result.patients.value()?));
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PowerStudy {
    /// The numbers of patients to try. By default they double from 125 until the power is reached
    /// beyond Monte Carlo doubt, up to 64,000.
    pub sizes: Vec<usize>,
    /// The cohorts of each size: 200 by default.
    pub replicates: usize,
    /// The level of the test: 0.05 by default.
    pub level: f64,
    /// The power wanted: 0.8 by default.
    pub power: f64,
    /// The scale of the test: absolute by default.
    pub scale: Scale,
    /// The model of the outcome, in its quick form: the lasso by default.
    pub learner: OutcomeLearner,
    /// The true modifier, if the power to name it is wanted too.
    pub modifier: Option<String>,
}

/// What a [`PowerStudy`] found.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PowerResult {
    /// The version of `hte` that ran it.
    pub version: &'static str,
    /// The seed that fixes the result.
    pub seed: Seed,
    /// What was asked.
    pub settings: PowerStudy,
    /// The power at each size, from the smallest.
    pub curve: Vec<PowerAt>,
    /// The patients needed for the power wanted, interpolated between sizes. Its interval is where
    /// the ends of the power's intervals reach it. It is undefined outside the sizes tried.
    pub patients: Estimate,
    /// The same for naming the true modifier.
    pub patients_to_name: Option<Estimate>,
    /// The replicates that could not be analysed.
    pub failures: Vec<Incident>,
}

/// The power at one size, with exact Monte Carlo intervals.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PowerAt {
    /// The size of the cohort.
    pub patients: usize,
    /// The share of replicates in which the test rejected "everyone has the same benefit".
    pub power: Estimate,
    /// The share in which it also named the true modifier, allowing for all the terms tried.
    pub named: Option<Estimate>,
    /// The replicates that could not be analysed.
    pub failed: usize,
}

impl Default for PowerStudy {
    fn default() -> Self {
        Self {
            sizes: vec![],
            replicates: 200,
            level: 0.05,
            power: 0.8,
            scale: Scale::Absolute,
            learner: OutcomeLearner::Lasso,
            modifier: None,
        }
    }
}

impl PowerStudy {
    /// With the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Tries exactly these numbers of patients, each from 20 to 1,000,000.
    pub fn sizes(self, sizes: impl IntoIterator<Item = usize>) -> Self {
        Self { sizes: sizes.into_iter().collect(), ..self }
    }

    /// The cohorts of each size.
    pub fn replicates(self, replicates: usize) -> Self {
        Self { replicates, ..self }
    }

    /// The level of the test, from 0.005 to 0.5.
    pub fn level(self, level: f64) -> Self {
        Self { level, ..self }
    }

    /// The power wanted.
    pub fn power(self, power: f64) -> Self {
        Self { power, ..self }
    }

    /// The scale of the test.
    pub fn scale(self, scale: Scale) -> Self {
        Self { scale, ..self }
    }

    /// The model of the outcome.
    pub fn learner(self, learner: OutcomeLearner) -> Self {
        Self { learner, ..self }
    }

    /// Also gives the power to name this covariate as a modifier.
    pub fn modifier(self, covariate: &str) -> Self {
        Self { modifier: Some(covariate.into()), ..self }
    }

    /// Draws and tests cohorts of each size from `population`.
    pub fn run(&self, population: &Generator, cx: &Context) -> Result<PowerResult> {
        let study = self.checked(population, cx)?;
        let mut sizes = if self.sizes.is_empty() { DOUBLINGS.to_vec() } else { self.sizes.clone() };
        sizes.sort_unstable();
        sizes.dedup();
        let (mut curve, mut failures) = (vec![], vec![]);
        for patients in sizes {
            let (point, failed) = study.at(patients, population, cx)?;
            let least = point.named.as_ref().unwrap_or(&point.power);
            let reached = least.interval()?.0 >= self.power || least.value()? == 1.;
            curve.push(point);
            failures.extend(failed);
            if reached && self.sizes.is_empty() {
                break;
            }
        }
        let found: Vec<_> = curve.iter().map(|at| (at.patients, &at.power)).collect();
        let named: Option<Vec<_>> =
            curve.iter().map(|at| Some((at.patients, at.named.as_ref()?))).collect();
        Ok(PowerResult {
            version: env!("CARGO_PKG_VERSION"),
            seed: cx.seed(),
            settings: study,
            patients: self.needed(&found),
            patients_to_name: named.map(|named| self.needed(&named)),
            curve,
            failures,
        })
    }

    /// Refuses at once what would make every replicate fail, and spells the modifier as the data do.
    fn checked(&self, population: &Generator, cx: &Context) -> Result<Self> {
        require((0.005..=0.5).contains(&self.level), "the level", "from 0.005 to 0.5", self.level)?;
        let reachable = self.level < self.power && self.power < 1.;
        require(reachable, "the power", "above the level and below 1", self.power)?;
        for size in &self.sizes {
            require((20..=1_000_000).contains(size), "a size", "from 20 to 1,000,000", size)?;
        }
        let sample = population.clone().rows(2000).draw(cx.seed())?.cohort;
        sample.treated()?;
        let fits = sample.outcome().binary || self.scale == Scale::Absolute;
        require(fits, "the scale of a continuous outcome", "absolute", "relative")?;
        let spelt =
            self.modifier.as_ref().map(|name| sample.covariates().resolve(name)).transpose()?;
        Ok(Self { modifier: spelt.map(Into::into), ..self.clone() })
    }

    fn at(
        &self,
        patients: usize,
        population: &Generator,
        cx: &Context,
    ) -> Result<(PowerAt, Vec<Incident>)> {
        let scenario = format!("{patients} patients");
        let replicates = Experiment::new(Generator::draw)
            .scenario(&scenario, population.clone().rows(patients))
            .method("heterogeneity", |simulated, cx| self.test(simulated, cx))
            .replicates(self.replicates)
            .run(cx)?;
        let share = |measure| -> Result<Estimate> {
            let values = replicates.values(&scenario, "heterogeneity", measure)?;
            Ok(proportion(values.iter().filter(|&&value| value == Some(1.)).count(), values.len()))
        };
        let named = self.modifier.as_ref().map(|_| share("named")).transpose()?;
        let failures = replicates.failures();
        let failed = failures.iter().map(|failure| failure.replicates.len()).sum();
        Ok((PowerAt { patients, power: share("found")?, named, failed }, failures))
    }

    fn test(&self, simulated: &Simulated, cx: &Context) -> Result<Measures> {
        let result = if simulated.cohort.is_censored() {
            let cohort = Adjust::new().propensities(&simulated.cohort, cx)?.cohort;
            let Censoring { cohort, means, .. } =
                Censoring::cross_fit(&self.learner.quick(), &cohort, cx)?;
            heterogeneity(&cohort, &means.over_both_arms(&cohort)?, self.scale, cx)?
        } else {
            let cohort = adjust(&simulated.cohort, cx)?.cohort;
            let means = cross_fit(&self.learner.quick(), &cohort, Split::KFold(5), cx)?;
            heterogeneity(&cohort, &means, self.scale, cx)?
        };
        result.test.value()?;
        let rejects = |figure: &Estimate| figure.p().is_some_and(|p| p <= self.level);
        let mut of_modifier =
            result.modifiers.iter().filter(|term| term.columns == self.modifier.as_slice());
        let named = of_modifier.any(|term| rejects(&term.slope));
        Ok(Measures::new().with("found", rejects(&result.test)).with("named", named))
    }

    fn needed(&self, curve: &[(usize, &Estimate)]) -> Estimate {
        let size = |height: fn(&Estimate) -> Option<f64>| {
            // Half a replicate keeps the log odds of 0 and 1 finite.
            let edge = (0.5 / self.replicates as f64).min(1. - self.power).min(self.power / 2.);
            let points = curve
                .iter()
                .filter_map(|&(n, power)| Some((n, height(power)?.clamp(edge, 1. - edge))));
            crossing(&points.collect::<Vec<_>>(), self.power)
        };
        let (fewest, most) =
            (size(|p| Some(p.interval().ok()?.1)), size(|p| Some(p.interval().ok()?.0)));
        let reached = |at: usize| curve[at].1.value().is_ok_and(|power| power >= self.power);
        match (size(|power| power.value().ok()), fewest.zip(most)) {
            (Some(patients), Some((fewest, most))) => Estimate::between(patients, fewest, most),
            (Some(patients), None) => Estimate::point(patients)
                .without_interval("the interval reaches past the sizes tried"),
            (None, _) if reached(curve.len() - 1) => {
                Estimate::undefined(format!("{} patients or fewer are enough", curve[0].0))
            }
            (None, _) => {
                Estimate::undefined(format!("{} patients are not enough", curve[curve.len() - 1].0))
            }
        }
    }
}

/// The size from which the power stays above `target`. The log odds of power are close to a line in
/// the root of the size.
fn crossing(points: &[(usize, f64)], target: f64) -> Option<f64> {
    let last_short = points.iter().rposition(|&(_, power)| power < target)?;
    let [(a, low), (b, high)] = [points[last_short], *points.get(last_short + 1)?]
        .map(|(n, p)| ((n as f64).sqrt(), logit(p)));
    Some((a + (b - a) * (logit(target) - low) / (high - low)).powi(2).ceil())
}
