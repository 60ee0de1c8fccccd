//! The error of predicted benefit on simulated studies whose true benefit is known.
//!
//! `cargo bench --bench peer_accuracy -- DIR [METHOD]` reads each `CASE-K.train.csv` and
//! `CASE-K.test.csv` in DIR, and prints `case,hte,RMSE`. Every study is taken as observational, as the
//! peers take it.

use std::collections::BTreeMap;
use std::error::Error;

use hte::prelude::*;
use rayon::prelude::*;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let Some(folder) = arguments.next() else { return Ok(()) };
    let method: Method = arguments.next().map_or(Ok(Method::Auto), |name| name.parse())?;
    let files = std::fs::read_dir(&folder)?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let files: Vec<String> = files.collect::<std::io::Result<_>>()?;
    let studies: Vec<&str> =
        files.iter().filter_map(|file| file.strip_suffix(".train.csv")).collect();
    let errors =
        studies.par_iter().map(|study| squared_error(method, &format!("{folder}/{study}")));
    let mut cases = BTreeMap::<&str, Vec<f64>>::new();
    for (study, error) in studies.iter().zip(errors.collect::<hte::Result<Vec<f64>>>()?) {
        cases.entry(study.split('-').next().unwrap_or(study)).or_default().push(error);
    }
    for (case, errors) in cases {
        println!("{case},hte,{:.4}", (errors.iter().sum::<f64>() / errors.len() as f64).sqrt());
    }
    Ok(())
}

fn squared_error(method: Method, stem: &str) -> hte::Result<f64> {
    let training = Cohort::builder(read_table(format!("{stem}.train.csv"))?)
        .outcome("y", hte::Direction::Adverse);
    let training = training.treatment("t", "1").observational().build()?;
    let test = read_table(format!("{stem}.test.csv"))?;
    let predicted = method.learner().fit(&training, &Context::default())?.predict(&test)?;
    let truth = test.numbers("benefit")?;
    Ok(predicted.iter().zip(truth.iter()).map(|(a, b)| (a - b).powi(2)).sum::<f64>()
        / test.len() as f64)
}
