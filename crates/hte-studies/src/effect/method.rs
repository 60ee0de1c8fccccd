//! The effect models that a study can use, by name.

use std::fmt;
use std::str::FromStr;

use hte_core::{AnyLearner, Benefit, Error, Learner, Result, find_name};
use hte_data::{Prepare, Standardise};
use hte_models::{
    AugmentedTian, Auto, Balanced, Boosting, CausalForest, DrLearner, Joint, Prognosis, RLearner,
    RiskBased, SLearner, TwoModel, XLearner,
};
use serde::{Serialize, Serializer};

/// How benefit is predicted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Method {
    /// An average of several models, weighted on held-out loss: [`Auto`].
    #[default]
    Auto,
    /// The procedure of Smit et al., with allocation weights and ranks within folds.
    Tian,
    /// That procedure exactly as published, for replication. It needs 1:1 allocation.
    Published,
    /// [`AugmentedTian`].
    Augmented,
    /// Shrunk main effects and [sparse interactions](RLearner::sparse_interactions).
    Interactions,
    /// [One odds ratio](RiskBased::constant_odds_ratio) for everyone.
    ConstantOddsRatio,
    /// An odds ratio that is a [spline](RiskBased::spline) in baseline risk.
    RiskSpline,
    /// [`SLearner`] over boosting.
    SLearner,
    /// [`TwoModel`] over [`Prognosis`].
    TLearner,
    /// [`XLearner`] over [`Prognosis`].
    XLearner,
    /// [`RLearner`] over [`Prognosis`].
    RLearner,
    /// [`DrLearner`] over [`Prognosis`].
    DrLearner,
    /// An honest [`CausalForest`].
    CausalForest,
    /// The [`Joint`] model of prognosis and effect.
    Joint,
}

impl Method {
    /// Every method with its name.
    pub const ALL: [(Self, &'static str); 14] = [
        (Self::Auto, "auto"),
        (Self::Tian, "tian"),
        (Self::Published, "published"),
        (Self::Augmented, "augmented"),
        (Self::Interactions, "interactions"),
        (Self::ConstantOddsRatio, "constant-odds-ratio"),
        (Self::RiskSpline, "risk-spline"),
        (Self::SLearner, "s-learner"),
        (Self::TLearner, "t-learner"),
        (Self::XLearner, "x-learner"),
        (Self::RLearner, "r-learner"),
        (Self::DrLearner, "dr-learner"),
        (Self::CausalForest, "causal-forest"),
        (Self::Joint, "joint"),
    ];

    /// The name by which it is parsed.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// Whether it fits a path of penalties, as in Smit et al.
    pub(crate) fn is_penalised_path(self) -> bool {
        matches!(self, Self::Tian | Self::Published)
    }

    /// The whole chain from raw covariates, with the default settings.
    pub fn learner(self) -> AnyLearner<Benefit> {
        let effect = match self {
            Self::Auto => return Auto::new().boxed(),
            Self::Joint => return Joint.boxed(),
            Self::Tian | Self::Published => {
                return super::EffectStudy::new().method(self).procedure().boxed();
            }
            Self::Augmented => AugmentedTian::new().boxed(),
            Self::Interactions => RLearner::sparse_interactions().boxed(),
            Self::ConstantOddsRatio => RiskBased::constant_odds_ratio().boxed(),
            Self::RiskSpline => RiskBased::spline(3).boxed(),
            Self::SLearner => SLearner::new(Boosting::new()).boxed(),
            Self::TLearner => Balanced::weighted(TwoModel(Prognosis)).boxed(),
            Self::XLearner => XLearner::new(Prognosis).boxed(),
            Self::RLearner => RLearner::new(Prognosis).boxed(),
            Self::CausalForest => CausalForest::new().boxed(),
            Self::DrLearner => DrLearner::new(Prognosis).boxed(),
        };
        Prepare.then(Standardise).then(effect).boxed()
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let names = Self::ALL.map(|(_, name)| name);
        let found = find_name(&names, name).map(|at| Self::ALL[at].0);
        found.ok_or_else(|| Error::unknown("method", name, &names))
    }
}

impl Serialize for Method {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
