//! Selecting covariates, then tuning and fitting every learner of a study on them.

use std::sync::Arc;

use hte_core::{
    AnyLearner, AnyModel, Chain, Cohort, Context, Frame, Learner, Mean, Result, Unchanged, Wrapper,
    fit_step,
};
use hte_data::{Prepare, Standardise};
use hte_metrics::Loss;
use hte_models::{LassoSelection, Penalised, Selection, Stacking, Unshrunk, Voting};
use hte_resample::{Split, Tuned, in_parallel};
use serde::{Serialize, Serializer};

use crate::OutcomeLearner;
use crate::catalogue::Configured;
use crate::catalogue::tuning_split;

/// A learner in a risk study: a built-in one, or a user's own under a name.
#[derive(Clone)]
#[non_exhaustive]
pub enum Entrant {
    /// A built-in learner, which the study tunes.
    BuiltIn(OutcomeLearner),
    /// A learner that is fitted as it is, on complete and numeric columns.
    Own(String, AnyLearner<Mean>),
}

impl Entrant {
    /// A user's own learner.
    pub fn own(name: &str, learner: impl Learner<Output = Mean> + 'static) -> Self {
        Self::Own(name.into(), learner.boxed())
    }

    /// Its name in results.
    pub fn name(&self) -> &str {
        match self {
            Self::BuiltIn(learner) => learner.name(),
            Self::Own(name, _) => name,
        }
    }

    pub(super) fn is(&self, learner: OutcomeLearner) -> bool {
        matches!(self, Self::BuiltIn(own) if *own == learner)
    }

    /// The learner with its settings chosen, and with the effect of treatment left unshrunk.
    fn configure(&self, cohort: &Cohort, split: Split, cx: &Context) -> Result<Configured> {
        let Configured { learner, setting } = match self {
            Self::BuiltIn(own) if own.is_fitted_by_arm() => return own.tune(cohort, split, cx),
            Self::BuiltIn(own) => own.tune(cohort, split, cx)?,
            Self::Own(_, own) => Configured {
                learner: Prepare.then(own.clone()).boxed(),
                setting: "as given".into(),
            },
        };
        Ok(Configured { learner: Unshrunk(learner).boxed(), setting })
    }
}

impl From<OutcomeLearner> for Entrant {
    fn from(learner: OutcomeLearner) -> Self {
        Self::BuiltIn(learner)
    }
}

impl std::fmt::Debug for Entrant {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Entrant {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// How the ensemble combines its voters.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Vote {
    /// By weights chosen on out-of-fold predictions of the training rows.
    #[default]
    Chosen,
    /// By these weights, one for each voter.
    Given(Vec<f64>),
    /// By a ridge regression on out-of-fold predictions of the training rows.
    Stacked,
}

/// What was chosen for one learner on the training rows.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Choice {
    /// The learner.
    pub learner: String,
    /// Its settings, in words.
    pub setting: String,
    /// Its share of the ensemble's vote, if it has a vote.
    pub vote: Option<f64>,
}

/// Everything that is fitted after imputation.
pub(super) struct Learners {
    pub selection: Option<LassoSelection>,
    /// The voters come first. Without a vote, the study's own learner is the last.
    pub entrants: Vec<Entrant>,
    /// How many voters there are, and how they vote.
    pub vote: Option<(usize, Vote)>,
    /// The folds for tuning, if not the usual ones.
    pub split: Option<Split>,
}

/// A fitted [`Learners`]. It predicts and is saved as its last model, which is the study's own.
#[derive(Clone)]
pub(super) struct FittedLearners {
    pub selection: Option<Selection>,
    pub split: Split,
    pub choices: Vec<Choice>,
    /// One model for each choice.
    pub models: Vec<AnyModel<Mean>>,
}

