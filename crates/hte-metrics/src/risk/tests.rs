use approx::assert_abs_diff_eq;
use hte_core::{Cohort, Context, Frame, Scored, gather};
use hte_resample::{Bootstrap, Criterion};
use hte_solve::{expit, logit};

use super::*;
use crate::testing::{assert_same, assert_value, figures, rounded, uniform};
use crate::{CalibrationSlope, Metric};

/// Patients, and their true risks.
fn patients(seed: u64, rows: usize) -> (Cohort, Vec<f64>) {
    let risks: Vec<f64> = uniform(seed, rows).iter().map(|u| expit(4. * u - 3.)).collect();
    let y =
        risks.iter().zip(uniform(seed + 1000, rows)).map(|(&risk, luck)| f64::from(luck < risk));
    (Cohort::adverse(Frame::empty(rows), y).unwrap(), risks)
}

#[test]
fn the_c_statistic_and_its_variance_are_delongs() {
    let (cohort, risks) = patients(1, 150);
    let risks = rounded(&risks, 20.);
    let class =
        |y| (0..150).filter(|&row| cohort.y()[row] == y).map(|row| risks[row]).collect::<Vec<_>>();
    let (with, without) = (class(1.), class(0.));
    let mean = |values: Vec<f64>| values.iter().sum::<f64>() / values.len() as f64;
    let above = |a: f64, b: f64| f64::from(a > b) + 0.5 * f64::from(a == b);
    let of_with: Vec<f64> =
        with.iter().map(|&a| mean(without.iter().map(|&b| above(a, b)).collect())).collect();
    let of_without: Vec<f64> =
        without.iter().map(|&b| mean(with.iter().map(|&a| above(a, b)).collect())).collect();
    let c = mean(of_with.clone());
    let variance =
        |v: &[f64]| mean(v.iter().map(|v| (v - c).powi(2)).collect()) / (v.len() - 1) as f64;
    let estimate = c_statistic(&cohort, &risks).unwrap();
    assert_value(&estimate, c, 1e-12);
    assert_abs_diff_eq!(
        estimate.se().unwrap().powi(2),
        variance(&of_with) + variance(&of_without),
        epsilon = 1e-14
    );
    let roc = Evaluation::risk(&cohort, &risks).unwrap().roc().unwrap();
    let strip = |p: &[RocPoint]| {
        (p[1].false_positive_rate - p[0].false_positive_rate)
            * p[0].sensitivity.midpoint(p[1].sensitivity)
    };
    assert_abs_diff_eq!(roc.windows(2).map(strip).sum::<f64>(), c, epsilon = 1e-3);
}

#[test]
fn held_out_risks_are_compared_within_their_fold() {
    let cohort = Cohort::adverse(Frame::empty(8), [0., 0., 0., 1., 0., 1., 1., 1.]).unwrap();
    let c = |risks: [f64; 8]| {
        let scored =
            Scored::new(&cohort, risks.into(), Some(vec![0, 0, 0, 0, 1, 1, 1, 1])).unwrap();
        let evaluation = Evaluation::risk(&cohort, &scored).unwrap();
        (evaluation.value(&CStatistic).unwrap(), evaluation.pooled().value(&CStatistic).unwrap())
    };
    assert_eq!(c([0.75, 0.75, 0.75, 0.75, 0.25, 0.25, 0.25, 0.25]), (0.5, 0.25));
    assert_eq!(c([0.7, 0.7, 0.7, 0.8, 0.2, 0.3, 0.3, 0.3]).0, 1.);
}

#[test]
fn classification_matches_the_published_table() {
    let cells = [(1., 1., 74), (1., 0., 34), (0., 0., 123), (0., 1., 36)];
    let (y, class): (Vec<f64>, Vec<f64>) =
        cells.iter().flat_map(|&(y, class, count)| vec![(y, class); count]).unzip();
    let table = Evaluation::risk(&y, &class).unwrap().classification(0.5).unwrap();
    assert_eq!(table.accuracy.to_string(), "0.738 (0.681 to 0.790)");
    assert_eq!(table.sensitivity.to_string(), "0.685 (0.589 to 0.771)");
    let figures = [&table.specificity, &table.ppv, &table.npv, &table.kappa, &table.f1];
    figures
        .iter()
        .zip([0.774, 0.673, 0.783, 0.457, 0.679])
        .for_each(|(ours, theirs)| assert_value(ours, theirs, 5e-4));
    assert_eq!((table.true_positives, table.false_negatives, table.false_positives), (74, 34, 36));
}

