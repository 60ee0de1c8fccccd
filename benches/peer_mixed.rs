//! Times the mixed interaction test on GUSTO, as `peers/learners.R` times lme4.
//!
//! `cargo bench --bench peer_mixed -- GUSTO.csv` prints `task,hte,seconds,log-likelihood`.

use std::time::Instant;

use hte::data::read_table;
use hte::metrics::{Centring, mixed_interaction};
use hte::{Cohort, Result};

fn main() -> Result<()> {
    let file = std::env::args().skip(1).find(|argument| !argument.starts_with("--"));
    let table = read_table(file.as_deref().unwrap_or("../shared/data/gusto.csv"))?;
    let gusto = Cohort::builder(table).adverse("day30", "1").treatment("tx", "tPA");
    let gusto = gusto.randomised().group("regl").build()?;
    let age = gusto.covariates().numbers("age")?;
    let start = Instant::now();
    let fit = mixed_interaction(&gusto, &age, Centring::None)?;
    let seconds = start.elapsed().as_secs_f64();
    println!("mixed_interaction_test,hte,{seconds:.3},{:.4}", fit.log_likelihood);
    Ok(())
}
