//! The settings of the risk study.

use hte_core::{Cohort, Context, Error, Names, Result, distinct_names, require};
use hte_models::{Knn, LassoSelection, Strategy};
use hte_resample::Split;
use serde::Serialize;

use super::learners::{Entrant, Learners, Vote};
use crate::OutcomeLearner::{self, Boosting, Ensemble, Forest, Lasso, Logistic, Network, Svm};

/// How gaps are filled. Either way the imputer is fitted on training rows and sees no outcome.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Imputation {
    /// Each column from the others, by random forests (missForest).
    Forest,
    /// With the mean or mode.
    Mean,
}

/// Settings of the risk study: the missingness filter, imputation, lasso selection, tuned learners
/// and their ensemble, judged on patients whom none of those steps has seen.
///
/// ```
/// use hte_core::{Cohort, Context, Frame};
/// use hte_studies::{OutcomeLearner, RiskStudy};
///
/// let age = Frame::new([("age", (0..200).map(|i| f64::from(i / 2)).collect::<Vec<_>>())])?;
/// let cohort = Cohort::adverse(age, (0..200).map(|i| f64::from(i % 10 < i / 20)))?;
/// let study = RiskStudy::new().learner(OutcomeLearner::Logistic).internal(0.5);
/// let findings = study.run(&cohort, &Context::default())?;
/// assert!(findings.result.overview.metrics["c_statistic"].value()? > 0.7);
/// assert_eq!(findings.predictions.rows.len(), 100);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Debug, Clone, Serialize)]
pub struct RiskStudy {
    pub(super) learner: Entrant,
    voters: Vec<Entrant>,
    vote: Vote,
    compared: Option<Vec<Entrant>>,
    strategy: Option<Strategy>,
    pub(super) restricted: bool,
    pub(super) missing_limit: f64,
    pub(super) imputation: Option<Imputation>,
    pub(super) impute_by_site: bool,
    selection: Option<bool>,
    lambda: Option<f64>,
    pub(super) kept: Names,
    tuning: Option<Split>,
    pub(super) split: Option<Split>,
    pub(super) internal: Option<f64>,
    pub(super) external: Names,
    pub(super) threshold: f64,
}

impl Default for RiskStudy {
    fn default() -> Self {
        Self {
            learner: Ensemble.into(),
            voters: OutcomeLearner::VOTERS.map(Entrant::from).into(),
            vote: Vote::Chosen,
            compared: None,
            strategy: None,
            restricted: false,
            missing_limit: 0.2,
            imputation: None,
            impute_by_site: false,
            selection: None,
            lambda: None,
            kept: vec![],
            tuning: None,
            split: None,
            internal: None,
            external: vec![],
            threshold: 0.5,
        }
    }
}

impl RiskStudy {
    /// With the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The learner whose figures are the headline and whose model is kept. By default the ensemble.
    pub fn learner(self, learner: impl Into<Entrant>) -> Self {
        Self { learner: learner.into(), ..self }
    }

    /// The members of the ensemble. By default logistic regression, boosting and the network.
    pub fn voters<E: Into<Entrant>>(self, voters: impl IntoIterator<Item = E>) -> Self {
        Self { voters: voters.into_iter().map(Into::into).collect(), ..self }
    }

    /// How the ensemble combines its members.
    pub fn vote(self, vote: Vote) -> Self {
        Self { vote, ..self }
    }

    /// Further learners to judge. By default the ensemble stands beside logistic regression, the
    /// SVM, boosting, nearest neighbours and the network, and any other learner alone.
    pub fn compare<E: Into<Entrant>>(self, learners: impl IntoIterator<Item = E>) -> Self {
        Self { compared: Some(learners.into_iter().map(Into::into).collect()), ..self }
    }

