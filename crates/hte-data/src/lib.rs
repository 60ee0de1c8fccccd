//! Reading tables and preparing covariates for `hte`.
//!
//! [`read_table`] turns a file into a [`Frame`](hte_core::Frame), and [`Reader`] also says how.
//! [`Edit`] changes a frame, and [`Stack`] joins the frames of several studies.
//! A [`Generator`] draws simulated cohorts whose true benefit is known.
//!
//! A *step* is a learner that
//! predicts a frame: it learns from training rows alone, and is chained with `then`.
//!
//! | step | what it does |
//! | --- | --- |
//! | [`Prepare`] | turns raw covariates into complete, numeric ones, as the built-in learners do |
//! | [`Winsorise`] | bounds wild values and pools rare levels |
//! | [`Select`] | keeps the named columns |
//! | [`KeepAvailable`] | keeps the columns with few gaps |
//! | [`KnnImputer`] | fills gaps from the nearest patients |
//! | [`MeanImputer`] | fills gaps with the mean or mode |
//! | [`Encode`] | turns categories into indicators |
//! | [`MedianSplit`] | adds "above the median" for continuous columns |
//! | [`NaturalSplines`] | adds columns that let an effect bend |
//! | [`Standardise`] | gives mean 0 and standard deviation 1 |
//!
//! ```
//! use hte_core::{Categorical, Cohort, Context, Frame, Learner, Model};
//! use hte_data::{Encode, KeepAvailable, KnnImputer, Standardise};
//!
//! let covariates = Frame::new([("age", [50., 70., 50., f64::NAN].repeat(5))])?
//!     .with("sex", Categorical::new(["f", "m"].repeat(10)))?;
//! let cohort = Cohort::adverse(covariates, [0., 1.].repeat(10))?;
//! let prepare = KeepAvailable(2. / 3.).then(KnnImputer::new(1)).then(Encode).then(Standardise);
//! let prepared = prepare.fit(&cohort, &Context::default())?.predict(cohort.covariates())?;
//! assert_eq!(prepared.names(), ["age", "sex = m"]);
//! assert!((prepared.numbers("age")?[3] - 1.).abs() < 1e-12);
//! # Ok::<(), hte_core::Error>(())
//! ```

mod combine;
mod read;
mod simulate;
mod steps;
mod write;

use hte_core::Loader;
use read::limits;
use steps::KnnImputation;

pub use combine::{Edit, Mapping, Responders, Stack, StackBuilder};
pub use read::{Decimal, Layout, Reader, read_table, read_text};
pub use simulate::{
    Draw, Generator, Hazards, Patient, PlannedTrial, PneumoniaTrials, PrognosisScenario, Simulated,
    Truth,
};
pub use simulate::{MultiArmGenerator, SimulatedArms};
pub use steps::{
    Encode, KeepAvailable, KnnImputer, KnownLevels, MeanImputer, MedianSplit, NaturalSplines,
    Prepare, Recipe, Select, Standardise, Winsorise, common_levels, impute_by_group,
};
pub use write::write_table;

/// A loader that knows the steps of this crate.
pub fn loader() -> Loader {
    Loader::default().with::<Recipe>().with::<KnnImputation>()
}
