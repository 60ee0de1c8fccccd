use hte_core::{
    AnyLearner, Benefit, Cohort, Context, Frame, Learner, Model, PatientRows, Result, Seed,
};
use hte_solve::expit;
use rand::RngExt;

use super::*;
use crate::Regression;

/// An observational cohort with an adverse outcome, confounded by `x1`, and each row's true benefit.
fn confounded(rows: usize, risk: impl Fn(&[f64], f64) -> f64) -> (Cohort, Vec<f64>) {
    let mut rng = Seed(5).rng();
    let x = ndarray::Array2::from_shape_fn((rows, 4), |_| rng.random_range(-1.0..1.));
    let treated: Vec<bool> =
        (0..rows).map(|row| rng.random_bool(expit(1.5 * x[[row, 0]]))).collect();
    let risk = |row: usize, arm: bool| risk(&x.row(row).to_vec(), arm.into());
    let y: Vec<f64> =
        (0..rows).map(|row| rng.random_bool(risk(row, treated[row])).into()).collect();
    let cohort = Cohort::adverse(Frame::from_array(x.view()).unwrap(), y).unwrap();
    (
        cohort.observational(treated).unwrap(),
        (0..rows).map(|row| risk(row, false) - risk(row, true)).collect(),
    )
}

/// The root mean squared error, after checking that saving and loading changes no prediction.
fn error(learner: &AnyLearner<Benefit>, (cohort, truth): &(Cohort, Vec<f64>)) -> f64 {
    let model = learner.fit(cohort, &Context::default()).unwrap();
    let predicted = model.predict(cohort.covariates()).unwrap();
    let loaded = crate::loader().load::<Benefit>(&model.save(PatientRows::Omit).unwrap()).unwrap();
    assert_eq!(
        loaded.predict(&cohort.covariates().select(&loaded.columns()).unwrap()).unwrap(),
        predicted
    );
    cohort
        .mean(&predicted.iter().zip(truth).map(|(a, b)| (a - b).powi(2)).collect::<Vec<_>>())
        .sqrt()
}

#[test]
fn every_learner_finds_a_linear_modifier_despite_confounding() {
    // The benefit has a mean of 0.1 and a standard deviation of 0.14; the crude difference is −0.01.
    let data = confounded(4_000, |x, t| 0.5 + 0.25 * x[0] + (0.5 - t) * (0.1 + 0.25 * x[1]));
    let learners = [
        RLearner::new(Regression::new()).boxed(),
        RLearner::sparse_interactions().boxed(),
        DrLearner::new(Regression::new()).boxed(),
        XLearner::new(Regression::new()).boxed(),
        AugmentedTian::new().boxed(),
        Auto::new().boxed(),
    ];
    for (at, learner) in learners.iter().enumerate() {
        assert!(error(learner, &data) < 0.06, "learner {at}");
    }
}

#[test]
fn a_constant_odds_ratio_gives_more_benefit_at_higher_risk() {
    // The benefit has a standard deviation of 0.07.
    let data = confounded(4_000, |x, t| expit(-1.5 + 1.8 * x[0] - t));
    let learners = [
        RiskBased::constant_odds_ratio().boxed(),
        RiskBased::spline(3).boxed(),
        SLearner::new(Regression::new()).boxed(),
    ];
    for (at, learner) in learners.iter().enumerate() {
        assert!(error(learner, &data) < 0.04, "learner {at}");
    }
}

#[test]
fn with_nothing_to_find_the_default_is_nearly_constant() {
    let (cohort, _) = confounded(2_000, |x, t| 0.5 + 0.25 * x[0] - 0.1 * t);
    let model = Auto::new().fit(&cohort, &Context::default()).unwrap();
    let predicted = model.predict(cohort.covariates()).unwrap();
    let mean = cohort.mean(&predicted);
    assert!(
        cohort.mean(&predicted.iter().map(|b| (b - mean).powi(2)).collect::<Vec<_>>()).sqrt()
            < 0.025
    );
    approx::assert_relative_eq!(
        model.candidates().iter().map(|candidate| candidate.weight).sum::<f64>(),
        1.,
        epsilon = 1e-12
    );
}

