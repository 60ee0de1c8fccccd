use approx::assert_abs_diff_eq;
use hte_core::{Categorical, Cohort, Column, Frame};

use super::*;

const AGES: [f64; 18] =
    [61., 72., 55., 68., 80., 59., 66., 70., 85., 77., 64., 91., 73., 50., 58., 62., 49., 71.];

fn labels(sizes: &[usize]) -> Categorical {
    Categorical::new(sizes.iter().enumerate().flat_map(|(g, &n)| vec![format!("g{g}"); n]))
}

fn cohort(column: impl Into<Column>) -> Cohort {
    let frame = Frame::new([("x", column.into())]).unwrap();
    Cohort::adverse(frame.clone(), vec![0.; frame.len()]).unwrap()
}

fn describe(cohort: &Cohort, sizes: &[usize]) -> Characteristic {
    baseline(cohort, By::Labels(&labels(sizes))).unwrap().characteristics.remove(0)
}

/// The cohort and group sizes of a table of counts with a row per group.
fn from_counts(table: &[&[usize]]) -> (Cohort, Vec<usize>) {
    let levels = table.iter().flat_map(|row| row.iter().enumerate());
    let column = Categorical::new(levels.flat_map(|(level, &n)| vec![format!("l{level}"); n]));
    (cohort(column), table.iter().map(|row| row.iter().sum()).collect())
}

#[test]
fn means_and_welch_tests_agree_with_r() {
    let two = describe(&cohort(AGES[..13].to_vec()), &[7, 6]);
    assert_abs_diff_eq!(two.test.unwrap().p, 0.0630575065721, epsilon = 1e-9);
    let three = describe(&cohort(AGES.to_vec()), &[7, 6, 5]);
    assert_abs_diff_eq!(three.test.unwrap().p, 0.0336363545322, epsilon = 1e-9);
    let Distribution::Continuous { groups, .. } = three.distribution else { panic!() };
    let first = groups[0].as_ref().unwrap();
    assert_abs_diff_eq!(first.sd, 8.47405002402, epsilon = 1e-9);
    assert_eq!((first.quartiles, first.whiskers), ([60., 66., 70.], [60., 70.]));
}

#[test]
fn tests_of_shares_agree_with_r() {
    let cases: [(&[&[usize]], _, _); 3] = [
        (&[&[8, 3], &[2, 9]], TestKind::Fisher, 0.0299731228524),
        (&[&[5, 1, 4], &[2, 7, 3], &[1, 2, 6]], TestKind::Fisher, 0.0663358485082),
        (
            &[&[500, 100, 400], &[450, 130, 420], &[480, 90, 380]],
            TestKind::ChiSquared,
            0.0262078847404,
        ),
    ];
    for (table, kind, p) in cases {
        let (cohort, sizes) = from_counts(table);
        let test = describe(&cohort, &sizes).test.unwrap();
        assert_eq!(test.kind, kind);
        assert_abs_diff_eq!(test.p, p, epsilon = 1e-9);
    }
}

#[test]
fn copies_of_a_patient_add_no_evidence() {
    let twice = |n: usize| (0..2 * n).map(|row| row / 2).collect::<Vec<_>>();
    let doubled = describe(&cohort(AGES[..13].to_vec()).subset(&twice(13)), &[14, 12]);
    assert_abs_diff_eq!(doubled.test.unwrap().p, 0.0630575065721, epsilon = 1e-9);
    let (shares, _) = from_counts(&[&[500, 100, 400], &[450, 130, 420], &[480, 90, 380]]);
    let doubled = describe(&shares.subset(&twice(2950)), &[2000, 2000, 1900]);
    assert_abs_diff_eq!(doubled.test.unwrap().p, 0.0262078847404, epsilon = 1e-9);
}

#[test]
fn weights_enter_the_shares_but_not_the_counts() {
    let weighted = cohort([[0.; 5], [1.; 5]].concat()).with_weights([[1.; 5], [9.; 5]].concat());
    let Distribution::Categorical { levels } = describe(&weighted.unwrap(), &[10]).distribution
    else {
        panic!()
    };
    assert_eq!(levels[1].overall.rows, 5);
    assert_abs_diff_eq!(levels[1].overall.share, 0.9, epsilon = 1e-12);
}

