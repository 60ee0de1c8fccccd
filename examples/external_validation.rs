//! Validates two published risk models in four simulated studies, one of which lacks a predictor.

use hte::solve::expit;
use hte::studies::{FrozenModel, ValidationStudy};
use hte::{Categorical, Cohort, Context, Frame, Result, Seed};
use rand::RngExt;

const SIGNS: &str = "name: Signs
developed in: Utrecht
intercept: -3.0
1.2 * (temp > 37.8)
1.5 * crackles";

const FEVER: &str = "name: Fever alone
intercept: -1.5
1.0 * (temp > 37.8)";

fn studies() -> Result<Cohort> {
    let mut rng = Seed(1).rng();
    let (mut study, mut temp, mut crackles, mut ill) = (vec![], vec![], vec![], vec![]);
    for name in ["Basel", "Odense", "Tromsø", "Utrecht"].repeat(800) {
        let (degrees, heard) = (rng.random_range(36.0..39.5), f64::from(rng.random_bool(0.25)));
        ill.push(f64::from(rng.random_bool(expit(-2.4 + 0.7 * (degrees - 37.8) + 1.5 * heard))));
        crackles.push(if name == "Odense" || rng.random_bool(0.05) { f64::NAN } else { heard });
        temp.push(degrees);
        study.push(name);
    }
    Cohort::adverse(Frame::new([("temp", temp), ("crackles", crackles)])?, ill)?
        .with_groups(Categorical::new(study))
}

fn main() -> Result<()> {
    let models = [FrozenModel::from_text(SIGNS)?, FrozenModel::from_text(FEVER)?];
    let result = ValidationStudy::new(models).run(&studies()?, &Context::default())?.result;
    for model in &result.models {
        println!("{}", model.name);
        for used in &model.datasets {
            let auc = used.figure("c_statistic").map(|auc| format!("AUC {auc:.2}, "));
            println!("  {}: {}{}", used.dataset, auc.unwrap_or_default(), used.status);
        }
        if let Some(assessment) = &model.assessment {
            println!("  pooled: AUC {:.2}", assessment.by_group.pooled["c_statistic"].fixed);
        }
    }
    Ok(())
}
