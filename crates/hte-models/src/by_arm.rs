//! Modelling treatment with one model for each arm.

use std::sync::Arc;

use hte_core::{
    AnyModel, Cohort, Context, Frame, Learner, Load, Loader, Mean, Model, Names, PatientRows,
    Result, Saved, distinct_names,
};

use crate::TREATED;

/// With fewer patients in an arm, its own model would be worse than a shrunk effect.
const FEWEST_PER_ARM: usize = 30;

/// Under [`Strategy::Model`](crate::Strategy::Model), fits a learner in each arm, as if every tree split
/// on the treatment first. Its effect may then differ freely between patients.
///
/// Without the column [`TREATED`], or with under 30 patients in an arm, it is the learner itself.
#[derive(Debug, Clone)]
pub struct ByArm<L>(pub L);

/// The models of the controls and of the treated. Each row goes to that of its arm.
#[derive(Clone)]
pub(crate) struct ByArmModel([AnyModel<Mean>; 2]);

fn arms(covariates: &Frame) -> Result<[Vec<usize>; 2]> {
    let treated = covariates.complete(TREATED)?;
    Ok([false, true]
        .map(|arm| (0..treated.len()).filter(|&row| (treated[row] > 0.) == arm).collect()))
}

impl<L: Learner<Output = Mean>> Learner for ByArm<L> {
    type Output = Mean;
    type Model = AnyModel<Mean>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<AnyModel<Mean>> {
        if !cohort.covariates().has(TREATED) {
            return Ok(Arc::new(self.0.fit(cohort, cx)?));
        }
        let arms = arms(cohort.covariates())?.map(|rows| cohort.subset(&rows));
        if arms.iter().any(|arm| arm.patients().1 < FEWEST_PER_ARM) {
            return Ok(Arc::new(self.0.fit(cohort, cx)?));
        }
        let fit = |arm: usize| self.0.fit(&arms[arm], &cx.nth(arm));
        Ok(Arc::new(ByArmModel([Arc::new(fit(0)?), Arc::new(fit(1)?)])))
    }
}

impl Model for ByArmModel {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        let mut means = vec![0.; covariates.len()];
        for (model, rows) in self.0.iter().zip(arms(covariates)?) {
            let predicted = model.predict(&covariates.subset(&rows))?;
            rows.iter().zip(predicted.iter()).for_each(|(&row, &mean)| means[row] = mean);
        }
        Ok(Mean(means))
    }

    fn columns(&self) -> Names {
        distinct_names(self.0.iter().flat_map(Model::columns).chain([TREATED.into()]))
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        Ok(Saved::new(Self::KIND, &())?
            .with_parts(vec![self.0[0].save(rows)?, self.0[1].save(rows)?]))
    }
}

impl Load for ByArmModel {
    const KIND: &'static str = "by_arm";

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        Ok(Self([loader.load(saved.part(0)?)?, loader.load(saved.part(1)?)?]))
    }
}
