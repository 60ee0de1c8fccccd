//! Choosing between two drugs and usual care, in a simulated trial.

use hte::data::Generator;
use hte::resample::Split;
use hte::solve::expit;
use hte::studies::EffectStudy;
use hte::{Context, Direction, Result, Seed};

fn main() -> Result<()> {
    // The steroid helps the inflamed, and the dearer antiviral the others.
    let trial = Generator::new(1500)
        .normal("age", 0., 1.)
        .normal("crp", 0., 1.)
        .risk("died", Direction::Adverse, |x, _| expit(0.5 * x["age"]))
        .control("usual")
        .arm("steroid", 1., |x| expit(0.5 * x["age"] - 0.4 - x["crp"]))
        .arm("antiviral", 1., |x| expit(0.5 * x["age"] - 0.4 + x["crp"]))
        .draw(Seed(1))?;
    let study = EffectStudy::new().split(Split::KFold(3));
    let study = study.cost("steroid", 10.).cost("antiviral", 50.).budget(0.2);
    let result = study.run_arms(&trial.cohort, &Context::new(Seed(1)))?.result;

    for (name, arm) in &result.arms {
        println!("benefit of {name}: {}", arm.metrics["ate"]);
    }
    let decisions = &result.decisions;
    println!("gain over the best single arm: {}", decisions.model.gain_over_best_arm);
    if let Some(budget) = &decisions.budget {
        println!("gain for {} a patient: {}", budget.budget, budget.gain);
    }
    if let Some(policy) = &decisions.policy {
        println!("policy: {}", policy.words);
    }
    Ok(())
}
