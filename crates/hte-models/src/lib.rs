//! Outcome, risk and effect models for hte.
