//! Rebuilding models from their saved form.

use std::any::Any;
use std::sync::Arc;

use crate::chain::{CHAIN, UNCHANGED};
use crate::{
    AnyModel, Benefit, Chain, Error, Frame, Mean, Model, Result, Saved, Unchanged, distinct_names,
};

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
        let mut named =
            self.kinds.iter().rev().filter(|(kind, _)| *kind == saved.kind()).peekable();
        if named.peek().is_none() {
            return Err(Error::unknown("kind of model", saved.kind(), &self.kinds()));
        }
        match named.find_map(|(_, rebuild)| rebuild.downcast_ref::<Rebuild<O>>()) {
            Some(rebuild) => rebuild(saved, self),
            None => Err(saved.damaged("it predicts something else than is needed in its place")),
        }
    }

    /// Rebuilds every part of `saved`.
    pub fn load_parts<O: 'static>(&self, saved: &Saved) -> Result<Vec<AnyModel<O>>> {
        saved.parts().iter().map(|part| self.load(part)).collect()
    }
}

impl<O: 'static> Load for Chain<AnyModel<Frame>, AnyModel<O>> {
    const KIND: &'static str = CHAIN;

    fn load(saved: &Saved, loader: &Loader) -> Result<Self> {
        Ok(Chain(loader.load(saved.part(0)?)?, loader.load(saved.part(1)?)?))
    }
}

impl Load for Unchanged {
    const KIND: &'static str = UNCHANGED;

    fn load(_: &Saved, _: &Loader) -> Result<Self> {
        Ok(Self)
    }
}
