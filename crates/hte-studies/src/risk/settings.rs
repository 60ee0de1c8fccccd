//! The settings of the risk study.

use std::str::FromStr;

use hte_core::{Cohort, Context, Error, Result, distinct_names, require};
use hte_models::{Knn, LassoSelection, Strategy};
use hte_resample::Split;
use serde::{Deserialize, Serialize};

use super::learners::{Entrant, Learners, Vote};
use crate::OutcomeLearner::{self, Boosting, Ensemble, Forest, Lasso, Logistic, Network, Svm};
use crate::{exclusive, folds_of};

/// How gaps are filled. Either way the imputer is fitted on training rows and sees no outcome.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Imputation {
    /// Each column from the others, by random forests (missForest).
    Forest,
    /// With the mean or mode.
    Mean,
}

/// Settings of the risk study: imputation, selection, tuned learners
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
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(next_help_heading = "Learners"))]
pub struct RiskStudy {
    /// logistic, lasso, svm, knn, network, forest, boosting or ensemble; with --time also cox or cox_lasso
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", default_value = "ensemble"))]
    pub(super) learner: Entrant,
    /// Learners to judge beside it [default for the ensemble: logistic,svm,boosting,knn,network]
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B", value_delimiter = ','))]
    compare: Option<Vec<Entrant>>,
    /// The members of the ensemble [default: logistic,boosting,network, and with censoring cox]
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B", value_delimiter = ','))]
    voters: Option<Vec<Entrant>>,
    /// Their weights [default: chosen on out-of-fold predictions of the training rows]
    #[cfg_attr(feature = "clap", arg(long, value_name = "X,Y", value_delimiter = ','))]
    votes: Option<Vec<f64>>,
    /// Stack the voters by a ridge regression, in place of a vote
    #[cfg_attr(feature = "clap", arg(long, conflicts_with = "votes"))]
    stack: bool,
    /// How to handle treatment: model, untreated, weight or ignore [default: model]
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", requires = "treatment"))]
    strategy: Option<Strategy>,
    /// For the strategy weight: train without the patients who could have had only one treatment
    #[cfg_attr(feature = "clap", arg(long, requires = "strategy"))]
    pub(super) restrict_to_overlap: bool,
    /// The folds for selection, tuning and voting [default: 10, or 3 with over 2,000 rows]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    tuning_folds: Option<usize>,
    #[cfg_attr(feature = "clap", arg(skip))]
    tuning: Option<Split>,

    /// Prepare as the PRCTC paper does: a missing limit of 0.2, no indicators of gaps, and selection by the lasso alone
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Preparation"))]
    pub(super) published: bool,
    /// Leave out covariates that are missing in this share of the training rows or more [default: keep all]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", help_heading = "Preparation"))]
    pub(super) missing_limit: Option<f64>,
    /// How to fill gaps [default: forest, or mean with over 100 covariates]
    #[cfg_attr(feature = "clap", arg(long, value_name = "HOW", help_heading = "Preparation"))]
    pub(super) impute: Option<Imputation>,
    /// First impute each group by itself, validation patients included
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Preparation"))]
    pub(super) impute_by_site: bool,
    /// Select covariates by the lasso alone, or not at all [default: the lasso with tests of curves and products; none for lasso, forest and boosting]
    #[cfg_attr(feature = "clap", arg(long, value_name = "HOW", help_heading = "Preparation"))]
    select: Option<Selector>,
    /// The penalty of the selection [default: cross-validated]
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", help_heading = "Preparation"))]
    lambda: Option<f64>,
    /// Covariates that selection always keeps
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B", help_heading = "Preparation"))]
    pub(crate) keep: Vec<String>,

    /// Set this share of the patients aside at random
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", help_heading = "Validation"))]
    pub(super) internal: Option<f64>,
    /// Set these groups or files aside
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B", help_heading = "Validation"))]
    #[cfg_attr(feature = "clap", arg(value_delimiter = ','))]
    pub(super) external: Vec<String>,
    /// Without either, cross-validate on so many folds, of whole groups if there are three or more [default: each group in turn, or 10]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = "Validation"))]
    #[cfg_attr(feature = "clap", arg(conflicts_with_all = ["internal", "external"]))]
    folds: Option<usize>,
    #[cfg_attr(feature = "clap", arg(skip))]
    split: Option<Split>,
    /// The risk from which a patient is classed as having the event [default: 0.5]
    #[cfg_attr(feature = "clap", arg(long, value_name = "RISK", help_heading = "Validation"))]
    threshold: Option<f64>,

