//! From a generator and a seed to patients.

use std::cell::OnceCell;
use std::collections::HashSet;

use hte_core::{Categorical, Cohort, Error, Frame, Outcome, Result, Seed, gather, require};

use super::generator::{Assignment, Kind, Response, chance, standard_normal};
use super::{Draw, Generator, Patient, Simulated, Truth};

/// The variables of all patients, without gaps.
struct Patients<'a> {
    groups: Vec<usize>,
    names: Vec<&'a str>,
    columns: Vec<Vec<f64>>,
}

impl Patients<'_> {
    /// One finite value per patient.
    fn map(&self, name: &str, mut value: impl FnMut(&Patient) -> f64) -> Result<Vec<f64>> {
        let (names, columns) = (&self.names[..], &self.columns[..]);
        let mut patient = Patient { names, columns, row: 0, group: 0, unknown: OnceCell::new() };
        let each = |(row, &group)| {
            (patient.row, patient.group) = (row, group);
            value(&patient)
        };
        let values: Vec<f64> = self.groups.iter().enumerate().map(each).collect();
        patient.check().map_err(|error| error.within(name))?;
        match values.iter().position(|value| !value.is_finite()) {
            Some(row) => Err(Error::cell(name, row, "the generator gave no finite value")),
            None => Ok(values),
        }
    }
}

fn probabilities(name: &str, values: &[f64]) -> Result<()> {
    let wrong = values.iter().find(|value| !(0. ..=1.).contains(*value));
    wrong.map_or(Ok(()), |value| require(false, name, "between 0 and 1", value))
}

impl Generator {
    /// Draws a cohort. The same seed gives the same patients, and each variable has its own stream
    /// of random numbers: two generators that differ in one setting differ only by its effects.
    pub fn draw(&self, seed: Seed) -> Result<Simulated> {
        self.sample(self.rows, seed.child("groups"), seed.child("training"))
    }

    /// Draws the cohort of [`draw`](Self::draw), and a test cohort of other patients.
    pub fn draw_with_test(&self, seed: Seed) -> Result<Draw> {
        let test = self.sample(self.test_rows, seed.child("groups"), seed.child("test"))?;
        Ok(Draw { training: self.draw(seed)?, test })
    }

    fn sample(&self, rows: usize, group_seed: Seed, seed: Seed) -> Result<Simulated> {
        let response = self.checked(rows)?;
        let patients = self.patients(rows, group_seed, seed.child("variables"))?;
        let truth = self.truth(&patients, response)?;
        let mut rng = seed.child("arms").rng();
        let arms: Vec<bool> = truth.propensity.iter().map(|&e| chance(e, &mut rng)).collect();
        let mut rng = seed.child("outcome").rng();
        let y = arms.iter().enumerate().map(|(row, &treated)| {
            let mean = if treated { truth.treated[row] } else { truth.control[row] };
            match response.outcome.binary {
                true => chance(mean, &mut rng).into(),
                false => mean + response.noise * standard_normal(&mut rng),
            }
        });
        let y: Vec<f64> = y.collect();
        let recorded = self.recorded.iter().map(|(name, sample)| {
            let mut rng = seed.child("recorded").child(name).rng();
            Ok((name, patients.map(name, |x| sample(x, arms[x.row], &mut rng))?))
        });
        let recorded = Frame::of_length(rows, recorded.collect::<Result<Vec<_>>>()?)?;
        let (mut ends, mut rng) = (vec![], seed.child("times").rng());
        if let Some((_, endpoint, hazards)) = &response.timed {
            patients.map(&endpoint.time, |x| {
                ends.push(hazards.draw(x, arms[x.row], endpoint, &mut rng));
                ends[x.row].0
            })?;
        }
        let cohort = self.cohort(patients, &arms, y, seed.child("gaps"))?;
        let mut cohort = cohort.with_outcome(response.outcome.clone(), cohort.y().to_vec())?;
        if let Some((direction, endpoint, _)) = response.timed.clone() {
            let (times, statuses): (Vec<_>, Vec<_>) =
                gather(&ends, cohort.rows()).into_iter().unzip();
            let event = Outcome { direction, ..response.outcome.clone() };
            cohort = cohort.with_outcome(event, cohort.y().to_vec())?;
            cohort = cohort.with_follow_up(endpoint, times, statuses)?;
        }
        // A small trial can lose a group that has one arm only.
        let (truth, recorded) = match cohort.len() == rows {
            true => (truth, recorded),
            false => (subset(&truth, cohort.rows()), recorded.subset(cohort.rows())),
        };
        let (group_name, treatment_name) = (self.group_name.clone(), self.treatment_name.clone());
        Ok(Simulated { cohort, truth, recorded, group_name, treatment_name })
    }

