//! The mixed model against lme4, and the validation study against pROC and metafor.

use approx::assert_abs_diff_eq;
use hte::Cohort;
use hte::data::read_table;
use hte::metrics::{Centring, mixed_interaction};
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
