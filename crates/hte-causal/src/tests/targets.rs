//! Whose effect is estimated, and the overlap that it needs.

use hte_core::Error;
use hte_metrics::Arms;

use super::*;
use crate::positivity::trimmed_by_variance;

/// Uniform `x` and `z` on 0 to 1, with the propensity `e(x, z)`. Treatment adds `x` to 2x² + noise.
fn cohort(rows: usize, e: impl Fn(f64, f64) -> f64) -> Cohort {
    let mut rng = Seed(7).rng();
    let [x, z, noise]: [Vec<f64>; 3] = [(); 3].map(|()| (0..rows).map(|_| rng.random()).collect());
    let treated: Vec<bool> = (0..rows).map(|row| rng.random_bool(e(x[row], z[row]))).collect();
    let y = (0..rows).map(|r| 2. * x[r] * x[r] + f64::from(treated[r]) * x[r] + noise[r]);
    let frame = Frame::new([("x", x.clone()), ("z", z)]).unwrap();
    Cohort::desirable(frame, y).unwrap().observational(treated).unwrap()
}

/// A propensity model that is given: any function of `x` and `z`.
#[derive(Clone, Copy)]
struct Known(fn(f64, f64) -> f64);

impl Learner for Known {
    type Output = Mean;
    type Model = Self;

    fn fit(&self, _: &Cohort, _: &Context) -> Result<Self> {
        Ok(*self)
    }
}

impl Model for Known {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        let (x, z) = (covariates.numbers("x")?, covariates.numbers("z")?);
        Ok(Mean(x.iter().zip(z.iter()).map(|(&x, &z)| self.0(x, z)).collect()))
    }

    fn columns(&self) -> Names {
        vec!["x".into(), "z".into()]
    }
}

/// The flags that the refusal of `target` offers, or none if there is no refusal.
fn offers<L: Learner<Output = Mean>>(
    learner: L,
    cohort: &Cohort,
    target: Target,
) -> Option<String> {
    let error = Propensity::new(learner).target(target).fit(cohort, &Context::default()).err()?;
    assert!(matches!(error.root(), Error::NoOverlap(_)));
    let flags = ["--target treated", "--target overlap", "--restrict-to-overlap"];
    Some(
        Vec::from_iter(flags.into_iter().filter(|flag| error.to_string().contains(flag))).join(" "),
    )
}

#[test]
fn trimming_solves_the_equations_of_crump_et_al_for_uniform_propensities() {
    let e: Vec<f64> = (0..20_000).map(|row| (f64::from(row) + 0.5) / 20_000.).collect();
    let kept = |target| {
        let gone = trimmed_by_variance(&cohort(20_000, |x, _| x), &e, target).unwrap();
        let kept: Vec<f64> = (0..e.len()).filter(|&row| !gone[row]).map(|row| e[row]).collect();
        (kept[0], kept[kept.len() - 1])
    };

    // 1 / (α(1 − α)) is twice the mean of 1 / (e(1 − e)) from α to 1 − α.
    let (low, high) = kept(Target::Everyone);
    let mean = 2. * ((1. - low) / low).ln() / (1. - 2. * low);
    assert_abs_diff_eq!(1. / (low * (1. - low)), 2. * mean, epsilon = 0.01);
    assert_abs_diff_eq!(low + high, 1., epsilon = 1e-3);

    // 1 / (1 − α) is twice the mean of 1 / (1 − e) among the treated below α.
    let (low, high) = kept(Target::Treated);
    let mean = (-(1. - high).ln() - high) / (high * high / 2.);
    assert_abs_diff_eq!(1. / (1. - high), 2. * mean, epsilon = 0.01);
    assert_eq!((low, kept(Target::Overlap)), (e[0], (e[0], e[19_999])));
}

#[test]
fn a_rare_treatment_keeps_its_best_matched_patients() {
    // Under 2% are treated, and most of those have a propensity of 0.8.
    let e: fn(f64, f64) -> f64 = |x, _| match x {
        0.98.. => 0.8,
        0.96.. => 0.1,
        _ => 1e-5,
    };
    let (cohort, cx) = (cohort(20_000, e), Context::default());
    let fitted = Propensity::new(Known(e)).target(Target::Treated).fit(&cohort, &cx).unwrap();
    assert_eq!(
        fitted.cohort.propensity().unwrap(),
        &*Known(e).predict(cohort.covariates()).unwrap()
    );
    let effect = iptw(&fitted.cohort, Weighting::new(Target::Treated)).unwrap().benefit;
    assert_abs_diff_eq!(effect.value().unwrap(), (0.8 * 0.99 + 0.1 * 0.97) / 0.9, epsilon = 0.08);

    let restricted = Propensity::new(Known(e)).restricted(true).fit(&cohort, &cx).unwrap();
    let x = restricted.cohort.covariates().numbers("x").unwrap();
    let all = cohort.covariates().numbers("x").unwrap();
    assert_eq!(x.len(), all.iter().filter(|&&x| x >= 0.96).count());
    assert!(x.iter().all(|&x| x >= 0.96) && restricted.left_out[0].contains("low \"x\""));
}

