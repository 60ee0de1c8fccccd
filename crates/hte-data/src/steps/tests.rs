use approx::assert_relative_eq;
use hte_core::{
    AnyModel, Categorical, Cohort, Column, Context, Error, Frame, Learner, Linear, Model,
    PatientRows, Saved, Seed, Term,
};
use rand::RngExt;

use super::*;
use crate::write::as_csv;

const GAP: f64 = f64::NAN;

fn numbers<const N: usize>(columns: [(&str, &[f64]); N]) -> Frame {
    Frame::new(columns.map(|(name, values)| (name, values.to_vec()))).unwrap()
}

fn labels(text: &str) -> Categorical {
    Categorical::new(text.split(','))
}

fn cohort(covariates: &Frame) -> Cohort {
    Cohort::adverse(covariates.clone(), vec![0.; covariates.len()]).unwrap()
}

/// Five patients for each row of `frame`, so that no level is rare.
fn fivefold(frame: &Frame) -> Frame {
    frame.subset(&Vec::from_iter((0..5 * frame.len()).map(|row| row % frame.len())))
}

fn fit<L: Learner>(step: L, training: &Frame) -> L::Model {
    step.fit(&cohort(training), &Context::default()).unwrap()
}

fn applied(step: impl Learner<Output = Frame>, training: &Frame) -> Frame {
    fit(step, training).predict(training).unwrap()
}

fn reloaded(model: &impl Model, rows: PatientRows) -> AnyModel<Frame> {
    let json = serde_json::to_string(&model.save(rows).unwrap()).unwrap();
    crate::loader().load(&serde_json::from_str(&json).unwrap()).unwrap()
}

/// A continuous, a whole-numbered, a binary and a categorical column.
fn patients(seed: u64, len: usize, gaps: f64) -> Frame {
    let mut rng = Seed(seed).rng();
    let mut draw = |f: fn(f64) -> f64| -> Vec<f64> {
        (0..len).map(|_| if rng.random_bool(gaps) { GAP } else { f(rng.random()) }).collect()
    };
    let columns = [
        ("crp", draw(|u| 300. * u * u)),
        ("age", draw(|u| (40. + 9. * u).floor())),
        ("copd", draw(|u| f64::from(u < 0.4))),
    ];
    let site = Column::from(draw(|u| (3. * u).floor())).to_categorical();
    Frame::new(columns).unwrap().with("site", site).unwrap()
}

#[test]
fn exactly_two_thirds_is_available() {
    let frame = numbers([("a", &[1., 2., GAP]), ("b", &[1., GAP, GAP])]);
    assert_eq!(applied(KeepAvailable(2. / 3.), &frame).names(), ["a"]);
    assert!(KeepAvailable(GAP).fit(&cohort(&frame), &Context::default()).is_err());
}

#[test]
fn a_column_constant_but_for_rounding_is_dropped_with_a_note() {
    let frame =
        numbers([("a", &[0.1 + 0.2, 0.3]), ("tiny", &[1e-200, 3e-200]), ("huge", &[1e200, 3e200])]);
    let cx = Context::default();
    let scaled = Standardise.fit(&cohort(&frame), &cx).unwrap().predict(&frame).unwrap();
    assert_eq!(scaled.names(), ["tiny", "huge"]);
    scaled.columns().for_each(|(name, _)| {
        assert_relative_eq!(scaled.numbers(name).unwrap()[1], 1., epsilon = 1e-12)
    });
    assert!(cx.notes()[0].text.contains("constant"));
}

