//! A model of other models' predictions.

use hte_core::{
    AnyModel, Cohort, Context, Frame, Learner, Load, Loader, Mean, Model, Names, PatientRows,
    Result, Saved, distinct_names,
};
use hte_resample::Split;
use hte_solve::Family;

use super::{Member, fit_members, out_of_fold};
use crate::linear::{bounded_link, family_of};

/// Fits a combiner to its members' out-of-fold predictions of the training rows.
///
/// The combiner sees the columns `member 1`, `member 2` and so on: log odds for a binary outcome,
/// and means for a continuous one.
#[derive(Clone)]
pub struct Stacking<C> {
    members: Vec<Member>,
    combiner: C,
    split: Split,
}

impl<C: Learner<Output = Mean>> Stacking<C> {
    /// Stacks `combiner` on `members`, which are cross-validated on the folds of `split`.
    pub fn new(members: Vec<Member>, combiner: C, split: Split) -> Self {
        Self { members, combiner, split }
    }
}

impl<C: Learner<Output = Mean>> Learner for Stacking<C> {
    type Output = Mean;
    type Model = StackingModel;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<StackingModel> {
        let (held_out, predictions) = out_of_fold(&self.members, cohort, self.split, cx)?;
        let family = family_of(cohort);
        let stacked = held_out.with_covariates(as_covariates(family, &predictions)?)?;
        let combiner = std::sync::Arc::new(self.combiner.fit(&stacked, &cx.child("combiner"))?);
        Ok(StackingModel { family, combiner, members: fit_members(&self.members, cohort, cx)? })
    }
}

fn as_covariates(family: Family, predictions: &[Mean]) -> Result<Frame> {
    let link = |&mean: &f64| bounded_link(family, mean);
    let columns = predictions.iter().map(|own| own.iter().map(link).collect::<Vec<_>>());
    Frame::new((1..).map(|number| format!("member {number}")).zip(columns))
}

/// A fitted [`Stacking`].
#[derive(Clone)]
pub struct StackingModel {
    family: Family,
    combiner: AnyModel<Mean>,
    members: Vec<AnyModel<Mean>>,
}

impl StackingModel {
    /// The fitted members, in the order given.
    pub fn members(&self) -> &[AnyModel<Mean>] {
        &self.members
    }
}

impl Model for StackingModel {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        let predictions = self.members.iter().map(|member| member.predict(covariates));
        let predictions = predictions.collect::<Result<Vec<_>>>()?;
        self.combiner.predict(&as_covariates(self.family, &predictions)?)
    }

    fn columns(&self) -> Names {
        distinct_names(self.members.iter().flat_map(|member| member.columns()))
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        let parts = self.members.iter().chain([&self.combiner]).map(|part| part.save(rows));
        Ok(Saved::new(Self::KIND, &self.family)?.with_parts(parts.collect::<Result<_>>()?))
    }
}

impl Load for StackingModel {
    const KIND: &'static str = "stacking";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        saved.ensure(saved.parts().len() >= 2, "it lacks a member or its combiner")?;
        let mut members = loader.load_parts(saved)?;
        let combiner = members.remove(members.len() - 1);
        Ok(Self { family: saved.state()?, combiner, members })
    }
}