#[test]
fn the_denominator_is_the_same_before_and_after_weighting() {
    let cohort = cohort(vec![0.; 4]).observational([true, true, false, false]).unwrap();
    for (spread, expected) in [(Spread::Pooled, 0.224), (Spread::Treated, 0.354)] {
        let difference = StandardisedDifference::new(&cohort, &[-1., 3., -4., 4.], spread).unwrap();
        assert_abs_diff_eq!(difference.before().value().unwrap(), expected, epsilon = 5e-4);
        // These weights double the gap between the means, and shrink the treated variance.
        let after = difference.after(&[1., 3., 1., 1.]).unwrap().value().unwrap();
        assert_abs_diff_eq!(after, 2. * expected, epsilon = 1e-3);
    }
}

#[test]
fn a_small_group_leaves_no_trace() {
    let with_last = |value: f64| cohort([&AGES[..], &[value]].concat());
    let sizes = [7, 11, 1];
    assert_eq!(describe(&with_last(20.), &sizes), describe(&with_last(104.), &sizes));
    let profile = |value| z_profiles(&with_last(value), By::Labels(&labels(&sizes))).unwrap();
    assert_eq!(profile(20.), profile(104.));
    assert_eq!(profile(20.).profiles[0].groups[2], None);
}

#[test]
fn rare_labels_are_not_named() {
    let (cohort, sizes) = from_counts(&[&[9, 1, 0], &[8, 0, 2]]);
    let Distribution::Categorical { levels } = describe(&cohort, &sizes).distribution else {
        panic!()
    };
    let shown: Vec<_> = levels.iter().map(|row| (row.level.as_str(), row.overall.rows)).collect();
    assert_eq!(shown, [("l0", 17), ("(rare levels)", 3)]);
}

#[test]
fn constant_and_empty_columns_have_no_test() {
    for values in [vec![0.3; 12], vec![f64::NAN; 12]] {
        assert_eq!(describe(&cohort(values), &[6, 6]).test, None);
    }
}

#[test]
fn profiles_put_the_most_distinctive_first_and_gaps_are_counted() {
    let mut noise: Vec<f64> = (0..12).map(|row| f64::from(row % 3)).collect();
    noise[0] = f64::NAN;
    let frame = Frame::new([("noise", noise), ("crp", (0..12).map(f64::from).collect())]).unwrap();
    let trial =
        Cohort::adverse(frame, [0.; 12]).unwrap().randomised((0..12).map(|r| r > 5)).unwrap();
    let crp = z_profiles(&trial, By::Arm).unwrap().profiles.remove(0);
    assert_eq!(crp.name, "crp");
    assert_abs_diff_eq!(crp.separation, 6. / (143f64 / 12.).sqrt(), epsilon = 1e-12);
    assert_eq!(missingness(&trial, By::Arm).unwrap().columns[0].gaps, [1, 0]);
}

#[test]
fn the_labels_and_outcomes_of_a_few_patients_stay_hidden_in_clusters_and_repeated_rows() {
    let kinds =
        (0..40).map(|row| if row < 3 { "secret" } else { ["a", "b"][usize::from(row > 12)] });
    let cohort = cohort(Vec::from_iter(kinds))
        .with_outcome(
            hte_core::Outcome::of("y", hte_core::Direction::Adverse, &[]),
            [0., 1.].repeat(20),
        )
        .and_then(|cohort| {
            cohort.with_clusters(Vec::from_iter((0..40).map(|row| f64::from(row / 10))))
        })
        .unwrap()
        .subset(&Vec::from_iter((0..160).map(|row| row % 40)));
    let Distribution::Categorical { levels } =
        baseline(&cohort, By::Outcome).unwrap().characteristics.remove(0).distribution
    else {
        panic!()
    };
    let shown: Vec<_> = levels.iter().map(|row| (row.level.as_str(), row.overall.rows)).collect();
    assert_eq!(shown, [("b", 108), ("a, with rare levels", 52)]);
    let rare_flag = Frame::new([("x", Vec::from_iter((0..160).map(|row| row % 40 < 2)))]).unwrap();
    let flags = baseline(&cohort.with_covariates(rare_flag).unwrap(), By::Outcome).unwrap();
    assert_eq!(flags.characteristics[0].distribution, Distribution::Categorical { levels: vec![] });
    let by_kind = baseline(&cohort, By::Labels(&cohort.covariates().labels("x").unwrap())).unwrap();
    assert!(!format!("{by_kind:?}").contains("secret"));
}
