//! Validates two published risk models in four simulated studies, one of which lacks a predictor.

use hte::data::Generator;
use hte::solve::expit;
use hte::studies::{FrozenModel, ValidationStudy};
use hte::{Context, Direction, Result, Seed};

const SIGNS: &str = "name: Signs
developed in: 4
intercept: -3.0
1.2 * (temp > 37.8)
1.5 * crackles";

const FEVER: &str = "name: Fever alone
intercept: -1.5
1.0 * (temp > 37.8)";

/// The studies are named 1 to 4, and nobody listened for crackles in the second.
fn studies() -> Generator {
    Generator::new(3200)
        .groups("study", [1; 4])
        .normal("temp", 37.7, 1.)
        .binary("crackles", 0.25)
        .gaps(0.05)
        .absent("crackles", 1)
        .one_arm(false)
        .risk("pneumonia", Direction::Adverse, |x, _| {
            expit(-2.4 + 0.7 * (x["temp"] - 37.8) + 1.5 * x["crackles"])
        })
}

fn main() -> Result<()> {
    let models = [FrozenModel::from_text(SIGNS)?, FrozenModel::from_text(FEVER)?];
    let cohort = studies().draw(Seed(1))?.cohort;
    let result = ValidationStudy::new(models).run(&cohort, &Context::default())?.result;
    for model in &result.models {
        println!("{}", model.name);
        for used in &model.datasets {
            let auc = used.figure("c_statistic").map(|auc| format!("AUC {auc:.2}, "));
            println!("  study {}: {}{}", used.dataset, auc.unwrap_or_default(), used.status);
        }
        if let Some(assessment) = &model.assessment {
            println!("  pooled: AUC {:.2}", assessment.by_group.pooled["c_statistic"].fixed);
        }
    }
    Ok(())
}
