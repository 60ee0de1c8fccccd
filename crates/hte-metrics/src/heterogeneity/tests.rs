use std::ops::Range;

use hte_core::{Frame, Seed};
use hte_solve::expit;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::*;

/// A trial with five uniform covariates, and each patient's true risk without regard to arm.
fn trial(
    seed: Seed,
    rows: usize,
    share: f64,
    risk: impl Fn(&[f64], bool) -> f64,
) -> (Cohort, Vec<f64>) {
    let mut rng = seed.rng();
    let x = ndarray::Array2::from_shape_fn((rows, 5), |_| rng.random_range(-1.0..1.));
    let treated: Vec<bool> = (0..rows).map(|_| rng.random_bool(share)).collect();
    let risk = |row: usize, arm: bool| risk(&x.row(row).to_vec(), arm);
    let y: Vec<f64> =
        (0..rows).map(|row| rng.random_bool(risk(row, treated[row])).into()).collect();
    let means =
        (0..rows).map(|row| share * risk(row, true) + (1. - share) * risk(row, false)).collect();
    (
        Cohort::adverse(Frame::from_array(x.view()).unwrap(), y)
            .unwrap()
            .randomised(treated)
            .unwrap(),
        means,
    )
}

fn test(scale: Scale, rows: usize, risk: impl Fn(&[f64], bool) -> f64) -> Heterogeneity {
    let (cohort, means) = trial(Seed(1), rows, 0.5, risk);
    heterogeneity(&cohort, &means, scale, &Context::default()).unwrap()
}

#[test]
fn a_planted_slope_is_named_and_measured() {
    let found = test(Scale::Absolute, 6_000, |x, t| 0.5 - f64::from(t) * 0.2 * x[2]);
    assert_eq!(
        (found.modifiers[0].columns.clone(), found.test.p()),
        (vec!["x3".to_owned()], Some(0.0005))
    );
    let line = found
        .modifiers
        .iter()
        .find(|modifier| modifier.term == "x3" || modifier.term == "predicted risk");
    assert!(line.unwrap().slope.clone().map(f64::abs).covers(0.2 / 3f64.sqrt()).unwrap());
    assert!(found.test.value().unwrap() > 0.);
}

#[test]
fn curved_and_joint_modifiers_are_found() {
    let balanced = |t: bool| if t { 0.5 } else { -0.5 };
    assert_eq!(
        test(Scale::Absolute, 4_000, |x, t| 0.5 + balanced(t) * 0.5 * x[0].powi(2)).modifiers[0]
            .term,
        "x1 squared"
    );
    assert_eq!(
        test(Scale::Absolute, 4_000, |x, t| 0.5 + balanced(t) * 0.5 * x[1] * x[4]).modifiers[0]
            .term,
        "x2 * x5"
    );
}

#[test]
fn a_constant_odds_ratio_differs_on_the_absolute_scale_only() {
    let risk = |x: &[f64], t: bool| expit(-2. + 2. * x[0] - f64::from(t));
    assert!(test(Scale::Absolute, 8_000, risk).test.p().unwrap() < 0.01);
    assert!(test(Scale::Relative, 8_000, risk).test.p().unwrap() > 0.05);
}

#[test]
fn the_level_holds_with_few_events_and_unequal_arms() {
    let rejects = |&replicate: &usize| {
        let (cohort, means) = trial(Seed(2).nth(replicate), 300, 0.25, |x, _| 0.08 + 0.04 * x[0]);
        let found = heterogeneity(&cohort, &means, Scale::Absolute, &Context::default()).unwrap();
        found.test.p().is_some_and(|p| p <= 0.2)
    };
    // 20 are expected, with a standard deviation of 4.
    assert!((10..=30).contains(&(0..100).filter(rejects).count()));
}

#[test]
fn a_covariate_that_only_marks_the_trial_is_no_modifier() {
    let (cohort, means) = trial(Seed(3), 2_000, 0.5, |x, t| 0.5 - 0.4 * f64::from(t && x[0] > 0.));
    let site: Vec<f64> =
        cohort.covariates().numbers("x1").unwrap().iter().map(|&x| (x > 0.).into()).collect();
    let cohort = cohort
        .with_covariates(cohort.covariates().clone().with("x1", site.clone()).unwrap())
        .unwrap();
    let found = heterogeneity(
        &cohort.with_groups(site).unwrap(),
        &means,
        Scale::Absolute,
        &Context::default(),
    )
    .unwrap();
    assert!(found.modifiers.iter().all(|modifier| modifier.columns != ["x1"]));
    assert!(found.test.p().unwrap() > 0.05);
}

