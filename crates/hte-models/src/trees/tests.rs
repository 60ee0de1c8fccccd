use hte_core::{Benefit, Cohort, Context, Frame, Learner, Mean, Model, PatientRows, Saved, Seed};
use ndarray::Array2;
use rand::RngExt;

use super::*;

fn uniform(rows: usize, columns: usize, seed: u64) -> Array2<f64> {
    let mut rng = Seed(seed).rng();
    Array2::from_shape_simple_fn((rows, columns), || rng.random())
}

fn frame(x: &Array2<f64>) -> Frame {
    Frame::from_array(x.view()).unwrap()
}

fn rmse(a: &[f64], b: &[f64]) -> f64 {
    (a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / a.len() as f64).sqrt()
}

/// A smooth term, an indicator, a three-level column and a column whose gaps carry the signal.
fn mixed(rows: usize, seed: u64) -> Cohort {
    let mut x = uniform(rows, 5, seed);
    x.column_mut(1).mapv_inplace(f64::round);
    x.column_mut(2).mapv_inplace(|v| if v < 0.2 { f64::NAN } else { v.round() });
    x.column_mut(3).mapv_inplace(|v| if v < 0.3 { f64::NAN } else { v });
    let y = x
        .rows()
        .into_iter()
        .map(|x| x[0] + x[1] - f64::from(x[2].is_nan()) + f64::from(x[3].is_nan()));
    Cohort::adverse(frame(&x), y).unwrap()
}

/// An adverse outcome that treatment lowers by 1 where x1 > 0.5. With `confounding`, x2 sways both.
fn trial(rows: usize, confounding: f64, seed: u64) -> (Cohort, Vec<f64>) {
    let (x, chance) = (uniform(rows, 4, seed), uniform(rows, 2, seed + 1000));
    let treated: Vec<bool> =
        (0..rows).map(|i| chance[[i, 0]] < 0.5 + confounding * (x[[i, 1]] - 0.5)).collect();
    let benefit: Vec<f64> = x.column(0).iter().map(|&x| f64::from(x > 0.5)).collect();
    let y = (0..rows)
        .map(|i| 3. * x[[i, 1]] - f64::from(treated[i]) * benefit[i] + 2. * chance[[i, 1]]);
    let cohort = Cohort::adverse(frame(&x), y).unwrap();
    let cohort =
        if confounding == 0. { cohort.randomised(treated) } else { cohort.observational(treated) };
    (cohort.unwrap(), benefit)
}

fn both() -> [hte_core::AnyLearner<Mean>; 2] {
    [
        Forest::new().trees(40).columns_per_split(4).boxed(),
        Boosting::new().rounds(100).rate(0.2).boxed(),
    ]
}

#[test]
fn learn_from_values_and_gaps_alike_on_any_thread_count_and_after_saving() {
    let (training, test) = (mixed(2000, 1), mixed(600, 2));
    for learner in both() {
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| learner.fit(&training, &Context::default()).unwrap())
        };
        let model = on(1);
        let means = model.predict(test.covariates()).unwrap();
        assert!(rmse(&means, test.y()) < 0.07, "{}", rmse(&means, test.y()));
        let loaded = crate::loader().load::<Mean>(&on(3).save(PatientRows::Omit).unwrap()).unwrap();
        assert_eq!(loaded.predict(test.covariates()).unwrap(), means);
        assert_eq!(model.predict(&test.covariates().subset(&[7])).unwrap()[0], means[7]);
    }
}

#[test]
fn an_unsplit_tree_gives_the_weighted_mean() {
    let cohort = Cohort::adverse(Frame::new([("x", vec![1., 1.])]).unwrap(), [0., 1.]).unwrap();
    let cohort = cohort.with_weights([1., 9.]).unwrap();
    for learner in both() {
        let model = learner.fit(&cohort, &Context::default()).unwrap();
        assert!((model.predict(cohort.covariates()).unwrap()[0] - 0.9).abs() < 1e-12);
    }
}

#[test]
fn copies_of_a_patient_are_never_held_out() {
    let noise =
        Cohort::adverse(frame(&uniform(400, 5, 1)), uniform(400, 1, 2).map(|v| v.round())).unwrap();
    let copies = noise.subset(&(0..2000).map(|row| row % 400).collect::<Vec<_>>());
    let cx = Context::default();
    let (_, risk) = Forest::new().trees(50).smallest_leaf(1).fit_out_of_bag(&copies, &cx).unwrap();
    assert!(rmse(&risk, copies.y()) > 0.49);
    assert!(Boosting::new().fit(&copies, &cx).unwrap().rounds() < 40);
}

