mod products;
mod targets;

use approx::assert_abs_diff_eq;
use hte_core::{Cohort, Context, Frame, Learner, Linear, Mean, Model, Names, Result, Seed};
use hte_resample::Split;
use hte_solve::{Family, Firth, Problem, expit, regress};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::*;

/// Plain regression on every covariate, as a user might write it.
struct Glm;
struct Fitted(Linear, Family);

impl Learner for Glm {
    type Output = Mean;
    type Model = Fitted;

    fn fit(&self, cohort: &Cohort, _: &Context) -> Result<Fitted> {
        let names = cohort.covariates().names();
        let x = cohort.covariates().matrix(names)?;
        let family = if cohort.outcome().binary { Family::Logistic } else { Family::Gaussian };
        let weights: Vec<f64> = (0..cohort.len()).map(|row| cohort.weight(row)).collect();
        let problem = Problem::new(x.view(), cohort.y(), family).weights(&weights);
        let fit = regress(&problem, Firth::default())?.coefficients;
        Ok(Fitted(Linear::over(names, fit.intercept, &fit.weights), family))
    }
}

impl Model for Fitted {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        Ok(Mean(self.0.evaluate(covariates)?.into_iter().map(|eta| self.1.mean(eta)).collect()))
    }

    fn columns(&self) -> Names {
        self.0.columns()
    }

    fn linear(&self) -> Option<Linear> {
        Some(self.0.clone())
    }
}

/// The propensity is expit(0.8 x), and treatment lowers the adverse outcome 2x + noise by 1 + x.
fn simulated(rows: usize, seed: u64) -> Cohort {
    let mut rng = Seed(seed).rng();
    let mut normals = || (0..rows).map(|_| rng.sample(StandardNormal)).collect::<Vec<f64>>();
    let (x, other, noise) = (normals(), normals(), normals());
    let treated: Vec<bool> = x.iter().map(|x| rng.random_bool(expit(0.8 * x))).collect();
    let y = (0..rows).map(|r| 2. * x[r] - f64::from(treated[r]) * (1. + x[r]) + noise[r]);
    let frame = Frame::new([("x", x.clone()), ("other", other)]).unwrap();
    Cohort::adverse(frame, y).unwrap().observational(treated).unwrap()
}

/// The true benefit in each target of [`simulated`]. The treated's mean x is by quadrature.
fn truths() -> [(Target, f64); 3] {
    let grid = || (-600..=600).map(|step| f64::from(step) / 100.);
    let density = |x: f64| (-x * x / 2.).exp() * expit(0.8 * x);
    let mean = grid().map(|x| x * density(x)).sum::<f64>() / grid().map(density).sum::<f64>();
    [(Target::Everyone, 1.), (Target::Treated, 1. + mean), (Target::Overlap, 1.)]
}

#[test]
fn intervals_cover_for_every_target_and_fixed_weights_are_too_wide() {
    let (mut covered, mut fixed) = ([[0; 2]; 3], 0);
    for seed in 0..400 {
        let cx = Context::new(Seed(seed));
        let fitted = Propensity::new(Glm).fit(&simulated(600, seed), &cx).unwrap();
        let means = ArmMeans::cross_fit(&Glm, &fitted.cohort, Split::KFold(5), &cx).unwrap();
        let covers = |effect: Result<AverageEffect>, truth| {
            usize::from(effect.unwrap().benefit.covers(truth).unwrap())
        };
        for (covered, (target, truth)) in covered.iter_mut().zip(truths()) {
            covered[0] += covers(fitted.iptw(Weighting::new(target), &cx), truth);
            covered[1] += covers(means.doubly_robust(&fitted.cohort, target), truth);
        }
        fixed += covers(iptw(&fitted.cohort, Weighting::new(Target::Overlap)), 1.);
    }
    println!("of 400, by target, weighted and doubly robust: {covered:?}; fixed weights: {fixed}");
    assert!(covered.as_flattened().iter().all(|count| (364..=392).contains(count)), "{covered:?}");
    assert!(fixed > 394);
}

#[test]
fn the_sandwich_is_the_derivative_by_each_patients_weight() {
    let (cohort, cx) = (simulated(80, 1), Context::default());
    for (target, _) in truths() {
        let effect = |nudged: usize| {
            let weights = (0..80).map(|row| 1. + f64::from(row == nudged) * 1e-4);
            let fitted = Propensity::new(Glm)
                .in_sample(true)
                .fit(&cohort.with_weights(weights).unwrap(), &cx);
            fitted.unwrap().iptw(Weighting::new(target), &cx).unwrap().benefit
        };
        let plain = effect(80);
        let slope = |row| (effect(row).value().unwrap() - plain.value().unwrap()) / 1e-4;
        let se = (0..80).map(slope).fold(0., f64::hypot);
        assert_abs_diff_eq!(plain.se().unwrap(), se, epsilon = 1e-3 * se);
    }
}

