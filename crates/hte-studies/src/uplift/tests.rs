use hte_core::{Estimate, Outcome, PatientRows, Seed};
use hte_models::Regression;

use super::*;
use crate::ModelFile;
use crate::adjust::tests::simulated;

const BRIEF: Nesting = Nesting { resamples: 20, populations: 0, splits: 1, split: Split::KFold(3) };

fn logistic() -> Uplift {
    Uplift::new("logistic", Regression::new()).nesting(BRIEF).split(Split::KFold(5))
}

fn run(study: &Uplift, cohort: &Cohort) -> Findings<UpliftResult> {
    study.run(cohort, &Context::new(Seed(1))).unwrap()
}

fn low(estimate: &Estimate) -> f64 {
    estimate.interval().unwrap().0
}

/// Treatment follows x1, which raises the risk. It helps if x2 is high and harms if x2 is low.
fn modified(rows: usize) -> Cohort {
    simulated((rows, 4), 1, |x| 0.7 * x[0], |x, t| x[0] - 0.5 - t * (0.3 + 1.2 * x[1]))
}

#[test]
fn a_real_modifier_beats_chance_and_the_risk_model() {
    let cohort = modified(1500);
    let Findings { result, predictions, model, .. } = run(&logistic(), &cohort);
    let found = &result.performance;
    assert!(low(&found.uplift.above_random) > 0. && low(&result.overview.metrics["autoc"]) > 0.);
    assert!(found.over_risk_model.iter().all(|difference| low(difference) > 0.));
    assert!(low(&found.discrimination.control) > 0.6 && low(&found.discrimination.treated) > 0.6);
    for deciles in [&found.uplift.deciles, &found.uplift.deciles_within_arms] {
        assert!(deciles[0].value().unwrap() > 0.25 && deciles[9].value().unwrap() < -0.1);
    }
    let shares = found.response_types.iter().map(|(_, share)| share.value().unwrap());
    assert!((shares.sum::<f64>() - 1.).abs() < 1e-9);
    assert_eq!(predictions.rows.len(), 1500);

    let model = model.unwrap();
    let text = ModelFile::new(&model, &cohort, PatientRows::Omit).unwrap().to_json().unwrap();
    let loaded = ModelFile::from_json(&text).unwrap().load(&crate::loader()).unwrap();
    let gapped = cohort.covariates().clone().with("x2", vec![f64::NAN; 1500]).unwrap();
    assert_eq!(loaded.predict(&gapped).unwrap(), model.predict(&gapped).unwrap());
}

#[test]
fn a_seed_fixes_the_result_for_any_number_of_threads() {
    let nesting = Nesting { resamples: 4, populations: 2, ..Nesting::PUBLISHED };
    let json = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let result = pool.install(|| run(&logistic().nesting(nesting), &modified(200)).result);
        serde_json::to_string(&result).unwrap()
    };
    assert_eq!(json(1), json(3));
}

#[test]
fn a_randomised_trial_with_a_continuous_outcome_needs_no_adjustment() {
    let cohort = simulated((400, 3), 2, |_| 1., |_, _| 0.);
    let (treated, x) =
        (cohort.treated().unwrap().to_vec(), cohort.covariates().matrix(&["x1", "x3"]).unwrap());
    let y = (0..400).map(|row| 100. + x[[row, 1]] + f64::from(treated[row]) * (2. + x[[row, 0]]));
    let trial = cohort.with_outcome(Outcome::continuous("score"), y.collect()).unwrap();
    let result = run(&logistic(), &trial.randomised(treated).unwrap()).result;
    assert!(result.adjustment.is_none() && result.performance.optimal.is_none());
    assert_eq!(result.overview.metrics["ate"].covers(2.), Ok(true));
    // A perfect order of a standard normal benefit gains 1 / (2√π) over random order.
    assert_eq!(result.performance.uplift.above_random.covers(0.282), Ok(true));
    assert!(result.performance.discrimination.treated.value().unwrap() > 0.99);
}

#[test]
fn doses_become_the_treatment_and_each_offset_is_a_study() {
    let table = simulated((400, 4), 3, |_| 0., |x, _| x[0]);
    let mut gapped = table.covariates().numbers("x2").unwrap().to_vec();
    gapped[..7].fill(f64::NAN);
    let covariates = table.covariates().clone().with("x2", gapped).unwrap();
    let cohort = Cohort::adverse(covariates, table.y().to_vec()).unwrap();
    let doses = Doses::new("x3", "x4", 1., 0.).offsets([-1., 0., 50.]);
    let study = logistic().doses(doses).complete_cases(true);
    let result = run(&study, &cohort).result;
    assert_eq!(
        (result.overview.data.rows, &result.overview.data.covariates[..]),
        (393, &["x1".to_owned(), "x2".into()][..])
    );
    let [lower, main, beyond] = &result.sensitivity[..] else { panic!("three offsets") };
    let (lower, main) = (lower.figures.as_ref().unwrap(), main.figures.as_ref().unwrap());
    assert!(lower.overlap.treated.rows < 120 && main.overlap.treated.rows > 170);
    assert_eq!(main.ate, result.overview.metrics["ate"]);
    assert!(beyond.stopped.as_ref().unwrap().contains("one arm"));
    assert!(result.doses.unwrap().cells.iter().all(|cell| cell.patients >= 5));
    assert!(study.run(&table, &Context::default()).is_err());
}

#[test]
fn bad_settings_and_no_overlap_stop_the_study() {
    let message =
        |study: Uplift, cohort| study.run(&cohort, &Context::default()).err().unwrap().to_string();
    let cut_off = simulated((600, 2), 4, |x| if x[0] > 0.5 { 50. } else { 0. }, |_, _| 0.);
    assert!(message(logistic(), cut_off).contains("no overlap"));
    assert!(
        message(logistic().nesting(Nesting { splits: 0, ..BRIEF }), modified(99))
            .contains("splits")
    );
    let one_fold = Nesting { split: Split::KFold(1), ..BRIEF };
    assert!(message(logistic().nesting(one_fold), modified(99)).contains("folds"));
}

#[test]
fn tiny_cohorts_give_a_result_or_an_error() {
    let study = logistic().nesting(Nesting { resamples: 3, ..BRIEF });
    let outcomes = (8..40).map(|rows| study.run(&modified(rows), &Context::default()));
    assert!(outcomes.filter(Result::is_ok).count() > 10);
}

#[test]
fn pure_noise_finds_nothing_even_with_forests_on_a_pseudo_population() {
    let noise = simulated((600, 6), 5, |_| 0., |_, _| -1.);
    let forests = Uplift::new("forest", hte_models::Forest::new().trees(20).smallest_leaf(1));
    let sampled = Nesting { populations: 1, split: Split::Holdout(0.4), ..BRIEF };
    for study in [logistic(), forests.nesting(sampled).split(Split::KFold(3))] {
        let result = run(&study, &noise).result;
        for found in [&result.performance, &result.bootstrap] {
            assert_eq!(found.uplift.above_random.covers(0.), Ok(true));
            assert!(found.uplift.above_random.value().unwrap().abs() < 0.03);
            let ModelAccuracy { control, treated, risk_model } = &found.discrimination;
            for auroc in [control, treated, risk_model] {
                assert!((auroc.value().unwrap() - 0.5).abs() < 0.1, "{auroc}");
            }
        }
    }
}