#[test]
fn boosting_from_an_offset_learns_only_the_rest() {
    let x = uniform(6000, 3, 1);
    let offset: Vec<f64> = x.column(0).iter().map(|x| 4. * x - 2.).collect();
    let rest: Vec<f64> = x.column(1).iter().map(|&x| f64::from(x > 0.5)).collect();
    let y = (0..6000).map(|i| f64::from(x[[i, 2]] < hte_solve::expit(offset[i] + rest[i])));
    let cohort = Cohort::adverse(frame(&x).without(&["x3"]).unwrap(), y).unwrap();
    let model = Boosting::new()
        .leaves(2)
        .rate(0.2)
        .fit_from(&cohort, &offset, &Context::default())
        .unwrap();
    assert!(rmse(&model.linear_predictor(cohort.covariates()).unwrap(), &rest) < 0.2);
}

#[test]
fn saved_trees_hold_no_row_and_are_checked() {
    let (cohort, cx) = (mixed(60, 1), Context::default());
    let single = Forest::new().trees(2).smallest_leaf(4).fit(&cohort, &cx).unwrap();
    assert!(single.save(PatientRows::Omit).is_err() && single.save(PatientRows::Keep).is_ok());
    let saved = Forest::new().trees(9).fit(&cohort, &cx).unwrap().save(PatientRows::Omit).unwrap();
    let state: serde_json::Value = saved.state().unwrap();
    let (text, x1) = (state.to_string(), cohort.covariates().numbers("x1").unwrap());
    assert!(x1.iter().all(|value| !text.contains(&value.to_string())));
    for (from, to) in [
        ("\"nodes\":[", "\"nodes\":[1,"),
        ("\"responses\":[", "\"responses\":[1,"),
        ("\"x1\",", ""),
    ] {
        let state: serde_json::Value = serde_json::from_str(&text.replace(from, to)).unwrap();
        assert!(crate::loader().load::<Mean>(&Saved::new("forest", &state).unwrap()).is_err());
    }
}

#[test]
fn bad_settings_are_errors() {
    let (cohort, cx) = (mixed(60, 1), Context::default());
    let (forest, boosting) = (Forest::new(), Boosting::new());
    for bad in [
        forest.trees(0),
        forest.trees(100_001),
        forest.smallest_leaf(0),
        forest.columns_per_split(0),
    ] {
        assert!(bad.fit(&cohort, &cx).is_err());
    }
    for bad in [
        boosting.rate(f64::NAN),
        boosting.leaves(0),
        boosting.bins(256),
        boosting.early_stopping(1., 5),
    ] {
        assert!(bad.fit(&cohort, &cx).is_err());
    }
}

#[test]
fn the_causal_forest_finds_the_benefit_under_confounding() {
    let (cohort, truth) = trial(3000, 0.7, 1);
    let (forest, cx) = (CausalForest::new().trees(100), Context::default());
    let (adjusted, means) = forest.centred(&cohort, &cx).unwrap();
    let (model, benefit) = forest.fit_centred(&adjusted, &means, &cx).unwrap();
    assert!(rmse(&benefit, &truth) < 0.17, "{}", rmse(&benefit, &truth));
    let loaded = crate::loader().load::<Benefit>(&model.save(PatientRows::Omit).unwrap()).unwrap();
    assert_eq!(loaded.predict(cohort.covariates()), model.predict(cohort.covariates()));
}

#[test]
fn intervals_cover_the_true_benefit() {
    let mut covered = 0;
    for seed in 0..20 {
        let model =
            CausalForest::new().trees(500).fit(&trial(1000, 0., seed).0, &Context::new(Seed(seed)));
        let (test, truth) = trial(50, 0., seed + 100);
        let intervals = model.unwrap().intervals(test.covariates()).unwrap();
        covered +=
            intervals.iter().zip(truth).filter(|(e, truth)| e.covers(*truth).unwrap()).count();
    }
    assert!((890..=990).contains(&covered), "{covered} of 1,000");
}
