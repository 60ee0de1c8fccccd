//! Times the network, the SVM and nearest neighbours on GUSTO, as `benches/peers/learners.R` and
//! `learners.py` time their peers: even rows train and odd rows test.
//!
//! Usage: `cargo bench --bench peer_learners -- GUSTO.csv`. Prints `task,hte,seconds,AUC`.

use std::time::Instant;

use hte::data::{Encode, read_table};
use hte::metrics::c_statistic;
use hte::models::{Knn, Network, Svm};
use hte::{Cohort, Context, Error, Learner, Model, Result, fit_step};

fn main() -> Result<()> {
    let path = std::env::args().skip(1).find(|argument| !argument.starts_with("--"));
    let table = read_table(path.ok_or_else(|| Error::data("give the path of gusto.csv"))?)?;
    let covariates = table.names()[3..].to_vec();
    let cohort = Cohort::builder(table).adverse("day30", "1").covariates(covariates).build()?;
    let cx = Context::default();
    let (_, cohort) = fit_step(&Encode, &cohort, &cx)?;
    let every =
        |first, step| cohort.subset(&(first..cohort.len()).step_by(step).collect::<Vec<_>>());
    let (training, fewer, test) = (every(1, 2), every(1, 10), every(0, 2));
    let tasks = [
        ("network_5_of_5_units", Network::new().boxed(), &training),
        ("linear_svm_3051_rows", Svm::new().boxed(), &fewer),
        ("knn_123_neighbours", Knn::new().k(123).boxed(), &training),
    ];
    for (task, learner, training) in tasks {
        let start = Instant::now();
        let risks = learner.fit(training, &cx)?.predict(test.covariates())?;
        let seconds = start.elapsed().as_secs_f64();
        println!("{task},hte,{seconds:.4},{:.4}", c_statistic(&test, &risks)?.value()?);
    }
    Ok(())
}
