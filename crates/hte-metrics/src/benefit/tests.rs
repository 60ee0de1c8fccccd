use approx::assert_abs_diff_eq;
use hte_core::{Benefit, Cohort, Context, Direction, Frame, Outcome, Scored, Seed, gather};
use hte_resample::{Bootstrap, Criterion};

use super::*;
use crate::testing::{assert_same, assert_value, figures, rounded, trial, uniform};
use crate::{CalibrationSlope, Evaluation, Maximise, Metric};

/// A trial of a good outcome, from cells of whether treated, good outcomes and patients.
fn counted(cells: &[(bool, usize, usize)]) -> Cohort {
    let rows =
        || cells.iter().flat_map(|&(arm, good, all)| (0..all).map(move |row| (arm, row < good)));
    let cohort =
        Cohort::desirable(Frame::empty(rows().count()), rows().map(|row| f64::from(row.1)));
    cohort.unwrap().randomised(rows().map(|row| row.0)).unwrap()
}

/// Each row's pair of cells, as a number from 0.
fn pairs(cells: &[(bool, usize, usize)]) -> Vec<f64> {
    cells.iter().enumerate().flat_map(|(at, cell)| vec![(at / 2) as f64; cell.2]).collect()
}

fn quick(cohort: &Cohort, scores: &[f64]) -> Evaluation<Benefit> {
    Evaluation::benefit(cohort, scores).unwrap().bootstrap(Bootstrap::new(20))
}

fn flipped(cohort: &Cohort, y: impl Fn(f64) -> f64) -> Cohort {
    let direction =
        if cohort.outcome().sign() > 0. { Direction::Adverse } else { Direction::Desirable };
    let outcome = Outcome { direction, ..cohort.outcome().clone() };
    cohort.with_outcome(outcome, cohort.y().iter().map(|&value| y(value)).collect()).unwrap()
}

#[test]
fn benefit_follows_the_direction_and_has_newcombes_interval() {
    let cohort = counted(&[(true, 4, 10), (false, 2, 10)]);
    assert_value(&average_benefit(&cohort).unwrap(), 0.2, 1e-12);
    assert_value(&average_benefit(&flipped(&cohort, |y| y)).unwrap(), -0.2, 1e-12);
    let interval =
        |cells| format!("{:.4?}", average_benefit(&counted(cells)).unwrap().interval().unwrap());
    assert_eq!(interval(&[(true, 56, 70), (false, 48, 80)]), "(0.0524, 0.3339)");
    assert_eq!(interval(&[(true, 0, 10), (false, 0, 20)]), "(-0.1611, 0.2775)");
}

#[test]
fn a_continuous_benefit_has_welchs_interval() {
    let (y, treated) = ([1., 2., 4., 9., 2., 3., 3.5], [1, 1, 1, 1, 0, 0, 0]);
    let benefit = average_benefit(&(Direction::Desirable, y, treated)).unwrap();
    assert_eq!(format!("{benefit:.3}"), "1.167 (-4.329 to 6.662), p = 0.565");
}

#[test]
fn trials_that_allocate_differently_show_no_false_effect() {
    let cells = [(true, 20, 200), (false, 20, 200), (true, 120, 300), (false, 40, 100)];
    let cohort = counted(&cells).with_groups(pairs(&cells)).unwrap();
    let benefit = average_benefit(&cohort).unwrap();
    assert_value(&benefit, 0., 1e-12);
    assert_value(&Arms::adjusted(&cohort, &Adjustment::Crude).unwrap().average(), 0.08, 1e-12);
    let stratified = (0.09 / 200. * 2. + 0.24 / 300. + 0.24 / 100_f64).sqrt() / 2.;
    assert_abs_diff_eq!(benefit.se().unwrap() / stratified, 1., epsilon = 0.005);
}

#[test]
fn copies_of_a_patient_add_no_precision() {
    let (cohort, scores) = trial(1, 400);
    let rows: Vec<usize> = (0..1200).map(|row| row % 400).collect();
    let errors = |cohort: &Cohort, scores: &[f64]| {
        let evaluation = Evaluation::benefit(cohort, scores).unwrap();
        let (slope, gain) =
            (evaluation.estimate(&CalibrationSlope), evaluation.estimate(&RuleGain::default()));
        [average_benefit(cohort), evaluation.estimate(&Auqc), slope, gain]
            .map(|e| e.unwrap().se().unwrap())
    };
    let copies = errors(&cohort.subset(&rows), &gather(&scores, &rows));
    for (once, thrice) in errors(&cohort, &scores).iter().zip(copies) {
        assert_abs_diff_eq!(thrice / once, 1., epsilon = 0.01);
    }
}