#[test]
fn without_covariates_there_is_nothing_to_test() {
    let cohort = trial(Seed(1), 500, 0.5, |_, _| 0.3).0.with_covariates(Frame::empty(500)).unwrap();
    let by_fold: Vec<f64> = (0..500).map(|row| 0.3 + f64::from(row % 5) / 100.).collect();
    let found = heterogeneity(&cohort, &by_fold, Scale::Absolute, &Context::default()).unwrap();
    assert!(found.modifiers.is_empty() && found.test.p().is_none());
}

#[test]
fn a_common_level_is_found_among_a_hundred() {
    let (cohort, means) = trial(Seed(4), 3_000, 0.5, |x, t| 0.5 - 0.3 * f64::from(t && x[0] > 0.6));
    let x = cohort.covariates().numbers("x1").unwrap();
    let ward = |row: usize| if x[row] > 0.6 { "z".into() } else { format!("w{}", row % 99) };
    let wards = hte_core::Categorical::new((0..3_000).map(ward));
    let cohort = cohort.with_covariates(Frame::new([("ward", wards)]).unwrap()).unwrap();
    let features = Features::new(&cohort, &means).unwrap();
    assert_eq!(features.list.iter().filter(|feature| feature.kind() == Kind::Line).count(), 64);
    let found = heterogeneity(&cohort, &[0.5; 3_000], Scale::Absolute, &Context::default());
    assert_eq!(found.unwrap().modifiers[0].term, "ward = z");
}

/// How a trial was allocated: in so many strata of so many units, each of about so many rows.
#[derive(Debug, Clone, Copy)]
struct Layout {
    strata: usize,
    units: usize,
    treated: usize,
    rows: usize,
    clustered: bool,
}

const PAIRS: Layout = Layout { strata: 100, units: 2, treated: 1, rows: 1, clustered: false };
const TWELVE: Layout = Layout { strata: 1, units: 12, treated: 6, rows: 50, clustered: true };
const LAYOUTS: [Layout; 8] = [
    PAIRS,
    Layout { strata: 50, units: 4, treated: 2, ..PAIRS },
    Layout { strata: 60, units: 3, treated: 1, ..PAIRS },
    TWELVE,
    Layout { units: 40, treated: 20, rows: 20, ..TWELVE },
    Layout { units: 20, treated: 6, rows: 20, ..TWELVE },
    Layout { strata: 6, units: 4, treated: 2, rows: 20, ..TWELVE },
    Layout { strata: 1, units: 60, treated: 30, rows: 5, clustered: false },
];

/// A trial in which strata and units have levels of their own, and treatment lowers the outcome by
/// 0.5 + `slope` × `matched`. That covariate is the stratum's, `own` the unit's and `x` the row's.
/// The means come from a model that knows only the effect of `x`.
fn allocated(layout: Layout, slope: f64, binary: bool, seed: Seed) -> (Cohort, Vec<f64>) {
    let (mut rng, mut arms_rng) = (seed.rng(), seed.child("arms").rng());
    let mut normal = || (0..3).map(|_| rng.random_range(-1.0..1.)).sum::<f64>();
    let (mut columns, mut treated) = ([const { Vec::new() }; 7], vec![]);
    for stratum in 0..layout.strata {
        let mut arms: Vec<bool> = (0..layout.units).map(|unit| unit < layout.treated).collect();
        arms.shuffle(&mut arms_rng);
        let (level, matched) = (if layout.strata > 1 { 2. * normal() } else { 0. }, normal());
        for (unit, arm) in arms.into_iter().enumerate() {
            let (level, own) = (level + 0.5 * normal(), normal());
            for _ in 0..arms_rng.random_range(layout.rows.div_ceil(2)..=layout.rows * 3 / 2) {
                let x = normal();
                // A binary outcome has no effect, which is constant on both scales.
                let effect = f64::from(arm && !binary) * (0.5 + slope * matched);
                let y = level + 0.5 * x + 0.3 * own + normal() - effect;
                let y = if binary { (y > 0.8).into() } else { y };
                let row = [
                    y,
                    stratum as f64,
                    (stratum * layout.units + unit) as f64,
                    x,
                    own,
                    matched,
                    normal(),
                ];
                columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
                treated.push(arm);
            }
        }
    }
    let [y, strata, units, x, own, matched, noise] = columns;
    let means =
        x.iter().map(|x| if binary { expit(0.6 * x - 0.8) } else { 0.5 * x - 0.25 }).collect();
    let frame =
        Frame::new([("x", x), ("own", own), ("matched", matched), ("noise", noise)]).unwrap();
    let cohort = Cohort::adverse(frame, y).unwrap().with_groups(strata).unwrap();
    let cohort =
        if layout.clustered { cohort.with_clusters(units) } else { cohort.with_patients(units) };
    (cohort.unwrap().randomised(treated).unwrap(), means)
}

