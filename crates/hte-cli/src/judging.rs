//! The flags that `evaluate` and `validate` share.

use clap::Args;
use hte::resample::Bootstrap;
use hte::studies::Judging;
use hte::{Cohort, Frame, Result};

use crate::adjusting::Adjusting;

/// How scores are judged.
#[derive(Args)]
#[command(next_help_heading = "Judging")]
pub(crate) struct JudgingFlags {
    /// The benefit above which to treat [default: 0], or the risk from which a patient is positive [default: 0.5]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    threshold: Option<f64>,
    /// A column, level or threshold to test as an effect modifier, such as "glucose > 7"; may be repeated
    #[arg(long, value_name = "TERM", requires = "treatment")]
    modifier: Vec<String>,
    /// Take intervals from a bootstrap of this size
    #[arg(long, value_name = "N")]
    resamples: Option<usize>,
    /// Judge benefit as Smit et al. do: no allocation weights, and ranks pooled over folds
    #[arg(long, requires = "randomised")]
    published: bool,
    #[command(flatten)]
    pub adjusting: Adjusting,
}

impl JudgingFlags {
    /// The settings for `cohort`, which was built from `table`.
    pub(crate) fn settings(&self, cohort: &Cohort, table: &Frame) -> Result<Judging> {
        let adjust = self.adjusting.settings(cohort, table)?;
        let mut judging = Judging::new().published(self.published).adjust(adjust);
        judging = self.threshold.into_iter().fold(judging, Judging::threshold);
        judging = self.resamples.map(Bootstrap::new).into_iter().fold(judging, Judging::bootstrap);
        Ok(self.modifier.iter().fold(judging, |judging, modifier| judging.modifier(modifier)))
    }
}
