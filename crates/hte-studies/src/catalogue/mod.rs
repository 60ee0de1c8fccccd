//! The built-in outcome learners, by name.

mod settings;
#[cfg(test)]
pub(crate) mod tests;

use std::fmt;
use std::str::FromStr;

use hte_core::{
    AnyLearner, AnyModel, Cohort, Column, Context, Error, Learner, Mean, Result, find_name,
};
use hte_resample::Split;
use serde::{Deserialize, Serialize};

pub(crate) use settings::Configured;

/// With more rows than this, three folds tell settings apart as surely as ten do with fewer.
const TEN_FOLD_ROWS: usize = 2000;

/// A built-in outcome learner: a whole chain from raw covariates, with gaps and categories, to the
/// risk or the mean. It starts with [`Prepare`](hte_data::Prepare).
///
/// ```
/// use hte_core::{Cohort, Context, Frame, Learner, Model};
/// use hte_studies::OutcomeLearner;
///
/// let age = Frame::new([("age", (0..100).map(f64::from).collect::<Vec<_>>())])?;
/// let cohort = Cohort::adverse(age, (0..100).map(|age| f64::from(age % 10 < age / 10)))?;
/// let model = "network".parse::<OutcomeLearner>()?.quick().fit(&cohort, &Context::default())?;
/// let risks = model.predict(&Frame::new([("age", vec![20., f64::NAN, 80.])])?)?;
/// assert!(risks[0] < risks[1] && risks[1] < risks[2]);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OutcomeLearner {
    /// Logistic regression, or least squares for a continuous outcome. It has nothing to tune.
    Logistic,
    /// The same with the lasso's penalty.
    Lasso,
    /// A class-weighted linear support vector machine, for a binary outcome.
    Svm,
    /// k-nearest neighbours. Its model is saved only with the patients' rows.
    Knn,
    /// The average of five networks with one hidden layer.
    Network,
    /// A random forest.
    Forest,
    /// Gradient-boosted trees.
    Boosting,
    /// A weighted vote of logistic regression, boosting and the network.
    Ensemble,
    /// Cox regression, for a time to an event. It has nothing to tune.
    Cox,
    /// The same with the lasso's penalty.
    CoxLasso,
}

impl OutcomeLearner {
    /// Every learner that needs no times of events.
    pub const ALL: [Self; 8] = [
        Self::Logistic,
        Self::Lasso,
        Self::Svm,
        Self::Knn,
        Self::Network,
        Self::Forest,
        Self::Boosting,
        Self::Ensemble,
    ];

    /// The learners that need the times of the events.
    pub const TIMED: [Self; 2] = [Self::Cox, Self::CoxLasso];

    /// The members of the ensemble.
    pub(crate) const VOTERS: [Self; 3] = [Self::Logistic, Self::Boosting, Self::Network];

    /// The name by which it is parsed and shown.
    pub fn name(self) -> &'static str {
        match self {
            Self::Logistic => "logistic",
            Self::Lasso => "lasso",
            Self::Svm => "svm",
            Self::Knn => "knn",
            Self::Network => "network",
            Self::Forest => "forest",
            Self::Boosting => "boosting",
            Self::Ensemble => "ensemble",
            Self::Cox => "cox",
            Self::CoxLasso => "cox_lasso",
        }
    }

    /// [`Logistic`](Self::Logistic) if `cohort` has ten patients for each term, and else, with a note,
    /// [`Lasso`](Self::Lasso).
    pub(crate) fn regression_for(cohort: &Cohort, cx: &Context) -> Self {
        let (terms, patients) = (terms(cohort), cohort.patients().1);
        if 10 * terms <= patients {
            return Self::Logistic;
        }
        cx.note(format!("the learner is the lasso, as {patients} patients are too few to fit {terms} terms without a penalty"));
        Self::Lasso
    }

    /// The learner that chooses its settings from a small grid, on ten folds, or three with over
    /// 2,000 rows. With three groups or more, they are folds of whole groups.
    pub fn tuned(self) -> AnyLearner<Mean> {
        Deferred { learner: self, tuned: true }.boxed()
    }

    /// The learner with settings fixed by rule, for studies that refit hundreds of times.
    pub fn quick(self) -> AnyLearner<Mean> {
        Deferred { learner: self, tuned: false }.boxed()
    }
}

/// The folds on which built-in learners are tuned: ten, or three with over 2,000 rows. With three
/// groups or more, they are folds of whole groups.
pub(crate) fn tuning_split(cohort: &Cohort) -> Split {
    let folds = if cohort.len() > TEN_FOLD_ROWS { 3 } else { 10 };
    match Split::LeaveOneGroupOut.resolve(cohort) {
        Split::KFold(_) => Split::KFold(folds),
        _ => Split::GroupedKFold(folds),
    }
}

/// The covariates, with a categorical one counted once for each level after its first.
fn terms(cohort: &Cohort) -> usize {
    let count = |(_, column)| match column {
        Column::Categorical(labels) => labels.present().len().saturating_sub(1),
        Column::Numeric(_) => 1,
    };
    cohort.covariates().columns().map(count).sum()
}

/// A built-in learner whose settings are chosen once it sees the cohort.
struct Deferred {
    learner: OutcomeLearner,
    tuned: bool,
}

impl Learner for Deferred {
    type Output = Mean;
    type Model = AnyModel<Mean>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<AnyModel<Mean>> {
        let (terms, rows) = (terms(cohort), cohort.len());
        let unpenalised = [OutcomeLearner::Logistic, OutcomeLearner::Ensemble, OutcomeLearner::Cox];
        if unpenalised.contains(&self.learner) && terms >= rows {
            let problem = format!("cannot fit {terms} terms to {rows} rows without a penalty");
            return Err(Error::TooFew(format!(
                "the learner {} {problem}; use the lasso",
                self.learner
            )));
        }
        let learner = match self.tuned {
            true => self.learner.tune(cohort, tuning_split(cohort), cx)?.learner,
            false => self.learner.by_rule(cohort),
        };
        learner.fit(cohort, cx)
    }
}

impl fmt::Display for OutcomeLearner {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for OutcomeLearner {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = [&Self::ALL[..], &Self::TIMED].concat();
        let names: Vec<_> = known.iter().map(|learner| learner.name()).collect();
        let found = find_name(&names, name).map(|at| known[at]);
        found.ok_or_else(|| Error::unknown("learner", name, &names))
    }
}
