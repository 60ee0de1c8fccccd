//! Rules that the settings of several studies share.

use hte_core::{Cohort, Error, Result};
use hte_resample::Split;
use serde::{Deserialize, Deserializer, de};

use crate::{Entrant, Method, Variant};

/// What a number of `folds` means: folds of whole groups if there are three or more.
pub(crate) fn folds_of(folds: usize, cohort: &Cohort) -> Split {
    match Split::LeaveOneGroupOut.resolve(cohort) {
        Split::KFold(_) => Split::KFold(folds),
        _ => Split::GroupedKFold(folds.min(cohort.groups().map_or(0, |own| own.present().len()))),
    }
}

/// Fails if both of two named settings are set.
pub(crate) fn exclusive([first, second]: [(&str, bool); 2]) -> Result<()> {
    if first.1 && second.1 {
        return Err(Error::setting(second.0, format!("cannot be set beside {}", first.0)));
    }
    Ok(())
}

/// A file names these as the command line does.
macro_rules! deserialize_by_name {
    ($($kind:ty),*) => {$(
        impl<'de> Deserialize<'de> for $kind {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
            }
        }
    )*};
}

deserialize_by_name!(Entrant, Method, Variant);