#[test]
fn one_right_model_is_enough() {
    let (cohort, cx) = (simulated(20_000, 2), Context::default());
    let zero = || Mean(vec![0.; 20_000]);
    let right_means = ArmMeans::cross_fit(&Glm, &cohort, Split::KFold(2), &cx).unwrap();
    for (means, cohort) in [
        (right_means, cohort.with_propensity([0.5; 20_000]).unwrap()),
        (
            ArmMeans { control: zero(), treated: zero() },
            Propensity::new(Glm).fit(&cohort, &cx).unwrap().cohort,
        ),
    ] {
        let benefit =
            means.doubly_robust(&cohort, Target::Everyone).unwrap().benefit.value().unwrap();
        assert_abs_diff_eq!(benefit, 1., epsilon = 0.08);
        assert_abs_diff_eq!(cohort.mean(&means.scores(&cohort).unwrap()), benefit, epsilon = 1e-9);
    }
}

#[test]
fn weights_have_their_defining_properties() {
    let fitted = Propensity::new(Glm).in_sample(true).fit(&simulated(2000, 3), &Context::default());
    let cohort = fitted.unwrap().cohort;
    let of = |weighting: Weighting| weighting.weights(&cohort).unwrap();
    let arms = cohort.treated().unwrap();
    assert!(of(Weighting::new(Target::Treated)).iter().zip(arms).all(|(&w, &t)| !t || w == 1.));
    assert_abs_diff_eq!(cohort.mean(&of(Weighting::default().stabilised())), 1., epsilon = 0.03);
    let (plain, trimmed) = (of(Weighting::default()), of(Weighting::default().trimmed(0.05)));
    assert!((98..=102).contains(&plain.iter().zip(&trimmed).filter(|(p, t)| t < p).count()));
    assert!(Weighting::default().trimmed(f64::NAN).weights(&cohort).is_err());

    // Overlap weights from a logistic fit balance its columns exactly.
    let balance = balance(&cohort, Weighting::new(Target::Overlap)).unwrap();
    assert!(balance[0].before.value().unwrap() > 0.6);
    assert!(balance.iter().all(|row| row.after.value().unwrap().abs() < 1e-6));
    let overlap = Overlap::of(&cohort, Weighting::new(Target::Treated)).unwrap();
    assert_abs_diff_eq!(
        overlap.treated.effective_size,
        overlap.treated.rows as f64,
        epsilon = 1e-6
    );
    assert_eq!(overlap.control.histogram.iter().sum::<usize>(), overlap.control.rows);
}

#[test]
fn a_pseudo_population_is_balanced_and_keeps_its_patients() {
    let cx = Context::default();
    let cohort = Propensity::new(Glm).fit(&simulated(5000, 4), &cx).unwrap().cohort;
    let drawn = pseudo_population(&cohort, &cx).unwrap();
    assert_eq!((drawn.arm(true).unwrap().len(), drawn.len()), (5000, 10_000));
    assert!(drawn.units().1 < 5000);
    assert!(balance(&drawn, Weighting::default()).unwrap()[0].before.value().unwrap().abs() < 0.08);
}

#[test]
fn copies_of_a_patient_do_not_narrow_an_interval_and_the_direction_sets_the_sign() {
    let y = || (0..20).map(|row| f64::from(!(4..18).contains(&row)));
    let effect = |cohort: Result<Cohort>, copies: usize| {
        let trial = cohort.unwrap().randomised((0..20).map(|row| row < 10)).unwrap();
        iptw(&trial.subset(&(0..20).collect::<Vec<_>>().repeat(copies)), Weighting::default())
            .unwrap()
    };
    let good = effect(Cohort::desirable(Frame::empty(20), y()), 1);
    let bad = effect(Cohort::adverse(Frame::empty(20), y()), 3);
    assert_eq!(format!("{:.2}", good.benefit), "0.20 (-0.28 to 0.68), p = 0.416");
    assert_eq!(format!("{:.2}", bad.benefit), "-0.20 (-0.68 to 0.28), p = 0.416");
    assert_abs_diff_eq!(bad.e_value.estimate.value().unwrap(), 2. + 2_f64.sqrt(), epsilon = 1e-12);
}

#[test]
fn a_small_arm_without_events_is_not_taken_for_certain() {
    let cohort =
        Cohort::adverse(Frame::empty(1000), (0..1000).map(|row| f64::from(row >= 900))).unwrap();
    let treated = |count| cohort.observational((0..1000).map(move |row| row < count)).unwrap();
    let fit = |count| Propensity::new(Glm).fit(&treated(count), &Context::default());
    let effect = iptw(&fit(12).unwrap().cohort, Weighting::default()).unwrap();
    assert_eq!(effect.benefit.covers(0.), Ok(true));
    assert!(fit(3).unwrap_err().to_string().contains("only 3 treated"));
}

