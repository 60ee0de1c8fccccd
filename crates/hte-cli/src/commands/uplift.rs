//! `hte uplift`.

use clap::Args;
use hte::resample::Split;
use hte::studies::{self, Doses, Nesting, OutcomeLearner};
use hte::{Cohort, Context, Error, Frame, Result};

use crate::adjusting::Adjusting;
use crate::roles::columns;
use crate::study::Study;

const EXAMPLES: &str = "Examples:
  hte uplift trial.csv --adverse died=yes --treatment arm=steroid --randomised --out results
  hte uplift surgery.csv --adverse aki --doses fluid,pressor --slope 0.02 --offset -0.04 \\
      --offsets -0.08,-0.04,0 --graph graph.txt --learner forest --out results";

/// Fit an outcome model in each arm, and judge how well their difference orders patients by benefit
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Uplift {
    /// The outcome model: logistic, lasso, svm, knn, network, forest, boosting or ensemble
    /// [default: logistic, or lasso with under ten rows for each term]
    #[arg(long, value_name = "NAME")]
    learner: Option<OutcomeLearner>,
    /// Tune the learner in every fit, which is many times slower
    #[arg(long)]
    tune: bool,
    /// Drop the rows with a gap in any covariate, rather than fill the gaps
    #[arg(long)]
    complete_cases: bool,
    #[command(flatten)]
    study: Study,
    #[command(flatten)]
    line: Line,
    #[command(flatten)]
    adjusting: Adjusting,
    #[command(flatten)]
    repeats: Repeats,
}

#[derive(Args)]
#[command(next_help_heading = "Two doses in place of a treatment")]
struct Line {
    /// Patients with B < offset + slope × A are the treated; neither dose is a covariate
    #[arg(long, value_name = "A,B", requires_all = ["slope", "offset"])]
    #[arg(required_unless_present = "treatment", conflicts_with_all = ["treatment", "randomised", "propensity"])]
    doses: Option<String>,
    /// The slope of the line
    #[arg(long, value_name = "X", requires = "doses", allow_negative_numbers = true)]
    slope: Option<f64>,
    /// The offset of the line
    #[arg(long, value_name = "X", requires = "doses", allow_negative_numbers = true)]
    offset: Option<f64>,
    /// Repeat the study at each of these offsets
    #[arg(
        long,
        value_name = "X,Y",
        requires = "doses",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    offsets: Vec<f64>,
}

#[derive(Args)]
#[command(next_help_heading = "The nested bootstrap")]
struct Repeats {
    /// 500 samples × 5 pseudo-populations × 2 splits of 60% to 40%, unless the flags below differ
    #[arg(long)]
    published: bool,
    /// Bootstrap samples [default: 100, falling to 20 for large cohorts]
    #[arg(long, value_name = "N")]
    resamples: Option<usize>,
    /// Pseudo-populations for each split; with 0 the rows are weighted instead [default: 0]
    #[arg(long, value_name = "N")]
    populations: Option<usize>,
    /// Splits of each sample [default: 1]
    #[arg(long, value_name = "N")]
    splits: Option<usize>,
    /// The share of patients that a split holds out [default: three folds]
    #[arg(long, value_name = "SHARE")]
    holdout: Option<f64>,
}

impl Uplift {
    pub(crate) fn run(&self, cx: &Context) -> Result<()> {
        self.study.run(self.adjusting.graph.as_slice(), cx, |data| {
            let doses = self.line.doses(&data.table)?;
            let mut cohort = data.builder()?.build()?;
            // `--covariates` need not list the doses, which the study takes from among them.
            for name in doses.iter().flat_map(|doses| [&doses.first, &doses.second]) {
                let dose = data.table.column(name)?.subset(cohort.rows());
                let covariates =
                    cohort.covariates().clone().with(data.table.resolve(name)?, dose)?;
                cohort = cohort.with_covariates(covariates)?;
            }
            let chosen =
                self.learner.unwrap_or_else(|| OutcomeLearner::regression_for(&cohort, cx));
            let learner = if self.tune { chosen.tuned() } else { chosen.quick() };
            let study = studies::Uplift::new(chosen.name(), learner)
                .adjust(self.adjusting.settings(&cohort, &data.table)?)
                .complete_cases(self.complete_cases)
                .nesting(self.repeats.nesting(&cohort));
            let findings =
                doses.into_iter().fold(study, studies::Uplift::doses).run(&cohort, cx)?;
            Ok((cohort, findings))
        })
    }
}

impl Line {
    fn doses(&self, table: &Frame) -> Result<Option<Doses>> {
        let Some((slope, offset)) = self.slope.zip(self.offset) else { return Ok(None) };
        match &columns(self.doses.as_slice(), table)[..] {
            [a, b] => Ok(Some(Doses::new(a, b, slope, offset).offsets(self.offsets.clone()))),
            _ => Err(Error::setting("--doses", "must name two columns")),
        }
    }
}

impl Repeats {
    fn nesting(&self, cohort: &Cohort) -> Nesting {
        let base = if self.published { Nesting::PUBLISHED } else { Nesting::suited_to(cohort) };
        Nesting {
            resamples: self.resamples.unwrap_or(base.resamples),
            populations: self.populations.unwrap_or(base.populations),
            splits: self.splits.unwrap_or(base.splits),
            split: self.holdout.map_or(base.split, Split::Holdout),
        }
    }
}