#[test]
fn weights_enter_means_modes_and_scales() {
    let frame = numbers([("x", &[0., 1., 0., GAP])]).with("s", labels("a,b,a,")).unwrap();
    let weighted = cohort(&fivefold(&frame)).with_weights([0.5, 9., 0.5, 1.].repeat(5)).unwrap();
    let run = |step: hte_core::AnyLearner<Frame>| {
        step.fit(&weighted, &Context::default()).unwrap().predict(&frame).unwrap()
    };
    let filled = run(MeanImputer::new().indicators(true).boxed());
    assert_relative_eq!(filled.numbers("x").unwrap()[3], 0.9);
    assert_eq!(filled.labels("s").unwrap().label(3), Some("b"));
    assert_eq!(*filled.numbers("s is missing").unwrap(), [0., 0., 0., 1.]);
    assert_relative_eq!(run(Standardise.boxed()).numbers("x").unwrap()[0], -3., epsilon = 1e-12);
    assert_eq!(run(KnnImputer::new(25).boxed()).numbers("x").unwrap()[3], 1.);
}

#[test]
fn encoding_knows_only_the_levels_of_its_training_rows() {
    let frame = Frame::new([("s", labels("a,b,c,"))]).unwrap();
    let model = fit(Encode, &fivefold(&frame.subset(&[1, 2, 3])));
    let new = Frame::new([("S", labels(" C,,b"))]).unwrap();
    assert_eq!(as_csv(&model.predict(&new).unwrap()), "s = c\n1\n\"\"\n0\n");
    let message = model.predict(&frame.subset(&[1, 0])).unwrap_err().to_string();
    assert!(message.contains("row 2") && message.contains("\"a\""), "{message}");
}

#[test]
fn a_median_at_the_maximum_still_splits() {
    let frame = numbers([
        ("x", &[1., 2., 4., 9.]),
        ("top", &[70., 90., 100., 100.]),
        ("b", &[0., 1., 1., 0.]),
    ]);
    assert_eq!(applied(MedianSplit, &frame).names(), ["x", "x > 3", "top", "top > 95", "b"]);
    assert!(applied(MedianSplit, &frame.subset(&[0, 1, 2, 3, 3])).has("top > 90"));
}

#[test]
fn donors_tied_at_the_last_distance_share_its_weight() {
    let frame =
        numbers([("x", &[0., 1., -2., 2., 9., 0.]), ("y", &[10., 20., 30., 50., 99., GAP])]);
    let filled = applied(KnnImputer::new(3), &frame).numbers("y").unwrap();
    assert_relative_eq!(filled[5], (10. + 20. + 40.) / 3., epsilon = 1e-12);
}

#[test]
fn binary_columns_round_up_from_a_half_and_two_levels_do_the_same() {
    let frame = numbers([("x", &[0., 2., 1., 9.]), ("y", &[0., 1., GAP, 0.])]);
    assert_eq!(applied(KnnImputer::new(2), &frame).numbers("y").unwrap()[2], 1.);
    let coded = patients(1, 200, 0.15);
    let labelled = coded.clone().with("copd", coded.labels("copd").unwrap()).unwrap();
    assert_eq!(
        as_csv(&applied(KnnImputer::new(4), &coded)),
        as_csv(&applied(KnnImputer::new(4), &labelled))
    );
}

#[test]
fn a_row_without_donors_gets_the_mean_and_constants_are_no_distance() {
    let frame =
        numbers([("x", &[1., 2., 6., GAP]), ("c", &[7., GAP, 7., 7.]), ("none", &[GAP; 4])]);
    assert_eq!(as_csv(&applied(KnnImputer::new(1), &frame)), "x,c\n1,7\n2,7\n6,7\n3,7\n");
}

#[test]
fn outside_donors_lend_values_but_no_new_levels() {
    let frame = numbers([("x", &[0., 10.]), ("y", &[5., GAP])]).with("s", labels("a,")).unwrap();
    let outside = numbers([("X", &[9.]), ("y", &[8.])]).with("s", labels("z")).unwrap();
    assert_eq!(
        as_csv(
            &fit(KnnImputer::new(1).donors(outside), &fivefold(&frame)).predict(&frame).unwrap()
        ),
        "x,y,s\n0,5,a\n10,8,a\n"
    );
}