#[test]
fn losses_match_their_closed_forms_under_weights() {
    let cohort =
        Cohort::adverse(Frame::empty(2), [0., 1.]).unwrap().with_weights([1., 9.]).unwrap();
    assert_value(&brier(&cohort, &[0.2, 0.6]).unwrap(), 0.1 * 0.04 + 0.9 * 0.16, 1e-12);
    assert_value(
        &log_loss(&cohort, &[0.2, 0.6]).unwrap(),
        -0.1 * 0.8_f64.ln() - 0.9 * 0.6_f64.ln(),
        1e-12,
    );
    assert_value(&observed_over_expected(&cohort, &[0.5, 0.5]).unwrap(), 1.8, 1e-12);
    assert_value(&calibration_intercept(&cohort, &[0.5, 0.5]).unwrap(), logit(0.9), 1e-8);
    assert_value(
        &Evaluation::risk(&cohort, &[0.9, 0.9]).unwrap().estimate(&ScaledBrier).unwrap(),
        0.,
        1e-12,
    );
    assert!(log_loss(&cohort, &[1., 0.]).unwrap().value().unwrap() > 34.);
}

#[test]
fn formulas_for_the_error_agree_with_the_bootstrap_under_weights_and_clusters() {
    let (cohort, risks) = patients(2, 600);
    let rows: Vec<usize> = (0..900).map(|row| row % 600).collect();
    let cohort =
        cohort.with_weights(uniform(3, 600).iter().map(|u| u + 0.3)).unwrap().subset(&rows);
    let evaluation = Evaluation::risk(&cohort, &gather(&risks, &rows)).unwrap();
    fn check(evaluation: &Evaluation<Mean>, metric: impl Metric<Mean>) {
        let formula = evaluation.estimate(&metric).unwrap();
        let resampled =
            evaluation.clone().bootstrap(Bootstrap::new(400)).estimate(&metric).unwrap();
        assert_value(&formula, resampled.value().unwrap(), 1e-9);
        assert_abs_diff_eq!(formula.se().unwrap() / resampled.se().unwrap(), 1., epsilon = 0.12);
    }
    check(&evaluation, CStatistic);
    check(&evaluation, Brier);
    check(&evaluation, ScaledBrier);
    check(&evaluation, LogLoss);
    check(&evaluation, ObservedOverExpected);
    check(&evaluation, CalibrationIntercept);
    check(&evaluation, CalibrationSlope);
    let net = |row: usize| f64::from(risks[rows[row]] >= 0.2) * (1.25 * cohort.y()[row] - 0.25);
    let direct =
        Influence::of_mean(&cohort, &(0..900).map(net).collect::<Vec<_>>()).unwrap().estimate();
    let point = &evaluation.decision_curve(&[0.1, 0.2, 0.5]).unwrap()[1];
    assert_value(&point.model, direct.value().unwrap(), 1e-12);
    assert_abs_diff_eq!(point.model.se().unwrap() / direct.se().unwrap(), 1., epsilon = 0.005);
}

#[test]
fn calibration_finds_a_known_distortion() {
    let (cohort, truth) = patients(3, 20_000);
    let risks: Vec<f64> = truth.iter().map(|&risk| expit(2. * logit(risk))).collect();
    let all = Evaluation::risk(&cohort, &risks).unwrap().performance(0.5).unwrap();
    assert_value(&all.calibration.slope, 0.5, 0.025);
    let distances: Vec<f64> = risks.iter().zip(&truth).map(|(a, b)| (a - b).abs()).collect();
    assert_value(&all.calibration.e_average, cohort.mean(&distances), 0.008);
    all.calibration
        .curve
        .iter()
        .for_each(|point| assert_value(&point.value, expit(logit(point.at) / 2.), 0.025));
    all.groups
        .iter()
        .for_each(|group| assert_value(&group.observed, expit(logit(group.predicted) / 2.), 0.035));
    assert!(all.groups.len() == 10 && (150..=205).contains(&all.roc.len()));
}

