//! One description of an analysis, which the command line and `analysis.toml` both fill in.

mod data;
mod file;
mod roles;
mod study;
#[cfg(test)]
mod tests;

use hte_core::{Context, Error, Frame, Names, PatientRows, Result, Seed};
use serde::{Deserialize, Serialize};

pub use data::DataSpec;
pub use roles::Roles;
pub use study::{StudyResult, StudySpec};

use crate::ModelFile;
use data::Data;

/// The data, the roles of their columns, the study and the seed: everything that fixes a result.
///
/// ```
/// use hte_core::{Context, Frame};
/// use hte_studies::Analysis;
///
/// let mut analysis = Analysis::from_toml(
///     "[roles]
///      adverse = 'died'
///      [study.evaluate]
///      risk = 'p'",
/// )?;
/// let table = Frame::new([("p", vec![0.1, 0.4, 0.35, 0.8]), ("died", vec![0., 0., 1., 1.])])?;
/// analysis.data.tables.push(("ward".into(), table));
/// let result = analysis.run(&Context::default())?.result;
/// assert_eq!(serde_json::to_value(&result).unwrap()["metrics"]["c_statistic"]["estimate"], 0.75);
/// # Ok::<(), hte_core::Error>(())
/// ```
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Analysis {
    /// Fixes the result, for any number of threads. By default it is 1.
    #[serde(default = "first_seed")]
    pub seed: Seed,
    /// Where the patients are. A simulation has none.
    #[serde(default)]
    pub data: DataSpec,
    /// What each column is.
    #[serde(default)]
    pub roles: Roles,
    /// The study, with its settings.
    pub study: StudySpec,
    #[serde(skip)]
    source: Option<file::Source>,
}

fn first_seed() -> Seed {
    Seed(1)
}

/// What an [`Analysis`] gives.
#[non_exhaustive]
pub struct Output {
    /// The analysis as it was run, with one column in each entry of a list.
    pub analysis: Analysis,
    /// Every figure and table. It holds no patient's row.
    pub result: StudyResult,
    /// The table of `predictions.csv`, unless the study is a simulation.
    pub predictions: Option<Frame>,
    /// The final model if the study fits one, or the reason why it cannot be saved.
    pub model: Option<Result<ModelFile>>,
}

impl Analysis {
    /// An analysis with the seed 1.
    pub fn new(data: DataSpec, roles: Roles, study: StudySpec) -> Self {
        Self { seed: first_seed(), data, roles, study, source: None }
    }

    /// Reads the data and runs the study. `cx` takes its notes and progress, but not its seed.
    pub fn run(&self, cx: &Context) -> Result<Output> {
        let cx = &cx.with_seed(self.seed);
        let within = |table| move |error| file::locate(self.source.as_ref(), table, error);
        let mut analysis = self.clone();
        if self.roles.arms.is_some() {
            self.study.of_several_arms().map_err(within("roles"))?;
        }
        if let Some(result) = self.study.simulate(cx) {
            let result = result.map_err(within("study"))?;
            return Ok(Output { analysis, result, predictions: None, model: None });
        }
        let mut data = Data::read(&self.data, &self.roles, cx).map_err(within("data"))?;
        analysis.split_lists(&data.table);
        let study = analysis.study.with_files_read(&self.data.reading, cx);
        let mut study = study.map_err(within("study"))?;

        let rows = if self.data.keep_rows { PatientRows::Keep } else { PatientRows::Omit };
        if let Some(column) = &self.roles.arms {
            let unnamed =
                || Error::setting("--arms", "needs the level of the control, as --control");
            let control = self.roles.control.as_ref().ok_or_else(unnamed);
            let cohort = control.and_then(|control| data.builder()?.build_arms(column, control));
            let cohort = cohort.map_err(|error| within("roles")(data.locate(error)))?;
            let findings = study.of_several_arms()?.run_arms(&cohort, cx);
            let findings = findings.map_err(|error| within("study")(data.locate(error)))?;

            let model = Some(findings.model_file(&cohort, rows));
            let predictions = Some(data.with_origins(&findings.predictions)?);
            let result = StudyResult::Arms(findings.result.into());
            return Ok(Output { analysis, result, predictions, model });
        }

        let cohort = study.cohort(&mut data);
        let cohort = cohort.map_err(|error| within("roles")(data.locate(error)))?;
        let findings = study.run(&cohort, &data.table, cx);
        let findings = findings.map_err(|error| within("study")(data.locate(error)))?;

        let model = findings.model_file(&cohort, rows);
        let predictions = Some(data.with_origins(&findings.predictions)?);
        Ok(Output { analysis, result: findings.result, predictions, model })
    }

    /// Gives each column in a list such as `A,B` an entry of its own. Only the `table` can tell
    /// which commas belong to a name.
    fn split_lists(&mut self, table: &Frame) {
        let Roles { ignore, covariates, categorical, .. } = &mut self.roles;
        let split = |list: &mut Names| *list = roles::columns(list, table);
        [ignore, covariates, categorical].into_iter().for_each(split);
        self.study.column_lists().into_iter().for_each(split);
    }
}
