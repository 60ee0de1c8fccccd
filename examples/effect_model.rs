//! The effect model of Smit et al. on six simulated trials, cut down to a bedside rule.

use hte::Direction;
use hte::data::Generator;
use hte::prelude::*;
use hte::solve::expit;

/// Treatment helps patients with a high CRP, and harms the others a little.
fn population() -> Generator {
    Generator::new(2400)
        .groups("trial", [1; 6])
        .normal("crp", 180., 60.)
        .normal("age", 65., 12.)
        .normal("glucose", 7., 1.5)
        .gaps(0.05)
        .risk("died", Direction::Adverse, |x, treated| {
            let effect = if x["crp"] > 180. { -1.2 } else { 0.3 };
            expit(0.03 * (x["age"] - 65.) - 0.7 + f64::from(treated) * effect)
        })
}

fn main() -> hte::Result<()> {
    let trials = population().draw(Seed(1))?.cohort;
    let study = EffectStudy::new().method(Method::Published).median_splits(true).max_weights(2);
    let result = study.run(&trials, &Context::new(Seed(1)))?.result;

    println!("held-out AUC-benefit: {:.0}", result.held_out.auc_benefit.area);
    for (trial, fit) in &result.folds {
        println!("without trial {trial}");
        fit.weights.iter().for_each(|(term, weight)| println!("  {weight:7.3}  {term}"));
    }
    if let Some(rule) = &result.final_model.rule {
        println!("{rule}");
    }
    Ok(())
}
