use approx::assert_abs_diff_eq;
use hte_core::Estimate;

use super::*;
use crate::testing::{assert_value, rounded, uniform};

/// Tied times from 0 to 1, with events, competing events and censoring.
struct Sample {
    time: Vec<f64>,
    event: Vec<bool>,
    competing: Vec<bool>,
}

impl Sample {
    fn new(rows: usize) -> Self {
        let luck = uniform(2, rows);
        Self {
            time: rounded(&uniform(1, rows), 10.),
            event: luck.iter().map(|&luck| luck < 0.45).collect(),
            competing: luck.iter().map(|&luck| luck > 0.8).collect(),
        }
    }

    fn weighted(&self, weights: &[f64]) -> EventTimes {
        let times = EventTimes::new(&self.time, &self.event).unwrap();
        times.competing(&self.competing).unwrap().weights(weights).unwrap()
    }
}

/// The standard error of the infinitesimal jackknife, by numerical derivatives.
fn jackknife(weights: &[f64], figure: impl Fn(&[f64]) -> Estimate) -> f64 {
    let moved = |row: usize, factor: f64| {
        let mut weights = weights.to_vec();
        weights[row] *= factor;
        figure(&weights).value().unwrap()
    };
    let slope = |row| (moved(row, 1. + 1e-5) - moved(row, 1. - 1e-5)) / 2e-5;
    (0..weights.len()).map(|row| slope(row).powi(2)).sum::<f64>().sqrt()
}

#[test]
fn kaplan_meier_has_greenwoods_errors_with_tied_and_zero_times() {
    let event = [true, true, true, false, true, false];
    let curve = EventTimes::new(&[0., 2., 2., 2., 5., 7.], &event).unwrap().curve();
    assert_value(&curve.survival(0.), 5. / 6., 1e-15);
    assert_value(&curve.survival(4.9), 0.5, 1e-15);
    assert_value(&curve.survival(7.), 0.25, 1e-15);
    let greenwood = 0.25 * f64::sqrt(1. / 30. + 2. / 15. + 1. / 2.);
    assert_abs_diff_eq!(curve.survival(5.).se().unwrap(), greenwood, epsilon = 1e-15);
    assert_value(&curve.restricted_mean(6.), 2. * 5. / 6. + 1.5 + 0.25, 1e-14);
    assert_eq!([0., 2., 2.1, 7., 8.].map(|time| curve.at_risk(time)), [6, 5, 2, 1, 0]);
    assert!(curve.survival(7.1).value().unwrap_err().0.contains("ends at 7"));
}

#[test]
fn without_censoring_the_figures_are_plain_means() {
    let mut sample = Sample::new(200);
    sample.competing = sample.event.iter().map(|event| !event).collect();
    let curve = sample.weighted(&[3.; 200]).curve();
    let cases = || (0..200).filter(|&row| sample.event[row] && sample.time[row] <= 0.65);
    let risk = cases().count() as f64 / 200.;
    assert_value(&curve.risk(0.65), risk, 1e-14);
    let binomial = (risk * (1. - risk) / 200.).sqrt();
    assert_abs_diff_eq!(curve.risk(0.65).se().unwrap(), binomial, epsilon = 1e-14);
    let lost = cases().map(|row| 0.65 - sample.time[row]).sum::<f64>() / 200.;
    assert_value(&curve.time_lost(0.65), lost, 1e-14);
    assert_eq!(curve.risk(50.), curve.risk(1.));
}

#[test]
fn weighted_errors_are_those_of_the_jackknife() {
    let (sample, weights) = (Sample::new(60), uniform(3, 60));
    for figure in [SurvivalCurve::risk, SurvivalCurve::restricted_mean] {
        let figure = |weights: &[f64]| figure(&sample.weighted(weights).curve(), 0.75);
        let expected = jackknife(&weights, figure);
        assert_abs_diff_eq!(figure(&weights).se().unwrap(), expected, epsilon = 1e-8);
    }
    // Without censoring, no weight of a pair is estimated.
    let competing = sample.event.iter().map(|event| !event).collect();
    let (sample, scores) = (Sample { competing, ..sample }, rounded(&uniform(4, 60), 8.));
    let c = |weights: &[f64]| sample.weighted(weights).uno_c(&scores, 0.7).unwrap();
    assert_abs_diff_eq!(c(&weights).se().unwrap(), jackknife(&weights, c), epsilon = 1e-8);
}

#[test]
fn unos_c_is_the_weighted_share_of_all_pairs() {
    let (sample, weights, scores) = (Sample::new(80), uniform(3, 80), rounded(&uniform(4, 80), 8.));
    let Sample { time, event, competing } = &sample;
    // Events come just before the censoring with which they are tied.
    let censored: Vec<bool> = (0..80).map(|row| !event[row] && !competing[row]).collect();
    let later: Vec<f64> = (0..80).map(|row| time[row] + 0.01 * f64::from(censored[row])).collect();
    let reverse = EventTimes::new(&later, &censored).unwrap().weights(&weights).unwrap().curve();
    let uncensored = |row: usize| reverse.survival(time[row]).value().unwrap();
    let (mut all, mut concordant) = (0., 0.);
    for case in (0..80).filter(|&row| event[row] && time[row] <= 0.7) {
        for other in 0..80 {
            let seen = match later[other] > time[case] {
                true => uncensored(case),
                false if competing[other] => uncensored(other),
                false => continue,
            };
            let weight = weights[case] * weights[other] / (uncensored(case) * seen);
            let (high, low) = (scores[case], scores[other]);
            all += weight;
            concordant += weight * f64::midpoint(f64::from(high > low), f64::from(high >= low));
        }
    }
    assert_value(&sample.weighted(&weights).uno_c(&scores, 0.7).unwrap(), concordant / all, 1e-13);
}

#[test]
fn bad_input_is_named() {
    let message = |result: hte_core::Result<EventTimes>| result.unwrap_err().to_string();
    assert!(message(EventTimes::new(&[1., -2.], &[true; 2])).contains("row 2: the time"));
    assert!(message(EventTimes::new(&[1.], &[true; 2])).contains("2 statuses for 1"));
    let times = EventTimes::new(&[1., 2.], &[true, false]).unwrap();
    assert!(message(times.clone().weights(&[f64::NAN, 1.])).contains("row 1: the weight"));
    assert!(message(times.clone().competing(&[true, false])).contains("both"));
    assert!(times.uno_c(&[0., f64::NAN], 1.).is_err());
    assert!(times.uno_c(&[0., 1.], 0.5).unwrap().value().is_err());
    assert!(times.weights(&[0., 0.]).unwrap().curve().risk(1.).value().is_err());
}
