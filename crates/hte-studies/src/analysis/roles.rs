//! What each column is, as text that is read against the table.

use hte_core::{Cohort, CohortBuilder, Direction, Error, Frame, Names, Result, list};
use serde::{Deserialize, Serialize};

use crate::exclusive;

/// The roles of the columns. Those without one are the covariates.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[cfg_attr(feature = "clap", command(next_help_heading = "Columns"))]
#[cfg_attr(feature = "clap", command(group = clap::ArgGroup::new("outcome").required(true)))]
#[cfg_attr(feature = "clap", command(group = clap::ArgGroup::new("design")))]
#[non_exhaustive]
pub struct Roles {
    /// The outcome, of which less is better: an event's level, or a column of numbers
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL[=LEVEL]", group = "outcome"))]
    pub adverse: Option<String>,
    /// The outcome, of which more is better
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL[=LEVEL]", group = "outcome"))]
    pub desirable: Option<String>,
    /// The time to the outcome's event or, without it, to the end of follow-up
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL"))]
    pub time: Option<String>,
    /// The time up to which events count
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "X", requires = "time", allow_negative_numbers = true)
    )]
    pub horizon: Option<f64>,
    /// Study the mean time without the event up to the horizon, in place of its risk
    #[cfg_attr(feature = "clap", arg(long, requires = "time"))]
    pub rmst: bool,
    /// A level of the outcome that rules the event out; risks are then cumulative incidences
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "LEVEL", requires = "time", allow_negative_numbers = true)
    )]
    pub competing: Option<String>,
    /// The arm, and the level that means treated
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "COL=LEVEL", group = "arm", requires = "design")
    )]
    pub treatment: Option<String>,
    /// In place of --treatment, for `hte effect`: the column of several arms, each compared with --control
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL", group = "arm"))]
    #[cfg_attr(feature = "clap", arg(requires_all = ["design", "control"]))]
    pub arms: Option<String>,
    /// The control arm, where there are over two arms
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "LEVEL", requires = "arm", allow_negative_numbers = true)
    )]
    pub control: Option<String>,
    /// Treatment was assigned by chance
    #[cfg_attr(feature = "clap", arg(long, group = "design", alias = "randomized"))]
    pub randomised: bool,
    /// Treatment was assigned by choice
    #[cfg_attr(feature = "clap", arg(long, group = "design"))]
    pub observational: bool,
    /// Each patient's known probability of treatment
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL", requires = "design"))]
    pub propensity: Option<String>,
    /// The trial or site [default: the file, if there are several]
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL"))]
    pub group: Option<String>,
    /// The unit that was assigned as a whole, such as a ward or a class; it may lie within the group
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL"))]
    pub cluster: Option<String>,
    /// The patient's identifier; it keeps a patient's rows together, and reaches no output
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL"))]
    pub id: Option<String>,
    /// Sampling weights
    #[cfg_attr(feature = "clap", arg(long, value_name = "COL"))]
    pub weights: Option<String>,
    /// Columns that are not covariates
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B"))]
    pub ignore: Vec<String>,
    /// The only columns that are covariates
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B"))]
    pub covariates: Vec<String>,
    /// Covariates to read as categories, whatever they look like
    #[cfg_attr(feature = "clap", arg(long, value_name = "A,B"))]
    pub categorical: Vec<String>,
    /// Keep outcomes and scores that lie far outside the rest, rather than stop
    #[cfg_attr(feature = "clap", arg(long))]
    pub keep_outliers: bool,
}

