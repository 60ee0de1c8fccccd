//! A metric of one's own, which gets an interval and a paired test for free.

use hte::data::PneumoniaTrials;
use hte::prelude::*;
use hte::{Result, Scored};

/// The benefit that is observed among those whom the score would treat.
fn benefit_if_advised(scored: &Scored) -> Result<f64> {
    let advised =
        scored.cohort.drop_where("no benefit is predicted", |row| scored.scores[row] <= 0.)?;
    Ok(average_benefit(&advised)?.value()?)
}

fn main() -> Result<()> {
    let trials = PneumoniaTrials::default().generator().draw(Seed(1))?;
    let truth = Evaluation::benefit(&trials.cohort, &trials.truth.benefit)?;
    println!("by the true benefit: {}", truth.estimate(&benefit_if_advised)?);

    let everyone = vec![1.; trials.cohort.len()];
    println!("more than in everyone: {}", truth.compare(&benefit_if_advised, &everyone)?);
    Ok(())
}
