//! Models as data.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::{Error, Result};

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
            state: to_raw_value(state).map_err(|error| Error::Malformed(error.to_string()))?,
            parts: vec![],
        })
    }

    /// Adds the models that this one is built from.
    pub fn with_parts(self, parts: Vec<Saved>) -> Self {
        Self { parts, ..self }
    }

    /// The name by which a [`Loader`](crate::Loader) finds the model's type.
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

    pub(crate) fn damaged(&self, problem: impl std::fmt::Display) -> Error {
        Error::Malformed(format!("the saved {:?} model is damaged: {problem}", self.kind))
    }
}