#[test]
fn an_observational_cohort_is_never_compared_unadjusted() {
    let (cohort, scores) = trial(1, 50);
    let cohort = cohort.observational(cohort.treated().unwrap().to_vec()).unwrap();
    assert!(average_benefit(&cohort).is_err() && auqc(&cohort, &scores).is_err());
    assert!(
        Arms::adjusted(&cohort.with_propensity([0.5; 50]).unwrap(), &Adjustment::Crude).is_err()
    );
}

#[test]
fn the_interaction_test_is_that_of_a_logistic_model_with_firth_where_needed() {
    for events in [7, 0] {
        let cells = [(true, 20, 50), (false, 15, 60), (true, events, 40), (false, 12, 45)];
        let (cohort, side) = (counted(&cells), pairs(&cells));
        let arm = |row: usize| f64::from(cohort.treated().unwrap()[row]);
        let x = ndarray::Array2::from_shape_fn((195, 3), |(row, j)| {
            [arm(row), side[row], arm(row) * side[row]][j]
        });
        let problem = hte_solve::Problem::new(x.view(), cohort.y(), hte_solve::Family::Logistic);
        let fit = hte_solve::regress(&problem, hte_solve::Firth::IfSeparated).unwrap();
        let table = quick(&cohort, &side).harm_and_benefit(0.).unwrap().overall;
        let test = table.interaction.relative.unwrap();
        assert_eq!(
            (table.interaction.firth, table.predicted_benefit.firth),
            (fit.firth, fit.firth)
        );
        assert_value(test.contrast.as_ref().unwrap(), fit.coefficients.weights[2].exp(), 1e-5);
        let p = hte_core::two_sided_p(fit.coefficients.weights[2] / fit.standard_errors()[3]);
        assert_abs_diff_eq!(test.p().unwrap(), p, epsilon = if fit.firth { 2e-3 } else { 1e-6 });
        assert_value(&table.predicted_harm.nnt.unwrap(), 1. / 0.15, 1e-9);
    }
}

#[test]
fn subgroups_cross_columns_and_their_test_is_cochrans_q() {
    let (cohort, _) = trial(2, 900);
    let sex =
        (0..900).map(|row| if row < 9 { f64::NAN } else { f64::from(row % 2) }).collect::<Vec<_>>();
    let cohort =
        cohort.with_covariates(cohort.covariates().clone().with("sex", sex).unwrap()).unwrap();
    let arms = Arms::new(&cohort).unwrap();
    let table = arms.subgroups(&[SubgroupBy::cut("x", 0.5), SubgroupBy::column("sex")]).unwrap();
    assert_eq!((table.missing, table.subgroups[2].label.as_str()), (9, "x > 0.5, sex = 0"));
    let benefits = || table.subgroups.iter().map(|group| &group.arms.benefit);
    let sum = |power| {
        benefits().map(|b| b.value().unwrap().powi(power) / b.se().unwrap().powi(2)).sum::<f64>()
    };
    assert_value(&table.interaction.absolute.chi_square, sum(2) - sum(1).powi(2) / sum(0), 1e-9);
    assert_eq!(table.interaction.absolute.freedom, 3);
    assert_eq!(arms.subgroups(&[SubgroupBy::column("x")]).unwrap().subgroups[0].arms.patients, 450);
    for bad in [SubgroupBy::Levels("x".into()), SubgroupBy::column("y"), SubgroupBy::Group] {
        assert!(arms.subgroups(&[bad]).is_err());
    }
}

#[test]
fn the_published_auc_benefit_follows_its_definition() {
    let (cohort, scores) = trial(3, 301);
    for scores in [rounded(&scores, 40.), scores] {
        let benefit = |keep: &dyn Fn(usize) -> bool| {
            Arms::adjusted(&cohort, &Adjustment::Crude)
                .unwrap()
                .compare(keep)
                .benefit
                .value()
                .unwrap()
        };
        let delta = |step: i32| {
            let cut =
                hte_solve::quantile(&scores, f64::from(25 + 5 * step) / 100. + 1e-12).unwrap();
            100. * (benefit(&|row| scores[row] > cut) - benefit(&|row| scores[row] <= cut))
        };
        let area: f64 = (0..10).map(|step| 5. * delta(step).midpoint(delta(step + 1))).sum();
        assert_abs_diff_eq!(
            quick(&cohort, &scores).value(&AucBenefit::published()).unwrap(),
            area,
            epsilon = 1e-8
        );
    }
}

