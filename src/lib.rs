//! Who benefits from this treatment, and how sure are we?
//!
//! `hte` predicts each patient's benefit from trial or observational data, validates the whole
//! procedure on held-out patients, and tests whether benefit differs at all.
//!
//! ```
//! use hte::prelude::*;
//!
//! let trial = Cohort::builder(read_table("data/indo_rct.csv")?)
//!     .adverse("outcome", "yes")
//!     .treatment("rx", "indomethacin")
//!     .group("site")
//!     .randomised()
//!     .build()?;
//! let findings = EffectStudy::new().run(&trial, &Context::new(Seed(1)))?;
//!
//! // Indomethacin prevents about 8 cases in 100, and nothing shows that some gain more than others.
//! let metrics = &findings.result.overview.metrics;
//! assert!((metrics["ate"].value()? - 0.078).abs() < 0.005);
//! assert!(metrics["heterogeneity"].p() > Some(0.05));
//! # Ok::<(), hte::Error>(())
//! ```
//!
//! Data flows one way: a [`Frame`] becomes a [`Cohort`], a [`Learner`] fits a [`Model`], and metrics
//! turn its predictions into [`Estimate`]s.
//!
//! | module | its job |
//! | --- | --- |
//! | [`data`] | Reading tables, preparing covariates, simulated cohorts |
//! | [`models`] | Outcome and effect models, and treatment rules |
//! | [`resample`] | Folds, cross-prediction, tuning, the bootstrap, experiments |
//! | [`metrics`] | Metrics of risk and of benefit, tests, pooling, descriptive tables |
//! | [`causal`] | Causal graphs, propensities, weights, average effects |
//! | [`studies`] | Whole studies, and model files |
//! | [`solve`] | Regression on plain arrays |
//!
//! | feature | default | adds |
//! | --- | --- | --- |
//! | `report` | on | The module `report`: results as text, SVG and HTML |
//! | `xlsx` | on | Reading workbooks |
//! | `testkit` | off | The module `testkit`: `proptest` strategies and `check_learner` |
//! | `clap` | off | The studies' settings as command-line arguments |
//! | `lapack` | off | Factorisations by the system's OpenBLAS |

pub use hte_causal as causal;
pub use hte_core::MultiArmCohort;
pub use hte_core::{
    AnyLearner, AnyModel, Benefit, Categorical, Chain, Cohort, CohortBuilder, Column, ColumnUse,
    Context, Design, Direction, Dropped, Endpoint, Error, Estimate, FollowUp, Frame, Learner,
    Linear, Load, Loader, Mean, Model, Names, Note, Outcome, PatientRows, Prediction, Random,
    Result, Role, Saved, Scored, Scores, Seed, Status, Term, Unchanged, Undefined, Wrapper,
    distinct_names, find_name, fit_step, list, require,
};
pub use hte_data as data;
pub use hte_metrics as metrics;
pub use hte_models as models;
#[cfg(feature = "report")]
pub use hte_report as report;
pub use hte_resample as resample;
pub use hte_studies as studies;
#[cfg(feature = "testkit")]
pub use hte_testkit as testkit;
pub use ndarray;

/// Linear, logistic and Cox regression on plain arrays: [`ElasticNet`](solve::ElasticNet) with a
/// penalty, and [`regress`](solve::regress) or [`cox`](solve::cox()) without one.
pub mod solve {
    pub use hte_solve::{
        BaselineHazard, Baselines, Coefficients, CoxProblem, CoxRegression, ElasticNet, Family,
        Firth, Problem, RegressError, Regression, Ties, cox, expit, logit, regress,
    };

    /// Bayesian regression on a sum of a few simple terms.
    pub mod sparse_sum {
        pub use hte_solve::sparse_sum::{Sample, SparseSum, Terms};
    }
}

/// The names that most programs need.
pub mod prelude {
    pub use hte_core::{
        Benefit, Categorical, Cohort, Context, Estimate, Frame, Learner, Mean, Model, Names, Seed,
        Unchanged,
    };
    pub use hte_data::{
        Encode, KeepAvailable, KnnImputer, MeanImputer, MedianSplit, Prepare, Standardise,
        read_table,
    };
    pub use hte_metrics::{
        AucBenefit, Evaluation, Loss, auc_benefit, auqc, autoc, average_benefit, brier, c_statistic,
    };
    pub use hte_models::{Auto, Boosting, EffectModel, Forest, Penalised, Regression};
    pub use hte_resample::{Bootstrap, Split, Tunable, Tuned, cross_fit};
    pub use hte_studies::{EffectStudy, Method};
}

#[cfg(doctest)]
mod manual;
