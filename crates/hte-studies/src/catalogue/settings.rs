//! The settings of the built-in learners: by rule, or chosen from a grid.

use hte_core::{AnyLearner, Cohort, Context, FollowUp, Learner, Mean, Result, Status};
use hte_data::{Prepare, Standardise};
use hte_metrics::Loss;
use hte_models::{
    Boosting, ByArm, Cox, Forest, Knn, Network, Penalised, PenalisedCox, Regression, Svm, TREATED,
    Voting,
};
use hte_resample::{Split, Tunable, Tuned};
use hte_solve::tree::tree_sample;
use hte_solve::{FEWEST_PATIENTS, Moments};

use super::OutcomeLearner;

/// The most rows on which a few candidates are compared. The winner is fitted on all.
const MOST_TUNED: usize = 100_000;

/// A learner whose settings are fixed.
#[derive(Clone)]
pub(crate) struct Configured {
    pub learner: AnyLearner<Mean>,
    /// The settings in words.
    pub setting: String,
}

fn configured(
    learner: impl Learner<Output = Mean> + 'static,
    setting: impl ToString,
) -> Configured {
    Configured { learner: learner.boxed(), setting: setting.to_string() }
}

fn lasso() -> Penalised {
    Penalised::lasso().unpenalised([TREATED])
}

fn penalised(
    path: impl Tunable<Setting = f64, Output = Mean> + 'static,
    lambda: f64,
) -> AnyLearner<Mean> {
    Prepare.then(Standardise).then(path.at(lambda)).boxed()
}

fn tune_penalty(
    path: impl Tunable<Setting = f64, Output = Mean> + Clone + 'static,
    cohort: &Cohort,
    split: Split,
    cx: &Context,
) -> Result<Configured> {
    let tuned = Tuned::new(Prepare.then(Standardise), path.clone(), split, Loss);
    let lambda = tuned.choose(cohort, cx)?.chosen;
    Ok(configured(penalised(path, lambda), format!("lambda {lambda:.2e}")))
}

/// The share of the patients whose follow-up ended in the event.
fn event_share(cohort: &Cohort) -> f64 {
    let statuses = cohort.follow_up().map_or(&[][..], FollowUp::statuses);
    let events: Vec<f64> = statuses.iter().map(|&own| f64::from(own == Status::Event)).collect();
    if events.is_empty() { 0. } else { cohort.mean(&events) }
}

impl OutcomeLearner {
    /// Whether it is fitted [`ByArm`], and so has no effect of treatment to shrink.
    pub(crate) fn is_fitted_by_arm(self) -> bool {
        matches!(self, Self::Forest | Self::Boosting)
    }

    /// The learner with settings that follow from the size of the cohort.
    pub(super) fn by_rule(self, cohort: &Cohort) -> AnyLearner<Mean> {
        let (patients, columns) = (cohort.patients().1, cohort.covariates().names().len());
        // Half the penalty that keeps out every column of pure noise, for residuals of spread 1.
        let penalty = ((columns as f64).ln_1p() / (2. * patients as f64)).sqrt();
        let learner = match self {
            Self::Logistic => Regression::new().boxed(),
            Self::Lasso => {
                let spread = Moments::of(cohort.y(), cohort.weights()).map_or(0., |own| own.sd);
                return penalised(lasso(), spread * penalty);
            }
            Self::Cox => Cox.boxed(),
            Self::CoxLasso => {
                return penalised(PenalisedCox(lasso()), event_share(cohort).sqrt() * penalty);
            }
            Self::Svm => Svm::new().boxed(),
            Self::Knn => Knn::new().boxed(),
            Self::Network => Network::new().units(3).boxed(),
            Self::Forest => forest(100, leaf_size(cohort)).boxed(),
            Self::Boosting => boosting(4).boxed(),
            Self::Ensemble => {
                let voters = Self::VOTERS.map(|voter| voter.by_rule(cohort));
                return Voting::weighted(voters.into(), [1.; 3]).boxed();
            }
        };
        Prepare.then(learner).boxed()
    }

    /// Chooses the settings with the least held-out loss on the folds of `split`.
    pub(crate) fn tune(self, cohort: &Cohort, split: Split, cx: &Context) -> Result<Configured> {
        // Every candidate in every fold would repeat the notes of the final fit.
        let cx = &cx.aside();
        let grid = match self {
            Self::Logistic | Self::Cox => return Ok(configured(self.by_rule(cohort), "none")),
            Self::Lasso => return tune_penalty(lasso(), cohort, split, cx),
            Self::CoxLasso => return tune_penalty(PenalisedCox(lasso()), cohort, split, cx),
            Self::Ensemble => {
                let tuned = Self::VOTERS.iter().map(|own| Ok(own.tune(cohort, split, cx)?.learner));
                let voting = Voting::chosen(tuned.collect::<Result<_>>()?, split);
                return Ok(configured(voting, "tuned voters, weighted out of fold"));
            }
            Self::Svm => [0.001, 0.03, 1.]
                .map(|cost| configured(Svm::new().cost(cost), format!("cost {cost}")))
                .to_vec(),
            Self::Knn => [6, 2, 1]
                .map(|halves| (halves * cohort.len().min(Knn::MOST_DONORS).isqrt()).div_ceil(2))
                .map(|k| configured(Knn::new().k(k), format!("{k} neighbours")))
                .to_vec(),
            Self::Network => [(2, 2.), (2, 0.3), (6, 1.), (6, 0.1)]
                .map(|(units, decay)| {
                    let network = Network::new().units(units).decay(decay);
                    configured(network, format!("{units} units, decay {decay}"))
                })
                .to_vec(),
            Self::Forest => [9, 3, 1]
                .map(|thirds| (thirds * leaf_size(cohort)).div_ceil(3).max(FEWEST_PATIENTS))
                .map(|size| configured(forest(200, size), format!("leaves of at least {size}")))
                .to_vec(),
            Self::Boosting => [2, 4, 8]
                .map(|leaves| configured(boosting(leaves), format!("{leaves} leaves")))
                .to_vec(),
        };
        let candidates: Vec<_> = grid.iter().map(|candidate| &candidate.learner).collect();
        let sample = cohort.subset(&cx.child("sample").sample(cohort.len(), MOST_TUNED));
        let chosen = Tuned::new(Prepare, candidates, split, Loss).choose(&sample, cx)?.chosen;
        let Configured { learner, setting } = grid[chosen].clone();
        Ok(configured(Prepare.then(learner), setting))
    }
}

/// Leaves that grow with the cohort give steadier risks than those grown for classifying.
fn leaf_size(cohort: &Cohort) -> usize {
    (tree_sample(cohort.patients().1).isqrt() / 4).max(FEWEST_PATIENTS)
}

fn forest(trees: usize, leaf: usize) -> ByArm<Forest> {
    ByArm(Forest::new().trees(trees).smallest_leaf(leaf))
}

fn boosting(leaves: usize) -> ByArm<Boosting> {
    ByArm(Boosting::new().leaves(leaves).smallest_leaf(10).rate(0.1).rounds(400))
}
