//! Four ways to handle treatment in a prognostic model.

use std::fmt;
use std::str::FromStr;

use hte_core::{
    AnyLearner, AnyModel, Cohort, Context, Error, Frame, Learner, Linear, Load, Loader, Mean,
    Model, Names, PatientRows, Result, Saved, Term, find_name,
};
use hte_data::Prepare;
use serde::{Deserialize, Serialize};

use crate::treated::{TREATED, in_arm};
use crate::{Regression, Unshrunk, UnshrunkModel};

/// How a prognostic model handles patients who were treated, as compared by Groenwold and colleagues.
///
/// The aim is the risk if left untreated, which `Ignore` and `Weight` miss.
///
/// ```
/// use hte_core::{Cohort, Context, Frame, Learner, Model};
/// use hte_models::{Regression, Strategy};
///
/// // 4 of 10 controls and 2 of 10 treated patients have the event.
/// let died = (0..20).map(|i| f64::from(!(4..18).contains(&i)));
/// let trial = Cohort::adverse(Frame::empty(20), died)?.randomised((0..20).map(|i| i >= 10))?;
/// let risk = |strategy: Strategy| {
///     strategy.around(Regression::new()).fit(&trial, &Context::default())?.predict(&Frame::empty(1))
/// };
/// assert!((risk(Strategy::Model)?[0] - 0.4).abs() < 1e-6);
/// assert!((risk(Strategy::Ignore)?[0] - 0.3).abs() < 1e-6);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    /// Fit on everybody, without the treatment.
    Ignore,
    /// Fit on the untreated only.
    Untreated,
    /// Fit on everybody, without the treatment, weighted by the inverse probability of their arm.
    Weight,
    /// Fit with the treatment as a covariate, and predict with it set to "untreated". Its effect
    /// is kept [`Unshrunk`], whatever the learner.
    #[default]
    Model,
}

impl Strategy {
    /// Every strategy.
    pub const ALL: [Self; 4] = [Self::Ignore, Self::Untreated, Self::Weight, Self::Model];

    /// The name by which it is parsed and shown.
    fn name(self) -> &'static str {
        match self {
            Self::Ignore => "ignore",
            Self::Untreated => "untreated",
            Self::Weight => "weight",
            Self::Model => "model",
        }
    }

    /// Wraps an outcome learner.
    pub fn around<L: Learner<Output = Mean>>(self, learner: L) -> Prognostic<L> {
        Prognostic { strategy: self, learner, propensity: None }
    }

    /// The covariates under the treatment received, as the wrapped model reads them.
    pub fn as_treated(self, cohort: &Cohort) -> Result<Frame> {
        let covariates = cohort.covariates().clone();
        if self != Self::Model {
            return Ok(covariates);
        }
        if covariates.has(TREATED) {
            return Err(Error::column(TREATED, "has the name kept for the treatment; rename it"));
        }
        covariates.with(TREATED, cohort.treated()?.iter().map(|&t| t.into()).collect::<Vec<f64>>())
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Strategy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let names = Self::ALL.map(Self::name);
        let found = find_name(&names, name).map(|at| Self::ALL[at]);
        found.ok_or_else(|| Error::unknown("strategy", name, &names))
    }
}

/// An outcome learner under a [`Strategy`], from [`Strategy::around`].
#[derive(Clone)]
pub struct Prognostic<L> {
    strategy: Strategy,
    learner: L,
    propensity: Option<AnyLearner<Mean>>,
}

impl<L: Learner<Output = Mean>> Prognostic<L> {
    /// The learner of the propensities that [`Strategy::Weight`] needs where the cohort has none.
    /// By default it is logistic regression on every covariate, after [`Prepare`].
    pub fn propensity(self, learner: impl Learner<Output = Mean> + 'static) -> Self {
        Self { propensity: Some(learner.boxed()), ..self }
    }

    /// Fits the learner as it is, for one that already leaves the treatment's effect [`Unshrunk`].
    pub fn fit_plain(&self, cohort: &Cohort, cx: &Context) -> Result<PrognosticModel<L::Model>> {
        let inner = self.learner.fit(&self.training(cohort, cx)?, cx)?;
        Ok(PrognosticModel { strategy: self.strategy, inner })
    }

    /// The cohort as the wrapped learner is given it.
    fn training(&self, cohort: &Cohort, cx: &Context) -> Result<Cohort> {
        match self.strategy {
            Strategy::Ignore => Ok(cohort.clone()),
            Strategy::Untreated => cohort.arm(false),
            Strategy::Weight if cohort.propensity().is_ok() => {
                cohort.with_weights(cohort.allocation_weights()?)
            }
            Strategy::Weight => {
                let standard = || Prepare.then(Regression::new()).boxed();
                let learner = self.propensity.clone().unwrap_or_else(standard);
                let model =
                    learner.fit(&cohort.treatment_as_outcome()?, &cx.child("propensity"))?;
                let adjusted = cohort.with_propensity(model.predict(cohort.covariates())?.0)?;
                cohort.with_weights(adjusted.allocation_weights()?)
            }
            Strategy::Model => cohort.with_covariates(self.strategy.as_treated(cohort)?),
        }
    }
}

impl<L: Learner<Output = Mean>> Learner for Prognostic<L> {
    type Output = Mean;
    type Model = PrognosticModel<UnshrunkModel<L::Model>>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        let inner = Unshrunk(&self.learner).fit(&self.training(cohort, cx)?, cx)?;
        Ok(PrognosticModel { strategy: self.strategy, inner })
    }
}

/// A fitted [`Prognostic`]. It predicts the untreated risk, as its strategy estimates it.
#[derive(Debug, Clone)]
pub struct PrognosticModel<M> {
    /// How treatment was handled.
    pub strategy: Strategy,
    /// The wrapped model. Under [`Strategy::Model`] it also reads the column [`TREATED`].
    pub inner: M,
}

impl<M: Model<Output = Mean>> PrognosticModel<M> {
    /// Each patient's risk under the treatment received, which is what the outcome can judge.
    pub fn predict_as_treated(&self, cohort: &Cohort) -> Result<Mean> {
        self.inner.predict(&self.strategy.as_treated(cohort)?)
    }
}

impl<M: Model<Output = Mean>> Model for PrognosticModel<M> {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        if self.strategy != Strategy::Model {
            return self.inner.predict(covariates);
        }
        self.inner.predict(&in_arm(covariates, false)?)
    }

    fn columns(&self) -> Names {
        self.inner.columns().into_iter().filter(|name| name != TREATED).collect()
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        Ok(Saved::new(PrognosticModel::KIND, &self.strategy)?
            .with_parts(vec![self.inner.save(rows)?]))
    }

    fn linear(&self) -> Option<Linear> {
        let mut linear = self.inner.linear()?;
        linear.terms.retain(|(term, _)| *term != Term::Column(TREATED.into()));
        Some(linear).filter(|linear| !linear.columns().iter().any(|name| name == TREATED))
    }
}

impl Load for PrognosticModel<AnyModel<Mean>> {
    const KIND: &'static str = "prognostic";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        Ok(Self { strategy: saved.state()?, inner: loader.load(saved.part(0)?)? })
    }
}
