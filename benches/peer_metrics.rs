//! Times the metrics on simulated trials, and prints `task,hte,seconds,quality`.
//!
//! Run it with `cargo bench --bench peer_metrics`, or name tasks after `--`. Each time is the best of three.

use std::time::Instant;

use hte::metrics::{AucBenefit, Evaluation, autoc, c_statistic};
use hte::resample::Criterion;
use hte::solve::expit;
use hte::{Benefit, Cohort, Context, Frame, Random, Result, Seed};
use rand::RngExt;
use rand_distr::StandardNormal;

fn noise(rows: usize, rng: &mut Random) -> Vec<f64> {
    (0..rows).map(|_| rng.sample(StandardNormal)).collect()
}

/// Six trials, each row's trial, and its true risk.
fn trials(rows: usize, rng: &mut Random) -> Result<(Cohort, Vec<usize>, Vec<f64>)> {
    let risks: Vec<f64> = noise(rows, rng).iter().map(|x| expit(x - 2.)).collect();
    let trial: Vec<usize> = (0..rows).map(|row| row * 6 / rows).collect();
    let cohort = Cohort::adverse(
        Frame::empty(rows),
        risks.iter().map(|&risk| f64::from(rng.random_bool(risk))),
    )?
    .with_groups(trial.iter().map(|&trial| trial as f64).collect::<Vec<_>>())?
    .randomised((0..rows).map(|_| rng.random::<bool>()))?;
    Ok((cohort, trial, risks))
}

fn wanted(task: &str) -> bool {
    let names: Vec<String> =
        std::env::args().skip(1).filter(|name| !name.starts_with('-')).collect();
    names.is_empty() || names.iter().any(|name| task.contains(name))
}

fn time(task: &str, work: impl Fn() -> Result<f64>) -> Result<()> {
    if wanted(task) {
        let (mut best, mut quality) = (f64::INFINITY, 0.);
        for _ in 0..3 {
            let start = Instant::now();
            quality = work()?;
            best = best.min(start.elapsed().as_secs_f64());
        }
        println!("{task},hte,{best:.4},{quality:.4}");
    }
    Ok(())
}

/// What one effect study of seven trials asks of its criterion: 14 searches of 50 candidates.
fn tuning(rows: usize, rng: &mut Random) -> Result<()> {
    let (cohort, folds, _) = trials(rows, rng)?;
    let untied: Vec<Benefit> = (0..50).map(|_| Benefit(noise(rows, rng))).collect();
    let round =
        |scores: &Benefit| Benefit(scores.iter().map(|score| (score * 30.).round()).collect());
    let tied: Vec<Benefit> = untied.iter().map(round).collect();
    for (name, criterion, candidates) in [
        ("published", AucBenefit::published(), &untied),
        ("within_folds", AucBenefit::default(), &untied),
        ("tied", AucBenefit::default(), &tied),
    ] {
        let search = |seed| criterion.score(&cohort, candidates, &folds, &Context::new(Seed(seed)));
        time(&format!("tuning_{name}_{rows}"), || {
            Ok((0..14).map(search).collect::<Result<Vec<_>>>()?[0][0].unwrap_or_default())
        })?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let rng = &mut Seed(1).rng();
    tuning(1560, rng)?;
    tuning(16_000, rng)?;
    for (rows, size) in [(20_000, "2e4"), (1_000_000, "1e6")] {
        let (cohort, _, risks) = trials(rows, rng)?;
        time(&format!("delong_interval_{size}"), || Ok(c_statistic(cohort.y(), &risks)?.value()?))?;
        time(&format!("risk_performance_{size}"), || {
            Ok(Evaluation::risk(&cohort, &risks)?.performance(0.2)?.calibration.slope.value()?)
        })?;
        time(&format!("autoc_interval_{size}"), || Ok(autoc(&cohort, &risks)?.value()?))?;
        time(&format!("benefit_performance_{size}"), || {
            Ok(Evaluation::benefit(&cohort, &risks)?.performance(0.2)?.toc.area.value()?)
        })?;
    }
    Ok(())
}