#[test]
fn a_candidate_of_ones_own_is_weighed_by_how_well_it_does() {
    let (cohort, _) = confounded(3_000, |x, t| 0.5 + (0.5 - t) * 0.6 * x[1]);
    let line = |column| hte_data::Select::new([column]).then(Regression::new());
    let scale = hte_metrics::Scale::Absolute;
    let auto = Auto::new().candidate("right", scale, 1., line("x2"));
    let model = auto.candidate("wrong", scale, 1., line("x3")).fit(&cohort, &Context::default());
    let model = model.unwrap();
    let weight = |name| model.candidates().iter().find(|own| own.name == name).unwrap().weight;
    // The right one has half of the prior among those that find the line, and fits no better than they do.
    assert!(
        (0.3..0.6).contains(&weight("right")) && weight("wrong") == 0.,
        "{:?}",
        model.candidates()
    );
}

/// A trial of alternating arms, whose adverse outcome is drawn by `y(row, treated, chance)`.
fn trial(covariates: Frame, y: impl Fn(usize, f64, f64) -> f64) -> Result<Cohort> {
    let (rows, mut rng) = (covariates.len(), Seed(7).rng());
    let y = (0..rows).map(|row| y(row, (row % 2) as f64, rng.random()));
    Cohort::adverse(covariates, y)?.randomised((0..rows).map(|row| row % 2 == 1))
}

fn uniform(rows: usize, seed: u64) -> Vec<f64> {
    let mut rng = Seed(seed).rng();
    (0..rows).map(|_| rng.random_range(-1.0..1.)).collect()
}

#[test]
fn a_mostly_missing_column_and_its_gap_are_both_modifiers() -> Result<()> {
    let (x, lost) = (uniform(3000, 1), uniform(3000, 2));
    let seen = (0..3000).map(|row| if lost[row] > -0.2 { f64::NAN } else { x[row] });
    let seen: Vec<f64> = seen.collect();
    let truth: Vec<f64> = seen.iter().map(|&x| if x.is_nan() { 0.3 } else { 0.4 * x }).collect();
    let covariates = Frame::new([("x", seen), ("noise", uniform(3000, 3))])?;
    let cohort = trial(covariates, |row, t, chance| f64::from(chance < 0.5 - t * truth[row]))?;
    // The benefit has a standard deviation of 0.21, half of whose variance lies in the gap.
    assert!(error(&Auto::new().boxed(), &(cohort, truth)) < 0.06);
    Ok(())
}

#[test]
fn one_wild_value_decides_nothing() -> Result<()> {
    let (z, x) = (uniform(600, 1), uniform(600, 2));
    let errors = [60., 600., 9999.].map(|first| {
        let age = (0..600).map(|row| if row == 0 { first } else { 60. + 20. * z[row] });
        let covariates = Frame::new([("age", age.collect()), ("x", x.clone())])?;
        let truth: Vec<f64> = (0..600).map(|row| x[row] + z[row]).collect();
        let cohort = trial(covariates, |row, t, chance| 2. * z[row] - t * truth[row] + chance)?;
        Ok(error(&Auto::new().boxed(), &(cohort, truth)))
    });
    // The benefit has a standard deviation of 0.8.
    assert!(
        errors.iter().all(|error: &Result<f64>| error.as_ref().is_ok_and(|&e| e < 0.12)),
        "{errors:?}"
    );
    Ok(())
}

