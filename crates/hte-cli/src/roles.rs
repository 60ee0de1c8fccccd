//! The flags that say what each column is.

use clap::{ArgGroup, Args};
use hte::{Cohort, CohortBuilder, Direction, Error, Frame, Names, Result, list};

/// The roles of the columns. Those without one are the covariates.
#[derive(Args)]
#[command(next_help_heading = "Columns")]
#[command(group = ArgGroup::new("outcome").required(true))]
#[command(group = ArgGroup::new("design"))]
pub(crate) struct Roles {
    /// The outcome, of which less is better: an event's level, or a column of numbers
    #[arg(long, value_name = "COL[=LEVEL]", group = "outcome")]
    adverse: Option<String>,
    /// The outcome, of which more is better
    #[arg(long, value_name = "COL[=LEVEL]", group = "outcome")]
    desirable: Option<String>,
    /// The arm, and the level that means treated
    #[arg(long, value_name = "COL=LEVEL", requires = "design")]
    pub treatment: Option<String>,
    /// The control arm, where there are over two arms
    #[arg(long, value_name = "LEVEL", requires = "treatment", allow_negative_numbers = true)]
    control: Option<String>,
    /// Treatment was assigned by chance
    #[arg(long, group = "design", alias = "randomized")]
    randomised: bool,
    /// Treatment was assigned by choice
    #[arg(long, group = "design")]
    observational: bool,
    /// Each patient's known probability of treatment
    #[arg(long, value_name = "COL", requires = "design")]
    propensity: Option<String>,
    /// The trial or site [default: the file, if there are several]
    #[arg(long, value_name = "COL")]
    pub group: Option<String>,
    /// The patient's identifier; it keeps a patient's rows together, and reaches no output
    #[arg(long, value_name = "COL")]
    pub id: Option<String>,
    /// Sampling weights
    #[arg(long, value_name = "COL")]
    weights: Option<String>,
    /// Columns that are not covariates
    #[arg(long, value_name = "A,B", conflicts_with = "covariates")]
    ignore: Vec<String>,
    /// The only columns that are covariates
    #[arg(long, value_name = "A,B")]
    covariates: Vec<String>,
    /// Covariates to read as categories, whatever they look like
    #[arg(long, value_name = "A,B")]
    categorical: Vec<String>,
}

impl Roles {
    /// Gives the columns of `table` their roles.
    pub(crate) fn builder(&self, table: &Frame) -> Result<CohortBuilder> {
        type Set = fn(CohortBuilder, &str) -> CohortBuilder;
        let named: [(&Option<String>, Set); 5] = [
            (&self.control, CohortBuilder::control),
            (&self.propensity, CohortBuilder::propensity),
            (&self.group, CohortBuilder::group),
            (&self.id, CohortBuilder::id),
            (&self.weights, CohortBuilder::weights),
        ];
        let mut builder = self.outcome(table)?;
        for (name, set) in named {
            builder = name.iter().fold(builder, |builder, name| set(builder, name));
        }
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
            .ignore(columns(&self.ignore, table))
            .categorical(columns(&self.categorical, table)))
    }

    /// The columns whose cells need not be numbers in any file.
    pub(crate) fn labels(&self, table: &Frame) -> Names {
        [columns(&self.ignore, table), columns(&self.categorical, table)].concat()
    }

    fn outcome(&self, table: &Frame) -> Result<CohortBuilder> {
        let (text, direction) = match (&self.adverse, &self.desirable) {
            (Some(text), _) => (text, Direction::Adverse),
            (_, Some(text)) => (text, Direction::Desirable),
            _ => return Err(Error::data("name the outcome with --adverse or --desirable")),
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
        levels => Err(Error::data(format!(
            "say which arm was treated, as --treatment {column}=LEVEL; the levels are {}",
            list(levels)
        ))),
    }
}

/// Splits `COL[=VALUE]`. Either part may hold `=`: the column is the longest name in `table` that fits.
pub(crate) fn column_and_value<'a>(text: &'a str, table: &Frame) -> (&'a str, Option<&'a str>) {
    let splits = || text.match_indices('=').map(|(at, _)| (&text[..at], Some(&text[at + 1..])));
    let known = splits().chain([(text, None)]).rfind(|(column, _)| table.has(column));
    known.or_else(|| splits().next()).unwrap_or((text, None))
}

/// Splits lists such as `A,B`. A comma within a name in `table` stays part of it.
pub(crate) fn columns(lists: &[String], table: &Frame) -> Names {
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