/// In how many of these null trials the p-value is at most `level`.
fn findings(
    layout: Layout,
    (scale, binary): (Scale, bool),
    replicates: Range<usize>,
    level: f64,
) -> usize {
    let rejects = |&replicate: &usize| {
        let seed = Seed(6).nth(replicate);
        let (cohort, means) = allocated(layout, 0., binary, seed);
        let found = heterogeneity(&cohort, &means, scale, &Context::new(seed)).unwrap();
        found.test.p().is_some_and(|p| p <= level)
    };
    replicates.filter(rejects).count()
}

#[test]
fn the_level_holds_in_pairs_and_in_a_dozen_clusters() {
    for layout in [PAIRS, TWELVE] {
        // 12 are expected, with a standard deviation of 3.
        let found = findings(layout, (Scale::Absolute, false), 0..60, 0.2);
        assert!((3..=20).contains(&found), "{layout:?}: {found}");
    }
}

#[test]
#[ignore = "slow"]
fn false_findings_are_at_most_six_and_a_half_in_a_hundred_under_every_design() {
    let cases = [(Scale::Absolute, false), (Scale::Absolute, true), (Scale::Relative, true)];
    for layout in LAYOUTS {
        let rates = cases.map(|case| match findings(layout, case, 0..1000, 0.05) {
            found @ ..=62 => found as f64 / 10.,
            // The Monte Carlo error of 0.7 points cannot tell such a rate from the limit, so it is halved.
            found => (found + findings(layout, case, 1000..4000, 0.05)) as f64 / 40.,
        });
        println!("{layout:?}: {rates:?}%");
        assert!(rates.iter().all(|&rate| rate <= 6.5));
    }
}

#[test]
fn what_pairs_were_matched_on_is_found_and_measured() {
    for strata in [150, 2_000] {
        let (cohort, means) = allocated(Layout { strata, ..PAIRS }, 0.8, false, Seed(1));
        let found = heterogeneity(&cohort, &means, Scale::Absolute, &Context::default()).unwrap();
        assert_eq!((&*found.modifiers[0].term, found.test.p()), ("matched", Some(0.0005)));
        assert_eq!(found.test.covers(0.8), Ok(true));
    }
}

#[test]
fn a_gap_can_be_the_modifier() {
    let (cohort, means) =
        trial(Seed(5), 2_000, 0.5, |x, t| 0.5 - 0.25 * f64::from(t && x[0] > 0.4));
    let [hidden, shown] = ["x1", "x2"].map(|name| cohort.covariates().numbers(name).unwrap());
    let crp = hidden.iter().zip(shown.iter()).map(|(&hidden, &x)| (hidden <= 0.4).then_some(x));
    let cohort =
        cohort.with_covariates(Frame::new([("crp", Vec::from_iter(crp))]).unwrap()).unwrap();
    let found =
        heterogeneity(&cohort, &vec![0.45; means.len()], Scale::Absolute, &Context::default())
            .unwrap();
    assert_eq!((&*found.modifiers[0].term, found.test.covers(0.25)), ("crp is missing", Ok(true)));
}

#[test]
fn one_wild_covariate_prediction_or_outcome_decides_nothing() {
    let (cohort, means) = allocated(Layout { strata: 300, ..PAIRS }, 0.6, false, Seed(2));
    let wild = |values: &[f64]| [&[9999.], &values[1..]].concat();
    let matched = wild(&cohort.covariates().numbers("matched").unwrap());
    let covariates = cohort.covariates().clone().with("matched", matched).unwrap();
    for (cohort, means) in [
        (cohort.with_covariates(covariates).unwrap(), means.clone()),
        (cohort.clone(), wild(&means)),
        (cohort.with_outcome(cohort.outcome().clone(), wild(cohort.y())).unwrap(), means),
    ] {
        let found = heterogeneity(&cohort, &means, Scale::Absolute, &Context::default()).unwrap();
        assert_eq!((&*found.modifiers[0].term, found.test.p()), ("matched", Some(0.0005)));
    }
}

#[test]
fn a_level_of_a_few_patients_is_not_tried_however_many_rows_they_have() {
    let (cohort, _) = trial(Seed(1), 100, 0.5, |_, _| 0.3);
    let labels = (0..100).map(|row| if row < 4 { "rare" } else { ["a", "b"][row % 2] });
    let cohort =
        cohort.with_covariates(Frame::new([("kind", Vec::from_iter(labels))]).unwrap()).unwrap();
    let repeated = cohort.subset(&Vec::from_iter((0..500).map(|row| row % 100)));
    assert_eq!(Features::new(&repeated, &[0.3; 500]).unwrap().list.len(), 2);
}
