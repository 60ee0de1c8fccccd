//! The simulation of treatment in prognostic models, beside an independent one in R.

use hte::data::read_table;
use hte::studies::PrognosisSimulation;
use hte::{Context, Result, Seed};

use crate::shared;

#[test]
#[ignore = "needs the reference values"]
fn all_400_means_agree_with_r_within_monte_carlo_error() -> Result<()> {
    let result = PrognosisSimulation::default().run(&Context::new(Seed(1)))?;
    assert!(result.failures.is_empty());
    let reference = read_table(shared("reference/treatment-in-prognosis.csv"))?;
    let [scenarios, means, errors] =
        ["scenario", "mean", "se"].map(|name| reference.complete(name));
    let (scenarios, means, errors) = (scenarios?, means?, errors?);
    let (methods, measures) = (reference.labels("method")?, reference.labels("measure")?);
    assert_eq!(reference.len(), 400);
    let mut squares = vec![];
    for row in 0..reference.len() {
        let (method, measure) = methods.label(row).zip(measures.label(row)).expect("labels");
        let ours = result.mean(scenarios[row] as usize, method, measure).expect("the same cells");
        // The reference has five decimals.
        let error = ours.se().expect("an error").hypot(errors[row]).max(1e-5);
        let z = (ours.value()? - means[row]) / error;
        assert!(z.abs() < 4., "scenario {}, {method}, {measure}: z = {z:.1}", scenarios[row]);
        squares.extend((errors[row] > 0.).then_some(z * z));
    }
    let mean_square = squares.iter().sum::<f64>() / squares.len() as f64;
    assert!(mean_square < 1.6, "the mean of z² is {mean_square:.2}");
    Ok(())
}