    /// For --desirable response: a survivor responds if each of these is below the survivors' median
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B", help_heading = "Responders"))]
    pub(crate) durations: Vec<String>,
    /// Who died, and so did not respond
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "COL[=LEVEL]", help_heading = "Responders")
    )]
    pub(crate) death: Option<String>,
    /// The classes within which medians are taken
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL", help_heading = "Responders"))]
    pub(crate) severity: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
enum Selector {
    Lasso,
    None,
}

impl Default for Entrant {
    fn default() -> Self {
        Ensemble.into()
    }
}

impl FromStr for Entrant {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        name.parse().map(Self::BuiltIn)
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
        Self { voters: Some(voters.into_iter().map(Into::into).collect()), ..self }
    }

    /// How the ensemble combines its members.
    pub fn vote(self, vote: Vote) -> Self {
        let votes = if let Vote::Given(votes) = &vote { Some(votes.clone()) } else { None };
        Self { votes, stack: vote == Vote::Stacked, ..self }
    }

    /// Further learners to judge. By default the ensemble stands beside logistic regression, the
    /// SVM, boosting, nearest neighbours and the network, and any other learner alone.
    pub fn compare<E: Into<Entrant>>(self, learners: impl IntoIterator<Item = E>) -> Self {
        Self { compare: Some(learners.into_iter().map(Into::into).collect()), ..self }
    }

    /// How treatment is handled. By default it is modelled, if the cohort has one.
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy: Some(strategy), ..self }
    }

    /// Whether [`Strategy::Weight`] trains without the patients who could have had only one
    /// treatment, rather than fail. They are still predicted and judged.
    pub fn restricted(self, restricted: bool) -> Self {
        Self { restrict_to_overlap: restricted, ..self }
    }

    /// Whether to prepare covariates as the PRCTC paper does: a missing limit of 0.2, no indicators
    /// of gaps, and selection by the lasso alone. Settings that are given still hold.
    pub fn published(self, published: bool) -> Self {
        Self { published, ..self }
    }

    /// Leaves out a covariate missing in this share of the training rows or more. By default none is.
    pub fn missing_limit(self, share: f64) -> Self {
        Self { missing_limit: Some(share), ..self }
    }

    /// How gaps are filled. By default by forests, or with over 100 covariates by the mean.
    pub fn imputation(self, imputation: Imputation) -> Self {
        Self { impute: Some(imputation), ..self }
    }

    /// Whether to filter on all rows and impute each group by itself before anything else, as the
    /// PRCTC paper does. Validation patients' covariates then help to fill gaps in their own group.
    pub fn impute_by_site(self, impute_by_site: bool) -> Self {
        Self { impute_by_site, ..self }
    }

    /// Whether the lasso alone selects covariates, or nothing does. By default the lasso and tests of
    /// curves and products do, unless the learner is the lasso, the forest or boosting.
    pub fn selection(self, selection: bool) -> Self {
        Self { select: Some(if selection { Selector::Lasso } else { Selector::None }), ..self }
    }

    /// Fixes the penalty of the selection, in place of cross-validating it.
    pub fn lambda(self, lambda: f64) -> Self {
        Self { lambda: Some(lambda), ..self }
    }

    /// Covariates that selection always keeps.
    pub fn keep<S: Into<String>>(self, columns: impl IntoIterator<Item = S>) -> Self {
        Self { keep: distinct_names(columns), ..self }
    }

    /// The folds for selection, tuning and voting. By default those of a [tuned](OutcomeLearner::tuned) learner.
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
        Self { threshold: Some(threshold), ..self }
    }

    pub(super) fn risk_threshold(&self) -> f64 {
        self.threshold.unwrap_or(0.5)
    }

    /// The folds on which the study is judged, if they were set.
    pub(super) fn split_for(&self, cohort: &Cohort) -> Option<Split> {
        self.split.or(self.folds.map(|folds| folds_of(folds, cohort)))
    }

    pub(crate) fn has_own_learner(&self) -> bool {
        let others = self.voters.iter().chain(&self.compare).flatten();
        others.chain([&self.learner]).any(|learner| matches!(learner, Entrant::Own(..)))
    }

    pub(super) fn check(&self, cohort: &Cohort) -> Result<()> {
        let (limit, threshold) = (self.missing_limit.unwrap_or(1.), self.risk_threshold());
        exclusive([("votes", self.votes.is_some()), ("stack", self.stack)])?;
        require(limit > 0. && limit <= 1., "the missing limit", "above 0 and at most 1", limit)?;
        require(threshold > 0. && threshold < 1., "the threshold", "between 0 and 1", threshold)?;
        if self.split_for(cohort).is_some()
            && (self.internal.is_some() || !self.external.is_empty())
        {
            return Err(Error::setting("the folds", "cannot be set beside a validation cohort"));
        }
        if self.strategy.is_some() && cohort.design().is_none() {
            return Err(Error::setting("a strategy", "needs a cohort with a treatment"));
        }
        if self.restrict_to_overlap && self.strategy != Some(Strategy::Weight) {
            return Err(Error::setting("restricting to overlap", "is for the strategy weight"));
        }
        if cohort.y().iter().all(|&y| y == cohort.y()[0]) {
            return Err(Error::TooFew(
                "every patient has the same outcome, so there is nothing to predict".into(),
            ));
        }
        self.keep.iter().try_for_each(|name| cohort.covariates().resolve(name).map(drop))
    }

    /// The strategy, if the cohort has a treatment.
    pub(super) fn strategy_for(&self, cohort: &Cohort) -> Option<Strategy> {
        cohort.design().map(|_| self.strategy.unwrap_or_default())
    }

    /// The selection and the learners, which are the same in every fold of `cohort`.
    pub(super) fn learners(&self, cohort: &Cohort, cx: &Context) -> Result<Learners> {
        let (voting, own) = (self.learner.is(Ensemble), self.learner.name());
        let by_times =
            (cohort.is_censored() && self.votes.is_none()).then_some(OutcomeLearner::Cox);
        let usual = OutcomeLearner::VOTERS.into_iter().chain(by_times).map(Entrant::from);
        let voters = self.voters.clone().unwrap_or_else(|| usual.collect());
        let unweighted = if self.stack { Vote::Stacked } else { Vote::Chosen };
        let vote = self.votes.clone().map_or(unweighted, Vote::Given);
        let mut entrants = if voting { voters.clone() } else { vec![] };
        let names = distinct_names(entrants.iter().map(Entrant::name).chain([own]));
        if voting && (entrants.is_empty() || names.len() <= entrants.len()) {
            return Err(Error::setting("the voters", "must be distinct learners, and no ensemble"));
        }
        if !voting && vote != Vote::Chosen {
            let name = if self.stack { "the setting stack" } else { "the setting votes" };
            return Err(Error::setting(name, "needs the ensemble as the learner"));
        }
        let standard = || if voting { comparators(cohort, cx) } else { vec![] };
        for other in self.compare.clone().unwrap_or_else(standard) {
            if other.name() != own && entrants.iter().all(|known| known.name() != other.name()) {
                entrants.push(other);
            }
        }
        entrants.extend((!voting).then(|| self.learner.clone()));
        let vote = voting.then_some((voters.len(), vote));
        let split = self.tuning.or(self.tuning_folds.map(|folds| folds_of(folds, cohort)));
        Ok(Learners { selection: self.lasso(), entrants, vote, split })
    }

    /// Whether selection also keeps curves and products, as it does unless the lasso is asked for.
    pub(super) fn screens_nonlinear(&self) -> bool {
        !self.published && self.select.is_none() && self.lambda.is_none()
    }

    fn lasso(&self) -> Option<LassoSelection> {
        let chooses = [Lasso, Forest, Boosting].into_iter().any(|own| self.learner.is(own));
        let asked = self.lambda.is_some() || !self.keep.is_empty();
        let lasso = LassoSelection::new().keep(&self.keep).nonlinear(self.screens_nonlinear());
        let lasso = self.lambda.map_or(lasso.clone(), |lambda| lasso.lambda(lambda));
        self.select.map_or(asked || !chooses, |own| own == Selector::Lasso).then_some(lasso)
    }
}

/// Those of the paper's five learners that suit `cohort`.
fn comparators(cohort: &Cohort, cx: &Context) -> Vec<Entrant> {
    let mut learners = vec![Logistic, Svm, Boosting, OutcomeLearner::Knn, Network];
    learners.retain(|&own| own != Svm || cohort.outcome().binary);
    if cohort.len() > Knn::MOST_DONORS {
        cx.note(format!("knn was not compared, as it would keep only {} rows", Knn::MOST_DONORS));
        learners.retain(|&own| own != OutcomeLearner::Knn);
    }
    learners.into_iter().map(Entrant::from).collect()
}