#[test]
fn a_binary_modifier_is_shared_pro_rata_unless_published() {
    let cells = [(true, 25, 50), (false, 25, 50), (true, 50, 50), (false, 0, 50)];
    let evaluation = quick(&counted(&cells), &pairs(&cells));
    assert!(evaluation.value(&AucBenefit::published()).is_err());
    let curve = evaluation.benefit_curve().unwrap().curve;
    assert_value(&curve[5].value, 100., 1e-9);
    assert_value(&curve[0].value, 100. * 100. / 150., 1e-9);
}

#[test]
fn tuning_takes_the_median_over_the_same_resamples_as_one_by_one() {
    let (plain, scores) = trial(4, 700);
    let folds: Vec<usize> = (0..700).map(|row| row % 7 / 2).collect();
    let labels = |of: fn(usize) -> usize| (0..700).map(|row| of(row) as f64).collect::<Vec<_>>();
    let grouped = plain
        .with_groups(labels(|row| row % 7 / 2))
        .unwrap()
        .with_patients(labels(|row| row % 490))
        .unwrap();
    let noisy = uniform(5, 700).iter().zip(plain.y()).map(|(u, y)| 1e6 + 1e3 * (u + y)).collect();
    let continuous = plain.with_outcome(Outcome::continuous("y"), noisy).unwrap();
    let continuous = continuous.with_weights(uniform(6, 700)).unwrap();
    let floored = scores.iter().map(|score| score.max(0.)).collect();
    let candidates = [
        rounded(&scores, 500.),
        rounded(&scores, 20.),
        floored,
        scores,
        vec![0.1; 700],
        vec![f64::NAN; 700],
    ];
    let (candidates, cx, bootstrap) =
        (candidates.map(Benefit), Context::new(Seed(2)), Bootstrap::new(45));
    for cohort in [plain, grouped, continuous] {
        let resamples = bootstrap.resamples(&cohort, &cx).unwrap();
        for metric in [AucBenefit::default(), AucBenefit::published()] {
            let fast =
                metric.median_of(bootstrap).score(&cohort, &candidates, &folds, &cx).unwrap();
            for (candidate, fast) in candidates.iter().zip(fast) {
                let slow = Scored::new(&cohort, candidate.to_vec(), Some(folds.clone()))
                    .ok()
                    .and_then(|scored| {
                        let evaluation = Evaluation::benefit(&cohort, &scored).unwrap();
                        let area = metric.prepare(&evaluation).unwrap();
                        hte_solve::median(
                            &resamples.map(|counts| area(counts).unwrap_or(f64::NAN)).unwrap(),
                        )
                    });
                assert_eq!(fast.is_some(), slow.is_some());
                approx::assert_relative_eq!(
                    fast.unwrap_or(0.),
                    slow.unwrap_or(0.),
                    max_relative = 1e-4
                );
            }
        }
    }
}

#[test]
fn a_resample_by_counts_is_the_resample_by_rows() {
    let (cohort, scores) = trial(5, 200);
    let evaluation = quick(&cohort, &rounded(&scores, 100.));
    fn check(evaluation: &Evaluation<Benefit>, metric: impl Metric<Benefit>) {
        let by_rows = |scored: &Scored| Evaluation::benefit(&scored.cohort, scored)?.value(&metric);
        let ends = |estimate: Estimate| <[f64; 2]>::from(estimate.interval().unwrap()).map(Some);
        assert_same(
            &ends(evaluation.estimate(&metric).unwrap()),
            &ends(evaluation.estimate(&by_rows).unwrap()),
        );
    }
    check(&evaluation, AucBenefit::default());
    check(&evaluation, Auqc);
    check(&evaluation, CForBenefit);
    check(&evaluation, RuleGain::default());
}

#[test]
fn a_constant_within_each_fold_ranks_nobody() {
    let (cohort, _) = trial(6, 300);
    let folds: Vec<usize> = (0..300).map(|row| usize::MAX - row % 3).collect();
    let scored =
        Scored::new(&cohort, (0..300).map(|row| 0.1 * f64::from(row % 3)).collect(), Some(folds))
            .unwrap();
    let evaluation = Evaluation::benefit(&cohort, &scored).unwrap().bootstrap(Bootstrap::new(20));
    let all = evaluation.performance(0.).unwrap();
    for area in [&all.auc_benefit.area, &all.qini.above_random, &all.toc.area] {
        assert_eq!((area.value(), area.interval()), (Ok(0.), Ok((0., 0.))));
    }
    assert_value(&all.c_for_benefit.unwrap(), 0.5, 1e-12);
    assert!(all.calibration.slope.value().is_err());
    assert_ne!(evaluation.pooled().value(&AucBenefit::default()).unwrap(), 0.);
}

