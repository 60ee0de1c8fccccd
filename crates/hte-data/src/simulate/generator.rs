//! The description of a population.

use std::sync::Arc;

use hte_core::{Direction, Endpoint, Outcome, Random};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Hazards, Patient};

type Sampler = dyn Fn(&Patient, &mut Random) -> f64 + Send + Sync;
type ArmSampler = dyn Fn(&Patient, bool, &mut Random) -> f64 + Send + Sync;
pub(super) type ArmMean = dyn Fn(&Patient, bool) -> f64 + Send + Sync;

/// A population to draw cohorts from: its covariates, who is treated, and the outcome's mean under
/// each arm. By default treatment is randomised 1:1.
///
/// ```
/// use hte_core::{Direction, Seed};
/// use hte_data::Generator;
/// use hte_solve::expit;
///
/// let population = Generator::new(500)
///     .normal("age", 65., 10.)
///     .binary("diabetes", 0.2)
///     .observational(|x| expit((x["age"] - 65.) / 10.))
///     .risk("died", Direction::Adverse, |x, treated| {
///         0.2 + 0.1 * x["diabetes"] * if treated { 0. } else { 1. }
///     });
/// let draw = population.draw_with_test(Seed(1))?;
/// assert_eq!(draw.training.cohort.len(), 500);
/// assert!((draw.test.truth.average_benefit() - 0.02).abs() < 0.003);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Generator {
    pub(super) rows: usize,
    pub(super) test_rows: usize,
    pub(super) group_name: String,
    pub(super) group_shares: Vec<f64>,
    pub(super) variables: Vec<Variable>,
    pub(super) treatment_name: String,
    pub(super) assignment: Assignment,
    pub(super) recorded: Vec<(String, Arc<ArmSampler>)>,
    pub(super) response: Option<Response>,
    pub(super) gaps: f64,
    pub(super) absent: Vec<(String, usize)>,
}

#[derive(Clone)]
pub(super) struct Variable {
    pub name: String,
    pub kind: Kind,
    pub sample: Arc<Sampler>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Covariate,
    Hidden,
    PerGroup,
}

#[derive(Clone)]
pub(super) enum Assignment {
    Randomised(f64),
    Observational(Arc<dyn Fn(&Patient) -> f64 + Send + Sync>),
    OneArm(bool),
}

#[derive(Clone)]
pub(super) struct Response {
    pub outcome: Outcome,
    /// The standard deviation of a continuous outcome around its mean.
    pub noise: f64,
    pub mean: Arc<ArmMean>,
    /// For a time to an event: which way the event is good, what is asked of it, and its hazards.
    pub timed: Option<(Direction, Endpoint, Hazards)>,
}

/// A standard normal number.
pub(super) fn standard_normal(rng: &mut Random) -> f64 {
    rng.sample(StandardNormal)
}

/// Whether an event of this probability happens.
pub(super) fn chance(probability: f64, rng: &mut Random) -> bool {
    rng.random::<f64>() < probability
}

impl Generator {
    /// The most cells, rows times variables, that a cohort may have.
    pub(crate) const MOST_CELLS: usize = 500_000_000;

    /// Cohorts of so many rows, as yet without covariates or an outcome.
    pub fn new(rows: usize) -> Self {
        Self {
            rows,
            test_rows: 5000,
            group_name: String::new(),
            group_shares: vec![],
            variables: vec![],
            treatment_name: "treated".into(),
            assignment: Assignment::Randomised(0.5),
            recorded: vec![],
            response: None,
            gaps: 0.,
            absent: vec![],
        }
    }

    /// Another size of cohort. Groups keep their shares.
    pub fn rows(self, rows: usize) -> Self {
        Self { rows, ..self }
    }

    /// The size of the test cohort: 5,000 by default.
    pub fn test_rows(self, test_rows: usize) -> Self {
        Self { test_rows, ..self }
    }

    /// Parts the rows into trials or sites, labelled from 1, in proportion to `sizes`.
    pub fn groups(self, name: &str, sizes: impl IntoIterator<Item = usize>) -> Self {
        let group_shares = sizes.into_iter().map(|size| size as f64).collect();
        Self { group_name: name.into(), group_shares, ..self }
    }

