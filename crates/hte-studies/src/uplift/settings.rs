//! The choices of an uplift study.

use hte_core::{AnyLearner, Cohort, Context, Error, Frame, Learner, Mean, Result};
use hte_resample::Split;
use serde::{Deserialize, Serialize};

use super::{Doses, Nesting};
use crate::{Adjust, Conventions, OutcomeLearner};

/// Settings of the uplift study, for randomised or observational data and any outcome.
///
/// It adjusts for confounding, fits an outcome model in each arm, and asks whether their difference
/// orders held-out patients by benefit better than chance and than a risk model. The paper's
/// [nested bootstrap](Nesting) stands beside. Patients are split before they are copied or weighted.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct Uplift {
    /// The outcome model: logistic, lasso, svm, knn, network, forest, boosting or ensemble; with --time
    /// also cox or cox_lasso
    /// [default: logistic, or lasso with under ten rows for each term]
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    learner: Option<OutcomeLearner>,
    /// Tune the learner in every fit, which is many times slower
    #[cfg_attr(feature = "clap", arg(long))]
    tune: bool,
    /// Drop the rows with a gap in any covariate, rather than fill the gaps
    #[cfg_attr(feature = "clap", arg(long))]
    pub(super) complete_cases: bool,
    #[cfg_attr(feature = "clap", arg(skip))]
    pub(super) split: Option<Split>,
    #[serde(skip)]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub(crate) own: Option<(String, AnyLearner<Mean>)>,
    #[serde(skip)]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub(crate) prepare: Option<AnyLearner<Frame>>,

    /// Patients with B < offset + slope × A are the treated; neither dose is a covariate
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B", requires_all = ["slope", "offset"]))]
    #[cfg_attr(feature = "clap", arg(required_unless_present = "arm", help_heading = DOSES))]
    #[cfg_attr(feature = "clap", arg(conflicts_with_all = ["treatment", "randomised", "propensity"]))]
    pub(crate) doses: Vec<String>,
    /// The slope of the line
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", requires = "doses"))]
    #[cfg_attr(feature = "clap", arg(allow_negative_numbers = true, help_heading = DOSES))]
    slope: Option<f64>,
    /// The offset of the line
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", requires = "doses"))]
    #[cfg_attr(feature = "clap", arg(allow_negative_numbers = true, help_heading = DOSES))]
    offset: Option<f64>,
    /// Repeat the study at each of these offsets
    #[cfg_attr(feature = "clap", arg(long, value_name = "X,Y", requires = "doses"))]
    #[cfg_attr(feature = "clap", arg(value_delimiter = ',', allow_hyphen_values = true))]
    #[cfg_attr(feature = "clap", arg(help_heading = DOSES))]
    offsets: Vec<f64>,

    /// As in the paper: weighted arms, no patient without an outcome, and a bootstrap of 500 samples
    /// × 5 pseudo-populations × 2 splits of 60% to 40%, unless the flags below differ
    #[cfg_attr(feature = "clap", arg(long, help_heading = NESTING))]
    published: bool,
    /// Bootstrap samples [default: 100, falling to 20 for large cohorts]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = NESTING))]
    resamples: Option<usize>,
    /// Pseudo-populations for each split; with 0 the rows are weighted instead [default: 0]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = NESTING))]
    populations: Option<usize>,
    /// Splits of each sample [default: 1]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", help_heading = NESTING))]
    splits: Option<usize>,
    /// The share of patients that a split holds out [default: three folds]
    #[cfg_attr(feature = "clap", arg(long, value_name = "SHARE", help_heading = NESTING))]
    holdout: Option<f64>,
    #[cfg_attr(feature = "clap", arg(skip))]
    nesting: Option<Nesting>,
    #[cfg_attr(feature = "clap", command(flatten))]
    pub(crate) adjust: Adjust,
}

#[cfg(feature = "clap")]
const DOSES: &str = "Two doses in place of a treatment";
#[cfg(feature = "clap")]
const NESTING: &str = "The nested bootstrap";

impl Uplift {
    /// With any outcome `learner`, which the result calls `name`.
    pub fn new(name: &str, learner: impl Learner<Output = Mean> + 'static) -> Self {
        Self { own: Some((name.into(), learner.boxed())), ..Self::default() }
    }

    /// The step that both arms share. By default it is [`Prepare`](hte_data::Prepare).
    pub fn prepare(self, step: impl Learner<Output = Frame> + 'static) -> Self {
        Self { prepare: Some(step.boxed()), ..self }
    }

    /// Takes the treatment from two covariates, for a cohort that has none.
    pub fn doses(self, Doses { first, second, slope, offset, offsets }: Doses) -> Self {
        Self {
            doses: vec![first, second],
            slope: Some(slope),
            offset: Some(offset),
            offsets,
            ..self
        }
    }

    /// How to adjust, as from a graph or a list. By default for every covariate.
    pub fn adjust(self, adjust: Adjust) -> Self {
        Self { adjust, ..self }
    }

    /// Whether to drop the rows with a gap in any covariate.
    pub fn complete_cases(self, complete_cases: bool) -> Self {
        Self { complete_cases, ..self }
    }

    /// How predictions are held out. By default [`Split::LeaveOneGroupOut`].
    pub fn split(self, split: Split) -> Self {
        Self { split: Some(split), ..self }
    }

    /// The nested bootstrap. By default it is [suited to](Nesting::suited_to) the cohort. If it draws
    /// pseudo-populations, so do the held-out and the final models.
    pub fn nesting(self, nesting: Nesting) -> Self {
        Self { nesting: Some(nesting), ..self }
    }

    /// Whether to follow the paper: weighted arms in place of doubly robust scores, no patient
    /// without an outcome, and by default [`Nesting::PUBLISHED`].
    pub fn published(self, published: bool) -> Self {
        Self { published, ..self }
    }

    /// The conventions and the nested bootstrap that apply to `cohort`.
    pub(super) fn options(&self, cohort: &Cohort) -> (Conventions, Nesting) {
        let (conventions, preset) = match self.published {
            true => (Conventions::WEIGHTED, Nesting::PUBLISHED),
            false => (Conventions::default(), Nesting::suited_to(cohort)),
        };
        let base = self.nesting.unwrap_or(preset);
        let nesting = Nesting {
            resamples: self.resamples.unwrap_or(base.resamples),
            populations: self.populations.unwrap_or(base.populations),
            splits: self.splits.unwrap_or(base.splits),
            split: self.holdout.map_or(base.split, Split::Holdout),
        };
        (conventions, nesting)
    }

    /// The outcome learner for `cohort`, and its name.
    pub(super) fn learner_for(&self, cohort: &Cohort, cx: &Context) -> (String, AnyLearner<Mean>) {
        self.own.clone().unwrap_or_else(|| {
            let chosen = self.learner.unwrap_or_else(|| OutcomeLearner::regression_for(cohort, cx));
            (chosen.to_string(), if self.tune { chosen.tuned() } else { chosen.quick() })
        })
    }

    /// The line between two doses, if the treatment is to be taken from them.
    pub(super) fn line(&self) -> Result<Option<Doses>> {
        match (&self.doses[..], self.slope, self.offset) {
            ([], None, None) => Ok(None),
            ([first, second], Some(slope), Some(offset)) => {
                Ok(Some(Doses::new(first, second, slope, offset).offsets(self.offsets.clone())))
            }
            _ => {
                Err(Error::setting("--doses", "must name two columns, with a slope and an offset"))
            }
        }
    }
}
