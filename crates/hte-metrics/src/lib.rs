//! Metrics of risk and of benefit, with their intervals and tests, for hte.
