//! Folds, the bootstrap, cross-prediction and tuning for hte.
