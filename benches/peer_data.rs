//! Times imputation and reading, and prints `task,hte,seconds,quality`. Times are the best of three.
//!
//! ```text
//! cargo bench --bench peer_data -- knn GUSTO_CSV
//! cargo bench --bench peer_data -- nested CSV GROUP [COLUMN_TO_IGNORE...]
//! cargo bench --bench peer_data -- read FILE
//! ```

use std::time::Instant;

use hte::data::{Encode, KeepAvailable, KnnImputer, Standardise, read_table};
use hte::{Cohort, Context, Frame, Learner, Model, Result, Seed, fit_step};
use rand::RngExt;
use rayon::prelude::*;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|a| a != "--bench").collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["knn", path] => knn_imputation(&read_table(path)?),
        ["nested", path, others @ ..] if !others.is_empty() => nested(&read_table(path)?, others),
        ["read", path] => time("read_table", || Ok(read_table(path)?.len() as f64)),
        _ => {
            eprintln!("usage: knn GUSTO_CSV | nested CSV GROUP [COLUMN_TO_IGNORE...] | read FILE");
            Ok(())
        }
    }
}

fn time(task: &str, run: impl Fn() -> Result<f64>) -> Result<()> {
    let (mut best, mut quality) = (f64::MAX, 0.);
    for _ in 0..3 {
        let start = Instant::now();
        quality = run()?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("{task},hte,{best:.3},{quality:.4}");
    Ok(())
}

fn cohort(covariates: Frame) -> Result<Cohort> {
    let outcomes = vec![0.; covariates.len()];
    Cohort::adverse(covariates, outcomes)
}

/// Blanks 5% of half of GUSTO's standardised covariates. The quality is the root mean squared error.
fn knn_imputation(gusto: &Frame) -> Result<()> {
    let (cx, mut rng) = (Context::default(), Seed(1).rng());
    let everyone = cohort(gusto.select(&gusto.names()[3..])?)?;
    let half: Vec<usize> = (1..gusto.len()).step_by(2).collect();
    let scaled = fit_step(&Encode.then(Standardise), &everyone, &cx)?.1.covariates().subset(&half);
    let whole = scaled.matrix(scaled.names())?;
    let blanked = whole.map(|&value| if rng.random_bool(0.05) { f64::NAN } else { value });
    let gaps = blanked.iter().filter(|value| value.is_nan()).count();
    time("knn_imputation", || {
        let patients = cohort(Frame::from_array(blanked.view())?)?;
        let filled = fit_step(&KnnImputer::new(5), &patients, &cx)?.1;
        let errors = filled.covariates().matrix(filled.covariates().names())? - &whole;
        Ok((errors.pow2().sum() / gaps as f64).sqrt())
    })
}

/// The preparation of a nested leave-one-group-out study: once without each pair of groups, each
/// group and none. The quality is the number of rounds.
fn nested(table: &Frame, group_and_ignored: &[&str]) -> Result<()> {
    let groups = table.labels(group_and_ignored[0])?;
    let everyone = cohort(table.without(group_and_ignored)?)?;
    let prepare = KeepAvailable(2. / 3.).then(KnnImputer::new(5)).then(Encode).then(Standardise);
    let choices = groups.levels().len() + 1;
    let round = |round: usize| {
        let (outer, inner) = (Some(round / choices), Some(round % choices));
        let rows = |keep: &dyn Fn(Option<usize>) -> bool| {
            everyone
                .subset(&(0..table.len()).filter(|&row| keep(groups.code(row))).collect::<Vec<_>>())
        };
        let (training, test) = (rows(&|g| g != outer && g != inner), rows(&|g| g == inner));
        let (model, _) = fit_step(&prepare, &training, &Context::default())?;
        model.predict(&test.covariates().with_levels_of(training.covariates())?).map(|_| 1.)
    };
    time("nested_preparation", || (0..choices * choices).into_par_iter().map(round).sum())
}
