//! Every study of a time to an event.

use hte::data::{Generator, Hazards, Patient, Simulated};
use hte::prelude::*;
use hte::studies::{
    Adjust, EvaluationStudy, FrozenModel, OutcomeLearner, Prepared, RiskStudy, Uplift,
    ValidationStudy, loader,
};
use hte::{Direction, Endpoint, PatientRows, Result};

/// Treatment halves the hazard. If there is `leaving`, the sick leave early when treated.
fn trial(rows: usize, leaving: f64, seed: u64) -> Result<Simulated> {
    let hazards = Hazards::new(|x: &Patient, t| (0.8 - 0.4 * f64::from(t)) * x["x"].exp())
        .censoring(move |x, t| leaving * (f64::from(t) * x["x"].clamp(-1., 1.)).exp());
    let patients = Generator::new(rows).normal("x", 0., 1.);
    patients.time_to_event(Direction::Adverse, Endpoint::risk(1.), hazards).draw(Seed(seed))
}

fn timed(table: Frame, horizon: f64) -> Result<Cohort> {
    let builder = Cohort::builder(table).adverse("event", "1").time("time").horizon(horizon);
    builder.treatment("treated", "1").randomised().build()
}

#[test]
fn without_censoring_the_result_is_that_of_the_binary_outcome() -> Result<()> {
    let with_times = timed(trial(300, 0., 1)?.table()?, 1.)?;
    let binary = Cohort::adverse(with_times.covariates().clone(), with_times.y())?;
    let binary = binary.randomised(with_times.treated()?.iter().copied())?;
    let average = |cohort| Prepared::new(cohort, &Adjust::new(), &Context::default())?.average();
    assert_eq!(average(&with_times)?, average(&binary)?);
    Ok(())
}

#[test]
fn studies_of_benefit_find_it_and_predict_the_censored() -> Result<()> {
    let (drawn, cx) = (trial(1200, 0.6, 1)?, &Context::default());
    let (cohort, truth) = (timed(drawn.table()?, 1.)?, drawn.truth.average_benefit());
    let study = EffectStudy::new().method(Method::Interactions).split(Split::KFold(2));
    let findings = study.policy_depth(0).run(&cohort, cx)?;
    let overview = &findings.result.overview;
    assert!(overview.metrics["ate"].covers(truth)?);
    assert_eq!((findings.predictions.rows.len(), overview.data.lost), (1200, 1200 - cohort.len()));

    // The plain comparison is that of the two Kaplan–Meier curves.
    let arms = &overview.curves.as_ref().unwrap().by_arm;
    let gap = arms[0].risk.last().unwrap().value()? - arms[1].risk.last().unwrap().value()?;
    assert!((gap - overview.metrics["ate_unadjusted"].value()?).abs() < 1e-9);
    assert_eq!(arms[0].at_risk[0] + arms[1].at_risk[0], 1200);
    #[cfg(feature = "report")]
    assert!(hte::report::Report::page(&findings.result).to_html().contains("numbers at risk"));

    let uplift = Uplift::new("logistic", OutcomeLearner::Logistic.quick()).split(Split::KFold(2));
    assert_eq!(uplift.run(&cohort, cx)?.result.overview.metrics["ate"], overview.metrics["ate"]);
    Ok(())
}

#[test]
fn the_default_model_uses_the_times_and_can_be_saved() -> Result<()> {
    let (drawn, cx) = (trial(500, 0.2, 1)?, &Context::default());
    let model = Auto::new().fit(&drawn.cohort.with_lost_set_aside()?, cx)?;
    let timed = model.candidates().iter().find(|own| own.name.contains("times")).unwrap();
    assert!(timed.weight > 0.1, "{:?}", model.candidates());

    let everybody = drawn.cohort.covariates();
    let benefits = model.predict(everybody)?;
    let errors = benefits.iter().zip(drawn.truth.benefit.iter()).map(|(a, b)| (a - b).powi(2));
    // The benefit itself is about 0.17.
    assert!((errors.sum::<f64>() / 500.).sqrt() < 0.08);
    let loaded: hte::AnyModel<Benefit> = loader().load(&model.save(PatientRows::Omit)?)?;
    assert_eq!(loaded.predict(everybody)?, benefits);
    Ok(())
}

#[test]
fn a_risk_model_is_calibrated_and_keeps_its_horizon() -> Result<()> {
    let (drawn, cx) = (trial(1500, 0.6, 1)?, &Context::default());
    let cohort = timed(drawn.table()?, 1.)?;
    let study = RiskStudy::new().learner(OutcomeLearner::Logistic).split(Split::KFold(2));
    let findings = study.run(&cohort, cx)?;
    let risks = findings.predictions.columns.numbers("risk")?;
    let errors = risks.iter().zip(drawn.truth.control.iter()).map(|(own, truth)| own - truth);
    // Among those who have an outcome, the risk is 10 points higher.
    assert!((errors.sum::<f64>() / 1500.).abs() < 0.04);
    assert!(findings.result.overview.metrics["uno_c"].interval()?.0 > 0.65);

    let file = findings.model_file(&cohort, PatientRows::Omit).unwrap()?;
    let frozen = FrozenModel::from_file("model", &file, &loader())?;
    let later = timed(trial(300, 0.6, 2)?.table()?, 0.5)?;
    let refusal = ValidationStudy::new([frozen]).run(&later, cx).err().unwrap().to_string();
    assert!(refusal.contains("--horizon 1"), "{refusal}");
    Ok(())
}

#[test]
fn the_true_risk_scores_as_it_would_without_censoring() -> Result<()> {
    let figures = |leaving: f64| {
        let drawn = trial(3000, leaving, 1)?;
        let (truth, treated) = (&drawn.truth, drawn.cohort.treated()?);
        let risk = |row: usize| if treated[row] { truth.treated[row] } else { truth.control[row] };
        let table = drawn.table()?.with("risk", Vec::from_iter((0..3000).map(risk)))?;
        let findings =
            EvaluationStudy::risk("risk").run(&drawn.cohort, &table, &Context::default())?;
        Ok::<_, hte::Error>(findings.result.overview.metrics)
    };
    let (full, censored) = (figures(0.)?, figures(0.6)?);
    for name in ["c_statistic", "brier", "calibration_intercept", "calibration_slope"] {
        assert!(censored[name].covers(full[name].value()?)?, "{name}");
    }
    Ok(())
}
