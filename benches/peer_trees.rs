//! Times the tree learners, and prints `task,hte,seconds,quality`. Times are the best of three.
//!
//! ```text
//! RAYON_NUM_THREADS=2 cargo bench --bench peer_trees -- speed GUSTO_CSV
//! cargo bench --bench peer_trees -- accuracy DIR
//! ```
//!
//! `accuracy` reads pairs of `CASE-K.train.csv` and `CASE-K.test.csv`, and prints the causal
//! forest's error and the coverage of its intervals as `case,hte,rmse,coverage`.

use std::collections::BTreeMap;
use std::time::Instant;

use hte::data::{Encode, Standardise, read_table};
use hte::metrics::c_statistic;
use hte::models::{Boosting, CausalForest, Forest, IterativeImputer};
use hte::{Cohort, Context, Error, Frame, Learner, Mean, Model, Result, Seed, fit_step};
use rand::RngExt;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|a| a != "--bench").collect();
    match &arguments[..] {
        [task, path] if task == "speed" => speed(&read_table(path)?),
        [task, folder] if task == "accuracy" => accuracy(folder),
        _ => {
            eprintln!("usage: speed GUSTO_CSV | accuracy DIR");
            Ok(())
        }
    }
}

fn timed<T>(
    task: &str,
    work: impl Fn() -> Result<T>,
    quality: impl Fn(T) -> Result<f64>,
) -> Result<()> {
    let (mut best, mut score) = (f64::MAX, 0.);
    for _ in 0..3 {
        let start = Instant::now();
        let result = work()?;
        best = best.min(start.elapsed().as_secs_f64());
        score = quality(result)?;
    }
    println!("{task},hte,{best:.3},{score:.4}");
    Ok(())
}

fn speed(gusto: &Frame) -> Result<()> {
    let (cx, arms) = (&Context::new(Seed(1)), gusto.labels("tx")?);
    let everyone =
        Cohort::adverse(gusto.select(&gusto.names()[3..])?, gusto.numbers("day30")?.to_vec())?
            .observational((0..gusto.len()).map(|row| arms.label(row) == Some("tPA")))?;
    let encoded = fit_step(&Encode, &everyone, cx)?.1;
    let every = |step, first| (first..gusto.len()).step_by(step).collect::<Vec<_>>();
    let (training, test) = (&encoded.subset(&every(2, 1)), &encoded.subset(&every(2, 0)));
    let (new, auc) = (test.covariates(), |risk: Mean| Ok(c_statistic(test, &risk)?.value()?));

    // The peers grow leaves of any size, and neither subsample nor stop early.
    let forest = Forest::new().smallest_leaf(1);
    timed("forest_500_trees", || forest.fit(training, cx)?.predict(new), auc)?;
    timed("forest_default_leaves", || Forest::new().fit(training, cx)?.predict(new), auc)?;
    let boosting = Boosting::new()
        .rounds(300)
        .rate(0.03)
        .subsample(1.)
        .penalty(0.)
        .bins(255)
        .without_early_stopping();
    timed("boosting_300_rounds_8_leaves", || boosting.fit(training, cx)?.predict(new), auc)?;
    let causal = || CausalForest::new().fit(training, cx)?.predict(new);
    timed("causal_forest_2000_trees", causal, |benefit| Ok(test.mean(&benefit)))?;
    imputation(&everyone.subset(&every(15, 0)), cx)
}

/// Blanks a tenth of six standardised columns. The quality is the root mean squared error.
fn imputation(cohort: &Cohort, cx: &Context) -> Result<()> {
    let names = ["age", "sysbp", "pulse", "height", "weight", "ste"];
    let six = cohort.with_covariates(cohort.covariates().select(&names)?)?;
    let (whole, mut rng) =
        (fit_step(&Standardise, &six, cx)?.1.covariates().matrix(&names)?, cx.rng());
    let blanked = whole.map(|&value| if rng.random_bool(0.1) { f64::NAN } else { value });
    let gaps = blanked.iter().filter(|value| value.is_nan()).count() as f64;
    let gappy = cohort.with_covariates(Frame::from_named_array(&names, blanked.view())?)?;
    timed(
        "forest_imputation_2034_by_6",
        || fit_step(&IterativeImputer::forest(), &gappy, cx),
        |(_, filled)| {
            Ok(((filled.covariates().matrix(&names)? - &whole).pow2().sum() / gaps).sqrt())
        },
    )
}

fn accuracy(folder: &str) -> Result<()> {
    let mut cases = BTreeMap::<String, Vec<(f64, f64)>>::new();
    for entry in std::fs::read_dir(folder).map_err(Error::data)? {
        let file = entry.map_err(Error::data)?.file_name().to_string_lossy().into_owned();
        if let Some(stem) = file.strip_suffix(".train.csv") {
            let case = stem.rsplit_once('-').map_or(stem, |(case, _)| case);
            cases.entry(case.into()).or_default().push(replicate(&format!("{folder}/{stem}"))?);
        }
    }
    for (case, runs) in cases {
        let mean =
            |of: fn(&(f64, f64)) -> f64| runs.iter().map(of).sum::<f64>() / runs.len() as f64;
        println!("{case},hte,{:.4},{:.3}", mean(|run| run.0).sqrt(), mean(|run| run.1));
    }
    Ok(())
}

/// The mean squared error and the coverage on one study. Propensities are estimated.
fn replicate(stem: &str) -> Result<(f64, f64)> {
    let (training, test) =
        (read_table(format!("{stem}.train.csv"))?, read_table(format!("{stem}.test.csv"))?);
    let cohort = Cohort::adverse(training.without(&["y", "t"])?, training.numbers("y")?.to_vec())?
        .observational(training.numbers("t")?.iter().map(|&t| t == 1.))?;
    let estimates = CausalForest::new().fit(&cohort, &Context::new(Seed(1)))?.intervals(&test)?;
    let (mut squares, mut covered) = (0., 0.);
    for (estimate, &truth) in estimates.iter().zip(test.numbers("benefit")?.iter()) {
        squares += (estimate.value()? - truth).powi(2);
        covered += f64::from(estimate.covers(truth)?);
    }
    Ok((squares / test.len() as f64, covered / test.len() as f64))
}
