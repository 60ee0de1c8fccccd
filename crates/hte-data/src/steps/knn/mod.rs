//! Imputation from the nearest patients.

mod donors;
mod variable;

use std::sync::Arc;

use hte_core::{
    AnyModel, Cohort, Context, Error, Frame, Learner, Linear, Load, Loader, Model, NameIndex,
    Names, PatientRows, Result, Saved, require,
};
use serde::{Deserialize, Serialize};

use super::columnwise::{EMPTY, dropped};
use super::recipe::positions;
use donors::{Donors, Pool};
use variable::Variable;

/// Fills each gap with the mean of the nearest donors that have the value (Smit et al.).
///
/// - Donors are the training rows and any [outside donors](Self::donors), standardised together.
/// - Distance is Euclidean over the columns that both rows have, scaled up by all columns over
///   shared columns. Constant columns take no part. Differing categories add 2 / (1 − Σp²) to its
///   square, where p are the shares of the levels: for two levels, as much as a standardised 0/1 column.
/// - Donors tied at the last distance share its weight, and sampling weights enter the mean.
/// - A column of 0 and 1 becomes 1 from a mean of 0.5. Categories take the donors' commonest level,
///   or `(other)` if under five patients have that.
/// - Without any donor, the column's mean or mode is used.
///
/// The model is saved without its donors unless [`PatientRows::Keep`] is given. It then predicts
/// the same for complete rows, and a gap is an error.
#[derive(Debug, Clone)]
pub struct KnnImputer {
    neighbours: usize,
    outside: Option<Frame>,
    max_donors: usize,
}

impl KnnImputer {
    /// Averages this many donors.
    pub fn new(neighbours: usize) -> Self {
        Self { neighbours, outside: None, max_donors: 50_000 }
    }

    /// Adds donors from outside the cohort, each of weight 1. Columns that they lack are gaps, and
    /// so are levels that the training rows lack.
    pub fn donors(self, outside: Frame) -> Self {
        Self { outside: Some(outside), ..self }
    }

    /// The most donors to search, 50,000 by default. Of more, a seeded sample is taken with a note,
    /// so that time grows with the rows and not with their square.
    pub fn max_donors(self, max_donors: usize) -> Self {
        Self { max_donors, ..self }
    }
}

/// Five donors.
impl Default for KnnImputer {
    fn default() -> Self {
        Self::new(5)
    }
}

impl Learner for KnnImputer {
    type Output = Frame;
    type Model = AnyModel<Frame>;

    fn fit(&self, cohort: &Cohort, cx: &Context) -> Result<Self::Model> {
        require(self.neighbours > 0, "the number of neighbours", "1 or more", self.neighbours)?;
        require(self.max_donors > 0, "max_donors", "1 or more", self.max_donors)?;
        cx.check()?;
        let (training, outside) = (cohort.covariates(), self.outside.as_ref());
        if let Some(outside) = outside
            && !training.names().is_empty()
            && !training.names().iter().any(|name| outside.has(name))
        {
            return Err(Error::Mismatch(
                "the outside donors have none of the cohort's covariates".into(),
            ));
        }
        let mut pool = Pool::new(self.neighbours, cohort, outside.map_or(0, Frame::len));
        let mut variables = vec![];
        for (name, column) in training.columns() {
            let variable = Variable::of(name, &column, cohort);
            let mut values = variable.to_numbers(&column)?;
            if let Some(outside) = outside {
                let more =
                    variable.among_donors(outside).map_err(|e| e.within("outside donors"))?;
                values = [&values[..], &more].concat().into();
            }
            match pool.add(&variable, values) {
                true => variables.push(variable),
                false => variables.extend(dropped(cx, name, EMPTY)),
            }
        }
        let donors = Donors::new(pool.at_most(self.max_donors, cx))?;
        Ok(Arc::new(KnnImputation { variables, donors: Some(donors) }))
    }
}

/// A fitted [`KnnImputer`].
#[derive(Debug, Clone)]
pub(crate) struct KnnImputation {
    variables: Vec<Variable>,
    donors: Option<Donors>,
}

impl KnnImputation {
    fn names(&self) -> Names {
        self.variables.iter().map(|variable| variable.name.clone()).collect()
    }

    /// The positions of the `wanted` variables, rising.
    fn chosen(&self, wanted: &[String]) -> Vec<usize> {
        let names = self.names();
        if wanted == names {
            return (0..names.len()).collect();
        }
        positions(&NameIndex::new(names), wanted)
    }
}

impl Model for KnnImputation {
    type Output = Frame;

    fn predict(&self, covariates: &Frame) -> Result<Frame> {
        self.predict_only(covariates, &self.names())
    }

    fn columns(&self) -> Names {
        self.names()
    }

    fn save(&self, rows: PatientRows) -> Result<Saved> {
        let donors = self.donors.as_ref().filter(|_| rows == PatientRows::Keep);
        let donors = donors.map(|donors| donors.pool().clone());
        let variables = match donors {
            Some(_) => self.variables.clone(),
            None => self.variables.iter().map(Variable::without_labels).collect(),
        };
        Saved::new(Self::KIND, &State { variables, donors })
    }

    fn carry_back(&self, linear: Linear) -> Option<Linear> {
        Some(linear)
    }

    /// With donors every column enters the distance, so all are read if any is wanted.
    fn columns_for(&self, wanted: &[String]) -> Names {
        match self.chosen(wanted) {
            chosen if self.donors.is_some() && !chosen.is_empty() => self.names(),
            chosen => chosen.iter().map(|&at| self.variables[at].name.clone()).collect(),
        }
    }

    fn predict_only(&self, covariates: &Frame, wanted: &[String]) -> Result<Frame> {
        let chosen = self.chosen(wanted);
        let read = |&at: &usize| covariates.column(&self.variables[at].name);
        let columns = chosen.iter().map(read).collect::<Result<Vec<_>>>()?;
        let gappy: Vec<usize> =
            chosen.iter().zip(&columns).filter(|(_, c)| c.gaps() > 0).map(|(&at, _)| at).collect();
        let mut fills = vec![vec![]; self.variables.len()];
        if let Some(donors) = self.donors.as_ref().filter(|_| !gappy.is_empty()) {
            let numbers = |own: &Variable| own.to_numbers(&covariates.column(&own.name)?);
            let numbers = self.variables.iter().map(numbers).collect::<Result<Vec<_>>>()?;
            fills = donors.fill(&numbers, &gappy)?;
        }
        let filled = chosen.iter().zip(&columns).map(|(&at, column)| {
            Ok((&self.variables[at].name, self.variables[at].filled(column, &fills[at])?))
        });
        Frame::of_length(covariates.len(), filled.collect::<Result<Vec<_>>>()?)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct State {
    variables: Vec<Variable>,
    donors: Option<Pool>,
}

impl Load for KnnImputation {
    const KIND: &'static str = "knn_imputer";

    fn load(saved: &Saved, _: &Loader) -> Result<Self> {
        let State { variables, donors } = saved.state()?;
        let sound = donors.as_ref().is_none_or(|pool| pool.suits(&variables));
        saved.ensure(sound, "the donors do not match the columns")?;
        Ok(Self { variables, donors: donors.map(Donors::new).transpose()? })
    }
}