#[test]
fn one_surprising_event_gives_no_candidate_a_large_score() -> Result<()> {
    let mut means = vec![0.3; 400];
    means[0] = 1e-4;
    let prognosis: Vec<f64> = means.iter().map(|&mean| hte_solve::logit(mean)).collect();
    let covariates = Frame::new([(added::PROGNOSIS, prognosis)])?;
    let cohort = trial(covariates, |row, _, _| f64::from(row / 2 % 10 < 3))?;
    // The arms have the same outcomes, so no benefit deserves a log-likelihood much above 0.
    let gains =
        candidates::Residuals::new(&cohort, &means)?.gains([&[0.05; 400][..]].into_iter())?;
    assert!(gains[0] < 2., "{gains:?}");
    Ok(())
}

#[test]
fn a_difference_in_risk_stays_between_minus_one_and_one() -> Result<()> {
    let x = uniform(300, 1);
    let died = |row: usize, t: f64, _| f64::from((x[row] > 0.) == (t == 0.));
    let cohort = trial(Frame::new([("x", x.clone())])?, died)?;
    let learners = [
        XLearner::new(Regression::new()).boxed(),
        RLearner::new(Regression::new()).boxed(),
        DrLearner::new(Regression::new()).boxed(),
        crate::CausalForest::new().trees(20).boxed(),
        crate::TwoModel(crate::SparseRegression::new(hte_solve::sparse_sum::Terms::FewLines))
            .boxed(),
    ];
    for (at, learner) in learners.iter().enumerate() {
        let saved = learner.fit(&cohort, &Context::default())?.save(PatientRows::Omit)?;
        let benefits = crate::loader().load::<Benefit>(&saved)?.predict(cohort.covariates())?;
        let largest = benefits.iter().fold(0., |largest: f64, b| largest.max(b.abs()));
        assert!((0.9..=1.).contains(&largest), "learner {at}: {largest}");
    }
    Ok(())
}

/// The share of rows whose interval holds the `truth`, and each interval's width, from a saved model.
fn coverage(
    learner: &AnyLearner<Benefit>,
    cohort: &Cohort,
    truth: &[f64],
) -> Result<(f64, Vec<f64>)> {
    let model = learner.fit(cohort, &Context::default())?;
    let loaded = crate::loader().load::<Benefit>(&model.save(PatientRows::Omit)?)?;
    let intervals = loaded.intervals(&cohort.covariates().select(&loaded.columns())?)?;
    assert_eq!(intervals, model.intervals(cohort.covariates())?);

    let intervals = intervals.expect("the model gives intervals");
    let covered =
        intervals.iter().zip(truth).filter(|(own, truth)| own.covers(**truth) == Ok(true));
    let widths = intervals.iter().map(|own| own.interval().map(|(low, high)| high - low));
    Ok((covered.count() as f64 / truth.len() as f64, widths.collect::<Result<_, _>>()?))
}

#[test]
fn intervals_of_a_risk_difference_cover_and_are_of_use() -> Result<()> {
    let (cohort, truth) = confounded(3_000, |x, t| expit(x[0] - t * (0.5 + 1.5 * x[1])));
    for learner in [Auto::new().boxed(), Joint.boxed()] {
        let (covered, widths) = coverage(&learner, &cohort, &truth)?;
        // The benefit runs from −0.25 to 0.45.
        assert!(
            covered > 0.9 && cohort.mean(&widths) < 0.25,
            "{covered}, {}",
            cohort.mean(&widths)
        );
    }
    Ok(())
}

#[test]
fn an_interval_widens_where_one_arm_has_nobody() -> Result<()> {
    let [x, z, chance, noise] = [1, 2, 3, 4].map(|seed| uniform(2_000, seed));
    let untried = |row: usize| x[row] > 0.4 && z[row] > 0.;
    let treated: Vec<bool> = (0..2_000).map(|row| !untried(row) && chance[row] > 0.).collect();
    let y = (0..2_000).map(|row| x[row] * z[row] + f64::from(treated[row]) + noise[row]);
    let cohort = Cohort::desirable(Frame::new([("x", x.clone()), ("z", z.clone())])?, y)?;
    let (_, widths) =
        coverage(&Auto::new().boxed(), &cohort.observational(treated)?, &[1.; 2_000])?;
    let [with, without] = [false, true].map(|side| {
        let own =
            Vec::from_iter((0..2_000).filter(|&row| untried(row) == side).map(|row| widths[row]));
        own.iter().sum::<f64>() / own.len() as f64
    });
    assert!(without > 2.5 * with, "{with}, {without}");
    Ok(())
}

