//! The effect study on IST and GUSTO.

use hte::Result;
use hte::prelude::*;

use crate::shared;

#[test]
#[ignore = "reads the shared data"]
fn tian_predicts_the_observed_benefit_under_unequal_allocation() -> Result<()> {
    let gusto = Cohort::builder(read_table(shared("data/gusto.csv"))?).adverse("day30", "1");
    let gusto = gusto.treatment("tx", "tPA").group("regl").randomised().build()?;
    let split = Split::GroupedKFold(3);
    let findings =
        EffectStudy::new().method(Method::Tian).split(split).run(&gusto, &Context::default())?;
    let observed = 1475. / 20162. - 653. / 10348.;
    assert!(
        (gusto.mean(&findings.predictions.columns.numbers("benefit")?) - observed).abs() < 0.02
    );
    assert!(EffectStudy::new().method(Method::Published).run(&gusto, &Context::default()).is_err());
    Ok(())
}

#[test]
#[ignore = "reads the shared data"]
fn the_published_study_recovers_the_counts_of_ist() -> Result<()> {
    let ist =
        Cohort::builder(read_table(shared("data/ist.csv"))?).adverse("DEAD_OR_DEPENDENT", "Y");
    let ist =
        ist.treatment("RXASP", "Y").group("REGION").ignore(["COUNTRY"]).randomised().build()?;
    let result =
        EffectStudy::new().method(Method::Published).run(&ist, &Context::default())?.result;
    approx::assert_relative_eq!(
        result.overview.metrics["ate"].value()?,
        6125. / 9646. - 6000. / 9639.,
        epsilon = 1e-9
    );
    assert_eq!((result.folds.len(), result.overview.data.dropped[0].rows.len()), (6, 150));
    Ok(())
}
