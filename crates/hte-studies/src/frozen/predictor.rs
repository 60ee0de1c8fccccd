//! Any model file, ready for new patients.

use std::path::Path;

use hte_core::{Context, Error, Frame, Load, Loader, Model, Result};
use hte_models::ArmPolicy;

use super::{Contents, FrozenModel};
use crate::model_file::Range;
use crate::{ArmModels, ModelFile};

/// What `hte predict` applies: a [`FrozenModel`], or the models of several arms.
#[derive(Clone)]
pub struct Predictor(Kind);

#[derive(Clone)]
enum Kind {
    One(Box<FrozenModel>),
    Arms { model: ArmModels, policy: Option<ArmPolicy>, ranges: Vec<Range> },
}

impl Predictor {
    /// Reads a model in the text form, or any `model.json`.
    pub fn read(path: impl AsRef<Path>, loader: &Loader) -> Result<Self> {
        let path = path.as_ref();
        let predictor = Contents::read(path).and_then(|contents| match contents {
            Contents::Written(model) => Ok(Self(Kind::One(model))),
            Contents::Saved(name, file) => Self::from_file(&name, &file, loader),
        });
        predictor.map_err(|error| error.within(path.display()))
    }

    /// The model in `file`, under this name.
    pub fn from_file(name: &str, file: &ModelFile, loader: &Loader) -> Result<Self> {
        if !file.has_several_arms() {
            return Ok(Self(Kind::One(FrozenModel::from_file(name, file, loader)?.into())));
        }
        let policy = file.policy.as_ref().map(|tree| ArmPolicy::load(tree, loader)).transpose()?;
        let model = ArmModels::load(&file.model, loader)?;
        Ok(Self(Kind::Arms { model, policy, ranges: file.ranges.clone() }))
    }

    /// The columns of [`FrozenModel::predictions`], or those of [`ArmModels`].
    pub fn predictions(&self, patients: &Frame, cx: &Context) -> Result<Frame> {
        match &self.0 {
            Kind::One(model) => model.predictions(patients, cx),
            Kind::Arms { model, ranges, .. } => apply(model, ranges, patients, cx),
        }
    }

    /// What the saved policy advises: the column `treat` as 1 or 0 or, with several arms, `arm`.
    pub fn advice(&self, patients: &Frame, cx: &Context) -> Result<Frame> {
        match &self.0 {
            Kind::One(model) => Frame::new([("treat", model.follow_policy(patients, cx)?)]),
            Kind::Arms { policy: Some(policy), ranges, .. } => apply(policy, ranges, patients, cx),
            Kind::Arms { .. } => Err(Error::Mismatch("the model has no policy tree".into())),
        }
    }
}

fn apply(
    model: &impl Model<Output = Frame>,
    ranges: &[Range],
    patients: &Frame,
    cx: &Context,
) -> Result<Frame> {
    let used = patients.select(&model.columns())?;
    let table = model.predict(&used)?;
    ranges.iter().try_for_each(|range| range.note_outliers(&used, cx))?;
    Ok(table)
}
