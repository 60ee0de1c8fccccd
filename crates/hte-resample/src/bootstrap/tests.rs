use hte_core::{Frame, Seed};

use super::*;

/// 60 patients with two rows each, in three groups.
fn cohort() -> Cohort {
    let per_patient = |f: fn(u32) -> u32| (0..120).map(move |row| f64::from(f(row / 2)));
    Cohort::adverse(Frame::empty(120), per_patient(|patient| (patient % 5 == 0).into()))
        .and_then(|c| c.with_patients(per_patient(|patient| patient).collect::<Vec<_>>()))
        .and_then(|c| c.with_groups(per_patient(|patient| patient % 3).collect::<Vec<_>>()))
        .and_then(|c| c.randomised(per_patient(|patient| patient % 2).map(|arm| arm == 1.)))
        .unwrap()
}

fn resamples(bootstrap: Bootstrap) -> Resamples {
    bootstrap.resamples(&cohort(), &Context::new(Seed(3))).unwrap()
}

#[test]
fn patients_come_whole_and_each_about_once() {
    let resamples = resamples(Bootstrap::default());
    let all = resamples.map(<[u32]>::to_vec).unwrap();
    assert!(all.iter().all(|counts| counts.chunks(2).all(|rows| rows[0] == rows[1])));
    assert!(all.iter().all(|counts| counts.iter().sum::<u32>() == 120));
    let draws = |row: usize| all.iter().map(|counts| counts[row]).sum::<u32>();
    assert!((0..120).all(|row| (880..1120).contains(&draws(row))));
    assert_eq!(all[7], resamples.counts(7));
}

#[test]
fn strata_keep_their_sizes_and_clusters_come_whole() {
    let cohort = cohort();
    let stratum = |&row: &usize| (row / 2 % 3, row / 2 % 2, cohort.y()[row] == 1.);
    let strata = |rows: Vec<usize>| {
        let mut strata: Vec<_> = rows.iter().map(stratum).collect();
        strata.sort_unstable();
        strata
    };
    let stratified = resamples(Bootstrap::new(5).by_arm().by_group().by_outcome());
    assert_eq!(strata(stratified.rows(4)), strata((0..120).collect()));
    let counts = resamples(Bootstrap::new(5).clustered()).counts(0);
    assert!((6..120).all(|row| counts[row] == counts[row - 6]));
}

#[test]
fn the_standard_error_of_a_rate_counts_patients_for_any_number_of_threads() {
    let cohort = cohort();
    let rate = |rows: &[usize]| Ok(rows.iter().map(|&row| cohort.y()[row]).sum::<f64>() / 120.);
    let run = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Bootstrap::new(4000).estimate(&cohort, &Context::default(), rate))
    };
    assert_eq!(run(1), run(3));
    let exact = (0.2 * 0.8 / 60_f64).sqrt();
    assert!((run(1).unwrap().se().unwrap() / exact - 1.).abs() < 0.04);
}

#[test]
fn undefined_resamples_are_counted_and_many_leave_no_interval() {
    let with = |missing| (0..100).map(move |i| (i >= missing).then_some(f64::from(i)));
    let few = percentile_interval(Ok(50.), with(19));
    assert_eq!((few.interval(), few.undefined_resamples()), (Ok((21., 97.)), 19));
    let many = percentile_interval(Ok(50.), with(21));
    assert!(many.value() == Ok(50.) && many.interval().is_err());
}

#[test]
fn bad_settings_and_cancellation_are_errors() {
    let (cx, plain) = (Context::default(), Cohort::adverse(Frame::empty(2), [0., 2.]).unwrap());
    let some = Bootstrap::new(9);
    for bad in [Bootstrap::new(0), some.clustered(), some.by_arm(), some.by_outcome()] {
        assert!(bad.resamples(&plain, &cx).is_err());
    }
    cx.cancel();
    assert_eq!(some.estimate(&plain, &cx, |_| Ok(1.)), Err(Error::Cancelled));
}
