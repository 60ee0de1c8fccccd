//! One fit of `auto` on benchmarks that others designed.
//!
//! `cargo bench --bench peer_outside -- FILE...` reads files with the treatment `z`, the outcome `y`,
//! covariates named `x_…` and the true effect `tau`. It prints `case,hte,RMSE,coverage,width,seconds`.

use std::path::Path;
use std::time::Instant;

use hte::models::Auto;
use hte::prelude::*;

fn main() -> hte::Result<()> {
    for file in std::env::args().skip(1).filter(|argument| argument != "--bench") {
        let table = read_table(&file)?;
        let names = Vec::from_iter(table.names().iter().filter(|name| name.starts_with("x_")));
        let cohort = Cohort::desirable(table.select(&names)?, table.numbers("y")?.to_vec())?;
        let cohort = cohort.observational(table.numbers("z")?.iter().map(|&arm| arm == 1.))?;

        let start = Instant::now();
        let model = Auto::new().fit(&cohort, &Context::default())?;
        let intervals = model.intervals(&table)?.unwrap_or_default();
        let seconds = start.elapsed().as_secs_f64();

        let (mut squares, mut covered, mut width) = (0., 0., 0.);
        for (benefit, &truth) in intervals.iter().zip(table.numbers("tau")?.iter()) {
            let (low, high) = benefit.interval()?;
            squares += (benefit.value()? - truth).powi(2);
            covered += f64::from(benefit.covers(truth)?);
            width += high - low;
        }
        let [squares, covered, width] =
            [squares, covered, width].map(|sum| sum / table.len() as f64);
        let case = Path::new(&file).file_stem().unwrap_or_default().to_string_lossy();
        println!("{case},hte,{:.4},{covered:.3},{width:.3},{seconds:.2}", squares.sqrt());
    }
    Ok(())
}