impl Roles {
    /// Gives the columns of `table` their roles.
    pub(super) fn builder(&self, table: &Frame) -> Result<CohortBuilder> {
        type Set = fn(CohortBuilder, &str) -> CohortBuilder;
        let named: [(&Option<String>, Set); _] = [
            (&self.time, CohortBuilder::time),
            (&self.competing, CohortBuilder::competing),
            (&self.control, CohortBuilder::control),
            (&self.propensity, CohortBuilder::propensity),
            (&self.group, CohortBuilder::group),
            (&self.cluster, CohortBuilder::cluster),
            (&self.id, CohortBuilder::id),
            (&self.weights, CohortBuilder::weights),
        ];
        exclusive([("randomised", self.randomised), ("observational", self.observational)])?;
        exclusive([("treatment", self.treatment.is_some()), ("arms", self.arms.is_some())])?;
        let mut builder = self.outcome(table)?;
        for (name, set) in named {
            builder = name.iter().fold(builder, |builder, name| set(builder, name));
        }
        builder = self
            .horizon
            .into_iter()
            .fold(builder, CohortBuilder::horizon)
            .restricted_mean(self.rmst);
        if let Some(treatment) = &self.treatment {
            let (column, level) = treated_level(treatment, table)?;
            builder = builder.treatment(column, level);
        }
        if self.randomised {
            builder = builder.randomised();
        } else if self.observational {
            builder = builder.observational();
        }
        if !self.covariates.is_empty() {
            builder = builder.covariates(columns(&self.covariates, table));
        }
        Ok(builder
            .keep_outliers(self.keep_outliers)
            .ignore(columns(&self.ignore, table))
            .categorical(columns(&self.categorical, table)))
    }

    /// The columns whose cells need not be numbers in any file.
    pub(super) fn labels(&self, table: &Frame) -> Names {
        [columns(&self.ignore, table), columns(&self.categorical, table)].concat()
    }

    fn outcome(&self, table: &Frame) -> Result<CohortBuilder> {
        exclusive([("adverse", self.adverse.is_some()), ("desirable", self.desirable.is_some())])?;
        let (text, direction) = match (&self.adverse, &self.desirable) {
            (Some(text), _) => (text, Direction::Adverse),
            (_, Some(text)) => (text, Direction::Desirable),
            _ => {
                return Err(Error::setting(
                    "the outcome",
                    "must be named, as adverse or desirable",
                ));
            }
        };
        let builder = Cohort::builder(table.clone());
        Ok(match (column_and_value(text, table), direction) {
            ((column, None), _) => builder.outcome(column, direction),
            ((column, Some(event)), Direction::Adverse) => builder.adverse(column, event),
            ((column, Some(event)), Direction::Desirable) => builder.desirable(column, event),
        })
    }
}

fn treated_level<'a>(text: &'a str, table: &Frame) -> Result<(&'a str, &'a str)> {
    let (column, level) = column_and_value(text, table);
    if let Some(level) = level {
        return Ok((column, level));
    }
    match &table.labels(column)?.present()[..] {
        ["0", "1"] => Ok((column, "1")),
        levels => Err(Error::column(
            column,
            format!(
                "is the treatment; say which arm was treated, as --treatment {column}=LEVEL; the levels are {}",
                list(levels)
            ),
        )),
    }
}

/// Splits `COL[=VALUE]`. Either part may hold `=`: the column is the longest name in `table` that fits.
pub(super) fn column_and_value<'a>(text: &'a str, table: &Frame) -> (&'a str, Option<&'a str>) {
    let splits = || text.match_indices('=').map(|(at, _)| (&text[..at], Some(&text[at + 1..])));
    let known = splits().chain([(text, None)]).rfind(|(column, _)| table.has(column));
    known.or_else(|| splits().next()).unwrap_or((text, None))
}

/// Splits lists such as `A,B`. A comma within a name in `table` stays part of it.
pub(super) fn columns(lists: &[String], table: &Frame) -> Names {
    let most = 1 + table.names().iter().map(|name| name.matches(',').count()).max().unwrap_or(0);
    let mut names = vec![];
    for list in lists {
        let pieces: Vec<&str> = list.split(',').collect();
        let mut rest = &pieces[..];
        while !rest.is_empty() {
            let known = (2..=rest.len().min(most)).rfind(|&n| table.has(&rest[..n].join(",")));
            let (name, others) = rest.split_at(known.unwrap_or(1));
            names.extend(Some(name.join(",")).filter(|name| !name.trim().is_empty()));
            rest = others;
        }
    }
    names
}