#[test]
fn the_qini_curve_follows_its_definition_and_benchmarks() {
    let small =
        Evaluation::benefit(&(Direction::Desirable, [1, 0, 1, 1], [1, 0, 0, 1]), &[4., 3., 2., 2.]);
    // Heights of 1/2, 1/2 and, after the tied pair, (2 − 1·2/2)/2.
    assert_abs_diff_eq!(
        small.unwrap().value(&Auqc).unwrap(),
        0.5 / 8. + 0.5 * 0.75,
        epsilon = 1e-12
    );
    let unequal =
        quick(&counted(&[(true, 45, 90), (false, 5, 10)]), &uniform(1, 100)).qini().unwrap();
    assert_value(&unequal.curve[100].value, 0., 1e-12);
    let paper =
        quick(&counted(&[(true, 340, 400), (false, 290, 400)]), &uniform(1, 800)).qini().unwrap();
    assert_value(&paper.random, 0.0625, 1e-12);
    assert_abs_diff_eq!(paper.optimal.unwrap(), 0.484, epsilon = 5e-4);
    let cells = [(true, 5, 50), (false, 45, 50), (true, 30, 50), (false, 25, 50)];
    let harmful = quick(&counted(&cells), &pairs(&cells)).qini().unwrap();
    assert!(
        harmful.random.value().unwrap() < 0. && harmful.normalised.unwrap().value().unwrap() > 0.
    );
}

#[test]
fn the_c_for_benefit_of_equal_arms_is_that_of_matched_pairs() {
    let (scores, y) = (uniform(1, 120), rounded(&uniform(2, 120), 1.));
    let treated: Vec<bool> = (0..120).map(|row| row % 2 == 0).collect();
    let [mut a, mut b] = [0, 1].map(|arm| (arm..120).step_by(2).collect::<Vec<usize>>());
    [&mut a, &mut b]
        .into_iter()
        .for_each(|rows| rows.sort_by(|&i, &j| scores[i].total_cmp(&scores[j])));
    let observed: Vec<f64> = a.iter().zip(&b).map(|(&a, &b)| y[a] - y[b]).collect();
    let count = |f: fn(&f64, &f64) -> bool| {
        (0..60)
            .flat_map(|i| (0..i).map(move |j| (i, j)))
            .filter(|&(i, j)| f(&observed[i], &observed[j]))
            .count() as f64
    };
    let c = c_for_benefit(&(Direction::Desirable, &y, &treated), &scores).unwrap();
    assert_value(&c, count(f64::gt) / count(f64::ne), 1e-9);
}

#[test]
fn a_decile_with_one_arm_is_undefined_and_the_others_stand() {
    let treated: Vec<bool> = (0..200).map(|row| row < 20 || row % 2 == 0).collect();
    let cohort = Cohort::desirable(Frame::empty(200), rounded(&uniform(1, 200), 1.))
        .unwrap()
        .randomised(treated)
        .unwrap();
    let evaluation = quick(&cohort, &(0..200).map(f64::from).collect::<Vec<_>>());
    let defined = |groups: Vec<BenefitGroup>| {
        groups.iter().map(|g| g.observed.benefit.value().is_ok()).collect::<Vec<_>>()
    };
    assert_eq!(
        defined(evaluation.benefit_groups(10).unwrap()),
        (0..10).map(|g| g > 0).collect::<Vec<_>>()
    );
    assert_eq!(defined(evaluation.benefit_groups_within_arms(10).unwrap()), [true; 10]);
}

