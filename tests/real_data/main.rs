//! Slow checks on public trial data and on values from R, which do not ship with the project.
//!
//! Run them with `cargo test --test real_data -- --ignored`. They read the folder named by
//! `HTE_SHARED`, by default `../shared`.

mod across_coverage;
mod effect;
mod metrics;
mod observational;
mod prognosis;
mod reading;
mod risk;
mod solver;
mod survival;
mod validation;

use std::path::PathBuf;

/// The path of a file in the shared folder.
pub fn shared(file: &str) -> PathBuf {
    let beside = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../shared");
    std::env::var_os("HTE_SHARED").map_or_else(beside, PathBuf::from).join(file)
}

/// The reference values under `name`.
pub fn reference(name: &str) -> serde_json::Value {
    let text = std::fs::read_to_string(shared("reference/values.json")).expect("reference values");
    serde_json::from_str::<serde_json::Value>(&text).expect("valid JSON")[name].take()
}
