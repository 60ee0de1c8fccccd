//! The two traits: what learns, and what it has learnt.

use std::ops::Deref;
use std::sync::Arc;

use crate::{Cohort, Context, Error, Estimate, Frame, Linear, Names, PatientRows, Result, Saved};

/// Settings that turn a cohort into a [`Model`].
///
/// Everything that learns from data is a learner, imputers and scalers included, and so is
/// everything built from learners. That is what prevents leaks: cross-validation refits the whole
/// chain, and [`Model::predict`] never sees an outcome.
pub trait Learner: Send + Sync {
    /// [`Frame`] for a preprocessing step, [`Mean`](crate::Mean) for an outcome model and
    /// [`Benefit`](crate::Benefit) for an effect model.
    type Output: 'static;
    /// What fitting gives.
    type Model: Model<Output = Self::Output>;

    /// Fits on `cohort`, taking all randomness from `cx`.
    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model>;

    /// Fits on `cohort` and predicts its own rows. A chain overrides it, so that each of its steps
    /// transforms those rows once.
    fn fit_predict(&self, cohort: &Cohort, cx: &Context) -> Result<(Self::Model, Self::Output)> {
        let model = self.fit(cohort, cx)?;
        let output = model.predict(cohort.covariates()).map_err(|error| cohort.locate(error))?;
        Ok((model, output))
    }

    /// Feeds this step's output to `next`.
    fn then<Next: Learner>(self, next: Next) -> Chain<Self, Next>
    where
        Self: Sized + Learner<Output = Frame>,
    {
        Chain(self, next)
    }

    /// Hides the type, so that different learners fit in one list.
    fn boxed(self) -> AnyLearner<Self::Output>
    where
        Self: Sized + 'static,
    {
        Arc::new(Boxing(self))
    }
}

/// A fitted [`Learner`]. Only `predict` and `columns` are required.
pub trait Model: Send + Sync + 'static {
    /// What it predicts.
    type Output;

    /// Predicts each row from its covariates alone. Columns are found by name.
    fn predict(&self, covariates: &Frame) -> Result<Self::Output>;

    /// The columns that `predict` reads.
    fn columns(&self) -> Names;

    /// Each row's prediction with its 95% interval, if the model gives intervals.
    fn intervals(&self, _covariates: &Frame) -> Result<Option<Vec<Estimate>>> {
        Ok(None)
    }

    /// The form in which the model is stored.
    fn save(&self, _rows: PatientRows) -> Result<Saved> {
        Err(Error::setting(std::any::type_name::<Self>(), "cannot be saved"))
    }

    /// The model's linear predictor over the columns it reads, if it has one.
    ///
    /// For an outcome model it is the log odds, or the mean if the outcome is continuous. For an
    /// effect model it is the gain from treatment on that scale, so it has the benefit's sign.
    fn linear(&self) -> Option<Linear> {
        None
    }

    /// For a step: rewrites a linear predictor over its output as one over its input.
    fn carry_back(&self, _linear: Linear) -> Option<Linear> {
        None
    }

    /// For a step: whether it also hands on, as they are, the columns that it does not read.
    fn passes_through(&self) -> bool {
        false
    }

    /// For a step: the columns it must read to give the `wanted` ones.
    fn columns_for(&self, _wanted: &[String]) -> Names {
        self.columns()
    }

    /// For a step: gives at least the `wanted` columns, reading only those of
    /// [`columns_for`](Self::columns_for). So a sparse model asks only for the columns it uses.
    fn predict_only(&self, covariates: &Frame, _wanted: &[String]) -> Result<Self::Output> {
        self.predict(covariates)
    }
}

/// A step and what follows it: two learners from [`Learner::then`], or their two fitted models.
#[derive(Debug, Clone)]
pub struct Chain<Step, Next>(pub Step, pub Next);

/// Any model that predicts `O`. Clones share it.
pub type AnyModel<O> = Arc<dyn Model<Output = O>>;

/// Any learner of `O`, from [`Learner::boxed`]. Clones share it.
pub type AnyLearner<O> = Arc<dyn Learner<Output = O, Model = AnyModel<O>>>;

struct Boxing<L>(L);

impl<L: Learner> Learner for Boxing<L> {
    type Output = L::Output;
    type Model = AnyModel<L::Output>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        Ok(Arc::new(self.0.fit(cohort, cx)?))
    }

    fn fit_predict(&self, cohort: &Cohort, cx: &Context) -> Result<(Self::Model, Self::Output)> {
        let (model, output) = self.0.fit_predict(cohort, cx)?;
        Ok((Arc::new(model), output))
    }
}

/// A reference to a learner is a learner, and so is a `Box` or `Arc` of one.
#[diagnostic::do_not_recommend]
impl<P: Deref<Target: Learner> + Send + Sync> Learner for P {
    type Output = <P::Target as Learner>::Output;
    type Model = <P::Target as Learner>::Model;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        (**self).fit(cohort, cx)
    }

    fn fit_predict(&self, cohort: &Cohort, cx: &Context) -> Result<(Self::Model, Self::Output)> {
        (**self).fit_predict(cohort, cx)
    }
}

/// A model with details of its fit, such as a search or standard errors.
///
/// It is a [`Model`] that in every way acts as the one within, and is saved as that one.
pub trait Wrapper: Send + Sync + 'static {
    /// The type of the model within.
    type Inner: Model + ?Sized;

    /// The model within.
    fn inner(&self) -> &Self::Inner;
}

impl<M: Model + ?Sized> Wrapper for Arc<M> {
    type Inner = M;

    fn inner(&self) -> &M {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<W: Wrapper> Model for W {
    type Output = <W::Inner as Model>::Output;

    fn predict(&self, covariates: &Frame) -> Result<Self::Output> {
        self.inner().predict(covariates)
    }

    fn columns(&self) -> Names {
        self.inner().columns()
    }

    fn intervals(&self, covariates: &Frame) -> Result<Option<Vec<Estimate>>> {
        self.inner().intervals(covariates)
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        self.inner().save(rows)
    }

    fn linear(&self) -> Option<Linear> {
        self.inner().linear()
    }

    fn carry_back(&self, linear: Linear) -> Option<Linear> {
        self.inner().carry_back(linear)
    }

    fn passes_through(&self) -> bool {
        self.inner().passes_through()
    }

    fn columns_for(&self, wanted: &[String]) -> Names {
        self.inner().columns_for(wanted)
    }

    fn predict_only(&self, covariates: &Frame, wanted: &[String]) -> Result<Self::Output> {
        self.inner().predict_only(covariates, wanted)
    }
}
