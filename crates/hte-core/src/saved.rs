//! Models as data, and the way back.

use std::any::Any;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::{
    AnyModel, Benefit, Chain, Error, Frame, Mean, Model, Result, Unchanged, distinct_names,
};

/// Whether a saved model may hold patients' rows, as a neighbour method needs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum PatientRows {
    /// Leave them out. A model that cannot work without them refuses to be saved.
    #[default]
    Omit,
    /// Keep them. The saved model is then as confidential as the data.
    Keep,
}

/// A model as a tree: its kind, its own state and the models that it is built from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Saved {
    kind: String,
    state: Box<RawValue>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    parts: Vec<Saved>,
}

impl Saved {
    /// A model of this `kind` without parts. JSON has no NaN or infinity, so `state` must hold none.
    pub fn new(kind: &str, state: &impl Serialize) -> Result<Self> {
        Ok(Self {
            kind: kind.into(),
            state: to_raw_value(state).map_err(Error::data)?,
            parts: vec![],
        })
    }

    /// Adds the models that this one is built from.
    pub fn with_parts(self, parts: Vec<Saved>) -> Self {
        Self { parts, ..self }
    }

    /// The name by which a [`Loader`] finds the model's type.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The state, as the type that it was saved from.
    pub fn state<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.state.get()).map_err(|error| self.damaged(error))
    }

    /// The models that this one is built from.
    pub fn parts(&self) -> &[Saved] {
        &self.parts
    }

    /// The part numbered `index`, from 0.
    pub fn part(&self, index: usize) -> Result<&Saved> {
        self.parts.get(index).ok_or_else(|| self.damaged("a part is missing"))
    }

    /// Fails, as a damaged model with this `problem`, unless `holds`.
    pub fn ensure(&self, holds: bool, problem: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.damaged(problem)) }
    }

    fn damaged(&self, problem: impl std::fmt::Display) -> Error {
        Error::data(format!("the saved {:?} model is damaged: {problem}", self.kind))
    }
}

/// A model that can be rebuilt from its [`Saved`] form.
pub trait Load: Model + Sized {
    /// The kind that [`Model::save`] gives it.
    const KIND: &'static str;

    /// Rebuilds the model. It checks the state, so that a damaged file cannot cause a panic later.
    fn load(saved: &Saved, loader: &Loader) -> Result<Self>;
}

type Rebuild<O> = fn(&Saved, &Loader) -> Result<AnyModel<O>>;

/// Maps saved kinds to types, a user's own included.
#[derive(Clone)]
pub struct Loader {
    /// Each kind with its [`Rebuild`], whose output type differs between entries.
    kinds: Vec<(&'static str, Arc<dyn Any + Send + Sync>)>,
}

/// Knows only the models of this crate.
impl Default for Loader {
    fn default() -> Self {
        Self { kinds: vec![] }
            .with::<Unchanged>()
            .with::<Chain<AnyModel<Frame>, AnyModel<Frame>>>()
            .with::<Chain<AnyModel<Frame>, AnyModel<Mean>>>()
            .with::<Chain<AnyModel<Frame>, AnyModel<Benefit>>>()
    }
}

impl Loader {
    /// Adds the kind of `M`.
    pub fn with<M: Load>(mut self) -> Self {
        let rebuild: Rebuild<M::Output> = |saved, loader| Ok(Arc::new(M::load(saved, loader)?));
        self.kinds.push((M::KIND, Arc::new(rebuild)));
        self
    }

    /// The kinds that it knows.
    pub fn kinds(&self) -> Vec<String> {
        distinct_names(self.kinds.iter().map(|&(kind, _)| kind))
    }

    /// Rebuilds a model that predicts `O`.
    pub fn load<O: 'static>(&self, saved: &Saved) -> Result<AnyModel<O>> {
        let mut named = self.kinds.iter().rev().filter(|(kind, _)| *kind == saved.kind).peekable();
        if named.peek().is_none() {
            return Err(Error::unknown("kind of model", &saved.kind, &self.kinds()));
        }
        match named.find_map(|(_, rebuild)| rebuild.downcast_ref::<Rebuild<O>>()) {
            Some(rebuild) => rebuild(saved, self),
            None => Err(saved.damaged("it predicts something else than is needed in its place")),
        }
    }

    /// Rebuilds every part of `saved`.
    pub fn load_parts<O: 'static>(&self, saved: &Saved) -> Result<Vec<AnyModel<O>>> {
        saved.parts.iter().map(|part| self.load(part)).collect()
    }
}
