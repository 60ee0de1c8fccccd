//! Coverage of the average benefit and false findings of heterogeneity under censoring, by simulation.
//!
//! `cargo bench --bench censoring -- REPLICATES [SCENARIO...]` prints how often each is wrong.

use hte::data::{Generator, Hazards, Patient, Simulated};
use hte::metrics::Scale;
use hte::prelude::*;
use hte::resample::{Experiment, Measures};
use hte::solve::expit;
use hte::studies::{Adjust, Prepared};
use hte::{Direction, Endpoint, Result};

/// The hazard at which the risk by time 1 rises with `x1` and `x2`, and falls by `benefit` under treatment.
fn event(benefit: f64) -> Hazards {
    Hazards::new(move |x: &Patient, treated| {
        let risk =
            0.15 + 0.5 * expit(1.5 * x["x1"] + 0.5 * x["x2"] - 1.) - benefit * f64::from(treated);
        -(-risk).ln_1p()
    })
}

/// Trials of 1,000 in which everybody has the same benefit, and 20% or 60% are censored before the
/// horizon. Where that is informative, the sick leave early if treated, and late if not.
fn scenarios() -> Vec<(String, Generator)> {
    let patients =
        (1..=4).fold(Generator::new(1000), |all, j| all.normal(&format!("x{j}"), 0., 1.));
    let mut all = vec![];
    for (share, hazard) in [(20, 0.27), (60, 1.2)] {
        for (kind, slope) in [("independent", 0.), ("informative", 0.5)] {
            let leaving = move |x: &Patient, treated: bool| {
                hazard * (if treated { slope } else { -slope } * x["x1"].clamp(-1., 1.)).exp()
            };
            let design = |patients: &Generator, endpoint, benefit| {
                let hazards = event(benefit).censoring(leaving);
                patients.clone().time_to_event(Direction::Adverse, endpoint, hazards)
            };
            let name = format!("{share}-{kind}");
            all.push((name.clone(), design(&patients, Endpoint::risk(1.), 0.08)));
            if slope > 0. {
                let chosen = patients.clone().observational(|x| expit(0.5 * x["x1"]));
                all.push((
                    format!("{name}-rmst"),
                    design(&patients, Endpoint::restricted_mean(1.), 0.),
                ));
                all.push((
                    format!("{name}-observational"),
                    design(&chosen, Endpoint::risk(1.), 0.08),
                ));
            }
        }
    }
    all
}

fn headline(trial: &Simulated, cx: &Context) -> Result<Measures> {
    let prepared = Prepared::new(&trial.cohort, &Adjust::new(), cx)?;
    let missed = prepared.average()?.covers(trial.truth.average_benefit()) != Ok(true);
    let p = prepared.test_of_equal_benefit(Scale::Absolute)?.test.p();
    let censored = 1. - trial.cohort.observed_only().len() as f64 / trial.cohort.len() as f64;
    let measures = Measures::new().with("censored", censored).with("ate", missed);
    Ok(measures.with("heterogeneity", p.is_some_and(|p| p <= 0.05)))
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some(replicates) = arguments.first().and_then(|count| count.parse().ok()) else {
        return Ok(());
    };
    let named: Vec<&String> = arguments[1..].iter().filter(|own| !own.starts_with("--")).collect();
    let mut experiment = Experiment::new(Generator::draw);
    for (name, scenario) in scenarios() {
        if named.is_empty() || named.contains(&&name) {
            experiment = experiment.scenario(&name, scenario);
        }
    }
    let experiment = experiment.method("headline", headline).replicates(replicates);
    println!("{}", experiment.run(&Context::new(Seed(1)))?);
    Ok(())
}