    fn checked(&self, rows: usize) -> Result<&Response> {
        let most = Self::MOST_CELLS / (self.variables.len() + self.recorded.len() + 10);
        require((2..=most).contains(&rows), "rows", &format!("from 2 to {most}"), rows)?;
        probabilities("the share of gaps", &[self.gaps])?;
        let smallest = self.group_shares.iter().copied().fold(1., f64::min);
        require(smallest > 0., "a group's size", "positive", smallest)?;
        let mut seen = HashSet::new();
        if let Some(again) = self.variables.iter().find(|variable| !seen.insert(&variable.name)) {
            return Err(Error::column(&again.name, "is added to the generator twice"));
        }
        let response = self.response.as_ref();
        let response =
            response.ok_or_else(|| Error::setting("the generator", "needs a risk or a mean"))?;
        let noise = response.noise;
        require(noise.is_finite() && noise >= 0., "the noise", "zero or more", noise)?;
        Ok(response)
    }

    fn patients(&self, rows: usize, group_seed: Seed, seed: Seed) -> Result<Patients<'_>> {
        let (mut groups, mut so_far) = (Vec::with_capacity(rows), 0.);
        let total: f64 = self.group_shares.iter().sum();
        for (group, share) in self.group_shares.iter().enumerate() {
            so_far += share;
            groups.resize((so_far / total * rows as f64).round() as usize, group);
        }
        groups.resize(rows, 0);
        let mut patients = Patients { groups, names: vec![], columns: vec![] };
        for variable in &self.variables {
            let (name, sample) = (variable.name.as_str(), &variable.sample);
            let (mut rng, group_seed) = (seed.child(name).rng(), group_seed.child(name));
            let mut last = (usize::MAX, 0.);
            let column = patients.map(name, |x| {
                if variable.kind != Kind::PerGroup {
                    return sample(x, &mut rng);
                }
                if last.0 != x.group {
                    last = (x.group, sample(x, &mut group_seed.nth(x.group).rng()));
                }
                last.1
            })?;
            patients.names.push(name);
            patients.columns.push(column);
        }
        Ok(patients)
    }

    fn truth(&self, patients: &Patients, response: &Response) -> Result<Truth> {
        let propensity = match &self.assignment {
            Assignment::Randomised(share) => vec![*share; patients.groups.len()],
            Assignment::Observational(propensity) => patients.map("propensity", &**propensity)?,
            Assignment::OneArm(treated) => vec![(*treated).into(); patients.groups.len()],
        };
        probabilities("the probability of treatment", &propensity)?;
        let Response { outcome, mean, .. } = response;
        let control = patients.map(&outcome.name, |x| mean(x, false))?;
        let treated = patients.map(&outcome.name, |x| mean(x, true))?;
        if outcome.binary {
            probabilities("the risk", &control).and(probabilities("the risk", &treated))?;
        }
        let sign = outcome.sign();
        let benefit: Vec<f64> =
            treated.iter().zip(&control).map(|(t, c)| sign * t - sign * c).collect();
        let (control, treated, benefit) = (control.into(), treated.into(), benefit.into());
        Ok(Truth { control, treated, benefit, propensity })
    }

    fn cohort(&self, patients: Patients, arms: &[bool], y: Vec<f64>, seed: Seed) -> Result<Cohort> {
        let Patients { groups, names, columns } = patients;
        let variables = names.into_iter().zip(columns).zip(&self.variables);
        let mut shown: Vec<_> =
            variables.filter(|(_, v)| v.kind == Kind::Covariate).map(|(shown, _)| shown).collect();
        for (name, column) in shown.iter_mut().filter(|_| self.gaps > 0.) {
            let mut rng = seed.child(name).rng();
            column.iter_mut().filter(|_| chance(self.gaps, &mut rng)).for_each(|x| *x = f64::NAN);
        }
        for (name, group) in &self.absent {
            require(*group < self.group_shares.len(), "a group", "one of the generator's", group)?;
            let names: Vec<&str> = shown.iter().map(|(name, _)| *name).collect();
            let found = names.iter().position(|own| own == name);
            let column =
                &mut shown[found.ok_or_else(|| Error::unknown("covariate", name, &names))?].1;
            column
                .iter_mut()
                .zip(&groups)
                .filter(|(_, own)| *own == group)
                .for_each(|(x, _)| *x = f64::NAN);
        }
        let mut cohort = Cohort::adverse(Frame::of_length(y.len(), shown)?, y)?;
        if !self.group_shares.is_empty() {
            let labels = (1..=self.group_shares.len()).map(|group| group.to_string()).collect();
            let codes = groups.iter().map(|&group| group as u32).collect();
            cohort = cohort.with_groups(Categorical::from_codes(codes, labels))?;
        }
        match self.assignment {
            Assignment::Randomised(_) => cohort.randomised(arms.iter().copied()),
            Assignment::Observational(_) => cohort.observational(arms.iter().copied()),
            Assignment::OneArm(_) => Ok(cohort),
        }
    }
}

fn subset(truth: &Truth, rows: &[usize]) -> Truth {
    Truth {
        control: gather(&truth.control, rows).into(),
        treated: gather(&truth.treated, rows).into(),
        benefit: gather(&truth.benefit, rows).into(),
        propensity: gather(&truth.propensity, rows),
    }
}