#[test]
fn a_certain_arm_names_its_rows() {
    let cohort = Cohort::adverse(Frame::empty(3), [0., 1., 0.]).unwrap();
    let certain = cohort.observational([true, false, true]).unwrap().with_propensity([0.5, 0., 1.]);
    assert!(certain.unwrap_err().to_string().contains("0 or 1 in rows 2, 3"));
}

#[test]
fn patients_are_counted_rather_than_their_rows() {
    // Three patients of a kind are all treated, and each has twenty rows.
    let cohort = simulated(60, 5);
    let treated = cohort.treated().unwrap();
    let few: Vec<usize> = (0..60).filter(|&row| treated[row]).take(3).collect();
    let kinds = (0..60).map(|row| if few.contains(&row) { "secret" } else { ["a", "b"][row % 2] });
    let cohort =
        cohort.with_covariates(Frame::new([("kind", Vec::from_iter(kinds))]).unwrap()).unwrap();
    let repeated = cohort.subset(&(0..60).collect::<Vec<_>>().repeat(20));
    let cx = Context::default();
    let found = positivity::Positivity::new(&repeated, &[0.5; 1200], Target::Everyone).unwrap();
    found.note_thin_overlap(&cx).unwrap();
    assert!(found.violation().unwrap().is_none() && cx.notes().is_empty());
    let balance =
        balance(&repeated.with_propensity([0.5; 1200]).unwrap(), Weighting::default()).unwrap();
    assert_eq!(Vec::from_iter(balance.iter().map(|row| &row.name)), ["kind = a", "kind = b"]);
}

#[test]
fn equal_clusters_give_the_t_test_of_their_means() {
    let means = [1., 4., 2., 6., 3., 8., 0., 1., 3., 2., -1., 1.];
    let cohort = Cohort::desirable(
        Frame::empty(120),
        (0..120).map(|row| means[row / 10] + (row % 2) as f64),
    )
    .and_then(|cohort| {
        cohort.with_clusters(Vec::from_iter((0..120).map(|row| f64::from(row / 10))))
    })
    .and_then(|cohort| cohort.randomised((0..120).map(|row| row < 60)))
    .unwrap();
    // The pooled variance is 4.4, and Student's quantile for ten degrees of freedom is 2.228.
    let (low, high) = iptw(&cohort, Weighting::default()).unwrap().benefit.interval().unwrap();
    assert_abs_diff_eq!(low.midpoint(high), 3., epsilon = 1e-9);
    assert_abs_diff_eq!((high - low) / 2., 2.228 * (4.4_f64 / 3.).sqrt(), epsilon = 1e-3);
}

#[test]
fn clusters_that_choose_patient_by_patient_are_adjusted_for() {
    let mut rng = Seed(6).rng();
    let habit = |row: usize| (row % 20) as f64 / 6. - 1.6;
    let treated: Vec<bool> = (0..4000).map(|row| rng.random_bool(expit(habit(row)))).collect();
    let cohort =
        Cohort::adverse(Frame::empty(4000), (0..4000).map(|row| habit(row) + rng.random::<f64>()))
            .and_then(|cohort| {
                cohort.with_clusters(Vec::from_iter((0..4000).map(|row| f64::from(row % 20))))
            })
            .and_then(|cohort| cohort.observational(treated))
            .unwrap();
    let fitted =
        Propensity::new(hte_data::Encode.then(Glm)).fit(&cohort, &Context::default()).unwrap();
    // The crude difference is about 0.8.
    assert!(
        iptw(&fitted.cohort, Weighting::default()).unwrap().benefit.value().unwrap().abs() < 0.08
    );
}

#[test]
fn errors_have_their_kinds() {
    use hte_core::Error;
    let cohort = simulated(200, 1);
    let split =
        cohort.observational(cohort.covariates().numbers("x").unwrap().iter().map(|&x| x > 0.));
    let error = Propensity::new(Glm).fit(&split.unwrap(), &Context::default()).unwrap_err();
    assert!(matches!(error.root(), Error::NoOverlap(_)));
    assert_eq!(error.to_string().matches("no overlap").count(), 1);
    assert!(matches!(cohort.propensity().unwrap_err().root(), Error::Setting { .. }));
    assert!(matches!("a -> b -> a".parse::<Graph>().unwrap_err().root(), Error::Malformed(_)));
    assert!(matches!(" ".repeat(2_000_000).parse::<Graph>().unwrap_err().root(), Error::Limit(_)));
}