impl Learner for Learners {
    type Output = Mean;
    type Model = FittedLearners;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<FittedLearners> {
        let split = self.split.unwrap_or_else(|| tuning_split(cohort));
        let (step, selection, cohort): (AnyModel<Frame>, _, _) = match &self.selection {
            Some(lasso) => {
                let (model, selected) = fit_step(&lasso.clone().split(split), cohort, cx)?;
                let selection = model.selection().clone();
                (Arc::new(model), Some(selection), selected)
            }
            None => (Arc::new(Unchanged), None, cohort.clone()),
        };

        let configure = |at: usize, cx: &_| self.entrants[at].configure(&cohort, split, cx);
        let configured = self.each("tuning", 0, cx, configure)?;
        let choice = |(entrant, Configured { setting, .. }): (&Entrant, &Configured)| Choice {
            learner: entrant.name().into(),
            setting: setting.clone(),
            vote: None,
        };
        let mut choices: Vec<Choice> = self.entrants.iter().zip(&configured).map(choice).collect();

        // The ensemble fits its own voters.
        let voters = self.vote.as_ref().map_or(0, |(voters, _)| *voters);
        let mut models =
            self.each("fitting", voters, cx, |at, cx| configured[at].learner.fit(&cohort, cx))?;
        if let Some((_, vote)) = &self.vote {
            let members = configured[..voters].iter().map(|own| own.learner.clone()).collect();
            let ensemble = vote.fit(members, &cohort, split, &cx.child("ensemble"))?;
            for (choice, share) in choices.iter_mut().zip(ensemble.weights) {
                choice.vote = Some(share);
            }
            let (learner, setting) = (OutcomeLearner::Ensemble.to_string(), vote.words().into());
            choices.push(Choice { learner, setting, vote: None });
            models = [ensemble.members, models, vec![ensemble.model]].concat();
        }

        let after_step = |model| Arc::new(Chain(step.clone(), model)) as AnyModel<Mean>;
        let models = models.into_iter().map(after_step).collect();
        Ok(FittedLearners { selection, split, choices, models })
    }
}

impl Learners {
    /// Runs `work` for each entrant from the one numbered `first`. Its seed follows from its name,
    /// so its result does not depend on which others take part.
    fn each<T: Send>(
        &self,
        task: &str,
        first: usize,
        cx: &Context,
        work: impl Fn(usize, &Context) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        in_parallel(task, self.entrants.len() - first, cx, |at, _| {
            let name = self.entrants[first + at].name();
            work(first + at, &cx.child(name).nth(0)).map_err(|error| error.within(name))
        })
    }
}

/// A fitted ensemble, with its parts.
struct Ensemble {
    model: AnyModel<Mean>,
    members: Vec<AnyModel<Mean>>,
    /// Empty for a stack.
    weights: Vec<f64>,
}

impl Vote {
    fn fit(
        &self,
        members: Vec<AnyLearner<Mean>>,
        cohort: &Cohort,
        split: Split,
        cx: &Context,
    ) -> Result<Ensemble> {
        let voting = match self {
            Self::Chosen => Voting::chosen(members, split),
            Self::Given(weights) => Voting::weighted(members, weights.clone()),
            Self::Stacked => {
                let ridge = Tuned::new(Standardise, Penalised::ridge(), split, Loss);
                let stack = Stacking::new(members, ridge, split).fit(cohort, cx)?;
                let members = stack.members().to_vec();
                return Ok(Ensemble { model: Arc::new(stack), members, weights: vec![] });
            }
        };
        let model = voting.fit(cohort, cx)?;
        let (members, weights) = (model.members().to_vec(), model.weights().to_vec());
        Ok(Ensemble { model: Arc::new(model), members, weights })
    }

    fn words(&self) -> &'static str {
        match self {
            Self::Chosen => "weights chosen out of fold",
            Self::Given(_) => "weights as given",
            Self::Stacked => "stacked by ridge regression",
        }
    }
}

impl Wrapper for FittedLearners {
    type Inner = AnyModel<Mean>;

    fn inner(&self) -> &Self::Inner {
        &self.models[self.models.len() - 1]
    }
}
