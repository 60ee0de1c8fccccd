//! A trial in which sick treated patients leave early, so that Kaplan–Meier curves overstate the benefit.

use hte::data::{Generator, Hazards};
use hte::prelude::*;
use hte::{Direction, Endpoint, Result};

fn main() -> Result<()> {
    let hazards = Hazards::new(|x, treated| 0.2 * (x["stage"] - 0.2 * f64::from(treated)).exp())
        .censoring(|x, treated| {
            0.1 * (f64::from(treated) * (1. + x["stage"].clamp(-1., 1.))).exp()
        });
    let patients = Generator::new(2000).normal("stage", 0., 1.).normal("age", 60., 10.);
    let simulated =
        patients.time_to_event(Direction::Adverse, Endpoint::risk(3.), hazards).draw(Seed(1))?;

    let trial = Cohort::builder(simulated.table()?)
        .adverse("event", "1")
        .time("time")
        .horizon(3.)
        .treatment("treated", "1")
        .randomised()
        .build()?;
    let study = EffectStudy::new().split(Split::KFold(3));
    let overview = study.run(&trial, &Context::new(Seed(1)))?.result.overview;

    println!("censored before 3 years  {} of {}", overview.data.lost, overview.data.rows);
    println!("true benefit             {:.3}", simulated.truth.average_benefit());
    println!("by Kaplan–Meier          {}", overview.metrics["ate_unadjusted"]);
    println!("doubly robust            {}", overview.metrics["ate"]);
    Ok(())
}
