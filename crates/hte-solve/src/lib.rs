//! Numerics on plain arrays for hte.
