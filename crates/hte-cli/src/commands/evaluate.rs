//! `hte evaluate`

use clap::{ArgGroup, Args};
use hte::studies::EvaluationStudy;
use hte::{Context, Result};

use crate::judging::JudgingFlags;
use crate::study::Study;

const EXAMPLE: &str = "Example:
  hte evaluate scored.csv --benefit cate --adverse died=yes --treatment arm=steroid --randomised --out out";

/// Judge a column of predicted risks or benefits from any tool
#[derive(Args)]
#[command(after_help = EXAMPLE)]
#[command(group = ArgGroup::new("score").required(true))]
pub(crate) struct Evaluate {
    /// Predicted benefits, or any score that is higher where treatment should help more
    #[arg(long, value_name = "COL", group = "score", requires = "treatment")]
    benefit: Option<String>,
    /// Predicted risks or means, or any score that is higher where the outcome is
    #[arg(long, value_name = "COL", group = "score")]
    risk: Option<String>,
    /// The benefit score is in a unit of its own: show it as it is, and without calibration
    #[arg(long, conflicts_with = "risk")]
    ranking_only: bool,
    /// A second score, to compare with the first in the same patients
    #[arg(long, value_name = "COL")]
    compare: Option<String>,
    /// The folds in which the scores were held out; they are ranked within their fold
    #[arg(long, value_name = "COL")]
    fold: Option<String>,
    /// True risks, as in a simulation, for counting wrong decisions
    #[arg(long, value_name = "COL", conflicts_with = "benefit")]
    true_risk: Option<String>,
    #[command(flatten)]
    study: Study,
    #[command(flatten)]
    judging: JudgingFlags,
}

impl Evaluate {
    pub(crate) fn run(&self, cx: &Context) -> Result<()> {
        let score = match &self.benefit {
            Some(column) => EvaluationStudy::benefit(column),
            None => EvaluationStudy::risk(self.risk.as_deref().unwrap_or_default()),
        };
        let study = EvaluationStudy {
            compare: self.compare.clone(),
            folds: self.fold.clone(),
            true_risk: self.true_risk.clone(),
            ranking_only: self.ranking_only,
            ..score
        };
        self.study.run(self.judging.adjusting.graph.as_slice(), cx, |data| {
            let cohort = data.builder()?.ignore(study.columns()).build()?;
            let study = study.judging(self.judging.settings(&cohort, &data.table)?);
            let findings = study.run(&cohort, &data.table, cx)?;
            Ok((cohort, findings))
        })
    }
}
