//! The response ensemble of the PRCTC paper, on two simulated hospitals.
//!
//! Run it with `cargo run --release --example response_ensemble`.

use hte::studies::{Responders, RiskStudy};
use hte::{Categorical, Cohort, Context, Frame, Result, Seed};
use rand::RngExt;

fn main() -> Result<()> {
    let responders = Responders::new(["days"]).death("died", "1").severity("severity");
    let cohort = Cohort::builder(responders.label(&treated_patients(666)?)?)
        .desirable(Responders::COLUMN, "1")
        .group("hospital")
        .covariates(["crp", "lymphocytes", "il6"])
        .build()?;
    let study = RiskStudy::new().internal(0.5).external(["B"]);
    let result = study.run(&cohort, &Context::new(Seed(1)))?.result;

    for cohort in &result.cohorts {
        println!("{} ({} patients)", cohort.name, cohort.rows);
        for row in &cohort.learners {
            println!("  {:9} c-statistic {}", row.learner, row.performance.c_statistic);
        }
    }
    Ok(())
}

/// Patients whose CRP and lymphocytes tell how ill they are, and whose IL-6 is noise with gaps.
fn treated_patients(count: usize) -> Result<Frame> {
    let mut rng = Seed(7).rng();
    let illness: Vec<f64> = (0..count).map(|_| rng.random()).collect();
    let mut column = |value: fn(f64, f64) -> f64| -> Vec<f64> {
        illness.iter().map(|&illness| value(illness, rng.random())).collect()
    };
    Frame::new([
        ("crp", column(|illness, chance| 120. * illness + 80. * chance)),
        ("lymphocytes", column(|illness, chance| 15. - 14. * illness + 10. * chance)),
        ("il6", column(|_, chance| if chance < 0.1 { f64::NAN } else { 50. * chance })),
        ("severity", column(|illness, chance| (illness + 2. * chance).floor())),
        ("days", column(|illness, chance| (5. + 15. * illness + 20. * chance).round())),
        ("died", column(|illness, chance| (chance < 0.8 * illness * illness).into())),
    ])?
    .with("hospital", Categorical::new((0..count).map(|row| if row % 5 == 0 { "B" } else { "A" })))
}
