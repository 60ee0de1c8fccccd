//! The choices of an evaluation study.

use hte_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{Judging, Quantity, exclusive};

/// Judges a column of predicted risks or benefits.
///
/// Nothing is fitted to the scores, so they must come from a model that has not seen these
/// patients' outcomes: a frozen model, or held-out predictions with their [folds](Self::folds).
///
/// ```
/// use hte_core::{Cohort, Context, Frame};
/// use hte_studies::EvaluationStudy;
///
/// let table = Frame::new([("risk", vec![0.1, 0.4, 0.35, 0.8]), ("died", vec![0., 0., 1., 1.])])?;
/// let cohort = Cohort::builder(table.clone()).adverse("died", "1").ignore(["risk"]).build()?;
/// let findings = EvaluationStudy::risk("risk").run(&cohort, &table, &Context::default())?;
/// assert_eq!(findings.result.overview.metrics["c_statistic"].value()?, 0.75);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[cfg_attr(feature = "clap", command(group = clap::ArgGroup::new("score").required(true)))]
pub struct EvaluationStudy {
    /// Predicted benefits, or any score that is higher where treatment should help more
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "COL", group = "score", requires = "treatment")
    )]
    benefit: Option<String>,
    /// Predicted risks or means, or any score that is higher where the outcome is
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL", group = "score"))]
    risk: Option<String>,
    /// The benefit score is in a unit of its own: show it as it is, and without calibration
    #[cfg_attr(feature = "clap", arg(long, conflicts_with = "risk"))]
    pub(super) ranking_only: bool,
    /// A second score, to compare with the first in the same patients
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL"))]
    pub(super) compare: Option<String>,
    /// The folds in which the scores were held out; they are ranked within their fold
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL"))]
    pub fold: Option<String>,
    /// True risks, as in a simulation, for counting wrong decisions
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL", conflicts_with = "benefit"))]
    pub(super) true_risk: Option<String>,
    #[cfg_attr(feature = "clap", command(flatten))]
    pub(crate) judging: Judging,
}

impl EvaluationStudy {
    /// Judges predicted risks or means, or any score that is higher where the outcome is.
    pub fn risk(column: &str) -> Self {
        Self { risk: Some(column.into()), ..Self::default() }
    }

    /// Judges predicted benefits, or any score that is higher where treatment should help more.
    pub fn benefit(column: &str) -> Self {
        Self { benefit: Some(column.into()), ..Self::default() }
    }

    /// Also judges the score in `column`, and compares the two in the same patients.
    pub fn compare(self, column: &str) -> Self {
        Self { compare: Some(column.into()), ..self }
    }

    /// The scores were held out in the folds of `column`, and are ranked within them.
    pub fn folds(self, column: &str) -> Self {
        Self { fold: Some(column.into()), ..self }
    }

    /// `column` holds true risks, as in a simulation, against which wrong decisions are counted.
    pub fn true_risk(self, column: &str) -> Self {
        Self { true_risk: Some(column.into()), ..self }
    }

    /// Says that the scores of benefit are not in the outcome's unit, so that reports neither
    /// convert them nor show their calibration. It goes without saying for a score that cannot be a
    /// difference in risk.
    pub fn ranking_only(self, ranking_only: bool) -> Self {
        Self { ranking_only, ..self }
    }

    /// How the scores are judged.
    pub fn judging(self, judging: Judging) -> Self {
        Self { judging, ..self }
    }

    /// The columns of the table that the study reads, apart from modifiers. They are no covariates.
    pub fn columns(&self) -> Vec<&str> {
        let columns = [&self.benefit, &self.risk, &self.compare, &self.fold, &self.true_risk];
        columns.into_iter().flatten().map(String::as_str).collect()
    }

    /// The column of scores, and what they predict.
    pub(super) fn score(&self) -> Result<(&String, Quantity)> {
        exclusive([("benefit", self.benefit.is_some()), ("risk", self.risk.is_some())])?;
        match (&self.benefit, &self.risk, &self.true_risk) {
            (Some(_), None, Some(_)) => {
                Err(Error::setting("the true risk", "is for judging a risk, not a benefit"))
            }
            (Some(column), None, _) => Ok((column, Quantity::Benefit)),
            (None, Some(column), _) => Ok((column, Quantity::Risk)),
            _ => Err(Error::setting("the score", "must be one column, of benefit or of risk")),
        }
    }
}