    /// Adds a covariate, which may depend on the variables before it.
    pub fn covariate(
        self,
        name: &str,
        sample: impl Fn(&Patient, &mut Random) -> f64 + Send + Sync + 'static,
    ) -> Self {
        self.variable(name, Kind::Covariate, Arc::new(sample))
    }

    /// Adds an independent normal covariate.
    pub fn normal(self, name: &str, mean: f64, sd: f64) -> Self {
        self.covariate(name, move |_, rng| mean + sd * standard_normal(rng))
    }

    /// Adds an independent covariate that is 1 in this `share` of patients, and else 0.
    pub fn binary(self, name: &str, share: f64) -> Self {
        let valid = (0. ..=1.).contains(&share);
        self.covariate(name, move |_, rng| if valid { chance(share, rng).into() } else { f64::NAN })
    }

    /// Adds a variable that closures see and the cohort lacks, such as an unmeasured confounder.
    pub fn hidden(
        self,
        name: &str,
        sample: impl Fn(&Patient, &mut Random) -> f64 + Send + Sync + 'static,
    ) -> Self {
        self.variable(name, Kind::Hidden, Arc::new(sample))
    }

    /// Adds a hidden normal variable with mean 0 that is drawn once per group, such as a trial's
    /// level of risk. The test cohort's groups have the same values.
    pub fn group_effect(self, name: &str, sd: f64) -> Self {
        self.variable(name, Kind::PerGroup, Arc::new(move |_, rng| sd * standard_normal(rng)))
    }

    /// The treatment's column in [`Simulated::table`](super::Simulated::table): `treated` by default.
    pub(crate) fn treatment_name(self, name: &str) -> Self {
        Self { treatment_name: name.into(), ..self }
    }

    /// Treats each patient by chance, with this probability.
    pub fn randomised(self, share: f64) -> Self {
        Self { assignment: Assignment::Randomised(share), ..self }
    }

    /// Treats each patient with this probability, which the cohort is not told.
    pub fn observational(
        self,
        propensity: impl Fn(&Patient) -> f64 + Send + Sync + 'static,
    ) -> Self {
        Self { assignment: Assignment::Observational(Arc::new(propensity)), ..self }
    }

    /// Treats everybody or nobody. The cohort then has no treatment; the truth still has both arms.
    pub fn one_arm(self, treated: bool) -> Self {
        Self { assignment: Assignment::OneArm(treated), ..self }
    }

    /// Adds a column that follows from the arm, such as a dose, and so is no covariate.
    pub fn recorded(
        mut self,
        name: &str,
        sample: impl Fn(&Patient, bool, &mut Random) -> f64 + Send + Sync + 'static,
    ) -> Self {
        self.recorded.push((name.into(), Arc::new(sample)));
        self
    }

    /// A binary outcome, with the probability `risk(patient, treated)`.
    pub fn risk(
        self,
        name: &str,
        direction: Direction,
        risk: impl Fn(&Patient, bool) -> f64 + Send + Sync + 'static,
    ) -> Self {
        let outcome = Outcome { name: name.into(), direction, binary: true };
        Self {
            response: Some(Response { outcome, noise: 0., mean: Arc::new(risk), timed: None }),
            ..self
        }
    }

    /// A continuous outcome: `mean(patient, treated)` plus normal noise of standard deviation `noise`.
    pub fn mean(
        self,
        name: &str,
        direction: Direction,
        noise: f64,
        mean: impl Fn(&Patient, bool) -> f64 + Send + Sync + 'static,
    ) -> Self {
        let outcome = Outcome { name: name.into(), direction, binary: false };
        Self {
            response: Some(Response { outcome, noise, mean: Arc::new(mean), timed: None }),
            ..self
        }
    }

    /// Blanks this share of the covariates' values, completely at random.
    pub fn gaps(self, share: f64) -> Self {
        Self { gaps: share, ..self }
    }

    /// Blanks a covariate throughout one group, counted from 0.
    pub fn absent(mut self, covariate: &str, group: usize) -> Self {
        self.absent.push((covariate.into(), group));
        self
    }

    fn variable(mut self, name: &str, kind: Kind, sample: Arc<Sampler>) -> Self {
        self.variables.push(Variable { name: name.into(), kind, sample });
        self
    }
}