#[test]
fn true_benefits_are_calibrated_and_their_rule_gains_what_it_should() {
    let (cohort, benefit) = trial(7, 40_000);
    let evaluation = quick(&cohort, &benefit);
    let (calibration, rule) = (evaluation.calibration().unwrap(), evaluation.rule(0.).unwrap());
    assert_value(&calibration.slope, 1., 0.12);
    assert_value(&calibration.intercept, 0., 0.015);
    assert_value(&rule.gain_over_none, 0.05, 0.01);
    assert_value(&rule.gain_over_all, 0.05, 0.01);
    assert_value(
        &rule.value,
        rule.treat_all.value().unwrap() - rule.gain_over_all.value().unwrap(),
        1e-12,
    );
    let doubled: Vec<f64> = benefit.iter().map(|benefit| 2. * benefit).collect();
    let extreme = quick(&cohort, &doubled).calibration().unwrap();
    assert_value(&extreme.slope, calibration.slope.value().unwrap() / 2., 1e-9);
    assert_value(&extreme.e_average, 0.1, 0.015);
    assert_value(&extreme.e_90, 0.18, 0.03);
    assert!(
        extreme.e_50.interval().unwrap().0 > 0.07 && calibration.e_50.interval().unwrap().0 < 0.005
    );
}

#[test]
fn doubly_robust_scores_mend_wrong_propensities() {
    let (x, luck) = (uniform(1, 2000), uniform(2, 2000));
    let treated: Vec<bool> = x.iter().zip(&luck).map(|(x, luck)| *luck < 0.1 + 0.8 * x).collect();
    let [control, treatment] =
        [5., 4.].map(|slope| x.iter().map(|x| slope * x).collect::<Vec<_>>());
    let y = (0..2000).map(|row| if treated[row] { treatment[row] } else { control[row] });
    let cohort =
        Cohort::adverse(Frame::empty(2000), y).unwrap().observational(treated.clone()).unwrap();
    let evaluation = quick(&cohort.with_propensity([0.5; 2000]).unwrap(), &x);
    assert!(evaluation.arms().unwrap().average().value().unwrap() < 0.);
    // Under the right outcome models each score is the benefit x, which is uniform.
    let all = evaluation.doubly_robust(&x).unwrap().performance(0.5).unwrap();
    assert_value(&all.average.benefit, 0.5, 0.02);
    assert_value(&all.auc_benefit.area, 25., 0.7);
    assert_value(&all.toc.area, 0.25, 0.01);
    assert_value(&all.qini.above_random, 1. / 12., 0.003);
    assert_value(&all.quartiles[3].observed.benefit, 0.875, 0.02);
    assert_value(&all.rule.gain_over_none, 0.375, 0.02);
}

#[test]
fn figures_ignore_row_order_the_scale_of_weights_and_the_outcomes_coding() {
    for seed in 0..4 {
        let (cohort, scores) = trial(seed, 240);
        let (scores, weights) = (rounded(&scores, [10., 1e3][seed as usize % 2]), uniform(99, 240));
        let weighted =
            |scale: f64| cohort.with_weights(weights.iter().map(|w| scale * (w + 0.2))).unwrap();
        let all = |cohort: &Cohort, scores: &[f64]| quick(cohort, scores).performance(0.).unwrap();
        let (cohort, rows) = (weighted(1.), (0..240).map(|row| row * 77 % 240).collect::<Vec<_>>());
        let base = all(&cohort, &scores);
        assert_same(
            &figures(&base),
            &figures(&all(&cohort.subset(&rows), &gather(&scores, &rows))),
        );
        assert_same(&figures(&base), &figures(&all(&weighted(1e6), &scores)));
        let ranked = |all: BenefitPerformance| {
            figures(&(
                all.auc_benefit,
                all.qini,
                all.toc,
                all.c_for_benefit,
                all.rule.gain_over_all,
            ))
        };
        let monotone: Vec<f64> = scores.iter().map(|score| (9. * score).exp_m1()).collect();
        assert_same(&ranked(base.clone()), &ranked(all(&cohort, &monotone)));
        assert_same(&ranked(base), &ranked(all(&flipped(&cohort, |y| 1. - y), &scores)));
    }
}

#[test]
fn the_bundle_has_the_intervals_of_its_parts_for_any_number_of_threads() {
    let (cohort, scores) = trial(8, 300);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let all =
        pool.install(|| Evaluation::benefit(&cohort, &scores).unwrap().performance(0.)).unwrap();
    assert_eq!(all.auc_benefit.area, auc_benefit(&cohort, &scores).unwrap());
    assert_eq!(all.qini.area, auqc(&cohort, &scores).unwrap());
    assert_eq!(all.toc.area, held_out_test(&autoc(&cohort, &scores).unwrap()));
    assert_eq!(all.c_for_benefit, c_for_benefit(&cohort, &scores).ok());
}