#[test]
fn the_joint_model_is_better_than_residuals_where_the_outcome_is_predictable() -> Result<()> {
    let [a, b, c] = [1, 2, 3].map(|seed| uniform(800, seed));
    let truth: Vec<f64> = (0..800).map(|row| 3. * a[row] * f64::from(b[row] > 0.)).collect();
    let prognosis = |row: usize| 8. * a[row] * c[row] + 5. * b[row].abs();
    let covariates = Frame::new([("a", a.clone()), ("b", b.clone()), ("c", c.clone())])?;
    let cohort = trial(covariates, |row, t, chance| prognosis(row) - t * truth[row] + chance)?;
    let data = (cohort, truth);
    let residuals = error(&RLearner::new(Prognosis).boxed(), &data);
    for learner in [Joint.boxed(), Auto::new().boxed()] {
        // The benefit has a standard deviation of 1.2.
        let error = error(&learner, &data);
        assert!(error < f64::min(0.07, residuals), "{error}, {residuals}");
    }
    Ok(())
}

#[test]
fn the_propensity_model_finds_a_product_and_else_stays_linear() -> Result<()> {
    let [a, b, chance] = [1, 2, 3].map(|seed| uniform(2_000, seed));
    let fit = |odds: &dyn Fn(usize) -> f64| -> Result<_> {
        let y = (0..2_000).map(|row| f64::from(chance[row] / 2. + 0.5 < expit(odds(row))));
        let cohort = Cohort::adverse(Frame::new([("a", a.clone()), ("b", b.clone())])?, y)?;
        let model = crate::SteadyRegression.fit(&cohort, &Context::default())?;
        let risks = model.predict(cohort.covariates())?;
        let errors = Vec::from_iter((0..2_000).map(|row| (risks[row] - expit(odds(row))).abs()));
        Ok((cohort.mean(&errors), model.linear().is_some()))
    };
    // A linear model would miss the product by 0.15 on average.
    let (product, line) = (fit(&|row| 3. * a[row] * b[row])?, fit(&|row| a[row] - b[row])?);
    assert!(product.0 < 0.03 && !product.1, "{product:?}");
    assert!(line.0 < 0.025 && line.1, "{line:?}");
    Ok(())
}

#[test]
fn an_extreme_benefit_stands_only_as_far_as_the_parts_agree_on_it() -> Result<()> {
    let cohort = trial(Frame::new([("x", uniform(200, 1))])?, |row, _, _| 5. * row as f64)?;
    let fitted = hte_core::Mean(cohort.y().to_vec());
    let means = hte_causal::ArmMeans { control: fitted.clone(), treated: fitted };
    // The usual benefits reach 4 × 0.58.
    let doubt = doubt::Doubt::new(&cohort, &means, &uniform(200, 2))?;
    let blend = |slopes: [f64; 2]| {
        let part = |slope| {
            let predictor = hte_core::Linear::over(&["x".into()], 0., &[slope]);
            let line = crate::LinearModel { family: hte_solve::Family::Gaussian, predictor };
            (
                (0.5, hte_metrics::Scale::Absolute),
                std::sync::Arc::new(line) as hte_core::AnyModel<_>,
            )
        };
        let blend = Blend::new(&cohort, slopes.map(part)).with_doubt(doubt.clone());
        blend.predict(&Frame::new([("x", vec![1., 100.])])?)
    };
    assert_eq!(blend([1., 1.])?.0, [1., 100.]);
    let disputed = blend([0., 2.])?;
    assert!(disputed[0] == 1. && (2.0..2.7).contains(&disputed[1]), "{disputed:?}");
    Ok(())
}
