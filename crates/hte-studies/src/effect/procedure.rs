//! The modelling procedure that is validated, and what each fit of it reveals.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use hte_core::{
    AnyLearner, AnyModel, Benefit, Chain, Cohort, Context, Error, Frame, Learner, Model, Result,
    Unchanged, Wrapper, require,
};
use hte_data::{Encode, KeepAvailable, KnnImputer, MedianSplit, Standardise, Winsorise};
use hte_metrics::AucBenefit;
use hte_models::{Auto, CandidateScore, Contrast, EffectModel};
use hte_resample::{Search, Split, Tunable, Tuned, TunedModel, Validation};
use hte_solve::ElasticNet;
use serde::{Deserialize, Serialize, Serializer};

use crate::{Conventions, Prepared};

/// The share of patients that must have a covariate for the procedure of Smit et al. to use it.
const AVAILABLE: f64 = 2. / 3.;

/// One of the models that Smit et al. compare.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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

impl FromStr for Variant {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match (text, text.trim_start_matches("effect-").parse()) {
            ("risk", _) => Ok(Self::Risk),
            (_, Ok(number @ 1..=8)) => Ok(Self::Effect(number)),
            _ => Err(Error::setting("the variant", "must be a number from 1 to 8, or risk")),
        }
    }
}

impl Serialize for Variant {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The settings of the methods `tian` and `published`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[cfg_attr(feature = "clap", command(next_help_heading = "The penalised path (tian, published)"))]
#[non_exhaustive]
pub struct PathSettings {
    /// Fix the penalty, and skip tuning
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", allow_negative_numbers = true))]
    pub lambda: Option<f64>,
    /// The model: an effect model from 1 to 8, or risk [default: 8, which is Tian's]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N|risk"))]
    pub variant: Option<Variant>,
    /// Use a ridge penalty in place of the lasso
    #[cfg_attr(feature = "clap", arg(long))]
    pub ridge: bool,
    /// Also split each continuous covariate at its median (procedure 2)
    #[cfg_attr(feature = "clap", arg(long))]
    pub median_splits: bool,
    /// Allow at most so many non-zero weights
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub max_weights: Option<usize>,
    /// Patients from outside the study, as further donors for imputation
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub donors: Option<PathBuf>,
    /// Also validate every variant under both penalties, and a random score
    #[cfg_attr(feature = "clap", arg(long))]
    pub compare: bool,
    /// The donors themselves, which are never serialised.
    #[serde(skip)]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub donor_rows: Option<Frame>,
}

/// The options in which the method `published` departs from all others.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Preset {
    /// Whether models are fitted under allocation weights. Without them the arms must be 1:1.
    pub allocation_weights: bool,
    /// Whether a fold also drops the covariates that a third of its held-out rows lack.
    pub drop_unavailable: bool,
    /// Whether values far outside the rest are pulled in.
    pub winsorise: bool,
    /// Whether differences in benefit are tested.
    pub tests: bool,
    /// The depth of the policy tree, unless one is set.
    pub policy_depth: usize,
    /// What the penalty is tuned on.
    pub criterion: AucBenefit,
    /// The result's overview has these as they came out.
    #[serde(skip)]
    pub(super) conventions: Conventions,
}

impl Preset {
    pub(super) fn safe() -> Self {
        Self {
            allocation_weights: true,
            drop_unavailable: false,
            winsorise: true,
            tests: true,
            policy_depth: 2,
            criterion: AucBenefit::default(),
            conventions: Conventions::default(),
        }
    }

    pub(super) fn smit() -> Self {
        Self {
            allocation_weights: false,
            drop_unavailable: true,
            winsorise: false,
            tests: false,
            policy_depth: 0,
            criterion: AucBenefit::published(),
            conventions: Conventions::SMIT,
        }
    }

    pub(super) fn validation(self, split: Split) -> Validation {
        if self.drop_unavailable { split.dropping_unavailable(AVAILABLE) } else { split.into() }
    }
}

