//! An uplift study of simulated observational data: `cargo run --release --example uplift`.

use hte::solve::expit;
use hte::studies::{Adjust, OutcomeLearner, Uplift};
use hte::{Cohort, Context, Frame, Result, Seed};
use rand::RngExt;

/// The frail are treated more often and injured more often. Treatment helps only those whose
/// kidneys are poor.
fn simulate(patients: usize) -> Result<Cohort> {
    let mut rng = Seed(1).rng();
    let mut column = || (0..patients).map(|_| rng.random_range(-2.0..2.)).collect::<Vec<f64>>();
    let (frailty, creatinine) = (column(), column());
    let treated: Vec<bool> = frailty.iter().map(|&x| rng.random_bool(expit(0.8 * x))).collect();
    let risk = |i: usize| expit(frailty[i] - 1. - f64::from(treated[i]) * (0.5 + creatinine[i]));
    let injured: Vec<f64> = (0..patients).map(|i| rng.random_bool(risk(i)).into()).collect();
    let covariates = Frame::new([("frailty", frailty), ("creatinine", creatinine)])?;
    Cohort::adverse(covariates, injured)?.observational(treated)
}

fn main() -> Result<()> {
    let graph = "dag {
        fluid [exposure]  injury [outcome]
        frailty -> { fluid injury }  { fluid creatinine } -> injury
    }";
    let study = Uplift::new("logistic", OutcomeLearner::Logistic.quick())
        .adjust(Adjust::new().graph(graph.parse()?));
    let result = study.run(&simulate(1500)?, &Context::new(Seed(1)))?.result;

    if let Some(adjustment) = &result.adjustment {
        println!("crude benefit      {}", adjustment.crude);
        println!("adjusted benefit   {}", adjustment.effect.benefit);
    }
    println!("AUQC               {}", result.performance.uplift.auqc);
    println!("  of random order  {}", result.performance.random);
    println!("  of a risk model  {}", result.performance.worst_first.auqc);
    Ok(())
}
