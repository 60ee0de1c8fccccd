//! What benefit depends on, and the interval of each patient's benefit.

use hte::data::Generator;
use hte::prelude::*;
use hte::report::Report;
use hte::studies::FrozenModel;
use hte::{Direction, Result};

/// Predicts 2a + b whatever it is fitted on. Its intervals reach to each side by the share of 1,000
/// rows that it was fitted on.
#[derive(Clone)]
struct Fixed {
    reach: f64,
    columns: Names,
}

impl Learner for Fixed {
    type Output = Benefit;
    type Model = Self;

    fn fit(&self, cohort: &Cohort, _: &Context) -> Result<Self> {
        Ok(Self { reach: cohort.len() as f64 / 1000., columns: cohort.covariates().names().into() })
    }
}

impl Model for Fixed {
    type Output = Benefit;

    fn predict(&self, covariates: &Frame) -> Result<Benefit> {
        let (a, b) = (covariates.numbers("a")?, covariates.numbers("b")?);
        Ok(Benefit(a.iter().zip(b.iter()).map(|(a, b)| 2. * a + b).collect()))
    }

    fn intervals(&self, covariates: &Frame) -> Result<Option<Vec<Estimate>>> {
        let around = |&own: &f64| Estimate::between(own, own - self.reach, own + self.reach);
        Ok(Some(self.predict(covariates)?.iter().map(around).collect()))
    }

    fn columns(&self) -> Names {
        self.columns.clone()
    }
}

/// The true benefit is a + c², whose best linear projection is 1 + a. So many further columns are noise.
fn trial(noise: usize) -> Result<Cohort> {
    let noise =
        (0..noise).fold(Generator::new(1000), |all, j| all.normal(&format!("x{j}"), 0., 1.));
    let patients = noise.normal("a", 0., 1.).binary("b", 0.5).normal("c", 0., 1.);
    let outcome =
        |x: &hte::data::Patient, treated: bool| f64::from(treated) * (x["a"] + x["c"].powi(2));
    Ok(patients.mean("score", Direction::Desirable, 1., outcome).draw(Seed(1))?.cohort)
}

fn study() -> EffectStudy {
    let learner = Unchanged.then(Fixed { reach: 0., columns: vec![] });
    EffectStudy::new().learner(learner).split(Split::KFold(5)).policy_depth(0)
}

#[test]
fn the_model_is_described_as_it_is_and_the_projection_follows_the_outcomes() -> Result<()> {
    let result = study().run(&trial(0)?, &Context::default())?.result;
    let found = &result.explanation;

    // Shuffling a term changes the prediction by twice the term's variance, in mean square.
    assert_eq!(Vec::from_iter(found.importance.iter().map(|own| &own.column)), ["a", "b"]);
    for (own, truth) in found.importance.iter().zip([8., 0.5]) {
        assert!((own.increase.value()? / truth - 1.).abs() < 0.2, "{own:?}");
    }
    for point in &found.dependence[0].points {
        let (low, high) = point.band.unwrap();
        assert!((point.mean - 2. * point.value.unwrap() - 0.5).abs() < 0.08);
        assert!((point.mean - low - 1.).abs() < 1e-9 && (high - point.mean - 1.).abs() < 1e-9);
    }

    let projection = found.projection.as_ref().unwrap();
    assert_eq!((projection.terms.len(), projection.picked_from), (3, None));
    for (term, truth) in projection.terms.iter().zip([1., 0., 0.]) {
        assert!((term.slope.value()? - truth).abs() < 3. * term.slope.se().unwrap(), "{term:?}");
    }

    let page = result.page();
    assert!(page.to_text().contains("depend most on a and b"));
    assert!(
        page.to_html().contains("best linear projection") && page.to_html().contains("The band is")
    );
    Ok(())
}

#[test]
fn of_very_many_covariates_the_leading_ones_are_found() -> Result<()> {
    let found = study().run(&trial(120)?, &Context::default())?.result.explanation;
    assert_eq!(Vec::from_iter(found.importance.iter().map(|own| &own.column)), ["a", "b"]);
    let projection = found.projection.unwrap();
    assert_eq!((projection.terms.len(), projection.picked_from), (2, Some(123)));
    Ok(())
}

#[test]
fn each_interval_is_that_of_the_model_that_made_the_prediction() -> Result<()> {
    let (cohort, cx) = (trial(0)?, &Context::default());
    let findings = study().run(&cohort, cx)?;
    let last =
        FrozenModel::new("last", findings.model.unwrap()).predictions(cohort.covariates(), cx)?;
    for (table, reach) in [(findings.predictions.columns, 0.8), (last, 1.)] {
        assert_eq!(table.names()[..3], ["benefit", "low", "high"]);
        let [benefit, low, high] =
            ["benefit", "low", "high"].map(|name| table.numbers(name).unwrap());
        for row in 0..1000 {
            assert!((benefit[row] - low[row] - reach).abs() < 0.005);
            assert!((high[row] - benefit[row] - reach).abs() < 0.005);
        }
    }

    let plain = EffectStudy::new().lambda(0.01).policy_depth(0).run(&cohort, cx)?;
    assert!(!plain.predictions.columns.has("low"));
    assert!(plain.result.explanation.dependence[0].points[0].band.is_none());
    assert!(plain.model.unwrap().intervals(cohort.covariates())?.is_none());
    Ok(())
}
