//! The simulation of Groenwold and colleagues (2016), in full:
//! `cargo run --release --example treatment_in_prognosis`.

use hte::report::Report;
use hte::studies::PrognosisSimulation;
use hte::{Context, Result, Seed};

fn main() -> Result<()> {
    let (study, cx) = (PrognosisSimulation::default(), Context::new(Seed(1)));
    let replicates = study.experiment()?.run(&cx)?;
    println!("{}", study.summarise(&replicates, &cx).page().to_text());

    // All methods saw the same data, so their differences are paired.
    let difference = replicates.difference("6", ["AUT2", "MT2"], "false_negative")?;
    println!("Missed treatments in observational data, AUT2 minus MT2: {difference:.4}");
    Ok(())
}
