//! Effects within subgroups: by columns, or by predicted harm and benefit.

use std::collections::BTreeMap;

use hte_core::{Benefit, Categorical, Cohort, Column, Error, Result, require};
use serde::{Deserialize, Serialize};

use super::comparison::withheld;
use super::{Allowance, ArmComparison, Arms, Interaction};
use crate::Evaluation;

/// The most subgroups that one analysis takes.
const MOST_SUBGROUPS: usize = 100;
/// The label of a subgroup whose own would tell of a handful of patients.
const TOO_SMALL: &str = "(under five patients)";

/// How a covariate parts patients into subgroups.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SubgroupBy {
    /// By its levels if it is categorical or has two values, and otherwise at its median.
    Column(String),
    /// By its distinct values.
    Levels(String),
    /// At or below this value, and above it.
    Cut(String, f64),
    /// By the cohort's trials or sites.
    Group,
}

impl SubgroupBy {
    /// By the levels of `column`, or at its median.
    pub fn column(column: &str) -> Self {
        Self::Column(column.into())
    }

    /// At or below `cut` in `column`, and above it.
    pub fn cut(column: &str, cut: f64) -> Self {
        Self::Cut(column.into(), cut)
    }

    fn name(&self) -> &str {
        match self {
            Self::Column(name) | Self::Levels(name) | Self::Cut(name, _) => name,
            Self::Group => "group",
        }
    }

    /// The subgroups' labels in order, and each row's place among them.
    fn part(&self, cohort: &Cohort) -> Result<(Vec<String>, Vec<Option<usize>>)> {
        let (name, frame) = (self.name(), cohort.covariates());
        let levels = |labels: &Categorical| {
            let names = labels.levels().iter().map(|level| format!("{name} = {level}"));
            (names.collect(), (0..cohort.len()).map(|row| labels.code(row)).collect())
        };
        let cut = |values: &[f64], cut: f64| {
            let sides =
                values.iter().map(|&value| (!value.is_nan()).then_some((value > cut).into()));
            let cut = hte_core::significant(cut, 6);
            (vec![format!("{name} ≤ {cut}"), format!("{name} > {cut}")], sides.collect())
        };
        Ok(match self {
            Self::Group => levels(cohort.groups().ok_or_else(|| {
                Error::setting("subgroups", "by group need a cohort with groups")
            })?),
            Self::Levels(_) => levels(&frame.labels(name)?),
            Self::Cut(_, at) => {
                require(at.is_finite(), "the cut", "finite", at)?;
                cut(&frame.numbers(name).map_err(|error| cohort.locate(error))?, *at)
            }
            Self::Column(_) => match (frame.column(name)?, frame.labels(name)?) {
                (Column::Numeric(values), labels) if labels.levels().len() > 2 => {
                    cut(&values, hte_solve::median(&values).unwrap_or_default())
                }
                (_, labels) => levels(&labels),
            },
        })
    }
}

/// The effect of treatment in each subgroup.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subgroups {
    /// The columns that define them.
    pub columns: Vec<String>,
    /// Those that have patients, in the order of the columns' levels.
    pub subgroups: Vec<Subgroup>,
    /// The rows that are in none, because they lack a value.
    pub missing: usize,
    /// Whether the effect differs between them.
    pub interaction: Interaction,
}

/// The effect of treatment in one subgroup.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Subgroup {
    /// Who is in it, such as "crp > 204, sex = female".
    pub label: String,
    /// Its two arms.
    pub arms: ArmComparison,
}

impl Arms {
    /// The effect in each subgroup of one column, or in each combination of several, up to 100.
    pub fn subgroups(&self, by: &[SubgroupBy]) -> Result<Subgroups> {
        require(!by.is_empty(), "the number of subgroup columns", "at least 1", 0)?;
        let parts = by.iter().map(|by| by.part(&self.cohort)).collect::<Result<Vec<_>>>()?;
        let columns: Vec<String> = by.iter().map(|by| by.name().into()).collect();
        let (mut cells, mut missing) = (BTreeMap::<Vec<usize>, Vec<usize>>::new(), 0);
        for row in 0..self.cohort.len() {
            match parts.iter().map(|(_, places)| places[row]).collect() {
                Some(cell) => cells.entry(cell).or_default().push(row),
                None => missing += 1,
            }
            if cells.len() > MOST_SUBGROUPS {
                let columns = columns.join(" by ");
                return Err(Error::Limit(format!(
                    "{columns} gives over {MOST_SUBGROUPS} subgroups"
                )));
            }
        }
        let contrasts: Vec<_> = cells.values().map(|rows| self.contrast(rows)).collect();
        let subgroups = cells.iter().zip(&contrasts).map(|((cell, rows), contrast)| {
            let labels = parts.iter().zip(cell).map(|((labels, _), &at)| labels[at].as_str());
            let label = labels.collect::<Vec<_>>().join(", ");
            let label = if self.cohort.may_show(rows) { label } else { TOO_SMALL.into() };
            Subgroup { label, arms: self.tabulate_privately(rows, contrast) }
        });
        let interaction = self.interaction(&contrasts);
        Ok(Subgroups { columns, subgroups: subgroups.collect(), missing, interaction })
    }

