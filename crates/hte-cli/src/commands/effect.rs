//! `hte effect`

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hte::metrics::SubgroupBy;
use hte::resample::Split;
use hte::studies::{EffectStudy, Method, Variant};
use hte::{Cohort, Context, Error, Frame, Result};

use crate::adjusting::Adjusting;
use crate::roles::{column_and_value, columns};
use crate::study::Study;

const EXAMPLES: &str = "Examples:
  hte effect trial.csv --adverse died=yes --treatment arm=steroid --randomised --out results
  hte effect trials.csv --adverse died=yes --treatment arm=steroid --randomised --group trial \\
      --method published --median-splits --max-weights 2 --score psi=90 \\
      --subgroups glucose=7,diabetes --out results";

/// Predict who benefits from a treatment, and validate that on held-out patients
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Effect {
    /// How benefit is predicted [default: auto, or tian with any flag of the penalised path]
    #[arg(long, value_name = "NAME", value_parser = methods())]
    method: Option<Method>,
    /// The benefit above which treatment is advised; 0.02 is two percentage points
    #[arg(long, value_name = "X", default_value_t = 0., allow_negative_numbers = true)]
    threshold: f64,
    /// Also value the rule that treats at most this share of the patients, as 0.2 or 20%
    #[arg(long, value_name = "SHARE", value_parser = share)]
    budget: Option<f64>,
    /// The most questions in the policy tree: 1, 2, or 0 for none [default: 2; 0 for published]
    #[arg(long, value_name = "N")]
    policy_depth: Option<usize>,
    /// Cross-validate on so many folds [default: each group in turn, or 10]
    #[arg(long, value_name = "N")]
    folds: Option<usize>,
    /// Validate once, on this share of the patients
    #[arg(long, value_name = "SHARE", conflicts_with = "folds")]
    holdout: Option<f64>,
    /// Show the effect by these covariates or the group; numbers are split at CUT or their median
    #[arg(long, value_name = "A[=CUT],B")]
    subgroups: Vec<String>,
    /// Judge this column as an existing score that advises treatment above CUT, and not as a covariate
    #[arg(long, value_name = "COL=CUT")]
    score: Vec<String>,
    #[command(flatten)]
    study: Study,
    #[command(flatten)]
    path: Path,
    #[command(flatten)]
    adjusting: Adjusting,
}

#[derive(Args)]
#[command(next_help_heading = "The penalised path, of the methods tian and published")]
struct Path {
    /// Fix the penalty, and skip tuning
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    lambda: Option<f64>,
    /// The model: an effect model from 1 to 8, or risk [default: 8, which is Tian's]
    #[arg(long, value_name = "N|risk", value_parser = variant)]
    variant: Option<Variant>,
    /// Use a ridge penalty in place of the lasso
    #[arg(long)]
    ridge: bool,
    /// Also split each continuous covariate at its median (procedure 2)
    #[arg(long)]
    median_splits: bool,
    /// Allow at most so many non-zero weights
    #[arg(long, value_name = "N")]
    max_weights: Option<usize>,
    /// Patients from outside the study, as further donors for imputation
    #[arg(long, value_name = "FILE")]
    donors: Option<PathBuf>,
    /// Also validate every variant under both penalties, and a random score
    #[arg(long)]
    compare: bool,
}

fn methods() -> impl TypedValueParser<Value = Method> {
    PossibleValuesParser::new(Method::ALL.map(|(_, name)| name)).try_map(|name| name.parse())
}

fn share(text: &str) -> Result<f64, std::num::ParseFloatError> {
    let per_cent = |number: &str| number.trim().parse().map(|number: f64| number / 100.);
    text.strip_suffix('%').map_or_else(|| text.parse(), per_cent)
}

fn variant(text: &str) -> Result<Variant, &'static str> {
    match (text, text.trim_start_matches("effect-").parse()) {
        ("risk", _) => Ok(Variant::Risk),
        (_, Ok(number @ 1..=8)) => Ok(Variant::Effect(number)),
        _ => Err("it must be a number from 1 to 8, or risk"),
    }
}

impl Effect {
    pub(crate) fn run(&self, cx: &Context) -> Result<()> {
        let also_read: Vec<_> =
            self.path.donors.iter().chain(&self.adjusting.graph).cloned().collect();
        self.study.run(&also_read, cx, |data| {
            let (table, mut builder) = (&data.table, data.builder()?);
            let mut study = self.path.study().threshold(self.threshold);
            for text in &self.score {
                let (name, cut) = column_and_cut(text, table)?;
                let cut = cut.ok_or_else(|| {
                    Error::setting("--score", format!("needs a cut, as {name}=CUT"))
                })?;
                study = study.outside_score(name, table.numbers(name)?.to_vec(), cut);
                builder = builder.ignore([name]);
            }
            let cohort = builder.build()?;
            for list in &self.subgroups {
                study = study.subgroups(self.subgroups_by(list, table)?);
            }
            if let Some(path) = &self.path.donors {
                study = study.donors(self.study.reading.read(path, cx)?);
            }
            study = self.method.into_iter().fold(study, EffectStudy::method);
            study = self.budget.into_iter().fold(study, EffectStudy::budget);
            study = self.policy_depth.into_iter().fold(study, EffectStudy::policy_depth);
            study = self.split(&cohort).into_iter().fold(study, EffectStudy::split);
            let findings =
                study.adjust(self.adjusting.settings(&cohort, table)?).run(&cohort, cx)?;
            Ok((cohort, findings))
        })
    }

    /// Folds hold whole groups where there are enough of them.
    fn split(&self, cohort: &Cohort) -> Option<Split> {
        let groups = cohort.groups().map_or(0, |groups| groups.present().len());
        let folds =
            |k: usize| if groups >= k.max(3) { Split::GroupedKFold(k) } else { Split::KFold(k) };
        self.folds.map(folds).or(self.holdout.map(Split::Holdout))
    }

    fn subgroups_by(&self, list: &str, table: &Frame) -> Result<Vec<SubgroupBy>> {
        let group = self.study.roles.group.as_ref().and_then(|name| table.resolve(name).ok());
        let by = |text: &String| {
            Ok(match column_and_cut(text, table)? {
                (name, Some(cut)) => SubgroupBy::cut(name, cut),
                (name, None) if Some(name) == group => SubgroupBy::Group,
                (name, None) => SubgroupBy::column(name),
            })
        };
        columns(&[list.into()], table).iter().map(by).collect()
    }
}

impl Path {
    fn study(&self) -> EffectStudy {
        let study = EffectStudy::new()
            .variant(self.variant.unwrap_or_default())
            .ridge(self.ridge)
            .median_splits(self.median_splits)
            .compare(self.compare);
        let study = self.lambda.into_iter().fold(study, EffectStudy::lambda);
        self.max_weights.into_iter().fold(study, EffectStudy::max_weights)
    }
}

/// Reads `COL[=CUT]`.
fn column_and_cut<'a>(text: &str, table: &'a Frame) -> Result<(&'a str, Option<f64>)> {
    let (name, cut) = column_and_value(text, table);
    let number = |cut: &str| {
        let finite = cut.trim().parse().ok().filter(|cut: &f64| cut.is_finite());
        finite.ok_or_else(|| {
            Error::column(name, format!("cannot be cut at {cut:?}, which is no number"))
        })
    };
    Ok((table.resolve(name)?, cut.map(number).transpose()?))
}
