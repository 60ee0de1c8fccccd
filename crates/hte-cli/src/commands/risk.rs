//! `hte risk`

use clap::{Args, ValueEnum};
use hte::models::Strategy;
use hte::resample::Split;
use hte::studies::{Imputation, OutcomeLearner, Responders, RiskStudy, Vote};
use hte::{Context, Error, Frame, Result};

use crate::roles::{column_and_value, columns};
use crate::study::Study;

const EXAMPLE: &str = "Examples:
  hte risk trial.csv --adverse died=yes --treatment arm=steroid --randomised --out risk
  hte risk treated.csv --durations stay,oxygen --death status=dead --severity class \\
      --desirable response --group hospital --internal 0.5 --external B --out response";

/// Develop and validate a model of the outcome
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Risk {
    #[command(flatten)]
    study: Study,
    #[command(flatten)]
    learners: Learners,
    #[command(flatten)]
    preparation: Preparation,
    #[command(flatten)]
    validation: Validation,
    #[command(flatten)]
    response: Response,
}

#[derive(Args)]
#[command(next_help_heading = "Learners")]
struct Learners {
    /// logistic, lasso, svm, knn, network, forest, boosting or ensemble
    #[arg(long, value_name = "NAME", default_value = "ensemble")]
    learner: OutcomeLearner,
    /// Learners to judge beside it [default for the ensemble: logistic,svm,boosting,knn,network]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    compare: Option<Vec<OutcomeLearner>>,
    /// The members of the ensemble [default: logistic,boosting,network]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    voters: Option<Vec<OutcomeLearner>>,
    /// Their weights [default: chosen on out-of-fold predictions of the training rows]
    #[arg(long, value_name = "X,Y", value_delimiter = ',')]
    votes: Option<Vec<f64>>,
    /// Stack the voters by a ridge regression, in place of a vote
    #[arg(long, conflicts_with = "votes")]
    stack: bool,
    /// How to handle treatment: model, untreated, weight or ignore [default: model]
    #[arg(long, value_name = "NAME", requires = "treatment")]
    strategy: Option<Strategy>,
    /// For the strategy weight: train without the patients who could have had only one treatment
    #[arg(long, requires = "strategy")]
    restrict_to_overlap: bool,
    /// The folds for selection, tuning and voting [default: 10, or 3 with over 2,000 rows]
    #[arg(long, value_name = "N")]
    tuning_folds: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Preparation")]
struct Preparation {
    /// Leave out covariates that are missing in this share of the training rows or more
    #[arg(long, value_name = "SHARE", default_value_t = 0.2)]
    missing_limit: f64,
    /// How to fill gaps [default: forest, or mean with over 100 covariates]
    #[arg(long, value_name = "HOW")]
    impute: Option<Imputer>,
    /// First impute each group by itself, validation patients included
    #[arg(long)]
    impute_by_site: bool,
    /// Whether the lasso selects covariates [default: lasso; none for lasso, forest and boosting]
    #[arg(long, value_name = "HOW")]
    select: Option<Selector>,
    /// The penalty of the selection [default: cross-validated]
    #[arg(long, value_name = "X")]
    lambda: Option<f64>,
    /// Covariates that selection always keeps
    #[arg(long, value_name = "A,B")]
    keep: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Imputer {
    Forest,
    Mean,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Selector {
    Lasso,
    None,
}

#[derive(Args)]
#[command(next_help_heading = "Validation")]
struct Validation {
    /// Set this share of the patients aside at random
    #[arg(long, value_name = "SHARE")]
    internal: Option<f64>,
    /// Set these groups or files aside
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    external: Vec<String>,
    /// Without either, cross-validate on so many folds [default: each group in turn, or 10]
    #[arg(long, value_name = "N", conflicts_with_all = ["internal", "external"])]
    folds: Option<usize>,
    /// The risk from which a patient is classed as having the event
    #[arg(long, value_name = "RISK", default_value_t = 0.5)]
    threshold: f64,
}

#[derive(Args)]
#[command(next_help_heading = "Labelling responders, for --desirable response")]
struct Response {
    /// A survivor responds if each of these is below its median among the survivors
    #[arg(long, value_name = "A,B")]
    durations: Vec<String>,
    /// Who died, and so did not respond
    #[arg(long, value_name = "COL[=LEVEL]", requires = "durations")]
    death: Option<String>,
    /// The classes within which medians are taken
    #[arg(long, value_name = "COL", requires = "durations")]
    severity: Option<String>,
}

impl Risk {
    pub(crate) fn run(&self, cx: &Context) -> Result<()> {
        self.study.run(&[], cx, |data| {
            let labelled = !self.response.durations.is_empty();
            if labelled {
                data.table = self.response.rule(&data.table).label(&data.table)?;
            }
            let cohort = data.builder()?.build()?;
            if labelled && cohort.covariates().has(Responders::COLUMN) {
                return Err(Error::setting(
                    "--durations",
                    "labels the outcome; add --desirable response",
                ));
            }
            let groups = cohort.groups().map_or(0, |groups| groups.present().len());
            let split = if groups < 3 { Split::KFold } else { Split::GroupedKFold };
            let study = self.learners.apply(RiskStudy::new(), split);
            let study = self.validation.apply(self.preparation.apply(study, &data.table), split);
            let findings = study.run(&cohort, cx)?;
            Ok((cohort, findings))
        })
    }
}

impl Learners {
    fn apply(&self, study: RiskStudy, split: fn(usize) -> Split) -> RiskStudy {
        let mut study = study.learner(self.learner).restricted(self.restrict_to_overlap);
        study = self.compare.clone().into_iter().fold(study, RiskStudy::compare);
        study = self.voters.clone().into_iter().fold(study, RiskStudy::voters);
        let vote = self.votes.clone().map(Vote::Given).or(self.stack.then_some(Vote::Stacked));
        study = vote.into_iter().fold(study, RiskStudy::vote);
        study = self.tuning_folds.map(split).into_iter().fold(study, RiskStudy::tuning);
        self.strategy.into_iter().fold(study, RiskStudy::strategy)
    }
}

impl Preparation {
    fn apply(&self, study: RiskStudy, table: &Frame) -> RiskStudy {
        let mut study = study
            .missing_limit(self.missing_limit)
            .impute_by_site(self.impute_by_site)
            .keep(columns(&self.keep, table));
        let imputation = self.impute.map(|how| match how {
            Imputer::Forest => Imputation::Forest,
            Imputer::Mean => Imputation::Mean,
        });
        study = imputation.into_iter().fold(study, RiskStudy::imputation);
        study =
            self.select.iter().fold(study, |study, how| study.selection(*how == Selector::Lasso));
        self.lambda.into_iter().fold(study, RiskStudy::lambda)
    }
}

impl Validation {
    fn apply(&self, study: RiskStudy, split: fn(usize) -> Split) -> RiskStudy {
        let study = study.external(&self.external).threshold(self.threshold);
        let study = self.internal.into_iter().fold(study, RiskStudy::internal);
        self.folds.map(split).into_iter().fold(study, RiskStudy::split)
    }
}

impl Response {
    fn rule(&self, table: &Frame) -> Responders {
        let rule = Responders::new(columns(&self.durations, table));
        let death = self.death.iter().map(|text| column_and_value(text, table));
        let rule =
            death.fold(rule, |rule, (column, level)| rule.death(column, level.unwrap_or("1")));
        self.severity.iter().fold(rule, |rule, column| rule.severity(column))
    }
}
