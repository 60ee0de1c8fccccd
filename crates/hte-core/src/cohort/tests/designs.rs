//! Groups, clusters, lost patients and weights.

use super::*;

fn with(columns: Vec<(&str, Column)>) -> CohortBuilder {
    trial(columns.into_iter().fold(table(), |table, (name, own)| table.with(name, own).unwrap()))
}

fn arms(treated: impl Fn(usize) -> bool) -> (&'static str, Column) {
    ("arm", labels(|i| ["placebo", "drug"][usize::from(treated(i))].into()).into())
}

fn codes(name: &str, code: impl Fn(usize) -> usize) -> (&str, Column) {
    (name, numbers(|i| code(i) as f64).into())
}

#[test]
fn allocation_is_taken_within_groups_and_a_few_one_armed_ones_are_dropped() {
    let site = labels(|i| {
        match i {
            0..6 => "whole",
            6..8 => "secret",
            8..48 => "a",
            _ => "b",
        }
        .into()
    });
    let treated = |i| i < 8 || (i < 48 && i % 2 == 0) || (i >= 48 && i % 4 > 0);
    let cohort = with(vec![("site", site.into()), arms(treated)]).group("site").build().unwrap();
    assert_eq!(cohort.propensity().unwrap(), [vec![0.5; 40], vec![0.75; 72]].concat());
    assert_eq!(
        cohort.dropped()[0].reason,
        "the group has one arm only (whole, 1 of under five patients)"
    );
    assert!(cohort.strata().is_some() && cohort.clusters().is_none() && cohort.blocks().is_none());
}

#[test]
fn a_stray_patient_stops_a_trial_of_groups_and_stays_in_one_of_clusters() {
    let builder = with(vec![codes("ward", |i| i % 6), arms(|i| i % 2 == 1 || i == 0)]);
    let error = builder.clone().group("ward").build().unwrap_err();
    assert!(
        matches!(error.root(), Error::Setting { problem, .. } if problem.contains("--cluster"))
    );
    for builder in [builder.clone(), builder.group("ward")] {
        let cohort = builder.cluster("ward").build().unwrap();
        assert_eq!((cohort.len(), cohort.units().1), (N, 6));
        assert_eq!((cohort.design(), cohort.strata()), (Some(Design::ClusterRandomised), None));
        assert_eq!(cohort.propensity().unwrap(), [61. / 120.; N]);
        assert_eq!(cohort.unit_arms().unwrap()[..2], [Some(false), Some(true)]);
    }
}

#[test]
fn classes_are_allocated_within_their_school_however_they_are_numbered() {
    // Three schools of four classes treat one, two and three of them.
    let treated = |i: usize| i / 10 % 4 <= i / 40;
    for class in [|i| i / 10, |i| i / 10 % 4] as [fn(usize) -> usize; 2] {
        let builder = with(vec![codes("school", |i| i / 40), codes("class", class), arms(treated)]);
        let cohort = builder.group("school").cluster("class").build().unwrap();
        assert_eq!((cohort.units().1, cohort.strata()), (12, cohort.groups()));
        assert_eq!(cohort.propensity().unwrap(), [[0.25; 40], [0.5; 40], [0.75; 40]].concat());
    }
}

#[test]
fn a_cluster_that_spans_groups_stays_one() {
    let builder = with(vec![codes("year", |i| i / 60), codes("ward", |i| i % 12)]);
    assert_eq!(builder.group("year").cluster("ward").build().unwrap().units().1, 12);
}

#[test]
fn lost_patients_are_remembered_and_count_for_the_allocation() {
    // Half of the treated are lost. One of them has no weight, and another no arm.
    let died = numbers(|i| if i % 4 == 0 { f64::NAN } else { (i % 5 == 0).into() });
    let weight = numbers(|i| if i == 0 { f64::NAN } else { 2. });
    let arm = labels(|i| if i == 4 { "" } else { ["drug", "placebo"][i % 2] }.into());
    let builder = with(vec![("died", died.into()), ("w", weight.into()), ("arm", arm.into())]);
    let cohort = builder.weights("w").build().unwrap();
    let enrolled = cohort.enrolled();
    assert_eq!((cohort.len(), enrolled.len(), cohort.observed()), (90, 118, None));
    approx::assert_relative_eq!(cohort.propensity().unwrap()[0], 58. / 118., epsilon = 1e-12);
    let reasons =
        |cohort: &Cohort| Vec::from_iter(cohort.dropped().iter().map(|own| own.rows.len()));
    assert_eq!((reasons(&cohort), reasons(&enrolled)), (vec![28, 1, 1], vec![1, 1]));
    assert_eq!(format!("{:?}", enrolled.observed_only()), format!("{cohort:?}"));

    let some = enrolled.with_chance_observed([0.25; 118]).unwrap().unweighted().subset(&[6, 0]);
    assert_eq!(
        (some.rows(), some.y()[0], some.observed()),
        (&[8, 1][..], 0., Some(&[false, true][..]))
    );
    assert_eq!([0, 1].map(|row| some.observation_weight(row)), [0., 4.]);
    assert_eq!(some.observed_only().observation_weight(0), 1.);
    assert_eq!(cohort.subset(&[0, 1]).enrolled().len(), 2);
    assert_eq!(cohort.with_covariates(Frame::empty(90)).unwrap().enrolled().len(), 90);
}

#[test]
fn a_pair_whose_partner_is_lost_stays() {
    let died = numbers(|i| if i % 6 == 0 { f64::NAN } else { (i % 5 == 0).into() });
    let cohort =
        with(vec![("died", died.into()), codes("pair", |i| i / 2)]).group("pair").build().unwrap();
    assert_eq!(cohort.propensity().unwrap(), [0.5; 100]);
    assert!(cohort.blocks().is_some());
}

#[test]
fn weights_that_a_few_rows_hold_are_refused_by_name() {
    let build =
        |weight: fn(usize) -> f64| with(vec![("w", numbers(weight).into())]).weights("w").build();
    let huge = build(|i| if i == 7 { 1e300 } else { 1. }).unwrap_err();
    assert!(
        matches!(huge.root(), Error::Cell { column, row: 7, problem } if column == "w" && problem.contains("weight"))
    );
    let few = build(|i| if i < 4 { 1e6 } else { 1. }).unwrap_err();
    assert!(
        matches!(few.root(), Error::Column { name, problem } if name == "w" && problem.contains("weight"))
    );
    for weight in
        [|_| 1e308, |_| 5e-324, |i| if i == 0 { 1e-300 } else { 1e300 }] as [fn(usize) -> f64; 3]
    {
        let cohort = build(weight).unwrap();
        assert!(cohort.weights().unwrap().iter().all(|weight| (weight * weight).is_normal()));
    }
}

#[test]
fn a_wild_value_is_named_by_its_row_alone() {
    let note = |age: Vec<f64>| {
        let cohort = with(vec![("age", age.into())]).covariates(["age"]).build().unwrap();
        cohort.column_uses().iter().find_map(|column| column.note.clone()).unwrap_or_default()
    };
    let age = |i: usize| 40.5 + (i * 7 % 31) as f64;
    assert_eq!(
        note(numbers(|i| if i == 2 { 600. } else { age(i) })),
        "the value in row 3 lies far outside the rest; check it"
    );
    assert!(
        note(numbers(|i| [-9999., 600., 9999.].get(i).copied().unwrap_or(age(i))))
            .contains("rows 1, 2, 3 ")
    );
    assert_eq!(note(numbers(|i| (i as f64 / 15.).exp())), "");
    assert_eq!(note(numbers(|i| if i < 3 { 50. } else { 0. })), "");
}
