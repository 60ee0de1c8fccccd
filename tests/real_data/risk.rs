//! The risk study on real trials.

use hte::data::read_table;
use hte::studies::RiskStudy;
use hte::{Cohort, Context, Seed};

use crate::shared;

#[test]
#[ignore = "reads the shared data"]
fn the_ensemble_is_calibrated_in_gusto_and_no_worse_than_regression() {
    let table = read_table(shared("data/gusto.csv")).unwrap();
    let covariates = table.names()[3..].to_vec();
    let trial = Cohort::builder(table).adverse("day30", "1").treatment("tx", "tPA").randomised();
    let trial = trial.covariates(covariates).build().unwrap();
    let result = RiskStudy::new().internal(0.5).run(&trial, &Context::new(Seed(1))).unwrap().result;
    let (regression, own) = (&result.headline().learners[0].performance, result.headline().own());
    let c = own.c_statistic.value().unwrap();
    assert!(c > 0.8 && c > regression.c_statistic.value().unwrap() - 0.003, "{c}");
    assert!((own.calibration.slope.value().unwrap() - 1.).abs() < 0.12);
    let first: Vec<_> = result.importance[5].columns[..3].iter().map(|own| &own.column).collect();
    assert!(first.contains(&&"age".to_owned()), "{first:?}");
}
