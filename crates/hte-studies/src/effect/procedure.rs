//! The modelling procedure that is validated, and what each fit of it reveals.

use std::fmt;
use std::sync::Arc;

use hte_core::{
    AnyLearner, AnyModel, Benefit, Chain, Cohort, Context, Error, Frame, Learner, Model, Result,
    Wrapper, require,
};
use hte_data::{Encode, KeepAvailable, KnnImputer, MedianSplit, Standardise};
use hte_metrics::AucBenefit;
use hte_models::{Auto, CandidateScore, Contrast, EffectModel};
use hte_resample::{Search, Split, Tunable, Tuned, TunedModel, Validation};
use hte_solve::ElasticNet;
use serde::{Serialize, Serializer};

use super::AVAILABLE;

/// One of the models that Smit et al. compare.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Variant {
    /// An [effect model](EffectModel::variant), from 1 to 8. Tian's is 8.
    Effect(usize),
    /// The [risk model](EffectModel::risk).
    Risk,
}

impl Default for Variant {
    fn default() -> Self {
        Self::Effect(8)
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Effect(number) => write!(f, "effect-{number}"),
            Self::Risk => write!(f, "risk"),
        }
    }
}

/// The settings of the methods `tian` and `published`.
#[derive(Debug, Clone, Default, Serialize)]
pub struct PathSettings {
    /// The model.
    pub variant: Variant,
    /// Whether the penalty is ridge rather than the lasso.
    pub ridge: bool,
    /// The penalty, if it is fixed.
    pub lambda: Option<f64>,
    /// Whether continuous columns are also split at their medians.
    pub median_splits: bool,
    /// The cap on non-zero weights.
    pub max_weights: Option<usize>,
    /// Outside donors for imputation. Only their number is serialised.
    #[serde(serialize_with = "count")]
    pub donors: Option<Frame>,
}

fn count<S: Serializer>(donors: &Option<Frame>, serializer: S) -> Result<S::Ok, S::Error> {
    donors.as_ref().map_or(0, Frame::len).serialize(serializer)
}

/// What one fit of the procedure chose.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Fit {
    /// For `tian` and `published`, the penalty.
    pub lambda: Option<f64>,
    /// Its search, if it was tuned. Scores are the median AUC-benefit.
    pub search: Option<Search<f64>>,
    /// The non-zero weights, per standard deviation: `treatment`, `treatment * age`, `age` and so on.
    pub weights: Vec<(String, f64)>,
    /// For `auto`, each candidate's score and weight.
    pub candidates: Vec<CandidateScore>,
}

/// The weights at one penalty.
#[derive(Debug, Clone, Serialize)]
pub struct PathPoint {
    /// The penalty.
    pub lambda: f64,
    /// As in [`Fit::weights`].
    pub weights: Vec<(String, f64)>,
}

#[derive(Clone)]
pub(super) enum Procedure {
    Auto,
    Path { settings: PathSettings, published: bool },
    Other(AnyLearner<Benefit>),
}

pub(super) struct Fitted {
    pub model: AnyModel<Benefit>,
    pub fit: Fit,
    /// For a path, the preparation and the model that follows it.
    pub parts: Option<Chain<AnyModel<Frame>, Contrast>>,
}

impl PathSettings {
    pub(super) fn is_default(&self) -> bool {
        let unset = self.lambda.is_none() && self.max_weights.is_none() && self.donors.is_none();
        unset && self.variant == Variant::default() && !self.ridge && !self.median_splits
    }

    pub(super) fn check(&self) -> Result<()> {
        if let Some(lambda) = self.lambda {
            require(lambda.is_finite() && lambda >= 0., "lambda", "finite and at least 0", lambda)?;
        }
        if self.max_weights.is_some() && (self.ridge || self.lambda.is_some()) {
            return Err(Error::setting(
                "the cap on weights",
                "needs a lasso whose lambda is tuned",
            ));
        }
        self.model(false).map(drop)
    }

