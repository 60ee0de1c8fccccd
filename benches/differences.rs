//! False findings, power and coverage of everything that the effect study reports, by simulation.
//!
//! `cargo bench --bench differences -- REPLICATES [SCENARIO...]` prints the rate of each measure.

use hte::causal::Target;
use hte::data::{Generator, Patient, PneumoniaTrials};
use hte::metrics::{Scale, SubgroupBy};
use hte::models::TwoModel;
use hte::prelude::*;
use hte::resample::{Experiment, Measures};
use hte::solve::expit;
use hte::studies::{Adjust, EffectResult, Prepared};
use hte::{Direction, Result};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

/// A cohort in which everybody has the same benefit, and that benefit.
type Trial = (Cohort, f64);
type Scenario = Box<dyn Fn(Seed) -> Result<Trial> + Send + Sync>;

fn patients(rows: usize) -> Generator {
    let measured =
        (1..=6).fold(Generator::new(rows), |all, j| all.normal(&format!("x{j}"), 0., 1.));
    measured.binary("common", 0.4).binary("rare", 0.05)
}

fn drawn(generator: Generator) -> Scenario {
    Box::new(move |seed| generator.draw(seed).map(|own| (own.cohort, own.truth.average_benefit())))
}

/// Risk rises with `x1` and `x2` from `floor` by up to `rise`, and treatment takes `benefit` off it.
fn binary(patients: Generator, floor: f64, rise: f64, benefit: f64) -> Scenario {
    drawn(patients.risk("died", Direction::Adverse, move |x: &Patient, treated| {
        floor + rise * expit(1.5 * x["x1"] + 0.5 * x["x2"] - 1.) - benefit * f64::from(treated)
    }))
}

fn continuous(patients: Generator, slope: f64, benefit: f64) -> Scenario {
    drawn(patients.mean("score", Direction::Desirable, 1., move |x: &Patient, treated| {
        slope * (x["x1"] + 0.5 * x["x2"]) + benefit * f64::from(treated)
    }))
}

#[derive(Clone, Copy, PartialEq)]
enum Sets {
    Clusters,
    Blocks,
    Patients,
}

/// `count` sets of `each` rows, which share a level of the outcome and the covariate `shared`. Half
/// of each block is treated, and half of all clusters or patients.
fn in_sets(sets: Sets, count: usize, each: usize) -> Scenario {
    Box::new(move |seed| {
        let (mut rng, rows) = (seed.rng(), count * each);
        let mut normal = |len| Vec::from_iter((0..len).map(|_| rng.sample(StandardNormal)));
        let [level, shared]: [Vec<f64>; 2] = [(); 2].map(|()| normal(count));
        let [mut x1, x2, noise]: [Vec<f64>; 3] = [(); 3].map(|()| normal(rows));
        let mut treated: Vec<bool> = (0..rows).map(|row| (row / each).is_multiple_of(2)).collect();
        if sets == Sets::Blocks {
            treated = (0..rows).map(|row| row % 2 == 0).collect();
            treated.chunks_mut(each).for_each(|block| block.shuffle(&mut rng));
        } else if sets == Sets::Patients {
            x1 = (0..rows).map(|row| x1[row / each]).collect();
        }

        let spread = if sets == Sets::Clusters { 0.5 } else { 1.5 };
        let outcome = |row: usize| {
            spread * level[row / each] + 0.5 * x1[row] + 0.3 * f64::from(treated[row]) + noise[row]
        };
        let table = Frame::new([
            ("y", Vec::from_iter((0..rows).map(outcome))),
            ("t", treated.iter().map(|&arm| arm.into()).collect()),
            ("set", (0..rows).map(|row| (row / each) as f64).collect()),
            ("shared", (0..rows).map(|row| shared[row / each]).collect()),
            ("x1", x1.clone()),
            ("x2", x2),
        ])?;
        let trial = Cohort::builder(table).outcome("y", Direction::Desirable).treatment("t", "1");
        let trial = match sets {
            Sets::Clusters => trial.cluster("set"),
            Sets::Blocks => trial.group("set"),
            Sets::Patients => trial.id("set"),
        };
        Ok((trial.randomised().build()?, 0.3))
    })
}

