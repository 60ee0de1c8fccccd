//! What travels with a computation: its seed, notes, progress and cancellation.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The random number generator, whose stream is the same on every platform.
pub type Random = rand_chacha::ChaCha8Rng;

/// Fixes a result, for any number of threads.
///
/// Parallel work never shares a generator. Each part derives its own seed from a label or a number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed(pub u64);

impl Seed {
    /// The seed of the part called `label`.
    pub fn child(self, label: &str) -> Self {
        label.bytes().fold(self.nth(usize::from(u8::MAX) + 1), |seed, byte| seed.nth(byte.into()))
    }

    /// The seed of the part numbered `index`.
    pub fn nth(self, index: usize) -> Self {
        Self(scramble(scramble(self.0) ^ index as u64))
    }

    /// A generator that starts from this seed.
    pub fn rng(self) -> Random {
        Random::seed_from_u64(self.0)
    }
}

/// One step of SplitMix64.
fn scramble(state: u64) -> u64 {
    let z = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// Something that the reader of a result should know.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Note {
    /// What happened.
    pub text: String,
    /// How often it was noted, as by several folds.
    pub times: usize,
}

/// A callback that is given a task's name, its finished parts and its total parts.
type Listener = dyn Fn(&str, usize, usize) + Send + Sync;

/// Carries the seed, notes, progress and cancellation, so that the library never prints.
///
/// Clones and children share the notes and the cancellation.
#[derive(Clone, Default)]
pub struct Context {
    seed: Seed,
    notes: Arc<Mutex<BTreeMap<String, usize>>>,
    cancelled: Arc<AtomicBool>,
    listener: Option<Arc<Listener>>,
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Context").field("seed", &self.seed).finish_non_exhaustive()
    }
}

impl Context {
    /// A context without notes.
    pub fn new(seed: Seed) -> Self {
        Self { seed, ..Self::default() }
    }

    /// The same notes, progress and cancellation under another seed.
    pub fn with_seed(&self, seed: Seed) -> Self {
        Self { seed, ..self.clone() }
    }

    /// Calls `listener(task, done, total)`, from any thread, as the outermost tasks advance.
    pub fn on_progress(
        self,
        listener: impl Fn(&str, usize, usize) + Send + Sync + 'static,
    ) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }

    /// This part's seed.
    pub fn seed(&self) -> Seed {
        self.seed
    }

    /// A generator that starts from this part's seed. Every call gives the same stream.
    pub fn rng(&self) -> Random {
        self.seed.rng()
    }

    /// At most `most` of `len` positions, drawn at random, in rising order.
    pub fn sample(&self, len: usize, most: usize) -> Vec<usize> {
        let mut drawn = rand::seq::index::sample(&mut self.rng(), len, most.min(len)).into_vec();
        drawn.sort_unstable();
        drawn
    }

    /// The context of the part called `label`.
    pub fn child(&self, label: &str) -> Self {
        Self { seed: self.seed.child(label), ..self.clone() }
    }

    /// The context of one of many like parts, such as folds. Tasks within it report no progress.
    pub fn nth(&self, index: usize) -> Self {
        Self { seed: self.seed.nth(index), ..self.silent() }
    }

    /// The same context, in which tasks report no progress.
    pub fn silent(&self) -> Self {
        Self { listener: None, ..self.clone() }
    }

    /// The same context with notes of its own, for work whose notes would not concern the reader.
    pub fn aside(&self) -> Self {
        Self { notes: Arc::default(), ..self.clone() }
    }

    /// Records a note. Equal texts are counted together, so leave out what differs by fold.
    pub fn note(&self, text: impl Into<String>) {
        let mut notes = self.notes.lock().unwrap_or_else(PoisonError::into_inner);
        *notes.entry(text.into()).or_default() += 1;
    }

    /// The notes so far, in alphabetical order.
    pub fn notes(&self) -> Vec<Note> {
        let notes = self.notes.lock().unwrap_or_else(PoisonError::into_inner);
        notes.iter().map(|(text, &times)| Note { text: text.clone(), times }).collect()
    }

    /// Asks all work under this context to stop with [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Fails once the work is cancelled. Long loops call it.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Starts a task of `total` parts. Call the returned function as each part finishes.
    pub fn task<'a>(&'a self, name: &'a str, total: usize) -> impl Fn() + Sync + 'a {
        let report = move |done| self.listener.iter().for_each(|tell| tell(name, done, total));
        report(0);
        let done = AtomicUsize::new(0);
        move || report(done.fetch_add(1, Ordering::Relaxed) + 1)
    }
}