#[test]
fn only_a_target_that_needs_the_missing_arm_is_stopped() {
    let targets = |cohort: &Cohort| Target::ALL.map(|target| offers(Glm, cohort, target));
    let all = "--target treated --target overlap --restrict-to-overlap";
    let not_treated = || Some("--target overlap --restrict-to-overlap".to_owned());

    let never = cohort(2000, |x, _| if x > 0.7 { 0. } else { 0.5 });
    assert_eq!(targets(&never), [Some(all.into()), None, None]);
    let always = cohort(2000, |x, _| if x > 0.7 { 1. } else { 0.5 });
    assert_eq!(targets(&always), [not_treated(), not_treated(), None]);
    for rows in [200, 2000] {
        let parted = cohort(rows, |x, _| f64::from(x > 0.5));
        assert_eq!(offers(Glm, &parted, Target::Overlap), Some(String::new()));
    }
}

#[test]
fn a_rule_that_the_model_smooths_over_gets_no_weight_in_the_treated() {
    let (never, cx) = (cohort(2000, |x, _| if x > 0.7 { 0. } else { 0.5 }), Context::default());
    let fitted = Propensity::new(Glm).target(Target::Treated).fit(&never, &cx).unwrap();
    let x = never.covariates().numbers("x").unwrap();
    for (&x, &e) in x.iter().zip(fitted.cohort.propensity().unwrap()) {
        assert!(if x > 0.71 { e < 0.005 } else { x > 0.69 || (e - 0.5).abs() < 0.1 }, "{x}, {e}");
    }
    assert!(
        fitted.outside_target[0].contains("\"x\" is at least 0.7") && fitted.left_out.is_empty()
    );

    // The treated have x from 0 to 0.7, and so a mean benefit of 0.35.
    let effect = iptw(&fitted.cohort, Weighting::new(Target::Treated)).unwrap().benefit;
    assert_eq!(effect.covers(0.35), Ok(true), "{effect}");

    let training = Propensity::new(Glm).fit_for_training(&never, &cx).unwrap();
    assert_eq!(training.len(), 2000);
    assert!(training.propensity().unwrap().iter().all(|&e| e > 0.006));
}

#[test]
fn a_corner_of_two_covariates_is_found_even_if_the_model_shrinks_it() {
    // The corner holds 9% of the patients, and no end of one covariate lacks an arm.
    let corner = cohort(4000, |x, z| if x > 0.7 && z > 0.7 { 0. } else { 0.5 });
    let shrunk = Known(|x, z| if x > 0.7 && z > 0.7 { 0.04 } else { 0.5 });
    let message =
        Propensity::new(shrunk).fit(&corner, &Context::default()).unwrap_err().to_string();
    assert!(message.contains("high \"x\"") && message.contains("high \"z\""), "{message}");
    assert!(!message.contains("--target") && message.contains("--restrict-to-overlap"));
    assert_eq!(offers(shrunk, &corner, Target::Treated), None);
}

#[test]
fn the_scores_of_a_target_give_its_effect_overall_and_in_subgroups() {
    let cohort = cohort(40_000, |x, _| x);
    let x = cohort.covariates().numbers("x").unwrap();
    let cohort = cohort.with_propensity(x.iter()).unwrap();
    // The outcome models are wrong, so the propensities must do the work.
    let means = ArmMeans { control: Mean(vec![1.; 40_000]), treated: Mean(x.to_vec()) };

    // The means of x under the densities x and x(1 − x), overall and below a half.
    for (target, overall, lower) in
        [(Target::Treated, 2. / 3., 1. / 3.), (Target::Overlap, 0.5, 0.3125)]
    {
        let scores = means.robust_scores_in(&cohort, target).unwrap();
        let arms =
            Arms::doubly_robust(&target.population(&cohort).unwrap(), &scores.benefit).unwrap();
        let (ours, direct) =
            (arms.average(), means.doubly_robust(&cohort, target).unwrap().benefit);
        assert_abs_diff_eq!(ours.value().unwrap(), direct.value().unwrap(), epsilon = 1e-9);
        assert_abs_diff_eq!(ours.se().unwrap() / direct.se().unwrap(), 1., epsilon = 1e-3);
        for (found, truth) in [(ours, overall), (arms.compare(|row| x[row] < 0.5).benefit, lower)] {
            assert_abs_diff_eq!(found.value().unwrap(), truth, epsilon = 3. * found.se().unwrap());
        }
    }
}
