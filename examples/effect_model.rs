//! The effect model of Smit et al. on six simulated pneumonia trials, cut down to a bedside rule.

use hte::data::PneumoniaTrials;
use hte::prelude::*;

fn main() -> hte::Result<()> {
    let trials = PneumoniaTrials::default().generator().draw(Seed(1))?.cohort;
    let study = EffectStudy::new().method(Method::Published).median_splits(true).max_weights(2);
    let result = study.run(&trials, &Context::new(Seed(1)))?.result;

    println!("held-out AUC-benefit: {:.0}", result.held_out.auc_benefit.area);
    for (trial, fit) in &result.folds {
        println!("without trial {trial}: {:?}", fit.weights);
    }
    if let Some(rule) = &result.final_model.rule {
        println!("{rule}");
    }
    Ok(())
}
