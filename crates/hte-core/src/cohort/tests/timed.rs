use crate::{Categorical, Cohort, CohortBuilder, Direction, Frame, Status};

/// 200 patients whose times run from 0 to 19.9. Every third is censored, and the treated are all
/// censored at 10 at the latest.
fn table() -> Frame {
    let column = |value: fn(u32) -> f64| Vec::from_iter((0..200).map(value));
    Frame::new([
        ("arm", column(|row| f64::from(row % 2))),
        ("time", column(|row| (f64::from(row) / 10.).min(if row % 2 == 1 { 10. } else { 20. }))),
        ("dead", column(|row| f64::from(row % 3 > 0 && (row % 2 == 0 || row < 100)))),
    ])
    .unwrap()
}

fn untimed(table: Frame) -> CohortBuilder {
    Cohort::builder(table).adverse("dead", "1").treatment("arm", "1").randomised()
}

fn refusal(builder: CohortBuilder) -> String {
    builder.build().unwrap_err().to_string()
}

#[test]
fn the_outcome_is_read_at_the_horizon() {
    let builder = untimed(table()).time("time").horizon(5.);
    let risk = builder.build().unwrap().enrolled();
    // Row 50 dies at the horizon, and row 51 is censored after it.
    assert_eq!([1, 50, 51, 52].map(|row| risk.y()[row]), [1., 1., 0., 0.]);
    assert_eq!([0, 48, 51].map(|row| risk.observed().unwrap()[row]), [false, false, true]);

    let mean = builder.restricted_mean(true).build().unwrap().enrolled();
    assert_eq!([1, 51, 52].map(|row| mean.y()[row]), [0.1, 5., 5.]);
    assert_eq!(mean.outcome().direction, Direction::Desirable);
}

#[test]
fn a_third_status_must_be_named_as_competing() {
    let labels = Categorical::new((0..200).map(|row| ["alive", "relapse", "dead"][row % 3]));
    let builder = Cohort::builder(table().with("dead", labels).unwrap()).adverse("dead", "relapse");
    let builder = builder.time("time").horizon(5.);
    assert!(refusal(builder.clone()).contains("--competing"));
    let cohort = builder.competing("dead").build().unwrap().enrolled();
    assert_eq!(cohort.follow_up().unwrap().statuses()[2], Status::Competing);
    assert_eq!((cohort.y()[2], cohort.observed().unwrap()[2]), (0., true));
}

#[test]
fn a_wrong_time_or_horizon_is_named() {
    let timed = |table| untimed(table).time("time");
    let late = refusal(timed(table()).horizon(12.));
    assert!(late.contains("treated") && late.contains("--horizon 10 or less"), "{late}");
    assert!(timed(table()).horizon(10.).build().is_ok());
    assert!(refusal(timed(table())).contains("--horizon 10 or less"));
    assert!(refusal(timed(table()).horizon(0.01)).contains("before every event"));
    assert!(refusal(timed(table()).horizon(f64::NAN)).contains("finite"));
    assert!(refusal(untimed(table()).horizon(5.)).contains("--time"));

    let changed = |change: &dyn Fn(usize, f64) -> f64| {
        let times = table().numbers("time").unwrap();
        let times = Vec::from_iter(times.iter().enumerate().map(|(row, &time)| change(row, time)));
        refusal(timed(table().with("time", times).unwrap()).horizon(5.))
    };
    let negative = changed(&|row, time| if row == 7 { -1. } else { time });
    assert!(negative.contains("row 8") && negative.contains("zero or more"), "{negative}");
    let only_of_deaths = changed(&|row, time| if row % 3 == 0 { f64::NAN } else { time });
    assert!(only_of_deaths.contains("missing mostly in patients without"), "{only_of_deaths}");
}

#[test]
fn undeclared_follow_up_stops_a_study_and_other_times_do_not() {
    let dead = Vec::from_iter((0..200).map(|row| f64::from(row % 4 == 0)));
    let stops = |name: &str, values: &[f64]| {
        let table = Frame::new([("dead", dead.clone()), (name, values.to_vec())]).unwrap();
        let builder = Cohort::builder(table).adverse("dead", "1");
        assert!(builder.clone().covariates([name]).build().is_ok());
        builder.build().is_err_and(|error| error.to_string().contains("--time"))
    };
    let unrelated = Vec::from_iter((0..200).map(|row| f64::from(row * 37 % 101) / 3.));
    for name in ["time", "futime", "OS_MONTHS", "days_to_death", "followUpYears"] {
        assert!(stops(name, &unrelated), "{name}");
    }
    for name in ["prothrombin_time", "time_to_treatment", "years", "smokeyrs", "ttr", "days_ill"] {
        assert!(!stops(name, &unrelated), "{name}");
    }
    let cut_short =
        |row: usize| if dead[row] == 1. || row % 5 == 1 { unrelated[row] } else { 365. };
    assert!(stops("v17", &Vec::from_iter((0..200).map(cut_short))));
}
