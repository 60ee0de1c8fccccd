//! The response ensemble of the PRCTC paper, on two simulated hospitals.

use hte::data::Generator;
use hte::solve::expit;
use hte::studies::{Responders, RiskStudy};
use hte::{Cohort, Context, Direction, Result, Seed};

/// Treated patients who die or stay longer if their CRP is high or their lymphocytes are low.
fn patients() -> Generator {
    Generator::new(666)
        .groups("hospital", [4, 1])
        .normal("crp", 100., 30.)
        .normal("lymphocytes", 13., 4.)
        .normal("il6", 25., 8.)
        .binary("severe", 0.4)
        .normal("luck", 0., 4.)
        .one_arm(true)
        .recorded("days", |x, _, _| (25. + x["crp"] / 10. - x["lymphocytes"] + x["luck"]).round())
        .risk("died", Direction::Adverse, |x, _| {
            expit(x["crp"] / 30. - x["lymphocytes"] / 4. - 1.5)
        })
        .gaps(0.03)
}

fn main() -> Result<()> {
    let responders = Responders::new(["days"]).death("died", "1").severity("severe");
    let cohort = Cohort::builder(responders.label(&patients().draw(Seed(7))?.table()?)?)
        .desirable(Responders::COLUMN, "1")
        .group("hospital")
        .covariates(["crp", "lymphocytes", "il6"])
        .build()?;
    let study = RiskStudy::new().published(true).internal(0.5).external(["2"]);
    let result = study.run(&cohort, &Context::new(Seed(1)))?.result;

    for cohort in &result.cohorts {
        println!("{} ({} patients)", cohort.name, cohort.rows);
        for row in &cohort.learners {
            println!("  {:9} c-statistic {}", row.learner, row.performance.c_statistic);
        }
    }
    Ok(())
}
