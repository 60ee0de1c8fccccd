//! Patients whose outcome is missing.

use hte::prelude::*;
use hte::solve::expit;
use hte::studies::{EvaluationStudy, adjust};
use hte::{Direction, Result};
use rand::RngExt;
use rand_distr::StandardNormal;

/// `y` is `x` plus noise, and treatment lowers it by `benefit`. `lost(x, treated)` is the chance of loss.
fn trial(benefit: f64, lost: impl Fn(f64, bool) -> f64) -> Result<(Frame, Cohort)> {
    let mut rng = Seed(1).rng();
    let x: Vec<f64> = (0..2000).map(|_| rng.sample(StandardNormal)).collect();
    let treated: Vec<bool> = (0..2000).map(|row| row % 2 == 0).collect();
    let outcome = |(&x, &treated): (&f64, &bool)| {
        let y = x - benefit * f64::from(treated) + rng.sample::<f64, _>(StandardNormal);
        if rng.random_bool(lost(x, treated)) { f64::NAN } else { y }
    };
    let y: Vec<f64> = x.iter().zip(&treated).map(outcome).collect();
    let table = Frame::new([("x", x), ("y", y)])?.with("t", treated)?;
    let builder =
        Cohort::builder(table.clone()).outcome("y", Direction::Adverse).treatment("t", "1");
    Ok((table, builder.randomised().build()?))
}

fn study() -> EffectStudy {
    EffectStudy::new().method(Method::Interactions).split(Split::KFold(3)).policy_depth(0)
}

#[test]
fn dropout_by_arm_and_prognosis_is_no_benefit() -> Result<()> {
    let (table, cohort) = trial(0., |x, treated| expit(f64::from(treated) * (1. + 1.5 * x) - 2.))?;
    let cx = &Context::default();
    let findings = study().run(&cohort, cx)?;
    let (metrics, data) = (&findings.result.overview.metrics, &findings.result.overview.data);
    assert!(metrics["ate_unadjusted"].interval()?.0 > 0.1);
    assert!(
        metrics["ate"].covers(0.)? && average_benefit(&adjust(&cohort, cx)?.cohort)?.covers(0.)?
    );
    assert!(metrics["heterogeneity"].p() > Some(0.05));
    assert_eq!((data.rows, data.lost, data.dropped.len()), (2000, 2000 - cohort.len(), 0));

    let benefits = findings.predictions.columns.numbers("benefit")?;
    assert_eq!(benefits.len(), 2000);
    assert!((benefits.iter().sum::<f64>() / 2000.).abs() < 0.1);

    // `x` is a calibrated prediction of everybody's outcome, and so of the weighted observed ones.
    let evaluated = EvaluationStudy::risk("x").run(&cohort, &table, cx)?;
    assert!(evaluated.result.overview.metrics["calibration_slope"].covers(1.)?);
    assert_eq!(evaluated.predictions.rows.len(), 2000);
    Ok(())
}

#[test]
fn the_tipping_point_moves_the_interval_to_zero() -> Result<()> {
    let (_, cohort) = trial(0.4, |_, treated| if treated { 0.2 } else { 0.05 })?;
    let result = study().run(&cohort, &Context::default())?.result;
    let (metrics, lost) = (&result.overview.metrics, result.overview.data.lost as f64);
    // Each lost patient is a thousandth of an arm.
    let moved = metrics["tipping_point"].value()? * lost / 1000.;
    assert!((moved - metrics["ate"].interval()?.0).abs() < 1e-9);

    #[cfg(feature = "report")]
    {
        let text = hte::report::Report::page(&result).to_text().replace('\n', " ");
        let treated = result.overview.data.lost_treated.unwrap();
        assert!(
            text.contains(&format!("missing for {treated} of 1,000 treated patients")),
            "{text}"
        );
        assert!(text.contains("the treated among them must have fared worse"), "{text}");
    }
    Ok(())
}
