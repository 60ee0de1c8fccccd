//! A learner of one's own, which is then tuned, cross-validated, saved and loaded like any other.

use hte::data::PneumoniaTrials;
use hte::prelude::*;
use hte::{Load, Loader, PatientRows, Result, Saved};
use serde::{Deserialize, Serialize};

/// The settings: part the patients at a value of CRP.
struct TwoGroups(f64);

/// The fitted model: the benefit that was observed on each side.
#[derive(Serialize, Deserialize)]
struct TwoBenefits {
    cut: f64,
    benefits: [f64; 2],
}

impl Learner for TwoGroups {
    type Output = Benefit;
    type Model = TwoBenefits;

    fn fit(&self, cohort: &Cohort, _: &Context) -> Result<TwoBenefits> {
        let (crp, arms) = (cohort.covariates().complete("crp")?, hte::metrics::Arms::new(cohort)?);
        let benefit = |above| arms.compare(|row| (crp[row] > self.0) == above).benefit.value();
        Ok(TwoBenefits { cut: self.0, benefits: [benefit(false)?, benefit(true)?] })
    }
}

impl Model for TwoBenefits {
    type Output = Benefit;

    fn predict(&self, covariates: &Frame) -> Result<Benefit> {
        let benefit = |&crp: &f64| self.benefits[usize::from(crp > self.cut)];
        Ok(Benefit(covariates.complete("crp")?.iter().map(benefit).collect()))
    }

    fn columns(&self) -> Names {
        vec!["crp".into()]
    }

    fn save(&self, _: PatientRows) -> Result<Saved> {
        Saved::new(Self::KIND, self)
    }
}

impl Load for TwoBenefits {
    const KIND: &'static str = "two_benefits";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        saved.state()
    }
}

fn main() -> Result<()> {
    let trials = PneumoniaTrials::default().generator().draw(Seed(1))?.cohort;
    let (cuts, cx) = (Vec::from([100., 200., 300.].map(TwoGroups)), Context::new(Seed(1)));
    let learner = Tuned::new(MeanImputer::new(), cuts, Split::KFold(5), AucBenefit::default());
    let held_out = cross_fit(&learner, &trials, Split::LeaveOneGroupOut, &cx)?;
    println!("held-out AUC-benefit: {:.0}", auc_benefit(&trials, &held_out)?);

    let model = learner.fit(&trials, &cx)?;
    let loader = hte::studies::loader().with::<TwoBenefits>();
    let loaded = loader.load::<Benefit>(&model.save(PatientRows::Omit)?)?;
    assert_eq!(loaded.predict(trials.covariates())?, model.predict(trials.covariates())?);
    Ok(())
}
