//! A population with several arms.

use std::sync::Arc;

use hte_core::{Benefit, Categorical, Cohort, Frame, MultiArmCohort, Result, Seed, require};
use rand::RngExt;

use super::generator::Response;
use super::{Generator, Patient, Simulated};

type OfPatient = Arc<dyn Fn(&Patient) -> f64 + Send + Sync>;

/// A [`Generator`] with further arms. Its own outcome without treatment is that of the control.
///
/// ```
/// use hte_core::{Direction, Seed};
/// use hte_data::Generator;
///
/// let trial = Generator::new(600)
///     .normal("x", 0., 1.)
///     .mean("score", Direction::Desirable, 1., |_, _| 0.)
///     .control("usual")
///     .arm("drug", 1., |x| x["x"])
///     .arm("diet", 0.5, |_| 0.2)
///     .draw(Seed(1))?;
/// assert_eq!(trial.cohort.arms(), ["usual", "diet", "drug"]);
/// assert_eq!(trial.benefits[1][0], 0.2);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Clone)]
pub struct MultiArmGenerator {
    population: Generator,
    control: String,
    arms: Vec<Arm>,
    observational: bool,
}

#[derive(Clone)]
struct Arm {
    name: String,
    odds: OfPatient,
    mean: OfPatient,
}

/// A cohort with several arms, and the truth about it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SimulatedArms {
    /// The patients.
    pub cohort: MultiArmCohort,
    /// The same as a table: the covariates, any group, `arm` and the outcome.
    pub table: Frame,
    /// For each of the cohort's arms, the true benefit in each row of the table. The control's is 0.
    pub benefits: Vec<Benefit>,
}

impl Generator {
    /// Starts a population with several arms, whose control has this name.
    pub fn control(self, name: &str) -> MultiArmGenerator {
        let (population, control) = (self.one_arm(false), name.into());
        MultiArmGenerator { population, control, arms: vec![], observational: false }
    }
}

impl MultiArmGenerator {
    /// Adds an arm that is randomised `ratio` to 1 against the control, with its risk or mean outcome or,
    /// for a [time to an event](Generator::time_to_event), its hazard of that event.
    pub fn arm(
        mut self,
        name: &str,
        ratio: f64,
        mean: impl Fn(&Patient) -> f64 + Send + Sync + 'static,
    ) -> Self {
        self.arms.push(Arm {
            name: name.into(),
            odds: Arc::new(move |_| ratio),
            mean: Arc::new(mean),
        });
        self
    }

    /// Adds an arm that is chosen with these `odds` against the control. The cohort is then observational.
    pub fn chosen_arm(
        mut self,
        name: &str,
        odds: impl Fn(&Patient) -> f64 + Send + Sync + 'static,
        mean: impl Fn(&Patient) -> f64 + Send + Sync + 'static,
    ) -> Self {
        self.arms.push(Arm { name: name.into(), odds: Arc::new(odds), mean: Arc::new(mean) });
        Self { observational: true, ..self }
    }

    /// Draws a cohort. The same seed gives the same patients.
    pub fn draw(&self, seed: Seed) -> Result<SimulatedArms> {
        let control = self.population.draw(seed)?;
        let (patients, rows) = (&control.cohort, 0..control.cohort.len());
        let (mut names, mut odds) = (vec![&self.control], vec![Arc::new(vec![1.; rows.len()])]);
        let mut worlds = vec![control.clone()];
        for arm in &self.arms {
            require(!names.contains(&&arm.name), "an arm's name", "its own", &arm.name)?;
            let world = self.everyone_in(arm, seed)?;
            let own = world.recorded.numbers(ODDS)?;
            let least = own.iter().copied().fold(0., f64::min);
            require(least >= 0., "the odds of an arm", "zero or more", least)?;
            names.push(&arm.name);
            odds.push(own);
            worlds.push(world);
        }

        let mut rng = seed.child("several arms").rng();
        let assigned = Vec::from_iter(rows.clone().map(|row| {
            let mut left = rng.random::<f64>() * odds.iter().map(|own| own[row]).sum::<f64>();
            let is_reached = |own: &Arc<Vec<f64>>| {
                left -= own[row];
                left < 0.
            };
            odds.iter().position(is_reached).unwrap_or(0)
        }));

        let outcome = patients.outcome();
        let labels = Categorical::new(assigned.iter().map(|&arm| names[arm]));
        let mut table = patients.covariates().clone();
        if let Some(groups) = patients.groups() {
            table = table.with(&self.population.group_name, groups.clone())?;
        }
        table = table.with("arm", labels)?;
        let tables = worlds.iter().map(Simulated::table).collect::<Result<Vec<_>>>()?;
        let recorded = match patients.follow_up().map(|own| own.endpoint()) {
            Some(endpoint) => vec![&endpoint.time, &endpoint.event],
            None => vec![&outcome.name],
        };
        for name in recorded {
            let under = tables.iter().map(|own| own.numbers(name)).collect::<Result<Vec<_>>>()?;
            table = table
                .with(name, Vec::from_iter(rows.clone().map(|row| under[assigned[row]][row])))?;
        }
        let cohort = self.cohort(&table, patients)?;

        let benefit = |name: &String| {
            let world = &worlds[names.iter().position(|own| *own == name).unwrap_or(0)];
            let gain = |row: usize| world.truth.control[row] - control.truth.control[row];
            Benefit(rows.clone().map(|row| outcome.sign() * gain(row) + 0.).collect())
        };
        Ok(SimulatedArms { benefits: cohort.arms().iter().map(benefit).collect(), cohort, table })
    }

    /// The same patients, with the outcomes that they would have in `arm` and their odds of it.
    fn everyone_in(&self, arm: &Arm, seed: Seed) -> Result<Simulated> {
        let Arm { odds, mean, .. } = arm.clone();
        let mut population = self.population.clone().recorded(ODDS, move |x, _, _| odds(x));
        let mean = Arc::new(move |x: &Patient, _: bool| mean(x));
        match population.response.take() {
            Some(Response { timed: Some((direction, endpoint, mut hazards)), .. }) => {
                hazards.event = mean;
                population = population.time_to_event(direction, endpoint, hazards);
            }
            response => population.response = response.map(|own| Response { mean, ..own }),
        }
        population.draw(seed)
    }

    fn cohort(&self, table: &Frame, patients: &Cohort) -> Result<MultiArmCohort> {
        let outcome = patients.outcome();
        let mut builder = Cohort::builder(table.clone())
            .outcome(&outcome.name, outcome.direction)
            .covariates(patients.covariates().names())
            .keep_outliers(true);
        if let Some(Response { timed: Some((direction, endpoint, _)), .. }) =
            &self.population.response
        {
            builder = builder
                .outcome(&endpoint.event, *direction)
                .time(&endpoint.time)
                .horizon(endpoint.horizon)
                .restricted_mean(endpoint.restricted_mean);
            if table.numbers(&endpoint.event)?.contains(&2.) {
                builder = builder.competing("2");
            }
        }
        if patients.groups().is_some() {
            builder = builder.group(&self.population.group_name);
        }
        builder = if self.observational { builder.observational() } else { builder.randomised() };
        builder.build_arms("arm", &self.control)
    }
}

/// The column in which a draw records the odds of an arm.
const ODDS: &str = "the odds of the arm";
