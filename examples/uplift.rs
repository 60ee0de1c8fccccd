//! The uplift study of the paper on acute kidney injury, on simulated observational data.

use hte::data::Generator;
use hte::solve::expit;
use hte::studies::{Adjust, OutcomeLearner, Uplift};
use hte::{Context, Direction, Result, Seed};

/// The frail are treated more often and injured more often. Treatment helps only those whose
/// kidneys are poor.
fn patients() -> Generator {
    Generator::new(1500)
        .normal("frailty", 0., 1.)
        .normal("creatinine", 0., 1.)
        .observational(|x| expit(0.8 * x["frailty"]))
        .risk("injury", Direction::Adverse, |x, treated| {
            expit(x["frailty"] - 1. - f64::from(treated) * (0.5 + x["creatinine"]))
        })
}

fn main() -> Result<()> {
    let graph = "dag {
        fluid [exposure]  injury [outcome]
        frailty -> { fluid injury }  { fluid creatinine } -> injury
    }";
    let study = Uplift::new("logistic", OutcomeLearner::Logistic.quick())
        .adjust(Adjust::new().graph(graph.parse()?));
    let simulated = patients().draw(Seed(1))?;
    let result = study.run(&simulated.cohort, &Context::new(Seed(1)))?.result;

    println!("true benefit       {:.3}", simulated.truth.average_benefit());
    if let Some(adjustment) = &result.adjustment {
        println!("crude benefit      {}", adjustment.crude);
        println!("adjusted benefit   {}", adjustment.effect.benefit);
    }
    println!("AUQC               {}", result.performance.uplift.auqc);
    println!("  of random order  {}", result.performance.random);
    println!("  of a risk model  {}", result.performance.worst_first.auqc);
    Ok(())
}
