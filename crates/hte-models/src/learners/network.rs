//! The average of several small neural networks.

use std::sync::Arc;

use hte_core::{
    AnyModel, Cohort, Context, Frame, Learner, Load, Loader, Mean, Model, Names, PatientRows,
    Result, Saved, require,
};
use hte_solve::{Family, Perceptron, PerceptronFit};
use ndarray::Array1;
use serde::{Deserialize, Serialize};

use crate::linear::{design, family_of, problem};

/// The average prediction of networks with one hidden layer of logistic units, each fitted from
/// its own random start.
///
/// Each minimises the summed loss (log loss, or half the squared error of the standardised outcome)
/// plus decay × the sum of squared weights. It standardises the columns itself.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Network {
    perceptron: Perceptron,
    networks: usize,
}

/// Five networks of 5 units, with decay 1 and at most 100 iterations.
impl Default for Network {
    fn default() -> Self {
        Self { perceptron: Perceptron { units: 5, decay: 1., iterations: 100 }, networks: 5 }
    }
}

impl Network {
    /// With the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The hidden units of each network, from 1 to 1,000.
    pub fn units(self, units: usize) -> Self {
        Self { perceptron: Perceptron { units, ..self.perceptron }, ..self }
    }

    /// The penalty on squared weights. 0.5 stands for a standard normal prior on each.
    pub fn decay(self, decay: f64) -> Self {
        Self { perceptron: Perceptron { decay, ..self.perceptron }, ..self }
    }

    /// The most steps that each network takes.
    pub fn iterations(self, iterations: usize) -> Self {
        Self { perceptron: Perceptron { iterations, ..self.perceptron }, ..self }
    }

    /// How many networks to average, from 1 to 1,000.
    pub fn networks(self, networks: usize) -> Self {
        Self { networks, ..self }
    }
}

impl Learner for Network {
    type Output = Mean;
    type Model = AnyModel<Mean>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        let count = self.networks;
        require((1..=1000).contains(&count), "the number of networks", "from 1 to 1,000", count)?;
        let x = design(cohort)?;
        let networks =
            self.perceptron.fit(&problem(x.view(), cohort), count, &cx.child("starts"))?;
        let columns = cohort.covariates().names().to_vec();
        Ok(Arc::new(NetworkModel { family: family_of(cohort), columns, networks }))
    }
}

/// A fitted [`Network`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct NetworkModel {
    family: Family,
    columns: Names,
    networks: Vec<PerceptronFit>,
}

impl Model for NetworkModel {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        let x = covariates.matrix(&self.columns)?;
        let mut total = Array1::zeros(x.nrows());
        for network in &self.networks {
            total += &network.predictor(x.view())?.mapv_into(|eta| self.family.mean(eta));
        }
        Ok(Mean((total / self.networks.len() as f64).to_vec()))
    }

    fn columns(&self) -> Names {
        self.columns.clone()
    }

    fn save(&self, _: PatientRows) -> Result<Saved> {
        Saved::new(Self::KIND, self)
    }
}

impl Load for NetworkModel {
    const KIND: &'static str = "network";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        let model: Self = saved.state()?;
        let fits = |PerceptronFit { hidden, output }: &PerceptronFit| {
            hidden.len() == output.weights.len()
                && hidden.iter().all(|unit| unit.weights.len() == model.columns.len())
        };
        saved.ensure(!model.networks.is_empty(), "it has no network")?;
        saved.ensure(model.networks.iter().all(fits), "its layers differ in size")?;
        Ok(model)
    }
}