#[test]
fn wrong_decisions_are_shares_of_all_patients() {
    let evaluation = Evaluation::risk(&[0, 1, 0, 1], &[0.05, 0.2, 0.3, 0.05]).unwrap();
    let wrong = evaluation.wrong_decisions(&[0.2, 0.05, 0.05, 0.05], &[0.1]).unwrap();
    assert_eq!((wrong[0].overtreated.value(), wrong[0].undertreated.value()), (Ok(0.5), Ok(0.25)));
}

#[test]
fn figures_ignore_row_order_and_the_scale_of_weights() {
    for seed in 0..4 {
        let (cohort, risks) = patients(seed, 240);
        let (risks, weights) = (rounded(&risks, [20., 1e3][seed as usize % 2]), uniform(99, 240));
        let weighted =
            |scale: f64| cohort.with_weights(weights.iter().map(|w| scale * (w + 0.2))).unwrap();
        let all = |cohort: &Cohort, risks: &[f64]| {
            figures(&Evaluation::risk(cohort, risks).unwrap().performance(0.3).unwrap())
        };
        let (cohort, rows) = (weighted(1.), (0..240).map(|row| row * 77 % 240).collect::<Vec<_>>());
        assert_same(&all(&cohort, &risks), &all(&cohort.subset(&rows), &gather(&risks, &rows)));
        assert_same(&all(&cohort, &risks), &all(&weighted(1e-6), &risks));
        let monotone: Vec<f64> = risks.iter().map(|risk| 50. * risk.powi(3) - 9.).collect();
        assert_eq!(c_statistic(&cohort, &risks), c_statistic(&cohort, &monotone));
    }
}

#[test]
fn tiny_cohorts_extreme_risks_and_plain_scores_are_ordinary_input() {
    for seed in 0..120 {
        let rows = 1 + seed as usize % 31;
        let y = rounded(&uniform(seed, rows), [1., 0.1, 7.][seed as usize % 3]);
        let scores = rounded(&uniform(seed + 500, rows), [0.1, 1., 99., 0.6][seed as usize % 4]);
        let scores = if seed % 7 == 0 { y.clone() } else { scores };
        let all = Evaluation::risk(&y, &scores).unwrap().performance(0.5).unwrap();
        assert!(!figures(&all).is_empty() && all.patients == rows);
    }
}

#[test]
fn bad_input_is_an_error_that_names_the_cause() {
    let message = |result: Result<Estimate>| result.unwrap_err().to_string();
    assert!(message(brier(&[0, 1], &[0.5, 1.5])).contains("row 2: must be from 0 to 1"));
    assert!(message(c_statistic(&[0, 1], &[0.5, f64::NAN])).contains("row 2"));
    assert!(message(c_statistic(&[0, 1], &[0.5])).contains("1 scores for a cohort of 2"));
    assert!(message(c_statistic(&[0, 2], &[0.1, 0.2])).contains("binary"));
    assert!(c_statistic(&[1, 1], &[0.1, 0.2]).unwrap().value().is_err());
    let evaluation = Evaluation::risk(&[0, 1], &[0.1, 0.2]).unwrap();
    assert!(evaluation.decision_curve(&[0.5, 0.2]).is_err() && evaluation.risk_groups(0).is_err());
}

#[test]
fn every_criterion_prefers_the_true_risks() {
    let (cohort, truth) = patients(4, 500);
    let candidates = [uniform(8, 500), truth, vec![f64::NAN; 500]].map(Mean);
    for criterion in
        [&Loss as &dyn Criterion<Mean>, &crate::Minimise(Brier), &crate::Maximise(CStatistic)]
    {
        let scores = criterion.score(&cohort, &candidates, &[0; 500], &Context::default()).unwrap();
        assert!(scores[0].is_some() && scores[1] > scores[0] && scores[2].is_none());
    }
}