/// What one fit of the procedure chose.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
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
#[non_exhaustive]
pub struct PathPoint {
    /// The penalty.
    pub lambda: f64,
    /// As in [`Fit::weights`].
    pub weights: Vec<(String, f64)>,
}

#[derive(Clone)]
pub(super) enum Procedure {
    Auto,
    Path(PathSettings, Preset),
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
        let unset =
            self.lambda.is_none() && self.max_weights.is_none() && self.donor_rows.is_none();
        let usual = self.variant.unwrap_or_default() == Variant::default();
        unset && usual && !(self.ridge || self.median_splits || self.compare)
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
        self.model(Preset::safe()).map(drop)
    }

    fn prepare(&self, preset: Preset) -> AnyLearner<Frame> {
        let imputer =
            self.donor_rows.clone().into_iter().fold(KnnImputer::new(5), KnnImputer::donors);
        let bound = if preset.winsorise { Winsorise.boxed() } else { Unchanged.boxed() };
        let filled = KeepAvailable(AVAILABLE).then(bound).then(imputer).then(Encode);
        if self.median_splits {
            filled.then(MedianSplit).then(Standardise).boxed()
        } else {
            filled.then(Standardise).boxed()
        }
    }

    fn model(&self, preset: Preset) -> Result<EffectModel> {
        let model = match self.variant.unwrap_or_default() {
            Variant::Effect(number) => EffectModel::variant(number)?,
            Variant::Risk => EffectModel::risk(),
        };
        let model =
            model.penalty(if self.ridge { ElasticNet::ridge() } else { ElasticNet::lasso() });
        let model = self.max_weights.into_iter().fold(model, EffectModel::max_weights);
        Ok(model.allocation_weights(preset.allocation_weights))
    }

    fn fit(&self, preset: Preset, cohort: &Cohort, cx: &Context) -> Result<Fitted> {
        let (prepare, model) = (self.prepare(preset), self.model(preset)?);
        let (chain, search) = match self.lambda {
            Some(lambda) => (prepare.then(model.at(lambda)).fit(cohort, cx)?, None),
            None => {
                let inner = preset.validation(Split::LeaveOneGroupOut);
                let TunedModel { chain, search } =
                    Tuned::new(prepare, model, inner, preset.criterion).fit(cohort, cx)?;
                (chain, Some(search))
            }
        };
        let lambda = self.lambda.or(search.as_ref().map(|search| search.chosen));
        let fit = Fit { lambda, search, weights: weights(&chain.1), candidates: vec![] };
        Ok(Fitted { model: Arc::new(chain.clone()), fit, parts: Some(chain) })
    }
}

fn weights(model: &Contrast) -> Vec<(String, f64)> {
    let products =
        model.modifier.terms.iter().map(|(term, weight)| (format!("treatment * {term}"), *weight));
    let main = model.main.terms.iter().map(|(term, weight)| (term.to_string(), *weight));
    let own = [("treatment".to_owned(), model.modifier.intercept)].into_iter();
    own.chain(products).chain(main).filter(|&(_, weight)| weight != 0.).collect()
}

impl Procedure {
    /// The `training` rows as this procedure takes them. A path compares the weighted arms without a
    /// model of the outcome, so where one arm is absent it would mistake prognosis for benefit.
    pub(super) fn rows(&self, prepared: &Prepared, training: Cohort) -> Result<Cohort> {
        match self {
            Self::Path(..) => prepared.in_target(&training),
            _ => Ok(training),
        }
    }

    /// The weights along the wide grid, on the rows that `fitted` was fitted on.
    pub(super) fn path(
        &self,
        fitted: &Fitted,
        cohort: &Cohort,
        cx: &Context,
    ) -> Result<Vec<PathPoint>> {
        let (Self::Path(settings, preset), Some(parts)) = (self, &fitted.parts) else {
            return Ok(vec![]);
        };
        let (model, prepared) = (
            settings.model(*preset)?,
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
            Self::Path(settings, preset) => settings.fit(*preset, cohort, cx),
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
