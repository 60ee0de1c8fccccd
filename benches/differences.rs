//! False findings, power and coverage of the effect study's inference, by simulation.
//!
//! `cargo bench --bench differences -- REPLICATES [SCENARIO...]` prints the rate of each measure.

use hte::data::{Generator, Patient, PneumoniaTrials, Simulated};
use hte::metrics::{Arms, Scale, SubgroupBy, heterogeneity};
use hte::models::{Nuisance, RLearner};
use hte::prelude::*;
use hte::resample::{Experiment, Measures};
use hte::solve::expit;
use hte::studies::{adjust, held_out_test};
use hte::{Direction, Result};

fn patients(rows: usize) -> Generator {
    let measured =
        (1..=6).fold(Generator::new(rows), |all, j| all.normal(&format!("x{j}"), 0., 1.));
    measured.binary("common", 0.4).binary("rare", 0.05)
}

/// Risk rises with `x1` and `x2` from `floor` by up to `rise`, and treatment takes `benefit` off it.
fn same_benefit(patients: Generator, floor: f64, rise: f64, benefit: f64) -> Generator {
    patients.risk("died", Direction::Adverse, move |x: &Patient, treated| {
        floor + rise * expit(x["x1"] + 0.5 * x["x2"] - 1.) - benefit * f64::from(treated)
    })
}

fn scenarios() -> [(&'static str, Generator); 6] {
    let by_choice = patients(1_200).observational(|x| expit(0.8 * x["x1"] - 0.5 * x["x3"]));
    [
        ("randomised", same_benefit(patients(800).randomised(0.5), 0.1, 0.6, 0.07)),
        ("confounded", same_benefit(by_choice, 0.1, 0.6, 0.07)),
        ("one-to-two", same_benefit(patients(800).randomised(1. / 3.), 0.1, 0.6, 0.07)),
        ("rare", same_benefit(patients(2_000).randomised(1. / 3.), 0.012, 0.06, 0.01)),
        (
            "small-trials",
            same_benefit(patients(720).groups("trial", [60; 12]).randomised(0.5), 0.03, 0.1, 0.02),
        ),
        ("pneumonia", PneumoniaTrials::default().generator()),
    ]
}

/// What the default study reports, without the models that it does not depend on.
fn inference(Simulated { cohort, truth, .. }: &Simulated, cx: &Context) -> Result<Measures> {
    let (adjusted, nuisance) = (adjust(cohort, cx)?, Nuisance::default());
    let cohort = &adjusted.cohort;
    let means = nuisance.means(cohort, cx)?;
    let p = heterogeneity(cohort, &means, Scale::Absolute, cx)?.test.p();
    let measures = Measures::new().with("finding", p.is_some_and(|p| p <= 0.05));
    if !cohort.covariates().has("x1") {
        return Ok(measures);
    }
    let average = adjusted
        .summary
        .map_or_else(|| average_benefit(cohort), |summary| Ok(summary.effect.benefit))?;
    let arms = Arms::doubly_robust(cohort, &nuisance.scores(cohort, &means, cx)?)?;
    let group = arms.subgroups(&[SubgroupBy::cut("x1", 0.)])?.subgroups[1].arms.benefit.clone();

    // An unpenalised model follows its training rows most closely, the worst case for shared folds.
    let quick = Nuisance::default().outcome(Regression::new()).folds(2);
    let held_out =
        cross_fit(&RLearner::new(Regression::new()).nuisance(quick), cohort, Split::KFold(5), cx)?;
    let autoc = Evaluation::benefit(cohort, &held_out)?
        .bootstrap(Bootstrap::new(200))
        .estimate(&hte::metrics::Autoc)?;
    let covers =
        |estimate: &Estimate| estimate.covers(truth.average_benefit()).map_or(f64::NAN, f64::from);
    Ok(measures
        .with("average covered", covers(&average))
        .with("group covered", covers(&group))
        .with("held-out finding", held_out_test(&autoc).p().is_some_and(|p| p <= 0.05)))
}

fn main() -> Result<()> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let Some(replicates) = arguments.first().and_then(|count| count.parse().ok()) else {
        return Ok(());
    };
    let mut experiment = Experiment::new(|generator: &Generator, seed| generator.draw(seed));
    for (name, generator) in scenarios() {
        if arguments.len() == 1 || arguments.iter().any(|argument| argument == name) {
            experiment = experiment.scenario(name, generator);
        }
    }
    println!(
        "{}",
        experiment
            .method("default", inference)
            .replicates(replicates)
            .run(&Context::new(Seed(1)))?
    );
    Ok(())
}
