use std::sync::atomic::{AtomicU32, Ordering};

use hte_core::{
    Cohort, Context, Estimate, Frame, Learner, Load, Loader, Mean, Model, Names, PatientRows,
    Result, Saved,
};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{TestError, TestRunner};

use super::*;

/// Predicts the mean outcome plus `x1`, but for one fault.
#[derive(Clone, Copy)]
struct Faulty(Option<Clause>, f64);

impl Learner for Faulty {
    type Output = Mean;
    type Model = Self;

    fn fit(&self, cohort: &Cohort, _: &Context) -> Result<Self> {
        static FITS: AtomicU32 = AtomicU32::new(0);
        let (y, mean) = (cohort.y(), cohort.mean(cohort.y()));
        hte_core::require(!y.is_empty(), "the number of rows", "positive", 0)?;
        cohort.covariates().complete("x1")?;
        Ok(Self(
            self.0,
            match self.0 {
                Some(Clause::Fits) => f64::NAN,
                Some(Clause::Determinism) => {
                    mean + 1e-13 * f64::from(FITS.fetch_add(1, Ordering::Relaxed))
                }
                Some(Clause::WeightsCount) => cohort.unweighted().mean(y),
                Some(Clause::Degenerate) => mean + y[3],
                _ => mean,
            },
        ))
    }
}

impl Model for Faulty {
    type Output = Mean;

    fn predict(&self, covariates: &Frame) -> Result<Mean> {
        let x1 = covariates.numbers("x1")?;
        let shift = match self.0 {
            Some(Clause::ColumnOrder) => f64::from(covariates.names()[0] != "x1"),
            Some(Clause::SingleRows) => f64::from(x1.len() == 1),
            Some(Clause::Columns) => 0. * covariates.numbers("x2")?.len() as f64,
            _ => 0.,
        };
        Ok(Mean(x1.iter().map(|x1| self.1 + x1 + shift).collect()))
    }

    fn columns(&self) -> Names {
        vec!["x1".into()]
    }

    fn save(&self, _: PatientRows) -> Result<Saved> {
        let rounded = self.0 == Some(Clause::Saving);
        Saved::new(Self::KIND, &if rounded { f64::from(self.1 as f32) } else { self.1 })
    }
}

impl Load for Faulty {
    const KIND: &'static str = "faulty";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        Ok(Self(None, saved.state()?))
    }
}

#[test]
fn each_planted_fault_breaks_its_clause() {
    use Clause::*;
    let loader = Loader::default().with::<Faulty>();
    check_learner(&Faulty(None, 0.), &loader).unwrap();
    for fault in
        [Fits, Determinism, ColumnOrder, Columns, SingleRows, WeightsCount, Saving, Degenerate]
    {
        let breaches = check_learner(&Faulty(Some(fault), 0.), &loader).unwrap_err();
        assert_eq!(breaches.0[0].0, fault, "{breaches}");
    }
    let unknown_kind = check_learner(&Faulty(None, 0.), &Loader::default()).unwrap_err();
    assert!(matches!(unknown_kind.0[..], [(Saving, _)]), "{unknown_kind}");
    Contract::new().except(Saving).check(&Faulty(None, 0.)).unwrap();
}

#[test]
fn comparisons_tolerate_rounding_and_nothing_else() {
    let result = |value: f64| Approx::of(&[Estimate::normal(value, 1.)]);
    approx::assert_relative_eq!(result(1.), result(1. + 1e-12), max_relative = 1e-9);
    approx::assert_abs_diff_ne!(result(1.), result(f64::NAN), epsilon = 1e9);
    assert_eq!(result(1.).difference(&result(2.), 0.1).unwrap(), "[0].estimate: 1.0 against 2.0");
    assert!(Approx::of(&[1.]).difference(&Approx::of(&[1., 1.]), 1.).is_some());
}

#[test]
fn generated_cohorts_keep_their_shape_and_reach_the_awkward_cases() {
    let (strategy, mut runner) =
        (scored(Shape::new().rows(21..=40).groups(true)), TestRunner::deterministic());
    let mut seen = [false; 5];
    for _ in 0..200 {
        let case = strategy.new_tree(&mut runner).unwrap().current();
        let cohort = &case.cohort;
        assert!((21..=40).contains(&cohort.len()) && cohort.dropped().is_empty());
        let awkward = [
            cohort.y().iter().sum::<f64>() == 0.,
            cohort.y().iter().sum::<f64>() == 1.,
            cohort.covariates().columns().any(|(_, column)| column.gaps() > 0),
            cohort.groups().unwrap().counts().contains(&2),
            case.scores[0] == case.scores[1],
        ];
        seen = std::array::from_fn(|at| seen[at] || awkward[at]);
    }
    assert_eq!(seen, [true; 5]);
    let plain = frames(Shape::new().gaps(false).categories(false));
    runner.run(&plain, |frame| Ok(frame.matrix(frame.names()).map(drop)?)).unwrap();
}

#[test]
fn a_failing_cohort_shrinks_to_the_rows_that_matter_and_prints_briefly() {
    let strategy = cohorts(Shape::new().groups(true).weights(true));
    let failure = TestRunner::deterministic().run(&strategy, |cohort| {
        prop_assert!(cohort.y().iter().sum::<f64>() < 3.);
        Ok(())
    });
    let Err(TestError::Fail(_, cohort)) = failure else { panic!("no case failed") };
    assert_eq!((cohort.y(), cohort.covariates().names().len()), (&[1.; 3][..], 1));
    let shown = format!("{cohort:#?}");
    assert!(shown.contains("y: [1.0, 1.0, 1.0]") && shown.lines().count() < 20, "{shown}");
}
