//! The data of the mixed model, arm by arm and standardised.

use hte_core::{Cohort, Error, Result, gather};
use hte_solve::{Family, Firth, Moments, Problem, RegressError, regress};
use ndarray::Array2;

use super::Centring;

/// A patient, with the modifier centred and in standard deviations.
pub(super) struct Row {
    pub x: f64,
    pub y: f64,
    pub weight: f64,
    pub unit: usize,
}

/// One arm of one trial. Within it the log odds are a line in the modifier.
pub(super) struct Arm {
    pub rows: Vec<Row>,
    /// How much of each fixed effect is in the line's level, and in its slope.
    pub level: Vec<f64>,
    pub slope: Vec<f64>,
}

/// The fixed effects are intercept, modifier and trial mean, each followed by its interaction.
pub(super) struct Trials {
    /// Each trial's controls and treated.
    pub all: Vec<[Arm; 2]>,
    pub fixed_effects: usize,
    pub units: usize,
    pub needs_sandwich: bool,
    centring: Centring,
    modifier: Moments,
    /// The spread of the trials' means, if they are a term.
    between: f64,
}

impl Trials {
    pub(super) fn new(cohort: &Cohort, modifier: &[f64], centring: Centring) -> Result<Self> {
        cohort.check_length("values of the modifier", modifier.len())?;
        if !cohort.outcome().binary {
            return Err(Error::setting("the mixed interaction test", "needs a binary outcome"));
        }
        if let Some(row) = modifier.iter().position(|value| value.is_infinite()) {
            return Err(Error::cell("modifier", cohort.rows()[row], "the value is infinite"));
        }
        let known = || (0..cohort.len()).filter(|&row| !modifier[row].is_nan());
        let mut members = vec![vec![]; cohort.groups().map_or(1, |groups| groups.levels().len())];
        known().for_each(|row| {
            members[cohort.groups().and_then(|groups| groups.code(row)).unwrap_or(0)].push(row)
        });
        members.retain(|rows| !rows.is_empty());
        let weights = row_weights(cohort, &members)?;
        let overall = Moments::of(modifier, Some(&weights)).filter(|moments| moments.sd > 0.);
        let overall = overall.ok_or_else(|| Error::TooFew("the modifier does not vary".into()))?;
        let z: Vec<f64> =
            modifier.iter().map(|x| x / overall.sd - overall.mean / overall.sd).collect();
        let mean_of = |rows: &Vec<usize>| match centring {
            Centring::None => 0.,
            Centring::WithinTrial => Moments::of(&gather(&z, rows), Some(&gather(&weights, rows)))
                .map_or(0., |moments| moments.mean),
        };
        let means: Vec<f64> = members.iter().map(mean_of).collect();
        let between = Moments::of(&means, None).map_or(0., |moments| moments.sd);
        let fixed_effects = if between > 1e-6 { 6 } else { 4 };
        let (treated, (unit_of, units)) = (cohort.treated()?, cohort.units());
        let arms = |(rows, &mean): (&Vec<usize>, &f64)| {
            [0., 1.].map(|t| {
                let own = rows.iter().filter(|&&row| f64::from(treated[row]) == t);
                let row = |&row: &usize| Row {
                    x: z[row] - mean,
                    y: cohort.y()[row],
                    weight: weights[row],
                    unit: unit_of[row],
                };
                let trial = mean / between;
                Arm {
                    rows: own.map(row).collect(),
                    level: [1., t, 0., 0., trial, t * trial][..fixed_effects].to_vec(),
                    slope: [0., 0., 1., t, 0., 0.][..fixed_effects].to_vec(),
                }
            })
        };
        // The random intercept already accounts for groups that are themselves the clusters.
        let repeated =
            units < cohort.len() && (cohort.groups().is_none() || cohort.strata().is_some());
        Ok(Self {
            all: members.iter().zip(&means).map(arms).collect(),
            fixed_effects,
            units,
            needs_sandwich: repeated || known().any(|row| (weights[row] - 1.).abs() > 1e-9),
            centring,
            modifier: overall,
            between,
        })
    }

    pub(super) fn arms(&self) -> impl Iterator<Item = &Arm> {
        self.all.iter().flatten()
    }

    /// The fixed effects without random ones, which also shows whether they can be estimated.
    pub(super) fn start(&self) -> Result<Vec<f64>> {
        let rows: Vec<_> =
            self.arms().flat_map(|arm| arm.rows.iter().map(move |row| (arm, row))).collect();
        let x = Array2::from_shape_fn((self.fixed_effects - 1, rows.len()), |(j, i)| {
            let (arm, row) = rows[i];
            arm.level[j + 1] + arm.slope[j + 1] * row.x
        });
        let (y, weights): (Vec<f64>, Vec<f64>) = rows.iter().map(|(_, r)| (r.y, r.weight)).unzip();
        let problem = Problem::new(x.t(), &y, Family::Logistic).weights(&weights);
        let flat = self.arms().flat_map(|arm| &arm.rows).all(|row| row.x.abs() < 1e-9);
        match regress(&problem, Firth::Never) {
            Ok(fit) if fit.aliased.is_empty() && !flat => {
                Ok([vec![fit.coefficients.intercept], fit.coefficients.weights].concat())
            }
            Ok(_) => Err(Error::TooFew("the interaction cannot be estimated: the modifier must vary within the trials, in \
                 both arms".into())),
            Err(RegressError::Separated(_)) => Err(Error::NoConvergence("the interaction cannot be estimated: treatment and modifier separate the events \
                 from the rest".into())),
            Err(error) => Err(error.into()),
        }
    }

    /// The matrix that carries the fixed effects to the modifier's own unit.
    pub(super) fn to_units(&self) -> Array2<f64> {
        let Moments { mean, sd } = self.modifier;
        let mut matrix = Array2::eye(self.fixed_effects);
        for (term, scale) in [(2, sd), (4, sd * self.between)] {
            for t in (0..2).filter(|_| term < self.fixed_effects) {
                matrix[[term + t, term + t]] = 1. / scale;
                if term == 4 || self.centring == Centring::None {
                    matrix[[t, term + t]] = -mean / scale;
                }
            }
        }
        matrix
    }
}

/// Sampling weights times inverse propensities, stabilised within trial so that they are 1 under
/// plain randomisation, and scaled to mean 1 over the trials' rows.
fn row_weights(cohort: &Cohort, trials: &[Vec<usize>]) -> Result<Vec<f64>> {
    let (treated, propensity) = (cohort.treated()?, cohort.propensity()?);
    let mut weights = cohort.allocation_weights()?;
    for rows in trials {
        let share = rows.iter().map(|&row| propensity[row]).sum::<f64>() / rows.len() as f64;
        rows.iter().for_each(|&row| weights[row] *= if treated[row] { share } else { 1. - share });
    }
    let used = gather(&weights, &trials.concat());
    let mean = used.iter().sum::<f64>() / used.len() as f64;
    Ok(weights.iter().map(|weight| weight / mean).collect())
}
