//! Simulated trials of any shape.

use std::fmt;
use std::fs::{self, File};
use std::path::Path;
use std::str::FromStr;

use hte::data::write_table;
use hte::solve::expit;
use hte::{Categorical, Cohort, Column, Error, Frame, Result, Seed};
use rand::RngExt;
use rand_distr::StandardNormal;

/// Rows and covariates, written as `500x10`.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    rows: usize,
    columns: usize,
}

impl FromStr for Shape {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let sizes = text.split_once('x').map(|(rows, columns)| (rows.parse(), columns.parse()));
        match sizes {
            Some((Ok(rows), Ok(columns @ 3..))) => Ok(Self { rows, columns }),
            _ => Err(Error::data(format!("{text} is not a shape"))),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}x{}", self.rows, self.columns)
    }
}

/// Six trials with an event in a quarter of patients, and a benefit that depends on `x2`.
///
/// Of every ten covariates, seven are normal (two of them with 5% of gaps), two are binary and one
/// has four levels.
pub(crate) struct Sample {
    pub cohort: Cohort,
    /// The true risk of each patient as treated.
    pub risk: Vec<f64>,
    /// The true benefit of each patient.
    pub benefit: Vec<f64>,
}

impl Sample {
    pub(crate) fn new(Shape { rows, columns }: Shape) -> Result<Self> {
        let rng = &mut Seed(1).rng();
        let mut column = |at: usize| {
            let normal = (0..rows).map(|_| (rng.sample::<f64, _>(StandardNormal) * 1e3).round());
            let values = normal.map(|thousandths| thousandths / 1e3);
            match at % 10 {
                5 | 6 => values
                    .map(|x| if (x * 1e3).round() % 20. == 0. { f64::NAN } else { x })
                    .collect::<Vec<_>>(),
                7 | 8 => values.map(|x| f64::from(x > 0.5)).collect(),
                9 => {
                    let level = |x: f64| ["a", "b", "c", "d"][(x + 2.).clamp(0., 3.) as usize];
                    return Categorical::new(values.map(level)).into();
                }
                _ => values.collect(),
            }
            .into()
        };
        let named = |at| -> (String, Column) { (format!("x{}", at + 1), column(at)) };
        let covariates = Frame::new((0..columns).map(named))?;
        let [x1, x2, x3] = ["x1", "x2", "x3"].map(|name| covariates.numbers(name));
        let (x1, x2, x3) = (x1?, x2?, x3?);
        let risk_if = |row: usize, treated: bool| {
            let prognosis = 0.8 * x1[row] + 0.5 * x3[row].abs() - 1.5;
            expit(prognosis - f64::from(treated) * (0.3 + 0.4 * x2[row]))
        };
        let treated: Vec<bool> = (0..rows).map(|_| rng.random()).collect();
        let risk: Vec<f64> = (0..rows).map(|row| risk_if(row, treated[row])).collect();
        let benefit = (0..rows).map(|row| risk_if(row, false) - risk_if(row, true)).collect();
        let cohort =
            Cohort::adverse(covariates, risk.iter().map(|&r| f64::from(rng.random_bool(r))))?
                .with_groups((0..rows).map(|row| (row % 6) as f64).collect::<Vec<_>>())?
                .randomised(treated)?;
        Ok(Self { cohort, risk, benefit })
    }

    /// Writes `trials.csv` and `model.txt` into the folder, unless they are there.
    pub(crate) fn write_once(&self, folder: &Path) -> crate::Result<()> {
        if folder.exists() {
            return Ok(());
        }
        fs::create_dir(folder)?;
        fs::write(folder.join("model.txt"), "intercept: -1.2\n0.8 * x1\n0.1 * x2\n")?;
        let cohort = &self.cohort;
        let table = (cohort.covariates().clone())
            .with("died", cohort.y().to_vec())?
            .with("arm", cohort.treated()?.iter().map(|&t| f64::from(t)).collect::<Vec<_>>())?
            .with("trial", cohort.groups().ok_or("no groups")?.clone())?
            .with("risk", self.risk.clone())?
            .with("benefit", self.benefit.clone())?;
        Ok(write_table(&table, File::create(folder.join("trials.csv"))?)?)
    }
}
