//! What every learner and every saved model promises.

mod decisions;
mod learners;
mod robust;
mod saved;