    fn prepare(&self) -> AnyLearner<Frame> {
        let imputer = self.donors.clone().into_iter().fold(KnnImputer::new(5), KnnImputer::donors);
        let filled = KeepAvailable(AVAILABLE).then(imputer).then(Encode);
        if self.median_splits {
            filled.then(MedianSplit).then(Standardise).boxed()
        } else {
            filled.then(Standardise).boxed()
        }
    }

    fn model(&self, published: bool) -> Result<EffectModel> {
        let model = match self.variant {
            Variant::Effect(number) => EffectModel::variant(number)?,
            Variant::Risk => EffectModel::risk(),
        };
        let model =
            model.penalty(if self.ridge { ElasticNet::ridge() } else { ElasticNet::lasso() });
        let model = self.max_weights.into_iter().fold(model, EffectModel::max_weights);
        Ok(model.allocation_weights(!published))
    }

    fn fit(&self, published: bool, cohort: &Cohort, cx: &Context) -> Result<Fitted> {
        let (prepare, model) = (self.prepare(), self.model(published)?);
        let (chain, search) = match self.lambda {
            Some(lambda) => (prepare.then(model.at(lambda)).fit(cohort, cx)?, None),
            None => {
                let criterion =
                    if published { AucBenefit::published() } else { AucBenefit::default() };
                let inner = validation(Split::LeaveOneGroupOut, published);
                let TunedModel { chain, search } =
                    Tuned::new(prepare, model, inner, criterion).fit(cohort, cx)?;
                (chain, Some(search))
            }
        };
        let lambda = self.lambda.or(search.as_ref().map(|search| search.chosen));
        let fit = Fit { lambda, search, weights: weights(&chain.1), candidates: vec![] };
        Ok(Fitted { model: Arc::new(chain.clone()), fit, parts: Some(chain) })
    }
}

/// The published procedure also drops the columns that the held-out trial lacks.
pub(super) fn validation(split: Split, published: bool) -> Validation {
    if published { split.dropping_unavailable(AVAILABLE) } else { split.into() }
}

fn weights(model: &Contrast) -> Vec<(String, f64)> {
    let products =
        model.modifier.terms.iter().map(|(term, weight)| (format!("treatment * {term}"), *weight));
    let main = model.main.terms.iter().map(|(term, weight)| (term.to_string(), *weight));
    let own = [("treatment".to_owned(), model.modifier.intercept)].into_iter();
    own.chain(products).chain(main).filter(|&(_, weight)| weight != 0.).collect()
}

impl Procedure {
    /// The weights along the wide grid, on the rows that `fitted` was fitted on.
    pub(super) fn path(
        &self,
        fitted: &Fitted,
        cohort: &Cohort,
        cx: &Context,
    ) -> Result<Vec<PathPoint>> {
        let (Self::Path { settings, published }, Some(parts)) = (self, &fitted.parts) else {
            return Ok(vec![]);
        };
        let (model, prepared) = (
            settings.model(*published)?,
            cohort.with_covariates(parts.0.predict(cohort.covariates())?)?,
        );
        let grid = model.grid(&prepared)?;
        let fits = model.fit_grid(&prepared, &grid, cx)?;
        Ok(grid
            .iter()
            .zip(&fits)
            .map(|(&lambda, fit)| PathPoint { lambda, weights: weights(fit) })
            .collect())
    }
}

impl Learner for Procedure {
    type Output = Benefit;
    type Model = Fitted;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Fitted> {
        match self {
            Self::Path { settings, published } => settings.fit(*published, cohort, cx),
            Self::Other(learner) => {
                Ok(Fitted { model: learner.fit(cohort, cx)?, fit: Fit::default(), parts: None })
            }
            Self::Auto => {
                let model = Auto::new().fit(cohort, cx)?;
                let fit = Fit { candidates: model.candidates().to_vec(), ..Fit::default() };
                Ok(Fitted { model: Arc::new(model), fit, parts: None })
            }
        }
    }
}

impl Wrapper for Fitted {
    type Inner = AnyModel<Benefit>;

    fn inner(&self) -> &Self::Inner {
        &self.model
    }
}
