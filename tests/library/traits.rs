//! `Learner` and `Model`, built in and a user's own.

use std::sync::Mutex;

use hte::prelude::*;
use hte::{Load, Loader, PatientRows, Result, Saved};

use crate::{cohort, trials};

#[test]
fn a_tuned_chain_is_cross_fitted_and_judged() -> Result<()> {
    let trials = cohort(trials(1));
    let prepare = KeepAvailable(2. / 3.).then(KnnImputer::new(5)).then(Encode).then(Standardise);
    let learner =
        Tuned::new(prepare, EffectModel::tian(), Split::LeaveOneGroupOut, AucBenefit::default());
    let held_out = cross_fit(&learner, &trials, Split::LeaveOneGroupOut, &Context::new(Seed(1)))?;
    assert!(auc_benefit(&trials, &held_out)?.interval()?.0 > 0.);
    assert!(held_out.models.iter().all(|model| model.linear().unwrap().weight("crp") > 0.));
    Ok(())
}

/// Predicts the observed benefit above a cut in `crp` for those above it, and 0 for the rest.
struct AboveCut(f64);

#[derive(serde::Serialize, serde::Deserialize)]
struct CutModel {
    cut: f64,
    benefit: f64,
}

impl Learner for AboveCut {
    type Output = Benefit;
    type Model = CutModel;

    fn fit(&self, cohort: &Cohort, _: &Context) -> Result<CutModel> {
        let crp = cohort.covariates().complete("crp")?;
        let above = cohort.drop_where("CRP is low", |row| crp[row] <= self.0)?;
        Ok(CutModel { cut: self.0, benefit: average_benefit(&above)?.value()? })
    }
}

impl Model for CutModel {
    type Output = Benefit;

    fn predict(&self, covariates: &Frame) -> Result<Benefit> {
        let crp = covariates.complete("crp")?;
        Ok(Benefit(crp.iter().map(|&crp| if crp > self.cut { self.benefit } else { 0. }).collect()))
    }

    fn columns(&self) -> Names {
        vec!["crp".into()]
    }

    fn save(&self, _: PatientRows) -> Result<Saved> {
        Saved::new(Self::KIND, self)
    }
}

impl Load for CutModel {
    const KIND: &'static str = "above_cut";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        saved.state()
    }
}

#[test]
fn an_own_learner_is_tuned_studied_saved_and_loaded() -> Result<()> {
    let (trials, cx) = (cohort(trials(2)), Context::default());
    let cuts = || vec![AboveCut(10.), AboveCut(200.)];
    let learner = || Tuned::new(MeanImputer::new(), cuts(), Split::KFold(3), AucBenefit::default());
    let model = learner().fit(&trials, &cx)?;
    assert_eq!(model.search.chosen, 1);

    let loaded = hte::studies::loader()
        .with::<CutModel>()
        .load::<Benefit>(&model.save(PatientRows::Omit)?)?;
    assert_eq!(
        loaded.predict(&trials.covariates().select(&["crp"])?)?,
        model.predict(trials.covariates())?
    );

    let findings = EffectStudy::new().learner(learner()).run(&trials, &cx)?;
    assert!(findings.result.overview.metrics["auc_benefit"].interval()?.0 > 0.);
    Ok(())
}

/// A step that records the trials of every cohort that it is fitted on.
#[derive(Default)]
struct Witness(Mutex<Vec<String>>);

impl Learner for Witness {
    type Output = Frame;
    type Model = Unchanged;

    fn fit(&self, cohort: &Cohort, _: &Context) -> Result<Unchanged> {
        assert_eq!(cohort.len() % 150, 0, "a trial was cut in two");
        self.0.lock().unwrap().push(cohort.groups().unwrap().present().concat());
        Ok(Unchanged)
    }
}

#[test]
fn inner_folds_respect_groups_and_prepare_once_for_both_stages() -> Result<()> {
    let (trials, witness) = (cohort(trials(3)), Witness::default());
    let prepare = (&witness).then(MeanImputer::new()).then(Encode).then(Standardise);
    let learner =
        Tuned::new(prepare, EffectModel::tian(), Split::LeaveOneGroupOut, AucBenefit::default());
    cross_fit(&learner, &trials, Split::LeaveOneGroupOut, &Context::default())?;
    let mut seen = witness.0.into_inner().unwrap();
    seen.sort();
    assert_eq!(seen.join(" "), "ab ab abc abd ac ac acd ad ad bc bc bcd bd bd cd cd");
    Ok(())
}
