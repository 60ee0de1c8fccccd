//! A step followed by a learner, as one learner.

use crate::{
    Chain, Cohort, Context, Estimate, Frame, Learner, Linear, Model, Names, PatientRows, Result,
    Saved, distinct_names,
};

/// Fits `step`, and returns it with the cohort as it transforms it.
pub fn fit_step<S: Learner<Output = Frame>>(
    step: &S,
    cohort: &Cohort,
    cx: &Context,
) -> Result<(S::Model, Cohort)> {
    let (model, covariates) = step.fit_predict(cohort, &cx.child("step"))?;
    Ok((model, cohort.with_covariates(covariates)?))
}

impl<Step: Learner<Output = Frame>, Next: Learner> Learner for Chain<Step, Next> {
    type Output = Next::Output;
    type Model = Chain<Step::Model, Next::Model>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        let (step, prepared) = fit_step(&self.0, cohort, cx)?;
        Ok(Chain(step, self.1.fit(&prepared, cx)?))
    }

    fn fit_predict(&self, cohort: &Cohort, cx: &Context) -> Result<(Self::Model, Self::Output)> {
        let (step, prepared) = fit_step(&self.0, cohort, cx)?;
        let (next, output) = self.1.fit_predict(&prepared, cx)?;
        Ok((Chain(step, next), output))
    }
}

impl<Step: Model<Output = Frame>, Next: Model> Chain<Step, Next> {
    /// What the step makes of `covariates`, as far as the next model needs it.
    fn transform(&self, covariates: &Frame) -> Result<Frame> {
        if self.1.passes_through() {
            return self.0.predict(covariates);
        }
        self.0.predict_only(covariates, &self.1.columns())
    }
}

impl<Step: Model<Output = Frame>, Next: Model> Model for Chain<Step, Next> {
    type Output = Next::Output;

    fn predict(&self, covariates: &Frame) -> Result<Self::Output> {
        self.1.predict(&self.transform(covariates)?)
    }

    fn intervals(&self, covariates: &Frame) -> Result<Option<Vec<Estimate>>> {
        self.1.intervals(&self.transform(covariates)?)
    }

    fn columns(&self) -> Names {
        let read = self.0.columns_for(&self.1.columns());
        if self.1.passes_through() {
            distinct_names([self.0.columns(), read].concat())
        } else {
            read
        }
    }

    fn passes_through(&self) -> bool {
        self.0.passes_through() && self.1.passes_through()
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        Ok(Saved::new(CHAIN, &())?.with_parts(vec![self.0.save(rows)?, self.1.save(rows)?]))
    }

    fn linear(&self) -> Option<Linear> {
        self.0.carry_back(self.1.linear()?)
    }

    fn carry_back(&self, linear: Linear) -> Option<Linear> {
        self.0.carry_back(self.1.carry_back(linear)?)
    }

    fn columns_for(&self, wanted: &[String]) -> Names {
        self.0.columns_for(&self.1.columns_for(wanted))
    }

    fn predict_only(&self, covariates: &Frame, wanted: &[String]) -> Result<Self::Output> {
        self.1.predict_only(&self.0.predict_only(covariates, &self.1.columns_for(wanted))?, wanted)
    }
}

/// The kinds under which a chain and [`Unchanged`] are saved.
pub(crate) const CHAIN: &str = "chain";
pub(crate) const UNCHANGED: &str = "unchanged";

/// The step that leaves the covariates as they are. It is its own model.
#[derive(Debug, Clone, Copy, Default)]
pub struct Unchanged;

impl Learner for Unchanged {
    type Output = Frame;
    type Model = Self;

    fn fit(&self, _: &Cohort, _: &Context) -> Result<Self> {
        Ok(Self)
    }
}

impl Model for Unchanged {
    type Output = Frame;

    fn predict(&self, covariates: &Frame) -> Result<Frame> {
        Ok(covariates.clone())
    }

    fn columns(&self) -> Names {
        Names::new()
    }

    fn save(&self, _: PatientRows) -> Result<Saved> {
        Saved::new(UNCHANGED, &())
    }

    fn carry_back(&self, linear: Linear) -> Option<Linear> {
        Some(linear)
    }

    fn passes_through(&self) -> bool {
        true
    }

    fn columns_for(&self, wanted: &[String]) -> Names {
        wanted.to_vec()
    }
}
