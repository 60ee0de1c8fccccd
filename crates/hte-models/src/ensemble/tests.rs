use approx::assert_abs_diff_eq;
use hte_core::{Context, Learner, Model};
use hte_resample::Split;
use ndarray::array;

use super::voting::least_on_simplex;
use crate::learners::tests::{draw, error};
use crate::{Knn, Network, Regression, Stacking, Voting};

#[test]
fn independent_errors_are_weighted_by_their_precision() {
    let weights = least_on_simplex(&array![[1., 0., 2.], [0., 3., 0.], [2., 0., 9.]]);
    assert_abs_diff_eq!(weights[..], [0.75, 0.25, 0.][..], epsilon = 1e-8);
}

#[test]
fn given_weights_average_the_members() {
    let cohort = draw(100, 1, |x| x[0]).0;
    let voting = Voting::weighted(vec![Regression::new().boxed(), Knn::new().boxed()], [1., 3.]);
    let model = voting.fit(&cohort, &Context::default()).unwrap();
    let vote = |member: usize| model.members()[member].predict(cohort.covariates()).unwrap()[0];
    let together = model.predict(cohort.covariates()).unwrap()[0];
    assert_abs_diff_eq!(together, 0.25 * vote(0) + 0.75 * vote(1), epsilon = 1e-15);
}

#[test]
fn a_member_that_memorises_its_rows_gains_nothing_by_it() {
    let members = vec![Regression::new().boxed(), Knn::new().k(1).boxed()];
    let voting = Voting::chosen(members, Split::KFold(10));
    let model = voting.fit(&draw(800, 2, |x| x[0]).0, &Context::default()).unwrap();
    assert!(model.weights()[1] < 0.15, "{:?}", model.weights());
}

#[test]
fn ensembles_follow_the_member_that_is_right() {
    let members = vec![Regression::new().boxed(), Network::new().networks(2).decay(0.1).boxed()];
    let crossed: fn(&[f64]) -> f64 = |x| 1.5 * x[0] * x[1];
    assert!(error(Voting::chosen(members.clone(), Split::KFold(3)), crossed) < 0.08);
    assert!(error(Stacking::new(members, Regression::new(), Split::KFold(3)), crossed) < 0.08);
}
