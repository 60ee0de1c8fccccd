use approx::assert_relative_eq;
use hte_core::{Context, Learner};
use hte_resample::Tunable;
use hte_solve::Firth;

use super::*;

#[test]
fn an_unpenalised_intercept_follows_the_weights() {
    let cohort =
        Cohort::desirable(Frame::empty(2), [0., 1.]).unwrap().with_weights([1., 9.]).unwrap();
    let cx = Context::default();
    let plain = Regression::new().fit(&cohort, &cx).unwrap().predict(cohort.covariates()).unwrap();
    let lasso =
        Penalised::lasso().at(0.1).fit(&cohort, &cx).unwrap().predict(cohort.covariates()).unwrap();
    assert_relative_eq!(plain[0], 0.9, epsilon = 1e-8);
    assert_relative_eq!(lasso[0], 0.9, epsilon = 1e-8);
}

#[test]
fn separation_and_aliasing_are_reported_by_name() {
    let dose: Vec<f64> = (1..=8).map(f64::from).collect();
    let covariates =
        Frame::new([("dose", dose.clone()), ("twice", dose.iter().map(|d| 2. * d).collect())])
            .unwrap();
    let cohort = Cohort::adverse(covariates, dose.iter().map(|&d| f64::from(d > 4.))).unwrap();
    let cx = Context::default();
    let refusal = Regression::new().firth(Firth::Never).fit(&cohort, &cx).unwrap_err();
    assert!(refusal.to_string().contains("separated by dose"));

    let model = Regression::new().fit(&cohort, &cx).unwrap();
    assert_relative_eq!(
        model.coefficient("dose").unwrap().value().unwrap(),
        1.032744393,
        epsilon = 1e-6
    );
    assert!(model.coefficient("twice").unwrap().value().is_err());
    let notes: Vec<String> = cx.notes().into_iter().map(|note| note.text).collect();
    assert!(notes[0].contains("Firth") && notes[1].ends_with("twice"), "{notes:?}");
}

#[test]
fn the_ridge_grid_starts_higher_and_ends_where_the_lasso_grid_does() {
    let covariates = Frame::new([("x", vec![-1., -1., 1., 1.])]).unwrap();
    let cohort = Cohort::adverse(covariates, [1., 0., 5., 4.]).unwrap();
    let (lasso, ridge) =
        (Penalised::lasso().grid(&cohort).unwrap(), Penalised::ridge().grid(&cohort).unwrap());
    assert_relative_eq!(
        &[lasso[0], lasso[49], ridge[0], ridge[49]][..],
        &[2., 0.002, 2000., 0.002][..],
        max_relative = 1e-9
    );
}

#[test]
fn a_search_in_batches_is_the_search_in_one() -> hte_core::Result<()> {
    use hte_core::{Cohort, Context, Mean, Result, Unchanged};
    use hte_metrics::Loss;
    use hte_resample::{Criterion, Split, Tuned};

    struct InSevens;

    impl Criterion<Mean> for InSevens {
        fn score(
            &self,
            cohort: &Cohort,
            means: &[Mean],
            folds: &[usize],
            cx: &Context,
        ) -> Result<Vec<Option<f64>>> {
            assert!(means.len() <= 7);
            Loss.score(cohort, means, folds, cx)
        }

        fn batch(&self, _: usize) -> usize {
            7
        }
    }

    let (cohort, cx) = (crate::learners::tests::draw(200, 1, |x| x[0]).0, Context::default());
    let whole = Tuned::new(Unchanged, Penalised::lasso(), Split::KFold(3), Loss);
    let batched = Tuned::new(Unchanged, Penalised::lasso(), Split::KFold(3), InSevens);
    assert_eq!(batched.choose(&cohort, &cx)?, whole.choose(&cohort, &cx)?);
    Ok(())
}