#[test]
fn a_new_row_is_filled_the_same_alone_and_whatever_the_order_of_donors() {
    let (training, new) = (patients(2, 300, 0.2), patients(3, 40, 0.3));
    let model = fit(KnnImputer::new(5), &training);
    let batch = model.predict(&new).unwrap();
    for row in 0..new.len() {
        assert_eq!(
            as_csv(&model.predict(&new.subset(&[row])).unwrap()),
            as_csv(&batch.subset(&[row]))
        );
    }
    let reversed = training.subset(&(0..300).rev().collect::<Vec<_>>());
    let other = fit(KnnImputer::new(5), &reversed).predict(&new).unwrap();
    let difference = other.matrix(new.names()).unwrap() - batch.matrix(new.names()).unwrap();
    assert!(difference.iter().all(|difference| difference.abs() < 1e-10));
}

#[test]
fn past_the_limit_donors_are_a_seeded_sample() {
    let frame = patients(4, 200, 0.2);
    let run = |seed| {
        let cx = Context::new(Seed(seed));
        let model = KnnImputer::new(5).max_donors(30).fit(&cohort(&frame), &cx).unwrap();
        assert!(cx.notes()[0].text.contains("30 donors"));
        as_csv(&model.predict(&frame).unwrap())
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}

fn chain() -> impl Learner<Output = Frame> {
    KeepAvailable(0.5).then(KnnImputer::new(5)).then(MedianSplit).then(Encode).then(Standardise)
}

#[test]
fn donors_are_saved_only_on_request() {
    let (training, complete) = (patients(5, 100, 0.1), patients(6, 20, 0.));
    let model = fit(chain().then(NaturalSplines::default()), &training);
    let (kept, bare) = (reloaded(&model, PatientRows::Keep), reloaded(&model, PatientRows::Omit));
    assert_eq!(
        as_csv(&kept.predict(&training).unwrap()),
        as_csv(&model.predict(&training).unwrap())
    );
    assert_eq!(
        as_csv(&bare.predict(&complete).unwrap()),
        as_csv(&model.predict(&complete).unwrap())
    );
    assert!(bare.predict(&training).unwrap_err().to_string().contains("saved without"));
    assert!(serde_json::to_string(&model.save(PatientRows::Omit).unwrap()).unwrap().len() < 2_000);
    let wanted = ["site = 2".to_owned()];
    assert_eq!(bare.columns_for(&wanted), ["site"]);
    assert!(bare.predict_only(&complete.select(&["site"]).unwrap(), &wanted).is_ok());
}

#[test]
fn a_damaged_model_never_panics() {
    let frame = patients(7, 30, 0.2);
    let model = fit(Winsorise.then(chain()).then(NaturalSplines::new(3)), &frame);
    let json = serde_json::to_string(&model.save(PatientRows::Keep).unwrap()).unwrap();
    let mut refused = 0;
    for (at, _) in json
        .match_indices(|c: char| c.is_ascii_digit())
        .filter(|(at, _)| !json[..*at].ends_with(|c: char| c.is_ascii_digit()))
    {
        for damage in ["0", "9", "-1", "1,1", "1e308,1"] {
            let damaged = format!("{}{damage}{}", &json[..at], &json[at + 1..]);
            let Ok(saved) = serde_json::from_str::<Saved>(&damaged) else { continue };
            let loaded = crate::loader().load::<Frame>(&saved);
            refused += usize::from(loaded.and_then(|model| model.predict(&frame)).is_err());
        }
    }
    assert!(refused > 100);
}

#[test]
fn coefficients_carried_back_give_the_same_predictor() {
    let frame = patients(8, 60, 0.);
    let model = fit(chain(), &frame);
    let prepared = model.predict(&frame).unwrap();
    let weights: Vec<f64> = (1..=prepared.names().len()).map(|j| j as f64).collect();
    let mut linear = Linear::over(prepared.names(), 0.5, &weights);
    let older = Term::Not(Box::new(Term::Above("age".into(), 0.1)));
    linear.terms.push((
        Term::Product(vec![Term::Column("crp".into()), older, Term::Column("site = 1".into())]),
        -2.,
    ));
    let back = model.carry_back(linear.clone()).unwrap();
    assert_relative_eq!(
        back.evaluate(&frame).unwrap()[..],
        linear.evaluate(&prepared).unwrap()[..],
        epsilon = 1e-9
    );
    assert!(
        back.terms.iter().any(|(term, _)| matches!(term, Term::Above(name, _) if name == "crp"))
    );
}

#[test]
fn splines_bend_the_chosen_continuous_columns() {
    let frame = patients(9, 80, 0.1);
    let bent = applied(Select::new(["copd", "CRP"]).then(NaturalSplines::new(4)), &frame);
    assert_eq!(bent.names(), ["copd", "crp", "crp'", "crp''"]);
    assert_eq!(bent.column("crp'").unwrap().gaps(), frame.column("crp").unwrap().gaps());
    assert!(!applied(NaturalSplines::new(3).columns(["age"]), &frame).has("crp'"));
}

#[test]
fn each_group_is_imputed_from_its_own_rows() {
    let frame = numbers([("x", &[1., 10., GAP, GAP]), ("y", &[2., GAP, GAP, GAP])]);
    let sites = cohort(&fivefold(&frame.with("s", labels("p,q,,")).unwrap()));
    let sites = sites.with_groups(["a", "b"].repeat(10)).unwrap();
    let imputed = impute_by_group(&MeanImputer::new(), &sites, &Context::default()).unwrap();
    assert_eq!(
        as_csv(&imputed.covariates().subset(&[0, 1, 2, 3])),
        "x,y,s\n1,2,p\n10,,q\n1,2,p\n10,,q\n"
    );
    assert!(
        impute_by_group(&Standardise, &cohort(&patients(1, 30, 0.2)), &Context::default()).is_err()
    );
}

#[test]
fn fitting_a_chain_gives_the_rows_that_it_would_predict() {
    let frame = patients(10, 60, 0.1);
    let (model, rows) = chain().boxed().fit_predict(&cohort(&frame), &Context::default()).unwrap();
    assert_eq!(as_csv(&rows), as_csv(&model.predict(&frame).unwrap()));
}

#[test]
fn indicators_past_the_limit_are_refused_before_they_are_made() {
    let codes: Vec<String> = (0..60_000).map(|row| format!("c{}", row / 5)).collect();
    let cohort = Cohort::adverse(Frame::new([("code", codes)]).unwrap(), vec![0.; 60_000]).unwrap();
    let error = Encode.fit(&cohort, &Context::default()).unwrap_err();
    assert!(
        matches!(error.root(), Error::Limit(text) if text.contains("12000 levels of \"code\""))
    );
}

/// A column `s` with so many rows of each label.
fn counted(counts: &[(&str, usize)]) -> Frame {
    let labels = counts.iter().flat_map(|&(label, count)| std::iter::repeat_n(label, count));
    Frame::new([("s", Categorical::new(labels))]).unwrap()
}

#[test]
fn no_step_saves_a_label_of_under_five_patients() {
    let frame = counted(&[("secret", 40), ("flu", 20), ("cold", 20), ("", 20)]);
    // The 40 rows of the secret label are those of four patients.
    let ids = (0..100).map(|row| f64::from(if row < 40 { row % 4 } else { row }));
    let visits = cohort(&frame).with_patients(Vec::from_iter(ids)).unwrap();
    let steps = [
        Encode.boxed(),
        Prepare.boxed(),
        MeanImputer::new().boxed(),
        KnnImputer::new(3).then(Encode).boxed(),
    ];
    for step in steps {
        let model = step.fit(&visits, &Context::default()).unwrap();
        let text = serde_json::to_string(&model.save(PatientRows::Omit).unwrap()).unwrap();
        assert!(!text.contains("secret"), "{text}");
        let complete = frame.subset(&Vec::from_iter(0..80));
        let again = reloaded(&model, PatientRows::Omit).predict(&complete).unwrap();
        assert_eq!(as_csv(&again), as_csv(&model.predict(&complete).unwrap()));
    }
}

#[test]
fn rare_levels_share_an_indicator_or_join_the_commonest() {
    let several = counted(&[("a", 50), ("b", 90), ("x", 3), ("y", 3)]);
    assert_eq!(applied(Prepare, &several).names(), ["s = a", "s = b"]);
    let alone = counted(&[("a", 50), ("b", 90), ("x", 3)]);
    assert_eq!(applied(Encode, &alone).names(), ["s = b", "s = (other)"]);
    assert_eq!(as_csv(&applied(Prepare, &alone).subset(&[0, 142])), "s = b\n0\n1\n");
}

#[test]
fn an_unknown_label_is_pooled_unless_the_coding_must_differ() {
    let model = |counts| reloaded(&fit(Encode, &counted(counts)), PatientRows::Omit);
    let (pooling, plain) =
        (model(&[("a", 99), ("b", 99), ("x", 2)]), model(&[("a", 9), ("b", 99)]));
    let one = pooling.predict(&counted(&[("new", 1)])).unwrap();
    assert_eq!(as_csv(&one), "s = b,s = (other)\n0,1\n");
    let stray = plain.predict(&counted(&[("new", 1), ("a", 9)])).unwrap();
    assert_eq!(stray.numbers("s = b").unwrap()[..2], [1., 0.]);

    let recoded = counted(&[("a", 80), ("x", 1), ("bee", 19)]);
    for (model, rows) in
        [(&pooling, &recoded), (&plain, &recoded), (&plain, &counted(&[("bee", 1)]))]
    {
        assert!(model.predict(rows).unwrap_err().to_string().contains("\"bee\""));
    }
}

#[test]
fn wild_values_are_pulled_in_and_a_long_tail_is_not() {
    let mut rng = Seed(11).rng();
    let mut normal = || rng.sample::<f64, _>(rand_distr::StandardNormal);
    let mut age: Vec<f64> = (0..600).map(|_| 60. + 10. * normal()).collect();
    age[..3].copy_from_slice(&[600., 9999., -999.]);
    let crp: Vec<f64> = (0..600).map(|_| normal().exp()).collect();
    let dose: Vec<f64> =
        (0..600).map(|row| if row < 12 { 100. } else { f64::from(row % 3) }).collect();
    let rare: Vec<f64> = (0..600).map(|row| f64::from(row < 4)).collect();
    let frame = numbers([("age", &age), ("crp", &crp), ("dose", &dose), ("rare", &rare)]);

    let model = fit(Winsorise, &frame);
    let bounded = |name| model.predict(&frame).unwrap().numbers(name).unwrap().to_vec();
    assert!(bounded("age")[..3].iter().all(|age| (20. ..45.).contains(&(age - 60.).abs())));
    assert_eq!(bounded("age")[3..], age[3..]);
    assert_eq!([bounded("crp"), bounded("dose"), bounded("rare")], [crp, dose, vec![0.; 600]]);
    let new = model.predict_only(&numbers([("crp", &[1e9, GAP])]), &["crp".into()]).unwrap();
    assert!(new.numbers("crp").unwrap()[0] < 100. && new.column("crp").unwrap().is_gap(1));

    // Twenty visits do not make one patient's age any less wild.
    let visits = cohort(&frame).subset(&Vec::from_iter((0..600).chain([1; 20])));
    let (_, bounded) = Winsorise.fit_predict(&visits, &Context::default()).unwrap();
    assert!(bounded.numbers("age").unwrap()[1] < 105.);
}

#[test]
fn a_median_split_does_not_part_values_equal_but_for_rounding() {
    let frame = numbers([("x", &[0., 0.3, 0.3, 0.1 + 0.2, 1.])]);
    let split = applied(MedianSplit, &frame);
    assert_eq!(*split.numbers(&split.names()[1]).unwrap(), [0., 0., 0., 0., 1.]);
}