    /// How treatment is handled. By default it is modelled, if the cohort has one.
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy: Some(strategy), ..self }
    }

    /// Whether [`Strategy::Weight`] trains without the patients who could have had only one
    /// treatment, rather than fail. They are still predicted and judged.
    pub fn restricted(self, restricted: bool) -> Self {
        Self { restricted, ..self }
    }

    /// Leaves out a covariate that is missing in this share of the training rows or more. By default 0.2.
    pub fn missing_limit(self, share: f64) -> Self {
        Self { missing_limit: share, ..self }
    }

    /// How gaps are filled. By default by forests, or with over 100 covariates by the mean.
    pub fn imputation(self, imputation: Imputation) -> Self {
        Self { imputation: Some(imputation), ..self }
    }

    /// Whether to filter on all rows and impute each group by itself before anything else, as the
    /// PRCTC paper does. Validation patients' covariates then help to fill gaps in their own group.
    pub fn impute_by_site(self, impute_by_site: bool) -> Self {
        Self { impute_by_site, ..self }
    }

    /// Whether the lasso selects covariates. By default it does, unless the learner is the lasso,
    /// the forest or boosting, which choose their own.
    pub fn selection(self, selection: bool) -> Self {
        Self { selection: Some(selection), ..self }
    }

    /// Fixes the penalty of the selection, in place of cross-validating it.
    pub fn lambda(self, lambda: f64) -> Self {
        Self { lambda: Some(lambda), ..self }
    }

    /// Covariates that selection always keeps.
    pub fn keep<S: Into<String>>(self, columns: impl IntoIterator<Item = S>) -> Self {
        Self { kept: distinct_names(columns), ..self }
    }

    /// The folds for selection, tuning and voting. By default those of [`tuning_split`](crate::tuning_split).
    pub fn tuning(self, split: Split) -> Self {
        Self { tuning: Some(split), ..self }
    }

    /// The folds on which the study is judged if it has no validation cohort. By default each group
    /// is left out in turn; with under three groups there are ten folds, or five past 10,000 rows.
    pub fn split(self, split: Split) -> Self {
        Self { split: Some(split), ..self }
    }

    /// Sets this share of the patients aside at random, as the internal validation cohort.
    pub fn internal(self, share: f64) -> Self {
        Self { internal: Some(share), ..self }
    }

    /// Sets these groups aside, as external validation cohorts.
    pub fn external<S: Into<String>>(self, groups: impl IntoIterator<Item = S>) -> Self {
        Self { external: distinct_names(groups), ..self }
    }

    /// The risk from which a patient is classed as having the event. By default 0.5.
    pub fn threshold(self, threshold: f64) -> Self {
        Self { threshold, ..self }
    }

    pub(super) fn check(&self, cohort: &Cohort) -> Result<()> {
        let Self { missing_limit: limit, threshold, .. } = *self;
        require(limit > 0. && limit <= 1., "the missing limit", "above 0 and at most 1", limit)?;
        require(threshold > 0. && threshold < 1., "the threshold", "between 0 and 1", threshold)?;
        if self.split.is_some() && (self.internal.is_some() || !self.external.is_empty()) {
            return Err(Error::setting("the folds", "cannot be set beside a validation cohort"));
        }
        if self.strategy.is_some() && cohort.design().is_none() {
            return Err(Error::setting("a strategy", "needs a cohort with a treatment"));
        }
        if self.restricted && self.strategy != Some(Strategy::Weight) {
            return Err(Error::setting("restricting to overlap", "is for the strategy weight"));
        }
        if cohort.y().iter().all(|&y| y == cohort.y()[0]) {
            return Err(Error::TooFew(
                "every patient has the same outcome, so there is nothing to predict".into(),
            ));
        }
        self.kept.iter().try_for_each(|name| cohort.covariates().resolve(name).map(drop))
    }

    /// The strategy, if the cohort has a treatment.
    pub(super) fn strategy_for(&self, cohort: &Cohort) -> Option<Strategy> {
        cohort.design().map(|_| self.strategy.unwrap_or_default())
    }

    /// The selection and the learners, which are the same in every fold of `cohort`.
    pub(super) fn learners(&self, cohort: &Cohort, cx: &Context) -> Result<Learners> {
        let (voting, own) = (self.learner.is(Ensemble), self.learner.name());
        let mut entrants = if voting { self.voters.clone() } else { vec![] };
        let names = distinct_names(entrants.iter().map(Entrant::name).chain([own]));
        if voting && (entrants.is_empty() || names.len() <= entrants.len()) {
            return Err(Error::setting(
                "the voters",
                "must be distinct learners other than the ensemble",
            ));
        }
        if !voting && self.vote != Vote::Chosen {
            return Err(Error::setting("a vote", "needs the ensemble as the learner"));
        }
        let standard = || if voting { comparators(cohort, cx) } else { vec![] };
        for other in self.compared.clone().unwrap_or_else(standard) {
            if other.name() != own && entrants.iter().all(|known| known.name() != other.name()) {
                entrants.push(other);
            }
        }
        entrants.extend((!voting).then(|| self.learner.clone()));
        let vote = voting.then(|| (self.voters.len(), self.vote.clone()));
        Ok(Learners { selection: self.lasso(), entrants, vote, split: self.tuning })
    }

    fn lasso(&self) -> Option<LassoSelection> {
        let chooses = [Lasso, Forest, Boosting].into_iter().any(|own| self.learner.is(own));
        let asked = self.lambda.is_some() || !self.kept.is_empty();
        let lasso = LassoSelection::new().keep(&self.kept);
        let lasso = self.lambda.map_or(lasso.clone(), |lambda| lasso.lambda(lambda));
        self.selection.unwrap_or(asked || !chooses).then_some(lasso)
    }
}

/// Those of the paper's five learners that suit `cohort`.
fn comparators(cohort: &Cohort, cx: &Context) -> Vec<Entrant> {
    let few = cohort.len() <= Knn::MOST_DONORS;
    if !few {
        cx.note(format!(
            "knn was not compared, as it would keep only {} of the rows",
            Knn::MOST_DONORS
        ));
    }
    let suited = [
        (Logistic, true),
        (Svm, cohort.outcome().binary),
        (Boosting, true),
        (OutcomeLearner::Knn, few),
        (Network, true),
    ];
    suited.into_iter().filter(|&(_, suits)| suits).map(|(learner, _)| learner.into()).collect()
}