/// Treatment does nothing, but the treated at high risk drop out. It may be given to whole `clusters`.
fn dropout(seed: Seed, clusters: Option<usize>) -> Result<Trial> {
    let (mut rng, rows) = (seed.rng(), 1_000);
    let [x1, x2]: [Vec<f64>; 2] =
        [(); 2].map(|()| (0..rows).map(|_| rng.sample(StandardNormal)).collect());
    let treated: Vec<f64> = match clusters {
        Some(count) => (0..rows).map(|row| (row % count % 2) as f64).collect(),
        None => (0..rows).map(|_| rng.random_bool(0.5).into()).collect(),
    };
    let outcome =
        |row: usize| match rng.random_bool(expit(treated[row] * (0.7 + 1.5 * x1[row]) - 2.5)) {
            true => f64::NAN,
            false => rng.random_bool(expit(1.2 * x1[row] - 1.)).into(),
        };
    let died = Vec::from_iter((0..rows).map(outcome));
    let table = Frame::new([("died", died), ("t", treated), ("x1", x1), ("x2", x2)])?;
    let trial = match clusters {
        Some(count) => {
            let labels = Vec::from_iter((0..rows).map(|row| (row % count) as f64));
            Cohort::builder(table.with("set", labels)?).cluster("set")
        }
        None => Cohort::builder(table),
    };
    Ok((trial.adverse("died", "1").treatment("t", "1").randomised().build()?, 0.))
}

/// Severity decides treatment and outcome alike, and is no sum of the covariates.
fn interacting(rows: usize, is_binary: bool, severity: fn(&Patient) -> f64) -> Scenario {
    let patients = patients(rows).observational(move |x| expit(severity(x)));
    drawn(match is_binary {
        true => patients.risk("died", Direction::Adverse, move |x: &Patient, treated| {
            0.1 + 0.8 * expit(severity(x) + 0.3 * x["x3"] - 1.) - 0.05 * f64::from(treated)
        }),
        false => patients.mean("score", Direction::Desirable, 1., move |x: &Patient, treated| {
            0.5 * (f64::from(treated) + x["x3"]) - severity(x)
        }),
    })
}

fn scenarios() -> Vec<(&'static str, Scenario)> {
    let trial = |rows| patients(rows).randomised(0.5);
    let by_choice = patients(1_200).observational(|x| expit(0.8 * x["x1"] - 0.5 * x["x3"]));
    let few_like_the_treated = patients(3_000).observational(|x| expit(2.5 * x["x1"] - 4.));
    vec![
        ("null-binary", binary(trial(400), 0.1, 0.6, 0.)),
        ("null-continuous", continuous(trial(400), 1., 0.)),
        ("sixty-binary", binary(trial(60), 0.2, 0.6, 0.1)),
        ("sixty-continuous", continuous(trial(60), 1., 0.5)),
        ("sixty-noise", continuous(trial(60), 0., 0.5)),
        ("confounded", binary(by_choice, 0.1, 0.6, 0.07)),
        ("product", interacting(1_500, false, |x| 0.7 * x["x1"] * x["x2"])),
        (
            "either-high",
            interacting(1_500, true, |x| 1.8 * f64::from(x["x1"].max(x["x2"]) > 0.7) - 0.8),
        ),
        ("curve-in-some", interacting(1_500, false, |x| 1.2 * x["common"] * x["x1"].abs() - 0.4)),
        ("little-overlap", binary(few_like_the_treated, 0.1, 0.6, 0.07)),
        ("one-to-two", binary(patients(800).randomised(1. / 3.), 0.1, 0.6, 0.07)),
        ("rare", binary(patients(2_000).randomised(1. / 3.), 0.012, 0.06, 0.01)),
        ("small-trials", binary(trial(720).groups("trial", [60; 12]), 0.03, 0.1, 0.02)),
        ("12-clusters", in_sets(Sets::Clusters, 12, 50)),
        ("40-clusters", in_sets(Sets::Clusters, 40, 15)),
        ("pairs", in_sets(Sets::Blocks, 100, 2)),
        ("blocks", in_sets(Sets::Blocks, 50, 4)),
        ("repeated-rows", in_sets(Sets::Patients, 120, 4)),
        ("dropout", Box::new(|seed| dropout(seed, None))),
        ("dropout-in-clusters", Box::new(|seed| dropout(seed, Some(12)))),
        ("pneumonia", drawn(PneumoniaTrials::default().generator())),
    ]
}

