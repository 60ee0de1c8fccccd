//! Outcome, risk and effect models for `hte`. Each is a [`Learner`](hte_core::Learner), or a
//! [`Tunable`](hte_resample::Tunable) path of them.
//!
//! | to predict | use |
//! | --- | --- |
//! | benefit, without settings | [`Auto`] |
//! | benefit, by a named method | [`Joint`], [`EffectModel`], [`CausalForest`], [`RiskBased`], [`AugmentedTian`] |
//! | benefit, from any outcome learner | [`TwoModel`], [`SLearner`], [`XLearner`], [`RLearner`], [`DrLearner`] |
//! | whom to treat | [`PolicyTree`] |
//! | a risk or a mean | [`Regression`], [`Penalised`], [`Forest`], [`Boosting`], [`Network`], [`Svm`], [`Knn`], and [`Voting`] or [`Stacking`] over them |
//! | a risk at a horizon or a restricted mean, from the times of the events | [`Cox`], [`PenalisedCox`] |
//! | the risk if left untreated | [`Strategy`] |
//!
//! [`LassoSelection`] and [`IterativeImputer`] are steps that need a model. [`Permutation`] and
//! [`partial_dependence`] explain any model.

mod by_arm;
mod cox;
mod effect;
mod either;
mod ensemble;
mod explain;
mod impute;
mod learners;
mod linear;
mod meta;
mod policy;
mod recalibrate;
mod selection;
mod sparse;
mod strategy;
mod treated;
mod trees;
mod unshrunk;
mod uplift;
mod written;

use hte_core::{AnyModel, Loader, Mean};

pub use by_arm::ByArm;
pub use cox::{Cox, CoxFit, CoxModel, PenalisedCox};
pub use effect::{Coding, Contrast, EffectModel};
pub use either::{FinalModel, Quantity};
pub use ensemble::{Stacking, StackingModel, Voting, VotingModel};
pub use explain::{
    Dependence, DependencePoint, Explained, Importance, Permutation, TestSet, partial_dependence,
};
pub use impute::{IterativeImputation, IterativeImputer};
pub use learners::{Knn, Network, Svm};
pub use linear::{LinearModel, Penalised, Regression, RegressionModel, SteadyRegression};
pub use meta::{
    AugmentedTian, Auto, AutoModel, CandidateScore, DrLearner, Joint, Nuisance, Prognosis,
    RLearner, RiskBased, SLearner, XLearner,
};
pub use policy::{ArmPolicy, ArmRule, Policy, PolicyTree, Rule};
pub use recalibrate::{Recalibrate, Recalibrated, Update};
pub use selection::{LassoSelection, Selection, SelectionModel};
pub use sparse::SparseRegression;
pub use strategy::{Prognostic, PrognosticModel, Strategy};
pub use treated::TREATED;
pub use trees::{Boosting, BoostingModel, CausalForest, CausalForestModel, Forest};
pub use unshrunk::{Unshrunk, UnshrunkModel};
pub use uplift::{Balanced, ResponseType, TwoModel, TwoModels};
pub use written::{WrittenModel, parse_factors};

/// A loader that knows the models of this crate and the steps of `hte-data`.
pub fn loader() -> Loader {
    hte_data::loader()
        .with::<meta::Blend>()
        .with::<linear::staged::Staged>()
        .with::<meta::JointModel>()
        .with::<meta::WithPropensity>()
        .with::<meta::WithPrognosis>()
        .with::<meta::SModel>()
        .with::<meta::XModel>()
        .with::<sparse::SparseModel>()
        .with::<LinearModel>()
        .with::<CoxModel>()
        .with::<Contrast>()
        .with::<by_arm::ByArmModel>()
        .with::<UnshrunkModel<AnyModel<Mean>>>()
        .with::<Policy>()
        .with::<TwoModels<AnyModel<Mean>>>()
        .with::<Recalibrated>()
        .with::<trees::ForestModel>()
        .with::<IterativeImputation>()
        .with::<BoostingModel>()
        .with::<CausalForestModel>()
        .with::<learners::KnnModel>()
        .with::<learners::NetworkModel>()
        .with::<VotingModel>()
        .with::<StackingModel>()
        .with::<PrognosticModel<AnyModel<Mean>>>()
}