#[test]
fn scores_of_a_holdout_are_compared_on_its_rows_and_with_no_others() {
    let (cohort, truth) = patients(4, 200);
    let held_out = |scores: &[f64], rows: std::ops::Range<usize>| hte_resample::HeldOut::<_, ()> {
        predictions: Mean(scores[rows.clone()].to_vec()),
        fold_of: vec![0; 100],
        split: hte_resample::Split::Holdout(0.5),
        folds: vec![hte_resample::Fold {
            label: "1".into(),
            training: (0..200).filter(|row| !rows.contains(row)).collect(),
            held_out: rows.clone().collect(),
        }],
        rows: rows.collect(),
        models: vec![],
    };
    let (rival, half) = (uniform(8, 200), cohort.subset(&Vec::from_iter(0..100)));
    let ours = Evaluation::risk(&cohort, &held_out(&truth, 0..100)).unwrap();
    let plain = Evaluation::risk(&half, &truth[..100]).unwrap().compare(&Brier, &rival[..100]);
    assert_eq!(ours.compare(&Brier, &held_out(&rival, 0..100)).unwrap(), plain.unwrap());
    assert!(ours.compare(&Brier, &held_out(&rival, 100..200)).is_err());
    let whole = Evaluation::risk(&cohort, &truth).unwrap();
    assert!(whole.compare(&Brier, &held_out(&rival, 0..100)).is_err());
    assert!(whole.wrong_decisions(&held_out(&rival, 0..100), &[0.5]).is_err());
}

#[test]
fn risks_of_only_0_and_1_have_no_calibration_intercept() {
    let y = [0., 0., 0., 0., 0., 0., 1., 1.];
    let intercept = crate::calibration_intercept(&y, &y).unwrap();
    assert!(intercept.value().unwrap_err().to_string().contains("0 or 1"));
}

#[test]
fn perfect_predictions_of_a_dozen_patients_leave_room_for_error() {
    let y = [[0.; 8].as_slice(), &[1.; 4]].concat();
    let ranks = Vec::from_iter((0..12).map(|row| 0.05 + f64::from(row) / 13.));
    // At the lower limit, the variance of Hanley and McNeil puts 1 at 1.96 standard errors.
    let c = c_statistic(&y, &ranks).unwrap();
    let theta = c.interval().unwrap().0;
    let variance =
        theta * (1. - theta) * (1. + 5. * ((1. - theta) / (2. - theta) + theta / (1. + theta)))
            / 32.;
    assert_abs_diff_eq!((1. - theta) / variance.sqrt(), 1.96, epsilon = 1e-3);
    assert_eq!(format!("{c:.2}"), "1.00 (0.66 to 1.00)");
    let reversed = c_statistic(&y, &Vec::from_iter(ranks.iter().map(|rank| -rank))).unwrap();
    assert_eq!(format!("{reversed:.2}"), "0.00 (0.00 to 0.34)");
    let resampled = Evaluation::risk(&y, &ranks).unwrap().bootstrap(Bootstrap::new(50));
    assert!(resampled.estimate(&CStatistic).unwrap().interval().is_err());

    // None of 12 has the exact upper limit 0.265.
    let all = Evaluation::risk(&y, &y).unwrap().performance(0.5).unwrap();
    assert_eq!(all.brier.to_string(), "0.000 (0.000 to 0.265)");
    let classes = all.classification.unwrap();
    for figure in [classes.kappa, classes.f1, all.scaled_brier] {
        let (low, high) = figure.interval().unwrap();
        assert!(low < 0.7 && high == 1., "{figure}");
    }
    assert!(all.log_loss.interval().unwrap().1 > 1.);
    assert!(brier(&[0, 1, 1], &[1., 0., 0.9]).unwrap().interval().unwrap().1 <= 1.);
}

#[test]
fn weights_over_twelve_orders_of_magnitude_give_a_result() {
    for seed in 0..200 {
        let (cohort, risks) = patients(seed, 40);
        let weights = uniform(seed + 300, 40).into_iter().map(|u| 10_f64.powf(12. * u - 6.));
        let cohort = cohort.with_weights(weights).unwrap();
        let classes = Evaluation::risk(&cohort, &risks).unwrap().classification(0.3).unwrap();
        assert!(classes.accuracy.interval().is_ok());
    }
}

#[test]
fn no_group_of_under_five_patients_is_shown_however_many_rows_they_have() {
    let cohort = Cohort::adverse(Frame::empty(24), (0..24).map(|row| f64::from(row < 4))).unwrap();
    let rows = Vec::from_iter((0..72).map(|row| row % 24));
    let risks = Vec::from_iter(rows.iter().map(|&row| if row < 4 { 0.9 } else { 0.1 }));
    let evaluation = Evaluation::risk(&cohort.subset(&rows), &risks).unwrap();
    assert_eq!(evaluation.risk_bands(&[0.5]).unwrap().len(), 1);
    assert_eq!(evaluation.performance(0.5).unwrap().with_event, None);
}
