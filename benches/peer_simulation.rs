//! Times the whole simulation of `peers/treatment_in_prognosis.R`, on one thread like that script.
//!
//! `cargo bench --bench peer_simulation` prints `task,hte,seconds,quality`, where the quality is the
//! share that `MT2` wrongly leaves untreated in scenario 1.

use std::time::Instant;

use hte::studies::PrognosisSimulation;
use hte::{Context, Error, Result, Seed};

fn main() -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().map_err(Error::data)?;
    let start = Instant::now();
    let result = PrognosisSimulation::default().run(&Context::new(Seed(1)))?;
    let seconds = start.elapsed().as_secs_f64();
    let missed = result.mean(1, "MT2", "false_negative").ok_or_else(|| Error::data("no result"))?;
    println!("treatment_in_prognosis,hte,{seconds:.3},{:.4}", missed.value()?);
    Ok(())
}