/// How often each interval misses its truth, and each test rejects. An undefined one does neither.
fn misses(result: &EffectResult, benefit: f64) -> Measures {
    let (metrics, held_out) = (&result.overview.metrics, &result.held_out);
    let (sides, rule) = (&held_out.harm_and_benefit.overall, &held_out.rule);
    let mut intervals = vec![
        ("ate", &metrics["ate"], benefit),
        ("AUC-benefit", &metrics["auc_benefit"], 0.),
        ("AUQC", &metrics["auqc"], benefit / 2.),
        ("AUQC above random", &metrics["auqc_above_random"], 0.),
        ("AUTOC", &metrics["autoc"], 0.),
        ("calibration slope", &held_out.calibration.slope, 0.),
        ("top quartile", &held_out.quartiles[3].observed.benefit, benefit),
        ("predicted harm", &sides.predicted_harm.benefit, benefit),
        ("predicted benefit", &sides.predicted_benefit.benefit, benefit),
        ("gain over none", &rule.gain_over_none, rule.share_treated * benefit),
        ("gain over all", &rule.gain_over_all, (rule.share_treated - 1.) * benefit),
    ];
    intervals.extend(held_out.c_for_benefit.iter().map(|c| ("c-for-benefit", c, 0.5)));
    intervals.extend(
        result.subgroups.iter().map(|by| ("subgroup", &by.subgroups[1].arms.benefit, benefit)),
    );
    if let Some(tree) = &result.decisions.tree {
        let value = &tree.held_out.value;
        intervals.push(("tree over none", &value.gain_over_none, value.share_treated * benefit));
    }

    let mut tests = vec![("heterogeneity", metrics["heterogeneity"].p())];
    tests.push(("harm against benefit", sides.interaction.absolute.p()));
    if benefit == 0. {
        let relative = result.differences.as_ref().and_then(|own| own.relative.as_ref());
        tests.extend(relative.map(|own| ("heterogeneity of odds ratios", own.test.p())));
        tests.extend(
            sides.interaction.relative.iter().map(|own| ("the same, of odds ratios", own.p())),
        );
    }

    let mut measures =
        Measures::new().with("slope defined", held_out.calibration.slope.value().is_ok());
    for (name, figure, truth) in intervals {
        measures = measures.with(name, figure.covers(truth) == Ok(false));
    }
    for (name, p) in tests {
        measures = measures.with(name, p.is_some_and(|p| p <= 0.05));
    }
    let width = |name| metrics.get(name)?.interval().ok().map(|(low, high)| high - low);
    match width("ate").zip(width("ate_unadjusted")) {
        Some((adjusted, plain)) => measures.with("width over plain", adjusted / plain),
        None => measures,
    }
}

/// The average benefit and the headline test alone, which are quick enough for many replicates.
fn headline((cohort, benefit): &Trial, adjust: &Adjust, cx: &Context) -> Result<Measures> {
    let prepared = Prepared::new(cohort, adjust, cx)?;
    let (average, p) =
        (prepared.average()?, prepared.test_of_equal_benefit(Scale::Absolute)?.test.p());
    let measures = Measures::new().with("ate", average.covers(*benefit) == Ok(false));
    Ok(measures.with("heterogeneity", p.is_some_and(|p| p <= 0.05)))
}

/// Under `--headline` no effect model is fitted. Under `--auto` it is the default study. Otherwise
/// the model is unpenalised, which follows its training rows most closely and so is the worst case
/// for shared folds, and there is no policy tree. `--treated` and `--overlap` set the target.
fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some(replicates) = arguments.first().and_then(|count| count.parse().ok()) else {
        return Ok(());
    };
    let named: Vec<&String> = arguments[1..].iter().filter(|own| !own.starts_with("--")).collect();
    let target = arguments.iter().find_map(|own| own.strip_prefix("--")?.parse::<Target>().ok());
    let adjust = Adjust::new().target(target.unwrap_or_default());
    let mut study = EffectStudy::new().adjust(adjust.clone());
    if !arguments.iter().any(|own| own == "--auto") {
        let learner = MeanImputer::new().then(Encode).then(TwoModel(Regression::new()));
        study = study.learner(learner).split(Split::KFold(5)).policy_depth(0);
    }

    let mut experiment = Experiment::new(|scenario: &Scenario, seed| scenario(seed));
    for (name, scenario) in scenarios() {
        if named.is_empty() || named.iter().any(|own| *own == name) {
            experiment = experiment.scenario(name, scenario);
        }
    }
    let method = |(cohort, benefit): &Trial, cx: &Context| {
        let by = cohort.covariates().has("x1").then(|| [SubgroupBy::cut("x1", 0.)]);
        let study = by.into_iter().fold(study.clone(), EffectStudy::subgroups);
        Ok(misses(&study.run(cohort, cx)?.result, *benefit))
    };
    let experiment = match arguments.iter().any(|own| own == "--headline") {
        true => experiment.method("headline", |trial, cx| headline(trial, &adjust, cx)),
        false => experiment.method("effect study", method),
    };
    println!("{}", experiment.replicates(replicates).run(&Context::new(Seed(1)))?);
    Ok(())
}
