//! A simulation study of your own: `cargo run --release --example own_simulation`.
//!
//! It also takes the arguments that `scripts/slurm.sh` passes.

use hte::data::{Draw, Generator};
use hte::metrics::average_benefit;
use hte::models::{Regression, TwoModel};
use hte::resample::{Experiment, Measures};
use hte::solve::expit;
use hte::studies::{benefit_errors, effect_method};
use hte::{Benefit, Context, Direction, Result, Seed};

/// Treatment helps more as the marker rises, if there is any `modification`.
fn trial(modification: f64) -> Generator {
    let patients = Generator::new(800).normal("frailty", 0., 1.).normal("marker", 0., 1.);
    patients.risk("died", Direction::Adverse, move |x, treated| {
        expit(x["frailty"] - 1. - f64::from(treated) * (0.3 + modification * x["marker"]))
    })
}

/// Any function of the data is a method. This one gives everybody the trial's average benefit.
fn average(Draw { training, test }: &Draw, _: &Context) -> Result<Measures> {
    let estimate = average_benefit(&training.cohort)?;
    let everybody = Benefit(vec![estimate.value()?; test.cohort.len()]);
    let errors = benefit_errors(&everybody, &test.truth)?;
    Ok(errors.with_estimate("ate", &estimate, test.truth.average_benefit()))
}

fn main() -> Result<()> {
    let experiment = Experiment::new(Generator::draw_with_test)
        .scenario("no modifier", trial(0.))
        .scenario("modifier", trial(0.6))
        .method("average", average)
        .method("two models", effect_method(TwoModel(Regression::new())));

    let (arguments, cx) = (std::env::args().skip(1).collect::<Vec<_>>(), Context::new(Seed(1)));
    let replicates = match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--shard", shard, "--log", log] => experiment.run_shard(shard.parse()?, log, &cx)?,
        ["--merge", logs @ .., "--out", _] => experiment.merge(logs, &cx)?,
        _ => experiment.run(&cx)?,
    };
    let gain = replicates.difference("modifier", ["average", "two models"], "regret")?;
    println!("{replicates}\nRegret spared by modelling the modifier: {gain:.4}");
    Ok(())
}