#[test]
fn tiny_trials_and_trials_without_events_are_ordinary_input() {
    for seed in 0..120 {
        let rows = 2 + seed as usize % 30;
        let y = rounded(&uniform(seed, rows), [1., 0.51, 0.1, 7.][seed as usize % 4]);
        let y = y.iter().map(|&y| if seed % 4 == 3 { y } else { y.min(1.) });
        let cohort = Cohort::adverse(Frame::empty(rows), y)
            .unwrap()
            .randomised((0..rows).map(|row| row % 3 == 0));
        let groups: Vec<f64> =
            (0..rows).map(|row| (row / [1, 2, 5, 99, 3][seed as usize % 5]) as f64).collect();
        // Groups are refused if those with one arm hold over a tenth of the patients.
        let cohort = cohort.unwrap();
        let cohort = cohort.with_groups(groups).unwrap_or(cohort);
        let scores = rounded(&uniform(seed + 500, cohort.len()), [0.1, 2., 99.][seed as usize % 3]);
        let all = quick(&cohort, &scores).performance(0.5).unwrap();
        assert!(!figures(&all).is_empty() && all.average.benefit.value().is_ok());
    }
}

#[test]
fn resamples_that_lose_an_arm_are_counted() {
    let area = |treated| {
        auqc(&counted(&[(true, 1, treated), (false, 20, 40)]), &uniform(1, 40 + treated)).unwrap()
    };
    assert!(area(3).interval().is_ok() && (25..70).contains(&area(3).undefined_resamples()));
    assert!(area(1).value().is_ok() && area(1).interval().is_err());
}

#[test]
fn any_metric_compares_in_pairs_and_tunes() {
    let (cohort, truth) = trial(9, 3000);
    let (noise, evaluation) = (uniform(77, 3000), Evaluation::benefit(&cohort, &truth).unwrap());
    let gain = evaluation.compare(&Autoc, &noise).unwrap();
    assert!(gain.interval().unwrap().0 > 0. && gain.p().unwrap() < 0.01);
    assert_eq!(evaluation.compare(&RuleGain::default(), &truth).unwrap().p(), Some(1.));
    let candidates = [noise, truth].map(Benefit);
    let scores = Maximise(QiniAboveRandom)
        .score(&cohort, &candidates, &[0; 3000], &Context::default())
        .unwrap();
    assert!(scores[1] > scores[0]);
}

/// How often the AUTOC and the AUC-benefit of noise exclude 0 in trials of twelve clusters, which are
/// `paired` or else of very uneven size.
fn false_rankings(paired: bool, trials: u64) -> [f64; 2] {
    let rejects = |seed: u64| {
        let [levels, sizes, coins] = [0, 1, 2].map(|part| uniform(5 * seed + part, 12));
        let size = |at: usize| if paired { 20 } else { (3.5 * sizes[at]).exp() as usize + 3 };
        let cluster: Vec<usize> = (0..12).flat_map(|at| vec![at; size(at)]).collect();
        let [noise, scores] = [3, 4].map(|part| uniform(5 * seed + part, cluster.len()));
        let y = cluster.iter().zip(noise).map(|(&at, noise)| 0.5 * levels[at] + noise);
        let labels = |per: usize| Vec::from_iter(cluster.iter().map(|&at| (at / per) as f64));
        let cohort = Cohort::adverse(Frame::empty(cluster.len()), y).unwrap();
        let cohort = if paired { cohort.with_groups(labels(2)).unwrap() } else { cohort };
        let treated = cluster.iter().map(|&at| (at % 2 == 0) == (coins[at / 2] < 0.5));
        let cohort = cohort.with_clusters(labels(1)).unwrap().randomised(treated).unwrap();
        let evaluation = Evaluation::benefit(&cohort, &scores).unwrap();
        let bootstrap = if paired { Bootstrap::new(200).clustered() } else { Bootstrap::new(200) };
        let evaluation = evaluation.bootstrap(bootstrap);
        [evaluation.estimate(&Autoc), evaluation.estimate(&AucBenefit::default())]
            .map(|figure| figure.unwrap().covers(0.) == Ok(false))
    };
    let found: Vec<[bool; 2]> = (0..trials).map(rejects).collect();
    [0, 1].map(|at| found.iter().filter(|own| own[at]).count() as f64 / trials as f64)
}

#[test]
fn rankings_keep_their_level_with_twelve_clusters() {
    for paired in [true, false] {
        let shares = false_rankings(paired, 1000);
        println!("paired: {paired}; AUTOC and AUC-benefit reject {shares:?}");
        assert!(shares.iter().all(|share| (0.01..=0.065).contains(share)), "{shares:?}");
    }
}
