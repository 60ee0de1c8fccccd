//! The mixed model against lme4, and the validation study against pROC and metafor.

#![allow(clippy::unwrap_used)]

use approx::assert_abs_diff_eq;
use hte::data::read_table;
use hte::metrics::{Centring, mixed_interaction};
use hte::studies::{FrozenModel, Performance, ValidationStudy};
use hte::{Cohort, Context, Estimate};
use serde_json::Value;

use crate::{reference, shared};

fn assert_close(ours: f64, theirs: &Value, epsilon: f64) {
    assert_abs_diff_eq!(ours, theirs.as_f64().unwrap(), epsilon = epsilon);
}

#[test]
#[ignore = "reads public trial data"]
fn the_mixed_model_agrees_with_lme4() {
    let ist = Cohort::builder(read_table(shared("data/ist.csv")).unwrap())
        .adverse("DEAD_OR_DEPENDENT", "Y")
        .treatment("RXASP", "Y")
        .randomised()
        .group("COUNTRY")
        .build()
        .unwrap();
    let ages = ist.covariates().numbers("AGE").unwrap();
    let decades: Vec<f64> = ages.iter().map(|age| (age - 70.) / 10.).collect();
    let fit = mixed_interaction(&ist, &decades, Centring::None).unwrap();
    let lme4 = reference("mixed_ist_by_country");
    let terms = [&fit.intercept, &fit.treatment, &fit.modifier, &fit.interaction];
    for (name, term) in ["(Intercept)", "t", "age10", "t:age10"].into_iter().zip(terms) {
        assert_close(term.value().unwrap(), &lme4["estimate"][name], 1e-3);
        assert_close(term.se().unwrap(), &lme4["se"][name], 1e-3);
    }
    assert_close(fit.log_likelihood, &lme4["log_likelihood"], 1e-3);
    for (at, &entry) in fit.random_covariance.as_flattened().iter().enumerate() {
        assert_close(entry, &lme4["random_covariance"][at], 1e-3);
    }
}

#[test]
#[ignore = "reads public trial data"]
fn the_validation_agrees_with_proc_and_metafor() {
    let text =
        "intercept: -7\n0.075 * age\n-0.012 * sysbp\n0.9 * [pulse > 100]\n0.5 * [miloc = Anterior]";
    let gusto = Cohort::builder(read_table(shared("data/gusto.csv")).unwrap());
    let gusto = gusto.adverse("day30", "1").group("regl").build().unwrap();
    let study = ValidationStudy::new([FrozenModel::from_text(text).unwrap()]);
    let result = study.run(&gusto, &Context::default()).unwrap().result;
    let (r, metrics) = (reference("validation_gusto_by_regl"), &result.overview.metrics);
    let point = |ours: &Estimate, theirs: &Value| assert_close(ours.value().unwrap(), theirs, 1e-5);
    let ends = |ours: &Estimate, low: &Value, high: &Value| {
        assert_close(ours.interval().unwrap().0, low, 1e-5);
        assert_close(ours.interval().unwrap().1, high, 1e-5);
    };
    point(&metrics["brier"], &r["brier"]);
    point(&metrics["calibration_intercept"], &r["calibration_intercept_with_slope_fixed_at_1"]);
    point(&metrics["calibration_slope"], &r["calibration_slope"]);
    for (at, used) in result.models[0].datasets.iter().enumerate() {
        point(used.figure("c_statistic").unwrap(), &r["auc"][at]);
    }
    let assessment = result.models[0].assessment.as_ref().unwrap();
    let Performance::Risk(risk) = &assessment.performance else { panic!() };
    point(&risk.observed_over_expected, &r["observed_over_expected"]);
    let (pooled, random) = (&assessment.by_group.pooled["c_statistic"], &r["random_effects"]);
    for (ours, theirs) in
        [(&pooled.fixed, &r["inverse_variance"]), (&metrics["c_statistic"], &random["auc"])]
    {
        point(ours, &theirs[1]);
        ends(ours, &theirs[0], &theirs[2]);
    }
    ends(&pooled.prediction, &random["prediction"][0], &random["prediction"][1]);
    point(&pooled.tau2, &random["tau2"]);
    point(&pooled.i2, &random["i2"]);
}