    fn advice(
        &self,
        rows: &[usize],
        treat: impl Fn(usize) -> bool,
        allowance: Allowance,
    ) -> Advice {
        let (benefit, harm): (Vec<usize>, Vec<usize>) = rows.iter().partition(|&&row| treat(row));
        let contrasts = [self.contrast(&harm), self.contrast(&benefit)];
        let side = |rows: &[usize], contrast| {
            allowance.comparison(self.tabulate_privately(rows, contrast), self.share(rows))
        };
        let advice = Advice {
            predicted_harm: side(&harm, &contrasts[0]),
            predicted_benefit: side(&benefit, &contrasts[1]),
            interaction: allowance.interaction(self.interaction(&contrasts)),
        };
        if self.has_tiny_arm(&harm) || self.has_tiny_arm(&benefit) {
            advice.withheld()
        } else {
            advice
        }
    }
}

/// The effect in patients whom a score advises against treatment, and in those it advises for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    /// Those at or below the threshold.
    pub predicted_harm: ArmComparison,
    /// Those above it.
    pub predicted_benefit: ArmComparison,
    /// Whether the effect differs. Its contrasts are predicted benefit against predicted harm.
    pub interaction: Interaction,
}

impl Advice {
    /// What is withheld of one side could be worked out from the other's counts or from the test.
    fn withheld(mut self) -> Self {
        let tests = &mut self.interaction;
        for test in [&mut tests.absolute].into_iter().chain(&mut tests.relative) {
            (test.chi_square, test.contrast) = (withheld(), None);
        }
        tests.firth = false;
        Self {
            predicted_harm: self.predicted_harm.without_outcomes(),
            predicted_benefit: self.predicted_benefit.without_outcomes(),
            ..self
        }
    }
}

/// The table of predicted harm and predicted benefit (Smit et al.).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HarmAndBenefit {
    /// The score above which treatment is advised.
    pub threshold: f64,
    /// All patients.
    pub overall: Advice,
    /// Each trial or site by name, if it has five patients in each arm.
    pub groups: Vec<(String, Advice)>,
}

impl Evaluation<Benefit> {
    /// Compares the arms at or below the `threshold` and above it. The threshold applies to the scores
    /// themselves, whatever their fold. There are no intervals or tests if cross-fitted scores hardly
    /// vary, and it is their folds' levels that put patients on one side or the other.
    pub fn harm_and_benefit(&self, threshold: f64) -> Result<HarmAndBenefit> {
        let (arms, treat) = (self.arms()?, self.above(threshold)?);
        let allowance = match self.folds_decide_sides(&arms, threshold) {
            true => Allowance::Withheld,
            false => self.allowance(),
        };
        let advice = |rows: &[usize]| arms.advice(rows, treat, allowance);
        let groups = self.cohort().strata().into_iter();
        let groups =
            groups.flat_map(Categorical::partition).filter(|(_, rows)| !arms.has_tiny_arm(rows));
        Ok(HarmAndBenefit {
            threshold,
            overall: advice(&arms.rows_where(|_| true)),
            groups: groups.map(|(name, rows)| (name.into(), advice(&rows))).collect(),
        })
    }

    /// A fold's level moves against its own outcomes, so sides made of whole folds always seem to differ.
    fn folds_decide_sides(&self, arms: &Arms, threshold: f64) -> bool {
        let (scores, levelled) = (self.scores(), self.levelled());
        let above = scores.iter().filter(|&&score| score > threshold).count();
        let pairs = scores.iter().zip(&levelled);
        let moved =
            pairs.filter(|&(&own, &level)| (own > threshold) != (level > threshold)).count();
        self.cross_fitted
            && 3 * moved > above.min(scores.len() - above)
            && self.hardly_vary(arms, &levelled)
    }

    /// Whether a row's score is above the `threshold`.
    pub(super) fn above(&self, threshold: f64) -> Result<impl Fn(usize) -> bool + Copy + Sync> {
        require(threshold.is_finite(), "the threshold", "finite", threshold)?;
        let scores = self.scores();
        Ok(move |row: usize| scores[row] > threshold)
    }
}
