mod designs;
mod guards;
mod sites;
mod timed;
mod wild;

use super::*;

const N: usize = 120;

fn numbers(f: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..N).map(f).collect()
}

fn labels(f: impl Fn(usize) -> String) -> Categorical {
    Categorical::new((0..N).map(f))
}

fn table() -> Frame {
    Frame::new([
        ("died", numbers(|i| (i % 5 == 0).into())),
        ("age", numbers(|i| 40.5 + (i * 7 % 31) as f64)),
    ])
    .and_then(|frame| frame.with("arm", labels(|i| ["drug", "placebo"][i % 2].into())))
    .unwrap()
}

fn trial(table: Frame) -> CohortBuilder {
    Cohort::builder(table).adverse("died", "1").treatment("Arm", "DRUG").randomised()
}

fn refusal(name: &str, column: impl Into<Column>) -> String {
    trial(table().with(name, column).unwrap()).build().unwrap_err().to_string()
}

#[test]
fn rows_without_an_outcome_are_dropped_and_recorded() {
    let died = numbers(|i| if i == 3 { f64::NAN } else { (i % 5 == 0).into() });
    let cohort = trial(table().with("died", died).unwrap()).build().unwrap();
    assert_eq!(
        cohort.dropped(),
        [Dropped { reason: "the outcome is missing".into(), rows: vec![3] }]
    );
    assert_eq!(cohort.rows()[..4], [0, 1, 2, 4]);
    assert_eq!(cohort.covariates().names(), ["age"]);
}

#[test]
fn groups_are_the_units_when_every_group_has_one_arm() {
    let cohort = trial(table().with("ward", numbers(|i| (i % 6) as f64)).unwrap())
        .group("ward")
        .build()
        .unwrap();
    assert_eq!((cohort.design(), cohort.units().1), (Some(Design::ClusterRandomised), 6));
    assert_eq!(cohort.propensity().unwrap(), [0.5; N]);
}

#[test]
fn zero_weights_go_and_the_rest_have_mean_one() {
    let cohort = Cohort::desirable(Frame::empty(3), [1., 0., 1.])
        .unwrap()
        .with_weights([0., 1., 9.])
        .unwrap();
    assert_eq!(cohort.rows(), [1, 2]);
    approx::assert_relative_eq!(cohort.mean(cohort.y()), 0.9);
}

#[test]
fn copies_of_a_row_stay_one_unit() {
    assert_eq!(trial(table()).build().unwrap().subset(&[7, 2, 7]).units(), (vec![0, 1, 0], 2));
    assert_eq!(trial(table()).build().unwrap().subset(&[119, 2, 119]).units(), (vec![0, 1, 0], 2));
}

#[test]
fn a_certain_propensity_is_a_lack_of_overlap() {
    let cohort = Cohort::adverse(Frame::empty(3), [0., 1., 0.])
        .unwrap()
        .observational([true, false, true])
        .unwrap();
    assert!(cohort.propensity().is_err());
    let message = cohort.with_propensity([0.5, 0., 1.]).unwrap_err().to_string();
    assert!(message.contains("overlap") && message.contains("rows 2, 3"), "{message}");
}

#[test]
fn unusable_outcomes_and_arms_are_named() {
    assert!(refusal("died", numbers(|_| 1.)).contains("one value only"));
    assert!(refusal("died", numbers(|i| (i % 3) as f64)).contains("over two values: 0, 1, 2"));
    assert!(refusal("arm", labels(|_| "drug".into())).contains("one arm only"));
    assert!(
        refusal("arm", labels(|i| ["drug", "low", "none"][i % 3].into()))
            .contains("drug, low, none")
    );
}

#[test]
fn a_named_control_picks_two_of_three_arms() {
    let three = table().with("arm", labels(|i| ["drug", "low", "none"][i % 3].into())).unwrap();
    assert_eq!(trial(three).control("none").build().unwrap().len(), 80);
}

#[test]
fn a_leak_is_refused_unless_listed() {
    let days = numbers(|i| if i % 5 == 0 { 0.5 + i as f64 } else { f64::NAN });
    assert!(refusal("days", days.clone()).contains("determines the outcome"));
    assert!(
        refusal("dose", numbers(|i| (i % 2 * 200 + i) as f64 / 7.)).contains("determines the arm")
    );
    assert!(trial(table().with("days", days).unwrap()).covariates(["age", "days"]).build().is_ok());
}

#[test]
fn stray_text_in_numbers_names_the_cell() {
    for stray in ["<5", "inf"] {
        let message =
            refusal("crp", labels(|i| if i == 8 { stray.into() } else { (i % 40).to_string() }));
        assert!(message.contains("row 9") && message.contains(stray), "{message}");
    }
}

#[test]
fn identifiers_dates_and_text_are_left_out_and_codes_noted() {
    let table = table()
        .with("serial", numbers(|i| (1000 + i * 37 % N) as f64))
        .and_then(|t| t.with("code", labels(|i| format!("P-{i}"))))
        .and_then(|t| t.with("seen", labels(|i| format!("2021-03-0{}", 1 + i % 7))))
        .and_then(|t| t.with("born", labels(|i| format!("{} Mar 1950", 1 + i % 7))))
        .and_then(|t| t.with("stage", numbers(|i| (i % 3) as f64)));
    let cohort = trial(table.unwrap()).build().unwrap();
    assert_eq!(cohort.covariates().names(), ["age", "stage"]);
    assert_eq!(cohort.column_uses().iter().filter(|column| column.note.is_some()).count(), 5);
}
